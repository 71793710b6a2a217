"""A profile's tables of switches out of a restricted address space."""

from perspective_sim.studies.profile.switches import Calls, Switch, shares_by_view, tables

CALLS = [
    Calls(view=1, call="read", made=10, without_switch=4),
    Calls(view=1, call="openat", made=30, without_switch=0),
    Calls(view=2, call="read", made=5, without_switch=5),
]
SWITCHES = [
    Switch(view=1, call="read", cause="fault", function="f", data="slab TCP", times=3),
    Switch(view=1, call="read", cause="fault", function="g", data="slab TCP", times=2),
]


def test_each_container_has_a_share_of_its_own_calls():
    assert shares_by_view(CALLS) == {1: 10.0, 2: 100.0}


def test_a_switch_with_no_later_cause_was_on_entry():
    rows = [line.split() for line in "\n".join(tables(CALLS, SWITCHES, 12)).splitlines()]
    assert ["1:", "read", "10", "4", "1", "5"] in rows
    assert ["1:", "openat", "30", "30"] in rows
    assert ["slab", "TCP", "fault", "5"] in rows


def test_a_kernel_with_one_address_space_has_no_tables():
    assert list(tables([], [], 12)) == []
