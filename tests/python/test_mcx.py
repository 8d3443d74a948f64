"""gpusim.mcx. Most cases are rays that never scatter, whose maps Beer's law gives exactly.

They are interpreted, since each would compile a kernel of its own.
"""

import doctest
import json
import subprocess
import sys

import gpusim
import numpy as np
import pytest
from conftest import BUILD
from gpusim import mcx
from numpy.testing import assert_allclose, assert_array_equal

LIGHT_SPEED = 299.792458e9
SHAPE, UNIT = (2, 3, 4), 0.5
LABELS = np.ones(SHAPE, np.uint8)
LABELS[:, :, 3] = 2
PROP = np.array([[0, 0, 1, 1], [0.2, 0, 1, 1.5], [0.6, 0, 1, 2]])
MUA = np.array([0.2, 0.2, 0.2, 0.6])
RAY = {
    "backend": "lua",
    "nphoton": 4,
    "vol": LABELS,
    "prop": PROP,
    "unitinmm": UNIT,
    "isreflect": 0,
    "tstart": 0,
    "tend": 1e-9,
    "tstep": 1e-9,
    "srcpos": [2.5, 3.5, 1],
    "srcdir": [0, 0, 1],
    "outputtype": "fluence",
}
BEHIND = {"detpos": [[1.5, 1.5, 5, 0.1], [2.5, 3.5, 5, 0.1]]}
TWO = {"srcpos": [[1.5, 1.5, 1, 1], [2.5, 3.5, 1, 3]], "srcdir": [[0, 0, 1]] * 2, "nphoton": 40}
TURBID = {**RAY, "prop": [[0, 0, 1, 1], [0.2, 2, 0.5, 1.5], [0.6, 1, 0, 1.5]], "nphoton": 60}


def entering(mua=MUA):
    """The weight at each wall."""
    return np.exp(-UNIT * np.concatenate([[0], np.cumsum(mua)]))


def beam(x=1, y=2, mua=MUA):
    fluence = np.zeros((*SHAPE, 1), np.result_type(mua, float))
    fluence[x, y, :, 0] = -np.diff(entering(mua)) / mua / UNIT**3
    return fluence


def test_the_dict_has_pmcx_s_forms_and_units():
    res = mcx.run(RAY, outputtype="flux")
    assert res.keys() == {"flux", "flux_stderr", "stat"}
    for cells in res["flux"], res["flux_stderr"]:
        assert (cells.shape, cells.dtype, cells.flags.f_contiguous) == ((*SHAPE, 1), "f4", True)
    assert_allclose(res["flux"], beam() / 1e-9, 1e-5)
    stat = res["stat"]
    assert (stat["nphoton"], stat["energytot"], stat["unitinmm"]) == (4, 4, UNIT)
    assert_allclose(stat["energyabs"], 4 * (1 - entering()[-1]), 1e-6)
    assert_allclose(stat["normalizer"], 1 / (4 * UNIT**2 * 1e-9), 1e-6)
    raw = mcx.run(**{**RAY, "outputtype": "flux", "isnormalized": 0, "respin": 2})
    assert_allclose(raw["flux"] * stat["normalizer"], 2 * res["flux"], 1e-5)
    assert_allclose(
        mcx.run(RAY, outputtype="energy")["flux"][1, 2, :, 0], -np.diff(entering()), 1e-5
    )
    assert_allclose(mcx.run(RAY, outputtype="length")["flux"][1, 2, :, 0], entering()[:-1], 1e-5)
    assert mcx.run(RAY, issave2pt=0).keys() == {"stat"}


