"""Runs benchmarks: run.py [NAME[,NAME...] [ARGUMENTS...]]. Without a name it runs them all."""

import importlib
import sys

from cases import arithmetic_cases
from ceilings import bottleneck
from common import BENCH, Headline, print_table


def ceiling_cells(line: Headline) -> list[object]:
    ceiling, case = line.ceiling, arithmetic_cases().get(line.name)
    found = bottleneck(case) if case else None
    if found:
        lanes = f", {found.lanes:.0f} lanes" if found.lanes < 31 else ""
        ceiling = (line.kernel_rate or line.rate) / found.share, found.unit + lanes
    return [ceiling[0], f"{line.rate / ceiling[0]:.0%}", ceiling[1]] if ceiling else ["", "", ""]


def summary_row(bench: str, line: Headline) -> list[object]:
    peer = [line.peer, line.peer_rate, line.rate / line.peer_rate] if line.peer_rate else [""] * 3
    card = line.device.removeprefix("NVIDIA ")
    return [line.name, line.unit, line.rate, *peer, *ceiling_cells(line), card, f"`{bench}`"]


def main() -> None:
    names = sorted(path.stem[len("bench_") :] for path in BENCH.glob("bench_*.py"))
    chosen = sys.argv[1].split(",") if sys.argv[1:] else names
    for name in set(chosen) - set(names):
        sys.exit(f"there is no benchmark '{name}'; choose from {', '.join(names)}")
    lines = [
        (name, line)
        for name in chosen
        for line in importlib.import_module(f"bench_{name}").main(sys.argv[2:]) or []
    ]
    header = ["benchmark", "unit", "gpusim", "peer", "its rate", "ratio", "ceiling", "reached"]
    header += ["bound by", "card", "`./dev bench`"]
    if lines:
        print_table("All benchmarks", header, [summary_row(*each) for each in lines])


if __name__ == "__main__":
    main()
