import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, LostEventsError, ftrace, read_ftrace, textfile
from resaving import each_way

FUNCTION = """\
# tracer: function
#
# entries-in-buffer/entries-written: 3/3   #P:2
#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION
     Web Content-41      [001] .....    12.000001: vfs_read <-ksys_read
           other-7       [000] d.h1.    12.000002: tick_sched_timer <-__hrtimer_run_queues
     Web Content-41      [001] .....    12.000003: fput.part.0 <-0xffffffffc0001000
"""
GRAPH = """\
# tracer: function_graph
 1) Web Con-41  |               |  vfs_read() {
 1) Web Con-41  |   0.250 us    |    fput.part.0();
 ------------------------------------------
 1) Web Con-41  =>   other-7
 ------------------------------------------
 0)  other-7    |   ==========> |
 0)  other-7    | + 11.000 us   |  tick_sched_timer();
 0)  other-7    | ! 300.00 us   |  } /* __hrtimer_run_queues */
 1) Web Con-41  |               |    /* a comment that names do_exit(); */
 1) Web Con-41  |   2.000 us    |  }
 1) Web Con-41  |   3.000 us    |  } /* ksys_read */
"""
TRACE_CMD = """\
cpus=2
     Web Content-41    [001]    12.000001: function:             vfs_read <-- ksys_read
           other-7     [000]    12.000002: funcgraph_entry:        0.100 us   |  tick_sched_timer();
           other-7     [000]    12.000002: function:                __hrtimer_run_queues
           other-7     [000]    12.000003: sched_switch:         other:7 [120] S ==> x:41 [120]
     Web Content-41    [001]    12.000003: funcgraph_entry:                   |  fput.part.0() {
     Web Content-41    [001]    12.000004: funcgraph_exit:         0.100 us   |  }
"""
OWN = {"vfs_read", "ksys_read", "fput.part.0"}
each_format = pytest.mark.parametrize(
    "text", [FUNCTION, GRAPH, TRACE_CMD], ids=["function", "function_graph", "trace-cmd"]
)


@each_format
@each_way
def test_each_format_reads_the_same_however_it_was_saved(saved, text, resave):
    trace = read_ftrace(saved(resave(text)))
    assert trace.functions == OWN | {"tick_sched_timer", "__hrtimer_run_queues"}
    assert not trace.losses


@each_format
@pytest.mark.parametrize("task", ["41", "Web Content"])
def test_one_task_has_nothing_of_its_neighbours(saved, text, task):
    assert read_ftrace(saved(text), [task]).functions == OWN


def test_tasks_cannot_be_told_apart_without_their_column(saved):
    with pytest.raises(IsvError, match="does not say which task"):
        read_ftrace(saved(" 1)   0.250 us    |    fput();\n"), ["41"])


names = st.from_regex(r"[a-z_][a-z0-9_]{0,20}(\.(isra|part)\.[0-9]|\.cold)?", fullmatch=True)
tasks = st.text(" abc:/-[]().0<>|#", min_size=1, max_size=15)


def optional(*texts):
    return st.sampled_from(["", *texts])


@st.composite
def function_lines(draw):
    callee, caller = draw(names), draw(names)
    suffix = draw(optional("+0x4/0x90", " [ext4]", " <ffffffff81000000>"))
    columns = [
        f"{draw(tasks):>16}-{draw(st.integers(0, 4_000_000))}",
        draw(optional("(     41)", "(-------)")),
        "[003]",
        draw(optional("d.h1.", "....", "dNs2")),
        draw(st.sampled_from(["12.000001:", "9.123456789:", "981234:"])),
        callee + suffix,
    ]
    if draw(st.booleans()):
        return " ".join([*columns, f"<-{caller}{suffix}"]), {callee, caller}
    return " ".join(columns), {callee}


@st.composite
def graph_lines(draw):
    name = draw(names)
    columns = [
        draw(optional("  384.905506 |")),
        draw(optional(" 1)")),
        draw(optional(f"{draw(tasks)[:7]}-41 |")),
        draw(optional(" d..2 |")),
        draw(optional("  0.913 us    |", "+ 15.986 us   |", "              |")),
        draw(st.sampled_from(["{}();", "{}() {{", "}} /* {} */", "{} [ext4]();"])).format(name),
    ]
    return " ".join(columns), {name}


@given(st.lists(function_lines() | graph_lines(), min_size=1, max_size=8))
def test_any_mix_of_columns_gives_just_the_functions(saved, lines):
    text = "".join(f"{line}\n" for line, _ in lines)
    assert read_ftrace(saved(text)).functions == set().union(*(found for _, found in lines))


def test_a_line_is_never_cut_between_two_reads(saved, monkeypatch):
    monkeypatch.setattr(textfile, "CHUNK_CHARACTERS", 100)
    text = "".join(f" sh-1 [000] ..... 1.000000: function_{n}\n" for n in range(200))
    assert read_ftrace(saved(text)).functions == {f"function_{n}" for n in range(200)}


def test_a_plain_list_of_names_is_read(saved):
    assert read_ftrace(saved("# mine\nvfs_read\next4_map [ext4]\n")).functions == {
        "vfs_read",
        "ext4_map",
    }