def test_a_volume_may_have_any_type_and_order():
    labels = LABELS.copy()
    labels[0, 2, 1] = labels[1, 0, 2] = 2
    wide = np.repeat(labels, 2, axis=1)
    shapes = json.dumps({"Shapes": [{"ZLayers": [4, 4, 2]}]})
    for given in (
        {"vol": np.asfortranarray(labels, float)},
        {"vol": labels.astype(">i2")},
        {"vol": wide[:, ::2]},
        {"vol": labels.tolist()},
        {"vol": np.ones(SHAPE, bool), "shapes": shapes},
        {"vol": np.float32(PROP[labels, 0])[None]},
        {"vol": np.asfortranarray(np.moveaxis(PROP[labels], -1, 0))},
        {"vol": np.float32([0.6 + 0 * labels, 3 * (labels == 1), 1 + 0 * labels])},
        {"vol": np.int8([255 * (labels - 1), 0 * labels, 1 + 0 * labels, 0 * labels])},
        {"vol": np.int16([1 + 0 * labels, labels, 32767 * (labels.astype(int) - 1)])},
        {"vol": np.int8([labels] + [0 * labels] * 7)},
    ):
        assert_allclose(mcx.run(RAY, **given)["flux"], beam(), 1e-5, err_msg=str(given))
    assert_array_equal(mcx.run(RAY, vol=LABELS * 0 + 1, shapes=shapes, dumpmask=1)["vol"], LABELS)


def test_detected_photons_have_their_rows_in_mcx_s_order():
    res = mcx.run(RAY, **BEHIND, savedetflag="wvxmpsd", srcpos=[2.5, 3.5, 1, 2])
    column = [2, 0, 0, 3, 1, 0, 0, 1.5, 2.5, 4, 0, 0, 1, 2]
    assert res["detp"].dtype == "f4" and res["detp"].flags.f_contiguous
    assert_allclose(res["detp"], np.transpose([column] * 4), 1e-6)
    assert_array_equal(mcx.run(RAY, **BEHIND, vol=np.ones((1, *SHAPE), "f4"))["detp"], [[2] * 4])
    assert "detp" not in mcx.run(RAY, detpos=BEHIND["detpos"][0])
    assert_array_equal(mcx.run(RAY, bc="______000001")["detp"][:, 0], [-1, 3, 1])
    assert set(mcx.run(RAY, **BEHIND, **TWO)["detp"][0]) == {1 + 65536, 2 + 2 * 65536}
    with pytest.warns(gpusim.ModelWarning, match="maxdetphoton: 4 photons .* first 3"):
        assert mcx.run(RAY, **BEHIND, maxdetphoton=3)["detp"].shape == (3, 3)


def test_the_helpers_on_detected_photons():
    detp = {
        "detid": np.array([1, 3, 3, -1]),
        "ppath": np.array([[2.0, 0], [0, 2], [4, 2], [0, 0]]),
        "nscat": np.array([[1, 0], [0, 2], [3, 4], [0, 0]], np.uint32),
        "w0": np.array([[1.0], [2], [1], [0]]),
        "unitinmm": UNIT,
        "prop": PROP,
    }
    weights = np.array([1, 2, 1, 0]) * np.exp([-0.2, -0.6, -1, 0])
    assert_allclose(mcx.detweight(detp), weights)
    assert_allclose(mcx.dettime(detp, PROP), np.array([[1.5, 2, 5, 0]]) / LIGHT_SPEED)
    assert_allclose(mcx.meanpath(detp), weights @ [[1, 0], [0, 1], [2, 1], [0, 0]] / weights.sum())
    assert_allclose(mcx.meanscat(detp, PROP), weights @ [1, 2, 7, 0] / weights.sum())
    cfg = {"prop": PROP, "nphoton": 10, "unitinmm": UNIT, "detpos": [[0, 0, 0, 2]] * 3}
    assert_allclose(
        mcx.cwdref(detp, cfg), [weights[0], 0, weights[1:3].sum()] / (10 * np.pi * np.ones(3))
    )
    assert_allclose(
        mcx.dettpsf(detp, 3, PROP, [0, 3e-11, 1e-11]), [[weights[1]], [weights[2]], [0]]
    )
    with pytest.raises(gpusim.UsageError, match="run with S in savedetflag"):
        mcx.meanscat({key: detp[key] for key in ("ppath", "prop")})


