"""Each distribution beside cuRAND's device functions and CuPy, in draws a second."""

import importlib.util
import json
import sys
from collections import defaultdict
from collections.abc import Sequence

from common import BENCH, Headline, build_baseline, output_of, print_table, run_model

FOLDER = BENCH / "distributions"
# Each with its mean, which shows that the timed kernel draws what it should.
CASES = {
    "uniform 1 3": 2,
    "normal 1 2": 1,
    "lognormal -0.5 1": 1,
    "exponential 2": 2,
    "gamma 0.5 1": 0.5,
    "gamma 5 1": 5,
    "beta 2 6": 0.25,
    "student_t 5": 0,
    "poisson 0.5": 0.5,
    "poisson 10": 10,
    "poisson 100": 100,
    "poisson 1e6": 1e6,
    "binomial 20 0.3": 6,
    "binomial 1e6 0.3": 3e5,
    "bernoulli 0.3": 0.3,
    "discrete": 66667,
}
PEERS = {"philox": "cuRAND, Philox", "xorwow": "cuRAND, XORWOW", "cupy": "CuPy"}


def peer_rates() -> dict[tuple[str, str], dict[str, float]]:
    lines = output_of([build_baseline(FOLDER / "with_curand.cu"), *CASES])
    if importlib.util.find_spec("cupy"):
        lines += output_of([sys.executable, FOLDER / "with_cupy.py", *CASES])
    rates: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for found in map(json.loads, lines.splitlines()):
        rates[found.pop("case"), found.pop("real")].update(found)
    return rates


def main(arguments: Sequence[str]) -> list[Headline]:
    peers, lines = peer_rates(), []
    for real in ("f32", "f64"):
        run = run_model(FOLDER / "draws.lua", *arguments, real=real, only=",".join(CASES))
        rows = []
        for case, mean in CASES.items():
            own, rates = run["results"][case], peers[case, real]
            if abs(own["mean"] - mean) > 1e-3 * max(mean, 1):
                sys.exit(f"{case} in {real} has the mean {own['mean']}, not {mean}")
            best = max(rates, key=rates.__getitem__, default="")
            ratio = own["philox7"] / rates[best] if best else ""
            rows.append(
                [
                    case,
                    own["philox7"],
                    own["xoshiro"],
                    *(rates.get(peer, "") for peer in PEERS),
                    ratio,
                ]
            )
            if case == "gamma 5 1":
                line = Headline(f"gamma, {real}", run["device"], own["philox7"], "draws/s")
                lines.append(line._replace(peer=PEERS.get(best, ""), peer_rate=rates.get(best)))
        header = ["draw", "gpusim", "with xoshiro", *PEERS.values(), "default over the best peer"]
        print_table(f"Draws a second in {real} on {run['device']}", header, rows)
    return lines
