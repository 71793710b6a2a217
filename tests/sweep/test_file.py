"""Reading a sweep, which builds and runs nothing."""

import json

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.scheme_file import built_in_schemes, load_scheme
from perspective_sim.config.sweep import load_sweep
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.paths import CONFIGS
from perspective_sim.results.repeats import Estimate, estimate
from perspective_sim.sweeps import points
from resaving import each_way

TOP = 'workloads = ["redis", "nginx"]\nschemes = ["fence"]\n'
GRID = f"""{TOP}
[axes]
l2.ways = 8

[parts.reach]
workloads = ["redis"]
axes."hardware.isv_entry_reach" = [64, 4096]

[parts.seeded]
seeds = [0, 7]
"""


@pytest.fixture
def dry_run(tmp_path, capsys, monkeypatch):
    def run(content, status=0):
        monkeypatch.chdir(tmp_path)
        monkeypatch.delenv("GEM5", raising=False)
        (tmp_path / "mine.toml").write_bytes(content)
        assert main(["sweep", "mine.toml", "--dry-run", "--json"]) == status
        assert not (tmp_path / "out").exists()
        return json.loads(capsys.readouterr().out)

    return run


@each_way
def test_parts_take_the_keys_at_the_top_and_cross_their_axes(dry_run, resave):
    assert [point["folder"] for point in dry_run(resave(GRID))["points"]] == [
        "reach/redis/l2.ways=8/hardware.isv_entry_reach=64",
        "reach/redis/l2.ways=8/hardware.isv_entry_reach=4096",
        "seeded/redis/l2.ways=8",
        "seeded/redis/l2.ways=8/seed=7",
        "seeded/nginx/l2.ways=8",
        "seeded/nginx/l2.ways=8/seed=7",
    ]


def test_case_does_not_matter(dry_run):
    assert dry_run(GRID.upper().encode()) == dry_run(GRID.encode())


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("sedes = [1]", "did you mean 'seeds'"),
        ("[parts.a]\nshemes = []", "did you mean 'schemes'"),
        ("axes.hardware.isv_entires = [64]", "did you mean 'isv_entries'"),
        ("axes.isv_entries = [64]", "did you mean 'hardware.isv_entries'"),
        ("axes.hardware.isv_entries = [64, 120]", "must be a power of two, and is 30; try 32"),
        ("axes.hardware.isv_entries = []", "has no value"),
        ("axes.core.rob_entries = [4096]", "at most 1024 entries"),
        ("axes.l2.ways = [8, 8]", "is there twice"),
        ("axes.l2.ways = [[8]]", "valid integer"),
        ("parts = 3", "each part is a table"),
        ('size = "quik"', "did you mean 'quick'"),
        ('tests = ["set"]', "unknown test 'set'"),
        ('engine = "gem5"', "pass --gem5 or set $GEM5"),
        ('studies = ["cacti"]\n[parts.cacti]', "a study has that name"),
        ('studies = ["leak-test"]\nleak_schemes = ["fenc"]', "did you mean 'fence'"),
        ('[[profiles]]\nworkloads = ["ngnix"]', "did you mean 'nginx'"),
        ('[[profiles]]\nworkloads = ["nginx", "nginx"]', "perspective/nginx twice"),
        ('[[profiles]]\nworkloads = ["nginx"]\n[parts.profiles]', "a study has that name"),
        ('[parts."../up"]', "a name has up to 64"),
        (f"seeds = {list(range(5001))}", "the limit is 10,000"),
        (
            '[parts.a]\nschemes = ["perspective-memory"]\naxes.hardware.transmitters = ["loads"]',
            "fixes hardware.transmitters",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_before_anything_runs(dry_run, rest, cause):
    assert cause in dry_run((TOP + rest).encode(), status=2)["error"]


def test_one_baseline_serves_a_hardware_axis_and_paths_start_at_the_file(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "fence"')
    (path := tmp_path / "sweep.toml").write_text(
        'workloads = ["redis"]\nschemes = ["mine.toml"]\naxes.hardware.isv_entries = [64, 256]'
    )
    plans = [p.experiment for p in points.expand(load_sweep(str(path)), lambda _: QemuEngine())]
    entries = [
        {s.name: s.machine(p.machine).hardware.isv_entries for s in p.schemes} for p in plans
    ]
    assert entries == [{"unsafe": 128, "mine": 64}, {"unsafe": 128, "mine": 256}]


@pytest.mark.parametrize("path", sorted((CONFIGS / "sweeps").iterdir()), ids=lambda path: path.stem)
def test_a_built_in_sweep_is_valid(path):
    assert points.expand(load_sweep(path.stem), lambda _: QemuEngine())


def test_the_reference_set_times_and_attacks_every_listed_scheme():
    plan = load_sweep("paper")
    listed = {name for name in built_in_schemes() if load_scheme(name).listed} - {"unsafe"}
    on_lebench = (part for part in plan.parts.values() if "lebench" in part.workloads)
    assert listed <= {name for part in on_lebench for name in part.schemes}
    assert listed <= set(plan.leak_schemes)


def test_seeds_give_students_interval():
    assert estimate([3.0]) == Estimate(3.0)
    assert f"{estimate([1, 2, 3]):+.2f}" == "+2.00 ± 2.48"  # t = 4.303 for two degrees of freedom
