"""A count: Poisson or negative binomial, with a linear predictor as the log of its mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.data.rows import Rows
from bayesgraph.nodes.base import CPD
from bayesgraph.nodes.newton import Examples, climb
from bayesgraph.nodes.regression import Regression, Smoothing
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.nodes.syntax.predictor_keys import (
    TERM_KEYS,
    finite,
    gathered,
    named_parents,
    read_predictor,
    write_predictor,
)
from bayesgraph.transforms import Transform
from bayesgraph.variables import Labels, Variable

_FIELDS = Labels(["intercept", *TERM_KEYS, "dispersion"])
_ONE = np.eye(1)
_LARGEST_LOG = 34.0  # of a mean whose neighbouring counts are still different floats
_SMALL, _MANY = 16, 1000  # a mean, and a number of scores, for which sums beat a search


@dataclass(frozen=True, eq=False)
class Count(Regression):
    """The variance is mean + `dispersion` * mean², so a dispersion of 0 is the Poisson."""

    dispersion: float
    continuous = whole = True

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> Count | None:
        fields = family.reader.fields(value, _FIELDS, place, f"The count of {family.name}")
        terms, weights = gathered(family, [read_predictor(family, fields, place, family.name)])
        dispersion = finite(
            family, fields.get("dispersion", 0), (*place, "dispersion"), family.name
        )
        return cls(terms, weights[0], dispersion)

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        return named_parents(value)

    def write(self, variable: Variable, parents: Sequence[Variable]) -> Any:
        return write_predictor(self.terms, self.weights, parents) | {"dispersion": self.dispersion}

    def checked(self, checks: Checks) -> CPD | None:
        if not 0 <= self.dispersion < np.inf or checks.variable.transform:
            checks.fault(
                f"{checks.name} is a count: give it a dispersion of 0 or more, and no transform"
            )
        return super().checked(checks)

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return super().free_parameters(sizes) + (self.dispersion > 0)

    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        values = np.append(self.weights, self.dispersion)
        return (*self.terms.labels(parents), "dispersion"), frozen(values)

    def given(self, variable: Variable, parents: Sequence[Any]) -> Counts:
        return self._law(self.predict(parents))

    def _law(self, predictor: np.ndarray) -> Counts:
        return Counts(np.exp(np.clip(predictor, -700, _LARGEST_LOG)), self.dispersion)

    def count(self, rows: Rows, values: Sequence[np.ndarray]) -> Examples:
        self.refuse(rows, (values[-1] < 0) | (values[-1] % 1 > 0), "a whole number of 0 or more")
        return super().count(rows, values)

    def log_likelihood(self, variable: Variable | None, statistics: Examples) -> float:
        free = self.free
        return sum(
            float(self._law(free @ d).log_density(k) @ weights) for d, k, weights in statistics
        )

    def estimate(self, statistics: Examples, smoothing: Smoothing, rounds: int) -> Count:
        """Alternate between the weights and the dispersion, which are nearly independent."""
        from scipy.optimize import minimize_scalar

        found = self
        if not self.weights.any():
            total = sum(float(block.values @ block.weights) for block in statistics)
            found = self.with_free(
                np.eye(len(self.free))[0] * np.log((total + 1) / (statistics.weight + 1))
            )
        for _ in range(min(rounds // 10 + 1, 6) if self.dispersion else 1):
            found = found.with_free(
                climb(found._terms, found.free[None], statistics, smoothing.prior, _ONE, rounds)
            )
            if self.dispersion and statistics.weight:
                cost = partial(_cost, found, statistics)
                best = minimize_scalar(cost, bounds=(-14, 7), options={"xatol": 1e-6}).x
                moved, found = (
                    abs(best - np.log(found.dispersion)),
                    replace(found, dispersion=float(np.exp(best))),
                )
                if moved < 1e-4:
                    break
        return found

    def _terms(self, predictor: np.ndarray, values: np.ndarray) -> Any:
        law = self._law(predictor[0])
        spread = 1 + self.dispersion * law.mean
        bend = law.mean * (1 + self.dispersion * values) / spread**2
        return law.log_density(values), ((values - law.mean) / spread)[None], lambda i, j: bend

    def log_prior(self, smoothing: Smoothing) -> float:
        return smoothing.prior.log_prior(self.free[None], _ONE)


def _cost(count: Count, statistics: Examples, log_dispersion: float) -> float:
    return -replace(count, dispersion=np.exp(log_dispersion)).log_likelihood(None, statistics)


class Counts(NamedTuple):
    """The law of a count."""

    mean: Any
    dispersion: float

    def log_density(self, values: Any) -> np.ndarray:
        from scipy.special import betaln, gammaln, xlogy

        whole, mean = (values >= 0) & (values == np.floor(values)), self.mean
        k = np.where(whole, values, 0.0)
        if not self.dispersion:
            return np.where(whole, xlogy(k, mean) - mean - gammaln(k + 1), -np.inf)
        size, odds = 1 / self.dispersion, self.dispersion * mean
        ways = -betaln(size, k + 1) - np.log(size + k)
        return np.where(whole, ways + k * np.log(odds) - (size + k) * np.log1p(odds), -np.inf)

    def score(self, values: Any) -> np.ndarray:
        from scipy.special import betainc, gammainc, gammaincc, ndtri

        k, mean = np.broadcast_arrays(np.clip(np.floor(values), 0, 1e18) + 1, self.mean)
        size, odds = 1 / (self.dispersion or 1), self.dispersion * mean
        scores = np.array(
            ndtri(betainc(size, k, 1 / (1 + odds)) if self.dispersion else gammaincc(k, mean))
        )
        far = scores > 4
        k, mean, odds = (np.asarray(own)[far] for own in (k, mean, odds))
        above = betainc(k, size, odds / (1 + odds)) if self.dispersion else gammainc(k, mean)
        scores[far] = -ndtri(above)  # the upper tail keeps its digits only from its own side
        return np.where(values < 0, -np.inf, scores)

    def at(self, scores: Any) -> np.ndarray:
        shape = np.broadcast(self.mean, scores).shape
        mean, scores = (np.broadcast_to(a, shape).ravel() for a in (self.mean, scores))
        found, easy = np.full(len(mean), -1.0), (mean < _SMALL) & (np.abs(scores) < 5)
        found[easy] = Counts(mean[easy], self.dispersion)._summed_up_to(scores[easy])
        if (left := found < 0).any():
            found[left] = Counts(mean[left], self.dispersion)._searched_for(scores[left])
        return found.reshape(shape)

    def _summed_up_to(self, scores: np.ndarray) -> np.ndarray:
        """Add up the chances of 0, 1, 2 and so on. Return -1 where a few do not reach the score."""
        from scipy.special import ndtr

        found, left, odds = (
            np.full(len(scores), -1.0),
            np.arange(len(scores)),
            self.dispersion * self.mean,
        )
        chance = np.exp(-np.log1p(odds) / self.dispersion if self.dispersion else -self.mean)
        rate, rest = self.mean / (1 + odds), ndtr(scores)
        for k in range(2 * _SMALL if len(scores) >= _MANY else 0):
            going = (rest := rest - chance) > 0
            found[left[~going]] = k
            left, rest, rate, chance = (own[going] for own in (left, rest, rate, chance))
            chance *= rate * (1 + self.dispersion * k) / (k + 1)
        return found

    def _searched_for(self, scores: np.ndarray) -> np.ndarray:
        """Step from a guess by doubling strides until the score is bracketed, and then halve."""
        mean = self.mean
        spread = np.log1p(1 / np.maximum(mean, 1e-9) + self.dispersion)
        guess = np.floor(mean * np.exp(np.sqrt(spread) * scores.clip(-3, 3) - spread / 2))
        low, high, stride = np.full(len(mean), -1.0), np.full(len(mean), np.inf), 1.0
        left = np.arange(len(mean))
        while len(left):
            enough = Counts(mean[left], self.dispersion).score(guess) >= scores[left]
            high[left[enough]], low[left[~enough]] = guess[enough], guess[~enough]
            left = left[high[left] - low[left] > np.maximum(1, 1e-15 * low[left])]
            middle = np.floor((low[left] + high[left]) / 2)
            outer = np.where(low[left] < 0, np.maximum(high[left] - stride, middle), middle)
            guess, stride = (
                np.minimum(outer, np.where(np.isinf(middle), low[left] + stride, np.inf)),
                2 * stride,
            )
        return high

    def moments(self, transform: Transform | None) -> tuple[np.ndarray, np.ndarray]:
        return self.mean, self.mean + self.dispersion * self.mean**2
