"""What a run returns. All of it is plain data that owns its memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _display
from ._device import DeviceArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Record(Mapping[str, Any]):
    """Named fields, which can be read as attributes or by key."""

    __module__ = "gpusim"

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.__dict__ = {
            name: _wrapped(value) if isinstance(value, (dict, list)) else value
            for name, value in fields.items()
        }

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __len__(self) -> int:
        return len(self.__dict__)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no field {name!r}{_display.choices(name, self.__dict__)}")

    def __eq__(self, other: object) -> bool:
        return _are_equal(self, other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (self.__dict__,)

    def __repr__(self) -> str:
        return _display.brief(self)


class Result(Record):
    """One result, such as an integral or a histogram, with the fields that the JSON has.

    `value` and `stderr` are floats, or NumPy arrays if the result has a `shape`.
    """

    __module__ = "gpusim"
    __slots__ = ("_name", "_model")

    def __init__(self, fields: Mapping[str, Any], name: str = "", model: str = "") -> None:
        super().__init__(fields)
        self._name, self._model = name, model
        value = self.__dict__.get("value")
        for part in vars(value).values() if type(value) is Record else (value,):
            if isinstance(part, (np.ndarray, DeviceArray)):
                self.__dict__.setdefault("shape", part.shape)
                break
        if isinstance(self.__dict__.get("shape"), list):
            self.__dict__["shape"] = tuple(self.__dict__["shape"])

    def plot(
        self,
        ax: Axes | Any = None,
        *,
        view: Literal["value", "stderr", "frames"] = "value",
        field: str | None = None,
        scale: Literal["auto", "linear", "log"] | None = None,
        **style: Any,
    ) -> Any:
        """Draws an array result, and returns the matplotlib axes, or an array of them.

        Args:
            ax: the axes to draw in, or a sequence with one for each panel. By default a new figure.
            view: for a grid, its values, their relative errors, or slices along its fourth axis.
            field: for records, the one field to draw. By default each gets a panel.
            scale: of the values. By default it is chosen from them.
            **style: passed to matplotlib, such as `label`, `color` or `cmap`.
        """
        from ._plots.figures import draw_result

        return draw_result(self, self._name, self._model, ax, view, field, scale, style)

    if not TYPE_CHECKING:
        # The field `plot`, which labels a picture, would hide a method, but cannot hide a property.
        plot = property(plot.__get__, doc=plot.__doc__)

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.__dict__, self._name, self._model)

    def __repr__(self) -> str:
        value, details = _display.describe(self)
        return f"<Result {self._name}: {'; '.join(filter(None, (value, details)))}>"

    def _repr_html_(self) -> str:
        return _display.html_table({self._name: self}, "")


class Results(Mapping[str, Result]):
    """A run's results by name. `info` has the facts of the run, such as `samples` and `seconds`."""

    __module__ = "gpusim"
    __slots__ = ("_results", "_facts", "_info")

    def __init__(self, run: dict[str, Any]) -> None:
        """Takes over `run`, which has the form of the JSON."""
        # Entries are wrapped when they are first read, since a sweep reads few of them.
        self._results: dict[str, Any] = run.pop("results")
        self._facts = run
        self._info: Record | None = None
        run.setdefault("partial", False)

    @property
    def info(self) -> Record:
        if self._info is None:
            self._info = Record(self._facts)
        return self._info

    def __getitem__(self, name: str) -> Result:
        result: Result | dict[str, Any] | None = self._results.get(name)
        if result is None:
            raise KeyError(f"there is no result {name!r}{_display.choices(name, self._results)}")
        if not isinstance(result, Result):
            result = self._results[name] = Result(result, name, self._facts.get("model", ""))
        return result

    def __contains__(self, name: object) -> bool:
        return name in self._results

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __eq__(self, other: object) -> bool:
        """Compares the results, and not `info`. NaN equals NaN."""
        return _are_equal(self, other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, ({**self._facts, "results": dict(self._results)},)

    def __repr__(self) -> str:
        return _display.text_table(self, _display.heading(self._facts))

    def _repr_html_(self) -> str:
        return _display.html_table(self, _display.heading(self._facts))

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._results)


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(value)
    return [_wrapped(item) for item in value] if isinstance(value, list) else value


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return set(a) == set(b) and all(_are_equal(a[name], b[name]) for name in a)
    if isinstance(a, Mapping) or isinstance(b, Mapping):
        return False
    if isinstance(a, (np.ndarray, DeviceArray)) and isinstance(b, (np.ndarray, DeviceArray)):
        return bool(np.array_equal(np.asarray(a), np.asarray(b), equal_nan=True))
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        return len(a) == len(b) and all(map(_are_equal, a, b))
    is_plain = isinstance(a, (int, float, str)) and isinstance(b, (int, float, str))
    return is_plain and bool(a == b or (a != a and b != b))
