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


@each_way
def test_a_log_gives_its_calls_and_not_what_their_arguments_say(saved, resave):
    assert read_strace(saved(resave(LOG))) == {"execve", "read", "futex", "write"}


@each_way
def test_a_summary_is_enough(saved, resave):
    assert read_strace(saved(resave(SUMMARY))) == {"read", "access"}


prefixes = st.tuples(
    st.sampled_from(["", "41   ", "[pid    41] ", "41<a b> ", "[pid 41<x(y)>] "]),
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
    assert read_strace(saved(table)) == {"read", "access"}
    assert read_strace(saved(f"kill 12\nbrk(0) = 0\n{table}")) == {"brk", "read", "access"}


def test_an_older_straces_names_are_known(piped):
    log = "syscall_0x1b3(0) = 7\nsyscall_334(0) = 0\npread(3) = 0\n"
    assert read_strace(piped(log)) == {"clone3", "rseq", "pread64"}
