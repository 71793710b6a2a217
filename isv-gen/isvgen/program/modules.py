"""The libraries that a process loads though it is not linked against them."""

import re
from collections.abc import Iterator

from isvgen.program.binary import Binary
from isvgen.program.choice import is_library_name
from isvgen.program.linker import Linker, read_config, uses_musl
from isvgen.program.reach import Reach

NSS_CONFIG, PAM_FOLDER = "/etc/nsswitch.conf", "/etc/pam.d"
DEFAULT_SERVICES = ("files", "dns")  # for what that file leaves out
# Dynamic linkers name these to set them up, and call next to nothing of them.
C_LIBRARY = re.compile(r"(^|/)(libc\.|libpthread\.|ld-)[^/]*$")
CONSTANT = re.compile(rb"[\w./+ -]+(?=\0)")
MAX_CONSTANT_BYTES = 256


def preloaded(linker: Linker, by_environment: set[str]) -> Iterator[Binary]:
    """The dynamic linker passes over one that is missing."""
    program = linker.program
    config = "" if uses_musl(program) else read_config(linker.root, "/etc/ld.so.preload")
    names = (*sorted(by_environment), *re.findall(r"[^\s:]+", config), *program.auditors)
    for name in names if program.interpreter else ():
        yield from linker.find(name)


def _nss_modules(linker: Linker) -> Iterator[str]:
    text = re.sub(r"\[[^\]\n]*\]|^[^:\n]*:", " ", read_config(linker.root, NSS_CONFIG), flags=re.M)
    return (f"libnss_{service}.so.2" for service in (*DEFAULT_SERVICES, *text.split()))


def _pam_modules(linker: Linker) -> Iterator[str]:
    for config in ("/etc/pam.conf", *linker.root.glob(f"{PAM_FOLDER}/*")):
        for name in re.findall(r"\S+\.so\b", read_config(linker.root, config)):
            folders = [""] if "/" in name else [f"{f}/security/" for f in linker.system_folders]
            yield from (folder + name for folder in folders)


def opened_at_run_time(linker: Linker, reach: Reach) -> Iterator[Binary]:
    """Told by the strings that reachable code uses, which stripping and static linking keep: a
    library's own name, or that of the file in which glibc's NSS, or PAM, lists its modules."""
    for code, address in reach.data:
        constant = CONSTANT.match(code.binary.read(address, MAX_CONSTANT_BYTES))
        text, users = constant[0].decode() if constant else "", [code.binary, linker.program]
        if text == NSS_CONFIG:
            names = list(_nss_modules(linker))
        elif text.rstrip("/") == PAM_FOLDER:
            names = list(_pam_modules(linker))
        else:
            names = [text] if is_library_name(text) and not C_LIBRARY.search(text) else []
        for name in dict.fromkeys(names):
            yield from (found for found in linker.find(name, users) if found is not code.binary)
