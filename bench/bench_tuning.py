"""The default against what --tune finds. Arguments: [--seconds S] [--log FILE] [NAME...].

Most of a search goes into compiling, so the searches run side by side and take turns on the GPU.
Each winner is then timed against the default with nothing else running.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cases import Case, arithmetic_cases, segment_cases
from common import Headline, output_of, print_table


def search(cases: Mapping[str, Case], seconds: float, folder: Path) -> dict[str, Any]:
    turn = folder / "turn"
    os.mkfifo(turn)

    def tune(name: str) -> Any:
        command = cases[name].command("--tune", "--tune-time", seconds, f"-Dturn={turn}")
        return json.loads(output_of(command, cache(folder, name), stderr=subprocess.DEVNULL))

    with open(turn, "r+b", buffering=0) as pipe, ThreadPoolExecutor(os.cpu_count()) as pool:
        pipe.write(b"x")
        return dict(zip(cases, pool.map(tune, cases)))


def cache(folder: Path, name: str) -> Mapping[str, str]:
    """Cases that differ only in their data share a kernel, and would share its winner."""
    return {**os.environ, "XDG_CACHE_HOME": str(folder / name)}


def kernel_seconds(case: Case, env: Mapping[str, str], *flags: str) -> float:
    command = case.command("-Dtimed=true", "-Drepeats=1", *flags)
    run = json.loads(output_of(command, env, stderr=subprocess.DEVNULL))
    return float(run["results"]["seconds"]["value"])


def main(arguments: Sequence[str]) -> list[Headline]:
    parser = argparse.ArgumentParser(prog="bench tuning", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--log", type=Path, help="a JSON file for every candidate's time")
    parser.add_argument("names", nargs="*", help="parts of the cases' names")
    options = parser.parse_args(arguments)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = {**arithmetic_cases(), **segment_cases(folder)}
        parts = options.names or [""]
        cases = {name: case for name, case in cases.items() if any(p in name for p in parts)}
        searches = search(cases, options.seconds, folder)
        if options.log:
            options.log.write_text(json.dumps({n: run["tuning"] for n, run in searches.items()}))
        for name, run in searches.items():
            share, main_kernel = 1.0, run["tuning"][0]
            if any(kernel["speed"] > 1 for kernel in run["tuning"]):
                tuned = kernel_seconds(cases[name], cache(folder, name))
                share = tuned / kernel_seconds(cases[name], cache(folder, name), "--untuned")
            tried = len(main_kernel["candidates"])
            winner = f"`{main_kernel['winner']}`" if main_kernel["speed"] > 1 else "the default"
            rows.append(
                [name, f"{share:.0%}", f"{tried} of {tried + main_kernel['untried']}", winner]
            )
    header = ["benchmark", "default's speed over tuned", "candidates", "winner"]
    print_table(f"Tuning on {run['device']}", header, rows)
    return []
