"""Rows of a text table that are not data: empty rows, repeated headers, units, totals, notes.

What is surely not data is dropped. What only looks that way gets a message.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesgraph.data.columns.buffers import arrow_text, to_numpy
from bayesgraph.data.columns.spelling import NO_NUMBER, is_number
from bayesgraph.data.files.dialect import Layout
from bayesgraph.errors import DataError

_NO_UNIT = re.compile(r"[-\u2013\u2014]*|[(\[].*[)\]]")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def empty_rows(table: pa.Table) -> np.ndarray:
    """Mark the rows of a table of text whose cells are all empty."""
    empty = np.ones(len(table), bool)
    for column in table.itercolumns():
        empty &= to_numpy(pc.binary_length(pc.ascii_trim_whitespace(column))) == 0
        if not empty.any():
            break
    return empty


def repeated_headers(table: pa.Table, names: list[str]) -> np.ndarray:
    """Mark the headers of files joined end to end: rows of names that are labels nowhere else."""
    none = np.zeros(len(table), bool)
    if len(names) < 2 or len("".join(names)) <= len(names):  # single letters are labels too
        return none
    pairs = zip(table.itercolumns(), names, strict=True)
    masks = (to_numpy(pc.equal(column, arrow_text(name))) for column, name in pairs)
    rows = next(masks)
    return rows if rows.any() and all((mask == rows).all() for mask in masks) else none


def refuse_broken_end(table: pa.Table, index: Any, separator: str) -> None:
    """Raise if a text table's last row has an open quote, or is a note that stands apart."""
    first, last = (table.column(at)[-1].as_py() for at in (0, -1))
    if last.endswith("\n") and separator in last:
        raise DataError(f"Row {index[-1]} opens a quote that is never closed")
    apart = len(index) > 2 and index[-1] - index[-2] > 1 == index[-2] - index[-3]
    if apart and " " in first.strip() and table.num_columns > 1:
        alone = not any(column[-1].as_py().strip() for column in table.columns[1:])
        if alone and _occurs_once(table.column(0), first):
            raise DataError(
                f"Row {index[-1]} looks like a note under the table: {first[:80]!r}. Delete it or,"
                " if it is data, the empty row above it"
            )


def refuse_totals(table: pa.Table, index: Any) -> None:
    """Raise if a table's last row says "Total", and holds the sum of some column."""
    first = table.column(0)[-1].as_py() if len(table) > 2 else None
    summed = _TOTAL.fullmatch(str(first)) and any(map(_ends_in_its_sum, table.columns[1:]))
    if summed and _occurs_once(table.column(0), first):
        raise DataError(
            f"Row {index[-1]} looks like a row of totals. Delete it or, if it is data,"
            f" declare the states of {table.column_names[0]}"
        )


def _ends_in_its_sum(column: pa.ChunkedArray) -> bool:
    if not (pa.types.is_primitive(column.type) and column[-1].is_valid):
        return False
    last, above = column[-1].as_py(), column[:-1].fill_null(0)
    return last > pc.max(above).as_py() and last >= 0.9999 * pc.sum(above).as_py()


def _occurs_once(column: pa.ChunkedArray, text: str | None) -> bool:
    return pc.sum(pc.equal(column.cast(pa.string()), text)).as_py() == 1


def refuse_units(layout: Layout, index: Any, undeclared: Collection[str]) -> None:
    """Raise if the first row has words above the columns of numbers, and is unlike any other.

    Only words in the `undeclared` columns count, since they would become states.
    """
    if len(layout.sample) < 4 or not len(index):
        return
    first, *rest = layout.sample
    words, labels = {}, 0
    for at, cell in enumerate(first):
        if cell in NO_NUMBER:
            continue
        if is_number(cell) or cell in (below := {row[at] for row in rest} - NO_NUMBER):
            return
        if below and all(map(is_number, below)):
            words[layout.names[at]] = cell
        else:
            labels += not _NO_UNIT.fullmatch(cell)
    read = [name for name in words if name in undeclared]
    if read and (len(words) > 1 or not labels):
        raise DataError(
            f"Row {index[0]} looks like a row of units: it has {words[read[0]]!r} above the numbers"
            f" of {read[0]}. Delete it or, if it is data, declare the states of {read[0]}"
        )
