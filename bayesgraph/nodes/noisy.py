"""Noisy-MAX, and so noisy-OR: each parent, and a leak, *pushes* the child to some level."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from bayesgraph.data.counting import Cases, estimate_table
from bayesgraph.nodes.base import Discrete, Orders, Parameter, Printed, Scope, reorder, require_room
from bayesgraph.nodes.learnable import Belief, Learnable
from bayesgraph.nodes.mechanisms import Noise, Split
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.noisy_keys import read_noisy_max, read_noisy_or
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.nodes.table import Table
from bayesgraph.variables import Variable, to_label

_LARGEST_TABLE = 128  # past this, a chain of small tables is cheaper than the full one
_MOST_PRINTED = 64  # rows of the full table, past which the causes are printed instead
_LEAST_PRODUCT = 1e-290
_SETTLED = 1e-10


@dataclass(frozen=True, eq=False)
class NoisyMax(Discrete, Learnable):
    """The child takes the highest level that it is pushed to.

    `levels` lists the child's state positions from "off" to the strongest. `effects[i]` has axes
    (parent i, child) and `leak` has axes (child,). `key` is the form it is saved in: `noisy_max`,
    or `noisy_or` for two levels. Its statistics are `Cases`, whose `extra` counts pushes.
    """

    levels: tuple[int, ...]
    effects: tuple[np.ndarray, ...]
    leak: np.ndarray
    key: str = "noisy_max"
    has_hits = True
    chain_note = (
        "A large noisy node ({names}) is a chain: {name}#2 is the level that its leak and two of"
        " its causes reach, and so on."
    )

    @property
    def inert(self) -> list[float]:
        """The row of a cause that has no effect."""
        return [float(state == self.levels[0]) for state in range(len(self.levels))]

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> NoisyMax | None:
        key = "noisy_or" if place[-1] == "noisy_or" else "noisy_max"
        found = (read_noisy_or if key == "noisy_or" else read_noisy_max)(family, value, place)
        return None if found is None else cls(*found, key)

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        causes = value.get("causes") if isinstance(value, Mapping) else None
        return tuple(map(to_label, causes)) if isinstance(causes, Mapping) else ()

    def write(self, variable: Variable, parents: Sequence[Variable]) -> dict[str, Any]:
        off, on, either = self.levels[0], self.levels[-1], self.key == "noisy_or"
        levels = [variable.states[level] for level in self.levels]

        def push(row: list[float]) -> object:
            if either and row[off] == 1 - row[on] and row[on] <= 1:
                return row[on]
            return {variable.states[level]: row[level] for level in self.levels}

        keys: dict[str, Any] = {"active": levels[-1]} if either else {"levels": levels}
        if (leak := self.leak.tolist()) != self.inert:
            keys["leak"] = push(leak)
        keys["causes"] = {parent.name: {} for parent in parents}
        for name, state, row in self._causes(parents):
            keys["causes"][name][state] = push(row)
        return keys

    def _causes(self, parents: Sequence[Variable]) -> Iterator[tuple[str, str, list[float]]]:
        """Yield each parent's name, each of its states that has an effect, and that effect."""
        inert = self.inert
        for parent, effect in zip(parents, self.effects, strict=True):
            pairs = zip(parent.states, effect.tolist(), strict=True)
            yield from ((parent.name, state, row) for state, row in pairs if row != inert)

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        if not brief and prod(map(len, self.effects)) <= _MOST_PRINTED:
            return super().printed(variable, parents, brief)
        head, leak, equals, own = "Cause, acting alone", "(leak)", "=", f"{variable.name}="
        if brief:
            head, leak, equals, own = f"noisy-{self.key[6:].upper()} cause", "leak", " = ", ""
        rows = [([leak], self.leak.tolist())]
        rows += [([name + equals + state], row) for name, state, row in self._causes(parents)]
        return Printed([head], [own + state for state in variable.states], rows, len(rows))

    def checked(self, checks: Checks) -> NoisyMax:
        name, parents = checks.name, checks.parents
        if sorted(self.levels) != list(range(len(checks.variable.states))):
            checks.fault(f"The levels of {name} must list each of its states once")
        if self.key != "noisy_max" and (self.key, len(self.levels)) != ("noisy_or", 2):
            checks.fault(f"{name} must be a noisy_max, or a noisy_or with two states")
        if len(self.effects) != len(parents):
            checks.fault(f"{name} needs one effect for each of its {len(parents)} parents")
        pairs = zip(self.effects, parents, strict=False)
        effects = tuple(checks.rows(effect, [parent], name) for effect, parent in pairs)
        leak = checks.rows(self.leak, [], f"The leak of {name}")
        return NoisyMax(tuple(map(int, self.levels)), effects, leak, self.key)

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return int(_Pushes(self).learnt.sum()) * (len(self.levels) - 1)

    def with_parent(self, family: Family) -> NoisyMax:
        return replace(self, effects=(*self.effects, np.tile(self.inert, (family.shape[-1], 1))))

    def without_parent(self, axis: int) -> NoisyMax | None:
        rest = self.effects[:axis] + self.effects[axis + 1 :]
        return replace(self, effects=rest) if (self.effects[axis] == self.inert).all() else None

    def reordered(self, orders: Orders) -> NoisyMax:
        own = orders[-1] or range(len(self.levels))
        effects = tuple(
            reorder(e, [order, own]) for e, order in zip(self.effects, orders, strict=False)
        )
        levels = tuple(np.argsort(own)[list(self.levels)].tolist())
        return NoisyMax(levels, effects, reorder(self.leak, [own]), self.key)

    def table(self, variable: Variable) -> np.ndarray:
        require_room([*map(len, self.effects), len(self.levels)], variable.name)
        return frozen(self._highest(self.leak, *self.effects))

    def split(self, variable: Variable, count: int, moved: Sequence[int]) -> Split:
        """The noise is each moved cause's push, and the highest push of the leak and the rest."""
        kept = tuple(sorted(set(range(count)).difference(moved)))
        rest = Noise(replace(self, effects=tuple(self.effects[at] for at in kept)), kept)
        noise = rest, *(Noise(Table(self.effects[at]), (at,)) for at in moved)
        copies = (np.eye(len(self.levels)),) * len(noise)
        return Split(replace(self, effects=copies, leak=np.array(self.inert)), (), noise)

    def _highest(self, first: np.ndarray, *effects: np.ndarray) -> np.ndarray:
        """Return the table of the highest push, with the axes of `first` and then one an effect."""
        order = list(self.levels)
        highest = first[..., order]
        for effect in effects:
            # Sums of products only: differences of cumulative products lose small probabilities.
            push = effect[:, order]
            below = np.zeros_like(highest)
            below[..., 1:] = highest[..., :-1].cumsum(axis=-1)
            highest = highest[..., None, :] * push.cumsum(axis=1)
            highest += below[..., None, :] * push
        return highest[..., np.argsort(order)]

    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        """The full table if it is small and holds its products; else a chain of running maxima."""
        pushes = (self.leak, *self.effects)
        small = prod(map(len, pushes)) <= _LARGEST_TABLE or len(self.effects) <= 2
        if not self.effects or (small and prod(p[p > 0].min() for p in pushes) > _LEAST_PRODUCT):
            return super().factors(variable, family, spare)
        maxima = [*range(spare, spare + len(self.effects)), family[-1]]
        links = zip(maxima, maxima[1:], self._links(family), strict=False)
        return [
            ((spare,), self.leak),
            *(((before, family[turn], here), table) for before, here, (turn, table) in links),
        ]

    def _links(self, family: Scope) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each parent's position, and its table over (level before, parent, level after)."""
        same = np.eye(len(self.levels))
        # One order of parents for all nodes, so that chains over the same causes run side by side.
        for turn in sorted(range(len(self.effects)), key=family.__getitem__):
            yield turn, self._highest(same, self.effects[turn])

    def helper_states(self, variable: Variable, sizes: Iterable[int]) -> dict[int, tuple[str, ...]]:
        return dict.fromkeys(range(len(self.effects)), variable.states)

    @property
    def settling_state(self) -> int:
        return self.levels[0]

    def hits(self, family: Scope) -> list[tuple[np.ndarray, np.ndarray]]:
        """No push is above the child's level, and some push is at it."""
        pushes, same, back = _Pushes(self), np.eye(len(self.levels)), np.argsort(self.levels)
        both = np.stack([pushes.values.cumsum(axis=1), pushes.hazard()])[..., back]
        leak, *causes = np.split(both, pushes.sizes.cumsum()[:-1], axis=1)
        turns = np.argsort(family[:-1])
        return [tuple(leak[:, 0]), *(tuple(causes[t][:, None] * same[:, None]) for t in turns)]

    def parameters(self) -> list[Parameter]:
        causes = [
            Parameter("cause", (axis,), effect, (effect != self.inert).any(axis=1))
            for axis, effect in enumerate(self.effects)
        ]
        return [*causes, Parameter("leak", (), self.leak)]

    def pull_back(self, family: Scope, gradients: Sequence[np.ndarray]) -> list[np.ndarray]:
        """A table is linear in each push, so its derivative has the identity in that place."""
        same = np.eye(len(self.levels))

        def by(axis: int, gradient: np.ndarray, *pushes: np.ndarray) -> np.ndarray:
            gradient = gradient.reshape(*map(len, pushes), -1).swapaxes(0, axis)
            unit = self._highest(*pushes[:axis], same, *pushes[axis + 1 :]).swapaxes(0, axis)
            return gradient.reshape(len(gradient), -1) @ unit.reshape(len(unit), -1).T

        if len(gradients) == 1:
            pushes = (self.leak[None], *self.effects)
            leak, *causes = (by(axis, gradients[0], *pushes) for axis in range(len(pushes)))
            return [*causes, leak[0]]
        turns = np.argsort(np.argsort(family[:-1])) + 1
        pairs = zip(turns, self.effects, strict=True)
        return [*(by(1, gradients[turn], same, effect) for turn, effect in pairs), gradients[0]]

    def expected(self, family: Scope, counts: Sequence[np.ndarray]) -> Cases:
        """A push's expected count is its chance times the derivative of the log-likelihood."""
        if len(counts) == 1:
            return self.summarise(counts[0])
        tables = [self.leak, *(table for _, table in self._links(family))]
        slopes = [own / np.where(t > 0, t, 1) for own, t in zip(counts, tables, strict=True)]
        *causes, leak = self.pull_back(family, slopes)
        extra = _Pushes(self).values * np.vstack([leak, *causes])[:, list(self.levels)]
        return Cases(np.empty((len(family), 0), np.int32), np.empty(0), extra)

    def log_probabilities(self, variable: Variable, states: np.ndarray) -> np.ndarray:
        pushes = _Pushes(self)
        incidence = pushes.incidence(states)
        with np.errstate(divide="ignore"):
            none_above = incidence @ np.log(pushes.values.cumsum(axis=1)).ravel()
            return none_above + np.log(_reached(incidence, pushes.hazard()))

    def probability(self, variable: Variable, states: Sequence[int]) -> float:
        pushes = (effect[[state]] for effect, state in zip(self.effects, states, strict=False))
        row = self.leak
        for push in pushes:
            row = self._highest(row, push)[0]
        return float(row[states[-1]])

    def smoothing(self, statistics: Cases, belief: Belief) -> np.ndarray:
        """Return each push's pseudo-count a level. Each cause counts as a table of its own."""
        sizes, levels = [1, *map(len, self.effects)], len(self.levels)
        each = [belief.cell(size * levels) + belief.row / levels for size in sizes]
        return np.repeat(each, sizes)[:, None]

    def estimate(self, statistics: Cases, smoothing: np.ndarray, rounds: int) -> NoisyMax:
        """EM over the push that each cause gave."""
        pushes = _Pushes(self)
        values, learnt, imagined = pushes.values, pushes.learnt, smoothing + statistics.extra
        incidence = pushes.incidence(statistics.states)
        by_cell = incidence.T
        totals = (by_cell @ statistics.weights).reshape(values.shape)
        for _ in range(rounds):
            # A cause gave the case's level itself, or else some lower push, in proportion.
            hazard = pushes.hazard()
            shares = by_cell @ (statistics.weights / _reached(incidence, hazard))
            counts = hazard * shares.reshape(values.shape)
            below = values.cumsum(axis=1)[:, :-1]
            lower = np.maximum(totals - counts, 0)[:, 1:] / np.where(below > 0, below, np.inf)
            counts[:, :-1] += values[:, :-1] * lower[:, ::-1].cumsum(axis=1)[:, ::-1]
            before, values[learnt] = values[learnt], estimate_table(counts, imagined)[learnt]
            if np.abs(values[learnt] - before).max() < _SETTLED:
                break
        return pushes.as_cpd()

    def log_prior(self, smoothing: np.ndarray) -> float:
        pushes = _Pushes(self)
        rows = pushes.learnt & (smoothing[:, 0] > 0)
        return float((smoothing[rows] * np.log(pushes.values[rows])).sum())

    def loosened(self) -> NoisyMax:
        pushes = _Pushes(self)
        stuck = pushes.learnt & ~pushes.values.all(axis=1)
        pushes.values[stuck] = estimate_table(pushes.values[stuck], 0.05)
        return pushes.as_cpd()

    def remark(self, statistics: Cases) -> str:
        return "Learnt in their own form, as noisy-OR or noisy-MAX"


