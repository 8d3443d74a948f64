"""GPU tensors, by way of the mock driver, whose memory is the host's and which runs no kernels."""

import ctypes
import gc
import pickle
import subprocess
import sys
from pathlib import Path

import gpusim
import numpy as np
import pytest
from conftest import BUILD, POWER
from numpy.testing import assert_array_equal
from tensor_models import DOUBLING, ECHOING, INCREMENTING

# The library opens the driver by its bare name, and so finds this one.
MOCK = ctypes.CDLL(str(BUILD / "tests/mocks/libcuda.so.1"))
CPU, CUDA = 1, 2
SIZE = 100_000
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.restype, pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]


def moved(capsule, device_type):
    ctypes.c_int32.from_address(pointer_of(capsule, b"dltensor") + 8).value = device_type
    return capsule


class Tensor:
    """Passes a NumPy array off as one on the GPU."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        return moved(self.array.__dlpack__(), CUDA)


def taken(array):
    """A view of a DeviceArray's memory, as a consumer of DLPack gets it."""

    class OnHost:
        def __dlpack_device__(self):
            return CPU, 0

        def __dlpack__(self, **_):
            return moved(array.__dlpack__(stream=7), CPU)

    return np.from_dlpack(OnHost())


def aligned(values, offset=0):
    room = np.zeros(len(values) + 128, "f4")
    start = -room.ctypes.data % 256 // 4 + offset
    room[start : start + len(values)] = values
    return room[start : start + len(values)]


def load(text, x, **options):
    return gpusim.loads(text, inputs={"x": x}, **{"backend": "cuda", **options})


def copies_made(work):
    """How many arrays of SIZE cells it copies out of the device's memory."""
    before = MOCK.mock_bytes_read()
    work()
    return (MOCK.mock_bytes_read() - before) // (4 * SIZE)


def driver_calls(monkeypatch, work):
    Path("log").write_text("")
    with monkeypatch.context() as patch:
        patch.setenv("MOCK_LOG", "log")
        patch.setenv("MOCK_CALLS", "1")
        work()
    lines = map(str.split, Path("log").read_text().splitlines())
    return [line[1].removesuffix("_v2") for line in lines if line[0] == "call"]


@pytest.mark.filterwarnings("ignore::gpusim.ModelWarning")
def test_a_warm_run_waits_once_and_allocates_nothing(monkeypatch):
    model = gpusim.loads(POWER, backend="cuda")
    model.run()
    calls = driver_calls(monkeypatch, lambda: model.run(params={"power": 2}))
    queued = ("Async", "cuLaunchKernel", "cuEventRecord", "cuEventElapsedTime")
    assert [name for name in calls if not name.endswith(queued)] == ["cuEventSynchronize"]


def test_a_result_gets_memory_of_its_own_which_is_cleared_in_place(monkeypatch):
    model = load(DOUBLING, Tensor(aligned(range(SIZE))))
    # The view is gone before the next run, but work that was queued on it may not be.
    taken(model.run(on_device=True)["out"].value)
    gc.collect()
    calls = driver_calls(monkeypatch, lambda: model.run(on_device=True))
    assert calls.count("cuMemAlloc") == calls.count("cuMemFree") == 1
    assert "cuMemcpyHtoD" not in calls


def test_neither_an_input_nor_a_result_is_copied():
    first, second = Tensor(aligned(range(SIZE))), Tensor(aligned(range(SIZE)))
    model = load(DOUBLING, first)
    for inputs in None, {"x": second}, None:
        assert copies_made(lambda x=inputs: model.run(inputs=x, on_device=True)) == 0
    assert first.streams == [1] * 3 and second.streams == [1]
    assert copies_made(model.run) == 1


def test_kernels_get_a_copy_to_write_to_or_to_align():
    x = aligned(range(SIZE))
    model = load(INCREMENTING, Tensor(x))
    assert copies_made(lambda: assert_array_equal(model.run()["x"].value, x)) == 2
    model = load(DOUBLING, Tensor(aligned(range(SIZE), offset=1)))
    assert copies_made(lambda: model.run(on_device=True)) == 1


