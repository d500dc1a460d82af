"""Lay a long table's rows out as sequences of steps, end to end. A missing step is a gap."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.data import deferred_pandas as pd
from bayesgraph.data.clock import Clock, typed_times
from bayesgraph.data.columns.names import as_names, match_columns, require_columns
from bayesgraph.data.step_length import Every
from bayesgraph.errors import DataError, listing
from bayesgraph.runtime.memory import require_memory
from bayesgraph.variables import to_label

_STEP_BYTES = 64


class Timing(NamedTuple):
    """The columns that name each row's sequence and its time, and the length of a step.

    `every` is the caller's. The model's is `usual`, and holds where the times are of its kind.
    """

    by: Any = None
    time: Any = None
    every: Any = None
    usual: str = ""

    @property
    def by_position(self) -> bool:
        """Whether a row's place is all that it has, so that a file's empty line is a step."""
        return self.by is None and self.time is None

    @property
    def columns(self) -> list[str]:
        """Those that it names."""
        return list(map(to_label, as_names(self.by) + as_names(self.time)))


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence i has the steps `starts[i] : starts[i + 1]`. Row j of the table is at `places[j]`.

    `places` is None where rows and steps are the same. `last` holds each sequence's last row.
    """

    index: pd.Index
    starts: np.ndarray
    places: np.ndarray | None
    last: np.ndarray
    keys: pd.Index | None = None
    clock: Clock | None = None
    every: Every | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, timing: Timing) -> Sequences:
        """Sort the rows. With no time they keep their order, unless the index holds dates."""
        codes, keys = sequence_keys(frame, timing.by)
        clock, every = _clock(frame, timing)
        size, order = len(frame), None
        ticks = clock and clock.ticks - clock.ticks[:1]
        fresh = np.zeros(max(size - 1, 0), bool) if codes is None else codes[1:] != codes[:-1]
        grouped = keys is None or np.count_nonzero(fresh) < len(keys)
        if not grouped or (ticks is not None and not ((ticks[1:] > ticks[:-1]) | fresh).all()):
            order = np.lexsort([own for own in (ticks, codes) if own is not None])
            fresh = fresh if codes is None else np.diff(codes[order]) != 0
            ticks = ticks if ticks is None else ticks[order]
        starts = np.concatenate([[0], np.flatnonzero(fresh) + 1, [size]])[: 1 if not size else None]
        rows = starts[1:] - 1 if order is None else order[starts[1:] - 1]
        found, places = cls(frame.index, starts, None, rows, keys, clock, every), None
        if clock and ticks is not None:
            apart = np.diff(ticks)
            within = apart if len(starts) <= 2 else apart[~fresh]
            step, regular = (every.ticks, True) if every else clock.step(within[within > 0])
            found = replace(found, every=Every(clock.unit, step))
            if not (within == step).all():
                _require_regular(found, order, np.where(fresh, step, apart), regular)
                steps = np.where(fresh, 1, apart // step)
                job = f"Filling the gaps in {clock.name}, in steps of {found.every},"
                needed = _STEP_BYTES * steps.sum(dtype=float)
                require_memory(needed, job, "Correct a stray time, give a longer step as `every`")
                places = np.append(0, steps.cumsum())
                starts = np.append(places[starts[:-1]], places[-1] + 1)
        if order is not None:
            sorted_places, places = places, np.empty(size, np.int64)
            places[order] = np.arange(size) if sorted_places is None else sorted_places
        return replace(found, starts=starts, places=places)

    @classmethod
    def blank(cls, count: int = 1) -> Sequences:
        """Return so many sequences with no step yet."""
        return cls(pd.RangeIndex(0), np.zeros(count + 1, np.int64), None, np.zeros(0, np.int64))

    @property
    def size(self) -> int:
        """The number of steps in all."""
        return int(self.starts[-1])

    def spread(self, column: np.ndarray) -> np.ndarray:
        """Return an encoded column by step, with gaps at the steps that have no row."""
        if self.places is None:
            return column
        found = np.full(self.size, np.nan if column.dtype.kind == "f" else -1, column.dtype)
        found[self.places] = column
        return found

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Return the entries of an array by step that belong to the table's rows, in its order."""
        return values if self.places is None else values[self.places]

    def extended(self, steps: int) -> tuple[Sequences, np.ndarray]:
        """Return them with so many more steps each, and those steps' places (sequence, step)."""
        count = len(self.starts) - 1
        require_memory(_STEP_BYTES * steps * count, f"Looking {steps:,} steps on", "Look less far")
        places = np.arange(len(self.index)) if self.places is None else self.places
        moved = places + steps * (self.starts.searchsorted(places, "right") - 1)
        starts = self.starts + steps * np.arange(count + 1)
        return replace(self, starts=starts, places=moved), starts[1:, None] + np.arange(-steps, 0)

    def future(self, steps: int) -> pd.Index:
        """Return the labels of each sequence's next steps: their times, or else their numbers."""
        ahead = np.tile(np.arange(1, steps + 1), len(self.starts) - 1)
        if self.clock and self.every:
            times = self.clock.after(self.last.repeat(steps), ahead * self.every.ticks)
        else:
            times = pd.Index(np.diff(self.starts).repeat(steps) + ahead - 1, name="step")
        if self.keys is None:
            return times
        levels = (self.keys.get_level_values(at) for at in range(self.keys.nlevels))
        return pd.MultiIndex.from_arrays([*(own.repeat(steps) for own in levels), times])

    def ahead(self, frame: pd.DataFrame, timing: Timing) -> tuple[np.ndarray, ...]:
        """Place a table of future rows: return rows, their sequences, and their steps from the end.

        With no column for the sequence, a row is for every one. With none for the time, the rows
        of a sequence are its next steps.
        """

        def has(name: Any) -> bool:
            return bool(match_columns(frame.columns, [to_label(name)])) or name in frame.index.names

        rows, count = np.arange(len(frame)), len(self.starts) - 1
        if self.keys is not None and all(map(has, as_names(timing.by))):
            codes, keys = sequence_keys(frame, timing.by)
            assert keys is not None
            if ((found := self.keys.get_indexer(keys)) < 0).any():
                raise DataError(f"given has {listing(keys[found < 0], 5)}, which the data lacks")
            sequences, steps = found[codes], pd.Series(codes).groupby(codes).cumcount().to_numpy()
        else:
            sequences, rows = np.arange(count).repeat(len(rows)), np.tile(rows, count)
            steps = rows
        dated = timing.time is None and isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
        if self.clock and self.every and (dated or has(self.clock.name)):
            times = frame.index if dated else column_or_level(frame, self.clock.name)
            ends = self.clock.after(self.last, np.zeros(count, np.int64))
            both = Clock.of(ends.append(typed_times(times, self.clock.name)), "", self.every).ticks
            steps, off = np.divmod(both[count:][rows] - both[sequences], self.every.ticks)
            steps = steps - 1
            again = pd.MultiIndex.from_arrays([sequences, steps]).duplicated()
            if (wrong := (steps < 0) | (off != 0) | again).any():
                raise DataError(
                    f"given has the times {listing(map(to_label, times[rows[wrong]].unique()), 5)}."
                    f" Each must come once, whole steps of {self.every} after its sequence's end"
                )
        return rows, sequences, steps

    def describe(self, step: int) -> str:
        """Name the row at a step, or else the step, for a message."""
        rows = np.flatnonzero(self.by_row(np.arange(self.size)) == step)
        sequence = int(self.starts.searchsorted(step, "right")) - 1
        within = "" if self.keys is None else f" of {self._key(sequence)}"
        if len(rows):
            return f"Row {to_label(self.index[rows[:1]].tolist()[0])}{within}"
        return f"Step {step - self.starts[sequence]}{within}"

    def _key(self, sequence: int) -> str:
        assert self.keys is not None
        (key,) = self.keys[sequence : sequence + 1].tolist()
        values = key if self.keys.nlevels > 1 else [key]
        return listing(f"{n} {to_label(v)}" for n, v in zip(self.keys.names, values, strict=True))


def column_or_level(frame: pd.DataFrame, name: Any) -> pd.Index:
    """Return a column, or else a level of the index. It may have no gaps."""
    if match_columns(frame.columns, [label := to_label(name)]) or name not in frame.index.names:
        at = require_columns(frame.columns, [label])[label]
        found = pd.Index(frame.iloc[:, at], name=frame.columns[at], copy=False)
    else:
        found = frame.index.get_level_values(name)
    if found.hasnans:
        rows = listing(map(to_label, frame.index[found.isna()].tolist()), 5)
        raise DataError(f"{label} is empty in row {rows}. Fill it in, or drop the row")
    return found


def sequence_keys(frame: pd.DataFrame, by: Any) -> tuple[np.ndarray | None, pd.Index | None]:
    """Return each row's sequence, and each sequence's key, in order of first appearance."""
    if not (columns := [column_or_level(frame, name) for name in as_names(by)]):
        return None, None
    whole = columns[0] if len(columns) == 1 else pd.MultiIndex.from_arrays(columns)
    codes, keys = whole.factorize()
    return codes, keys.set_names(whole.names)


def _clock(frame: pd.DataFrame, timing: Timing) -> tuple[Clock | None, Every | None]:
    if len(as_names(timing.time)) > 1:
        raise DataError("time is one column. Join the parts into a date, or a text such as 2024Q1")
    if timing.time is not None:
        column = column_or_level(frame, timing.time)
    elif isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        column = column_or_level(frame, frame.index.name)
    elif timing.every is None:
        return None, None
    else:
        raise DataError("every is the length of a step in a column of times. Name that as time")
    every = Every.read(own) if (own := timing.every or timing.usual) else None
    clock = Clock.of(column, "time" if column.name is None else column.name, every)
    if every and every.unit != clock.unit and timing.every is not None:
        like = "'1 day'" if clock.unit else "5"
        raise DataError(f"{clock.name} cannot go in steps of {every}. Write every={like}")
    return clock, every if every and every.unit == clock.unit else None


def _require_regular(found: Sequences, order: Any, apart: np.ndarray, regular: bool) -> None:
    """`apart` holds the ticks from each sorted row to the next."""
    assert found.clock and found.every
    times, name, step = found.clock.times, found.clock.name, found.every.ticks

    def spelt(at: int, first: int) -> str:
        pair = times[[first, at] if order is None else order[[first, at]]]
        sequence = int(found.starts.searchsorted(at, "right")) - 1
        within = "" if found.keys is None else f" for {found._key(sequence)}"
        return " then ".join(dict.fromkeys(map(to_label, pair))) + within

    if len(wrong := np.flatnonzero(apart == 0)):
        shown = "; ".join(dict.fromkeys(spelt(at + 1, at) for at in wrong[:5]))
        remedy = (
            "Name the column that tells sequences apart as by, or keep"
            if found.keys is None
            else "Keep"
        )
        problem = f"{name} has duplicate times: {shown}"
        remedy += " one row for each time"
    elif len(wrong := np.flatnonzero(apart % step)) or not regular:
        wrong = wrong if len(wrong) else np.flatnonzero(apart != step)
        shown = "; ".join(spelt(at + 1, at) for at in wrong[:5])
        problem = f"{name} is irregular for steps of {found.every}: {shown}"
        remedy = "Correct or round the times, or give the length of a step as `every`"
    else:
        return
    raise DataError(f"{problem}{f' ({len(wrong):,} in all)' * (len(wrong) > 5)}. {remedy}")
