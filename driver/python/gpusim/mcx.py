"""pmcx's interface to gpusim's photon transport.

>>> import numpy as np
>>> from gpusim import mcx
>>> res = mcx.run(nphoton=100, vol=np.ones((9, 9, 9), "uint8"), tstart=0, tend=5e-9, tstep=5e-9,
...               srcpos=[5, 5, 1], srcdir=[0, 0, 1], prop=[[0, 0, 1, 1], [0.005, 1, 0.01, 1.37]])
>>> res["flux"].shape, res["flux_stderr"].shape, res["stat"]["nphoton"]
((9, 9, 9, 1), (9, 9, 9, 1), 100)
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Error, __version__, loads
from ._detp import FIELD_LETTERS, cwdref, detphoton, dettime, dettpsf, detweight, meanpath, meanscat
from ._mcx_models import answer, release
from ._results import Record, Results

__all__ = [
    "cwdref",
    "detphoton",
    "dettime",
    "dettpsf",
    "detweight",
    "gpuinfo",
    "mcxlab",
    "meanpath",
    "meanscat",
    "release",
    "run",
    "version",
]


def run(cfg: Mapping[str, Any] | None = None, /, **keys: Any) -> dict[str, Any]:
    """Runs one simulation, as `pmcx.run` does.

    Args:
        cfg, **keys: pmcx's keys. `backend`, `devices` and `threads` are as in `gpusim.load`.

    Returns:
        pmcx's dict. Each map, such as `flux`, also has its standard error, as `flux_stderr`.

    Raises:
        gpusim.UsageError: a key is unknown or missing, or has a wrong value.
        gpusim.Error: the run has failed.
    """
    return _as_dict(answer({**(cfg or {}), **keys}))


def mcxlab(cfg: Mapping[str, Any]) -> dict[str, Any]:
    """As `run`, but `detp` and `traj` are dicts, and shared patterns are the maps' last axis."""
    keys = dict(cfg)
    if isinstance(keys.get("detphotons"), Mapping):
        keys["detphotons"] = keys["detphotons"].get("data")
    results = answer(keys)
    res, fields = _as_dict(results), results["fields"]
    for name in res.keys() & {"flux", "flux_stderr", "dref", "dref_stderr"}:
        if fields.patterns > 1:
            apart = res[name].reshape((fields.patterns, -1, *res[name].shape[1:]), order="F")
            res[name] = np.moveaxis(apart, 0, -1)
    if "detp" in res:
        letters = "".join(x for bit, x in enumerate(FIELD_LETTERS) if fields.bits >> bit & 1)
        res["detp"] = {
            **detphoton(res["detp"], fields.media, letters, srcnum=fields.patterns),
            "prop": res["prop"].T if "prop" in res else np.array(cfg["prop"], float),
            "unitinmm": res["stat"]["unitinmm"],
            "data": res["detp"],
        }
    if "traj" in res:
        photons = res["traj"][0].view(np.uint32)
        data = np.vstack([photons.astype(np.float32), res["traj"][1:]])
        res["traj"] = {"pos": data[1:4].T, "id": photons, "data": data}
    return res


def gpuinfo() -> list[dict[str, Any]]:
    """The `name` of each GPU that gpusim can use, with its `id` from 1 and the `devcount`."""
    idle = 'return require("gpusim").model { drive = function() return {} end }'
    names: list[str] = []
    with contextlib.suppress(Error):  # the first GPU that is not there
        while True:
            names.append(loads(idle, backend="cuda", devices=len(names)).run().info.device)
    return [{"name": name, "id": i + 1, "devcount": len(names)} for i, name in enumerate(names)]


def version() -> str:
    """gpusim's version."""
    return __version__


def _joined(parts: list[NDArray[Any]], form: Record) -> NDArray[Any]:
    if form.get("is_complex"):
        cells = np.empty(parts[0].shape, np.complex64)
        cells.real, cells.imag = parts
    else:
        cells = parts[0] if len(parts) == 1 else np.stack(parts)
    return cells.reshape(form.shape[::-1]).T


def _as_dict(results: Results) -> dict[str, Any]:
    res: dict[str, Any] = {name: cells.T for name, cells in results.get("arrays", {}).items()}
    for name, form in results.get("maps", {}).items():
        res[name], res[name + "_stderr"] = _joined(form.value, form), _joined(form.stderr, form)
    res["stat"] = {**results["stat"], "workload": [1.0]}
    return res