def test_mcxlab_gives_dicts():
    cfg = {**RAY, **BEHIND, **TWO, "issaveexit": 1, "savedetflag": "dspw", "debuglevel": "M"}
    before = dict(cfg)
    res = mcx.mcxlab(cfg)
    detp, traj = res["detp"], res["traj"]
    assert cfg == before
    assert detp.keys() == {*"detid srcid nscat ppath p v w0 prop unitinmm data".split()}
    assert_array_equal(detp["detid"], detp["srcid"])
    assert_allclose(mcx.detweight(detp), (2 * detp["srcid"] - 1) * entering()[-1], 1e-6)
    assert_array_equal(traj["id"], np.repeat(np.arange(40), 2))
    assert_array_equal(traj["pos"][:, 2], [0, 4] * 40)
    assert_array_equal(traj["data"][5, ::2], detp["srcid"])


def test_dref_is_in_the_empty_voxels_alone():
    padded = np.where(LABELS == 2, 0, 1)
    expected = np.zeros((*SHAPE, 1))
    expected[1, 2, 3] = entering()[3] / UNIT**2
    assert_allclose(mcx.run(RAY, vol=padded, issaveref=1)["dref"], expected, 1e-5)
    assert not mcx.run(RAY, issaveref=1)["dref"].any()


def test_photons_that_miss_are_drawn_again():
    wide = {"srctype": "planar", "srcparam1": [8, 0, 0, 0], "srcparam2": [0, 1, 0, 0]}
    res = mcx.run(RAY, **wide, srcpos=[1, 1, 0], nphoton=20, bc="______000001")
    assert res["detp"].shape[1] == res["stat"]["energytot"] == 20


def test_sources_apart_are_scaled_by_their_mean_weight():
    res = mcx.run(RAY, **TWO, srcid=-1)
    assert res["flux"].shape == (*SHAPE, 1, 1, 2)
    assert_allclose(res["flux"][..., 0, :], np.stack([beam(0, 0) / 2, beam() * 1.5], -1), 1e-5)
    raw = mcx.run(RAY, **TWO, srcid=-1, isnormalized=0)["flux"][..., 0]
    assert_allclose(raw * res["stat"]["normalizer"], res["flux"][..., 0], 1e-5)
    assert_allclose(mcx.run(RAY, **TWO, srcid=1)["flux"], beam(0, 0), 1e-5)


def test_adjoint_jacobians_have_the_detector_fastest():
    aimed = {"detpos": [[1.5, 1.5, 5, 0], [2.5, 3.5, 5, 0]], "detdir": [[0, 0, -1, 0]] * 2}
    res = mcx.run(RAY, **aimed, nphoton=40, outputtype="adjoint")
    back = beam(mua=MUA[::-1])[:, :, ::-1]
    assert res["flux"].shape == (*SHAPE, 1, 3)
    assert_allclose(res["flux"][..., 2], back, 1e-5)
    assert_allclose(res["jmua"], np.concatenate([0 * back, -(UNIT**3) * beam() * back], -1), 1e-5)
    assert_allclose(mcx.run(RAY, **aimed, nphoton=40, srcid=-2)["flux"][..., 0, 2], back, 1e-5)


def test_the_frequency_domain_is_complex():
    flux = mcx.run(RAY, omega=1e11)["flux"]
    assert flux.dtype == "c8" and flux.flags.f_contiguous
    assert_allclose(flux, beam(mua=MUA + 1e11j * np.array([1.5, 1.5, 1.5, 2]) / LIGHT_SPEED), 1e-4)


def test_shared_patterns_are_the_fastest_axis():
    patterns = np.zeros((2, 2, 3))
    patterns[0, 1, 2], patterns[1, 0, 1] = 1, 5
    cfg = {**RAY, "srctype": "pattern", "srcnum": 2, "srcpattern": patterns, "nphoton": 60}
    cfg |= {"srcpos": [1, 1, 1], "srcparam1": [2, 0, 0, 2], "srcparam2": [0, 3, 0, 3]}
    flux = mcx.run(cfg)["flux"]
    assert_allclose(flux[0::2], beam(), 1e-5)
    assert_allclose(flux[1::2], beam(0, 1), 1e-5)
    res = mcx.mcxlab({**cfg, "bc": "______000001", "savedetflag": "xw"})
    assert_allclose(res["flux"], np.stack([beam(), beam(0, 1)], -1), 1e-5)
    assert_array_equal(res["detp"]["w0"][:, 0], res["detp"]["p"].astype(int) @ [1, 2, 0])


