"""Random reads of neighbouring voxels, in row-major order, in tiles and in Morton order."""

from collections.abc import Sequence

from common import BENCH, Headline, print_table, run_model


def main(_arguments: Sequence[str]) -> list[Headline]:
    run = run_model(BENCH / "layouts/volume.lua")
    results = run["results"]
    plain = results["aos"]["value"]
    rows = [[name, r["value"], r["value"] / plain, r["pull"]] for name, r in results.items()]
    header = ["layout", "samples/s", "against aos", "pull"]
    print_table(f"Trilinear interpolation in a 128 MiB volume on {run['device']}", header, rows)
    rate = results["morton"]["value"]
    return [Headline("Morton order", run["device"], rate, "samples/s", "row-major", plain)]
