"""Starts the commands that a wheel holds. It is outside the package, which would import NumPy."""

import os
import signal
import sys


def _start(name: str) -> None:
    os.environ.setdefault("GPUSIM_PYTHON", sys.executable)  # for --plot
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "gpusim", "bin", name)
    os.execv(program, [program, *sys.argv[1:]])


def run() -> None:
    _start("gpusim-run")


def mcx() -> None:
    _start("gpusim-mcx")


def compile() -> None:
    _start("gpusimc")
