"""What the benchmarks share: running models, building baselines and printing tables."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
BUILD = ROOT / "build"


class Headline(NamedTuple):
    """A row of the table of all benchmarks."""

    name: str  # as in cases.py, if its ceiling comes from a profile
    device: str
    rate: float
    unit: str
    peer: str = ""  # ends in * if its rate is quoted
    peer_rate: float | None = None
    ceiling: tuple[float, str] | None = None
    kernel_rate: float | None = None  # where `rate` counts the host's time too


def output_of(
    command: Sequence[object], env: Mapping[str, str] | None = None, stderr: int | None = None
) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, env=env, stderr=stderr)


def run_model(
    path: Path, *flags: object, env: Mapping[str, str] | None = None, **defines: object
) -> Any:
    """Runs a model on the GPU and returns its JSON. Keyword arguments become -D options."""
    options = [f"-D{name}={value}" for name, value in defines.items()]
    command = [
        BUILD / "gpusim-run",
        path,
        "--backend",
        "cuda",
        "--json",
        "--untuned",
        *flags,
        *options,
    ]
    return json.loads(output_of(command, env))


def build_baseline(source: Path, *flags: str) -> Path:
    """Compiles a hand-written CUDA program for the GPU of this machine."""
    program = BUILD / "bench" / source.stem
    program.parent.mkdir(exist_ok=True)
    output_of(["nvcc", "-O3", "-arch=native", *flags, source, "-o", program])
    return program


def shown(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if 1e3 <= abs(cell) < 1e5:
        return f"{cell:,.0f}"
    return f"{cell:.2e}".replace("e+0", "e").replace("e+", "e") if cell >= 1e5 else f"{cell:.3g}"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown, as the manual has it."""
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = [shown(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
