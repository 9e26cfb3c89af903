"""The one place that imports matplotlib."""

from typing import Any

from mlepipe.errors import MleError


def new_figure(ncols: int) -> tuple[Any, Any]:
    """A figure, and an array of `ncols` axes side by side."""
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
    return figure, axes[0]


class MissingExtra(MleError, ImportError):
    """An optional dependency is not installed."""
