"""Modules and BPF programs in views, on a tiny kernel that is laid out like a debug package."""

import json
import lzma
import struct
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import isvgen
from isvgen import IsvError, KernelImage, blob

HERE = Path(__file__).parent
RELEASE = "5.10.3-tiny"
PROGRAM = "bpf_prog_0123456789abcdef"


def compile_module(path, name, *flags, release=RELEASE):
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = [f"-DNAME={name}", f'-DRELEASE="{release}"', "-O1", "-g1", "-fno-pic", *flags]
    linking = ["-r", "-nostdlib", "-no-pie", "-Wl,--build-id"]
    subprocess.run(["gcc", *settings, *linking, HERE / "tiny_module.c", "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def package(tiny_kernel, tmp_path_factory):
    top = tmp_path_factory.mktemp("debug")
    (top / "boot").mkdir()
    (top / "boot/vmlinux").write_bytes(tiny_kernel.path.read_bytes())
    modules = top / "lib/modules" / RELEASE / "kernel"
    compile_module(modules / "fs/disk.ko", "disk")
    compile_module(modules / "lib/base.ko", "base", "-DPROVIDER")
    compile_module(modules / "net/idle.ko", "idle")
    return top


@pytest.fixture(scope="module")
def disk(package):
    return package / "lib/modules" / RELEASE / "kernel/fs/disk.ko"


@pytest.fixture(scope="module")
def code(package):
    return KernelImage(package / "boot/vmlinux", None)


@pytest.fixture
def run(run_isv, package):
    return lambda words, status=0: run_isv(words, status, package / "boot/vmlinux")


@pytest.fixture
def traced(run):
    lines = ["disk_read <-sys_poll", "helper [disk] <-disk_read", f"sys_limit <-{PROGRAM}_filter"]
    Path("trace").write_text("".join(f" cat-7 [000] ..... 1.000001: {line}\n" for line in lines))
    return run("import trace -o traced")


def test_a_module_has_the_text_that_stays_in_the_kernels_layout(code):
    places = {f.name: code.place_of(f)[1] for f in code.modules["disk"].functions}
    assert list(places) == ["helper", "disk_read", "disk_unused", "disk_exit"]
    assert places["helper"] == 0
    assert places["disk_exit"] == -(-(places["disk_unused"] + 1) // 64) * 64


def test_a_static_view_follows_a_module_into_the_kernel_and_into_other_modules(run):
    Path("log").write_text("read() = 0\n")
    plain = run("static --strace log -o plain")
    assert (plain["kernel_modules_used"], plain["functions_out_of"]) == ([], 4 + 13)
    run("static --strace log --through disk -o view")
    added = run("diff plain view")["only_second"]
    in_modules = ["disk_read [disk]", "helper [base]", "helper [disk]", "provided [base]"]
    assert added == sorted([*in_modules, "do_limit"])
    [path] = run("why view provided")["paths"]
    assert [(step["name"], step["module"]) for step in path] == [
        ("disk_read", "disk"),
        ("provided", "base"),
    ]
    assert "no module 'dsik'" in run("static --strace log --through dsik -o view", 2)["error"]


def test_a_name_that_is_hot_in_another_kernel_leads_into_no_module(code):
    view = isvgen.from_syscalls(code, ["read"], "a test", hot_elsewhere=["disk_read"])
    assert view.modules_used == set()


def test_a_name_that_many_modules_have_counts_only_in_those_that_the_trace_shows(run, traced):
    reasons = {m.label: m.reason for m in isvgen.load(Path("traced")).functions}
    assert reasons["helper [disk]"] == "traced"
    assert "helper [idle]" not in reasons
    assert traced["bpf_programs"] == [PROGRAM]
    shares = run("show traced")["subsystems"]
    assert shares["[disk]"] == {"in_view": 2, "in_kernel": 4}
    assert shares["[others]"] == {"in_view": 0, "in_kernel": 4}


def test_pruning_reaches_inlined_code_in_a_module_and_bpf_programs(run, traced):
    Path("gadgets").write_text(f"disk_inlined\nidle_unused [idle]\n{PROGRAM}_filter\nabsent\n")
    found = run("prune traced --gadgets gadgets -o pruned")
    assert found["removed"] == ["disk_read [disk]", PROGRAM]
    assert found["matched_nothing"] == ["absent"]
    assert run(f"why traced {PROGRAM}")["paths"]
    assert not run(f"why pruned {PROGRAM}", 1)["paths"]


def test_pruning_refuses_to_skip_a_module(run_isv, run, traced, package, disk):
    Path("gadgets").write_text("disk_inlined\n")
    assert "not given: base, disk" in run_isv("prune traced --gadgets gadgets -o new", 2)["error"]
    subprocess.run(["strip", "--strip-debug", disk, "-o", "disk.ko"], check=True)
    modules = f"--kernel-modules disk.ko --kernel-modules {disk.parents[1]}/lib"
    refusal = run(f"prune traced --gadgets gadgets -o new {modules}", 2)
    assert "disk.ko has no debug information" in refusal["error"]


def test_a_denial_covers_every_module(run):
    denied = run(f"deny helper idle_inlined {PROGRAM} -o blob")["denied"]
    assert denied == [
        PROGRAM,
        *(f"helper [{m}]" for m in ("base", "disk", "idle")),
        "idle_read [idle]",
    ]


def test_a_view_is_for_one_build_of_a_module_until_it_is_ported(run, traced):
    rebuilt = f"--kernel-modules {compile_module(Path('new/disk.ko'), 'disk', '-O2')}"
    assert "of the module disk" in run(f"show traced {rebuilt}", 2)["error"]
    assert run(f"port traced -o ported {rebuilt}")["bpf_programs"] == [PROGRAM]
    assert "disk_read [disk]" in run(f"show ported --functions {rebuilt}")
    with pytest.raises(IsvError, match="one build of the module disk"):
        isvgen.merge([isvgen.load(Path(name)) for name in ("traced", "ported")])


def test_one_name_alone_does_not_carry_a_view_into_a_module(code, isv):
    def ported(*names):
        members = (
            m.model_copy(update={"name": n}) for m, n in zip(isv.functions, names, strict=True)
        )
        return isvgen.port(isv.with_functions(members), code)

    assert ported("sys_poll", "helper", "idle_read")[1] == ["helper", "idle_read"]
    assert ported("idle_unused", "helper", "idle_read")[0].modules_used == {"idle"}


def test_the_blob_has_a_part_for_each_module_and_program(code):
    view = isvgen.Resolver(code).view_of(["sys_poll", "disk_read", "base_exit", PROGRAM])
    packed, parts = isvgen.pack(view), []
    _, version, _, count = blob.HEADER.unpack_from(packed)
    for start in range(blob.HEADER.size + 8 * count, len(packed), blob.PART.size + 8):
        parts.append(struct.unpack_from("<I20sIII", packed, start))
    expected = [
        (1, bytes.fromhex(code.modules[m.module].build_id), 1, m.offset, m.offset + m.size)
        for m in view.functions[1:]
    ]
    assert (version, count) == (2, 1)
    assert parts == [
        *sorted(expected),
        (2, bytes.fromhex(PROGRAM[9:]) + bytes(12), 1, 0, 2**32 - 1),
    ]


def test_a_view_that_names_no_loaded_code_keeps_the_first_blob(code, tiny_kernel):
    blobs = {isvgen.pack(isvgen.named_view(each, ["sys_poll"])) for each in (code, tiny_kernel)}
    assert [each[8] for each in blobs] == [1]


def test_a_file_of_version_3_opens_and_is_written_the_same(tmp_path):
    view = isvgen.load(HERE / "version-3.isv")
    assert (view.modules_used, view.bpf_programs, view.out_of) == ({"veth"}, (PROGRAM[9:],), 100)
    isvgen.save(view, tmp_path / "again")
    assert (tmp_path / "again").read_text() == (HERE / "version-3.isv").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"module": "veth"', '"module": "vet"', "a module that the view does not list"),
        ('"text_bytes": 512', '"text_bytes": 20', "outside the module's text"),
        ('"name": "loop"', '"name": "veth"', "listed twice"),
        ("0123456789abcdef", "0123", "bpf_programs"),
    ],
)
def test_a_damaged_file_is_refused(saved, old, new, cause):
    with pytest.raises(IsvError, match=cause):
        isvgen.load(saved((HERE / "version-3.isv").read_text().replace(old, new)))


def test_a_compressed_module_reads_the_same(code, disk, tmp_path):
    (tmp_path / "disk.ko.xz").write_bytes(lzma.compress(disk.read_bytes()))
    image = KernelImage(code.path, [tmp_path])
    assert isvgen.Resolver(image).view_of(["disk_inlined"]).functions == (
        isvgen.Resolver(code).view_of(["disk_inlined"]).functions
    )


def test_a_file_that_is_no_module_of_this_kernel_is_refused_with_the_cause(code, disk, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "nothing.ko").touch()
    (tmp_path / "cut.ko").write_bytes(disk.read_bytes()[:-100])
    (tmp_path / "view.ko").write_text(json.dumps({"format": "perspective-isv"}))
    subprocess.run(["objcopy", "--only-keep-debug", disk, tmp_path / "debug.ko"], check=True)
    compile_module(tmp_path / "newer.ko", "disk", release="6.1.0")
    compile_module(tmp_path / "rebuilt.ko", "disk", "-O2")
    causes = {
        "absent.ko": "cannot read",
        "empty": "has no kernel module",
        "nothing.ko": "no whole ELF file",
        "cut.ko": "no whole ELF file",
        "view.ko": "not a kernel module for x86-64",
        "debug.ko": "debug information only",
        "newer.ko": f"is for Linux 6.1.0, not {RELEASE}",
        "rebuilt.ko": "are both the module disk",
    }
    for name, cause in causes.items():
        with pytest.raises(IsvError, match=cause):
            KernelImage(code.path, [disk, tmp_path / name])


@given(position=st.floats(0, 1, exclude_max=True), junk=st.binary(min_size=1, max_size=8))
def test_any_damage_to_a_module_gives_a_graph_or_our_error(code, disk, saved, position, junk):
    whole = disk.read_bytes()
    start = int(position * len(whole))
    try:
        image = KernelImage(code.path, [saved(whole[:start] + junk + whole[start + len(junk) :])])
        assert len(isvgen.graph_of(image).callees) == len(image.functions)
    except IsvError as error:
        assert str(error)
