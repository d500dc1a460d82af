"""Work out a term over arrays that broadcast together."""

from collections.abc import Collection, Iterable, Mapping
from math import pi
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.errors import listing
from bayesgraph.expressions.operations import APPLY, COMPARISONS, choose
from bayesgraph.expressions.terms import ExpressionError, Term
from bayesgraph.variables import Variable, to_number

CONSTANTS = {"pi": pi}  # a parameter or a parent of the same name comes first
_TRUTHS = {"true": 1.0, "yes": 1.0, "on": 1.0, "false": 0.0, "no": 0.0, "off": 0.0}

Values = Mapping[str, Any]
"""For each name: a float, an array of floats, or a `Labelled`."""

Line = tuple[Any, dict[str, Any]]
"""An intercept, and a slope for some names."""


class Labelled(NamedTuple):
    """The positions of some states of a variable. A nameless variable holds quoted texts."""

    variable: Variable
    codes: Any

    def by_state(self, values: Any) -> Any:
        """Return the value of each code's state, or NaN for the code -1, which is undefined."""
        return np.array([*values, np.nan], dtype=np.float64)[self.codes]


def number(term: Term, values: Values) -> Any:
    """Return floats. A state counts as the number that it spells, and yes and no as 1 and 0."""
    return numbers([term], values)[0]


def numbers(terms: Iterable[Term], values: Values) -> list[Any]:
    """Return the same for many terms, which for single numbers is far quicker."""
    with np.errstate(all="ignore"):
        return [_numeric(value(term, values)) for term in terms]


def state(term: Term, values: Values, variable: Variable) -> np.ndarray:
    """Return the position of the state that each result names or falls in, or -1 for none."""
    with np.errstate(all="ignore"):
        result = value(term, values)
    if isinstance(result, Labelled):
        return np.array([*_positions(result, variable), -1])[result.codes]
    if variable.edges is not None:
        return np.where(np.isnan(result), -1, np.searchsorted(variable.edges, result))
    distinct, inverse = np.unique(result, return_inverse=True)
    spelt = {_number(label): at for at, label in enumerate(variable.states)}
    # 0.1 + 0.2 is to find the state 0.3.
    found = (
        spelt.get(x, spelt.get(float(f"{x:.14g}"), variable.find(x))) for x in distinct.tolist()
    )
    return np.array([-1 if at is None else at for at in found], int)[inverse]


def line(term: Term, unknown: Collection[str], values: Values) -> Line | None:
    """Return the intercept and the slopes of a term that is straight in `unknown`; else None."""
    if not any(name in unknown for name in term.names):
        return number(term, values), {}
    if term.op == "name":
        return 0.0, {term.value: 1.0}
    if term.op not in ("+", "neg", "mean", "*", "/", "if"):
        return None
    lines = [own for part in term.parts if (own := line(part, unknown, values)) is not None]
    sloped = [at for at, (_, slopes) in enumerate(lines) if slopes]
    bent = {"*": len(sloped) > 1, "/": 1 in sloped, "if": 0 in sloped}.get(term.op)
    if bent or len(lines) < len(term.parts):
        return None
    fixed = {"*": set(range(len(lines))) - set(sloped), "/": {1}, "if": {0}}.get(term.op, set())
    apply: Any = choose if term.op == "if" else APPLY[term.op]

    def slope(name: str) -> Any:
        if term.op == "+":  # of a long sum, few parts have any one name
            return apply(*(slopes[name] for _, slopes in lines if name in slopes))
        return apply(*(a if at in fixed else b.get(name, 0.0) for at, (a, b) in enumerate(lines)))

    with np.errstate(all="ignore"):
        names = [name for name in term.names if name in unknown]
        return apply(*(intercept for intercept, _ in lines)), {name: slope(name) for name in names}


def value(term: Term, values: Values) -> Any:
    """Return floats, or states as a `Labelled`."""
    op = term.op
    if op == "number":
        return term.value
    if op == "name":
        return values[term.value] if term.value in values else CONSTANTS[term.value]
    if op == "text":
        return Labelled(Variable("", (term.value,)), 0)
    if op in ("+", "*"):  # a running total, so that a long sum holds two arrays
        total = _numeric(value(term.parts[0], values))
        for part in term.parts[1:]:
            total = APPLY[op](total, _numeric(value(part, values)))
        return total
    parts = [value(part, values) for part in term.parts]
    if op == "if":
        return _choice(_numeric(parts[0]), *parts[1:])
    return APPLY[op](*(_comparable(op, *parts) if op in COMPARISONS else map(_numeric, parts)))


def _number(label: str) -> float | None:
    return _TRUTHS.get(label.lower(), to_number(label))


def _numeric(value: Any) -> Any:
    if not isinstance(value, Labelled):
        return value if isinstance(value, float) else np.asarray(value, dtype=np.float64)
    name, states = value.variable.name, value.variable.states
    if None not in (numbers := [_number(label) for label in states]):
        return value.by_state(numbers)
    if not name:
        raise ExpressionError(f"the text {states[numbers.index(None)]!r} stands for no number")
    raise ExpressionError(
        f"the states of {name} are not numbers: {listing(states)}."
        f' Compare it with one, as in {name} == "{states[-1]}"'
    )


def _positions(value: Labelled, variable: Variable) -> list[int]:
    """Find each label among a variable's states. Only a quoted text must be there."""
    found = [variable.lookup.find(label) for label in value.variable.states]
    if None in found and variable.name and not value.variable.name:
        missing = value.variable.states[found.index(None)]
        raise ExpressionError(variable.lookup.complaint(missing, variable.name, "state"))
    return [-1 if at is None else at for at in found]


def _comparable(op: str, left: Any, right: Any) -> tuple[Any, Any]:
    """Return two sides as numbers. States that spell none go by their declared order."""
    if not isinstance(left, Labelled) or not left.variable.name:
        if isinstance(right, Labelled) and (right.variable.name or not isinstance(left, Labelled)):
            return _comparable(op, right, left)[::-1]
        if not isinstance(left, Labelled):
            return _numeric(left), _numeric(right)
    states, ordered = left.variable.states, op not in ("==", "!=")
    numbers = [_number(label) for label in states]
    if not isinstance(right, Labelled):
        if not ordered and any(own is not None for own in numbers):  # as among 0, 1, 2, more
            return left.by_state([np.inf if x is None else x for x in numbers]), right
        return _numeric(left), right
    positions = _positions(right, left.variable)
    if ordered and None not in (*numbers, *map(_number, right.variable.states)):
        return _numeric(left), _numeric(right)
    if max(positions) < 0 or (ordered and min(positions) < 0):
        raise ExpressionError(
            f"the states {listing(states)} cannot be compared with {listing(right.variable.states)}"
        )
    return left.by_state(range(len(states))), right.by_state(positions)


def _choice(condition: Any, then: Any, otherwise: Any) -> Any:
    if not (isinstance(then, Labelled) and isinstance(otherwise, Labelled)):
        return choose(condition, _numeric(then), _numeric(otherwise))
    both = then.variable
    if both != otherwise.variable:
        states = tuple(dict.fromkeys(both.states + otherwise.variable.states))
        both = Variable(both.name or otherwise.variable.name, states)
    sides = (
        side.by_state(map(both.states.index, side.variable.states)) for side in (then, otherwise)
    )
    return Labelled(both, np.nan_to_num(choose(condition, *sides), nan=-1).astype(int))
