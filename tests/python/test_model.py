"""Loading and running models: arguments, errors, warnings and output."""

import doctest
import gc
import json
import logging
import math
import os
import pickle
import subprocess
import warnings
from pathlib import Path

import gpusim
import numpy as np
import pytest
from conftest import BUILD, POWER, SHIELD, assert_near, driven, run_script


def test_a_run_gives_what_the_command_does():
    layers = np.array([0.05, 0.3, 0.1, 0.05])
    np.save("layers.npy", layers)
    model = gpusim.load(SHIELD, inputs={"absorption": layers}, reproducible=True)
    results = model.run(samples=1e5, seed=1, params={"thickness": 2.0})
    assert_near(results["integral"], math.exp(-1))
    words = "-n 1e5 --seed 1 -D thickness=2 -D absorption=layers.npy --json --reproducible".split()
    words += ["--backend", results.info.backend]
    printed = json.loads(subprocess.check_output([BUILD / "gpusim-run", SHIELD, *words]))
    for name, fields in printed.pop("results").items():
        assert set(results[name]) == set(fields)
        for field, value in fields.items():
            np.testing.assert_array_equal(getattr(results[name], field), value)
    assert set(results.info) == {*printed, "partial"}
    assert (results.info.samples, results.info.seed, results.info.partial) == (100_000, 1, False)
    assert type(results["integral"].value) is float


def test_arguments_hold_for_one_run(power):
    first = power.run()
    other = power.run(2000, seed=np.int64(7), params={"power": np.float32(3)})
    assert_near(other["integral"], 1 / 4)
    assert (other.info.samples, other.info.seed, other.info.cached) == (2000, 7, True)
    again = power.run()
    assert (again.info.samples, again.info.seed) == (10_000, 0)
    assert again["integral"].value == pytest.approx(first["integral"].value, rel=1e-6)
    assert other != first
    assert power.params == {"power": 1.0}


def test_defines_are_the_defaults_of_later_runs():
    model = driven(
        "{ n = n(), text = text, flag = flag }",
        """local n = gs.param("n", 1, "i64")
        local text, flag = gs.const("text", ""), gs.const("flag", false)""",
        defines={"n": 5, "text": Path("a=b é"), "flag": np.True_},
    )
    assert model.run(params={"n": 2**62 + 1})["n"].value == 2**62 + 1
    assert [result.value for result in model.run().values()] == [True, 5, "a=b é"]
    assert repr(model) == "<gpusim.Model model, n=5>"


def test_a_param_is_forgotten_even_if_the_model_loaded_again_with_it():
    model = driven("{ n = n() }", 'local n, _ = gs.param("n", 1), math.random()')
    assert model.run(seed=3, params={"n": 2})["n"].value == 2
    assert model.run(seed=3)["n"].value == 1


def test_tolerances_times_and_checkpoints(power):
    assert power.run(1e9, rtol=2e-3)["integral"].stderr <= 1e-3 * 1.01
    assert power.run(1e9, atol=3e-3)["integral"].stderr <= 3e-3
    assert 0 < power.run(1e15, time=0.05).info.samples < 1e15
    saved = power.run(checkpoint=Path("saved"))
    assert power.run(checkpoint="saved") == saved
    os.remove("saved")
    power.run()
    assert not os.path.exists("saved")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"samples": 1.5}, "samples must be an integer from 1"),
        ({"samples": True}, "samples must be an integer from 1"),
        ({"samples": [1]}, "samples must be a real number"),
        ({"samples": 50, "seed": -1}, "seed must be an integer from 0"),
        ({"rtol": math.nan}, "rtol must be a number of at least 0"),
        ({"checkpoint": "a\0b"}, "zero byte"),
        ({"params": {"powr": 1}}, "no gs.param 'powr'; did you mean 'power'"),
        ({"params": {"power": 3, "scale": 1}}, "'scale' is a gs.const"),
        ({"params": {"power": "2"}}, "power must be a real number"),
        ({"params": {"power": np.complex64(2j)}}, "power must be a real number"),
        ({"params": {"power": np.ones(2)}}, "power must be a real number"),
        ({"params": {"power": math.nan}}, "'power' must be a number"),
        ({"params": {"power": 2**70 + 1}}, "does not fit"),
        ({"inputs": {"power": [1]}}, "'power' is a gs.param"),
    ],
)
def test_a_wrong_argument_changes_nothing(power, arguments, message):
    with pytest.raises(gpusim.UsageError, match=message) as caught:
        power.run(**arguments)
    assert isinstance(caught.value, ValueError) and caught.value.line is None
    results = power.run()
    assert results.info.samples == 10_000
    assert_near(results["integral"], 1 / 2)


def test_wrong_loads():
    with pytest.raises(gpusim.Error, match="absent.lua.*no such file"):
        gpusim.load("absent.lua")
    with pytest.raises(gpusim.UsageError, match="did you mean 'scale'"):
        gpusim.loads(POWER, defines={"scael": 2})
    with pytest.raises(gpusim.UsageError, match="backend must be auto, cuda, cpu or lua"):
        gpusim.loads(POWER, backend="gpu")
    with pytest.raises(TypeError, match="no option 'thread'"):
        gpusim.loads(POWER, thread=2)
    with pytest.raises(gpusim.Error, match="must end with `return gs.model"):
        gpusim.loads("")


