"""The names and numbers of Linux's system calls on x86-64."""

from collections.abc import Mapping

from system_calls.tables.x86_64 import syscalls_x86_64

NUMBERS: Mapping[str, int] = syscalls_x86_64
NAMES: Mapping[int, str] = {number: name for name, number in NUMBERS.items()}

# The first starts every program. The kernel makes the second when a sleep was interrupted.
IMPLIED = frozenset({"execve", "restart_syscall"})
