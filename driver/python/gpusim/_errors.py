"""The exceptions and the warning."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Results

_POSITION = r"(.+?):(\d+):(?:(\d+):)? "


class _Located(Exception):
    file: str | None
    line: int | None
    column: int | None

    def _locate(self, place: re.Match[str] | None) -> None:
        self.file = place[1] if place else None
        self.line = int(place[2]) if place else None
        self.column = int(place[3]) if place and place[3] else None


class Error(_Located):
    """A model, a run or a write has failed. The model stays usable.

    `file`, `line` and `column` point into the Lua source, or are None. `results` holds those of a
    run that failed only in writing its files.
    """

    __module__ = "gpusim"
    results: Results | None = None

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self._locate(re.match(_POSITION, message))


class UsageError(Error, ValueError):
    """An argument is wrong: an unknown name, or a value or an array that does not fit."""

    __module__ = "gpusim"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self._locate(None)  # it may quote a value that looks like a position


class ModelWarning(_Located, UserWarning):
    """A warning about a model or its results, with `file`, `line` and `column` as in `Error`."""

    __module__ = "gpusim"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self._locate(re.match(_POSITION, message))


class Interrupted(KeyboardInterrupt):
    """Ctrl-C has ended a run. `results` holds what it had by then, or None."""

    __module__ = "gpusim"

    def __init__(self, results: Results | None = None) -> None:
        super().__init__()
        self.results = results
