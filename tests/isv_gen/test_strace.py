import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, read_strace, syscalls
from resaving import each_way

LOG = """\
execve("/bin/cat", ["cat", "mount(x)"], 0x7ffd /* 9 vars */) = 0
[pid    12] read(0,  <unfinished ...>
strace: Process 13 attached
13<Web Content> 10:00:00.123456 <... futex resumed>) = 0 <0.000010>
--- SIGCHLD {si_signo=SIGCHLD, si_pid=13} ---
write(1, "reboot(1)\\n", 10) = 10
 | 00000  6b 69 6c 6c 28   kill( |
 > /usr/lib/libc.so.6(ptrace+0x14) [0xf8350]
+++ exited with 0 +++
"""
SUMMARY = """\
% time     seconds  usecs/call     calls    errors syscall
------ ----------- ----------- --------- --------- ----------------
 60.00    0.000003           1         3           read
 40.00    0.000002           2         1         1 access
------ ----------- ----------- --------- --------- ----------------
100.00    0.000005           1         4         1 total
"""
SUMMED_UP = {"read", "access", "exit", "exit_group"}  # it cannot count the last two


@each_way
def test_a_log_gives_its_calls_and_not_what_their_arguments_say(saved, resave):
    assert read_strace(saved(resave(LOG))) == {"execve", "read", "futex", "write"}


@each_way
def test_a_summary_is_enough(saved, resave):
    assert read_strace(saved(resave(SUMMARY))) == SUMMED_UP


prefixes = st.tuples(
    st.sampled_from(["", "41   ", "[pid    41] ", "41<a b> ", "[pid 41<x(y)>] "]),
    st.sampled_from(["", f"[staff_u:staff_r:{'long_' * 9}t:s0-s0:c0.c1023] "]),
    st.sampled_from(["", "10:00:00 ", "1577836800.000001 ", "     0.000120 "]),
    st.sampled_from(["", "(+     0.000120) "]),
    st.sampled_from(["", "[  59] ", "[00007f00deadbeef] "]),
).map("".join)
arguments = st.text(st.characters(codec="ascii", exclude_characters="\r\n"), max_size=30)


@given(
    st.lists(st.tuples(prefixes, st.sampled_from(sorted(syscalls.NUMBERS)), arguments), min_size=1)
)
def test_any_mix_of_columns_gives_just_the_calls(saved, lines):
    text = "".join(f"{prefix}{name}({rest}) = 0\n" for prefix, name, rest in lines)
    assert read_strace(saved(text)) == {name for _, name, _ in lines}


@pytest.mark.parametrize("content", ["", "printf(1)\n", b"\x7fELF\xff\xfe"])
def test_what_is_no_log_is_refused(saved, content):
    with pytest.raises(IsvError, match="has no system calls"):
        read_strace(saved(content))


COLUMNS = {
    "% time": ["60.00", "40.00", "100.00"],
    "seconds": ["0.000003", "0.000002", "0.000005"],
    "wall-total": ["0.000030", "0.000020", "0.000050"],
    "calls": ["3", "1", "4"],
    "errors": ["", "1", "1"],
    "syscall": ["read", "access", "total"],
}


@given(
    st.permutations(sorted(COLUMNS)),
    st.sets(st.sampled_from(sorted(COLUMNS))),
    st.sampled_from(" ,;\t"),
)
def test_a_summary_may_have_any_columns_in_any_order(saved, order, hidden, separator):
    shown = [[name, *COLUMNS[name]] for name in order if name == "syscall" or name not in hidden]
    table = "".join(f"{separator.join(row)}\n" for row in zip(*shown, strict=True))
    assert read_strace(saved(table)) == SUMMED_UP
    assert read_strace(saved(f"kill 12\nbrk(0) = 0\n{table}")) == {"brk", *SUMMED_UP}


def test_an_older_straces_names_are_known(piped):
    log = "syscall_0x1b3(0) = 7\nsyscall_334(0) = 0\npread(3) = 0\n"
    assert read_strace(piped(log)) == {"clone3", "rseq", "pread64"}


@pytest.mark.parametrize(
    "line",
    [
        "\x1b[33mgetuid\x1b[0m(\x1b[35m\x1b[0m) = \x1b[32m0\x1b[0m",
        "\x1b[0m[pid    41] \x1b[33mgetuid\x1b[0m() = 0",
        "[pid    41<worker[2]>] getuid() = 0",
        "Copying [##   ] 40%[pid    41] getuid() = 0",
    ],
    ids=["colour", "colour with a pid", "a bracket in the name", "after the program's output"],
)
def test_a_call_is_found_in_what_a_terminal_shows(saved, line):
    log = f'write(1, "[pid 7] mount()", 15) = 15\n{line}\n'
    assert read_strace(saved(log)) == {"write", "getuid"}


def test_a_summary_may_follow_an_unended_line_of_the_program(saved):
    assert read_strace(saved(f"brk(0) = 0\nName: {SUMMARY}")) == {"brk", *SUMMED_UP}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace: ./perspective install ci")
@pytest.mark.parametrize(
    "options", ["-ttt -r -T", "-Y -n -i", "-k", "-yy -xx -e write=all", "-C", "-c -U name,max-time"]
)
def test_the_real_strace_gives_the_same_calls_with_any_options(tmp_path, options):
    def calls(*options):
        script = "printf 'a]b' >/proc/self/comm; umask; printf 'Name: '"
        with (tmp_path / "log").open("w") as log:
            command = ["strace", "-f", *options, "sh", "-c", script]
            subprocess.run(command, stdout=log, stderr=log, check=True)
        return read_strace(tmp_path / "log") - {"exit"}

    assert calls(*options.split()) == calls() >= {"execve", "umask", "exit_group"}
