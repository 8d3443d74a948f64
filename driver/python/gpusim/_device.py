"""An array result that stays on the GPU."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from ._native import Buffer

DLPACK_CPU, DLPACK_CUDA = 1, 2


class DeviceArray:
    """An array in a GPU's memory, in C order, from `Model.run(on_device=True)`.

    `torch.from_dlpack`, `cupy.from_dlpack` and `jax.dlpack.from_dlpack` take it without a copy, and
    `numpy.asarray` copies it to the host. The memory lasts for as long as any of its users does.
    """

    __module__ = "gpusim"
    __slots__ = ("_buffer", "shape", "dtype")

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], buffer: Buffer) -> None:
        self._buffer, self.shape, self.dtype = buffer, shape, dtype

    @property
    def device(self) -> str:
        return f"cuda:{self._buffer.device()}"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on the GPU reaches NumPy only as a copy")
        from ._native import download

        cells = np.empty(self.shape, self.dtype)
        download(self._buffer.device(), self._buffer.address(), cells.ctypes.data, cells.nbytes)
        return cells if dtype is None else cells.astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._buffer.device()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # The cells were complete when the run returned, so no stream has to wait.
        if dl_device is not None and dl_device[0] == DLPACK_CPU and copy is not False:
            return np.asarray(self).__dlpack__()
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError(f"this array can be shared on {self.device}, or copied to the CPU")
        is_versioned = max_version is not None and max_version[0] >= 1
        return self._buffer.share(self.shape, self.dtype.kind, self.dtype.itemsize, is_versioned)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as a NumPy array, since the reader may have no GPU."""
        return np.asarray, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on {self.device}>"
