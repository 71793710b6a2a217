"""An image that a container runtime starts is the same in our guest."""

import gzip
import tarfile

import pytest

from archives import Link, docker_files, tar
from perspective_sim.cli.main import main
from perspective_sim.guest import rootfs

pytestmark = pytest.mark.guest

SCRIPT = b"""#!/bin/sh
set -e
[ "$(cat /run/app.pid /etc/pid)" = 77 ]
[ "$PWD" = "/my work" ]
[ "$(stat -c %s "/var/log/last log")" = 136314885 ]
[ "$(dd if=/var/log/twin bs=1 skip=1048575 count=7 | tr '\\0' .)" = .login. ]
exec "$@"
"""


def test_links_holes_devices_and_spaces_reach_the_guest(tmp_path):
    lower = {
        "bin/busybox": (rootfs.busybox().root / "bin/busybox").read_bytes(),
        **{f"bin/{name}": Link("busybox") for name in ("sh", "cat", "stat", "dd", "tr", "true")},
        "run": None,
        "var/run": Link("/run"),
        "etc/pid": Link("../../../run/app.pid"),
        "dev/tty": Link("", tarfile.CHRTYPE),
        "tty": Link("dev/tty", tarfile.LNKTYPE),
        "var/log/last log": bytes(1 << 20) + b"login" + bytes(129 << 20),
        "var/log/twin": Link("var/log/last log", tarfile.LNKTYPE),
    }
    upper = {"var/run/app.pid": b"7", "my app/start it": SCRIPT}
    process = {"Entrypoint": ["/my app/start it"], "Cmd": ["true"], "WorkingDir": "/my work"}
    image = tmp_path / "my image.tar"
    image.write_bytes(tar(docker_files([gzip.compress(tar(lower), 1), tar(upper)], **process)))
    options = ["--image", str(image), "--scheme", "unsafe", "--out", str(tmp_path / "out")]
    assert main(["run", *options]) == 0
