"""A report's answers in the words of the people who ask."""

import math
from collections.abc import Iterator, Sequence

from mlepipe.records import Answer, ColumnReport, Comparison, Member, Rival
from mlepipe.report.digits import PLAIN, SHARES, Estimate, Scale, p_text
from mlepipe.report.findings import Finding, key_text

LEVEL_OF_DIFFERENCE = 0.05
_MISFITS = ("fits roughly", "fits poorly", "none of these fits well")
_PLAIN_QUESTIONS = {"mean": "mean", "ppk": "Ppk", "out_of_spec": "share out of specification"}
_OF_MAXIMA = ("gev", "gumbel", "pearson3", "log_pearson3")


def is_misfit(report: ColumnReport) -> bool:
    return report.verdict in _MISFITS


def estimate_of(answer: Answer) -> Estimate:
    return Estimate(answer.estimate, answer.lower, answer.upper)


def scale_of(report: ColumnReport, answer: Answer | None = None) -> Scale:
    """Of its values, or of this answer."""
    if answer and answer.question in ("above", "below", "out_of_spec"):
        return SHARES
    return PLAIN if answer and answer.question == "ppk" else Scale(clock=report.number_format)


def question_text(report: ColumnReport, answer: Answer) -> str:
    """Lookups find an answer by this, so it is the same for every kind of column."""
    at = answer.at
    if isinstance(at, tuple) or at is None:
        return _PLAIN_QUESTIONS[answer.question]
    if answer.question in ("quantile", "tail_mean"):
        return "mean beyond the " * (answer.question == "tail_mean") + f"{100 * at:.12g}% point"
    side = "above" if answer.question == "above" else "at or below"
    return f"share {side} {scale_of(report).exactly(at)}"


def known_as(report: ColumnReport, answer: Answer) -> str:
    """What the field calls it, if it has a name of its own."""
    at, values = answer.at, scale_of(report)
    if isinstance(at, tuple):
        lower, upper = (values.exactly(end) if math.isfinite(end) else "" for end in at)
        limits = f"{lower} to {upper}" if lower and upper else lower and f"at least {lower}"
        return f"specification {limits or f'at most {upper}'}"
    if at is None:
        return ""
    if report.is_life and answer.question == "quantile" and at < 0.5:
        return f"B{100 * at:.12g} life"
    if report.is_life and answer.question == "above":
        return f"reliability at {values.exactly(at)}"
    if answer.question == "quantile" and at >= 0.9 and _may_be_maxima(report):
        return f"{1 / (1 - at):,.6g}-year level, of yearly maxima"
    return ""


def _may_be_maxima(report: ColumnReport) -> bool:
    return report.is_maximum or report.family in _OF_MAXIMA


def headlines(finding: Finding) -> list[str]:
    report, test = finding.report, finding.report.comparison
    compared = [comparison_sentence(report, test, finding.members)] if test else []
    return compared + _asked_lines(report)


def _asked_lines(report: ColumnReport) -> list[str]:
    """One for each thing that was asked, and for the mean of values with non-detects."""
    lines = []
    for answer in report.answers:
        if not (answer.is_asked or has_upper_limit(report, answer)):
            continue
        scale, estimate = scale_of(report, answer), estimate_of(answer)
        name, alias = question_text(report, answer), known_as(report, answer)
        if alias and answer.question != "out_of_spec":
            name = alias if report.is_life else f"{name} ({alias})"
        text = scale.with_interval(estimate)
        if math.isnan(answer.estimate):
            lines.append(f"{name[0].upper()}{name[1:]}: the fit does not reach that far down.")
            continue
        if is_misfit(report):
            seen = scale.text(answer.observed, estimate)
            text = f"{seen} observed; " * (seen != "–") + f"the fit says {text}"
        if has_upper_limit(report, answer):
            text += f"; its 95% upper limit is {scale.text(answer.upper_limit, estimate)}"
        beyond = ", beyond the data" * (answer.is_beyond and not isinstance(answer.at, tuple))
        lines.append(f"{name[0].upper()}{name[1:]}: {text}{beyond}.")
    return lines


def has_upper_limit(report: ColumnReport, answer: Answer) -> bool:
    return report.has_nondetects and not math.isnan(answer.upper_limit)


