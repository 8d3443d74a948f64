"""A histogram of energies from Maxwell's distribution, in 256 bins up to 8 kT."""

import math
from typing import Any

import numpy as np
from numba import cuda, float32, int32
from numba.cuda.random import xoroshiro128p_dtype
from numba_streams import BLOCK, means, uniforms

BINS, TOP = BLOCK, 8


@cuda.jit(device=True, fastmath=True)
def score(counts: Any, angle: float, first: float, second: float) -> None:
    cosine = math.cos(float32(math.pi / 2) * angle)
    energy = -math.log(first) - cosine * cosine * math.log(second)
    if energy < float32(TOP):
        cuda.atomic.add(counts, np.uint32(energy * float32(BINS / TOP)), int32(1))


@cuda.jit(fastmath=True)
def fill(streams: Any, samples: int, totals: Any) -> None:
    counts = cuda.shared.array(BINS, int32)
    counts[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    stream = cuda.local.array(1, xoroshiro128p_dtype)  # stays in registers
    stream[0] = streams[cuda.grid(1)]
    for _ in range(samples // 2):
        (a, b), (c, d), (e, f) = uniforms(stream), uniforms(stream), uniforms(stream)
        score(counts, a, b, c)
        score(counts, d, e, f)
    streams[cuda.grid(1)] = stream[0]
    cuda.syncthreads()
    cuda.atomic.add(totals, (cuda.threadIdx.x, 0), counts[cuda.threadIdx.x])


def simulate(samples: int) -> Any:
    return means(fill, samples, (BINS, 1), np.int64)
