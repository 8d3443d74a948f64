"""Ctrl-C, stops, progress, threads and processes. Each endless run must end for a test to pass."""

import concurrent.futures
import os
import re
import shutil
import signal
import threading

import gpusim
import pytest
from conftest import POWER, assert_near, driven, run_script

ENDLESS = 1e17


def press_ctrl_c_soon(*delays):
    for delay in delays or [0.3]:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("progress", [None, True])
def test_ctrl_c_gives_partial_results(power, progress):
    power.run(progress=progress)
    press_ctrl_c_soon()  # which also needs the GIL
    with pytest.raises(KeyboardInterrupt) as caught:
        power.run(ENDLESS, progress=progress)
    partial = caught.value.results
    assert partial.info.partial and "partial" in repr(partial)
    assert partial["where"].value.sum() == pytest.approx(1)
    assert_near(partial["integral"], 1 / 2)
    assert not power.run().info.partial


def test_ctrl_c_ends_lua_on_the_host():
    press_ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        gpusim.loads("while true do end")
    model = driven("spin()", "local function spin() while true do end end")
    press_ctrl_c_soon()
    with pytest.raises(gpusim.Interrupted) as caught:
        model.run()
    assert caught.value.results.info.samples == 10


def test_a_second_ctrl_c_ends_a_drive_that_goes_on():
    model = gpusim.loads(
        """return require "gpusim".model { integrand = function() return 1 end,
          drive = function(run) run() while true do end end }""",
        backend="lua",
    )
    press_ctrl_c_soon(0.3, 1.2)
    with pytest.raises(gpusim.Interrupted):
        model.run(ENDLESS)


def test_the_programs_own_handlers_run_and_decide(power):
    heard = []

    def handle(*_):
        heard.append(len(heard))
        if len(heard) == 1:
            return press_ctrl_c_soon(0.1)
        raise TimeoutError

    signal.signal(signal.SIGINT, handle)
    press_ctrl_c_soon()
    with pytest.raises(TimeoutError):
        power.run(ENDLESS)
    assert heard == [0, 1]


def test_progress_and_stop(power):
    seen = []
    power.stop()
    assert not power.run().info.partial
    results = power.run(ENDLESS, progress=lambda now: (seen.append(now), power.stop()))
    assert results.info.partial and 0 < seen[0].samples <= results.info.samples
    assert seen[0].name == "integral" and seen[0].fraction == seen[0].samples / ENDLESS
    assert_near(seen[0], 1 / 2)
    with pytest.raises(RuntimeError, match="is running"):
        power.run(ENDLESS, progress=lambda _: power.run())
    assert power.run().info.samples == 10_000


def test_the_bar(power, capsys):
    power.run(time=0.7, progress=True)
    drawn = capsys.readouterr().err
    assert re.search(r"samples, integral \S+ ± ", drawn) and "100%" in drawn


def test_threads_share_a_model_or_have_their_own(power):
    def work(exponent):
        model = power if exponent % 3 else gpusim.loads(POWER)
        for _ in range(20):
            assert_near(model.run(params={"power": exponent})["integral"], 1 / (exponent + 1))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 9)))


def test_processes():
    printed = run_script(
        """
        import multiprocessing, threading
        def work(task):
            given, exponent = task
            try:
                chosen = given or model
                return chosen.run(1e5, params={"power": exponent})
            except gpusim.Error as error:
                return error
        if __name__ == "__main__":
            model = gpusim.loads(POWER, backend="cpu", threads=2, reproducible=True)
            expected = [work((model, exponent)) for exponent in (1, 2)]
            for method, given in ("fork", None), ("fork", model), ("spawn", model):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    *got, error = pool.map(work, [(given, exponent) for exponent in (1, 2, -1)])
                print(got == expected, error.line)
            begun = threading.Event()
            watched = {"progress": lambda _: begun.set()}
            thread = threading.Thread(target=model.run, args=[1e17], kwargs=watched)
            thread.start()
            begun.wait()
            with multiprocessing.get_context("fork").Pool(1) as pool:
                print(pool.apply(work, [(None, 1)]) == expected[0])
            model.stop()
            thread.join()
    """,
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
    assert printed.split() == ["True", "8"] * 3 + ["True"]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="no MPI")
def test_ranks():
    script = """
        results = gpusim.loads(POWER, backend="lua", mpi=True).run()
        if results:
            alone = gpusim.loads(POWER, backend="lua").run()
            print(np.isclose(results["integral"].value, alone["integral"].value))
    """
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    allowed["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
    assert run_script(script, "mpirun", "-n", "2", **allowed).split() == ["True"]
