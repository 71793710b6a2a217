"""perspective slab-study"""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.studies.slabs.report import SlabReport


@pytest.mark.guest
def test_a_domains_own_slabs_take_more_memory_and_few_frees_reassign_a_page(tmp_path):
    assert main(["slab-study", "nginx", "--out", str(tmp_path)]) == 0
    figures = SlabReport.load(tmp_path).workloads["nginx"].figures()
    assert figures["more_memory_pct"] > 0
    assert 50 < figures["secure_utilisation_pct"] <= 100
    assert figures["frees"] > 5000  # 500 requests
    assert 0 < figures["reassigned_pct"] < 10
    assert main(["report", str(tmp_path)]) == 0
    assert "nginx,points lost" in (tmp_path / "figures/slabs.csv").read_text()
