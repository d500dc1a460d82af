"""The laws of the named distributions, by way of scipy.stats."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.transforms import Transform

_STEP = 2.0**-11
_MANY = 1000  # scores, from which a slow quantile function is interpolated


class Shaped(NamedTuple):
    """The law of a distribution in scipy.stats. Equal `picks`, if any, have equal arguments."""

    name: str
    arguments: tuple[Any, ...]
    picks: Any = None

    @property
    def _family(self) -> Any:
        from scipy import stats

        return getattr(stats, self.name)

    def log_density(self, values: Any) -> np.ndarray:
        density = getattr(self._family, "logpdf", None) or self._family.logpmf
        with np.errstate(all="ignore"):
            return np.minimum(density(values, *self.arguments), 700.0)

    def score(self, values: Any) -> np.ndarray:
        from scipy.special import ndtri_exp

        family, arguments = self._family, (values, *self.arguments)
        with np.errstate(all="ignore"):
            if self.name in _AT:
                below, above = family.logcdf(*arguments), family.logsf(*arguments)
            else:  # scipy's logs of these reach no further, and first find each one's median
                below, above = np.log(family.cdf(*arguments)), np.log(family.sf(*arguments))
        return np.where(below < above, ndtri_exp(below), -ndtri_exp(above))

    def below(self, values: Any) -> np.ndarray:
        """Return the cdf, in half the time that `score` takes."""
        with np.errstate(all="ignore"):
            return self._family.cdf(values, *self.arguments)

    def at(self, scores: Any) -> np.ndarray:
        if self.name in _AT:
            *shapes, origin, width = self.arguments
            return origin + width * _AT[self.name](scores, *shapes)
        scores, *arguments = np.broadcast_arrays(scores, *self.arguments)
        rows = (
            ()
            if self.picks is None or scores.size < _MANY
            else np.flatnonzero(np.bincount(np.ravel(self.picks)))
        )
        if self.name == "binom":
            return _successes(scores, *arguments)
        if not 0 < len(rows) * _MANY <= scores.size:
            return self._exactly_at(scores, arguments)
        found = np.empty(scores.shape)
        for row in rows:
            here = np.broadcast_to(np.equal(self.picks, row), scores.shape)
            first = np.unravel_index(here.argmax(), here.shape)
            own, numbers = scores[here], tuple(float(x[first]) for x in arguments)
            start, table = _quantiles(self.name, numbers)
            steps, along = np.divmod((own - start) / _STEP, 1)
            far, steps = (
                (steps < 0) | (steps > len(table) - 2),
                steps.astype(np.intp).clip(0, len(table) - 2),
            )
            values = table[steps] + along * np.diff(table)[steps]
            values[far] = self._exactly_at(own[far], numbers)
            found[here] = values
        return found

    def _exactly_at(self, scores: np.ndarray, arguments: Sequence[Any]) -> np.ndarray:
        """Each tail keeps its digits only from its own side."""
        from scipy.special import ndtr

        scores, *arguments = np.broadcast_arrays(scores, *arguments)
        found, tails = np.empty(scores.shape), np.maximum(ndtr(-np.abs(scores)), 1e-300)
        for side, inverse in (scores <= 0, self._family.ppf), (~(scores <= 0), self._family.isf):
            found[side] = inverse(tails[side], *(own[side] for own in arguments))
        return found

    def moments(self, transform: Transform | None) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(all="ignore"):
            return self._family.stats(*self.arguments, moments="mv")


@lru_cache(maxsize=256)
def _quantiles(name: str, arguments: tuple[float, ...]) -> tuple[float, np.ndarray]:
    """Return a first score, and the values at that and at each further `_STEP`."""
    from scipy.interpolate import CubicSpline

    scale, scores = (
        Transform("logit" if name == "beta" else "log", *arguments[-2:]),
        np.arange(-6, 6, 0.04),
    )
    values = scale.forward(Shaped(name, arguments).at(scores))
    if (sound := np.abs(values) < 20).sum() < 4:
        return 99.0, np.zeros(2)
    fine = np.arange(scores[sound][0], scores[sound][-1], _STEP)
    return fine[0], scale.backward(CubicSpline(scores[sound], values[sound])(fine))


def _successes(scores: np.ndarray, n: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return a binomial's values by halving, as scipy's quantiles fail in a tail below 1e-16."""
    from scipy.special import betainc, betaincc, ndtr

    low, high, tails = np.full(n.shape, -1.0), np.array(n, float), ndtr(-np.abs(scores))
    while (going := high - low > 1).any():
        k, upper = (low + high)[going] // 2, scores[going] > 0
        own, enough = (k + 1, n[going] - k, p[going]), np.empty(k.shape, bool)
        enough[upper] = betainc(*(x[upper] for x in own)) <= tails[going][upper]
        enough[~upper] = betaincc(*(x[~upper] for x in own)) >= tails[going][~upper]
        low[going], high[going] = np.where(enough, low[going], k), np.where(enough, k, high[going])
    return high


def _hazard(scores: Any) -> np.ndarray:
    from scipy.special import log_ndtr

    return -log_ndtr(-scores)


def _triangle(scores: Any, peak: Any) -> np.ndarray:
    below = -np.expm1(-(hazard := _hazard(scores)))
    return np.where(below < peak, np.sqrt(below * peak), 1 - np.sqrt(np.exp(-hazard) * (1 - peak)))


# The values at some scores, where they have a closed form, from 0 and with a width of 1.
_AT: dict[str, Callable[..., np.ndarray]] = {
    "lognorm": lambda scores, sigma: np.exp(sigma * scores),
    "uniform": lambda scores: -np.expm1(-_hazard(scores)),
    "triang": _triangle,
    "expon": _hazard,
    "weibull_min": lambda scores, shape: _hazard(scores) ** (1 / shape),
}
