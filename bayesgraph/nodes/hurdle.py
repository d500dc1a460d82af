"""An amount that is often exactly 0, such as earnings: whether there is any, and then how much."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.data.rows import Rows
from bayesgraph.nodes.base import CPD
from bayesgraph.nodes.gaussian import spread_key
from bayesgraph.nodes.laws import Normal
from bayesgraph.nodes.learnable import Belief, Growth
from bayesgraph.nodes.linear import Linear, read_row
from bayesgraph.nodes.logistic import PREDICTOR, Logistic
from bayesgraph.nodes.regression import Regression, Smoothing
from bayesgraph.nodes.syntax.family import Entry, Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.nodes.syntax.predictor_keys import (
    gathered,
    named_parents,
    read_predictor,
    read_transform,
    write_predictor,
    write_transform,
)
from bayesgraph.transforms import Transform
from bayesgraph.variables import Labels, Variable

_FIELDS = Labels(["zero", "amount", "top", "transform"])
_SAME = 1e-7  # relatively this close to the top, a value is that, read in single precision


@dataclass(frozen=True, eq=False)
class Hurdle(Regression):
    """`weights[0]` gives the log odds of 0, and `weights[1]` the mean of any other amount.

    That amount is normal, with this `variance`, under a `transform` that keeps it above 0. Any
    `weights[2]` gives the log odds that an amount is exactly the upper bound of that transform.
    """

    variance: float
    transform: Transform
    continuous, smooth = True, False

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> Hurdle | None:
        reader, name = family.reader, family.name
        fields = reader.fields(value, _FIELDS, place, f"The hurdle of {name}")
        if not {"zero", "amount"} <= fields.keys():
            family.fault(place, f"The hurdle of {name} needs `zero`, its log odds, and `amount`")
            return None

        def odds(key: str, owner: str) -> Any:
            own = reader.fields(fields[key], PREDICTOR, (*place, key), owner)
            return read_predictor(family, own, (*place, key), owner)

        zero = odds("zero", f"The log odds of {name}=0")
        entry = Entry((), fields["amount"], (*place, "amount"))
        amount, variance = read_row(family, entry, f"The amount of {name}")
        top = [odds("top", f"The log odds of the top of {name}")] if "top" in fields else []
        transform = read_transform(
            reader, fields.get("transform", "log"), (*place, "transform"), name
        )
        terms, weights = gathered(family, [zero, amount, *top])
        return cls(terms, weights, variance, transform) if transform else None

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        return named_parents(*value.values()) if isinstance(value, Mapping) else ()

    def write(self, variable: Variable, parents: Sequence[Variable]) -> Any:
        each = (write_predictor(self.terms, own, parents) for own in self.weights)
        found = dict(zip(_FIELDS.labels, each, strict=False))
        found["amount"] |= spread_key(self.variance)
        return found | {"transform": write_transform(self.transform)}

    @property
    def topped(self) -> bool:
        """Whether it has a pile at its top too."""
        return len(self.weights) == 3

    def shape_for(self, variable: Variable) -> tuple[int, ...]:
        return 2 + self.topped, self.terms.width

    def checked(self, checks: Checks) -> CPD | None:
        if self.transform.forward(0.0) > -inf or checks.variable.transform or not self.variance > 0:
            checks.fault(
                f"{checks.name} needs an amount with an sd above 0, and inside `hurdle` a transform"
                " that keeps it above 0, such as log"
            )
        elif self.topped and self.transform.form != "logit":
            checks.fault(
                f"{checks.name} has a `top`, so inside `hurdle` it needs a transform that ends"
                " there, such as {form: logit, width: 100}"
            )
        return super().checked(checks)

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return super().free_parameters(sizes) + 1

    def row_variables(self, variable: Variable, parents: Sequence[Variable]) -> Sequence[Variable]:
        top = [f"log odds of {_top(self.transform):g}"] * self.topped
        return [Variable("part", ("log odds of 0", f"{self.transform} of amount", *top))]

    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        values = np.column_stack([self.weights, np.eye(len(self.weights))[1] * sqrt(self.variance)])
        return (*self.terms.labels(parents), "sd"), frozen(values)

    def describe(self, variable: Variable, parents: Sequence[Variable]) -> str:
        top = f"; with a pile at its top, {_top(self.transform):g}" * self.topped
        return super().describe(variable, parents) + top

    def normal_part(self, variable: Variable) -> tuple[Transform, int]:
        return self.transform, 1

    def given(self, variable: Variable, parents: Sequence[Any]) -> Amounts:
        amount = Normal(self.predict(parents, 1), sqrt(self.variance))
        top = self.predict(parents, 2) if self.topped else None
        return Amounts(self.predict(parents, 0), amount, self.transform, top)

    @property
    def _parts(self) -> list[Any]:
        """A regression for each of its predictors."""
        zero, *top = (Logistic(self.terms, np.outer([0, 1], own)) for own in self.weights[::2])
        return [zero, Linear(self.terms, self.weights[1], np.array(self.variance)), *top]

    def count(self, rows: Rows, values: Sequence[np.ndarray]) -> _Each:
        *parents, own = values
        some, full = own != 0, _at_top(own, self.transform) & self.topped
        working, between = self.transform.forward(own), some & ~full
        self.refuse(rows, between & np.isinf(working), f"0, nor in the range of {self.transform}")
        *_, variable = rows.variables.values()
        variables = rows.variables | {variable.name: replace(variable, transform=self.transform)}
        rows = replace(rows, variables=variables)
        seen = (some | ~some, (~some).astype(np.int8)), (between, working), (some, 1 * full)
        return _Each(
            [
                part.count(rows.take(kept), [column[kept] for column in (*parents, child)])
                for part, (kept, child) in zip(self._parts, seen, strict=False)
            ]
        )

    def _with(self, each: _Each) -> Iterator[tuple[Any, Any]]:
        return zip(self._parts, each.parts, strict=True)

    def log_likelihood(self, variable: Variable, statistics: _Each) -> float:
        return sum(part.log_likelihood(variable, own) for part, own in self._with(statistics))

    def smoothing(self, statistics: _Each, belief: Belief) -> Smoothing:
        unrounded = belief._replace(rounding=0.0)
        each = [part.smoothing(own, unrounded) for part, own in self._with(statistics)]
        return Smoothing(belief, _Each(each))

    def estimate(self, statistics: _Each, smoothing: Smoothing, rounds: int) -> Hurdle:
        each = zip(self._with(statistics), smoothing.prior.parts, strict=True)
        found = [part.estimate(own, prior, rounds) for (part, own), prior in each]
        weights = np.array([np.atleast_2d(part.weights)[-1] for part in found])
        return replace(self, weights=weights, variance=float(found[1].variance))

    def widened(self, statistics: _Each, growth: Growth) -> _Each:
        return _Each([part.widened(own, growth) for part, own in self._with(statistics)])

    def log_prior(self, smoothing: Smoothing) -> float:
        return sum(part.log_prior(own) for part, own in self._with(smoothing.prior))


def _top(transform: Transform) -> float:
    return transform.origin + transform.width


def _at_top(values: Any, transform: Transform) -> np.ndarray:
    """Top-coding records any greater value as the top, so such a value counts as that."""
    return values >= _top(transform) - _SAME * transform.width


@dataclass(frozen=True, eq=False)
class _Each:
    """The statistics, or the smoothing, of each part."""

    parts: list[Any]

    def __add__(self, other: _Each) -> _Each:
        return _Each([a + b for a, b in zip(self.parts, other.parts, strict=True)])

    @property
    def row_bytes(self) -> int:
        return sum(own.row_bytes for own in self.parts[::2])

    @property
    def provisional(self) -> bool:
        return self.parts[1].prior.provisional


class Amounts(NamedTuple):
    """The law of an amount that is 0 at these log `odds`, and else at its top at those of `top`."""

    odds: Any
    amount: Normal
    transform: Transform
    top: Any = None

    @property
    def log_some(self) -> np.ndarray:
        """The log of the chance that it is not 0."""
        return -np.logaddexp(0, self.odds)

    @property
    def _log_between(self) -> Any:
        """The log of the chance that an amount is below the top."""
        return 0.0 if self.top is None else -np.logaddexp(0, self.top)

    def log_density(self, values: Any) -> np.ndarray:
        logs = self.amount.log_density(self.transform.forward(values))
        logs = logs + self.transform.log_slope(values)
        if self.top is not None:
            logs = self._log_between + np.where(_at_top(values, self.transform), self.top, logs)
        return self.log_some + np.where(values == 0, self.odds, logs)

    def below(self, values: Any) -> np.ndarray:
        """Return the cdf, in a quarter of the time that `score` takes."""
        from scipy.special import ndtr

        inner = ndtr(self.amount.score(self.transform.forward(values))) * np.exp(self._log_between)
        inner = inner if self.top is None else np.where(values >= _top(self.transform), 1.0, inner)
        return (np.exp(self.log_some + self.odds) + np.exp(self.log_some) * inner) * (values >= 0)

    def score(self, values: Any) -> np.ndarray:
        from scipy.special import log_ndtr, ndtri_exp

        above = log_ndtr(-self.amount.score(self.transform.forward(values)))
        if self.top is not None:
            above = np.minimum(self._log_between + np.logaddexp(above, self.top), 0)
            above = np.where(values >= _top(self.transform), -inf, above)
        return np.where(values < 0, -inf, -ndtri_exp(self.log_some + above))

    def at(self, scores: Any) -> np.ndarray:
        from scipy.special import log_ndtr, ndtri_exp

        above = np.minimum(log_ndtr(-scores) - self.log_some, 0)
        if self.top is None:
            inner = -ndtri_exp(above)
        else:
            inner = ndtri_exp(np.minimum(np.log(5e-324 - np.expm1(above)) - self._log_between, 0))
        return np.where(above < 0, self.transform.backward(self.amount.at(inner)), 0.0)

    def moments(self, transform: Transform | None) -> tuple[np.ndarray, np.ndarray]:
        (mean, variance), some = self.amount.moments(self.transform), np.exp(self.log_some)
        if self.top is not None:
            share, rest = np.exp(self._log_between), _top(self.transform) - mean
            mean, variance = mean + (1 - share) * rest, share * (variance + (1 - share) * rest**2)
        return some * mean, some * (variance + (1 - some) * mean**2)
