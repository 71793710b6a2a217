"""The programs that a seed draws, with made-up feedback. Nothing here runs them."""

import struct
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from isvgen import syscalls
from perspective_sim.views.auditor.programs import corpus, writing
from perspective_sim.views.auditor.programs.encoding import encode
from perspective_sim.views.auditor.programs.feed import Tally
from perspective_sim.views.auditor.programs.fuzzer import Fuzzer
from perspective_sim.views.auditor.programs.generator import Generator
from perspective_sim.views.auditor.programs.program import Call, Result

EVERY = list(syscalls.NUMBERS)
FILES = ["r /proc/self/status", "w /proc/sys/net/x", "d /sys"]
FEW = ["getrlimit", "clock_getres", "getpriority"]


def old_news(call):
    return Tally(news=0, instructions=1000, inside=1000, error=0)


def drawn(programs, tally):
    found = [next(programs)]
    with suppress(StopIteration):
        while True:
            found.append(programs.send(list(map(tally, found[-1]))))
    return found


def shares(tally):
    programs = drawn(Fuzzer(FEW, FEW).fuzz(1, 20, FILES), tally)[10:]
    return Counter(call.system_call for program in programs for call in program)


@pytest.fixture
def generator():
    return Generator(Random(1), EVERY, FILES)


def test_every_description_gives_calls_whose_resources_are_made_first(generator):
    for recipe in generator.recipes * 3:
        generator.begin()
        generator.add(recipe, is_strict=True)
        made = set()
        for call in generator.calls:
            used = {each.name for each in call.arguments if isinstance(each, Result)}
            assert used <= made, call
            made.update(call.makes())
        assert encode(tuple(generator.calls))
        for kind in (kind for described in recipe for kind in described.needs):
            assert isinstance(generator.resource(kind), Result), f"nothing makes {kind}"


def test_the_lengths_of_netlink_messages_and_their_attributes_add_up(generator):
    messages = []
    for recipe in generator.recipes * 5:
        if recipe[0].system_call == "sendto" and "fd.socket.netlink.generic" in recipe[0].needs:
            generator.add(recipe, is_strict=True)
            _, pointer, size, *_ = generator.calls[-1].arguments
            messages.append((pointer.parts[0], size))
    assert len(messages) == 10
    for data, size in messages:
        assert struct.unpack_from("<I", data)[0] == size == len(data)
        at = 20
        while at < size:
            at += max(struct.unpack_from("<H", data, at)[0], 4) + 3 & ~3
        assert at == size


def test_a_seed_decides_the_programs_and_their_corpus_reads_back_the_same(tmp_path):
    def fuzz(seed):
        fuzzer = Fuzzer(EVERY, EVERY)
        drawn(fuzzer.fuzz(seed, 15, FILES), lambda call: old_news(call)._replace(news=1))
        return fuzzer.corpus

    kept = fuzz(1)
    assert len(kept) == 15
    assert fuzz(1) == kept != fuzz(2)
    (tmp_path / "corpus.txt").write_text(writing.file_of(map(writing.lines_of, kept)))
    again = corpus.read([tmp_path], EVERY)
    assert list(map(encode, again.programs)) == list(map(encode, kept))
    assert not list(again.notes())


def test_calls_that_reach_something_new_are_drawn_more():
    even = shares(old_news)
    assert max(even[name] for name in FEW) < 2 * min(even[name] for name in FEW)
    fed = shares(lambda call: old_news(call)._replace(news=call.system_call == "getrlimit"))
    assert fed["getrlimit"] > 5 * fed["getpriority"] > 0


def test_calls_that_work_outside_the_view_are_drawn_less():
    fed = shares(lambda call: old_news(call)._replace(inside=1000 * (call.system_call != FEW[0])))
    assert fed[FEW[0]] < fed[FEW[1]] / 10


def test_only_a_program_that_reached_something_is_kept_and_then_varied():
    useful, idle = (Call("getrlimit$theirs", (0x1234, 0x5678)),), (Call("getrlimit$idle", (1, 2)),)
    fuzzer = Fuzzer(FEW, FEW)
    drawn(fuzzer.replay([useful, idle]), lambda c: old_news(c)._replace(news=c in useful))
    assert fuzzer.corpus == [useful]
    calls = [call for program in drawn(fuzzer.fuzz(1, 2, FILES), old_news) for call in program]
    varied = {call.arguments for call in calls if call.name == useful[0].name}
    assert len(varied) > 3
    assert all(first == 0x1234 or second == 0x5678 for first, second in varied)
    assert idle[0].name not in {call.name for call in calls}
