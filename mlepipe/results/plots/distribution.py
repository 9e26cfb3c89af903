"""Figures of fitted distributions: one fit, several candidates for its data, or several groups."""

import textwrap
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nodes import with_windows
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.results.empirical import Empirical, condition_of, fine_estimate
from mlepipe.results.paper import calls_for_log, paper_for
from mlepipe.results.plots import on_paper, panels
from mlepipe.results.plots.figures import AREA, FIT, LINE, OTHERS, new_figure
from mlepipe.results.plots.panels import AxisScales, Layer

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Fitted: TypeAlias = Estimates[Likelihood]

_PANELS: dict[str, Callable[["Axes", Layer, AxisScales], None]] = {
    "density": panels.density,
    "cdf": panels.cdf,
    "qq": panels.quantiles,
    "probability": on_paper.probability,
    "return": on_paper.return_levels,
}


class _Drawn(NamedTuple):
    """What a user's axes hold already, so that a further fit is laid over it."""

    kind: str
    scales: AxisScales
    data: tuple[int, ...]  # a checksum for each layer


_DRAWN: "WeakKeyDictionary[Axes, _Drawn]" = WeakKeyDictionary()


def fit_figure(
    fit: Fitted, others: Iterable[Fitted], kind: str | None, ax: "Axes | None"
) -> "Figure | Axes":
    model, kinds = fit.model, _kinds(fit, kind, ax)
    remarks = [f"n = {fit.n[0]:,.0f}"]
    remarks += [f"{fit.n_censored[0]:,.0f} censored"] * int(fit.n_censored[0] > 0)
    if model.support is LABELS:
        return _shares_figure({"data": fit}, f"{model.name} fit of {_name(fit)} ({remarks[0]})", ax)
    data = _data_of(fit)
    candidates = [
        each
        for each in others
        if each is not fit and each.model.support.whole == model.support.whole
    ]
    label = model.name if candidates or ax is not None else "fit"
    layers = [Layer(_readable(fit), data, label, FIT, (AREA, LINE))]
    for place, other in enumerate(candidates):
        layers.append(Layer(_readable(other), data, other.model.name, _colour(place + 1), None))
    if kinds[0] not in ("probability", "return"):
        remarks += filter(None, [condition_of(fit, data.steps)])
    remarks += ["from a fine histogram"] * int(data.is_binned)
    title = (
        f"{'Fits' if candidates else model.name + ' fit'} of {_name(fit)} ({', '.join(remarks)})"
    )
    return _figure(layers, kinds, title, ax)


def groups_figure(
    groups: Mapping[Hashable, Fitted], title: str, kind: str | None, ax: "Axes | None"
) -> "Figure | Axes":
    fits = {_text_of(key): fit for key, fit in groups.items()}
    first = next(iter(fits.values()))
    kinds = _kinds(first, kind, ax)
    if first.model.support is LABELS:
        return _shares_figure(fits, title, ax)
    is_mixed = len({fit.model.name for fit in fits.values()}) > 1
    layers = []
    for place, (key, fit) in enumerate(fits.items()):
        label, colour = f"{key} ({fit.model.name})" if is_mixed else key, _colour(place)
        layers.append(Layer(_readable(fit), _data_of(fit), label, colour, (colour, colour), True))
    return _figure(layers, kinds, title, ax)


def _text_of(key: Hashable) -> str:
    text = ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    return text if text[:1] not in "_" else f" {text}"  # or matplotlib would hide it


def refitted(fit: Fitted, family: str) -> Fitted:
    """Another family, for the same rows as they were seen."""
    if not isinstance(family, str):
        raise MleError(f"candidates are names of families, not {family!r}. For a fit, use ax=.")
    if fit.model.sample.binding.threshold is not None:
        raise MleError("No other family takes threshold=. Lay a truncated fit over it with ax=.")
    keywords = {"zero_adjusted": True} if fit.model.support.has_atom else {}
    model = likelihood_on(fit.model.sample.rows, family, keywords)
    if model.name == fit.model.name and not fit.model.fixed:
        return fit
    if model.support.whole != fit.model.support.whole or model.support is LABELS:
        raise MleError(
            f"{family} and {fit.model.name} do not both describe counts, or measurements."
        )
    if (other := estimate_soundly(model)).errors:
        raise other.errors[0]
    return other


def _kinds(fit: Fitted, kind: str | None, ax: "Axes | None") -> list[str]:
    if kind is not None and kind not in list(_PANELS):
        raise MleError(f"kind must be one of {', '.join(map(repr, _PANELS))}, not {kind!r}.")
    if ax is not None and not hasattr(ax, "set_xlabel"):
        raise MleError("ax must be one matplotlib Axes. Draw each kind= on its own.")
    model, only = fit.model, None
    if model.support is LABELS:
        only = "Labels have no order"
    elif model.sample.binding.exposure is not None:
        only = "Each row has a distribution of its own"
    if only and kind not in (None, "density"):
        raise MleError(f"{only}, so the only kind of plot for {_name(fit)!r} is 'density'.")
    return [kind or "density"] if kind or only or ax is not None else ["density", "cdf", "qq"]


def _name(fit: Fitted) -> str:
    return str(fit.model.sample.name)


def _colour(place: int) -> str:
    return OTHERS[place % len(OTHERS)]


def _readable(fit: Fitted) -> Fitted:
    """On its sketch, if it has one, which answers for intervals; bars of counts need the rows."""
    return fit if not fit.model.support.whole else _on_rows(fit)


