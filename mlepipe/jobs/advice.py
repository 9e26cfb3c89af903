"""The command's words for what the engine's notes and errors say with Python's keywords."""

from mlepipe.records import ColumnReport

# A test fails if one of these phrases is no longer in the source.
WORDS = {
    "; dist describes one trial": "; the fitted distribution is that of one trial",
    "The fit, dist and mean are": "The fitted distribution and its mean are",
    "`dist` describes": "The fit describes",
    "so predict() gives": "so a prediction is",
    " (in pandas, see pd.to_numeric)": "",
    "pass zero_adjusted=True": "put zero_adjusted_ before the family's name",
    "Leave out shifted=True, or hold shift fixed": "Leave shifted_ out of the family's name",
    'or components="auto"': "or leave out their number",
    "takes zero_adjusted=True": "is zero-adjusted",
    "use truncated_below=.": "use --truncated-below.",
    "Name the success with success=.": "Fit categorical instead.",
    "pass the column as exposure=": "name the column with --exposure",
    "needs trials=:": "needs its trials:",
    "threshold= does not go with shifted=, components= or zero_adjusted=.": (
        "A threshold does not go with a shifted, mixed or zero-adjusted family."
    ),
}


def _for_command(text: str) -> str:
    for keyword, option in WORDS.items():
        text = text.replace(keyword, option)
    return text


def reword(report: ColumnReport) -> None:
    report.reason = _for_command(report.reason)
    report.notes = list(map(_for_command, report.notes))
    report.candidates = [
        each._replace(reason=_for_command(each.reason)) if each.reason else each
        for each in report.candidates
    ]
