"""The shares of a beam of neutrons that a slab reflects and transmits."""

import math
from typing import Any

import numpy as np
from numba import cuda, float32, int32
from numba.cuda.random import xoroshiro128p_dtype
from numba_streams import BLOCK, means, uniforms

THICKNESS, ALBEDO, ZERO, ONE = np.float32([2, 0.9, 0, 1])


# One loop over all of a thread's flights, so that no lane waits for another's neutron.
@cuda.jit(fastmath=True)
def transport(streams: Any, neutrons: int, totals: Any) -> None:
    stream = cuda.local.array(1, xoroshiro128p_dtype)  # stays in registers
    stream[0] = streams[cuda.grid(1)]
    depth, cosine, reflected, transmitted = ZERO, ONE, int32(0), int32(0)
    while neutrons > 0:
        (flight, turn), (fate, _) = uniforms(stream), uniforms(stream)
        depth -= cosine * math.log(flight)
        cosine = float32(2) * turn - ONE
        reflected = int32(reflected + (depth < ZERO))
        transmitted = int32(transmitted + (depth > THICKNESS))
        if (fate >= ALBEDO) | (depth < ZERO) | (depth > THICKNESS):
            depth, cosine, neutrons = ZERO, ONE, int32(neutrons - 1)
    streams[cuda.grid(1)] = stream[0]
    cuda.atomic.add(totals, (0, cuda.threadIdx.x), reflected)
    cuda.atomic.add(totals, (1, cuda.threadIdx.x), transmitted)


def simulate(samples: int) -> Any:
    return means(transport, samples, (2, BLOCK), np.int64)
