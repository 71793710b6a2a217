"""The ids of the guest's control markers, read from the header that the guest is built with."""

import re

from perspective_sim.paths import WORKLOADS

_HEADER = (WORKLOADS / "guest/marker_ids.h").read_text()
_IDS = {name: int(n) for name, n in re.findall(r"MARKER_([A-Z]+) = (\d+),", _HEADER)}

BOOTED, READY, DONE = _IDS["BOOTED"], _IDS["READY"], _IDS["DONE"]
