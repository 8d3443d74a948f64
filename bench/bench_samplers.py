"""VEGAS and Sobol on the four benchmark integrands, in f64. peer_programs.py has the peers."""

from collections.abc import Sequence
from typing import Any

from common import BENCH, ROOT, Headline, print_table, run_model
from peer_programs import best_integrator


def measure(flags: Sequence[str], **defines: object) -> Any:
    model = ROOT / "examples/integrands.lua"
    run = run_model(BENCH / "accuracy.lua", *flags, model=model, env=None, **defines)
    return {"device": run["device"], **{key: got["value"] for key, got in run["results"].items()}}


def main(arguments: Sequence[str]) -> list[Headline]:
    costs, short_runs, lines = [], [], []
    for name in ["B1", "B2", "B3", "B4"]:
        peer_cost, peer_rate = best_integrator(name)
        # With VEGAS's warm-up, these make just under 2e8 and 2e9 evaluations.
        for sampler, samples in [("vegas", 1.855e8), ("strata", 1.84e8), ("sobol", 2e8)]:
            run = measure(arguments, f=name, sampler=sampler, samples=samples, seeds=40)
            error, times = run["error"] * 1e6, [run["seconds"] * 1e3, run["kernel_seconds"] * 1e3]
            cost = error**2 * times[0]
            costs.append([name, sampler, error, run["pull"], *times, cost, *peer_cost])
        run = measure(arguments, f=name, sampler="vegas", samples=8e5, seeds=101)
        short_runs.append(
            [name, run["evaluations"], run["seconds"] * 1e3, run["kernel_seconds"] * 1e3]
        )
        run = measure(arguments, f=name, sampler="vegas", samples=1.95e9, seeds=5)
        rate, in_kernels = (run["evaluations"] / run[key] for key in ("seconds", "kernel_seconds"))
        line = Headline(f"VEGAS {name}", run["device"], rate, "evaluations/s", *peer_rate)
        lines.append(line._replace(kernel_rate=in_kernels))
    header = ["integrand", "sampler", "true error × 1e6", "RMS pull", "ms", "in kernels", "cost"]
    print_table(f"2e8 evaluations on {run['device']}", [*header, "best peer", "its cost"], costs)
    print_table("Short warm runs", ["integrand", "evaluations", "ms", "in kernels"], short_runs)
    return lines
