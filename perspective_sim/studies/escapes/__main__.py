"""Lists, as CSV, the accesses of a scheme's kernel that could reach ghost memory unchecked."""

import argparse
import csv
import sys
from collections import Counter

from isvgen import KernelImage
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import InputError
from perspective_sim.kernels import kernel_of
from perspective_sim.studies.escapes.listing import Escape, escapes_of


def main() -> None:
    parser = argparse.ArgumentParser("python -m perspective_sim.studies.escapes", None, __doc__)
    parser.add_argument("scheme", help="a name in configs/schemes/, or a file")
    parser.add_argument("--count", action="store_true", help="one row for each place in the source")
    parser.add_argument("--gadgets", action="store_true", help="of the leak test's kernel")
    chosen = parser.parse_args()
    try:
        built = kernel_of(load_scheme(chosen.scheme), *(["test"] if chosen.gadgets else []))
        escapes = list(escapes_of(KernelImage(built.vmlinux)))
    except InputError as error:
        parser.error(str(error))
    table = csv.writer(sys.stdout, lineterminator="\n")
    if chosen.count:
        counts = Counter((each.kind, each.source) for each in escapes)
        table.writerow(["kind", "source", "accesses"])
        table.writerows((*place, count) for place, count in sorted(counts.items()))
    else:
        table.writerows([Escape._fields, *escapes])


if __name__ == "__main__":
    main()
