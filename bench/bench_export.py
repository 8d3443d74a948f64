"""Exported models, built by nvcc, beside gpusim-run."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import BENCH, BUILD, ROOT, output_of, print_table, run_model

TIMED = BENCH / "exported.lua"
SAMPLES = {
    "examples/01_pi.lua": 10**10,
    "bench/plain/histogram.lua": 10**10,
    "examples/04_neutron_slab.lua": 10**9,
    "bench/tissue.lua": 10**7,
    "examples/gg_tt.lua": 10**9,
}


def build(model: str) -> Path:
    folder = BUILD / "bench/export" / Path(model).stem
    folder.mkdir(parents=True, exist_ok=True)
    source, header, program = folder / "model.cu", folder / "model.h", folder / "timed"
    capability = output_of(["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"])
    arch = "sm_" + capability.split()[0].replace(".", "")
    options = [f"-Dmodel={ROOT / model}", f"-Dsamples={SAMPLES[model]}", "--untuned"]
    outputs = ["--arch", arch, "--prefix", "model", "-o", source, "--header", header]
    output_of([BUILD / "gpusimc", TIMED, *options, *outputs])
    nvcc = header.read_text().splitlines()[1].removeprefix("// Compile with:").split()
    output_of([*nvcc, f"-I{folder}", source, BENCH / "export/timed.cu", "-o", program])
    return program


def main(arguments: Sequence[str]) -> None:
    with ThreadPoolExecutor() as pool:
        programs = dict(zip(SAMPLES, pool.map(build, SAMPLES)))
    rows, device = [], ""
    for model, program in programs.items():
        run = run_model(TIMED, *arguments, env=None, model=ROOT / model, samples=SAMPLES[model])
        seconds, exported = run["results"]["seconds"]["value"], float(output_of([program]))
        ratio, device = f"{exported / seconds:.3f}", run["device"]
        rows.append([f"`{model}`", float(SAMPLES[model]), 1e3 * seconds, 1e3 * exported, ratio])
    header = ["model", "samples", "`gpusim-run`, ms", "exported, ms", "ratio"]
    print_table(f"Exported models on the {device}", header, rows)
