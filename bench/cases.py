"""The GPU benchmarks, each at a size that takes a few hundredths of a second."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import BENCH, BUILD, ROOT

EXAMPLES = ROOT / "examples"
PHOTONS = {
    "cube60": 3e7,
    "cube60b": 2e7,
    "cube60planar": 2e7,
    "cube60slit": 2e7,
    "spherebox": 2e7,
    "skinvessel": 1e7,
    "head": 2e6,
}
SEGMENT_VALUES = 1 << 28
SEGMENT_LENGTHS = ["uniform 1..7", "uniform 1..255", "uniform 1..8191", "4 equal", "Pareto 1.1"]


class Case(NamedTuple):
    model: Path
    defines: Mapping[str, object]

    def arguments(self) -> list[object]:
        options = [f"-D{name}={value}" for name, value in self.defines.items()]
        return [BENCH / "case.lua", "--json", f"-Dmodel={self.model}", *options]

    def command(self, *flags: object) -> list[object]:
        return [BUILD / "gpusim-run", *self.arguments(), "--backend", "cuda", *flags]

    def report_command(self) -> list[object]:
        return [BUILD / "gpusimc", *self.arguments(), "--report"]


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


def segment_cases(folder: Path) -> dict[str, Case]:
    """Writes their offsets into the folder."""
    cases = {}
    for kind in SEGMENT_LENGTHS:
        for lanes in (1, 64):
            path = folder / f"{kind} {lanes}.npy"
            np.save(path, make_offsets(kind, SEGMENT_VALUES // lanes))
            name = f"sums, {kind}" + (", 64 lanes" if lanes > 1 else "")
            cases[name] = Case(BENCH / "segments/sums.lua", {"offsets": path, "lanes": lanes})
    return cases


def arithmetic_cases() -> dict[str, Case]:
    peak = BENCH / "plain/product_peak.lua"
    cases = {
        "B1, f32": Case(peak, {"real": "f32", "math": "fast", "samples": 2e9}),
        "B1, f64": Case(peak, {"samples": 2e9}),
        "histogram": Case(BENCH / "plain/histogram.lua", {"samples": 2e9}),
    }
    for name in ["B1", "B2", "B3", "B4"]:
        defines = {"f": name, "sampler": "vegas", "count": 1950000000}
        cases[f"VEGAS {name}"] = Case(EXAMPLES / "integrands.lua", defines)
    for name, count in PHOTONS.items():
        defines = {"input": EXAMPLES / f"mcx/{name}.json", "count": int(count)}
        cases[name] = Case(EXAMPLES / "mcx.lua", defines)
    for name, count in {"ee_mumu": 5e8, "gg_tt": 2e8, "gg_ttg": 8e6}.items():
        cases[name] = Case(EXAMPLES / f"{name}.lua", {"count": int(count)})
    references = os.environ.get("GPUSIM_REFERENCE_DIR")
    for method in ["prisms", "outward"] if references else []:
        defines = {"input": f"{references}/ase/cylindrical", "method": method, "rays": 1e5}
        cases[f"ASE {method}"] = Case(EXAMPLES / "hase.lua", defines)
    return cases
