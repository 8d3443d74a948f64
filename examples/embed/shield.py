"""Sweeps shield.lua from Python, with NumPy arrays in and out."""

from pathlib import Path

import gpusim
import numpy as np

absorption = np.array([0.05, 0.3, 0.1, 0.05])
model = gpusim.load(Path(__file__).with_name("shield.lua"), inputs={"absorption": absorption})
for thickness in 1, 2, 3:
    results = model.run(params={"thickness": thickness}, inputs={"absorption": absorption})
    transmitted = results["integral"]
    print(
        f"thickness {thickness}: transmitted {transmitted.value:.5f} +- {transmitted.stderr:.5f}",
        f"(exact {np.exp(-thickness * absorption.sum()):.5f}), absorbed",
        results["absorbed"].value.round(4),
    )
    absorption[0] *= 2
