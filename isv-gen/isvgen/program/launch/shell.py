"""Going through a shell script without running it. Conditions are not decided: every branch
counts, and afterwards a variable may have the value that any of them gave it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from tree_sitter import Node

from isvgen.program.launch import syntax
from isvgen.program.launch.state import UNKNOWN, State, UnresolvedError, Words, after, shown
from isvgen.program.launch.words import Expander, find, text_of
from isvgen.root import Root

MAX_PASSES = 4  # over a loop
NAME = re.compile(r"[A-Za-z_]\w*")
DECLARATIONS = {"export", "local", "readonly", "declare", "typeset"}
READERS = {"read", "readarray", "mapfile", "getopts", "let"}
LEAVING = {"return", "break", "continue"}
PREFIXES = {"exec", "command", "builtin", "time"}
INERT_BUILTINS = {
    ":",
    "[",
    "test",
    "true",
    "false",
    "echo",
    "printf",
    "pwd",
    "exit",
    "logout",
    "kill",
    "wait",
    "jobs",
    "bg",
    "fg",
    "disown",
    "umask",
    "ulimit",
    "times",
    "type",
    "hash",
    "shopt",
    "unalias",
    "unset",
    "dirs",
    "caller",
    "compgen",
}


class Host(Protocol):
    """What a shell needs of the system around it."""

    root: Root

    def start(self, command: Words, state: State) -> None: ...

    def read_script(self, path: str) -> str: ...

    def attempt(self, script: str) -> AbstractContextManager[None]:
        """Notes an UnresolvedError, and goes on."""


class Shell:
    def __init__(self, host: Host, name: str, state: State) -> None:
        self._host, self._name, self._state = host, name, state
        self._functions: dict[str, list[Node]] = defaultdict(list)
        self._running: list[tuple[Node, Words]] = []  # functions
        self._left: list[State] = []  # at each return, break and continue
        self._traps: list[str] = []

    def run(self, script: str) -> None:
        self._evaluate(script)
        for action in self._traps:
            with self._perhaps():
                self._evaluate(action)

    def _evaluate(self, script: str) -> None:
        self._visit(syntax.parse(script))

    def _expander(self) -> Expander:
        return Expander(self._host.root, self._state)

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        """For code that may not run, or not to its end."""
        before = self._state.copy()
        with self._leavable():
            yield
        self._state.merge(before)

    @contextmanager
    def _leavable(self) -> Iterator[None]:
        known = len(self._left)
        yield
        for state in self._left[known:]:
            self._state.merge(state)

    def _one_of(self, branches: Iterable[Callable[[], None]]) -> None:
        before, ends = self._state, []
        for branch in branches:
            self._state = before.copy()
            branch()
            ends.append(self._state)
        for end in ends[:-1]:
            self._state.merge(end)

    def _visit_all(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.next_sibling and node.next_sibling.type == "&":
                with self._perhaps():
                    self._visit(node)
            else:
                self._visit(node)

    def _visit(self, node: Node) -> None:
        children = node.named_children
        match node.type:
            case "command" | "declaration_command" | "unset_command":
                with self._host.attempt(self._name):
                    self._command(node)
            case "variable_assignment":
                self._visit_all(children)
                self._assign(node)
            case "function_definition":
                bodies = self._functions[text_of(node.child_by_field_name("name"))]
                bodies += [] if node in bodies else [node]
            case "if_statement":
                self._if(node.children)
            case "for_statement" | "while_statement" | "c_style_for_statement":
                self._loop(node)
            case "list":
                self._visit(children[0])
                with self._perhaps():
                    self._visit_all(children[1:])
            case "subshell" | "command_substitution" | "process_substitution":
                syntax.check_backticks(node)
                outer, self._state = self._state, self._state.copy()
                self._visit_all(children)
                self._state = outer
            case "pipeline" | "case_statement" | "heredoc_redirect":
                for child in children:
                    with self._perhaps():
                        self._visit(child)
            case "expansion":
                self._visit_all(children)
                if any(child.type in ("=", ":=") for child in node.children):
                    self._state.assign(text_of(children[0]), self._expander().value([node]))
            case "binary_expression" | "unary_expression" | "postfix_expression":
                self._visit_all(children)
                for name in (child for child in children if child.type == "variable_name"):
                    self._state.assign(text_of(name), [UNKNOWN])  # arithmetic may change it
            case "word" | "regex" | "extglob_pattern" | "heredoc_body":
                self._visit_all(children)
                for script in syntax.unparsed_commands(node):
                    with self._perhaps():
                        self._evaluate(script)
            case _:
                self._visit_all(children)

    def _if(self, nodes: list[Node]) -> None:
        """The children of an `if` or of an `elif`, and then the clauses that follow it."""
        then = next(index for index, node in enumerate(nodes) if node.type == "then")
        clauses = [node for node in nodes if node.type in ("elif_clause", "else_clause")]
        self._visit_all(nodes[:then])

        def otherwise() -> None:
            if clauses and clauses[0].type == "elif_clause":
                self._if([*clauses[0].children, *clauses[1:]])
            else:
                self._visit_all(clauses)

        body = [node for node in nodes[then:] if node not in clauses]
        self._one_of([lambda: self._visit_all(body), otherwise])

    def _loop(self, node: Node) -> None:
        """Until nothing changes. What still changes after the first passes becomes unknown."""
        variable, listed = text_of(node.child_by_field_name("variable")), []
        if variable:
            values = node.children_by_field_name("value")
            lists = self._expander().command(values) if values else self._state.arguments
            listed = [word for words in lists for word in words]
        for number in range(MAX_PASSES):
            before = self._state.copy()
            with self._host.attempt(self._name), self._perhaps():
                if variable:
                    self._state.assign(variable, listed)
                self._visit_all(node.named_children)
            if self._state == before:
                return
            if number:
                self._state.forget_changes(before)

    def _assign(self, node: Node, *, export: bool = False) -> None:
        name = node.children[0]
        values = self._expander().value(node.children_by_field_name("value"))
        if name.type == "subscript":
            name, values = name.children[0], [UNKNOWN]
        elif node.children[1].type == "+=":
            values = [old + new for old in self._state.texts(text_of(name)) for new in values]
        self._state.assign(text_of(name), values, export=export)

    def _command(self, node: Node) -> None:
        if node.type != "command":
            self._visit_all(node.named_children)
            for child in node.named_children:
                assigns = child.type == "variable_assignment"
                plain = [(text_of(child.children[0]),)] if assigns else []
                for words in plain or self._expander().command([child]):
                    self._declare(node.children[0].type, words)
            return
        settings = [child for child in node.children if child.type == "variable_assignment"]
        self._visit_all(child for child in node.named_children if child not in settings)
        commands, before = self._expander().command(syntax.words_of(node)), self._state.copy()
        for setting in settings:
            self._visit_all(setting.named_children)
            self._assign(setting, export=True)

        def run(words: Words) -> Callable[[], None]:
            return lambda: self._call(words)

        self._one_of(map(run, commands))
        if settings:
            self._state.merge(before)

    def _declare(self, keyword: str, words: Words) -> None:
        for word in words:
            name, assigns, value = word.partition("=")
            if UNKNOWN in name and keyword != "unset":
                self._state.forget_changes(State(arguments=self._state.arguments))
            elif keyword == "unset":
                self._state.assign(name, self._state.values(name) | {None})
            elif word.startswith("-") and "n" in word:
                raise UnresolvedError(f"it has `{keyword} {word}`")
            elif NAME.fullmatch(name):
                values = [value] if assigns else self._state.values(name)
                self._state.assign(name, values, export=keyword == "export")

    def _call(self, words: Words) -> None:
        with self._host.attempt(self._name):
            if not words or words[0] not in self._functions:
                self._run(words)
                return
            for function in self._functions[words[0]]:
                self._call_function(function, words[1:])
            # Its definition may have been in a branch that was not taken.
            if any(find(self._host.root, words[0], self._state)):
                self._host.start(words, self._state)

    def _call_function(self, function: Node, arguments: Words) -> None:
        if any(running == function for running, _ in self._running):
            arguments = (UNKNOWN,)
        if (function, arguments) in self._running:
            return
        outer, known = self._state.arguments, len(self._left)
        self._running.append((function, arguments))
        try:
            with self._perhaps():
                self._state.arguments = frozenset({arguments})
                self._visit_all(function.named_children[1:])
        finally:
            self._running.pop()
            self._state.arguments = outer
            del self._left[known:]

    def _run(self, words: Words) -> None:
        match words:
            case () | ("command", "-v" | "-V" | "-pv", *_):
                pass
            case ("exec", "-a", _, *rest) | (_, "--" | "-p", *rest) if words[0] in PREFIXES:
                self._run((words[0], *rest))
            case ("exec", *rest):
                self._exec(tuple(rest))
            case (name, *rest) if name in PREFIXES:
                self._run(tuple(rest))
            case ("eval", *rest):
                self._evaluate(" ".join(rest))
            case ("." | "source", name, *rest):
                self.source(name, tuple(rest))
            case ("trap", "--", action, _, *_) | ("trap", action, _, *_):
                self._traps += [] if action.startswith("-") or action in self._traps else [action]
            case ("alias", *rest):
                self._traps += [f"{word.partition('=')[2]} {UNKNOWN}" for word in rest]
            case (name, *rest):
                if not self._change_state(name, tuple(rest)) and name not in INERT_BUILTINS:
                    self._host.start(words, self._state)

    def _exec(self, words: Words) -> None:
        if words and words[0] in ("-c", "-l"):
            self._exec(words[1:])
        elif words:
            self._host.start(words, self._state)

    def _change_state(self, name: str, words: Words) -> bool:
        """Whether it is a builtin that does."""
        state = self._state
        if name == "set":
            self._set(words)
        elif name == "shift":
            count = words[0] if words else "1"
            shifted = (after(w, int(count[:9])) for w in state.arguments)
            state.arguments = frozenset(shifted if count.isdecimal() else [(UNKNOWN,)])
        elif name in ("cd", "pushd", "popd"):
            folder = words[-1] if words and not words[-1].startswith("-") else f"/{UNKNOWN}"
            reached = [self._host.root.resolve(path) for path in state.absolute(folder)]
            state.assign("PWD", [path or f"/{UNKNOWN}" for path in reached])
        elif name in READERS or (name, *words[:1]) == ("printf", "-v"):
            for variable in (*filter(NAME.fullmatch, words), "REPLY", "OPTARG"):
                state.assign(variable, [UNKNOWN])
        elif name in DECLARATIONS:
            self._declare(name, words)
        elif name in LEAVING:
            self._left.append(state.copy())
        else:
            return name == "trap"
        return True

    def _set(self, words: Words) -> None:
        while words and words[0].startswith(("-", "+")) and words[0] not in ("-", "--"):
            words = words[2:] if words[0].endswith("o") else words[1:]
        if words:
            self._state.arguments = frozenset({words[1:] if words[0] in ("-", "--") else words})

    def source(self, name: str, arguments: Words = ()) -> None:
        root, outer = self._host.root, self._state.arguments
        paths = find(root, name, self._state)
        for path in paths if any(paths) else find(root, f"./{name}", self._state):
            if path is None:
                raise UnresolvedError(f"it reads the script {shown(name)}, which the image lacks")
            with self._perhaps() if paths[1:] else self._leavable():
                self._state.arguments = frozenset({arguments}) if arguments else outer
                self._state.assign("BASH_SOURCE", self._state.values("BASH_SOURCE") | {path})
                self._evaluate(self._host.read_script(path))
            self._state.arguments |= outer if arguments else set()
