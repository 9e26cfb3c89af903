"""Opens the fits that releases 0.2 and 0.3 pickled, which hold those releases' private objects.

Each such object is read as an inert stand-in. Each fit is then written as a version 1 document, and
becomes what `from_json` makes of that. Nothing else in the package knows the old layout.
"""

import io
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import linalg, special

from mlepipe.arrays import Floats
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.newton import invert
from mlepipe.results.stored import families, joblib_files
from mlepipe.results.stored.figures import Figures, correlation_of
from mlepipe.results.stored.fits import from_json, to_json
from mlepipe.results.stored.ledger import VALUES, Ledger
from mlepipe.sources.base import Kind
from mlepipe.statistics.levels import LevelCounts

_FITS = {
    "mlepipe.results.fit.Fit",
    "mlepipe.results.distribution_fit.DistributionFit",
    "mlepipe.regression.fits.LinearFit",
    "mlepipe.regression.fits.RatioFit",
}
_MOVED = {  # what `fit.dist` was made of
    "mlepipe.likelihood.zero_adjusted.ZeroAdjustedDistribution": "FrozenWithZeros",
    "mlepipe.likelihood.distributions._ZeroInflatedPoisson": "_ZeroInflatedPoisson",
}
_REGRESSIONS = {
    "Linear": "linear",
    "Logistic": "logistic_regression",
    "Poisson": "poisson_regression",
}
_KINDS = {
    "numbers": Kind.NUMBERS,
    "true/false values": Kind.FLAGS,
    "text": Kind.LABELS,
    "dates or times": Kind.DATES,
}
# By the statistic's class, and the function or class of its terms.
_STATISTICS = {
    ("Moments", None): "moments",
    ("Moments", "_log"): "log_moments",
    ("Moments", "_log_complement"): "log_complement_moments",
    ("Moments", "_reciprocal"): "reciprocal_moments",
    ("_LogMean", "_log"): "log_mean",
    ("_NonNegativeMean", "_non_negative"): "mean",
    ("Extent", None): "extent",
    ("Levels", None): "levels",
    ("Sums", "_poisson_terms"): "count_sums",
    ("Sums", "BinomialTerms"): "binomial_sums",
    ("Sums", "_observed"): "events",
    ("Sums", "_observed_zeros"): "observed_zeros",
}
# The parameters of the fits that kept their information, each with the unit of its coordinate.
_COORDINATES: dict[str, Callable[..., dict[str, float]]] = {
    "gamma": lambda shape, scale: {"shape": shape, "scale": scale},
    "gev": lambda _, scale, __: {"loc": scale, "scale": scale, "shape": 1.0},
    "negative_binomial": lambda mu, size: {"mu": mu, "size": size},
    "student_t": lambda df, _, scale: {"df": df, "loc": scale, "scale": scale},
    **dict.fromkeys(["normal", "lognormal"], lambda _, sigma: {"mu": sigma, "sigma": sigma}),
    **dict.fromkeys(
        ["gumbel", "laplace", "logistic"], lambda _, scale: {"loc": scale, "scale": scale}
    ),
    **dict.fromkeys(
        ["weibull", "loglogistic"], lambda shape, scale: {"shape": shape, "scale": scale / shape}
    ),
}
_WITHOUT_ZEROS = 4  # its place in a binding, after x, weights, event and extent


def unpickle(content: bytes) -> Any:
    try:
        is_joblibs = joblib_files.MODULE.encode() in content
        return (_JoblibUnpickler if is_joblibs else _Unpickler)(io.BytesIO(content)).load()
    except MleError:
        raise
    except (pickle.UnpicklingError, EOFError, ValueError, LookupError) as error:
        raise DataError(f"This is neither JSON nor a whole pickle: {error}.") from error


class _Members(type):
    def __getattr__(cls, name: str) -> Any:
        """Some versions of Python pickle the member of an enumeration by its name."""
        if not name.isupper():
            raise AttributeError(name)
        return cls(Kind[name].value if cls.__name__ == "Kind" else name)


class _Old(metaclass=_Members):
    """An old object's attributes, or in `items` the fields of a tuple or an enumeration's value."""

    path: str
    reader: "_Migrating"
    items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> Self:
        if not (cls.reader.depth or issubclass(cls, _OldFit)):
            raise _private(cls.path)
        old = object.__new__(cls)
        old.items = items
        return old


