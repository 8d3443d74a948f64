"""A program's arrays go through the operations on populations, and are checked by NumPy."""

import gpusim
import numpy as np

ORDERING = """
local gs = require "gpusim"
local x = gs.input("x", { type = "f64", shape = { -1 }, resizable = true })
local sums = gs.input("sums", gs.array { shape = { 0 } })
return gs.model { reduce = { below = gs.sum() },
  integrand = function(i, ctx) ctx.out.below:add(sums:search(x:get(i) * #x)) end,
  drive = function(run)
    local below = run { samples = #x, inputs = { sums = x:cumsum() } }.below
    return { below = below, order = x:argsort(), taken = x:take(x:argsort()), sums = x:cumsum() }
  end }
"""


def test_one_kernel_serves_arrays_of_any_length():
    random = np.random.default_rng(1)
    model = gpusim.loads(ORDERING, inputs={"x": np.ones(1)})
    model.run()
    for length in (10, 30000):
        x = random.integers(0, 64, length) / 64
        results = model.run(inputs={"x": x})
        assert results.info.cached
        np.testing.assert_array_equal(results["order"].value, np.argsort(x, kind="stable") + 1)
        np.testing.assert_array_equal(results["taken"].value, np.sort(x))
        np.testing.assert_array_equal(results["sums"].value, np.cumsum(x))
        assert results["below"].value == np.searchsorted(np.cumsum(x), x * length, "right").sum()
