"""libgpusim's C calls, for tests that use them as a C program would."""

import ctypes as c
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = [np.dtype(code) for code in "u1 u2 i4 u4 i8 f4 f8".split()]  # in gpusim_type's order


class Array(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("rank", c.c_int),
        ("shape", c.c_int64 * 8),
        ("stride", c.c_size_t),
        ("is_read_only", c.c_bool),
    ]


class Session:
    def __init__(self, library: str = "libgpusim.so.0") -> None:
        self.library = c.CDLL(library)
        self.library.gpusim_new.restype = c.c_void_p
        self.library.gpusim_error.restype = c.c_char_p
        self.library.gpusim_result_name.restype = c.c_bool
        self.handle = c.c_void_p(self.library.gpusim_new())
        self.bound: dict[str, NDArray[Any]] = {}  # keeps the memory alive

    def close(self) -> None:
        self.library.gpusim_free(self.handle)
        del self.handle

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, "gpusim_" + name)(self.handle, *arguments):
            raise RuntimeError(self.library.gpusim_error(self.handle).decode(errors="replace"))

    def load(self, path: Path) -> None:
        self.call("load", os.fsencode(path))

    def bind(self, name: str, cells: NDArray[Any]) -> None:
        if not cells.flags.c_contiguous or cells.dtype not in DTYPES:
            raise ValueError(f"{name} must be C-contiguous, with a type among {DTYPES}")
        array = Array(cells.ctypes.data, DTYPES.index(cells.dtype), cells.ndim, cells.shape)
        array.is_read_only = not cells.flags.writeable
        self.call("bind", name.encode(), None, c.byref(array))
        self.bound[name] = cells

    def result(self, name: bytes, field: bytes) -> Any:
        """A copy, since the session's own memory lasts only until the next run."""
        array = Array()
        self.call("result", name, field, c.byref(array))
        if array.type == len(DTYPES):
            return c.string_at(array.data).decode()
        cells = np.empty(array.shape[: array.rank], DTYPES[array.type])
        c.memmove(cells.ctypes.data, array.data, cells.nbytes)
        return cells[()]

    def run(self, **params: float) -> dict[str, dict[str, Any]]:
        for key, value in params.items():
            if isinstance(value, (int, np.integer)):
                self.call("set_integer_param", key.encode(), c.c_int64(value))
            else:
                self.call("set_param", key.encode(), c.c_double(value))
        self.call("run_loaded")
        results: dict[str, dict[str, Any]] = {}
        index, name, field = c.c_size_t(), c.c_char_p(), c.c_char_p()
        while self.library.gpusim_result_name(self.handle, index, c.byref(name), c.byref(field)):
            own_name, own_field = c.string_at(name), c.string_at(field)
            fields = results.setdefault(own_name.decode(), {})
            fields[own_field.decode()] = self.result(own_name, own_field)
            index.value += 1
        return results
