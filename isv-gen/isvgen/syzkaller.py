"""The settings that bound syzkaller, or Kasper's fork of it, to a view."""

import re
from collections.abc import Iterable
from typing import Any

from isvgen.errors import IsvError
from isvgen.source_lines import source_name
from isvgen.view import Isv

# Calls of Linux 6.1 that it does not describe, and so refuses to enable: as of August 2026.
UNDESCRIBED = frozenset(
    {"_sysctl", "access", "fork", "getcpu", "getppid", "getsid", "kexec_file_load", "setsid"}
    | {"sched_get_priority_max", "sched_get_priority_min", "umask", "vfork", "vhangup"}
)
# And in the fork that Kasper pins.
UNDESCRIBED_IN_KASPER = UNDESCRIBED.union(
    {"adjtimex", "brk", "close_range", "copy_file_range", "epoll_pwait2", "faccessat2", "kill"},
    {"futex_waitv", "gettimeofday", "landlock_add_rule", "landlock_create_ruleset", "openat2"},
    {"landlock_restrict_self", "memfd_secret", "mount_setattr", "pidfd_getfd", "preadv2"},
    {"process_madvise", "process_mrelease", "pwritev2", "quotactl_fd", "reboot", "swapoff"},
    {"set_mempolicy_home_node", "setdomainname", "sethostname", "settimeofday", "swapon"},
)
# It keeps these for its snapshot mode, as they harm the machine, unless they are enabled by name.
HARMFUL = frozenset(
    {"adjtimex", "kill", "reboot", "setdomainname", "sethostname", "settimeofday"}
    | {"swapoff", "swapon"}
)
# Its own calls, each with the system calls that it stands for. They are its only way to make clone,
# clone3 and pidfd_open, and to get the descriptors and ids that many other calls need.
WRAPPERS_IN_KASPER = {
    "syz_genetlink_get_family_id": {"socket", "sendmsg"},
    "syz_init_net_socket": {"socket"},
    "syz_open_dev": {"openat"},
    "syz_open_procfs": {"openat"},
    "syz_open_pts": {"openat", "ioctl"},
}
WRAPPERS = WRAPPERS_IN_KASPER | {
    "syz_clone": {"clone"},
    "syz_clone3": {"clone3"},
    "syz_io_uring_complete": {"io_uring_setup", "io_uring_enter", "mmap"},
    "syz_io_uring_setup": {"io_uring_setup", "mmap"},
    "syz_io_uring_submit": {"io_uring_setup", "io_uring_enter", "mmap"},
    "syz_pidfd_open": {"pidfd_open"},
}


def syzkaller_settings(isv: Isv, calls: Iterable[str], *, kasper: bool = False) -> dict[str, Any]:
    """Keys for syz-manager's configuration. Kasper's fork cannot filter by function."""
    usable = set(calls) - (UNDESCRIBED_IN_KASPER if kasper else UNDESCRIBED | HARMFUL)
    if not usable:  # which would enable them all
        raise IsvError("the view has no system call that syzkaller fuzzes")
    wrappers = WRAPPERS_IN_KASPER if kasper else WRAPPERS
    enabled = sorted(usable.union(name for name, made in wrappers.items() if made <= usable))
    if kasper:
        return {"enable_syscalls": enabled}
    # One pattern, since each must match something, and its kernel is inlined in another way.
    names = "|".join(sorted({re.escape(source_name(member.name)) for member in isv.functions}))
    area = {"name": "isv", "filter": {"functions": [rf"^({names})(\..*)?$"]}, "weight": 1.0}
    return {"enable_syscalls": enabled, "experimental": {"focus_areas": [area]}}
