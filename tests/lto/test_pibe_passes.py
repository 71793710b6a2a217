"""PIBE's passes on small modules. Sites are numbered in the order in which they are written."""

import re

import pytest

from perspective_sim.build import llvm, tools
from perspective_sim.errors import BuildError
from perspective_sim.paths import LINUX_PATCHES

PASSES = [LINUX_PATCHES / "pibe/passes"]
HEAD = """
target triple = "x86_64-unknown-linux-gnu"
@lto_passes = global [1000 x i8] zeroinitializer
@sink = global i32 0
"""


def function(name, *calls, stores=1, attributes="", linkage="", stack=0):
    """Each store costs 5. A call of `*` is an indirect one."""
    lines = [f"%variable = alloca [{stack} x i8]"] * bool(stack)
    lines += ["store volatile i32 1, ptr @sink"] * stores
    lines += [f"call void {'%pointer' if c == '*' else '@' + c}(ptr %pointer)" for c in calls]
    body = "".join(f"  {line}\n" for line in lines)
    return f"define {linkage} void @{name}(ptr %pointer) {attributes} {{\n{body}  ret void\n}}\n"


def build_of(module):
    return re.search(r"build (\w{32})", llvm.run_passes(module, ["pibe-mark"], PASSES))[1]


def calls_in(code, name):
    body = re.search(rf"(?s)define [^\n]*@{name}\(.*?\n\}}", code)[0]
    return [callee or "*" for callee in re.findall(r"call \w+ (?:@(\w+)|%\w+)\(", body)]


@pytest.fixture
def optimise(tmp_path):
    def run(functions, counts, options="", form=str.encode):
        module, profile = HEAD + "".join(functions), tmp_path / "profile"
        profile.write_bytes(form("\n".join([f"build {build_of(module)}", *counts, ""])))
        return llvm.run_passes(module, [f"pibe<profile={profile};{options}>"], PASSES)

    return run


TARGETS = [function(name, attributes="noinline") for name in "abc"]
ONE_SITE = [function("top", "*"), *TARGETS]
UNEVEN = ["9 indirect 0 b", "90 indirect 0 c", "1 indirect 0 a"]


def test_each_call_is_marked_with_its_number_and_kind():
    code = llvm.run_passes(HEAD + function("top", "top", "*"), ["pibe-mark"], PASSES)
    marked = re.findall(r"0x84, (\w+); \.long (\d+).*\n.*call void (\S+)\(", code)
    assert marked == [("0x40", "0", "@top"), ("0x80", "1", "%pointer")]


@pytest.mark.parametrize(
    ("budget", "order"), [(0, ""), (90, "c"), (90.1, "cb"), (99, "cb"), (100, "cba")]
)
def test_targets_are_promoted_hottest_first_within_the_budget(optimise, budget, order):
    code = optimise(ONE_SITE, UNEVEN, f"promote={budget}")
    assert "".join(re.findall(r"icmp eq ptr %pointer, @(\w)", code)) == order
    assert sorted(calls_in(code, "top")) == ["*", *sorted(order)]


def test_a_promoted_target_is_inlined_and_the_indirect_call_stays(optimise):
    code = optimise([function("top", "*"), function("a")], ["5 indirect 0 a"])
    assert calls_in(code, "top") == ["*"]
    assert "promoted 1 of 1 targets, with 5 of 5 calls" in code
    assert "inlined 1 sites" in code


def test_a_target_that_the_site_cannot_have_called_is_left(optimise):
    handler = "define void @handler() {\n  ret void\n}\n"
    code = optimise([function("top", "*"), handler], ["5 indirect 0 handler", "5 indirect 0 gone"])
    assert calls_in(code, "top") == ["*"]
    assert "promoted 0 of 2" in code


@pytest.mark.parametrize(("budget", "left"), [(0, "abc"), (90, "ac"), (99, "c"), (100, "")])
def test_only_calls_within_the_budget_are_inlined(optimise, budget, left):
    functions = [function("top", *"abc"), *map(function, "abc")]
    code = optimise(functions, ["9 direct 0", "90 direct 1", "1 direct 2"], f"inline={budget}")
    assert calls_in(code, "top") == list(left)


def test_a_copied_call_counts_by_its_share_of_the_callees_entries(optimise):
    functions = [function("often", "middle"), function("seldom", "middle")]
    functions += [function("middle", "leaf"), function("leaf")]
    counts = ["900 direct 0", "100 direct 1", "100 direct 2", "1000 entry middle"]
    functions += [function("coldest", "leaf")]
    # The copies count 90 and 10, and the coldest call in the budget has 50.
    code = optimise(functions, [*counts, "50 direct 3"], "inline=100")
    assert calls_in(code, "often") == []
    assert calls_in(code, "seldom") == ["leaf"]


