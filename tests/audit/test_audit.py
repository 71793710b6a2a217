"""The audit, on planted gadgets and on real sites that have lost their masks."""

import json
import shlex
from pathlib import Path

import pytest

import isvgen
from perspective_sim.cli.main import main
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.supervisor import Watch
from perspective_sim.kernels import kernel_of
from perspective_sim.results import metrics, record
from perspective_sim.views.auditor import drivers, runner, session
from perspective_sim.views.auditor.programs import corpus
from perspective_sim.views.auditor.report import AuditReport

pytestmark = pytest.mark.guest

CHECKED = {"bounds", "bounds_first", "bounds_split", "bounds_rmw", "type_confusion"}
CALLS = ("--syscall", "close,prlimit64,clock_getres,read", "--programs", "10")
SAMPLE = Path(__file__).with_name("programs.syz")
# Each has an array_index_nospec() behind its bounds check.
MASKED_SITES = {"pick_file": "fs/file.c", "do_prlimit": "kernel/sys.c"}
MASKED_SITES |= {"clockid_to_kclock": "kernel/time/posix-timers.c"}


def audit(out, *arguments, status=0):
    assert main(["audit", *map(str, arguments), "--out", str(out)]) == status
    return AuditReport.load(out)


@pytest.fixture(scope="module")
def unmasked(tmp_path_factory):
    path = tmp_path_factory.mktemp("scheme") / "unmasked.toml"
    path.write_text('extends = "perspective"\nkernel_fragments = ["test", "unmasked"]\n')
    return path


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture(scope="module")
def report(out):
    return audit(out, "--seed", "1", *CALLS)


@pytest.fixture(scope="module")
def sample_out(tmp_path_factory):
    out = tmp_path_factory.mktemp("sample")
    audit(out, "--corpus", SAMPLE)
    return out


def functions_run(target, driver):
    code = session.run(target, driver, Watch(600)).code
    return {function.name for function in filter(None, map(target.image.function_at, code))}


@pytest.fixture(scope="module")
def target():
    scheme = load_scheme("perspective")
    return session.Target(kernel_of(scheme), scheme.kernel_options, load_machine(), ranks=True)


def bypassed_checks(report):
    """The masked sites whose own check leads straight to a load at the user's index."""

    def functions(site):
        return {frame.function for frame in site.frames}

    steered = [f for f in report.findings if f.steered and f.kind == "mds"]
    return {
        name: frame.file
        for finding in steered
        for frame in finding.branch.frames
        if (name := frame.function) in MASKED_SITES and name in functions(finding.load)
    }


def test_every_checked_gadget_is_found_and_no_masked_or_fenced_twin(unmasked, tmp_path):
    found = audit(tmp_path, "--scheme", unmasked, "--workload", Path(__file__).parent / "aim")
    planted = {(f.load.symbol.partition("+")[0], f.kind) for f in found.findings}
    planted = {pair for pair in planted if pair[0].startswith("gadget_")}
    assert planted == {(f"gadget_{name}", kind) for name in CHECKED for kind in ("mds", "cache")}
    for finding in found.findings:
        if finding.load.symbol.startswith("gadget_"):
            assert (finding.bits, finding.confirmed) == (64, True), finding.load.symbol


def test_real_sites_are_found_once_their_masks_are_gone(unmasked, report, tmp_path):
    assert bypassed_checks(report) == {}
    exposed = audit(tmp_path, "--scheme", unmasked, "--seed", "1", *CALLS)
    assert bypassed_checks(exposed) == MASKED_SITES


def test_findings_come_by_their_bits_and_none_without_any_is_confirmed(report):
    bits = [finding.bits for finding in report.findings]
    assert bits == sorted(bits, reverse=True)
    assert bits[0] > bits[-1]
    assert not [f for f in report.findings if f.confirmed and not f.bits]


def test_syzkallers_program_runs_with_its_resources(sample_out, target):
    report = AuditReport.load(sample_out)
    [(name, effort)] = report.drivers.items()
    assert (name, effort.calls.made, effort.calls.succeeded) == ("corpus", 15, 14)
    assert "syz_usb_disconnect" in report.notes[0]
    ran = functions_run(
        target, drivers.of_corpus(corpus.read([SAMPLE], target.system_calls).programs)
    )
    assert {"tcp_set_congestion_control", "tcp4_seq_show", "inet_dump_ifaddr"} <= ran
    assert len(ran) == report.covered.functions
    assert "tty_ioctl" not in ran


