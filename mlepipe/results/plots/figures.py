"""The one place that imports matplotlib."""

from functools import partial
from typing import TYPE_CHECKING, Any

from mlepipe.errors import MleError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

AREA, LINE, FIT = "#9db7d5", "#4a76a8", "#c0392b"
# After Okabe and Ito, whose colours stay apart for most kinds of colour blindness.
OTHERS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#d55e00", "#000000", "#7f5ab5", "#8c6d31", "#999999"),
)


def new_figure(ncols: int) -> tuple["Figure", list["Axes"]]:
    """A figure, and a list of `ncols` axes side by side."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise MissingExtra(
            'Plots need matplotlib. Run pip install matplotlib, or pip install ".[plot]" in '
            "mlepipe's folder."
        ) from error
    size = (max(4.2 * ncols, 5.6), 3.9)
    figure, axes = pyplot.subplots(1, ncols, figsize=size, layout="constrained", squeeze=False)
    for each in axes[0]:
        each.spines[["top", "right"]].set_visible(False)
    figure._repr_mimebundle_ = partial(_shown_as_result, figure)  # type: ignore[attr-defined]
    return figure, list(axes[0])


def _shown_as_result(figure: "Figure", **_: Any) -> dict[str, Any]:
    """A notebook shows a cell's result, and then every figure that is still open."""
    from matplotlib import get_backend, pyplot

    if "inline" in get_backend():
        pyplot.close(figure)
    return {}


class MissingExtra(MleError, ImportError):
    """An optional dependency is not installed."""
