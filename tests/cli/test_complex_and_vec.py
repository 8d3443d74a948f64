"""Complex numbers and vectors over the whole range of f32 and f64, against fractions and cmath."""

import cmath
import math
import os
import subprocess
import tempfile
import unittest
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

RUN = Path(os.environ["GPUSIM_BUILD_DIR"], "gpusim-run")
ROWS = 400

MODEL = """
local complex, gs, vec = require "gpusim.complex", require "gpusim", require "gpusim.vec"
local operands = gs.load("operands.npy")
local function parts(z) return z.re, z.im end
local function z(x) return complex(x[1], x[2]) end
local function w(x) return complex(x[3], x[4]) end
local function u(x) return vec(x[1], x[2], x[3]) end
local function v(x) return vec(x[4], x[5], x[6]) end
local operations = { %s }
local out = gs.array { shape = { #operations, operands.shape[2], 3 } }
return gs.model {
  samples = operands.shape[2], real = operands.type, math = gs.const("math", "exact"),
  reduce = { out = out },
  integrand = function(row)
    for k in gs.unroll(1, #operations) do
      local x = {}
      for i = 1, 6 do x[i] = operands:get(k, row, i) end
      for i, part in ipairs { operations[k](x) } do out:set(k, row, i, part) end
    end
  end,
}
"""


def times(a, b):
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def over(a, b):
    return [part / (b[0] ** 2 + b[1] ** 2) for part in times(a, (b[0], -b[1]))]


def first(x):
    return complex(float(x[0]), float(x[1]))


def decimal(x):
    return Decimal(x.numerator) / x.denominator


def length(parts):
    return Fraction(decimal(sum(part**2 for part in parts)).sqrt())


def size(parts):
    return max(map(abs, parts))


def exact(parts):
    """A result, and for each part the size that its error is measured against."""
    return [(part, abs(part)) for part in parts]


def rounded(z):
    return exact((Fraction(z.real), Fraction(z.imag)))


def normwise(parts, condition=1):
    return [(part, Fraction(condition) * size(parts)) for part in parts]


def summed(*terms):
    return sum(terms), sum(map(abs, terms))


def quotient(x):
    square = x[2] ** 2 + x[3] ** 2
    return [
        summed(x[0] * x[2] / square, x[1] * x[3] / square),
        summed(x[1] * x[2] / square, -x[0] * x[3] / square),
    ]


def cross(x):
    return [summed(x[i] * x[3 + j], -x[j] * x[3 + i]) for i, j in ((1, 2), (2, 0), (0, 1))]


def power(x, exponent):
    logarithm = cmath.log(first(x)) * exponent
    z = cmath.exp(logarithm)
    return normwise((Fraction(z.real), Fraction(z.imag)), 1 + abs(logarithm))


class Draws:
    """Operands whose results are often near the ends of the range."""

    def __init__(self, dtype):
        self.rng, self.info = np.random.default_rng(1), np.finfo(dtype)
        self.lowest, self.highest = self.info.minexp - self.info.nmant, self.info.maxexp

    def exponent(self):
        ends = (self.lowest, self.info.minexp, self.highest)
        if self.rng.random() < 0.4:
            return self.rng.choice(ends) + self.rng.uniform(-2, 2)
        return self.rng.uniform(self.lowest, self.highest) * self.rng.choice((1, 0.1))

    def parts(self, count, exponent=None):
        exponent = self.exponent() if exponent is None else exponent
        gaps = self.rng.choice((1, 1, 1, 30, self.highest, 1e9), count) * self.rng.random(count)
        gaps[self.rng.integers(count)] = self.rng.random()
        powers = np.minimum(exponent - gaps, self.highest - 1e-3)
        return [self.rng.choice((-1, 1)) * 2.0 ** float(each) for each in powers]

    def factors(self, count, sign=1):
        total = self.exponent() + self.rng.random()
        one = self.exponent() if self.rng.random() < 0.5 else total / 2
        return self.parts(count, one) + self.parts(count, sign * (total - one))

    def base(self, exponent):
        return self.parts(2, self.exponent() / exponent)

    def near_one(self):
        return [1 + self.parts(1, -self.rng.uniform(1, 30))[0], *self.parts(1, -15)]

    def logarithm(self):
        return [(self.exponent() + 0.5) * math.log(2), self.rng.uniform(-7, 7)]


