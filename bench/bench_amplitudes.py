"""Helicity amplitudes: the whole chain, matrix elements from stored momenta, and compile time.

The arguments pick among `chain`, `stored` and `compile`, which needs no GPU. `layouts` is `stored`
in each layout.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from bench_compile import cost_of
from common import BENCH, BUILD, ROOT, Headline, output_of, print_table, run_model
from peer_programs import QUOTED_AMPLITUDES, madgraph


class Process(NamedTuple):
    name: str
    source: dict[str, object]  # the options of amplitudes.lua that select it
    samples: int
    stored_events: int = 0
    exact: float | None = None  # in pb


MODEL = BENCH / "amplitudes.lua"
PROCESSES = [
    Process("ee_mumu", {"process": "e+ e- > mu+ mu-"}, 10**9, 1 << 22, 0.04722784433),
    Process("ee_mumu, photon only", {"process": "e+ e- > mu+ mu- / z"}, 10**9, 0, 0.04128586504),
    Process("gg_tt", {"process": "g g > t t~"}, 5 * 10**8, 1 << 22, 6.8603676),
    Process("gg_tt, by hand", {"example": ROOT / "examples/gg_tt.lua"}, 5 * 10**8, 0, 6.8603676),
    Process("gg_ttg", {"process": "g g > t t~ g"}, 30_000_000, 1 << 20),
    Process("gg_ttgg", {"process": "g g > t t~ g g"}, 2_000_000, 1 << 18),
    Process("gg_ttggg", {"process": "g g > t t~ g g g"}, 200_000, 1 << 17),
]
LAYOUTS = ["aos", "soa", "aosoa(4)"]


def timed(process: Process, samples: int, **defines: object) -> Any:
    run = run_model(MODEL, env=None, samples=samples, repeats=3, **process.source, **defines)
    run["rate"] = samples / run["results"]["seconds"]["value"]
    return run


def chains() -> list[Headline]:
    rows, lines = [], []
    for process in PROCESSES:
        run = timed(process, process.samples)
        integral = run["results"]["integral"]
        pull = (integral["value"] - process.exact) / integral["stderr"] if process.exact else ""
        rows.append([process.name, run["rate"], f"{integral['value']:.7g}", pull])
        if process.name in QUOTED_AMPLITUDES:
            peer = madgraph(process.name, process.stored_events)
            line = Headline(process.name, run["device"], run["rate"], "events/s")
            lines.append(line._replace(peer=peer.peer, peer_rate=peer.chain))
    print_table(f"The whole chain on {run['device']}", ["process", "events/s", "pb", "pull"], rows)
    return lines


def matrix_elements(layouts: Sequence[str]) -> None:
    rows = []
    for process in PROCESSES:
        if events := process.stored_events:
            runs = [timed(process, events, stored=layout) for layout in layouts]
            runs.append(timed(process, events, stored=LAYOUTS[-1], fixed_beams="true"))
            peer = madgraph(process.name, events)
            rates = [run["rate"] for run in runs]
            rows.append([process.name, *rates, peer.peer, peer.matrix_element])
    header = ["process", *layouts, f"{LAYOUTS[-1]}, fixed beams", "peer", "its rate"]
    print_table(f"Matrix elements alone on {runs[0]['device']}, events/s", header, rows)


def compilation() -> None:
    """From the line of text to machine code, with an empty cache."""
    rows = []
    for process in PROCESSES:
        options = ["-Dtimed=false", *(f"-D{key}={value}" for key, value in process.source.items())]
        words = [MODEL, *options, "--arch", "sm_90", "--report", "--json"]
        seconds, megabytes, _ = cost_of("gpusimc", *words)
        kernel = json.loads(output_of([BUILD / "gpusimc", *words]))["kernels"][0]
        rows.append([process.name, seconds, megabytes, kernel["registers"], kernel["stack_bytes"]])
    print_table("A first compilation", ["process", "s", "MB", "registers", "stack bytes"], rows)


def main(arguments: Sequence[str]) -> list[Headline]:
    parts = arguments or ["compile", "stored", "chain"]
    if "compile" in parts:
        compilation()
    if "stored" in parts or "layouts" in parts:
        matrix_elements(LAYOUTS if "layouts" in parts else LAYOUTS[-1:])
    return chains() if "chain" in parts else []