def _on_rows(fit: Fitted) -> Fitted:
    sample = fit.model.sample
    if sample.binding.has_own_windows:
        return replace(fit, model=fit.model.on(with_windows(sample)))
    return fit.on_rows() if sample.rows.can_reread else fit


def _data_of(fit: Fitted) -> Empirical:
    if fit.model.distribution.is_point_mass(*fit.params[:, 0]):
        raise MleError(f"All values of {_name(fit)!r} are equal: there is no curve to draw.")
    data = fine_estimate(_on_rows(fit))
    if not len(data.steps.high):
        raise MleError(
            f"The truncation windows of {_name(fit)!r} overlap too little to draw a curve."
        )
    return data


def _figure(
    layers: Sequence[Layer], kinds: Sequence[str], title: str, ax: "Axes | None"
) -> "Figure | Axes":
    model, every = layers[0].fit.model, [layer.data for layer in layers]
    scales = AxisScales(calls_for_log(model, *every), paper_for(model, *every))
    if ax is not None:
        layers, scales = _laid_over(ax, kinds[0], layers, scales)
    figure, axes = new_figure(len(kinds)) if ax is None else (None, [ax])
    name = _name(layers[0].fit) + (f" ({model.sample.unit})" if model.sample.unit else "")
    for kind, panel in zip(kinds, axes, strict=True):
        for layer in layers:
            _PANELS[kind](panel, layer, scales)
        if kind != "qq":
            (panel.set_ylabel if kind == "return" else panel.set_xlabel)(name, parse_math=False)
        _tidy_log_axes(panel)
        if len(kinds) == 1 or len(layers) == 1 or kind == "cdf":
            _add_legend(panel)
    if figure is None:
        return axes[0]
    figure.suptitle(textwrap.fill(title, int(11 * figure.get_figwidth())), parse_math=False)
    return figure


def _laid_over(
    ax: "Axes", kind: str, layers: Sequence[Layer], scales: AxisScales
) -> tuple[Sequence[Layer], AxisScales]:
    """Further fits get other colours, the first one's scales, and their data only if it is new."""
    drawn = _DRAWN.get(ax)
    if drawn is None or drawn.kind != kind or not ax.has_data():
        drawn = _Drawn(kind, scales, ())
    sums = [zlib.crc32(np.array(layer.data.steps[2:4]).tobytes()) for layer in layers]
    _DRAWN[ax] = drawn._replace(data=(*drawn.data, *sums))
    if not drawn.data:
        return layers, scales
    laid = []
    for place, (layer, own) in enumerate(zip(layers, sums, strict=True), len(drawn.data)):
        colour, is_new = _colour(place), own not in drawn.data and layer.data_colours is not None
        colours = (colour, colour) if is_new else None
        laid.append(layer._replace(colour=colour, data_colours=colours, is_one_of_many=is_new))
    return laid, drawn.scales


def _add_legend(axes: "Axes") -> None:
    if axes.get_legend_handles_labels()[0]:
        for text in axes.legend(frameon=False, fontsize="small").get_texts():
            text.set_parse_math(False)


def _tidy_log_axes(axes: "Axes") -> None:
    """Plain numbers, where they are short and few decades would leave few labels."""
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        if axis.get_scale() != "log" or low < 1e-4 or high > 2e6:
            continue
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter("")
        if high < 4 * low:
            axis.set_ticks([x for x in _round_numbers(low, high) if low <= x <= high])
        elif high < 100 * low:
            ticks = np.outer(10.0 ** np.arange(-4, 7), [1, 2, 5]).ravel()
            axis.set_ticks(ticks[(ticks >= low) & (ticks <= high)])


def _round_numbers(low: float, high: float) -> Sequence[float]:
    from matplotlib.ticker import MaxNLocator

    return MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)


def _shares_figure(fits: Mapping[str, Fitted], title: str, ax: "Axes | None") -> "Figure | Axes":
    figure, (axes,) = new_figure(1) if ax is None else (None, [ax])
    places: dict[str, int] = {}
    is_alone, width = len(fits) == 1, 0.8 / len(fits)
    for place, (key, fit) in enumerate(fits.items()):
        assert isinstance(fit.model, Labelled)
        labels, counts, shares = fit.model.label_counts(fit.params)
        at = np.array([places.setdefault(str(label), len(places)) for label in labels], float)
        at += (place + 0.5) * width - 0.4
        area, mark = (AREA, FIT) if is_alone else (_colour(place), "0.2")
        axes.bar(at, counts[:, 0] / fit.n[0], width, color=area, label=key)
        axes.plot(at, shares[:, 0], "o", ms=6 if is_alone else 3, c=mark, label="fit" * is_alone)
        bounds = np.hstack(fit.intervals(0.95)).T
        at = at[-bounds.shape[1] :]  # of two outcomes, only the success has one
        axes.vlines(at, *bounds, color=mark, label="95% interval" * (place == 0))
    axes.set_xticks(range(len(places)), places, parse_math=False, rotation=45 * (len(places) > 6))
    axes.set_xlabel(_name(next(iter(fits.values()))), parse_math=False)
    axes.set_ylabel("share")
    axes.margins(y=0.1 * (len(fits) + 2))  # room for the legend
    _add_legend(axes)
    if figure is None:
        return axes
    figure.suptitle(textwrap.fill(title, int(11 * figure.get_figwidth())), parse_math=False)
    return figure
