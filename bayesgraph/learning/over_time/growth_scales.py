"""Put on a log-like scale the measurements that change by a share of their size.

A country's population moves by thousands or by millions. One straight line gives every country the
same error, and the small ones negative forecasts. A variable and its lags share one scale, so a
line on it cannot run away as a curve can.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from bayesgraph.data import Chunks, Rows
from bayesgraph.data.excerpt import Excerpt
from bayesgraph.data.rounding import rounding
from bayesgraph.learning.parameters.problem import Problem
from bayesgraph.nodes.learnable import Belief
from bayesgraph.nodes.node import blank
from bayesgraph.transforms import Transform

_WORTH = 0.3  # nats a row. On real series, smaller gains did not carry over to the future
_FEWEST_ROWS = 30
_MOST_ZEROS = 0.05  # on a greater share, the density would only spike

Scales = Mapping[str, Transform]


def with_scales(problem: Problem, windows: Chunks, lags: Collection[str]) -> Problem:
    """Return a sheet's problem with a transform on each bare, lagged measurement that needs one."""

    def base(name: str) -> str:
        return problem.aliases.get(name, name)

    taken = {
        base(name)
        for node in problem.nodes
        if node.cpd is not None or any(own in problem.hidden for own in node.family)
        for name in node.family
    }
    pasts: dict[str, list[str]] = {}
    for lag in lags:
        pasts.setdefault(base(lag), []).append(lag)
    lagged = map(problem.variables.__getitem__, pasts)
    free = [v.name for v in lagged if v.continuous and not v.transform and v.name not in taken]
    if not free:
        return problem
    excerpt = windows.total(Excerpt.of)
    rows, lines = excerpt.rows, _Lines(excerpt.rows, problem.aliases)
    families: dict[str, list[Sequence[str]]] = {name: [] for name in free}
    for node in problem.nodes:
        if node.variable.continuous and node.name not in problem.aliases:
            for name in filter(families.__contains__, set(map(base, node.family))):
                families[name].append(node.family)
    scales = {}
    for name in (own for own in free if own not in excerpt.signed):
        past = [(*pasts[name], name)]
        tried = ((lines.fit(past, {name: own}), own) for own in _widths(rows, name))
        best, transform = max(tried, key=lambda pair: pair[0], default=(-inf, None))
        if transform and best > lines.fit(past, {}) + _WORTH:
            scales[name] = transform
    # A scale that suits a variable's own past may bend a straight relation to another.
    for names in [*([own] for own in scales), list(scales)]:
        rest = {name: own for name, own in scales.items() if name not in names}
        own = {family: None for name in names if name in scales for family in families[name]}
        if lines.fit(own, scales) < lines.fit(own, rest) + _WORTH / 2:
            scales = rest
    nodes = (
        replace(node, variable=replace(node.variable, transform=scales[base(node.name)]))
        if base(node.name) in scales
        else node
        for node in problem.nodes
    )
    return replace(problem, nodes=tuple(nodes))


def _widths(rows: Rows, name: str) -> list[Transform]:
    """Return transforms from nearly a log to nearly straight. Under none is a value impossible."""
    values, weights = (own[~rows.gaps(name)] for own in (rows.columns[name], rows.weights))  # type: ignore[index]
    if len(values) < _FEWEST_ROWS or weights @ (values == 0) > _MOST_ZEROS * weights.sum():
        return []
    middle, step = np.median(values), rounding(values)
    widths = {float(f"{max(middle * share, step):.2g}") for share in (0.02, 0.3, 1.5)}
    return [Transform("asinh", 0.0, width) for width in sorted(widths) if 0 < width < inf]


class _Lines:
    """Straight lines through the rows of windows. `bases` gives the variable of each lag."""

    def __init__(self, rows: Rows, bases: Mapping[str, str]) -> None:
        self.rows, self.bases = rows, bases

    def fit(self, families: Collection[Sequence[str]], scales: Scales) -> float:
        """Return the sum of the families' log-likelihoods a row, in their columns' own units."""
        total = 0.0
        for family in families:
            rows = self.rows.select(family)
            rows = rows.take(~np.any([rows.gaps(name) for name in family], axis=0))
            if rows.size < 2 * len(family):
                continue
            *parents, child = variables = [
                replace(own, transform=scales.get(self.bases.get(name, name), own.transform))
                for name, own in rows.variables.items()
            ]
            form: Any = blank(child, parents)
            rows = replace(rows, variables={own.name: own for own in variables})
            (seen,) = form.count_each(rows, [family], [form])
            prior = form.smoothing(seen, Belief(lambda _: 0.0, 1.0))
            total += form.estimate(seen, prior, 1).log_likelihood(child, seen) / rows.total
        return total
