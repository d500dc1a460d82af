"""Sequences as *cells*, one for each variable at each step, and the part that each cell plays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from bayesgraph.data.sequences import Sequences
from bayesgraph.dynamic.timeline import Rule, Timeline
from bayesgraph.errors import DataError
from bayesgraph.runtime.jit import kernel
from bayesgraph.variables import to_label

# A cell's role. One of 0 or more is *live*: unknown, and a parent of cells up to so many steps on.
IDLE = -5  # unknown, and of no consequence
KNOWN = -4  # as are all of its parents
WANTED = -3  # unknown and asked for, with no child that matters and with known parents
WEIGHED = -2  # known, with a live parent
LEAF = -1  # like WANTED, with a live parent
NO_RULE = -1  # for a value that is set, or whose step has been dealt with


class Panel:
    """`columns[v]` holds v's states or values by step, and `rules[v]` the number of each rule."""

    def __init__(self, line: Timeline, sequences: Sequences, columns: Mapping[int, np.ndarray]):
        self.line, self.sequences, self.size = line, sequences, sequences.size
        firsts, lengths = sequences.starts[:-1], np.diff(sequences.starts)
        self.ages = np.full(self.size, line.lags, np.int16)
        for age in range(line.lags):
            self.ages[firsts[lengths > age] + age] = age
        self.rules = np.empty(
            (len(line.variables), self.size), np.int16 if len(line.rules) < 2**14 else int
        )
        self.rules[:] = line.schedule[:, -1:]
        early = np.flatnonzero(self.ages < line.lags)
        self.rules[:, early] = line.schedule[:, self.ages[early]]
        self.columns = [
            columns[v] if v in columns else np.broadcast_to(gap(own), self.size)
            for v, own in enumerate(line.variables)
        ]
        for v in columns.keys() & line.static if self.size else ():
            self.columns[v] = self._throughout(v, firsts, lengths)
            self.rules[v, self.known(v) & (self.ages > 0)] = NO_RULE

    def _throughout(self, v: int, firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return a static variable's column, with the value that any step shows at all of them."""
        column, variable = self.columns[v], self.line.variables[v]
        filled = np.fmax.reduceat(column, firsts).repeat(lengths)
        if (clash := self.known(v) & (column != filled)).any():
            at = int(clash.argmax())
            pair = (variable.states[x[at]] if variable.states else x[at] for x in (column, filled))
            raise DataError(
                f"{self.sequences.describe(at)}: {variable.name} is static, but is both"
                f" {' and '.join(map(to_label, pair))} in one sequence. Correct it, or name the"
                " column that tells sequences apart as by"
            )
        return filled

    def stretch(self, start: int, stop: int) -> Panel:
        """Return the first steps of a sequence, as a panel that shares this one's arrays."""
        other, steps = copy(self), slice(start, stop)
        other.size, other.ages, other.rules = stop - start, self.ages[steps], self.rules[:, steps]
        other.columns = [own[steps] for own in self.columns]
        other.sequences = replace(Sequences.blank(), starts=np.array([0, stop - start]))
        return other

    def steps_taken(self) -> np.ndarray:
        """Return each step's number within its sequence."""
        starts = self.sequences.starts
        return np.arange(self.size) - starts[:-1].repeat(np.diff(starts))

    def known(self, v: int, steps: Any = slice(None)) -> np.ndarray:
        """Return the mask of the steps that show a variable."""
        column = self.columns[v][steps]
        return column == column if column.dtype.kind == "f" else column >= 0

    def working(self, v: int, steps: Any) -> np.ndarray:
        """Return a variable's states at some steps, or its values on their working scale."""
        return self.line.variables[v].working(self.columns[v][steps])

    def family(self, rule: Rule, steps: np.ndarray) -> list[np.ndarray]:
        """Return the working values of a rule's parents, and then its own."""
        return [self.working(u, steps - lag if lag else steps) for u, lag in rule.family]

    def by_rule(self, v: int, steps: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Split some steps by the rule that a variable has at them."""
        rules = self.rules[v, steps]
        low, high = rules.min(initial=len(self.line.rules)), rules.max(initial=NO_RULE)
        for r in [high] if low == high else np.unique(rules):
            if r != NO_RULE:
                yield int(r), steps if low == high else steps[rules == r]

    def roles(self, asked: Mapping[int, tuple[Any, int]] = {}) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's role (variable, step), and the pairs of a child and a live parent.

        `asked` gives some variables the steps at which their gaps matter, and the least role there.
        """
        roles = np.empty(self.rules.shape, np.int16)
        for v, own in enumerate(roles):
            np.add(self.known(v), IDLE, out=own, dtype=np.int16)
            if v in asked:
                steps, role = asked[v]
                own[steps] = np.where(own[steps] == IDLE, np.asarray(role, np.int16), own[steps])
        starts, slots = self.line.links
        children = np.full(len(slots), -1)
        if (roles != KNOWN).any():
            run = _pass_back.sized(2 * self.size * (len(slots) + len(roles)))
            run(self.line.orders, self.ages, self.rules, starts, slots, roles, children)
        return roles, np.column_stack([children, slots[:, 0]])[children >= 0]


def gap(variable: Any) -> Any:
    """Return what stands for a gap in a variable's column."""
    return np.float64(np.nan) if variable.continuous else np.int32(-1)


def span(at: np.ndarray, back: int = 0) -> Any:
    """Return rising positions, moved `back`: as a slice if they are neighbours, for speed."""
    if len(at) and (last := at.item(-1)) - (first := at.item(0)) == len(at) - 1:
        return slice(first - back, last + 1 - back)
    return at - back if back else at


def distinct(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of some columns of small whole numbers. Also return one of each."""
    import pandas as pd

    keys, most = np.zeros(len(columns[0]), np.int64), 1
    if len(keys) < 2:
        return keys, keys
    for column in columns:
        if (width := int(column.max()) - (low := int(column.min())) + 1) > 1:
            if most * width >= 2**62:
                keys, most = pd.factorize(keys)[0], len(keys)
            keys, most = keys * width + (column - low), most * width
    if most == 1:
        return keys, keys[:1]
    numbers, kinds = pd.factorize(keys)
    samples = np.empty(len(kinds), np.int64)
    samples[numbers] = np.arange(len(keys))
    return numbers, samples


@kernel(_nrt=False)
def _pass_back(
    orders: np.ndarray,
    ages: np.ndarray,
    rules: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    roles: np.ndarray,
    children: np.ndarray,
) -> None:
    """Make live every unknown parent of a cell that matters. Children are visited before parents.

    In: `roles` (variable, step) of IDLE, KNOWN, WANTED or live. Out: those, and in `children`
    the variable of each link whose parent is ever live.
    """
    at = np.uint64  # unsigned indices spare the test for a negative one
    for t in range(len(ages) - 1, -1, -1):
        now, age = at(t), at(ages[at(t)])
        for turn in range(orders.shape[1] - 1, -1, -1):
            v = at(orders[age, at(turn)])
            rule, role = rules[v, now], roles[v, now]
            if role == IDLE or rule == NO_RULE:
                continue
            for link in range(starts[at(rule)], starts[at(rule + 1)]):
                u, lag = at(slots[at(link), 0]), slots[at(link), 1]
                before = roles[u, at(t - lag)]
                if before != KNOWN and before != WEIGHED:
                    roles[u, at(t - lag)], children[at(link)] = max(before, lag), v
                    roles[v, now] = role + 2 if role < WEIGHED else role
