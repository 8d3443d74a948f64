"""Populations that stay on the GPU, and the particle filter beside CuPy's and JAX's.

Arguments: [--backend cpu] [--particles N]. It ends within 30 s, and lists what has failed.
"""

import argparse
import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

from common import BENCH, BUILD, ROOT, Headline, print_table

FOLDER = BENCH / "populations"
STEPS, GENERATIONS = 200, 50
PEERS_READY_BY, GPUSIM_DONE_BY, PEER_SECONDS = 16, 25, 2  # the first two count from the start
PEERS = {"cupy": "CuPy", "jax": "JAX"}
FILTER = "11_particle_filter"
LESSONS = {  # each with its known answer
    "10_criticality": ("critical sphere", 1.0),
    FILTER: ("particle filter", -317.64616),
    "12_american_put": ("American put", 4.478),
}
Figures = dict[str, dict[str, Any]]


def start(
    command: Sequence[object], stdin: int | None = None, stderr: int | None = None
) -> subprocess.Popen[str]:
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    words = [str(word) for word in command]
    return subprocess.Popen(
        words, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
    )


def output_within(process: subprocess.Popen[str], seconds: float) -> list[str]:
    """Its stdout and stderr, as far as it has come."""
    try:
        outputs = process.communicate("\n" if process.stdin else None, timeout=seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        outputs = process.communicate()
    if process.returncode:
        print(f"status {process.returncode} from {process.args!r}", file=sys.stderr)
    return [each or "" for each in outputs]


def figures_in(output: str) -> Figures:
    """Other lines are messages, which it passes on."""
    lines = output.splitlines()
    for line in lines:
        if not line.startswith("{"):
            print(line, file=sys.stderr)
    records = [json.loads(line) for line in lines if line.startswith("{")]
    return {record["name"]: record for record in records}


def prepared_peers(particles: int) -> dict[str, subprocess.Popen[str]]:
    """Those that have compiled in time. They now wait, and leave the GPU idle."""
    deadline = time.monotonic() + PEERS_READY_BY
    peers = {
        name: start(
            [sys.executable, FOLDER / "peer.py", name, particles, STEPS], stdin=subprocess.PIPE
        )
        for name in PEERS
    }
    for name, process in list(peers.items()):
        output, left = process.stdout, max(deadline - time.monotonic(), 0)
        if not (output and select.select([output], [], [], left)[0] and output.readline()):
            print(f"{PEERS[name]} has failed, or was not ready in time", file=sys.stderr)
            process.kill()
            peers.pop(name).communicate()
    return peers


def run_gpusim(backend: str, particles: int, seconds: float) -> tuple[Figures, str]:
    command = [BUILD / "gpusim-run", FOLDER / "timed.lua", "--json", "--untuned"]
    command += ["--backend", backend, f"-Dexamples={ROOT / 'examples'}", f"-Dcount={particles}"]
    command += [f"-Dsteps={STEPS}", f"-Dgenerations={GENERATIONS}"]
    process = start(command, stderr=subprocess.PIPE)
    output, messages = output_within(process, seconds)
    return figures_in(messages), json.loads(output or "{}").get("device", backend)


def lesson_row(name: str, figures: Figures) -> list[object]:
    (title, known), own = LESSONS[name], figures.get(name)
    if not own:
        return [title, "failed", "", "", "", "", ""]
    times = [1e3 * own["seconds"], f"{own['kernel_seconds'] / own['seconds']:.0%}"]
    whole = f"{own['whole']:.2f} s for {own['generations']}"
    return [title, *times, own["compilations"], whole, f"{own['answer']:.5f}", f"{known:.5f}"]


def main(arguments: Sequence[str]) -> list[Headline]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--particles", type=lambda text: int(float(text)), default=10**7)
    options = parser.parse_args(arguments)
    deadline = time.monotonic() + GPUSIM_DONE_BY
    waiting = prepared_peers(options.particles)
    own, device = run_gpusim(options.backend, options.particles, deadline - time.monotonic())
    peers = {
        PEERS[name]: figures_in(output_within(process, PEER_SECONDS)[0])
        for name, process in waiting.items()
    }

    header = ["lesson", "ms a generation", "in kernels", "compilations a generation"]
    header += ["whole run", "answer", "known"]
    rows = [lesson_row(name, own) for name in LESSONS]
    print_table(f"Populations of {options.particles:,} on {device}", header, rows)

    filters = {"gpusim": own[FILTER]} if FILTER in own else {}
    for peer, figures in peers.items():
        for name, each in figures.items():
            if name.startswith("filter"):
                label = peer + name.removeprefix("filter")
                filters[label] = {**each, "seconds": each["seconds"] / STEPS}
    rows = [[name, 1e3 * f["seconds"], f"{f['answer']:.4f}"] for name, f in filters.items()]
    print_table("The particle filter", ["tool", "ms a step", "log likelihood"], rows)

    rows = [
        [
            name,
            *(1e3 * f[name]["seconds"] if name in f else "" for f in (own, peers.get("CuPy", {}))),
        ]
        for name in ("cumsum", "argsort", "take", "resample")
    ]
    print_table("Operations on f32 values, in ms", ["operation", "gpusim", "CuPy"], rows)

    rates = {name: options.particles / each["seconds"] for name, each in filters.items()}
    if "gpusim" not in rates:
        return []
    rate, best = rates.pop("gpusim"), max(rates, key=rates.__getitem__, default="")
    return [Headline("particle filter", device, rate, "particles/s", best, rates.get(best))]
