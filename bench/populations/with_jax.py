"""The particle filter in JAX: one compiled scan over all observations, wholly in f32."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp

MEMORY, DRIFT, NOISE = 0.9, 1.0, 0.5
Resampler = Callable[[jax.Array, jax.Array], jax.Array]


def by_search(sums: jax.Array, shift: jax.Array) -> jax.Array:
    points = (jnp.arange(len(sums)) + shift) * (sums[-1] / len(sums))
    return jnp.searchsorted(sums[:-1], points, method="scan_unrolled")


def by_counts(sums: jax.Array, shift: jax.Array) -> jax.Array:
    ends = (sums[:-1] * (len(sums) / sums[-1]) + shift).astype(jnp.int32)
    return jnp.cumsum(jnp.zeros(len(sums), jnp.int32).at[ends].add(1, mode="drop"))


@partial(jax.jit, static_argnums=(0, 1))
def run_filter(
    resample: Resampler, particles: int, observations: jax.Array, key: jax.Array
) -> tuple[jax.Array, jax.Array]:
    def step(x: jax.Array, given: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        moving, shifting = jax.random.split(given[1])
        x = MEMORY * x + DRIFT * jax.random.normal(moving, (particles,))
        weights = jnp.exp(-(((given[0] - x) / NOISE) ** 2) / 2)
        sums = jnp.cumsum(weights)
        parents = resample(sums, jax.random.uniform(shifting))
        return x.at[parents].get(mode="promise_in_bounds"), jnp.stack([sums[-1], weights @ x])

    keys = jax.random.split(key, len(observations))
    totals, moments = jax.lax.scan(step, jnp.zeros(particles), (observations, keys))[1].T
    return jnp.log(totals / particles / (NOISE * math.sqrt(math.tau))).sum(), moments / totals


def cases(particles: int, observations: Sequence[float]) -> dict[str, Callable[[], float]]:
    given, key = jnp.array(observations), jax.random.key(1)
    return {
        "filter, by counts": lambda: float(run_filter(by_counts, particles, given, key)[0]),
        "filter, by search": lambda: float(run_filter(by_search, particles, given, key)[0]),
    }
