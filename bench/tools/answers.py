"""The right answers, found without sampling, and how far a result is from them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np


def asian_price() -> float:
    """The sum of the prices is R(1 + R(1 + ...)), whose density is built from the inside out."""
    dates, spot, strike, rate, volatility = 64, 100, 100, 0.05, 0.2
    drift, spread = (rate - volatility**2 / 2) / dates, volatility / math.sqrt(dates)
    grid, step = np.linspace(-0.5, 6.5, 701, retstep=True)  # of the logarithm
    centres = np.log1p(np.exp(grid)) + drift

    def chances(centre: Any) -> Any:
        exponent = -(((grid[:, None] - centre) / spread) ** 2) / 2
        return np.exp(exponent) * step / (spread * math.sqrt(2 * math.pi))

    inner, advance = chances(drift)[:, 0], chances(centres)
    for _ in range(dates - 2):
        inner = advance @ inner
    # The outermost factor has Black and Scholes's closed form, which takes the payoff's kink.
    below = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2)
    logs = centres + math.log(spot / dates)
    z = (logs - math.log(strike)) / spread
    calls = np.exp(logs + spread**2 / 2) * below(z + spread) - strike * below(z)
    return math.exp(-rate) * float(calls @ inner)


def slab_shares() -> Any:
    """Reflected and transmitted, by doubling a thin layer. The last direction is the beam's."""
    thickness, albedo, doublings = 2, 0.9, 28
    legendre: Any = np.polynomial.legendre  # older releases have no hints for it
    nodes, weights = legendre.leggauss(48)
    cosines, weights = np.append((nodes + 1) / 2, 1), np.append(weights / 2, 0)
    collides = thickness / 2**doublings / cosines
    reflects = albedo / 2 * np.outer(weights, collides)
    transmits = np.diag(1 - collides) + reflects
    for _ in range(doublings):
        between = np.linalg.solve(np.eye(len(cosines)) - reflects @ reflects, transmits)
        reflects, transmits = reflects + transmits @ reflects @ between, transmits @ between
    return np.array([reflects[:, -1].sum(), transmits[:, -1].sum()])


def spectrum_shares() -> Any:
    edges = np.linspace(0, 8, 257)
    below = [math.erf(math.sqrt(e)) - 2 * math.sqrt(e / math.pi) * math.exp(-e) for e in edges]
    return np.diff(below)


def largest_pull(problem: str, values: Sequence[float], samples: int) -> float:
    if problem == "asian":
        price, stderr = values
        return abs(price - asian_price()) / stderr
    exact = slab_shares() if problem == "slab" else spectrum_shares()
    return float(np.max(np.abs(values - exact) / np.sqrt(exact * (1 - exact) / samples)))
