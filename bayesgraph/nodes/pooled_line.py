"""The default prior of a Gaussian node with a linear predictor."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesgraph.data.gram import Gram, solve
from bayesgraph.data.moments import VARIANCE_FLOOR
from bayesgraph.nodes.learnable import Belief
from bayesgraph.nodes.predictors import Terms


class Pooled(NamedTuple):
    """The line that all the rows of a node share, which under the default prior each leans to.

    A slope's prior sd is the child's over its parent's. The variance gains one `row`, and what the
    slopes have taken from it, as `scatter`.
    """

    slopes: np.ndarray
    precision: np.ndarray
    variance: Any
    row: Any
    scatter: np.ndarray
    least: Any
    provisional: Any

    @classmethod
    def of(cls, terms: Terms, gram: Gram, belief: Belief, steps: np.ndarray) -> Pooled:
        """Take nodes' stacked statistics and their roundings. Each field gets a first axis too."""
        mean, spread = gram.whole()
        within, total, unit = gram.scatter.sum(axis=1), gram.weight.sum(axis=1), belief.row or 1.0
        matrix, along = within[:, :-1, :-1], within[:, :-1, -1]
        slopes, own, square = solve(matrix, along), spread[:, -1], mean[:, -1] ** 2
        width, groups = slopes.shape[1], gram.weight.shape[1]
        constant = np.maximum(1e-16 * square, np.where(total, VARIANCE_FLOOR, 1.0))
        own = np.where(own > 1e-28 * square, own, constant)
        left, least = gram.squares(slopes[:, None]).sum(axis=1), VARIANCE_FLOOR * own
        spare = np.maximum(total - np.minimum(gram.weight, unit).sum(axis=1) - unit * width, 0)
        # Where the line passes through every row, the column's own spread counts as one row's.
        exact = left <= least * total
        variance = np.where(
            (spare < unit) | exact, unit * own / (spare + unit), left / np.maximum(spare, unit)
        )
        row = np.full(len(own), belief.row) if belief.row else 1.0 * (belief.wary & exact)
        rows = row[:, None]
        lines = np.concatenate([np.zeros((len(own), 1)), spread[:, :-1]], axis=1)
        precision = rows * terms.scales(lines)[:, 1:] / own[:, None]
        if groups > 1:
            pull = (variance[:, None] * precision)[..., None] * np.eye(width)
            slopes = solve(matrix + pull, along)
        else:
            slopes = np.where(rows, 0.0, slopes)
        return cls(
            slopes,
            precision,
            np.where(row, variance, np.maximum(left / (total + (total == 0)), least)),
            row,
            variance[:, None] * (rows + np.minimum(gram.weight, rows * width)),
            np.where(row, np.maximum(least, np.minimum(steps**2 / 12, own)), least),
            total < 2 * unit * (width + groups),
        )
