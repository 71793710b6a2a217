"""What tuning gains, in all and step by step."""

from perspective_sim.report.study_charts import UNTUNED

from . import stored
from .markdown import code, number, paragraph, span, table, workload_name
from .stored import main_folder

TUNED = "perspective-tuned"
TUNED_KERNEL_ALONE = "tuning-unsafe"
TUNED_ON = ("lebench", "redis", "nginx")
HELD_OUT = ("httpd", "memcached")
STEPS = ("isv", "dsv", "public", "pool", "sockets")


def total() -> str:
    schemes = ("stt", "perspective++", TUNED)
    rows = (
        [
            workload_name(workload) + ", held out" * (workload in HELD_OUT),
            *(number(stored.estimate(main_folder(workload), scheme)) for scheme in schemes),
            number(stored.gap(main_folder(workload), TUNED, TUNED_KERNEL_ALONE)),
        ]
        for workload in (*TUNED_ON, *HELD_OUT)
    )
    return table(["workload", *map(code, schemes), "on its own kernel, points"], rows)


def hit_rates() -> str:
    tuned_on, held_out = (
        span(stored.mean(main_folder(name), TUNED, "isv_hit_pct") for name in workloads)
        for workloads in (TUNED_ON, HELD_OUT)
    )
    return paragraph(
        f"""The tuned ISV cache hits in {tuned_on}% of look-ups on the three workloads that it was
        tuned on, and in {held_out}% on the other two."""
    )


def steps() -> str:
    rows = (
        [
            workload_name(workload),
            *(number(stored.gap(main_folder(workload), UNTUNED, f"tuning-{s}")) for s in STEPS),
        ]
        for workload in ("lebench", "nginx")
    )
    return table(["workload", *map(code, STEPS)], rows)


def socket_holds() -> str:
    before, after = (
        stored.mean(main_folder("nginx"), scheme, "holds_dsv_outside_pki")
        for scheme in (UNTUNED, "tuning-sockets")
    )
    return paragraph(
        f"""On nginx, `sockets` takes the holds of accesses outside the DSV from {before:.0f} to
        {after:.0f} in 1,000 instructions."""
    )


def remains() -> str:
    causes = {
        "outside the DSV": "dsv_outside",
        "outside the ISV": "isv_outside",
        "no view": "no_view",
        "ISV miss": "isv_miss",
        "DSV miss": "dsv_miss",
    }
    rows = (
        [
            workload_name(workload),
            *(
                number(stored.mean(main_folder(workload), TUNED, f"holds_{c}_pki"))
                for c in causes.values()
            ),
        ]
        for workload in (*TUNED_ON, *HELD_OUT)
    )
    return table(["workload", *causes], rows)
