"""Runs benchmarks on the GPU: run.py [NAME [ARGUMENTS...]]. Without a name it runs them all."""

import importlib
import sys

from common import BENCH


def main() -> None:
    names = sorted(path.stem[len("bench_") :] for path in BENCH.glob("bench_*.py"))
    chosen = sys.argv[1:2] or names
    if chosen[0] not in names:
        sys.exit(f"there is no benchmark '{chosen[0]}'; choose from {', '.join(names)}")
    for name in chosen:
        importlib.import_module(f"bench_{name}").main(sys.argv[2:])


if __name__ == "__main__":
    main()
