"""An image's system calls include those of what its scripts start, and of what is loaded."""

import subprocess
from functools import cache
from pathlib import Path

import pytest

import isvgen
from archives import docker_files, tar
from isvgen import IsvError
from perspective_sim.build import radare2
from perspective_sim.guest.images.runtime import image_workload
from perspective_sim.views import static_analysis

SOURCE = Path(__file__).parent / "programs/one_call.c"
GLIBC = ("/lib64/ld-linux-x86-64.so.2", "/lib/x86_64-linux-gnu/libc.so.6")
TELLTALES = {"kcmp", "swapon", "swapoff", "acct"}
SHARED = ("-shared", "-fPIC")


@pytest.fixture(scope="module")
def making(tmp_path_factory):
    """The bytes of a program or library that makes one call."""

    @cache
    def build(call, *flags):
        out = tmp_path_factory.mktemp("built") / "out"
        command = ["gcc", "-O2", "-s", f"-DCALL=SYS_{call}", "-o", out, SOURCE, *flags]
        subprocess.run(command, check=True, capture_output=True)
        return out.read_bytes()

    return build


@pytest.fixture
def image(saved, making):
    def save(files, **process):
        base = {path: Path(path).read_bytes() for path in GLIBC} | {"app": making("getpid")}
        return saved(tar(docker_files([tar(base | files)], **{"Cmd": ["/app"]} | process)))

    return save


@pytest.fixture(autouse=True)
def _without_radare2(monkeypatch):
    """It takes seconds for each copy of the C library, and these numbers are found without it."""
    monkeypatch.setattr(isvgen.Radare2, "syscall_sites", lambda *_: {})
    monkeypatch.setattr(radare2, "get", isvgen.Radare2)


def analysed(path):
    with isvgen.open_root(path) as root:
        return isvgen.reachable_calls(root, isvgen.default_programs(root))


def telltales(path):
    return analysed(path).names & TELLTALES


def test_what_is_preloaded_counts(image, making):
    files = {
        "app": making("getpid", "-Wl,--audit=/opt/audit.so"),
        "etc/ld.so.preload": b"/absent.so /usr/$LIB/listed.so # /opt/unused.so\r\n",
        "usr/lib64/listed.so": making("swapon", *SHARED),
        "etc/ld.so.conf": b"include ld.so.conf.d/*.conf\n",
        "etc/ld.so.conf.d/my own.conf": b"/my libraries\n",
        "my libraries/hook.so": making("kcmp", *SHARED),
        "opt/audit.so": making("acct", *SHARED),
        "opt/unused.so": making("swapoff", *SHARED),
    }
    assert telltales(image(files, Env=["LD_PRELOAD=absent.so:hook.so"])) == TELLTALES - {"swapoff"}


def test_a_script_sets_the_libraries_of_what_it_starts_also_for_a_run(image, making):
    files = {
        "bin/sh": making("swapon"),
        "app": making("kcmp"),
        "opt/hook.so": making("acct", *SHARED),
        "opt/unused": making("swapoff"),
    }
    script = "export LD_LIBRARY_PATH=/opt:$LD_LIBRARY_PATH; LD_PRELOAD=$HOOK ./app"
    path = image(files, Cmd=["/bin/sh", "-c", script], Env=["HOOK=hook.so"])
    assert telltales(path) == TELLTALES - {"swapoff"}
    found = static_analysis.container_calls(image_workload(path).containers["workload"])
    assert found.names & TELLTALES == TELLTALES - {"swapoff"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", set()), ("-DLOOKS_UP_A_USER", {"kcmp"}), ("-DLOOKS_UP_A_USER -static", {"kcmp"})],
)
def test_nss_modules_count_for_a_program_that_looks_something_up(image, making, flags, expected):
    files = {
        "app": making("getpid", *flags.split()),
        "etc/nsswitch.conf": b"passwd: absent [NOTFOUND=return] own # unused\n",
        "lib/libnss_own.so.2": making("kcmp", *SHARED),
        "lib/libnss_unused.so.2": making("swapoff", *SHARED),
    }
    assert telltales(image(files)) == expected


def test_a_library_that_code_names_counts_and_so_do_those_that_it_opens(image, making):
    files = {
        "app": making("getpid", '-DOPENS="libfirst.so.1"'),
        "lib/libfirst.so.1": making("kcmp", '-DOPENS="/etc/pam.d"', *SHARED),
        "lib/glibc-hwcaps/x86-64-v3/libfirst.so.1": making("swapon", *SHARED),
        "etc/pam.d/login": b"auth required pam_own.so debug\n",
        "lib/security/pam_own.so": making("acct", *SHARED),
        "lib/security/pam_unused.so": making("swapoff", *SHARED),
    }
    assert telltales(image(files)) == TELLTALES - {"swapoff"}


def test_with_an_unresolved_command_all_counts_and_broken_programs_are_listed(image, making):
    files = {
        "bin/python3": making("getpid"),
        "bin/static": making("kcmp", "-static"),
        "bin/lacking": making("swapon", "-Wl,--no-as-needed", "-lm"),
        "bin/damaged": making("swapoff")[:3000],
        "lib/python3/extension.so": making("acct", *SHARED),
    }
    found = analysed(image(files, Cmd=["python3", "job.py"]))
    assert found.names & TELLTALES == TELLTALES - {"swapoff"}
    assert found.unresolved_commands == ("/bin/python3: we cannot tell what it starts",)
    listed = "\n".join(found.unresolved)
    assert "/bin/damaged is a damaged" in listed
    assert "/bin/lacking needs the library 'libm.so.6'" in listed
    with pytest.raises(IsvError, match=r"needs the library 'libm\.so\.6'"):
        analysed(image(files, Cmd=["lacking"]))