class _Pushes:
    """A noisy node as one array: a row for the leak and for each cause's state, a column a level.

    A state that has no effect is part of the form, and the other rows are `learnt`.
    """

    def __init__(self, cpd: NoisyMax) -> None:
        self.cpd = cpd
        self.values = np.vstack([cpd.leak, *cpd.effects])[:, list(cpd.levels)]
        self.sizes = np.array([1, *map(len, cpd.effects)])
        self.learnt = np.append(True, self.values[1:, 1:].any(axis=1))

    def as_cpd(self) -> NoisyMax:
        by_state = self.values[:, np.argsort(self.cpd.levels)]
        leak, *effects = np.split(by_state, self.sizes.cumsum()[:-1])
        return replace(self.cpd, leak=leak[0], effects=tuple(effects))

    def incidence(self, states: np.ndarray) -> Any:
        """Return the sparse (case, cell) matrix that marks each active row at the case's level."""
        from scipy.sparse import csr_array

        rows = np.vstack([np.zeros_like(states[-1]), states[:-1]]).T
        rows = rows + (self.sizes.cumsum() - self.sizes)
        active = self.learnt[rows]
        cells = rows * self.values.shape[1] + np.argsort(self.cpd.levels)[states[-1], None]
        starts = np.append(0, active.sum(axis=1).cumsum())
        shape = len(rows), self.values.size
        return csr_array((np.ones(starts[-1]), cells[active], starts), shape)

    def hazard(self) -> np.ndarray:
        """Return P(push = level | push <= level)."""
        at_most = self.values.cumsum(axis=1)
        return np.divide(self.values, at_most, out=np.ones_like(at_most), where=at_most > 0)


def _reached(incidence: Any, hazard: np.ndarray) -> np.ndarray:
    """Return the chance that some push is at the case's level, given that none is above it."""
    with np.errstate(divide="ignore"):
        return -np.expm1(incidence @ np.log1p(-hazard).ravel())
