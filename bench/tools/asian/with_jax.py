"""An Asian call on the arithmetic mean of 64 dates."""

import math

import jax
import jax.numpy as jnp
import numpy as np

BATCH, DATES, SPOT, STRIKE, RATE, VOLATILITY = 1 << 24, 64, 100, 100, 0.05, 0.2
DRIFT, SPREAD = (RATE - VOLATILITY**2 / 2) / DATES, VOLATILITY / math.sqrt(DATES)
Paths = tuple[jax.Array, jax.Array]


def advance(paths: Paths, key: jax.Array) -> tuple[Paths, None]:
    growth = paths[0] + DRIFT + SPREAD * jax.random.normal(key, BATCH)
    return (growth, paths[1] + jnp.exp(growth)), None


# Unrolled, the dates fuse into one kernel and the paths seldom go through memory.
@jax.jit
def moments(key: jax.Array, batch: int) -> jax.Array:
    keys = jax.random.split(jax.random.fold_in(key, batch), DATES)
    (_, total), _ = jax.lax.scan(advance, (jnp.zeros(BATCH), jnp.zeros(BATCH)), keys, unroll=8)
    payoff = math.exp(-RATE) * jnp.maximum(SPOT / DATES * total - STRIKE, 0)
    return jnp.stack([payoff.mean(), (payoff**2).mean()])


def simulate(samples: int) -> list[float]:
    key = jax.random.key(1)
    batches = [moments(key, batch) for batch in range(samples // BATCH)]
    mean, square = np.mean(jax.device_get(batches), axis=0, dtype=np.float64)
    return [mean, math.sqrt((square - mean**2) / samples)]
