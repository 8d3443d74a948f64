"""How near a kernel comes to the limits of the GPU, by Nsight Compute's counters."""

import csv
import json
import shutil
import subprocess
from typing import NamedTuple

from cases import Case
from common import output_of

PEAK = ".avg.pct_of_peak_sustained_elapsed"
UNITS = {
    f"sm__inst_issued{PEAK}": "instruction issue",
    f"sm__pipe_alu_cycles_active{PEAK}": "integer ALU",
    f"sm__pipe_fmaheavy_cycles_active{PEAK}": "integer multiplier",
    f"sm__pipe_fp64_cycles_active{PEAK}": "f64 pipe",
    f"l1tex__data_pipe_lsu_wavefronts{PEAK}": "L1 and shared memory",
    f"lts__t_tag_requests{PEAK}": "L2 requests",
    f"dram__throughput{PEAK}": "memory bandwidth",
}
TIME = "gpu__time_duration.sum"
LANES = "smsp__thread_inst_executed_per_inst_executed.ratio"
LAUNCHES = 6  # enough to get past those that probe a kernel's speed


class Bottleneck(NamedTuple):
    unit: str
    share: float  # of that unit's peak
    lanes: float  # active, of 32


def bottleneck(case: Case) -> Bottleneck | None:
    """The busiest unit in the main kernel's longest launch; None without Nsight Compute."""
    if not shutil.which("ncu"):
        return None
    report = output_of(case.report_command(), stderr=subprocess.DEVNULL)
    profiler = ["ncu", "--csv", "--page", "raw", "--print-units", "base", "--clock-control", "none"]
    profiler += ["--kernel-name", json.loads(report)["kernels"][0]["name"]]
    profiler += ["--launch-count", str(LAUNCHES), "--metrics", ",".join([*UNITS, TIME, LANES])]
    log = output_of([*profiler, *case.command("--untuned")], stderr=subprocess.DEVNULL)
    table = csv.DictReader(line for line in log.splitlines() if line.startswith('"'))
    launches = [
        {key: float(row[key].replace(",", "")) for key in [*UNITS, TIME, LANES]}
        for row in table
        if row["ID"]
    ]
    longest = max(launches, key=lambda launch: launch[TIME])
    busiest = max(UNITS, key=lambda metric: longest[metric])
    return Bottleneck(UNITS[busiest], longest[busiest] / 100, longest[LANES])
