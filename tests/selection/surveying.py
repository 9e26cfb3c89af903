from mlepipe.records import Questions
from mlepipe.selection.roles.resolving import Instructions
from mlepipe.selection.survey import Survey
from mlepipe.sources.frame import FrameSource


def report_columns(frame, families=None):
    """All that the results sheet says of each column."""
    said, questions = Instructions(families=families or {}), dict.fromkeys(frame, Questions())
    return Survey(FrameSource(frame), {name: name for name in frame}, said, questions).reports()
