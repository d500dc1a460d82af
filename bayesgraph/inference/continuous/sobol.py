"""Evenly spread points: scrambled Sobol sequences with a fixed seed, in independent sets.

A point is a cell of a fine grid in each dimension, so that any quantile function is one look-up.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

REPLICATES = 16
_BITS = 20  # of the finest grid
_FEWEST_CELLS = 1 << 16
_MOST_KEPT = 1 << 17
_MOST_SCORES = 1 << 21
_BATCH, _FEWEST = 1 << 22, 1 << 13  # numbers in a part of a set, and the fewest points in one


class Points(NamedTuple):
    """`cells` has axes (1, combination, point, dimension). Each dimension is contiguous."""

    cells: np.ndarray
    grid: int

    def part(self, dimensions: slice) -> "Points":
        """Return some of the dimensions."""
        return Points(self.cells[..., dimensions], self.grid)

    def shares(self) -> np.ndarray:
        """Return them as uniform numbers."""
        return (self.cells + 0.5) / self.grid

    def through(self, quantile: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return them as draws from a distribution."""
        return _table(quantile, self.grid).take(self.cells.swapaxes(-1, -2)).swapaxes(-1, -2)


@lru_cache(maxsize=32)
def _table(quantile: Callable[[np.ndarray], np.ndarray], grid: int) -> np.ndarray:
    return quantile((np.arange(grid) + 0.5) / grid)


class Batch(NamedTuple):
    """One of so many equal `parts` of each of some `sets`."""

    sets: tuple[int, ...] = tuple(range(REPLICATES))
    part: int = 0
    parts: int = 1


def batches(points: int, width: int) -> list[Batch]:
    """Cut some points, which take `width` numbers each, into batches that suit the cache."""
    if points * width <= _MOST_SCORES:
        return [Batch()]
    each = points // REPLICATES
    parts = min(1 << (each * width // _BATCH).bit_length(), max(each // _FEWEST, 1))
    return [Batch((own,), part, parts) for own in range(REPLICATES) for part in range(parts)]


def even(combinations: int, dimensions: int, points: int, batch: Batch) -> Points:
    """The combinations take stretches of a longer sequence in turn, so their errors cancel."""
    most = max(_MOST_SCORES // points // dimensions, 1)
    turns = 1 << min(1 << (combinations - 1).bit_length(), most).bit_length() - 1
    made = _few_cells if points * turns * dimensions <= _MOST_KEPT else _cells
    cells, grid = made(dimensions, points, turns, batch)
    cells = cells if turns == 1 else cells[np.arange(combinations) % turns]
    return Points(cells[None].swapaxes(-1, -2), grid)


def _cells(dimensions: int, points: int, stretches: int, batch: Batch) -> tuple[np.ndarray, int]:
    """Return cells with axes (stretch, dimension, point), and the size of their grid.

    Each eighth of a set is even too, and a part has its share of each. In one dimension a set is a
    shifted grid, which is far better on a smooth peak.
    """
    (sets, part, parts), each = batch, points // REPLICATES
    bits, chosen = each.bit_length() - 1, np.array(sets)[:, None]
    if dimensions == 1:
        order = np.arange(each).reshape([2] * bits).T.reshape(min(each, 8), parts, -1)[:, part]
        line = (order.ravel() + chosen) % each * REPLICATES + chosen
        return line.ravel() * stretches + np.arange(stretches)[:, None, None], points * stretches
    grid = min(max(REPLICATES * points * stretches, _FEWEST_CELLS), 1 << _BITS)
    table = _scrambled(dimensions, bits + stretches.bit_length() - 1)
    first, *steps = table[..., sets, None] // ((1 << _BITS) // grid)
    for k in reversed(range(parts.bit_length() - 1)):
        first = first ^ steps.pop(bits - 2 - parts.bit_length() + k) * (part >> k & 1)
    cells = np.empty((dimensions, len(sets), 1 << len(steps)), np.intp)
    cells[..., :1] = first
    for k, step in enumerate(steps):
        np.bitwise_xor(cells[..., : 1 << k], step, out=cells[..., 1 << k : 2 << k])
    apart = np.moveaxis(cells.reshape(dimensions, len(sets), stretches, -1), 2, 0)
    return apart.reshape(stretches, dimensions, -1), grid


_few_cells = lru_cache(maxsize=64)(_cells)


@lru_cache(maxsize=256)
def _scrambled(dimensions: int, doublings: int) -> np.ndarray:
    """Return a first point, then what each doubling flips, with axes (step, dimension, set).

    This is Matousek's scramble: each bit also flips a random choice of the lesser ones.
    """
    from scipy.stats.qmc import Sobol

    sequence, steps = Sobol(dimensions, scramble=False), []
    for k in range(doublings):  # in Gray code order, that point is the direction number itself
        steps.append(sequence.fast_forward((1 << k) - (k > 0)).random(1)[0])
    digits = (np.array(steps) * (1 << _BITS)).astype(np.intp)[..., None, None]
    bits = 1 << np.arange(_BITS)
    noise = np.random.default_rng(0).integers(1 << _BITS, size=(dimensions, REPLICATES, _BITS + 1))
    flips = np.where(digits & bits, bits | noise[..., 1:] & bits - 1, 0)
    return np.concatenate([noise[None, ..., 0], np.bitwise_xor.reduce(flips, axis=-1)])
