"""A dynamic network as the solvers see it: numbered variables, and a rule for each at each step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.dynamic.dynamic_definition import DynamicDefinition
from bayesgraph.dynamic.lag_syntax import lag_name
from bayesgraph.nodes import Deterministic, Discrete, Linear, Node
from bayesgraph.nodes.predictors import Terms

Slot = tuple[int, int]
"""A variable, and how many steps back."""


class Rule(NamedTuple):
    """A node that gives variable `v`. Its `family` is its parents' slots, and then its own."""

    v: int
    node: Node
    family: tuple[Slot, ...]

    def law(self, parents: Sequence[Any]) -> Any:
        """Return its distribution, for arrays of the parents' working values."""
        return self.node.form.given(self.node.variable, parents)

    def log_densities(self, values: Sequence[Any]) -> np.ndarray:
        """Return the logs for arrays of its family's values, which broadcast, on working scales."""
        variable, cpd = self.node.variable, self.node.form
        if isinstance(cpd, Discrete):
            states = np.array(np.broadcast_arrays(*values), np.int32)
            logs = cpd.log_probabilities(variable, states.reshape(len(values), -1))
            return logs.reshape(states.shape[1:])
        with np.errstate(invalid="ignore"):
            logs = self.law(values[:-1]).log_density(values[-1])
        logs = np.fmax(logs, -np.inf)  # a value beyond its transform's range leaves NaN
        return np.broadcast_to(logs, np.broadcast_shapes(*map(np.shape, values)))


class Timeline:
    """`schedule[v, age]` is the number of v's rule, where a step's age stops growing at `lags`.

    A static variable is one whose later steps copy the first. `reach[v]` is the longest lag at
    which v is a parent, and `orders[age]` lists the variables with parents first.
    """

    def __init__(self, net: DynamicDefinition) -> None:
        self.variables = [node.variable for node in net.nodes]
        self.sizes, self.lookup = [len(own.states) for own in self.variables], net.lookup
        self.static = [net.lookup.exact[name] for name in net.static]
        self.lags = max(net.lags, bool(net.static))
        self.rules: list[Rule] = []
        self.schedule = np.empty((len(net), self.lags + 1), np.int32)
        self.reach = [0] * len(net)
        for v, name in enumerate(net.variables):
            copies = [(1, _copying(net.nodes[v]))] if v in self.static else []
            for start, node in (*net.stages[name][::-1], *copies):
                links = [(net.lookup.exact[own], lag) for own, lag in map(net.link, node.parents)]
                self.schedule[v, start:] = len(self.rules)
                self.rules.append(Rule(v, node, (*links, (v, 0))))
                for u, lag in links:
                    self.reach[u] = max(self.reach[u], lag)
        number = net.lookup.exact.__getitem__
        self.orders = np.array([[*map(number, net.order(age))] for age in range(self.lags + 1)])
        self.plans: dict[Any, Any] = {}  # what solvers have worked out from the structure alone
        self.factors: dict[Any, Any] = {}  # and from the numbers

    @cached_property
    def numbers(self) -> list[list[int]]:
        """The numbers of each variable's rules."""
        found: list[list[int]] = [[] for _ in self.variables]
        for r, rule in enumerate(self.rules):
            found[rule.v].append(r)
        return found

    def orders_of(self, members: Sequence[int]) -> np.ndarray:
        """Return the places in `members` (age, turn) that put parents first."""
        return self._turns[:, members].argsort(axis=1)

    @cached_property
    def _turns(self) -> np.ndarray:
        return self.orders.argsort(axis=1)

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each rule's parents start, and all their slots (parent, variable and lag)."""
        slots = [slot for rule in self.rules for slot in rule.family[:-1]]
        starts = np.cumsum([0, *(len(rule.family) - 1 for rule in self.rules)])
        return starts, np.array(slots, np.int64).reshape(-1, 2)

    def with_nodes(self, nodes: Iterable[Node]) -> Timeline:
        """Return the same timeline with other numbers, from a sheet's nodes."""
        other, new = copy(self), {node.name: node for node in nodes}
        other.rules = [r._replace(node=new.get(r.node.name, r.node)) for r in self.rules]
        other.factors = {}
        return other

    def with_root(self, v: int, node: Node) -> Timeline:
        """Return it with one more rule, the last, which has no parents."""
        other = copy(self)
        other.rules = [*self.rules, Rule(v, node, ((v, 0),))]
        other.plans, other.factors = {}, {}
        for stale in "links", "numbers":
            vars(other).pop(stale, None)
        return other

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"plans": {}, "factors": {}}


def _copying(node: Node) -> Node:
    variable = replace(node.variable, name=f"{node.name}, as before")
    if variable.states:
        return Node(
            variable, (lag_name(node.name, 1),), Deterministic(np.arange(len(variable.states)))
        )
    line = Linear(Terms((0,), ((),)), np.array([0.0, 1.0]), np.array(0.0))
    return Node(variable, (lag_name(node.name, 1),), line)
