"""BPF programs. A view knows one by its tag, a hash of its instructions that `bpftool` shows."""

import re
from collections.abc import Iterable

SYMBOL = re.compile(r"bpf_prog_([0-9a-f]{16})(?:_[\w.]*)?", re.IGNORECASE)  # as in kallsyms


def tag_of(symbol: str) -> str | None:
    return found[1].lower() if (found := SYMBOL.fullmatch(symbol)) else None


def tags_among(symbols: Iterable[str]) -> set[str]:
    return set(filter(None, map(tag_of, symbols)))


def symbols_of(tags: Iterable[str]) -> list[str]:
    return [f"bpf_prog_{tag}" for tag in sorted(tags)]
