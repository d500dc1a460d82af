"""A node that is an expression of its parents: a number, or one of its states."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.errors import listing
from bayesgraph.expressions import Expression, ExpressionError
from bayesgraph.expressions.evaluation import line, state
from bayesgraph.expressions.margins import distance_from
from bayesgraph.expressions.stages import stages
from bayesgraph.expressions.terms import Term
from bayesgraph.expressions.tokens import spelt
from bayesgraph.nodes.base import CPD, Discrete, Printed, Scope, Untabled, require_room
from bayesgraph.nodes.laws import Certain, Cut
from bayesgraph.nodes.mechanisms import Split
from bayesgraph.nodes.node import Node
from bayesgraph.nodes.operands import Operands, bare, names_in
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.variables import Variable, unused_name

_TURNS = {">": 1, ">=": 1, "<": -1, "<=": -1}


@dataclass(frozen=True, eq=False)
class _Written(CPD):
    """What every formula has. Its names are those of `inputs`, and it gives a value of `child`."""

    expression: Expression
    inputs: Operands
    child: Variable
    key = "formula"
    compact = takes_measurements = either = True

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> Any:
        if (expression := family.expression(value, place)) is None:
            return None
        kind = _kind(family.variable, family.parents)
        return kind(expression, Operands.of(family.parents), bare(family.variable))

    @classmethod
    def mentions(cls, value: Any) -> tuple[str, ...]:
        return names_in(value)

    def write(self, variable: Variable, parents: Sequence[Variable]) -> Any:
        return self.expression.text

    def checked(self, checks: Checks) -> CPD | None:
        inputs, child = Operands.of(checks.parents), bare(checks.variable)
        states = (self.child, child) if child.states else ()
        if (expression := self.inputs.renamed(self.expression, inputs, *states)) is None:
            checks.fault(
                f"The formula of {checks.name} would not mean the same with these states."
                " Give it anew"
            )
            return None
        if child.transform:
            checks.fault(f"{checks.name} is a formula, so it takes no transform. Remove it")
        found = replace(self, expression=expression, inputs=inputs, child=child)
        try:
            found.try_out()
        except ExpressionError as error:
            checks.fault(f"{checks.name} cannot be {expression.text!r}: {error}")
        return found

    def try_out(self) -> None:
        """Raise `ExpressionError` for any fault that shows before a question is asked."""
        values = self.inputs.values(self.inputs.examples())
        if self.child.states:
            self.expression.state(values, self.child)
        else:
            self.expression.evaluate(values)

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return 0

    def with_parent(self, family: Family) -> Any:
        return _kind(self.child, family.parents)(
            self.expression, Operands.of(family.parents), self.child
        )

    def without_parent(self, axis: int) -> Any:
        gone = (rest := list(self.inputs.parents)).pop(axis)
        if gone.name in self.expression.names:
            return None
        return _kind(self.child, rest)(self.expression, Operands.of(rest), self.child)

    def log_likelihood(self, variable: Variable, statistics: Any) -> float:
        *parents, own = self.inputs.cases(statistics)
        return float((self.given(variable, parents).log_density(own) * statistics.weights).sum())

    def split(self, variable: Variable, count: int, moved: Sequence[int]) -> Split:
        return Split(self, tuple(range(count)))

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        return Printed([], [f"{variable.name} ="], [([], [str(self.expression)])], 1)

    def states(self, parents: Sequence[Any]) -> np.ndarray:
        """Return the state that the parents give, or -1 for none."""
        return self.expression.state(self.inputs.values(parents), self.child)

    @property
    def _no_state(self) -> str:
        return f"gives none of the states {listing(self.child.states)}"


class _OfMeasurements(_Written, Untabled):
    noiseless = True

    def row_variables(self, variable: Variable, parents: Sequence[Variable]) -> Sequence[Variable]:
        return ()

    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        return ("formula",), np.array([str(self.expression)], object)

    def _line(self, term: Term, parents: Sequence[Any], unknown: Sequence[int]) -> Any:
        """Return a term's intercept and slopes, if it is straight in the parents at `unknown`."""
        wanted = [self.inputs.parents[at] for at in unknown]
        if any(own.states or own.transform for own in wanted):
            return None
        found = line(term, {own.name for own in wanted}, self.inputs.values(parents))
        return found and (found[0], [np.nan_to_num(found[1].get(own.name, 0.0)) for own in wanted])


class Formula(_OfMeasurements):
    """A measurement. Where it is straight in normal parents, its answers are exact."""

    continuous = sure = True

    def given(self, variable: Variable, parents: Sequence[Any]) -> Certain:
        values = np.asarray(self.expression.evaluate(self.inputs.values(parents)))
        if (lost := ~np.isfinite(values)).any():
            law = Certain(np.where(lost, 0.0, values), 0.0)
            what = f"The formula of {variable.name} is undefined or infinite"
            raise self.inputs.undefined(what, parents, lost, law)
        return Certain(values, 0.0)

    def slopes(self, parents: Sequence[Any], unknown: Sequence[int]) -> list[Any] | None:
        found: Any = self._line(self.expression.tree, parents, unknown) if unknown else (0.0, [])
        return found and found[1]

    def binned(self, variable: Variable) -> CPD | None:
        if _kind(variable, self.inputs.parents) is Rule:
            with suppress(ExpressionError):
                (found := Rule(self.expression, self.inputs, variable)).try_out()
                return found
        return None


