"""A workload's image is of its files as they are now. Its programs are static, so they run here."""

import subprocess
import tarfile

import pytest

from perspective_sim.config.workload import load_workload
from perspective_sim.guest import image

pytestmark = pytest.mark.guest

MANIFEST = """
statistic = "mean"
command = ["mine"]
scripts = ["*.sh"]
programs.mine = ["*.c"]
sizes.quick = { time_limit_minutes = 1, tests = { first = 1 } }
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "a $folder, #1" / "mine"
    (folder / "sub").mkdir(parents=True)
    (folder / "workload.toml").write_text(MANIFEST)
    (folder / "one.sh").write_text("true\n")
    return folder


def archive(folder):
    return image.root_archive(load_workload(str(folder)))


def status(folder):
    program = folder.parent / "program"
    with tarfile.open(archive(folder)) as files:
        program.write_bytes(files.extractfile("bin/mine").read())
    program.chmod(0o755)
    return subprocess.run([program]).returncode


@pytest.mark.parametrize("header", ["sub/n.h", "../outside.h", "linked/n.h", "table.inc"])
def test_an_edit_of_any_included_file_gives_the_new_program(folder, header):
    (folder.parent / "elsewhere").mkdir()
    (folder / "linked").symlink_to("../elsewhere")
    (folder / "main.c").write_text(f'#include "{header}"\nint main(void) {{ return N; }}\n')
    for number in (3, 4):
        (folder / header).write_text(f"#define N {number}\n")
        assert status(folder) == number


def test_so_does_a_header_that_was_not_there_before(folder):
    (folder / "main.c").write_text(
        'int main(void) {\n#if __has_include("sub/new.h")\nreturn 4;\n#endif\nreturn 3; }\n'
    )
    assert status(folder) == 3
    (folder / "sub/new.h").touch()
    assert status(folder) == 4


def test_so_does_a_file_that_the_assembler_includes(folder):
    data = folder / "sub/data"
    (folder / "main.c").write_text(
        f'asm(".data\\ndata: .incbin \\"{data}\\"\\n.text");\n'
        "extern char data[];\nint main(void) { return data[0]; }\n"
    )
    for number in (3, 4, 3):
        data.write_bytes(bytes([number]))
        assert status(folder) == number


@pytest.mark.parametrize(("typed", "name"), [("My Bench", "my-bench"), ("тест", "workload")])
def test_its_folder_may_have_any_name(folder, typed, name):
    (folder / "main.c").write_text("int main(void) { return 3; }\n")
    renamed = folder.rename(folder.with_name(typed))
    assert (load_workload(str(renamed)).name, status(renamed)) == (name, 3)


def test_a_renamed_script_has_its_new_name_and_nothing_else_makes_a_new_image(folder):
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    before = archive(folder)
    (folder / "notes.txt").write_text("no part of the build")
    assert archive(folder) == before
    (folder / "one.sh").rename(folder / "two.sh")
    with tarfile.open(archive(folder)) as files:
        assert [name for name in files.getnames() if name.endswith(".sh")] == ["bin/two.sh"]
