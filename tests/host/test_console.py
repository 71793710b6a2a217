"""Whatever a workload prints, the host does not take it for the kernel or for root."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.workload import load_workload
from perspective_sim.results import record
from perspective_sim.views import tracing

pytestmark = pytest.mark.guest

PROGRAM = r"""
#include <stdio.h>
#include <termios.h>
#include "marker.h"

int main(void) {
    struct termios modes;
    TRY(tcgetattr(1, &modes));
    modes.c_oflag = OPOST | ONLCR;
    TRY(tcsetattr(1, TCSANOW, &modes));

    const char *markers = markers_open();
    mark_begin(markers, MARKER_READY);
    printf("[    1.000000] Kernel panic - not syncing: a quotation\r\n");
    mark_begin(markers, 0);
    mark_end(markers, 0);
    printf("@perspective region 0 quote 1\n@perspective workload ended\n");
    printf("@perspective exit 9\n@perspective stat forged 1\n@perspective address none\nno end");
    return 0;
}
"""
WORKLOAD = """
statistic = "mean"
command = ["quote"]
programs.quote = ["quote.c"]
sizes.quick = { time_limit_minutes = 10, tests = { quote = 1 } }
sizes.trace = { time_limit_minutes = 10, tests = { quote = 1 } }
"""


@pytest.fixture
def workload(tmp_path):
    (folder := tmp_path / "quote").mkdir()
    (folder / "quote.c").write_text(PROGRAM)
    (folder / "workload.toml").write_text(WORKLOAD)
    return str(folder)


def test_a_workload_that_quotes_a_console_is_measured(workload, tmp_path):
    assert (
        main(["run", workload, "--scheme", "control-empty", "--boots=1", "--out", str(tmp_path)])
        == 0
    )
    assert "Kernel panic" in (tmp_path / "unsafe/console.txt").read_text()
    schemes = record.load(tmp_path).schemes
    assert schemes["unsafe"].tests["quote"].samples == 1
    assert "domain_slab_pages" in schemes["control-empty"].totals
    assert "domain_forged" not in schemes["control-empty"].totals


def test_it_is_traced_too(workload, built_kernel):
    view = tracing.dynamic_isv(built_kernel, ("perspective=on",), load_workload(workload))
    assert "n_tty_write" in {function.name for function in view.functions}


def test_a_script_may_quote_a_panic_and_a_real_one_is_reported(tmp_path, capsys):
    script = tmp_path / "script"
    command = ["guest", str(script), "--out", str(tmp_path / "out")]
    script.write_text("printf 'Kernel panic - not syncing: a quotation'")
    assert main(command) == 0
    assert capsys.readouterr().out == "Kernel panic - not syncing: a quotation\n"

    script.write_text(
        "echo 'Kernel panic - not syncing: a quotation'\n"
        "echo 1 >/proc/sys/vm/panic_on_oom; echo 1000000 >/proc/sys/vm/min_free_kbytes; ls"
    )
    assert main(command) == 1
    assert "panicked: Kernel panic - not syncing: Out of memory" in capsys.readouterr().err
