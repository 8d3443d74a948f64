"""Segmented sums of 2^28 f32 values, beside CUB's DeviceSegmentedReduce and a device copy."""

import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cases import SEGMENT_LENGTHS, SEGMENT_VALUES, Case, segment_cases
from common import BENCH, Headline, build_baseline, output_of, run_model


def gigabytes(segments: int, lanes: int) -> float:
    """Data, masks, offsets and output. gpusim writes an f64 total and a byte for `present`."""
    return ((4 if lanes == 1 else 5) * SEGMENT_VALUES + 4 * segments + 9 * segments * lanes) / 1e9


def measure(case: Case, flags: Sequence[str]) -> Any:
    run = run_model(BENCH / "segments.lua", *flags, env=None, model=case.model, **case.defines)
    results = {name: result["value"] for name, result in run["results"].items()}
    if results["total"] != results["expected"]:
        raise RuntimeError(f"wrong sums for {case.defines}: {results}")
    segments = len(np.load(str(case.defines["offsets"]), mmap_mode="r")) - 1
    size = gigabytes(segments, int(str(case.defines["lanes"])))
    return {**results, "device": run["device"], "gigabytes": size}


def main(arguments: Sequence[str]) -> list[Headline]:
    names = [f"sums, {kind}" for kind in SEGMENT_LENGTHS]  # of one lane, which CUB can do
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = segment_cases(folder)
        runs = {name: measure(case, arguments) for name, case in cases.items()}
        for name in names:
            np.load(str(cases[name].defines["offsets"])).tofile(folder / name)
        peers = build_baseline(BENCH / "segments/peers.cu")
        peer = json.loads(output_of([peers, *(folder / name for name in names)]))
    copy, cubs = 8 * SEGMENT_VALUES / 1e9 / peer["copy_seconds"], dict(zip(names, peer["cub"]))
    lines = []
    for name, run in runs.items():
        cub = cubs.get(name)
        if cub and not math.isclose(cub["total"], run["total"], rel_tol=1e-3):
            raise RuntimeError(f"CUB's sums differ for {name}")
        size = run["gigabytes"]
        peer_rate, ceiling = cub and size / cub["seconds"], (copy, "a device copy")
        lines.append(
            Headline(name, run["device"], size / run["seconds"], "GB/s", "CUB", peer_rate, ceiling)
        )
    return lines
