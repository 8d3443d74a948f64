"""examples/process.lua from Python."""

from pathlib import Path

import gpusim
import pytest
from conftest import SOURCE


def test_events_go_into_the_folder_of_each_run():
    model = gpusim.load(SOURCE / "examples/process.lua", defines={"events": 50})
    with pytest.raises(gpusim.Error, match="`output` in Python"):
        model.run(2e4)
    for seed, folder in enumerate(("first", "second")):
        integral = model.run(2e4, seed=seed, output=folder)["integral"]
        text = Path(folder, "events.lhe").read_text()
        assert text.count("<event>") == 50
        assert f"{integral.value:.10e} {integral.stderr:.10e}" in text
