"""Stock images, the servers apart from their clients, and many domains on a core."""

import csv
from functools import cache

from perspective_sim.report.paper import SERVERS
from perspective_sim.studies.profile.report import Profile

from . import stored
from .markdown import code, number, paragraph, table
from .stored import main_folder

IMAGES = {"python": "Python", "postgres": "PostgreSQL", "go": "Go server", "jvm": "JVM server"}
SCHEME_OF_VIEW = {"static": "perspective-static", "dynamic": "perspective"}
DOMAINS = {1: "nginx-joined", 2: "nginx", 8: "nginx", 32: "nginx"}
ON_GEM5 = "go"


@cache
def _sizes() -> dict[tuple[str, str, str], dict[str, str]]:
    with (stored.RESULTS / "images/views.csv").open(newline="") as file:
        return {(row["workload"], row["view"], row["kernel"]): row for row in csv.DictReader(file)}


def _left_out(workload: str, view: str, kernel: str) -> str:
    row = _sizes()[workload, view, kernel]
    return number(100 * (1 - int(row["functions"]) / int(row["out_of"])))


def views() -> str:
    folders = {name: f"images/{name}" for name in IMAGES} | {n: main_folder(n) for n in SERVERS}
    rows = (
        [
            IMAGES.get(name, name),
            *(number(stored.estimate(folder, scheme)) for scheme in SCHEME_OF_VIEW.values()),
            *(_left_out(name, v, kernel) for kernel in ("ours", "debian") for v in SCHEME_OF_VIEW),
        ]
        for name, folder in folders.items()
    )
    figures = ("overhead", "left out of ours", "left out of Debian's")
    return table(
        ["in %", *(f"{what}, {view}" for what in figures for view in SCHEME_OF_VIEW)], rows
    )


def kernels() -> str:
    def size(workload: str, kernel: str) -> str:
        return f"{int(_sizes()[workload, 'static', kernel]['out_of']):,}"

    release = _sizes()["python", "static", "debian"]["release"]
    return paragraph(
        f"""Our kernel has {size("nginx", "ours")} functions, and {size("python", "ours")} with what
        images need. Debian's {release} has {size("python", "debian")} in its `vmlinux`."""
    )


def on_gem5() -> str:
    gem5 = stored.mean(f"images-gem5/{ON_GEM5}", "perspective")
    qemu = stored.first_seed(f"images/{ON_GEM5}", "perspective")
    return paragraph(
        f"""On gem5, one boot of the {IMAGES[ON_GEM5]} under its dynamic view costs {number(gem5)}%.
        That boot costs {number(qemu)}% on the qemu engine."""
    )


def apart() -> str:
    folders = {"one container": stored.JOINED, "two": main_folder("nginx")}
    rows = (
        [code(scheme), *(number(stored.estimate(folder, scheme)) for folder in folders.values())]
        for scheme in stored.schemes(stored.JOINED)
    )
    return table(["nginx and its client, overhead in %", *folders], rows)


def held_by_cause() -> str:
    held = Profile.load(stored.RESULTS / "paper/profiles/paper/perspective/nginx").by_cause()
    foreign, unknown = (100 * held[c] / sum(held.values()) for c in ("outside the DSV", "unknown"))
    return paragraph(
        f"""In a [profile](tuning.md#profiling) of nginx, the other container's memory accounts for
        {foreign:.0f}% of the held cycles, and memory that no domain owns for {unknown:.0f}%."""
    )


def domains() -> str:
    rates = {
        "ISV hit %": "isv_hit_pct",
        "DSV hit %": "dsv_hit_pct",
        "holds outside the DSV": "holds_dsv_outside_pki",
        "all holds": "holds_pki",
    }

    def row(count: int) -> list[str]:
        folder = f"containers/domains-{count}/{DOMAINS[count]}"
        costs = (stored.estimate(folder, scheme) for scheme in ("bookkeeping", "perspective"))
        others = (stored.mean(folder, "perspective", metric) for metric in rates.values())
        return [str(count), *map(number, costs), *map(number, others)]

    return table(["domains", "`bookkeeping`", "`perspective`", *rates], map(row, DOMAINS), ())
