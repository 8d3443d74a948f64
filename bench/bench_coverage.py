"""How often error bars hold: 40 integrands × 40 seeds × 3 sizes, for each sampler.

Further arguments go to gpusim-run, as in `--backend cpu -D only=smooth -D seeds=10`.
"""

import json
import math
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from common import BENCH, BUILD, Headline, output_of, print_table

SIZES = "16384,131072,1048576"
FAR_OFF = 3.5  # error bars


class Run(NamedTuple):
    integrand: str
    family: str
    samples: int
    pull: float | None  # None without an error bar


def pull_of(miss: float, error: float | None) -> float | None:
    if error is None:
        return None
    return miss / error if error else math.inf if miss else 0.0


def measure(sampler: str, arguments: Sequence[str]) -> list[Run]:
    folder = BENCH / "coverage"
    defines = {"integrands": folder / "integrands.lua", "sampler": sampler, "sizes": SIZES}
    command = [BUILD / "gpusim-run", folder / "runs.lua", "--json", "--untuned"]
    command += [f"-D{name}={value}" for name, value in defines.items()]
    # VEGAS warns of one sound run in 20.
    results = json.loads(output_of([*command, *arguments], stderr=subprocess.DEVNULL))["results"]
    return [
        Run(name, result["family"], size["samples"], pull_of(miss, error))
        for name, result in results.items()
        for size in result["runs"]
        for miss, error in zip(size["misses"], size["errors"])
    ]


def summary(runs: Sequence[Run]) -> list[object]:
    pulls = [run.pull for run in runs if run.pull is not None]
    without = f"{1 - len(pulls) / len(runs):.2%}"
    if not pulls:
        return [len(runs), without, "", ""]
    far_off = sum(abs(pull) > FAR_OFF for pull in pulls) / len(pulls)
    rms = math.sqrt(sum(pull**2 for pull in pulls) / len(pulls))
    return [len(runs), without, f"{far_off:.2%}", f"{rms:.2f}"]


def main(arguments: Sequence[str]) -> list[Headline]:
    families: list[list[object]] = []
    worst: list[list[object]] = []
    for sampler in ["plain", "vegas", "strata", "sobol"]:
        runs = measure(sampler, arguments)
        for family in sorted({run.family for run in runs}):
            families.append([sampler, family, *summary([r for r in runs if r.family == family])])
        families.append([sampler, "all", *summary(runs)])
        for name, samples in sorted({(run.integrand, run.samples) for run in runs}):
            own = [run for run in runs if (run.integrand, run.samples) == (name, samples)]
            if sum(abs(run.pull or 0) > FAR_OFF for run in own) > 1:
                worst.append([sampler, name, samples, *summary(own)])
    header = ["runs", "without a bar", f"off by more than {FAR_OFF}", "RMS pull"]
    print_table("Coverage of error bars", ["sampler", "integrands", *header], families)
    if worst:
        print_table("Cases that fail twice or more", ["sampler", "case", "size", *header], worst)
    return []
