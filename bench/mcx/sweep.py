"""Times a sweep of mua in MCX's cube60b: sweep.py MODULE PHOTONS VALUES. It prints JSON."""

import importlib
import json
import sys
import time

import numpy as np

start = time.perf_counter()
module = importlib.import_module(sys.argv[1])
cfg: dict[str, object] = {
    "nphoton": int(float(sys.argv[2])),
    "vol": np.ones((60, 60, 60), np.uint8),
    "tstart": 0,
    "tend": 5e-9,
    "tstep": 5e-9,
    "srcpos": [30, 30, 1],
    "srcdir": [0, 0, 1],
}
ends, kernels, absorbed = [], [], []
for mua in np.linspace(0.001, 0.1, int(sys.argv[3])):
    cfg["prop"] = [[0, 0, 1, 1], [mua, 1, 0.01, 1.37]]
    stat = module.run(cfg)["stat"]
    ends.append(time.perf_counter() - start)
    kernels.append(stat["runtime"])
    absorbed.append(stat["energyabs"] / stat["energytot"])
facts = {
    "whole": ends[-1],
    "first": ends[0],
    "later": 1e3 * np.median(np.diff(ends)),
    "kernel": np.median(kernels),
    "absorbed": np.mean(absorbed),
}
print("\n" + json.dumps(facts))