@pytest.mark.parametrize(("stores", "left"), [(599, []), (600, ["large"])])
def test_a_callee_above_3000_stays(optimise, stores, left):
    functions = [function("top", "large"), function("large", stores=stores)]
    assert calls_in(optimise(functions, ["1 direct 0"]), "top") == left


def test_a_caller_grows_by_its_hottest_calls_until_it_is_above_12000(optimise):
    functions = [function("top", *"abcdef"), *(function(n, stores=590) for n in "abcdef")]
    code = optimise(functions, [f"{10 + site} direct {site}" for site in range(6)])
    assert calls_in(code, "top") == ["a"]
    assert "left 10 for the caller's size" in code


def test_the_lax_budget_has_no_limits_of_size(optimise):
    functions = [function("top", *"ab"), *(function(name, stores=700) for name in "ab")]
    code = optimise(functions, ["995 direct 0", "5 direct 1"], "lax=99")
    assert calls_in(code, "top") == ["b"]


@pytest.mark.parametrize(
    ("caller", "callee", "left"),
    [
        ({}, {}, []),
        ({}, {"attributes": "noinline"}, ["leaf"]),
        ({}, {"linkage": "weak"}, ["leaf"]),
        ({}, {"attributes": 'section ".sched.text"'}, ["leaf"]),
        ({"attributes": 'section ".sched.text"'}, {"attributes": 'section ".sched.text"'}, []),
        ({"attributes": 'section ".noinstr.text"'}, {}, ["leaf"]),
        ({"stack": 1024}, {"stack": 1024}, []),
        ({"stack": 1024}, {"stack": 1025}, ["leaf"]),
    ],
)
def test_the_kernels_rules_hold_whatever_the_budget(optimise, caller, callee, left):
    functions = [function("top", "leaf", **caller), function("leaf", **callee)]
    assert calls_in(optimise(functions, ["1 direct 0"], "lax=100"), "top") == left


def test_recursion_ends(optimise):
    functions = [function("top", "a"), function("a", "b"), function("b", "a")]
    code = optimise(functions, ["9 direct 0", "9 direct 1", "9 direct 2"], "lax=100")
    assert len(calls_in(code, "top")) == 1


def test_a_static_function_goes_with_its_last_call(optimise):
    functions = [function("top", "a", "b"), function("a", linkage="internal"), function("b")]
    code = optimise(functions, ["1 direct 0", "1 direct 1"])
    assert re.findall(r"define .*@(\w+)\(", code) == ["top", "b"]


def test_the_optimised_program_computes_the_same(optimise):
    program = """
define i32 @double(i32 %x) { %y = mul i32 %x, 2  ret i32 %y }
define i32 @next(i32 %x) { %y = add i32 %x, 1  ret i32 %y }
define i32 @square(i32 %x) { %y = mul i32 %x, %x  ret i32 %y }
define i32 @apply(ptr %f, i32 %x) noinline { %y = call i32 %f(i32 %x)  ret i32 %y }
define i32 @main() {
  %a = call i32 @apply(ptr @double, i32 3)
  %b = call i32 @apply(ptr @next, i32 %a)
  %c = call i32 @apply(ptr @square, i32 %b)
  ret i32 %c
}
"""
    code = optimise([program], ["5 indirect 0 double", "3 indirect 0 next"])
    assert "inlined 2 sites" in code
    with pytest.raises(BuildError, match="status 49:"):
        tools.run(llvm.program("lli"), stdin=code)


def test_another_builds_profile_is_refused(tmp_path):
    (tmp_path / "profile").write_text(f"build {build_of(HEAD + function('top', '*'))}\n")
    with pytest.raises(BuildError, match="is the profile of another build"):
        llvm.run_passes(
            HEAD + function("top", "top"), [f"pibe<profile={tmp_path}/profile>"], PASSES
        )


@pytest.mark.parametrize(
    "line",
    ["1 direct 0", "1 indirect 9 a", "-1 indirect 0 a", "0 indirect 0 a", "1 indirect 0", "\0"],
)
def test_a_damaged_profile_is_refused_with_its_line(optimise, line):
    with pytest.raises(BuildError, match="line 3: this is no count"):
        optimise(ONE_SITE, ["1 entry top", line])


def test_a_profile_reads_the_same_as_an_editor_saves_it(optimise):
    def resaved(text):
        return text.replace(" ", "\t").replace("\n", " \r\n  \r\n").encode("utf-8-sig")

    assert optimise(ONE_SITE, UNEVEN, form=resaved) == optimise(ONE_SITE, UNEVEN)


@pytest.mark.parametrize("option", ["inline=101", "promote=many", "lax=nan", "stack=-1"])
def test_a_number_out_of_range_is_refused(optimise, option):
    with pytest.raises(BuildError, match="want a number from 0 to"):
        optimise(ONE_SITE, UNEVEN, option)
