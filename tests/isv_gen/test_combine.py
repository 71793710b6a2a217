"""diff, merge and why, which need no kernel."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import isvgen
from isvgen import Isv, IsvError, KernelIdentity, Member
from perspective_sim.cli.main import main


def view(numbers, origin="a trace", build="ab", spacing=16):
    kernel = KernelIdentity(build_id=build, release="6.1.0", text_bytes=4096, functions=40)
    members = [Member(name=f"f{n}", offset=spacing * n, size=8, reason="traced") for n in numbers]
    return Isv(kernel=kernel, kind="dynamic", origin=origin, functions=members)


def numbers_of(members):
    return {int(member.name[1:]) for member in members}


sets = st.frozensets(st.integers(0, 30))


@given(sets, sets, st.sampled_from([{}, {"build": "cd", "spacing": 32}]))
def test_diff_splits_two_views_even_of_different_builds(first, second, other_build):
    found = isvgen.diff(view(first), view(second, **other_build))
    assert numbers_of(found.only_first) == first - second
    assert numbers_of(found.only_second) == second - first
    assert found.common == len(first & second)


@given(sets, sets)
def test_merge_is_the_union_and_remembers_which_trace_saw_what(first, second):
    merged = isvgen.merge([view(first, "one"), view(second, "two")])
    assert {int(m.name[1:]): m.reason for m in merged.functions} == {
        n: "traced: one" if n in first else "traced: two" for n in first | second
    }


def test_views_that_do_not_fit_are_not_merged():
    with pytest.raises(IsvError, match="one kernel build, not ab and cd"):
        isvgen.merge([view({1}), view({1}, build="cd")])
    with pytest.raises(IsvError, match="disagree"):
        isvgen.merge([view({1}), view({1}, spacing=20)])


def test_why_ends_even_if_reasons_go_in_a_circle(isv):
    first, *rest = isv.functions
    first = first.model_copy(update={"reason": "called: by vfs_read.cold"})
    [path] = isvgen.why(isv.model_copy(update={"functions": (first, *rest)}), "vfs_read")
    assert [member.name for member in path] == ["vfs_read.cold", "vfs_read"]


def test_the_commands(isv, tmp_path, monkeypatch, capsys):
    def run(words):
        return main(["isv", *words.split()]), capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    isvgen.save(isv, tmp_path / "a")
    isvgen.save(isv.model_copy(update={"functions": isv.functions[2:]}), tmp_path / "b")
    assert run("why a vfs_read.cold") == (
        0,
        "dynamic view: a test\nvfs_read (traced)\n  calls vfs_read.cold\n",
    )
    assert run("why b vfs_read") == (2, "")  # without its kernel, nobody can tell
    assert run("why b vfs_read --symbols-only") == (
        1,
        "dynamic view: a test\nvfs_read is not in the view\n",
    )
    assert run("diff b a")[1].startswith("+ vfs_read\n+ vfs_read.cold\n0 only in the first, 2 only")
    assert json.loads(run("merge b a -o b --json")[1])["functions"] == 3
    assert run("show b --functions") == (0, "entry_SYSCALL_64\nvfs_read\nvfs_read.cold\n")
