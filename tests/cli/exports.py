"""What the tests of exported models share."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
SOURCE = Path(os.environ["GPUSIM_SOURCE_DIR"])
OWN = Path(__file__).with_name("export")
EVERY = SOURCE / "tests/lua/every_reducer.lua"
CASES = {
    **{
        case: (EVERY, f"-Dcase={case}", "-Dscale=3")
        for case in ("plain", "segments", "sobol", "vegas", "strata")
    },
    "peak": (OWN / "peak.lua",),
    "shapes": (OWN / "shapes.lua",),
    "exact": (OWN / "shapes.lua", "-Dexact=true"),
}
RENAMED = {"stderr": "error", "2 words\n#error": "n2_words_error"}
NOT_EXPORTED = {"evaluations", "raw_stderr", "type", "quotient"}  # the last is derived


def output_of(*words, **options):
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, f"{words} ended with {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def flattened(value, path=()):
    if not isinstance(value, dict):
        return {".".join(path): value}
    return {
        name: leaf
        for key, member in value.items()
        if key not in NOT_EXPORTED
        for name, leaf in flattened(
            member, (*path, RENAMED.get(key, key.replace("_stderr", "_error")))
        ).items()
    }


def results_of_run(*words):
    return flattened(json.loads(output_of(BUILD / "gpusim-run", "--json", *words))["results"])


def printed_results(text):
    text = text.replace("finished.state", "finished.value")  # its `finish` changes nothing
    return dict(re.findall(r"^(\S+) = ?(.*)$", text, re.M))


def compare(printed, expected, rtol):
    """JSON has null for what is not finite."""
    assert expected, "the run has no results"
    notes = [{name for name in side if name.endswith(".note")} for side in (printed, expected)]
    assert notes[0] == notes[1], notes
    for name, wanted in expected.items():
        if isinstance(wanted, str):
            assert printed[name] == wanted, (name, printed[name], wanted)
            continue
        found = np.array(printed[name].split(), float)
        found[~np.isfinite(found)] = np.nan
        own_rtol = max(rtol, 1e-7) if name.startswith("marks") else rtol  # it is f32
        wanted = np.array(wanted, float).ravel()
        assert found.shape == wanted.shape, (name, found.shape, wanted.shape)
        np.testing.assert_allclose(found, wanted, own_rtol, 1e-14, err_msg=name)
