"""Build Perspective's kernel and guest, run experiments on them, and load the results."""

from perspective_sim.api import load, run, sweep
from perspective_sim.errors import BuildError, InputError, PerspectiveError, RunError
from perspective_sim.version import __version__

__all__ = [
    "BuildError",
    "InputError",
    "PerspectiveError",
    "RunError",
    "__version__",
    "load",
    "run",
    "sweep",
]
