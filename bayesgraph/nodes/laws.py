"""A node's distribution once its parents have values, for arrays of such values at once.

Measurements are on their working scale. A *score* is a value's place on the standard normal.
"""

from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayesgraph.transforms import Transform

_MANY, _STEPS = 2048, 128  # means, past which they are put on a grid with so many steps a unit
SAME = 1e-9  # values this close, relatively, are equal to a variable with no variance


class Law(Protocol):
    """The distribution of a measurement."""

    def log_density(self, values: Any) -> np.ndarray:
        """Return the log density, or the log probability of a value that has some."""

    def score(self, values: Any) -> np.ndarray:
        """Return the score that has as much probability below it as is at or below each value."""

    def at(self, scores: Any) -> np.ndarray:
        """Return the value at each score, which for standard normal scores is a draw."""

    def moments(self, transform: Transform | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance, in the measurement's own units."""


class Normal(NamedTuple):
    """Where `sd` is 0, all the probability is at the mean."""

    mean: Any
    sd: Any

    def log_density(self, values: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            logs = -0.5 * np.square((values - self.mean) / self.sd) - np.log(self.sd * _ROOT_TAU)
        if np.all(self.sd):
            return logs
        same = np.abs(values - self.mean) <= SAME * (np.abs(values) + np.abs(self.mean))
        return np.where(self.sd > 0, logs, np.where(same, 0.0, -np.inf))

    def score(self, values: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = np.divide(values - self.mean, self.sd)
        return np.where(np.isnan(scores), np.inf, scores)

    def at(self, scores: Any) -> np.ndarray:
        return self.mean + self.sd * scores

    def moments(self, transform: Transform | None) -> tuple[np.ndarray, np.ndarray]:
        if transform is None:
            return np.broadcast_arrays(self.mean, np.square(self.sd))  # type: ignore[return-value]
        if transform.form in ("log", "asinh"):
            with np.errstate(over="ignore"):
                log, grown = transform.form == "log", np.expm1(np.square(self.sd))
                mean = (np.exp if log else np.sinh)(self.mean) * np.sqrt(1 + grown)
                variance = grown * (mean * mean + (0 if log else 1 + grown / 2))
            return transform.origin + transform.width * mean, transform.width**2 * variance
        if np.shape(self.mean)[-1:] > (_MANY,) and np.shape(self.sd)[-1:] in ((), (1,)):
            steps = self.mean * _STEPS
            if np.ptp(steps) < np.shape(steps)[-1] / 4:
                return self._interpolated(transform, steps)
        return self._summed(transform)

    def _summed(self, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
        centre = transform.backward(self.mean)
        first, second = np.zeros((2, *np.broadcast(self.mean, self.sd).shape))
        for score, weight in _hermite() if np.any(self.sd) else ():
            distance = transform.backward(self.at(score)) - centre
            first, second = first + weight * distance, second + weight * distance * distance
        return centre + first, np.maximum(second - first * first, 0)

    def _interpolated(self, transform: Transform, steps: np.ndarray) -> Any:
        """The moments are smooth in the mean, so a parabola through a grid's finds seven digits."""
        nearest = np.rint(steps)
        grid = np.arange(nearest.min() - 1, nearest.max() + 2)
        along, places, found = steps - nearest, (nearest - grid[1]).astype(np.intp), []
        for own in Normal(grid / _STEPS, self.sd)._summed(transform):
            left, middle, right = own[..., :-2], own[..., 1:-1], own[..., 2:]
            flat = places + np.arange(middle.size).reshape(middle.shape)[..., :1]
            parts = (left + right) / 2 - middle, (right - left) / 2, middle
            a, b, c = (part.take(flat) for part in parts)
            found.append((a * along + b) * along + c)
        return found[0], np.maximum(found[1], 0)


class Certain(Normal):
    """The law of a measurement with no noise of its own."""

    def distance(self, values: Any) -> np.ndarray:
        """Return how far it is from some values."""
        return np.where(self.log_density(values) < 0, np.abs(values - self.mean), 0.0)


class Cut(NamedTuple):
    """The state is the one whose range, (`lows`, `highs`], holds the value of a straight line."""

    intercept: Any
    slopes: list[Any]
    lows: np.ndarray
    highs: np.ndarray


class Categorical(NamedTuple):
    """`logs` has the log probability of each state along its last axis."""

    logs: np.ndarray

    def log_density(self, states: Any) -> np.ndarray:
        return sum(np.where(states == k, self.logs[..., k], 0) for k in range(self.logs.shape[-1]))  # type: ignore[return-value]

    def at(self, scores: Any) -> np.ndarray:
        """Return the state at each score, which for standard normal scores is a draw."""
        from scipy.special import ndtr

        return self.tilted(np.minimum(ndtr(scores), 1 - 1e-15))[0]

    def tilted(self, shares: Any, tilts: Any = None, least: float = 0.0) -> tuple[np.ndarray, Any]:
        """Return the states at uniform `shares` under other chances, and log weights to undo that.

        Each state's chance is multiplied by its entry in `tilts`, and none but 0 is below `least`.
        """
        drawn = chances = np.exp(np.moveaxis(self.logs, -1, 0))
        if tilts is not None:
            drawn = np.array([own * tilt for own, tilt in zip(chances, tilts, strict=True)])
        if (rare := (drawn < least) & (drawn > 0)).any():
            drawn = np.where(rare, least, drawn)
        left = shares * (total := drawn.sum(axis=0))
        states = np.zeros(np.shape(left), np.intp)
        for own in drawn[:-1]:
            left -= own
            states += left >= 0
        if drawn is chances:
            return states, 0.0
        pairs = zip(chances, drawn, strict=True)
        down = (np.log(total * own / (new + (new == 0)) + (new == 0)) for own, new in pairs)
        return states, sum(own * (states == k) for k, own in enumerate(down))


_ROOT_TAU = (2 * np.pi) ** 0.5


@cache
def _hermite() -> list[tuple[float, float]]:
    """Return the scores and weights of Gauss-Hermite quadrature."""
    scores, weights = np.polynomial.hermite_e.hermegauss(40)
    return list(zip(scores.tolist(), (weights / weights.sum()).tolist(), strict=True))


def log_between(low: Any, high: Any) -> np.ndarray:
    """Return the log probability that a standard normal is above `low` and at most `high`."""
    from scipy.special import log_ndtr

    upper = low > 0  # the lower tail keeps its digits
    first, last = log_ndtr(np.where(upper, -high, low)), log_ndtr(np.where(upper, -low, high))
    with np.errstate(all="ignore"):
        return np.where(high > low, last + np.log(-np.expm1(first - last)), -np.inf)


def inside(scores: Any, low: Any, high: Any) -> tuple[np.ndarray, np.ndarray]:
    """Squeeze standard normal scores into (low, high], and return them with its log probability."""
    from scipy.special import log_ndtr, ndtri_exp

    sign, chance = np.where(low > 0, -1.0, 1.0), log_between(low, high)
    below = np.logaddexp(log_ndtr(np.where(low > 0, -high, low)), chance + log_ndtr(sign * scores))
    found = np.clip(sign * ndtri_exp(np.minimum(below, 0)), low, high)
    return np.where(chance > -np.inf, found.clip(-1e8, 1e8), 0.0), chance
