"""gpusim.mcx beside pmcx: bench_mcx.py [sweep] [compare [CASE...]]. By default the sweep.

pmcx must be importable (pip install pmcx); without it only gpusim's times are shown.
"""

import importlib.util
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from common import BENCH, BUILD, Headline, output_of, print_table

PHOTONS, VALUES = 1e6, 100
VARIABLES = {
    **os.environ,
    "PYTHONPATH": os.pathsep.join([str(BUILD / "python"), os.environ.get("PYTHONPATH", "")]),
}


def timed_sweep(module: str, **variables: str) -> Any:
    """In a process of its own, so that the start of CUDA and all compilation count."""
    command = [sys.executable, BENCH / "mcx/sweep.py", module, PHOTONS, VALUES]
    with tempfile.TemporaryFile() as log:  # pmcx prints as it goes
        printed = output_of(command, {**VARIABLES, **variables}, log.fileno())
    return json.loads(printed.splitlines()[-1])


def sweep() -> list[Headline]:
    with tempfile.TemporaryDirectory() as cache:
        runs = {
            "gpusim, empty cache": timed_sweep("gpusim.mcx", XDG_CACHE_HOME=cache),
            "gpusim, again": timed_sweep("gpusim.mcx", XDG_CACHE_HOME=cache),
        }
        if importlib.util.find_spec("pmcx"):
            runs["pmcx, empty cache"] = timed_sweep("pmcx", CUDA_CACHE_PATH=cache)
            runs["pmcx, again"] = timed_sweep("pmcx", CUDA_CACHE_PATH=cache)
    header = ["", "whole sweep, s", "first call, s", "later calls, ms", "of which kernel, ms"]
    rows = [[name, *run.values()] for name, run in runs.items()]
    print_table(f"{VALUES} values of mua at {PHOTONS:.0e} photons", [*header, "absorbed"], rows)
    return []


def main(arguments: Sequence[str]) -> list[Headline]:
    if "compare" not in arguments:
        return sweep()
    cases = arguments[arguments.index("compare") + 1 :]
    print(output_of([sys.executable, BENCH / "mcx/compare.py", *cases], VARIABLES))
    return sweep() if "sweep" in arguments else []


if __name__ == "__main__":
    main(sys.argv[1:])
