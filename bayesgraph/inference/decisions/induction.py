"""Backward induction: solve the last decision, and put its worth in the place of what it affects.

Each decision keeps only its requisite observations (Shachter, 1998), and each of its contractions
only the tables that Bayes-ball reaches. So a long, fully observed problem takes linear time.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import islice
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.errors import ModelError, listing
from bayesgraph.graph.bayes_ball import bayes_ball
from bayesgraph.graph.walk import reach
from bayesgraph.inference.conflict import impossible
from bayesgraph.inference.decisions.chronology import Chronology, bits, members
from bayesgraph.inference.decisions.tabulation import Tabulation
from bayesgraph.inference.discrete.open_sums import Potential, Summer, Sums
from bayesgraph.inference.evidence import Evidence
from bayesgraph.runtime.memory import require_memory
from bayesgraph.runtime.progress import Progress

ROUNDING = 1e-13  # of the gains and losses that make up an expected utility
MOST_ORDERS = 120
_SMALL = 4096  # entries
_NEUTRAL = 1e7  # a tolerance of so many times the stakes moves less than rounding does


class Options(NamedTuple):
    """A decision's `utilities` and whether each is `best`, with axes (option, *known)."""

    known: tuple[int, ...]
    utilities: np.ndarray
    best: np.ndarray


class Solution(NamedTuple):
    """The expected utility, the size of its rounding, and the options of each open decision."""

    value: float
    rounding: float
    options: dict[int, Options]


class _Term(NamedTuple):
    """The expectation of some `utilities` given `kept`, from some `tables` and other `weights`."""

    utilities: list[int]
    tables: list[int]
    weights: list[int]
    kept: tuple[int, ...]
    joint: tuple[int, ...] | None = None


class _Stage(NamedTuple):
    """The `terms` add up to a table over `scope`, whose maximum is the new utility `worth`."""

    scope: tuple[int, ...]
    terms: list[_Term]
    worth: int


class _OpenOrderError(ModelError):
    """The graph alone does not show that the order of two decisions makes no difference."""


class _Known:
    def __init__(self, variables: int, weights: set[int]) -> None:
        self.variables, self.weights = variables, weights

    def __contains__(self, v: Any) -> bool:
        return v in self.weights or bool(self.variables >> v & 1)


def solve(evidence: Evidence, times: Chronology, tables: Tabulation) -> Solution:
    """Return the best policies. Where the graph leaves doubt about the order, each is tried."""
    try:
        return _Induction(evidence, times, tables).solve()
    except _OpenOrderError as doubt:
        if len(orders := list(islice(times.orders(), MOST_ORDERS + 1))) > MOST_ORDERS:
            raise ModelError(*doubt.args) from None
    found: dict[tuple[int, ...], float] = {}
    for order in reversed(orders):
        solution = _Induction(evidence, times.in_turn(order), tables).solve()
        found[order] = solution.value
        for at in range(len(order) - 1):  # such swaps lead from any order to any other
            a, b = order[at : at + 2]
            other = found.get((*order[:at], b, a, *order[at + 2 :]), solution.value)
            if abs(other - solution.value) > 10 * solution.rounding:
                why = f"it matters: the expected utility is {solution.value:.6g} or {other:.6g}"
                raise ModelError(_unordered(evidence, a, b, why))
    return solution


def _unordered(evidence: Evidence, a: int, b: int, why: str = "it may matter") -> str:
    names = evidence.model.lookup.labels
    return (
        f"The arrows leave the order of {names[a]} and {names[b]} open, and {why}."
        " List the earlier among the parents of the later"
    )


