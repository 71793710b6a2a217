"""The ids of the guest's control markers, read from the header that the guest is built with."""

import re
from pathlib import Path

HEADER = Path(__file__).resolve().parents[2] / "workloads/guest/marker_ids.h"
_IDS = {name: int(n) for name, n in re.findall(r"MARKER_([A-Z]+) = (\d+),", HEADER.read_text())}

BOOTED, READY, DONE = _IDS["BOOTED"], _IDS["READY"], _IDS["DONE"]