class Threshold(_OfMeasurements):
    """A state that measurements decide."""

    continuous = False

    def given(self, variable: Variable, parents: Sequence[Any]) -> Decided:
        states, values = self.states(parents), self.inputs.values(parents)
        distance = partial(distance_from, self.expression.tree, values, self.child)
        law = Decided(np.maximum(states, 0), len(variable.states), distance)
        if (states < 0).any():
            what = f"The formula of {variable.name} {self._no_state}"
            raise self.inputs.undefined(what, parents, states < 0, law)
        return law

    def cut(self, parents: Sequence[Any], unknown: Sequence[int]) -> Cut | None:
        tree, edges = self.expression.tree, self.child.edges
        if tree.op in _TURNS and edges is None:
            sides, tie = tree.parts[:: _TURNS[tree.op]], -5e-324 * ("=" in tree.op)
            tree, edges = Term("+", (sides[0], Term("neg", sides[1:]))), (tie,)
            states = [state(Term("number", value=own), {}, self.child) for own in (0.0, 1.0)]
        else:
            states = list(np.arange(len(self.child.states)))
        try:
            found = self._line(tree, parents, unknown)
        except ExpressionError:  # it compares states that are not numbers
            return None
        if not found or edges is None or min(states) < 0 or not np.isfinite(found[0]).all():
            return None
        lows, highs = np.zeros((2, len(self.child.states)))
        lows[states], highs[states] = (-np.inf, *edges), (*edges, np.inf)
        return Cut(found[0], found[1], lows, highs)


class Decided(NamedTuple):
    """A `Categorical` that is sure of its `states`. `margin` says how far some others are."""

    states: np.ndarray
    size: int
    margin: Callable[[Any], np.ndarray]

    @property
    def logs(self) -> np.ndarray:
        return np.where(self.states[..., None] == np.arange(self.size), 0.0, -np.inf)

    def at(self, scores: Any) -> np.ndarray:
        return self.states + np.zeros(np.shape(scores), np.intp)

    def log_density(self, states: Any) -> np.ndarray:
        return np.where(self.states == states, 0.0, -np.inf)

    def distance(self, states: Any) -> np.ndarray:
        return np.where(self.states == states, 0.0, self.margin(states) + 1e-300)


class Rule(_Written, Discrete):
    """A state that states decide. A wide one is worked out in stages, each a helper variable."""

    log_likelihood = Discrete.log_likelihood
    chain_note = "the parts of its formula"

    def try_out(self) -> None:
        *_, (scope, states) = self._stages()
        if (states < 0).any() and max(scope, default=-1) < len(self.inputs.parents):
            case = Operands(tuple(self.inputs.parents[at] for at in scope))
            found = case.undefined(
                self._no_state, np.indices(states.shape, sparse=True), states < 0
            )
            raise ExpressionError(f"it {found}")
        if (states < 0).any():
            raise ExpressionError(f"for some states of its parents it {self._no_state}. Add one")

    def _stages(self) -> list[tuple[Scope, np.ndarray]]:
        return stages(self.expression, self.inputs.parents, self.child)

    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        *helpers, _ = steps = self._stages()
        numbers = [*family[:-1], *range(spare, spare + len(helpers)), family[-1]]
        sizes = [*(int(own.max()) + 1 for _, own in helpers), len(variable.states)]
        return [
            ((*(numbers[at] for at in scope), v), 1.0 * (own[..., None] == np.arange(size)))
            for (scope, own), v, size in zip(steps, numbers[len(family) - 1 :], sizes, strict=True)
        ]

    def table(self, variable: Variable) -> np.ndarray:
        shape = [len(own.states) for own in self.inputs.parents]
        require_room((*shape, len(variable.states)), variable.name)
        self.expression.require_affordable(prod(shape))
        states = np.broadcast_to(self.states(np.indices(shape, sparse=True)), shape)
        return frozen(1.0 * (states[..., None] == np.arange(len(variable.states))))

    def log_probabilities(self, variable: Variable, states: np.ndarray) -> np.ndarray:
        return np.where(self.states(list(states[:-1])) == states[-1], 0.0, -np.inf)


def total_node(terms: Sequence[Node], among: Sequence[Node], form: str = "{}") -> Node:
    """Return a new node that is the sum of some measurements, or a `form` of that sum."""
    variable = Variable(unused_name("Total", (own.name for own in among)), continuous=True)
    text = form.format(" + ".join(spelt("name", own.name) for own in terms))
    cpd = Formula(Expression(text), Operands.of([own.variable for own in terms]), variable)
    return Node(variable, tuple(own.name for own in terms), cpd)


def _kind(child: Variable, parents: Sequence[Variable]) -> Any:
    if child.continuous:
        return Formula
    return Threshold if any(parent.continuous for parent in parents) else Rule
