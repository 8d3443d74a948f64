"""Turns what a user gives for a `gs.input` into cells that the library can bind.

The library converts them to the input's own type, which only the model knows.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import DLPACK_CUDA
from ._errors import UsageError

_DLPACK_CUDA_MANAGED = 13
_LEGACY_DEFAULT_STREAM = 1  # DLPack's number for the stream that gpusim works on
_HOST = -1
_TYPES = {dtype: number for number, dtype in enumerate(_native.DTYPES)}


class Cells(NamedTuple):
    """Packed numbers in C order."""

    address: int
    type: int
    shape: tuple[int, ...]
    device: int
    may_round: bool
    owner: object


class Input:
    """The cells of one input, by field. An array of plain numbers has the one field None."""

    def __init__(self, name: str, value: Any, *, is_kept: bool) -> None:
        """A kept input is a copy, unless it is on a GPU, so later changes do not reach it."""
        if not isinstance(name, str):
            raise UsageError(f"the name of an input must be a string, not {name!r}")
        self.name, self.is_kept = name, is_kept
        self.fields: dict[str | None, Cells] = {}
        self.tensors: dict[str | None, Any] = {}
        for field, part in _fields_of(name, value).items():
            if _is_on_gpu(part):
                self.tensors[field] = part
            else:
                self.fields[field] = _host_cells(self._title(field), part, is_kept)

    def _title(self, field: str | None) -> str:
        return f"the field {field!r} of " * (field is not None) + f"the input {self.name!r}"

    def cells(self) -> dict[str | None, Cells]:
        """Also makes gpusim's stream wait for the work that the caller has queued on tensors."""
        shared = {key: _device_cells(self._title(key), each) for key, each in self.tensors.items()}
        return {**self.fields, **shared}

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.name, {**self.fields, **self.tensors})


def _restored(name: str, parts: dict[str | None, Any]) -> Input:
    restored = Input.__new__(Input)
    restored.name, restored.is_kept, restored.fields, restored.tensors = name, True, {}, {}
    for field, part in parts.items():
        if isinstance(part, Cells):
            cells = _host_cells(name, part.owner, False)
            restored.fields[field] = cells._replace(may_round=part.may_round)
        else:
            restored.tensors[field] = part
    return restored


def _fields_of(name: str, value: Any) -> dict[str | None, Any]:
    if isinstance(value, Mapping):
        names = list(value)
    elif isinstance(value, np.ndarray) and value.dtype.names is not None:
        names = list(value.dtype.names)
    else:
        return {None: value}
    if not names or not all(isinstance(field, str) and field for field in names):
        raise UsageError(f"the records of the input {name!r} need fields that have names")
    return {field: value[field] for field in names}


def _is_on_gpu(value: Any) -> bool:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return False
    return value.__dlpack_device__()[0] in (DLPACK_CUDA, _DLPACK_CUDA_MANAGED)


def _as_numpy(title: str, value: Any) -> NDArray[Any]:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise UsageError(f"{title} has masked cells; give them a value with .filled()")
    try:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{title} is no array: {error}") from error


def _holding_type(array: NDArray[Any]) -> np.dtype[Any]:
    """The library's type that is nearest to one that it lacks."""
    native = array.dtype.newbyteorder("=")
    if native in _TYPES:
        return native
    if array.dtype.kind == "b":
        return np.dtype(np.uint8)
    if array.dtype.kind in "iu":
        return np.dtype(np.int32 if array.itemsize < 4 else np.int64)
    if array.dtype.kind == "O" and all(isinstance(x, (int, np.integer)) for x in array.flat):
        return np.dtype(np.int64)
    return np.dtype(np.float32 if array.itemsize < 4 else np.float64)


def _converted(title: str, array: NDArray[Any]) -> NDArray[Any]:
    kind, dtype = array.dtype.kind, _holding_type(array)
    if kind not in "O" and np.can_cast(array.dtype, dtype) and array.dtype != np.uint64:
        return array.astype(dtype, order="C")
    if kind not in "ufcO":
        raise UsageError(f"{title} must hold numbers, not {array.dtype}")
    try:
        with np.errstate(all="ignore"):
            result = (array.real if kind == "c" else array).astype(dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"{title} must hold numbers that fit {dtype}: {error}") from error
    # NumPy would compare uint64 with int64 as floats.
    is_lost = result < 0 if kind == "u" else (result != array) & (array == array)
    if np.any(is_lost):
        lost = array[is_lost].flat[0]
        raise UsageError(f"{title} holds {lost!r}, which {dtype} cannot hold exactly")
    return result


def _host_cells(title: str, value: Any, is_copied: bool) -> Cells:
    array = _as_numpy(title, value)
    if array.dtype not in _TYPES:
        array = _converted(title, array)
    elif is_copied or not array.flags.c_contiguous:
        array = np.array(array, order="C")
    # Python's floats have no type of their own, as in NumPy's rules.
    may_round = type(value) in (list, tuple, float)
    return Cells(array.ctypes.data, _TYPES[array.dtype], array.shape, _HOST, may_round, array)


def _device_cells(title: str, tensor: Any) -> Cells:
    try:
        capsule = tensor.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
        address, device, code, shape, own_strides = _native.describe_tensor(capsule)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise UsageError(f"{title} cannot be shared through DLPack: {error}") from error
    dtype = np.dtype(code)
    if 0 in shape:
        return _host_cells(title, np.empty(shape, dtype), False)
    packed = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    strides = own_strides or tuple(packed)
    if dtype in _TYPES and all(n == 1 or a == b for n, a, b in zip(shape, strides, packed)):
        return Cells(address, _TYPES[dtype], shape, device, False, capsule)
    # Kernels cannot read these in place, so NumPy puts them in order.
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides)]
    first, last = sum(min(x, 0) for x in reaches), sum(max(x, 0) for x in reaches)
    span = np.empty(last - first + 1, dtype)
    _native.download(device, address + first * dtype.itemsize, span.ctypes.data, span.nbytes)
    steps = [stride * dtype.itemsize for stride in strides]
    return _host_cells(title, np.ndarray(shape, dtype, span, -first * dtype.itemsize, steps), False)
