"""Long runs: the cost of progress and checkpoints, two MPI ranks against one, and tenfold sizes.

Arguments: [--seconds S] [overhead|ranks|sizes ...]
The runs of `ranks` take four times S.
"""

import argparse
import json
import os
import pty
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from common import BENCH, BUILD, ROOT, print_table

PEAK, TISSUE = ROOT / "examples" / "02_peak.lua", BENCH / "tissue.lua"
DISC = ROOT / "examples" / "ase_disc.lua"
MODELS: dict[str, list[object]] = {
    "plain": [PEAK],
    "VEGAS": [ROOT / "examples" / "integrands.lua", "-Df=B2", "-Dsampler=vegas"],
    "photons, 60³ voxels": [TISSUE],
}
DEFAULT_INTERVAL = 60
RANKS_STRETCH = 4  # longer runs, in which MPI's start is as small a part as in real use
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURING = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class Run(NamedTuple):
    json: Any
    mebibytes: float

    @property
    def seconds(self) -> float:
        """All but compiling."""
        return float(self.json["seconds"]["total"] - self.json["seconds"]["compile"])

    @property
    def kernel_seconds(self) -> float:
        return float(self.json["seconds"]["kernel"])


def drain(terminal: int) -> None:
    try:
        while os.read(terminal, 4096):
            pass
    except OSError:  # the other end has closed
        os.close(terminal)


def run(*words: object, ranks: int = 0, on_terminal: bool = False) -> Run:
    command = [str(word) for word in (BUILD / "gpusim-run", "--json", *words)]
    if ranks:
        command = ["mpirun", "-n", str(ranks), *command, "--mpi"]
    device = None
    if on_terminal:
        terminal, device = pty.openpty()
        threading.Thread(target=drain, args=[terminal]).start()
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", MEASURING, *command],
            stdout=subprocess.PIPE,
            stderr=device,
            env={**os.environ, **AS_ROOT},
            check=False,
        )
    finally:
        if device is not None:
            os.close(device)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} has failed")
    output, kibibytes = done.stdout.rsplit(maxsplit=1)
    return Run(json.loads(output), int(kibibytes) / 1024)


def samples_for(seconds: float, *words: object) -> int:
    timed = run(*words, "--time", 0.4)
    return int(timed.json["samples"] / timed.kernel_seconds * seconds)


def overhead(backends: Sequence[str], seconds: float) -> None:
    rows = []
    for backend in backends:
        for name, model in MODELS.items():
            words = [*model, "--backend", backend]
            words += ["-n", samples_for(seconds, *words)]
            plain = run(*words)
            with tempfile.TemporaryDirectory() as folder:
                saved = Path(folder) / "saved"
                kept = run(*words, "--checkpoint", saved, "--checkpoint-every", 1, on_terminal=True)
                size = saved.stat().st_size / 2**20
            # The kernels' own noise would drown the difference of the totals.
            extra = (kept.seconds - kept.kernel_seconds) - (plain.seconds - plain.kernel_seconds)
            a_save = max(extra, 0) / (int(kept.kernel_seconds) + 1)
            rows.append(
                [backend, name, plain.seconds, kept.seconds, size, 1e3 * a_save]
                + [f"{a_save / DEFAULT_INTERVAL:.3%}"]
            )
    header = ["back end", "model", "plain, s", "bar and a save each second, s", "file, MiB"]
    header += ["host ms for each save", "at the default interval"]
    print_table("Progress and checkpoints", header, rows)


def two_ranks(seconds: float) -> None:
    rows = []
    for name, model in MODELS.items():
        words = [*model, "--backend", "cpu", "--threads", 1]
        start = run(*words, "-n", 2, ranks=2)
        words += ["-n", samples_for(seconds, *words)]
        one, two = run(*words), run(*words, ranks=2)
        rows.append([name, one.seconds, two.seconds, start.seconds, one.seconds / two.seconds])
    header = ["model", "one process, s", "two ranks, s", "of that, start and merge, s", "ratio"]
    print_table("MPI on the CPU, a thread for each rank", header, rows)


def sizes(backend: str, seconds: float) -> None:
    photons = samples_for(seconds / 10, TISSUE, "--backend", backend)
    samples = samples_for(seconds / 10, PEAK, "--backend", backend)
    rays = "-Drays=65536" if backend == "cuda" else "-Drays=32"
    finer_disc: list[object] = ["-Drings=17", "-Dplanes=10"]
    # Finer cells also make each path cross more of them, by the cube root of their number.
    cases: list[tuple[str, float, list[object], list[object]]] = [
        ("samples", 10, [PEAK, "-n", samples], ["-n", 10 * samples]),
        ("photons", 10, [TISSUE, "-n", photons], ["-n", 10 * photons]),
        ("voxels, 60³ to 129³", 10, [TISSUE, "-n", photons], ["-Dedge=129"]),
        ("prisms and points, 1,536 to 15,606", 10 ** (4 / 3), [DISC, rays], finer_disc),
    ]
    rows = []
    for name, work, words, changes in cases:
        both = [[*words, "--backend", backend], [*words, "--backend", backend, *changes]]
        for own in both:  # keeps the compiler's memory out of the figures
            run(*own, "--time", 0.001)
        usual, large = (run(*own) for own in both)
        rows.append(
            [name, float(work), usual.seconds, large.seconds, large.seconds / usual.seconds]
            + [f"{usual.mebibytes:.0f}", f"{large.mebibytes:.0f}"]
        )
    header = ["ten times the", "work", "usual, s", "large, s", "ratio", "usual, MiB", "large, MiB"]
    print_table(f"Time and the host's peak memory on {backend}", header, rows)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench long", description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.5)
    parser.add_argument("parts", nargs="*", default=["overhead", "ranks", "sizes"])
    options = parser.parse_args(arguments)
    best = run(PEAK, "-n", 1).json["backend"]
    if "overhead" in options.parts:
        overhead(list(dict.fromkeys([best, "cpu"])), options.seconds)
    if "ranks" in options.parts:
        two_ranks(RANKS_STRETCH * options.seconds)
    if "sizes" in options.parts:
        sizes(best, options.seconds)
