"""Profile-likelihood intervals: a quantity's extremes where the likelihood is high enough."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.limits import Limit, WideDistribution
from mlepipe.distributions.parameters import TailShape
from mlepipe.estimation import barrier, contour, evolution
from mlepipe.estimation.calibration import LARGEST_SHIFT, root_shift
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.newton import Score, invert
from mlepipe.estimation.pivots import normal_quantile
from mlepipe.estimation.quantities import ParameterValue, Quantity

if TYPE_CHECKING:
    from mlepipe.estimation.likelihood import Likelihood

SMALL_SAMPLE = 200  # from here on, a likelihood is taken to have one maximum
_NEEDS_NO_CALIBRATION = 1e5  # so many rows leave the root a shift under 0.01


class _Start(NamedTuple):
    """A point of the region, or NaN, and a height that its log-likelihood reaches."""

    params: Floats
    loglik: Floats


class _Reach(NamedTuple):
    bound: Floats
    point: Floats  # where it is reached, or else the last point inside on the way there


class Profile:
    """That region may reach edges of the parameters' range, such as a t's infinite `df`. A bound
    is the outermost of those found inside the range and on each such edge."""

    def __init__(
        self, estimates: "Estimates[Likelihood]", level: float, side: str = "both"
    ) -> None:
        """A bound for one `side` alone is calibrated, as `calibration` describes."""
        self._extremes: dict[bytes, list[_Start]] = {}
        self._estimates, self._model, self._level = estimates, estimates.model, level
        self._side, self._is_calibrated = side, side != "both"
        both = 2 * level - 1 if self._is_calibrated else level
        # A likelihood gains more by chance where a limit's density jumps at the data's extreme.
        is_abrupt = _is_on_abrupt_limit(self._model.distribution, estimates.params)
        self._root = np.where(is_abrupt, np.sqrt(-2 * np.log1p(-both)), normal_quantile(both))

    def of_parameter(self, row: int) -> Interval:
        at_end = self._model.at_ends(self._estimates.params)[row]
        lower, upper = self._reaches(ParameterValue.of(self._model, row), at_end)
        return lower.bound, upper.bound

    def of_quantity(self, quantity: Quantity, wanted: Mask, calibrates: bool = True) -> Interval:
        """For any smooth function of the parameters. It may be infinite, or level at an end of its
        range, in a part of the region."""
        model, params = self._model, self._estimates.params
        is_singular = wanted & self._is_singular_nearby(quantity)
        if (key := is_singular.tobytes()) not in self._extremes and is_singular.any():
            self._extremes[key] = self._parameter_extremes(is_singular)
        extremes = self._extremes.get(key, [])
        on_extremes = model.regular(params).sum(axis=0) == 0
        signs = {"both": (-1.0, 1.0), "lower": (-1.0,), "upper": (1.0,)}[self._side]
        reaches = self._reaches(quantity, on_extremes, wanted, signs, calibrates, extremes)
        return reaches[0].bound, reaches[-1].bound

    def _target(self, on_extremes: Mask | bool = False, shift: Numbers = 0.0) -> Floats:
        """For an end of the support on the data's extreme, the drop is exponential, not χ²/2."""
        root = np.maximum(self._root + shift, self._root / 4)
        return self._estimates.loglik - np.where(on_extremes, -np.log1p(-self._level), root**2 / 2)

    @property
    def _lowest_target(self) -> Floats:
        return self._target(False, LARGEST_SHIFT * self._is_calibrated)

    @cached_property
    def _starts(self) -> list[_Start]:
        """The maximum on each edge, the estimates, and points in any other lobes of the region."""
        model, estimates = self._model, self._estimates
        halfway = estimates.loglik / 2 + self._target() / 2
        inner = model.off_limits(estimates.params, halfway)
        height = estimates.loglik if inner is estimates.params else halfway
        is_small = estimates.ok & (model.informative < SMALL_SAMPLE)
        rivals = model.rival_maxima(estimates.loglik, is_small) if is_small.any() else ()
        on_edges = self._if_inside(self._edge_maxima())
        return [*on_edges, _Start(inner, height), *self._if_inside(rivals)]

    def _reaches(
        self,
        quantity: Quantity,
        on_extremes: Mask,
        wanted: Mask | bool = True,
        signs: Sequence[float] = (-1.0, 1.0),
        calibrates: bool = True,
        extremes: Sequence[_Start] = (),
    ) -> list[_Reach]:
        """A search sets out from the best of the `extremes` only if none can from the estimates."""
        estimates, starts, found = self._estimates, self._starts, []
        points = [estimates.params, *(start.params for start in (*starts, *extremes))]
        values = [quantity.value(np.where(wanted, points[0], np.nan))]
        values += [values[0] if each is points[0] else quantity.value(each) for each in points[1:]]
        for sign in signs:
            limit, target = sign * quantity.stretch[sign > 0], self._target(on_extremes)
            pushed, guess = quantity.towards(sign), None
            if self._is_calibrated and calibrates:
                shift, guess = self._calibrated(pushed, wanted & ~on_extremes)
                target = self._target(on_extremes, shift)
            # Where it is undefined in the region, nothing bounds it.
            each = [np.where(np.isnan(value), limit, sign * value) for value in values]
            inside = [wanted & (start.loglik >= target) for start in (*starts, *extremes)]
            reached = np.where([wanted & estimates.ok, *inside], each, np.nan)
            best, farthest = np.fmax.reduce(reached, axis=0), estimates.params
            searches = list(zip(starts, inside, strict=False))
            if extremes:
                place = np.fmax(reached, -np.inf).argmax(axis=0)
                point = np.array(points)[place, :, np.arange(len(place))].T
                is_stuck = ~np.isfinite(quantity.stretch(values[0])) & (place > len(starts))
                searches.append((_Start(point, target), is_stuck))
            for start, is_inside in searches:
                if (own := is_inside & (best != limit)).any():
                    hint = guess if start.params is estimates.params else None
                    bound, point = self._bound(pushed, start.params, target, own, hint)
                    farthest = np.where(sign * bound > best, point, farthest)
                    best = np.fmax(best, sign * bound)
            for family, fit in self._limit_fits:
                if (own := wanted & (fit.loglik >= target) & (best != limit)).any():
                    bound = Profile(fit, self._level)._on_limit(family, pushed, target, own)
                    best = np.fmax(best, sign * bound)
            found.append(_Reach(sign * best, farthest))
        return found

    @cached_property
    def _limit_fits(self) -> "list[tuple[Limit, Estimates[Likelihood]]]":
        return self._model.limit_fits(self._lowest_target)

    def _on_limit(self, limit: Limit, wide: Quantity, target: Floats, wanted: Mask) -> Floats:
        """The bound of a wide family's quantity on this, one of its limits."""
        best, sign = np.where(wanted, self._estimates.params, np.nan), wide.sign
        far, near, reached = (wide.position(limit.at(gap, best)) for gap in (1e-6, 1e-9, 0.0))
        runs_off = abs(reached - near) > np.fmax(0.3 * abs(near - far), 1e-9 * abs(near))
        quantity = Quantity(
            self._model, lambda *own: wide.value(limit.at(0.0, own)), wide.stretch, sign=sign
        )
        bound = self._bound(quantity, best, target, wanted & ~runs_off, None).bound
        bound = sign * np.fmax(sign * bound, sign * quantity.value(best))
        return np.where(runs_off & (reached > near), wide.stretch[sign > 0], bound)

    def _bound(
        self, quantity: Quantity, start: Floats, target: Floats, wanted: Mask, guess: Floats | None
    ) -> _Reach:
        """NaN where it is not wanted, or the quantity cannot move that way."""
        model = self._model
        point, free = np.where(wanted, start, np.nan), model.free(start)
        way = quantity.direction(point, free)
        wanted = wanted & (abs(model.moved(start, 0.1 * way) - start) > 0).any(axis=0)
        if guess is not None:
            point = np.where(np.isnan(guess), point, guess)
        point = np.where(wanted, point, np.nan)
        if model.has_score and wanted.any():
            known = self._peak if start is self._estimates.params and guess is None else None
            first = way if guess is None else None
            point, arrived = self._to_contour(quantity, point, free, target, known, first)
            wanted &= ~arrived
        if not wanted.any():
            return _Reach(quantity.value(point), point)
        position, last = _outermost(quantity, np.where(wanted, start, np.nan), free, target)
        bound = np.where(wanted, quantity.value_at(position), quantity.value(point))
        return _Reach(bound, np.where(wanted, last, point))

    def _to_contour(
        self,
        quantity: Quantity,
        start: Floats,
        free: Mask,
        target: Floats,
        known: Score | None = None,
        first_way: Floats | None = None,
    ) -> tuple[Floats, Mask]:
        ways = [] if first_way is None else [first_way]

        def direction(at: Floats) -> Floats:
            return ways.pop() if ways else quantity.direction(at, free)

        return contour.extreme(self._model, start, free, target, direction, known)

    @cached_property
    def _peak(self) -> Score | None:
        estimates = self._estimates
        if estimates.information is None:
            return None
        return Score(estimates.loglik, np.zeros(estimates.params.shape), -estimates.information)

    @cached_property
    def _measured_peak(self) -> Score:
        return self._model.score(self._estimates.params)

    def _calibrated(self, quantity: Quantity, wanted: Mask) -> tuple[Floats, Floats]:
        """The shift of the root, and a point near the bound; 0 and NaN where there is none."""
        model, best = self._model, self._estimates.params
        shift, free = np.zeros(len(self._estimates.n)), model.free(best)
        wanted = wanted & (model.informative < _NEEDS_NO_CALIBRATION) & model.has_score
        point, known = np.where(wanted, best, np.nan), self._peak
        guess = np.full(best.shape, np.nan)
        for _ in range(2):  # the shift itself changes a little along the profile
            if np.isnan(point).all():
                break
            target = self._target(False, shift)
            point, arrived = self._to_contour(quantity, point, free, target, known)
            latest = root_shift(model, quantity, best, self._measured_peak, point, free)
            shift, known = np.where(np.isnan(latest), shift, latest), None
            guess = np.where(arrived, point, guess)
            point = np.where(arrived & (abs(latest) > 0.25), point, np.nan)
        return shift, guess

    def _is_singular_nearby(self, quantity: Quantity) -> Mask:
        """Whether it is infinite, or at an end of its range, in or just around the region."""
        return ~np.isfinite(quantity.position(self._probes)).all(axis=0) & self._estimates.ok

    @cached_property
    def _probes(self) -> Floats:
        """By parameter, point and group: well beyond each parameter's own bounds."""
        model, estimates = self._model, self._estimates
        params, eye = estimates.params, np.eye(len(estimates.params))[..., None]
        assert estimates.information is not None
        covariance = invert(estimates.information, model.regular(params))[0]
        steps = np.nan_to_num(covariance / np.sqrt(np.diagonal(covariance).T))
        steps = np.clip((1 + 1.5 * self._root) * steps, -3, 3)
        steps = steps + eye * model.at_ends(params) * ~model.held * np.minimum(
            10 / estimates.n, 0.4
        )
        moved = model.moved(params[:, None], np.hstack([0 * steps[:, :1], steps, -steps]))
        return np.where(
            model.free(params)[:, None] | model.at_ends(params)[:, None], moved, params[:, None]
        )

    def _parameter_extremes(self, wanted: Mask) -> list[_Start]:
        """Points just inside the region, as far as it reaches along each parameter."""
        model, estimates = self._model, self._estimates
        level = self._level if self._side == "both" else 2 * self._level - 1
        inner, found = (
            Profile(estimates, level - 1e-4 * min(level, 1 - level)),
            [],
        )
        for row in np.flatnonzero(~model.held[:, 0]).tolist():
            at_end = model.at_ends(estimates.params)[row] & (
                model.regular(estimates.params).sum(axis=0) == 0
            )
            for reach in inner._reaches(ParameterValue.of(self._model, row), at_end, wanted):
                point = np.where(wanted, reach.point, np.nan)
                found.append(_Start(point, np.where(wanted, model.loglik_at(point), np.nan)))
        return found

    def _if_inside(self, points: Iterable[Floats]) -> Iterator[_Start]:
        """Each that lies inside the region for some group."""
        for point in points:
            loglik = self._model.highest(point[:, None])[1]
            if (is_inside := loglik > self._lowest_target).any():
                yield _Start(*(np.where(is_inside, each, np.nan) for each in (point, loglik)))

    def _edge_maxima(self) -> Iterator[Floats]:
        for row, edge in self._model.edges():
            start = self._estimates.params.copy()
            start[row] = edge
            yield self._model.climb(start, self._model.free(start)).params


def _is_on_abrupt_limit(family: Distribution, params: Floats) -> Mask:
    limits = family.limits if isinstance(family, WideDistribution) else ()
    return np.any([each.is_reached(params) for each in limits if not each.family.is_smooth], axis=0)


def _outermost(
    quantity: Quantity, start: Floats, free: Mask, target: Floats
) -> tuple[Floats, Floats]:
    """The greatest position in the region, and a point near it. A cloud of points finds its way
    along kinks and the walls of the parameters' range, and a barrier along ridges."""
    family = quantity.model.distribution
    is_smooth = quantity.model.has_score and family.is_smooth
    has_walls = isinstance(family, WideDistribution) or TailShape in map(type, family.parameters)
    generations = 60 * has_walls if is_smooth else 50 * (len(start) + 1)
    point, has_closed = evolution.outermost(quantity, start, free, target, generations)
    position = np.where(has_closed, quantity.position(point), np.inf)
    if not is_smooth or has_closed.all():
        return position, point
    further, last = barrier.outermost(
        quantity, start, np.where(has_closed, np.nan, point), free, target
    )
    return np.where(has_closed, position, further), np.where(has_closed, point, last)
