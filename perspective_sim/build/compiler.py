"""The Debian packages of the compiler and of what it links in, and getting recorded ones back."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from perspective_sim.build import host, tools
from perspective_sim.build.debian import pool, suites, unpacking
from perspective_sim.build.debian.pool import Package

NAMES = (
    "binutils-x86-64-linux-gnu",
    "cpp-12",
    "g++-12",
    "gcc-12",
    "libbinutils",
    "libc6",
    "libc6-dev",
    "libgcc-12-dev",
    "libgcc-s1",
    "libstdc++-12-dev",
    "libstdc++6",
    "linux-libc-dev",
)


def _locked(root: Path) -> list[Package]:
    return pool.parse((root / "packages").read_text())


def packages() -> list[Package]:
    if root := host.private_root():
        return [package for package in _locked(root) if package.name in NAMES]
    fields = "${Architecture} ${db:Status-Status} ${Package} ${Version}\n"
    listing = tools.run("dpkg-query", "--show", f"--showformat={fields}")
    every = map(Package.of, re.findall(r"^amd64 installed (.*)", listing, re.MULTILINE))
    installed = [package for package in every if package.name in NAMES]
    among = suites.with_security(suites.RELEASE)
    return unpacking.described(installed, suites.RELEASE, among)


@contextmanager
def pinned(recorded: Sequence[Package]) -> Iterator[list[str]]:
    """Builds use these packages. Gives a sentence for each that could not be had."""
    if {package.title for package in recorded} <= {package.title for package in packages()}:
        yield []
        return
    usual = pool.parse(host.LOCK.read_text())
    others = [p for p in recorded if p.title not in {package.title for package in usual}]
    problems = {package: pool.download_all([package]) for package in others}
    lines = pool.overlaid(usual, (package for package in others if not problems[package]))
    with tempfile.NamedTemporaryFile("w") as lock:
        print(pool.as_text(lines), end="", file=lock, flush=True)
        root = host.make_root(Path(lock.name), "compiler")
    with host.using(root):
        yield [sentence for each in problems.values() for sentence in each]
