"""The time and memory of the `isv` commands on the kernel that Debian ships, with all its modules.
Each step is a process of its own, and the first ones start from an empty cache of graphs."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from isv_generation import cost, write_trace

import isvgen
from perspective_sim.build import radare2
from perspective_sim.build.kernel import distribution
from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image
from perspective_sim.results.tables import render_table
from perspective_sim.views import static_analysis

KERNEL = """
import sys, pathlib, isvgen
from perspective_sim.views.static_analysis import graph_cache
kernel = isvgen.KernelImage(pathlib.Path(sys.argv[1]), None)
"""
GRAPH = KERNEL + "isvgen.graph_of(kernel, graph_cache())"
FRAMES = KERNEL + "isvgen.Resolver(kernel, graph_cache()).find('fdget')"
GADGETS = "array_index_mask_nospec\ndo_prlimit\nveth_forward_skb\novl_read_iter\n"


def prepare(trace: Path, size: int) -> tuple[Path, Path]:
    """Gives the kernel, and nginx's root."""
    code = isvgen.KernelImage(distribution.debug_vmlinux(), None)
    if size:
        write_trace(trace, code, size)
    for build_id in (code.build_id, *(module.build_id for module in code.modules.values())):
        for path in static_analysis.graph_cache().glob(f"{build_id}-*.json"):
            path.unlink()
    radare2.get()
    return code.path, image.root_archive(load_workload("nginx"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--trace", type=Path, help="one that this kernel recorded (default: a made-up one)")
    add("--trace-mb", type=int, default=100, help="of the made-up one (default: %(default)s)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trace, gadgets = args.trace or Path(scratch, "trace"), Path(scratch, "gadgets")
        gadgets.write_text(GADGETS)
        with ProcessPoolExecutor(1) as apart:  # or each step would inherit its peak of memory
            size = 0 if args.trace else args.trace_mb << 20
            vmlinux, root = apart.submit(prepare, trace, size).result()
        view, other = Path(scratch, "view"), Path(scratch, "other")

        def isv(*words: object) -> list[str]:
            return cost("-m", "perspective_sim", "isv", *words, "--vmlinux", vmlinux)

        rows = [
            ["the call graph", *cost("-c", GRAPH, vmlinux)],
            ["the inline frames", *cost("-c", FRAMES, vmlinux)],
            ["isv static, of nginx", *isv("static", root, "--program=nginx", "-o", other)],
            [
                f"isv import, of {trace.stat().st_size >> 20:,} MB",
                *isv("import", trace, "-o", view),
            ],
            ["isv prune", *isv("prune", view, "--gadgets", gadgets, "-o", other)],
            ["isv show", *isv("show", view)],
            ["isv deny", *isv("deny", "do_prlimit", "-o", other)],
        ]
    print(render_table("Debian's kernel", ["step", "seconds", "CPU seconds", "peak MB"], rows))


if __name__ == "__main__":
    main()
