"""Bounds on a counterfactual that some tables leave open.

A table gives a node's chances under its actual parents and under the other ones, but not how the
two outcomes go together. Any *coupling* of the two rows will do, and the answer is linear in each.
So the extremes are transport problems, solved from the last open node back to the first. With one
open node of two states, these are the bounds of Tian and Pearl (2000).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.analysis.twin_network import TwinNetwork
from bayesgraph.display.tables import rough
from bayesgraph.errors import BayesGraphError, TooLargeError, UnidentifiedError, listing
from bayesgraph.inference.evidence import Evidence, Soft
from bayesgraph.inference.results import Distribution, Probability, Tabular
from bayesgraph.nodes import Node
from bayesgraph.runtime.threads import row_blocks
from bayesgraph.variables import Variable

_MOST_CELLS = 1 << 17  # joint states of the open families, times the ends to find
_MOST_MEANS = 1 << 11  # each takes a query
_BLOCK = 256  # transport problems that are solved as one
_SAME = 1e-9


@dataclass(frozen=True, repr=False)
class Bounds(Tabular):
    """The `low` and `high` end of each state's probability, or of a measurement's `"mean"`.

    Whatever mechanisms lie behind the tables of the `unsettled` nodes, the answer is between them.
    """

    variables: tuple[Variable, ...]
    low: dict[Any, float]
    high: dict[Any, float]
    unsettled: tuple[str, ...]
    error: float = 0.0  # how far an end may be off, where it had to be found numerically
    assumes: str = ""
    exact = False

    def __getitem__(self, key: Any) -> tuple[float, float]:
        if key not in self.low:
            if self.variables[0].continuous:
                raise BayesGraphError(f"Only the 'mean' of {self.variables[0].name} has bounds")
            places = Distribution(self.variables, np.arange(len(self.low)))
            key = places.states[int(places[key])]
        return self.low[key], self.high[key]

    def to_dict(self) -> dict[str, Any]:
        """Return it all as plain data."""
        keys = "low", "high", "unsettled", "error", "assumes"
        return {key: getattr(self, key) for key in keys if getattr(self, key)}

    def _table(self) -> tuple[str, Sequence[object], Sequence[Sequence[object]]]:
        title = f"Bounds, as no mechanism is given for {listing(self.unsettled)}"
        title += f" (numerical, ± {rough(self.error)})" * bool(self.error)
        joint = len(self.variables) > 1
        rows = [[*(key if joint else [key]), *self[key]] for key in self.low]
        header = [*(own.name for own in self.variables), "at least", "at most"]
        return f"{title}. {self.assumes}".strip(), header, rows


class _Open(NamedTuple):
    """An unsettled node, in arrays that have an axis for each variable of the joint posterior.

    `actual` and `other` are its two rows, along the `axes` of the node and of its twin. `usual` is
    P(twin | node) where that is settled, and the mask `free` says where it is not.
    """

    owner: str
    family: set[int]
    axes: tuple[int, int]
    actual: np.ndarray
    other: np.ndarray
    usual: np.ndarray
    free: np.ndarray


def bounded(
    twin: TwinNetwork, evidence: Evidence, targets: Sequence[int], asked: tuple[Variable, ...]
) -> Any:
    """Return `Bounds` on the targets, which the user knows as `asked`; or else their posterior."""
    for node, owner in twin.unsettled:
        if node.variable.continuous:
            raise UnidentifiedError(
                f"{owner} is a {node.kind} node, which does not say how one case would have"
                " turned out under other parents. Write it as a gaussian node, or leave out the"
                " findings on it and below it"
            )
    model, measured = evidence.model, asked[0].continuous
    scope = _scope(twin, evidence, () if measured else targets)
    sizes = [len(model.variables[v].states) for v in scope]
    outcomes = list(product(*(own.states or ["mean"] for own in asked)))
    if prod(sizes) * len(outcomes) > (_MOST_MEANS if measured else _MOST_CELLS):
        raise TooLargeError(
            f"No mechanism is given for {listing(dict.fromkeys(o for _, o in twin.unsettled))}, and"
            f" bounds would take {prod(sizes):,} joint states. Observe more of their parents, or"
            " write them as noisy_or, noisy_max or deterministic nodes"
        )
    found = model.query(evidence, scope)
    states = dict(zip(scope, np.indices(sizes, sparse=True), strict=True))
    nodes = [_open(twin, evidence, states, *own) for own in twin.unsettled]
    spread = prod(sizes[node.axes[1]] for node in nodes)  # undoes the twins' even chances
    joint, error = found.values * spread, found.error * spread
    owners = tuple(dict.fromkeys(node.owner for node in nodes if (node.free * joint).any()))
    with np.errstate(divide="ignore"):
        usual = np.broadcast_to(sum(np.log(node.usual) for node in nodes), sizes).ravel()
    settled = replace(evidence, soft=[*evidence.soft, Soft(scope[0], scope, usual, "")])
    if not owners:
        return model.query(settled, targets)
    if measured:
        means = np.zeros(sizes)
        for cell in zip(*np.nonzero(joint), strict=True):
            hard = evidence.hard | dict(zip(scope, map(int, cell), strict=True))
            own = model.query(replace(evidence, hard=hard), targets)
            means[cell], error = own.mean, max(error, own.error + found.error * spread * own.sd)
        gains = [joint * means]
    else:
        number = np.ravel_multi_index([states[v] for v in targets], [len(v.states) for v in asked])
        gains = [joint * (number == outcome) for outcome in range(len(outcomes))]
    low, high = (np.array([sign * _most(sign * g, nodes) for g in gains]) for sign in (-1, 1))
    if not measured and (high - low <= _SAME * high).all():
        return model.query(settled, targets)
    keys = [own if len(own) > 1 else own[0] for own in outcomes]
    ends = (own if measured else own.clip(0, 1) + 0.0 for own in (low, high))
    least, most = (dict(zip(keys, own.tolist(), strict=True)) for own in ends)
    return Bounds(asked, least, most, owners, error)


def frechet(
    twin: TwinNetwork, other: Distribution, chance: Probability, asked: tuple[Variable, ...]
) -> Bounds | None:
    """Return the bounds that follow from two probabilities alone, or None if they say nothing.

    `other` is the counterfactual without some findings, and `chance` is that of those findings.
    """
    low = {key: max(1 - (1 - p) / chance, 0.0) for key, p in other.items()}
    high = {key: min(p / chance, 1.0) for key, p in other.items()}
    owners = tuple(dict.fromkeys(owner for _, owner in twin.unsettled))
    error = (other.error + chance.error) / chance
    return Bounds(asked, low, high, owners, error) if min(high.values()) < 1 else None


def _scope(twin: TwinNetwork, evidence: Evidence, targets: Sequence[int]) -> tuple[int, ...]:
    """Return the targets, the unsettled nodes and their unobserved parents, in both worlds."""
    model, scope = evidence.model, set(targets)
    for node, _ in twin.unsettled:
        for *parents, own in (node.family, twin.other(node.family)):
            numbers = map(model.lookup.exact.__getitem__, parents)
            scope |= {v for v in numbers if model.variables[v].states and v not in evidence.hard}
            scope.add(model.lookup.exact[own])
    return tuple(sorted(scope))


def _open(
    twin: TwinNetwork, evidence: Evidence, states: dict[int, np.ndarray], node: Node, owner: str
) -> _Open:
    number, blank = evidence.model.lookup.exact, np.zeros([1] * len(states), int)

    def values(names: Sequence[str]) -> Iterator[np.ndarray]:
        for v, name in zip(map(number.__getitem__, names), node.parents, strict=True):
            yield states[v] if v in states else blank + _value(evidence, v, name, owner)

    def rows(parents: list[np.ndarray], axis: int) -> np.ndarray:
        logs = node.form.given(node.variable, parents).logs
        logs = np.broadcast_to(logs, (*np.broadcast(blank, *parents).shape, logs.shape[-1]))
        return np.exp(logs).swapaxes(axis, -1)[..., 0]

    families = node.family, twin.other(node.family)
    before, after = (list(values(names[:-1])) for names in families)
    first, second = (number[names[-1]] for names in families)
    axes = list(states).index(first), list(states).index(second)
    actual, other = rows(before, axes[0]), rows(after, axes[1])
    same = prod(np.isclose(a, b, rtol=1e-12, atol=0) for a, b in zip(before, after, strict=True))
    free = (same == 0) & _uncertain(actual, axes[0]) & _uncertain(other, axes[1])
    usual = np.where(same, states[first] == states[second], other)
    members = {number[name] for names in families for name in names}
    family = {at for at, v in enumerate(states) if v in members}
    return _Open(owner, family, axes, actual, other, usual, free)


def _uncertain(rows: np.ndarray, axis: int) -> np.ndarray:
    return np.count_nonzero(rows, axis, keepdims=True) > 1


def _value(evidence: Evidence, v: int, name: str, owner: str) -> Any:
    """Return a parent's state, or its one value on its working scale."""
    if v in evidence.hard:
        return evidence.hard[v]
    found = evidence.model.query(evidence, [v])
    if found.sd > _SAME * (abs(found.mean) + 1e-6):
        raise UnidentifiedError(
            f"No mechanism is given for {owner}, and bounds need one value of its parent {name} in"
            f" each world. Give {name} and its own parents, or leave out the findings on {owner}"
            " and below it"
        )
    return evidence.model.variables[v].working(found.mean)


