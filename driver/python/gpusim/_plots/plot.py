"""Finds the arrays in a result, with all that is known about how to draw them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _display
from .._device import DeviceArray

Floats = NDArray[np.float64]
Key = tuple[str | int, ...]
MOST_SERIES_PANELS = 16
_SAFE_SIZES = 1e-280, 1e280  # beyond these matplotlib's arithmetic overflows


@dataclass
class Axis:
    cells: int
    label: str
    lo: float
    hi: float
    is_index: bool = False
    unit: str | None = None
    at: float | None = None
    edges: Floats | None = None  # in a histogram with two binned axes

    @staticmethod
    def of_indices(label: str, cells: int) -> Axis:
        return Axis(cells, label, 0.5, cells + 0.5, is_index=True)

    @property
    def name(self) -> str:
        return f"index {self.label}" if self.is_index and len(self.label) == 1 else self.label

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def position(self, cell: int) -> str:
        if self.is_index:
            return f"{self.label} = {cell + 1:,}"
        if self.edges is not None:
            first, last = self.edges[cell : cell + 2]
            return f"{self.label} = {first:g} to {last:g} {self.unit or ''}".rstrip()
        width = (self.hi - self.lo) / self.cells
        centre = self.lo + (cell + 0.5) * width
        centre = 0.0 if abs(centre) < 1e-9 * width else centre
        digits = min(int(math.log10(max(abs(centre) / width, 1))) + 4, 15)
        return f"{self.label} = {centre:.{digits}g} {self.unit or ''}".rstrip()


@dataclass
class Reference:
    """Values to compare a series with, such as measurements."""

    label: str
    x: Floats
    y: Floats


@dataclass
class Plot:
    """Cells that are absent or not finite are NaN. Axes of one cell are left out."""

    values: Floats
    errors: Floats | None
    axes: list[Axis]
    label: str = "value"
    scale: str = "auto"
    edges: Floats | None = None
    outside: dict[str, tuple[Floats, Floats | None]] = field(default_factory=dict)
    counted_field: str | None = None  # of collected records, whose distribution is drawn
    reference: Reference | None = None
    problem: str | None = None  # with the result's field `plot`, which was then not applied

    @property
    def is_series(self) -> bool:
        rows = self.values.size // self.values.shape[-1]
        return self.values.ndim == 1 or (self.edges is not None and rows <= MOST_SERIES_PANELS)

    def outside_text(self, row: int | None) -> str:
        """What fell outside the bins of one histogram, or of all."""
        parts = []
        for side, (values, errors) in self.outside.items():
            total = float(values.sum() if row is None else values[row])
            if total != 0 and row is not None and errors is not None:
                parts.append(f"{side} {_display.estimate(total, float(errors[row]))}")
            elif total != 0:
                parts.append(f"{side} {total:.4g}")
        return ", ".join(parts)


def find_plots(
    node: Any, key: Key = (), result: Mapping[str, Any] | None = None, hints: Any = None
) -> Iterator[tuple[Key, Plot]]:
    """`result` is the record whose value `node` is. `hints` serve all below their record."""
    if _is_drawable(node):
        yield key, _read(node, result or {}, hints)
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from find_plots(item, (*key, index), None, hints)
    elif isinstance(node, Mapping):
        members = {name: node[name] for name in node}
        if members.get("plot") is False:
            return
        if isinstance(members.get("plot"), (Mapping, list)):
            hints = members.pop("plot")
        is_value = result is not None and all(map(_is_array, members.values()))
        if not is_value and _is_shaped(members.get("value")):
            yield from find_plots(members["value"], key, members, hints)
            return
        # Records with a count were collected, and their order means little.
        are_collected = result is not None and _is_number(result.get("count"))
        for name, member in members.items():
            if are_collected and _is_drawable(member):
                yield (*key, name), replace(_read(member, {}, hints), counted_field=name)
            else:
                yield from find_plots(member, (*key, name), None, hints)


def _is_array(value: Any) -> bool:
    return isinstance(value, (np.ndarray, DeviceArray))


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _is_shaped(value: Any) -> bool:
    return _is_array(value) or (isinstance(value, (Mapping, list)) and len(value) > 0)


def _is_drawable(value: Any) -> bool:
    if _is_array(value):
        return 0 not in value.shape
    return (
        isinstance(value, list)
        and len(value) > 0
        and all(isinstance(x, Mapping) and "value" in x and _is_number(x["value"]) for x in value)
    )


def _finite(cells: Any) -> Floats:
    floats = np.array(cells, np.float64)
    floats[~np.isfinite(floats)] = np.nan
    return floats


def _member(result: Mapping[str, Any], name: str, cells: int) -> Floats | None:
    member: Any = result.get(name)
    if not _is_array(member) and not _is_number(member):
        return None
    flat = _finite(np.asarray(member).ravel())
    return flat if flat.size == cells else None


def _read_cells(value: Any, result: Mapping[str, Any]) -> tuple[Floats, Floats | None]:
    if isinstance(value, list):
        listed = [x["stderr"] if "stderr" in x and _is_number(x["stderr"]) else None for x in value]
        has_errors = listed[0] is not None
        return _finite([x["value"] for x in value]), np.abs(_finite(listed)) if has_errors else None
    cells = np.asarray(value)
    values, errors = _finite(cells), _member(result, "stderr", cells.size)
    if cells.dtype.kind in "iu" and cells.itemsize >= 4:
        # An integer minimum or maximum that got nothing still holds its type's limit.
        limits = np.iinfo(cells.dtype)
        values[(cells == limits.max) | ((cells == limits.min) & (cells < 0))] = np.nan
    if errors is not None:  # a tally or a bin that got nothing is a true 0
        return values, np.abs(errors).reshape(values.shape)
    present = _member(result, "present", cells.size)
    if present is not None:
        values[present.reshape(values.shape) == 0] = np.nan
    return values, None


def _read(value: Any, result: Mapping[str, Any], hints: Any) -> Plot:
    values, errors = _read_cells(value, result)
    axes = [Axis.of_indices(chr(ord("i") + i), cells) for i, cells in enumerate(values.shape)]
    plot = Plot(values, errors, axes)
    _read_edges(plot, result)
    _read_two_edges(plot, result)
    if hints is not None:
        try:
            plot = _with_hints(plot, hints)
        except _BadHint as problem:
            plot.problem = str(problem)
    kept = [axis for axis in plot.axes[:-1] if axis.cells > 1]
    if plot.axes[-1].cells > 1 or plot.edges is not None or not kept:
        kept.append(plot.axes[-1])
    shape = [axis.cells for axis in kept]
    plot.axes, plot.values = kept, plot.values.reshape(shape)
    plot.errors = None if errors is None else errors.reshape(shape)
    if len(kept) == 1 and kept[0].edges is not None:
        plot.edges = kept[0].edges
    _rescale_extremes(plot)
    return plot


def has_log_bins(edges: Floats | None) -> bool:
    if edges is None or edges[0] <= 0:
        return False
    return bool(edges[-1] - edges[-2] > 5 * (edges[1] - edges[0]))


def _rising_edges(result: Mapping[str, Any], name: str, bins: int) -> Floats | None:
    edges = _member(result, name, bins + 1)
    if edges is None or not np.all(edges[1:] >= edges[:-1]):
        return None
    return edges if 0 < float(edges[-1]) - float(edges[0]) < _SAFE_SIZES[1] else None


def _read_two_edges(plot: Plot, result: Mapping[str, Any]) -> None:
    axes = [
        Axis(bins, name, float(edges[0]), float(edges[-1]), edges=edges)
        for name, bins in zip("xy", plot.values.shape[-2:])
        if (edges := _rising_edges(result, f"{name}_edges", bins)) is not None
    ]
    if len(axes) < 2 or plot.edges is not None:
        return
    plot.axes[-2:], plot.label = axes, "value in each bin"
    rows = math.prod(plot.values.shape[:-2])
    if (values := _member(result, "outside", rows)) is not None:
        plot.outside["outside"] = values, _member(result, "outside_stderr", rows)


def _read_edges(plot: Plot, result: Mapping[str, Any]) -> None:
    bins = plot.values.shape[-1]
    edges = _rising_edges(result, "edges", bins)
    if edges is None:
        return
    plot.edges, plot.label = edges, "value in each bin"
    plot.axes[-1] = Axis(bins, "x", float(edges[0]), float(edges[-1]))
    rows = plot.values.size // bins
    for side in "under", "over":
        values = _member(result, side, rows)
        if values is not None:
            plot.outside[side] = values, _member(result, f"{side}_stderr", rows)


def _rescale_extremes(plot: Plot) -> None:
    largest = float(np.fmax.reduce(abs(plot.values), axis=None))
    if not largest > 0 or _SAFE_SIZES[0] < largest < _SAFE_SIZES[1]:
        return
    unit = f"1e{max(math.floor(math.log10(largest)), -307)}"
    plot.values /= float(unit)
    plot.errors = None if plot.errors is None else plot.errors / float(unit)
    if plot.reference:
        plot.reference.y /= float(unit)
    plot.label += f" / {unit}"


# ---- The field `plot` ----


class _BadHint(Exception):
    pass


_PLOT_KEYS = {
    "label": "string",
    "scale": "string",
    "axes": "list with a table for each axis",
    "reference": "list of points such as {x, y}",
    "reference_label": "string",
}
_AXIS_KEYS = {"label": "string", "unit": "string", "lo": "number", "hi": "number", "at": "number"}


def _checked(hints: Any, keys: dict[str, str], path: str) -> dict[str, Any]:
    if not isinstance(hints, Mapping) and not (isinstance(hints, list) and not hints):
        raise _BadHint(f'{path} must be a table such as {{label = "energy"}}')
    for key in hints:
        if key not in keys:
            raise _BadHint(f"{path} has no key {key!r}{_display.choices(key, keys)}")
        given = hints[key].tolist() if isinstance(hints[key], np.ndarray) else hints[key]
        kind = "string" if isinstance(given, str) else "number" if _is_number(given) else "list"
        if not keys[key].startswith(kind) or (kind == "list" and not isinstance(given, list)):
            raise _BadHint(f"{path}.{key} must be a {keys[key]}")
    return {key: hints[key] for key in hints}


def _with_hints(plot: Plot, given: Any) -> Plot:
    hints = _checked(given, _PLOT_KEYS, "plot")
    scale, axes = hints.get("scale", "auto"), hints.get("axes", [[]] * len(plot.axes))
    if scale not in ("auto", "linear", "log"):
        raise _BadHint(f'plot.scale must be "auto", "linear" or "log", not "{scale}"')
    if len(axes) != len(plot.axes):
        raise _BadHint(
            f"plot.axes must have a table for each axis: {len(plot.axes)}, not {len(axes)}"
        )
    binned = None if plot.edges is None else plot.axes[-1]
    axes = [
        _axis_with_hints(axis, own, f"plot.axes[{i + 1}]", axis is binned)
        for i, (axis, own) in enumerate(zip(plot.axes, axes))
    ]
    label, reference = hints.get("label", plot.label), _reference(plot, hints)
    return replace(plot, label=label, scale=scale, axes=axes, reference=reference)


def _reference(plot: Plot, hints: dict[str, Any]) -> Reference | None:
    if "reference" not in hints:
        return None
    if not plot.is_series:
        raise _BadHint("plot.reference needs a result with one axis, or a histogram")
    try:
        x, y = _finite([(x, y) for x, y in hints["reference"]]).T
    except (TypeError, ValueError):
        raise _BadHint(f"plot.reference must be a {_PLOT_KEYS['reference']}") from None
    return Reference(hints.get("reference_label", "reference"), x, y)


def _axis_with_hints(axis: Axis, given: Any, path: str, has_edges: bool) -> Axis:
    hints = _checked(given, _AXIS_KEYS, path)
    if "lo" in hints or "hi" in hints:
        if has_edges or axis.edges is not None:
            raise _BadHint(f"{path} takes no lo and hi, since it has `edges`")
        if not 0 < hints.get("hi", math.nan) - hints.get("lo", math.nan) < math.inf:
            raise _BadHint(f"{path} needs both lo and hi, finite and with lo < hi")
        axis = replace(axis, is_index=False)
    axis = replace(axis, **hints)
    if axis.unit is not None and axis.is_index:
        raise _BadHint(f"{path} has a unit, so it needs lo and hi")
    if axis.at is not None and not axis.lo <= axis.at <= axis.hi:
        raise _BadHint(f"{path}.at must lie from {axis.lo:g} to {axis.hi:g}")
    return axis
