"""What the kinds of picture share."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .plot import Axis, Floats


def plain(text: str) -> str:
    """Keeps matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


def label_axis(drawn: Any, axis: Axis) -> None:
    drawn.set_label_text(plain(axis.title))
    if axis.is_index:
        drawn.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def group_sums(cells: NDArray[Any], groups: tuple[int, ...]) -> Floats:
    """Sums so many neighbours along each axis. The last group of an axis may be smaller."""
    for axis, group in enumerate(groups):
        if group > 1:
            cells = np.add.reduceat(cells, np.arange(0, cells.shape[axis], group), axis, np.float64)
    return np.asarray(cells, np.float64)


def group_means(values: Floats, groups: tuple[int, ...]) -> Floats:
    """Undefined cells do not count."""
    with np.errstate(invalid="ignore"):
        return group_sums(np.nan_to_num(values), groups) / group_sums(~np.isnan(values), groups)
