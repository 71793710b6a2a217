"""Instruction speculation views: which functions of one kernel build a container trusts."""

from isvgen.blob import pack
from isvgen.dynamic import from_trace
from isvgen.errors import IsvError
from isvgen.file import load, save
from isvgen.kernel import Function, KernelImage
from isvgen.view import Isv, KernelIdentity, Member, empty_view, full_view, named_view

__all__ = [
    "Function",
    "Isv",
    "IsvError",
    "KernelIdentity",
    "KernelImage",
    "Member",
    "empty_view",
    "from_trace",
    "full_view",
    "load",
    "named_view",
    "pack",
    "save",
]