def _most(gain: np.ndarray, nodes: Sequence[_Open]) -> float:
    """Return the greatest sum of `gain` times each node's P(twin | node).

    A coupling may here depend on the earlier families too, which can only widen the bounds.
    """
    for count in range(len(nodes), 0, -1):
        node, kept = nodes[count - 1], set().union(*(own.family for own in nodes[:count]))
        gain = gain.sum(tuple(set(range(gain.ndim)) - kept), keepdims=True)
        parts = np.broadcast_arrays(gain, node.actual, node.other, node.usual, node.free)
        own, actual, other, usual, free = (np.moveaxis(part, node.axes, (-2, -1)) for part in parts)
        best, free = np.array((own * usual).sum((-2, -1))), (free & (own != 0)).any((-2, -1))
        problems = own[free], actual[free][:, :, 0], other[free][:, 0]
        blocks = row_blocks(len(problems[0]), _BLOCK)
        best[free] = [x for at in blocks for x in _transport(*(part[at] for part in problems))]
        gain = np.moveaxis(best[..., None, None], (-2, -1), node.axes)
    return float(gain.sum())


def _transport(gain: np.ndarray, actual: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return each problem's greatest sum of `gain` (problem, state, twin's state) times a table.

    The table turns the row `actual` into the row `other`.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    problem, state, twin = np.indices(gain.shape).reshape(3, -1)
    size, places, shares = gain.shape[1], np.arange(gain.size), actual[problem, state]
    with np.errstate(divide="ignore", invalid="ignore"):
        most = np.fmin(other[problem, twin] / shares, 1)
    found = linprog(
        -(gain / np.abs(gain).max((1, 2), keepdims=True)).ravel(),
        coo_array((shares, (problem * size + twin, places))),
        other.ravel(),
        coo_array((np.ones(gain.size), (problem * size + state, places))),
        np.ones(actual.size),
        np.column_stack([0 * most, most]),
        options={"dual_feasibility_tolerance": 1e-10, "presolve": False},
    )
    return (gain * found.x.reshape(gain.shape)).sum((1, 2))
