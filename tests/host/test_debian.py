"""Fetching from Debian as its suites move and its packages are replaced."""

import shutil

import pysequoia
import pytest

from mirror import in_place_of_debian, sha256
from perspective_sim.build import debian, housekeeping
from perspective_sim.build.debian import pins
from perspective_sim.build.kernel.source import Packaged
from perspective_sim.errors import BuildError


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    with in_place_of_debian(tmp_path, monkeypatch) as mirrors:
        mirrors.publish("debian", "bookworm", {"tool": "1", "other": "1"})
        mirrors.publish("debian-security", "bookworm-security", {"tool": "2"})
        yield mirrors


def version_of(name, packages=None):
    return ((packages or debian.for_guest(name)).root / "usr/share" / name).read_text()


def backport():
    return version_of("emulator", debian.fetch(*debian.backports_for_host("emulator")))


def test_a_package_comes_with_its_update_and_needs_no_backports(mirrors):
    assert version_of("tool") == "2"
    [file] = debian.for_guest("tool").files()
    assert (file.name, file.version) == ("tool", "2")
    assert file.sha256 == sha256(mirrors.folder / "debian-security" / file.path)


def test_linux_5_10_is_found_in_the_archive_whose_signatures_have_expired(mirrors):
    mirrors.publish("archive", "bullseye", {"linux-source-5.10": "1"}, expired=True)
    updates = ("archive-security", "bullseye-security", {"linux-source-5.10": "2"})
    mirrors.publish(*updates, expired=True)
    assert Packaged("5.10").fingerprint == "linux-source-5.10 2\n"


def test_linux_6_12_comes_from_the_release_whose_own_kernel_it_is(mirrors):
    mirrors.publish("debian", "trixie", {"linux-source-6.12": "1"})
    mirrors.publish("debian-security", "trixie-security", {"linux-source-6.12": "2"})
    assert Packaged("6.12").fingerprint == "linux-source-6.12 2\n"


def test_a_release_serves_when_its_security_suite_is_nowhere(mirrors, caplog):
    mirrors.publish("archive", "bullseye", {"linux-source-5.10": "1"})
    assert Packaged("5.10").fingerprint == "linux-source-5.10 1\n"
    assert "without security updates, as no place has bullseye-security" in caplog.text


def test_a_failure_of_the_security_mirror_leaves_no_old_package_in_the_cache(mirrors):
    mirrors.broken.add("debian-security")
    with pytest.raises(BuildError, match=r"(?s)suite bookworm-security.*403"):
        version_of("tool")
    mirrors.broken.clear()
    assert version_of("tool") == "2"


@pytest.mark.parametrize(("place", "version"), [("own-security", "3"), ("own", "3"), (None, "2")])
def test_the_users_mirror_keeps_the_security_suite(mirrors, monkeypatch, place, version):
    monkeypatch.setenv("PERSPECTIVE_DEBIAN_MIRROR", f"{mirrors.address}/own/")
    mirrors.publish("own", "bookworm", {"tool": "1", "only-here": "1"})
    if place:
        mirrors.publish(place, "bookworm-security", {"tool": "3"})
    assert debian.for_guest("tool", "only-here").versions == f"only-here 1\ntool {version}\n"


def test_backports_are_found_in_the_archive_once_the_mirrors_copy_has_expired(mirrors):
    mirrors.publish("debian", "bookworm-backports", {"emulator": "9"}, expired=True)
    mirrors.publish("archive", "bookworm-backports", {"emulator": "10"}, expired=True)
    assert backport() == "10"


def test_the_next_release_stands_in_for_backports_and_is_then_kept(mirrors):
    mirrors.publish("debian", "trixie", {"emulator": "11"})
    assert backport() == "11"
    mirrors.broken.add("debian")
    assert backport() == "11"


def test_a_missing_suite_is_named_with_each_place_that_was_tried(mirrors):
    with pytest.raises(BuildError, match="cannot get Debian's suite sid") as refusal:
        debian.without_dependencies("tool", release="sid")
    assert all(f"{mirrors.address}/{p}:" in str(refusal.value) for p in ("debian", "archive"))
    assert version_of("tool") == "2"


def test_a_suite_that_another_key_has_signed_is_refused(mirrors):
    mirrors.publish("debian", "bookworm", {"other": "1"}, key=pysequoia.Tsk.generate("Another"))
    with pytest.raises(BuildError, match="is not signed"):
        version_of("other")


def test_an_entry_without_a_listing_gets_its_hashes_from_the_index(mirrors):
    packages = debian.for_guest("tool", "other")
    other, _ = packages.files()
    (packages.entry / "packages").unlink()
    mirrors.publish("debian-security", "bookworm-security", {"tool": "3"})
    assert [(f.title, f.sha256) for f in packages.files()] == [
        ("other 1", other.sha256),
        ("tool 2", ""),
    ]


@pytest.fixture
def recorded(mirrors):
    """Of a package that Debian has since replaced, and that the cache no longer has."""
    packages = debian.for_guest("tool", "other")
    files = {packages.request.label: packages.files()}
    housekeeping.clean("debian")
    mirrors.publish("debian-security", "bookworm-security", {"tool": "3"})
    return files


def test_a_replaced_package_comes_back_from_a_snapshot(mirrors, recorded):
    [(_, tool)] = recorded.values()
    mirrors.add_file(f"snapshot-security/{tool.seen}", tool.path, "tool", "2")
    with pins.pinned(recorded, missing := []):
        packages = debian.for_guest("tool", "other")
    assert (missing, version_of("tool", packages)) == ([], "2")
    assert packages.versions == "other 1\ntool 2\n"
    assert [packages.files()] == list(recorded.values())
    assert version_of("tool", debian.for_guest("tool", "other")) == "3"


@pytest.mark.parametrize("impostor", [False, True])
def test_a_package_that_is_nowhere_is_named(mirrors, recorded, impostor):
    [(_, tool)] = recorded.values()
    if impostor:
        mirrors.add_file("debian-security", tool.path, "tool", "9")
    with pins.pinned(recorded, missing := []):
        assert version_of("tool", debian.for_guest("tool", "other")) == "3"
    [sentence] = missing
    assert sentence.startswith("tool 2: ")
    assert tool.sha256 in sentence


def test_recorded_packages_that_are_in_the_cache_need_no_mirror(mirrors):
    packages = debian.for_guest("tool")
    shutil.rmtree(mirrors.folder)
    with pins.pinned({packages.request.label: packages.files()}, missing := []):
        assert (debian.for_guest("tool"), missing) == (packages, [])
