"""A network's nodes as boxes."""

from collections.abc import Sequence

from bayesgraph.display.diagram import Arrow, Box, Diagram
from bayesgraph.nodes import Node


def _box(node: Node) -> Box:
    """Return the box that says what a variable is, before anything is known about its value."""
    variable = node.variable
    kind = (node.kind or "measurement").replace("gaussian", "Gaussian")
    kind = f"{variable.transform}-{kind}" if variable.transform and node.cpd else kind
    facts = {"hidden": variable.hidden, kind: variable.continuous and not node.form.valued}
    notes = [variable.label if variable.label != variable.name else "", node.form.rule]
    notes.append(", ".join(word for word, holds in facts.items() if holds))
    looks = {"hidden": variable.hidden, "decision": node.form.chosen, "utility": node.form.valued}
    return Box(variable.name, tuple(filter(looks.get, looks)), tuple(filter(None, notes)))


def of_nodes(nodes: Sequence[Node]) -> Diagram:
    """Return a network's structure."""
    arrows = [
        Arrow(parent, node.name, "informs" if node.form.chosen else "plain")
        for node in nodes
        for parent in node.parents
    ]
    return Diagram([_box(node) for node in nodes], arrows)
