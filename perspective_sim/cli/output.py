"""Results go to standard output. Progress goes to standard error, and is live on a terminal."""

import argparse
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage())


def show_notes() -> None:
    """Let the library say what it is building."""
    logger = logging.getLogger("perspective_sim")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)


def emit(args: argparse.Namespace, data: object, text: str) -> None:
    print(json.dumps(data, indent=1) if args.json else text.rstrip("\n"))


def say_where(out: Path) -> None:
    stderr.print(f"Results and logs are in {out}")


@contextmanager
def progress_lines() -> Iterator[Callable[[str, str], None]]:
    """Gives a function that sets the status on a named line."""
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    lines: dict[str, TaskID] = {}
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as live:

        def update(name: str, status: str) -> None:
            if name not in lines:
                lines[name] = live.add_task(name, total=None)
            live.update(lines[name], description=f"{name}: {status}")
            if status in ("done", "failed"):
                live.remove_task(lines.pop(name))
                stderr.print(f"{name}: {status}")

        yield update
