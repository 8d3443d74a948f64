"""An evolution, from Python."""

import gpusim
import numpy as np
from conftest import SOURCE


def test_an_evolution_gives_arrays_and_repeats():
    model = gpusim.load(SOURCE / "tests/lua/amplifier.lua")
    first, other, again = model.run(seed=1), model.run(seed=2), model.run(seed=1)
    assert first["beta"].value.shape == first["beta"].stderr.shape == (11, 3, 9)
    np.testing.assert_allclose(first["time"].value, np.linspace(0, 1e-3, 11))
    np.testing.assert_allclose(again["gain"].value, first["gain"].value, rtol=1e-6)
    assert other["gain"].value[-1] != first["gain"].value[-1]
    times = first["gain"].plot().lines[0].get_xdata()
    np.testing.assert_allclose(times, first["time"].value, atol=1e-15)
