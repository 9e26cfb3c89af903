"""The automatic choice for one column takes no companion unasked, but does not overlook one."""

from mlepipe.errors import DataError
from mlepipe.selection.names import hints
from mlepipe.selection.roles.evidence import Doubt, RoleLink
from mlepipe.selection.roles.excerpt import Excerpt
from mlepipe.selection.roles.flags import FlagDetector
from mlepipe.selection.roles.pairing import FLAG_WORDS, Pairing, is_detect_flag
from mlepipe.sources.readings import Among, label_key
from mlepipe.sources.sample import Sample
from mlepipe.statistics.levels import LEVELS
from mlepipe.tables.names import read_name

_CENSORING_WORDS = ("censored", "censoring", "nondetect", "detect", "qualifier", "running")


def check_alone(sample: Sample) -> None:
    """Raises if a flag censors the column, or may."""
    source, column = sample.source, sample.binding.x
    if sample.binding.is_censored:
        return
    words = FLAG_WORDS if hints(column).duration else _CENSORING_WORDS
    labels = list(dict.fromkeys(source.columns))
    named = [read_name(label).has(*words) or is_detect_flag(label) for label in labels]
    if not any(is_flag and label != column for label, is_flag in zip(labels, named, strict=True)):
        return
    wanted = {
        label: label
        for place, label in enumerate(labels)
        if label == column or hints(label).duration or any(named[max(place - 1, 0) : place + 2])
    }
    evidence = FlagDetector(Pairing(Excerpt(source, wanted))).evidence()
    for found in (each for each in evidence if each[0].label == column):
        if isinstance(found, RoleLink):
            raise DataError(
                f"Column {column!r} is skipped: {found.companion.title!r} marks censoring. Fit it "
                f"with {found.role}={_flags_of(found)}, or name a family."
            )
        if isinstance(found, Doubt):
            raise DataError(
                f"Column {column!r} is skipped: {found.why}. Name a family, and pass any flags as "
                "event= or left_censored=; as_is=True takes the values as exact."
            )


def _flags_of(link: RoleLink) -> str:
    """Python that gives them."""
    reading, flag = link.reading, link.companion
    assert isinstance(reading, Among) and flag.sample is not None
    if set(flag.labels) <= {"0", "1", ""} and ("1" in reading.labels) != reading.negated:
        return repr(flag.label)
    labels = [label for label in flag.sample[LEVELS].counts if label_key(label) in reading.labels]
    return f"{'~' * reading.negated}df[{flag.label!r}].isin({labels})"