def test_the_backend_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("GPUSIM_BACKEND", "lua")
    assert gpusim.loads(POWER).run(10).info.backend == "lua"
    assert gpusim.loads(POWER, backend="cpu").run(10).info.backend == "cpu"


def test_failures_point_at_their_line(power):
    with pytest.raises(gpusim.Error, match="a negative power") as caught:
        power.run(params={"power": -1})
    assert (caught.value.file, caught.value.line) == ("<model>", 8)
    assert_near(power.run()["integral"], 1 / 2)

    path = Path("a: folder é/broken.lua").absolute()
    path.parent.mkdir()
    path.write_text("local x = 1\nlocal y = = 2\n")
    with pytest.raises(gpusim.Error) as caught:
        gpusim.load(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.file, error.line, error.column) == (gpusim.Error, str(path), 2, 11)


def test_text_finds_its_modules_where_it_was_loaded():
    Path("helper.lua").write_text("return 42")
    model = driven('{ answer = (require "helper") }')
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    assert model.run()["answer"].value == 42


def test_warnings_notes_and_print(capsys, caplog):
    model = driven('{ a = 1 }, print("one", 2), gs.note("hello"), gs.note("warning: odd")')
    with caplog.at_level(logging.INFO, "gpusim"), pytest.warns(gpusim.ModelWarning) as caught:
        assert model.run().info.warnings == ["warning: odd"]
    assert [(str(each.message), each.filename) for each in caught] == [("odd", __file__)]
    assert (caplog.messages, capsys.readouterr()) == (["hello"], ("one\t2\n", ""))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(gpusim.ModelWarning, match="odd"):
            model.run()
        warnings.simplefilter("ignore")
        assert model.run()["a"].value == 1


def test_results_survive_a_failed_write():
    os.mkdir("out")
    os.symlink("/dev/full", "out/a.npy")
    with pytest.raises(gpusim.Error, match="No space left") as caught:
        driven("{ a = { 1, 2 } }").run(output="out")
    assert caught.value.results["a"].value.tolist() == [1, 2]


def test_source_is_what_the_compiler_prints():
    model = gpusim.load(SHIELD, defines={"thickness": 3})
    model.run(100, params={"thickness": 4})
    for kind in "cuda", "c", "ir":
        words = [BUILD / "gpusimc", SHIELD, "-D", "thickness=3", "--emit", kind]
        assert model.source(kind) == subprocess.check_output(words, text=True)
    with pytest.raises(gpusim.UsageError, match="emit must be"):
        model.source("fortran")
    assert_near(model.run(1e5)["integral"], math.exp(-3 * 0.7))


def test_the_report_is_the_compilers():
    words = [BUILD / "gpusimc", SHIELD, "--report", "--json", "--arch", "sm_80"]
    done = subprocess.run(words, capture_output=True, text=True)
    if "CUDA Toolkit" in done.stderr:
        pytest.skip("no NVRTC")
    report, printed = gpusim.load(SHIELD).report(arch="sm_80"), json.loads(done.stdout)
    assert (report["arch"], report["kernels"]) == ("sm_80", printed["kernels"])


def test_results_outlive_later_runs_and_the_model():
    with gpusim.loads(POWER) as model:
        first = model.run(seed=1)
        kept = first["where"].value.copy()
        model.run(seed=2)["where"].value[:] = -1
    gc.collect()
    np.testing.assert_array_equal(first["where"].value, kept)
    with pytest.raises(gpusim.UsageError, match="closed"):
        model.run()


def test_many_runs_and_loads_take_no_more_memory():
    growth = run_script("""
        import ctypes, os
        def held():
            ctypes.CDLL(None).malloc_trim(0)  # it may keep megabytes that are free
            pages = int(open("/proc/self/statm").read().split()[1])
            return 4 * pages, len(os.listdir("/proc/self/fd"))
        model = gpusim.loads(POWER, threads=1)
        def work(runs):
            for i in range(runs):
                model.run(16, seed=i, params={"power": i / 7})["where"].value
            for i in range(runs // 500):
                gpusim.loads(POWER, threads=1).run(16)
        import warnings; warnings.simplefilter("ignore")
        work(2000)
        before = held()
        work(10_000)
        print(*np.subtract(held(), before))
    """)
    kilobytes, files = map(int, growth.split())
    assert kilobytes < 1500 and files == 0


def test_importing_is_light():
    loaded = run_script("import sys; print(*sys.modules)").split()
    assert not {"matplotlib", "tqdm", "gpusim._native"} & set(loaded)


def test_the_version_is_the_librarys():
    assert subprocess.check_output([BUILD / "gpusimc", "--version"], text=True).split() == [
        "gpusimc",
        gpusim.__version__,
    ]


def test_the_docstrings_examples():
    for module in gpusim, gpusim._display, gpusim._names:
        failed, tried = doctest.testmod(module)
        assert tried > 0 and failed == 0


def test_devices_share_a_run():
    one, two = (
        gpusim.loads(POWER, devices=devices, reproducible=True).run(3e6) for devices in (0, [0, 0])
    )
    assert two == one and two.info.device == f"2 x {one.info.device}"
    with pytest.raises(gpusim.UsageError, match="devices must be all, or numbers"):
        gpusim.loads(POWER, devices=[])
    with pytest.raises(gpusim.UsageError, match="there is no device 99"):
        gpusim.loads(POWER, devices=[0, 99]).run()
