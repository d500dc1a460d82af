"""Each node's sufficient statistics: how they are counted, and the likelihood that they give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesgraph.data.rounding import finer_step, rounding
from bayesgraph.data.rows import Rows
from bayesgraph.nodes import CPD, Node

Statistics = dict[str, Any]
"""By node, in the form that its kind counts."""


@dataclass(frozen=True, eq=False)
class Tally:
    """What one pass over rows finds. Tallies add up.

    Each node's `statistics` come from the rows that show its whole family. `open_parents` counts
    the times that a row shows a node but not its parent: if it never happens, the likelihood is
    a product over the nodes, and counting alone finds its maximum. `steps` holds the rounding of
    each measurement, and `weighty` counts the rows that have a weight.
    """

    statistics: Statistics
    gaps: dict[str, int]
    rows: int
    weight: float
    weighty: int
    open_parents: int
    steps: dict[str, float]

    @property
    def unit(self) -> float:
        """The weight of an imagined row: 1, unless the weights are shares and not counts."""
        return min(1.0, self.weight / self.weighty)

    def shows_all(self, names: Sequence[str]) -> bool:
        """Tell whether every row shows all of these nodes."""
        return all(self.gaps.get(name) == 0 for name in names)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            pooled(self.statistics, other.statistics),
            {name: count + other.gaps[name] for name, count in self.gaps.items()},
            self.rows + other.rows,
            self.weight + other.weight,
            self.weighty + other.weighty,
            self.open_parents + other.open_parents,
            {name: finer_step(step, other.steps[name]) for name, step in self.steps.items()},
        )


def pooled(first: Statistics, second: Statistics) -> Statistics:
    """Return the statistics of two samples together. Either may lack some nodes."""
    both = {name: value + second[name] for name, value in first.items() if name in second}
    return first | second | both


def tally(nodes: Sequence[Node], rows: Rows) -> Tally:
    """Count `rows`, in which a hidden node has no column."""
    masks = {name: rows.gaps(name) for name in rows.columns if rows.has_gaps(name)}
    open_parents = 0
    for node in nodes:
        for parent in node.parents if node.name in rows.columns else ():
            if parent in masks or parent not in rows.columns:
                shown = ~masks.get(node.name, np.zeros(rows.size, bool))
                open_parents += int(np.count_nonzero(shown & masks.get(parent, True)))
    gaps = {
        name: int(np.count_nonzero(masks[name])) if name in masks else 0 for name in rows.columns
    }
    weighty = slice(None) if rows.weights is None else rows.weights > 0
    measured = (name for name, variable in rows.variables.items() if variable.continuous)
    moved = {node.name for node in nodes if node.variable.transform}
    steps = {name: rounding(rows.columns[name][weighty]) for name in measured if name not in moved}
    count = rows.size if rows.weights is None else np.count_nonzero(rows.weights)
    return Tally(counted(nodes, rows), gaps, rows.size, rows.total, int(count), open_parents, steps)


def counted(nodes: Sequence[Node], rows: Rows) -> Statistics:
    """Return each node's statistics from the rows that show its whole family."""
    groups: dict[tuple[type[CPD], bool], list[Node]] = {}
    for node in nodes:
        shown = all(map(rows.columns.__contains__, node.family))
        groups.setdefault((type(node.form), shown), []).append(node)
    statistics: Statistics = {}
    for (kind, shown), own in groups.items():
        found = kind.count_each(
            rows if shown else no_rows(nodes),
            [node.family for node in own],
            [node.form for node in own],
        )
        statistics |= zip((node.name for node in own), found, strict=True)
    return statistics


def no_rows(nodes: Sequence[Node]) -> Rows:
    """Return a table with a column for each node, and no row."""
    variables = {node.name: node.variable for node in nodes}
    columns = {name: np.zeros(0, "f8" if v.continuous else "i1") for name, v in variables.items()}
    return Rows(variables, columns, None, range(0))


def log_likelihood(nodes: Sequence[Node], statistics: Statistics) -> float:
    """Return the log-likelihood of the rows that `statistics` summarise."""
    counted = (node for node in nodes if node.name in statistics)
    with np.errstate(divide="ignore"):
        return sum((n.form.log_likelihood(n.variable, statistics[n.name]) for n in counted), 0.0)
