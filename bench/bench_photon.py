"""MCX's benchmarks and a layered head, with the volume on, beside MCX itself.

Arguments: [--mcx BINARY] [--repeats N] [--seeds N] [NAME...]. The binary defaults to `mcx` on PATH.
The inputs are folded; bench_photon_features.py compares that with run-time data.

The cost of accuracy is variance times kernel time. A voxel's variance is taken across seeds, from
runs with a tenth of the photons, and divided by the square of its fluence. The cost is that of the
mean over the bright voxels, or over the dim ones.
"""

import argparse
import json
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cases import PHOTONS
from common import BUILD, ROOT, Headline, output_of, print_table
from numpy.typing import NDArray

sys.path.insert(0, str(BUILD / "python"))
import gpusim  # noqa: E402

INPUTS = ROOT / "examples" / "mcx"
BRIGHT, DIM = 1e-3, 1e-6  # the least shares of the peak
SHORT_RUN = 10  # times fewer photons


class Run(NamedTuple):
    rate: float
    absorbed: float
    detected: float
    fluence: NDArray[np.float64]  # flat, with x fastest


Code = Callable[[int, int], Run]  # takes the photons and the seed


class Case(NamedTuple):
    name: str
    photons: int
    model: gpusim.Model
    codes: list[Code]  # gpusim, and MCX if it is there


def run_gpusim(model: gpusim.Model, photons: int, seed: int) -> Run:
    results = model.run(photons, seed=seed)
    rate, fluence = photons / results.info.seconds.kernel, results["volume"].value.ravel("F")
    return Run(rate, results["absorbed"].value, results["detected"].value, fluence)


def run_mcx(binary: Path, path: Path, photons: int, seed: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        options = ["-n", photons, "-E", seed, "-F", "mc2", "--root", folder]
        log = re.sub(r"\x1b\[[0-9;]*m", "", output_of([binary, "-f", path, *options]))
        speed = re.search(r"([0-9.]+) photon/ms", log)
        absorbed = re.search(r"absorbed: *([0-9.]+)%", log)
        if not speed or not absorbed:
            raise RuntimeError(f"{binary} printed no speed or no absorbed fraction:\n{log}")
        fluence = np.fromfile(next(Path(folder).glob("*.mc2")), np.float32).astype(np.float64)
    detected = re.search(r"detected (\d+) photons", log)  # unless they overflow its buffer
    share = int(detected[1]) / photons if detected else 0.0
    return Run(1e3 * float(speed[1]), float(absorbed[1]) / 100, share, fluence)


def load(name: str, binary: Path | None) -> Case:
    path = INPUTS / f"{name}.json"
    script = ROOT / "examples" / "mcx.lua"
    defines: dict[str, str | bool] = {"input": str(path), "fold": True}
    model = gpusim.load(script, defines=defines, backend="cuda", untuned=True)
    codes: list[Code] = [partial(run_gpusim, model)]
    codes += [partial(run_mcx, binary, path)] if binary else []
    return Case(name, json.loads(path.read_text())["Session"]["Photons"], model, codes)


def timed(code: Code, photons: int, repeats: int) -> Run:
    runs = [code(photons, 1) for _ in range(repeats)]
    return runs[0]._replace(rate=statistics.median(run.rate for run in runs))


def variances(code: Code, photons: int, seeds: int, fluence: NDArray[np.float64]) -> list[float]:
    """For one photon: in the bright voxels, in the dim ones, and of the detected share."""
    lit = np.flatnonzero(fluence > DIM * fluence.max())
    shares, detected = [], 0.0
    for seed in range(2, seeds + 2):
        run = code(photons, seed)
        shares.append(run.fluence[lit] / fluence[lit])
        detected += run.detected / seeds
    by_voxel = photons * np.var(shares, axis=0, ddof=1)
    is_bright = fluence[lit] > BRIGHT * fluence.max()
    parts = by_voxel[is_bright], by_voxel[~is_bright]
    means = [float(part.mean()) if part.size else np.nan for part in parts]
    return [*means, (1 - detected) / detected if detected else np.nan]  # a binomial count's


def cost_row(case: Case, runs: list[Run], noise: list[list[float]]) -> list[object]:
    costs = [np.array(own) / run.rate for own, run in zip(noise, runs, strict=True)]
    shown = costs[1] / costs[0] if len(costs) > 1 else costs[0]
    peer = (runs[1].rate, runs[0].rate / runs[1].rate) if len(runs) > 1 else ("-", "-")
    return [case.name, runs[0].rate, *peer, *("-" if np.isnan(x) else float(x) for x in shown)]


def main(arguments: Sequence[str]) -> list[Headline]:
    parser = argparse.ArgumentParser(prog="bench photon", description=__doc__)
    parser.add_argument("--mcx", type=Path, default=shutil.which("mcx"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("names", nargs="*", default=list(PHOTONS))
    options = parser.parse_args(arguments)
    cases, runs = [load(name, options.mcx) for name in options.names], []
    rows: list[list[object]] = []
    for case in cases:
        device = case.model.run(case.photons // SHORT_RUN).info.device  # warms it up
        runs.append([timed(code, case.photons, options.repeats) for code in case.codes])
        rows.append([case.name, *(f"{run.absorbed:.3%}" for run in runs[-1])])
    print_table("Absorbed", ["input", "gpusim", "MCX"][: len(rows[0])], rows)

    with ThreadPoolExecutor(2 * len(cases)) as pool:  # nothing is timed any more
        noise = [
            [
                pool.submit(variances, code, case.photons // SHORT_RUN, options.seeds, own.fluence)
                for code in case.codes
            ]
            for case, (own, *_) in zip(cases, runs, strict=True)
        ]
    rows = [
        cost_row(case, own, [future.result() for future in futures])
        for case, own, futures in zip(cases, runs, noise, strict=True)
    ]
    measure = "MCX's cost over gpusim's" if options.mcx else "the cost in seconds"
    header = ["input", "photons/s", "MCX", "ratio", "bright", "dim", "detectors"]
    print_table(f"Photon transport on {device}, and {measure}", header, rows)
    return [
        Headline(case.name, device, own.rate, "photons/s", "MCX", peers[0].rate if peers else None)
        for case, (own, *peers) in zip(cases, runs, strict=True)
    ]
