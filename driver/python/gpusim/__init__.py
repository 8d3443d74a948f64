"""Monte Carlo models in plain Lua, compiled for the GPU or the CPU.

>>> import gpusim
>>> model = gpusim.loads('''
...     local gs = require "gpusim"
...     local power = gs.param("power", 1)
...     return gs.model { source = gs.box { dim = 1 },
...       integrand = function(x) return x[1] ^ power() end }
... ''')
>>> integral = model.run(1e6, seed=1, params={"power": 3})["integral"]
>>> abs(integral.value - 1 / 4) < 4 * integral.stderr
True
"""

from typing import TYPE_CHECKING

from ._device import DeviceArray
from ._errors import Error, Interrupted, ModelWarning, UsageError
from ._folder import read
from ._model import Model, load, loads
from ._plots import plot_convergence
from ._progress import Progress
from ._results import Record, Result, Results

__all__ = [
    "DeviceArray",
    "Error",
    "Interrupted",
    "Model",
    "ModelWarning",
    "Progress",
    "Record",
    "Result",
    "Results",
    "UsageError",
    "load",
    "loads",
    "plot_convergence",
    "read",
]

__version__ = "0.1.0"

if TYPE_CHECKING:
    from . import mcx as mcx
else:

    def __getattr__(name: str) -> object:
        """Imports `gpusim.mcx` only when it is used."""
        if name != "mcx":
            raise AttributeError(f"module 'gpusim' has no attribute {name!r}")
        from importlib import import_module

        return import_module(".mcx", __name__)
