"""The README's figures."""

from perspective_sim.report import paper

from . import coverage, engines, loads, stored, survey
from .markdown import bullets, paragraph, span
from .overhead import LEBENCH
from .stored import main_folder


def _on_servers(scheme: str) -> str:
    return span((stored.mean(main_folder(name), scheme) for name in paper.SERVERS), ".0f")


def attacks() -> str:
    def stops(scheme: str) -> int:
        return coverage.stopped(coverage.today(scheme)).count

    return paragraph(
        f"""With its default settings, Perspective stops
        {coverage.stopped(coverage.today("perspective"))} [attacks](docs/leak-test.md) that are
        planted in the simulated kernel. Of the [defences that it is compared
        with](docs/schemes.md), fencing stops {stops("fence")}, delay-on-miss {stops("dom")} and
        taint tracking {stops("stt")}."""
    )


def costs() -> str:
    def on_lebench(scheme: str) -> str:
        return f"{stored.mean(LEBENCH, scheme):.1f}%"

    on_gem5 = stored.mean(engines.gem5_folder("lebench"), "perspective")
    return bullets(
        f"""On LEBench, a benchmark of system calls, Perspective costs {on_lebench("perspective")}
        ({on_gem5:.1f}% on gem5), taint tracking {on_lebench("stt")} and fencing every load
        {on_lebench("fence")}. The paper reports {paper.LEBENCH_OVERHEAD["perspective"]}% for
        Perspective.""",
        f"""On four servers with [clients in other containers](docs/containers.md), they cost
        {_on_servers("perspective")}%, {_on_servers("stt")}% and {_on_servers("fence")}%. Where
        nginx and its client share a container, Perspective costs
        {stored.mean(stored.JOINED, "perspective"):.0f}%. The paper reports
        {paper.THROUGHPUT_LOST["perspective"]}%, and [Claims](docs/claims.md) explains the
        difference.""",
        f"""With no new hardware, on LEBench: [JumpSwitches](docs/defences/jumpswitch.md) cost
        {on_lebench("jumpswitch")} where retpolines cost {on_lebench("spot-nopti")}, and
        [PIBE](docs/defences/pibe.md) brings all branch hardening from {on_lebench("lto-all")} to
        {on_lebench("pibe-all")}. [Ward](docs/defences/ward.md) costs {on_lebench("ward")} where the
        same mitigations on every call cost {on_lebench("ward-linux")}.""",
        f"""An instruction view that is traced from a workload leaves out
        {survey.over_workloads("dynamic", survey.LEFT_OUT)}% of the kernel's functions, yet has
        {survey.over_workloads("dynamic", survey.COVERED, ".2f")}% of the kernel instructions that
        a second run executes.""",
    )


def limits() -> str:
    def on_nginx(folder: str) -> str:
        return " and ".join(f"{stored.mean(folder, s):.1f}%" for s in ("perspective", "fence"))

    return bullets(
        f"""The default engine, `qemu`, only estimates gem5's timing, though it is [36 to 179
        times as fast](docs/qemu.md#speed). On {engines.workloads()}, its mean overheads
        are {engines.errors_of_means()}, and
        {engines.acceptable()} [comparisons](docs/accuracy.md) are within 2 points or 15%.""",
        f"""The plot is of the `quick` size. On nginx, Perspective and fencing cost
        {on_nginx(main_folder("nginx"))} at that size, and {on_nginx(loads.LONG)} under
        [32 times its load](docs/results.md#longer-loads).""",
    )
