"""apt with sources and state of its own, in the cache."""

import getpass
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from perspective_sim.build import host, tools
from perspective_sim.build.debian import suites
from perspective_sim.errors import BuildError
from perspective_sim.paths import cache_dir

log = logging.getLogger(__name__)

KEYRING = Path("usr/share/keyrings/debian-archive-keyring.gpg")
NOTHING_INSTALLED = Path(os.devnull)
# The host's settings are read for their proxies. These expect root, or the host's own sources.
CLEARED = (
    "APT::Architectures",
    "APT::Default-Release",
    "APT::Update::Post-Invoke",
    "APT::Update::Post-Invoke-Success",
    "APT::Update::Pre-Invoke",
    "AptCli::Hooks",
)
SETTINGS = {
    "Acquire::AllowReleaseInfoChange": "true",  # as from stable to oldstable
    "Acquire::Languages": "none",
    "Acquire::Retries": "3",
    "APT::Architecture": "amd64",
    "APT::Architectures::": "amd64",
    "APT::Get::List-Cleanup": "false",  # the suites are updated one by one
    "APT::Install-Recommends": "false",
    "Debug::NoLocking": "true",
}
NO_SUCH_SUITE = ("does not have a Release file", "no longer has a Release file")


class SuiteError(BuildError):
    """No place serves a suite."""

    def __init__(self, suite: str, tried: str) -> None:
        advice = f"set {suites.MIRROR_VARIABLE} to a mirror that has it"
        super().__init__(f"cannot get Debian's suite {suite}; {advice}.{tried}")
        self.suite = suite


def _system() -> Path:
    return host.private_root() or Path("/")


def _own_programs() -> dict[str, Path | str]:
    if not (root := host.private_root()):
        return {}
    return {
        "APT::System": "Debian dpkg interface",
        "Apt::Key::gpgvcommand": root / "usr/bin/gpgv",
        "Dir::Bin::apt-key": root / "usr/bin/apt-key",
        "Dir::Bin::dpkg": root / "usr/bin/dpkg",
        "Dir::Bin::Methods": root / "usr/lib/apt/methods",
        "Dir::dpkg::cputable": root / "usr/share/dpkg/cputable",
        "Dir::dpkg::tupletable": root / "usr/share/dpkg/tupletable",
    }


def _reasons(error: BuildError) -> str:
    said = [line[3:] for line in str(error).splitlines() if line.startswith("E: ")]
    return said[0] if said else str(error)


@dataclass(frozen=True)
class Apt:
    home: Path

    def configure(self) -> None:
        for folder in ("lists/partial", "archives/partial", "empty"):
            (self.home / folder).mkdir(parents=True, exist_ok=True)
        settings = {
            **SETTINGS,
            **_own_programs(),
            "Dir::Etc::SourceList": self.home / "sources.list",
            "Dir::Etc::SourceParts": self.home / "empty",
            "Dir::Etc::Preferences": os.devnull,
            "Dir::Etc::PreferencesParts": self.home / "empty",
            "Dir::State": self.home,
            "Dir::State::Lists": self.home / "lists",
            "Dir::State::status": NOTHING_INSTALLED,
            "Dir::Cache": self.home,
            "Dir::Cache::Archives": self.home / "archives",
            "APT::Sandbox::User": getpass.getuser(),
        }
        (self.home / "apt.conf").write_text(
            "".join(f"#clear {name};\n" for name in CLEARED)
            + "".join(f'{name} "{value}";\n' for name, value in settings.items())
        )

    def _run(self, program: str, *arguments: str | Path, cwd: Path | None = None) -> str:
        system, config = _system(), self.home / "apt.conf"
        env = {"PATH": f"{system / 'usr/bin'}:{os.environ.get('PATH', os.defpath)}"}
        return tools.run(system / program, "-c", config, *arguments, cwd=cwd, env=env)

    def get(self, *arguments: str, into: Path, installed: Path = NOTHING_INSTALLED) -> str:
        (into / "partial").mkdir(parents=True, exist_ok=True)
        places = (f"-oDir::Cache::Archives={into}", f"-oDir::State::status={installed}")
        return self._run("usr/bin/apt-get", *places, *arguments, cwd=into)

    def show(self, names: Sequence[str]) -> str:
        """The index's paragraph for each version of these packages."""
        return self._run("usr/bin/apt-cache", "show", "--", *names)

    def download(self, address: str, target: Path, sha256: str) -> None:
        self._run("usr/lib/apt/apt-helper", "download-file", address, target, f"SHA256:{sha256}")

    def _update(self, suite: str, place: str, kinds: Sequence[str]) -> str:
        options = f"arch=amd64 signed-by={_system() / KEYRING}"
        options += " check-valid-until=no" * suites.is_frozen(suite, place)
        lines = "".join(f"{kind} [{options}] {place} {suite} main\n" for kind in kinds)
        (self.home / "sources.list").write_text(lines)
        self._run("usr/bin/apt-get", "update", "--error-on=any")
        return lines

    def _find(self, suite: str, kinds: Sequence[str]) -> str:
        """Its lines of sources.list, for the first place that serves it."""
        security, errors = suite.endswith(suites.SECURITY), dict[str, BuildError]()
        for place in suites.places(security=security):
            try:
                return self._update(suite, place, kinds)
            except BuildError as error:
                errors[place] = error
        tried = "".join(f"\n  {place}: {_reasons(error)}" for place, error in errors.items())
        # A passing failure must not leave packages without their updates in the cache.
        gone = any(words in str(next(iter(errors.values()))) for words in NO_SUCH_SUITE)
        if security and gone:
            log.warning("Going on without security updates, as no place has %s:%s", suite, tried)
            return ""
        raise SuiteError(suite, tried)

    def read_suites(self, names: Sequence[str], kinds: Sequence[str] = ("deb",)) -> None:
        (self.home / "sources.list").write_text("".join([self._find(n, kinds) for n in names]))


@contextmanager
def session(release: str) -> Iterator[Apt]:
    apt = Apt(cache_dir() / "apt" / release)
    apt.home.mkdir(parents=True, exist_ok=True)
    with FileLock(apt.home / "in-use.lock"):
        apt.configure()
        yield apt
