"""Segmented sums of 2^28 f32 values, beside CUB's DeviceSegmentedReduce and a device copy."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from common import BENCH, build_baseline, output_of, print_table, run_model

VALUES = 1 << 28
LENGTHS = ["uniform 1..7", "uniform 1..255", "uniform 1..8191", "4 equal", "Pareto 1.1"]


def make_offsets(kind: str, rows: int) -> Any:
    rng = np.random.default_rng(1)
    if kind == "4 equal":
        lengths = np.full(4, rows // 4)
    elif kind == "Pareto 1.1":
        lengths = np.minimum(rng.pareto(1.1, rows // 4) + 1, rows).astype(np.int64)
    else:
        longest = int(kind.split("..")[1])
        lengths = rng.integers(1, longest + 1, rows * 21 // 10 // longest + 100)
    ends = np.cumsum(lengths)
    return np.concatenate([[0], ends[ends < rows], [rows]]).astype(np.int32)


def gigabytes(segments: int, lanes: int) -> float:
    """Data, masks, offsets and output. gpusim writes an f64 total and a byte for `present`."""
    return ((4 if lanes == 1 else 5) * VALUES + 4 * segments + 9 * segments * lanes) / 1e9


def measure(kind: str, lanes: int, folder: Path, flags: Sequence[str]) -> tuple[float, Any]:
    offsets = make_offsets(kind, VALUES // lanes)
    np.save(folder / "offsets.npy", offsets)
    if lanes == 1:
        offsets.tofile(folder / kind)
    run = run_model(BENCH / "segments.lua", *flags, offsets=folder / "offsets.npy", lanes=lanes)
    if run["results"]["total"]["value"] != run["results"]["expected"]["value"]:
        raise RuntimeError(f"wrong sums for {kind} with {lanes} lanes: {run['results']}")
    return gigabytes(len(offsets) - 1, lanes), run


def main(arguments: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = [[measure(kind, lanes, folder, arguments) for lanes in (1, 64)] for kind in LENGTHS]
        peers = build_baseline(BENCH / "segments/peers.cu")
        peer = json.loads(output_of([peers, *(folder / kind for kind in LENGTHS)]))
    copy = 8 * VALUES / 1e9 / peer["copy_seconds"]
    rows = []
    for kind, pair, cub in zip(LENGTHS, runs, peer["cub"]):
        run = pair[0][1]
        if not math.isclose(cub["total"], run["results"]["total"]["value"], rel_tol=1e-3):
            raise RuntimeError(f"CUB's sums differ for {kind}")
        row: list[object] = [kind]
        for size, each in pair:
            seconds = each["results"]["seconds"]["value"]
            row += [seconds * 1e3, f"{size / seconds:,.0f} ({size / seconds / copy:.0%})"]
        speed_up = cub["seconds"] / run["results"]["seconds"]["value"]
        rows.append([*row, cub["seconds"] * 1e3, speed_up])
    title = f"Segmented sums on {run['device']}, where a device copy moves {copy:,.0f} GB/s"
    header = ["lengths", "1 lane, ms", "GB/s", "64 masked, ms", "GB/s", "CUB, ms", "speed-up"]
    print_table(title, header, rows)
