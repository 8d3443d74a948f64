"""Loads meshes of a million tetrahedra and walks them. Arguments are further mesh files."""

import time
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import BENCH, BUILD, Headline, output_of, print_table, run_model

CUBES = 55  # along each side, which makes 998,250 cells
FOLDER, MODEL = BUILD / "bench/mesh", BENCH / "mesh/walk.lua"
METHODS = {"f32": "f32", "f64": "f64", "tally": "f32, adding to each cell", "planes": "four planes"}


class Mesh(NamedTuple):
    points: Any
    cells: Any  # from 0


def distorted_cube(is_shuffled: bool) -> Mesh:
    """The unit cube, with its inner points moved at random."""
    rng, side = np.random.default_rng(1), CUBES + 1
    grid = np.indices((side, side, side)).reshape(3, -1).T
    is_inner = (grid > 0) & (grid < CUBES)
    points = (grid + is_inner * rng.uniform(-0.15, 0.15, grid.shape)) / CUBES
    paths = np.array([np.cumsum([0, *steps]) for steps in permutations([1, side, side**2])])
    cells = (np.flatnonzero((grid < CUBES).all(axis=1))[:, None, None] + paths).reshape(-1, 4)
    if not is_shuffled:
        return Mesh(points, cells)
    order = rng.permutation(len(points))
    return Mesh(points[order], rng.permutation(np.argsort(order)[cells]))


def as_text(rows: Any, row_format: str) -> bytes:
    return ((row_format + "\n") * len(rows) % tuple(rows.ravel().tolist())).encode()


def write_gmsh(path: Path, mesh: Mesh, version: str, is_binary: bool = False) -> None:
    points, cells = len(mesh.points), len(mesh.cells)
    node_tags, tags = np.arange(1, points + 1), np.arange(1, cells + 1)
    rows = np.column_stack([tags, mesh.cells + 1])

    def header(count: int, kind: int) -> bytes:
        if not is_binary:
            return f"1 {count} 1 {count}\n3 1 {kind} {count}\n".encode()
        parts = [([1, count, 1, count], "u8"), ([3, 1, kind], "i4"), ([count], "u8")]
        return b"".join(np.array(values, dtype).tobytes() for values, dtype in parts)

    if version == "2.2":
        numbered = np.column_stack([node_tags, mesh.points])
        nodes = b"%d\n" % points + as_text(numbered, "%d %.16g %.16g %.16g")
        elements = b"%d\n" % cells + as_text(rows, "%d 4 2 1 1 %d %d %d %d")
    elif is_binary:
        nodes = header(points, 0) + node_tags.tobytes() + mesh.points.tobytes() + b"\n"
        elements = header(cells, 4) + rows.tobytes() + b"\n"
    else:
        nodes = header(points, 0) + as_text(node_tags, "%d")
        nodes += as_text(mesh.points, "%.16g %.16g %.16g")
        elements = header(cells, 4) + as_text(rows, "%d %d %d %d %d")
    form = f"{version} {is_binary:d} 8\n".encode() + (np.int32(1).tobytes() + b"\n") * is_binary
    sections = {b"MeshFormat": form, b"Nodes": nodes, b"Elements": elements}
    path.write_bytes(b"".join(b"$%s\n%s$End%s\n" % (n, body, n) for n, body in sections.items()))


def load(path: Path, *flags: str) -> float:
    """The wall time of a command that reads and checks the mesh, and runs no kernel."""
    start = time.perf_counter()
    output_of(
        [BUILD / "gpusim-run", MODEL, "--backend", "lua", f"-Dmesh={path}", "-Dmethods=", *flags]
    )
    return time.perf_counter() - start


def prepare() -> list[Path]:
    """Writes the files once. The first is in the cells' natural order, and the last shuffled."""
    names = ["4.1 text.msh", "4.1 binary.msh", "2.2 text.msh", "base64.vtu", "4.1 shuffled.msh"]
    paths = [FOLDER / name for name in names]
    if not paths[-1].exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        ordered = distorted_cube(False)
        write_gmsh(paths[0], ordered, "4.1")
        write_gmsh(paths[1], ordered, "4.1", True)
        write_gmsh(paths[2], ordered, "2.2")
        load(paths[1], f"-Dcopy={paths[3]}")
        write_gmsh(paths[4], distorted_cube(True), "4.1")
    return paths


def main(arguments: Sequence[str]) -> list[Headline]:
    paths, given = prepare(), [Path(argument) for argument in arguments]
    runs = {path.name: run_model(MODEL, mesh=path) for path in [paths[0], paths[-1], *given]}
    first = runs[paths[0].name]
    rows = [
        [name, label, *(run["results"][method][key] for key in ("rate", "chord", "hung"))]
        for name, run in runs.items()
        for method, label in METHODS.items()
    ]
    header = ["mesh", "walk", "cells/s", "mean path", "rays that hung"]
    print_table(f"Rays to the surface on {first['device']}", header, rows)
    loads = [[path.name, path.stat().st_size / 2**20, load(path)] for path in paths + given]
    print_table("Reading and checking a mesh", ["file", "MiB", "s"], loads)
    rate, plain = (first["results"][method]["rate"] for method in ("f32", "planes"))
    return [Headline("mesh walk", first["device"], rate, "cells/s", "four planes", plain)]
