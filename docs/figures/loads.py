"""What the schemes cost nginx under longer loads than the quick size."""

from perspective_sim.config.scheme import UNSAFE

from . import stored
from .markdown import code, number, table

LONG = "paper/long-load/nginx"
COLUMNS = {"`quick`": stored.main_folder("nginx"), "`quick-x32`": LONG}


def by_size() -> str:
    def misses(folder: str) -> str:
        requests = stored.series(folder).total_load
        return number(stored.mean(folder, UNSAFE, "l2_misses") / requests, ".0f")

    rows = [
        [code(scheme), *(number(stored.estimate(folder, scheme)) for folder in COLUMNS.values())]
        for scheme in stored.schemes(LONG)
    ]
    rows.append(["L2 misses a request, under `unsafe`", *map(misses, COLUMNS.values())])
    return table(["scheme", *COLUMNS], rows)
