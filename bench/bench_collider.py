"""Cross-sections to 0.1% and unweighted events, beside MadGraph's cross-sections.

Arguments choose among tops, jets and fermions. The path of NNPDF23_lo_as_0130_qed_0000.dat gives
the tops that real grid, in place of the tests' made-up one.
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from common import BENCH, ROOT, Headline, print_table, run_model

EVENTS = 10_000


class Case(NamedTuple):
    defines: Mapping[str, object]
    madgraph: str  # version 3.5.7, in pb


def cases(toy: Path, real: str | None) -> dict[str, Case]:
    tops = {"process": "p p > t t~ j", "sqrts": 13000, "min_pt": 20, "max_eta": 5}
    central = {"max_eta": 2.5, "min_delta_r": 0.4}
    jets = {"process": "p p > j j", "sqrts": 13000, "min_pt": 100, "pdf": toy}
    fermions = {"process": "e+ e- > mu+ mu- u u~", "sqrts": 500, "min_pt": 10}
    return {
        "tops": Case({**tops, "pdf": real}, "745.4 ± 2.1")
        if real
        else Case({**tops, "pdf": toy, "scale": 173}, "961.1 ± 3.0"),
        "jets": Case({**jets, **central}, "764300 ± 1600"),
        "fermions": Case({**fermions, **central}, "0.003904 ± 0.000009"),
    }


def measure(case: Case, folder: Path) -> tuple[str, list[object]]:
    model, defines = ROOT / "examples/process.lua", case.defines
    env = {**os.environ, "XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder)}
    first, run = (run_model(model, "--rtol", 1e-3, env=env, **defines) for _ in range(2))
    events = run_model(model, "-o", folder / "out", env=env, events=EVENTS, **defines)
    integral, seconds = run["results"]["integral"], run["seconds"]
    return run["device"], [
        defines["process"],
        Path(str(defines.get("pdf", ""))).stem,
        f"{integral['value']:.5g} ± {integral['stderr']:.2g}",
        case.madgraph,
        first["seconds"]["compile"],
        seconds["kernel"],
        seconds["total"],
        f"{events['results']['events']['efficiency']:.1%}",
        events["seconds"]["total"] - events["seconds"]["compile"],
    ]


def main(arguments: Sequence[str]) -> list[Headline]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        toy = ROOT / "tests/lua/toy_proton.lua"
        run_model(BENCH / "collider/toy_grid.lua", "-o", folder / "toy", toy=toy)
        real = next((word for word in arguments if word.endswith(".dat")), None)
        known = cases(folder / "toy/toy_0000.dat", real)
        chosen = [name for name in known if name in arguments] or list(known)
        runs = [measure(known[name], folder) for name in chosen]
    header = ["process", "densities", "pb", "MadGraph", "first compile, s", "kernels, s"]
    header += ["whole command, s", "efficiency", f"{EVENTS:,} events, s"]
    print_table(f"Cross-sections to 0.1% on {runs[0][0]}", header, [row for _, row in runs])
    return []
