"""Results as text, and as a notebook's table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._device import DeviceArray

_MOST_LISTED = 6
_IMPLIED_FIELDS = {"value", "stderr", "shape", "plot", "edges", "x_edges", "y_edges", "raw_stderr"}


def choices(typed: object, names: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(names)
    if isinstance(typed, str) and not typed.startswith("_"):
        import difflib

        for close in difflib.get_close_matches(typed, names, 1):
            return f"; did you mean {close!r}?"
    return f"; there is {', '.join(map(repr, names))}" if names else ""


def estimate(value: float, error: float) -> str:
    """Both numbers, rounded to two digits of the error.

    >>> estimate(3.141592, 0.000523), estimate(1.23456e-9, 2.5e-12)
    ('3.14159 ± 0.00052', '(1.2346 ± 0.0025)e-09')
    """
    if not (math.isfinite(value) and 0 < error < math.inf) or error < 1e-15 * abs(value):
        return f"{value:.10g} ± {error:.2g}"
    last = _exponent(error) - 1
    first = _exponent(max(abs(value), error))
    if -4 <= first < 7:
        places = max(-last, 0)
        return f"{round(value, -last):.{places}f} ± {round(error, -last):.{places}f}"
    unit, places = float(f"1e{max(first, -307)}"), first - last
    return f"({value / unit:.{places}f} ± {error / unit:.{places}f})e{max(first, -307):+03d}"


def _exponent(number: float) -> int:
    return int(f"{number:.1e}".partition("e")[2])


def brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, DeviceArray):
        return f"{value.dtype}{list(value.shape)} on {value.device}"
    if isinstance(value, np.ndarray):
        if value.ndim > 1 or value.size > _MOST_LISTED:
            return f"{value.dtype}{list(value.shape)}"
        return (
            "["
            + ", ".join(f"{x:.6g}" if isinstance(x, float) else str(x) for x in value.tolist())
            + "]"
        )
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name}: {brief(value[name])}" for name in value) + "}"
    if isinstance(value, list):
        items = [brief(item) for item in value[:_MOST_LISTED]]
        return "[" + ", ".join(items + ["..."] * (len(value) > _MOST_LISTED)) + "]"
    return repr(value)


def _with_error(value: Any, error: Any) -> str:
    if isinstance(value, (int, float)) and isinstance(error, (int, float)):
        return estimate(value, error)
    if not isinstance(value, np.ndarray) or not isinstance(error, np.ndarray):
        return brief(value)
    if value.ndim == 1 and value.size <= _MOST_LISTED and error.shape == value.shape:
        return "[" + ", ".join(map(estimate, value.tolist(), error.tolist())) + "]"
    return f"{brief(value)} ± stderr"


def _are_estimates(record: Any) -> bool:
    return isinstance(record, Mapping) and all(
        isinstance(record[name], Mapping) and "value" in record[name] for name in record
    )


def describe(result: Mapping[str, Any]) -> tuple[str, str]:
    """A result's value, and its other fields."""
    result = dict(zip(result, map(result.__getitem__, result)))  # a field may hide a method
    value = _with_error(result["value"], result.get("stderr")) if "value" in result else ""
    details = []
    for name, axis in ("edges", ""), ("x_edges", " of x"), ("y_edges", " of y"):
        edges = result.get(name)
        if isinstance(edges, np.ndarray) and edges.ndim == 1 and edges.size > 1:
            details.append(f"{edges.size - 1} bins{axis} from {edges[0]:g} to {edges[-1]:g}")
    for name in result:
        is_error = name.endswith("_stderr") and name.removesuffix("_stderr") in result
        if name == "note" and isinstance(result[name], str):
            details.append(result[name])
        elif name == "derivatives" and _are_estimates(result[name]):
            details += [f"d/d {by} {describe(result[name][by])[0]}" for by in result[name]]
        elif not is_error and not (value and name in _IMPLIED_FIELDS):
            details.append(f"{name} {_with_error(result[name], result.get(name + '_stderr'))}")
    return value, ", ".join(details)


def heading(facts: Mapping[str, Any]) -> str:
    if "samples" not in facts:
        return "no run"
    text = f"{facts['model']}: {facts['samples']:,} sample{'s' * (facts['samples'] != 1)}"
    text += f" on {facts['backend']}, seed {facts['seed']}"
    return f"{text} (partial: the run was stopped)" if facts["partial"] else text


def text_table(results: Mapping[str, Mapping[str, Any]], title: str) -> str:
    width = max(map(len, results), default=0)
    lines = [title]
    for name, result in results.items():
        lines.append(f"  {name:{width}}  {'; '.join(filter(None, describe(result)))}")
    return "\n".join(lines)


def html_table(results: Mapping[str, Mapping[str, Any]], title: str) -> str:
    from html import escape

    def row(tag: str, *cells: str) -> str:
        left = "style='text-align: left'"
        return f"<tr>{''.join(f'<{tag} {left}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    rows = "".join(row("td", name, *describe(result)) for name, result in results.items())
    return (
        f"<table><caption style='text-align: left'>{escape(title)}</caption>"
        f"<thead>{row('th', 'result', 'value', 'details')}</thead><tbody>{rows}</tbody></table>"
    )
