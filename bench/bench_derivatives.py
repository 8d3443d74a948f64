"""An Asian option's price with four derivatives, against the price alone and against JAX.

Arguments: [--backend cpu] [--samples N] [--no-peer].
"""

import argparse
import importlib.util
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from common import BENCH, Headline, output_of, print_table, run_model

FOLDER = BENCH / "derivatives"
NAMES = ["spot", "sigma", "rate", "years"]
CASES = [("f32", "xoshiro"), ("f32", "philox7"), ("f64", "philox7")]
JAX_SAMPLES = 1 << 26


def run_gpusim(backend: str, names: Sequence[str], **defines: object) -> Any:
    flags = ["--backend", backend, "--derivatives", ",".join(names)]
    return run_model(FOLDER / "asian.lua", *flags, env=None, timing=BENCH / "timing.lua", **defines)


def estimates(run: Any) -> list[Any]:
    integral = run["results"]["integral"]
    return [integral, *(integral["derivatives"][name] for name in NAMES)]


def run_jax(backend: str, samples: int, ours: Any) -> dict[str, float]:
    """Paths a second by method. Its answers must agree with ours."""
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    output = output_of([sys.executable, FOLDER / "with_jax.py", backend, samples], environment)
    lines = [json.loads(line) for line in output.splitlines()]
    widening = (1 + ours["results"]["samples"]["value"] / samples) ** 0.5
    for line in lines:
        for theirs, own in zip(line["values"], estimates(ours)):
            if abs(theirs - own["value"]) > 5 * widening * own["stderr"]:
                sys.exit(f"JAX's {line['method']} gives {theirs}, and gpusim {own}")
    print(f"\nJAX {lines[0]['version']}")
    return {line["method"]: samples / line["seconds"] for line in lines}


def main(arguments: Sequence[str]) -> list[Headline]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--samples", type=int, default=1 << 28)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args(arguments)
    header = ["program", "value alone", "with four derivatives", "cost"]
    rows: list[list[Any]] = []
    runs = []
    for real, rng in CASES:
        defines = {"real": real, "rng": rng, "samples": options.samples}
        pair = [run_gpusim(options.backend, names, **defines) for names in (NAMES[:0], NAMES)]
        alone, both = (options.samples / run["results"]["seconds"]["value"] for run in pair)
        rows.append([f"gpusim, {real}, {rng}", alone, both, alone / both])
        runs.append(pair[1])
    print_table(f"Asian option, paths/s, on {runs[0]['device']}", header, rows)
    headline = Headline("Asian option, four derivatives", runs[0]["device"], rows[0][2], "paths/s")
    if options.no_peer or not importlib.util.find_spec("jax"):
        return [headline]
    rates = run_jax(options.backend, min(options.samples, JAX_SAMPLES), runs[0])
    alone = rates.pop("value_alone")
    rows = [[f"JAX, f32, {mode} mode", alone, rate, alone / rate] for mode, rate in rates.items()]
    print_table("The same in JAX", header, rows)
    return [headline._replace(peer="JAX", peer_rate=max(rates.values()))]
