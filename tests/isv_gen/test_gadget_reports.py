"""Each sample has the layout that its tool's own code writes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, read_gadgets
from isvgen.gadgets import reader
from resaving import each_way


def kasper_block(kind, site, in_spec="true"):
    lines = [
        "vvvv BEGIN REPORT vvvv",
        f"*** {kind} report with data_label = 0, ptr_label = 7, in_spec = {in_spec}, "
        "report_spec_length = 12",
        "*** data_label 0: {}",
        "*** ptr_label 7: {(label: 7, desc: 'attacker-syscall-arg')}",
        "=" * 20,
        f"BUG: KASAN: slab-out-of-bounds in {site}+0x1c/0x90(0xffffffff8123401c)",
        "Read of size 8 at addr ffff888001234567 by task syz-executor.0/321",
        "^^^^  END REPORT  ^^^^",
        "* Restart with current_syscall_nr = 600, current_checkpoint_ip = dfs$caller+0x1/0x9(0x1)",
    ]
    return "".join(f"[   12.000001][  T321] {line}\n" for line in lines)


KASPER_LOG = "".join(
    [
        kasper_block("MDS", "dfs$first"),
        kasper_block("MDS", "dfs$first"),
        kasper_block("KASAN", "dfs$not_controlled"),
        kasper_block("CC", "dfs$not_transient", in_spec="false"),
        kasper_block("PC", "second.llvm.8812"),
    ]
)
KASPER_REPORTS = """\
== Covert channel 0001: CACHE
== Function Offset: inner (include/linux/list.h:9)
(inlined by) first (fs/a.c:20)
== Bug types: slab-out-of-bounds

== [Mispredicted Branches] ==
== [Mispredicted Branch 001] ==
caller (fs/b.c:1)
== Covert channel 0002: PORT
== Function Offset: second+0x1c/0x90
== Bug types: use-after-free
"""
DOCUMENTS = [
    {"_id": {"ip": "0x1", "report_type": "MDS"}, "func_offset": "first+0x1/0x9", "calltraces": []},
    {"_id": {"ip": "0x2", "report_type": "PORT"}, "func_offset": "second+0x2/0x9"},
    {"_id": {"ip": "0x3", "report_type": "KASAN"}, "func_offset": "not_controlled+0x2/0x9"},
]
SMATCH = """\
  CHECK   fs/a.c
fs/a.c:20 first() warn: potential spectre issue 'table' [r] (local cap)
fs/a.c:21 other() warn: variable dereferenced before check 'spectre'
fs/b.c:30 second() warn: possible spectre second half.  'entry'
"""
INSPECTRE = """\
uuid;name;address;address_symbol;pc;pc_symbol;transmitter;transmission_expr
1a;x;0x10;first;0x14;first;TransmitterType.LOAD;"<BV64 a; b>"
2b;x;0x10;first;0x24;second.isra.0;TransmitterType.STORE;"<BV64
 c>"
"""
PLAIN = {("first",), ("second",)}
SAMPLES = {
    "Kasper's log": (KASPER_LOG, PLAIN),
    "Kasper's reports": (KASPER_REPORTS, {("inner", "first"), ("second",)}),
    "Kasper's export": ("".join(f"{json.dumps(each)}\n" for each in DOCUMENTS), PLAIN),
    "Kasper's export as an array": (json.dumps(DOCUMENTS, indent=1), PLAIN),
    "smatch": (SMATCH, PLAIN),
    "smatch in colour": (SMATCH.replace("warn:", "\x1b[1;35mwarn:\x1b[0m"), PLAIN),
    "InSpectre with other headings": (INSPECTRE.replace("pc_symbol", "PC Symbol"), PLAIN),
    "InSpectre": (INSPECTRE, PLAIN),
    "InSpectre from a spreadsheet": ("A title,,\n" + INSPECTRE.replace(";", ",") + ",,\n", PLAIN),
    "names": ("# mine\nfirst()\nsecond.cold+0x1/0x9 [ext4]  # from an advisory\n", PLAIN),
}


def frames(*paths):
    return {gadget.frames for gadget in read_gadgets(paths)}


@each_way
@pytest.mark.parametrize(("text", "expected"), SAMPLES.values(), ids=SAMPLES)
def test_each_format_reads_the_same_however_it_was_saved(saved, text, expected, resave):
    assert frames(saved(resave(text))) == expected


def test_a_folder_is_all_of_its_files_and_line_infos_give_the_inline_frames(tmp_path):
    lines = [["inner", "a.h", 9, ["code"]], ["(inlined by) first", "a.c", 20, []]]
    infos = [{"_id": "first+0x1/0x9", "line_info": lines}, {"_id": "x", "line_info": ""}]
    (tmp_path / "reports.json").write_text(json.dumps(DOCUMENTS))
    (tmp_path / "line_infos.json").write_text(json.dumps(infos))
    assert frames(tmp_path) == {("inner", "first"), ("second",)}


def test_a_finding_without_its_function_is_kept_so_that_it_gets_listed(saved):
    assert frames(saved(KASPER_LOG[: KASPER_LOG.rindex("BUG")])) == {("first",), ()}
    assert frames(saved("pc;pc_symbol\n0x10;\n")) == {()}


names = st.from_regex(r"[a-z_][a-z0-9_]{0,12}", fullmatch=True)
suffixes = st.sampled_from(["", ".cold", ".isra.0", ".constprop.3.cold", ".llvm.12"])


@given(st.lists(st.tuples(st.sampled_from(["MDS", "CC", "PC"]), names, suffixes), min_size=1))
def test_a_log_gives_each_function_without_its_decorations(saved, reports):
    log = "".join(kasper_block(kind, f"dfs${name}{suffix}") for kind, name, suffix in reports)
    assert frames(saved(log)) == {(name,) for _, name, _ in reports}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "is empty"),
        ("first\nSome words here\n", "is no report .* 'Some words here'"),
        ('{"runs": []}', "no audit.json and no export"),
        (json.dumps(DOCUMENTS)[:-9], "bad JSON"),
        ('{"format": "perspective-audit", "version": 2}', "format version 2"),
    ],
)
def test_what_is_no_report_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(IsvError, match=cause):
        read_gadgets([saved(content)])


def test_the_limit_on_findings_holds(saved, monkeypatch):
    monkeypatch.setattr(reader, "MAX_GADGETS", 1)
    with pytest.raises(IsvError, match="limit of 1 findings"):
        read_gadgets([saved(SMATCH)])
