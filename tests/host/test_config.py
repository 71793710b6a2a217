import pytest

from perspective_sim.config import reader
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS

PAPER = (CONFIGS / "machines/paper.toml").read_text()


def test_every_shipped_file_loads():
    for name in reader.files_in(CONFIGS / "schemes"):
        assert load_scheme(name).name == name
    assert load_machine("paper-classic") == load_machine("paper", ["memory.caches=classic"])
    assert len(load_workload("lebench").size("paper").tests) == 36
    assert set(load_workload("redis").size("paper").tests.values()) == {20000}


def test_only_a_scheme_with_a_view_switches_the_kernel_on():
    assert load_scheme("Fence").kernel_options == ("mitigations=off", "perspective=off")
    assert load_scheme("bookkeeping").kernel_options == ("mitigations=off", "perspective=on")


@pytest.mark.parametrize(
    "saved",
    [
        PAPER.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        PAPER.encode("utf-16"),
        PAPER.upper().replace("TRUE", "true").replace("FALSE", "false").encode(),
    ],
    ids=["CRLF, BOM and blank lines", "UTF-16", "upper case"],
)
def test_a_file_saved_another_way_reads_the_same(tmp_path, saved):
    (tmp_path / "mine.toml").write_bytes(saved)
    assert load_machine(str(tmp_path / "mine.toml")) == load_machine()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("hardware.isv_entrees=64", "unknown key 'isv_entrees'; did you mean 'isv_entries'"),
        ("hardware.isv_entries=96", "isv_entries / isv_ways must be a power of two, and is 24"),
        ("hardware.transmitters=all", "'loads' or 'memory'"),
        ("l1d.ways=7", "l1d: the number of sets must be a power of two"),
        ("core.width=wide", "core.width"),
        ("core.width", "should look like"),
    ],
)
def test_an_impossible_machine_is_refused_with_the_cause(setting, cause):
    with pytest.raises(InputError, match=cause):
        load_machine("paper", [setting])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.toml", 'extends = "a.toml"', "circle"),
        ("a.toml", 'extends = "fense"', "did you mean 'fence'"),
        ("a.toml", "policy = ", "not valid TOML"),
        ("a.toml", 'policy = "fence"\nPolicy = "unsafe"', "differ only in case"),
        ("a.toml", "a = " + "[" * 5000, "nested"),
        ("a.toml", "[" + "a." * 20 + "a]", "nested"),
        ("a.toml", "#" * (reader.MAX_BYTES + 1), "larger than the limit"),
        ("a.toml", 'policy = "fence"\nboot_options = ["a b"]', "boot_options"),
        ("=1+1.toml", 'policy = "fence"', "name"),  # it would be a formula in results.csv
    ],
    ids=range(9),
)
def test_a_bad_scheme_is_refused_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        load_scheme(str(tmp_path / name))


def test_a_size_can_be_multiplied():
    nginx = load_workload("nginx")
    assert nginx.size("Quick-X4").tests == {"get": 4 * nginx.size("quick").tests["get"]}
    with pytest.raises(InputError, match="unknown size"):
        nginx.size("quick-x0")
