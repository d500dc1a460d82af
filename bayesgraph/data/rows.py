"""A table's rows as state positions and numbers, ready for counting and for the engine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesgraph.variables import Variable

MOST_WEIGHT = 1e100  # so that no sum of weights, or of weighted squares, overflows


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded data. Its arrays may share memory with the frame, so never write to them.

    A discrete column holds state positions, in the smallest signed integer type, with -1 for a
    gap. A continuous one holds float64, with NaN for a gap. `gappy` remembers whether a column
    has any, so that no pass over it is made twice. `index` labels the rows: it is a range, an
    array or a DataFrame's own.
    """

    variables: dict[str, Variable]
    columns: dict[str, np.ndarray]
    weights: np.ndarray | None
    index: Any
    gappy: dict[str, bool] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.index)

    @property
    def total(self) -> float:
        """The rows' total weight."""
        return float(self.size if self.weights is None else self.weights.sum())

    def take(self, which: slice | np.ndarray) -> Rows:
        """Return the rows that a slice, a mask or an array of positions picks."""
        columns = {name: column[which] for name, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[which]
        return Rows(self.variables, columns, weights, picked(self.index, which))

    def select(self, names: Iterable[str]) -> Rows:
        """Return the same rows, with only these columns."""
        columns = {name: self.columns[name] for name in names}
        variables = {name: self.variables[name] for name in columns}
        return Rows(variables, columns, self.weights, self.index)

    def has_gaps(self, name: str) -> bool:
        """Tell whether a column has a gap."""
        if name not in self.gappy:
            self.gappy[name] = not np.minimum.reduce(self.columns[name], initial=0) >= (
                -np.inf if self.variables[name].continuous else 0
            )
        return self.gappy[name]

    def gaps(self, name: str) -> np.ndarray:
        """Return the mask of a column's gaps."""
        column = self.columns[name]
        return np.isnan(column) if column.dtype.kind == "f" else column < 0

    def merged(self) -> Rows:
        """Return each distinct row once, under its first label, with its copies' total weight."""
        from bayesgraph.data.columns.buffers import number_codes  # a query needs no Arrow

        keys, span = np.zeros(self.size, np.int64), 1
        for name, column in self.columns.items():
            if column.dtype.kind == "f":
                column, distinct = number_codes(column)
                width = len(distinct) + 1
                if len(distinct) == self.size:
                    return self
            else:
                width = len(self.variables[name].states) + 1
            if span * width >= 2**62:
                keys, distinct = number_codes(keys)
                span = len(distinct)
                if span == self.size:
                    return self
            keys *= width
            keys += column
            span *= width
        groups, distinct = number_codes(keys)
        if len(distinct) == self.size:
            return self
        first = np.empty(len(distinct), np.intp)
        first[groups[::-1]] = np.arange(self.size - 1, -1, -1)
        kept = self.take(first)
        weights = np.bincount(groups, self.weights).astype(np.float64)
        return Rows(self.variables, kept.columns, weights, kept.index)


def picked(index: Any, which: slice | np.ndarray) -> Any:
    """Return the labels of the rows that a slice, a mask or an array of positions picks."""
    if isinstance(index, range) and not isinstance(which, slice):
        index = np.arange(index.start, index.stop, index.step)
    return index[which]


def row_label(index: Any, row: int) -> Any:
    """Return a row's label as one of Python's own values, which print plainly."""
    return index[row] if isinstance(index, range) else index[row : row + 1].tolist()[0]


def joined(parts: list[Rows]) -> Rows:
    """Return chunks of rows as one."""
    first = parts[0]
    if len(parts) == 1:
        return first
    columns = {name: np.concatenate([p.columns[name] for p in parts]) for name in first.columns}
    index, weights = range(sum(part.size for part in parts)), None
    if any(part.weights is not None for part in parts):
        each = [np.ones(part.size) if part.weights is None else part.weights for part in parts]
        weights = np.concatenate(each)
    return Rows(first.variables, columns, weights, index)
