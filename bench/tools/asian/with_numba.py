"""An Asian call on the arithmetic mean of 64 dates."""

import math
from typing import Any

import numpy as np
from numba import cuda, float32, float64
from numba.cuda.random import xoroshiro128p_dtype
from numba_streams import BLOCK, means, uniforms

DATES, SPOT, STRIKE, RATE, VOLATILITY = 64, 100, 100, 0.05, 0.2
DRIFT, SPREAD = np.float32([(RATE - VOLATILITY**2 / 2) / DATES, VOLATILITY / math.sqrt(DATES)])
DISCOUNT = np.float32(math.exp(-RATE))


@cuda.jit(fastmath=True)
def price(streams: Any, paths: int, totals: Any) -> None:
    stream = cuda.local.array(1, xoroshiro128p_dtype)  # stays in registers
    stream[0] = streams[cuda.grid(1)]
    payoffs = squares = 0.0
    for _ in range(paths):
        growth = total = float32(0)
        for _ in range(DATES // 2):
            u, v = uniforms(stream)
            radius, angle = SPREAD * math.sqrt(float32(-2) * math.log(u)), float32(math.tau) * v
            growth += DRIFT + radius * math.sin(angle)
            total += math.exp(growth)
            growth += DRIFT + radius * math.cos(angle)
            total += math.exp(growth)
        gain = float32(SPOT / DATES) * total - float32(STRIKE)
        payoff = float64(DISCOUNT * max(gain, float32(0)))
        payoffs, squares = payoffs + payoff, squares + payoff * payoff
    streams[cuda.grid(1)] = stream[0]
    cuda.atomic.add(totals, (0, cuda.threadIdx.x), payoffs)
    cuda.atomic.add(totals, (1, cuda.threadIdx.x), squares)


def simulate(samples: int) -> list[float]:
    mean, square = means(price, samples, (2, BLOCK), np.float64)
    return [mean, math.sqrt((square - mean**2) / samples)]
