"""Read what stands under `noisy_or` and `noisy_max`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesgraph.errors import listing
from bayesgraph.nodes.syntax.family import Entry, Family
from bayesgraph.nodes.syntax.faults import Place, shown
from bayesgraph.nodes.syntax.table_layouts import TABLE_ROW, read_rows
from bayesgraph.nodes.syntax.values import is_scalar
from bayesgraph.variables import Labels

_NOISY_OR = Labels(["active", "leak", "causes"])
_NOISY_MAX = Labels(["levels", "leak", "causes"])

Causes = tuple[tuple[int, ...], tuple[np.ndarray, ...], np.ndarray]
"""The states from "off" to the strongest, each parent's pushes, and the leak's."""


def read_noisy_or(family: Family, value: Any, place: Place) -> Causes | None:
    """Read the `active` state, and the chance that the leak or each cause alone brings it about."""
    name, states = family.name, family.variable.states
    fields = family.reader.fields(value, _NOISY_OR, place, f"The noisy_or of {name}")
    if len(states) != 2:
        family.fault(place, f"{name} has {len(states)} states, but noisy_or needs 2. Use noisy_max")
    elif "active" not in fields:
        message = f"The noisy_or of {name} must name the state that its causes bring about"
        family.fault(place, f"{message}. Add `active: {states[0]}` or `active: {states[1]}`")
    elif (on := family.state(family.variable, fields["active"], (*place, "active"))) is not None:
        return _read_causes(family, fields, place, (1 - on, on), "noisy_or")
    return None


def read_noisy_max(family: Family, value: Any, place: Place) -> Causes | None:
    """Read the `levels`, and the level that the leak or each cause alone brings about."""
    name, states, here = family.name, family.variable.states, (*place, "levels")
    fields = family.reader.fields(value, _NOISY_MAX, place, f"The noisy_max of {name}")
    typed = family.reader.labels(fields.get("levels", ()), here, f"The levels of {name}")
    levels = [family.state(family.variable, level, here) for level in typed or ()]
    if typed is None or None in levels:
        return None
    if len(set(levels)) != len(states) or len(levels) != len(states):
        message = f"The noisy_max of {name} needs `levels`: each of its states once"
        family.fault(here, f'{message} ({listing(states)}), from "off" to the strongest')
        return None
    return _read_causes(family, fields, place, tuple(level or 0 for level in levels), "noisy_max")


def _read_causes(
    family: Family, fields: Mapping[str, Any], place: Place, levels: tuple[int, ...], key: str
) -> Causes | None:
    inert = [float(position == levels[0]) for position in range(len(levels))]
    leak = np.array(inert)
    if "leak" in fields:
        entry = Entry((), fields["leak"], (*place, "leak"))
        leak = _read_pushes(family, [entry], lambda _: f"The leak of {family.name}", levels, key)[0]
    before, place = len(family.reader.faults), (*place, "causes")
    names = Labels(parent.name for parent in family.parents)
    owner = f"`causes` of {family.name}"
    causes = (
        family.reader.fields(fields.get("causes", {}), names, place, owner) if names.labels else {}
    )
    if not names.labels and "causes" in fields and fields["causes"] != {}:
        family.fault(place, f"{family.name} has causes but no parents. List them as its parents")
    if len(family.reader.faults) > before:
        return None
    effects = []
    for parent in family.parents:
        here, alone = (*place, parent.name), Family(family.reader, family.variable, [parent])
        example = f"`{parent.name}: {{{parent.states[-1]}: ...}}`"
        if parent.name not in causes:
            family.fault(place, f"{owner} leaves out the parent {parent.name}. Add {example}")
        elif is_scalar(causes[parent.name]):
            message = f"{owner} does not say which state of {parent.name} is the cause"
            family.fault(here, f"{message}. Write {example}")
        elif alone.reserve(len(levels), here):
            entries = alone.entries(causes[parent.name], here, TABLE_ROW)
            if all(entry.cell is not None for entry in entries):
                entries.append(
                    Entry(None, dict(zip(family.variable.states, inert, strict=True)), here)
                )
            rows = _read_pushes(alone, entries, alone.title, levels, key)
            effects.append(rows[alone.choices(entries, here)])
    return levels, tuple(effects), leak


def _read_pushes(
    family: Family,
    entries: Sequence[Entry],
    title: Callable[[Entry], str],
    levels: tuple[int, ...],
    key: str,
) -> np.ndarray:
    """Return the distribution of the level that each entry, acting alone, brings about."""
    rows, states = [], family.variable.states
    for entry in entries:
        row = entry.value
        if key == "noisy_or" and is_scalar(row):
            chance = family.reader.number(row, entry.place, title(entry)) or 0.0
            if not 0 <= chance <= 1:
                message = f"{title(entry)} has the chance {chance:g}. It must lie between 0 and 1"
                family.fault(entry.place, message)
                chance = 0.0
            row = [1 - chance, chance] if levels[1] else [chance, 1 - chance]
        elif not isinstance(row, Mapping) and list(levels) != sorted(levels):
            # A bare list could follow the order of `states` or that of the levels.
            example = ", ".join(f"{state}: ..." for state in states[:3])
            message = f"{title(entry)} is {shown(row)}. Name its states, as in {{{example}}}"
            family.fault(entry.place, message)
            row = [1 / len(states)] * len(states)
        rows.append(entry._replace(value=row))
    return read_rows(family, rows, title)
