"""A logic gate: it is active when any, all or at least k of its inputs are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from bayesgraph.errors import suggestion
from bayesgraph.nodes.base import Printed
from bayesgraph.nodes.mechanisms import Split
from bayesgraph.nodes.noisy import NoisyMax
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place, shown
from bayesgraph.nodes.syntax.number_checks import Checks
from bayesgraph.nodes.syntax.values import is_list, to_float
from bayesgraph.nodes.totals import Tally, Totalled
from bayesgraph.variables import Labels, Variable, to_label

_KEYS = Labels(["at_least", "active", "inputs"])
_LONG_COUNT = 100
_WORDS = ("any", "all")


@dataclass(frozen=True, eq=False)
class Gate(Totalled):
    """`counts[i][s]` tells whether state s of parent i counts. A parent with none is no input.

    `at_least` is a number, `any` or `all`, and `active` is the position of the child's state.
    """

    at_least: int | str
    active: int
    counts: tuple[tuple[bool, ...], ...]

    @property
    def needed(self) -> int:
        """How many inputs make it active."""
        return int({"any": 1, "all": self._inputs}.get(str(self.at_least), self.at_least))

    @property
    def _inputs(self) -> int:
        return sum(map(any, self.counts))

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> Gate | None:
        name, states, before = family.name, family.variable.states, len(family.reader.faults)
        fields = family.reader.fields(value, _KEYS, place, f"The gate of {name}")
        if len(family.reader.faults) > before:
            return None
        if len(states) != 2:
            family.fault(place, f"{name} has {len(states)} states, but a gate needs 2")
        elif not family.parents:
            family.fault(place, f"The gate {name} has no inputs. List them as its `parents`")
        elif "at_least" not in fields or "active" not in fields:
            example = f"`gate: {{at_least: any, active: {states[1]}}}`"
            family.fault(place, f"The gate of {name} needs `at_least` and `active`: {example}")
        elif (
            on := family.state(family.variable, fields["active"], (*place, "active"))
        ) is not None:
            needed = _read_at_least(family, fields["at_least"], (*place, "at_least"))
            counts = _read_inputs(family, fields.get("inputs", {}), states[on], (*place, "inputs"))
            return cls(needed, on, counts)
        return None

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        inputs = value.get("inputs") if isinstance(value, Mapping) else None
        return tuple(map(to_label, inputs)) if isinstance(inputs, Mapping) else ()

    def write(self, variable: Variable, parents: Sequence[Variable]) -> dict[str, Any]:
        active = variable.states[self.active]
        inputs = {
            name: own[0] if len(own) == 1 else own
            for name, own in self._counted(parents).items()
            if own != [active]
        }
        return {"at_least": self.at_least, "active": active} | (
            {"inputs": inputs} if inputs else {}
        )

    def _counted(self, parents: Sequence[Variable]) -> dict[str, list[str]]:
        pairs = zip(parents, self.counts, strict=True)
        return {parent.name: list(compress(parent.states, own)) for parent, own in pairs}

    def checked(self, checks: Checks) -> Gate:
        if (*map(len, self.counts), 2) != (*checks.shape, len(checks.variable.states)):
            checks.fault(f"The gate of {checks.name} does not fit its states and its parents'")
        elif not 1 <= self.needed <= self._inputs:
            checks.fault(
                f"The gate {checks.name} needs at least {self.needed} of its {self._inputs} inputs."
                " `at_least` must lie between 1 and their number"
            )
        return _shared(self.at_least, self.active, self.counts)

    def tally(self, variable: Variable) -> Tally:
        """Count the active inputs or the others, whichever settle it with fewer."""
        spare, rows = self._inputs - self.needed, np.eye(2)[[1 - self.active, self.active]]
        parts, enough = self.counts, self.needed
        if spare + 1 < enough:
            parts = tuple(tuple(any(own) and not on for on in own) for own in parts)
            rows, enough = rows[::-1], spare + 1
        tally = Tally(parts, lambda totals: rows[[int(total >= enough) for total in totals]])
        if enough > _LONG_COUNT:  # only a plain sum can be followed by its remainders
            return tally
        return tally._replace(fold=lambda total, part: min(total + part, enough))

    @property
    def settling_state(self) -> int:
        """An `any` that is off, or an `all` that is on, has been so all along its chain."""
        if not all(any(own) and not all(own) for own in self.counts):
            return -1
        return {self._inputs: self.active, 1: 1 - self.active}.get(self.needed, -1)

    @property
    def rule(self) -> str:
        return {self._inputs: "AND", 1: "OR"}.get(self.needed, f"{self.needed} of {self._inputs}")

    def causes(self, state: int | None) -> Sequence[Sequence[int]]:
        return _causes(self.counts, state in (None, self.active))

    def as_noisy(self) -> NoisyMax | None:
        """Return the noisy-OR that equals it, if it is an `any` or an `all`."""
        if self.needed not in (1, self._inputs):
            return None
        either, same = self.needed == 1, np.eye(2)
        levels = (1 - self.active, self.active) if either else (self.active, 1 - self.active)
        effects = (same[[levels[any(own) and on == either] for on in own]] for own in self.counts)
        return NoisyMax(levels, tuple(effects), same[levels[0]], "noisy_or")

    def split(self, variable: Variable, count: int, moved: Sequence[int]) -> Split:
        return Split(self, tuple(range(count)))

    def with_parent(self, family: Family) -> Gate:
        return replace(self, counts=(*self.counts, (False,) * family.shape[-1]))

    def without_parent(self, axis: int) -> Gate | None:
        rest = self.counts[:axis] + self.counts[axis + 1 :]
        return None if any(self.counts[axis]) else replace(self, counts=rest)

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        many = self.at_least if self.at_least in _WORDS else f"at least {self.at_least}"
        head = f"{variable.states[self.active]} if {many} of"
        rows = [([name], [" or ".join(own)]) for name, own in self._counted(parents).items() if own]
        return Printed([head], ["in state"], rows, len(rows))


_shared = lru_cache(maxsize=1024)(Gate)  # like gates then share one chain


@lru_cache(maxsize=1024)
def _causes(counts: tuple[tuple[bool, ...], ...], on: bool) -> list[list[int]]:
    return [[at for at, own in enumerate(flags) if any(flags) and own == on] for flags in counts]


def _read_at_least(family: Family, value: Any, place: Place) -> int | str:
    owner, word = f"`at_least` of {family.name}", str(value).lower()
    if word in _WORDS:
        return word
    hint = ""
    if word.isalpha() and to_float(value) is None and value not in family.reader.parameters:
        hint = suggestion(word, _WORDS)
    elif (number := family.reader.number(value, place, owner)) is None:
        return 1
    elif number.is_integer():
        return int(number)
    family.fault(place, f"{owner} must be a whole number, any or all, not {shown(value)}.{hint}")
    return 1


def _read_inputs(
    family: Family, value: Any, active: str, place: Place
) -> tuple[tuple[bool, ...], ...]:
    """Read the states of each parent that count: by default, the one named like the gate's."""
    names = Labels(parent.name for parent in family.parents)
    named, counts = family.reader.fields(value, names, place, f"`inputs` of {family.name}"), []
    for parent in family.parents:
        if parent.name in named:
            typed = own if is_list(own := named[parent.name]) else [own]
            found = [family.state(parent, state, (*place, parent.name)) for state in typed]
        elif (found := [parent.lookup.find(active)]) == [None]:
            family.fault(
                place[:-1],
                f"{parent.name}, an input of {family.name}, has no state {active!r}. Say which of"
                f" its states count, as in `inputs: {{{parent.name}: {parent.states[-1]}}}`",
            )
        counts.append(tuple([state in found for state in range(len(parent.states))]))
    return tuple(counts)
