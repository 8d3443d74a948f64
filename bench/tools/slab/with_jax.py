"""The shares of a beam of neutrons that a slab reflects and transmits."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

LANES, THICKNESS, ALBEDO = 1 << 20, 2, 0.9
Lanes = tuple[jax.Array, ...]


def fly(lanes: Lanes, keys: jax.Array) -> tuple[Lanes, None]:
    """A lane whose neutron ends starts its next one, until it has none left."""
    depth, cosine, left, reflected, transmitted = lanes
    flight, turn, fate = (jax.random.uniform(key, LANES) for key in keys)
    depth -= cosine * jnp.log(1 - flight)
    back, through = (left > 0) & (depth < 0), (left > 0) & (depth > THICKNESS)
    ends = back | through | (fate >= ALBEDO)
    depth, cosine = jnp.where(ends, 0, depth), jnp.where(ends, 1, 2 * turn - 1)
    return (depth, cosine, left - ends, reflected + back, transmitted + through), None


# The host tests the loop's condition, so each turn has many flights, and these fuse in fours.
@jax.jit
def transport(key: jax.Array, neutrons: int) -> jax.Array:
    def fly_on(state: tuple[jax.Array, Lanes]) -> tuple[jax.Array, Lanes]:
        key, spent = jax.random.split(state[0])
        return key, jax.lax.scan(fly, state[1], jax.random.split(spent, (64, 3)), unroll=4)[0]

    none = jnp.zeros(LANES, jnp.int32)
    lanes = (jnp.zeros(LANES), jnp.ones(LANES), none + neutrons, none, none)
    _, lanes = jax.lax.while_loop(lambda state: state[1][2].max() > 0, fly_on, (key, lanes))
    return jnp.stack(lanes[3:]).sum(axis=1, dtype=jnp.uint32)


def simulate(samples: int) -> Any:
    return np.asarray(transport(jax.random.key(1), samples // LANES)) / samples
