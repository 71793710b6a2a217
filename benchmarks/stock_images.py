"""Measures the images of tests/images/, and how much of Debian's kernel each view leaves out.
An image whose result is in the folder already is not measured again."""

import argparse
import csv
import runpy
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path

import isvgen
from perspective_sim.build.kernel import distribution
from perspective_sim.cli.main import main as perspective
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import Workload, kernel_fragments, load_workload
from perspective_sim.guest.images.runtime import image_workload
from perspective_sim.kernels import kernel_of
from perspective_sim.paths import ROOT
from perspective_sim.report.paper import SERVERS
from perspective_sim.results import record
from perspective_sim.views import static_analysis

RECIPES = runpy.run_path(str(ROOT / "tests/images/make_images.py"))
IMAGES = ROOT / "out/images"
SCHEMES = "perspective-static,perspective"
VIEWS_FILE = "views.csv"
COLUMNS = ("workload", "view", "kernel", "release", "functions", "out_of")


def run(*words: str) -> None:
    if status := perspective(list(words)):
        raise SystemExit(status)


def made(name: str) -> Path:
    if not (IMAGES / f"{name}.tar").exists():
        RECIPES["make"](name, IMAGES)
    return Path(f"{name}.tar")


def sizes(
    workload: Workload, options: Sequence[str], debians: isvgen.KernelImage
) -> Iterator[tuple[str | int, ...]]:
    """Of the measured container's views. `options` name it to `isv trace`."""
    built = kernel_of(load_scheme("perspective"), *kernel_fragments(workload))
    static = static_analysis.static_isv(built, workload)
    calls = static_analysis.calls_of(workload)
    run("isv", "trace", *options, "-o", "traced.isv")
    traced = isvgen.load(Path("traced.isv"))
    views = {
        ("static", "ours"): static,
        ("dynamic", "ours"): traced,
        ("static", "debian"): static_analysis.view_of_calls(debians, calls, ""),
        ("dynamic", "debian"): isvgen.port(traced, debians)[0],
    }
    for names, isv in views.items():
        yield *names, isv.kernel.release, len(isv.functions), isv.kernel.functions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--boots", default="4")
    args = parser.parse_args()
    out, debians = args.out.absolute(), isvgen.KernelImage(distribution.debug_vmlinux())
    IMAGES.mkdir(parents=True, exist_ok=True)
    with chdir(IMAGES):
        rows = [(n, *row) for n in SERVERS for row in sizes(load_workload(n), [n], debians)]
        made("ab")
        for name, client in RECIPES["OPTIONS"].items():
            image = made(name)
            options = ["--image", str(image), *client]
            if not (out / name / record.FILE_NAME).exists():
                run(
                    "run",
                    *options,
                    "--scheme",
                    SCHEMES,
                    "--boots",
                    args.boots,
                    "--out",
                    str(out / name),
                )
            rows += [(name, *row) for row in sizes(image_workload(image), options, debians)]
    with (out / VIEWS_FILE).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])


if __name__ == "__main__":
    main()
