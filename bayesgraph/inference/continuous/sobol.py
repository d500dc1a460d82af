"""Evenly spread points: scrambled Sobol sequences with a fixed seed, in independent sets.

A point is a cell of a fine grid in each dimension, so that any quantile function is one look-up.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

REPLICATES = 16
_BITS = 20  # of the finest grid
_FEWEST_CELLS = 1 << 16
_MOST_KEPT = 1 << 17
_MOST_SCORES = 1 << 21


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


def even(combinations: int, dimensions: int, points: int, sets: Sequence[int]) -> Points:
    """The combinations take stretches of a longer sequence in turn, so their errors cancel."""
    most = max(_MOST_SCORES // points // dimensions, 1)
    turns = 1 << min(1 << (combinations - 1).bit_length(), most).bit_length() - 1
    made = _few_cells if points * turns * dimensions <= _MOST_KEPT else _cells
    cells, grid = made(dimensions, points, turns, sets)
    cells = cells if turns == 1 else cells[np.arange(combinations) % turns]
    return Points(cells[None].swapaxes(-1, -2), grid)


def _cells(
    dimensions: int, points: int, stretches: int, sets: Sequence[int]
) -> tuple[np.ndarray, int]:
    """Return cells with axes (stretch, dimension, point), and the size of their grid.

    In one dimension each set is a shifted even grid, which is far better on a smooth peak. Its
    order is that of the reversed bits, so that each half, quarter and eighth is even too.
    """
    each, chosen = points // REPLICATES, np.array(sets)[:, None]
    if dimensions == 1:
        order = np.arange(each).reshape([2] * (each.bit_length() - 1)).T.ravel()
        line = (order + chosen) % each * REPLICATES + chosen
        return line.ravel() * stretches + np.arange(stretches)[:, None, None], points * stretches
    grid = min(max(REPLICATES * points * stretches, _FEWEST_CELLS), 1 << _BITS)
    doublings = (each * stretches).bit_length() - 1
    shift, *steps = _scrambled(dimensions, doublings)[..., sets, None] // ((1 << _BITS) // grid)
    cells = np.empty((dimensions, len(sets), each * stretches), np.intp)
    cells[..., :1] = shift
    for k, step in enumerate(steps):
        np.bitwise_xor(cells[..., : 1 << k], step, out=cells[..., 1 << k : 2 << k])
    cells = np.moveaxis(cells.reshape(dimensions, len(sets), stretches, each), 2, 0)
    return cells.reshape(stretches, dimensions, -1), grid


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
