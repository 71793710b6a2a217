import pytest

from perspective_sim.config.machine import load_machine
from perspective_sim.report import page
from perspective_sim.report.collection import collect
from perspective_sim.results import record
from perspective_sim.results.record import Hashes, Result, SchemeResult, Timing


@pytest.fixture
def charts(tmp_path):
    """Gives the charts of all that has been saved so far, by name."""
    return lambda: {c.name: c for part in page.charts(collect([tmp_path])).values() for c in part}


@pytest.fixture
def save(tmp_path):
    """Saves a result in which unsafe takes 100 cycles. A scheme is its cycles, or its error.

    `edit` may change the result first.
    """

    def run(outcome, kernel):
        hashes = Hashes(kernel=kernel, image="", view=None, configuration="")
        if isinstance(outcome, str):
            return SchemeResult(definition={}, hashes=hashes, error=outcome)
        counters = {"busy_cycles": 400, "kernel_cycles": 300}
        timing = Timing(cycles=outcome, samples=5, converged=True, counters=counters)
        return SchemeResult(definition={}, hashes=hashes, tests={"get": timing})

    def write(folder, settings=(), seed=0, kernel="usual", times=1, size=None, edit=id, **schemes):
        (tmp_path / folder).mkdir(parents=True)
        size = size or ("quick" if times == 1 else f"quick-x{times}")
        result = Result(
            **{"engine": "qemu", "engine_version": "1", "perspective_version": "1"},
            **{"workload": "nginx", "size": size, "command": [f"get={60 * times}"], "seed": seed},
            machine=load_machine("paper", settings).model_dump(),
            schemes={name: run(each, kernel) for name, each in ({"unsafe": 100} | schemes).items()},
        )
        edit(result)
        record.save(result, tmp_path / folder)

    return write
