"""Imports and includes point down the tables of docs/architecture.md, and never up."""

import ast
import graphlib
import re

import pytest

from perspective_sim.paths import LINUX_PATCHES, PACKAGE, QEMU_EXT, ROOT

BELOW_ALL = ["files", "locks", "errors", "paths", "version"]


def layers_of(folder):
    page = (ROOT / "docs/architecture.md").read_text()
    table = page.split(f"| `{folder}/` | job |")[1].split("\n\n")[0]
    return re.findall(r"^\| `(\w+)", table, re.MULTILINE)


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("perspective_sim"):
            yield from (f"{node.module}.{name.name}".split(".")[1] for name in node.names)


def included(path):
    return re.findall(r'#include "qemu-ext/(\w+)', path.read_text())


@pytest.mark.parametrize(
    ("top", "pattern", "used_by"), [(PACKAGE, "*.py", imported), (QEMU_EXT, "*.[ch][ch]", included)]
)
def test_no_part_uses_one_above_it(top, pattern, used_by):
    layers = ["__main__", "__init__", *layers_of(top.name), *BELOW_ALL]
    upward = [
        f"{path.relative_to(top)} uses {used}"
        for path in top.rglob(pattern)
        for used in used_by(path)
        if layers.index(used) < layers.index(path.relative_to(top).parts[0].split(".")[0])
    ]
    assert upward == []


def test_the_kernels_files_have_no_cycle():
    files = {path: path.read_text() for path in LINUX_PATCHES.glob("src/mm/perspective/**/*.c")}
    function = re.compile(r"^(?!static)\w[\w *]*?\b(\w+)\([^;{]*\)\n\{", re.MULTILINE)
    homes = {name: path for path, text in files.items() for name in function.findall(text)}
    assert "perspective_domain_next" in homes
    uses = {}
    for path, text in files.items():
        words = re.findall(r"\w+", re.sub(r"(?s)/\*.*?\*/", "", text))
        uses[path] = {homes[word] for word in words if word in homes} - {path}
    graphlib.TopologicalSorter(uses).prepare()  # or CycleError names one
