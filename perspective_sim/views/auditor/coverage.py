"""How much of the target an audit has reached."""

from collections.abc import Collection

from pydantic import BaseModel

from perspective_sim.views.auditor.session import Session, Target


class Coverage(BaseModel):
    functions: int  # that ran for the container, on the real path
    branches: int  # conditional ones, each forced at least once


def of(target: Target, sessions: Collection[Session]) -> Coverage:
    code = {address for each in sessions for address in each.code if target.covers(address)}
    return Coverage(
        functions=len(set(map(target.image.function_at, code)) - {None}),
        branches=len({branch for each in sessions for branch in each.branches}),
    )
