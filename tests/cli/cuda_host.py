"""A program with a CUDA context of its own, or none, that gpusim must leave as it is.

Usage: cuda_host.py none|own|torch|cupy
"""

import ctypes
import os
import sys
from pathlib import Path

from ctypes_session import Session

EXAMPLES = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "examples"

BACKEND, SAMPLES = 0, 1
cuda = ctypes.CDLL("libcuda.so.1")


def current():
    context = ctypes.c_void_p()
    assert cuda.cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value


def main(kind):
    assert cuda.cuInit(0) == 0
    numbers = None
    if kind == "own":
        assert cuda.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0
    elif kind == "torch":
        numbers = __import__("torch").arange(5, device="cuda")
    elif kind == "cupy":
        numbers = __import__("cupy").arange(5)
    own, seen = current(), []
    assert (own is None) == (kind == "none")
    listener = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)(
        lambda _, text: seen.append((text, current()))
    )
    session = Session(str(Path(os.environ["GPUSIM_BUILD_DIR"]) / "libgpusim.so.0"))
    session.library.gpusim_on_note(session.handle, listener, None)
    session.call("set", BACKEND, b"cuda")
    session.call("set", SAMPLES, b"1000")
    session.load(EXAMPLES / "01_pi.lua")
    for step in (session.run, session.run, session.close):
        step()
        assert current() == own, step
    assert all(context == own and b"failed" not in text for text, context in seen), seen
    assert numbers is None or int(numbers.sum()) == 10


if __name__ == "__main__":
    main(sys.argv[1])
