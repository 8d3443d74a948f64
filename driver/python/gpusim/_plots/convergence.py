"""An estimate against the number of samples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._errors import UsageError
from .._progress import Progress
from .._results import Results
from .common import plain


def _point(run: Results | Progress, name: str) -> tuple[float, float, float]:
    if isinstance(run, Progress):
        if run.name not in (name, None):
            raise UsageError(f"the progress is that of {run.name!r}, and not of {name!r}")
        return run.samples, run.value, run.stderr
    result = run[name]
    if "stderr" not in result or not isinstance(result.stderr, float):
        raise UsageError(f"{name!r} is not a single estimate with an error bar")
    return run.info.samples, result.value, result.stderr


def draw_convergence(
    runs: Iterable[Results | Progress],
    name: str,
    exact: float | None,
    ax: Axes | None,
    style: dict[str, Any],
) -> Axes:
    points = sorted(_point(run, name) for run in runs)
    if not points:
        raise UsageError("there are no runs to draw")
    samples, values, errors = np.array(points, np.float64).T
    errors[~np.isfinite(errors)] = np.nan
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(layout="constrained").add_subplot()
    ax.set(xscale="log", xlabel="samples")
    if exact is None:
        ax.errorbar(samples, values, errors, **{"fmt": "o-", "markersize": 4, **style})
        ax.set_ylabel(plain(name))
        return ax
    prefix = f"{style['label']}: " if "label" in style else ""
    (line,) = ax.plot(samples, errors, **{**style, "label": f"{prefix}standard error"})
    ax.plot(samples, abs(values - exact), "o", color=line.get_color(), label=f"{prefix}true error")
    ax.set(yscale="log", ylabel=plain(f"error of {name}"))
    ax.legend()
    return ax
