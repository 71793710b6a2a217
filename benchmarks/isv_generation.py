"""The time and memory that making views takes. Each step is a process of its own."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import isvgen
from perspective_sim.build import kernel, radare2
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
from perspective_sim.results.tables import render_table
from perspective_sim.views import static_analysis

GRAPH = """
import sys, pathlib, isvgen
isvgen.graph_of(isvgen.KernelImage(pathlib.Path(sys.argv[1])))
"""
TASKS = ("nginx-101", "nginx-102", "ab-250", "Web Content-977", "<idle>-0")
FLAGS = (".....", "d..1.", "..s1.", "d.h1.")
LINES_AT_ONCE = 10_000


def write_trace(path: Path, code: isvgen.KernelImage, size: int) -> None:
    """Real edges of the call graph, drawn evenly. A real trace repeats itself far more."""
    names, graph = [f.name for f in code.functions], isvgen.graph_of(code)
    calls = [f"{names[c]} <-{names[i]}" for i, callees in enumerate(graph.callees) for c in callees]
    columns = [f"{t:>22} [00{cpu}] {flags}" for t in TASKS for cpu in (0, 1) for flags in FLAGS]
    chance, tick = random.Random(1), 0
    with path.open("w") as file:
        while file.tell() < size:
            drawn = (chance.choices(texts, k=LINES_AT_ONCE) for texts in (columns, calls))
            lines = enumerate(zip(*drawn, strict=True), tick)
            file.write("".join(f"{head} {n / 1e6:12.6f}: {call}\n" for n, (head, call) in lines))
            tick += LINES_AT_ONCE


def prepare(trace: Path, size: int) -> tuple[Path, Path]:
    """Gives the kernel, and nginx's root."""
    code = isvgen.KernelImage(kernel.build().vmlinux)
    static_analysis.view_of_calls(code, (), "")  # puts the graph in the cache
    radare2.get()
    write_trace(trace, code, size)
    return code.path, image.root_archive(load_workload("nginx"))


def cost(*arguments: object) -> list[str]:
    start = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    seconds = (time.monotonic() - start, usage.ru_utime + usage.ru_stime)
    return [*(f"{each:.1f}" for each in seconds), str(usage.ru_maxrss >> 10)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace-mb", type=int, default=1024, help="default: %(default)s")
    trace_mb = parser.parse_args().trace_mb
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace")
        with ProcessPoolExecutor(1) as apart:  # or each step would inherit its peak of memory
            vmlinux, root = apart.submit(prepare, trace, trace_mb << 20).result()
        isv, output = ("-m", "perspective_sim", "isv"), ("-o", Path(scratch, "view"))
        rows = [
            ["the kernel's call graph", *cost("-c", GRAPH, vmlinux)],
            ["isv static, of nginx", *cost(*isv, "static", root, "--program=nginx", *output)],
            [f"isv import, of {trace_mb:,} MB", *cost(*isv, "import", trace, *output)],
        ]
    print(render_table("Making views", ["step", "seconds", "CPU seconds", "peak MB"], rows))


if __name__ == "__main__":
    main()
