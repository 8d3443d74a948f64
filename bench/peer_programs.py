"""The field's codes, run beside gpusim: m-Cubes, cuVegas, madgraph4gpu and HASEonGPU.

As a command, this builds a program around each checkout that it is given, in FOLDER. With
GPUSIM_PEERS=FOLDER the benchmarks run those programs, and otherwise they quote earlier figures.
"""

import argparse
import functools
import math
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from common import BENCH, output_of, print_table

INTEGRATORS = {"m-Cubes": "mcubes", "cuVegas": "cuvegas"}
EXACT = {
    "B1": (100 * math.atan(25)) ** 6,
    "B2": (math.sqrt(math.pi) * math.erf(12.5) / 25) ** 8,
    "B3": 1.0,
    "B4": 2 * (math.sqrt(math.pi) * (math.erf(10 / 3) + math.erf(20 / 3)) / 20) ** 4,
}


class Figure(NamedTuple):
    peer: str  # ends in * if the figure is quoted
    value: float


class Amplitudes(NamedTuple):
    peer: str  # as above
    chain: float  # events/s
    matrix_element: float


# On an H200 with CUDA 13.0. An integrand has the lowest cost of accuracy and the highest rate.
QUOTED_INTEGRALS = {
    "B1": (Figure("m-Cubes*", 300), Figure("m-Cubes*", 12.3e9)),
    "B2": (Figure("m-Cubes*", 17500), Figure("m-Cubes*", 9.7e9)),
    "B3": (Figure("m-Cubes*", 3600), Figure("m-Cubes*", 8.2e9)),
    "B4": (Figure("cuVegas*", 4400), Figure("m-Cubes*", 17.1e9)),
}
QUOTED_AMPLITUDES = {
    "ee_mumu": Amplitudes("madgraph4gpu*", 2.75e9, 4.20e9),
    "gg_tt": Amplitudes("madgraph4gpu*", 4.54e8, 4.86e8),
    "gg_ttg": Amplitudes("madgraph4gpu*", 5.65e7, 5.74e7),
    "gg_ttgg": Amplitudes("madgraph4gpu*", 1.80e6, 1.80e6),
    # Its published rate on a V100S, times what gg_ttg gains on an H200.
    "gg_ttggg": Amplitudes("madgraph4gpu, scaled*", 5.6e4, 5.6e4),
}
# The mean |M|² over madgraph4gpu's massless phase space. With more gluons it diverges.
MEAN_SQUARES = {"ee_mumu": 1.371758e-2, "gg_tt": 2.083751}


class Run(NamedTuple):
    value: float
    error: float
    evaluations: float
    seconds: float


class Integral(NamedTuple):
    peer: str
    error: float  # relative
    pull: float
    seconds: float
    cost: float
    rate: float


def printed_by(name: str, *arguments: object) -> list[list[str]]:
    """The words of each line that a peer's program prints; none if it is absent or fails."""
    folder = os.environ.get("GPUSIM_PEERS")
    if not folder or not (program := Path(folder, name).resolve()).exists():
        return []
    try:
        return [line.split() for line in output_of([program, *arguments]).splitlines()]
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"{name} did not run: {error}", file=sys.stderr)
        return []


