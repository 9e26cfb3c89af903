"""Several members of one family, each with its share of the values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Frozen, Remarks
from mlepipe.distributions.counts import least_count_reaching
from mlepipe.distributions.parameters import Share
from mlepipe.distributions.tails import log_complement, patched

SUFFIX = "_mixture"
MOST_COMPONENTS = 8
_ROOT_STEPS = 200


class Mixture(Distribution):
    """Each component has its share, and then the family's own parameters.

    The shares sum to 1, so their local coordinates have one direction that changes nothing.
    """

    def __init__(self, component: Distribution, components: int) -> None:
        self.component, self.components = component, components
        self.name = component.name + SUFFIX
        self.support, self.row_size = component.support, component.row_size
        own = (Share("share", edges=(), is_tied=True), *component.parameters)
        self.parameters = [
            replace(p, name=f"{p.name}[{k}]", partner=None, rivals=(), end=None)
            for k in range(1, components + 1)
            for p in own
        ]

    @property
    def options(self) -> dict[str, Any]:
        return {**self.component.options, "components": self.components}

    def apart(self, params: np.ndarray) -> np.ndarray:
        """Indexed by the share or the parameter, and then by component."""
        return params.reshape(self.components, -1, *params.shape[1:]).swapaxes(0, 1)

    def together(self, shares: Floats, own: Floats) -> Floats:
        """The inverse of `apart`."""
        each = np.concatenate([shares[None], own]).swapaxes(0, 1)
        return each.reshape(len(self.parameters), *own.shape[2:])

    def _each(self, params: Sequence[Any]) -> Iterator[tuple[Any, Sequence[Any]]]:
        size = len(params) // self.components
        return ((params[i], params[i + 1 : i + size]) for i in range(0, len(params), size))

    def _log_parts(self, function: Callable[..., Floats], x: Floats, *params: Any) -> list[Floats]:
        """Each component's part of a density or a probability, as logarithms."""
        return [np.log(share) + function(x, *own) for share, own in self._each(params)]

    def _mixed(self, function: Callable[..., Floats], x: Floats, *params: Any) -> Floats:
        return reduce(np.logaddexp, self._log_parts(function, x, *params))

    def _tail(
        self, tail: Callable[..., Floats], other: Callable[..., Floats], x: Floats, *params: Any
    ) -> Floats:
        def from_other(*arguments: Floats) -> Floats:
            return log_complement(self._mixed(other, *arguments))

        value = self._mixed(tail, x, *params)
        return patched(value, value > -0.01, from_other, x, *params)

    def logpdf(self, x: Floats, *params: Any) -> Floats:
        return self._mixed(self.component.logpdf, x, *params)

    def membership(self, component: int, x: Floats, *params: Any) -> Floats:
        parts = self._log_parts(self.component.logpdf, x, *params)
        own = parts[component - 1] if component <= len(parts) else -np.inf
        return np.exp(own - reduce(np.logaddexp, parts))

    def logcdf(self, x: Floats, *params: Any) -> Floats:
        return self._tail(self.component.logcdf, self.component.logsf, x, *params)

    def logsf(self, x: Floats, *params: Any) -> Floats:
        return self._tail(self.component.logsf, self.component.logcdf, x, *params)

    def ppf(self, q: Floats, *params: Any) -> Floats:
        """By Newton's method on the nearer tail, inside the components' own quantiles."""
        if self.support.whole:
            return least_count_reaching(self, q, *params)
        ends = [self.component.ppf(q, *own) for _, own in self._each(params)]
        low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
        sign, wanted = np.where(q > 0.5, -1.0, 1.0), np.log(np.minimum(q, 1 - q))

        def nearer(x: Floats, *own: Floats) -> Floats:
            if (sign == sign.flat[0]).all():
                return (self.component.logsf if sign.flat[0] < 0 else self.component.logcdf)(
                    x, *own
                )
            return np.where(sign < 0, self.component.logsf(x, *own), self.component.logcdf(x, *own))

        x, last = _middle(low, high), high - low
        for _ in range(_ROOT_STEPS if sign.size else 0):
            tail = self._mixed(nearer, x, *params)
            miss = sign * (tail - wanted)
            low, high = np.where(miss < 0, x, low), np.where(miss < 0, high, x)
            step = -miss * np.exp(tail - self.logpdf(x, *params))
            is_done = ~(abs(miss) > 1e-14 * abs(wanted)) | (abs(step) <= np.spacing(abs(x)))
            is_done |= high - low <= 2 * np.spacing(abs(x))
            if is_done.all():
                break
            trusted = (x + step > low) & (x + step < high) & (abs(step) < last / 2)
            ahead = np.where(is_done, x, np.where(trusted, x + step, _middle(low, high)))
            x, last = ahead, np.where(trusted, abs(step), high - low)
        return x

    def for_rows(self, size: Floats, *params: Any) -> tuple[Distribution, Sequence[Floats]]:
        sized: list[Floats] = []
        for share, own in self._each(params):
            component, own = self.component.for_rows(size, *own)
            sized += [share, *own]
        return Mixture(component, self.components), sized

    def units(self, params: Floats) -> Floats:
        shares, own = np.split(self.apart(params), [1])
        return self.together(shares[0] * (1 - shares[0]), self.component.units(own))

    def moved(self, params: Floats, step: Floats) -> Floats:
        values, steps = self.apart(params), self.apart(step)
        idle = self.idle_direction(values[0])
        logs = (1 - values[0]) * (steps[0] - idle * (idle * steps[0]).sum(axis=0))
        shares = values[0] * np.exp(logs)
        own = self.component.moved(values[1:], steps[1:])
        return self.together(shares / shares.sum(axis=0), own)

    @staticmethod
    def idle_direction(shares: Floats) -> Floats:
        """The unit step of the shares that would only change their sum."""
        units = shares * (1 - shares)
        return units / np.hypot.reduce(units, axis=0)

    def remarks(self, params: Floats) -> Remarks:
        for k, (_, own) in enumerate(self._each(list(params)), start=1):
            for groups, text in self.component.remarks(np.array(own)):
                if np.ndim(groups):
                    yield groups, f"Component {k}: {text}"
                elif k == 1:
                    yield groups, text

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        shares, own = zip(*self._each(params), strict=True)
        means, variances = np.array([self.component.mean_and_variance(*each) for each in own]).T
        mean = float(means @ shares)
        spread: Numbers = variances + (means - mean) ** 2
        return mean, float(np.dot(spread, shares)) if np.isfinite(mean) else np.inf

    def mean(self, *params: Any) -> Floats:
        return reduce(np.add, (s * self.component.mean(*own) for s, own in self._each(params)))

    def excess(self, x: Floats, *params: Any) -> Floats:
        return reduce(np.add, (s * self.component.excess(x, *own) for s, own in self._each(params)))

    def scipy(self, stats: ModuleType, *params: float) -> Frozen:
        from mlepipe.distributions.frozen import from_functions

        return from_functions(self, *params)


def _middle(low: Floats, high: Floats) -> Floats:
    """Geometric where the ends lie orders of magnitude apart."""
    is_wide = (low > 0) & (high > 16 * low)
    return np.where(is_wide, np.sqrt(abs(low)) * np.sqrt(abs(high)), low / 2 + high / 2)
