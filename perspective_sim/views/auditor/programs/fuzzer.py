"""Chooses the next program by what the ones before it have reached. A seed decides all of it."""

import errno
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from boltons.iterutils import split

from perspective_sim.views.auditor.programs.descriptions import Recipe
from perspective_sim.views.auditor.programs.feed import Programs, Tally
from perspective_sim.views.auditor.programs.generator import Generator, is_a
from perspective_sim.views.auditor.programs.program import Call, Program

CALLS = 96  # in a program, or a few more: enough that starting its process costs little
MOST_PIECE_CALLS = 24  # beyond which it gets no followers
MOST_KEPT_CALLS = 64
MOST_FOLLOWERS = 6
VARIED_SHARE = 0.35
MEMORY = 0.8  # of a Promise, from one call to the next
MOST_NEWS = 30  # that one call is credited with
LEAST_NEWS = 0.1  # so that no call is given up
OVERHEAD = 4000  # of drawing and making a call, as so many instructions
CLOSE_ALL = Call("close_range", (3, 2**32 - 1, 0))  # after each piece, whatever calls are allowed


@dataclass
class Promise:
    """What a call has brought and cost of late. It starts high, so that each is soon tried."""

    news: float = MOST_NEWS
    instructions: float = 0
    outside: float = 0  # the share of them that was not in the view
    least: float = LEAST_NEWS

    def learn(self, tally: Tally) -> None:
        def blend(old: float, new: float) -> float:
            return MEMORY * old + (1 - MEMORY) * new

        self.news = blend(self.news if tally.news else self.news / 2, min(tally.news, MOST_NEWS))
        if tally.error == errno.ENOSYS:  # which a call that exists may give too, for some arguments
            self.news, self.least = self.news / 4, self.least / 2
        elif tally.error == 0:
            self.least = LEAST_NEWS
        self.instructions = blend(self.instructions, tally.instructions)
        self.outside = blend(self.outside, 1 - (tally.inside + 1) / (tally.instructions + 1))

    @property
    def weight(self) -> float:
        news = self.news + max(self.least, LEAST_NEWS / 100)
        return news * (1 - self.outside) / (self.instructions + OVERHEAD)


class Fuzzer:
    """`corpus` gets the pieces of each program that reached something new."""

    def __init__(self, allowed: Collection[str], wanted: Collection[str]) -> None:
        """Calls that are only `allowed` make resources for those that are `wanted`."""
        self.corpus: list[Program] = []
        self._allowed, self._wanted = frozenset(allowed), frozenset(wanted)
        self._promises = defaultdict[str, Promise](Promise)  # these two by a call's name
        self._kept = defaultdict[str, list[Program]](list)
        self._taking: dict[str, list[str]] = {}  # by a kind of resource

    def _learn(self, pieces: Sequence[Program], tallies: Sequence[Tally], end: Program) -> None:
        """Each piece was followed by `end`."""
        rest, useful = iter(tallies), list[Call]()
        for piece in pieces:
            longest: Program = ()
            for length, (call, tally) in enumerate(zip(piece + end, rest, strict=False), 1):
                self._promises[call.name].learn(tally)
                if not tally.news:
                    continue
                longest = piece[:length]
                # One that never returned would take the rest of a program with it.
                if length <= len(piece) and tally.error >= 0 and call.system_call in self._wanted:
                    self._kept[call.name].append(longest[-MOST_KEPT_CALLS:])
            useful += longest + end if longest else ()
        if useful:
            self.corpus.append(tuple(useful))

    def _weight(self, recipe: Recipe) -> float:
        promises = [self._promises[call.name] for call in recipe]
        return sum(each.weight for each in promises) / len(promises)

    def _pieces(self, generator: Generator, recipes: dict[str, Recipe]) -> Iterator[Program]:
        chance = generator.chance
        weights = {name: self._promises[name].weight for name in self._kept}
        weights |= {name: self._weight(recipe) for name, recipe in recipes.items()}
        names, totals, calls = list(weights), list(accumulate(weights.values())), 0
        while calls < CALLS:
            [name] = chance.choices(names, cum_weights=totals)
            if name in self._kept and (name not in recipes or chance.random() < VARIED_SHARE):
                generator.vary(chance.choice(self._kept[name]))
            else:
                generator.begin()
                generator.add(recipes[name])
            kinds = generator.kinds()
            takers = [n for kind in dict.fromkeys(kinds) for n in self._takers(kind, recipes)]
            if takers and len(generator.calls) < MOST_PIECE_CALLS:
                count = chance.randint(1, MOST_FOLLOWERS)
                for each in chance.choices(takers, [weights[n] for n in takers], k=count):
                    generator.add(recipes[each])
            calls += len(generator.calls)
            yield tuple(generator.calls)

    def _takers(self, kind: str, recipes: dict[str, Recipe]) -> list[str]:
        if kind not in self._taking:
            self._taking[kind] = [
                name
                for name, recipe in recipes.items()
                if any(is_a(kind, wanted) for wanted in recipe[0].needs[:1])
            ]
        return self._taking[kind]

    def replay(self, programs: Sequence[Program]) -> Programs:
        for program in programs:
            tallies = yield program
            if program[-1] == CLOSE_ALL:  # one of ours
                pieces = split(program[:-1], CLOSE_ALL)
                self._learn(list(map(tuple, pieces)), tallies, (CLOSE_ALL,))
            else:
                self._learn([program], tallies, ())

    def fuzz(self, seed: int, count: int, files: Sequence[str]) -> Programs:
        generator = Generator(Random(seed), self._allowed, files)
        recipes = {r[-1].name: r for r in generator.recipes if r[-1].system_call in self._wanted}
        for _ in range(count):
            pieces = list(self._pieces(generator, recipes))
            tallies = yield tuple(call for piece in pieces for call in (*piece, CLOSE_ALL))
            self._learn(pieces, tallies, (CLOSE_ALL,))
