"""Ending a script with a cause that the supervisor passes on."""

import sys
from typing import NoReturn


def give_up(cause: str) -> NoReturn:
    """gem5 aborts on an exit status that is not a number."""
    print(f"Error: {cause}", file=sys.stderr, flush=True)
    sys.exit(1)
