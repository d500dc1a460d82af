"""Where the solvers leave what they find: beliefs by step, the likelihood, and EM's statistics."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from bayesgraph.data.rows import Rows
from bayesgraph.dynamic.panel import Panel, span
from bayesgraph.dynamic.timeline import Rule, Timeline
from bayesgraph.runtime.memory import require_memory


class Answers:
    """`tables[v]` has a row a step: v's chances, or its mean and sd and then any interval's ends.

    They are wanted at the `steps` of a mask, or at all. The nodes in `counted` get `statistics`.
    """

    def __init__(
        self,
        panel: Panel,
        targets: Sequence[int] = (),
        steps: np.ndarray | None = None,
        level: float | None = None,
        counted: Collection[str] = (),
        by_step: bool = False,
    ) -> None:
        self.panel, self.variables = panel, panel.line.variables
        self.steps, self.counted = steps, counted
        self.shares = () if level is None else ((1 - level) / 2, (1 + level) / 2)
        widths = {v: len(self.columns(v)) for v in targets}
        job = f"An answer for {panel.size:,} steps"
        require_memory(8 * panel.size * sum(widths.values()), job, "Ask about fewer variables")
        self.tables = {v: np.empty((panel.size, width)) for v, width in widths.items()}
        self.statistics: dict[str, Any] = {}
        self.log_likelihood, self.logs = 0.0, np.zeros(panel.size if by_step else 0)
        self.totalled = not targets  # if not, the likelihood need only tell whether it is 0
        self.impossible = panel.size  # the first step that cannot happen
        self.particles: float | None = None  # the fewest that counted at any step
        self.weighed = False  # whether they were weighed by evidence, and not only simulated

    def columns(self, v: int) -> list[str]:
        """Return the headings of a variable's table."""
        measures = ["mean", "sd", "low", "high"][: 2 + len(self.shares)]
        return list(self.variables[v].states) or measures

    def wanted(self, v: int, steps: np.ndarray) -> np.ndarray:
        """Return those of some steps at which a variable is asked about."""
        if v not in self.tables:
            return steps[:0]
        return steps if self.steps is None else steps[self.steps[steps]]

    def saved(self) -> dict[str, Any]:
        """Return what adds up, so that a solver's attempt can be taken back."""
        return vars(self) | {"statistics": {**self.statistics}, "logs": self.logs.copy()}

    def weigh(self, steps: np.ndarray, logs: np.ndarray) -> None:
        """Add some steps' log probabilities, given the steps before them."""
        self.log_likelihood += (total := float(logs.sum()))
        if total == -np.inf:
            self.impossible = min(self.impossible, int(steps[logs.argmin()]))
        if len(self.logs):
            self.logs[steps] += logs

    def put(self, v: int, steps: np.ndarray, rows: np.ndarray) -> None:
        """Write some rows of a variable's table. `steps` are rising."""
        self.tables[v][span(steps)] = rows

    def certain(self, v: int, steps: np.ndarray) -> None:
        """Write the steps that show a variable."""
        values = self.panel.columns[v][steps, None]
        if states := self.variables[v].states:
            self.put(v, steps, values == np.arange(len(states)))
        else:
            self.put(v, steps, np.where(np.arange(2 + len(self.shares)) == 1, 0.0, values))

    def mixture(
        self, v: int, steps: np.ndarray, law: Any, weights: np.ndarray | None = None
    ) -> None:
        """Write a law's rows, or a mixture's by `weights` (*components, step) and laws alike."""
        variable = self.variables[v]
        weights = np.ones(len(steps)) if weights is None else weights
        axes = tuple(range(weights.ndim - 1))
        if variable.states:
            return self.put(v, steps, (weights[..., None] * np.exp(law.logs)).sum(axes))

        def mixed(values: Any) -> np.ndarray:
            return (
                (weights * np.where(weights > 0, values, 0)).sum(axes) if axes else weights * values
            )

        means, variances = law.moments(variable.transform)
        columns = [mean := mixed(means)]
        columns.append(np.sqrt(mixed(variances + np.square(means - mean))))
        for share in self.shares:
            from scipy.special import ndtr

            each = np.broadcast_to(law.at(np.float64(NormalDist().inv_cdf(share))), weights.shape)
            low, high = each.min(axes), each.max(axes)
            for _ in range(60 * (low < high).any()):
                below = mixed(ndtr(law.score(middle := (low + high) / 2))) < share
                low, high = np.where(below, middle, low), np.where(below, high, middle)
            columns.append(variable.own(high))
        self.put(v, steps, np.column_stack(columns))

    def drawn(self, v: int, step: int, values: np.ndarray, weights: np.ndarray) -> None:
        """Write a step's row from working values, whose `weights` sum to 1."""
        if states := self.variables[v].states:
            self.tables[v][step] = np.bincount(values, weights, len(states))
            return
        mean = weights @ (own := self.variables[v].own(values))
        ends: Any = ()
        if self.shares:
            order = own.argsort()
            ends = own[order[weights[order].cumsum()[:-1].searchsorted(self.shares)]]
        self.tables[v][step] = mean, np.sqrt(weights @ np.square(own - mean)), *ends

    def add(self, rule: Rule, statistics: Any) -> None:
        """Add to a node's statistics."""
        found, name = self.statistics, rule.node.name
        found[name] = found[name] + statistics if name in found else statistics

    def count(self, rule: Rule, values: Sequence[Any], weights: np.ndarray) -> None:
        """Add the statistics of weighted working values of a rule's family, which broadcast."""
        kept = weights > 0
        columns = [np.broadcast_to(own, weights.shape)[kept] for own in values]
        self.add(rule, statistics_of(rule, self.panel.line, columns, weights[kept]))


def statistics_of(
    rule: Rule, line: Timeline, columns: Sequence[np.ndarray], weights: Any, working: bool = True
) -> Any:
    """Return a rule's statistics from its family's columns: `working` values, or else their own."""
    names, variables = rule.node.family, (line.variables[u] for u, _ in rule.family)
    named = {
        name: replace(own, name=name, transform=None if working else own.transform)
        for name, own in zip(names, variables, strict=True)
    }
    typed = (
        own if own.dtype.itemsize < 8 or own.dtype.kind == "f" else own.astype(np.int32)
        for own in columns
    )
    rows = Rows(
        named, dict(zip(names, typed, strict=True)), weights, pd.RangeIndex(len(columns[0]))
    )
    return rule.node.form.count_each(rows, [names], [rule.node.form])[0]
