"""The particle filter in CuPy, with fused kernels and no wait for the GPU until its end."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial

import cupy as cp

MEMORY, DRIFT, NOISE = 0.9, 1.0, 0.5

move = cp.ElementwiseKernel(
    "raw float32 before, int32 parent, float32 z, float32 observed",
    "float32 x, float32 weight, float32 moment",
    f"""x = {MEMORY}f * before[parent] + {DRIFT}f * z;
    const float miss = (observed - x) / {NOISE}f;
    weight = expf(-miss * miss / 2);
    moment = weight * x;""",
    "move_particles",
)
draw_points = cp.ElementwiseKernel(
    "raw float64 total, float64 shift",
    "float64 point",
    "point = (i + shift) * (total[0] / _ind.size())",
    "draw_points",
)
mark_ends = cp.ElementwiseKernel(
    "T so_far, raw T total, float64 shift, int32 draws",
    "raw int32 marks",
    """const int end = so_far * ((double)draws / total[0]) + shift;
    if (end < draws && i + 1 < draws) atomicAdd(&marks[end], 1);""",
    "mark_ends",
)


def by_search(sums: cp.ndarray) -> cp.ndarray:
    points = draw_points(sums[-1:], random.random(), cp.empty_like(sums))
    return cp.searchsorted(sums[:-1], points).astype(cp.int32)


def by_counts(sums: cp.ndarray) -> cp.ndarray:
    marks = cp.zeros(len(sums), cp.int32)
    mark_ends(sums, sums[-1:], random.random(), len(sums), marks)
    return cp.cumsum(marks, dtype=cp.int32)


def log_likelihood(
    resample: Callable[[cp.ndarray], cp.ndarray],
    sum_type: type,
    particles: int,
    observations: Sequence[float],
) -> float:
    x, parents = cp.zeros(particles, cp.float32), cp.zeros(particles, cp.int32)
    totals, moments = cp.empty(len(observations)), []
    for step, observed in enumerate(observations):
        noise = cp.random.standard_normal(particles, cp.float32)
        x, weights, weighted = move(x, parents, noise, observed)
        sums = cp.cumsum(weights, dtype=sum_type)
        totals[step] = sums[-1]
        moments.append(weighted.sum())
        parents = resample(sums)
    return sum(math.log(t / particles / (NOISE * math.sqrt(math.tau))) for t in totals.get())


def cases(particles: int, observations: Sequence[float]) -> dict[str, Callable[[], float]]:
    values = cp.random.random(particles, cp.float32)
    order = cp.argsort(values).astype(cp.int32)
    return {
        "filter, by search": partial(
            log_likelihood, by_search, cp.float64, particles, observations
        ),
        "filter, by counts": partial(
            log_likelihood, by_counts, cp.float64, particles, observations
        ),
        "filter, by counts in f32": partial(
            log_likelihood, by_counts, cp.float32, particles, observations
        ),
        "cumsum": lambda: float(cp.cumsum(values, dtype=cp.float64)[0]),
        "argsort": lambda: float(cp.argsort(values)[0]),
        "take": lambda: float(values.take(order)[0]),
    }
