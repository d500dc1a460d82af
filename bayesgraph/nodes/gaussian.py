"""A measurement with a normal distribution for each combination of its discrete parents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import erfc, prod, sqrt
from typing import Any, NoReturn

import numpy as np

from bayesgraph.data.counting import cell_numbers, shape_of
from bayesgraph.data.cross_products import grams
from bayesgraph.data.gram import Gram
from bayesgraph.data.moments import Moments, Shrinkage, estimate_gaussian, side_by_side
from bayesgraph.data.rows import Rows
from bayesgraph.nodes.base import CPD, ByParents, Leaf, Printed
from bayesgraph.nodes.laws import Normal
from bayesgraph.nodes.learnable import Belief, Growth, Guess, Learnable, blend
from bayesgraph.nodes.mechanisms import Additive
from bayesgraph.nodes.predictors import Terms
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.layout import Layout
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.runtime.threads import row_blocks
from bayesgraph.variables import Variable

_NARROWEST = 1e-4  # share of the pooled variance that EM's imagined row may have
_LONG = 20_000  # rows, from which columns with no parents are quicker one by one
_BLOCK_ROWS, _BLOCK_CELLS = 1 << 13, 1 << 15  # which stay in the processor's cache
_FAR = 1e4  # the size of log density at which a difference of two has lost four digits
_FARTHEST = 1e150  # standard deviations, whose square is still finite
_TRACE = 1e-200  # a weight that shows beside no other


@dataclass(frozen=True, eq=False)
class Gaussian(ByParents, Leaf, Learnable):
    """Both arrays have axes (*parents). Its statistics are `Moments`."""

    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> NoReturn:
        raise NotImplementedError("`Linear` reads the key that they share")

    @property
    def line(self) -> list[float] | None:
        return None if self.mean.ndim else [float(self.mean), float(self.variance)]

    def write(self, variable: Variable, parents: Sequence[Variable]) -> Any:
        pairs = zip(self.mean.ravel().tolist(), self.variance.ravel().tolist(), strict=True)
        rows = ({"mean": mean, **spread_key(variance)} for mean, variance in pairs)
        return Layout([parent.states for parent in parents], list(rows), None).plain()

    def checked(self, checks: Checks) -> Gaussian:
        mean = checks.cells(self.mean, "mean", np.isfinite, "a finite number")
        variance = checks.cells(
            self.variance, "variance", lambda x: np.isfinite(x) & (x > 0), "finite and above 0"
        )
        return Gaussian(frozen(mean), frozen(variance))

    @classmethod
    def sound(cls, shaped: Mapping[int, tuple[Gaussian, tuple[int, ...]]]) -> dict[int, CPD]:
        found = {
            at: Gaussian(
                frozen(np.asarray(own.mean, float)), frozen(np.asarray(own.variance, float))
            )
            for at, (own, shape) in shaped.items()
            if np.shape(own.mean) == np.shape(own.variance) == shape[:-1]
            and shape.count(0) == 1 > shape[-1]
        }
        means = np.concatenate([[0], *(own.mean for own in found.values())], axis=None)
        variances = np.concatenate([[1], *(own.variance for own in found.values())], axis=None)
        return {**found} if np.isfinite(means + variances).all() and variances.min() > 0 else {}

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return 2 * prod(sizes[:-1])

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        if not brief:
            return super().printed(variable, parents, brief)
        cells = map(mean_and_sd, self.mean.flat, map(sqrt, self.variance.flat))
        return Printed.by_parents(parents, ["mean", "sd"], cells)

    def given(self, variable: Variable, parents: Sequence[Any]) -> Normal:
        return Normal(self.mean[tuple(parents)], np.sqrt(self.variance[tuple(parents)]))

    def slopes(self, parents: Sequence[Any], unknown: Sequence[int]) -> list[Any]:
        return []

    def split(self, variable: Variable, count: int, moved: Sequence[int]) -> Additive:
        terms = Terms(self.mean.shape, ((),) * count, tuple(range(count)))
        return Additive(terms, self.mean[..., None], np.sqrt(self.variance))

    def log_densities(self, values: np.ndarray) -> np.ndarray:
        variance = self.variance.reshape(-1, 1)
        logs = values - self.mean.reshape(-1, 1)
        with np.errstate(over="ignore"):
            logs *= logs
            logs *= -0.5 / variance
        logs -= 0.5 * np.log(2 * np.pi * variance)
        return logs

    def scaled_log_densities(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The differences between components keep their digits, however far out a value lies."""
        logs, scales = self.log_densities(values), np.zeros(len(values))
        if not logs.min(initial=0) >= -_FAR and (far := logs.max(axis=0) < -_FAR).any():
            logs[:, far], scales[far] = self._against_the_best(values[far])
        return logs, scales

    @classmethod
    def joint_log_densities(
        cls, leaves: Sequence[Gaussian], columns: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Leaves are taken many at once, as a matrix. Only rows that lie far out go one by one."""
        if len(leaves) == 1:
            return super().joint_log_densities(leaves, columns)
        means = side_by_side([leaf.mean for leaf in leaves])
        variances = side_by_side([leaf.variance for leaf in leaves])
        slopes, heights = -0.5 / variances, -0.5 * np.log(2 * np.pi * variances)
        logs, peaks = np.zeros((2, len(means), size := len(columns[0])))
        with np.errstate(over="ignore", invalid="ignore"):
            for rows in row_blocks(size, _BLOCK_ROWS):
                for some in row_blocks(len(leaves), _BLOCK_CELLS // (rows.stop - rows.start)):
                    values = np.array([column[rows] for column in columns[some]])
                    gaps, squares = np.isnan(values), np.empty_like(values)
                    shown = ~gaps if (gappy := gaps.any()) else np.ones((len(values), 1))
                    peaks[:, rows] += heights[:, some] @ shown
                    for at, mean in enumerate(means[:, some, None]):
                        np.square(np.subtract(values, mean, out=squares), out=squares)
                        if gappy:
                            squares[gaps] = 0
                        logs[at, rows] += slopes[at, some].dot(squares)
        far, scales = ~(logs.max(axis=0) >= -_FAR), np.zeros(size)
        logs += peaks
        if far.any():
            distant = [column[far] for column in columns]
            logs[:, far], scales[far] = super().joint_log_densities(leaves, distant)
        return logs, scales

    def _against_the_best(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Factor each difference of two squared distances, so that no large numbers cancel."""
        mean, sd = self.mean.ravel(), np.sqrt(self.variance.ravel())
        reach = _FARTHEST * sd.min()
        values = values.clip(mean.min() - reach, mean.max() + reach)
        near = self.log_densities(values).argmax(axis=0)
        gap = values - mean[near]
        z = gap / sd[near]
        further = (
            gap * (1 / sd[:, None] - 1 / sd[near]) + (mean[near] - mean[:, None]) / sd[:, None]
        )
        further = further.clip(-2 * _FARTHEST, 2 * _FARTHEST)
        logs = np.log(sd[near] / sd[:, None]) - further * (z + further / 2)
        best = logs.max(axis=0)
        return logs - best, best - z * z / 2 - np.log(np.sqrt(2 * np.pi) * sd[near])

    def cdf(self, values: np.ndarray) -> np.ndarray:
        distances = (self.mean.reshape(-1, 1) - values) / np.sqrt(2 * self.variance).reshape(-1, 1)
        return np.vectorize(erfc, [float])(distances) / 2

    def draw(self, parents: tuple[np.ndarray, ...], count: int, random: Any) -> np.ndarray:
        values = random.standard_normal(count)
        values *= np.sqrt(self.variance)[parents]
        values += self.mean[parents]
        return values

    @classmethod
    def count_each(cls, rows: Rows, families: Sequence[Sequence[str]], forms: Any) -> list[Moments]:
        """Neighbours with the same parents are summarised together, as a matrix."""
        long = rows.size > _LONG and rows.weights is None and max(map(len, families)) == 1
        if long and all(roots := grams(rows, families)):
            parts = [(own.weight, own.mean, own.scatter.clip(0)) for own in roots if own]
            return [Moments(*(array.reshape(()) for array in own)) for own in parts]
        found: list[Moments] = []
        for parents, same in groupby(families, lambda family: family[:-1]):
            columns = [rows.columns[family[-1]] for family in same]
            groups, shape = cell_numbers(rows, parents), shape_of(rows, parents)
            found += Moments.of_groups(columns, groups, shape, rows.weights).columns()
        return found

    def reweighted(
        self, rows: Rows, family: Sequence[str], weights: np.ndarray, smoothings: Any
    ) -> list[Gaussian] | None:
        if any(map(rows.has_gaps, family)):
            return None
        shape, lines = shape_of(rows, family[:-1]), rows.columns[family[-1]][None]
        groups = cell_numbers(rows, family[:-1]) if shape else None
        if not (plain := Gram.of(lines.copy(), groups, prod(shape), None)).weight.all():
            return None
        found = [
            Moments(*(own.reshape(shape) for own in (gram.weight, gram.mean, gram.scatter.clip(0))))
            for gram in plain.under(lines, groups, weights)
        ]
        return self.estimate_each([self] * len(found), found, smoothings, 1)

    def expected(self, values: np.ndarray, shares: np.ndarray, weights: np.ndarray | None) -> Any:
        found = Moments.of_shares(values, shares, self.mean.shape, weights)
        if found.weight.all():
            return found
        # With no weight at all a component would jump to the whole column's, and EM would fall.
        trace = _TRACE * (found.weight == 0)
        return found + Moments(trace, self.mean, trace * self.variance)

    def log_likelihood(self, variable: Variable, statistics: Moments) -> float:
        squares = statistics.scatter + statistics.weight * np.square(statistics.mean - self.mean)
        spread = statistics.weight * np.log(2 * np.pi * self.variance)
        return float(-0.5 * (squares / self.variance + spread).sum())

    def smoothing(self, statistics: Moments, belief: Belief) -> Shrinkage | None:
        if not belief.row:
            wary = belief.wary and statistics.nearly_flat().any()
            return (
                Shrinkage.of(statistics, 1.0, belief.rounding).where_flat(statistics)
                if wary
                else None
            )
        if belief.margin is None and not statistics.weight.any():  # it is hidden
            return None
        alike = belief.margin is not None and (statistics.flat | (statistics.weight == 0)).all()
        groups = belief.margin if alike else statistics
        return Shrinkage.of(groups, belief.row, belief.rounding).within_reason(statistics)

    def likeness(self, statistics: Moments) -> tuple[int, ...]:
        return statistics.weight.shape

    @classmethod
    def smoothing_each(
        cls, forms: Sequence[Gaussian], statistics: Sequence[Moments], beliefs: Sequence[Belief]
    ) -> list[Shrinkage | None]:
        """Under the default prior, columns whose parents have no gaps are shrunk together."""
        row, shape = beliefs[0].row, statistics[0].weight.shape
        plain = len(forms) > 1 and row and all(belief.margin is None for belief in beliefs)
        if not (plain and (stack := Moments.stacked(statistics)).weight.any(axis=0).all()):
            return super().smoothing_each(forms, statistics, beliefs)
        steps = np.array([belief.rounding for belief in beliefs])
        return [*Shrinkage.of(stack, row, steps, 0).within_reason(stack).columns(shape)]

    @classmethod
    def estimate_each(
        cls,
        forms: Sequence[Gaussian],
        statistics: Sequence[Moments],
        smoothings: Sequence[Any],
        rounds: int,
    ) -> list[Gaussian]:
        if len(forms) == 1 or not all(map(_is_even, smoothings)):
            return super().estimate_each(forms, statistics, smoothings, rounds)
        found = estimate_gaussian(Moments.stacked(statistics), Shrinkage.stacked(smoothings), 0)
        means, variances = (own.T.reshape(len(forms), *statistics[0].weight.shape) for own in found)
        return [Gaussian(means[at, ...], variances[at, ...]) for at in range(len(forms))]

    def margin(self, statistics: Moments) -> Moments:
        return statistics.combined()

    def resmoothed(self, statistics: Moments, smoothing: Shrinkage | None) -> Shrinkage | None:
        even = _is_even(smoothing)
        return self.resmoothed_each([self], [statistics], [smoothing])[0] if even else smoothing

    @classmethod
    def resmoothed_each(
        cls, forms: Sequence[Gaussian], statistics: Sequence[Moments], smoothings: Sequence[Any]
    ) -> list[Any]:
        """Follow the pooled variance as the groups take shape."""
        if not all(map(_is_even, smoothings)):
            return super().resmoothed_each(forms, statistics, smoothings)
        stack, old = Moments.stacked(statistics), Shrinkage.stacked(smoothings)
        moved = Shrinkage.of(stack, old.row, old.rounding, 0)
        # A narrow cluster stays narrow, but one that is closing on a repeated value is stopped.
        most = np.maximum(moved.within_reason(stack).most, _NARROWEST * moved.variance)
        moved = replace(moved.limited(np.minimum(most, old.most)), most=old.most)
        variance = side_by_side([form.variance for form in forms])
        better = moved.log_density(variance).sum(axis=0) > old.log_density(variance).sum(axis=0)
        each = zip(better, moved.columns(statistics[0].weight.shape), smoothings, strict=True)
        return [new if gains else own for gains, new, own in each]

    def estimate(self, statistics: Moments, smoothing: Shrinkage | None, rounds: int) -> Gaussian:
        return Gaussian(*estimate_gaussian(statistics, smoothing))

    def log_prior(self, smoothing: Shrinkage | None) -> float:
        return 0.0 if smoothing is None else float(smoothing.log_density(self.variance).sum())

    def start(self, guess: Guess) -> Gaussian:
        own, (mean, variance) = guess.statistics, guess.spread
        centres = guess.centres if guess.margin else guess.random.standard_normal(own.mean.shape)
        means = np.where(own.weight > 0, own.mean, mean + centres * np.sqrt(variance))
        # One imagined row with a wide spread keeps a small group from starting as a spike.
        unit = np.full(own.mean.shape, guess.unit)
        imagined = Moments(unit, means, unit * (variance * guess.share))
        means, variances = estimate_gaussian(own + imagined)
        least = (
            Shrinkage.of(guess.margin, guess.unit, guess.rounding).least if guess.margin else 0.0
        )
        return Gaussian(means, np.asarray(np.maximum(variances, least)))

    def unstuck(self, fresh: Gaussian, latent: Sequence[int]) -> Gaussian:
        return fresh if any(map(self.repeats, latent)) else self

    def pinned(self, units: Gaussian | None) -> Gaussian:
        mean, variance = np.array(self.mean), np.array(self.variance)
        mean.flat[0], variance.flat[0] = (
            (units.mean.flat[0], units.variance.flat[0]) if units else (0, 1)
        )
        return Gaussian(mean, variance)

    def blended(self, forms: Sequence[Gaussian], shares: np.ndarray) -> Gaussian:
        means, variances = [own.mean for own in forms], [own.variance for own in forms]
        return Gaussian(blend(means, shares), blend(variances, shares, positive=True))

    def floored(self, statistics: Moments, smoothing: Shrinkage | None) -> Gaussian:
        least = statistics.least_variance() if smoothing is None else smoothing.least
        return Gaussian(self.mean, np.asarray(np.maximum(self.variance, least)))

    def support(self, statistics: Moments) -> np.ndarray:
        return statistics.weight

    def forgetting(self, statistics: Moments, combinations: np.ndarray) -> Moments:
        kept = np.ones(statistics.weight.shape)
        kept.flat[combinations] = 0
        return statistics.each(kept.__mul__)

    def widened(self, statistics: Moments, growth: Growth) -> Moments:
        return statistics.each(growth.spread)

    def collapsed(self, statistics: Moments) -> bool:
        return bool((self.variance <= statistics.least_variance()).any())

    def remark(self, statistics: Moments) -> str:
        spike = self.collapsed(statistics)
        return "One value only under some parents, so next to no variance" if spike else ""


def _is_even(smoothing: Shrinkage | None) -> bool:
    """Tell whether every group gains the same imagined row, as under the default prior."""
    return smoothing is not None and isinstance(smoothing.row, float)


def spread_key(variance: float) -> dict[str, float]:
    """Return a variance as an `sd` if that is as exact and no longer, or else as itself."""
    sd = sqrt(variance)
    if sd * sd == variance and len(repr(sd)) <= len(repr(variance)):
        return {"sd": sd}
    return {"variance": variance}


def mean_and_sd(mean: float, sd: float) -> list[str]:
    """Write both numbers to the place of the standard deviation's third digit."""
    digits = 3 + max(0, _exponent(mean) - _exponent(sd))
    return [f"{float(f'{x:.{n}g}'):,.15g}" for x, n in ((mean, min(digits, 15)), (sd, 3))]


def _exponent(number: float) -> int:
    return int(f"{number:e}".partition("e")[2] or 0)