def test_an_extent_of_one_on_one_axis_is_a_plane():
    def exits(shape):
        cfg = {**TURBID, "vol": np.ones(shape), "srcpos": [1.5, 1.5, 1], "bc": "______111111"}
        return mcx.mcxlab({**cfg, "savedetflag": "v"})["detp"]["v"]

    assert_array_equal(exits((3, 1, 3)).any(axis=0), [True, False, True])
    assert exits((1, 1, 1)).any(axis=0).all()


def test_a_replay_sums_what_the_first_run_recorded():
    cfg = {**TURBID, "detpos": [[2.5, 3.5, 5, 1.5], [2, 2.5, 3, 9]], "savedetflag": "dspm"}
    first = mcx.mcxlab({**cfg, "issaveseed": 1, "seed": 5})
    detp = first["detp"]
    assert (first["seeds"].shape, first["seeds"].dtype) == ((16, 60), "u1")
    again = {**cfg, "seed": first["seeds"], "detphotons": detp["data"]}
    weights, times = mcx.detweight(detp), mcx.dettime(detp)[0]
    paths, scatters = UNIT * detp["ppath"].sum(1), detp["nscat"].sum(1)
    turns = np.stack([np.cos(1e11 * times), np.sin(1e11 * times)], -1)
    for name, terms in {
        "jacobian": paths,
        "wp": scatters,
        "wm": detp["mom"].sum(1),
        "wltof": paths * times,
        "wptof": scatters * times,
        "rf": -paths[:, None] * turns,
        "rfmus": scatters[:, None] * turns,
    }.items():
        sums = mcx.run(again, outputtype=name, omega=1e11, replaydet=-1)["flux"].sum((0, 1, 2, 3))
        means = [np.average(terms, 0, weights * (detp["detid"] == number)) for number in (1, 2)]
        assert_allclose(sums, means, 1e-4, err_msg=name)
    one = mcx.run(again, outputtype="wl", replaydet=1)
    assert_allclose(one["detp"], detp["data"][:, detp["detid"] == 1], 1e-5)
    raw = mcx.run(again, outputtype="wl", replaydet=1, isnormalized=0)["flux"]
    assert_allclose(raw.sum(), (weights * paths)[detp["detid"] == 1].sum() / UNIT, 1e-4)
    assert_allclose(raw * one["stat"]["normalizer"], one["flux"], 1e-5)
    pooled = mcx.run(again, outputtype="wl")["flux"]
    assert_allclose([pooled[LABELS == label].sum() for label in (1, 2)], mcx.meanpath(detp), 1e-4)
    with pytest.raises(gpusim.UsageError, match="damaged, or are MCX's own"):
        mcx.run(again, seed=first["seeds"] ^ np.eye(16, 60, dtype=np.uint8))
    with pytest.raises(gpusim.Error, match="reach no detector this time"):
        mcx.run(again, detpos=[[9, 9, 9, 1]] * 2)


