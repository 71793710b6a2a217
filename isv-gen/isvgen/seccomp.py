"""The system calls that a seccomp profile of Docker, Podman or an OCI runtime lets through."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

from isvgen import syscalls
from isvgen.document import read_json
from isvgen.errors import IsvError

MAX_BYTES = 16 << 20
# What Docker gives a container by default.
DEFAULT_CAPABILITIES = frozenset(
    {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"}
    | {"NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
)
CAPABILITIES = DEFAULT_CAPABILITIES.union(
    {"AUDIT_CONTROL", "AUDIT_READ", "BLOCK_SUSPEND", "BPF", "CHECKPOINT_RESTORE", "IPC_LOCK"},
    {"DAC_READ_SEARCH", "IPC_OWNER", "LEASE", "LINUX_IMMUTABLE", "MAC_ADMIN", "MAC_OVERRIDE"},
    {"NET_ADMIN", "NET_BROADCAST", "PERFMON", "SYSLOG", "SYS_ADMIN", "SYS_BOOT", "SYS_MODULE"},
    {"SYS_NICE", "SYS_PACCT", "SYS_PTRACE", "SYS_RAWIO", "SYS_RESOURCE", "SYS_TIME"},
    {"SYS_TTY_CONFIG", "WAKE_ALARM"},
)
X86_64 = {"AMD64", "X86_64"}
LETS_RUN = ("ALLOW", "LOG", "NOTIFY", "TRACE")  # a supervisor or a tracer may let the call go on


def _bare(word: object) -> object:
    if not isinstance(word, str):
        return word
    return (
        word.strip()
        .upper()
        .removeprefix("SCMP_ACT_")
        .removeprefix("SCMP_ARCH_")
        .removeprefix("CAP_")
    )


Word = Annotated[str, BeforeValidator(_bare)]
Action = Annotated[
    Literal[
        "ALLOW", "LOG", "NOTIFY", "TRACE", "ERRNO", "TRAP", "KILL", "KILL_PROCESS", "KILL_THREAD"
    ],
    BeforeValidator(_bare),
]


class _Condition(BaseModel):
    arches: list[Word] | None = None
    caps: list[Word] | None = None


class _Rule(BaseModel):
    action: Action
    name: str | None = None
    names: list[str] | None = None
    args: list[Any] | None = None
    includes: _Condition | None = None
    excludes: _Condition | None = None

    def applies(self, capabilities: set[object]) -> bool:
        needs, bars = self.includes or _Condition(), self.excludes or _Condition()
        if X86_64.isdisjoint(needs.arches or X86_64) or X86_64.intersection(bars.arches or ()):
            return False
        return capabilities.issuperset(needs.caps or ()) and capabilities.isdisjoint(
            bars.caps or ()
        )


class _Profile(BaseModel):
    defaultaction: Action
    architectures: list[Word] | None = None
    syscalls: list[_Rule] | None = None


def _capabilities(added: Iterable[str]) -> set[object]:
    names = set(map(_bare, added))
    if unknown := names - CAPABILITIES - {"ALL"}:
        raise IsvError(f"Linux has no capability {min(map(str, unknown))!r}")
    return set(CAPABILITIES) if "ALL" in names else names | DEFAULT_CAPABILITIES


def read_seccomp(path: Path, added_capabilities: Iterable[str] = ()) -> frozenset[str]:
    """A call counts if it is let through with any arguments at all."""
    profile = read_json(path, _Profile, MAX_BYTES, f"the seccomp profile {path}")
    if X86_64.isdisjoint(profile.architectures or X86_64):
        raise IsvError(f"the seccomp profile {path} is not for x86-64")
    capabilities = _capabilities(added_capabilities)
    allowed, denied = set(), set()
    for rule in (rule for rule in profile.syscalls or () if rule.applies(capabilities)):
        names = {name.strip().lower() for name in (*(rule.names or ()), rule.name or "")}
        if rule.action in LETS_RUN:
            allowed |= names
        elif not rule.args:
            denied |= names
    if profile.defaultaction in LETS_RUN:
        allowed |= syscalls.NUMBERS.keys() - denied
    return frozenset(allowed & syscalls.NUMBERS.keys())
