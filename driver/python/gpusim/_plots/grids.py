"""Planes, and slices through volumes."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, colors
from matplotlib.axes import Axes

from .common import group_means, label_axis, plain
from .plot import Axis, Floats, Plot, has_log_bins

ZERO_COLOUR, UNDEFINED_COLOUR = "#d6d6d6", "#8c8c8c"
_GREYS: Any = {"cmap": colors.ListedColormap([ZERO_COLOUR, UNDEFINED_COLOUR]), "vmin": 0, "vmax": 1}
_MOST_PIXELS, _MOST_FRAMES = 720, 6
_THINNEST_ASPECT, _STRETCHED_ASPECT = 0.12, 0.6
_TELLING_SHARE = 0.1  # of the maximum, which the centroid's slices must reach
_LEAST_LOG_RANGE, _WIDEST_LOG_RANGE, _WIDEST_SIGNED_RANGE = 10, 1e12, 1e6
_FAINT_SHARE = 0.005  # of the cells, which may lie below a log scale
_FAINT_MEDIAN = 0.02  # of the largest size, below which signs get a log scale
# The axes across and upwards in each slice, and the one that it cuts.
_SLICE_AXES = (0, 1, 2), (0, 2, 1), (1, 2, 0)


class Panel(NamedTuple):
    cells: Floats  # indexed across, then upwards
    across: Axis
    up: Axis
    width: float  # as a share of the longest side
    height: float
    caption: str


class Sheet(NamedTuple):
    """Panels row by row, which share one colour bar."""

    panels: list[Panel]
    columns: int
    label: str
    scale: str
    notes: list[str]


def _summed(cells: Floats, kept_axes: int) -> Floats:
    """Over the further axes. A sum of undefined cells alone is undefined."""
    if cells.ndim <= kept_axes:
        return cells
    further = tuple(range(kept_axes, cells.ndim))
    return np.where(np.isnan(cells).all(further), np.nan, np.nansum(cells, further))


def _relative_errors(plot: Plot) -> Floats:
    assert plot.errors is not None
    errors = np.where(np.isnan(plot.values), 0, plot.errors)
    if errors.ndim > 3:
        errors = np.hypot.reduce(errors.reshape(*errors.shape[:3], -1), 3)
    with np.errstate(all="ignore"):
        ratios = errors / abs(_summed(plot.values, 3))
    return np.where(np.isfinite(ratios), ratios, np.nan)


def _telling_cut(volume: Floats) -> tuple[list[int], str]:
    sizes = np.abs(np.nan_to_num(volume))
    if not sizes.any():
        return [(extent - 1) // 2 for extent in sizes.shape], "the middle"
    sizes /= sizes.max()
    centroid = []
    for axis in range(3):
        weights = sizes.sum(tuple({0, 1, 2} - {axis}))
        centroid.append(int(np.average(np.arange(weights.size), weights=weights) + 0.5))
    largest_shown = max(sizes.take(cell, axis).max() for axis, cell in enumerate(centroid))
    if sizes[tuple(centroid)] > 0 and largest_shown >= _TELLING_SHARE:
        return centroid, "the centroid"
    return [int(x) for x in np.unravel_index(sizes.argmax(), sizes.shape)], "the largest value"


def _choose_cut(plot: Plot) -> tuple[list[int], list[str]]:
    cut, name = _telling_cut(_summed(plot.values, 3))
    notes = [f"Slices through {name}."]
    for i, axis in enumerate(plot.axes[:3]):
        if axis.at is not None:
            place = (axis.at - axis.lo) * axis.cells / (axis.hi - axis.lo)
            if axis.edges is not None:
                place = float(np.searchsorted(axis.edges, axis.at, "right") - 1)
            cut[i] = min(int(place), axis.cells - 1)
            notes = []
    return cut, notes


def _lengths(axes: list[Axis]) -> tuple[list[float], list[str]]:
    """Axes of one unit get one scale, unless that makes a mere sliver."""
    lengths, notes = [], []
    for axis in axes:
        peers = [
            other
            for other in axes
            if other is axis
            or (other.is_index and axis.is_index)
            or (axis.unit and other.unit == axis.unit)
        ]
        length = (axis.hi - axis.lo) / max(other.hi - other.lo for other in peers)
        if length < _THINNEST_ASPECT:
            length = _STRETCHED_ASPECT
            if len(axes) > 2 or axis.unit:
                notes = ["Not to scale: a thin side is stretched."]
        lengths.append(length)
    return lengths, notes


def _drawn_axes(plot: Plot) -> list[Axis]:
    """Cells are painted at one size, so uneven bins can only go by their number."""
    last = plot.axes[-1]
    even = (last.hi - last.lo) / last.cells
    if plot.edges is None or np.all(abs(np.diff(plot.edges) - even) <= 0.01 * even):
        return plot.axes
    return [*plot.axes[:-1], Axis.of_indices("bin", last.cells)]


def lay_out(plot: Plot, view: str) -> Sheet:
    axes, is_errors = _drawn_axes(plot), view == "stderr"
    lengths, notes = _lengths(axes[:3])
    cells = _relative_errors(plot) if is_errors else _summed(plot.values, 3 + (view == "frames"))

    def panel(plane: Any, across: int, up: int, caption: str = "") -> Panel:
        return Panel(plane, axes[across], axes[up], lengths[across], lengths[up], caption)

    if cells.ndim == 2:
        panels, columns = [panel(cells, 0, 1) if plot.edges is None else panel(cells.T, 1, 0)], 1
    else:
        cut, cut_notes = _choose_cut(plot)
        notes = cut_notes + notes
        slices = [
            (cells.take(cut[k], k), i, j, axes[k].position(cut[k])) for i, j, k in _SLICE_AXES
        ]
        panels, columns = [panel(*each) for each in slices], 3
    if cells.ndim == 4:
        frames = range(0, axes[3].cells, -(-axes[3].cells // _MOST_FRAMES))
        notes.append(f"Rows: {'; '.join(each.caption for each in panels)}.")
        if frames.step > 1:
            notes.append(f"Columns: {len(frames)} of {axes[3].cells:,} along {axes[3].name}.")
        panels, columns = (
            [
                row._replace(cells=row.cells[..., at], caption=axes[3].position(at) * (i == 0))
                for i, row in enumerate(panels)
                for at in frames
            ],
            len(frames),
        )
    if summed := ", ".join(axis.name for axis in axes[cells.ndim :]):
        notes.append(f"Summed over {summed}{', with the errors taken as independent' * is_errors}.")
    if outside := plot.outside_text(None):
        notes.append(f"Outside the bins, in all: {outside.removeprefix('outside ')}.")
    if is_errors:
        return Sheet(panels, columns, "relative standard error", "auto", notes)
    return Sheet(panels, columns, plot.label, plot.scale, notes)


def _colouring(values: Floats, scale: str) -> tuple[colors.Normalize, str]:
    """The scale and the colour map for values that are neither 0 nor undefined."""
    if values.size == 0:
        return colors.Normalize(0, 1), "viridis"
    sizes, lo, hi = np.sort(abs(values)), float(values.min()), float(values.max())
    largest, faint = float(sizes[-1]), float(sizes[int(_FAINT_SHARE * sizes.size)])
    if lo > 0:
        is_wide = largest >= _LEAST_LOG_RANGE * lo
    else:
        is_wide = sizes[sizes.size // 2] < _FAINT_MEDIAN * largest
    is_log = scale == "log" or (is_wide and scale != "linear")
    if is_log and lo > 0:
        # A few faint cells must not take up most of the colours.
        least = faint if lo < faint / 2 and faint < hi / 2 else lo
        return colors.LogNorm(max(least, hi / _WIDEST_LOG_RANGE), hi), "viridis"
    if is_log:
        linear = 10 ** math.floor(
            math.log10(max(sizes[sizes.size // 10], largest / _WIDEST_SIGNED_RANGE))
        )
        return colors.SymLogNorm(linear, vmin=-largest, vmax=largest), "RdBu_r"
    if lo > 0 or hi < 0:
        return colors.Normalize(lo, hi), "viridis"
    return colors.Normalize(-largest, largest), "RdBu_r"


def _paint_bins(ax: Axes, panel: Panel, cells: Floats, groups: tuple[int, ...], style: Any) -> Any:
    """Each bin between its own edges."""
    corners = []
    for axis, group, set_scale in zip(
        (panel.across, panel.up), groups, (ax.set_xscale, ax.set_yscale)
    ):
        edges = np.linspace(axis.lo, axis.hi, axis.cells + 1) if axis.edges is None else axis.edges
        corners.append(np.append(edges[:-1:group], edges[-1]))
        set_scale("log" if has_log_bins(axis.edges) else "linear")
    image = ax.pcolormesh(*corners, np.where(cells == 0, np.nan, cells).T, **style)
    ax.pcolormesh(*corners, np.isnan(cells).T, zorder=image.get_zorder() - 1, **_GREYS)
    return image


def _paint_cells(ax: Axes, panel: Panel, cells: Floats, groups: tuple[int, ...], style: Any) -> Any:
    across, up = panel.across, panel.up
    # The last group may be smaller than the others, and is then cut off at the frame.
    right, top = (
        axis.lo + (axis.hi - axis.lo) * count * group / axis.cells
        for axis, count, group in zip((across, up), cells.shape, groups)
    )
    place: Any = {"origin": "lower", "extent": (across.lo, right, up.lo, top), "aspect": "auto"}
    place["interpolation"] = "nearest"
    image = ax.imshow(np.where(cells == 0, np.nan, cells).T, **{**place, **style})
    ax.imshow(np.isnan(cells).T, zorder=image.get_zorder() - 1, **_GREYS, **place)
    return image


def _paint(ax: Axes, panel: Panel, cells: Floats, groups: tuple[int, ...], style: Any) -> Any:
    across, up = panel.across, panel.up
    has_bins = across.edges is not None or up.edges is not None
    image = (_paint_bins if has_bins else _paint_cells)(ax, panel, cells, groups, style)
    ax.set(xlim=(across.lo, across.hi), ylim=(up.lo, up.hi))
    ax.set_box_aspect(panel.height / panel.width)
    ax.set_title(plain(panel.caption), fontsize="medium")
    label_axis(ax.xaxis, across)
    label_axis(ax.yaxis, up)
    return image


def draw(sheet: Sheet, axes: list[Axes], style: dict[str, Any]) -> list[str]:
    """Draws as many of the panels as there are axes. Returns notes on the picture."""
    panels = sheet.panels[: len(axes)]
    most = _MOST_PIXELS // min(len(axes), 2)
    groups = [tuple(-(-extent // most) for extent in panel.cells.shape) for panel in panels]
    planes = [group_means(panel.cells, group) for panel, group in zip(panels, groups)]
    values = np.concatenate([plane.ravel() for plane in planes])
    coloured = values[abs(values) > 0]
    norm, name = _colouring(coloured, sheet.scale)
    style = {"norm": norm, "cmap": colormaps[name], **style}
    norm.vmin, norm.vmax = style.pop("vmin", norm.vmin), style.pop("vmax", norm.vmax)
    images = [_paint(*each, style) for each in zip(axes, panels, planes, groups)]
    if coloured.size > 0:
        has_fainter = coloured.min() < images[0].norm.vmin
        figure: Any = axes[0].figure
        bar = figure.colorbar(images[0], ax=axes, extend="min" if has_fainter else "neither")
        bar.set_label(plain(sheet.label))
    notes = list(sheet.notes)
    if (merged := max(map(math.prod, groups))) > 1:
        notes.append(f"Each colour is the mean of up to {merged:,} cells.")
    if np.any(values == 0):
        notes.append("Light grey is 0.")
    if np.isnan(values).any():
        notes.append("Dark grey is undefined.")
    return notes
