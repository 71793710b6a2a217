import pytest

from isvgen import Isv, KernelIdentity, Member


@pytest.fixture
def isv():
    kernel = KernelIdentity(build_id="ab" * 20, release="6.1.0", text_bytes=4096, functions=40)
    functions = (
        Member(name="vfs_read", offset=16, size=32, reason="traced"),
        Member(name="vfs_read.cold", offset=48, size=8, reason="untraceable: called by vfs_read"),
        Member(name="entry_SYSCALL_64", offset=1024, size=100, reason="entry"),
    )
    return Isv(kernel=kernel, kind="dynamic", origin="a test", functions=functions)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Puts text or bytes in a file. One file serves all the examples of a property test."""
    path = tmp_path_factory.mktemp("saved") / "file"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
