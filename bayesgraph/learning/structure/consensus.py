"""One graph from many resamples: the arcs that most of them share."""

from __future__ import annotations

from typing import Any

from bayesgraph.data import deferred_pandas as pd
from bayesgraph.errors import BayesGraphError
from bayesgraph.graph import CPDAG, DAG
from bayesgraph.graph.equivalence import PDAG
from bayesgraph.learning.structure.pc import dor_tarsi
from bayesgraph.runtime.arguments import number

_DECIDED = 0.75  # an undecided edge counts half, so above this most resamples direct it one way
_COLUMNS = ["parent", "child", "confidence", "direction"]


def consensus(confidence: Any, threshold: float = 0.5) -> DAG:
    """Return the graph of the pairs that at least `threshold` of `arc_confidence`'s samples join.

    Arcs take the direction that most samples decide, surest first, unless it would close a cycle.
    The others are turned so as to make no new collider, where that can be done.

    >>> rows = bg.example("collider").sample(2000, seed=0)
    >>> bg.consensus(bg.arc_confidence(rows, resamples=10)) == bg.example("collider").dag
    True
    """
    import networkx as nx

    if not isinstance(confidence, pd.DataFrame) or not set(_COLUMNS) <= set(confidence.columns):
        raise BayesGraphError("consensus takes the table that arc_confidence returns")
    kept = confidence[confidence["confidence"] >= number("threshold", threshold, most=1)]
    named = [*confidence.attrs.get("nodes", ()), *confidence["parent"], *confidence["child"]]
    nodes, measured = list(dict.fromkeys(named)), confidence.attrs.get("measured", ())
    place = {name: at for at, name in enumerate(nodes)}
    ranked = kept.sort_values(["direction", "confidence"], ascending=False, kind="stable")
    arcs = [(place[a], place[b], way) for a, b, _, way in ranked[_COLUMNS].to_numpy()]
    pattern, decided = (
        PDAG(len(nodes), [arc[:2] for arc in arcs]),
        nx.empty_graph(len(nodes), nx.DiGraph),
    )
    for parent, child, direction in arcs:
        if direction > _DECIDED and not nx.has_path(decided, child, parent):
            decided.add_edge(parent, child)
            pattern.orient(parent, child)
    late = {place[name] for name in measured}  # labels above measurements keep inference exact
    families = dor_tarsi(pattern, [tuple(own) for own in pattern.parents], late)
    return DAG.from_parents(
        {name: [nodes[at] for at in sorted(own)] for name, own in zip(nodes, families, strict=True)}
    )


def upheld(pattern: CPDAG, confidence: pd.DataFrame) -> CPDAG:
    """Return a graph's class, less the directions that most resamples do not decide so."""
    sure = confidence[confidence["direction"] > _DECIDED]
    arcs = set(zip(sure["parent"], sure["child"], strict=True))
    doubted = tuple(arc for arc in pattern.directed if arc not in arcs)
    kept = tuple(arc for arc in pattern.directed if arc in arcs)
    return CPDAG(pattern.nodes, kept, pattern.undirected + doubted)