class _Induction:
    """Findings and utilities are nodes of the graph too, numbered after the variables."""

    def __init__(self, evidence: Evidence, times: Chronology, tables: Tabulation) -> None:
        self.evidence, self.times, self.given, self.sizes = evidence, times, tables, tables.sizes
        stakes = sum(float(np.ptp(own.values)) for own in tables.utilities)
        self.tolerance = tables.tolerance if abs(tables.tolerance) < _NEUTRAL * stakes else inf
        self.sum, self.rank = Summer(self.sizes), {v: at for at, v in enumerate(tables.tables)}
        self.when = {v: at for at, v in enumerate(times.order)}
        self.parents: Any = defaultdict(tuple)
        self.children: Any = defaultdict(set)
        self.held = Counter(v for own in times.sees.values() for v in own)
        for v, own in tables.tables.items():
            self._link(v, own.scope[:-1])
        self.numbers = dict(enumerate([*tables.findings, *tables.utilities], len(self.sizes)))
        for v, own in self.numbers.items():
            self._link(v, own.scope)
        self.findings = set(islice(self.numbers, len(tables.findings)))
        self.utilities = self.numbers.keys() - self.findings
        # A risk attitude makes the utilities multiply, so each weighs states as a finding does.
        self.weights = set(self.findings if self.tolerance == inf else self.numbers)

    def _link(self, v: int, parents: tuple[int, ...]) -> None:
        self.parents[v] = parents
        for u in parents:
            self.children[u].add(v)

    def _release(self, stack: list[int]) -> None:
        """Take these nodes out of the graph if nothing needs them, and then their parents."""
        while stack:
            if not (self.children[v := stack.pop()] or self.held[v]):
                for u in self.parents.pop(v, ()):
                    self.children[u].discard(v)
                    stack.append(u)

    def _below(self, d: int) -> set[int]:
        found, stack = set[int](), [d]
        while stack:
            stack += (fresh := self.children[stack.pop()] - found)
            found |= fresh
        return found

    def _terms(self, utilities: Iterable[int], variables: int, first: int = -1) -> list[_Term]:
        known, found = _Known(variables, self.weights), []
        utilities = sorted(utilities)
        for own in [[v] for v in utilities] if self.tolerance == inf else [utilities]:
            visits, _ = bayes_ball(self.parents, self.children, own, set(), known, known)  # type: ignore[arg-type]
            used = {max(v, ~v) for v in visits if v >= 0 or ~v in known}.difference(own)
            scope = {u for v in (*own, *used) for u in (*self.parents[v], v)}
            kept = self._ordered((v for v in scope if variables >> v & 1), first)
            tables = sorted(used & self.rank.keys(), key=self.rank.__getitem__)
            read = {u for v in used for u in (*self.parents[v], v)}
            term = _Term(own, tables, sorted(used & self.weights), kept)
            found.append(term._replace(joint=self._joint(term, read)))
        return found

    def _joint(self, term: _Term, read: set[int]) -> tuple[int, ...] | None:
        """Return the axes of one posterior that serves a term, unless it is the larger table."""
        if self.tolerance != inf:
            return None
        scope = self.parents[term.utilities[0]]
        joint = (*(v for v in scope if v not in term.kept), *filter(read.__contains__, term.kept))
        room = max(self._count(scope), self._count(term.kept), _SMALL)
        return joint if self._count(joint) <= room and len({*scope, *term.kept}) <= 52 else None

    def _ordered(self, variables: Iterable[int], first: int) -> tuple[int, ...]:
        return tuple(sorted(set(variables), key=lambda v: (v != first, self.when[v])))

    def _stages(self) -> list[_Stage]:
        """Plan every stage, the last first, before any number is worked out."""
        times, stages, waiting, left = self.times, list[_Stage](), list[int](), self.times.all
        free = set(times.open)
        for d in reversed(times.decisions):
            if d in free:
                below, known = self._below(d), times.may_know(d)
                terms = self._terms(below & self.utilities, known | 1 << d, d)
                scope = self._ordered([d, *(v for term in terms for v in term.kept)], d)
                self._require_known(d, scope[1:], known & bits(below), left)
                stages.append(
                    _Stage(scope, terms, len(self.sizes) + len(self.numbers) + len(stages))
                )
                self._link(worth := stages[-1].worth, scope[1:])
                self.utilities.add(worth)
                self.weights.update([worth] * (self.tolerance != inf))
                spent = [v for term in terms for v in term.utilities]
                self.utilities.difference_update(spent)
                self._release(spent)
            left ^= 1 << d
            waiting.append(d)
            for e in [e for e in waiting if not times.rivals[e] & left]:
                waiting.remove(e)
                self.held.subtract(times.sees[e])
                self._release(list(times.sees[e]))
        return stages

    def _require_known(self, d: int, needed: Sequence[int], affected: int, left: int) -> None:
        """Refuse a policy that some order of the decisions would not allow."""
        times, knows = self.times, self.times.knows
        if not times.rivals[d]:
            return
        for v in [*needed, *members(affected)]:
            # A rival's choice can be foreseen by a decision that knows all that the rival knows.
            foreseen = left >> v & 1 and not knows[v] & ~(knows[d] | times.all)
            if not (knows[d] >> v & 1 or foreseen):
                rival = next(e for e in members(times.rivals[d]) if e == v or knows[e] >> v & 1)
                raise _OpenOrderError(_unordered(self.evidence, rival, d))

    def _count(self, variables: Iterable[int]) -> int:
        return prod(self.sizes[v] for v in variables)

    def _require_room(self, stages: Sequence[_Stage]) -> None:
        """Each option in each situation keeps a float and a flag. One stage works on more."""

        def working(stage: _Stage) -> int:
            terms = (
                24 * max(self._count(own.joint), self._count(own.kept))
                if own.joint is not None
                else 48 * self._count(own.kept)
                for own in stage.terms
            )
            return 8 * self._count(stage.scope) + max(terms, default=0)

        d, *known = (largest := max(stages, key=working)).scope
        names = self.evidence.model.lookup.labels
        job = f"The policy of {names[d]}, which depends on {listing((names[v] for v in known), 6)},"
        needed = 9 * sum(self._count(stage.scope) for stage in stages) + working(largest)
        require_memory(needed, job, "Plan fewer stages, or let it see more of what matters")

    def solve(self) -> Solution:
        if self.findings and not possible(self.given, self.sum, ()):
            raise impossible(self.evidence)
        if stages := self._stages():
            self._require_room(stages)
        options = {}
        with Progress("Deciding", len(stages)) as bar, np.errstate(all="ignore"):
            for scope, terms, worth in stages:
                utilities, rounding = self._total(terms, scope)
                least = reduce(np.maximum, map(np.subtract, utilities, rounding))
                best = np.add(rounding, utilities, out=rounding) >= least
                del least, rounding
                options[scope[0]] = Options(scope[1:], utilities, best)
                self.numbers[worth] = Potential(scope[1:], np.asarray(utilities.max(axis=0)))
                bar.advance()
            value, rounding = self._total(self._terms(self.utilities, 0), ())
        return Solution(float(value), float(rounding), dict(reversed(options.items())))

    def _total(self, terms: Sequence[_Term], scope: tuple[int, ...]) -> tuple[Any, Any]:
        """Return the sum of some expectations, with axes `scope`, and the size of its rounding."""
        sums: list[np.ndarray] = []
        for term in sorted(terms, key=lambda own: -len(own.kept)):
            shape = [self.sizes[v] if v in term.kept else 1 for v in scope]
            for pair in self._parts(term):
                parts = [np.asarray(own, order="C").reshape(shape) for own in pair]
                if not sums and term.kept == scope:
                    sums = parts  # to touch fresh memory costs as much as to fill it
                    continue
                sums = sums or self._zeros(scope)
                sums[0] += parts[0]
                sums[1] += parts[1]
        total, rounding = sums or self._zeros(scope)
        if self.tolerance != inf:
            rounding += abs(self.tolerance) / 10
        rounding *= ROUNDING
        total[np.abs(total) <= rounding] = 0.0  # such dust would later break a tie
        return total, rounding

    def _zeros(self, scope: Sequence[int]) -> list[np.ndarray]:
        return [np.zeros([self.sizes[v] for v in scope]) for _ in range(2)]

    def _parts(self, term: _Term) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """Yield new arrays over `kept` that add up to a term, each with the size of what it sums.

        An impossible situation has 0. The engine takes no negative weights, and a shift would drown
        the small stakes in the large, so gains and losses go through it apart.
        """
        utilities = [self.numbers.pop(v) for v in term.utilities]
        tables = [self.given.tables[v] for v in term.tables]
        weights = [
            self.numbers[v] if v in self.findings else self._felt(self.numbers[v])
            for v in term.weights
        ]
        if term.joint is not None:
            joint = self.sum(tables, weights, term.joint) if tables else Sums(np.ones(()), 0.0)
            yield _averaged(utilities[0], Potential(term.joint, _posterior(joint, term)), term.kept)
            return
        mass = self.sum(tables, weights, term.kept)
        mass.values[mass.values == 0] = 1.0
        if self.tolerance != inf:
            felt = self.sum(tables, [*weights, *map(self._felt, utilities)], term.kept)
            logs = np.log(felt.values / mass.values) + (felt.shift - mass.shift)
            yield (found := np.where(felt.values > 0, -self.tolerance * logs, 0.0)), np.abs(found)
            return
        ((scope, values),) = utilities
        for sign in (1, -1):
            if (peak := float(values.max() if sign > 0 else -values.min())) > 0:
                logs = np.log(np.maximum(values * (sign / peak), 0))
                part = self.sum(tables, [*weights, Potential(scope, logs)], term.kept)
                yield (found := _ratio(part, mass, sign * peak)), np.abs(found)

    def _felt(self, utility: Potential) -> Potential:
        return Potential(utility.scope, utility.values / -self.tolerance)


