"""Times a peer's filters: peer.py cupy|jax PARTICLES STEPS.

It compiles, says "ready", and times nothing until it has read a line, so that several peers can
prepare at once. Each result is a line of JSON.
"""

import importlib
import json
import math
import sys
import time
import traceback
from collections.abc import Callable

REPEATS = 2


def observations(steps: int) -> list[float]:
    """Those of examples/11_particle_filter.lua."""
    return [2 * math.sin(step / 3) + math.cos(2 * step) for step in range(1, steps + 1)]


def seconds_of(work: Callable[[], float]) -> tuple[float, float]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def main() -> None:
    peer = importlib.import_module(f"with_{sys.argv[1]}")
    particles, steps = int(sys.argv[2]), int(sys.argv[3])
    ready = {}
    for name, work in peer.cases(particles, observations(steps)).items():
        try:
            work()
            ready[name] = work
        except Exception:  # the other cases are still worth timing
            traceback.print_exc()
    print("ready", flush=True)
    sys.stdin.readline()
    for name, work in ready.items():
        seconds, answer = min(seconds_of(work) for _ in range(REPEATS))
        print(json.dumps({"name": name, "seconds": seconds, "answer": answer}), flush=True)


if __name__ == "__main__":
    main()
