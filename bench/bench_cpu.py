"""The CPU back end beside plain scalar C loops, beside MCML, and beside itself."""

import json
import math
import os
import resource
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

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


class OneThread(NamedTuple):
    model: str
    size: float
    flags: Sequence[str] = ("-n", "{}")  # the size takes the place of {}


SHORT_RUN = 32  # times fewer samples
EXAMPLES = {
    "02_peak": OneThread("examples/02_peak.lua", 6e7),
    "03_asian_option": OneThread("examples/03_asian_option.lua", 8e5),
    "05_metropolis": OneThread("examples/05_metropolis.lua", 8e4),
    "integrands": OneThread("examples/integrands.lua", 6e7),
    "gg_tt": OneThread("examples/gg_tt.lua", 5e6),
    "04_neutron_slab": OneThread("examples/04_neutron_slab.lua", 2e7),
    "09_secondaries": OneThread("examples/09_secondaries.lua", 5e5),
    "cube60b": OneThread(
        "examples/mcx.lua", 3e5, [f"-Dinput={ROOT}/examples/mcx/cube60b.json", "-n", "{}"]
    ),
}

MCML_PHOTONS = 1_000_000
# One run: its output, photons, cells and their counts, and the layers between two of air.
MCML_INPUT = """1.0
1
{output} A
{photons}
0.01 0.01
40 50 30
3
1.0
1.37 1 100 0.9 0.1
1.37 1 10 0 0.1
1.37 2 10 0.7 0.2
1.0
"""


def run_on_cpu(model: Path, samples: float, threads: int, *flags: str) -> Any:
    command = [BUILD / "gpusim-run", model, "--backend", "cpu", "--json", "--untuned"]
    env = {**os.environ, "GPUSIM_SIMD": "auto"}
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


def processor_time(
    command: Sequence[object], env: Mapping[str, str] | None = None
) -> tuple[float, str]:
    """With what the command prints. Unlike a clock, this is fair on a busy machine."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = output_of(command, env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def rate_on_one_thread(case: OneThread, simd: str) -> tuple[float, Any]:
    """From the time that a long run takes over a short one, which leaves out loading."""

    def run(count: float) -> tuple[float, Any]:
        command = [BUILD / "gpusim-run", ROOT / case.model, "--backend", "cpu", "--json"]
        command += ["--untuned", "--threads", 1]
        command += [flag.replace("{}", str(int(count))) for flag in case.flags]
        seconds, output = processor_time(command, {**os.environ, "GPUSIM_SIMD": simd})
        return seconds, json.loads(output)

    run(case.size / SHORT_RUN)  # fills the cache
    (short_seconds, short), (seconds, long) = run(case.size / SHORT_RUN), run(case.size)
    return (long["samples"] - short["samples"]) / (seconds - short_seconds), long["results"]


def against_single_samples() -> None:
    cases = dict(EXAMPLES)
    if references := os.environ.get("GPUSIM_REFERENCE_DIR"):
        for method in ("prisms", "outward"):
            flags = [f"-Dinput={references}/ase/cylindrical", f"-Dmethod={method}", "-Drays={}"]
            cases[f"ASE {method}"] = OneThread("examples/hase.lua", 2048, flags)
    rows = []
    for name, case in cases.items():
        grouped, single = (rate_on_one_thread(case, simd)[0] for simd in ("auto", "never"))
        rows.append([name, grouped, single, grouped / single])
    print_table("Samples/s on one thread", ["model", "gpusim", "GPUSIM_SIMD=never", "ratio"], rows)


def run_mcml(program: Path, photons: int) -> tuple[float, float, float]:
    """Its photons/s, diffuse reflectance and transmittance on the problem of cpu/layers.lua."""
    with tempfile.TemporaryDirectory() as folder:
        given, written = Path(folder, "layers.mci"), Path(folder, "layers.mco")
        given.write_text(MCML_INPUT.format(output=written, photons=photons))
        seconds, _ = processor_time([program, given])
        totals = written.read_text().split("\nRAT")[1].splitlines()[1:5]
    _, reflected, _, transmitted = (float(line.split()[0]) for line in totals)
    return photons / seconds, reflected, transmitted


def against_mcml() -> None:
    program = Path(os.environ.get("GPUSIM_PEERS", ""), "mcml").resolve()
    if "GPUSIM_PEERS" not in os.environ or not program.exists():
        print("\nMCML: skipped; set GPUSIM_PEERS to a folder that has the program mcml")
        return
    theirs, reflected, transmitted = run_mcml(program, MCML_PHOTONS)
    rows: list[list[object]] = [["MCML, f64", theirs, "", f"{reflected:.4f}", f"{transmitted:.4f}"]]
    for real in ("f64", "f32"):
        case = OneThread("bench/cpu/layers.lua", MCML_PHOTONS, [f"-Dreal={real}", "-n", "{}"])
        rate, results = rate_on_one_thread(case, "auto")
        shares = [results[name] for name in ("reflected", "transmitted")]
        shown = [f"{share['value']:.4f} ± {share['stderr']:.4f}" for share in shares]
        rows.append([f"gpusim, {real}", rate, rate / theirs, *shown])
    header = ["program", "photons/s", "ratio", "reflectance", "transmittance"]
    print_table("Three layers of tissue, on one thread", header, rows)


def main(_arguments: Sequence[str]) -> list[Headline]:
    lines = against_scalar_c()
    against_single_samples()
    against_mcml()
    return lines
