"""perspective escapes"""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from isvgen import KernelImage
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.errors import InputError
from perspective_sim.files import write_whole
from perspective_sim.kernels import kernel_of
from perspective_sim.options import list_option
from perspective_sim.results.report import make_folder
from perspective_sim.studies.escapes.listing import CHECKING_METHODS, KINDS, Escape, escapes_of
from perspective_sim.studies.escapes.report import LIST, EscapeReport
from perspective_sim.studies.study import Bench, Study

CHECKING_PASSES = {f"ghost<method={method}>" for method in CHECKING_METHODS}


def _listed(scheme: Scheme, out: Path) -> dict[str, int]:
    """Writes the list, and gives its length by kind."""
    escapes, text = list(escapes_of(KernelImage(kernel_of(scheme).vmlinux))), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Escape._fields, *escapes])
    make_folder(out)
    write_whole(out / LIST, text.getvalue())
    return {kind: sum(each.kind == kind for each in escapes) for kind in KINDS}


@dataclass(frozen=True, kw_only=True)
class EscapeStudy(Study):
    NAME = "escapes"
    SUMMARY = "List a kernel's accesses that could reach ghost memory unchecked."
    REPORT = EscapeReport

    scheme: Sequence[str] = list_option("names in configs/schemes/, or files", ("ghost-mask",))

    def run(self, bench: Bench) -> EscapeReport:
        schemes = [load_scheme(name, bench.kernel) for name in self.scheme]
        for each in schemes:
            if CHECKING_PASSES.isdisjoint(each.kernel_passes):
                raise InputError(f"{each.name} checks no access: name a scheme such as ghost-mask")
        return EscapeReport(
            engine="none",
            engine_version="",
            machine={},
            schemes={each.name: _listed(each, bench.out / each.name) for each in schemes},
        )
