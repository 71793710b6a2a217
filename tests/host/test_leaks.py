"""The leak test's verdicts, on traces written here."""

import json

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import load_machine
from perspective_sim.config.promises import expected_to_leak, stopped
from perspective_sim.config.scheme_file import built_in_schemes, load_scheme
from perspective_sim.engines.gem5 import observing
from perspective_sim.errors import InputError, RunError
from perspective_sim.studies.leaks.differences import Difference, differences
from perspective_sim.studies.leaks.matrix import Cell, Column, Matrix

TLB = "10: board.processor.cores0.core.mmu.dtb: Translating vaddr 0x1000.\n"
CACHE = "20: board.cache_hierarchy.l1d0: access for ReadReq [1000:1000] miss\n"
LEAK = {"tlb": Difference(first="page 5", second="page 12")}


def between(*plays):
    return differences(*(observing.read(folder).channels for folder in plays))


def play(folder, trace=TLB + CACHE, tick=100, view_caches=("", "DSV view 1 block 0x1 bits 01\n")):
    folder.mkdir()
    (folder / "trace.txt").write_text(trace)
    ending = {"tick": tick, "recovered": 0, "view_caches": view_caches}
    (folder / "ending.json").write_text(json.dumps(ending))
    return folder


@pytest.mark.parametrize(
    ("change", "channels"),
    [
        ({}, []),
        ({"trace": TLB.replace("1000", "2000") + CACHE}, ["tlb"]),
        ({"trace": TLB + CACHE.replace("20:", "21:")}, ["caches"]),
        ({"trace": TLB + CACHE + CACHE}, ["caches"]),
        ({"view_caches": ("DSV view 1 block 0x1 bits 01\n", "")}, ["view-caches"]),
        ({"tick": 101}, ["time"]),
    ],
)
def test_any_difference_is_a_leak_on_its_channel(tmp_path, change, channels):
    found = between(play(tmp_path / "a"), play(tmp_path / "b", **change))
    assert list(found) == channels


def test_two_empty_traces_are_no_proof(tmp_path):
    with pytest.raises(RunError, match="traced nothing of the caches"):
        between(play(tmp_path / "a", TLB), play(tmp_path / "b", TLB))


def leaking_cases(name):
    scheme = load_scheme(name)
    hardware = scheme.machine(load_machine()).hardware
    return {case for case in load_cases() if expected_to_leak(case, scheme, hardware)}


def test_what_each_scheme_promises():
    cases = load_cases()
    passive = {name for name, case in cases.items() if case.kind == "passive"}
    assert leaking_cases("unsafe") == set(cases) - {"no-attack", "function-entry"}
    # These do not warm the DSV cache, so a miss may stop them.
    hostile = {name for name, case in cases.items() if case.kind == "hostile"}
    assert leaking_cases("control-open") == leaking_cases("unsafe") - {"returned-page"} - hostile
    assert leaking_cases("fence") == {"store", "store-bypass"}
    assert leaking_cases("dom") == leaking_cases("fence")
    assert leaking_cases("stt") == {"first-transmitter", "store", "store-bypass"}
    active = {name for name, case in cases.items() if case.kind == "active"}
    counted = active | passive
    assert leaking_cases("spot") == leaking_cases("spot-nopti")
    assert leaking_cases("spot") & counted == active | {"return"}
    assert leaking_cases("perspective-tuned") == leaking_cases("perspective++")
    trusted = {"inside-isv", "promoted-target", "mid-function", "mid-function-return"}
    assert leaking_cases("dsv-only") == passive | trusted
    assert leaking_cases("perspective-weak") == trusted | {"store", "store-bypass"}


def promise(name, *settings):
    scheme = load_scheme(name)
    return stopped(scheme, scheme.machine(load_machine("paper", settings)).hardware)


@pytest.mark.parametrize("variant", ["", "-static", "++", "-tuned", "-memory", "-futuristic"])
def test_perspective_stops_every_attack_with_no_setting(variant):
    assert str(promise(f"perspective{variant}")) == "27 of 27"


def test_a_setting_changes_what_any_scheme_stops():
    assert promise("perspective", "hardware.threat_model=spectre").missed == ("store-bypass",)
    assert promise("perspective", "hardware.transmitters=loads").missed == ("store",)
    assert promise("fence", "hardware.threat_model=bypass").missed == ("store",)
    assert promise("control-empty") == promise("fence")
    assert promise("unsafe").count == 0


def test_a_case_that_may_leak_is_not_counted_and_has_no_expected_verdict(tmp_path):
    case, dom = "bounds-receive-stack", load_scheme("dom")
    assert set(promise("dom").missed) == {case, *promise("fence").missed}
    assert expected_to_leak(case, dom, load_machine().hardware) is None
    mine = tmp_path / "mine.toml"
    mine.write_text(f'policy = "dom"\nstops = ["{case}"]\nmay_leak = ["{case}"]')
    with pytest.raises(InputError, match="in may_leak, and also in stops"):
        load_scheme(str(mine))


def test_a_users_scheme_with_our_policy_is_as_safe_as_ours(tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text('policy = "Perspective"\nview.isv = "dynamic"\nstops = ["active", "passive"]')
    assert promise(str(mine)).missed == ()


@pytest.mark.parametrize("name", built_in_schemes())
def test_every_scheme_of_ours_says_what_it_stops(name):
    assert promise(name).total == 27


def matrix(scheme, **column):
    columns = {scheme: Column(definition={}, kernel="", job="", **column)}
    return Matrix(
        engine="gem5",
        engine_version="",
        machine=load_machine().model_dump(),
        cases={"case": {"kind": "active"}},
        schemes=columns,
    )


@pytest.mark.parametrize(
    ("scheme", "differences", "expected", "problem"),
    [
        ("unsafe", {}, True, "does not leak under unsafe, so its row proves nothing"),
        ("dsv-only", {}, True, "its file says that it must"),
        ("perspective", LEAK, False, "through the tlb:\n  page 5\n  page 12"),
        ("perspective", {}, False, None),
        ("mine", LEAK, None, None),
    ],
)
def test_a_broken_promise_is_a_problem(tmp_path, scheme, differences, expected, problem):
    cell = Cell(differences=differences, recovered=[0, 0], expected=expected)
    matrix(scheme, cells={"case": cell}).save(tmp_path)
    problems = list(Matrix.load(tmp_path).problems())
    assert [problem in text for text in problems] == [True] * bool(problem)
    assert ("! " + str(cell).split()[-1] in (tmp_path / "summary.txt").read_text()) == bool(problem)
    row = f"gem5,leak-test,case,{scheme},leaks,{int(bool(differences))}\n"
    assert row in (tmp_path / "results.csv").read_text()


def test_a_failed_scheme_is_shown_as_failed():
    failed = matrix("fence", error="the guest panicked")
    assert list(failed.problems()) == ["fence failed: the guest panicked"]
    assert list(failed.rows()) == [("leak-test", "all", "fence", "failed", 1)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["leak-test", "--case", "bounds-slap"], "did you mean 'bounds-slab'"),
        (["check", "--under", "presure"], "did you mean 'pressure'"),
        (["check", "lebench", "--under", "calm"], "takes no workload"),
        (["check", "--size", "quick"], "needs a workload"),
    ],
)
def test_refusals(arguments, cause, capsys):
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err
