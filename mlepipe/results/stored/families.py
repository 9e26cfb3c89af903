"""What a stored fit of one column holds beside its figures, and the model that is made of it."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.limits import WideDistribution
from mlepipe.distributions.mixture import Mixture
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.scipy_family import CUSTOM
from mlepipe.distributions.shifted import Shifted
from mlepipe.distributions.user_density import UserDensity
from mlepipe.estimation.calls import TRUNCATION
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact import bernoulli, categorical
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import invert
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fit import Fit
from mlepipe.results.stored.approximation import NormalApproximation
from mlepipe.results.stored.figures import Figures, written_matrices
from mlepipe.results.stored.labels import read_label, write_label
from mlepipe.results.stored.ledger import VALUES, Ledger, StoredSource, known_states
from mlepipe.results.stored.packing import UNGROUPED, Packing
from mlepipe.results.stored.strict import Fields, typed
from mlepipe.results.stored.typical import TypicalSample
from mlepipe.sources.base import Binding, Kind, Stray
from mlepipe.sources.sample import Sample
from mlepipe.statistics.levels import LEVELS


class FitSource(StoredSource):
    refusal = (
        "This needs the rows, which a stored or pickled fit does not hold. Fit the column again."
    )

    def __init__(self, ledger: Ledger, layout: Packing = UNGROUPED) -> None:
        super().__init__(ledger)
        self.keys = () if layout.n_groups is None else ("group",)  # `Fits` knows which


def kind_of_values(sample: Sample) -> dict[Hashable, Kind]:
    return {VALUES: Kind.DURATIONS if sample.unit else sample.kind}


def outcomes_of(model: bernoulli.Estimator) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options and statistics of two outcomes. The success is named, not chosen again."""
    success = model.wins[0] if model.wins else model.success
    requests = model.requests() if model.wins is None else [(model.sample.binding, LEVELS)]
    return {} if success is None else {"success": success}, known_states(model.sample, requests)


def written(estimates: Estimates[Likelihood], layout: Packing) -> tuple[Ledger, dict[str, Any]]:
    model, order = estimates.model, None
    sample, binding = model.sample, model.sample.binding
    options = {name: value for name, value in model.chosen_settings.items() if value}
    states = known_states(sample, model.requests()) if model.one_pass else {}
    if isinstance(model, bernoulli.Estimator):
        options, states = outcomes_of(model)
    elif isinstance(model, categorical.Estimator):
        order = tuple(model.distribution.labels)
    else:
        options |= model.distribution.options
    options |= {k: v for k, v in zip(TRUNCATION, binding.window, strict=True) if np.isfinite(v)}
    keywords = {"exposure": model.distribution.row_size}
    roles = [keywords.get(role) or role for role, _ in binding.side_columns if role != "weights"]
    kinds = kind_of_values(sample)
    ledger = Ledger(model.name, options, sample.name, (), tuple(roles), kinds, order, states)
    # A categorical's matrices follow from its counts, and would have a million cells.
    fields: dict[str, Any] = dict.fromkeys(["covariance", "correlation"])
    if estimates.information is not None:
        local, _ = invert(estimates.information, model.regular(estimates.params))
        fields = written_matrices(estimates, local, layout)
    return ledger, fields | {
        "refined": {name: layout.write(value) for name, value in model.refined.items()},
        "ranges": binding.ranges,
        "size_column": write_label(sample.title(binding.exposure)),
        "left_out": [stray.value for stray in binding.strays],
    }


def read(
    document: Fields, ledger: Ledger, figures: Figures, layout: Packing
) -> tuple[type[Fit], Estimates]:
    refined = {name: layout.read(document["refined"], name) for name in document["refined"]}
    if ledger.states:
        again = refitted(ledger, refined, layout)
        if again.params.shape == figures.params.shape:
            room = np.fmax(figures.se, 1e-6 * abs(figures.params))
            if ((again.n != figures.counts[0]) | (abs(again.params - figures.params) > room)).any():
                raise ValueError("its estimates do not follow from its statistics")
        found = figures.estimates(again.model, again.information)
    else:
        found = approximated(ledger, figures, typed(document["ranges"], bool, "ranges"), layout)
        found.model.refined.update(refined)
    # What scoring needs to read further rows as these were read.
    model, strays = found.model, typed(document.get("left_out", []), list, "left_out")
    if (column := read_label(document.get("size_column"))) is not None:
        model.sample.titles = {model.sample.binding.exposure: column}
    if strays:
        model.sample = model.sample.rebound(strays=tuple(Stray(float(x), "") for x in strays))
    return Fit if _is_custom(ledger) else DistributionFit, found


def _is_custom(ledger: Ledger) -> bool:
    """Its mathematics was the user's code, which is never stored."""
    return ledger.family.partition(".")[0] == CUSTOM


def refitted(
    ledger: Ledger, refined: Mapping[str, Floats], layout: Packing = UNGROUPED
) -> Estimates[Likelihood]:
    """From the sufficient statistics."""
    model = ledger.model(FitSource(ledger, layout))
    assert isinstance(model, Likelihood)
    model.refined.update(refined)
    estimates = estimate(model)
    if estimates.errors:
        raise next(iter(estimates.errors.values()))
    return estimates


def approximated(
    ledger: Ledger, figures: Figures, ranges: bool = False, layout: Packing = UNGROUPED
) -> Estimates[Likelihood]:
    """`ranges` says that the cells were such as "<0.5"."""
    source, params, se = FitSource(ledger, layout), figures.params, figures.se
    if _is_custom(ledger):
        parameters, lengths = list(map(Parameter, figures.names)), figures.se[:, 0]
        density = UserDensity({"logpdf": source.refuse}, parameters, [], lengths)
        density.name = ledger.family
        model = Likelihood(density, Sample(source, Binding(VALUES)), figures.fixed)
        model.sample.name = ledger.name
    else:
        described = ledger.model(source)
        assert isinstance(described, Likelihood)
        model = described
    if list(model.names) != figures.names:
        raise ValueError(f"the parameters of {model.name} are {', '.join(model.names)}")
    for parameter, value in zip(model.distribution.parameters, figures.params, strict=True):
        if not ((parameter.lower <= value) & (value <= parameter.upper)).all():
            raise ValueError(f"{parameter.name} must be {parameter.allowed}")
    if figures.correlation is None:
        raise ValueError("it has neither statistics nor a correlation")
    model.sample = model.sample.rebound(ranges=ranges)
    bends = isinstance(model.distribution, WideDistribution | Mixture | Shifted)
    form = TypicalSample if bends and np.max(model.n_free) > 2 else NormalApproximation
    model = form(model, params, se, figures.correlation, figures.intervals)
    model.censored = figures.counts[2]
    return figures.estimates(model, model.information)