def rms(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def summarise(peer: str, name: str, lines: Sequence[Sequence[str]]) -> Integral:
    short, long = (
        [Run(*map(float, words[3:])) for words in lines if words[:3] == ["run", name, purpose]]
        for purpose in ("cost", "rate")
    )
    stated = rms([run.error / EXACT[name] for run in short])
    true = rms([run.value / EXACT[name] - 1 for run in short])
    pull = true / stated if stated else math.inf
    error = stated if pull < 2 else true  # a few seeds give the true error only roughly
    seconds = statistics.median(run.seconds for run in short)
    rate = max(run.evaluations / run.seconds for run in long)
    return Integral(peer, error, pull, seconds, (error * 1e6) ** 2 * seconds * 1e3, rate)


@functools.cache
def measured_integrals() -> dict[str, list[Integral]]:
    """Runs the integrators that are there, and prints their table."""
    outputs = {peer: printed_by(program) for peer, program in INTEGRATORS.items()}
    found = {
        name: [summarise(peer, name, lines) for peer, lines in outputs.items() if lines]
        for name in EXACT
    }
    rows = [
        [name, each.peer, each.error * 1e6, each.pull, each.seconds * 1e3, each.cost, each.rate]
        for name, integrals in found.items()
        for each in integrals
    ]
    if rows:
        header = ["integrand", "peer", "error × 1e6", "true over stated", "ms", "cost"]
        print_table("The peers at 2e8 evaluations", [*header, "evaluations/s at 2e9"], rows)
    return found


def best_integrator(name: str) -> tuple[Figure, Figure]:
    """The lowest cost of accuracy and the highest rate. A peer that did not run is quoted."""
    measured = [each for each in measured_integrals()[name] if math.isfinite(each.cost)]
    ran = {f"{each.peer}*" for each in measured}
    costs, rates = ([quoted] if quoted.peer not in ran else [] for quoted in QUOTED_INTEGRALS[name])
    costs += [Figure(each.peer, each.cost) for each in measured]
    rates += [Figure(each.peer, each.rate) for each in measured]
    return min(costs, key=lambda cost: cost.value), max(rates, key=lambda rate: rate.value)


@functools.cache
def madgraph(process: str, events: int) -> Amplitudes:
    for words in printed_by(f"madgraph_{process}", events):
        if words[:1] == ["rates"]:
            chain, matrix_element, mean = map(float, words[1:])
            if mean > 0 and math.isclose(mean, MEAN_SQUARES.get(process, mean), rel_tol=0.01):
                return Amplitudes("madgraph4gpu", chain, matrix_element)
            print(f"madgraph4gpu's {process} has the wrong mean |M|², {mean}", file=sys.stderr)
    return QUOTED_AMPLITUDES[process]


def haseongpu_build(checkout: Path, alpaka: Path) -> list[object]:
    """One file, for one GPU and no other back end."""
    sources = ["calcForwardPhiAse", "geometry", "logging", "srm", "../utils/interpolation"]
    absent = ["Host_Cpu", "HWLOC", "TBB", "STD_SIMD"]
    absent += [f"EXEC_Cpu{name}" for name in ("Serial", "OmpBlocks", "TbbBlocks")]
    return [
        BENCH / "peers/haseongpu.cu",
        *["-std=c++20", "--expt-relaxed-constexpr", "--extended-lambda", "-DNDEBUG"],
        *["-DDISABLE_MPI", *(f"-DALPAKA_DISABLE_{name}" for name in absent)],
        *(
            f"-I{path}"
            for path in (checkout / "include", checkout / "Benchmark", alpaka / "include")
        ),
        *(f"--pre-include={checkout}/src/core/{name}.cpp" for name in sources),
    ]


def builds(options: argparse.Namespace) -> dict[str, list[object]]:
    """Each program's arguments for nvcc."""
    found: dict[str, list[object]] = {}
    if options.mcubes:
        found["mcubes"] = [BENCH / "peers/mcubes.cu", "-I", options.mcubes]
        found["mcubes"] += ["--expt-relaxed-constexpr"]
    if options.cuvegas:
        found["cuvegas"] = [BENCH / "peers/cuvegas.cu", "-I", options.cuvegas]
        found["cuvegas"] += ["-Xcompiler=-fopenmp"]
    for process in QUOTED_AMPLITUDES if options.madgraph else []:
        root = options.madgraph / "epochX/cudacpp" / f"{process}.sa"
        folders = [*root.glob("SubProcesses/P1_*"), root / "src"]
        rambo = ["-x=cu", folders[0] / "RamboSamplingKernels.cc"]  # its names clash with the rest
        flags = ["--use_fast_math", "-DMGONGPU_HARDCODE_PARAM", "-lcurand"]
        includes = [f"-I{folder}" for folder in folders]
        found[f"madgraph_{process}"] = [BENCH / "peers/madgraph.cu", *rambo, *includes, *flags]
    if options.haseongpu:
        found["haseongpu"] = haseongpu_build(options.haseongpu, options.alpaka)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    for peer in ["mcubes", "cuvegas", "madgraph", "haseongpu", "alpaka"]:
        parser.add_argument(f"--{peer}", type=Path, metavar="CHECKOUT")
    parser.add_argument("--arch", default="native", help="as for nvcc, such as sm_90")
    options = parser.parse_args()
    if options.haseongpu and not options.alpaka:
        parser.error("--haseongpu needs --alpaka, a checkout of alpaka3")
    if not (programs := builds(options)):
        parser.error("give at least one of --mcubes, --cuvegas, --madgraph and --haseongpu")
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.haseongpu:
        example = options.folder / "haseongpu_example"
        shutil.copytree(options.haseongpu / "example", example, dirs_exist_ok=True)
    for name, arguments in programs.items():
        nvcc = ["nvcc", "-O3", "-std=c++17", "-w", f"-arch={options.arch}"]
        output_of([*nvcc, *arguments, "-o", options.folder / name])


if __name__ == "__main__":
    main()
