"""Evidence of every kind, from what a user typed to findings by number."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from math import inf, isfinite, nextafter
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from bayesgraph.errors import BayesGraphError, UnknownNameError, listing
from bayesgraph.inference.numbering import Numbering
from bayesgraph.inference.results import Distribution
from bayesgraph.nodes.syntax.probabilities import rescaled, row_faults
from bayesgraph.variables import Variable, to_interval, to_number

Findings = Mapping[Any, Any] | None
"""Variables' names, each with what is known of it."""

_FEW = 40  # states, which are searched sooner than they are hashed

M = TypeVar("M", bound=Numbering)


class Soft(NamedTuple):
    """A finding that weighs states: `logs` is C-ordered over `scope`, and may hold -inf."""

    variable: int
    scope: tuple[int, ...]
    logs: np.ndarray
    text: str


@dataclass(slots=True)
class Evidence(Generic[M]):
    """Findings by variable number. `hard` and `measured` include the interventions in `cut`.

    A measurement in `ranges` is above its first number, and at most its second. `drawn` has the
    text of each intervention that is a distribution. Those have made `model` out of `origin`.
    """

    model: M
    hard: dict[int, int] = field(default_factory=dict)
    cut: tuple[int, ...] = ()
    soft: list[Soft] = field(default_factory=list)
    measured: dict[int, float] = field(default_factory=dict)
    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)
    drawn: dict[int, str] = field(default_factory=dict)
    origin: M | None = None

    @classmethod
    def read(
        cls, model: M, given: Findings = None, do: Findings = None, likelihood: Findings = None
    ) -> Evidence[M]:
        """Check and number what a user passed to a query."""
        evidence = cls(model)
        if do is not None:
            evidence.intervene(do)
        if given is not None:
            evidence.observe(given)
        if likelihood is not None:
            for name, weights in items_of(likelihood, "likelihood"):
                v = model.lookup.index(name)
                variable = _discrete(model.variables[v], "a likelihood")
                found = _weights(variable, weights, f"The likelihood of {variable.name}")
                evidence._weigh(v, found, f"the likelihood of {variable.name}")
        return evidence

    def intervene(self, do: Mapping[Any, Any]) -> None:
        """Add interventions. They come before any observation."""
        for name, value in items_of(do, "do"):
            v = self.model.lookup.index(name)
            variable = self.model.variables[v]
            if hasattr(value, "items"):  # `read_evidence` has taken those that have a meaning
                raise BayesGraphError(f"Here, set {variable.name} to one value, not a distribution")
            if variable.continuous:
                self._measure(v, value, "An intervention sets it to one finite number")
                continue
            if _is_collection(value) or self.hard.get(v) not in (None, variable.index(value)):
                raise BayesGraphError(
                    f"An intervention sets {variable.name} to one state only, or draws it from a"
                    " mapping of states to probabilities"
                )
            self.hard[v] = variable.index(value)
        self.cut = tuple(sorted([*self.hard, *self.measured]))

    def observe(self, given: Mapping[Any, Any], argument: str = "given") -> None:
        """Add observations: a state, a collection of possible states, or a measurement."""
        lookup, variables, hard = self.model.lookup, self.model.variables, self.hard
        numbers = lookup.exact
        for name, value in given.items() if type(given) is dict else items_of(given, argument):
            v = numbers[name] if name in numbers else lookup.index(name)
            variable = variables[v]
            if type(value) is str and len(states := variable.states) < _FEW and value in states:
                state: int | None = states.index(value)
            else:
                if variable.continuous:
                    if ends := _range(value):
                        self._narrow(v, ends)
                    else:
                        self._measure(v, value, "Give one finite number, or a range such as '>90'")
                    continue
                if _is_collection(value):
                    self._allow(v, sorted({variable.index(item) for item in value}))
                    continue
                state = variable.find(value)
            if state is None:
                if not isinstance(value, str) and str(value) in ("None", "nan", "<NA>"):
                    raise UnknownNameError(
                        f"{variable.name} has no state {value}. If it is not observed, leave it out"
                    )
                state = variable.index(value)
            if hard.setdefault(v, state) != state:
                self._allow(v, [state])

    def _narrow(self, v: int, ends: tuple[float, float]) -> None:
        low, high = self.ranges.get(v, ends)
        self.ranges[v] = max(low, ends[0]), min(high, ends[1])

    def _allow(self, v: int, states: Sequence[int]) -> None:
        variable = self.model.variables[v]
        if len(states) == 1 and self.hard.setdefault(v, states[0]) == states[0]:
            return
        weights = np.zeros(len(variable.states))
        weights[states] = 1
        labels = listing(variable.states[state] for state in states)
        text = (
            f"{variable.name}={labels}" if len(states) == 1 else f"{variable.name} in {{{labels}}}"
        )
        self._weigh(v, weights, text)

    def _weigh(self, v: int, weights: np.ndarray, text: str) -> None:
        with np.errstate(divide="ignore"):
            self.soft.append(Soft(v, (v,), np.log(weights), text))

    def _measure(self, v: int, value: object, hint: str) -> None:
        name, number = self.model.variables[v].name, to_number(value)
        if number is None or not isfinite(number):
            raise BayesGraphError(f"{name} is continuous. {hint}, not {value!r}")
        if v in self.measured:
            raise BayesGraphError(f"{name} is measured twice. Give one number for it")
        self.measured[v] = number

    def copy(self) -> Self:
        """Return evidence that can be added to without changing this."""
        return replace(
            self,
            hard={**self.hard},
            soft=[*self.soft],
            measured={**self.measured},
            ranges={**self.ranges},
        )

    def joined(self, event: Evidence) -> Self:
        """Return the evidence that both these findings and an event's hold."""
        both = self.copy()
        both.soft += event.soft
        for v, state in event.hard.items():
            both._allow(v, [state])
        for v, value in event.measured.items():
            both._measure(v, value, "")
        for v, ends in event.ranges.items():
            both._narrow(v, ends)
        return both

    @property
    def plain(self) -> list[int]:
        """The variables that have a state, a measurement or a range, whether seen or set."""
        return list({**self.hard, **self.measured, **self.ranges})

    def only(self, variables: Container[int], soft: Iterable[Soft]) -> Evidence[M]:
        """Return the interventions, the `plain` findings of some variables, and these soft ones."""
        parts = self.hard, self.measured, self.ranges
        kept: Any = [
            {v: x for v, x in own.items() if v in variables or v in self.cut} for own in parts
        ]
        return replace(self, hard=kept[0], soft=list(soft), measured=kept[1], ranges=kept[2])

    def text(self, v: int) -> str:
        """Write a hard finding or a measurement as `name=value`."""
        variable = self.model.variables[v]
        if v in self.measured:
            return f"{variable.name}={self.measured[v]:.15g}"
        if v in self.ranges:
            low, high = self.ranges[v]
            # An end was closed if it is the float just below a shorter one.
            (start, closed), (end, open_) = (
                (up + 0.0, True)
                if len(repr(up := nextafter(x, inf))) < len(repr(x))
                else (x, False)
                for x in (low, high)
            )
            if high == inf:
                return f"{variable.name}>{'=' * closed}{start:.12g}"
            above = f"{start:.12g}<{'=' * closed}" * (low > -inf)
            return f"{above}{variable.name}<{'=' * (not open_)}{end:.12g}"
        return f"{variable.name}={variable.states[self.hard[v]]}"

    @property
    def observed(self) -> bool:
        """Whether there is any finding besides the interventions."""
        return len(self.hard) + len(self.measured) > len(self.cut) or bool(self.soft or self.ranges)