class _OldFit(_Old):
    def __new__(cls) -> Self:
        cls.reader.depth += 1
        return super().__new__(cls)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Turns into the new fit in place, since the containers around it already refer to it."""
        self.reader.depth -= 1
        try:
            with np.errstate(all="ignore"):
                fit = from_json(_document(state))
        except (AttributeError, LookupError, TypeError) as error:
            raise DataError(f"A fit in this pickle is damaged: {error}.") from error
        self.__dict__ = fit.__dict__
        self.__class__ = type(fit)


class _Migrating:
    """To be mixed into an unpickler."""

    depth = 0  # above 0 within an old fit

    def find_class(self, module: str, name: str) -> Any:
        path, package = f"{module}.{name}", module.partition(".")[0]
        usual: Callable[[str, str], Any] = super().find_class  # type: ignore[misc]
        if path in ("copy_reg._reconstructor", "copyreg._reconstructor"):
            return _reconstructing(usual(module, name))
        if path in _MOVED:
            return usual("mlepipe.distributions.frozen", _MOVED[path])
        if path in _FITS or (package == "mlepipe" and self.depth):
            base = _OldFit if path in _FITS else _Old
            return _Members(name, (base,), {"path": path, "reader": self})
        try:
            return usual(module, name)
        except (ImportError, AttributeError) as error:
            if package == "mlepipe":
                raise _private(path) from error
            raise


class _Unpickler(_Migrating, pickle.Unpickler):
    pass


class _JoblibUnpickler(_Migrating, joblib_files.JoblibUnpickler):
    pass


def _reconstructing(usual: Callable[..., Any]) -> Callable[..., Any]:
    """Protocols 0 and 1 make objects without calling their class."""

    def reconstruct(kind: type, base: type, items: Any) -> Any:
        return kind(*items or ()) if issubclass(kind, _Old) else usual(kind, base, items)

    return reconstruct


def _private(path: str) -> DataError:
    return DataError(
        f"This pickle holds {path}, a private part of another release. Only fits and accumulators "
        "carry over between releases."
    )


def _document(fit: dict[str, Any]) -> str:
    old, intervals = fit["_model"], fit.get("_default_intervals")
    is_regression = old.path.startswith("mlepipe.regression.")
    estimates = _regression(old) if is_regression else _distribution(old)
    return to_json(estimates, [*fit["_remarks"], *estimates.notes(0)], intervals)


def _distribution(old: Any) -> Estimates:
    own = getattr(old, "positive", old)  # the family within a zero-adjusted one
    family = own.path.split(".")[-2]
    _, _, event, extent, *_ = old.sample.binding.items
    roles = ["event"] * (event is not None)
    roles += ["trials" if family == "binomial" else "exposure"] * (extent is not None)
    ledger = Ledger(
        getattr(old, "name", family),
        {**own.settings, **_success(own), **old.fixed},
        old.sample.name,
        roles=tuple(roles),
        kinds={VALUES: _KINDS[old.sample.kind.items[0]]},
        level_order=tuple(old.labels) if family == "categorical" else None,
        states=_states(old.sample),
    )
    if family != families.CUSTOM and ledger.model(families.FitSource(ledger)).one_pass:
        refined = {"gap": own._gap} if hasattr(own, "_gap") else {}
        refined |= {"mean_loglik": own._peak_loglik / own.n} if family == "poisson" else {}
        again = families.refitted(ledger, refined)
        # Those releases took it at the rounded estimates, which matters for integers beyond 2^53.
        return replace(again, params=old.params, loglik=again.model.loglik_at(old.params))
    censored = old.n - ledger.states["events"][0] if old.censored else [0.0]
    names, se, correlation, loglik = _from_information(own, family)
    if own is not old:
        states, n, zero = ledger.states, old.n[0], old.params[0, 0]
        zeros = states["observed_zeros"][0, 0] if old.censored else states["extent"][0, 2]
        loglik += special.xlogy(zeros, zero) + special.xlog1py(n - zeros, -zero)
        error = np.nan if "zero" in old.fixed else np.sqrt(zero * (1 - zero) / n)
        names, se = ["zero", *names], np.array([error, *se])
        correlation = linalg.block_diag(1.0, correlation)
    counts = np.array([old.n, old.missing, censored])
    figures = Figures(names, old.params, se[:, None], old.fixed, counts, np.array([loglik]))
    return families.approximated(
        replace(ledger, states={}), figures._replace(correlation=correlation[..., None])
    )


def _from_information(old: Any, family: str) -> tuple[list[str], Floats, Floats, float]:
    """The parameters' names, standard errors and correlation, and the log-likelihood."""
    if family == families.CUSTOM:
        coordinates = dict(zip((each.name for each in old.parameters), old._units, strict=True))
    else:
        coordinates = _COORDINATES[family](*old.params[:, 0])
    if family == "laplace":  # found without a search
        n, scale, distance = old.n[0], old.params[1, 0], old._distance[0]
        loglik = -distance / scale - n * np.log(2 * scale) if scale else np.inf
        information = n * np.eye(2)[..., None]
    else:
        _, (loglik,), information, _ = old._ascent.items
    units = np.array([np.nan if name in old.fixed else u for name, u in coordinates.items()])
    units[np.isinf(units)] = np.nan
    local = invert(information, units[:, None] > 0)[0][..., 0]
    se = units * np.sqrt(np.diag(local))
    return list(coordinates), se, correlation_of(local, se), loglik


