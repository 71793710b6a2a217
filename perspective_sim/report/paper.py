"""The paper's figures. They stand beside ours, and feed into nothing."""

from perspective_sim.config.workload import EVALUATED

SERVERS = EVALUATED[1:]
_SCHEMES = (
    "fence",
    "dom",
    "stt",
    "perspective-static",
    "perspective",
    "perspective++",
    "spot",
    "spot-nopti",
)
LEBENCH_OVERHEAD = dict(zip(_SCHEMES, (47.5, 23.1, 3.7, 4.1, 3.6, 3.5, 14.5, 6.6), strict=True))
# The mean of its four servers.
THROUGHPUT_LOST = dict(zip(_SCHEMES, (5.7, 1.7, 0.4, 1.3, 1.2, 1.2, 5.0, 1.2), strict=True))
REQUESTS_A_SECOND = {"httpd": 11_500, "nginx": 18_000, "memcached": 55_000, "redis": 40_700}
KERNEL_SHARE = {"httpd": 50.0, "nginx": 65.0, "memcached": 65.0, "redis": 53.0}
SLAB_POINTS_LOST = 0.91
REASSIGNED_PCT = {"httpd": 0.01, "nginx": 0.01, "memcached": 0.003, "redis": 0.23}
HOLDS = {"ISV": 9.0, "DSV": 37.0}
HIT_PCT = 99.0
UNKNOWN_MEMORY_POINTS = 1.5


def overheads(workload: str) -> dict[str, float]:
    """As extra time, like ours."""
    if workload in SERVERS:
        return {scheme: 100 * lost / (100 - lost) for scheme, lost in THROUGHPUT_LOST.items()}
    return LEBENCH_OVERHEAD if workload == "lebench" else {}
