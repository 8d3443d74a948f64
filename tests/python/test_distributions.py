"""The draws of ctx.rng against SciPy's distribution functions, over their whole ranges."""

import functools
import os

import gpusim
import numpy as np
import pytest
from scipy import special, stats

ON_GPU = os.environ.get("GPUSIM_BACKEND") == "cuda"
SAMPLES = 10**9 if ON_GPU else 200_000
EDGES = 64

# One kernel has all the draws, so their parameters are run-time values.
COUNTING = """
local gs = require "gpusim"
local edges = gs.input("edges", gs.array { shape = { 64 } })
local which, a, b = gs.param("which", 1, "i32"), gs.param("a", 1), gs.param("b", 1)
local n = gs.param("n", 1, "i64")
local draws = {
  function(rng) return rng:uniform(a(), b()) end,
  function(rng) return rng:normal(a(), b()) end,
  function(rng) return rng:exponential(a()) end,
  function(rng) return rng:lognormal(a(), b()) end,
  function(rng) return rng:gamma(a(), b()) end,
  function(rng) return rng:beta(a(), b()) end,
  function(rng) return rng:student_t(a()) end,
  function(rng) return rng:poisson(a()) end,
  function(rng) return rng:binomial(n(), a()) end,
  function(rng) return rng:bernoulli(a()) and 1 or 0 end,
}
return gs.model {
  real = gs.const("real", "f64"), math = gs.const("math", "exact"), tuning = { simd = false },
  reduce = { counts = gs.count { shape = { 65 } } },
  integrand = function(_, ctx)
    for i in gs.unroll(1, #draws) do
      if which() == i then
        local x = gs.f64(draws[i](ctx.rng))
        assert(x == x)
        ctx.out.counts:add(edges:search(x) + 1)
      end
    end
  end,
}
"""

# Beyond 4.5 sd, SciPy's Poisson tails lose their digits at large means. At 1e12, the normal
# distribution function is within 1e-7 of the true one.
LAWS = {
    "uniform": lambda lo, hi: stats.uniform(lo, hi - lo),
    "normal": stats.norm,
    "exponential": lambda scale: stats.expon(scale=scale),
    "lognormal": lambda mean, sigma: stats.lognorm(sigma, scale=np.exp(mean)),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "beta": stats.beta,
    "student_t": stats.t,
    "poisson": lambda mean: stats.poisson(mean) if mean < 1e9 else stats.norm(mean, mean**0.5),
    "binomial": stats.binom,
    "bernoulli": stats.bernoulli,
}

CASES = [
    ("uniform", -3, 5),
    ("normal", 10, 0.5),
    ("exponential", 1e-6),
    ("lognormal", 1, 2),
    *[("gamma", shape, 2) for shape in (1e-3, 0.1, 0.999, 1, 2.5, 70, 1e4, 1e6)],
    *[("beta", a, b) for a, b in ((1e-3, 1e-3), (0.5, 0.5), (0.2, 3), (2, 5), (1e5, 3e5))],
    *[("student_t", dof) for dof in (0.01, 1, 4.5, 1e6)],
    *[("poisson", mean) for mean in (1e-9, 1e-4, 0.7, 15.9, 16, 40, 3000, 1e6, 1e12)],
    *[("binomial", 1, 0.3), ("binomial", 20, 0.5), ("binomial", 32, 0.5), ("binomial", 200, 0.9)],
    *[("binomial", 10**12, p) for p in (1e-12, 1e-9, 0.25)],
    *[("bernoulli", p) for p in (1e-8, 0.3, 1 - 2**-20)],
]


@functools.cache
def counting(real, math):
    return gpusim.loads(COUNTING, defines={"real": real, "math": math})


