"""Times one Python tool: timed.py TOOL BACKEND FIRST_SAMPLES PROBLEM=SAMPLES...

It prints a line of JSON for each problem. These share the process, so each one's first result is
dated as if it had come first.
"""

import importlib
import json
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

# JAX's default, threefry2x32, takes several times the instructions of these for each number.
JAX_GENERATORS = ["rbg", "philox2x32"]


def start_device(tool: str, backend: str) -> Any:
    package = importlib.import_module(tool)
    if tool == "numba":
        # NumPy 2.5 dropped this name, which numba-cuda 0.30 looks up before it compiles anything.
        vars(np).setdefault("row_stack", lambda rows: np.vstack(rows))
        importlib.import_module("numba_streams")
    elif tool == "warp":
        package.init()
        package.set_device(backend)
        package.zeros(1).numpy()
    else:
        package.config.update("jax_platforms", backend)
        package.devices()
    return package


def measure(simulate: Callable[[int], Any], first_samples: int, samples: int) -> dict[str, Any]:
    simulate(first_samples)
    first_result = time.monotonic()
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.3:
        start = time.monotonic()
        values = [float(value) for value in simulate(samples)]
        times.append(time.monotonic() - start)
    return {"first_result": first_result, "seconds": statistics.median_low(times), "values": values}


def main() -> None:
    tool, backend, first_samples, *problems = sys.argv[1:]
    package = start_device(tool, backend)
    ready = time.monotonic()
    for problem, samples in (each.split("=") for each in problems):
        for generator in JAX_GENERATORS if tool == "jax" else [""]:
            start = time.monotonic()
            try:
                if generator:
                    package.config.update("jax_default_prng_impl", generator)
                simulate = importlib.import_module(f"{problem}.with_{tool}").simulate
                found = measure(simulate, int(first_samples), int(samples))
            except Exception:  # the other problems may still run
                traceback.print_exc(limit=-2)
                continue
            found["first_result"] -= start - ready
            version = f"{package.__version__} {generator}".strip()
            print(json.dumps({"problem": problem, "version": version, **found}), flush=True)


if __name__ == "__main__":
    main()
