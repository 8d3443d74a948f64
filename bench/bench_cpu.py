"""The CPU back end beside plain scalar C loops, on one thread and on all, and beside itself."""

import json
import math
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import BENCH, BUILD, ROOT, Headline, output_of, print_table

# As in runtime/cpu_compiler.c.
FLAGS = ["-O2", "-march=native", "-fwrapv", "-fno-math-errno", "-fno-trapping-math", "-fopenmp"]
MATH_FLAGS = {"exact": ["-ffp-contract=off"], "fast": ["-ffp-contract=fast", "-freciprocal-math"]}
REPEATS = 3

# The baseline's name, the model, its floats and math, and the samples for each thread.
CASES = [
    ("peak_f32", "plain/product_peak.lua", "f32", "fast", 2e7),
    ("peak_f64", "plain/product_peak.lua", "f64", "exact", 1e7),
    ("waves_f64", "cpu/waves.lua", "f64", "exact", 6e6),
]
EXAMPLES = [
    ("02_peak", 1e7),
    ("03_asian_option", 2e5),
    ("05_metropolis", 2e4),
    ("integrands", 5e6),
    ("gg_tt", 1e6),
]


def run_on_cpu(model: Path, samples: float, threads: int, *flags: str, simd: str = "auto") -> Any:
    command = [BUILD / "gpusim-run", model, "--backend", "cpu", "--json", "--untuned"]
    env = {**os.environ, "GPUSIM_SIMD": simd}
    return json.loads(output_of([*command, "-n", int(samples), "--threads", threads, *flags], env))


def build_by_hand(mode: str) -> Path:
    program = BUILD / "bench" / f"by_hand_{mode}"
    program.parent.mkdir(exist_ok=True)
    compiler = shlex.split(os.environ.get("CC") or "cc")
    source = BENCH / "cpu/by_hand.c"
    output_of([*compiler, *FLAGS, *MATH_FLAGS[mode], source, "-o", program, "-lm"])
    return program


def against_scalar_c() -> list[Headline]:
    rows, lines = [], []
    for name, model, real, mode, samples_a_thread in CASES:
        by_hand = build_by_hand(mode)
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            samples = samples_a_thread * threads
            ours = theirs = math.inf
            for _ in range(REPEATS):
                run = run_on_cpu(
                    BENCH / model, samples, threads, f"-Dreal={real}", f"-Dmath={mode}"
                )
                hand = json.loads(output_of([by_hand, name, samples, threads]))
                ours, theirs = min(ours, run["seconds"]["kernel"]), min(theirs, hand["seconds"])
            difference = run["results"]["integral"]["value"] / hand["value"] - 1
            label = f"{run['model']}, {real}, {mode}"
            rows.append(
                [label, threads, samples / ours, samples / theirs, theirs / ours, difference]
            )
            if name == "peak_f32":
                title = f"B1, f32, {threads} CPU thread{'s' if threads > 1 else ''}"
                rates = samples / ours, samples / theirs
                lines.append(
                    Headline(title, run["device"], rates[0], "samples/s", "scalar C", rates[1])
                )
    header = ["model", "threads", "gpusim", "scalar C", "ratio", "relative difference"]
    print_table(f"Samples/s on {run['device']}, best of {REPEATS}", header, rows)
    return lines


def against_single_samples() -> None:
    rows = []
    for name, samples in EXAMPLES:
        model = ROOT / f"examples/{name}.lua"
        runs = [run_on_cpu(model, samples, 1, simd=simd) for simd in ("auto", "never")]
        grouped, single = (run["samples"] / run["seconds"]["kernel"] for run in runs)
        rows.append([name, grouped, single, grouped / single])
    print_table(
        "Samples/s on one thread", ["example", "gpusim", "GPUSIM_SIMD=never", "ratio"], rows
    )


def main(_arguments: Sequence[str]) -> list[Headline]:
    lines = against_scalar_c()
    against_single_samples()
    return lines
