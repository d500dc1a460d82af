"""Give a node that is fitted on a working scale the data's means, in its own units.

Least squares on a log scale matches the mean of the logs. Unless the errors there are truly normal,
the mean of the values is then off, and so is every effect on it. So the node is shifted until its
mean is the data's in each state of its discrete parents. Its slopes and its spread stay.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from bayesgraph.data import Chunks, Rows
from bayesgraph.data.chunks import add
from bayesgraph.data.gram import Gram, solve
from bayesgraph.learning.parameters.problem import Problem
from bayesgraph.nodes import Node
from bayesgraph.nodes.regression import Regression

_ROUNDS = 2  # of Newton's method, each a pass over the rows
_IMAGINED_ROWS = 2.0  # in each state, which ask for no shift
_FURTHEST = 1 / 3  # standard deviations, so that one wild value cannot drag the bulk along
_NUDGE = 1e-4


def skewed(problem: Problem, nodes: Sequence[Node]) -> list[Node]:
    """Return the nodes whose means are matched. Any prior but the default has its own estimate."""
    return [
        node
        for node, form in (problem.free(nodes) if problem.prior.rows else ())
        if isinstance(form, Regression) and form.normal_part(node.variable)
        if set(node.family).isdisjoint(problem.hidden)
    ]


def with_own_means(
    problem: Problem, nodes: tuple[Node, ...], data: Sequence[Chunks], unit: float
) -> tuple[Node, ...]:
    """Return fitted `nodes` with the `skewed` ones shifted. One row weighs `unit`."""
    if not data or not (chosen := list(map(_Shift, skewed(problem, nodes)))):
        return nodes

    def misses(measure: Callable[..., Gram], shifts: list[_Shift]) -> list[Gram]:
        return reduce(add, (chunks.total(partial(_summed, measure, shifts)) for chunks in data))

    # The rows that show a family may be untypical. What they miss by on the working scale, EM has
    # made up for, so only the rest is the transform's doing.
    plain = misses(_Shift.on_its_scale, chosen)
    shares = [_IMAGINED_ROWS * unit / (gram.weight + 1e-200) for gram in plain]
    each = zip(chosen, plain, shares, strict=True)
    chosen = [replace(own, base=own.solved(gram, share, np.inf)) for own, gram, share in each]
    for _ in range(_ROUNDS):
        each = zip(chosen, misses(_Shift.in_own_units, chosen), shares, strict=True)
        chosen = [replace(own, by=own.solved(gram, share, _FURTHEST)) for own, gram, share in each]
    found = {own.node.name: replace(own.node, cpd=own.moved(own.by)) for own in chosen}
    return tuple(found.get(node.name, node) for node in nodes)


@dataclass(frozen=True, eq=False)
class _Shift:
    """What is added to the weights of a node's normal part: `by`, and for the rows also `base`."""

    node: Any
    base: Any = 0.0
    by: Any = 0.0

    @property
    def _effects(self) -> list[tuple[int, int]]:
        """Each parent and state that has an effect."""
        terms = self.node.form.terms
        shifting = (at for at in range(len(terms.sizes)) if at not in terms.axes)
        return [(at, state) for at in shifting for state in range(terms.sizes[at])]

    def moved(self, by: Any) -> Any:
        """Return the node's form with this added."""
        weights = (form := self.node.form).weights.copy()
        weights[form.normal_part(self.node.variable)[1]] += by
        return replace(form, weights=weights)

    def on_its_scale(self, parents: list[np.ndarray], own: np.ndarray, weights: np.ndarray) -> Gram:
        """Summarise the residuals. A pile at an end of the scale has none."""
        transform, which = self.node.form.normal_part(self.node.variable)
        miss = transform.forward(own) - self.node.form.predict(parents, which)
        kept = np.isfinite(miss)
        return self._gram([column[kept] for column in parents], miss[kept], weights[kept])

    def in_own_units(self, parents: list[np.ndarray], own: np.ndarray, weights: np.ndarray) -> Gram:
        """Summarise the shift that each row asks for, weighted by how far that moves its mean."""
        form, variable = self.node.form, self.node.variable
        nudge = _NUDGE * np.sqrt(form.variance)[..., None] * np.eye(1, form.terms.width)[0]
        mean, nudged = (
            self.moved(self.base + by).given(variable, parents).moments(variable.transform)[0]
            for by in (self.by, self.by + nudge)
        )
        slope = np.maximum((nudged - mean) / form.terms.predict(nudge, parents), 1e-100)
        so_far = form.terms.predict(self.by + 0 * nudge, parents)
        return self._gram(parents, so_far + (own - mean) / slope, weights * slope)

    def _gram(self, parents: list[np.ndarray], miss: np.ndarray, weights: np.ndarray) -> Gram:
        terms, lines = self.node.form.terms, [parents[at] == state for at, state in self._effects]
        groups = np.ravel_multi_index(terms.row(parents), terms.shape) if terms.axes else None
        return Gram.of(np.array([*lines, miss]), groups, np.size(self.node.form.variance), weights)

    def solved(self, gram: Gram, share: np.ndarray, furthest: float) -> np.ndarray:
        """Return the shift that fits best, where a further `share` of the rows ask for none."""
        terms, most = self.node.form.terms, furthest * np.sqrt(self.node.form.variance).ravel()
        slots = [terms.spans[at].start + state for at, state in self._effects]
        shift = np.zeros((len(most), terms.width))
        if np.isfinite(gram.mean).all() and np.isfinite(gram.scatter[:, :-1]).all():
            ridge = (share * gram.weight)[:, None, None] * np.eye(len(slots))
            effects = solve(gram.scatter[:, :-1, :-1] + ridge, gram.scatter[:, :-1, -1])
            shift[:, slots] = effects = effects.clip(-most[:, None], most[:, None])
            centre = (gram.mean[:, -1] / (1 + share)).clip(-most, most)
            shift[:, 0] = centre - (effects * gram.mean[:, :-1]).sum(axis=1)
        return shift.reshape(*terms.shape, -1)


def _summed(measure: Callable[..., Gram], shifts: list[_Shift], rows: Rows) -> list[Gram]:
    def of_block(shift: _Shift, part: Rows, values: list[np.ndarray]) -> Gram:
        weights = np.ones(part.size) if part.weights is None else part.weights
        return measure(shift, values[:-1], part.columns[shift.node.name], weights)

    with np.errstate(all="ignore"):  # a mean may overflow, and is then left as it is
        blocks = (shift.node.form.blocks(rows, shift.node.family) for shift in shifts)
        return [
            reduce(add, (of_block(shift, *block) for block in own))
            for shift, own in zip(shifts, blocks, strict=True)
        ]
