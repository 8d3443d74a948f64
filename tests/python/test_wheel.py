"""The wheel, built from a copy of the source and installed in a new virtual environment."""

import json
import math
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import BUILD, POWER, SOURCE

VARIABLES = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*words, **variables):
    done = subprocess.run(words, env={**VARIABLES, **variables}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source") / "gpusim"

    def left_out(folder, names):
        return [x for x in names if Path(folder) == SOURCE and x.startswith((".", "build"))]

    shutil.copytree(SOURCE, copy, ignore=left_out)
    (SOURCE / ".deps").mkdir(exist_ok=True)
    (copy / ".deps").symlink_to(SOURCE / ".deps")
    run(copy / "dev", "wheel", SKBUILD_CMAKE_BUILD_TYPE="None")  # unoptimised, to be quick
    (built,) = copy.glob("build/*.whl")
    kept = Path(shutil.move(built, copy.parent))
    shutil.rmtree(copy)
    return kept


@pytest.fixture(scope="module")
def programs(wheel):
    folder = wheel.parent / "new environment"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    installer = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install"]
    run(*installer, "--no-compile", f"{wheel}[cuda]")
    return folder / "bin"


def test_one_wheel_holds_its_libraries(wheel):
    assert "-cp310-abi3-manylinux_" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    held = {name.split("/")[1].split("-")[0] for name in names if name.startswith("gpusim.libs/")}
    assert {"liblua5", "libjansson", "liblzma", "libgomp"} <= {x.split(".")[0] for x in held}
    assert "gpusim/py.typed" in names and not any("libmpi" in name for name in names)


def test_the_package_runs_and_takes_nvrtc_from_its_wheel(programs):
    script = f"""if True:
        import gpusim
        model = gpusim.loads({POWER!r})
        integral = model.run()["integral"]
        assert abs(integral.value - 0.5) < 4 * integral.stderr
        assert ".entry" in model.source("ptx")
        print(open("/proc/self/maps").read())
    """
    mapped = run(programs / "python", "-c", script)
    assert str(BUILD) not in mapped and "/gpusim.libs/liblua" in mapped
    assert "site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12" in mapped


def test_the_commands_run_and_draw(programs):
    Path("m.lua").write_text(POWER)
    printed = run(programs / "gpusim-run", "m.lua", "--json", "-o", "out", "--plot")
    assert math.isclose(json.loads(printed)["results"]["integral"]["value"], 0.5, abs_tol=0.02)
    assert Path("out/where.png").read_bytes().startswith(b"\x89PNG")
    assert ".entry" in run(programs / "gpusimc", "m.lua", "--emit", "ptx")
    assert "absorbed: 1" in run(programs / "gpusim-mcx", "-Q", "cube60", "-n", "1e4", "-S", "0")
