"""Sends a pmcx cfg to the Lua model that knows its meaning, gpusim.photon.mcx.python."""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._model import Model, loads
from ._results import Results

_SOURCE = "return (require 'gpusim.photon.mcx.python')"
_LOAD_KEYS = ("backend", "devices", "threads")
_LEAST_ROOM = 1 << 18
_JDATA_TYPES = {np.dtype(name): name for name in ("int8", "int16", "int32", "int64")}
_JDATA_TYPES |= {np.dtype(name): name for name in ("uint8", "uint16", "uint32", "single", "double")}


def _cells(key: str, value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{key} is no array: {error}") from error
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{key} must be a string, a real number or an array of them: {value!r}")
    if array.dtype in _JDATA_TYPES or array.ndim == 0:
        return array
    native = array.dtype.newbyteorder("=")
    return array.astype(native if native in _JDATA_TYPES else np.float64)


def _scalar(number: Any) -> Any:
    if not math.isfinite(number):
        return "_NaN_" if math.isnan(number) else "_Inf_" if number > 0 else "-_Inf_"
    return number if abs(number) < 2**63 else float(number)


def _request(cfg: Mapping[str, Any]) -> NDArray[np.uint8]:
    """Its length is a power of two, since an input of another length needs another model."""
    described: dict[str, Any] = {}
    pieces, stop = [], 0
    for key, value in cfg.items():
        if value is None or isinstance(value, str):
            described[key] = value
        elif (array := _cells(key, value)).ndim == 0:
            described[key] = _scalar(array.item())
        else:
            is_column_major = array.flags.f_contiguous and not array.flags.c_contiguous
            pieces.append(array.ravel("F" if is_column_major else "C").view(np.uint8))
            start, stop = stop, stop + array.nbytes
            described[key] = {
                "type": _JDATA_TYPES[array.dtype],
                "shape": array.shape,
                "is_column_major": is_column_major,
                "start": start,
                "stop": stop,
            }
    text = json.dumps(described).encode()
    pieces.insert(0, np.frombuffer(len(text).to_bytes(8, "little") + text, np.uint8))
    size = len(pieces[0]) + stop
    request = np.zeros(max(_LEAST_ROOM, 1 << size.bit_length()), np.uint8)
    np.concatenate(pieces, out=request[:size])
    return request


# Two, so that a forward run and its replay can take turns.
@functools.lru_cache(maxsize=2)
def _model(room: int, backend: Any, devices: Any, threads: Any) -> Model:
    inputs = {"request": np.zeros(room, np.uint8)}
    return loads(_SOURCE, inputs=inputs, backend=backend, devices=devices, threads=threads)


def release() -> None:
    """Frees the kernels and the memory that are kept to make the next call quick."""
    _model.cache_clear()


def answer(cfg: Mapping[str, Any]) -> Results:
    request = _request({key: value for key, value in cfg.items() if key not in _LOAD_KEYS})
    backend, devices, threads = map(cfg.get, _LOAD_KEYS)
    if isinstance(devices, Iterable) and not isinstance(devices, str):
        devices = tuple(devices)
    model = _model(len(request), backend or os.environ.get("GPUSIM_BACKEND"), devices, threads)
    results = model.run(inputs={"request": request})
    if "refusal" in results:
        raise UsageError(results["refusal"].value)
    return results
