"""What the Python package adds to a kernel: bench_python.py [cpu] [cuda]. By default both."""

import os
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import BUILD, ROOT, Headline, output_of, print_table

sys.path.insert(0, str(BUILD / "python"))
import gpusim  # noqa: E402

RUNS, SAMPLES = 10_000, 1000

INTEGRAL = """
local gs = require "gpusim"
local thickness = gs.param("thickness", 1)
return gs.model { source = gs.box { dim = 1 },
  integrand = function(x) return math.exp(-thickness() * x[1]) end }
"""

IMPORTING = """
import time, numpy
start = time.perf_counter()
import gpusim
print(time.perf_counter() - start)
"""


def resident_kibibytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024


def overheads(model: gpusim.Model, runs: int) -> list[float]:
    """Of each run with a new param, up to the reading of its value, in microseconds."""
    times = []
    for i in range(runs):
        start = time.perf_counter()
        results = model.run(SAMPLES, params={"thickness": 1 + i / runs})
        _ = results["integral"].value
        times.append(1e6 * (time.perf_counter() - start - results.info.seconds.kernel))
    return times


def measure(title: str, model: gpusim.Model) -> list[Any]:
    device = model.run(SAMPLES).info.device
    second = overheads(model, 1)[0]
    times = overheads(model, RUNS)
    before = resident_kibibytes()
    for _ in range(RUNS // 100):
        overheads(model, 100)
    growth = resident_kibibytes() - before
    return [title, device, statistics.median(times), statistics.mean(times), second, growth]


def main(arguments: Sequence[str]) -> list[Headline]:
    rows = []
    for backend in arguments or ["cpu", "cuda"]:
        rows.append(measure("an integral", gpusim.loads(INTEGRAL, backend=backend)))
        inputs = {"absorption": [0.05, 0.3, 0.1, 0.05]}
        shield = gpusim.load(ROOT / "examples/embed/shield.lua", inputs=inputs, backend=backend)
        rows.append(measure("with an input and an array tally", shield))
    header = ["model", "device", "median, µs", "mean, µs", "second run, µs", "growth, KiB"]
    print_table(f"Time beyond the kernel, and memory, over {RUNS:,} runs", header, rows)

    variables = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    seconds = min(float(output_of([sys.executable, "-c", IMPORTING], variables)) for _ in range(5))
    print(f"\nimport gpusim, after NumPy: {1e3 * seconds:.1f} ms")
    return []


if __name__ == "__main__":
    main(sys.argv[1:])