def items_of(findings: Any, argument: str) -> Any:
    """Return the pairs of a name and a value that were passed as an argument."""
    if getattr(findings, "ndim", 1) == 2 and len(findings) != 1:
        raise BayesGraphError(f"{argument} is one case, not a table. For many, use predict_proba")
    try:
        return findings.items()
    except AttributeError:
        example = "{'a': 0.8, 'b': 0.2}" if argument in ("likelihood", "jeffrey") else "'yes'"
        raise BayesGraphError(
            f"{argument} must map names to values, like {{'Rain': {example}}}, not {findings!r}"
        ) from None


def _range(value: object) -> tuple[float, float] | None:
    """Read `>90`, `<=5`, `40..60` or an interval as (low, high], or return None."""
    if isinstance(value, float):
        return None
    text = str(value).replace("≥", ">=").replace("≤", "<=").strip()
    if bound := re.fullmatch(r"([<>])(=?)(.+)", text):
        side, closed, end = bound.groups()
        text = (
            f"{'(['[bool(closed)]}{end}, inf)"
            if side == ">"
            else f"(-inf, {end}{')]'[bool(closed)]}"
        )
    elif ".." in text:
        text = f"[{text.replace('..', ',')}]"
    if (found := to_interval(text)) is None:
        return None
    low, high, (left, right) = found.low, found.high, tuple(found.brackets)
    if low > high:
        raise BayesGraphError(f"The range {value} ends below its start. Give the lower end first")
    return nextafter(
        low, -inf
    ) if left == "[" else low, high if right == "]" or high == inf else nextafter(high, -inf)


def _is_collection(value: object) -> bool:
    if isinstance(value, Mapping | Distribution):
        raise BayesGraphError(
            f"{dict(value)!r} is not a state. Pass weights for states as likelihood=, or the"
            " variable's new marginal as jeffrey="
        )
    return isinstance(value, list | tuple | Set | range) or np.ndim(value) == 1  # type: ignore[arg-type]


def _discrete(variable: Variable, use: str) -> Variable:
    if variable.continuous:
        raise BayesGraphError(
            f"{variable.name} is continuous, and {use} needs states. Pass its value as given="
        )
    return variable


def read_shares(variable: Variable, shares: Any, owner: str) -> np.ndarray:
    """Read a distribution over a variable's states. One that is not named has no probability."""
    found = _weights(_discrete(variable, "a new marginal"), shares, owner, whole=False)
    if (scaled := rescaled(found)) is None:
        raise BayesGraphError(f"{owner} {next(row_faults(found))[1]}")
    return scaled


def _weights(variable: Variable, weights: Any, owner: str, whole: bool = True) -> np.ndarray:
    """Read a weight for each state, by name or in declared order."""
    states = variable.states
    if hasattr(weights, "items"):
        named = {variable.index(state): weight for state, weight in weights.items()}
        if len(named) < len(weights):
            raise BayesGraphError(f"{owner} names a state twice")
        if whole and (missing := [state for i, state in enumerate(states) if i not in named]):
            raise BayesGraphError(f"{owner} has no weight for {listing(missing)}. Write 0 for none")
        weights = [named.get(i, 0) for i in range(len(states))]
    if isinstance(weights, np.ndarray):
        weights = weights.tolist()
    if not isinstance(weights, list | tuple) or len(weights) != len(states):
        raise BayesGraphError(f"{owner} needs a weight for each of its states: {listing(states)}")
    numbers = [to_number(weight) for weight in weights]
    for state, weight, number in zip(states, weights, numbers, strict=True):
        if number is None or not 0 <= number < inf:
            raise BayesGraphError(f"{owner} gives {state} {weight!r}. Give a number, 0 or more")
    return np.array(numbers, np.float64)
