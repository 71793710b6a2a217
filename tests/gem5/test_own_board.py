"""examples/own_board.py, on what `perspective export` writes."""

import json
import os
import subprocess

import pytest

from perspective_sim.cli.main import main
from perspective_sim.engines.gem5.binary import ENVIRONMENT
from perspective_sim.paths import ROOT

pytestmark = pytest.mark.gem5

EXAMPLE = ROOT / "examples/own_board.py"
OBTAIN = """
import sys
from gem5.resources.resource import obtain_resource
for name in sys.argv[2:]:
    print("@", obtain_resource(name, resource_directory=sys.argv[1]).get_local_path())
"""


@pytest.fixture(scope="module")
def gem5(engine):
    def run(out, *arguments, **variables):
        command = [engine.binary.path, f"--outdir={out}", "--listener-mode=off", *arguments]
        environment = os.environ | ENVIRONMENT | variables
        return subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=1500
        )

    return run


def export(folder, scheme):
    chosen = ["lebench", "--scheme", scheme, "--test", "getpid,read-1"]
    assert main(["export", *chosen, "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(tmp_path_factory.mktemp("an export"), "perspective")


def statistics_of_a_whole_job(ended, out):
    """Gives the total of any of the units' statistics, after the switch."""
    assert ended.returncode == 0, ended.stderr[-3000:]
    assert "@perspective exit 0" in (out / "board.pc.com_1.device").read_text()
    lines = (out / "stats.txt").read_text().splitlines()
    return lambda name: sum(int(s.split()[1]) for s in lines if f".perspective.{name} " in s)


def require_views_in_force(total):
    assert total("isv_hits") > 10 * total("isv_misses") > 0
    assert total("dsv_hits") > total("dsv_misses") >= total("dsvmt_walks") > 0
    assert total("cycles_held") > 0


@pytest.fixture(scope="module")
def booted(gem5, exported, tmp_path_factory):
    out = tmp_path_factory.mktemp("booted")
    return gem5(out, EXAMPLE, exported, "--save", out / "saved"), out


def test_the_views_outlive_a_switch_from_atomic_cores(booted):
    require_views_in_force(statistics_of_a_whole_job(*booted))


def test_a_checkpoint_of_classic_caches_is_restored_on_ruby(gem5, exported, booted, tmp_path):
    ended = gem5(tmp_path, EXAMPLE, exported, "--ruby", "--restore", booted[1] / "saved")
    require_views_in_force(statistics_of_a_whole_job(ended, tmp_path))


@pytest.mark.slow
def test_a_scheme_that_asks_the_l1_boots_and_is_restored_on_ruby(gem5, tmp_path):
    folder = export(tmp_path / "dom", "dom")
    for option in ("--save", "--restore"):
        out = tmp_path / option
        ended = gem5(out, EXAMPLE, folder, "--ruby", option, tmp_path / "saved")
        assert statistics_of_a_whole_job(ended, out)("cycles_held") > 0


def test_gem5_obtains_each_resource(gem5, exported, tmp_path):
    (script := tmp_path / "obtain.py").write_text(OBTAIN)
    files = {
        "kernel": "vmlinux",
        "initramfs": "initramfs.cpio",
        "job": "job.bin",
        "view": "view.blob",
    }
    ids = [f"perspective-lebench-{name}" for name in files]
    source = str(exported / "resources.json")
    ended = gem5(tmp_path, script, tmp_path, *ids, GEM5_RESOURCE_JSON=source)
    copies = [line[2:] for line in ended.stdout.splitlines() if line.startswith("@ ")]
    assert len(copies) == len(files), ended.stderr
    for copy, name in zip(copies, files.values(), strict=True):
        assert (tmp_path / copy).read_bytes() == (exported / name).read_bytes()


def test_an_export_of_other_sources_is_refused(gem5, exported, tmp_path):
    guest = json.loads((exported / "guest.json").read_text())
    (tmp_path / "guest.json").write_text(json.dumps(guest | {"extension": "0"}))
    ended = gem5(tmp_path, EXAMPLE, tmp_path)
    assert ended.returncode != 0
    assert "rebuild gem5, or export again" in ended.stderr
