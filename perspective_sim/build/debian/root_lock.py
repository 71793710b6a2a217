"""Writes debian-root.lock: the packages of a private root, with all that they depend on."""

import re

from perspective_sim.build import host, tools
from perspective_sim.build.debian import apt, pool, suites
from perspective_sim.build.debian.unpacking import WITH_DEPENDENCIES
from perspective_sim.files import write_whole

FURTHER = ("ca-certificates", "python3-pip-whl", "python3.11-venv")
HEADING = """\
# Written by ./perspective lock. Each line has a name, a version, a SHA-256, a time at which Debian
# served the file, and its path. None is a security update, since those soon leave the mirrors.
"""


def main() -> None:
    names = [*tools.needs("build").values(), *tools.needs("test").values(), *FURTHER]
    with apt.session(suites.RELEASE) as session:
        session.read_suites([suites.RELEASE])
        plan = session.get(*WITH_DEPENDENCIES, "--print-uris", *names, into=session.home / "plan")
        files = re.findall(r"^'\S+' ([^_]+)_([^_]+)_", plan, re.MULTILINE)
        wanted = [pool.Package(name, version.replace("%3a", ":")) for name, version in files]
        packages = pool.overlaid([], pool.look_up(session, wanted))
    earlier = {package.sha256: package for package in pool.parse(host.LOCK.read_text())}
    write_whole(host.LOCK, HEADING + pool.as_text(earlier.get(p.sha256, p) for p in packages))


if __name__ == "__main__":
    main()
