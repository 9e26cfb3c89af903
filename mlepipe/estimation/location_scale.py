"""The score of a location-scale family, from sums of derivatives in z alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.location_scale import LocationScale, ShapeScale
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import Score
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.standard_terms import LAWS, Derivatives, Law
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, group_at, kernel, weight_at
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import LOG_MOMENTS, MOMENTS
from mlepipe.statistics.sums import PowerSumsAt, Sums, add_powers

_FEW_ROWS = 5000
_LEAST_WIDTH = 1e-5  # in z; the density is level across a range so narrow


def score_from(
    sums: Sequence[Sequence[Floats]], loglik: Floats, exact: Floats, order: Sequence[int]
) -> Score:
    """`sums` has those of l, l′ and l″ in z, each times the powers of z. For each shape s in
    local coordinates, ∂l/∂s, ∂l′/∂s and ∂²l/∂s∂t follow, for every shape t up to s. `order` has the
    row of the location, the scale and the shapes, and `exact` counts the rows that have a density.
    """
    slope, curve, size = sums[1], sums[2], len(order)
    gradient, hessian = np.empty((size, *slope[0].shape)), np.empty((size, size, *slope[0].shape))
    a, b = order[:2]  # these steps turn z into (z − a) e^−b
    by_z, by_log_z = slope[0], slope[1]
    gradient[a], gradient[b] = -by_z, -(by_log_z + exact)
    hessian[a, a], hessian[b, b] = curve[0], curve[2] + by_log_z
    hessian[a, b] = hessian[b, a] = curve[1] + by_z
    by_shapes = iter(sums[3:])
    for place, c in enumerate(order[2:], start=2):
        gradient[c], mixed = next(by_shapes)[0], next(by_shapes)
        hessian[a, c] = hessian[c, a] = -mixed[0]
        hessian[b, c] = hessian[c, b] = -mixed[1]
        for d in order[2 : place + 1]:
            hessian[c, d] = hessian[d, c] = next(by_shapes)[0]
    return Score(loglik + sums[0][0], gradient, hessian)


@dataclass(frozen=True)
class _ExactLogs:
    observations: Observations

    def __call__(self, block: Block) -> list[Floats]:
        is_exact = np.equal(*self.observations.seen(block))
        return [is_exact * elementary.log(block.x + ~is_exact)]  # a range may end at 0


class StandardizedLikelihood(Likelihood):
    """For a family that has one of the `LAWS`, and any observations."""

    distribution: LocationScale

    def statistics(self) -> Sequence[Statistic]:
        family, is_censored = self.distribution, self.sample.binding.is_censored
        statistics: list[Statistic] = [LOG_MOMENTS if family.logged else MOMENTS]
        if family.steep_side or is_censored:
            statistics.append(EXTENT)
        return [*statistics, self._exact_logs] if family.logged and is_censored else statistics

    @property
    def _exact_logs(self) -> Sums:
        return Sums(_ExactLogs(self.observations))

    def scores(self, points: Floats) -> Score:
        """Few rows take all points in one pass."""
        is_quick = self.sample.binding.is_complete and self.n.sum() < _FEW_ROWS
        return self.score(points) if is_quick else super().scores(points)

    def power_sums(self, params: Floats) -> Any:
        law, binding = LAWS[self.name], self.sample.binding
        if params.ndim > 2:
            sums = self.sample[_SumsAtPoints(self.distribution, law, params, None)]
            return sums.reshape(params.shape[1], -1, *sums.shape[1:]).transpose(1, 2, 0, 3)
        whole_rows = binding.is_complete or (
            law.by_event and binding.has_only_events and (self.sample[EXTENT].zeros == 0).all()
        )
        split = None if whole_rows else self.observations.pooled_ranges
        return self.sample[_StandardSums(self.distribution, law, params, split)]

    def score(self, params: Floats) -> Score:
        family, exact = self.distribution, self.n - self.n_censored()
        jacobian = exact * np.log(family.spread(*params))
        if family.logged and self.sample.binding.is_censored:
            jacobian += self.sample[self._exact_logs][0]
        elif family.logged:
            jacobian += self.n * self.sample[LOG_MOMENTS].mean
        if not isinstance(family, ShapeScale):
            return score_from(self.power_sums(params), -jacobian, exact, (0, 1))
        score = score_from(self.power_sums(params), -jacobian, exact, (1, 0))
        for by_spread in (score.gradient[0], score.hessian[0, 1], score.hessian[1, 0]):
            by_spread *= -1  # the shape is its reciprocal
        return score


class _StandardSums(PowerSumsAt):
    def __init__(
        self,
        family: LocationScale,
        law: Law,
        params: Floats,
        split: Callable[[Block], Iterable[Block]] | None,
    ) -> None:
        super().__init__(law.density, params, split=split)
        self.family, self.law = family, law

    def add(self, rows: Block, state: Floats | None) -> Floats:
        params, law = self.params_of(rows), self.law
        z = self.family.standardize(rows.x, *params)
        if rows.event is not None and law.by_event:
            return add_powers(law.by_event(z, rows.event), z, rows, state)
        if rows.lower is None:
            terms = law.density if rows.upper is None else law.lower_tail
        elif rows.upper is None:
            terms = law.upper_tail
        else:
            assert state is not None  # the exact rows come first
            self._add_ranges(rows, z, self.family.standardize(rows.upper, *params), params, state)
            return state
        return add_powers(terms(z), z, rows, state)

    def _add_ranges(
        self, rows: Block, low: Floats, high: Floats, params: Floats, state: Floats
    ) -> None:
        """As `observations.log_between`, with the derivatives."""
        assert rows.upper is not None
        correction: Numbers = 0.0
        if (is_narrow := high - low < _LEAST_WIDTH).any():
            width = rows.upper - rows.x
            width = np.log1p(width / rows.x) if self.family.logged else width
            width = width / self.family.spread(*params)
            room = is_narrow * (_LEAST_WIDTH - width) / 2
            low, high = low - room, high + room
            correction = np.where(is_narrow, np.log(width / (high - low)), 0.0)
        near, far = (low, *self.law.upper_tail(low)), (high, *self.law.upper_tail(high))
        if (underflows := far[1] > -1e-250).any():
            near = tuple(np.where(underflows, (high, *self.law.lower_tail(high)), near))
            far = tuple(np.where(underflows, (low, *self.law.lower_tail(low)), far))
        inside = -np.expm1(far[1] - near[1])  # the range's share of the tail at its near end
        value = near[1] + elementary.log(inside) + correction
        ends = (
            tuple(as_doubles(each) for each in (z, slope, curve))
            for z, _, slope, curve in (near, far)
        )
        _add_differences(value, inside, *ends, rows.weights, rows.codes, state)


@kernel
def _add_differences(
    value: Floats,
    inside: Floats,
    near: Derivatives,
    far: Derivatives,
    weights: Floats | None,
    codes: np.ndarray | None,
    state: Floats,
) -> None:
    """The power sums of log(T(near) − T(far)). Each end has z, and two derivatives of log T."""
    for i in range(value.size):
        g = np.uint64(0) if codes is None else group_at(codes, i, state.shape[1])
        weight, own = weight_at(weights, i), 1 / inside[i]
        other, z, slope, curve = own - 1, near[0][i], near[1][i], near[2][i]
        far_z, far_slope, far_curve = far[0][i], far[1][i], far[2][i]
        if other == 0:  # beyond the last digit, where these may have overflowed
            far_z = far_slope = far_curve = 0.0
        gap, z_gap = slope - far_slope, slope * z - far_slope * far_z
        both, curve, far_curve = own * other, own * curve, other * far_curve
        state[0, g, 0] += weight * value[i]
        state[1, g, 0] += weight * (slope + other * gap)
        state[1, g, 1] += weight * (slope * z + other * z_gap)
        state[2, g, 0] += weight * (curve - far_curve - both * gap * gap)
        state[2, g, 1] += weight * (curve * z - far_curve * far_z - both * gap * z_gap)
        state[2, g, 2] += weight * (
            curve * z * z - far_curve * far_z * far_z - both * z_gap * z_gap
        )


class _SumsAtPoints(_StandardSums):
    """Of exact rows. The terms of each point follow those of the one before."""

    def add(self, rows: Block, state: Floats | None) -> Floats:
        z = self.family.standardize(rows.x, *self.params_of(rows))
        terms = np.stack(self.law.density(z), axis=1)
        state = np.zeros((len(z) * terms.shape[1], rows.n_groups, 3)) if state is None else state
        for own, sums, at in zip(terms, np.split(state, len(z)), z, strict=True):
            add_powers(own, at, rows, sums)
        return state
