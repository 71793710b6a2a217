"""Who a container runs as: USER or USER:GROUP, by name or by number, as Docker reads it."""

from perspective_sim.config.container import User
from perspective_sim.errors import InputError

MOST_ID = (1 << 31) - 1
MOST_GROUPS = 1024  # as in workloads/guest/launch.c


def _id(word: str) -> int | None:
    is_id = word.isascii() and word.isdigit() and len(word) < 20 and int(word) <= MOST_ID
    return int(word) if is_id else None


def _records(text: str, fields: int) -> list[list[str]]:
    """Of /etc/passwd or /etc/group. The first field is a name, and the third its id."""
    lines = (line.strip().split(":") + [""] * fields for line in text.splitlines())
    return [line for line in lines if _id(line[2]) is not None]


def _find(word: str, records: list[list[str]], kind: str, image: str) -> tuple[int, list[str]]:
    """A number needs no record."""
    for record in records:
        if word == record[0] or _id(word) == int(record[2]):
            return int(record[2]), record
    if (number := _id(word)) is None:
        raise InputError(f"{image} has no {kind} {word!r}")
    return number, []


def look_up(given: str, passwd: str, group: str, image: str) -> User:
    """In the text of the image's two files. Nothing means root."""
    name, _, group_name = given.strip().partition(":")
    number, account = _find(name or "0", _records(passwd, 7), "user", image)
    groups = _records(group, 4)
    if group_name:
        ids = [_find(group_name, groups, "group", image)[0]]
    elif account:
        further = (int(each[2]) for each in groups if account[0] in each[3].split(","))
        ids = list(dict.fromkeys([_id(account[3]) or 0, *further]))
    else:
        ids = [0]
    if len(ids) > MOST_GROUPS:
        raise InputError(f"the user {name} is in more than the limit of {MOST_GROUPS} groups")
    return User(number, tuple(ids), account[5] if account and account[5] else "/")
