"""From the arguments of a regression to its models."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlepipe.distributions.families import NAMES, distribution_named, family_named
from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation import screening
from mlepipe.estimation.calls import bind, options_of
from mlepipe.estimation.exact import bernoulli
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.formulas import Formula, additive
from mlepipe.estimation.regression.linear import Linear
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.terms import Terms, terms_for
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.expressions import RESPONSE, IsIn, Variable

# The methods that take columns, each with its family.
METHODS = {"linear": "normal", "logistic_regression": "bernoulli", "poisson_regression": "poisson"}
_NOT_TAKEN = ("zero_adjusted", "shifted", "components", "ddof")


def plain_model(
    source: Source, x: Any, y: Hashable, name: str, intercept: bool = True, **keywords: Any
) -> Regression:
    """For one of the `METHODS`."""
    return RegressionCall(source, additive(source, x, y, intercept), name, keywords).model()


class RegressionCall:
    """`name` is a family, or one of the `METHODS`."""

    def __init__(
        self,
        source: Source,
        formula: Formula,
        name: str,
        keywords: Mapping[str, Any],
        binding: Binding | None = None,
        ranges: bool = False,
    ) -> None:
        """`binding` gives the roles, if no keyword does. `ranges` says that cells hold those."""
        self.formula, self.name, family = formula, name, METHODS.get(name, name)
        if family not in NAMES or not family_named(family).linked:
            linked = ", ".join(each for each in NAMES if family_named(each).linked)
            raise MleError(f"A regression takes one of the families {linked}, not {family!r}.")
        given = {keyword: value for keyword, value in keywords.items() if value is not None}
        self._degree = given.pop("degree", 1) if name in METHODS else 1
        self._robust = given.pop("robust", False)
        options = [each for each in options_of(family) if each not in _NOT_TAKEN]
        for keyword in given.keys() & {*options_of("binomial"), "exposure", *_NOT_TAKEN}:
            if keyword not in options:
                raise MleError(f"A {family} regression does not take {keyword}=.")
        sample, self._fixed = bind(source, formula.response, given)
        if binding is not None:
            sample, ranges = Sample(source, binding), binding.ranges
            if binding.exposure is not None and not family_named(family).row_size:
                raise MleError(f"A {family} regression takes no exposure.")
            if not binding.is_complete and "upper" not in options:
                raise MleError(f"A {family} regression takes no censoring.")
        elif name not in METHODS and "upper" in options and sample.kind is Kind.LABELS:
            ranges = ranges or source.holds_ranges(formula.response)
        self.sample = sample.rebound(predictors=formula.columns, ranges=ranges)
        self._success = self._fixed.pop("success", None) if "success" in options else None
        made_with = {"trials": self._fixed.pop("trials")} if "trials" in self._fixed else {}
        self._family = distribution_named(family, **made_with)
        if formula.transform is not None:
            if family != "normal" or not self.sample.binding.is_complete:
                raise MleError(
                    f"The response {formula.transform.label} can be computed only for the normal "
                    "family with exact values. Add it as a column."
                )
            self.sample.name = formula.transform.label
        else:
            screening.require_numbers(self.sample, name, labels_too=family == "bernoulli")

    def model(self, sample: Sample | None = None, groups: np.ndarray | None = None) -> Regression:
        """For a part of the sample, or with the levels that some `groups` have."""
        sample = sample or self.sample
        terms = terms_for(self.formula, sample, self._degree, groups)
        if self._family.support is not LABELS:
            return self.model_with(terms, sample)
        # A file is parsed once for all its columns. A frame's gaps matter only for a stray label.
        for own in [sample.rebound(predictors=())] * sample.layout.in_memory + [sample]:
            outcome = bernoulli.Estimator(self._family, own, {}, self._success)
            own.request(outcome.requests(), more=True)
            if not estimate(outcome).errors:
                break
        if outcome.wins is not None or sample.kind is Kind.LABELS:
            won = IsIn(Variable(RESPONSE), tuple(outcome.wins or ()))
            terms = replace(terms, design=replace(terms.design, transform=won))
        model = self.model_with(terms, sample)
        model.known_errors = {g: e for g, e in outcome.errors.items() if outcome.n[g] > 0}
        if outcome.outcomes != (0, 1):
            model.success = outcome.outcomes[1]
        return model

    def model_with(self, terms: Terms, sample: Sample | None = None) -> Regression:
        sample = sample or self.sample
        arguments = sample, terms, self._family, self._fixed, self._robust, self.name
        if self._family.name == "normal" and sample.binding.is_complete:
            model: Regression = Linear(*arguments)
        else:
            from mlepipe.estimation.regression.generalized import Generalized

            model = Generalized(*arguments)
        model.remade = self.model
        return model
