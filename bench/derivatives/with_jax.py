"""The same Asian call in JAX: with_jax.py BACKEND SAMPLES prints a line of JSON for each method."""

import json
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

DATES, STRIKE, LARGEST_BATCH = 64, 100, 1 << 24
PARAMS = [100.0, 0.2, 0.05, 1.0]  # spot, sigma, rate and years
Paths = tuple[jax.Array, jax.Array]


def payoffs(params: jax.Array, key: jax.Array, count: int) -> jax.Array:
    spot, sigma, rate, years = params
    drift, spread = (rate - sigma**2 / 2) * years / DATES, sigma * jnp.sqrt(years / DATES)

    def advance(paths: Paths, own_key: jax.Array) -> tuple[Paths, None]:
        log_price = paths[0] + drift + spread * jax.random.normal(own_key, count)
        return (log_price, paths[1] + jnp.exp(log_price)), None

    start = jnp.zeros(count) + jnp.log(spot), jnp.zeros(count)
    (_, total), _ = jax.lax.scan(advance, start, jax.random.split(key, DATES), unroll=8)
    return jnp.exp(-rate * years) * jnp.maximum(total / DATES - STRIKE, 0)


def value_alone(params: jax.Array, key: jax.Array, count: int) -> jax.Array:
    return payoffs(params, key, count)[None]


def forward(params: jax.Array, key: jax.Array, count: int) -> jax.Array:
    def along(direction: jax.Array) -> Paths:
        pair: Paths = jax.jvp(lambda own: payoffs(own, key, count), (params,), (direction,))
        return pair

    values, slopes = jax.vmap(along, out_axes=(None, 0))(jnp.eye(len(PARAMS)))
    return jnp.concatenate([values[None], slopes])


def reverse(params: jax.Array, key: jax.Array, count: int) -> jax.Array:
    """The gradient of the mean, which has no error bar from within a batch."""
    value, slopes = jax.value_and_grad(lambda own: payoffs(own, key, count).mean())(params)
    return jnp.concatenate([value[None], slopes])[:, None]


def measure(method: Callable[[jax.Array, jax.Array, int], jax.Array], samples: int) -> None:
    count = min(samples, LARGEST_BATCH)

    @jax.jit
    def moments(params: jax.Array, key: jax.Array) -> jax.Array:
        each = method(params, key, count)
        return jnp.stack([each.mean(axis=1), (each**2).mean(axis=1)])

    params, keys = jnp.array(PARAMS), list(jax.random.split(jax.random.key(1), samples // count))
    jax.device_get(moments(params, keys[0]))
    times = []
    for _ in range(3):
        start = time.monotonic()
        batches = jax.device_get([moments(params, key) for key in keys])
        times.append(time.monotonic() - start)
    means = np.mean(batches, axis=0, dtype=np.float64)[0].tolist()
    facts = {"method": method.__name__, "seconds": sorted(times)[1], "values": means}
    print(json.dumps({**facts, "version": jax.__version__}), flush=True)


if __name__ == "__main__":
    jax.config.update("jax_platforms", sys.argv[1])
    jax.config.update("jax_default_prng_impl", "rbg")  # its fastest generator
    for chosen in value_alone, forward, reverse:
        measure(chosen, int(sys.argv[2]))
