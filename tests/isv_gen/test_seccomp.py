import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, read_seccomp, syscalls
from resaving import each_way

ALL = frozenset(syscalls.NUMBERS)


def profile(default, *rules):
    return json.dumps({"defaultAction": f"SCMP_ACT_{default}", "syscalls": rules}, indent=1)


def rule(action, *names, **more):
    return {"names": names, "action": f"SCMP_ACT_{action}", **more}


DOCKER = profile(
    "ERRNO",
    rule("ALLOW", "read", "socketcall"),
    {"name": "write", "action": "SCMP_ACT_LOG", "args": None},
    rule("ALLOW", "personality", args=[{"index": 0, "value": 8, "op": "SCMP_CMP_EQ"}]),
    rule("ALLOW", "arch_prctl", includes={"arches": ["amd64", "x32"]}),
    rule("ALLOW", "sync_file_range", includes={"arches": ["arm64"]}),
    rule("ALLOW", "chroot", includes={"caps": ["CAP_SYS_CHROOT"]}),
    rule("ALLOW", "mount", includes={"caps": ["CAP_SYS_ADMIN"]}),
    rule("ALLOW", "clone", excludes={"caps": ["CAP_SYS_ADMIN"]}),
    rule("ERRNO", "clone3"),
)
ALWAYS = {"read", "write", "personality", "arch_prctl", "chroot"}


@each_way
def test_an_allow_list_reads_the_same_however_it_was_saved(saved, resave):
    assert read_seccomp(saved(resave(DOCKER))) == ALWAYS | {"clone"}


@pytest.mark.parametrize("recase", [str.upper, str.lower])
def test_case_does_not_matter(saved, recase):
    text = recase(DOCKER).replace("NULL", "null")
    assert read_seccomp(saved(text)) == ALWAYS | {"clone"}


def test_capabilities_choose_among_rules(saved):
    assert read_seccomp(saved(DOCKER), ["sys_admin"]) == ALWAYS | {"mount"}
    assert read_seccomp(saved(DOCKER), ["ALL"]) == ALWAYS | {"mount"}


def test_a_misspelt_capability_is_refused(saved):
    with pytest.raises(IsvError, match="no capability 'SYS_AMDIN'"):
        read_seccomp(saved(DOCKER), ["SYS_AMDIN"])


calls = st.frozensets(st.sampled_from(sorted(ALL)))


@given(calls, calls)
def test_a_deny_list_leaves_out_only_what_it_always_denies(saved, always, sometimes):
    rules = rule("KILL", *always), rule("ERRNO", *sometimes, args=[{"index": 0}])
    assert read_seccomp(saved(profile("ALLOW", *rules))) == ALL - always


@given(calls, calls)
def test_an_allow_list_is_the_union_of_its_rules(saved, first, second):
    text = profile("KILL_PROCESS", rule("ALLOW", *first), rule("NOTIFY", *second))
    assert read_seccomp(saved(text)) == first | second


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (DOCKER[:-9], "bad JSON"),
        ("{}", "defaultaction: Field required"),
        (profile("MAYBE"), "defaultaction: Input should be 'ALLOW'"),
        (
            '{"defaultAction": "SCMP_ACT_KILL", "architectures": ["SCMP_ARCH_ARM"]}',
            "not for x86-64",
        ),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["empty", "cut", "no default", "unknown action", "other machine", "deep"],
)
def test_what_is_no_profile_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(IsvError, match=cause):
        read_seccomp(saved(content))
