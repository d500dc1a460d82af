"""Rows of a mixed network. Those that share a piece solve it together, whatever else they lack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import log
from operator import add, or_
from typing import Any

import numpy as np

from bayesgraph.data.rows import Rows
from bayesgraph.inference.continuous.integrals import Integral
from bayesgraph.inference.continuous.pieces import Layout, Piece
from bayesgraph.inference.continuous.refinement import FEWEST_POINTS, Aim, solved
from bayesgraph.inference.discrete.discrete_solver import DiscreteSolver
from bayesgraph.inference.discrete.patterns import by_pattern
from bayesgraph.nodes import Node
from bayesgraph.nodes.base import Scope
from bayesgraph.variables import Variable

_WIDEST = 200
_WORK_OF_A_PIECE = 1e5  # multiplications that take as long as the calls that solve one
_CURVED = 4  # times as many, if it has curves


class ManyCases:
    """A table's pieces. Once `integrals` has been run through, `discrete` can answer the rest.

    The `targets` are never barren. Unless `whole`, only the pieces that bear on them are solved.
    """

    def __init__(
        self,
        layout: Layout,
        rows: Rows,
        targets: Sequence[int],
        whole: bool,
    ) -> None:
        self.layout, self.rows = layout, rows
        number, variables = layout.lookup.exact, layout.variables
        self.known = {
            number[name]: variables[number[name]].working(own) for name, own in rows.columns.items()
        }
        self.log_scale = np.zeros(rows.size)
        for v in filter(lambda v: variables[v].transform, self.known):
            self.log_scale += variables[v].transform.log_slope(rows.columns[variables[v].name])  # type: ignore[union-attr]
            self.log_scale[outside := np.isinf(self.known[v])] = -np.inf
            self.known[v][outside] = 0.0
        self.pieces: dict[Piece, np.ndarray] = {}
        self._logs: dict[Scope, np.ndarray] = {}
        self._absent = set(range(len(variables))) - self.known.keys()
        gaps = {
            v: rows.gaps(variables[v].name) for v in self.known if rows.has_gaps(variables[v].name)
        }
        live = layout.factors(self._absent, set(targets))
        families = ((*layout.parents[v], v) for v in live if not layout.tabled[v])
        if not any(layout.sizes[u] for family in families for u in family):
            # No piece reads a discrete variable, so their gaps make no difference to the pieces.
            gaps = {v: own for v, own in gaps.items() if not layout.sizes[v]}
        left, kinds = np.ones(rows.size, bool), []
        for curved in (False, True) if whole or len(targets) > 1 else (False,):
            merged = layout.merged([v for v in gaps if not layout.sizes[v]], live, curved)
            needy = left & self._bent(merged, gaps, targets) if curved else left
            if (suited := self._suited(merged, gaps, needy, curved)).any():
                self.pieces[merged], left = np.flatnonzero(suited), left & ~suited
                kinds.append((suited, merged))
        groups: dict[Piece, list[np.ndarray]] = {}
        for some, done in *kinds, (left, Piece((), (), ())):
            rest = {v: own for v, own in gaps.items() if v not in done.hidden}
            for group, hidden in self._patterns(np.flatnonzero(some), rest):
                around = [v for v in targets if v in hidden]
                factors = layout.factors(hidden, set(targets), (), None if whole else around)
                for piece in layout.pieces(factors.difference(done.factors), hidden):
                    groups.setdefault(piece, []).append(group)
        self.pieces |= {piece: np.concatenate(own) for piece, own in groups.items()}

    def _patterns(
        self, rows: np.ndarray, gaps: dict[int, np.ndarray]
    ) -> Iterator[tuple[np.ndarray, set[int]]]:
        """Yield the rows that lack the same variables, and those variables."""
        gappy, marks = (
            list(gaps),
            np.array([np.zeros(len(rows), bool), *(own[rows] for own in gaps.values())]),
        )
        for group in by_pattern(marks) if len(rows) else ():
            yield (
                rows[group],
                self._absent.union(gappy[at] for at in np.flatnonzero(marks[1:, group[0]])),
            )

    def _bent(self, piece: Piece, gaps: dict[int, np.ndarray], targets: Sequence[int]) -> Any:
        """Return the mask of the rows that lack the parent of a curve that is not barren."""
        layout, found = self.layout, np.False_
        needed: dict[int, Any] = {}
        for v in reversed(layout.order) if (curves := layout.curves(piece)) else ():
            own = v in targets or (~gaps[v] if v in gaps else v in self.known)
            needed[v] = reduce(or_, (needed[child] for child in layout.children[v]), own)
            for u in curves.get(v, ()):
                found = found | needed[v] & gaps[u]
        return found

    def _suited(
        self, piece: Piece, gaps: dict[int, np.ndarray], needy: np.ndarray, curved: bool
    ) -> np.ndarray:
        """Where most rows have a pattern of their own, one wide piece for all is far quicker.

        Return the mask of the `needy` rows that take it: they lack nothing else of what it reads.
        """
        layout, size = self.layout, len(piece.hidden)
        read = {u for v in piece.factors for u in (*layout.parents[v], v)}.difference(piece.hidden)
        if 1 < size <= _WIDEST and self._absent.isdisjoint(read):
            marks = np.array([gaps[v] for v in piece.hidden])
            some = ~np.any([~needy, *(gaps[v] for v in read if v in gaps)], axis=0)
            some &= marks.any(axis=0)
            work = some.sum() * len(piece.factors) * (size**2 + 20 + curved * FEWEST_POINTS)
            price = _WORK_OF_A_PIECE * (_CURVED if curved else 1)
            if some.any() and work < price * (len(by_pattern(marks[:, some])) - 3):
                return some
        return np.zeros_like(needy)

    def integrals(
        self, aim: Aim, points: int = FEWEST_POINTS
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Integral]]:
        """Solve each piece, and yield what `solved` does."""
        layout = self.layout
        for piece, rows in self.pieces.items():
            # The engine has even chances in the place of a discrete factor.
            self.log_scale[rows] += sum(log(layout.sizes[v] or 1) for v in piece.factors)
            if piece.scope and piece.scope not in self._logs:
                size = layout.combinations(piece)
                self._logs[piece.scope] = np.zeros((size, self.rows.size))
            logs = self._logs.get(piece.scope, self.log_scale[None])
            for some, final, found in solved(layout, piece, self.known, rows, aim, points):
                logs[:, some[final]] += found.logs[final].T
                yield some, final, found

    def discrete(self, coins: Sequence[Node] = ()) -> tuple[DiscreteSolver, Rows]:
        """Return the discrete network with a leaf that weighs each scope, and its rows.

        The `coins` are further nodes of two states. Each gets a leaf too, which weighs nothing.
        """
        variables, rows, tables = self.layout.variables, self.rows, self.layout.tables
        weighed = [([variables[v] for v in scope], logs) for scope, logs in self._logs.items()]
        weighed += (([coin.variable], np.zeros((2, rows.size))) for coin in coins)
        leaves = [
            Node(
                Variable(f"\0{at}", continuous=True),
                tuple(own.name for own in scope),
                _Weights(logs, np.zeros([len(own.states) for own in scope])),  # type: ignore[arg-type]
            )
            for at, (scope, logs) in enumerate(weighed)
        ]
        solver = DiscreteSolver([*tables.nodes, *leaves, *coins]) if leaves else tables
        columns = {
            name: own
            for name, own in rows.columns.items()
            if self.layout.sizes[tables.lookup.exact[name]]
        }
        columns |= dict.fromkeys((leaf.name for leaf in leaves), np.arange(rows.size, dtype=float))
        named = {name: solver.variables[solver.lookup.exact[name]] for name in columns}
        return solver, Rows(named, columns, rows.weights, rows.index)

    def expectation(
        self, targets: Sequence[int], coins: Sequence[Node] = ()
    ) -> tuple[np.ndarray, list[Any], dict[Scope, np.ndarray]]:
        """Return each row's log-likelihood, some tables' statistics, and each scope's posterior.

        That has axes (row, combination). The posteriors of the `coins` follow the statistics.
        """
        solver, rows = self.discrete(coins)
        leaves = range(len(self.layout.nodes), len(solver.nodes) - len(coins))
        logs, found = solver.expectation(rows, [*targets, *leaves])
        posteriors = (np.hstack(own).T for own in found[len(targets) :])
        shares = {scope: next(posteriors) for scope in self._logs} | {(): np.ones((rows.size, 1))}
        return logs + self.log_scale, [*found[: len(targets)], *posteriors], shares


@dataclass(frozen=True)
class _Weights:
    """As much of a `Leaf` as the discrete solver reads. Its measurement is the row's position."""

    logs: np.ndarray
    mean: np.ndarray

    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        return [(family, np.ones((*self.mean.shape, 1)))]

    @classmethod
    def joint_log_densities(
        cls, leaves: Sequence[_Weights], columns: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, float]:
        pairs = zip(leaves, columns, strict=True)
        return reduce(add, (leaf.logs[:, rows.astype(np.intp)] for leaf, rows in pairs)), 0.0

    def expected(self, values: np.ndarray, shares: np.ndarray, weights: Any) -> list[np.ndarray]:
        return [shares]