def edges_for(name, law, real):
    """They reach as far into both tails as the samples do, and lie where rounding turns."""
    tails = np.geomspace(0.1 / SAMPLES, 0.49, EDGES // 2)
    if name == "uniform":  # whose draws keep a float away from the bounds
        tails = np.geomspace(1e-4, 0.49, EDGES // 2)
    if name in ("poisson", "binomial", "bernoulli"):
        places = law.mean() + law.std() * special.ndtri(np.append(tails, 1 - tails))
        return np.sort(np.append(np.floor(places[:-8]), np.arange(8)) + 0.5)
    kind = np.float32 if real == "f32" else np.float64
    # Below the least normal float, draws are coarse or flushed to 0.
    least, greatest = law.support()
    least = np.finfo(kind).tiny * 1e3 if least == 0 else max(least, -3e38)
    greatest = 1 - 64 * np.finfo(kind).eps if greatest == 1 else min(greatest, 3e38)
    places = np.clip(np.append(law.ppf(tails), law.isf(tails)), least, greatest).astype(kind)
    return np.sort(places.astype(np.float64) + np.spacing(places).astype(np.float64) / 2)


def chances(law, edges):
    below, above = np.r_[0, law.cdf(edges), 1], np.r_[1, law.sf(edges), 0]
    return np.maximum(np.where(below[1:] < 0.5, np.diff(below), -np.diff(above)), 0)


def assert_follows(counts, expected):
    """Each cell, and the sums of each tail, as a binomial count."""
    total = counts.sum()
    for fold in (lambda x: x, np.cumsum, lambda x: np.cumsum(x[::-1])):
        seen, share = fold(counts), np.minimum(fold(expected), 1)
        is_telling = share < 0.99
        law = stats.binom(total, share[is_telling])
        least = np.minimum(law.cdf(seen[is_telling]), law.sf(seen[is_telling] - 1))
        assert least.min() > 1e-7, np.c_[seen, share * total][is_telling][least <= 1e-7]


@pytest.mark.parametrize(
    ("real", "math"), [("f64", "exact"), ("f32", "exact")] + ON_GPU * [("f32", "fast")]
)
@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning")  # within SciPy, at n = 1e12
@pytest.mark.parametrize("case", CASES, ids=str)
def test_draws_follow_their_law(case, real, math):
    name, *given = case
    params = {"which": list(LAWS).index(name) + 1}
    if name == "binomial":
        params["n"] = given.pop(0)
    given = [float(np.float32(value)) if real == "f32" else value for value in given]
    params |= dict(zip("ab", given))
    law = LAWS[name](*([params["n"]] if name == "binomial" else []), *given)
    edges = edges_for(name, law, real)
    results = counting(real, math).run(SAMPLES, seed=1, params=params, inputs={"edges": edges})
    assert_follows(results["counts"].value, chances(law, edges))


# A sampler's point can be any number, so this reaches tails that no run would.
INVERTING = """
local gs = require "gpusim"
local cases = gs.input("cases", { shape = { -1, 4 } })
local counts = gs.array { shape = { #cases }, type = "i64" }
return gs.model {
  samples = #cases, real = "f32", reduce = { counts = counts }, tuning = { simd = false },
  source = function(ctx)
    local function given(column) return gs.f64(cases:get(ctx.index, column)) end
    ctx.rng.point = { 0.5, cell = function() return given(1), gs.f64(0) end }
    counts:set(ctx.index, given(2) == 0 and ctx.rng:poisson(given(3))
      or given(2) == 1 and (ctx.rng:bernoulli(given(3)) and 1 or 0)
      or ctx.rng:binomial(given(2), given(3)))
  end,
}
"""


def test_counts_change_exactly_where_their_distribution_function_says():
    laws = [(0, mean) for mean in (1e-9, 0.01, 3, 15.99, 16, 23.7, 100, 1234.5, 1e5, 2e6)]
    laws += [(7, 0.4), (32, 0.5), (45, 0.6), (400, 0.03), (1000, 0.3), (10**5, 0.99)]
    laws += [(10**12, 2e-12), (10**12, 5e-11)]
    rows = []
    for n, p in laws:
        law = stats.binom(n, p) if 0 < n < 10**12 else stats.poisson(p * max(n, 1))
        reach = np.linspace(-9, 13 if law.mean() < 1e4 else 4.4, 150)
        ks = np.unique(np.floor(law.mean() + (law.std() + 1) * reach))
        steps = np.minimum(law.pmf(ks), law.pmf(ks + 1))
        for k, below, above, step in zip(ks, law.cdf(ks), law.sf(ks), steps):
            if below > 1e-13 and above > 1e-13:
                at = below if below < 0.5 else 1 - above
                for share in 1e-6, 1e-4, 1e-2:
                    gap = share * step + (1e-18 if below < 0.5 else 3e-16)
                    rows += [(at - gap, n, p, k), (at + gap, n, p, k + 1)] * bool(gap < step)
    rows += [(0.99e-15, 1, 1e-15, 1), (1.01e-15, 1, 1e-15, 0), (0, 1, 0, 0), (1, 1, 1, 1)]
    rows += [(1 - 1.1e-12, 1, 1 - 1e-12, 1), (1 - 0.9e-12, 1, 1 - 1e-12, 0)]
    rows += [(u, n, p, n * p) for u in (0, 1) for n, p in ((0, 0), (9, 0), (9, 1))]
    cases = np.array(rows)
    counts = gpusim.loads(INVERTING, inputs={"cases": cases}).run()["counts"].value
    assert len(cases) > 1000
    assert cases[counts != cases[:, 3]].tolist() == []


def test_a_table_follows_its_input_without_compiling_and_keeps_rare_entries():
    text = """
    local gs = require "gpusim"
    local index, at = gs.discrete(gs.input("weights")), gs.param("at", 0.5, "f64")
    return gs.model { real = "f32", samples = 1, reduce = { index = gs.max() },
      source = function(ctx)
        ctx.rng.point = { 0.5, cell = function() return gs.f64(at()), gs.f64(0) end }
        ctx.out.index:add(ctx.rng:draw(index))
      end }
    """
    model = gpusim.loads(text, inputs={"weights": np.array([1.0, 2.0])})
    assert model.run()["index"].value == 2
    weights = np.random.default_rng(1).lognormal(0, 6, 20_000)
    ends = np.cumsum(weights.astype(np.longdouble)) / weights.astype(np.longdouble).sum()
    inputs = {"weights": weights}
    for i in np.flatnonzero((weights > 1e-14 * weights.sum()) & (weights < 1e-12 * weights.sum()))[
        :20
    ]:
        results = model.run(params={"at": float(ends[i - 1] + ends[i]) / 2}, inputs=inputs)
        assert (results["index"].value, results.info["cached"]) == (i + 1, True)
    assert i > 0


def test_the_normal_quantile_has_all_its_digits():
    text = """
    local gs = require "gpusim"
    local p = gs.input("p")
    local z = gs.array { shape = p.shape }
    return gs.model { samples = #p, reduce = { z = z },
      integrand = function(i) z:set(i, gs.normal_quantile(p:get(i))) end }
    """
    tails = np.append(np.geomspace(1e-5, 0.5, 5000), [0, 1e-300, 1e-15, 0.5 - 1e-15, -1, np.nan])
    p = np.append(tails, 1 - tails)
    found = gpusim.loads(text, inputs={"p": p}).run()["z"].value
    np.testing.assert_allclose(found, special.ndtri(p), rtol=2e-15)
