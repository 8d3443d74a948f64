"""An Asian call on the arithmetic mean of 64 dates."""

import math

import warp as wp

wp.set_module_options({"fast_math": True, "enable_backward": False})
COPIES = 256  # of each total, so that the atomics do not queue
THREADS, DATES, SPOT, STRIKE, RATE, VOLATILITY = 1 << 18, 64, 100.0, 100.0, 0.05, 0.2
DRIFT, SPREAD = (RATE - VOLATILITY**2 / 2) / DATES, VOLATILITY / math.sqrt(DATES)


@wp.kernel
def price(paths: int, totals: wp.array2d(dtype=wp.float64)):
    stream = wp.rand_init(1, wp.tid())
    payoffs, squares = wp.float64(0.0), wp.float64(0.0)
    for _path in range(paths):
        growth, total = wp.float32(0.0), wp.float32(0.0)
        for _pair in range(DATES // 2):  # wp.randn would throw one of each pair away
            radius = SPREAD * wp.sqrt(-2.0 * wp.log(1.0 - wp.randf(stream)))
            angle = wp.tau * wp.randf(stream)
            growth += DRIFT + radius * wp.sin(angle)
            total += wp.exp(growth)
            growth += DRIFT + radius * wp.cos(angle)
            total += wp.exp(growth)
        payoff = wp.float64(wp.exp(-RATE) * wp.max(SPOT / float(DATES) * total - STRIKE, 0.0))
        payoffs += payoff
        squares += payoff * payoff
    wp.atomic_add(totals, 0, wp.tid() % COPIES, payoffs)
    wp.atomic_add(totals, 1, wp.tid() % COPIES, squares)


def simulate(samples: int) -> list[float]:
    totals = wp.zeros((2, COPIES), dtype=wp.float64)
    wp.launch(price, THREADS, [samples // THREADS, totals])
    mean, square = totals.numpy().sum(axis=1) / samples
    return [mean, math.sqrt((square - mean**2) / samples)]
