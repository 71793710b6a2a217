import pytest

from perspective_sim.config.machine import load_machine
from perspective_sim.results import record
from perspective_sim.results.record import Result, SchemeResult, Timing


@pytest.fixture
def save(tmp_path):
    """Saves a result in which unsafe takes 100 cycles. A scheme is its cycles, or its error."""

    def run(outcome):
        if isinstance(outcome, str):
            return SchemeResult(definition={}, error=outcome)
        timing = Timing(cycles=outcome, samples=5, converged=True, counters={})
        return SchemeResult(definition={}, tests={"get": timing})

    def write(folder, settings=(), seed=0, **schemes):
        (tmp_path / folder).mkdir()
        result = Result(
            **{"engine": "qemu", "engine_version": "1", "perspective_version": "1"},
            **{"workload": "nginx", "size": "quick", "command": [], "seed": seed},
            machine=load_machine("paper", settings).model_dump(),
            schemes={name: run(outcome) for name, outcome in ({"unsafe": 100} | schemes).items()},
        )
        record.save(result, tmp_path / folder)

    return write
