"""Find the patterns of live cells among a part's steps, and join the programs of them all."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesgraph.dynamic.frontier_kernels import INDEX, JOB, SIZE, N
from bayesgraph.dynamic.frontier_plans import SUMS, TOO_WIDE, Program, Term, plan_step
from bayesgraph.dynamic.panel import NO_RULE, distinct
from bayesgraph.dynamic.two_passes import Part
from bayesgraph.runtime.memory import require_memory

# What a network keeps from call to call.
_MOST_PLANS, _MOST_OFFSETS, _FEW_CELLS = 4096, 1 << 14, 2048


class Programs:
    """Each step's program. Steps differ only where cells differ in their rules or their lives."""

    def __init__(self, part: Part, probes: tuple[int, ...]) -> None:
        self.probes, line, roles = probes, part.panel.line, part.roles
        self.jobs = {v: 1 + 2 * at for at, v in enumerate(part.members)}
        size, changed = part.panel.size, np.zeros(part.panel.size + line.lags + 1, bool)
        changed[: max(part.begin, line.lags) + 1] = True  # the first steps see less far back
        lives = {v: np.maximum(roles[v], -1) for v in part.live}
        for v in part.members:
            changed[1:size] |= part.panel.rules[v, 1:] != part.panel.rules[v, :-1]
        for v, own in lives.items():
            moved = own[1:] != own[:-1]
            for lag in range(line.reach[v] + 1):
                changed[1 + lag : size + lag] |= moved
        heads = np.flatnonzero(changed[part.begin : size]) + part.begin
        columns = [part.panel.rules[v, heads] for v in part.members]
        for v, own in lives.items():
            for lag in range(min(line.reach[v] + 1, size)):
                columns.append(np.where((heads >= lag) & ((x := own[heads - lag]) >= lag), x, -1))
        numbers, samples = distinct(columns)
        self.patterns = numbers.astype(np.int32).repeat(np.diff(heads, append=size))
        programs = [self._program(part, step) for step in heads[samples].tolist()]
        self.widest = max(own.widest for own in programs)
        ends = np.cumsum([0, *(len(own.offsets) for own in programs)])
        require_memory(8 * ends[-1], f"Planning {len(programs):,} patterns of gaps", TOO_WIDE)
        self.starts = np.cumsum([0, *(len(own.ops) for own in programs)])
        self.index = np.concatenate([own.offsets for own in programs])
        self.ops = np.concatenate([own.ops for own in programs])
        self.ops[:, INDEX] += (self.ops[:, INDEX] >= 0) * ends[:-1].repeat(np.diff(self.starts))
        self.terms: dict[Term, np.ndarray] = {}  # with the mask of the patterns that have each
        for pattern, program in enumerate(programs):
            for term in program.terms:
                self.terms.setdefault(term, np.zeros(len(programs), bool))[pattern] = True
        self.tapes = {keep_all: self._tape(keep_all) for keep_all in (False, True)}

    @classmethod
    def of(cls, part: Part, probes: tuple[int, ...], kept: dict[Any, Any]) -> Programs:
        """Return those that were `kept`. A short panel's serve each later one with its gaps."""
        key, plans = (tuple(part.members), probes), part.panel.line.plans
        if key not in kept:
            cells = (part.roles, part.panel.rules) if part.roles.size <= _FEW_CELLS else ()
            alike = (*key, part.begin, *(own.tobytes() for own in cells))
            kept[key] = found = plans.get(alike) or cls(part, probes)
            if cells and len(plans) < _MOST_PLANS // 16 and len(found.index) < 4 * _MOST_OFFSETS:
                plans[alike] = found
        return kept[key]

    def _tape(self, keep_all: bool) -> int:
        """Return the most entries that a step leaves on the tape, with or without every tensor."""
        job, sizes, weighs = self.ops[:, JOB], self.ops[:, SIZE], self.ops[:, N] == 0
        writes = (job % 2 == 1) | (job == SUMS)  # as a probe does not
        asked = np.zeros(1 + 2 * len(self.jobs), bool)
        asked[[self.jobs[v] + probe for v in self.probes for probe in (0, 1)]] = True
        needed = np.append(True, (asked[job] & weighs)[:-1])[: len(job)] | keep_all
        needed[self.starts[self.starts < len(job)]] = True
        totals = np.append(0, (sizes * (needed & writes)).cumsum())
        return int(np.diff(totals[self.starts]).max())

    def _program(self, part: Part, step: int) -> Program:
        line, lives = part.panel.line, part.lives(step, 0)
        numbers = {v: int(part.panel.rules[v, step]) for v in self.jobs}
        key = (*numbers.items(), None, *lives.items(), self.probes)
        if (found := line.plans.get(key)) is None:
            rules = {v: (r, line.rules[r]) for v, r in numbers.items() if r != NO_RULE}
            found = plan_step(rules, lives, line.sizes, self.probes, self.jobs)
            if len(line.plans) < _MOST_PLANS and len(found.offsets) < _MOST_OFFSETS:
                line.plans[key] = found
        return found