def _success(bernoulli: Any) -> dict[str, Any]:
    wins = getattr(bernoulli, "wins", None)
    return {"success": wins[0]} if wins else {}


def _states(sample: Any) -> dict[str, Any]:
    """What was known of the rows, under the names that documents use."""
    states, own = {}, sample.binding.items
    for (binding, statistic), state in sample.known.items():
        terms = getattr(statistic, "transform", None) or getattr(statistic, "terms", None)
        name = _STATISTICS.get((_name(statistic), terms and _name(terms)))
        roles = list(binding.items)
        nonzero, roles[_WITHOUT_ZEROS] = roles[_WITHOUT_ZEROS], False
        if name is None or tuple(roles) != own:
            continue
        name = "nonzero_" * nonzero + name
        if name not in states or not getattr(statistic, "ends_only", False):
            states[name] = LevelCounts(*state.items) if name == "levels" else state
    return states


def _name(old: Any) -> str:
    return old.path.rpartition(".")[2]


def _regression(old: Any) -> Estimates:
    from mlepipe.estimation.regression.generalized import Generalized
    from mlepipe.estimation.regression.least_squares import Solution
    from mlepipe.results.stored import regressions
    from mlepipe.statistics.design import Powers

    family, terms, exposure = _REGRESSIONS[_name(old)], old.terms, old.sample.binding.items[3]
    options = {"intercept": old.intercept, "degree": max(terms.degrees), **old.fixed}
    covariance, loglik = getattr(old, "_covariance", None), getattr(old, "_loglik", [np.nan])
    if family == "linear":
        options["robust"] = old.robust
        if old.robust:
            covariance = old._meat * ((old.residual > 0) / (old.n * old.df))[:, None, None]
    elif family == "logistic_regression":
        outcomes = tuple(getattr(old._outcome, "outcomes", (0, 1)))
        options["success"] = None if outcomes == (0, 1) else outcomes[1]
    held = zip((VALUES, *terms.columns), (old.sample.kind, *terms.kinds), strict=True)
    kinds = {column: _KINDS[kind.items[0]] for column, kind in held}
    roles = () if exposure is None else ("exposure",)
    ledger = Ledger(family, options, old.sample.name, terms.columns, roles, kinds)
    names = _regression_names(old)
    model = regressions.described(
        ledger, regressions.plain_terms(ledger, terms.levels, names), exposure
    )
    if hasattr(old, "powers"):
        model.powers = Powers(*old.powers.items)
    if isinstance(model, Generalized) and family == "poisson_regression":
        model.saturated = old.constant  # for its note on overdispersion
    solution = Solution(*old.solution.items)._replace(effects=old.effects)
    counts, unknown = np.array([old.n, old.missing, [0]]), np.nan * old.params
    figures = Figures(names, old.params, unknown, old.fixed, counts, np.array(loglik))
    estimates = regressions.solved(model, figures, solution, covariance)
    return replace(estimates, se=model.standard_errors(), loglik=model.loglik())


def _regression_names(old: Any) -> list[str]:
    """Before they are made distinct."""
    labels = [term.items[0] for term in old.terms.each]
    return ["intercept"] * old.intercept + labels + ["sigma"] * (_name(old) == "Linear")
