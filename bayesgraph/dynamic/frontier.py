"""Exact answers where every live cell has states: the forward-backward algorithm, and Viterbi's.

A node of any kind becomes a factor over the live members of its family, with the known ones as a
row. So a measurement may have known measurements among its parents, as in a switching regression.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import log, prod
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.dynamic import frontier_kernels as kernels
from bayesgraph.dynamic.frontier_kernels import FAINT, FLOATS, GUARDED, LOGS, MAXIMA, Block
from bayesgraph.dynamic.frontier_plans import SUMS, TOO_WIDE, Term
from bayesgraph.dynamic.panel import LEAF, WEIGHED, span
from bayesgraph.dynamic.step_answers import Answers
from bayesgraph.dynamic.step_programs import Programs
from bayesgraph.dynamic.timeline import Rule, Slot
from bayesgraph.dynamic.two_passes import Part, TwoPasses, Unsuited
from bayesgraph.nodes import Leaf
from bayesgraph.runtime.memory import require_memory

_SMALL_FACTOR = 1024  # entries, of one that a network keeps from call to call
_MIXING = -230.0  # the log of a chance of reaching any state that makes up for an underflow


class Joint(NamedTuple):
    """A belief: `logs` has an axis for each slot."""

    slots: Sequence[Slot]
    logs: np.ndarray

    def draw(self, scores: Any) -> list[np.ndarray]:
        from scipy.special import ndtr

        ends = np.exp(self.logs.ravel()).cumsum()
        return [
            *np.unravel_index(ends[:-1].searchsorted(ndtr(scores()) * ends[-1]), self.logs.shape)
        ]


class _Inputs:
    """A block's factors, each as logs (entry, row), and where each job finds and leaves its own.

    `rows` gives each step's row of a factor, or is None where each step has its own, in turn.
    """

    def __init__(self, block: slice, jobs: int, ones: int) -> None:
        self.start, count = block.start, block.stop - block.start
        self.sources, self.sinks = np.full((2, jobs, count), -1, np.int32)
        self.sources[SUMS], self.shifts = 0, np.zeros(count)
        self.factors, self.filled, self.taken = [np.zeros((1, ones))], ones, 0
        self.readers: list[tuple[slice, Callable[[np.ndarray], None]]] = []
        self.mixing = 0.0  # the log of the least chance of any next state

    def add(self, job: int, steps: np.ndarray, rows: Any, logs: np.ndarray, shift: Any) -> None:
        at = span(steps, self.start)
        self.sources[job, at] = _places(self.filled, rows, *logs.shape)
        if shift is not None:
            self.shifts[at] += shift if rows is None else shift[rows]
        self.factors.append(logs)
        self.filled += logs.size

    def read(
        self, job: int, steps: np.ndarray, rows: Any, size: int, count: int, reader: Any
    ) -> None:
        self.sinks[job, span(steps, self.start)] = _places(self.taken, rows, size, count)
        self.readers.append((slice(self.taken, self.taken + size * count), reader))
        self.taken += size * count

    def values(self, in_logs: bool) -> np.ndarray:
        """Return all the factors, a row after a row."""
        found, start = np.empty(self.filled), 0
        for logs in self.factors:
            found[start : (start := start + logs.size)].reshape(logs.shape[::-1])[:] = logs.T
        return found if in_logs else np.exp(found, out=found)


def _places(start: int, rows: Any, size: int, count: int) -> Any:
    if rows is None:
        return np.arange(start, start + size * count, size, dtype=np.int32)
    return start + size * rows


class _Kept(NamedTuple):
    """A block after its forward pass. Each reader takes its place in the sums that go back."""

    steps: slice
    block: Block
    end: tuple[int, int, int]  # the last message's place and size, and the mode
    readers: list[tuple[slice, Callable[[np.ndarray], None]]]


class Frontier(TwoPasses):
    """Its `mode` is LOGS or FLOATS, which raises `Unsuited` if it may have lost something."""

    def __init__(self, part: Part, answers: Answers, mode: int, cache: dict[Any, Any]) -> None:
        super().__init__(part, answers)
        self.sizes = self.line.sizes
        if not all(self.sizes[v] for v in part.live):
            raise Unsuited
        probes = tuple(v for v in part.members if v in answers.tables)
        self.programs = Programs.of(part, probes, cache)
        self.mode, self.message_bytes = mode, 8 * self.programs.widest
        factors = sum(map(self._size, {term.job: term for term in self.programs.terms}.values()))
        self.tape = self.programs.tapes[mode == MAXIMA or bool(answers.counted)]
        self.step_bytes = 8 * (self.tape + min(factors, 4 * self.tape) + 2 * len(part.members))
        self._tables: dict[Any, Any] = {}

    def _size(self, term: Term) -> int:
        return self.sizes[term.v] if term.rule is None else prod(self._shape(term))

    def _shape(self, term: Term) -> list[int]:
        family = self.line.rules[term.rule or 0].family
        return [self.sizes[family[at][0]] for at in term.axes]

    def start(self) -> np.ndarray:
        tables = [own for own in self.part.beliefs if isinstance(own, Joint)]
        if len(tables) < len(self.part.beliefs):
            raise Unsuited
        slots = [slot for own in tables for slot in own.slots]
        logs: Any = reduce(np.add.outer, (own.logs for own in tables), np.zeros(()))
        logs = logs.transpose(sorted(range(len(slots)), key=slots.__getitem__)).ravel()
        if self.mode < LOGS and _least(logs) < log(FAINT):
            raise Unsuited
        return logs if self.mode >= LOGS else np.exp(logs)

    def belief(self, message: np.ndarray, slots: list[Slot]) -> Joint:
        with np.errstate(divide="ignore"):
            logs = message if self.mode >= LOGS else np.log(message)
        return Joint(slots, logs.reshape([self.sizes[v] for v, _ in slots]))

    def forward(self, block: slice, message: np.ndarray) -> tuple[_Kept, np.ndarray, Any]:
        plan, begin, count = self.programs, self.part.begin, block.stop - block.start
        patterns = plan.patterns[block.start - begin : block.stop - begin]
        steps, inputs = (
            np.arange(block.start, block.stop),
            _Inputs(block, 1 + 2 * len(plan.jobs), plan.widest),
        )
        present = np.bincount(patterns, minlength=len(plan.starts) - 1) > 0
        for term, mask in plan.terms.items():
            if (has := mask[present]).any():
                self._load(term, steps if has.all() else steps[mask.take(patterns)], inputs)
        # Where any state can follow any other, what underflows is forgotten before it can matter.
        mode = self.mode or (FLOATS if inputs.mixing * self.line.lags > _MIXING else GUARDED)
        if mode == GUARDED:
            least = min([log(message[message > 0].min()), *map(_least, inputs.factors)])
            if least < log(FAINT):
                raise Unsuited
        tape, scales = np.empty(count * self.tape + 2 * plan.widest), np.empty(count)
        tape[: len(message)], stayed = message, np.empty((count, np.diff(plan.starts).max()), bool)
        places = inputs.sources, inputs.sinks, inputs.values(mode >= LOGS)
        run = Block(plan.ops, plan.index, plan.starts, patterns, *places, tape, stayed, scales)
        smallest = 1e-160 ** (1 / (self.line.lags + 1)) * (mode == FLOATS)
        end, size = kernels.forward.sized(self._work(run))(run, len(message), mode, smallest)
        if end < 0:
            raise Unsuited
        if self.answers.totalled or mode != FLOATS:
            with np.errstate(divide="ignore"):
                inputs.shifts += scales if mode >= LOGS else np.log(scales)
        kept = _Kept(block, run, (end, size, mode), inputs.readers)
        return kept, tape[end : end + size].copy(), (steps, inputs.shifts)

    def _load(self, term: Term, steps: np.ndarray, inputs: _Inputs) -> None:
        """Give a term its factor and its readers, at the steps whose programs have it."""
        size, roles = self._size(term), self.roles[term.v]
        if not term.joins and term.v in self.answers.tables:
            asked = steps if term.rule is None else steps[roles[span(steps)] == LEAF]
            if len(asked := self.answers.wanted(term.v, asked)):
                reader = partial(self._write, term, asked)
                inputs.read(term.job, asked, None, size, len(asked), reader)
        if term.rule is None:
            return
        if not (term.joins or (weighed := roles[span(steps)] == WEIGHED).all()):
            steps = steps[weighed]
        if len(steps):
            rule = self.line.rules[term.rule]
            values, rows, logs, shift = self._factor(term, rule, steps)
            inputs.add(term.job, steps, rows, logs, shift)
            if term.joins and self.line.reach[term.v] and self.panel.ages[steps[-1]]:
                inputs.mixing += logs.min()
            if rule.node.name in self.answers.counted:
                reader = partial(self._count, term, values)
                inputs.read(term.job, steps, rows, size, logs.shape[1], reader)

    def _work(self, block: Block) -> float:
        return 10.0 * block.kept.size * self.programs.widest + len(block.values)

    def _grid(self, term: Term, rule: Rule, steps: np.ndarray, own: bool = True) -> list[Any]:
        """Return the family's values, which broadcast to (*the term's axes, step)."""
        family, shape = rule.family[: None if own else -1], self._shape(term)
        live = dict(zip(term.axes, np.indices((*shape, 1), np.int32, True), strict=False))
        return [
            live[at] if at in live else self.panel.working(u, span(steps, lag))
            for at, (u, lag) in enumerate(family)
        ]

    def _factor(self, term: Term, rule: Rule, steps: np.ndarray) -> tuple[Any, ...]:
        """Return a grid of values, each step's row, the logs (entry, row), and what each has lost.

        Where the known members have few combinations of states, those are the rows.
        """
        size, slots = self._size(term), enumerate(rule.family)
        known = {at: (u, lag) for at, (u, lag) in slots if at not in term.axes}
        count = prod(shape := [self.sizes[u] for u, _ in known.values()])
        small = 0 < count * size <= _SMALL_FACTOR
        if not (small or 0 < count <= len(steps)):
            values = self._grid(term, rule, steps)
            return values, None, *self._logs(term, rule, values, len(steps))
        rows: Any = 0
        for u, lag in known.values():
            rows = rows * self.sizes[u] + self.panel.columns[u][span(steps, lag)].astype(np.int32)
        tables = self.line.factors if small else self._tables
        if (found := tables.get(key := (term.rule, term.axes))) is None:
            values = self._grid(term, rule, steps)
            for at, states in zip(known, np.indices(shape, np.int32), strict=True):
                values[at] = states.ravel()
            found = tables[key] = values, *self._logs(term, rule, values, count)
        return found[0], rows, *found[1:]

    def _logs(self, term: Term, rule: Rule, values: list[Any], count: int) -> tuple[Any, Any]:
        size = self._size(term)
        require_memory(40 * size * count * len(values), f"The table of {rule.node.name}", TOO_WIDE)
        if self._is_plain_leaf(term, rule):
            logs, shift = rule.node.form.scaled_log_densities(values[-1])  # type: ignore[attr-defined]
        else:
            logs = np.broadcast_to(rule.log_densities(values), (*self._shape(term), count))
            logs, shift = logs.reshape(size, count), None
        if not self.sizes[rule.v]:  # a density has any size
            peak = logs.max(axis=0)
            peak[peak == -np.inf] = 0.0
            logs = np.subtract(logs, peak, out=logs if logs.flags.writeable else None)
            shift = peak if shift is None else shift + peak
        return logs, shift

    def _is_plain_leaf(self, term: Term, rule: Rule) -> bool:
        return isinstance(rule.node.cpd, Leaf) and len(term.axes) == len(rule.family) - 1

    def backward(self, kept: _Kept, later: np.ndarray | None, alone: bool) -> np.ndarray:
        (end, size, mode), work = kept.end, np.empty(4 * self.programs.widest)
        work[:size] = float(mode != LOGS) if later is None else later[:size]
        out = np.zeros(kept.readers[-1][0].stop if kept.readers else 0)
        run = kernels.backward.sized(self._work(kept.block))
        last = run(kept.block, end, size, mode, alone, out, work)
        for part, reader in kept.readers:
            reader(out[part])
        return work[last:]

    def _write(self, term: Term, steps: np.ndarray, found: np.ndarray) -> None:
        found = found.reshape(len(steps), -1)
        if term.rule is None:
            return self.answers.put(term.v, steps, found)
        rule = self.line.rules[term.rule]
        law = rule.law(self._grid(term, rule, steps, own=False))
        self.answers.mixture(term.v, steps, law, found.T.reshape(*self._shape(term), -1))

    def _count(self, term: Term, values: list[Any], found: np.ndarray) -> None:
        rule, shares = self.line.rules[term.rule or 0], found.reshape(-1, self._size(term)).T
        if self._is_plain_leaf(term, rule):
            self.answers.add(rule, rule.node.form.expected(values[-1], shares, None))  # type: ignore[attr-defined]
        else:
            self.answers.count(rule, values, shares.reshape(*self._shape(term), -1))


class Viterbi(Frontier):
    """It writes the best joint states of the live cells into their `columns`."""

    def __init__(self, part: Part, answers: Answers, columns: dict[int, np.ndarray]) -> None:
        super().__init__(part, answers, MAXIMA, {})
        self.columns = columns

    @property
    def asked(self) -> bool:
        return True

    def backward(self, kept: _Kept, later: Any, alone: bool) -> Any:
        states = np.full(kept.block.sinks.shape, -1, np.int32)
        best = kernels.trace.sized(self._work(kept.block))(
            kept.block, kept.end[0], later or 0, states
        )
        for v in self.columns.keys() & self.programs.jobs:
            own = states[self.programs.jobs[v]]
            np.copyto(self.columns[v][kept.steps], own, "unsafe", own >= 0)
        return best


def _least(logs: np.ndarray) -> float:
    """Return the least log that is finite."""
    least = logs.min(initial=0)
    return least if least > -np.inf else logs.min(initial=0, where=logs > -np.inf)
