"""Draw sequences. Only variables that depend on their own past need a loop over the steps."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from bayesgraph.dynamic.panel import NO_RULE, Panel
from bayesgraph.dynamic.timeline import Rule
from bayesgraph.nodes import Discrete
from bayesgraph.runtime.jit import kernel
from bayesgraph.runtime.progress import Progress
from bayesgraph.runtime.threads import row_blocks

_BLOCK_STEPS = 1 << 14
_SMALL_TABLE = 1 << 16


def simulate(panel: Panel, random: np.random.Generator) -> list[np.ndarray]:
    """Return each variable's column, drawn wherever it has a rule. Sequences are equally long."""
    import networkx as nx

    line, drawing = panel.line, _Drawing(panel, random)
    arrows = nx.DiGraph((u, rule.v) for rule in line.rules for u, _ in rule.family[:-1])
    arrows.add_nodes_from(range(len(line.variables)))
    for group in nx.topological_sort(graph := nx.condensation(arrows)):
        members = sorted(graph.nodes[group]["members"])
        orders = np.take(members, line.orders_of(members))
        if len(members) == 1 and not arrows.has_edge(members[0], members[0]):
            for block in row_blocks(panel.size, _BLOCK_STEPS):
                drawing.draw(members[0], np.arange(block.start, block.stop))
        elif not drawing.walked(orders):
            firsts, length = panel.sequences.starts[:-1], panel.sequences.starts[1]
            with Progress("Sampling", length) as bar:
                for step in range(length):
                    for v in orders[min(step, line.lags)]:
                        drawing.draw(v, firsts + step)
                    bar.advance()
    return [
        drawn.astype(np.int32) if own.states else np.where(rules == NO_RULE, column, own.own(drawn))
        for own, drawn, rules, column in zip(
            line.variables, drawing.values, panel.rules, panel.columns, strict=True
        )
    ]


class _Drawing:
    """A panel's working `values` (variable, step), and the normal `scores` that they come from."""

    def __init__(self, panel: Panel, random: np.random.Generator) -> None:
        self.panel, self.line, self.sizes = panel, panel.line, np.array(panel.line.sizes)
        self.values = np.array(
            [panel.working(v, slice(None)) for v in range(len(self.sizes))], float
        )
        self.scores = random.standard_normal(self.values.shape)
        count = min(panel.size, _BLOCK_STEPS)  # the rest is for one block of `_walk`
        self.offsets, self.chances = np.zeros((2, len(self.sizes), count))
        self.factors = np.zeros((len(self.line.links[1]), count))

    def draw(self, v: int, steps: np.ndarray) -> None:
        """Draw a variable at some steps, at which its parents have been drawn."""
        for r, own in self.panel.by_rule(v, steps):
            rule = self.line.rules[r]
            self.values[v, own] = rule.law(self._parents(rule, own)).at(self.scores[v, own])

    def _parents(self, rule: Rule, steps: np.ndarray, zero: Sequence[int] = ()) -> list[Any]:
        each = (
            (u, 0 * steps if at in zero else self.values[u, steps - lag])
            for at, (u, lag) in enumerate(rule.family[:-1])
        )
        return [own.astype(np.intp if self.sizes[u] else float) for u, own in each]

    def walked(self, orders: np.ndarray) -> bool:
        """Draw a loop of tables and straight lines by `_walk`. Return False for another kind."""
        panel, line, members = self.panel, self.line, set(orders[0].tolist())
        tables, bases, filled = [np.zeros(0)], {}, 0
        for r in (r for v in members if line.sizes[v] for r in line.numbers[v]):
            node, entries = line.rules[r].node, prod(line.sizes[u] for u, _ in line.rules[r].family)
            if not isinstance(node.form, Discrete) or (
                node.form.compact and entries > _SMALL_TABLE
            ):
                return False
            tables.append(node.table().cumsum(axis=-1).ravel())
            bases[r], filled = filled, filled + entries
        arrays = self.offsets, self.factors, self.chances, np.concatenate(tables), self.values
        for block in row_blocks(panel.size, _BLOCK_STEPS):
            steps = np.arange(block.start, block.stop)
            each = ((r, own) for v in members for r, own in panel.by_rule(v, steps))
            if not all(self._laid_out(r, own, members, bases.get(r)) for r, own in each):
                return False
            run = _walk.sized(len(steps) * (4 * len(members) + self.sizes[orders[0]].sum()))
            run(orders, panel.ages, panel.rules, *line.links, self.sizes, steps, *arrays)
        return True

    def _laid_out(self, r: int, steps: np.ndarray, members: set[int], base: int | None) -> bool:
        """Write a rule's part of a block: that of the table at `base`, or of a straight line."""
        from scipy.special import ndtr

        rule, at, sizes = self.line.rules[r], steps % _BLOCK_STEPS, self.sizes
        *parents, v = family = [u for u, _ in rule.family]
        live = [place for place, u in enumerate(parents) if sizes[v] or u in members]
        if sizes[v]:
            self.offsets[v, at], self.chances[v, at] = base, ndtr(self.scores[v, steps])
            slopes: Any = [sizes[family[place + 1 :]].prod() for place in live]
        else:
            known = self._parents(rule, steps, live)
            labelled = any(sizes[parents[place]] for place in live)
            if labelled or (slopes := rule.node.form.slopes(known, live)) is None:
                return False
            self.offsets[v, at] = rule.law(known).at(self.scores[v, steps])
        for place, slope in zip(live, slopes, strict=True):
            self.factors[self.line.links[0][r] + place, at] = slope
        return True


@kernel()
def _walk(
    orders: np.ndarray, ages: np.ndarray, rules: np.ndarray, starts: np.ndarray, slots: np.ndarray,
    sizes: np.ndarray, steps: np.ndarray, offsets: np.ndarray, factors: np.ndarray,
    chances: np.ndarray, ends: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    """Fill `values` (variable, step) at a block's `steps`, as an offset plus multiples of parents.

    For a variable with states that sum is the place of a row of running totals in `ends`.
    """
    for at, t in enumerate(steps):
        for v in orders[ages[t]]:
            if rules[v, t] == NO_RULE:
                continue
            total = offsets[v, at]
            for link in range(starts[rules[v, t]], starts[rules[v, t] + 1]):
                if factors[link, at]:
                    total += factors[link, at] * values[slots[link, 0], t - slots[link, 1]]
            if sizes[v]:
                row, total = int(total), 0.0
                chance = min(chances[v, at], 1 - 1e-15) * ends[row + sizes[v] - 1]
                for state in range(sizes[v] - 1):
                    total += ends[row + state] <= chance
            values[v, t] = total
