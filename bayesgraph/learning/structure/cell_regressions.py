"""What a measurement gains by a regression of its own in each cell of its labelled parents."""

from functools import partial
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from bayesgraph.data import Rows
from bayesgraph.learning.structure.column_terms import Measurement
from bayesgraph.learning.structure.regressions import push
from bayesgraph.learning.structure.search_table import Table
from bayesgraph.learning.structure.term_products import RIDGE, Gram
from bayesgraph.runtime.jit import kernel, routine
from bayesgraph.runtime.settings import limits
from bayesgraph.runtime.threads import map_blocks, row_blocks

_ROWS_A_CELL = 10  # on average, for each parameter
_MOST_CELLS = 256
_MOST_SHARED = 64  # measurements, for all families with the same cells to share one set of sums
_PRIOR_ROWS = 2.0  # how much the pooled variance counts in a cell's own
_BATCH_SUMS = 1 << 22
_BLOCK_WORK = 1e7  # products: some milliseconds, for one thread


class _Columns(NamedTuple):
    """`codes` (column, row) of the labels, and `values` (row, term): 1 and each working scale."""

    codes: np.ndarray
    values: np.ndarray
    weights: np.ndarray


class CellRegressions:
    """The sums of products in the cells of sets of labelled columns, kept for the next family.

    With gaps a family has its own sums, from the rows that show all of its columns.
    """

    def __init__(self, table: Table, gram: Gram) -> None:
        self._table = table
        scales = [terms for terms in gram.terms if isinstance(terms, Measurement)]
        self._parts = table.parts.map(partial(_columns, scales)).keep()
        self._shown = np.append(gram.design.shown.diagonal(), 1)
        self._states, self._sizes = np.append(table.sizes, -1), table.sizes[table.sizes > 0]
        self._slots = np.where(self._states > 0, (self._states > 0).cumsum() - 1, -1)
        self._terms = np.where(self._states == 0, (self._states == 0).cumsum(), 0)
        # A cell that lies wholly in a pile would seem to be known without error.
        self._smooth = np.array([getattr(terms, "pile", 0) is None for terms in gram.terms])
        self._shared = not table.gaps and len(scales) <= _MOST_SHARED
        self._all = np.arange(len(scales) + 1)
        # Long tails make variances differ by chance, in proportion to the kurtosis less 1.
        measured, self._tails = table.sizes == 0, np.ones(table.size)
        firsts = gram.design.starts[measured]
        fourth = self._parts.total(partial(_fourth_powers, gram.means[firsts], gram.sds[firsts]))
        self._tails[measured] = (fourth / table.total / self._shown[:-1][measured] - 1) / 2
        self._kept: dict[bytes, np.ndarray] = {}
        self._bytes = 0

    def gains(self, families: np.ndarray, price: float) -> np.ndarray:
        """Return what each family gains over a straight regression with shifts, less the price."""
        table, states = self._table, self._states[families]
        cells, slopes = states.clip(1).prod(axis=1, dtype=float), (states == 0).sum(axis=1) - 1
        most = np.minimum(table.total / (_ROWS_A_CELL * (slopes + 2)), _MOST_CELLS)
        asked = np.flatnonzero(self._smooth[families[:, -1]] & (cells > 1) & (cells <= most))
        gains = np.full(len(families), -np.inf)
        sums = cells[asked] * (len(self._all) if self._shared else slopes[asked] + 2) ** 2
        batches = (sums.cumsum() // _BATCH_SUMS).astype(int)
        for some in np.split(asked, np.flatnonzero(np.diff(batches)) + 1) if len(asked) else ():
            gains[some] = self._gains(families[some])
        if table.gaps:
            # Families are judged on different rows, so each parent must beat that much chance.
            chance = np.sqrt(1 / self._shown[families[:, :-1]] - 1 + 1e-15).sum(axis=1)
            gains -= 3 * chance * np.sqrt(2 * gains.clip(0))
        more = (cells - 1) * (slopes + 2) - (states - 1).clip(0).sum(axis=1)
        cost = price * more / self._shown[families].prod(axis=1)
        return np.where(gains > cost * self._tails[families[:, -1]], gains - cost, -np.inf)

    def _gains(self, families: np.ndarray) -> np.ndarray:
        labels = -np.sort(-self._slots[families], axis=1)
        terms = -np.sort(-self._terms[families], axis=1)
        # A key is the labelled columns, and then the measurements less their number.
        wanted = labels if self._shared else np.hstack((labels, -1 - terms))
        keys = [row.tobytes().replace(b"\xff" * 8, b"") for row in wanted]
        if self._bytes > limits.memory / 16:
            self._kept, self._bytes = {}, 0
        if new := {key: at for at, key in enumerate(keys) if key not in self._kept}:
            some = list(new.values())
            summed = np.tile(self._all[1:], (len(some), 1)) if self._shared else terms[some]
            cells = np.append(self._sizes, 1)[labels[some]].prod(axis=1)
            widths = 1 + (summed > 0).sum(axis=1)
            ends = np.append(0, (cells * widths**2).cumsum())
            sums = self._parts.total(partial(_sums, self._sizes, labels[some], summed, ends))
            for key, (start, end), width in zip(new, pairwise(ends.tolist()), widths, strict=True):
                self._kept[key] = sums[start:end].reshape(-1, width, width)
            self._bytes += sums.nbytes + 200 * len(some)
        own = self._terms[families]
        places = own if self._shared else (own > 0) + (own[:, :, None] < terms[:, None]).sum(axis=2)
        places = np.where(own > 0, places, 0)
        gain, rows = self._table.runner(_gain), self._table.total
        return np.array(
            [
                gain(self._kept[key], labels[at], self._sizes, places[at], rows)
                for at, key in enumerate(keys)
            ]
        )


def _columns(scales: list[Measurement], rows: Rows) -> _Columns:
    codes = [c for name, c in rows.columns.items() if not rows.variables[name].continuous]
    measured = (c for name, c in rows.columns.items() if rows.variables[name].continuous)
    values = [np.ones(rows.size), *map(Measurement.working, scales, measured)]
    weights = np.ones(rows.size) if rows.weights is None else np.array(rows.weights)
    return _Columns(np.array(codes, np.int32), np.column_stack(values), weights)


def _fourth_powers(means: np.ndarray, sds: np.ndarray, part: _Columns) -> np.ndarray:
    squares = np.nan_to_num((part.values[:, 1:] - means) / sds) ** 2
    return part.weights @ squares**2


def _sums(
    sizes: np.ndarray, labels: np.ndarray, terms: np.ndarray, ends: np.ndarray, part: _Columns
) -> np.ndarray:
    """Return the sums of each row of `labels` and `terms`, end to end."""
    sums, work = np.zeros(ends[-1]), len(part.weights) * (terms[0].astype(bool).sum() + 1) ** 2
    run = _add_each.sized(work * len(terms))

    def add(own: slice) -> None:
        run(*part, sizes, labels[own], terms[own], ends[own.start : own.stop + 1], sums)

    map_blocks(add, row_blocks(len(terms), 1 + int(_BLOCK_WORK // (work + 1))), "Scoring")
    return sums


@kernel()
def _add_each(
    codes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
    terms: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A row of `labels` ends in spare slots of -1. One of `terms` ends in 0s, and lacks term 0."""
    own = np.zeros(terms.shape[1] + 1, np.int64)
    for at in range(len(terms)):
        count, width = 0, 1
        for label in labels[at]:
            count += label >= 0
        for term in terms[at]:
            own[width], width = term, width + (term > 0)
        into = sums[ends[at] : ends[at + 1]].reshape((-1, width, width))
        _add_products(codes, values, weights, sizes, labels[at, :count], own[:width], into)


@routine(fastmath={"contract", "reassoc"})
def _add_products(
    codes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to `sums` (cell, term, term) the products of `terms`, in the rows that have no gap.

    A block of rows is first sorted by cell, so that each sum runs along neighbouring numbers.
    """
    block, spare = min(2048, len(weights) + 1), len(sums)
    cells, ends = np.empty(block, np.int64), np.empty(spare + 2, np.int64)
    lined, weighed = np.empty((len(terms), block + 8)), np.empty(block)
    for top in range(0, len(weights), block):
        count = min(block, len(weights) - top)
        cells[:], ends[:] = 0, 0
        for label in labels:
            own, size = codes[label, top:], sizes[label]
            for row in range(count):
                cells[row] = spare if own[row] < 0 else min(cells[row] * size + own[row], spare)
        for row in range(count):
            total = 0.0
            for term in terms:
                total += values[np.uint64(top + row), np.uint64(term)]
            cells[row] = cells[row] if total == total else spare
            ends[np.uint64(cells[row] + 1)] += 1
        for cell in range(spare):
            ends[cell + 1] += ends[cell]
        for row in range(count):
            into = np.uint64(cells[row])
            place, ends[into] = np.uint64(ends[into]), ends[into] + 1
            weighed[place] = weights[top + row]
            for slot in range(len(terms)):
                lined[slot, place] = values[np.uint64(top + row), np.uint64(terms[slot])]
        for cell in range(spare):
            first, last = np.uint64(ends[cell - 1] if cell else 0), np.uint64(ends[cell])
            for i in range(len(terms) if last > first else 0):
                for j in range(i + 1):
                    total = 0.0
                    for at in range(first, last):
                        total += weighed[at] * lined[i, at] * lined[j, at]
                    sums[cell, i, j] = sums[cell, j, i] = sums[cell, i, j] + total


@kernel()
def _gain(
    sums: np.ndarray, labels: np.ndarray, sizes: np.ndarray, places: np.ndarray, rows: float
) -> float:
    """Return the log-likelihood of a regression a cell, less that of one regression with shifts.

    `places` holds the family's measurements as terms of `sums`, the child's last, and 0 in spare
    slots. The result is scaled up to so many `rows`.
    """
    terms, size, shifts = np.zeros(len(places) + 1, np.int64), 1, 0
    for place in places:
        terms[size], size = place, size + (place > 0)
    for label in labels:
        shifts += sizes[label] - 1 if label >= 0 else 0
    width = shifts + size
    own, pooled = np.empty((size, size)), np.zeros((width, width))
    factor, stack = np.empty((width, width)), np.empty(width, np.uint64)
    squares, states = np.zeros(len(sums)), np.empty(len(labels), np.int64)
    for cell in range(len(sums)):
        rest, first, count = cell, 0, 0
        for label in labels[::-1]:
            if label >= 0:
                states[count] = first + rest % sizes[label] - 1
                count += int(rest % sizes[label] > 0)
                rest, first = rest // sizes[label], first + sizes[label] - 1
        for i in range(size):
            for j in range(size):
                own[i, j] = sums[cell, terms[i], terms[j]]
                pooled[shifts + i, shifts + j] += own[i, j]
            for state in states[:count]:
                pooled[state, shifts + i] += own[0, i]
        for state in states[:count]:
            for other in states[:count]:
                pooled[state, other] += own[0, 0]
        push(own, factor, stack, 0, 0, size)
        squares[cell] = factor[size - 1, size - 1] ** -2
    push(pooled, factor, stack, 0, 0, width)
    total = pooled[shifts, shifts]
    if total < 2 * len(sums) * size:
        return -np.inf
    floor = 100 * RIDGE * pooled[-1, -1] / total + 1e-300
    variance = factor[-1, -1] ** -2 / total + floor
    within, gain = squares.sum() / total + floor, total * (log(variance) + 1)
    for cell in range(len(sums)):
        count, left = sums[cell, 0, 0], squares[cell] + floor * sums[cell, 0, 0]
        spread = (left + _PRIOR_ROWS * within) / (max(count - size + 1, 0) + _PRIOR_ROWS)
        gain -= count * log(spread) + left / spread
    return gain / 2 * rows / total
