"""A cfg for each of pmcx's features. The grid is no cube, so that a wrong order of axes shows."""

import json
import os
from typing import Any

import numpy as np

Cfg = dict[str, Any]

SHAPE = (24, 20, 16)
LABELS = np.ones(SHAPE, np.uint8)
LABELS[13:, 4:15, 3:9] = 2
PADDED = np.where(np.arange(SHAPE[2]) == 0, 0, LABELS).astype(np.uint8)
X, Y, Z = np.indices(SHAPE)
BASE: Cfg = {
    "nphoton": int(float(os.environ.get("PHOTONS", 2e6))),
    "vol": LABELS,
    "prop": [[0, 0, 1, 1], [0.01, 1, 0.2, 1.37], [0.05, 3, 0.8, 1.5]],
    "tstart": 0,
    "tend": 2e-9,
    "tstep": 2e-9,
    "unitinmm": 0.8,
    "issrcfrom0": 1,
    "srcpos": [10.3, 9.6, 0],
    "srcdir": [0, 0, 1],
    "detpos": [[16, 10, 0, 2], [8, 15, 0, 1.5]],
    "maxdetphoton": 4000000,
}
SOURCES = {"srcpos": [[10.3, 9.6, 0, 1], [5.5, 4.5, 0, 3]], "srcdir": [[0, 0, 1], [0.6, 0, 0.8]]}
AIMED = {"detdir": [[0, 0, 1, 0], [0, 0, 1, 0]]}
SQUARE = {"srcpos": [4, 3, -1], "srcparam1": [12, 0, 0, 3], "srcparam2": [0, 10, 0, 2]}
PATTERNS = np.arange(1.0, 13).reshape(2, 3, 2) ** [[[1]], [[-1]]]
TILTED = np.zeros((8, *SHAPE), np.uint8)
TILTED[0], TILTED[0, :, :, 5:] = 1, 2
TILTED[1:, :, :, 4] = np.array([2, 128, 128, 100, 140, 128, 250]).reshape(7, 1, 1)
SPHERE = {"Shapes": [{"Sphere": {"Tag": 2, "O": [8, 9, 5], "R": 4}}]}

CHANGES: dict[str, Cfg] = {
    "fields": {"savedetflag": "dspmxvw"},
    "origin": {"issrcfrom0": 0, "srcpos": [9, 9, 1], "detpos": [15, 9, 1, 2], "issaveexit": 1},
    "gates": {"tstart": 1e-10, "tstep": 4.75e-10, "outputtype": "fluence"},
    "energy": {"outputtype": "energy", "isreflect": 0},
    "length": {"outputtype": "length"},
    "raw": {"isnormalized": 0, "respin": 1},
    "dref": {"vol": PADDED, "issaveref": 1, "srcpos": [10.3, 9.6, 1], "issavedet": 0},
    "faces": {"bc": "mc_mca001000", "detpos": None, "savedetflag": "dpx"},
    "specular": {"isspecular": 1, "srcpos": [8.3, 9.6, -3], "srcdir": [0.6, 0, 0.8]},
    "void": {"voidtime": 0, "srcpos": [9.5, 9.5, -60], "tend": 4e-10, "tstep": 2e-10},
    "missing": {"srctype": "disk", "srcparam1": [16, 0, 0, 0], "srcpos": [12, 10, -1]},
    "gscatter": {"gscatter": 2},
    "phase": {"invcdf": np.linspace(-0.5, 0.99, 30), "angleinvcdf": np.linspace(0, 0.2, 9)},
    "shapes": {"shapes": json.dumps(SPHERE), "dumpmask": 1, "issavedet": 0},
    "pattern": {"srctype": "pattern", **SQUARE, "srcpattern": PATTERNS[0], "savedetflag": "dpw"},
    "shared": {
        "srctype": "pattern",
        **SQUARE,
        "srcnum": 2,
        "srcpattern": PATTERNS,
        "savedetflag": "dpw",
    },
    "sum": SOURCES,
    "second": {**SOURCES, "srcid": 2},
    "each": {**SOURCES, "srcid": -1},
    "detectors": {**AIMED, "srcid": -2},
    "adjoint": {**SOURCES, **AIMED, "outputtype": "adjoint"},
    "adjoint_d": {**AIMED, "outputtype": "adjoint_mua_d", "omega": 6e8},
    "adjoint_mus": {**AIMED, "outputtype": "adjoint_mus"},
    "adjoint_musp": {**AIMED, "outputtype": "adjoint_mua_musp", "unitinmm": 1},
    "omega": {"omega": 3e9},
    "plane": {"vol": LABELS[14:15], "srcpos": [0.5, 9.6, 0], "detpos": [0.5, 14, 0, 2]},
    "mua": {"vol": np.array([0.002 * (1 + X + 2 * Z)], "float32")},
    "mua_mus": {"vol": np.array([0.002 * (1 + X), 0.5 + 0.1 * Y], "float32")},
    "four": {"vol": np.array([0.002 * (1 + X), 0.5 + 0.1 * Y, 0.05 * Z, 1.25 + 0 * X], "float32")},
    "bytes": {"vol": np.array([5 * X, 6 * Y, 8 * Z, 0 * X + 1], "int8")},
    "plus": {"vol": np.array([0.002 * (1 + X), 0 * X, LABELS], "float32"), "unitinmm": 1},
    "mixed": {"vol": np.array([1 + 0 * X, 2 + 0 * X, 1000 * X], "int16"), "isreflect": 0},
    "split": {"vol": TILTED.view(np.int8)},
    "polarised": {
        "prop": [[0, 0, 1, 1]] * 3,
        "polprop": [[0.01, 1.015, 0.0002, 1.59, 1.33], [0.02, 0.1, 1.0, 1.59, 1.33]],
        "lambda": 632.8,
        "srciquv": [1, 1, 0, 0],
        "isreflect": 0,
    },
    "trajectories": {"nphoton": BASE["nphoton"] // 100 + 1, "debuglevel": "M"},
}
REPLAYS: dict[str, Cfg] = {
    "jacobian": {"outputtype": "jacobian"},
    "one": {"outputtype": "wl", "replaydet": 2, "tstep": 5e-10},
    "wp": {"outputtype": "wp", "replaydet": -1},
    "wm": {"outputtype": "wm", "replaydet": -1},
    "wltof": {"outputtype": "wltof"},
    "wptof": {"outputtype": "wptof", "replaydet": -1},
    "rf": {"outputtype": "rf", "omega": 3e9},
    "rfmus": {"outputtype": "rfmus", "omega": 3e9, "replaydet": -1},
    "replayed": {"outputtype": "fluence"},
}
CHANGES |= {name: {"issaveseed": 1} for name in REPLAYS}
CASES = {
    name: {key: value for key, value in {**BASE, **changes}.items() if value is not None}
    for name, changes in CHANGES.items()
}
