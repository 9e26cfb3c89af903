"""What the results sheet shows beside a fit: answers, pictures, rivals and comparisons."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from mlepipe.distributions.mixture import Mixture
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.phrases import brief
from mlepipe.records import ColumnReport, Histogram, Questions
from mlepipe.results.histograms import MAX_BARS
from mlepipe.selection.descriptions.answers import answers_by_group, is_explicit
from mlepipe.selection.descriptions.observed import Observed
from mlepipe.selection.descriptions.pictures import pictures_of
from mlepipe.sources.base import Kind
from mlepipe.tables.durations import MINUTES, clock_text


def describe(
    fit: Estimates[Likelihood],
    reports: Mapping[int, ColumnReport],
    questions: Mapping[int, Questions],
    observed: Observed,
    steps: Steps | None,
) -> None:
    """Completes the reports of the fitted groups."""
    model = fit.model
    if steps is not None:
        answers = answers_by_group(fit, questions, observed, steps)
        for group, report in reports.items():
            report.answers, report.sentence = answers[group], _parts(fit, group)
            report.pictures = partial(pictures_of, fit, group, observed, steps, report)
        return
    if model.support is LABELS:
        for group, report in reports.items():
            _describe_labels(fit, group, report)
        why = "its values are labels"
    else:
        title = model.sample.title(model.sample.binding.exposure)
        for group, report in reports.items():
            each, params = model.distribution.for_rows(np.ones(1), *fit.params[:, group, None])
            mean = float(np.ravel(each.mean(*params))[0])
            report.sentence = f"The average count is {brief(mean)} for each unit of {title!r}."
        why = f"each row has its own distribution, by its {title!r}"
    asked = {group: questions[group] for group in reports if is_explicit(questions[group])}
    if asked and model.support is LABELS and model.sample.kind is Kind.NUMBERS:  # ratings
        for group, answers_of_one in answers_by_group(fit, asked, observed, None).items():
            reports[group].answers = [answer for answer in answers_of_one if answer.is_asked]
        return
    for group in asked:
        reports[group].notes.append(f"What was asked of it has no answer, since {why}.")


def _parts(fit: Estimates[Likelihood], group: int) -> str:
    """The zeros and the components, if it has any."""
    family, params, sentences = fit.model.distribution, fit.params[:, group], []
    if family.support.has_atom:
        sentences.append(f"{params[0]:.0%} are exactly 0.")
    if isinstance(family, Mixture):
        shares, *own = family.apart(params)
        middles = family.component.ppf(np.array(0.5), *own).tolist()
        gap = float(np.diff(middles).min(initial=np.inf))
        texts = [
            clock_text(x, MINUTES) if fit.model.sample.unit else brief(x, gap / 10) for x in middles
        ]
        *first, last = (f"{share:.0%} around {x}" for share, x in zip(shares, texts, strict=True))
        sentences += [f"The values are a mix of {', '.join(first)} and {last}."] * bool(first)
    return " ".join(sentences)


def _describe_labels(estimates: Estimates[Likelihood], group: int, report: ColumnReport) -> None:
    assert isinstance(estimates.model, Labelled)
    labels, counts, shares = estimates.model.label_counts(estimates.params)
    counts, shares = counts[:, group], shares[:, group]
    shown = np.sort(np.argsort(-counts, kind="stable")[:MAX_BARS])
    names, expected = [str(labels[i]) for i in shown], (report.n * shares[shown]).tolist()
    report.pictures = partial(list, [Histogram(names, counts[shown].tolist(), expected, False)])
    if len(estimates.model.names) < len(labels):
        low, high = report.intervals["p"]
        report.sentence = f"{shares[1]:.1%} ({low:.1%} to {high:.1%}) are {_quoted(labels[1])}."
    else:
        top = int(counts.argmax())
        report.sentence = (
            f"The most common of {np.count_nonzero(counts)} levels is {_quoted(labels[top])}, with "
            f"{shares[top]:.0%}."
        )


def _quoted(label: object) -> str:
    return f"'{label}'" if isinstance(label, str) else str(label).upper()
