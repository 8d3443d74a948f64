"""The published Yb:YAG amplifier from pump to gain: ./dev bench laser [SEEDS].

It takes mesh and spectra from $GPUSIM_REFERENCE_DIR/ase/cylindrical. HASEonGPU runs beside it if
peer_programs.py has built it in $GPUSIM_PEERS.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import BENCH, ROOT, Headline, print_table, run_model
from numpy.typing import NDArray
from peer_programs import printed_by

Floats = NDArray[np.float64]
AMPLIFIER, STEPS, AT_1_MS = BENCH / "laser/amplifier.lua", 150, 50
FINE = {"rings": 36, "rays": 128}  # 147,889 sample points
PEER_DENSITY, PEAK_EMISSION, PEAK_ABSORPTION = 2.776e20, 2.4778e-20, 1.1599e-21
FROZEN = "frozen-phi-ase-runge-kutta-4"
# The integrator, the least and the most rays of a step, and the pump's rays.
PEER_SETTINGS = {
    "as shipped": (FROZEN, 10**4, 10**6, 50000),
    "1e5 rays": (FROZEN, 10**5, 10**5, 10000),
    "1e4 rays": (FROZEN, 10**4, 10**4, 10000),
}
HEADER = ["run", "process, s", "G at 1 ms", "its mean error", "rms of the worst error"]


class Trial(NamedTuple):
    seconds: float  # of the whole process
    gains: Floats  # a row for each seed

    def error(self, truth: Floats) -> float:
        """Each run's greatest relative error at any time, as a root mean square over the seeds."""
        return float(np.sqrt(np.mean(np.abs(self.gains / truth - 1).max(axis=1) ** 2)))

    def row(self, name: str, truth: Floats) -> list[object]:
        gain = float(self.gains[:, AT_1_MS].mean())
        mean_error = f"{gain / truth[AT_1_MS] - 1:+.2%}"
        return [name, self.seconds, f"{gain:.4f}", mean_error, f"{self.error(truth):.2%}"]


def timed(seeds: int, run: Callable[[int], Callable[[], Floats] | None]) -> Trial:
    """`run` runs a process, and returns what reads its gain, or None to leave that seed out."""
    seconds, gains = [], []
    for seed in range(1, seeds + 1):
        start = time.perf_counter()
        if read := run(seed):
            seconds.append(time.perf_counter() - start)
            gains.append(read())
    return Trial(statistics.median(seconds or [np.nan]), np.array(gains))


def ours(model: Path, seeds: int, **defines: object) -> Trial:
    def run(seed: int) -> Callable[[], Floats]:
        output = run_model(model, "--seed", seed, env=None, **defines)
        return lambda: np.array(output["results"]["gain"]["value"])

    return timed(seeds, run)


def axis_lengths(mesh_file: Path) -> Floats:
    """Of the z axis in each tetrahedron of a VTK text file, as a mean over lines around it."""
    words = mesh_file.read_text().split()
    at = words.index("POINTS")
    points = np.array(words[at + 3 :][: 3 * int(words[at + 1])], float).reshape(-1, 3)
    at = words.index("CELLS")
    cells = np.array(words[at + 3 :][: int(words[at + 2])], int).reshape(-1, 5)[:, 1:]
    # A cell's barycentric coordinates are this matrix times (x, y, z, 1).
    matrices = np.linalg.inv(np.dstack([points[cells], np.ones(cells.shape)]).transpose(0, 2, 1))
    lengths, slopes = np.zeros(len(cells)), matrices[..., 2]
    for angle in (np.arange(8) + 0.5) * np.pi / 4:
        starts = matrices @ np.array([1e-7 * np.cos(angle), 1e-7 * np.sin(angle), 0, 1])
        crossings = -starts / np.where(slopes == 0, 1e-100, slopes)
        enters = np.where(slopes >= 0, crossings, -np.inf).max(axis=1)
        leaves = np.where(slopes < 0, crossings, np.inf).min(axis=1)
        lengths += np.maximum(leaves - enters, 0) / 8
    return lengths


def theirs(example: Path, seeds: int, settings: Sequence[object]) -> Trial:
    lengths = axis_lengths(example / "data/ptTet4.vtk")
    with tempfile.NamedTemporaryFile() as file:

        def read() -> Floats:
            excited = np.append(0, np.fromfile(file.name).reshape(STEPS, -1) @ lengths)
            gain = (PEAK_EMISSION + PEAK_ABSORPTION) * excited - PEAK_ABSORPTION * lengths.sum()
            return np.asarray(np.exp(PEER_DENSITY * gain))

        def run(seed: int) -> Callable[[], Floats] | None:
            """With some seeds it gives up on drawing the pump's rays."""
            return read if printed_by("haseongpu", example, file.name, *settings, seed) else None

        return timed(seeds, run)


def beside_peer(example: Path, folder: Path, seeds: int) -> tuple[Trial, Trial] | None:
    """Our quickest run as accurate as the peer's best, and the peer's quickest near that."""
    truth = ours(AMPLIFIER, 1, input=folder, as_peer="true", **FINE).gains[0]
    mesh = example / "data/ptTet4.vtk"
    own = {
        f"gpusim, {rays} a cell": ours(
            AMPLIFIER, seeds, input=folder, as_peer="true", mesh=mesh, rays=rays
        )
        for rays in (1, 8)
    }
    peer = {}
    for name, settings in PEER_SETTINGS.items():
        if len((trial := theirs(example, seeds, settings)).gains):
            peer[f"HASEonGPU, {name}"] = trial
        else:
            print(f"laser: HASEonGPU, {name}, has failed with every seed")
    rows = [trial.row(name, truth) for name, trial in (own | peer).items()]
    print_table("HASEonGPU's example, on its 21,924 tetrahedra and with its physics", HEADER, rows)
    if not peer:
        return None
    best = min(trial.error(truth) for trial in peer.values())
    ours_enough = [trial for trial in own.values() if trial.error(truth) <= best]
    theirs_near = [trial for trial in peer.values() if trial.error(truth) <= 1.25 * best]
    return min(ours_enough or own.values()), min(theirs_near)


def main(arguments: Sequence[str]) -> list[Headline]:
    references = os.environ.get("GPUSIM_REFERENCE_DIR")
    if not references:
        print("laser: skipped; set GPUSIM_REFERENCE_DIR")
        return []
    folder, seeds = Path(references, "ase/cylindrical"), int(arguments[0]) if arguments else 5
    example = ROOT / "examples/laser.lua"
    device = run_model(example, env=None, input=folder)["device"]  # which fills the cache
    truth = ours(AMPLIFIER, 1, input=folder, **FINE).gains[0]
    trials = {rays: ours(example, seeds, input=folder, rays=rays) for rays in (32, 1024)}
    rows = [trial.row(f"{rays} rays a point", truth) for rays, trial in trials.items()]
    print_table(f"The published amplifier on {device}, against a fine mesh", HEADER, rows)
    lines = [Headline("laser, prisms", device, STEPS / trials[32].seconds, "steps/s")]

    peer_example = Path(os.environ.get("GPUSIM_PEERS", ""), "haseongpu_example")
    has_peer = "GPUSIM_PEERS" in os.environ and peer_example.exists()
    if has_peer and (pair := beside_peer(peer_example.resolve(), folder, seeds)):
        own, peer = pair
        rates = STEPS / own.seconds, STEPS / peer.seconds
        lines.append(
            Headline("laser, tetrahedra", device, rates[0], "steps/s", "HASEonGPU", rates[1])
        )
    return lines