# Each has its Lua, its operands and its right result.
OPERATIONS = [
    (
        "parts(z(x) * w(x))",
        lambda d: d.factors(2),
        lambda x: [summed(x[0] * x[2], -x[1] * x[3]), summed(x[0] * x[3], x[1] * x[2])],
    ),
    ("parts(z(x) / w(x))", lambda d: d.factors(2, -1), quotient),
    ("parts(x[1] / w(x))", lambda d: d.factors(2, -1), lambda x: exact(over((x[0], 0), x[2:]))),
    ("z(x):abs()", lambda d: d.parts(2), lambda x: exact([length(x[:2])])),
    ("z(x):arg()", lambda d: d.parts(2), lambda x: rounded(math.atan2(x[1], x[0]))[:1]),
    ("parts(z(x):sqrt())", lambda d: d.parts(2), lambda x: rounded(cmath.sqrt(first(x)))),
    ("parts(z(x):exp())", Draws.logarithm, lambda x: rounded(cmath.exp(first(x)))),
    (
        "parts(z(x):log())",
        lambda d: d.parts(2),
        lambda x: normwise([part for part, _ in rounded(cmath.log(first(x)))]),
    ),
    (
        "z(x):log().re",
        Draws.near_one,
        lambda x: [
            (Fraction(math.log1p(x[0] ** 2 + x[1] ** 2 - 1) / 2), abs(x[0] - 1) + x[1] ** 2)
        ],
    ),
    ("parts(z(x) ^ 3)", lambda d: d.base(3), lambda x: normwise(times(times(x, x), x))),
    ("parts(z(x) ^ -2)", lambda d: d.base(-2), lambda x: normwise(over((1, 0), times(x, x)))),
    ("parts(z(x) ^ x[3])", lambda d: d.base(2) + [2], lambda x: normwise(times(x, x))),
    (
        "parts(z(x) ^ 0.5)",
        lambda d: d.parts(2),
        lambda x: normwise([part for part, _ in rounded(cmath.sqrt(first(x)))]),
    ),
    ("parts(z(x) ^ -1.25)", lambda d: d.base(-1.25), lambda x: power(x, -1.25)),
    ("parts(z(x) ^ w(x))", lambda d: d.parts(2) + [1, 0.125], lambda x: power(x, 1 + 0.125j)),
    ("u(x):norm()", lambda d: d.parts(3), lambda x: exact([length(x[:3])])),
    (
        "u(x):normalized():unpack()",
        lambda d: d.parts(3),
        lambda x: exact([part / length(x[:3]) for part in x[:3]]),
    ),
    (
        "u(x):dot(v(x))",
        lambda d: d.factors(3),
        lambda x: [summed(*(x[i] * x[3 + i] for i in range(3)))],
    ),
    ("u(x):cross(v(x)):unpack()", lambda d: d.factors(3), cross),
]


class Signed(Fraction):
    """Keeps the sign of a zero, which picks the side of a branch cut."""

    def __new__(cls, value):
        self = super().__new__(cls, value)
        self.value = value
        return self

    def __float__(self):
        return self.value


def cases(dtype):
    """Operands, and the right results: None where there is none that fits."""
    draws, operands = Draws(dtype), np.zeros((len(OPERATIONS), ROWS, 6), dtype)
    largest = Fraction(float(draws.info.max)) * Fraction(999, 1000)
    expected = []
    for rows, (_, draw, right) in zip(operands, OPERATIONS):
        expected.append([])
        for row in rows:
            drawn = draw(draws)
            row[: len(drawn)] = drawn
            try:
                result = right([Signed(float(x)) for x in row])
            except (ArithmeticError, ValueError):
                result = None
            fits = result and all(abs(part) < largest for part, _ in result)
            expected[-1].append(result if fits else None)
    return operands, expected


class RangeTest(unittest.TestCase):
    def check(self, dtype, *settings):
        operands, expected = cases(dtype)
        for flags in settings:
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                np.save(folder / "operands.npy", operands)
                functions = ",\n".join(f"function(x) return {lua} end" for lua, *_ in OPERATIONS)
                (folder / "model.lua").write_text(MODEL % functions)
                done = subprocess.run(
                    [RUN, "model.lua", "-o", "out", *flags.split()],
                    cwd=folder,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                self.assertEqual(done.returncode, 0, done.stderr)
                found = np.load(folder / "out" / "out.npy")
            for (lua, *_), *columns in zip(OPERATIONS, operands, found, expected):
                with self.subTest(lua, flags=flags):
                    self.compare(np.finfo(dtype), *columns)

    def compare(self, info, operands, found, expected):
        epsilon, least = Fraction(float(info.eps)), Fraction(float(info.smallest_subnormal))
        self.assertGreater(sum(map(bool, expected)), ROWS / 3)
        for row, parts, result in zip(operands, found, expected):
            for part, (right, scale) in zip(parts, result or ()):
                allowed = 4 * (epsilon * scale + least)
                if not (math.isfinite(part) and abs(Fraction(part) - right) <= allowed):
                    self.fail(f"{row.tolist()} gives {part!r} for {float(right)!r}")

    def test_f32(self):
        self.check(np.float32, "--backend cpu", "--backend cpu -D math=fast")

    def test_f64(self):
        self.check(np.float64, "--backend cpu", "--backend lua")


if __name__ == "__main__":
    unittest.main()
