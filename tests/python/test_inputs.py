"""Arrays of every form reach a gs.input unchanged, or are refused."""

import pickle
from fractions import Fraction

import gpusim
import numpy as np
import pytest
from conftest import driven

TABLE = np.arange(24).reshape(4, 6)
SUMMING = """
local gs = require "gpusim"
local x = gs.input("x", gs.array { shape = { 3 }, fill = 1 })
local marks = gs.input("marks", gs.array { shape = { 3 }, type = "i32" })
return gs.model { samples = 3, reduce = { marks = marks, total = gs.sum() },
  integrand = function(i, ctx)
    marks:set(i, marks:get(i) + i)
    ctx.out.total:add(x:get(i))
  end }
"""


def echo(value, form="", **options):
    model = driven("{ x = x }", f'local x = gs.input("x", {{ {form} }})', inputs={"x": value})
    return model.run(**options)["x"].value


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


class OnlyDLPack:
    def __dlpack__(self, **options):
        return TABLE.__dlpack__(**options)

    def __dlpack_device__(self):
        return TABLE.__dlpack_device__()


@pytest.mark.parametrize("form", ['type = "f32"', 'type = "u8", layout = "tiled(2, 2)"', ""])
def test_any_order_stride_and_type(form):
    for value in (
        TABLE.tolist(),
        np.asfortranarray(TABLE),
        TABLE[::-1, 1::2],
        np.broadcast_to(TABLE[0], (2, 6)),
        read_only(TABLE),
        TABLE > 5,
        TABLE[:0],
        memoryview(TABLE),
        *map(TABLE.astype, (">f8", ">i2", "i1", "u8", "f2", "g", "c8", object)),
    ):
        np.testing.assert_array_equal(echo(value, form), np.asarray(value), strict=False)
    np.testing.assert_array_equal(echo(OnlyDLPack(), form), TABLE)


def test_an_input_without_a_type_takes_the_arrays():
    model = driven("{ x = x }", 'local x = gs.input("x")', inputs={"x": 2.5})
    assert model.run()["x"].value.tolist() == [2.5]
    for dtype in "u1", "u2", "i4", "u4", "i8", "f4", "f8":
        assert model.run(inputs={"x": np.ones(1, dtype)})["x"].value.dtype == dtype


@pytest.mark.parametrize(
    "value, type, message",
    [
        ([1.5], "i32", "type i32, which cannot hold the f64 value 1.5"),
        ([0, 256], "u8", "cannot hold the i64 value 256"),
        (np.array([-1], "i1"), "u32", "value -1"),
        ([np.nan], "i64", "cannot hold"),
        ([2.0**63], "i64", "cannot hold"),
        (np.array([0.1]), "f32", "value 0.1 exactly; if rounding is fine"),
        ([1e300], "f32", "cannot hold"),
        ([2**24 + 1], "f32", "exactly"),
        ([2**63 - 1], "f64", "exactly"),
        (np.array([2**63], "u8"), "f64", "int64 cannot hold"),
        ([2**70], "f64", "fit int64"),
        ([1 + 1j], "f64", "cannot hold exactly"),
        ([Fraction(1, 3)], "f64", "cannot hold exactly"),
        (np.array([1], "g") / 3, "f64", "cannot hold exactly"),
        (["1"], "f64", "must hold numbers"),
        (np.array(["1"], object), "f64", "cannot hold exactly"),
        (None, "f64", "cannot hold exactly"),
        (np.zeros(1, "M8[s]"), "i64", "must hold numbers"),
        (np.ma.masked_equal([1, 2], 2), "i64", "masked"),
        ([[1], [2, 3]], "f64", "is no array"),
        (np.zeros((1,) * 9), "f64", "rank from 0 to 8"),
        ({"a": [1]}, "f64", "must have the type f64, not {a: i64}"),
    ],
)
def test_what_would_lose_something_is_refused(value, type, message):
    with pytest.raises(gpusim.UsageError, match=message):
        echo(value, f'type = "{type}"')


def test_pythons_floats_may_round_and_special_values_pass():
    np.testing.assert_array_equal(echo([0.1], 'type = "f32"'), np.float32([0.1]))
    special = np.array([np.nan, -np.inf, -0.0])
    assert echo(special, 'type = "f32"').tobytes() == special.astype("f4").tobytes()


def test_records():
    form = 'fields = { { "x", "f32" }, { "id", "i32" } }, layout = "soa"'
    rows = np.array([(7, 0.5), (8, 1.5)], [("id", "u1"), ("x", "f8")])
    for value in rows, {"x": [0.5, 1.5], "id": (7, 8)}:
        records = echo(value, form)
        assert (records.x.tolist(), records["id"].tolist()) == ([0.5, 1.5], [7, 8])
    with pytest.raises(gpusim.UsageError, match="different shapes"):
        echo({"x": [1], "id": [1, 2]}, form)
    with pytest.raises(gpusim.UsageError, match="must have the type {id: i32, x: f32}"):
        echo({"x": [1]}, form)


def test_a_load_copies_and_a_run_replaces_for_once():
    x, marks = np.array([1.0, 2, 3]), np.array([10, 20, 30], "i4")
    model = gpusim.loads(SUMMING, inputs={"x": x, "marks": marks})
    x *= 10
    for inputs, total in (None, 6), ({"x": x}, 60), (None, 6), ({"x": [4, 5, 6, 7]}, 15), ({}, 6):
        results = model.run(inputs=inputs)
        assert (results["total"].value, results["marks"].value.tolist()) == (total, [11, 22, 33])
    for total in 70, 80:
        x[0] += 10
        assert model.run(inputs={"x": x, "marks": marks})["total"].value == total
    assert marks.tolist() == [10, 20, 30]
    assert pickle.loads(pickle.dumps(model)).run()["total"].value == 6


def test_the_default_comes_back_even_after_a_refusal():
    model = gpusim.loads(SUMMING)
    assert model.run(inputs={"x": [2, 2, 2]})["total"].value == 6
    with pytest.raises(gpusim.UsageError, match="cannot hold"):
        model.run(inputs={"x": [5, 5, 5], "marks": [1, 2, 3.5]})
    results = model.run()
    assert (results["total"].value, results["marks"].value.tolist()) == (3, [1, 2, 3])


def test_what_the_file_computes_from_an_input_follows_it():
    before = 'local total = gs.input("x", { type = "i32" }):sum()'
    model = driven("{ total = total }", before, inputs={"x": [1, 2]})
    assert model.run(inputs={"x": [3, 4]})["total"].value == 7
    with pytest.raises(gpusim.UsageError, match="cannot hold"):
        model.run(inputs={"x": [1, 2.5]})
    assert [model.run()["total"].value for _ in range(2)] == [3, 3]
