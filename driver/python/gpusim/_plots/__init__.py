"""Pictures of results. Only the modules that draw import matplotlib."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._progress import Progress
from .._results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_convergence(
    runs: Iterable[Results | Progress],
    name: str = "integral",
    *,
    exact: float | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draws a scalar estimate against the number of samples, and returns the matplotlib axes.

    Args:
        runs: results of runs of different lengths, or what one run gave its `progress` function.
        name: the result to draw.
        exact: the true value. With it, the picture shows how the error falls, on log axes.
        ax: the axes to draw in. By default a new figure.
        **style: passed to matplotlib, such as `label` or `color`.
    """
    from .convergence import draw_convergence

    return draw_convergence(runs, name, exact, ax, style)
