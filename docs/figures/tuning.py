"""What the steps of tuning gain, in all and one by one."""

from perspective_sim.report.study_charts import UNTUNED

from . import stored
from .markdown import code, number, paragraph, span, table, workload_name
from .stored import main_folder

LITERAL = "perspective-literal"
TUNED = "perspective-tuned"
TUNED_ON = ("lebench", "redis", "nginx")
HELD_OUT = ("httpd", "memcached")
STEPS = ("isv", "dsv", "local", "recycle", "descriptors", "receive", "public", "pool", "sockets")


def total() -> str:
    schemes = (LITERAL, "perspective", "perspective++", TUNED, "stt")
    rows = (
        [
            workload_name(workload) + ", held out" * (workload in HELD_OUT),
            *(number(stored.estimate(main_folder(workload), scheme)) for scheme in schemes),
        ]
        for workload in (*TUNED_ON, *HELD_OUT)
    )
    return table(["workload", *map(code, schemes)], rows)


def hit_rates() -> str:
    def hits(view: str, workloads: tuple[str, ...]) -> str:
        folders = map(main_folder, workloads)
        return span(stored.mean(folder, "perspective", f"{view}_hit_pct") for folder in folders)

    return paragraph(
        f"""On the two workloads that were held out, the ISV cache of `perspective` hits in
        {hits("isv", HELD_OUT)}% of look-ups and its DSV cache in {hits("dsv", HELD_OUT)}%."""
    )


def steps() -> str:
    workloads = ("lebench", "nginx")
    rows = (
        [
            code(step),
            *(number(stored.gap(main_folder(w), UNTUNED, f"tuning-{step}")) for w in workloads),
        ]
        for step in STEPS
    )
    return table(["step", *map(workload_name, workloads)], rows)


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
