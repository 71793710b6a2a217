"""Every command takes a name for the same code, wherever that was inlined."""

import json
import subprocess
from pathlib import Path

import pytest

import isvgen

HOLDERS = {
    "do_limit": {"do_limit", "sys_limit"},
    "do_limit.isra.0+0x1/0x9": {"do_limit", "sys_limit"},
    "only_inlined": {"sys_poll"},
    "EVERYWHERE()": {"sys_limit", "sys_poll"},
    "sys_poll": {"sys_poll"},
}


@pytest.fixture(autouse=True)
def views(tiny_kernel, tmp_path):
    isvgen.save(isvgen.full_view(tiny_kernel), tmp_path / "all")
    isvgen.save(isvgen.named_view(tiny_kernel, ["sys_limit"]), tmp_path / "limit")


def members(path):
    return {member.name for member in isvgen.load(Path(path)).functions}


@pytest.mark.parametrize(("name", "holders"), HOLDERS.items())
def test_deny_why_and_prune_agree(run_isv, tiny_kernel, piped, name, holders):
    assert set(run_isv(f"deny {name} -o blob")["denied"]) == holders
    assert Path("blob").read_bytes() == isvgen.pack(isvgen.named_view(tiny_kernel, holders))
    assert {path[-1]["name"] for path in run_isv(f"why all {name}")["paths"]} == holders
    assert set(run_isv(f"prune all --gadgets {piped(name)} -o cut")["removed"]) == holders
    assert run_isv(f"why cut {name}", status=1)["paths"] == []


def test_why_finds_the_inlined_copy_where_the_function_itself_is_outside(run_isv):
    assert [path[-1]["name"] for path in run_isv("why limit do_limit")["paths"]] == ["sys_limit"]


@pytest.mark.parametrize("command", ["why all {}", "deny {} -o blob"])
def test_a_misspelt_name_is_an_error(run_isv, command):
    error = run_isv(command.format("only_inlnied"), status=2)["error"]
    assert "no function 'only_inlnied'; did you mean 'only_inlined'?" in error


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("why limit do_limit", 1),
        ("deny do_limit -o out", 0),
        ("prune all --gadgets names -o out", 0),
    ],
)
def test_a_kernel_without_inline_frames_gives_no_all_clear(run_isv, tiny_kernel, command, status):
    subprocess.run(["objcopy", "--strip-debug", tiny_kernel.path, "bare"], check=True)
    Path("names").write_text("do_limit")
    assert "no debug information" in run_isv(command, 2, "bare")["error"]
    assert not Path("out").exists()
    run_isv(f"{command} --symbols-only", status, "bare")


def test_the_kernel_and_the_view_may_come_through_pipes(run_isv, tiny_kernel, piped):
    view, vmlinux = piped(Path("limit").read_bytes()), piped(tiny_kernel.path.read_bytes())
    assert run_isv(f"why {view} do_limit", vmlinux=vmlinux)["paths"]


def test_an_import_places_inlined_and_shortened_names(run_isv, piped):
    long = "a_name_that_is_longer_than_thirty_letters"
    table = f"Function Hit\nonly_inlined 4\n{long[:30]} 1\neverywhere 2\nlong_gone 1\n"
    assert run_isv(f"import {piped(table)} -o out")["not_in_this_kernel"] == ["long_gone"]
    assert members("out") == {"sys_poll", long}


def test_a_port_tells_inlined_from_absent_and_trusts_no_more(run_isv, isv):
    renamed = [
        member.model_copy(update={"name": name})
        for member, name in zip(isv.functions, ["sys_limit", "only_inlined", "gone"], strict=True)
    ]
    isvgen.save(isv.model_copy(update={"functions": renamed}), Path("old"))
    found = run_isv("port old -o new")
    assert found["not_in_this_kernel"] == ["gone"]
    assert (found["inlined_in_this_kernel"], members("new")) == (["only_inlined"], {"sys_limit"})


@pytest.mark.parametrize(
    ("shift", "removed"), [(0, {"sys_limit", "sys_poll"}), (1 << 20, {"sys_poll"})]
)
def test_a_tables_addresses_count_if_they_fit_this_kernel(
    run_isv, tiny_kernel, piped, shift, removed
):
    start, end = tiny_kernel.symbol("sys_poll") + shift, tiny_kernel.symbol("sys_limit") + 1
    table = piped(f"name;address;pc\nsys_poll;{start:#x};{end:#x}\n")
    assert set(run_isv(f"prune all --gadgets {table} -o out")["removed"]) == removed


@pytest.mark.parametrize(
    ("state", "gap"),
    [
        ({"unfinished": ["seed-2"]}, "seed-2 did not finish"),
        ({"drivers": {"redis": {"error": "the guest hung"}}}, "redis failed"),
    ],
)
def test_an_incomplete_audit_is_refused_unless_allowed(run_isv, tiny_kernel, state, gap):
    offset = tiny_kernel.symbol("sys_poll") - tiny_kernel.text_start
    load = {"symbol": "sys_poll+0x0", "offset": offset, "frames": []}
    whole = {
        "format": "perspective-audit",
        "version": 1,
        "kernel": isvgen.KernelIdentity.of(tiny_kernel).model_dump(),
        "drivers": {"seed-1": {"error": None}},
        "unfinished": [],
        "findings": [{"id": "1", "kind": "mds", "load": load}],
    }
    Path("whole").write_text(json.dumps(whole))
    Path("part").write_text(json.dumps(whole | state))
    assert gap in run_isv("prune all --gadgets whole part -o out", status=2)["error"]
    assert not Path("out").exists()
    found = run_isv("prune all --gadgets whole -o out")
    assert (found["removed"], found["without_their_gadgets_loads"]) == ([], ["sys_poll"])
    found = run_isv("prune all --gadgets part -o out --allow-incomplete --whole-functions")
    assert (found["removed"], found["not_audited"]) == (["sys_poll"], [f"part: {gap}"])
    assert "incomplete" in isvgen.load(Path("out")).origin
