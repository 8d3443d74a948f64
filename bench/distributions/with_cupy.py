"""Times CuPy's draws into an array: with_cupy.py "gamma 2.5 1" ... It prints lines of JSON."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

import cupy as cp

SIZE = 1 << 24
TYPES = {"f32": cp.float32, "f64": cp.float64}


def ways(name: str, given: list[float], real: str) -> list[Callable[[], object]]:
    """Through the module's functions, and through a Generator, where those have the draw."""
    if name == "discrete":
        weights = cp.arange(1.0, 1e5 + 1)
        return [partial(cp.random.choice, len(weights), SIZE, p=weights / weights.sum())]
    if name == "bernoulli":
        return [lambda: cp.random.random(SIZE, dtype=TYPES[real]) < given[0]]
    name = {"student_t": "standard_t"}.get(name, name)
    arguments = [int(given[0]), given[1]] if name == "binomial" else given
    typed = {} if name in ("poisson", "binomial") else {"dtype": TYPES[real]}
    found = [partial(getattr(cp.random, name), *arguments, size=SIZE, **typed)]
    generator = cp.random.default_rng(1)
    if hasattr(generator, name):
        found.append(partial(getattr(generator, name), *arguments, size=SIZE))
    return list(found)


def seconds_of(work: Callable[[], object]) -> float:
    cp.cuda.Device().synchronize()
    start = time.perf_counter()
    work()
    cp.cuda.Device().synchronize()
    return time.perf_counter() - start


def main() -> None:
    for case in sys.argv[1:]:
        name, *words = case.split()
        for real in TYPES:
            found = ways(name, [float(word) for word in words], real)
            least = min(seconds_of(work) for work in found for _ in range(3))
            print(json.dumps({"case": case, "real": real, "cupy": SIZE / least}), flush=True)


if __name__ == "__main__":
    main()
