"""What follows from MCX's detected photons, under the names that pmcx gives its helpers.

`detp` is the dict that `mcxlab` or `detphoton` gives. `prop` has a row of mua, mus, g and n for
each medium, from the outside; by default it is `detp["prop"]`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UsageError

FIELD_LETTERS = "DSPMXVWI"
_FIELD_NAMES = ("detid", "nscat", "ppath", "mom", "p", "v", "w0", "s")
_LIGHT_SPEED = 299.792458e9  # mm/s

Detp = Mapping[str, Any]
Floats = NDArray[np.float64]


def detphoton(
    detp: ArrayLike,
    medianum: int,
    savedetflag: str,
    issaveref: int | None = None,
    srcnum: int | None = None,
) -> dict[str, Any]:
    """Splits the array `detp` of a run into its fields, each with the photons as its first axis.

    `medianum` counts the media without the outside. With `srcnum` above 1, `w0` is a pixel's index.
    """
    rows, fields, first = np.asarray(detp, np.float32), {}, 0
    widths = (1, medianum, medianum, medianum, 3, 3, 1, 4)
    for letter, name, width in zip(FIELD_LETTERS, _FIELD_NAMES, widths):
        if letter in savedetflag.upper():
            fields[name], first = rows[first : first + width].T, first + width
    if rows.ndim != 2 or first > len(rows):
        raise UsageError(
            f"detp has the shape {rows.shape}, but {savedetflag!r} with {medianum} media needs "
            f"{first} rows"
        )
    for name in ("nscat", "w0") if (srcnum or 1) > 1 else ("nscat",):
        if name in fields:
            fields[name] = fields[name].view(np.uint32)
    if "detid" in fields:
        ids = fields["detid"] = fields["detid"][:, 0].astype(int)
        if np.any(ids > 0xFFFF):
            fields["srcid"] = np.where(ids < 0, ids, ids >> 16).astype(np.int32)
            fields["detid"] = np.where(ids < 0, ids, ids & 0xFFFF).astype(np.int32)
    return fields


def _field(detp: Detp, name: str) -> NDArray[Any]:
    if not isinstance(detp, Mapping):
        raise UsageError("detp must be the dict that mcxlab or detphoton gives")
    if name not in detp:
        letter = FIELD_LETTERS[_FIELD_NAMES.index(name)]
        raise UsageError(f"detp has no {name!r}; run with {letter} in savedetflag")
    return np.asarray(detp[name])


def _paths(detp: Detp, unitinmm: float | None = None) -> Floats:
    """In mm."""
    paths = _field(detp, "ppath").astype(np.float64)
    return paths * float(detp.get("unitinmm", 1) if unitinmm is None else unitinmm)


def _along_paths(detp: Detp, prop: ArrayLike | None, unit: float | None, column: int) -> Floats:
    paths = _paths(detp, unit)
    media = np.asarray(detp.get("prop", ()) if prop is None else prop, np.float64)
    if media.shape != (paths.shape[1] + 1, 4):
        raise UsageError(f"prop must have the shape {(paths.shape[1] + 1, 4)}, not {media.shape}")
    sums: Floats = paths @ media[1:, column]
    return sums


def detweight(detp: Detp, prop: ArrayLike | None = None, unitinmm: float | None = None) -> Floats:
    """Each photon's weight, w0 exp(-Σ mua L)."""
    shares: Floats = np.exp(-_along_paths(detp, prop, unitinmm, 0))
    launched = np.ravel(detp.get("w0", 1.0))
    if launched.dtype == np.uint32:
        raise UsageError("w0 holds pixels of shared patterns; put one pattern's weights there")
    return shares * launched.astype(np.float64)


def dettime(detp: Detp, prop: ArrayLike | None = None, unitinmm: float | None = None) -> Floats:
    """Each photon's time of flight in s, Σ n L / c, as one row."""
    return _along_paths(detp, prop, unitinmm, 3)[np.newaxis] / _LIGHT_SPEED


def meanpath(detp: Detp, prop: ArrayLike | None = None) -> Floats:
    """The mean path in each medium, in mm, by the photons' weights."""
    weights = detweight(detp, prop)
    means: Floats = weights @ _paths(detp) / weights.sum()
    return means


def meanscat(detp: Detp, prop: ArrayLike | None = None) -> float:
    """The mean number of scatterings in all media together, by the photons' weights."""
    weights = detweight(detp, prop)
    return float(weights @ _field(detp, "nscat").sum(axis=1, dtype=np.float64) / weights.sum())


def cwdref(detp: Detp, cfg: Mapping[str, Any]) -> Floats:
    """The diffuse reflectance at each detector of `cfg`, in 1/mm²."""
    unit = cfg.get("unitinmm", 1)
    weights = detweight(detp, cfg["prop"], None if "unitinmm" in detp else unit)
    radii = np.atleast_2d(np.asarray(cfg["detpos"], np.float64))[:, 3] * unit
    ids = np.maximum(_field(detp, "detid").ravel().astype(int), 0)  # a face's is -1
    sums = np.bincount(ids, weights, len(radii) + 1)[1 : len(radii) + 1]
    photons = cfg["nphoton"] * max(cfg.get("respin", 1), 1)
    reflectances: Floats = sums / (np.pi * radii**2 * photons)
    return reflectances


def dettpsf(detp: Detp, detnum: int, prop: ArrayLike | None, time: Sequence[float]) -> Floats:
    """One detector's weight in each gate of `time`, which is (start, end, step), as one column.

    As in pmcx, the first and last gates also get the photons that lie outside.
    """
    start, end, step = time
    count, is_own = round((end - start) / step), _field(detp, "detid").ravel() == detnum
    gates = np.clip(np.ceil((dettime(detp, prop)[0] - start) / step), 1, count).astype(int) - 1
    sums = np.bincount(gates[is_own], detweight(detp, prop)[is_own], count)
    return sums.astype(np.float64)[:, np.newaxis]
