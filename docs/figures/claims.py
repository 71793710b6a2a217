"""Perspective's claims beside our figures."""

from collections.abc import Iterable

from perspective_sim.config.cases import load_cases
from perspective_sim.config.scheme import UNSAFE
from perspective_sim.config.workload import EVALUATED
from perspective_sim.report import paper

from . import area, coverage, gadgets, slabs, stored, survey
from .markdown import claims, number, paragraph, span
from .overhead import LEBENCH
from .stored import main_folder
from .tuning import TUNED

PERSPECTIVES = ("perspective-static", "perspective", "perspective++")
SERVERS = [main_folder(name) for name in paper.SERVERS]


def _each(values: Iterable[float], style: str = ".1f") -> str:
    return ", ".join(number(value, style) for value in values)


def _stopped(kind: str) -> str:
    settings = coverage.today("perspective")
    cases = {name for name, case in load_cases().items() if case.kind == kind}
    return f"{len(cases.difference(coverage.stopped(settings).missed))} of {len(cases)}"


def security() -> str:
    def left_out(view: str) -> str:
        return f"{survey.over_workloads(view, survey.LEFT_OUT)}%"

    def speed_up(against: str) -> str:
        return span(gadgets.figures("dynamic", against, "discovery_speed_up").values(), ".2f")

    of_second = span(gadgets.figures("++", "second").values(), ".0f")
    return claims(
        [
            "DSVs stop [active attacks](leak-test.md#the-matrix)",
            "all",
            _stopped("active"),
            "Yes (1)",
        ],
        [
            "ISVs stop passive attacks from outside the view",
            "all that it tried",
            _stopped("passive"),
            "Yes (1)",
        ],
        [
            "A static view [leaves out](views.md#how-good-the-views-are) most functions",
            "90 to 92%",
            left_out("static"),
            "Nearly (2)",
        ],
        [
            "A dynamic view leaves out more",
            "94 to 96%",
            f"{left_out('dynamic')}; {left_out('exact')} if `exact`",
            "Only if `exact` (2)",
        ],
        [
            "Static and dynamic views [block most gadgets](audit.md#gadgets-blocked)",
            "78 to 87%, 91 to 93%",
            f"{gadgets.blocked_span('static')}%, {gadgets.blocked_span('dynamic')}%",
            "Most, but fewer (3)",
        ],
        [
            "ISV++ blocks every known gadget",
            "100%",
            f"{gadgets.blocked_span('++')}%, and {of_second}% of a second audit's",
            "Yes",
        ],
        [
            "A view speeds up the search for gadgets",
            "1.57 times",
            f"{speed_up('all')} times; {speed_up('inside')} for those inside the view",
            "Only for those inside (3)",
        ],
    )


def time() -> str:
    def on_lebench(*schemes: str) -> list[str]:
        theirs = _each(paper.LEBENCH_OVERHEAD[scheme] for scheme in schemes)
        return [theirs, _each(stored.mean(LEBENCH, scheme) for scheme in schemes)]

    def on_servers(*schemes: str) -> list[str]:
        theirs = _each(paper.THROUGHPUT_LOST[scheme] for scheme in schemes)
        return [theirs, _each(stored.throughput_lost(SERVERS, each) for each in schemes)]

    their_fence, our_fence = on_lebench("fence")
    worst = max(stored.mean(LEBENCH, "fence", test=test) for test in stored.series(LEBENCH).tests)
    rates = _each((stored.requests_a_second(folder) / 1000 for folder in SERVERS), ".1f")
    return claims(
        [
            "Fencing is expensive on LEBench, most of all in `select` and `poll`",
            f"{their_fence}, up to 228",
            f"{our_fence}, up to {worst:.0f}",
            "Yes",
        ],
        [
            "Perspective is cheap on LEBench: static, dynamic, ++",
            *on_lebench(*PERSPECTIVES),
            "Less so (4, 5)",
        ],
        [
            "Its cost lies in forks and page faults",
            "",
            "Also in `munmap`",
            "Yes",
        ],
        [
            "It beats delay-on-miss there by far, and taint tracking slightly",
            *on_lebench("dom", "stt"),
            "Yes, though the first by less (6)",
        ],
        [
            "Linux's own mitigations cost more, with and without page-table isolation",
            *on_lebench("spot", "spot-nopti"),
            "Yes",
        ],
        ["Fencing costs the servers several %", *on_servers("fence"), "Yes"],
        [
            "Perspective costs them almost nothing: static, dynamic, ++",
            *on_servers(*PERSPECTIVES),
            "No (4)",
        ],
        [
            "The same on nginx alone, with its client in the same container: dynamic",
            "",
            number(stored.throughput_lost([stored.JOINED], "perspective")),
            "Nearer (4)",
        ],
        ["Delay-on-miss and taint tracking cost them little", *on_servers("dom", "stt"), "Yes"],
        [
            "Linux's own mitigations on the servers, with and without page-table isolation",
            *on_servers("spot", "spot-nopti"),
            "Yes, though isolation costs more",
        ],
        [
            "httpd, nginx, memcached and redis spend most of their time in the kernel, in %",
            _each(paper.KERNEL_SHARE.values(), ".0f"),
            _each((stored.mean(folder, UNSAFE, "kernel_share_pct") for folder in SERVERS), ".0f"),
            "Yes",
        ],
        [
            "Their requests a second, in thousands",
            _each(rate / 1000 for rate in paper.REQUESTS_A_SECOND.values()),
            rates,
            "Lower, at the `quick` size (7)",
        ],
    )


