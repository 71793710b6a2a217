"""Finding a program's shared libraries in its root, as the dynamic linker would."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from isvgen.errors import IsvError
from isvgen.program.binary import Binary, is_loadable
from isvgen.root import Root
from isvgen.textfile import read_log

MAX_BINARIES = 16_384
MAX_CONFIG_BYTES = 1 << 20
GLIBC_FOLDERS = ("/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64")
COMMON_FOLDERS = ("/lib", "/usr/local/lib", "/usr/lib")
# glibc looks in these subfolders first, for a build that suits the processor.
PROCESSOR_FOLDERS = tuple(f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4))
# What each token of a path may stand for, by distribution and processor.
TOKENS = {"LIB": ("lib/x86_64-linux-gnu", "lib64", "lib"), "PLATFORM": ("x86_64", "haswell")}
# musl's dynamic linker is all of these too.
PART_OF_MUSL = re.compile(r"lib(c|pthread|rt|m|dl|util|xnet)\.")


def read_config(root: Root, path: str) -> str:
    """Without its comments. A file that is not there is empty."""
    source = root.file(path)
    return re.sub(r"#.*", "", "".join(read_log(source, MAX_CONFIG_BYTES))) if source else ""


def uses_musl(program: Binary) -> bool:
    return "ld-musl" in (program.interpreter or "")


def _glibc_folders(root: Root, config: str, seen: set[str | None]) -> Iterator[str]:
    if root.resolve(config) in seen:
        return
    seen.add(root.resolve(config))
    for line in filter(None, map(str.strip, read_config(root, config).splitlines())):
        if line.split()[0] != "include":
            yield line
            continue
        for pattern in line.split()[1:]:
            for included in root.glob(posixpath.join(posixpath.dirname(config), pattern)):
                yield from _glibc_folders(root, included, seen)


def _expanded(path: str, user: Binary) -> list[str]:
    paths = [path]
    for token, values in (TOKENS | {"ORIGIN": (posixpath.dirname(user.name),)}).items():
        plain = (path.replace(f"${{{token}}}", f"${token}") for path in paths)
        paths = list(dict.fromkeys(p.replace(f"${token}", v) for p in plain for v in values))
    return paths


class Binaries:
    """The ELF files of a root, each read once."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self._opened: dict[str, Binary] = {}

    def open(self, path: str) -> Binary:
        resolved, source = self.root.resolve(path), self.root.file(path)
        if not (resolved and source):
            raise IsvError(f"{self.root.name} has no file {path!r}")
        if resolved not in self._opened:
            if len(self._opened) == MAX_BINARIES:
                raise IsvError(f"{path} is one more than the limit of {MAX_BINARIES:,} ELF files")
            self._opened[resolved] = Binary(resolved, source)
        return self._opened[resolved]

    @cached_property
    def glibc_folders(self) -> list[str]:
        return [*_glibc_folders(self.root, "/etc/ld.so.conf", set()), *GLIBC_FOLDERS]

    @cached_property
    def musl_folders(self) -> list[str]:
        return re.findall(r"[^:\n]+", read_config(self.root, "/etc/ld-musl-x86_64.path"))


class Linker:
    """For one program, under one LD_LIBRARY_PATH."""

    def __init__(self, binaries: Binaries, program: Binary, library_path: Sequence[str]) -> None:
        self.root, self.program = binaries.root, program
        self._binaries, self._library_path = binaries, library_path
        own = binaries.musl_folders if uses_musl(program) else binaries.glibc_folders
        self.system_folders = [*own, *COMMON_FOLDERS]

    def _search_path(self, users: Sequence[Binary]) -> Iterator[str]:
        def own(binary: Binary, kind: str) -> list[str]:
            return [path for f in binary.search_paths[kind] for path in _expanded(f, binary)]

        if not users[0].search_paths["DT_RUNPATH"]:
            yield from (folder for user in users for folder in own(user, "DT_RPATH"))
        yield from (path for f in self._library_path for path in _expanded(f, self.program))
        for user in users if uses_musl(self.program) else users[:1]:
            yield from own(user, "DT_RUNPATH")
        yield from self.system_folders

    def _loadable(self, paths: Sequence[str]) -> list[Binary]:
        sources = ((path, self.root.file(path)) for path in paths)
        return [self._binaries.open(p) for p, source in sources if source and is_loadable(source)]

    def find(self, name: str, users: Sequence[Binary] = ()) -> list[Binary]:
        """Each file that may be taken for the library, if there is any. `users` are the binary
        that asks for it, the one that asked for that, and so on up to the program."""
        users = users or [self.program]
        if "/" in name:
            return self._loadable(_expanded(name, users[0]))
        if uses_musl(self.program) and PART_OF_MUSL.match(name):
            return self._loadable([self.program.interpreter or ""])
        found = []
        for folder in self._search_path(users):
            found += self._loadable([f"{folder}/{sub}/{name}" for sub in PROCESSOR_FOLDERS])
            if plain := self._loadable([f"{folder}/{name}"]):
                return [*found, *plain]
        return found

    def lack(self, user: Binary, name: str) -> str:
        return f"{user.name} needs the library {name!r}, which {self.root.name} lacks"

    def load(self, first: Binary) -> tuple[list[Binary], list[str]]:
        """The program or a module, with all that it maps; and a sentence for each missing file."""
        users, missing = {first: [first, self.program]}, []
        queue = [first]
        for binary in queue:
            for name in (*binary.needed, *binary.optional):
                found = self.find(name, users[binary])
                missing += [self.lack(binary, name)] if name in binary.needed and not found else []
                for library in found:
                    if library not in users:
                        users[library] = [library, *users[binary]]
                        queue.append(library)
        if first is self.program and first.interpreter:
            loader = self.find(first.interpreter)
            missing += [] if loader else [self.lack(first, first.interpreter)]
            queue += [binary for binary in loader if binary not in users]
        return queue, missing
