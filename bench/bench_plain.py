"""Plain Monte Carlo beside a hand-written kernel, histograms, and the time to compile."""

import json
import math
import os
import tempfile
from collections.abc import Sequence
from typing import Any

from common import BENCH, ROOT, Headline, build_baseline, output_of, print_table, run_model

EXACT = (100 * math.atan(25)) ** 6
SAMPLES = 2e9


def product_peak() -> list[Headline]:
    by_hand = build_baseline(BENCH / "plain/by_hand.cu", "--use_fast_math")
    rows, lines = [], []
    for real, mode in [("f32", "fast"), ("f64", "exact")]:
        model = BENCH / "plain/product_peak.lua"
        run = run_model(BENCH / "timed.lua", model=model, real=real, math=mode, samples=SAMPLES)
        integral, seconds = run["results"]["integral"], run["results"]["seconds"]["value"]
        hands = [json.loads(output_of([by_hand, real, SAMPLES, rounds])) for rounds in (10, 7)]
        # So few samples hit the peak that gpusim may give no error bar.
        errors = [each["value"] / EXACT - 1 for each in (integral, *hands)]
        rates = [SAMPLES / seconds, *(SAMPLES / hand["seconds"] for hand in hands)]
        rows.append([f"{real}, {mode}", *rates, max(errors, key=abs)])
        lines.append(
            Headline(f"B1, {real}", run["device"], rates[0], "samples/s", "by hand", rates[1])
        )
    header = ["floats", "gpusim", "by hand", "by hand with 7 rounds", "worst relative error"]
    print_table(f"The product peak on {run['device']}, samples/s", header, rows)
    return lines


def histograms() -> Headline:
    rows: list[list[Any]] = []
    for layout in ["auto", "global", "replicated(32)"]:
        row: list[object] = [layout]
        for hot, samples in [(0.0, 1e9), (0.9, 1e10 if layout == "auto" else 1e9)]:
            model = BENCH / "plain/histogram.lua"
            run = run_model(
                BENCH / "timed.lua", model=model, layout=layout, hot=hot, samples=samples, repeats=3
            )
            row.append(samples / run["results"]["seconds"]["value"])
        expected = 0.1 * 0.9
        rows.append([*row, run["results"]["spectrum"]["value"][0] / expected - 1])
    header = ["layout", "even", "90% in one bin", "that bin's relative error"]
    print_table("A 256-bin histogram, samples/s", header, rows)
    return Headline("histogram", run["device"], rows[0][1], "samples/s")


def compile_times() -> None:
    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "XDG_CACHE_HOME": cache}
        runs = [run_model(ROOT / "examples/01_pi.lua", env=env) for _ in range(2)]
    rows = [[run["cached"], run["seconds"]["compile"], run["seconds"]["total"]] for run in runs]
    print_table("The first lesson, seconds", ["cached", "compile", "total"], rows)


def main(_arguments: Sequence[str]) -> list[Headline]:
    lines = [*product_peak(), histograms()]
    compile_times()
    return lines
