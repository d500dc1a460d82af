"""A long table as chunks of whole sequences, and those as rows of windows with lagged columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesgraph.data import Chunks, Rows, encode, is_dask, match_columns
from bayesgraph.data.chunks import in_memory
from bayesgraph.data.columns.names import as_names, require_columns
from bayesgraph.data.sequences import Sequences, Timing
from bayesgraph.data.step_length import DAY, Every
from bayesgraph.variables import Variable, to_label

_ORDER = "__order__"
_ROUGH_TICKS = {"month": 30 * DAY, "business day": 7 * DAY // 5}


class Stretch(NamedTuple):
    """Some whole sequences, and their encoded `columns` by step."""

    sequences: Sequences
    columns: dict[str, np.ndarray]

    def lagged(self, name: str, lag: int) -> np.ndarray:
        """Return a column as it was so many steps before, with gaps before a sequence's start."""
        column = self.columns[name]
        if not lag:
            return column
        found, starts = np.roll(column, lag), self.sequences.starts
        for age in range(lag):
            found[(starts[:-1] + age)[np.diff(starts) > age]] = gap_in(column)
        return found

    def rows(self, variables: Mapping[str, Variable], columns: Mapping[str, np.ndarray]) -> Rows:
        """Return columns by step as rows."""
        own = {name: replace(variables[name], name=name) for name in columns}
        return Rows(own, dict(columns), None, pd.RangeIndex(self.sequences.size))


def gap_in(column: np.ndarray) -> float:
    """Return what stands for a gap in an encoded column."""
    return np.nan if column.dtype.kind == "f" else -1


def opened(data: Any, timing: Timing, variables: Sequence[Variable] = ()) -> Any:
    """Return a table as a DataFrame, of Dask's or of pandas'."""
    return data if is_dask(data) else in_memory(data, variables, timing.by_position)


def stretches(data: Any, variables: Sequence[Variable], timing: Timing) -> tuple[Chunks, str]:
    """Return an `opened` table's chunks, each a `Stretch`, and any length of a step."""
    frames = Chunks.of(data)
    if is_dask(data):
        frames = Chunks.of(_by_sequence(data, variables, timing)).keep()
        lengths = [own for own in frames.results(partial(_step, timing)) if own]
        if lengths and timing.every is None:  # a partition may lack the shortest
            shortest = min(lengths, key=lambda own: own.ticks * _ROUGH_TICKS.get(own.unit, 1))
            timing = timing._replace(usual=str(shortest))
    parts = frames.map(partial(_stretch, variables, timing)).keep()
    lengths = [*filter(None, parts.results(lambda own: own.sequences.size and own.sequences.every))]
    return parts, str(lengths[0]) if lengths else timing.usual


def _by_sequence(data: Any, variables: Sequence[Variable], timing: Timing) -> Any:
    """Move each sequence into one partition, with its rows in their order."""
    if data.index.name is not None and to_label(data.index.name) in timing.columns:
        data = data.reset_index()
    keys = [data.columns[at] for at in require_columns(data.columns, timing.columns).values()]
    used = (data.columns[at] for at in match_columns(data.columns, variables).values())
    data = data[list(dict.fromkeys([*keys, *used]))]
    if timing.by is None:
        return data.repartition(npartitions=1)
    numbered = data.map_partitions(_numbered)
    moved = numbered.shuffle(keys[: len(as_names(timing.by))])
    return moved.map_partitions(pd.DataFrame.sort_values, _ORDER)


def _numbered(frame: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
    first = partition_info["number"] << 40 if partition_info else 0
    return frame.assign(**{_ORDER: first + np.arange(len(frame))})


def _step(timing: Timing, frame: pd.DataFrame) -> Every | None:
    sequences = Sequences.of(frame, timing)
    return sequences.every if len(frame) >= len(sequences.starts) else None


def _stretch(variables: Sequence[Variable], timing: Timing, frame: pd.DataFrame) -> Stretch:
    sequences, columns = Sequences.of(frame, timing), encode(frame, variables).columns
    return Stretch(sequences, {name: sequences.spread(own) for name, own in columns.items()})
