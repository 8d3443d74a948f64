"""Histograms, rows of estimates, and the distributions of collected records."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .common import group_means, group_sums, label_axis, plain
from .plot import Axis, Floats, Plot, has_log_bins

_MOST_STEPS, _MOST_POINTS, _MOST_MARKERS = 250, 1000, 64
_VANISHING_SHARE, _WIDEST_LOG_RANGE = 0.01, 1e20


class _Series(NamedTuple):
    """A row of cells, merged until there are few enough to show."""

    edges: Floats
    means: Floats
    lows: Floats
    highs: Floats


def panel_count(plot: Plot) -> int:
    return math.prod(plot.values.shape[:-1])


def _choose_group(cells: int, most: int) -> int:
    """One that divides the cells is worth up to half the detail."""
    least = -(-cells // most)
    return next((group for group in range(least, 2 * least + 1) if cells % group == 0), least)


def _merged(plot: Plot, row: int, group: int) -> _Series:
    axis = plot.axes[-1]
    values, starts = plot.values.reshape(-1, axis.cells)[row], np.arange(0, axis.cells, group)
    edges = np.linspace(axis.lo, axis.hi, axis.cells + 1) if plot.edges is None else plot.edges
    edges, means = np.append(edges[starts], edges[-1]), group_means(values, (group,))
    if plot.errors is None:
        lows, highs = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        return _Series(edges, means, lows, highs)
    is_defined = ~np.isnan(values)
    errors = np.hypot.reduceat(
        np.where(is_defined, plot.errors.reshape(-1, axis.cells)[row], 0), starts
    ) / np.maximum(group_sums(is_defined, (group,)), 1)
    return _Series(edges, means, means - errors, means + errors)


def _log_floor(scale: str, means: Floats) -> float | None:
    """The foot of a log axis, if one is asked for or most values would vanish on a linear one."""
    positive = means[means > 0]
    if scale == "linear" or positive.size == 0:
        return None
    vanishing = np.count_nonzero(positive < _VANISHING_SHARE * positive.max())
    if scale != "log" and (np.any(means < 0) or 2 * vanishing < positive.size):
        return None
    return float(max(positive.min(), positive.max() / _WIDEST_LOG_RANGE)) / 2


def _centres(ax: Axes, edges: Floats) -> Floats:
    if ax.get_xscale() == "log" and edges[0] > 0:
        return np.asarray(np.sqrt(edges[:-1]) * np.sqrt(edges[1:]))
    return (edges[:-1] + edges[1:]) / 2


def _bars(series: _Series) -> Floats:
    return np.array([series.means - series.lows, series.highs - series.means])


def _draw_steps(ax: Axes, series: _Series, has_errors: bool, style: dict[str, Any]) -> None:
    colour = ax.stairs(series.means, series.edges, **{"linewidth": 1.3, **style}).get_edgecolor()
    ax.stairs(series.means, series.edges, fill=True, color=colour, alpha=0.2, linewidth=0)
    if has_errors:
        centres = _centres(ax, series.edges)
        ax.errorbar(centres, series.means, _bars(series), fmt="none", ecolor=colour, elinewidth=1)


def _draw_row(ax: Axes, plot: Plot, series: _Series, is_curve: bool, style: dict[str, Any]) -> None:
    has_errors, centres = plot.errors is not None, _centres(ax, series.edges)
    if plot.edges is not None:
        _draw_steps(ax, series, has_errors, style)
    elif is_curve:
        colour = ax.plot(centres, series.means, **style)[0].get_color()
        ax.fill_between(centres, series.lows, series.highs, color=colour, alpha=0.25, linewidth=0)
    else:
        bars = _bars(series) if has_errors else None
        ax.errorbar(centres, series.means, bars, **{"fmt": "o", "markersize": 4, **style})


def _caption(plot: Plot, row: int) -> str:
    cells = np.unravel_index(row, plot.values.shape[:-1])
    return ", ".join(axis.position(int(cell)) for axis, cell in zip(plot.axes, cells))


def _set_log_values(ax: Axes, floor: float) -> None:
    was_log, foot = ax.get_yscale() == "log", ax.get_ylim()[0]
    top = max(ax.dataLim.y1, 2 * floor)
    ax.set_yscale("log")
    floor = min(floor, foot) if was_log else floor
    ax.set_ylim(floor, top * max((top / floor) ** 0.05, 1.2))


def draw(plot: Plot, axes: list[Axes], style: dict[str, Any]) -> list[str]:
    """Draws each row in its own axes, or all of them in one. Returns notes on the picture."""
    count, cells = panel_count(plot), plot.axes[-1].cells
    most = (_MOST_POINTS if plot.edges is None else _MOST_STEPS) // math.isqrt(len(axes))
    group = _choose_group(cells, most)
    rows = [_merged(plot, row, group) for row in range(count)]
    is_curve = plot.edges is None and cells > _MOST_MARKERS
    means = np.concatenate([series.means for series in rows])
    floor = _log_floor(plot.scale, means)
    is_overlaid = count > len(axes)
    for row, series in enumerate(rows):
        ax = axes[row % len(axes)]
        if has_log_bins(plot.edges):
            ax.set_xscale("log")
        label = {"label": plain(_caption(plot, row))} if is_overlaid else {}
        _draw_row(ax, plot, series, is_curve, {**label, **style})
        if count > 1 and not is_overlaid:
            caption = "\n".join(filter(None, (_caption(plot, row), plot.outside_text(row))))
            ax.set_title(plain(caption), fontsize="small")
    for ax in axes:
        if reference := plot.reference:
            ax.plot(reference.x, reference.y, "kD", markersize=4, label=plain(reference.label))
        label_axis(ax.xaxis, plot.axes[-1])
        ax.set_ylabel(plain(plot.label))
        ax.set_xlim(min(ax.dataLim.x0, plot.axes[-1].lo), max(ax.dataLim.x1, plot.axes[-1].hi))
    if floor is not None:
        # Shared axes keep the last limits, so the highest comes last.
        for ax in sorted(axes, key=lambda ax: float(ax.dataLim.y1)):
            _set_log_values(ax, floor)
    if is_overlaid or plot.reference:
        axes[0].legend()
    outside = plot.outside_text(0) if count == 1 else ""
    notes = [f"Outside the bins: {outside}."] if outside else []
    return notes + _notes_on_marks(plot, group, is_curve) + _notes_on_gaps(plot, rows, floor)


def _notes_on_marks(plot: Plot, group: int, is_curve: bool) -> list[str]:
    notes = []
    if group > 1:
        mark, cells = ("point", "cells") if plot.edges is None else ("step", "bins")
        caveat = ", with their errors taken as independent" * (plot.errors is not None)
        notes.append(f"Each {mark} is the mean of {group:,} {cells}{caveat}.")
    if plot.errors is not None:
        notes.append(f"{'The band is' if is_curve else 'Bars are'} ± one standard error.")
    elif is_curve and group > 1:
        notes.append("The band runs from the least of them to the greatest.")
    return notes


def _note_on_undefined(values: Floats) -> list[str]:
    count = np.count_nonzero(np.isnan(values))
    text = f"Left out as undefined or infinite: {count:,} of {values.size:,} values."
    return [text] if count else []


def _notes_on_gaps(plot: Plot, rows: list[_Series], floor: float | None) -> list[str]:
    notes = _note_on_undefined(plot.values)
    if not plot.values.any():
        notes.append("All values are 0.")
    without = sum(np.count_nonzero(np.isnan(row.lows) & ~np.isnan(row.means)) for row in rows)
    if without:
        notes.append(f"Drawn without an error, which is undefined: {without}.")
    if floor is not None:
        hidden = sum(np.count_nonzero((row.means < floor) & (row.means != 0)) for row in rows)
        if hidden:
            notes.append(f"Below the axis, and not 0: {hidden}.")
    return notes


def _round_edges(values: Floats) -> Floats:
    least, greatest = float(values.min()), float(values.max())
    bins = int(min(max(2 * math.sqrt(values.size), 10), 100))
    # Whole numbers lie in the middle of their bins, and not on the edges.
    if max(-least, greatest) < 1e12 and np.all(values == np.floor(values)):
        width = max(math.ceil((greatest - least) / bins), 1)
        return np.arange(least - 0.5, greatest + width, width)
    edges = np.array(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(least, greatest))
    edges[0], edges[-1] = min(edges[0], least), max(edges[-1], greatest)
    return edges


def draw_distribution(plot: Plot, ax: Axes, style: dict[str, Any]) -> list[str]:
    values = plot.values[~np.isnan(plot.values)]
    edges = _round_edges(values) if values.size else np.array([0.0, 1.0])
    counts = np.histogram(values, edges)[0].astype(np.float64)
    axis = Axis(counts.size, plot.counted_field or "", edges[0], edges[-1])
    draw(Plot(counts, None, [axis], "records", plot.scale, edges), [ax], style)
    if edges[1] - edges[0] == 1:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    total = f"{plot.values.size:,} record{'s' * (plot.values.size != 1)}"
    return [f"{total}, counted without weights.", *_note_on_undefined(plot.values)]
