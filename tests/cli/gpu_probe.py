"""Decides whether the tests that need a GPU can run."""

import os
import subprocess
import sys
from pathlib import Path

SKIPPED = 77


def exit_without_gpu() -> None:
    """Skips only where there is no usable device, and fails on any other error."""
    command = Path(os.environ["GPUSIM_BUILD_DIR"], "gpusim-run")
    lesson = Path(os.environ["GPUSIM_SOURCE_DIR"], "examples/01_pi.lua")
    words = [command, lesson, "--backend", "cuda", "-n", "1"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return
    if done.returncode != 1 or "--backend cpu" not in done.stderr:
        sys.exit(f"a first run on the GPU ended with status {done.returncode}: {done.stderr}")
    if os.environ.get("GPUSIM_REQUIRE_GPU", "") not in ("", "0"):
        sys.exit(f"GPUSIM_REQUIRE_GPU is set, but {done.stderr}")
    print("skipped:", done.stderr)
    sys.exit(SKIPPED)
