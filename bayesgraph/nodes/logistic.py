"""A discrete node whose log odds are linear predictors of its parents: the softmax."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesgraph.errors import listing
from bayesgraph.nodes.base import require_room
from bayesgraph.nodes.laws import Categorical
from bayesgraph.nodes.newton import Examples, climb
from bayesgraph.nodes.regression import Regression, Smoothing
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.number_checks import frozen
from bayesgraph.nodes.syntax.predictor_keys import (
    TERM_KEYS,
    Written,
    gathered,
    named_parents,
    read_predictor,
    write_predictor,
)
from bayesgraph.variables import Labels, Variable

PREDICTOR = Labels(["intercept", *TERM_KEYS])


@dataclass(frozen=True, eq=False)
class Logistic(Regression):
    """`weights` has axes (state, weight). The log odds are against a state whose row is zeros."""

    continuous = False

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> Logistic | None:
        name, states, before = family.name, family.variable.states, len(family.reader.faults)
        listed = family.reader.fields(
            value, family.variable.lookup, place, f"The logistic of {name}"
        )
        if len(listed) != len(states) - 1 and len(family.reader.faults) == before:
            message = f"The logistic of {name} needs log odds for all but one of {listing(states)}"
            family.fault(place, f"{message}. They are against the one that is left out")
        rows = dict.fromkeys(states, Written(0.0, {}, {}, place))
        for state, row in listed.items():
            here, owner = (*place, state), f"The log odds of {name}={state}"
            fields = family.reader.fields(row, PREDICTOR, here, owner)
            rows[state] = read_predictor(family, fields, here, owner)
        return cls(*gathered(family, list(rows.values())))

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        return named_parents(*value.values()) if isinstance(value, Mapping) else ()

    def write(self, variable: Variable, parents: Sequence[Variable]) -> Any:
        base = int(self.weights.any(axis=1).argmin())
        rows = enumerate(zip(variable.states, self.weights - self.weights[base], strict=True))
        return {s: write_predictor(self.terms, own, parents) for at, (s, own) in rows if at != base}

    def shape_for(self, variable: Variable) -> tuple[int, ...]:
        return len(variable.states), self.terms.width

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return (sizes[-1] - 1) * int(self.terms.free.sum())

    def table(self, variable: Variable) -> np.ndarray:
        if not all(self.terms.sizes):
            return super().table(variable)
        shape = (*self.terms.sizes, len(variable.states))
        require_room(shape, variable.name)
        logs = self.given(variable, np.indices(self.terms.sizes, sparse=True)).logs
        return frozen(np.broadcast_to(np.exp(logs), shape))

    def row_variables(self, variable: Variable, parents: Sequence[Variable]) -> Sequence[Variable]:
        return [variable]

    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        return tuple(self.terms.labels(parents)), self.weights

    def given(self, variable: Variable, parents: Sequence[Any]) -> Categorical:
        odds = [
            self.predict(parents, k) if own.any() else 0.0 for k, own in enumerate(self.weights)
        ]
        return Categorical(np.moveaxis(log_softmax(np.array(np.broadcast_arrays(*odds))), 0, -1))

    @property
    def _odds(self) -> np.ndarray:
        """The free weights of each state but the first, against the first."""
        free = self.free
        return free[1:] - free[0]

    @property
    def _tie(self) -> np.ndarray:
        """The prior is on each state's distance from their mean, so that their order is nothing."""
        return 2 * (np.eye(len(self.weights) - 1) - 1 / len(self.weights))

    def log_likelihood(self, variable: Variable, statistics: Examples) -> float:
        odds = self._odds
        return sum(
            float(_softmax(odds @ d, states)[0] @ weights) for d, states, weights in statistics
        )

    def estimate(self, statistics: Examples, smoothing: Smoothing, rounds: int) -> Logistic:
        odds = climb(_softmax, self._odds, statistics, smoothing.prior, self._tie, rounds)
        return self.with_free(np.vstack([np.zeros(odds.shape[1]), odds]))

    def log_prior(self, smoothing: Smoothing) -> float:
        return smoothing.prior.log_prior(self._odds, self._tie)


def _softmax(odds: np.ndarray, states: np.ndarray) -> Any:
    logs = log_softmax(np.vstack([np.zeros(len(states)), odds]))
    chances, shown = np.exp(logs[1:]), states == np.arange(1, len(logs))[:, None]
    own = logs[states, np.arange(len(states))]
    return own, shown - chances, lambda i, j: chances[i] * ((i == j) - chances[j])


def log_softmax(odds: np.ndarray) -> np.ndarray:
    """Turn log odds, with the states along the first axis, into log probabilities."""
    odds = odds - odds.max(axis=0)
    odds -= np.log(np.exp(odds).sum(axis=0))
    return odds
