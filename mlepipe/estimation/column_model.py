"""A distribution for one column: its first pass, and the rows that rule a fit out."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.support import COUNTS, LABELS, REALS
from mlepipe.errors import MleError
from mlepipe.estimation import rules, screening
from mlepipe.estimation.model import Model
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.rules import Rule
from mlepipe.estimation.tally import RowKinds, Tally
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import MOMENTS, Moments
from mlepipe.statistics.positive import unfused


class ColumnModel(Model):
    """All of a `Likelihood` that comes before its search."""

    def __init__(
        self, distribution: Distribution, sample: Sample, fixed: Mapping[str, Any]
    ) -> None:
        self.distribution, self.sample, self.name = distribution, sample, distribution.name
        self.observations = Observations(sample.binding, distribution.support)
        self.fixed = {name: self.check_value(name, value) for name, value in fixed.items()}
        self.support = distribution.support_given(self.fixed)
        self.refined: dict[str, Floats] = {}  # figures for which the first pass was too rough
        self._rules = rules.side_rules(sample, distribution.row_size)
        if not sample.binding.is_complete:
            self._rules += rules.scheme_rules(
                Observations(sample.binding, COUNTS if self.support.whole else REALS)
            )

    @property
    def names(self) -> Sequence[str]:
        return self.distribution.names

    @property
    def n_free(self) -> int | np.ndarray:
        return len(self.names) - len(self.fixed)

    @property
    def one_pass(self) -> bool:
        return False

    def check_value(self, name: str, value: object) -> float:
        if name not in self.names:
            raise TypeError(
                f"{self.name} has no parameter {name!r}; it has {', '.join(self.names)}."
            )
        parameter = self.distribution.parameters[self.names.index(name)]
        if not isinstance(value, Real) or not parameter.admits(float(value)):
            raise MleError(f"{name} must be {parameter.allowed}, not {value!r}.")
        return float(value)

    def remarks(self, params: Floats) -> Remarks:
        yield from self.distribution.remarks(params)
        yield (
            self.support.has_atom and self.sample.binding.zeros_are_exact,
            "Zeros stand apart from the values below a limit, so those were taken to be above 0.",
        )

    def statistics(self) -> Sequence[Statistic]:
        """It starts with `Moments`, `Extent` or `Levels`, and a value outside the support must
        show in one of its moments or its extent."""
        return EXTENT, MOMENTS

    def tally(self) -> Statistic | None:
        """The statistic behind `row_kinds`."""
        return None if self.sample.binding.is_complete else Tally(self.observations)

    def row_kinds(self) -> RowKinds:
        return self.sample[Tally(self.observations)]

    def n_censored(self) -> Floats:
        return self.row_kinds().censored if self.sample.binding.is_censored else 0 * self.n

    @property
    def informative(self) -> Floats:
        """The rows that the information grows with: not those of the commoner open side."""
        if not self.sample.binding.is_censored:
            return self.n
        kinds = self.row_kinds()
        return np.maximum(self.n - np.maximum(kinds.below, kinds.above), 1)

    def support_rule(self) -> Rule:
        return rules.possible(self.observations, self.support, self.name)

    def standing_rules(self) -> list[Rule]:
        """Those that the first pass tests row by row, since no other statistic shows a breach."""
        found = list(self._rules)
        if self.sample.binding.has_ranges or (
            self.sample.binding.is_censored and self.support is not self.distribution.support
        ):
            found.append(self.support_rule())
        if self.distribution.row_size == "trials":
            rule = rules.within_trials(
                self.sample, self.distribution.options.get("trials"), self.name
            )
            found += [] if self.one_pass else [rule]  # its sums show a breach
        return found

    def requests(self) -> list[Request]:
        screening.require_numbers(self.sample, self.name, labels_too=self.support is LABELS)
        wanted = [
            *self.statistics(),
            *map(screening.offenders, self.standing_rules()),
            self.tally(),
        ]
        return [(self.sample.binding, each) for each in wanted if each is not None]

    def screen(self) -> None:
        for rule in self.standing_rules():
            screening.reject(self, rule)
        for statistic in self.statistics():
            if np.count_nonzero(screening.doubts(self.support, self.sample[statistic]) & self.ok):
                screening.reject(self, self.support_rule())
        screening.require_rows(self, self.least_rows())
        if self.sample.binding.is_censored and self.n_free:
            self._require_both_sides()

    def least_rows(self) -> int:
        return max(int(self.n_free), 1)

    def _require_both_sides(self) -> None:
        kinds, binding = self.row_kinds(), self.sample.binding
        why = "every row is censored on the right, so nothing says how large the values are"
        if binding.event is not None:
            marker = self.sample.title(binding.event)
            why = f"every row is censored. Check that {marker!r} is true or 1 where the event was "
            why += "observed"
        self.no_maximum(kinds.above == self.n, why)
        why = "every row lies below its limit, so nothing says how small the values are"
        self.no_maximum(kinds.below == self.n, why)

    def require_spread(self) -> None:
        """With a free spread, the likelihood grows without end on a value that suits every row."""
        if self.fixed or len(self.names) < 2 or self.support.whole:
            return
        if not self.sample.binding.is_complete:
            kinds = self.row_kinds()
            self.no_maximum(
                (kinds.greatest_lower <= kinds.least_upper) & (kinds.censored > 0),
                "a single value agrees with every row, so nothing shows how far the values "
                "spread. Hold a parameter fixed, or try a family that has only one",
            )
            all_equal = (kinds.greatest_lower == kinds.least_upper) & (kinds.censored == 0)
        else:
            moments = next(s for s in self.statistics() if type(unfused(s)) is Moments)
            all_equal = self.sample[moments].sd == 0
        self.no_maximum(all_equal, "all its values are equal, so the likelihood has no maximum")
