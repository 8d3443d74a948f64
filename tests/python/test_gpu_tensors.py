"""PyTorch, CuPy and JAX arrays, in and out. A library that is not installed is skipped."""

import gc
import os

import gpusim
import numpy as np
import pytest
from conftest import run_script
from numpy.testing import assert_array_equal
from tensor_models import DOUBLING, ECHOING, INCREMENTING

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
CELLS = np.arange(100_000, dtype="f4")
SECOND_OF_CYCLES = 1_000_000_000  # about


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.take = self.module.from_dlpack

    def send(self, cells):
        return self.module.from_numpy(cells).cuda()

    def fetch(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.send, self.fetch = self.module.asarray, self.module.asnumpy
        self.take = self.module.from_dlpack

    def address(self, tensor):
        return tensor.data.ptr


class Jax:
    def __init__(self):
        self.module = pytest.importorskip("jax.numpy")
        self.send, self.fetch, self.take = self.module.asarray, np.asarray, self.module.from_dlpack

    def address(self, tensor):
        return tensor.unsafe_buffer_pointer()


@pytest.fixture(params=[Torch, CuPy, Jax])
def library(request):
    return request.param()


def test_in_and_out(library):
    model = gpusim.loads(DOUBLING, inputs={"x": library.send(CELLS)})
    results = model.run(on_device=True)
    assert results["total"].value == CELLS.sum(dtype="f8")
    out = results["out"].value
    tensor = library.take(out)
    assert library.address(tensor) == out._buffer.address(), "the consumer has made a copy"
    again = model.run(inputs={"x": tensor}, on_device=True)["out"].value
    assert_array_equal(model.run(inputs={"x": again})["out"].value, 8 * CELLS)
    del model, results, out, again
    gc.collect()
    assert_array_equal(library.fetch(tensor), 2 * CELLS)


def test_a_tensor_is_never_written_to(library):
    tensor = library.send(CELLS)
    model = gpusim.loads(INCREMENTING, inputs={"x": tensor})
    for _ in range(2):
        assert_array_equal(model.run()["x"].value, CELLS + 1)
    assert_array_equal(library.fetch(tensor), CELLS)


def test_slices_and_other_types(library):
    tensor = library.send(CELLS)
    model = gpusim.loads(DOUBLING, inputs={"x": tensor})
    for part in slice(1, None), slice(3, None, 7):
        assert_array_equal(model.run(inputs={"x": tensor[part]})["out"].value, 2 * CELLS[part])
    integers = library.send(CELLS.astype("i4"))
    assert_array_equal(model.run(inputs={"x": integers})["out"].value, 2 * CELLS)
    table = CELLS.reshape(1000, 100)
    on_cpu = gpusim.loads(ECHOING, inputs={"x": library.send(table).T}, backend="cpu")
    assert_array_equal(on_cpu.run()["x"].value, table.T)


def test_estimates_come_out_too(library, power):
    on_host, on_device = power.run()["where"], power.run(on_device=True)["where"]
    taken = library.take(on_device.value)  # JAX may narrow it to f32
    np.testing.assert_allclose(library.fetch(taken), on_host.value, rtol=1e-6)


def test_derivatives_stay_on_the_device():
    text = """local gs = require "gpusim"
      local p = gs.param("p", 3)
      return gs.model { samples = 1e6, reduce = { cells = gs.tally { shape = { 2 } } },
        integrand = function(_, ctx) ctx.out.cells:add(2, p() ^ 2) end }"""
    results = gpusim.loads(text, devices=[0, 0]).run(derivatives=["p"], on_device=True)
    slopes = results["cells"].derivatives["p"].value
    assert isinstance(slopes, gpusim.DeviceArray)
    np.testing.assert_allclose(np.asarray(slopes), [0, 6])


def test_devices_share_a_tensor(library):
    text = """local gs = require "gpusim"
      local x = gs.input("x", { type = "f32", shape = { -1 } })
      return gs.model { samples = #x, real = "f64", reduce = { total = gs.sum { shape = { 1 } } },
        integrand = function(i, ctx) ctx.out.total:add(1, x:get(i)) end }"""
    cells = np.arange(3_000_001, dtype="f4")
    tensor = library.send(cells)
    model = gpusim.loads(text, inputs={"x": tensor}, devices=[0, 0])
    for part in slice(None), slice(1, None):
        total = model.run(inputs={"x": tensor[part]}, on_device=True)["total"].value
        assert np.asarray(total)[0] == cells[part].sum(dtype="f8")


def test_a_run_waits_for_torchs_stream():
    torch = Torch().module
    x = torch.zeros(1 << 20, device="cuda")
    model = gpusim.loads(DOUBLING, inputs={"x": x})
    model.run()
    for fill in 1, 2:
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(SECOND_OF_CYCLES // 5)
            x.fill_(fill)
            results = model.run(on_device=True)
            assert results["total"].value == fill * len(x), "the kernel ran before the fill"
            assert torch.from_dlpack(results["out"].value).mean().item() == 2 * fill


def test_a_run_waits_for_cupys_stream():
    cupy = CuPy().module
    slow_fill = cupy.ElementwiseKernel(
        "int64 cycles",
        "float32 x",
        "for (long long end = clock64() + cycles; clock64() < end;); x = 3",
    )
    x = cupy.zeros(1024, "f4")
    model = gpusim.loads(DOUBLING, inputs={"x": x})
    model.run()
    with cupy.cuda.Stream(non_blocking=True):
        slow_fill(SECOND_OF_CYCLES // 5, x)
        assert model.run()["total"].value == 3 * len(x), "the kernel ran before the fill"


def test_a_run_waits_for_jax():
    jax, numpy = pytest.importorskip("jax"), Jax().module
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 20_000, lambda _, y: y + 1, x))
    model = gpusim.loads(DOUBLING, inputs={"x": numpy.zeros(1 << 20)})
    model.run()
    assert model.run(inputs={"x": count(numpy.zeros(1 << 20))})["total"].value == 20_000 << 20


def test_a_large_tensor_takes_no_more_memory():
    torch = Torch().module
    text = """local gs = require "gpusim"
      local x = gs.input("x", { type = "f32", shape = { -1 } })
      return gs.model { samples = #x, real = "f64", integrand = function(i) return x:get(i) end }"""
    x = torch.ones(1 << 28, device="cuda")
    free_before = torch.cuda.mem_get_info()[0]
    model = gpusim.loads(text, inputs={"x": x})
    assert model.run()["integral"].value == 1
    assert free_before - torch.cuda.mem_get_info()[0] < x.nbytes // 2
    with pytest.raises(gpusim.UsageError, match="cannot be shared.*(gradient|detach)"):
        model.run(inputs={"x": torch.ones(4, device="cuda", requires_grad=True)})


def test_results_give_their_memory_back():
    cupy = CuPy().module
    model = gpusim.loads(DOUBLING, inputs={"x": cupy.ones(1 << 22, "f4")})
    # Other processes change the GPU's free memory, but not which addresses this one is given.
    places = {cupy.from_dlpack(model.run(on_device=True)["out"].value).data.ptr for _ in range(30)}
    assert len(places) <= 6


def test_a_forked_child_fails_at_once_and_a_spawned_one_works():
    printed = run_script(
        """
        import multiprocessing
        def work(given):
            try:
                return (given or model).run().info.backend
            except gpusim.Error as error:
                return "refused" if "spawn" in str(error) else str(error)
        def load_and_work(_):
            return work(gpusim.loads(POWER))
        if __name__ == "__main__":
            model = gpusim.loads(POWER)
            model.run()
            for method, task in ("fork", work), ("fork", load_and_work), ("spawn", load_and_work):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply_async(task, [None]).get(60))
        """,
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
    assert printed.split() == ["refused", "refused", "cuda"], printed
