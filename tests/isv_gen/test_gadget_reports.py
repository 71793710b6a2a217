"""Each sample has the layout that its tool's own code writes."""

import json
import quopri
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, read_gadgets, read_reports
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
KASPER_TAINT = """\
== [Call Traces] ==
== [Call Trace 001] ==
helper (include/linux/fs.h:7)
    (inlined by) caller (fs/b.c:1)
? stale_frame+0x5/0x20
== [Taint Info] ==
== [Pointer Labels] ==
== [Pointer Labels 001] ==
= (tainted syscall argument: 2, syscall: epoll_ctl)
= attacker_slab_massage
"""
KASPER_POLICY_REPORTS = """\
== Covert channel 001: CACHE (first+0x1c/0x90)
== Checkpoint Function Offset:\x20
branching (fs/b.c:1)
== Function Offset:\x20
inner (include/linux/list.h:9)
(inlined by) first (fs/a.c:20)
== Calltrace:\x20
caller+0x5/0x20

== Bug type: slab-out-of-bounds
== Read/Write: Read, Size: 8
== [Taint Info] ==
= secret_slab_mem

== Covert channel 002: CACHE (second+0x1c/0x90)
== Checkpoint Function Offset:\x20
branching+0x4/0x30
== Function Offset:\x20
second+0x1c/0x90
== Bug type: use-after-free
"""
FUZZER_LOG = """\
[    0.210000] Spectre V1 : Mitigation: usercopy/swapgs barriers and __user pointer sanitization
2021/03/04 10:00:00 *** proc.executeRaw: Kasper enabled ***
10:00:01 executing program 0:
r0 = openat$null(0xffffffffffffff9c, &(0x7f0000000040)='/dev/null\\x00', 0x0, 0x0)
sync()
[   11.000001] random: crng init done
sched_yield()
syz_open_procfs(0x0, &(0x7f0000000080)='maps\\x00')

2021/03/04 10:00:02 fuzzing=12
"""
KASPER_RESTART = """\
* Restart with current_syscall_nr = 600, current_checkpoint_ip = dfs$caller+0x1/0x9(0x1)
Call Trace:
 dfs$do_syscall_64+0x33/0x40
^^^^^^^^^^^^^^^^  END RESTART  ^^^^^^^^^^^^^^^^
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
    "Kasper's reports with taint": (
        KASPER_REPORTS + KASPER_TAINT,
        {("inner", "first"), ("second",)},
    ),
    "Kasper's reports of a policy": (KASPER_POLICY_REPORTS, {("inner", "first"), ("second",)}),
    "Kasper's collected logs": (
        f"SYZKALLER_LOG_FILE: instance-0-log\n{FUZZER_LOG}{KASPER_LOG}{FUZZER_LOG}",
        PLAIN,
    ),
    "Kasper's export": ("".join(f"{json.dumps(each)}\n" for each in DOCUMENTS), PLAIN),
    "Kasper's export as an array": (json.dumps(DOCUMENTS, indent=1), PLAIN),
    "smatch": (SMATCH, PLAIN),
    "smatch in colour": (SMATCH.replace("warn:", "\x1b[1;35mwarn:\x1b[0m"), PLAIN),
    "InSpectre with other headings": (INSPECTRE.replace("pc_symbol", "PC Symbol"), PLAIN),
    "InSpectre": (INSPECTRE, PLAIN),
    "InSpectre from a spreadsheet": ("A title,,\n" + INSPECTRE.replace(";", ",") + ",,\n", PLAIN),
    "names": ("# mine\nfirst()\nsecond.cold+0x1/0x9 [ext4]  # from an advisory\n", PLAIN),
    "names with comments that quote tools": (
        "# see fs/a.c:9 other() warn: odd\nfirst # not x() warn: potential spectre issue\nsecond\n",
        PLAIN,
    ),
    "names as a list or in a row": (
        "- first\n2. second,,\na_b(), c_d\n",
        PLAIN | {("a_b",), ("c_d",)},
    ),
    "InSpectre's older table": (
        "name;address;pc;transmitter\nfirst;0x10;0x14;TransmitterType.LOAD\nsecond;0x20;0x24;\n",
        PLAIN,
    ),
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
        (SMATCH + "fs/c.c:4 warn: potential spectre issue 'x'\n", "line 5 looks like a finding"),
        ("a() warn: odd b warn: possible spectre second half. 'x'", "line 1 looks like a finding"),
        (SMATCH + "first;0x10;TransmitterType.LOAD\n", "line 5 looks like a finding"),
        (KASPER_LOG + "*** MDS report with data_la\n", "looks like a finding"),
        (SMATCH + json.dumps(DOCUMENTS), "line 5 looks like a finding"),
        ('pc;pc_symbol\n0x1;"first\n0x2;second\n', "line 2 is in a damaged table"),
        ('{"_id": "x", "line_info": ""}', "give its collection `reports` too"),
        (b"\x6d\xe2\x99\x81\x5e\0\0\0\x10concurrent_collections\0", "archive of mongodump"),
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


@pytest.mark.parametrize(("text", "expected"), SAMPLES.values(), ids=SAMPLES)
def test_each_format_reads_the_same_from_a_pipe(piped, text, expected):
    assert frames(piped(text)) == expected


@given(st.permutations([KASPER_LOG, KASPER_REPORTS, SMATCH, INSPECTRE, "first\nsecond\n"]))
def test_a_file_may_mix_the_formats(saved, parts):
    text, expected = "", set()
    for index, part in enumerate(parts):
        own = part.replace("first", f"first{index}").replace("second", f"second{index}")
        own = own.replace(f"second{index} half", "second half")
        text, expected = text + own, expected | frames(saved(own))
    assert len(expected) == 2 * len(parts)
    assert frames(saved(text)) == expected


@pytest.mark.parametrize("quoting", ["", "> > "])
@pytest.mark.parametrize("width", range(12, 130, 9))
def test_warnings_may_be_wrapped_anywhere(saved, width, quoting):
    lines = textwrap.wrap(SMATCH.partition("\n")[2], width)
    found = frames(saved("".join(f"{quoting}{line}\n" for line in lines)))
    assert found >= PLAIN
    assert ("other",) not in found


def test_a_mail_may_be_quoted_printable(saved):
    lines = (
        f"{'d' * n}/a.c:1 name_{n}() warn: potential spectre issue 'x'\n" for n in range(30, 70)
    )
    mail = quopri.encodestring("".join(lines).encode())
    assert frames(saved(mail)) == {(f"name_{n}",) for n in range(30, 70)}


def test_a_backtrace_is_no_list_of_names(saved):
    log = kasper_block("MDS", "first").replace("[   12.000001][  T321] ", "")
    log = log.replace("^^^^  END", "Call Trace:\n dump_stack+0x1/0x9\n^^^^  END")
    assert frames(saved(f"{log}second+0x1/0x9\n")) == PLAIN


def test_a_kind_of_report_that_is_new_to_us_counts(saved):
    assert frames(saved(kasper_block("LVI", "first", in_spec="1"))) == {("first",)}


def test_what_may_hide_a_finding_is_listed(saved):
    doubtful = ["Please look at do_other too", "# a.c:1 x() warn: potential spectre issue 'y'"]
    path = saved("\n".join([*doubtful, "Best regards to all", SMATCH]))
    listed = [f"{path}, line {number}: {line}" for number, line in enumerate(doubtful, 1)]
    assert read_reports([path]).passed_over == listed


def test_a_folder_has_its_subfolders_and_must_have_something(tmp_path):
    (tmp_path / "net").mkdir()
    (tmp_path / ".lock").touch()
    with pytest.raises(IsvError, match="has no report"):
        frames(tmp_path)
    (tmp_path / "net/warnings").write_text(SMATCH)
    assert frames(tmp_path) == PLAIN


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.startswith("Kasper")])
def test_kaspers_own_lines_are_not_listed_as_doubtful(saved, name):
    assert read_reports([saved(SAMPLES[name][0])]).passed_over == []


def test_a_machine_of_kaspers_may_have_found_nothing(tmp_path):
    (tmp_path / "instance-0-log").write_text(FUZZER_LOG)
    (tmp_path / "instance-1-log").write_text(KASPER_LOG)
    assert frames(tmp_path) == PLAIN


@pytest.mark.parametrize("log", [KASPER_RESTART, FUZZER_LOG], ids=["a restart", "a program"])
def test_names_may_follow_kaspers_log(saved, log):
    found = frames(saved(f"{KASPER_LOG}{log}third+0x1/0x9\nfourth()\n"))
    assert found == PLAIN | {("third",), ("fourth",)}
