"""Three problems in gpusim, and in the tools that one would otherwise write them in.

Arguments: [--backend cpu] [--samples N] [TOOL...]. A tool that is not installed is listed as
missing. The CPU is for trying the programs: only gpusim, JAX and Warp have it.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from common import BENCH, BUILD, Headline, print_table
from tools.answers import largest_pull

TOOLS = BENCH / "tools"
NAMES = {
    "gpusim": "gpusim",
    "batches": "gpusim, in batches",
    "cuda": "cuRAND",
    "numba": "Numba",
    "jax": "JAX",
    "warp": "Warp",
}
SHARED_SOURCES = {"cuda": "curand_streams.cuh", "numba": "numba_streams.py"}
TITLES = {"asian": "Asian option", "slab": "neutron slab", "spectrum": "Maxwell histogram"}
SAMPLES = {"asian": 1 << 28, "slab": 1 << 31, "spectrum": 1 << 31}
FIRST_SAMPLES = 1 << 24  # JAX's batch; every count is a multiple of it
BATCH = 4096  # particles in a sample of with_batches.lua
PULL_LIMIT, SECONDS_LIMIT = 5, 120


class Job(NamedTuple):
    samples: Mapping[str, int]
    backend: str
    cache: Path  # empty, so that every tool compiles

    def environment(self) -> dict[str, str]:
        caches = ["XDG_CACHE_HOME", "CUDA_CACHE_PATH", "NUMBA_CACHE_DIR", "WARP_CACHE_PATH"]
        jax = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return {**os.environ, **dict.fromkeys(caches, str(self.cache)), **jax}


class Result(NamedTuple):
    problem: str
    version: str
    seconds: float
    first_result: float  # seconds from the start of the process, or of nvcc
    values: Sequence[float]
    device: str = ""
    kernel_seconds: float | None = None


def launch(command: Sequence[object], job: Job) -> tuple[float, str]:
    """When it started, and what it printed. A failure is shown, and ends nothing else."""
    words, start = [str(word) for word in command], time.monotonic()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=job.environment()) as child:
        try:
            output = child.communicate(timeout=SECONDS_LIMIT)[0]
        except subprocess.TimeoutExpired:
            child.kill()
            output = child.communicate()[0]
    if child.returncode:
        print(f"status {child.returncode} from {' '.join(words)}", file=sys.stderr)
    return start, output


def results_of(command: Sequence[object], job: Job, **known: Any) -> list[Result]:
    start, output = launch(command, job)
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    results = [Result(**known, **line) for line in lines]
    return [each._replace(first_result=each.first_result - start) for each in results]


def gpusim_values(problem: str, results: Any, samples: int) -> Any:
    if problem == "asian":
        return [results["integral"]["value"], results["integral"]["stderr"]]
    if problem == "slab":
        return [results[name]["value"] / samples for name in ("reflected", "transmitted")]
    bins = results["energy"]["value"]
    return bins if "stderr" in results["energy"] else [count / samples for count in bins]


def run_gpusim(job: Job, tool: str) -> list[Result]:
    found, batch = [], BATCH if tool == "batches" else 1
    for problem, samples in job.samples.items():
        model = TOOLS / problem / f"with_{tool}.lua"
        if not model.exists():
            continue
        command = [BUILD / "gpusim-run", TOOLS / "timed.lua", "--json", "--untuned"]
        command += ["--backend", job.backend, f"-Dmodel={model}", f"-Dsamples={samples // batch}"]
        start, output = launch([*command, f"-Dfirst_samples={FIRST_SAMPLES // batch}"], job)
        run = json.loads(output or "{}")
        if results := run.get("results"):
            seconds, first, kernel = (
                results[name]["value"] for name in ("seconds", "first_result", "kernel_seconds")
            )
            values = gpusim_values(problem, results, samples)
            found.append(Result(problem, "", seconds, first - start, values, run["device"], kernel))
    return found


def run_cuda(job: Job) -> list[Result]:
    def build(problem: str) -> float:
        nvcc = ["nvcc", "-O3", "-arch=native", "--use_fast_math", "-o", job.cache / problem]
        source = ["-include", TOOLS / problem / "with_cuda.cu", TOOLS / "timed.cu"]
        start, _ = launch([*nvcc, *source], job)
        return time.monotonic() - start

    with ThreadPoolExecutor() as pool:
        compiling = dict(zip(job.samples, pool.map(build, job.samples), strict=True))
    return [
        result._replace(first_result=compiling[problem] + result.first_result)
        for problem, count in job.samples.items()
        if (job.cache / problem).exists()
        for result in results_of([job.cache / problem, FIRST_SAMPLES, count], job, problem=problem)
    ]


def run_tool(tool: str, samples: Mapping[str, int], backend: str) -> list[Result]:
    with tempfile.TemporaryDirectory() as cache:
        job = Job(samples, backend, Path(cache))
        if tool in ("gpusim", "batches", "cuda"):
            return run_cuda(job) if tool == "cuda" else run_gpusim(job, tool)
        problems = [f"{problem}={count}" for problem, count in samples.items()]
        command = [sys.executable, TOOLS / "timed.py", tool, backend, FIRST_SAMPLES, *problems]
        return results_of(command, job)


def is_installed(tool: str) -> bool:
    if tool == "cuda":
        return bool(shutil.which("nvcc"))
    return tool in ("gpusim", "batches") or bool(importlib.util.find_spec(tool))


def lines_of_code(problem: str, tool: str) -> int:
    """Without blank lines, comments and docstrings, but with the tool's shared file."""
    paths = [*(TOOLS / problem).glob(f"with_{tool}.*")]
    paths += [TOOLS / SHARED_SOURCES[tool]] if tool in SHARED_SOURCES else []
    lines = [line.strip() for path in paths for line in path.read_text().splitlines()]
    return sum(not re.match(r'$|# |//|--|""".+"""$', line) for line in lines)


