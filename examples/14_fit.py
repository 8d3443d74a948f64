"""Lesson 14: fits two params to a measured histogram, with one run of the model in each step."""

from pathlib import Path

import gpusim
import numpy as np

NAMES = ["lifetime", "resolution"]
EVENTS = 20_000

# A stand-in for a measurement, with a lifetime of 1.5 and a resolution of 0.3.
rng = np.random.default_rng(1)
measured = rng.exponential(1.5, EVENTS) + rng.normal(0, 0.3, EVENTS)

model = gpusim.load(Path(__file__).with_suffix(".lua"))
values = np.array([model.params[name] for name in NAMES])

for step in range(8):
    times = model.run(2e6, params=dict(zip(NAMES, values)), derivatives=NAMES)["times"]
    counts = np.histogram(measured, times.edges)[0]
    expected = EVENTS * times.value
    slopes = EVENTS * np.stack([times.derivatives[name].value for name in NAMES], axis=1)

    # A step of Gauss and Newton. Each bin has the variance of its count, and the simulation's own.
    variance = expected + (EVENTS * times.stderr) ** 2
    covariance = np.linalg.inv(slopes.T @ (slopes / variance[:, None]))
    change = covariance @ slopes.T @ ((counts - expected) / variance)
    errors = np.sqrt(np.diag(covariance))
    values = np.maximum(values + change, values / 2)  # which keeps them positive
    print(f"step {step}: chi2 {np.sum((counts - expected) ** 2 / variance):.1f}")
    if np.all(np.abs(change) < errors / 10):
        break

for name, value, error in zip(NAMES, values, errors):
    print(f"{name} = {value:.4f} ± {error:.4f}")