def rival_lines(report: ColumnReport) -> Iterator[str]:
    """One for each answer on which families that fit about as well disagree."""
    for answer in report.answers:
        others = rival_answers(report, answer)
        if apart := [(rival.family, own) for rival, own, disagrees in others if disagrees]:
            scale, estimate = scale_of(report, answer), estimate_of(answer)
            each = ", ".join(f"{scale.text(a.estimate, estimate)} under {f}" for f, a in apart)
            yield (
                f"Families that fit about as well disagree on the {question_text(report, answer)}: "
                f"{scale.text(answer.estimate, estimate)} under {report.family}, but {each}."
            )


def rival_answers(report: ColumnReport, answer: Answer) -> list[tuple[Rival, Answer, bool]]:
    """Each with whether it disagrees."""
    return [
        (rival, own, disagrees)
        for rival in report.rivals
        for own, disagrees in zip(rival.answers, rival.disagrees, strict=True)
        if own[:2] == answer[:2]
    ]


def _points(answers: Sequence[Answer]) -> dict[object, Answer]:
    points: dict[object, Answer] = {a.at: a for a in answers if a.question == "quantile"}
    return points if 0.5 in points else {}


def plain_sentence(report: ColumnReport) -> str:
    """The middle and the spread. Under a fit that misfits, they are the data's own."""
    if not (points := _points(report.answers)) or 0.1 not in points:
        return report.sentence
    values, mean, is_seen = scale_of(report), report.answers[0], is_misfit(report)
    half = "half last beyond" if report.is_life else "the median is"

    def shown(answer: Answer, with_interval: bool = False) -> str:
        if with_interval and not is_seen:
            return values.with_interval(estimate_of(answer))
        like = min(map(estimate_of, (answer, points[0.5])), key=lambda each: each.places)
        return values.text(answer.observed if is_seen else answer.estimate, like)

    median, low, high = shown(points[0.5], True), shown(points[0.1]), shown(points[0.9])
    clauses = [f"{half} {median}"] * (median != "–")
    if "–" not in (low, high):
        clauses.append(f"eight in ten lie between {low} and {high}")
    elif low != high:
        clauses.append(f"one in ten lies {f'below {low}' if high == '–' else f'above {high}'}")
    sentences = [", and ".join(clauses)] * bool(clauses)
    if (average := shown(mean, True)) != "–" and not has_upper_limit(report, mean):
        sentences.append(f"the mean is {average}")
    if is_seen and sentences:
        sentences[0] = f"in the data, {sentences[0]}"
    text = [f"{each[0].upper()}{each[1:]}." for each in sentences]
    return " ".join(filter(None, [*text, report.sentence]))


def comparison_sentence(report: ColumnReport, comparison: Comparison, what: str) -> str:
    """`what` is the plural for its members, such as "files"."""
    members, test = comparison.members, f"{p_text(comparison.pvalue)}, under {comparison.family}"
    if math.isnan(comparison.pvalue):
        return f"The {len(members):,} {what} are too small for a test of whether they differ."
    if not comparison.pvalue < LEVEL_OF_DIFFERENCE:
        return f"The {len(members):,} {what} do not differ by more than chance ({test})."
    apart = [member for member in members if member.differs]
    if len(members) == 2:
        text = f"{_listed([key_text(m.key) for m in members])} differ ({test})"
        return text + _contrast(report, members[:1], members[1:])
    if not apart:
        return f"The {len(members):,} {what} differ ({test}){_contrast(report, [], members)}"
    rest, names = [m for m in members if not m.differs], _listed([key_text(m.key) for m in apart])
    text = f"{names} differ{'s' * (len(apart) == 1)} from the other {len(rest):,} {what} ({test})"
    return text + _contrast(report, apart, rest)


def _contrast(report: ColumnReport, apart: Sequence[Member], rest: Sequence[Member]) -> str:
    """The end of the sentence, with their medians."""
    values = scale_of(report)

    def medians(members: Sequence[Member]) -> list[Answer]:
        return [points[0.5] for member in members if (points := _points(member.answers))]

    def shown(answer: Answer) -> str:
        return values.text(answer.estimate, estimate_of(answer))

    if not (others := sorted(medians(rest), key=lambda answer: answer.estimate)):
        return "."
    span = " to ".join(dict.fromkeys([shown(others[0]), shown(others[-1])]))
    if not apart:
        return f": their medians run from {span}." if " to " in span else "."
    own = _listed([shown(answer) for answer in medians(apart)])
    return f": {'a median' if len(apart) == 1 else 'medians'} of {own} against {span}."


def _listed(words: Sequence[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
