"""How far a fit on a sketch may lie from that of the rows, and the latter where it must be."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.errors import DataError, FitError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nodes import by_other_rule, sketched
from mlepipe.sources.sample import Sample

TOLERANCE, _KINKED_TOLERANCE = 1e-9, 1e-7  # in local units; line searches reach no further
_NEAR = 1e-3  # in local units
_WITHOUT_ROWS = 1e-3  # in standard errors
TOO_ROUGH = (
    "varies too quickly between the values for what an Accumulator keeps of them. Keep the "
    "batches, and use mlepipe.scan."
)


class Error(NamedTuple):
    """By group. The rows' own figures lie between those of the sketch's two rules."""

    params: Floats
    loglik: Floats


def sketch_error(estimates: Estimates[Likelihood]) -> Error | None:
    """None if the fit is of the values themselves. Infinite where it is unknown."""
    model = estimates.model
    if (other := by_other_rule(model.sample)) is None:
        return None
    binding = other.binding
    doubt = model.sketch_doubt(estimates) if estimates.ok.any() else np.inf
    if np.all(doubt == np.inf) or (
        model.support.whole and (binding.is_censored or binding.has_own_windows)
    ):  # the ends of counts are rounded, which is not smooth
        return Error(np.full(estimates.params.shape, np.inf), np.full(len(estimates.n), np.inf))
    twin = model.like(other)
    twin.warm_start = estimates.params
    again = estimate(twin, estimates.ok)
    with np.errstate(all="ignore"):
        gaps = (
            np.where(a == b, 0.0, np.nan_to_num(abs(a - b), nan=np.inf))
            for a, b in ((again.params, estimates.params), (again.loglik, estimates.loglik))
        )
        params, loglik = gaps
        return Error(params, np.fmax(loglik, doubt))


def is_sound(estimates: Estimates[Likelihood], error: Error | None) -> Mask:
    """A failure counts as sound only if the data is at fault, or the sketch cannot be."""
    if error is None:
        return np.ones(len(estimates.n), bool)
    with np.errstate(all="ignore"):
        sound = _agree(estimates, error).all(axis=0) & estimates.ok
        sound &= error.loglik <= TOLERANCE * np.maximum(estimates.n, abs(estimates.loglik))
    sound[[g for g, why in estimates.errors.items() if isinstance(why, DataError)]] = True
    return sound | (~estimates.ok & estimates.model.fails_on_rows_too)


def _agree(estimates: Estimates[Likelihood], error: Error) -> Mask:
    """By parameter and group."""
    model, params = estimates.model, estimates.params
    tolerance = TOLERANCE if model.has_score else _KINKED_TOLERANCE
    allowed = tolerance * model.distribution.units(params) + 2 * np.spacing(abs(params))
    return (error.params <= allowed) | (error.params == 0)


def refitted(
    estimates: Estimates[Likelihood], error: Error | None, groups: Mask, wanted: Mask | None
) -> Estimates[Likelihood]:
    """With the fit of the rows in these groups, which then serve whatever else is asked."""
    if error is None or not groups.any():
        return estimates
    if not estimates.model.sample.rows.can_reread:
        return _if_negligible(estimates, error, groups)
    if origins := _origins(estimates.model):
        closer = sketched(estimates.model.sample.rows, origins)
        estimates = _fitted_again(estimates, closer, wanted, estimates.ok)
        error = sketch_error(estimates)
        if error is None or not (groups := estimates.ok & ~is_sound(estimates, error)).any():
            return estimates
    with np.errstate(all="ignore"):
        units = estimates.model.distribution.units(estimates.params)
        is_near = np.max(error.params / units + 0 * units, axis=0) < _NEAR  # not on an edge
    rows = estimates.model.sample.rows
    if estimates.model.one_pass or estimates.information is None or groups.all():
        return _fitted_again(estimates, rows, wanted, is_near)
    exact = _fitted_again(estimates, rows, groups, is_near)
    information = estimates.information if exact.information is None else exact.information
    pairs = zip(
        (exact.params, exact.se, exact.loglik, information, exact.ok),
        (estimates.params, estimates.se, estimates.loglik, estimates.information, estimates.ok),
        strict=True,
    )
    params, se, loglik, information, ok = (np.where(groups, *pair) for pair in pairs)
    errors = {g: why for g, why in estimates.errors.items() if not groups[g]} | dict(exact.errors)
    exact.model.ok = ok
    return replace(
        exact, params=params, se=se, loglik=loglik, information=information, ok=ok, errors=errors
    )


def _origins(model: Likelihood) -> tuple[float, ...]:
    """For a sketch whose cells narrow towards the likelihood's singularity, if it has one."""
    if (places := model.singularity()) is None:
        return ()
    return tuple(np.where(np.isfinite(places), places, 0.0).tolist())


def _fitted_again(
    estimates: Estimates[Likelihood], sample: Sample, wanted: Mask | None, is_near: Mask
) -> Estimates[Likelihood]:
    """On another form of the sample. Estimates that are near its maximum save the search."""
    if is_near[... if wanted is None else wanted].all():
        model = estimates.model.like(sample)
        model.warm_start = estimates.params
        if not (found := estimate(model, wanted)).errors:
            return found
    return estimate(estimates.model.like(sample), wanted)


def _if_negligible(
    estimates: Estimates[Likelihood], error: Error, groups: Mask
) -> Estimates[Likelihood]:
    """Without the rows, a fit stands only if its error is nothing beside its uncertainty."""
    with np.errstate(all="ignore"):
        is_small = (error.params < _WITHOUT_ROWS * estimates.se) | _agree(estimates, error)
    lost, model = groups & estimates.ok & ~is_small.all(axis=0), estimates.model
    why = FitError(f"The {model.name} likelihood of {model.sample.name!r} {TOO_ROUGH}")
    errors = {**estimates.errors, **dict.fromkeys(np.flatnonzero(lost).tolist(), why)}
    return replace(estimates.restricted(~lost), errors=errors)


def estimate_soundly(
    model: Likelihood, matters: Callable[[Estimates[Likelihood], Error], Mask] | None = None
) -> Estimates[Likelihood]:
    """From one pass where that is as good as many, or where the error does not `matter`."""
    if (model.one_pass and not model.sample.source.is_only_sketch) or model.needs_rows:
        return estimate(model)
    model.requests()  # a column of the wrong kind is refused before it is read
    origins = _origins(model) if model.sample.source.in_memory else ()  # a look there costs little
    if (sample := sketched(model.sample, origins)) is not model.sample:
        model = model.like(sample)
    estimates = estimate(model)
    error = sketch_error(estimates)
    unsound = ~is_sound(estimates, error)
    if matters and error:
        unsound &= matters(estimates, error)
    return refitted(estimates, error, unsound, None)


def loglik_at(estimates: Estimates[Likelihood], params: Floats) -> Floats:
    """Far from the estimates, a likelihood may vary too quickly for the sketch's cells."""
    model = estimates.model
    loglik = model.loglik_at(params)
    if (other := by_other_rule(model.sample)) is None:
        return loglik
    if model.one_pass:
        return loglik
    again = model.on(other).loglik_at(params)
    agree = (again == loglik) | (
        abs(again - loglik) <= TOLERANCE * np.maximum(model.n, abs(loglik))
    )
    if not model.sample.rows.can_reread:
        agree |= abs(again - loglik) <= _WITHOUT_ROWS**2 * (1 + abs(estimates.loglik - loglik))
    return loglik if agree.all() else model.on(model.sample.rows).loglik_at(params)
