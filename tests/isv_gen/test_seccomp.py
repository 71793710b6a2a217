import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isvgen import IsvError, read_seccomp, syscalls
from perspective_sim.views import static_analysis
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


def test_the_machines_own_architecture_is_implied(piped):
    text = json.dumps(json.loads(DOCKER) | {"architectures": ["SCMP_ARCH_X86"]})
    assert read_seccomp(piped(text)) == ALWAYS | {"clone"}


@pytest.mark.parametrize(("release", "calls"), [("5.9.1", {"read"}), ("5.10.0-9", {"write"})])
def test_the_kernels_release_chooses_among_rules(saved, release, calls):
    since = {"minKernel": "5.10"}
    rules = rule("ALLOW", "read", excludes=since), rule("ALLOW", "write", includes=since)
    assert read_seccomp(saved(profile("ERRNO", *rules)), release=release) == calls


@pytest.mark.parametrize(
    ("key", "misspelt"),
    [
        ("syscalls", "sycalls"),
        ("syscalls", "rules"),
        ("names", "nmaes"),
        ("includes", "include"),
        ("caps", "cap"),
        ("args", "arg"),
    ],
)
def test_a_misspelt_key_is_refused(saved, key, misspelt):
    with pytest.raises(IsvError, match=f"unknown key '{misspelt}'"):
        read_seccomp(saved(DOCKER.replace(f'"{key}"', f'"{misspelt}"')))


OPERATOR = """\
apiVersion: security-profiles-operator.x-k8s.io/v1beta1
kind: SeccompProfile
spec:
  defaultAction: SCMP_ACT_ERRNO
  syscalls:
  - action: SCMP_ACT_ALLOW
    args: null
    includes: {minKernel: 5.10}
    names: [read]
"""
POD = "apiVersion: v1\nkind: Pod\n"
READ = profile("ERRNO", rule("ALLOW", "read", comment="why", errnoRet=1))
HOLDERS = {
    "config.json": f'{{"ociVersion": "1.0.2", "linux": {{"seccomp": {READ}}}}}',
    "SeccompProfile": f"{POD}---\n{OPERATOR}---\n",
    "ConfigMap": f"apiVersion: v1\nkind: ConfigMap\ndata:\n  a.json: {json.dumps(READ)}\n",
    "List": f'{{"apiVersion": "v1", "items": [{{"kind": "SeccompProfile", "spec": {READ}}}]}}',
}


@each_way
@pytest.mark.parametrize("text", HOLDERS.values(), ids=HOLDERS)
def test_a_profile_is_found_inside_other_files(saved, text, resave):
    assert read_seccomp(saved(resave(text))) == {"read"}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"ociVersion": "1.0.2"}', "config.json with no profile"),
        (POD, r"Kubernetes manifest \(Pod\) that holds no seccomp profile"),
        (f"{OPERATOR}  baseProfileName: runc\n", "adds to the profile 'runc'"),
        (f"{OPERATOR}---\n{OPERATOR}", "holds 2 profiles"),
        ("read(3) = 0\n", "a log of strace"),
        (BOMB, "more than the limit"),
        ("a: &a [*a]", "nested too deeply"),
    ],
    ids=["config.json", "Pod", "base", "two", "strace", "bomb", "circle"],
)
def test_a_file_without_one_whole_profile_is_named(saved, content, cause):
    with pytest.raises(IsvError, match=cause):
        read_seccomp(saved(content))


def test_profiles_and_logs_add_up(run_isv, piped, monkeypatch, isv):
    monkeypatch.setattr(static_analysis, "view_of_calls", lambda *_, **__: isv)
    too_new = rule("ALLOW", "kill", includes={"minKernel": "5.11"})
    first = piped(profile("ERRNO", rule("ALLOW", "read", "mount", "raed", "socketcall"), too_new))
    second = piped(profile("ERRNO", rule("ALLOW", "write")))
    logs = f"--strace {piped('read() = 0')} --strace {piped('write() = 0')}"
    logs += f" --strace {piped('kill() = 0')}"
    found = run_isv(f"static --seccomp {first} --seccomp {second} {logs} -o view")
    assert (found["system_calls"], found["unknown_system_calls"]) == (["read", "write"], ["raed"])
    nothing = run_isv(f"static --seccomp {piped(profile('ERRNO'))} -o view", status=2)
    assert "no system call is left" in nothing["error"]
