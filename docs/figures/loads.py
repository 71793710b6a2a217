"""What the schemes cost under heavier loads than the quick size."""

from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.workload import EVALUATED

from . import stored
from .markdown import code, listed, number, paragraph, table, workload_name

# Each workload's heaviest multiple of the quick size. It also ran at half of that.
HEAVIEST = dict.fromkeys(EVALUATED, 32) | {"memcached": 64}
MARKED_POINTS = 0.3
FULL_LOAD = {name: f"paper/full-load/{name}" for name in ("nginx", "memcached")}


def scaled_folder(workload: str, multiple: int) -> str:
    return f"paper/quick-x{multiple}/{workload}"


def heaviest_folder(workload: str) -> str:
    return scaled_folder(workload, HEAVIEST[workload])


def doubled() -> str:
    def cell(workload: str, scheme: str) -> str:
        before = stored.mean(scaled_folder(workload, HEAVIEST[workload] // 2), scheme)
        after = stored.mean(heaviest_folder(workload), scheme)
        text = f"{number(before)}, {number(after)}"
        return f"**{text}**" if abs(after - before) > MARKED_POINTS else text

    headings = [f"{workload_name(name)}, `quick-x{most // 2}`" for name, most in HEAVIEST.items()]
    rows = (
        [code(scheme), *(cell(workload, scheme) for workload in HEAVIEST)]
        for scheme in stored.schemes(heaviest_folder("lebench"))
    )
    key = f"A cell is in bold if doubling the load moves it by more than {MARKED_POINTS} points."
    return f"{table(['scheme', *headings], rows)}\n\n{key}"


def full_load_baseline() -> str:
    parts = (
        f"""{name} serves {round(stored.requests_a_second(folder), -2):,.0f} requests a second with
        {stored.mean(folder, UNSAFE, "kernel_share_pct"):.0f}% of its busy cycles in the kernel"""
        for name, folder in FULL_LOAD.items()
    )
    return paragraph(f"Under `unsafe`, {listed(parts)}.")


def full_load() -> str:
    def cells(folder: str, scheme: str) -> list[str]:
        busy, kernel = (stored.mean(folder, scheme, f"{k}_cycles") for k in ("busy", "kernel"))
        user = (busy - kernel) / stored.series(folder).total_load / 1000
        return ["" if scheme == UNSAFE else number(stored.mean(folder, scheme)), number(user)]

    rows = (
        [code(scheme), *(cell for folder in FULL_LOAD.values() for cell in cells(folder, scheme))]
        for scheme in stored.series(FULL_LOAD["nginx"]).runs
    )
    return table(["scheme", *(h for name in FULL_LOAD for h in (name, "its user cycles"))], rows)
