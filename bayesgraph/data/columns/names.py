"""Which column a name stands for, and the arguments that name columns or declare states."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from bayesgraph.data import deferred_pandas as pd
from bayesgraph.errors import DataError, listing, nearest, suggestion
from bayesgraph.variables import Labels, Variable, to_label

INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__")
"""What pandas and Dask call an index with no name, once it has been saved as a column."""


def is_list_like(value: Any) -> bool:
    """Tell whether a value holds several others, as text does not."""
    single = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not single


def declare(name: Any, states: Any) -> Variable:
    """Return the variable with these states, which must be a list of different labels."""
    ordered = is_list_like(states) and not isinstance(states, Set)
    labels = tuple(map(to_label, states)) if ordered else ()
    if not labels or len(set(labels)) < len(labels):
        raise DataError(f"The states of {name} must be a list of different labels, not {states!r}")
    return Variable(to_label(name), labels)


def declare_each(states: Any) -> list[Variable]:
    """Return the variables of a mapping from names to states, or none for None."""
    if not (states is None or isinstance(states, Mapping)):
        raise DataError(f"states must map a name to its states, as {{'A': [0, 1]}}, not {states!r}")
    return [declare(name, labels) for name, labels in (states or {}).items()]


def as_names(given: Any) -> list[Any]:
    """Return an argument that is None, one name or several, as a list."""
    if pd.is_a(given, "Index"):
        return given.tolist()
    return [] if given is None else list(given) if is_list_like(given) else [given]


def weights_column(weights: Any) -> str | None:
    """Return the column that `weights` names, or None if they are absent or one number a row."""
    return None if weights is None or is_list_like(weights) else to_label(weights)


def match_columns(columns: Iterable[Any], names: Iterable[Variable | str]) -> dict[str, int]:
    """Return the position of the column of each name that has one, by the rule for names.

    A variable's column may also be headed by its `label`.
    """
    wanted, headers = list(names), as_names(columns)
    places = {to_label(header): position for position, header in enumerate(headers)}
    exact = [name if isinstance(name, str) else name.name for name in wanted]
    if len(places) == len(headers) and all(map(places.__contains__, exact)):
        return {name: places[name] for name in exact}
    lookup = Labels.of(wanted)
    claims: dict[int, list[int]] = {}
    for position, header in enumerate(headers):
        if (found := lookup.find(header)) is not None:
            claims.setdefault(found, []).append(position)
    matched = {}
    for found, positions in sorted(claims.items()):
        name = lookup.labels[found]
        if len(positions) > 1:
            positions = [p for p in positions if to_label(headers[p]) == name] or positions
        if len(positions) > 1:
            rivals = listing(repr(headers[position]) for position in positions)
            raise DataError(f"More than one column names {name}: {rivals}. Keep one of them")
        matched[name] = positions[0]
    return matched


def unmatched(
    columns: Iterable[Any], names: Iterable[Variable | str]
) -> tuple[list[str], list[str]]:
    """Return the names that have no column, and the columns that name nothing."""
    headers, wanted = as_names(columns), list(names)
    matched = match_columns(headers, wanted)
    taken = set(matched.values())
    missing = [name for name in Labels.of(wanted).labels if name not in matched]
    return missing, [to_label(header) for at, header in enumerate(headers) if at not in taken]


def refuse_near_misses(headers: Sequence[str], names: Sequence[str]) -> None:
    """Raise if a spare column is spelt much like a variable that has none."""
    # X10 is not a misspelling of X11, so only names with the same digits are compared.
    by_digits: dict[str, list[str]] = {}
    for name in names:
        by_digits.setdefault(re.sub(r"\D", "", name), []).append(name)
    for header in headers:
        if near := nearest(header, by_digits.get(re.sub(r"\D", "", header), ()), cutoff=0.8):
            raise DataError(
                f"The column {header!r} names no variable, and {near!r} has no column."
                " Rename the column if they are the same, and drop it if they are not"
            )


def require_columns(
    columns: Iterable[Any], names: Iterable[Variable | str], hint: str = ""
) -> dict[str, int]:
    """Like `match_columns`, but raise `DataError` for a name with no column."""
    headers, wanted = list(map(to_label, as_names(columns))), list(dict.fromkeys(names))
    matched = match_columns(headers, wanted)
    if len(matched) < len(wanted):
        missing, spare = unmatched(headers, wanted)
        raise DataError(
            f"The data has no column {listing(map(repr, missing))}.{suggestion(missing[0], spare)}"
            f" Its columns: {listing(headers) or 'none'}{hint}"
        )
    return matched
