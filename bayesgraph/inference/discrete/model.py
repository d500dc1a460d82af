"""A network's nodes, laid out for the engine."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple, Self, cast

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.plans import Windows, family_window, marginal_window
from bayesgraph.graph import DAG
from bayesgraph.graph.walk import reach
from bayesgraph.inference.interface import Solver
from bayesgraph.nodes import Discrete, Leaf, Node


class Layout(NamedTuple):
    """The `windows` that put the posterior of `targets[i]` at `ends[i] : ends[i + 1]`."""

    targets: Sequence[int]
    windows: Windows
    ends: Sequence[int]


class Model(Solver):
    """Variable `v` of the engine is `nodes[v]`. `chains[v]` lists its helper variables, if any."""

    def __init__(self, nodes: Iterable[Node], dag: DAG | None = None) -> None:
        super().__init__(nodes)
        number = self.lookup.exact.__getitem__
        self.families = [tuple(map(number, node.family)) for node in self.nodes]
        scopes, tables, self.chains = self._lay_out()
        dag = dag or DAG.from_parents({node.name: node.parents for node in self.nodes})
        order = [link for v in map(number, dag.topological_order()) for link in self.links(v)]
        self.order = np.array(order, np.int64)  # topological, helper variables included
        self.factors = Factors(scopes, tables, np.argsort(self.order))

    def with_nodes(self, nodes: Iterable[Node], changed: Sequence[int] | None = None) -> Self:
        """It shares the plans, unless the new numbers have given a node other factors."""
        other = object.__new__(type(self))  # `copy` would build it anew, as pickling does
        vars(other).update(vars(self), nodes=tuple(nodes))
        if changed is not None:
            factors = self.factors
            new: dict[int, np.ndarray] = {}
            for v in changed:
                node = other.nodes[v]
                if not ((cpd := node.form).compact or cpd.continuous):  # a full table, as before
                    new[v] = cpd.table(node.variable)
                    continue
                links = self.links(v)
                own = cpd.factors(node.variable, self.families[v], links[0])
                before = [(factors.families[u], factors.shapes[u]) for u in links]
                if [(scope, table.shape) for scope, table in own] != before:
                    return type(self)(other.nodes)
                new.update(zip(links, [table for _, table in own], strict=True))
            other.factors = factors.with_some(new)
            return other
        scopes, tables, _ = other._lay_out()
        if scopes != self.factors.families:
            return type(self)(other.nodes)
        other.factors = self.factors.with_tables(tables)
        return other

    def _lay_out(self) -> tuple[list[tuple[int, ...]], list[np.ndarray], dict[int, range]]:
        own, helpers, chains = [], [], {}  # type: ignore[var-annotated]
        for node, family in zip(self.nodes, self.families, strict=True):
            spare = len(self.nodes) + len(helpers)
            *links, last = node.form.factors(node.variable, family, spare)
            own.append(last)
            if links:
                chains[family[-1]] = range(spare, spare + len(links))
                helpers += links
        scopes, tables = zip(*own, *helpers, strict=True)
        return list(scopes), list(tables), chains

    def links(self, v: int) -> tuple[int, ...]:
        """Return the engine variables that hold a node's factors."""
        return (*self.chains.get(v, ()), v)

    def parents(self, v: int) -> tuple[int, ...]:
        """Return the parents of an engine variable."""
        return self.factors.families[v][:-1]

    def decided(
        self,
        targets: Sequence[int],
        known: Iterable[int],
        weighed: Iterable[int],
        cut: Iterable[int] = (),
    ) -> tuple[int, ...]:
        """Return the targets, and then the variables above them or the findings that they settle.

        Such a variable's sum has one term, so it may be maximised too, which frees the order of
        elimination: a chain of totals that was summed first would tie all its parents together.
        """
        fixed, certain = {*targets, *known}, self.factors.floors == 0
        if fixed.issuperset(np.flatnonzero(certain).tolist()):
            return tuple(targets)
        found = [*targets]
        for v in self.above([*fixed, *weighed], cut):
            if certain[v] and v not in fixed and fixed.issuperset(self.parents(v)):
                fixed.add(v)
                found.append(v)
        return tuple(found)

    def above(self, variables: Iterable[int], cut: Iterable[int] = ()) -> list[int]:
        """Return some variables and their ancestors, parents first. A `cut` one has none."""
        families, roots = self.factors.families, set(cut)
        found = reach([*variables, *roots], lambda v: () if v in roots else families[v])
        return [v for v in self.order.tolist() if v in found]

    def leaf(self, v: int) -> Leaf:
        """Return the distribution of a continuous variable."""
        return cast(Leaf, self.nodes[v].cpd)

    def discrete(self, v: int) -> Discrete:
        """Return the distribution of a variable with states."""
        return cast(Discrete, self.nodes[v].cpd)

    def size(self, v: int) -> int:
        """Return the entries in v's posterior: a state each, or a leaf's components."""
        return len(self.variables[v].states) or self.leaf(v).mean.size

    @property
    def offsets(self) -> Sequence[int]:
        """Where each node's posterior starts, when all are laid end to end."""
        return self.layout.ends

    def marginal_window(self, v: int, base: int) -> Windows:
        """Return the window for v's posterior, which for a leaf is its parents'."""
        if self.variables[v].continuous:
            return family_window(base, self.families[v])
        return marginal_window(base, (v,))

    def end_to_end(self, targets: Sequence[int]) -> Layout:
        """Lay these variables' posteriors end to end."""
        ends = list(accumulate(map(self.size, targets), initial=0))
        windows = chain.from_iterable(map(self.marginal_window, targets, ends))
        return Layout(targets, tuple(windows), ends)

    @cached_property
    def layout(self) -> Layout:
        """Every node's posterior, at `offsets`."""
        return self.end_to_end(range(len(self.nodes)))

    @cached_property
    def continuous(self) -> tuple[int, ...]:
        """The measured leaves."""
        return tuple(v for v, variable in enumerate(self.variables) if variable.continuous)
