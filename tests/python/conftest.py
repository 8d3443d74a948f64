"""What the tests of the Python package share. They run on $GPUSIM_BACKEND, which CTest sets."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import gpusim
import pytest

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
SOURCE = Path(os.environ["GPUSIM_SOURCE_DIR"])
SHIELD = SOURCE / "examples/embed/shield.lua"
SKIPPED = 77

# The integral is 1 / (power + 1).
POWER = """
local gs = require "gpusim"
local power, scale = gs.param("power", 1), gs.const("scale", 1.0)
return gs.model {
  samples = 1e4,
  source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    assert(power() >= 0, "a negative power")
    ctx.out.where:add(x[1])
    return scale * x[1] ^ power()
  end,
  reduce = { where = gs.histogram { bins = 4, lo = 0, hi = 1 } },
}
"""


def pytest_sessionstart():
    is_required = os.environ.get("GPUSIM_REQUIRE_GPU", "") not in ("", "0")
    if os.environ.get("GPUSIM_BACKEND") != "cuda":
        return
    try:
        gpusim.loads(POWER).run(1)
    except gpusim.Error as error:
        if is_required or "--backend cpu" not in str(error):
            raise
        pytest.exit(f"skipped: {error}", SKIPPED)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def power():
    return gpusim.loads(POWER)


def driven(results, before="", **options):
    """A model that compiles nothing, and whose drive returns these results."""
    text = f"""local gs = require "gpusim"
      local function grid(shape, fill, type)
        return gs.array {{ shape = shape, fill = fill, type = type }}
      end
      {before}
      return gs.model {{ name = "m", samples = 10,
        drive = function(run) run() return {results} end }}"""
    return gpusim.loads(text, backend="lua", **options)


def assert_near(result, exact):
    assert abs(result.value - exact) < 4 * result.stderr < 0.2 * abs(exact), result


def run_script(text, *words, **variables):
    """Runs Python in a process of its own, and returns what it prints."""
    script = Path("script.py")
    script.write_text(f"import gpusim, numpy as np\nPOWER = {POWER!r}\n{textwrap.dedent(text)}")
    done = subprocess.run(
        [*words, sys.executable, script],
        capture_output=True,
        text=True,
        timeout=200,
        stdin=subprocess.DEVNULL,
        env={**os.environ, **variables},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
