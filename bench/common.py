"""What the benchmarks share: running models, building baselines and printing tables."""

import json
import subprocess
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
BUILD = ROOT / "build"


def output_of(command: Sequence[object], env: Optional[Mapping[str, str]] = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def run_model(
    path: Path, *flags: object, env: Optional[Mapping[str, str]] = None, **defines: object
) -> Any:
    """Runs a model on the GPU and returns its JSON. Keyword arguments become -D options."""
    options = [f"-D{name}={value}" for name, value in defines.items()]
    command = [BUILD / "gpusim-run", path, "--backend", "cuda", "--json", *flags, *options]
    return json.loads(output_of(command, env))


def build_baseline(source: Path, *flags: str) -> Path:
    """Compiles a hand-written CUDA program for the GPU of this machine."""
    program = BUILD / "bench" / source.stem
    program.parent.mkdir(exist_ok=True)
    output_of(["nvcc", "-O3", "-arch=native", *flags, source, "-o", program])
    return program


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown, as the manual has it."""
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
