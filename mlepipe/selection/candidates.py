"""Which families the automatic choice tries for each kind of column, and how they stand."""

from functools import cache
from typing import NamedTuple

from mlepipe.distributions.families import family_named
from mlepipe.distributions.zero_adjusted import PREFIX


class Standing(NamedTuple):
    kinds: tuple[str, ...]
    handicap: float = 0.0  # the lead in AICc that it needs beyond a near tie
    least_n: int = 0


# Among near ties, the first wins.
CANDIDATES = {
    "bernoulli": Standing(("two",)),
    "categorical": Standing(("labels",)),
    "poisson": Standing(("counts",)),
    "normal": Standing(("positive", "signed")),
    "negative_binomial": Standing(("counts",)),
    "exponential": Standing(("positive",)),
    "zero_inflated_poisson": Standing(("counts",)),
    "lognormal": Standing(("positive",)),
    "gamma": Standing(("positive",)),
    "weibull": Standing(("positive",)),
    "beta": Standing(("unit",)),
    "student_t": Standing(("signed",), handicap=1.0),
    "gumbel": Standing(("signed",), handicap=3.0),
    "loglogistic": Standing(("positive",), handicap=4.0),
    "laplace": Standing(("signed",), handicap=3.0),
    # An end on the data's extreme flatters these in small samples.
    "pareto": Standing(("positive",), handicap=8.0, least_n=30),
    "uniform": Standing(("positive", "signed"), handicap=8.0, least_n=50),
}


def standing(name: str) -> Standing:
    return CANDIDATES[name.removeprefix(PREFIX)]


def familiarity(name: str) -> int:
    return list(CANDIDATES).index(name.removeprefix(PREFIX))


def least_n(name: str) -> int:
    """The values that a family needs to be ranked; for a zero-adjusted one, those above 0."""
    return max(len(family_named(name.removeprefix(PREFIX)).parameters) + 2, standing(name).least_n)


@cache
def candidates_for(kind: str) -> list[str]:
    """The most familiar comes first, and is the default."""
    adjusted = "zeros" in kind
    suits = {"positive", "unit"} if "unit" in kind else {"positive" if adjusted else kind}
    return [
        PREFIX * adjusted + name
        for name, each in CANDIDATES.items()
        if suits & set(each.kinds) and (not adjusted or family_named(name).support.is_positive)
    ]
