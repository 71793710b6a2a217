"""Why a function is in a view."""

import re
from collections import defaultdict

from isvgen.names import Resolver
from isvgen.view import Isv, Member

# As static.py and dynamic.py write it.
CALLER = re.compile(r"(?:called:|untraceable: called) by (\S+)(?: at (\d+))?")


def _holders(isv: Isv, name: str, resolver: Resolver | None) -> list[Member]:
    if resolver is None:
        named = [member for member in isv.functions if member.name == name]
        return named or [member for member in isv.functions if member.name.startswith(f"{name}.")]
    kernel = resolver.kernel
    isv.require_code(kernel)
    is_one_part = "." in name and kernel.has_symbol(name)  # such as NAME.cold
    functions = kernel.functions_named(name) if is_one_part else resolver.require(name)
    places = set(map(kernel.place_of, functions))
    return [member for member in isv.functions if member.place in places]


def why(isv: Isv, name: str, resolver: Resolver | None = None) -> list[list[Member]]:
    """For each member that has code of that function: the calls that lead to it, from the system
    call, entry code or traced function that they start at.

    With a resolver, none means that the view lacks the code. Without one, only members' names
    are compared, and none proves nothing.
    """
    by_name = defaultdict(list)
    for member in isv.functions:
        by_name[member.name].append(member)

    def path_to(member: Member) -> list[Member]:
        path = [member]
        while caller := CALLER.fullmatch(path[0].reason):
            candidates = [each for each in by_name[caller[1]] if each not in path]
            # The kernel calls no module directly.
            candidates = [each for each in candidates if path[0].module or not each.module]
            if not candidates:
                break
            path.insert(
                0, next((m for m in candidates if str(m.offset) == caller[2]), candidates[0])
            )
        return path

    return [path_to(member) for member in _holders(isv, name, resolver)]
