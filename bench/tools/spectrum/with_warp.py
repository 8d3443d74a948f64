"""A histogram of energies from Maxwell's distribution, in 256 bins up to 8 kT."""

from typing import Any

import warp as wp

wp.set_module_options({"fast_math": True, "enable_backward": False})
THREADS, BINS, TOP = 1 << 18, 256, 8.0
CLEAR, ADD, FLUSH = -1, 0, 1


# Warp's tiles can count in shared memory too, but with a barrier at every add. A block has as many
# threads as there are bins.
@wp.func_native("""
    __shared__ unsigned counts[256];
    if (action < 0) { counts[threadIdx.x] = 0; __syncthreads(); }
    if (action == 0) atomicAdd(&counts[place], 1);
    if (action > 0) { __syncthreads(); atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]); }
""")
def block_counts(action: int, place: int, totals: wp.array(dtype=wp.uint32)): ...


@wp.kernel
def fill(samples: int, totals: wp.array(dtype=wp.uint32)):
    stream = wp.rand_init(1, wp.tid())
    block_counts(CLEAR, 0, totals)
    for _sample in range(samples):
        cosine = wp.cos(wp.half_pi * wp.randf(stream))
        energy = -wp.log(1.0 - wp.randf(stream)) - cosine * cosine * wp.log(1.0 - wp.randf(stream))
        if energy < TOP:
            block_counts(ADD, int(energy * (float(BINS) / TOP)), totals)
    block_counts(FLUSH, 0, totals)


def simulate(samples: int) -> Any:
    totals = wp.zeros(BINS, dtype=wp.uint32)
    wp.launch(fill, THREADS, [samples // THREADS, totals])
    return totals.numpy() / samples
