"""Untimed runs of a workload, from which a defence in the guest can learn."""

from typing import Annotated

from pydantic import Field, StringConstraints

from perspective_sim.config.reader import Section

MOST_RUNS = 100
MOST_SCRIPT_CHARACTERS = 10_000


class Rehearsal(Section):
    """They come before the run that is measured, in the same containers."""

    runs: int = Field(ge=1, le=MOST_RUNS)
    # A shell script that root runs outside the containers. $1 counts the runs from 1.
    after_each: Annotated[str, StringConstraints(max_length=MOST_SCRIPT_CHARACTERS)] = ""
