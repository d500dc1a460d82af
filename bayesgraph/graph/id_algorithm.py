"""Which effects the observed variables identify, in a graph with hidden nodes.

This is the ID algorithm of Shpitser and Pearl (2006) in Tian's form, which works on *districts*:
sets of observed nodes that hidden common causes tie together. It is complete: where it fails, two
models that agree on every observation disagree on the effect.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from bayesgraph.graph.dag import DAG
from bayesgraph.graph.walk import reach

Nodes = frozenset[str]


class Narrowing(NamedTuple):
    """How to get from a district of the graph down to `wanted`, whose factor the effect needs.

    Each step is the ancestors of `wanted` within the last district, and its district among those.
    """

    wanted: Nodes
    first: Nodes
    steps: tuple[tuple[Nodes, Nodes], ...]

    @property
    def last(self) -> Nodes:
        """Where it ended. Unless that is `wanted`, it is a *hedge*, and there is no formula."""
        return self.steps[-1][1] if self.steps else self.first


class Projection:
    """A graph as its observed nodes see it.

    `parents[v]` are the observed nodes, and `sources[v]` the hidden ones, that reach v by way of
    hidden nodes alone. Two nodes that share a source are confounded.
    """

    def __init__(self, dag: DAG, hidden: Set[str]) -> None:
        self.dag, self.hidden = dag, hidden
        self.rank = {v: rank for rank, v in enumerate(dag.topological_order())}
        self.parents: dict[str, set[str]] = {}
        self.sources: dict[str, set[str]] = {}
        self._reached: dict[str, list[str]] = {source: [] for source in hidden}
        for v in self.rank:
            if v not in hidden:
                above = set(reach(dag.parents(v), lambda u: dag.parents(u) if u in hidden else ()))
                self.parents[v], self.sources[v] = above - hidden, above & hidden
                for source in self.sources[v]:
                    self._reached[source].append(v)

    def ancestors(self, nodes: Iterable[str], within: Set[str]) -> Nodes:
        """Return some nodes with their ancestors, in the graph of the nodes `within`."""
        return frozenset(reach(nodes, lambda v: self.parents[v] & within))

    def district(self, node: str, within: Set[str]) -> Nodes:
        """Return the nodes that a chain of confounded pairs ties to this one."""
        return frozenset(self._tied([node], within).keys() - self.hidden)

    def _tied(self, nodes: Iterable[str], within: Set[str]) -> dict[str, str]:
        def beside(v: str) -> Iterable[str]:
            if v in self.hidden:
                return filter(within.__contains__, self._reached[v])
            return sorted(self.sources[v])

        return reach(nodes, beside)

    def exchanged(self, causes: Nodes, effects: Nodes, given: Nodes) -> Nodes:
        """Return the `given` nodes that may as well be set as seen, by rule 2, as IDC does."""
        return frozenset(
            v
            for v in given
            if cut(self.dag, into=causes, out_of={v}).independent(v, effects, causes | given - {v})
        )

    def narrowings(self, causes: Nodes, effects: Nodes) -> Iterator[Narrowing]:
        """Yield a way to each factor of P(effects | do(causes))."""
        everything = self.ancestors(effects, self.parents.keys())
        needed = self.ancestors(effects, everything - causes)
        left = set(needed)
        for v in sorted(needed, key=self.rank.__getitem__):
            if v in left:
                wanted = self.district(v, needed)
                left -= wanted
                yield self.narrowing(wanted, everything)

    def narrowing(self, wanted: Nodes, everything: Nodes) -> Narrowing:
        """Return the way to one factor, from a set that holds all of its own ancestors."""
        first = last = self.district(min(wanted), everything)
        steps = []
        while last != wanted and (above := self.ancestors(wanted, last)) != last:
            steps.append((above, last := self.district(min(wanted), above)))
        return Narrowing(wanted, first, tuple(steps))

    def confounding(self, causes: Nodes, effects: Nodes, given: Nodes) -> tuple[str, ...]:
        """Return () if P(effects | do(causes), given) is identified, or else the path to blame.

        It leads from a cause to a node that it acts on, by hidden and observed nodes in turn.
        """
        moved = self.exchanged(causes, effects, given)
        for way in self.narrowings(causes | moved, effects | given - moved):
            if way.last != way.wanted:
                blamed = sorted(way.last & causes or way.last & moved)
                before = self._tied(blamed, way.last)
                ends = [v for v in before if v in way.wanted]
                end = min(ends, key=lambda v: self.parents[v].isdisjoint(blamed))
                return tuple(reach([end], lambda v: [before[v]]))[::-1]  # noqa: B023
        return ()


def confounded_pair(path: tuple[str, ...]) -> str:
    """Put a path from `Projection.confounding` in words."""
    if len(path) == 3:
        return f"{path[0]} and {path[2]} are confounded by the hidden {path[1]}"
    arrows = (f" {'->' if at % 2 else '<-'} {v}" for at, v in enumerate(path[1:]))
    return f"{path[0]} and {path[-1]} are confounded, by way of {path[0]}{''.join(arrows)}"


def instrument(dag: DAG, hidden: Set[str], cause: str, effect: str) -> tuple[str, ...]:
    """Return a node that moves the effect only through the cause, and what to hold fixed for that.

    Of the sets to hold fixed, only the one nearest the effect need be tried (van der Zander, Textor
    and Liśkiewicz, 2015). Return () if there is no such node.
    """
    barred, apart = {*hidden, *reach([cause], dag.children)}, cut(dag, out_of={cause})
    for v in dag.nodes:
        if v not in barred and not dag.independent(v, cause):
            held = apart.separating_set(effect, v, barred - {effect})
            if held is not None and not dag.independent(v, cause, held):
                return v, *held
    return ()


def cut(dag: DAG, into: Set[str] = frozenset(), out_of: Set[str] = frozenset()) -> DAG:
    """Return the graph without the arrows into some nodes, and those out of others."""
    if not (into or out_of):
        return dag
    return DAG.from_parents(
        {v: [u for u in dag.parents(v) if v not in into and u not in out_of] for v in dag.nodes}
    )
