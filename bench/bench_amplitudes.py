"""Helicity amplitudes: the whole chain, and matrix elements from stored momenta in each layout."""

import json
import os
import tempfile
from collections.abc import Sequence
from typing import Any, NamedTuple

from common import BENCH, BUILD, ROOT, Headline, output_of, print_table, run_model
from peer_programs import madgraph


class Process(NamedTuple):
    name: str
    samples: int
    stored_events: int
    exact: float | None  # in pb


PROCESSES = [
    Process("ee_mumu", 2_000_000_000, 1 << 22, 0.04722784433),
    Process("gg_tt", 1_000_000_000, 1 << 22, 6.8603676),
    Process("gg_ttg", 30_000_000, 1 << 20, None),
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


def chains() -> list[Headline]:
    rows, lines = [], []
    for process in PROCESSES:
        run = timed(process, process.samples)
        example = ROOT / f"examples/{process.name}.lua"
        report = json.loads(output_of([BUILD / "gpusimc", example, "--report", "--json"]))
        kernel, integral = report["kernels"][0], run["results"]["integral"]
        pull = (integral["value"] - process.exact) / integral["stderr"] if process.exact else ""
        peer = madgraph(process.name, process.stored_events)
        line = Headline(process.name, run["device"], run["rate"], "events/s")
        lines.append(line._replace(peer=peer.peer, peer_rate=peer.chain))
        cost = [kernel["registers"], kernel["spill_bytes"], run["seconds"]["compile"]]
        rows.append([process.name, *cost, f"{integral['value']:.7g}", pull])
    header = ["process", "registers", "spills", "compile, s"]
    print_table(f"The whole chain on {run['device']}", [*header, "pb", "pull"], rows)
    return lines


def matrix_elements() -> None:
    rows = []
    for process in PROCESSES:
        events = process.stored_events
        runs = [timed(process, events, stored=layout) for layout in LAYOUTS]
        runs.append(timed(process, events, stored=LAYOUTS[-1], fixed_beams="true"))
        peer = madgraph(process.name, events)
        rows.append([process.name, *(run["rate"] for run in runs), peer.peer, peer.matrix_element])
    header = ["process", *LAYOUTS, f"{LAYOUTS[-1]}, fixed beams", "peer", "its rate"]
    print_table(f"Matrix elements alone on {runs[0]['device']}, events/s", header, rows)


def main(arguments: Sequence[str]) -> list[Headline]:
    if "stored" in arguments or not arguments:
        matrix_elements()
    return chains() if "chain" in arguments or not arguments else []
