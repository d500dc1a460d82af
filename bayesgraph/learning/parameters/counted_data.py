"""All that fitting needs of the data, which is also all that a later update needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np

from bayesgraph.data import Chunks, Rows
from bayesgraph.data.columns.arrays import code_type, recode
from bayesgraph.learning.parameters.em_starts import Glance
from bayesgraph.learning.parameters.own_means import skewed
from bayesgraph.learning.parameters.problem import Problem
from bayesgraph.learning.parameters.tally import (
    Statistics,
    Tally,
    counted,
    pooled,
    tally,
)
from bayesgraph.nodes import Node
from bayesgraph.nodes.learnable import Growth
from bayesgraph.variables import Variable

MOST_KEPT_BYTES = 50_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    """A tally of every row, and the rows split in two: `known` statistics, and `partial` rows.

    Only the partial rows need inference. Where there are none, there is no `glance` either.
    `amounts` has the columns of the families that are `skewed`.
    """

    tally: Tally
    known: Statistics
    partial: tuple[Chunks, ...] = ()
    glance: Glance | None = None
    amounts: tuple[Chunks, ...] = ()

    @classmethod
    def of(cls, problem: Problem, encoded: Chunks, split: bool = False) -> Sample:
        """Count the rows. `split` sets those with gaps aside even where counting would do."""
        if any(variable.transform for variable in problem.observed):
            encoded = encoded.map(partial(_with_variables, problem.variables))
        whole = encoded.total(partial(tally, problem.nodes))
        names = dict.fromkeys(n for node in skewed(problem, problem.nodes) for n in node.family)
        amounts = (encoded.map(methodcaller("select", names)),) if names else ()
        incomplete = problem.hidden or any(whole.gaps.values())
        if not (whole.open_parents or (split and incomplete)) or not whole.weight:
            return cls(whole, whole.statistics, amounts=amounts)
        known, glance = encoded.total(partial(_of_complete_rows, problem.nodes))
        rest = encoded.map(partial(_partial_rows, len(problem.nodes))).keep()
        return cls(whole, known, (rest,), glance, amounts)

    def plus(self, other: Sample, problem: Problem) -> Sample:
        """Return both samples as one."""
        glance = self.glance or other.glance
        if self.glance and other.glance:
            glance = self.glance + other.glance
        elif glance:  # in the sample with no glance, each node's statistics hold its whole column
            known = (other if self.glance else self).known
            margins = {
                n.name: form.margin(known[n.name]) for n, form in problem.free(problem.nodes)
            }
            shown = {
                n: own for n, own in margins.items() if own is not None and n in glance.margins
            }
            glance = replace(glance, margins=pooled(glance.margins, shown))
        known = pooled(self.known, other.known)
        rest, amounts = self.partial + other.partial, self.amounts + other.amounts
        return Sample(self.tally + other.tally, known, rest, glance, amounts)

    def portable(self) -> Sample | None:
        """Return the sample with its rows in this process, or None if they are too many."""
        kept = [getattr(own, "row_bytes", 0) for own in self.tally.statistics.values()]
        if sum(kept) + sum(chunks.total(_bytes) for chunks in self.partial) > MOST_KEPT_BYTES:
            return None
        amounts = _held_here(self.amounts, partial(_thinned, self.tally.rows, self.tally.weight))
        return replace(self, partial=_held_here(self.partial, _own_copy), amounts=amounts)

    def widened(self, problem: Problem, wider: Mapping[str, Variable]) -> tuple[Problem, Sample]:
        """Return the problem and its sample, once the `wider` variables have gained states."""
        variables = problem.variables
        moves = {n: [new.states.index(s) for s in variables[n].states] for n, new in wider.items()}

        def growth(names: Sequence[str]) -> Growth:
            sizes = tuple(len(wider.get(name, variables[name]).states) for name in names)
            return Growth(sizes, {at: moves[n] for at, n in enumerate(names) if n in wider})

        touched = [
            (node, form, own)
            for node, form in problem.free(problem.nodes)
            if (own := growth(node.family)).moves
        ]
        forms = {node.name: form.grown(own) for node, form, own in touched if node.cpd}
        nodes = tuple(
            Node(wider.get(n.name, n.variable), n.parents, forms.get(n.name, n.cpd))
            for n in problem.nodes
        )

        def spread_all(statistics: Statistics) -> Statistics:
            return statistics | {
                node.name: form.widened(statistics[node.name], own) for node, form, own in touched
            }

        def recoded(rows: Rows) -> Rows:
            own = {n: variable for n, variable in wider.items() if n in rows.columns}
            moved = {
                n: recode(rows.columns[n], moves[n], code_type(len(own[n].states))) for n in own
            }
            return replace(rows, variables=rows.variables | own, columns=rows.columns | moved)

        glance = self.glance
        if glance is not None:
            margins = {name: growth([name]).spread(own) for name, own in glance.margins.items()}
            glance = replace(glance, margins=margins)
        return replace(problem, nodes=nodes), Sample(
            replace(self.tally, statistics=spread_all(self.tally.statistics)),
            spread_all(self.known),
            tuple(chunks.map(recoded).keep() for chunks in self.partial),
            glance,
            tuple(chunks.map(recoded).keep() for chunks in self.amounts),
        )


def _with_variables(variables: Mapping[str, Variable], rows: Rows) -> Rows:
    """Transforms are chosen after the rows are encoded."""
    return replace(rows, variables={name: variables[name] for name in rows.variables})


def _incomplete(size: int, rows: Rows) -> np.ndarray:
    mask = np.full(rows.size, len(rows.columns) < size)
    for name in rows.columns if len(rows.columns) == size else ():
        mask |= rows.gaps(name)
    return mask


def _of_complete_rows(nodes: Sequence[Node], rows: Rows) -> tuple[Statistics, Glance]:
    complete = np.flatnonzero(~_incomplete(len(nodes), rows))
    weighty = rows if rows.weights is None else rows.take(rows.weights > 0)
    return counted(nodes, rows.take(complete)), Glance.of(weighty)


def _partial_rows(size: int, rows: Rows) -> Rows:
    wanted = _incomplete(size, rows)
    if rows.weights is not None:
        wanted &= rows.weights > 0
    return (rows if wanted.all() else rows.take(np.flatnonzero(wanted))).merged()


def _bytes(rows: Rows) -> int:
    return sum(column.nbytes for column in rows.columns.values()) + 16 * rows.size


def _held_here(each: Sequence[Chunks], copy: Callable[[Rows], Rows]) -> tuple[Chunks, ...]:
    parts = [rows for chunks in each for rows in chunks.results(copy)]
    return (Chunks.holding(parts),) if parts else ()


def _own_copy(rows: Rows) -> Rows:
    """Columns may be the user's own, which the user may later change."""
    return rows.take(np.arange(rows.size))


def _thinned(count: int, weight: float, rows: Rows) -> Rows:
    """Return a part of `count` rows or, if those are too many, a draw from it that weighs as much.

    A row's chance goes by its weight, so one that was drawn before stands a better one.
    """
    most = MOST_KEPT_BYTES / (8 * (len(rows.columns) + 2))
    if count <= most:
        return _own_copy(rows)
    own, least = np.ones(rows.size) if rows.weights is None else rows.weights, weight / most
    drawn = np.flatnonzero(least * np.random.default_rng(rows.size).random(rows.size) < own)
    return replace(rows.take(drawn), weights=np.maximum(own[drawn], least))