def tuned() -> str:
    return paragraph(
        f"""[`perspective-tuned`](tuning.md#the-total) costs {stored.mean(LEBENCH, TUNED):.1f} on
        LEBench and {number(stored.throughput_lost(SERVERS, TUNED))} on the servers."""
    )


def hardware_and_memory() -> str:
    def held(folder: str, view: str) -> float:
        causes = (f"holds_{view}_miss_pki", f"holds_{view}_outside_pki")
        return sum(stored.mean(folder, "perspective", cause) for cause in causes)

    def hits(view: str, folders: Iterable[str]) -> str:
        return span(stored.mean(f, "perspective", f"{view}_hit_pct") for f in folders)

    def unknown_memory(folders: Iterable[str]) -> str:
        return span(
            stored.gap(f, "perspective", "perspective-unknown-public").mean for f in folders
        )

    def caches(source: str) -> str:
        costs = [each.cost for each in area.estimates(area.USUAL, source)]
        return f"{sum(c.area_mm2 for c in costs):.4f} mm², {max(c.access_ps for c in costs):.0f} ps"

    def slab(metric: str, style: str) -> str:
        return span(slabs.by_workload(metric).values(), style)

    views = ("isv", "dsv")
    on_lebench = _each((held(LEBENCH, view) for view in views), ".0f")
    on_servers = ", ".join(span((held(f, view) for f in SERVERS), ".0f") for view in views)
    return claims(
        [
            "[Holds](results.md#overhead) in 1,000 instructions, by the ISV and by the DSV",
            _each(paper.HOLDS.values(), ".0f"),
            f"{on_lebench} on LEBench; {on_servers} on servers",
            "Fewer on LEBench (4)",
        ],
        [
            "The DSV cache nearly always hits",
            f"{paper.HIT_PCT:.0f}%",
            f"{hits('dsv', map(main_folder, EVALUATED))}%",
            "Yes",
        ],
        [
            "So does the ISV cache",
            f"{paper.HIT_PCT:.0f}%",
            f"{hits('isv', [LEBENCH])}% on LEBench, {hits('isv', SERVERS)}% on servers",
            "With one container (8)",
        ],
        [
            "Unknown memory costs little: points on LEBench, and on nginx",
            f"{paper.UNKNOWN_MEMORY_POINTS}, marginal",
            f"{unknown_memory([LEBENCH])}, and {unknown_memory([main_folder('nginx')])}",
            "No (9)",
        ],
        [
            "The caches are [small and fast](hardware.md#area-and-energy)",
            caches("paper-published"),
            caches("configured"),
            "Yes",
        ],
        [
            "The [secure slab](results.md#the-secure-slab) wastes little",
            f"{paper.SLAB_POINTS_LOST}% of utilisation",
            f"{slab('utilisation_lost_points', '.1f')} points",
            f"By that measure, but slabs take {slab('more_memory_pct', '.0f')}% more memory",
        ],
        [
            "Few frees reassign a page",
            f"{span(paper.REASSIGNED_PCT.values(), 'g')}%",
            f"{slab('reassigned_pct', '.2f')}%",
            "Yes, though more do (10)",
        ],
    )