def test_a_seed_reaches_options_ioctls_netlink_and_mounts(target):
    ran = functions_run(target, drivers.of_seed(1, target.system_calls, 12))
    corners = {"do_ip_setsockopt", "do_tcp_setsockopt", "tty_ioctl", "devinet_ioctl"}
    assert corners | {"rtnetlink_rcv_msg", "genl_rcv_msg", "vfs_create_mount"} <= ran


def test_a_seed_gives_the_same_audit_again_and_its_corpus_reaches_as_far(
    report, out, tmp_path, monkeypatch
):
    kept = audit(tmp_path / "kept", "--corpus", out)
    assert kept.covered.functions > 0.9 * report.covered.functions

    def uncached(kind, inputs, make, doing):
        make(tmp_path)
        return tmp_path

    monkeypatch.setattr(session, "cached", uncached)
    again = audit(tmp_path / "again", "--seed", "1", *CALLS)
    assert (again.findings, again.covered) == (report.findings, report.covered)
    assert (tmp_path / "again/corpus.txt").read_text() == (out / "corpus.txt").read_text()


def test_a_finding_has_a_command_that_replays_it(report, capsys):
    finding = report.findings[-1]
    assert main([*shlex.split(finding.replay)[1:], "--json"]) == 0
    lines = json.loads(capsys.readouterr().out)
    assert (lines[0]["symbol"], lines[0]["role"]) == (finding.branch.symbol, "mispredicted")
    assert lines[0]["instruction"].startswith("j")
    assert lines[-1]["symbol"] == finding.transmitter.symbol
    assert main([*shlex.split(finding.replay)[1:-1], "0123"]) == 1


def test_sarif_has_each_finding_with_its_line(report, out):
    [run] = json.loads((out / "audit.sarif").read_text())["runs"]
    assert [result["ruleId"] for result in run["results"]] == [f.kind for f in report.findings]
    place, frame = run["results"][0]["locations"][0], report.findings[0].load.frames[0]
    assert place["physicalLocation"]["artifactLocation"]["uri"] == frame.file
    assert place["physicalLocation"]["region"]["startLine"] == frame.line > 0


@pytest.mark.parametrize("whole", [[], ["--whole-functions"]], ids=["loads", "functions"])
def test_an_audit_of_the_pruned_view_finds_nothing_more(sample_out, kernel_image, tmp_path, whole):
    report, view = AuditReport.load(sample_out), str(tmp_path / "view")
    assert report.findings
    isvgen.save(isvgen.full_view(kernel_image), tmp_path / "view")
    assert main(["isv", "prune", view, "--gadgets", str(sample_out), "-o", view, *whole]) == 0
    bounded = audit(tmp_path, "--isv", view, "--corpus", SAMPLE)
    assert not bounded.findings
    forced, everywhere = (each.drivers["corpus"].wrong_paths for each in (bounded, report))
    assert forced > 0
    assert (forced < everywhere) == bool(whole)


def test_an_interrupted_audit_keeps_what_it_has_and_goes_on_from_there(
    report, tmp_path, monkeypatch
):
    def interrupted(target, driver, watch, run=session.run):
        if driver.name == "seed-2":
            raise KeyboardInterrupt
        return run(target, driver, watch)

    arguments = ("--seed", "1,2", "--jobs", "1", *CALLS)
    with monkeypatch.context() as patch:
        patch.setattr(session, "run", interrupted)
        partial = audit(tmp_path, *arguments, status=130)
    assert (partial.unfinished, partial.findings) == (["seed-2"], report.findings)
    whole = audit(tmp_path, *arguments)
    assert not whole.unfinished
    assert whole.drivers["seed-1"].host_seconds == report.drivers["seed-1"].host_seconds

    with monkeypatch.context() as patch:
        patch.setattr(session, "run", interrupted)
        assert audit(tmp_path, "--seed", "2", *CALLS, status=130) == whole
    [attempt] = (tmp_path / ".unfinished").iterdir()
    assert AuditReport.load(attempt).unfinished == ["seed-2"]


def test_the_pruned_scheme_holds_what_the_audit_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "usual_drivers", lambda _: [drivers.of_seed(1, ["poll"], 10)])
    schemes = ("perspective", "perspective++")
    arguments = ["--scheme", ",".join(schemes), "--test", "poll-10", "--out", str(tmp_path)]
    assert main(["run", "lebench", "--boots", "1", *arguments]) == 0
    plain, pruned = (metrics.of_scheme(record.load(tmp_path), s)["all"] for s in schemes)
    assert pruned["holds_isv_outside_pki"] > plain.get("holds_isv_outside_pki", 0) + 1
