"""How far a run has come, and the bar that shows it."""

from __future__ import annotations

import math
from typing import NamedTuple

from . import _display


class Progress(NamedTuple):
    """What a `progress` function is given. Whatever is not known is NaN."""

    samples: int
    fraction: float
    samples_a_second: float
    seconds_left: float
    name: str | None
    """The result of which `value` and `stderr` are the running estimate."""
    value: float
    stderr: float


class Bar:
    """A tqdm bar, which is a widget in a notebook."""

    def __init__(self) -> None:
        from tqdm.auto import tqdm

        self._bar = tqdm(total=100, bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}]")

    def __call__(self, progress: Progress) -> None:
        parts = [f"{progress.samples:.3g} samples"]
        if progress.name is not None:
            parts.append(f"{progress.name} {_display.estimate(progress.value, progress.stderr)}")
        if math.isfinite(progress.seconds_left):
            parts.append(f"{self._bar.format_interval(progress.seconds_left)} left")
        if math.isfinite(progress.fraction):
            self._bar.n = 100 * progress.fraction
        self._bar.set_description_str(", ".join(parts))

    def close(self, samples: int | None) -> None:
        """`samples` is given if the run came to its end."""
        if samples is not None:
            self._bar.n = 100
            self._bar.set_description_str(f"{samples:.3g} samples", refresh=False)
        self._bar.close()
