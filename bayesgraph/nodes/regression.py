"""What the kinds that take measurements as parents share: they are made of linear predictors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from bayesgraph.data.rows import Rows
from bayesgraph.errors import DataError
from bayesgraph.nodes.base import CPD, Printed, Untabled
from bayesgraph.nodes.learnable import Belief, Growth, Guess, Learnable, blend
from bayesgraph.nodes.newton import Block, Examples, Ridge
from bayesgraph.nodes.predictors import Terms
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.runtime.threads import row_blocks
from bayesgraph.transforms import Transform
from bayesgraph.variables import Variable

_BLOCK_ROWS = 1 << 14  # whose design stays in the processor's cache


class Smoothing(NamedTuple):
    """A prior in the units of some rows, and the belief that it was made from."""

    belief: Belief
    prior: Any
    settled: bool = False


@dataclass(frozen=True, eq=False)
class Regression(Untabled, Learnable):
    """`weights` holds the predictors, each along the last axis. A subclass says what they give.

    Unless it has better, its statistics are its rows, and its prior is a `Ridge`.
    """

    terms: Terms
    weights: np.ndarray

    def checked(self, checks: Checks) -> CPD | None:
        weights = np.asarray(self.weights, float)
        if self.terms.sizes != checks.shape or weights.shape != self.shape_for(checks.variable):
            checks.fault(f"The weights of {checks.name} do not suit its states and its parents")
        elif not np.isfinite(weights).all():
            checks.fault(f"The weights of {checks.name} must be finite")
        return replace(self, weights=frozen(weights + 0.0))

    def shape_for(self, variable: Variable) -> tuple[int, ...]:
        """Return the shape that its weights must have."""
        return (self.terms.width,)

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return prod(self.weights.shape[:-1]) * int(np.count_nonzero(self.terms.free))

    def with_parent(self, family: Family) -> Self:
        terms = Terms(family.shape, (*self.terms.knots, ()), self.terms.axes)
        zeros = np.zeros((*self.weights.shape[:-1], terms.width - self.terms.width))
        return replace(self, terms=terms, weights=np.concatenate([self.weights, zeros], axis=-1))

    def without_parent(self, axis: int) -> Self | None:
        span = self.terms.spans[axis]
        rest = np.delete(self.weights, span, axis=-1)
        used = self.weights[..., span].any()
        return None if used else replace(self, terms=self.terms.without(axis), weights=rest)

    def row_variables(self, variable: Variable, parents: Sequence[Variable]) -> Sequence[Variable]:
        return [parents[at] for at in self.terms.axes]

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        """Unless its parents pick rows, the terms run down the page, for they may be many."""
        if self.terms.axes:
            return super().printed(variable, parents, brief)
        labels, values = self.numbers(variable, parents)
        columns = [s for own in self.row_variables(variable, parents) for s in own.states]
        rows = zip(zip(labels), values.reshape(-1, len(labels)).T.tolist(), strict=True)
        return Printed(["term"], columns or ["value"], rows, len(labels))

    def describe(self, variable: Variable, parents: Sequence[Variable]) -> str:
        """Say in words what it is, and how the parents enter."""
        roles: dict[str, list[str]] = {}
        for at, parent in enumerate(parents):
            discrete = "a row for each state of" if at in self.terms.axes else "shifted by"
            measured = "curved in" if self.terms.knots[at] else "straight in"
            roles.setdefault(discrete if parent.states else measured, []).append(parent.name)
        scale = f" on the {variable.transform} scale" if variable.transform else ""
        return "; ".join(
            [self.key + scale, *(f"{role} {', '.join(own)}" for role, own in roles.items())]
        )

    def predict(self, parents: Sequence[Any], which: Any = ...) -> np.ndarray:
        """Return one of its predictors, for arrays of the parents' values."""
        return self.terms.predict(self.weights[which], parents)

    def normal_part(self, variable: Variable) -> tuple[Transform, Any] | None:
        """Return any working scale on which it is normal, and which predictor is the mean there."""
        return (variable.transform, ...) if variable.transform else None

    def curved(self, unknown: Sequence[int]) -> Sequence[int]:
        rows = not set(unknown).isdisjoint(self.terms.axes)
        return [at for at in unknown if rows or self.terms.knots[at]]

    def gradients(self, parents: Sequence[Any], unknown: Sequence[int]) -> list[list[Any]]:
        row, spans = self.terms.row(parents), self.terms.spans
        each = self.weights.reshape(-1, *self.terms.shape, self.terms.width)
        return [
            [own[(*row, spans[at].start)] for at in unknown] for own in each if own[..., 1:].any()
        ]

    def blocks(self, rows: Rows, family: Sequence[str]) -> Iterator[tuple[Rows, list[np.ndarray]]]:
        """Yield, a block at a time, the rows that show a family, and its working values in them."""
        own = rows.select(family)
        if gappy := [name for name in family if own.has_gaps(name)]:
            own = own.take(~np.any([own.gaps(name) for name in gappy], axis=0))
        own = own if own.weights is None or own.weights.all() else own.take(own.weights > 0)
        for block in row_blocks(own.size, _BLOCK_ROWS) or [slice(0)]:
            part = own.take(block) if own.size > _BLOCK_ROWS else own
            values = [part.variables[name].working(column) for name, column in part.columns.items()]
            for name, column in zip(family, values, strict=True):
                if (transform := part.variables[name].transform) and np.isinf(column).any():
                    row = int(np.isinf(column).argmax())
                    raise DataError(
                        f"Row {part.index[row]}, column {name}: {part.columns[name][row]:g}"
                        " is outside"
                        f" the range of its {transform} transform. Correct it, or use asinh"
                    )
            yield part, values

    @classmethod
    def count_each(
        cls, rows: Rows, families: Sequence[Sequence[str]], forms: Sequence[Self]
    ) -> list[Any]:
        pairs = zip(forms, families, strict=True)
        return [
            reduce(add, (form.count(*own) for own in form.blocks(rows, family)))
            for form, family in pairs
        ]

    def count(self, rows: Rows, values: Sequence[np.ndarray]) -> Any:
        """Return the statistics of one of its `blocks`."""
        weights = np.ones(rows.size) if rows.weights is None else rows.weights.copy()
        return Examples(
            (Block(self.terms.design(values[:-1], rows.size), values[-1].copy(), weights),)
        )

    def refuse(self, rows: Rows, wrong: np.ndarray, rule: str) -> None:
        """Raise if any of a block's rows has a value that this kind cannot have."""
        if wrong.any():
            (name, column), row = list(rows.columns.items())[-1], int(wrong.argmax())
            raise DataError(
                f"Row {rows.index[row]}, column {name}: {column[row]:g} is not {rule}, as a"
                f" {self.key} node needs. Correct it, or fit a bare structure to choose the"
                " form anew"
            )

    @property
    def free(self) -> np.ndarray:
        """The weights that `Terms.design` multiplies. Each first effect goes into the intercept."""
        weights = self.weights.copy()
        if not any(self.terms.sizes) and not any(self.terms.knots):
            return weights
        for span in self.terms.spans:
            if span.stop > span.start and not self.terms.free[span.start]:
                weights[..., 0] += weights[..., span.start]
                weights[..., span] -= weights[..., span.start, None].copy()
        return weights[..., self.terms.free]

    def with_free(self, free: np.ndarray, **more: Any) -> Self:
        """Return the same form with other free weights."""
        weights = np.zeros(self.weights.shape)
        weights[..., self.terms.free] = free.reshape(*weights.shape[:-1], -1)
        return replace(self, weights=weights, **more)

    def smoothing(self, statistics: Any, belief: Belief) -> Any:
        return Smoothing(belief, Ridge.of(self.terms, statistics, belief.row or 1.0 * belief.wary))

    def resmoothed(self, statistics: Any, smoothing: Smoothing) -> Any:
        """A prior that had too few rows to scale it takes its units from the expected ones."""
        if smoothing.settled or not smoothing.prior.provisional:
            return smoothing
        return self.smoothing(statistics, smoothing.belief)._replace(settled=True)

    def start(self, guess: Guess) -> Self:
        """What the rows that show its family suggest, shaken if any of its parents is latent."""
        belief = Belief(lambda _: 0.0, guess.unit, rounding=guess.rounding)
        found = self.estimate(guess.statistics, self.smoothing(guess.statistics, belief), 20)
        if not (guess.evenness or guess.unseen):
            return found
        shaken = np.zeros(self.terms.width)
        for at, span in enumerate(self.terms.spans):
            shaken[span] = 0.5 * bool(self.terms.sizes[at] or at in guess.unseen)
        return replace(
            found, weights=found.weights + shaken * guess.random.standard_normal(self.weights.shape)
        )

    def grown(self, growth: Growth) -> Self:
        terms = self.terms._replace(sizes=growth.sizes[:-1])
        rows = terms.shape or ((growth.sizes[-1],) if growth.sizes[-1] else self.weights.shape[:-1])
        return replace(self, terms=terms, weights=np.zeros((*rows, terms.width)))

    def widened(self, statistics: Any, growth: Growth) -> Any:
        lines, moves = self._new_lines(growth), growth.moves.get(len(self.terms.sizes))
        blocks = (
            Block(lines @ design, np.take(moves, values) if moves else values, weights)
            for design, values, weights in statistics
        )
        return Examples(tuple(blocks))

    def _new_lines(self, growth: Growth) -> np.ndarray:
        """Return the matrix that turns a design into the one with new states."""
        old, new = self.terms, self.grown(growth).terms
        whole = np.eye(old.width)[:, old.free]
        lines = [whole[:1]]
        for at, span in enumerate(old.spans):
            if len(own := whole[span]) and old.sizes[at]:
                own[0] = whole[0] - own.sum(axis=0)  # a row has the first state if it has no other
                own = growth.spread(own, [at])
            lines.append(own)
        return np.concatenate(lines)[new.free]

    def blended(self, forms: Sequence[Self], shares: np.ndarray) -> Self:
        return replace(self, weights=blend([own.weights for own in forms], shares))

    def unstuck(self, fresh: Self, latent: Sequence[int]) -> Self:
        return fresh if any(self.without_parent(axis) for axis in latent) else self
