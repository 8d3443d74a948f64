"""Reads the output folder of a run."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._names import member_stem, stem_of
from ._results import Results

_map_file: Any = np.lib.format.open_memmap  # unlike np.load, it takes nothing but .npy


def read(folder: str | os.PathLike[str]) -> Results:
    """The results that `gpusim-run -o FOLDER` or `Model.run(output=FOLDER)` wrote."""
    import json

    path = os.path.join(folder, "result.json")
    try:
        with open(path, "rb") as file:
            run = json.load(file)
        _check_run(run)
        _Reader(os.fspath(folder), run).restore()
    except OSError as error:
        raise Error(f"cannot read {error.filename or path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise Error(f"cannot read {path}: {error}") from error
    return Results(run)


def _check_run(run: Any) -> None:
    kinds = {"model": str, "backend": str, "samples": int, "seed": int, "results": dict}
    for key, kind in kinds.items():
        if not isinstance(run, dict) or not isinstance(run.get(key), kind):
            raise ValueError(f"it is not the result of a run, since `{key}` is missing or wrong")
    if not all(isinstance(result, dict) for result in run["results"].values()):
        raise ValueError("each of its results must be an object")
    if not isinstance(run.get("files", {}), dict) or run.get("partial", True) is not True:
        raise ValueError("`files` or `partial` is wrong")


def _listed_shape(node: Any) -> tuple[int, ...] | None:
    """The leading extents, if this could be an array that the JSON lists."""
    shape = []
    while isinstance(node, list):
        shape.append(len(node))
        node = node[0] if node else None
    is_number = node is None or type(node) in (int, float)
    return tuple(shape) if shape and is_number else None


class _Reader:
    """Puts the .npy files in the JSON's place, since they have the types, NaN and infinity."""

    def __init__(self, folder: str, run: dict[str, Any]) -> None:
        self.folder, self.results = folder, run["results"]
        names = run["files"] if "files" in run else os.listdir(folder)
        self.unread = {name for name in names if name.endswith(".npy")}

    def restore(self) -> None:
        large = {}
        for name, result in self.results.items():
            stem = stem_of(name)
            if "value" not in result and "shape" in result and self.names_value(result, stem):
                large[stem] = name, result.pop("file")
            for key in result:
                if key != "shape":
                    result[key] = self.node(result[key], member_stem(stem, key), key)
        for name, files in large.values():
            self.results[name] = {"value": self.large_value(files), **self.results[name]}
        for stem in sorted(large, key=len, reverse=True):
            self.add_large_fields(self.results[large[stem][0]], stem)

    @staticmethod
    def names_value(result: dict[str, Any], stem: str) -> bool:
        files = result.get("file")
        return files == stem + ".npy" or (
            isinstance(files, dict)
            and len(files) > 0
            and all(
                isinstance(file, str) and file.startswith(stem + ".") for file in files.values()
            )
        )

    def load(self, name: str) -> NDArray[Any]:
        if os.path.basename(name) != name:
            raise ValueError(f"it names the file {name!r}, which is outside its folder")
        self.unread.discard(name)
        path = os.path.join(self.folder, name)
        try:
            # Mapping checks the header against the file's size before anything is allocated.
            return np.array(_map_file(path, "r"))
        except OSError:
            raise
        except Exception as error:  # NumPy's parser of headers raises many kinds
            raise Error(f"cannot read {path}: {error}") from error

    def large_value(self, files: str | dict[str, str]) -> Any:
        if isinstance(files, str):
            return self.load(files)
        return {field: self.load(file) for field, file in files.items()}

    def add_large_fields(self, result: dict[str, Any], stem: str) -> None:
        """The JSON leaves these out beside a large value."""
        from urllib.parse import unquote

        for name in sorted(self.unread):
            if not name.startswith(stem + "."):
                continue
            *parents, key = map(unquote, name[len(stem) + 1 : -len(".npy")].split("."))
            if any(other.startswith(name[: -len("npy")]) for other in self.unread - {name}):
                parents, key = [*parents, key], "value"
            record: Any = result
            for parent in parents:
                record = record.setdefault(parent, {}) if isinstance(record, dict) else None
            if key and isinstance(record, dict) and key not in record:
                record[key] = self.load(name)

    def node(self, node: Any, stem: str, key: str = "") -> Any:
        if node is None:
            return math.inf if key.endswith("stderr") else math.nan
        if isinstance(node, dict):
            if node.keys() == {"shape", "file"} and str(node["file"]).endswith(".npy"):
                return self.load(node["file"])
            return {name: self.member(node[name], stem, name) for name in node}
        if not isinstance(node, list):
            return node
        shape = _listed_shape(node)
        if shape and stem + ".npy" in self.unread:
            array = self.load(stem + ".npy")
            if array.shape[: len(shape)] != shape:
                raise ValueError(f"{stem}.npy has the shape {array.shape}, and not {shape}")
            return array
        return [self.node(item, member_stem(stem, i)) for i, item in enumerate(node)]

    def member(self, node: Any, stem: str, name: str) -> Any:
        # In an array of records, even a field named `value` has a file of its own.
        if name == "value" and f"{stem}.value.npy" in self.unread and _listed_shape(node):
            return self.node(node, f"{stem}.value")
        return self.node(node, member_stem(stem, name), name)