@pytest.mark.parametrize(
    "options", [{}, {"backend": "cpu"}, {"defines": {"layout": "tiled(2, 2)"}}]
)
def test_any_tensor_arrives(options):
    table = np.arange(24, dtype="f4").reshape(4, 6)
    model = load(ECHOING, Tensor(table), **options)
    for x in table, table.T, table[::-1, 1::2], table[:0], *map(table.astype, ("f8", "i2", "f2")):
        assert_array_equal(model.run(inputs={"x": Tensor(x)})["x"].value, x)
    with pytest.raises(gpusim.UsageError, match="cannot hold"):
        model.run(inputs={"x": Tensor(table / np.full((4, 6), 3.0))})


@pytest.mark.parametrize("sums", [False, True])
def test_runs_see_changes_and_let_go_of_old_tensors(sums):
    x = aligned([1, 2, 3])
    model = load(ECHOING, Tensor(x), defines={"sums": sums})
    for _ in range(2):
        x += 1
        other = aligned([7, 8, 9])
        model.run(inputs={"x": Tensor(other)})
        results = model.run()
        assert_array_equal(results["x"].value, x)
        assert results["total"].value == (sums and x.sum())
        assert sys.getrefcount(other) == 2
    assert_array_equal(model.run(inputs={"x": [0, 0, 0]})["x"].value, [0, 0, 0])


def test_results_on_the_device_are_shared_and_last():
    x = aligned([1, 2, 3])
    model = load(ECHOING, Tensor(x))
    results = model.run(on_device=True)
    array = results["x"].value
    assert (array.shape, array.dtype, array.__dlpack_device__()) == ((3,), "f4", (CUDA, 0))
    assert "float32[3] on cuda:0" in repr(results) and results["x"].shape == (3,)
    view = taken(array)
    assert view.ctypes.data == taken(array).ctypes.data != x.ctypes.data
    assert_array_equal(taken(results["list"].value), [1, 2])
    assert_array_equal(pickle.loads(pickle.dumps(results))["x"].value, [1, 2, 3])
    x += 1
    assert isinstance(model.run()["x"].value, np.ndarray)
    assert_array_equal(model.run(on_device=True, output="out")["x"].value, x)
    assert_array_equal(gpusim.read("out")["x"].value, x)
    del model, results, array
    gc.collect()
    assert_array_equal(view, [1, 2, 3])


def test_a_result_and_the_model_do_not_change_each_other():
    model = load(DOUBLING, np.ones(100))
    first = taken(model.run(on_device=True)["out"].value)
    ctypes.memset(first.ctypes.data, 1, first.nbytes)
    assert not model.run()["out"].value.any() and first.all()


def test_the_protocols_options():
    array = load(ECHOING, [1, 2]).run(on_device=True)["x"].value
    assert "dltensor_versioned" in repr(array.__dlpack__(max_version=(1, 0), dl_device=(CUDA, 0)))
    with pytest.raises(BufferError):
        array.__dlpack__(dl_device=(CUDA, 1))
    on_cpu = load(ECHOING, [1, 2], backend="cpu").run(on_device=True)
    assert_array_equal(np.from_dlpack(on_cpu["x"].value), [1, 2])


def test_nothing_leaks():
    gc.collect()
    before = MOCK.mock_held()
    with load(DOUBLING, Tensor(aligned([1, 2]))) as model:
        for _ in range(3):
            array = model.run(on_device=True)["out"].value
            array.__dlpack__(), array.__dlpack__(max_version=(1, 0)), taken(array)
    assert MOCK.mock_held() > before
    del array
    gc.collect()
    assert MOCK.mock_held() == before


def test_a_forked_child_is_refused_at_once():
    script = f"""if True:
        import ctypes, gpusim, os
        ctypes.CDLL({MOCK._name!r})
        model = gpusim.loads({ECHOING!r}, inputs={{"x": [1]}}, backend="cuda")
        model.run()
        if os.fork() == 0:
            model.run()
        os.wait()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "CUDA does not survive a fork" in done.stderr


@pytest.mark.parametrize("devices", [[0, 1], [1, 0], 1])
def test_a_tensor_reaches_other_gpus_anew_in_each_run(monkeypatch, devices):
    monkeypatch.setenv("MOCK_GPUS", "2")
    text = """local gs = require "gpusim"
      local x = gs.input("x", { type = "f32" })
      return gs.model { samples = #x, reduce = { total = gs.sum() },
        integrand = function(i, ctx) ctx.out.total:add(x:get(i)) end }"""
    model = load(text, Tensor(aligned(range(SIZE))), devices=devices)
    for _ in range(2):
        calls = driver_calls(monkeypatch, model.run)
        assert calls.count("cuMemcpyHtoD") == 1
