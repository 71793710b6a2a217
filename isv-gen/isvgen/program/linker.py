"""Finding a program's shared libraries in its root, as the dynamic linker would."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Sequence

from isvgen.errors import IsvError
from isvgen.program.binary import Binary
from isvgen.root import Root
from isvgen.textfile import read_text

MAX_LIBRARIES = 4096
MAX_CONFIG_BYTES = 1 << 20
CONFIGS = ("/etc/ld.so.conf", "/etc/ld-musl-x86_64.path")
DEFAULT_FOLDERS = (
    *("/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64"),
    *("/lib", "/usr/local/lib", "/usr/lib"),
)
X86_64 = b"\x3e\0"  # e_machine


def _configured_folders(root: Root) -> list[str]:
    folders, configs, seen = [], list(CONFIGS), set()
    while configs:
        if not (source := root.file(configs.pop(0))) or source in seen:
            continue
        seen.add(source)
        text = re.sub(r"#.*", "", read_text(source, MAX_CONFIG_BYTES))
        for included, folder in re.findall(r"include\s+(\S+)|([^\s:,]+)", text):
            parent, pattern = posixpath.split(posixpath.join("/etc", included))
            if folder:
                folders.append(folder)
            elif (found := root.resolve(parent)) and not root.file(found):
                configs += [f"{found}/{n}" for n in fnmatch.filter(root.names_in(found), pattern)]
    return folders


class Linker:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._folders = [*_configured_folders(root), *DEFAULT_FOLDERS]
        self._opened: dict[str, Binary] = {}

    def open(self, path: str) -> Binary:
        resolved, source = self._root.resolve(path), self._root.file(path)
        if not (resolved and source):
            raise IsvError(f"{self._root.name} has no file {path!r}")
        if resolved not in self._opened:
            if len(self._opened) == MAX_LIBRARIES:
                raise IsvError(f"{path} is one more than the limit of {MAX_LIBRARIES} libraries")
            self._opened[resolved] = Binary(resolved, source)
        return self._opened[resolved]

    def _search_path(self, users: Sequence[Binary]) -> Iterator[str]:
        def own(binary: Binary, kind: str) -> list[str]:
            origin = posixpath.dirname(binary.name)
            folders = (f.replace("${ORIGIN}", "$ORIGIN") for f in binary.search_paths[kind])
            return [folder.replace("$ORIGIN", origin) for folder in folders]

        if not users[0].search_paths["DT_RUNPATH"]:
            yield from (folder for user in users for folder in own(user, "DT_RPATH"))
        yield from filter(None, self._root.environment.get("LD_LIBRARY_PATH", "").split(":"))
        yield from own(users[0], "DT_RUNPATH")
        yield from self._folders

    def library(self, name: str, users: Sequence[Binary]) -> Binary:
        """`users` are the binary that asks for it, the one that asked for that, and so on."""
        if "/" in name:
            return self.open(name)
        for folder in self._search_path(users):
            if source := self._root.file(f"{folder}/{name}"):
                with source.open("rb") as file:
                    if file.read(20)[18:] == X86_64:
                        return self.open(f"{folder}/{name}")
        raise IsvError(f"{users[0].name} needs the library {name!r}, which {self._root.name} lacks")

    def load(self, program: Binary, modules: Sequence[Binary]) -> list[Binary]:
        """All that the process maps, in the order in which symbols are looked up."""
        users = {program: [program]}
        for first in (program, *modules):
            users.setdefault(first, [first, program])
            queue = [first]
            for binary in queue:
                for library in (self.library(name, users[binary]) for name in binary.needed):
                    if library not in users:
                        users[library] = [library, *users[binary]]
                        queue.append(library)
        loader = [self.open(program.interpreter)] if program.interpreter else []
        return list(dict.fromkeys([*users, *loader]))
