"""Which families the automatic choice tries for each kind of column, and how they stand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.distributions.families import distribution_named
from mlepipe.distributions.mixture import SUFFIX
from mlepipe.distributions.scipy_family import name_and_options
from mlepipe.distributions.zero_adjusted import PREFIX
from mlepipe.errors import MleError
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.sources.sample import Sample


@dataclass(frozen=True)
class Contender:
    family: str
    kinds: tuple[str, ...] = ()
    handicap: float = 0.0  # the lead in AICc that it needs beyond a near tie
    least_n: int = 0  # for a zero-adjusted family, of values above 0
    components: int = 1
    options: tuple[tuple[str, Any], ...] = ()

    def likelihood(self, sample: Sample) -> Likelihood:
        options = {"components": self.components} if self.components > 1 else {}
        return likelihood_on(sample, self.family, options | dict(self.options))


END_HANDICAP = 8.0  # an end on the data's extreme flatters a family in small samples
_ANY = ("positive", "signed")


def _mixtures(components: int, handicap: float, least_n: int) -> list[Contender]:
    kinds = {
        "poisson": ("counts",),
        "negative_binomial": ("counts",),
        "normal": _ANY,
        "lognormal": ("positive",),
        "weibull": ("positive",),
        "beta": ("unit",),
    }
    # Narrow humps are the same under all of these, and then the normal's parameters say the most.
    extra = {"lognormal": 0.5, "weibull": 0.5}
    return [
        Contender(name + SUFFIX, kinds[name], handicap + extra.get(name, 0), least_n, components)
        for name in kinds
    ]


# A round is for the columns that nothing before it fits well. Among near ties, the first wins.
ROUNDS = (
    [
        Contender("bernoulli", ("two",)),
        Contender("categorical", ("labels",)),
        Contender("poisson", ("counts",)),
        Contender("negative_binomial", ("counts",)),
        Contender("zero_inflated_poisson", ("counts",)),
        Contender("normal", _ANY),
        Contender("exponential", ("positive",)),
        Contender("lognormal", ("positive",)),
        Contender("gamma", ("positive",)),
        Contender("weibull", ("positive",)),
        Contender("beta", ("unit",)),
        Contender("student_t", ("signed",), handicap=1.0),
        Contender("gumbel", ("signed",), handicap=3.0),
        Contender("loglogistic", ("positive",), handicap=4.0),
        Contender("laplace", ("signed",), handicap=3.0),
        Contender("pareto", ("positive",), handicap=END_HANDICAP, least_n=30),
        Contender("uniform", _ANY, handicap=END_HANDICAP, least_n=50),
    ],
    [
        Contender("zero_inflated_negative_binomial", ("counts",), 0.0, 20),
        Contender("student_t", ("positive",), 3.0, 20),
        Contender("shifted_lognormal", _ANY, 3.0, 20),
        Contender("shifted_weibull", _ANY, 3.0, 20),
        Contender("gev", _ANY, 3.0, 20),
        Contender("generalized_gamma", ("positive",), 3.0, 20),
        Contender("burr", ("positive",), 3.0, 20),
        Contender("johnson_su", _ANY, 3.0, 20),
        *_mixtures(2, 0.0, 10),
    ],
    _mixtures(3, 6.0, 100),
    _mixtures(4, 12.0, 250),
)
TWO_NORMALS, INFLATED_COUNTS = (
    next(each for each in ROUNDS[1] if each.family == family)
    for family in ("normal" + SUFFIX, "zero_inflated_negative_binomial")
)


@cache
def contenders_for(kind: str, stage: int) -> list[Contender]:
    """Of one of the `ROUNDS`. The most familiar comes first, and is the default."""
    if kind == "rounded zeros":  # which may be exact zeros, or small values
        plain = [each for each in contenders_for("positive", stage) if each.kinds == _ANY]
        return contenders_for("zeros", stage) + plain
    adjusted = "zeros" in kind
    suits = {"positive", "unit"} if "unit" in kind else {"positive" if adjusted else kind}
    return [
        replace(each, family=PREFIX * adjusted + each.family)
        for each in ROUNDS[stage]
        if suits & set(each.kinds)
        and (not adjusted or distribution_named(each.family).support.is_positive)
    ]


def lineup(stage: int, members: Sequence[tuple[str, Mask]]) -> dict[Contender, Mask]:
    """Each contender of a round with its groups, from the groups of each kind."""
    found: dict[Contender, Mask] = {}
    for kind, groups in members:
        for each in contenders_for(kind, stage) if groups.any() else ():
            found[each] = found.get(each, np.False_) | groups
    order = [each.family for each in ROUNDS[stage]]
    return {
        each: found[each]
        for each in sorted(found, key=lambda each: order.index(each.family.removeprefix(PREFIX)))
    }


def contenders_from(families: object) -> list[Contender]:
    """Of a user's own list, if there is one."""
    if families is None:
        return []
    is_list = isinstance(families, Iterable) and not isinstance(families, str)
    if not (given := list(cast(Iterable[object], families)) if is_list else [families]):
        raise MleError("families= needs at least one family, such as ['gamma', 'lognormal'].")
    found = {}
    for name, options in map(name_and_options, given):
        distribution_named(name, **options)  # an unknown name is the caller's error
        found[name] = Contender(name, options=tuple(options.items()))
    return list(found.values())
