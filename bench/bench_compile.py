"""The compiler's own time and memory: compile [shapes|refusals|box ...]. It needs no GPU."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import BENCH, BUILD, output_of, print_table

MODELS = BENCH / "compile"
SIZES = 100_000, 1_000_000
DIMENSIONS = 16, 32, 64, 100, 1000, 4096


class Cost(NamedTuple):
    seconds: float  # of processor time, with that of the programs that it starts
    megabytes: int
    messages: str


def cost_of(command: str, *words: object, status: int = 0) -> Cost:
    """Runs one of gpusim's commands with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as cache:
        process = subprocess.Popen(
            [BUILD / command, *map(str, words)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "XDG_CACHE_HOME": cache},
        )
        assert process.stderr
        messages = process.stderr.read()
        _, outcome, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(outcome)
    if process.returncode != status:
        sys.exit(f"{process.args!r} ended with status {process.returncode}:\n{messages}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 // 10**6, messages)


def functions_of(model: Path) -> list[str]:
    return re.findall(r"^function \w+\.(\w+)", model.read_text(), re.MULTILINE)


def count_operations(model: Path, *defines: str) -> int:
    ir = output_of([BUILD / "gpusimc", model, "--emit", "ir", "--after", "evaluate", *defines])
    joined: list[str] = re.findall(r"^ *(%\S+(?: %\S+)*) = (?:block|loop)", ir, re.MULTILINE)
    return ir.count("\n") + sum(names.count("%") for names in joined)


def shapes() -> None:
    model, rows = MODELS / "shapes.lua", []
    for shape in functions_of(model):
        # Shapes differ in the operations that a unit of size gives, and this evens that out.
        choice = f"-Dshape={shape}"
        scale = SIZES[0] / count_operations(model, choice, f"-Dsize={SIZES[0]}")
        row: list[object] = [shape]
        for size in SIZES:
            cost = cost_of(
                "gpusimc", model, "--emit", "kernel", choice, f"-Dsize={round(size * scale)}"
            )
            row += [cost.seconds, cost.megabytes]
        rows.append(row)
    header = [f"{size:,} operations: {unit}" for size in SIZES for unit in ("s", "MB")]
    print_table("From Lua to CUDA source", ["shape", *header], rows)


def refusals() -> None:
    model, rows = MODELS / "refusals.lua", []
    for case in functions_of(model):
        cost = cost_of("gpusimc", model, "--emit", "kernel", f"-Dcase={case}", status=1)
        message = cost.messages.partition(";")[0].removeprefix(f"{MODELS}/")
        rows.append([case, cost.seconds, cost.megabytes, message])
    print_table("Refusals", ["case", "s", "MB", "message"], rows)


def box() -> None:
    model, rows = MODELS / "wide_box.lua", []
    for dim in DIMENSIONS:
        on_cpu = cost_of("gpusim-run", model, "--backend", "cpu", f"-Ddim={dim}")
        on_gpu = cost_of("gpusimc", model, "--emit", "cubin", f"-Ddim={dim}")
        rows.append([dim, on_cpu.seconds, on_gpu.seconds])
    print_table("From Lua to machine code", ["dimensions", "C compiler: s", "NVRTC: s"], rows)


def main(arguments: list[str]) -> None:
    for part in (shapes, refusals, box):
        if not arguments or part.__name__ in arguments:
            part()
