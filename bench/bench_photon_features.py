"""What the features of gpusim.photon cost, each beside the same input without it.

Arguments: [--backend NAME] [--scale X] [PART...]. The parts are `data` (run-time data against
folded constants), `features`, `sweep` (100 values of mua from Python) and `atlas` (host time and
memory for 77 million cells). `--scale` multiplies every count of photons.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

import numpy as np
from common import BENCH, BUILD, ROOT, output_of, print_table

sys.path.insert(0, str(BUILD / "python"))
import gpusim  # noqa: E402

SCRIPT, INPUTS = BENCH / "photon_features.lua", ROOT / "examples" / "mcx"
DATA = {"cube60": 1e8, "cube60b": 1e8, "cube60planar": 1e8, "spherebox": 1e8, "skinvessel": 4e7}
DATA["head"] = 5e6
FEATURES = ["default", "seeds", "replay", "adjoint", "omega", "patterns", "polarisation", "split"]
ATLAS_BYTES = 4 * 166 * 209 * 223 * 10


def load(name: str, feature: str, backend: str) -> gpusim.Model:
    defines = {"input": str(INPUTS / f"{name}.json"), "feature": feature}
    return gpusim.load(SCRIPT, defines=defines, backend=backend, untuned=True)


def rate(name: str, feature: str, photons: float, backend: str) -> float:
    with load(name, feature, backend) as model:
        seconds = [model.run(photons).info.seconds.kernel for _ in range(3)]
    return float(photons / statistics.median(seconds))


def data(backend: str, scale: float) -> None:
    rows: list[list[object]] = []
    for name, photons in DATA.items():
        kinds = ("folded", "default", "params")
        folded, *others = (rate(name, kind, photons * scale, backend) for kind in kinds)
        rows.append([name, folded, *(f"{other / folded:.0%}" for other in others)])
    print_table("Photons/s by kernel time", ["input", "folded", "default", "params"], rows)


def features(backend: str, scale: float) -> None:
    rows = [[name, rate("cube60b", name, 2e7 * scale, backend)] for name in FEATURES]
    print_table("cube60b with a feature, by kernel time", ["feature", "photons/s"], rows)


def sweep(backend: str, scale: float) -> None:
    with load("cube60b", "params", backend) as model:
        model.run(1e6 * scale)
        start = time.perf_counter()
        runs = [
            model.run(1e6 * scale, params={"mua": mua}).info for mua in np.linspace(0, 0.1, 100)
        ]
        each = (time.perf_counter() - start) / len(runs)
    kernel = statistics.mean(run.seconds.kernel for run in runs)
    row = [1e3 * each, 1e3 * kernel, sum(not run.cached for run in runs)]
    print_table("A sweep of mua in cube60b", ["ms a run", "in kernels", "compilations"], [row])


def atlas(backend: str, scale: float) -> None:
    command = [BUILD / "gpusim-run", SCRIPT, "--json", f"--backend={backend}", "-n", 1e6 * scale]
    command += ["-D", f"input={INPUTS / 'head.json'}", "-D", "feature=atlas"]
    output_of(command)  # fills the cache of kernels
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        assert process.stdout
        seconds = json.load(process.stdout)["seconds"]
        peak = 1024 * os.wait4(process.pid, 0)[2].ru_maxrss
    row = [seconds["total"] - seconds["kernel"], seconds["kernel"], peak / ATLAS_BYTES]
    print_table("77 million cells", ["host seconds", "kernel", "peak memory / f32 result"], [row])


def main(arguments: Sequence[str]) -> None:
    parts = {part.__name__: part for part in (data, features, sweep, atlas)}
    parser = argparse.ArgumentParser(prog="bench photon_features", description=__doc__)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args(arguments)
    for name in options.parts:
        parts[name](options.backend, options.scale)
