"""Seeded simulations. The tests run them small, and `benchmarks.accuracy` prints them in full."""

import numpy as np
import pandas as pd

from mlepipe.estimation.answers import Answers
from mlepipe.estimation.calls import fit_family
from mlepipe.estimation.questions import Margin, Mean, Probability, Quantile, TailMean
from mlepipe.results.goodness import REPLICATES, goodness_of_fit
from mlepipe.results.verdict import GOOD, WORDS, judge
from mlepipe.sources.frame import FrameSource
from tests.estimation import observing
from tests.estimation.observing import SCHEMES
from tests.examples import EXAMPLES, draw, options, truth
from tests.observed import keywords, observe

CONTINUOUS = (
    "normal lognormal exponential gamma weibull loglogistic beta inverse_gaussian pareto uniform "
    "gumbel logistic laplace student_t gev"
).split()
CHOSEN = (
    "normal lognormal exponential gamma weibull loglogistic beta pareto uniform gumbel laplace "
    "student_t poisson negative_binomial zero_inflated_poisson bernoulli categorical"
).split()


def simulated_fits(family, samples, n, scheme=None):
    """The samples are fitted as groups."""
    if scheme:
        frame, roles = observe(family, scheme, samples * n, seed=1), keywords(family, scheme)
    else:
        frame, roles = pd.DataFrame({"x": draw(family, samples * n, seed=1)}), options(family)
    source = FrameSource(frame, np.repeat(np.arange(samples), n), samples)
    return fit_family(source, "x", family, roles)


def coverage(family, samples, n=30, scheme=None):
    """How often each 95% interval holds the true value."""
    estimates = simulated_fits(family, samples, n, scheme)
    with np.errstate(all="ignore"):
        lower, upper = estimates.intervals(0.95)
    return {
        name: np.mean(((low <= true) & (true <= high))[estimates.ok])
        for (name, true), low, high in zip(EXAMPLES[family][0].items(), lower, upper, strict=True)
    }


ALL_SCHEMES = (*SCHEMES, "top-coded", "zero-truncated", "capped by row")


def true_and_wrong(scheme):
    """The family to draw from, and one that plainly differs but has a maximum under the scheme."""
    if scheme not in SCHEMES:
        return "poisson", "geometric"
    return ("lognormal", "normal") if scheme == "right truncated" else ("weibull", "exponential")


def seen_in_part(scheme, true, n, seed):
    """A frame of n rows from the family `true`, and the keywords that say how they were seen."""
    if scheme in SCHEMES:
        rows = observing.observe(scheme, truth(true), n, seed).rename(columns={"lower": "x"})
        if scheme == "right censored":
            return rows.assign(event=rows["upper"] < np.inf), {"event": "event"}
        if scheme == "truncated":
            return rows, {"truncated_below": rows["entry"][0]}
        roles = {"upper": "upper", "truncated_below": "entry", "truncated_above": "exit"}
        return rows, {role: name for role, name in roles.items() if np.isfinite(rows[name]).any()}
    x = draw(true, 3 * n if scheme == "zero-truncated" else n, seed)
    if scheme == "zero-truncated":
        return pd.DataFrame({"x": x[x > 0][:n]}), {"truncated_below": 1}
    if scheme == "complete":
        return pd.DataFrame({"x": x}), {}
    limit = {"top-coded": 6, "capped by row": np.random.default_rng([seed, 1]).integers(2, 9, n)}
    capped = np.minimum(x, limit[scheme])
    return pd.DataFrame({"x": capped, "event": x < limit[scheme]}), {"event": "event"}


def rejection_rates(family, n, samples, scheme="complete", true=None, replicates=REPLICATES):
    """How often each test of fit rejects the family at the 5% level, by default the true one."""
    rows = []
    for seed in range(samples):
        frame, roles = seen_in_part(scheme, true or family, n, seed)
        fit = fit_family(FrameSource(frame), "x", family, roles | options(family))
        if fit.ok[0]:
            with np.errstate(all="ignore"):
                rows.append(goodness_of_fit(fit, replicates)["pvalue"])
    return (pd.DataFrame(rows).dropna(axis=1, how="all") <= 0.05).mean().to_dict()


