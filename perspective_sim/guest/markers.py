"""The ids and the address of markers, read from the header that the guest is built with."""

import re

from perspective_sim.paths import WORKLOADS

_HEADER = (WORKLOADS / "guest/marker_ids.h").read_text()
_NUMBERS = {name: int(n, 0) for name, n in re.findall(r"MARKER_(\w+) (?:= )?(\d\w*)", _HEADER)}

BOOTED, READY, DONE = _NUMBERS["BOOTED"], _NUMBERS["READY"], _NUMBERS["DONE"]
BASE, BEGIN_OFFSET, END_OFFSET = _NUMBERS["BASE"], _NUMBERS["BEGIN_OFFSET"], _NUMBERS["END_OFFSET"]
