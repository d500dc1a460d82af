"""A few thousand of a table's rows, which are the same however it is ordered or cut into chunks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesgraph.data.rounding import rounding
from bayesgraph.data.rows import Rows
from bayesgraph.runtime.threads import map_blocks, row_blocks

MOST_ROWS = 5000
_GLANCE = 500
_BLOCK_ROWS = 1 << 16
_ODD, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The distinct `rows` with the least `hashes`, each with its copies' weight. Excerpts add up.

    `signed` and `fractional` name the measurements of which any row of the table has such a value.
    `tops` has the greatest value in the table of each of those that are not signed.
    """

    rows: Rows
    hashes: np.ndarray
    signed: frozenset[str]
    fractional: frozenset[str]
    tops: dict[str, float]

    @classmethod
    def of(cls, rows: Rows) -> Excerpt:
        """Take the excerpt of some rows."""
        rows = rows if rows.weights is None else rows.take(rows.weights > 0)
        signed, fractional, tops = set(), set(), {}
        for name, column in rows.columns.items():
            if not rows.variables[name].continuous:
                continue
            if (column[:_GLANCE] < 0).any() or (column < 0).any():
                signed.add(name)
                continue
            tops[name] = float(np.fmax.reduce(column, initial=0))
            if not (step := rounding(column)) or (step < np.inf and step % 1):
                fractional.add(name)
        blocks = row_blocks(rows.size, _BLOCK_ROWS) or [slice(0)]
        hashes = np.concatenate(map_blocks(partial(_hashes, rows), blocks, "Reading rows"))
        return cls(*_least(rows, hashes), frozenset(signed), frozenset(fractional), tops)

    def __add__(self, other: Excerpt) -> Excerpt:
        first, second = self.rows, other.rows
        columns = {
            name: np.append(own, second.columns[name]) for name, own in first.columns.items()
        }
        weights = np.append(first.weights, second.weights)  # type: ignore[arg-type]
        both = Rows(first.variables, columns, weights, range(len(weights)))
        least = _least(both, np.append(self.hashes, other.hashes))
        tops = {name: max(top, other.tops.get(name, 0)) for name, top in self.tops.items()}
        return Excerpt(*least, self.signed | other.signed, self.fractional | other.fractional, tops)


def _hashes(rows: Rows, block: slice) -> np.ndarray:
    hashes, shifted = np.zeros((2, len(rows.index[block])), np.uint64)
    for name, whole in rows.columns.items():
        column = whole[block]
        if rows.variables[name].continuous:
            if rows.has_gaps(name):  # NaN has many spellings
                column = np.where(np.isnan(column), np.nan, column)
            column = column.view(np.uint64)
            hashes ^= np.right_shift(hashes, _SHIFT, out=shifted)
        np.add(hashes, column, out=hashes, casting="unsafe", dtype=np.uint64)
        hashes *= _ODD
    return (hashes ^ (hashes >> _SHIFT)) * _ODD


def _least(rows: Rows, hashes: np.ndarray) -> tuple[Rows, np.ndarray]:
    for share in 1.5 * MOST_ROWS / (rows.size + 1), 1.0:  # sorting a few is nearly always enough
        some = np.flatnonzero(hashes <= min(int(share * 2**64), 2**64 - 1))
        distinct, first, same = np.unique(hashes[some], return_index=True, return_inverse=True)
        if len(distinct) >= MOST_ROWS or share >= 1:
            break
    weights = np.bincount(same, None if rows.weights is None else rows.weights[some])[:MOST_ROWS]
    kept = replace(rows.take(some[first[:MOST_ROWS]]), weights=1.0 * weights)
    return kept, distinct[:MOST_ROWS]
