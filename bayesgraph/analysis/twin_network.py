"""The twin network of Balke and Pearl (1994): what happened, beside what would have, on one noise.

Only what the interventions move, and the question rests on, has a twin. A twin is tied to its
actual node only if the findings say something of that one. Otherwise its own table is all it needs.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from bayesgraph.graph import DAG
from bayesgraph.graph.estimands import primed
from bayesgraph.graph.walk import reach
from bayesgraph.nodes import CPD, Linear, Node, Table
from bayesgraph.nodes.mechanisms import Additive, Split
from bayesgraph.nodes.predictors import Terms
from bayesgraph.variables import Variable


class TwinNetwork:
    """`twins` maps a name to its twin's, and `nodes` holds both worlds.

    An `unsettled` node has no mechanism of its own. If it has states, its twin is left as a root
    with even chances. Those nodes come parents first, each with the name that the user knows it by.
    `rescaled` are the measurements whose noise has another sd in the other world.
    """

    def __init__(
        self, dag: DAG, nodes: Mapping[str, Node], moved: Mapping[str, Node], seen: Iterable[str]
    ) -> None:
        """`moved` are the nodes to have twins. One that has lost its parents has been set."""
        self.nodes, self.twins = dict(nodes), dict[str, str]()
        self.unsettled: list[tuple[Node, str]] = []
        self.rescaled: list[str] = []
        told = reach(seen, dag.parents)
        for name in filter(moved.__contains__, dag.topological_order()):
            if name in told and moved[name].parents:
                self._tie(nodes[name], name)
            else:
                self._twin(moved[name], moved[name].parents, moved[name].cpd)

    def other(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return what some nodes are called in the world that might have been."""
        return tuple(self.twins.get(name, name) for name in names)

    def above(self, names: Iterable[str]) -> list[Node]:
        """Return the nodes that these, and the unsettled nodes' families, depend on."""
        families = [name for node, _ in self.unsettled for name in node.family]
        kept = reach([*names, *families, *self.other(families)], lambda v: self.nodes[v].parents)
        return [node for name, node in self.nodes.items() if name in kept]

    def _add(self, like: Variable, name: str, parents: Iterable[str], cpd: CPD | None) -> Node:
        variable = replace(like, name=primed(name, self.nodes.keys()), label="")
        self.nodes[variable.name] = node = Node(variable, tuple(parents), cpd)
        return node

    def _twin(self, node: Node, parents: Iterable[str], cpd: CPD | None) -> None:
        self.twins[node.name] = self._add(node.variable, node.name, self.other(parents), cpd).name

    def _tie(self, node: Node, owner: str) -> None:
        if node.cpd is None:
            raise node.no_table()
        moved = [at for at, parent in enumerate(node.parents) if parent in self.twins]
        found = node.cpd.split(node.variable, len(node.parents), moved)
        if isinstance(found, Additive):
            self._shift(node, found, moved)
        elif found is not None:
            self._share(node, found, owner)
        else:
            size = len(node.variable.states)
            even = ((), Table(np.full(size, 1 / size))) if size else (node.parents, node.cpd)
            self._twin(node, *even)
            self.unsettled.append((node, owner))

    def _share(self, node: Node, split: Split, owner: str) -> None:
        parents = [node.parents[at] for at in split.axes]
        for cpd, axes in split.noise:
            noise = self._add(node.variable, f"{owner}#", [node.parents[at] for at in axes], cpd)
            parents.append(noise.name)
            if not self.twins.keys().isdisjoint(noise.parents):
                self._tie(noise, owner)
        self.nodes[node.name] = Node(node.variable, tuple(parents), split.mechanism)
        self._twin(node, parents, split.mechanism)

    def _shift(self, node: Node, split: Additive, moved: list[int]) -> None:
        """The noise is read off the actual value, so the findings stay on nodes that have some."""
        (sizes, knots, axes), sd = split.terms, split.sd[..., None]
        terms, fixed = Terms((*sizes, 0), (*knots, ()), axes), split.sd == 0
        solved = np.concatenate([-split.weights, np.ones(sd.shape)], axis=-1)
        read_off = Linear(terms, solved / np.where(sd > 0, sd, np.inf), 1.0 * fixed)
        noise = self._add(Variable("", continuous=True), f"{node.name}#", node.family, read_off)
        mechanism = Linear(terms, np.concatenate([split.weights, sd], axis=-1), 0.0 * fixed)
        self._twin(node, (*node.parents, noise.name), mechanism)
        if any(np.ptp(split.sd, axis=axes.index(at)).any() for at in moved if at in axes):
            self.rescaled.append(node.name)
