"""Models for the tests of GPU tensors."""

# `total` is the sum of x, and `out` is 2 x.
DOUBLING = """
local gs = require "gpusim"
local x = gs.input("x", { type = "f32", shape = { -1 } })
local out = gs.array { type = "f32", shape = { #x } }
return gs.model { samples = #x, real = "f64", reduce = { out = out, total = gs.sum() },
  integrand = function(i, ctx)
    out:set(i, 2 * x:get(i))
    ctx.out.total:add(x:get(i))
  end }
"""

# Its kernel adds 1 to the input itself.
INCREMENTING = """
local gs = require "gpusim"
local x = gs.input("x", { type = "f32", shape = { -1 } })
return gs.model { samples = #x, reduce = { x = x },
  integrand = function(i) x:set(i, x:get(i) + 1) end }
"""

# It launches nothing, and returns its input and that array's sum at the time of loading.
ECHOING = """
local gs = require "gpusim"
local x = gs.input("x", { type = "f32", layout = gs.const("layout", "aos") })
local total = gs.const("sums", false) and x:sum()
return gs.model { drive = function() return { x = x, total = total, list = { 1, 2 } } end }
"""
