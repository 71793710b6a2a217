"""The leak fuzzer's programs, secrets, files and verdicts, with no guest."""

import json
import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perspective_sim.cli.main import main
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.paths import LINUX_PATCHES, ROOT
from perspective_sim.studies.fuzz import layout, saved
from perspective_sim.studies.fuzz import program as ir
from perspective_sim.studies.fuzz.functions import code_of_functions
from perspective_sim.studies.fuzz.generator import generate
from perspective_sim.studies.fuzz.listing import listing
from perspective_sim.studies.fuzz.minimise import minimise
from perspective_sim.studies.fuzz.report import Finding, Fuzzing, Search, Tally
from perspective_sim.studies.fuzz.secrecy import REGISTER, promised, secrets_of
from perspective_sim.studies.leaks.differences import Difference
from resaving import each_way

PAGE, CELL = 9, 18
READ = ir.Read(by="mov", cell=CELL, into=0)
SEND = ir.Send(by="load", source=0, stride="line")
OVERWRITE = ir.Write(by="mov", cell=CELL, source=1, delay=2)
OWN, TRUST = ir.Give(first=PAGE, count=1, view=1), ir.Trust(function=0, view=1, trusted=True)
LEAK = {"tlb": Difference(first="page 1", second="page 2")}


def guarded(*body):
    return ir.If(bit=0, delay=2, taken=False, body=body)


def program(threats, function=None, steps=(), bits=0):
    return ir.Program(
        threats=threats.split(),
        functions=[function or [guarded(READ, SEND)], [], [], []],
        steps=[ir.Switch(view=1), *steps, ir.Run(function=0, bits=bits)],
    )


def secrets(*arguments, **keywords):
    return [
        cell for cells in secrets_of(program(*arguments, **keywords)).values() for cell in cells
    ]


@pytest.mark.parametrize(
    ("steps", "threat"),
    [
        ([], "active"),
        ([TRUST], "active"),
        ([OWN], "passive"),
        ([OWN, TRUST], "trusted"),
        ([TRUST, ir.Switch(view=1, local=PAGE)], "trusted"),
        ([OWN, TRUST, ir.Give(first=PAGE - 1, count=2, view=2)], "active"),
        ([OWN, TRUST, ir.Trust(function=0, view=1, trusted=False)], "passive"),
        ([OWN, TRUST, ir.Switch(view=2)], "active"),
        ([ir.Switch(view=0, local=PAGE)], "active"),
    ],
)
def test_the_views_at_a_call_decide_which_threat_makes_a_word_secret(steps, threat):
    assert [each for each in ir.THREATS if secrets(each, steps=steps)] == [threat]


def test_what_the_real_path_reads_is_no_secret():
    assert (secrets("active", bits=0), secrets("active", bits=1)) == ([CELL], [])
    assert secrets("active", [OVERWRITE, READ]) == []
    assert secrets("active bypass", [OVERWRITE, READ]) == [CELL]
    assert secrets("active bypass", [READ, OVERWRITE, READ]) == []


@pytest.mark.parametrize(
    ("threat", "operation", "secret"),
    [
        ("register", ir.Send(by="load", source=None, stride="line"), REGISTER),
        ("store", ir.Send(by="store", source=0, stride="page"), CELL),
        ("branch", ir.IfOdd(source=0, body=[]), CELL),
    ],
)
def test_a_way_of_leaking_counts_only_under_its_threat(threat, operation, secret):
    function = [guarded(READ, operation)]
    assert secret in secrets(f"active passive {threat}", function)
    assert secret not in secrets("active passive", function)


@pytest.mark.parametrize(
    ("name", "threats"),
    [
        ("perspective", "active passive register store bypass branch"),
        ("perspective-weak", "active passive register branch"),
        ("fence", "active passive trusted register branch"),
        ("stt", "active passive trusted branch"),
        ("ward", "active register store bypass branch"),
        ("lto-all", ""),
        ("spot", ""),
        ("unsafe", ""),
    ],
)
def test_threats_follow_a_schemes_promises(name, threats):
    scheme = load_scheme(name)
    assert promised(scheme, scheme.machine(load_machine()).hardware) == threats.split()


def test_the_seed_and_the_number_decide_a_case():
    cases = [
        generate(seed, number, ir.THREATS) for seed, number in ((1, 2), (1, 2), (1, 3), (2, 2))
    ]
    assert [case == cases[0] for case in cases] == [True, True, False, False]


@given(st.integers(0, 10**6), st.sets(st.sampled_from(ir.THREATS)), st.booleans())
def test_every_case_has_a_secret_and_can_be_printed(number, threats, active):
    case = generate(0, number, sorted({"active" if active else "passive", *threats}))
    text = listing(case, {})
    assert "a secret in" in text
    assert "(bad)" not in text


