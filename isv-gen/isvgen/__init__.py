"""Instruction speculation views: which functions of one kernel build a container trusts."""

from isvgen.blob import pack
from isvgen.combine import Difference, diff, merge, port
from isvgen.dynamic import from_executed, from_names, from_trace
from isvgen.errors import IncompleteAuditError, IsvError, LostEventsError, NoInlineFramesError
from isvgen.explain import why
from isvgen.file import load, save
from isvgen.ftrace import Trace, read_ftrace
from isvgen.gadgets.audit import gadgets_of_audit
from isvgen.gadgets.gadget import Gadget
from isvgen.gadgets.reader import Reports, read_gadgets, read_reports
from isvgen.image import open_root
from isvgen.kernel import Function, KernelImage
from isvgen.kernel_graph import KernelGraph, graph_of
from isvgen.layout import link_order, with_padding
from isvgen.names import Resolver
from isvgen.output import write_file
from isvgen.program.calls import ProgramCalls, reachable_calls
from isvgen.program.choice import default_programs, is_library_name, programs_of_command
from isvgen.pruning import Pruning, prune
from isvgen.radare2 import Radare2
from isvgen.root import Entry, FolderRoot, Root
from isvgen.seccomp import read_seccomp
from isvgen.static import from_syscalls, syscalls_of
from isvgen.strace import read_strace
from isvgen.subsystems import Share, by_subsystem
from isvgen.syzkaller import syzkaller_settings
from isvgen.textfile import as_file
from isvgen.view import (
    Isv,
    KernelIdentity,
    Member,
    ModuleIdentity,
    empty_view,
    full_view,
    named_view,
)

__all__ = [
    "Difference",
    "Entry",
    "FolderRoot",
    "Function",
    "Gadget",
    "IncompleteAuditError",
    "Isv",
    "IsvError",
    "KernelGraph",
    "KernelIdentity",
    "KernelImage",
    "LostEventsError",
    "Member",
    "ModuleIdentity",
    "NoInlineFramesError",
    "ProgramCalls",
    "Pruning",
    "Radare2",
    "Reports",
    "Resolver",
    "Root",
    "Share",
    "Trace",
    "as_file",
    "by_subsystem",
    "default_programs",
    "diff",
    "empty_view",
    "from_executed",
    "from_names",
    "from_syscalls",
    "from_trace",
    "full_view",
    "gadgets_of_audit",
    "graph_of",
    "is_library_name",
    "link_order",
    "load",
    "merge",
    "named_view",
    "open_root",
    "pack",
    "port",
    "programs_of_command",
    "prune",
    "reachable_calls",
    "read_ftrace",
    "read_gadgets",
    "read_reports",
    "read_seccomp",
    "read_strace",
    "save",
    "syscalls_of",
    "syzkaller_settings",
    "why",
    "with_padding",
    "write_file",
]
