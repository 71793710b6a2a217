"""A held load on a wrong path reaches no cache. The gadget is ours, and in user mode."""

import pytest

from perspective_sim.engines.supervisor import Watch

pytestmark = pytest.mark.gem5

# Ruby ignores clflush.
MACHINE = ("memory.caches=classic", "memory.prefetch=false", "hardware.scope=all")


def recovered(engine, attack):
    engine.measure(attack, Watch(900))
    return [int(value) for value, _ in attack.console.reports("cached")]


@pytest.mark.parametrize("secret", [5, 12])
def test_control_the_gadget_leaks_when_nothing_is_held(engine, trial, secret):
    assert recovered(engine, trial(f"./gadget {secret}", *MACHINE)) == [secret]


def test_control_the_gadget_leaks_when_only_the_kernel_is_fenced(engine, trial):
    attack = trial("./gadget 5", *MACHINE, "hardware.scope=kernel", policy="fence")
    assert recovered(engine, attack) == [5]


@pytest.mark.parametrize(
    "setting",
    [
        "hardware.threat_model=spectre",
        "hardware.threat_model=futuristic",
        "hardware.transmitters=memory",
    ],
)
def test_fence_stops_it(engine, trial, setting):
    assert recovered(engine, trial("./gadget 5", *MACHINE, setting, policy="fence")) == []
