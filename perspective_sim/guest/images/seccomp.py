"""A seccomp profile as the kernel's filter. libseccomp makes it, as it does for runc."""

import ctypes
import errno
import tempfile
from collections.abc import Iterator
from pathlib import Path

from isvgen import syscalls
from isvgen.seccomp import Comparison, Rule, read_profile
from perspective_sim.build import debian
from perspective_sim.config.kernel import USUAL_LINUX
from perspective_sim.errors import InputError

# The numbers are those of <seccomp.h>.
ACTIONS = {
    "KILL_PROCESS": 0x80000000,
    "KILL": 0,
    "KILL_THREAD": 0,
    "TRAP": 0x00030000,
    "ERRNO": 0x00050000,
    "TRACE": 0x7FF00000,
    "LOG": 0x7FFC0000,
    "ALLOW": 0x7FFF0000,
}
OPERATORS = {"NE": 1, "LT": 2, "LE": 3, "EQ": 4, "GE": 5, "GT": 6, "MASKED_EQ": 7}
MOST_BYTES = 8 * 4096  # the kernel's BPF_MAXINSNS
EVERY_FEATURE = 6  # a level of libseccomp's interface, whatever the host's kernel has


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("second_value", ctypes.c_uint64),
    )


def packages() -> debian.Packages:
    return debian.without_dependencies("libseccomp2")


def _action(name: str, number: int | None, path: Path) -> ctypes.c_uint32:
    if name not in ACTIONS:
        raise InputError(f"{path} has the action {name}, and the guest has no agent to notify")
    carried = (errno.EPERM if number is None else number) if name in ("ERRNO", "TRACE") else 0
    return ctypes.c_uint32(ACTIONS[name] | carried)


def _alternatives(rule: Rule, path: Path) -> Iterator[list[Comparison]]:
    """All comparisons must hold, unless two are of one argument. Then runc takes any one."""
    every = rule.comparisons(f"the seccomp profile {path}")
    if len({each.index for each in every}) == len(every):
        yield every
    else:
        yield from ([each] for each in every)


def filter_of(path: Path) -> bytes:
    profile = read_profile(path)
    default = _action(profile.defaultaction, profile.defaulterrnoret, path)
    library = ctypes.CDLL(str(packages().root / "usr/lib/x86_64-linux-gnu/libseccomp.so.2"))
    library.seccomp_api_set(EVERY_FEATURE)
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(default))

    def add(action: ctypes.c_uint32, call: str, tests: list[Comparison]) -> None:
        fields = (_Comparison(t.index, OPERATORS[t.op], t.value, t.valuetwo) for t in tests)
        array = (_Comparison * len(tests))(*fields)
        if library.seccomp_rule_add_array(
            context, action, syscalls.NUMBERS[call], len(tests), array
        ):
            raise InputError(f"the rules of {path} about {call} contradict each other")

    try:
        for rule in profile.rules((), USUAL_LINUX):
            if (action := _action(rule.action, rule.errnoret, path)).value != default.value:
                for tests in _alternatives(rule, path):
                    for call in sorted(rule.calls() & syscalls.NUMBERS.keys()):
                        add(action, call, tests)
        with tempfile.TemporaryFile() as file:
            failed = library.seccomp_export_bpf(context, file.fileno())
            file.seek(0)
            program = file.read()
    finally:
        library.seccomp_release(context)
    if failed or len(program) > MOST_BYTES:
        raise InputError(f"{path} has more rules than fit in one filter")
    return program
