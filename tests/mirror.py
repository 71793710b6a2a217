"""Signed Debian mirrors on the loopback interface, with packages that a test makes up."""

import hashlib
import shutil
import tempfile
import threading
from contextlib import contextmanager
from email.utils import formatdate
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pysequoia

from perspective_sim.build import host, tools
from perspective_sim.build.debian import apt, suites

DAY = 86400
# Whatever the host's apt is told.
SETTINGS = {
    "Acquire::Check-Date": "true",
    "Acquire::Check-Valid-Until": "true",
    "Acquire::http::Proxy": "DIRECT",
    "Acquire::Retries": "0",
}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Mirrors:
    """Each place is a folder of one server, such as debian or archive/debian-security."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        self.key = pysequoia.Tsk.generate("A mirror for tests")
        self.broken = set()  # places that answer with an error of their own

    def add_file(self, place, path, name, version):
        """A package whose one file, /usr/share/NAME, has its version."""
        (deb := self.folder / place / path).parent.mkdir(parents=True, exist_ok=True)
        control = f"Package: {name}\nVersion: {version}\nArchitecture: amd64\n"
        with tempfile.TemporaryDirectory() as scratch:
            for folder in ("DEBIAN", "usr/share"):
                Path(scratch, folder).mkdir(0o755, parents=True)
            Path(scratch, "DEBIAN/control").write_text(f"{control}Maintainer: -\nDescription: -\n")
            Path(scratch, "usr/share", name).write_text(version)
            tools.run("dpkg-deb", "--build", scratch, deb, env={"SOURCE_DATE_EPOCH": "0"})
        return f"{control}Filename: {path}\nSize: {deb.stat().st_size}\nSHA256: {sha256(deb)}\n\n"

    def publish(self, place, suite, packages, *, expired=False, key=None):
        """In place of what the suite had, whose files go."""
        pool = f"pool/{'updates/' * suite.endswith('-security')}main/{suite}"
        shutil.rmtree(self.folder / place / pool, ignore_errors=True)
        index = self.folder / place / "dists" / suite / "main/binary-amd64/Packages"
        index.parent.mkdir(parents=True, exist_ok=True)
        files = ((f"{pool}/{n}_{v}_amd64.deb", n, v) for n, v in packages.items())
        index.write_text("".join(self.add_file(place, *file) for file in files))
        release = f"Suite: {suite}\nCodename: {suite}\nDate: {formatdate(DAY, usegmt=True)}\n"
        release += f"Valid-Until: {formatdate(2 * DAY, usegmt=True)}\n" * expired
        release += "NotAutomatic: yes\n" * suite.endswith("-backports")
        release += "Architectures: amd64\nComponents: main\nSHA256:\n"
        release += f" {sha256(index)} {index.stat().st_size} main/binary-amd64/Packages\n"
        signer, mode = (key or self.key).signer(), pysequoia.SignatureMode.CLEAR
        signed = pysequoia.sign(signer, release.encode(), mode=mode)
        (index.parents[2] / "InRelease").write_bytes(signed)


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        del self.headers["If-Modified-Since"]  # a test publishes twice within a second
        if any(self.path.startswith(f"/{place}/") for place in self.server.mirrors.broken):
            self.send_error(403)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def in_place_of_debian(tmp_path, monkeypatch):
    """With an empty cache. No request leaves this machine."""
    host.private_root()  # from the usual cache
    folder = tmp_path / "mirrors"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.mirrors = mirrors = Mirrors(folder, f"http://127.0.0.1:{server.server_port}")
        (tmp_path / "key.gpg").write_bytes(bytes(mirrors.key.extract_certificate()))
        monkeypatch.setattr(apt, "KEYRING", tmp_path / "key.gpg")
        monkeypatch.setattr(apt, "SETTINGS", apt.SETTINGS | SETTINGS)
        for name in ("DEBIAN", "ARCHIVE", "SNAPSHOT"):
            monkeypatch.setattr(suites, name, f"{mirrors.address}/{name.lower()}")
        monkeypatch.setattr(suites, "_of_this_system", lambda _: [])
        monkeypatch.delenv(suites.MIRROR_VARIABLE, raising=False)
        monkeypatch.setenv("PERSPECTIVE_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield mirrors
        finally:
            server.shutdown()
