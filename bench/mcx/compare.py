"""Compares gpusim.mcx's dicts with pmcx's, feature by feature: compare.py [CASE...]

For each map it gives the ratio of the sums, and the RMS of the differences in the bright voxels,
in units of their errors; pmcx's are taken to equal gpusim's. For each row of `detp` and `traj` it
gives the difference of the means, in units of its error.
"""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from features import CASES, REPLAYS, Cfg
from gpusim import mcx
from numpy.typing import NDArray

MAPS = ("flux", "dref", "jmua", "jd", "jmus", "jmusp")


@contextlib.contextmanager
def silence() -> Iterator[None]:
    with open(os.devnull, "w") as nowhere:
        with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
            yield


def run_case(module: Any, name: str) -> Cfg:
    with silence():
        res: Cfg = module.run(dict(CASES[name]))
        if name in REPLAYS:
            saved = {"seed": res["seeds"], "detphotons": res["detp"], "issaveseed": 0}
            res = module.run({**CASES[name], **saved, **REPLAYS[name]})
    return res


def map_difference(ours: NDArray[Any], errors: NDArray[Any], theirs: NDArray[Any]) -> str:
    is_bright = (np.abs(ours) > 1e-2 * np.abs(ours).max()) & (np.abs(errors) > 0)
    deviations = np.abs(ours - theirs)[is_bright] / np.abs(errors)[is_bright] / np.sqrt(2)
    ratio = ours.sum(dtype=complex) / theirs.sum(dtype=complex)
    shown = f"{ratio.real:.4f}" if ratio.imag == 0 else f"{ratio:.4f}"
    return f"ratio {shown}, rms {np.sqrt(np.mean(deviations**2)):.2f}"


def row_differences(ours: NDArray[Any], theirs: NDArray[Any]) -> str:
    shown = []
    for pair in zip(ours, theirs):
        # Rows that hold the bits of integers look like denormal floats.
        a, b = (x.view(np.uint32) if 0 < np.abs(x).max() < 1e-37 else x for x in pair)
        error = np.sqrt(a.var(dtype=float) / len(a) + b.var(dtype=float) / len(b))
        difference = a.mean(dtype=float) - b.mean(dtype=float)
        shown.append(f"{difference / error:+.1f}" if error else f"={difference:g}")
    return f"{ours.shape[1]} and {theirs.shape[1]} columns; " + " ".join(shown)


def differences(ours: Cfg, theirs: Cfg) -> Iterator[str]:
    for key in sorted(theirs.keys() ^ {key for key in ours if not key.endswith("_stderr")}):
        yield f"{key}: ONLY IN {'gpusim' if key in ours else 'pmcx'}"
    for key in sorted(theirs.keys() & ours.keys() - {"stat"}):
        a, b = ours[key], theirs[key]
        axes = 1 if key in ("detp", "traj", "seeds") else None
        if (a.shape[:axes], a.dtype, a.flags.f_contiguous) != (b.shape[:axes], b.dtype, True):
            yield f"{key}: FORMS DIFFER, {a.shape} {a.dtype} and {b.shape} {b.dtype}"
        elif key in MAPS:
            yield f"{key}{a.shape}: {map_difference(a, ours[key + '_stderr'], b)}"
        elif key in ("detp", "traj"):
            yield f"{key}: {row_differences(a, b)}"
        elif key != "seeds":
            yield f"{key}: {np.sum(~np.isclose(a, b, 1e-4))} cells differ"
    names = ("nphoton", "energytot", "energyabs", "normalizer")
    ratios = (np.divide(ours["stat"][name], theirs["stat"][name]) for name in names)
    yield "stat: " + ", ".join(f"{name} {ratio:.4f}" for name, ratio in zip(names, ratios))


def main() -> None:
    peer = importlib.import_module(os.environ.get("GPUSIM_PEER", "pmcx"))
    for name in sys.argv[1:] or CASES:
        try:
            with np.errstate(all="ignore"):
                lines = list(differences(run_case(mcx, name), run_case(peer, name)))
        except Exception as error:  # the other cases still count
            lines = [f"FAILED: {error!r}"]
        print("\n  ".join([name, *lines]), flush=True)


if __name__ == "__main__":
    main()
