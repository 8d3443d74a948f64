"""MCX's benchmarks at 1e8 photons with the volume on, beside MCX itself.

Arguments: [--mcx BINARY] [--repeats N] [NAME...]. Without a binary, MCX is the pmcx package, if it
is installed; its first run waits a minute or more for the driver to compile it.
"""

import argparse
import importlib
import importlib.util
import json
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cases import PHOTONS
from common import BENCH, BUILD, ROOT, Headline, output_of, print_table, run_model

INPUTS = ROOT / "examples" / "mcx"


class Run(NamedTuple):
    photons_per_ms: float
    absorbed: float


def run_binary(binary: Path, path: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        log = output_of([binary, "-f", path, "-F", "mc2", "--root", folder])
    log = re.sub(r"\x1b\[[0-9;]*m", "", log)
    speed = re.search(r"([0-9.]+) photon/ms", log)
    absorbed = re.search(r"absorbed: *([0-9.]+)%", log)
    if not speed or not absorbed:
        raise RuntimeError(f"{binary} printed no speed or no absorbed fraction:\n{log}")
    return Run(float(speed[1]), float(absorbed[1]) / 100)


def run_pmcx(path: Path) -> Run:
    given = json.loads(path.read_text())
    session, domain, optode = given["Session"], given["Domain"], given["Optode"]
    settings = {
        "nphoton": session["Photons"],
        "seed": session["RNGSeed"],
        "isreflect": int(session["DoMismatch"]),
        "issavedet": int(session["DoPartialPath"]),
        "outputtype": "fluence",
        "tstart": given["Forward"]["T0"],
        "tend": given["Forward"]["T1"],
        "tstep": given["Forward"]["Dt"],
        "vol": np.ones(domain["Dim"], dtype=np.uint8),
        "shapes": json.dumps({"Shapes": given["Shapes"]}),
        "unitinmm": float(domain["LengthUnit"]),
        "issrcfrom0": domain["OriginType"],
        "prop": [[medium[key] for key in ("mua", "mus", "g", "n")] for medium in domain["Media"]],
    }
    settings.update({"src" + key.lower(): value for key, value in optode["Source"].items()})
    if "Detector" in optode:
        settings["detpos"] = [[*detector["Pos"], detector["R"]] for detector in optode["Detector"]]
    facts = importlib.import_module("pmcx").run(settings)["stat"]
    return Run(session["Photons"] / facts["runtime"], facts["energyabs"] / facts["energytot"])


def run_mcx(binary: Path | None, path: Path, repeats: int) -> Run | None:
    if not binary and not importlib.util.find_spec("pmcx"):
        return None
    runs = [run_binary(binary, path) if binary else run_pmcx(path) for _ in range(repeats)]
    return Run(statistics.median(run.photons_per_ms for run in runs), runs[0].absorbed)


def registers(path: Path) -> Any:
    command = [BUILD / "gpusimc", ROOT / "examples" / "mcx.lua", f"-Dinput={path}"]
    return json.loads(output_of([*command, "--report", "--json"]))["kernels"][0]["registers"]


def main(arguments: Sequence[str]) -> list[Headline]:
    parser = argparse.ArgumentParser(prog="bench photon", description=__doc__)
    parser.add_argument("--mcx", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("names", nargs="*", default=list(PHOTONS))
    options = parser.parse_args(arguments)
    rows, lines = [], []
    for name in options.names:
        path = INPUTS / f"{name}.json"
        run = run_model(BENCH / "photon.lua", input=path, repeats=options.repeats)
        results = {key: result["value"] for key, result in run["results"].items()}
        mcx = run_mcx(options.mcx, path, options.repeats)
        speed, peer = (
            results["samples"] / results["seconds"],
            1e3 * mcx.photons_per_ms if mcx else None,
        )
        lines.append(Headline(name, run["device"], speed, "photons/s", "MCX", peer))
        absorbed = [f"{results['absorbed']:.3%}", f"{mcx.absorbed:.3%}" if mcx else "-"]
        rows.append([name, *absorbed, registers(path), results["load_seconds"]])
    header = ["input", "absorbed", "MCX", "registers", "load, s"]
    print_table(f"Photon transport on {run['device']}", header, rows)
    return lines
