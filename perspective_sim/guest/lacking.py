"""The system calls that a kernel's configuration leaves out. Their stubs fail with ENOSYS."""

from collections.abc import Iterable

import isvgen
from perspective_sim.build.kernel import Kernel, configuration

ENTRY_PREFIX = "__x64_sys_"
CALLS_BY_OPTION = {
    "ADVISE_SYSCALLS": "fadvise64 madvise process_madvise",
    "AIO": "io_cancel io_destroy io_getevents io_pgetevents io_setup io_submit",
    "BLOCK": "ioprio_get ioprio_set",
    "BPF_SYSCALL": "bpf",
    "BSD_PROCESS_ACCT": "acct",
    "CROSS_MEMORY_ATTACH": "process_vm_readv process_vm_writev",
    "EPOLL": "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait",
    "EVENTFD": "eventfd eventfd2",
    "FANOTIFY": "fanotify_init fanotify_mark",
    "FHANDLE": "name_to_handle_at open_by_handle_at",
    "FILE_LOCKING": "flock",
    "FUTEX": "futex futex_waitv get_robust_list set_robust_list",
    "INOTIFY_USER": "inotify_add_watch inotify_init inotify_init1 inotify_rm_watch",
    "IO_URING": "io_uring_enter io_uring_register io_uring_setup",
    "KCMP": "kcmp",
    "KEXEC": "kexec_load",
    "KEXEC_FILE": "kexec_file_load",
    "KEYS": "add_key keyctl request_key",
    "MEMBARRIER": "membarrier",
    "MODIFY_LDT_SYSCALL": "modify_ldt",
    "MODULE_UNLOAD": "delete_module",
    "MODULES": "finit_module init_module",
    "NUMA": "get_mempolicy mbind migrate_pages move_pages set_mempolicy set_mempolicy_home_node",
    "POSIX_MQUEUE": "mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink",
    "QUOTACTL": "quotactl quotactl_fd",
    "RSEQ": "rseq",
    "SECCOMP": "seccomp",
    "SECRETMEM": "memfd_secret",
    "SECURITY_LANDLOCK": "landlock_add_rule landlock_create_ruleset landlock_restrict_self",
    "SIGNALFD": "signalfd signalfd4",
    "SWAP": "swapoff swapon",
    "SYSVIPC": "msgget semget shmget",
    "TIMERFD": "timerfd_create timerfd_gettime timerfd_settime",
    "USERFAULTFD": "userfaultfd",
    "X86_INTEL_MEMORY_PROTECTION_KEYS": "pkey_alloc pkey_free pkey_mprotect",
}


def in_words(kernel: Kernel, traced: Iterable[int]) -> str:
    """Lines to add to an error, on those among the traced addresses."""
    image = isvgen.KernelImage(kernel.vmlinux)
    functions = {function.name for function in map(image.function_at, traced) if function}
    chosen = configuration.options((kernel.folder / ".config").read_text())
    return "".join(
        f"\nIt called {call}, which this kernel lacks: "
        f"give --kernel-config a file with CONFIG_{option}=y"
        for option, calls in CALLS_BY_OPTION.items()
        for call in calls.split()
        if ENTRY_PREFIX + call in functions and chosen.get(f"CONFIG_{option}") != "y"
    )