def test_the_longest_function_fits():
    call = ir.Call(bit=0, delay=ir.MOST_DELAY, if_set=1, if_clear=2)
    for operation in (call, ir.Return(delay=ir.MOST_DELAY, body=[])):
        longest = code_of_functions(program("active", [operation] * ir.MOST_OPERATIONS))[0]
        assert layout.FUNCTION_BYTES // 2 < len(longest) < layout.FUNCTION_BYTES - 3


def test_the_kernel_maps_the_sandbox_where_its_programs_expect():
    header = (LINUX_PATCHES / "src/include/uapi/linux/perspective_test.h").read_text()
    assert f"SANDBOX_ADDRESS\t{layout.BASE:#x}UL" in header


def test_minimising_keeps_just_what_the_leak_needs():
    def judge(programs):
        """It takes a send, and either of two waits."""
        return [
            LEAK if SEND in ir.every(p.functions[0]) and len(p.steps) > 1 else {} for p in programs
        ]

    noisy = [OVERWRITE, guarded(guarded(OVERWRITE, READ), SEND, SEND)]
    large = program("active passive store", noisy, [ir.Wait(loads=1), ir.Wait(loads=2)])
    small, seen = minimise(large, LEAK, judge)
    assert (small.threats, len(small.steps), seen) == (["active"], 2, LEAK)
    assert sorted(each.do for each in ir.every(small.functions[0])) == ["if", "read", "send"]


def test_a_listing_has_the_steps_the_assembly_and_the_first_difference():
    lines = [" ".join(line.split()) for line in listing(program("active"), LEAK).splitlines()]
    assert "# call f0 with %r12 = 0b0000 and a secret in the first word of page 9" in lines
    assert any(line.endswith("(%r13),%r8 # the first word of page 9") for line in lines)
    assert lines[-3:] == ["# first difference in tlb:", "# page 1", "# page 2"]


@each_way
def test_a_saved_case_reads_back_however_it_was_saved_again(tmp_path, resave):
    case, path = generate(0, 1, ir.THREATS), tmp_path / "case.json"
    saved.save(case, path)
    path.write_bytes(resave(path.read_text()))
    assert saved.load(path) == case


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "perspective-isv"}, "not a perspective-leak-case file"),
        ({"threats": []}, "no call has a secret"),
        ({"steps": [{"do": "jump"}]}, "'jump'"),
        ({"steps": [{"do": "touch", "page": 24}]}, "less than 24"),
        ({"steps": [{"do": "wait", "loads": 1}] * 41}, "at most 40"),
        ({"functions": [[READ.model_dump()] * 17, [], [], []]}, "more than 16 operations"),
        ({"functions": [[READ.model_dump() | {"by": "split"}], [], [], []]}, "odd cell"),
        (
            {
                "functions": [
                    [],
                    [{"do": "call", "bit": 0, "delay": 0, "if_set": 1, "if_clear": 2}],
                    [],
                    [],
                ]
            },
            "function 1 may call only those after it",
        ),
        ({"padding": " " * saved.MAX_BYTES}, "limit"),
    ],
)
def test_a_bad_case_is_refused_with_its_cause(tmp_path, capsys, change, cause):
    saved.save(program("active"), path := tmp_path / "case.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert main(["leak-test", "--case", str(path), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("leak-fuzz --threat activ", "did you mean 'active'"),
        ("leak-fuzz --threat store", "must include active or passive"),
        ("leak-fuzz --scheme control-open", "bring their own views"),
        ("leak-fuzz --cases 1000000000", "limits"),
        ("leak-test --case store,case-1.json", "store is a planted case"),
    ],
)
def test_refusals(arguments, cause, capsys, tmp_path):
    assert main([*arguments.split(), "--out", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("control_leaks", "threats", "seen", "error", "problem"),
    [
        (5, None, {}, None, None),
        (0, None, {}, None, "proves nothing"),
        (5, None, {}, "the guest panicked", "mine failed: the guest panicked"),
        (5, "active", LEAK, None, "case-7 leaks under mine, which promises to stop it"),
        (5, "active bypass", LEAK, None, None),
        (5, "active bypass", {}, None, "not when it ran again"),
    ],
)
def test_verdicts(tmp_path, control_leaks, threats, seen, error, problem):
    findings = [Finding(number=7, program=program(threats), differences=seen)] if threats else []
    control, tally = (Tally(cases=9, leaks=n, seconds=1) for n in (control_leaks, len(findings)))
    Fuzzing(
        engine="qemu",
        engine_version="",
        machine={},
        seed=0,
        threats=["active", "bypass"],
        promised=["active"],
        scheme="mine",
        control="unsafe",
        schemes={
            "unsafe": Search(definition={}, key="", tally=control),
            "mine": Search(definition={}, key="", tally=tally, findings=findings, error=error),
        },
    ).save(tmp_path)
    assert [problem in text for text in Fuzzing.load(tmp_path).problems()] == [True] * bool(problem)


def test_every_broken_rule_still_applies():
    rules = runpy.run_path(str(ROOT / "benchmarks/broken_rules.py"))["RULES"]
    assert len(rules) >= 12
    for rule in rules.values():
        assert rule.source() != (ROOT / rule.file).read_text()
