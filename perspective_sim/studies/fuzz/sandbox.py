"""Running programs in the guest under one scheme, each with two secrets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from perspective_sim.config.cases import FOLDER
from perspective_sim.config.machine import Machine
from perspective_sim.config.scheme import UNSAFE, Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Engine, Trial
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import InputError
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest
from perspective_sim.kernels import kernel_of
from perspective_sim.studies.fuzz.image import pairs_of
from perspective_sim.studies.fuzz.program import Program
from perspective_sim.studies.leaks.differences import Difference, differences

SCRIPT = """
tar -xf root.tar bin/leak
bin/leak sandbox
"""

Differences = dict[str, Difference]  # by channel
Judge = Callable[[Sequence[Program]], list[Differences]]


def require_own_views(scheme: Scheme) -> None:
    view = scheme.view
    if view and not view.mapped and (view.isv in ("empty", "full") or view.dsv != "owned"):
        raise InputError(
            f"{scheme.name} has a full or an empty view, but generated programs bring their own "
            "views: name a scheme that has neither"
        )


def trial_of(scheme: Scheme, machine: Machine, out: Path) -> Trial:
    """The kernel only lets the programs in, so every scheme gets the same one."""
    require_own_views(scheme)
    plain = load_scheme(UNSAFE, scheme.choice)
    files = {"root.tar": image.root_archive(load_workload(str(FOLDER))).read_bytes()}
    guest = script_guest(kernel_of(plain, "test"), plain.kernel_options, SCRIPT, files)
    return Trial.under(scheme, guest, machine, out)


@contextmanager
def opened(engine: Engine, trial: Trial, watch: Watch, *, mapped: bool = False) -> Iterator[Judge]:
    """What differs for a program does not depend on the others that run with it. `mapped` is as in
    a scheme's view."""
    with engine.comparing(trial, watch) as compare:

        def judge(programs: Sequence[Program]) -> list[Differences]:
            pairs = compare(pairs_of(programs, mapped=mapped)) if programs else ()
            return [differences(*pair) if pair else {} for pair in pairs]

        yield judge