def verdict_rates(family, n, samples, scheme, true=None):
    """How often each verdict is given. The samples are fitted as groups."""
    frame, roles = seen_in_part(scheme, true or family, n * samples, seed=n)
    source = FrameSource(frame, np.repeat(np.arange(samples), n), samples)
    fit = fit_family(source, "x", family, roles)
    words = judge(fit).words()[fit.ok]
    return {word: np.mean(words == word) for word in WORDS}


def choices(values):
    """How often each family is chosen for the columns of an array."""
    return pd.DataFrame(values).mle.fit_all()["family"].value_counts(normalize=True)


def asked_of(family):
    """Questions by name, each with its true answer from SciPy."""
    dist = truth(family)
    at, mean = dist.ppf, dist.mean()
    asked = {f"{q:.0%} point": (Quantile(q), at(q)) for q in (0.01, 0.1, 0.5, 0.99)}
    asked["P above"] = Probability(above=at(0.95)), dist.sf(at(0.95))
    asked["P between"] = Probability(at(0.2), at(0.9)), dist.cdf(at(0.9)) - dist.cdf(at(0.2))
    asked["mean"] = Mean(), mean
    if family in CONTINUOUS:
        asked["tail mean"] = TailMean(0.95), dist.expect(lb=at(0.95), conditional=True)
        reach = at(0.99865) - at(0.5)
        asked["ppk"] = Margin(at(0.5) + 1.2 * reach, 1), 1.2
    return asked


def question_coverage(family, samples, n=30, side="both", scheme=None, names=None):
    """How often each 95% interval, or bound, holds the true answer."""
    estimates = simulated_fits(family, samples, n, scheme)
    answers, rates = Answers(estimates, 0.95, side), {}
    for name, (question, true) in asked_of(family).items():
        if names is None or name in names:
            _, lower, upper = answers.to(question)
            rates[name] = np.mean(((lower <= true) & (true <= upper))[estimates.ok])
    return rates


def _three_digits(x):
    return np.char.mod("%.3g", x).astype(float)


def _some(random, share, shape):
    """Exactly this share of each column's rows."""
    return random.permuted(np.arange(shape[0])[:, None] < np.full(shape, share * shape[0]), axis=0)


def _capped(values):
    return np.minimum(values, np.quantile(values, 0.9, axis=0))


# Columns that no one-humped family suits: their length, a way to draw them, and how often they may
# be said to fit well under such a family.
MISFITS = {
    "two humps 4 sd apart": (50, lambda r, s: r.normal(20, 1, s) + 4 * (r.random(s) < 0.5), 0.2),
    "a tenth 8 sd away": (50, lambda r, s: r.normal(20, 1, s) + 8 * _some(r, 0.1, s), 0.1),
    "the top tenth capped": (200, lambda r, s: _capped(r.lognormal(3, 0.5, s)), 0.05),
    "2% are 100 times larger": (
        1000,
        lambda r, s: r.lognormal(3, 0.5, s) * np.where(_some(r, 0.02, s), 100, 1),
        0.1,
    ),
    "2% are 9999, and are fitted": (
        200,
        lambda r, s: np.where(_some(r, 0.02, s), 9999, r.lognormal(3, 0.5, s)),
        0.05,
    ),
}


def chosen_by_column(values):
    """The table of the automatic choice for the columns of an array, with no value left out."""
    columns = np.arange(values.shape[1]).repeat(len(values))
    return pd.Series(values.T.ravel()).mle.fit(by=columns, as_is=True).to_frame()


def passes_as_one_hump(shape, columns, seed=0):
    n, drawn, _ = MISFITS[shape]
    table = chosen_by_column(drawn(np.random.default_rng(seed), (n, columns)))
    return ((table["verdict"] == GOOD) & ~table["family"].str.endswith("mixture")).mean()


def true_family_passes(family, n, columns, rounded=False, seed=0):
    """How often it fits well when it is named."""
    x = draw(family, n * columns, seed)
    x = _three_digits(x) if rounded else x
    source = FrameSource(pd.DataFrame({"x": x}), np.arange(columns).repeat(n), columns)
    fit = fit_family(source, "x", family, options(family))
    return np.mean(judge(fit).words()[fit.ok] == GOOD)
