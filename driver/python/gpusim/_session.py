"""A library session, whose settings, params and inputs are given anew for each call.

The library keeps all of these until they are changed, so this class sends only the differences.
"""

from __future__ import annotations

import operator
import os
import sys
import warnings
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from . import _display, _native
from ._errors import Error, ModelWarning, UsageError
from ._inputs import Input

OK, FAILED, USAGE, STOPPED = range(4)
RUN_SETTINGS = (
    "samples",
    "seed",
    "rtol",
    "atol",
    "time",
    "checkpoint",
    "checkpoint_every",
    "output_folder",
    "trust_checkpoint",
    "on_device",
    "derivatives",
)


class Session:
    def __init__(self) -> None:
        self.native = _native.Session(_pass_on_note, _pass_on_print)
        self.kinds: dict[str, str] = {}
        self._run_values: list[Any] = [None] * len(RUN_SETTINGS)
        self._params: set[str] = set()
        self._bound: dict[str, tuple[Input | None, object]] = {}

    def check(self, status: int) -> None:
        if status != OK:
            raise (UsageError if status == USAGE else Error)(self.native.error())

    def set(self, name: str, value: Any) -> None:
        self.check(self.native.set(name, None if value is None else _setting_text(name, value)))

    def set_for_run(self, values: tuple[Any, ...]) -> None:
        """In the order of RUN_SETTINGS. Those that are None or left out get their defaults."""
        for name, value, old in zip_longest(RUN_SETTINGS, values, self._run_values):
            if value is not old or (value is not None and type(value) not in (int, float, bool)):
                self.set(name, value)
                self._run_values[RUN_SETTINGS.index(name)] = value

    def define(self, name: str, value: Any) -> None:
        if not isinstance(name, str):
            raise UsageError(f"the name of an option must be a string, not {name!r}")
        if isinstance(value, (str, os.PathLike)) or _is_boolean(value):
            value = _setting_text(name, value)
        elif value is not None:
            value = number(name, value)
        self.check(self.native.define(name, value))

    def set_params(self, params: Mapping[str, Any], defines: Mapping[str, Any]) -> None:
        """Params of the last call that are not among these go back to `defines`."""
        for name in self._params.difference(params):
            self.define(name, defines.get(name))
            self._params.remove(name)
        for name, value in params.items():
            if self.kinds.get(name) != "param":
                raise UsageError(self._misnamed(name, "param"))
            self._params.add(name)
            self.check(self.native.define(name, number(name, value)))

    def _misnamed(self, name: str, wanted: str) -> str:
        places = {"const": "load(defines=...)", "param": "`params`", "input": "`inputs`"}
        if name in self.kinds:
            return f"{name!r} is a gs.{self.kinds[name]}, so give it in {places[self.kinds[name]]}"
        others = [other for other, kind in self.kinds.items() if kind == wanted]
        return f"the model has no gs.{wanted} {name!r}{_display.choices(name, others)}"

    def set_inputs(self, inputs: Mapping[str, Input]) -> None:
        if not self._bound.keys() <= inputs.keys():
            for name in self._bound.keys() - inputs.keys():
                self._unbind(name)
        for name, given in inputs.items():
            if self.kinds and self.kinds.get(name) != "input":
                raise UsageError(self._misnamed(name, "input"))
            if given.tensors or name not in self._bound or self._bound[name][0] is not given:
                self._bind(given)

    def _unbind(self, name: str) -> None:
        self.check(self.native.unbind(name))
        del self._bound[name]

    def _bind(self, given: Input) -> None:
        fields = given.cells()
        if given.name in self._bound:
            self._unbind(given.name)
        self._bound[given.name] = None, fields  # the memory must outlive even a part of a binding
        for field, cells in fields.items():
            self.check(self.native.bind(given.name, field, *cells[:-1]))
        self._bound[given.name] = given, fields


def _kind(value: Any) -> str:
    return getattr(getattr(value, "dtype", None), "kind", "")


def _is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or _kind(value) == "b"


def number(name: str, value: Any) -> int | float:
    """Takes Python's and NumPy's numbers, and tensors of one cell."""
    if type(value) is float:
        return value
    if not isinstance(value, (str, bytes, bool)) and _kind(value) in ("", "i", "u", "f"):
        try:
            integer = operator.index(value)
        except TypeError:
            try:
                return float(value)
            except (TypeError, ValueError):
                pass
        else:
            if -(2**63) <= integer < 2**63:
                return integer
            if abs(integer) < 2**1023 and float(integer) == integer:
                return float(integer)
            raise UsageError(f"{name} does not fit a 64-bit integer, nor a float exactly")
    raise UsageError(f"{name} must be a real number, not {value!r}")


def _setting_text(name: str, value: Any) -> str:
    if type(value) in (int, float):
        return repr(value)
    if _is_boolean(value):
        return "true" if value else "false"
    if isinstance(value, (str, bytes, os.PathLike)):
        text = os.fsdecode(value)
        if "\0" in text:
            raise UsageError(f"{name} cannot hold a zero byte")
        return text
    return repr(number(name, value))


def _pass_on_note(text: str, is_warning: bool) -> None:
    if not is_warning:
        import logging

        logging.getLogger("gpusim").info("%s", text.removeprefix("note: "))
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(ModelWarning(text.replace("warning: ", "", 1)), stacklevel=level)


def _pass_on_print(text: str) -> None:
    print(text, end="")