def compare(problem: str, samples: int, runs: Mapping[str, Sequence[Result]]) -> list[Headline]:
    """Prints a problem's table. Only right answers make headlines."""
    rows = []
    right: dict[str, Result] = {}
    for tool, results in runs.items():
        own = [result for result in results if result.problem == problem]
        lines = lines_of_code(problem, tool)
        if lines and not own:
            rows.append([NAMES[tool], "", "", lines, "failed" if is_installed(tool) else "missing"])
        for result in sorted(own, key=lambda result: result.seconds):
            pull = largest_pull(problem, result.values, samples)
            verdict = f"{pull:.2f}" + ("" if pull < PULL_LIMIT else ", WRONG")
            name = f"{NAMES[tool]} {result.version}".strip()
            rows.append([name, samples / result.seconds, own[0].first_result, lines, verdict])
            if pull < PULL_LIMIT:
                right.setdefault(tool, result)
    ours = right.pop("gpusim", None)
    title = f"{TITLES[problem]}, {samples:.2g} samples"
    if ours and ours.kernel_seconds:
        title += f"; gpusim's kernel takes {ours.kernel_seconds / ours.seconds:.0%} of its time"
    print_table(title, ["tool", "samples/s", "first result, s", "lines", "largest pull"], rows)
    if not ours:
        return []
    line = Headline(TITLES[problem], ours.device, samples / ours.seconds, "samples/s")
    python = sorted(set(right) - {"cuda", "batches"}, key=lambda tool: right[tool].seconds)
    peers = [tool for tool in ["cuda", *python[:1]] if tool in right]
    ratios = [line._replace(peer=NAMES[t], peer_rate=samples / right[t].seconds) for t in peers]
    return ratios or [line]


def main(arguments: Sequence[str]) -> list[Headline]:
    parser = argparse.ArgumentParser(prog="bench tools", description=__doc__)
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--samples", type=float, help=f"rounded to a multiple of {FIRST_SAMPLES}")
    parser.add_argument("tools", nargs="*", default=list(NAMES))
    options = parser.parse_args(arguments)
    for tool in set(options.tools) - set(NAMES):
        parser.error(f"there is no tool '{tool}'; choose from {', '.join(NAMES)}")
    samples = SAMPLES
    if options.samples:
        batches = max(1, round(options.samples / FIRST_SAMPLES))
        samples = dict.fromkeys(SAMPLES, batches * FIRST_SAMPLES)
    runs = {
        tool: run_tool(tool, samples, options.backend) if is_installed(tool) else []
        for tool in options.tools
    }
    return [line for problem, count in samples.items() for line in compare(problem, count, runs)]
