"""Answer for a whole panel: split it into independent parts, and give each to its solver."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise, product
from typing import Any

import numpy as np

from bayesgraph.dynamic.frontier import Frontier
from bayesgraph.dynamic.frontier_kernels import FLOATS, LOGS
from bayesgraph.dynamic.kalman import Kalman
from bayesgraph.dynamic.panel import KNOWN, NO_RULE, WANTED, WEIGHED, Panel
from bayesgraph.dynamic.step_answers import Answers
from bayesgraph.dynamic.two_passes import Belief, Part, TwoPasses, Unsuited
from bayesgraph.errors import ImpossibleEvidenceError, listing, warn
from bayesgraph.runtime.arguments import generator
from bayesgraph.runtime.progress import Progress
from bayesgraph.runtime.threads import row_blocks

_ONLINE = 256  # steps that an online filter's particles are counted for
_BLOCK_STEPS = 1 << 15


class Following:
    """A panel's cells in their roles, and its parts. EM keeps one from round to round.

    `asked` is that of `Panel.roles`. The steps before `begin` have left the `beliefs`.
    """

    def __init__(
        self,
        panel: Panel,
        asked: Mapping[int, Any] = {},
        begin: int = 0,
        beliefs: Sequence[Belief] = (),
    ) -> None:
        self.panel, self.begin, self._programs = panel, begin, dict[Any, Any]()
        self.roles, joined = panel.roles(asked)
        groups = {v: {v} for v in np.flatnonzero(self.roles.max(1, initial=-9) >= WEIGHED).tolist()}
        ties = [*joined.tolist(), *([v for v, _ in own.slots] for own in beliefs)]
        for tie in ties:
            whole = max((groups[v] for v in tie), key=len)
            for v in [v for u in tie if groups[u] is not whole for v in groups[u]]:
                whole.add(v)
                groups[v] = whole
        self.parts = [
            Part(
                panel, self.roles, sorted(own), begin, [b for b in beliefs if b.slots[0][0] in own]
            )
            for own in {id(own): own for own in groups.values()}.values()
        ]

    def answer(
        self,
        answers: Answers,
        smooth: bool,
        particles: int | None = None,
        seed: Any = 0,
        parts: Sequence[Part] | None = None,
    ) -> list[Belief]:
        """Fill in all the answers: exactly if that can be done, unless there are `particles`.

        Given some `parts`, deal with those alone.
        """
        if parts is None:
            self.weigh_the_rest(answers)
        beliefs, random = [], None
        for part in self.parts if parts is None else parts:
            if particles or (found := self.exactly(part, answers, smooth)) is None:
                from bayesgraph.dynamic.particles import follow

                random = random or generator(seed)
                stretches = [part] if particles else self._from_exact_starts(part, answers)
                runs = len(stretches) * (_ONLINE if self.begin else 1)
                with Progress("Following sequences", len(stretches)) as bar:
                    for own in stretches:
                        found = follow(own, answers, smooth, particles, random, runs)
                        bar.advance()
            beliefs += found or []
        return beliefs

    def _from_exact_starts(self, part: Part, answers: Answers) -> list[Part]:
        """Return a forecast's part by sequence, each from after its past if that can be solved.

        Particles then need only simulate. A regime's past is often exact, and its future is not.
        The past begins at the last step that no live cell crosses, as none before it can matter.
        """
        if answers.steps is None or not (self.roles[part.members] == WEIGHED).any():
            return [part]
        steps, found = np.arange(self.panel.size), []
        read = np.maximum.accumulate(steps + self.roles[part.members].max(axis=0))
        cuts = np.maximum.accumulate(np.where(np.append(-1, read[:-1]) < steps, steps, 0))
        for start, end in pairwise(self.panel.sequences.starts.tolist()):
            now = start + int(answers.steps[start:end].argmax())
            panel, cut = self.panel.stretch(start, now), int(cuts[now])
            past, heard = (
                Part(panel, self.roles[:, start:now], part.members, cut - start),
                Answers(panel),
            )
            beliefs = self.exactly(past, heard, False, {}) if now > cut else None
            if heard.impossible < now - start:
                answers.impossible = min(answers.impossible, start + heard.impossible)
            else:
                begin = cut if beliefs is None else now
                found.append(replace(part, begin=begin, beliefs=beliefs or (), end=end))
        return found

    def exactly(
        self, part: Part, answers: Answers, smooth: bool, programs: Any = None
    ) -> list[Belief] | None:
        """Solve a part by the first solver that suits it, or return None."""
        programs = self._programs if programs is None else programs
        solvers: list[Callable[[], TwoPasses]] = [
            lambda: Frontier(part, answers, FLOATS, programs),
            lambda: Frontier(part, answers, LOGS, programs),
            lambda: Kalman(part, answers),
        ]
        for solver in solvers:
            before = answers.saved()
            with suppress(Unsuited):
                return solver().run(smooth)
            vars(answers).update(before)
        return None

    def cells(self, v: int, role: int) -> Iterator[np.ndarray]:
        """Yield the steps at which a variable has a role, a block at a time."""
        for block in row_blocks(self.panel.size, _BLOCK_STEPS):
            mask = self.roles[v, block] == role
            mask[: max(self.begin - block.start, 0)] = False
            if mask.any():
                yield np.flatnonzero(mask) + block.start

    def weigh_the_rest(self, answers: Answers) -> None:
        """Deal with the cells that need no solver."""
        panel, rules = self.panel, self.panel.line.rules
        self.weigh_slopes(answers, KNOWN, WEIGHED)
        for v in range(len(self.roles)):
            for steps in self.cells(v, KNOWN):
                for r, own in panel.by_rule(v, steps):
                    answers.weigh(own, rules[r].log_densities(panel.family(rules[r], own)))
        for v in answers.tables:
            for steps in chain(self.cells(v, KNOWN), self.cells(v, WEIGHED)):
                answers.certain(v, steps)
            for steps in self.cells(v, WANTED):
                for r, own in panel.by_rule(v, steps):
                    answers.mixture(v, own, rules[r].law(panel.family(rules[r], own)[:-1]))

    def weigh_slopes(self, answers: Answers, *roles: int) -> None:
        """Turn the densities of some cells from their working scales into their own units."""
        for (v, variable), role in product(enumerate(self.panel.line.variables), roles):
            if transform := variable.transform:
                for steps in self.cells(v, role):
                    own = steps[self.panel.rules[v, steps] != NO_RULE]
                    answers.weigh(own, transform.log_slope(self.panel.columns[v][own]))


def impossible_step(answers: Answers) -> ImpossibleEvidenceError | None:
    """Return the error for the first step that cannot follow those before it, if there is one."""
    panel, step = answers.panel, answers.impossible
    if step == panel.size:
        return None
    shown = {
        own.name: own.states[column[step]] if own.states else f"{column[step]:g}"
        for v, (own, column) in enumerate(zip(answers.variables, panel.columns, strict=True))
        if panel.known(v, step)
    }
    return ImpossibleEvidenceError(
        f"{panel.sequences.describe(step)} has probability zero after the steps before it:"
        f" {listing(f'{name}={value}' for name, value in shown.items())}. Correct the data, or the"
        " numbers that rule it out",
        list(shown),
    )


def warn_of_particles(answers: Answers) -> None:
    """Say that an answer is an estimate, if evidence has thinned out its particles."""
    if answers.weighed:
        warn(
            "No exact answer is in reach, so this is a particle filter's estimate. At the weakest"
            f" step, about {answers.particles:,.0f} of them counted. Raise `particles` for more"
        )
