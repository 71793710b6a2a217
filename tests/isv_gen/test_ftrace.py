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
