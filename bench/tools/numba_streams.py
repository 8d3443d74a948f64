"""One xoroshiro128+ stream for each thread, set up once and continued from launch to launch."""

from typing import Any

import numpy as np
from numba import cuda, float32, uint32
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_next

BLOCK, THREADS = 256, 1 << 18
STREAMS = create_xoroshiro128p_states(THREADS, seed=1)


@cuda.jit(device=True, fastmath=True)
def uniforms(stream: Any) -> tuple[float, float]:
    """Two from one draw. Numba's own f32 numbers take a draw each, and go through f64."""
    bits = xoroshiro128p_next(stream, 0)
    high, low = float32(uint32(bits >> uint32(32))), float32(uint32(bits))
    return high * float32(2**-32) + float32(2**-33), low * float32(2**-32) + float32(2**-33)


def means(kernel: Any, samples: int, shape: tuple[int, int], dtype: type) -> Any:
    """Runs a kernel. A row has the copies of one total, which keep the atomics from queueing."""
    totals = cuda.to_device(np.zeros(shape, dtype))
    kernel[THREADS // BLOCK, BLOCK](STREAMS, np.int32(samples // THREADS), totals)
    return totals.copy_to_host().sum(axis=1) / samples
