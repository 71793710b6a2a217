"""What tuning gains, in all and step by step, and what it leaves."""

from perspective_sim.report.study_charts import UNTUNED
from perspective_sim.studies.profile.report import Profile

from . import stored
from .markdown import code, number, paragraph, span, table, workload_name

TUNED = "perspective-tuned"
TUNED_KERNEL_ALONE = "tuning-unsafe"
TUNED_ON = {name: f"tuning/steps/{name}" for name in ("lebench", "redis", "nginx")}
HELD_OUT = {name: f"tuning/held-out/{name}" for name in ("httpd", "memcached")}
GEM5_TOTALS = {name: f"tuning-gem5/totals/{name}" for name in ("lebench", "nginx")}
GEM5_STEPS = {
    "lebench": "tuning-gem5/test-steps/lebench",
    "nginx": "tuning-gem5/server-steps/nginx",
}
STEPS = ("isv", "dsv", "public", "pool", "sockets")
CAUSES = ("unknown", "outside the ISV", "no view")


def total() -> str:
    schemes = ("stt", "perspective++", TUNED)

    def costs(folder: str) -> list[str]:
        return [number(stored.estimate(folder, scheme)) for scheme in schemes]

    def on_own_kernel_by_gem5(workload: str) -> str:
        steps = GEM5_STEPS[workload]
        if TUNED_KERNEL_ALONE not in stored.schemes(steps):
            return ""
        tuned = stored.mean(GEM5_TOTALS[workload], TUNED)
        return number(tuned - stored.mean(steps, TUNED_KERNEL_ALONE))

    rows = []
    for workload, folder in (TUNED_ON | HELD_OUT).items():
        name = workload_name(workload) + ", held out" * (workload in HELD_OUT)
        own = number(stored.gap(folder, TUNED, TUNED_KERNEL_ALONE))
        rows.append([name, "qemu", *costs(folder), own])
        if workload in GEM5_TOTALS:
            rows.append(
                ["", "gem5", *costs(GEM5_TOTALS[workload]), on_own_kernel_by_gem5(workload)]
            )
    headings = ["workload", "engine", *map(code, schemes), "on its own kernel, points"]
    return table(headings, rows, text_columns=(0, 1))


def hit_rates() -> str:
    tuned_on, held_out = (
        span(stored.mean(folder, TUNED, "isv_hit_pct") for folder in folders.values())
        for folders in (TUNED_ON, HELD_OUT)
    )
    return paragraph(
        f"""The tuned ISV cache hits in {tuned_on}% of look-ups on the three workloads that it was
        tuned on, and in {held_out}% on the other two."""
    )


def steps() -> str:
    def gains(folder: str) -> list[str]:
        ran = stored.schemes(folder)
        schemes = (f"tuning-{step}" for step in STEPS)
        return [number(stored.gap(folder, UNTUNED, s)) if s in ran else "" for s in schemes]

    rows = []
    for workload, folder in TUNED_ON.items():
        rows.append([workload_name(workload), "qemu", *gains(folder)])
        if workload in GEM5_STEPS:
            rows.append(["", "gem5", *gains(GEM5_STEPS[workload])])
    return table(["workload", "engine", *map(code, STEPS)], rows, text_columns=(0, 1))


def socket_holds() -> str:
    before, after = (
        stored.mean(TUNED_ON["nginx"], scheme, "holds_dsv_outside_pki")
        for scheme in (UNTUNED, "tuning-sockets")
    )
    return paragraph(
        f"""On nginx, `sockets` takes the holds of loads outside the DSV from {before:.0f} to
        {after:.0f} in 1,000 instructions."""
    )


def remains() -> str:
    workloads = ("lebench", "nginx")
    profiles = [Profile.load(stored.RESULTS / "profiles" / name) for name in workloads]
    held = [profile.by_cause() for profile in profiles]
    rows = [
        [f"held cycles: {cause}", *(f"{each[cause] / each.total():.0%}" for each in held)]
        for cause in CAUSES
    ]
    shares = (f"{sum(each.bookkeeping.values()) / each.cycles:.1%}" for each in profiles)
    rows.append(["bookkeeping, of all cycles", *shares])
    return table(["", *map(workload_name, workloads)], rows)
