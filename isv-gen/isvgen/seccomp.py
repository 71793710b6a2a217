"""The system calls that a seccomp profile of Docker, Podman or an OCI runtime lets through."""

import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator
from system_calls.tables.names import syscalls_names

from isvgen import syscalls
from isvgen.document import validate
from isvgen.errors import IsvError
from isvgen.seccomp_sources import profile_in
from isvgen.textfile import read_text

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
X86_FAMILY = X86_64 | {"X86", "X32", "NATIVE"}
VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})")
# Keys that do not change which calls are let through.
WITHOUT_EFFECT = re.compile(
    r"archmap|flags|(?:default)?errno(?:ret)?|listener(?:path|metadata)|disabled"
    r"|comments?|description|metadata|annotations|(?:[_$#/]|x-).*"
)
# Common profiles name these, which are obsolete or another name for a call of ARM's.
UNLISTED_CALLS = frozenset(
    {"_sysctl", "arm_sync_file_range", "bdflush", "create_module", "get_kernel_syms", "nfsservctl"}
    | {"query_module", "uselib"}
)
LETS_RUN = ("ALLOW", "LOG", "NOTIFY", "TRACE")  # a supervisor or a tracer may let the call go on


def _bare(word: object) -> object:
    if not isinstance(word, str):
        return word
    return (
        word.strip()
        .upper()
        .removeprefix("SCMP_ACT_")
        .removeprefix("SCMP_ARCH_")
        .removeprefix("SCMP_CMP_")
        .removeprefix("CAP_")
    )


Word = Annotated[str, BeforeValidator(_bare)]
Action = Annotated[
    Literal[
        "ALLOW", "LOG", "NOTIFY", "TRACE", "ERRNO", "TRAP", "KILL", "KILL_PROCESS", "KILL_THREAD"
    ],
    BeforeValidator(_bare),
]


def _version(text: str) -> tuple[int, int]:
    if not (found := VERSION.match(text.strip())):
        raise IsvError(f"{text!r} is no version of Linux, such as 4.8")
    return int(found[1]), int(found[2])


class _Part(BaseModel):
    """Runtimes pass over keys that they do not know. We refuse those that may have been meant."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_misspelt_key(cls, fields: object) -> object:
        for key, value in fields.items() if isinstance(fields, dict) else ():
            if key in cls.model_fields or WITHOUT_EFFECT.fullmatch(key):
                continue
            if near := difflib.get_close_matches(key, cls.model_fields, n=1, cutoff=0.7):
                raise ValueError(f"unknown key {key!r}; did you mean {near[0]!r}?")
            if value and isinstance(value, list | dict):
                raise ValueError(f"unknown key {key!r}")
        return fields


class _Condition(_Part):
    arches: list[Word] | None = None
    caps: list[Word] | None = None
    minkernel: str | None = None

    @field_validator("minkernel")
    @classmethod
    def _is_a_version(cls, text: str | None) -> str | None:
        if text:
            _version(text)
        return text

    def tests(self, capabilities: set[object], release: str) -> Iterator[bool]:
        if self.arches:
            yield not X86_64.isdisjoint(self.arches)
        yield from (capability in capabilities for capability in self.caps or ())
        if self.minkernel:
            yield _version(release) >= _version(self.minkernel)


Errno = Annotated[int, Field(ge=0, lt=1 << 16)]
Register = Annotated[int, Field(ge=0, lt=1 << 64)]


class Comparison(_Part):
    """Of one argument of a call."""

    index: int = Field(0, ge=0, le=5)
    op: Annotated[Literal["NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ"], BeforeValidator(_bare)]
    value: Register = 0
    valuetwo: Register = 0


class Rule(_Part):
    action: Action
    name: str | None = None
    names: list[str] | None = None
    errnoret: Errno | None = None
    args: list[Any] | None = None
    includes: _Condition | None = None
    excludes: _Condition | None = None

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if not self.model_fields_set & {"name", "names"}:
            raise ValueError('it lacks "names"')
        return self

    def calls(self) -> set[str]:
        return {name.strip().lower() for name in (*(self.names or ()), self.name) if name}

    def comparisons(self, label: str) -> list[Comparison]:
        return [validate(each, Comparison, f"{label}: args") for each in self.args or ()]

    def applies(self, capabilities: set[object], release: str) -> bool:
        needs, bars = self.includes or _Condition(), self.excludes or _Condition()
        return all(needs.tests(capabilities, release)) and not any(
            bars.tests(capabilities, release)
        )


def _capabilities(added: Iterable[str]) -> set[object]:
    names = set(map(_bare, added))
    if unknown := names - CAPABILITIES - {"ALL"}:
        raise IsvError(f"Linux has no capability {min(map(str, unknown))!r}")
    return set(CAPABILITIES) if "ALL" in names else names | DEFAULT_CAPABILITIES


class Profile(_Part):
    defaultaction: Action
    defaulterrnoret: Errno | None = None
    architectures: list[Word] | None = None
    syscalls: list[Rule] | None = None

    def rules(self, added_capabilities: Iterable[str], release: str) -> list[Rule]:
        """Those that apply on that release of Linux."""
        capabilities = _capabilities(added_capabilities)
        return [rule for rule in self.syscalls or () if rule.applies(capabilities, release)]

    def calls(self, added_capabilities: Iterable[str], release: str) -> frozenset[str]:
        """Those that are let through with any arguments at all, on that release of Linux."""
        allowed, denied = set(), set()
        for rule in self.rules(added_capabilities, release):
            if rule.action in LETS_RUN:
                allowed |= rule.calls()
            elif not rule.args:
                denied |= rule.calls()
        if self.defaultaction in LETS_RUN:
            allowed |= syscalls.NUMBERS.keys() - denied
        return frozenset(allowed & syscalls.NUMBERS.keys())

    def unknown_calls(self) -> set[str]:
        """The names that no architecture has."""
        named = {name for rule in self.syscalls or () for name in rule.calls()}
        return named - set(syscalls_names) - syscalls.NUMBERS.keys() - UNLISTED_CALLS


def read_profile(path: Path) -> Profile:
    label = f"the seccomp profile {path}"
    profile = validate(profile_in(read_text(path, MAX_BYTES), str(path)), Profile, label)
    # The list is of those beside the machine's own.
    if X86_FAMILY.isdisjoint(profile.architectures or X86_FAMILY):
        raise IsvError(f"{label} is not for x86-64")
    return profile


def read_seccomp(
    path: Path, added_capabilities: Iterable[str] = (), release: str = "6.1"
) -> frozenset[str]:
    return read_profile(path).calls(added_capabilities, release)
