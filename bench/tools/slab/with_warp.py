"""The shares of a beam of neutrons that a slab reflects and transmits."""

from typing import Any

import warp as wp

wp.set_module_options({"fast_math": True, "enable_backward": False})
COPIES = 256  # of each total, so that the atomics do not queue
THREADS, THICKNESS, ALBEDO = 1 << 18, 2.0, 0.9


# One loop over all of a thread's flights, so that no lane waits for another's neutron.
@wp.kernel
def transport(neutrons: int, totals: wp.array2d(dtype=wp.uint32)):
    stream = wp.rand_init(1, wp.tid())
    depth, cosine = wp.float32(0.0), wp.float32(1.0)
    done, reflected, transmitted = wp.int32(0), wp.int32(0), wp.int32(0)
    while done < neutrons:
        depth -= cosine * wp.log(1.0 - wp.randf(stream))
        cosine = 2.0 * wp.randf(stream) - 1.0
        reflected += int(depth < 0.0)
        transmitted += int(depth > THICKNESS)
        if wp.randf(stream) >= ALBEDO or depth < 0.0 or depth > THICKNESS:
            depth = 0.0
            cosine = 1.0
            done += 1
    wp.atomic_add(totals, 0, wp.tid() % COPIES, wp.uint32(reflected))
    wp.atomic_add(totals, 1, wp.tid() % COPIES, wp.uint32(transmitted))


def simulate(samples: int) -> Any:
    totals = wp.zeros((2, COPIES), dtype=wp.uint32)
    wp.launch(transport, THREADS, [samples // THREADS, totals])
    return totals.numpy().sum(axis=1) / samples