def test_polarised_light_takes_its_media_from_mie():
    # Bohren and Huffman's sphere, whose efficiency is 3.10543.
    spheres = {"polprop": [[0.1, 0.525, 0.001, 1.55, 1]] * 2, "lambda": 632.8}
    cfg = {**RAY, **spheres, "prop": [[0, 0, 1, 1], [0, 0, 1, 1], [0, 3, 1, 1]]}
    res = mcx.run(cfg, srciquv=[1, 1, 0, 0], bc="______111111")
    assert_allclose(res["prop"][:2, 1:], [[0.1, 0.1], [3.10543 * np.pi * 0.525**2, 3]], 1e-5)
    assert res["detp"].shape == (1 + 2 + 3 + 1 + 4, 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"isreflct": 1}, "unknown key 'isreflct' in cfg; did you mean 'isreflect'"),
        ({"outputtype": "fluense"}, "did you mean 'fluence'"),
        ({"srctype": "silt"}, "srctype cannot be 'silt'"),
        ({"outputtype": "wl"}, "run with issaveseed first"),
        ({"outputtype": "adjoint", **BEHIND}, "needs detdir"),
        ({"nphoton": None}, "'nphoton'"),
        ({"tend": float("nan")}, "tend must be a finite number"),
        ({"prop": [[0, 0, 1, 1], [1, 2, 3]]}, "prop is no array"),
        ({"prop": [[0, 0, 1]] * 2}, r"prop\[0\] must be a list of 4"),
        ({"prop": PROP[:2]}, "the label 2, but the last medium is 1"),
        ({"vol": LABELS / 2}, "whole numbers"),
        ({"vol": np.ones((5, *SHAPE), "f4")}, "5 channels"),
        ({"savedetflag": "dq"}, "savedetflag must be made of the letters"),
        ({"srcpos": {}}, "srcpos must be a string, a real number or an array"),
    ],
)
def test_a_wrong_cfg_is_refused_in_its_own_words(changes, message):
    with pytest.raises(gpusim.UsageError, match=message):
        mcx.run(RAY, **changes, nthread=64, workload=[1, 2], session="any")


def test_other_data_compile_nothing_and_give_what_a_first_call_does(monkeypatch):
    cfg = {**TURBID, **BEHIND, "backend": None, "nphoton": 2000, "issaveseed": 1}
    other = {
        "prop": [[0, 0, 1, 1], [0.1, 3, 0.6, 1.5], [0.3, 2, 0.1, 1.5]],
        "vol": LABELS[:, :, ::-1],
        "srcpos": [1.7, 2.2, 1],
        "detpos": [[2, 2, 5, 1], [2, 3, 1, 0.5]],
        "tend": 2e-11,
        "tstep": 2e-11,
        "seed": 7,
        "nphoton": 3000,
    }
    expected = mcx.run(cfg, **other)
    mcx.release()
    first = mcx.run(cfg)
    monkeypatch.setenv("CC", "false")
    for changes, wanted in (other, expected), ({}, first):
        res = mcx.run(cfg, **changes)
        assert_allclose(res["flux"], wanted["flux"], 1e-5)
        assert_array_equal(res["seeds"], wanted["seeds"])


def test_kept_models_follow_each_change_of_the_volume():
    labels = LABELS.copy()
    for layer in 1, 1, 2, 3:
        shapes = json.dumps({"Shapes": [{"ZLayers": [layer, layer, 2]}]})
        mua = np.where(np.arange(1, 5) == layer, 0.6, MUA)
        assert_allclose(mcx.run(RAY, vol=labels, shapes=shapes)["flux"], beam(mua=mua), 1e-5)
    # Two models take turns, with an array that changes in place.
    for step, first in enumerate([1, 1, 2, 1, 1, 2, 2, 2, 1]):
        labels[1, 2, 0] = first
        flux = mcx.run(RAY, vol=labels, ismomentum=step % 2, **BEHIND)["flux"]
        assert_allclose(flux, beam(mua=np.array([PROP[first, 0], *MUA[1:]])), 1e-5)
    with pytest.raises(gpusim.Error, match="the label 3"):
        mcx.run(RAY, vol=labels + 1, **BEHIND)
    assert_allclose(mcx.run(RAY, **BEHIND)["flux"], beam(), 1e-5)


def test_the_docstring_s_example(monkeypatch):
    monkeypatch.setenv("GPUSIM_BACKEND", "lua")
    assert doctest.testmod(mcx) == (0, 4)


def test_importing_gpusim_leaves_mcx_for_later(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/mocks"))
    monkeypatch.setenv("MOCK_GPUS", "2")
    script = """if True:
        import gpusim, sys
        assert "gpusim.mcx" not in sys.modules
        print(*[gpu["name"] for gpu in gpusim.mcx.gpuinfo()])
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert printed == "Mock 0 Mock 1" * (BUILD / "tests/mocks/libcuda.so.1").exists()
