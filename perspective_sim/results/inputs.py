"""What a result was made from, beyond its machine and its schemes."""

from pydantic import BaseModel

from perspective_sim.build.debian.pool import Line


class Inputs(BaseModel):
    debian: dict[str, list[Line]] = {}  # by what was asked for
    compiler: list[Line] = []
    python: dict[str, str] = {}  # the versions of Python and of the packages that we require

    workload: str | None = None  # the folder of the user's own
    neighbours: list[str] = []  # as --neighbour takes them
    linux: str | None = None  # as the command chose it for every scheme
    kernel_config: str | None = None
    sampled: bool = True
