"""Why a function is in a view."""

import re
from collections import defaultdict

from isvgen.view import Isv, Member

# As static.py and dynamic.py write it.
CALLER = re.compile(r"(?:called:|untraceable: called) by (\S+)(?: at (\d+))?")


def why(isv: Isv, name: str) -> list[list[Member]]:
    """For each member of that name, or part or copy of it: the calls that lead to it, from the
    system call, entry code or traced function that they start at. Empty if there is none."""
    by_name = defaultdict(list)
    for member in isv.functions:
        by_name[member.name].append(member)
    family = [member for member in isv.functions if member.name.startswith(f"{name}.")]

    def path_to(member: Member) -> list[Member]:
        path = [member]
        while caller := CALLER.fullmatch(path[0].reason):
            candidates = [each for each in by_name[caller[1]] if each not in path]
            if not candidates:
                break
            path.insert(
                0, next((m for m in candidates if str(m.offset) == caller[2]), candidates[0])
            )
        return path

    return [path_to(member) for member in by_name.get(name) or family]
