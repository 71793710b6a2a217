"""Following a command to every program that it may start."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from isvgen.errors import IsvError
from isvgen.program.binary import is_elf, is_loadable
from isvgen.program.launch import starters
from isvgen.program.launch.shell import Shell
from isvgen.program.launch.state import UNKNOWN, State, UnresolvedError, Words, shown
from isvgen.program.launch.words import find
from isvgen.root import DEFAULT_PATH, Root
from isvgen.textfile import read_log

MAX_SCRIPT_BYTES = 1 << 20
MAX_COMMANDS = 50_000
MAX_DEPTH = 32
# A script that starts itself may lengthen its arguments each time, so only these first ones count.
WORDS_ON_REENTRY = 4
SHEBANG = re.compile(r"#![ \t]*(\S+)[ \t]*(.*?)[ \t]*$", re.MULTILINE)
PRELOADS, LIBRARY_PATH = ("LD_PRELOAD", "LD_AUDIT"), "LD_LIBRARY_PATH"


@dataclass
class Loading:
    """What the environment may tell the dynamic linker of one program."""

    preloads: set[str] = field(default_factory=set)
    library_paths: set[tuple[str, ...]] = field(default_factory=set)

    def allow_for(self, state: State) -> None:
        def places(entry: str) -> list[str]:
            return [entry] if entry.startswith("$") else state.absolute(entry)

        for variable in PRELOADS:
            for name in re.findall(r"[^\s:]+", " ".join(filter(None, state.values(variable)))):
                self.preloads.update(places(name) if "/" in name else [name])
        for value in state.values(LIBRARY_PATH):
            folders = filter(None, re.split("[:;]", value or ""))
            self.library_paths.add(tuple(path for folder in folders for path in places(folder)))

    def merge(self, other: "Loading") -> None:
        self.preloads |= other.preloads
        self.library_paths |= other.library_paths

    @property
    def is_known(self) -> bool:
        folders = (folder for path in self.library_paths for folder in path)
        return not any(UNKNOWN in text for text in (*self.preloads, *folders))


@dataclass
class Launch:
    programs: dict[str, Loading]  # by path, the first to start first
    unresolved: list[str]  # why it may start any other program too


def initial_state(root: Root) -> State:
    unset = dict.fromkeys((*PRELOADS, LIBRARY_PATH), "")
    variables = {"PATH": DEFAULT_PATH, **unset, **root.environment, "PWD": root.working_folder}
    return State({name: frozenset({v}) for name, v in variables.items()}, frozenset(variables))


class _TooManyCommandsError(Exception):
    pass


class _Follower:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.programs: dict[str, Loading] = defaultdict(Loading)
        self.unresolved: dict[str, None] = {}
        self._started: set[object] = set()
        self._running: list[str] = []
        self._commands = 0

    @contextmanager
    def attempt(self, script: str) -> Iterator[None]:
        self._commands += 1
        if self._commands > MAX_COMMANDS:
            raise _TooManyCommandsError
        try:
            yield
        except (UnresolvedError, IsvError) as error:
            self.unresolved[f"{script}: {error}"] = None

    def read_script(self, path: str) -> str:
        source = self.root.file(path)
        return "".join(read_log(source, MAX_SCRIPT_BYTES)) if source else ""

    def start(self, command: Words, state: State) -> None:
        # No program has the name of an option, which a script may be passing on.
        if not command or command[0].startswith("-"):
            return
        paths = find(self.root, command[0], state)
        for path in filter(None, paths):
            self._start_file(path, command[1:], state)
        if UNKNOWN in command[0]:
            raise UnresolvedError("the name of a command is known only at run time")
        if None in paths:
            raise UnresolvedError(f"the command {shown(command[0])} is not found in the image")

    def _start_file(self, path: str, words: Words, state: State) -> None:
        source = self.root.file(path)
        is_program = source and is_elf(source)
        if source and is_program and self.programs and not is_loadable(source):
            return  # a script may choose among builds for several machines
        if not is_program and path in self._running and words[WORDS_ON_REENTRY:]:
            words = (*words[:WORDS_ON_REENTRY], UNKNOWN)
        if (key := (path, words, state.key())) in self._started:
            return
        if len(self._running) == MAX_DEPTH:
            raise UnresolvedError(f"programs start one another more than {MAX_DEPTH} deep")
        self._started.add(key)
        self._running.append(path)
        try:
            with self.attempt(path):
                start = self._start_program if is_program else self._start_script
                start(path, words, state.inherited())
        finally:
            self._running.pop()

    def _start_script(self, path: str, words: Words, state: State) -> None:
        shebang = SHEBANG.match(self.read_script(path))
        interpreter = tuple(filter(None, shebang.groups())) if shebang else ("/bin/sh",)
        if posixpath.basename(interpreter[0]) == "env":
            interpreter = (interpreter[0], "-S", *interpreter[1:])
        self.start((*interpreter, path, *words), state)
        names = {posixpath.basename(part) for word in interpreter for part in word.split()}
        if not names & starters.SHELLS:
            raise UnresolvedError("it is a script, and not one of a shell that we can follow")

    def _start_program(self, path: str, words: Words, state: State) -> None:
        self.programs[path].allow_for(state)
        name, real = posixpath.basename(path), posixpath.basename(self.root.resolve(path) or "")
        is_known = real in starters.SHELLS or real in starters.WRAPPERS
        if name in starters.MULTICALL and words:
            name, words = words[0], words[1:]
        elif is_known or starters.OPAQUE.fullmatch(real):
            name = real
        self._follow_arguments(name, path, words, state)
        if not self.programs[path].is_known:
            raise UnresolvedError("its libraries are chosen at run time")

    def _follow_arguments(self, name: str, path: str, words: Words, state: State) -> None:
        if name in starters.SHELLS:
            self._start_shell(path, words, state)
        elif name in starters.WRAPPERS:
            self.start(starters.unwrap(name, words, state), state)
        elif name == "find":
            for command in starters.commands_of_find(words):
                self.start(command, state)
        elif name in starters.AWKS:
            starters.check_awk(words)
        elif UNKNOWN in name or starters.OPAQUE.fullmatch(name):
            raise UnresolvedError("we cannot tell what it starts")
        elif name not in starters.INERT:
            self._start_named(words, state)

    def _start_named(self, words: Words, state: State) -> None:
        """A program that we do not know may run any program that its arguments name."""
        for index, word in enumerate(words):
            for path in filter(None, find(self.root, word, state)):
                if self.root.is_executable(path) and self._is_runnable(path):
                    self._start_file(path, words[index + 1 :], state)

    def _is_runnable(self, path: str) -> bool:
        source = self.root.file(path)
        if source is None or is_elf(source):
            return source is not None
        with source.open("rb") as file:
            return file.read(2) == b"#!"

    def _start_shell(self, path: str, words: Words, state: State) -> None:
        is_inline, words = starters.shell_arguments(words)
        name = (words[1] if words[1:] else path) if is_inline else words[0]
        state.assign("0", [name])
        state.assign("BASH_SOURCE", [name])
        state.arguments = frozenset({words[2:] if is_inline else words[1:]})
        shell = Shell(self, path if is_inline else name, state)
        for start_up in filter(None, state.values("BASH_ENV")):
            shell.source(start_up)
        if is_inline:
            shell.run(words[0])
            return
        for script in state.absolute(name):
            if not self.root.file(script):
                raise UnresolvedError(f"the script {shown(name)} is not found in the image")
            with self.attempt(script):
                shell.run(self.read_script(script))


def follow(root: Root, command: Sequence[str]) -> Launch:
    follower = _Follower(root)
    try:
        with follower.attempt(root.name):
            follower.start(tuple(command), initial_state(root))
    except (_TooManyCommandsError, RecursionError):
        follower.unresolved[f"{root.name}: its scripts are too long or too deep to follow"] = None
    return Launch(dict(follower.programs), list(follower.unresolved))
