"""Helicity amplitudes: the whole chain, and matrix elements from stored momenta in each layout."""

import json
import os
import tempfile
from typing import Any, NamedTuple, Optional, Sequence

from common import BENCH, BUILD, ROOT, output_of, print_table, run_model


class Process(NamedTuple):
    name: str
    samples: int
    stored_events: int
    exact: Optional[float]  # in pb
    # madgraph4gpu's events/s in f64 on an H200 with CUDA 13.0, measured apart from this benchmark.
    peer_chain: float
    peer_matrix_element: float


PROCESSES = [
    Process("ee_mumu", 2_000_000_000, 1 << 22, 0.04722784433, 2.75e9, 4.20e9),
    Process("gg_tt", 1_000_000_000, 1 << 22, 6.8603676, 4.54e8, 4.86e8),
    Process("gg_ttg", 30_000_000, 1 << 20, None, 5.65e7, 5.74e7),
]
LAYOUTS = ["aos", "soa", "aosoa(4)"]


def timed(process: Process, samples: int, **defines: object) -> Any:
    """Runs with an empty cache, so that the time to compile is that of a first run."""
    example = ROOT / f"examples/{process.name}.lua"
    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "XDG_CACHE_HOME": cache}
        model = BENCH / "amplitudes.lua"
        run = run_model(model, env=env, example=example, samples=samples, repeats=3, **defines)
    run["rate"] = samples / run["results"]["seconds"]["value"]
    return run


def chains() -> None:
    rows = []
    for process in PROCESSES:
        run = timed(process, process.samples)
        example = ROOT / f"examples/{process.name}.lua"
        report = json.loads(output_of([BUILD / "gpusimc", example, "--report", "--json"]))
        kernel, integral = report["kernels"][0], run["results"]["integral"]
        pull = (integral["value"] - process.exact) / integral["stderr"] if process.exact else ""
        speed = [run["rate"], process.peer_chain, run["rate"] / process.peer_chain]
        cost = [kernel["registers"], kernel["spill_bytes"], run["seconds"]["compile"]]
        rows.append([process.name, *speed, *cost, f"{integral['value']:.7g}", pull])
    header = ["process", "gpusim", "peer", "ratio", "registers", "spills", "compile, s"]
    print_table(f"The whole chain on {run['device']}, events/s", [*header, "pb", "pull"], rows)


def matrix_elements() -> None:
    rows = []
    for process in PROCESSES:
        events = process.stored_events
        runs = [timed(process, events, stored=layout) for layout in LAYOUTS]
        runs.append(timed(process, events, stored=LAYOUTS[-1], fixed_beams="true"))
        rows.append([process.name, *(run["rate"] for run in runs), process.peer_matrix_element])
    header = ["process", *LAYOUTS, f"{LAYOUTS[-1]}, fixed beams", "peer"]
    print_table(f"Matrix elements alone on {runs[0]['device']}, events/s", header, rows)


def main(arguments: Sequence[str]) -> None:
    for name, part in {"chain": chains, "stored": matrix_elements}.items():
        if name in arguments or not arguments:
            part()
