"""The distributions that an integral's points move to, fitted to points that have weights.

Arrays have axes (row, combination, point, dimension), and each row and combination has its own.
"""

from functools import cache
from math import lgamma, log, pi
from typing import Any, NamedTuple, Self

import numpy as np

from bayesgraph.inference.continuous.sobol import Points

_FREEDOM = 4  # of Student's distribution, whose tails are safely long
_STUDENT = lgamma((_FREEDOM + 1) / 2) - lgamma(_FREEDOM / 2) - log(_FREEDOM * pi) / 2
_FEW_DIMENSIONS = 10  # in more, such tails would waste nearly every point
_SCOUTED = 4.0  # the sd of a search, when no point is nearer a range than another
_RUNS = 4096
_STEP = 1 / 16
_EDGES = (np.arange(-208, 210) - 0.5) * _STEP
_MIDDLES = _EDGES[1:] - _STEP / 2


class Ellipse(NamedTuple):
    """One hump, with a root of its covariance."""

    centre: np.ndarray
    root: np.ndarray

    @classmethod
    def around(cls, scores: np.ndarray, weights: np.ndarray, far: Any, lost: Any = False) -> Self:
        """Follow some weighted points, with room to go on if they are still `far` or `lost`."""
        size, count = scores.shape[-1], 1 / np.square(weights).sum(axis=-1, keepdims=True)
        centre = weights[..., None, :] @ scores
        apart = scores - centre
        covariance = (weights[..., None] * apart).swapaxes(-1, -2) @ apart
        if size > _FEW_DIMENSIONS:  # what chance alone would give is the prior's
            spreads, axes = np.linalg.eigh(covariance)
            chance = np.sqrt(size / count)
            plain = (spreads > 0.8 * (1 - np.minimum(chance, 0.8)) ** 2) & (
                spreads < 1.2 * (1 + chance) ** 2
            )
            spreads = np.where(plain, 1, 1.5 * np.abs(spreads))
            covariance = (axes * spreads[..., None, :]) @ axes.swapaxes(-1, -2)
        ridge = 1e-9 * np.diagonal(covariance, 0, -2, -1) + 1e-24 + 0.5 * far + _SCOUTED**2 * lost
        return cls(centre, np.linalg.cholesky(covariance + ridge[..., None] * np.eye(size)))

    def moved(self, points: Points) -> np.ndarray:
        from scipy.special import ndtri

        plain = points.through(ndtri if self.root.shape[-1] > _FEW_DIMENSIONS else _student)
        scores = (self.root @ plain.swapaxes(-1, -2)).swapaxes(-1, -2)
        scores += self.centre
        return scores

    def over_prior(self, scores: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Return the log of its density over the prior's."""
        size = scores.shape[-1]
        back = np.linalg.inv(self.root) @ (scores - self.centre).swapaxes(-1, -2)
        back *= back
        logs = squares / 2 - np.log(np.diagonal(self.root, 0, -2, -1)).sum(-1)[..., None]
        if size > _FEW_DIMENSIONS:
            return logs - back.sum(-2) / 2
        back += _FREEDOM
        with np.errstate(over="ignore"):
            tails = (_FREEDOM + 1) / 2 * np.log(back.prod(-2) / _FREEDOM**size)
        return logs + size * (log(2 * pi) / 2 + _STUDENT) - tails


def _student(shares: np.ndarray) -> np.ndarray:
    """Student's quantiles have a closed form for 4 degrees of freedom."""
    root = 2 * np.sqrt(shares * (1 - shares))
    return 2 * np.sign(shares - 0.5) * np.sqrt(np.abs(np.cos(np.arccos(root) / 3) / root - 1))


class Margins(NamedTuple):
    """A histogram for each dimension, with axes (row, combination, dimension, bin).

    It suits a far total, whether all its parts are a little high or any one of them is very high.
    A score that is `idle` at a point changes nothing there, so it is neither counted nor weighed.
    """

    shares: np.ndarray

    @classmethod
    def around(
        cls, scores: np.ndarray, weights: np.ndarray, far: Any, lost: Any, idle: Any
    ) -> Self:
        """Follow some weighted points, with room to go on if they are still `far` or `lost`."""
        shape, size = (*scores.shape[:2], scores.shape[-1], len(_MIDDLES)), scores.shape[-1]
        own = np.broadcast_to(weights[..., None] * ~idle + 1e-100, scores.shape)
        busy = own.sum(axis=-2, keepdims=True)
        count = 1 / np.square(own := own / busy).sum(axis=-2)[..., None]
        found = np.bincount(_bins(scores).ravel(), own.ravel(), np.prod(shape)).reshape(shape)
        near, wide, prior = found @ _blur(0.2), found @ _blur(1.0), _blur(1.0)[len(_MIDDLES) // 2]
        # A dimension that differs from the prior by chance alone would only add noise.
        gain = 4 * np.square(np.sqrt(near) - np.sqrt(prior)).sum(axis=-1, keepdims=True)
        trust = np.clip(1 - (12 / count + 0.002) / gain, 0, 0.9)
        room = np.where(far, 0.3, 0.1)[..., None] / np.sqrt(1 + busy.sum(axis=-1, keepdims=True))
        found = trust * ((1 - room) * near + room * wide) + (1 - trust) * prior
        # Each also goes where the others do, so that a way that was missed by chance is found.
        found = 0.7 * found + 0.3 * found.mean(axis=-2, keepdims=True)
        scouts, far_out = (
            np.where(lost, 0.9, 0.01)[..., None] / size,
            _blur(_SCOUTED)[len(_MIDDLES) // 2],
        )
        return cls((1 - scouts) * np.where(lost[..., None], prior, found) + scouts * far_out)

    def moved(self, points: Points) -> np.ndarray:
        *axes, size, _ = self.shares.shape
        ends = np.concatenate([0 * self.shares[..., :1], self.shares.cumsum(axis=-1)], axis=-1)
        found = np.empty((*axes, size, points.cells.shape[-2]))
        cells = np.broadcast_to(points.cells.swapaxes(-1, -2), found.shape)
        for own in np.ndindex(*axes, size):
            found[own] = _inverse(cells[own], points.grid, ends[own])
        return found.swapaxes(-1, -2)

    def ratios(self, scores: np.ndarray, idle: Any) -> np.ndarray:
        """Return the log of the prior's density over its own."""
        logs = np.log(self.shares * (2 * pi) ** 0.5 / _STEP).ravel()[_bins(scores)]
        return -((logs + scores * scores / 2) * ~idle).sum(axis=-1)


def _inverse(cells: np.ndarray, grid: int, ends: np.ndarray) -> np.ndarray:
    """Return a histogram's quantiles. A run of cells within one bin needs no search."""
    ends = ends * grid - 0.5
    if len(cells) < 4 * _RUNS or grid < _RUNS:
        return np.interp(cells, ends, _EDGES)
    length = grid // _RUNS
    starts, runs = np.arange(0, grid + 1, length), cells >> length.bit_length() - 1
    knots = np.interp(starts, ends, _EDGES)
    slopes = np.where(np.diff(ends.searchsorted(starts)), np.nan, np.diff(knots) / length)
    found = knots.take(runs) + slopes.take(runs) * (cells & length - 1)
    edged = np.flatnonzero(np.isnan(found))
    found[edged] = np.interp(cells[edged], ends, _EDGES)
    return found


def _bins(scores: np.ndarray) -> np.ndarray:
    """Return where each score falls in the flat histograms."""
    rows, combinations, _, size = scores.shape
    starts = len(_MIDDLES) * np.arange(rows * combinations * size).reshape(
        rows, combinations, 1, size
    )
    return starts + ((scores - _EDGES[0]) / _STEP).astype(np.intp).clip(0, len(_MIDDLES) - 1)


@cache
def _blur(sd: float) -> np.ndarray:
    """Return the matrix that spreads each bin's share over its neighbours."""
    found = np.exp(-0.5 * np.square((_MIDDLES[:, None] - _MIDDLES) / sd))
    return found / found.sum(axis=1, keepdims=True)
