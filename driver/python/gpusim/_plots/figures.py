"""Gives a plot its figure, or puts it in the user's axes."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _display
from .._errors import ModelWarning, UsageError
from . import grids, series
from .common import plain
from .plot import Key, Plot, find_plots

NewFigure = Callable[..., Figure]
_CHARACTERS_AN_INCH = 15  # in the notes


def path_of(name: str, key: Key) -> str:
    return name + "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)


def views_of(plot: Plot) -> list[str]:
    if plot.is_series or plot.counted_field is not None:
        return ["value"]
    return ["value"] + ["stderr"] * (plot.errors is not None) + ["frames"] * (plot.values.ndim > 3)


def _table_of_axes(new_figure: NewFigure, count: int, is_shared: bool) -> list[Axes]:
    columns = 3 if count == 3 else math.ceil(math.sqrt(count))
    rows = -(-count // columns)
    size = (6.4, 4.4) if count == 1 else (3.2 * columns + 0.6, 2.6 * rows + 0.8)
    figure = new_figure(figsize=size, layout="constrained")
    axes: list[Axes] = []
    for i in range(count):
        axes.append(
            figure.add_subplot(rows, columns, i + 1, sharey=axes[0] if i and is_shared else None)
        )
    return axes


def _axes_for_sheet(new_figure: NewFigure, sheet: grids.Sheet) -> list[Axes]:
    rows = [sheet.panels[i : i + sheet.columns] for i in range(0, len(sheet.panels), sheet.columns)]
    widths = [max(row[i].width for row in rows) for i in range(sheet.columns)]
    heights = [max(panel.height for panel in row) for row in rows]
    inches = 4.2 if len(sheet.panels) == 1 else 2.8 if len(rows) == 1 else 1.7
    width = max(inches * sum(widths) + 0.7 * len(widths) + 1.2, 5)
    height = max(inches * sum(heights), 1.8) + 0.6 * len(heights) + 0.8
    figure = new_figure(figsize=(width, height), layout="constrained")
    ratios = {"width_ratios": widths, "height_ratios": heights}
    return list(np.ravel(figure.subplots(len(rows), sheet.columns, gridspec_kw=ratios)))


def _check_count(axes: list[Axes], count: int) -> None:
    if len(axes) not in (1, count):
        raise UsageError(
            f"this picture has {count} panels, so give 1 or {count} axes, not {len(axes)}"
        )


def draw_plot(
    plot: Plot, view: str, place: list[Axes] | NewFigure, style: dict[str, Any]
) -> tuple[list[Axes], list[str]]:
    """Draws in the given axes, or in a new figure. Returns the axes, and notes on the picture."""
    if plot.counted_field is not None:
        axes = place if isinstance(place, list) else _table_of_axes(place, 1, False)
        _check_count(axes, 1)
        return axes, series.draw_distribution(plot, axes[0], style)
    if plot.is_series:
        count = series.panel_count(plot)
        axes = place if isinstance(place, list) else _table_of_axes(place, count, True)
        _check_count(axes, count)
        return axes, series.draw(plot, axes, style)
    sheet = grids.lay_out(plot, view)
    axes = place if isinstance(place, list) else _axes_for_sheet(place, sheet)
    _check_count(axes, len(sheet.panels))
    return axes, grids.draw(sheet, axes, style)


def add_texts(figure: Any, title: str, notes: list[str]) -> None:
    width = int(_CHARACTERS_AN_INCH * figure.get_figwidth())
    figure.suptitle(plain(textwrap.shorten(title, 200, placeholder="...")))
    if notes:
        text = textwrap.fill(" ".join(dict.fromkeys(notes)), width)
        figure.supxlabel(plain(text), fontsize="small", color="0.3")


def _chosen_plots(result: Mapping[str, Any], name: str, field: str | None) -> dict[str, Plot]:
    plots = {path_of("", key).lstrip("."): plot for key, plot in find_plots(result)}
    if not plots:
        raise UsageError(f"{name!r} has nothing to draw: it holds no array, or has `plot = false`")
    if field is None:
        return plots
    if field not in plots:
        choices = _display.choices(field, filter(None, plots))
        raise UsageError(f"{name!r} has no field {field!r} to draw{choices}")
    return {field: plots[field]}


def draw_result(
    result: Mapping[str, Any],
    name: str,
    model: str,
    ax: Any,
    view: str,
    field: str | None,
    scale: str | None,
    style: dict[str, Any],
) -> Any:
    """Does the work of `Result.plot`."""
    if scale not in (None, "auto", "linear", "log"):
        raise UsageError(f'scale must be "auto", "linear" or "log", not {scale!r}')
    plots = _chosen_plots(result, name, field)
    for plot in plots.values():
        if view not in views_of(plot):
            raise UsageError(
                f"{name!r} has no view {view!r}{_display.choices(view, views_of(plot))}"
            )
        if plot.problem:
            warning = ModelWarning(f"{name!r} is drawn without its `plot`: {plot.problem}")
            warnings.warn(warning, stacklevel=3)
    place: Any = _new_pyplot_figure if ax is None else list(np.ravel(ax))
    places = [place]
    if len(plots) > 1:
        place = _table_of_axes(place, len(plots), False) if ax is None else place
        if len(place) != len(plots):
            raise UsageError(f"give {len(plots)} axes, or choose a field of {', '.join(plots)}")
        places = [[each] for each in place]
    axes, notes = [], []
    for (path, plot), place in zip(plots.items(), places):
        drawn, own_notes = draw_plot(replace(plot, scale=scale or plot.scale), view, place, style)
        if len(plots) > 1 and plot.counted_field is None:
            drawn[0].set_title(plain(path))
        axes += drawn
        notes += own_notes
    if ax is None:
        add_texts(axes[0].figure, f"{model}: {name}" if model else name, notes)
    return axes[0] if len(axes) == 1 else np.array(axes, object)


def _new_pyplot_figure(**options: Any) -> Figure:
    import matplotlib.pyplot as plt

    return plt.figure(**options)
