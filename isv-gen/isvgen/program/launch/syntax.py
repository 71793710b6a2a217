"""Parsing a shell script, and making up for what the parser reads otherwise than a shell."""

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from isvgen.program.launch.state import UNKNOWN, UnresolvedError
from isvgen.program.launch.words import text_of

BASH = Language(tree_sitter_bash.language())
ESCAPED = re.compile(r"\\.", re.DOTALL)
INNERMOST = re.compile(r"\$\(\([^()]*\)\)|\$\(([^()`]*)\)|`([^`]*)`")
MAX_NESTING = 4
UNKNOWN_VARIABLE = "${__unknown__}"


def parse(script: str) -> Node:
    # The parser would join a line that starts as in `\rm` to the one before.
    plain = re.sub(r"(?m)^\\(?=[\w/])", "", script.replace(UNKNOWN, UNKNOWN_VARIABLE))
    tree = Parser(BASH).parse(f"{plain}\n".encode(errors="replace"))
    if tree.root_node.has_error:
        raise UnresolvedError("it has shell syntax that we cannot read")
    return tree.root_node


def unparsed_commands(node: Node) -> Iterator[str]:
    """Substitutions that the parser left as text: in here-documents, and in `${...}`."""
    if node.type == "heredoc_body" and node.parent:
        start = next(child for child in node.parent.children if child.type == "heredoc_start")
        if set(text_of(start)) & set("'\"\\"):
            return
    text = node.text or b""
    for child in reversed(node.named_children):
        if child.type != "heredoc_content":
            first, last = child.start_byte - node.start_byte, child.end_byte - node.start_byte
            text = text[:first] + UNKNOWN_VARIABLE.encode() + text[last:]
    rest = ESCAPED.sub(UNKNOWN_VARIABLE, text.decode(errors="replace"))
    for _ in range(MAX_NESTING):
        yield from filter(None, map("".join, INNERMOST.findall(rest)))
        rest = INNERMOST.sub(UNKNOWN_VARIABLE, rest)
    if "`" in rest or "$(" in rest:
        raise UnresolvedError("it has a command substitution that we cannot read")


def check_backticks(substitution: Node) -> None:
    """The parser takes two in a row for one, and does not look into nested ones."""
    text = text_of(substitution).strip()
    if text.startswith("`") and "`" in text[1:-1]:
        raise UnresolvedError("it has a command substitution that we cannot read")


def words_of(command: Node) -> list[Node]:
    """Its name and arguments. The parser gives the words after a redirection to that."""
    words = command.children_by_field_name("name") + command.children_by_field_name("argument")
    redirects, node = command.children_by_field_name("redirect"), command
    while parent := node.parent:
        if parent.type == "redirected_statement":
            redirects += parent.children_by_field_name("redirect")
        elif parent.type not in ("list", "pipeline", "negated_command") or node.next_named_sibling:
            break
        node = parent
    for redirect in redirects:
        closes = any(child.type in (">&-", "<&-") for child in redirect.children)
        words += redirect.children_by_field_name("destination")[0 if closes else 1 :]
        words += redirect.children_by_field_name("argument")
    return sorted(words, key=lambda word: word.start_byte)