def _posterior(joint: Sums, term: _Term) -> np.ndarray:
    """Divide in place by the sum over the variables that are not kept, which come first."""
    values, shift = joint
    axes = tuple(at for at, v in enumerate(term.joint or ()) if v not in term.kept)
    if np.ndim(shift):
        shift = np.where(values > 0, shift, -inf)
        values *= np.exp(shift - np.nan_to_num(shift.max(axes, keepdims=True)))
    values /= np.maximum(values.sum(axes), 5e-324)
    return values


def _averaged(
    utility: Potential, posterior: Potential, kept: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of a utility, and of its size, with axes `kept`."""
    label = {v: at for at, v in enumerate({*utility.scope, *posterior.scope})}.__getitem__
    ours, theirs, out = ([*map(label, own)] for own in (utility.scope, posterior.scope, kept))
    by_blas = posterior.values.size > 10_000 and not {*ours} & {*theirs} & {*out}
    first, second = (
        np.einsum(own, ours, posterior.values, theirs, out, optimize=by_blas)
        for own in (utility.values, np.abs(utility.values))
    )
    return first, second


def _ratio(above: Sums, below: Sums, factor: float) -> np.ndarray:
    """Divide in place."""
    values, shift = above.values, above.shift - below.shift
    values /= below.values
    values *= factor * np.exp(
        np.where(values == 0, 0, shift) if np.ndim(shift) else min(shift, 700)
    )
    return values


def possible(given: Tabulation, summer: Summer, known: Sequence[int]) -> np.ndarray:
    """Tell which combinations of some variables can occur, under any choices at all."""
    return at_random(given, summer, known).values > 0


def at_random(given: Tabulation, summer: Summer, known: Sequence[int]) -> Sums:
    """Return the chances of the findings and some variables, when other choices are random."""
    read = [*known, *(v for own in given.findings for v in own.scope)]
    found = set(reach(read, lambda v: given.tables[v].scope if v in given.tables else ()))
    choices = sorted(found.difference(given.tables, known))
    tables = [Potential((v,), np.full(given.sizes[v], 1 / given.sizes[v])) for v in choices]
    tables += [own for v, own in given.tables.items() if v in found]
    return summer(tables, given.findings, known)
