"""A histogram of energies from Maxwell's distribution, in 256 bins up to 8 kT."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

BATCH, COPIES, BINS, TOP = 1 << 24, 4096, 256, 8


# jnp.histogram searches for each bin and adds to one copy, where the atomics wait for each other.
@jax.jit
def fill(key: jax.Array, batches: int) -> jax.Array:
    def add_batch(batch: int, counts: jax.Array) -> jax.Array:
        keys = jax.random.split(jax.random.fold_in(key, batch), 3)
        angle, first, second = (jax.random.uniform(each, BATCH) for each in keys)
        energy = -jnp.log(1 - first) - jnp.cos(jnp.pi / 2 * angle) ** 2 * jnp.log(1 - second)
        bins = (energy * (BINS / TOP)).astype(jnp.int32)
        return counts.at[bins * COPIES + jnp.arange(BATCH) % COPIES].add(1, mode="drop")

    counts = jax.lax.fori_loop(0, batches, add_batch, jnp.zeros(BINS * COPIES, jnp.int32))
    return counts.reshape(BINS, COPIES).sum(axis=1)


def simulate(samples: int) -> Any:
    return np.asarray(fill(jax.random.key(1), samples // BATCH)) / samples
