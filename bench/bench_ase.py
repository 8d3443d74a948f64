"""ASE on HASEonGPU's cylindrical example, with reflections: ./dev bench ase [FOLDER].

FOLDER is that example's input folder, by default $GPUSIM_REFERENCE_DIR/ase/cylindrical.
"""

import math
import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import ROOT, Headline, print_table, run_model

REPEATS = 3
PEER_RATE = 3.0e8  # HASEonGPU of 2015 on an H200, by kernel time, at its best number of rays
MEMORY_QUERY = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]


def run(folder: Path, seed: int, **defines: object) -> Any:
    start = time.perf_counter()
    output = run_model(
        ROOT / "examples/hase.lua", "--seed", seed, env=None, input=folder, **defines
    )
    output["seconds"]["process"] = time.perf_counter() - start
    return output


def median_run(folder: Path, **defines: object) -> Any:
    runs = [run(folder, 0, **defines) for _ in range(REPEATS)]
    return sorted(runs, key=lambda output: float(output["seconds"]["process"]))[REPEATS // 2]


def run_watching_memory(folder: Path, seed: int, **defines: object) -> tuple[Any, int]:
    """Also gives the most MiB in use on the device, the CUDA context included."""
    with subprocess.Popen([*MEMORY_QUERY, "-lms", "20"], stdout=subprocess.PIPE) as watcher:
        try:
            output = run(folder, seed, **defines)
        finally:
            watcher.terminate()
        return output, max(int(word) for word in watcher.communicate()[0].split())


def cells(output: Any, name: str, field: str = "value") -> list[float]:
    return [cell for plane in output["results"][name][field] for cell in plane]


def speed_row(method: str, rays: float, output: Any, memory: int) -> list[object]:
    """Pilot rays count in the time, and not among the rays."""
    total, seconds = sum(cells(output, "rays")), output["seconds"]
    kernels, process = seconds["kernel"], seconds["process"]
    return [method, rays, kernels, total / kernels, process, total / process, memory]


def headline(method: str, output: Any) -> Headline:
    """The peer's rays start in the prisms, so only that method has a ratio."""
    rate = sum(cells(output, "rays")) / output["seconds"]["kernel"]
    line = Headline(f"ASE {method}", output["device"], rate, "rays/s")
    return line._replace(peer="HASEonGPU*", peer_rate=PEER_RATE) if method == "prisms" else line


def accuracy_row(name: str, output: Any, reference: Any) -> list[object]:
    values, truth = cells(output, "phi_ase"), cells(reference, "phi_ase")
    claims = map(math.hypot, *(cells(each, "phi_ase", "stderr") for each in (output, reference)))
    errors = [value / true - 1 for value, true in zip(values, truth)]
    scores = [(value - true) / claim for value, true, claim in zip(values, truth, claims)]
    return [
        name,
        statistics.fmean(cells(output, "rays")),
        output["seconds"]["process"],
        f"{statistics.median([abs(error) for error in errors]):.3%}",
        f"{statistics.fmean(errors):+.4%}",
        statistics.fmean(score**2 for score in scores) ** 0.5,
    ]


def main(arguments: Sequence[str]) -> list[Headline]:
    references = os.environ.get("GPUSIM_REFERENCE_DIR")
    if not (arguments or references):
        print("ase: skipped; name the cylindrical example's folder, or set GPUSIM_REFERENCE_DIR")
        return []
    folder = Path(arguments[0] if arguments else f"{references}/ase/cylindrical")

    speeds, outputs = [], {}
    for method, rays in [("prisms", 1e5), ("prisms", 1e7), ("outward", 1e5), ("outward", 2**21)]:
        output, memory = run_watching_memory(folder, 1, method=method, rays=rays)
        if rays == 1e5:  # the first run has filled the cache
            output = median_run(folder, method=method, rays=rays)
        outputs[method, rays] = output
        speeds.append(speed_row(method, rays, output, memory))
    print_table(
        f"Speed on {output['device']}",
        ["method", "rays a point", "kernels, s", "rays/s", "process, s", "rays/s", "MiB"],
        speeds,
    )

    reference = outputs["outward", 2**21]
    trials = {
        "outward, rtol=0.002": median_run(folder, rtol=0.002),
        "prisms, rtol=0.002": median_run(folder, method="prisms", rtol=0.002),
        "outward, rays=1e5": outputs["outward", 1e5],
        "prisms, rays=1e5": outputs["prisms", 1e5],
        "prisms, rays=1e7": outputs["prisms", 1e7],
    }
    print_table(
        "Errors, against outward with 2^21 other rays a point",
        ["run", "mean rays", "process, s", "median error", "mean error", "rms of error / stderr"],
        [accuracy_row(name, output, reference) for name, output in trials.items()],
    )
    return [headline(method, outputs[method, 1e5]) for method in ("prisms", "outward")]
