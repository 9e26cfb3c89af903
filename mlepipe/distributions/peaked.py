"""What the families between a least and a greatest value, with a mode, share."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Start, Summary
from mlepipe.distributions.limiting import Ramp
from mlepipe.distributions.limits import Limit, WideDistribution
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.support import Support
from mlepipe.errors import MleError


def ramps(power: int) -> Sequence[Limit]:
    """The limits with the mode at either end."""
    return tuple(_ramp(side, power) for side in (1, -1))


def _ramp(side: int, power: int) -> Limit:
    def near(gap: Floats, a: Floats, b: Floats) -> Start:
        room = gap * (b - a)
        return (a - room, a, b) if side > 0 else (a, b, b + room)

    end = "a" if side > 0 else "b"
    return Limit(
        Ramp(side, power),
        lambda a, mode, b: (mode - a if side > 0 else b - mode) / (b - a),
        near,
        lambda a, mode, b: (a, b),
        held=(end, "mode"),
        keeps={"a": "a", "b": "b", "mode": end},
        note=f"The values are densest at one end, so mode equals {end}.",
    )


class Peaked(WideDistribution):
    parameters: Sequence[Parameter] = (Parameter("a"), Parameter("mode"), Parameter("b"))
    has_moving_end = True

    def clearance(self, params: Floats, low: Floats, high: Floats) -> Floats:
        a, _, b = params
        return np.minimum(abs(low - a), abs(b - high)) / (b - a)

    def starts(self, data: Summary) -> Iterator[Start]:
        for share in (None, 0.1, 0.9):
            guess = data.mean if share is None else data.low + share * (data.high - data.low)
            mode = data.fixed.get("mode", guess)
            a = data.fixed.get("a", np.minimum(data.low, mode) - data.sd / 2)
            yield a, mode, data.fixed.get("b", np.maximum(data.high, mode) + data.sd / 2)

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return [params[2] - params[0]] * 3

    def support_given(self, fixed: Mapping[str, float]) -> Support:
        a, b = fixed.get("a", -np.inf), fixed.get("b", np.inf)
        if not (a < b and a <= fixed.get("mode", a) <= b):
            raise MleError("a, mode and b must be in that order, with a below b.")
        if "a" in fixed or "b" in fixed:
            return Support(f"numbers from {a:g} to {b:g}", a, b, closed=True)
        return self.support


def if_ordered(value: Floats, a: Floats, mode: Floats, b: Floats) -> Floats:
    return np.where((a <= mode) & (mode <= b), value, np.nan)