@pytest.mark.parametrize(
    "loss",
    [
        "CPU:1 [LOST 312 EVENTS]",
        "CPU:0 [44 EVENTS DROPPED]",
        "##### CPU 1 buffer started ####",
        "# entries-in-buffer/entries-written: 10/99   #P:2",
        "# latency: 0 us, #10/99, CPU#0 | (M:preempt VP:0, KP:0, SP:0 HP:0 #P:6)",
    ],
)
def test_lost_events_are_refused_unless_allowed(saved, loss):
    path = saved(f"{loss}\n{FUNCTION}")
    with pytest.raises(LostEventsError, match="lost events"):
        read_ftrace(path)
    trace = read_ftrace(path, allow_lost=True)
    assert (trace.losses, trace.functions >= OWN) == ((loss,), True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is an empty trace"),
        ("# tracer: nop\n#\n", "is an empty trace"),
        (b"\x17\x08\x44tracing6\0\0\x08", "trace-cmd report"),
        (gzip.compress(FUNCTION.encode())[:-20], "cannot read"),
        (gzip.compress(b"x" * (9 << 20)), "has a line of over"),
    ],
    ids=["empty", "header alone", "trace.dat", "cut gzip", "endless line"],
)
def test_what_is_no_trace_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(IsvError, match=cause):
        read_ftrace(saved(content))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FUNCTIONS"])
def test_the_limits_hold(saved, monkeypatch, limit):
    monkeypatch.setattr(ftrace, limit, 3)
    with pytest.raises(IsvError, match="the limit of 3 "):
        read_ftrace(saved(FUNCTION))


@each_format
def test_a_trace_may_come_through_a_pipe(piped, text):
    assert read_ftrace(piped(gzip.compress(text.encode())), ["41"]).functions == OWN


@pytest.mark.parametrize(
    "column", [" 1)   0.1 us  |  ", " sh-1 [000] 1.000001: funcgraph_entry: 0.1 us |  "]
)
@pytest.mark.parametrize(
    ("call", "functions"),
    [
        ("fput(); (ret=0x0)", {"fput"}),
        ("fput(); (2) (ret=-22)", {"fput"}),
        ("fput() { (1)", {"fput"}),
        ("} /* fput */ (ret=0x1)", {"fput"}),
        ("fput(); /* = 0x0 */", {"fput"}),
        ("} /* fput = -11 */", {"fput"}),
        ("fput(file=0x1, n=2); /* ret=0x0 */", {"fput"}),
        ("fput(); /* <-ksys_read+0x1/0x9 ret=0x0 */", {"fput", "ksys_read"}),
        pytest.param(f"fput({'a=1, ' * 400}b=2) {{", {"fput"}, id="long arguments"),
    ],
)
def test_what_options_add_to_a_call_does_not_hide_it(saved, column, call, functions):
    trace = read_ftrace(saved(f"{column}{call}\n"))
    assert (trace.functions, trace.unread) == (functions, ())


def test_a_call_without_a_name_is_listed(saved):
    line = "0)   0.250 us    |    0xffffffffc0001000();"
    assert [each[-21:] for each in read_ftrace(saved(GRAPH + line)).unread] == [line[-21:]]


THREADS = """\
          pool-7-12      (     10) [001] .....  1.000001: of_thread
           serve-10      (     10) [000] .....  1.000002: of_leader
           <...>-13      (     10) [000] .....  1.000003: of_nameless
           other-20      (     20) [000] .....  1.000004: of_other
          pool-8-21      (     20) [000] .....  1.000005: of_others_thread
"""


@pytest.mark.parametrize(
    ("task", "functions"),
    [
        ("10", {"of_leader", "of_thread", "of_nameless"}),
        ("serve", {"of_leader", "of_thread", "of_nameless"}),
        ("12", {"of_thread"}),
        ("pool-7", {"of_thread"}),
    ],
)
def test_a_process_has_its_threads(saved, task, functions):
    trace = read_ftrace(saved(THREADS), [task])
    assert (trace.functions, trace.possible_threads) == (functions, ())


def test_tasks_that_may_be_threads_are_listed(saved):
    assert read_ftrace(saved(FUNCTION), ["41"]).possible_threads == ("other-7",)


def test_each_task_must_be_in_the_trace(saved):
    with pytest.raises(IsvError, match=r"no function calls of sevre$"):
        read_ftrace(saved(THREADS), ["other", "sevre"])


COUNTS = {
    "trace_stat": "  Function   Hit    Time    Avg    s^2\n  --------   ---    ----    ---    ---\n"
    "  vfs_read   12    3.000 us    0.250 us    0.001 us\n  fput.part.0  1  0.1 us  0.1 us  0 us\n",
    "funccount": 'Tracing 3 of "*"...\nFUNC  COUNT\nvfs_read 12\nfput.part.0 1\nidle 0\n',
    "bpftrace": "Attaching 2 probes...\n@[kprobe:vfs_read]: 12\n@[fput.part.0]: 1\n",
    "uniq -c": "     12 vfs_read\n      1 fput.part.0\n",
    "spreadsheet": 'A title;\nCalls;Function\n12;"vfs_read"\n1;fput.part.0\n;\n',
}


@each_way
@pytest.mark.parametrize("text", COUNTS.values(), ids=COUNTS)
def test_a_table_of_counts_is_read(saved, text, resave):
    assert read_ftrace(saved(resave(text))).functions == {"vfs_read", "fput.part.0"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            " sh-1 [000] ..... 1.000001: sched_waking: comm=a pid=2\n"
            " sh-1 [000] ..... 1.000002: sys_read(fd: 3, count: 1)\n"
            " sh-1 [000] ..... 1.000003: sys_getpid()\n",
            r"only trace events \(sched_waking, sys_getpid, sys_read\)",
        ),
        ('read(3, "", 1) = 0\n', "a log of strace"),
        ("calls syscall\n12 read\n", "the line 'calls syscall'"),
        ("apiVersion: v1\nkind: Pod\n", "a Kubernetes manifest"),
    ],
)
def test_another_kind_of_file_is_named(saved, content, cause):
    with pytest.raises(IsvError, match=cause):
        read_ftrace(saved(content))
