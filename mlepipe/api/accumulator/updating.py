"""Which fits can be kept in fixed memory, and how more rows enter a state."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlepipe.api.accumulator import sketches
from mlepipe.api.accumulator.batches import Batch, arranged_like, united
from mlepipe.api.accumulator.grouping import keys_of_both
from mlepipe.api.accumulator.state import AUTO, KeptSource, State
from mlepipe.arrays import Floats
from mlepipe.distributions.support import REALS
from mlepipe.distributions.zero_adjusted import PREFIX
from mlepipe.errors import DataError, MleError
from mlepipe.estimation import rules, screening
from mlepipe.estimation.calls import bind, likelihood_for
from mlepipe.estimation.exact.base import Sufficient
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.model import Model
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.standard_terms import LAWS
from mlepipe.estimation.threshold import ThresholdLikelihood
from mlepipe.results.stored.ledger import VALUES, Ledger, known_states
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.levels import LEVELS, LevelCounts
from mlepipe.statistics.sketch.pairs import MOST_PAIRS

_EVEN = {*LAWS, "exponential", "gamma", "inverse_gaussian", "beta", "student_t"}


def cannot_keep(what: str, why: str) -> MleError:
    return MleError(
        f"An Accumulator cannot take {what}, because {why}. Keep the batches, and use mlepipe.scan."
    )


def _settled(ledger: Ledger) -> Mapping[str, Any]:
    """Every number of components takes the same rows, and the same sketch of them."""
    options = ledger.options
    return {**options, "components": 2} if options.get("components") == "auto" else options


def keepable_model(state: State) -> Model | None:
    """The model that the state is for; None for the automatic choice."""
    ledger, source = state.ledger, KeptSource(state)
    if ledger.family == AUTO:
        bind(source, VALUES, ledger.options)
        return None
    model = replace(ledger, options=_settled(ledger)).model(source)
    if model.one_pass:
        return model
    if not isinstance(model, Likelihood):
        raise cannot_keep(f"{model.name} with degree= or robust=", "it reads the rows twice")
    if model.needs_rows:
        raise cannot_keep(model.name, "its estimates rest on single rows, as a median does")
    binding, size = model.sample.binding, model.distribution.row_size
    if binding.exposure is not None and not (size == "trials" and binding.is_complete):
        what = f"{model.name} with {size}= by row" + " and censoring or truncation" * (
            size == "trials"
        )
        raise cannot_keep(what, "each row then has a distribution of its own")
    return model


def updated(held: State, batch: Batch) -> State:
    """Raises if a row is invalid, but not if the rows are too few for a fit yet."""
    held = held.placed(np.arange(held.n_groups), batch.keys)
    ledger = united(held.ledger, batch.ledger, held.is_new)
    state = _begun(replace(held, ledger=ledger, ranges=held.ranges or batch.ranges))
    model = keepable_model(state)
    if model is None and ledger.kinds.get(VALUES) is Kind.LABELS:
        return _with_labels(state, batch)
    if model is not None and model.one_pass:
        return _with_statistics(state, batch.rows, batch.weights, lambda: _part(state, batch))
    if isinstance(model, ThresholdLikelihood):
        state = _with_column(state, _column_of(state, batch))
    elif ledger.states:
        raise DataError(
            f"Column {ledger.name!r} now has ranges such as '<0.5', but of the exact values so far "
            f"only what {ledger.family} needed was kept. Start with Accumulator('auto'), whose "
            f"fit({ledger.family!r}) takes both."
        )
    return _with_sketch(state, _sketch_of(state, batch))


def _begun(state: State) -> State:
    """Until the automatic choice has seen a value, it cannot know whether to count labels."""
    if state.sketch is None or state.ledger.kinds.get(VALUES) is not Kind.LABELS:
        return state
    n, missing = sketches.extent_of(state.sketch).T[:2]
    counted = {"levels": LevelCounts(n, missing, {})}
    return replace(state, ledger=replace(state.ledger, states=counted), sketch=None)


def added(first: State, second: State) -> State:
    second = replace(second, ledger=arranged_like(first.ledger, second.ledger))
    if first.is_new or second.is_new:
        united(first.ledger, second.ledger, True)  # the families must still agree
        return second if first.is_new else first
    ledger = united(first.ledger, second.ledger, False)
    keys, places = keys_of_both(first, second)
    ranges = first.ranges or second.ranges
    first, second = (
        _begun(replace(each, ledger=replace(ledger, states=each.ledger.states), ranges=ranges))
        for each in (first.placed(np.arange(first.n_groups), keys), second.placed(places, keys))
    )
    if (first.sketch is None) != (second.sketch is None):
        raise DataError(
            "Only one of these accumulators has had ranges such as '<0.5', and the other has not "
            f"kept enough for those. Use Accumulator('auto'), and its fit({ledger.family!r})."
        )
    if second.sketch is not None:
        return _with_sketch(_with_column(first, second.ledger.states), second.sketch)
    if ledger.family == AUTO:
        return _with_counts(first, second.ledger.states["levels"])
    later = KeptSource(second)
    return _with_statistics(first, later, {}, lambda: ledger.model(later))


# Sufficient statistics.


class _Merging(KeptSource):
    """A figure that needs a second look is taken from the two lots of rows apart."""

    def __init__(self, state: State, latest: Source, later: Callable[[], Model]) -> None:
        super().__init__(state, latest)
        self._later = later

    def refined_mean(self, name: str, *at: Floats) -> Floats:
        models, (total, n) = [self._later()], np.zeros((2, self._kept.n_groups))
        if self._ledger.states:
            models.append(self._ledger.model(KeptSource(self._kept)))
        for model in models:
            part = getattr(model, "positive", model)
            assert isinstance(part, Sufficient)
            part.n = part.sample.request(part.requests(), False)[0].n
            part.ok = part.n > 0
            total, n = total + np.where(part.ok, part.refined_sum(*at), 0), n + part.n
        return total / n


def _part(state: State, batch: Batch) -> Likelihood:
    return likelihood_for(batch.rows, VALUES, state.ledger.family, _keywords(state.ledger, batch))


def _keywords(ledger: Ledger, batch: Batch) -> dict[str, object]:
    return {**_settled(ledger), **ledger.role_columns, **batch.weights}


def _with_statistics(
    state: State, rows: Source, weights: dict[str, Hashable], later: Callable[[], Model]
) -> State:
    source = _Merging(state, rows, later)
    found = estimate(model := state.ledger.model(source, **weights))
    for group, error in found.errors.items():
        if group in source.offending or (source.counts_labels and found.n[group] > 0):
            raise error
    refined = dict(model.refined) if isinstance(model, Likelihood) else {}
    return replace(state, ledger=replace(state.ledger, states=source.states), refined=refined)


def require_whole(state: State) -> None:
    """Of a state that was read: raises if it lacks something that its family needs."""
    model = keepable_model(state)
    if model is not None and model.one_pass and not state.is_new:
        estimate(model)
    elif isinstance(model, ThresholdLikelihood) and not state.is_new:
        model.column.request([(model.column.binding, s) for s in model.column_statistics()], False)
    elif set(state.ledger.states) - ({"levels"} if model is None else set()):
        raise ValueError(f"{state.ledger.family} has no use for its statistics")
    needs_sketch = not (model.one_pass if model else state.ledger.states)
    if not state.is_new and needs_sketch != (state.sketch is not None):
        raise ValueError("it lacks its sketch" if needs_sketch else "it has no use for its sketch")


# Above a threshold, the sketch has only those rows, and the ledger counts them all.


def _column_of(state: State, batch: Batch) -> dict[str, Any]:
    model = _part(state, batch)
    assert isinstance(model, ThresholdLikelihood)
    model.requests()  # a column of the wrong kind is refused before it is read
    column = model.column
    column.name = state.ledger.name
    _require(
        column,
        [
            *model.column_rules(),
            rules.possible(Observations(column.binding, REALS), REALS, model.name),
        ],
    )
    column.request(requests := [(column.binding, s) for s in model.column_statistics()], False)
    return known_states(column, requests)


def _with_column(state: State, later: Mapping[str, Any]) -> State:
    states = dict(later)
    for name, held in state.ledger.states.items():
        states[name] = EXTENT.merge(held, later[name]) if name == "extent" else held + later[name]
    return replace(state, ledger=replace(state.ledger, states=states))


# The automatic choice of labels.


def _with_labels(state: State, batch: Batch) -> State:
    sample = _sample_of(state, batch)
    if not sample.binding.is_complete:
        screening.require_numbers(sample, "censoring or truncation")
    _require(sample, rules.side_rules(sample))
    return _with_counts(state, batch.rows.run([(sample.binding, LEVELS)])[0])


def _with_counts(state: State, counted: LevelCounts) -> State:
    if held := state.ledger.states.get("levels"):
        counted = LEVELS.merge(held, counted)
    if counted.counts is None:
        raise DataError(f"Column {state.ledger.name!r} has over {LEVELS.limit:,} different labels.")
    return replace(state, ledger=replace(state.ledger, states={"levels": counted}))


# Sketches.


def _needs_strata(state: State) -> bool:
    """Whether the likelihood may vary quickly at an end of the values, or within a narrow hump."""
    model = keepable_model(state)
    if not isinstance(model, Likelihood):
        return True
    return not (
        model.name.removeprefix(PREFIX) in _EVEN or (model.support.whole and len(model.names) < 4)
    )


def _has_inner_kink(state: State) -> bool:
    if not isinstance(model := keepable_model(state), Likelihood):
        return False
    kinked = (p.name for p in model.distribution.parameters if p.kinked and not p.end)
    return not model.fixed.keys() >= set(kinked)


def _sample_of(state: State, batch: Batch) -> Sample:
    sample = bind(batch.rows, VALUES, _keywords(state.ledger, batch))[0]
    sample.name = state.ledger.name
    return sample.rebound(ranges=batch.ranges)


def _sketch_of(state: State, batch: Batch) -> sketches.Shards:
    """No row can be looked at later, so each is held to every rule now."""
    if state.ledger.family == AUTO:
        sample, support = _sample_of(state, batch), REALS
        screening.require_numbers(sample, "the automatic choice")
        observations = Observations(sample.binding, support)
        possible = rules.possible(observations, support, "every family")
        standing = [*rules.side_rules(sample), *rules.scheme_rules(observations)]
        standing += [possible] * sample.binding.has_ranges
    else:
        model = _part(state, batch)
        sample, support = model.sample, model.support
        sample.name = state.ledger.name
        model.requests()  # a column of the wrong kind is refused before it is read
        possible, standing = model.support_rule(), model.standing_rules()
    statistics = [
        sketches.ShardedSketch(sample.binding, _needs_strata(state)),
        *map(screening.offenders, standing),
    ]
    sketch = sample.request([(sample.binding, each) for each in statistics], False)[0]
    is_in_doubt = screening.doubts(support, EXTENT.finish(sketches.extent_of(sketch))).any()
    _require(sample, standing + [possible] * bool(is_in_doubt))
    return sketch


def _require(sample: Sample, kept: Sequence[rules.Rule]) -> None:
    for rule in kept:
        for error in screening.breaches(sample, rule).values():
            raise error


def _with_sketch(state: State, sketch: sketches.Shards) -> State:
    if state.sketch is not None:
        sketch = sketches.merged(state.sketch, sketch)
    if lost := next((shard for shard in sketch if not shard.is_whole), None):
        ends = "pairs of truncation bounds" if lost.rows.double else "ranges with two ends"
        ends = "pairs of count and trials" if "trials" in state.ledger.roles else ends
        why = f"over {MOST_PAIRS:,} different {ends}, which an Accumulator keeps one by one"
    elif kept := sketches.bounded(sketch, _needs_strata(state)):
        if _has_inner_kink(state) and not all(shard.is_lossless for shard in kept):
            raise DataError(
                f"Column {state.ledger.name!r} now has more different values than an Accumulator "
                f"keeps, and the peak of a {state.ledger.family} lies on one of them. Round them, "
                "or use mlepipe.scan."
            )
        return replace(state, sketch=kept)
    else:
        why = "values of too many different magnitudes for an Accumulator"
    raise DataError(f"Column {state.ledger.name!r} has {why}. Round them, or use mlepipe.scan.")
