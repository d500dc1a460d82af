"""Tell what each raw column is: a category, a measurement, an identifier or a constant."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any
from unicodedata import normalize

from bayesgraph.data import deferred_pandas as pd
from bayesgraph.data.chunks import Chunks
from bayesgraph.data.columns.arrays import Chunk, coded_text, valid_text
from bayesgraph.data.columns.binning import binned
from bayesgraph.data.columns.decoding import ColumnType
from bayesgraph.data.columns.encoding import Taken, map_columns, read_weights, take_columns
from bayesgraph.data.columns.names import (
    INDEX_NAME,
    as_names,
    is_list_like,
    match_columns,
    require_columns,
)
from bayesgraph.data.columns.spelling import DASHES, NO_NUMBER, are_numbers
from bayesgraph.data.columns.survey import (
    FEW_FRACTIONS,
    FEW_INTEGERS,
    MOST_CODES,
    MOST_STATES,
    OFTEN,
    Survey,
    at_a_glance,
    survey,
)
from bayesgraph.errors import DataError, listing
from bayesgraph.variables import Labels, Variable, to_interval, to_label, to_number

Bins = int | Mapping[str, int | Sequence[float]] | None
DEFAULT_BINS = 5
_EXPECTED_REPEATS = 12  # where so many are due, none occurs once in 160,000 tables


@dataclass(frozen=True)
class Inferred:
    """The variable of each column, in order, and the columns that may be of no use.

    An identifier has a value of its own in most rows. A constant has one value, or none. An empty
    column, and one of more labels than the limit, have a variable with no states. The `listed`
    columns are Categoricals, or were named as categorical. `types` turn states back into the
    columns' own values.
    """

    variables: dict[str, Variable]
    ids: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    types: dict[str, ColumnType] = field(default_factory=dict, compare=False)


def infer_variables(
    data: Any,
    names: Iterable[str] | None = None,
    *,
    declared: Iterable[Variable] = (),
    categorical: Collection[str] = (),
    continuous: Collection[str] = (),
    bins: Bins = None,
    discrete: Collection[str] = (),
    weights: Any = None,
) -> Inferred:
    """Return a variable for each of `names` (by default, each column), in one pass over `data`.

    A `declared` variable that has states or is continuous stays as it is. `categorical` and
    `continuous` overrule the guess. A measurement is continuous, unless `bins` is a number (of
    bins, for every measurement), `bins` maps its name to a number or to edges, or it is named in
    `discrete`, which gives it five bins. Bins hold about equal shares of the `weights`.

    >>> frame = pd.DataFrame({"Pet": ["dog", "cat", "dog"], "Mass": [9.5, 4.25, 21.0]})
    >>> found = infer_variables(frame).variables
    >>> found["Pet"].states, found["Mass"].continuous
    (('cat', 'dog'), True)
    """
    known = {variable.name: variable for variable in declared}
    chunks = Chunks.of(data, known.values())
    wanted = valid_text(list(map(to_label, chunks.columns if names is None else names)))
    variables = {name: known.get(name) or Variable(name) for name in wanted}
    places = require_columns(chunks.columns, variables.values())
    lookup = Labels.of(variables.values())
    as_labels, as_numbers = _named(lookup, categorical), _named(lookup, continuous)
    cuts = _cuts(lookup, bins)
    if clash := (as_labels & as_numbers) | ((as_labels | as_numbers) & cuts.keys()):
        raise DataError(f"{listing(sorted(clash))}: choose one of categorical, continuous and bins")
    for name, variable in variables.items():
        if name in as_numbers:
            variables[name] = replace(variable, continuous=True, states=(), edges=None)
        elif name in cuts and not isinstance(edges := cuts[name], int):
            variables[name] = binned(variable, edges)
        elif name in cuts or (name in as_labels and variable.continuous):
            variables[name] = replace(variable, continuous=False, states=(), edges=None)
    counts = dict.fromkeys(discrete, DEFAULT_BINS)
    if bins is not None and not isinstance(bins, Mapping):
        counts = dict.fromkeys(wanted, _bin_count("bins", bins))
    counts |= {name: cut for name, cut in cuts.items() if isinstance(cut, int)}
    asks = {
        name: (name in as_labels, name in cuts, name in counts and name not in as_labels)
        for name, variable in variables.items()
        if not (variable.states or variable.continuous)
    }
    headers = {name: to_label(chunks.columns[at]) for name, at in places.items()}
    if chunks.taken is not None:  # the table is in one piece, so no later chunk can turn to text
        (frame,) = chunks.results(lambda frame: frame)
        unbinned = {name: places[name] for name, ask in asks.items() if not any(ask)}
        for name, states in at_a_glance(take_columns(frame, unbinned, chunks.taken)).items():
            if not INDEX_NAME.fullmatch(name):
                variables[name] = _with_states(variables[name], states, continuous=not states)
                del asks[name]
    look = partial(_survey_frame, headers, asks, weights, chunks.taken)
    surveys = chunks.total(look) if asks else {}
    for name, found in surveys.items():
        if name in cuts or (name not in as_labels and _is_measurement(found)):
            variables[name] = _measurement(variables[name], found, counts.get(name))
        else:
            variables[name] = _category(variables[name], found, name in as_labels)
    ids = [name for name, found in surveys.items() if _is_id(variables[name], found)]
    ids = [name for name in ids if name not in as_labels or not variables[name].states]
    constants = [
        name
        for name, variable in variables.items()
        if not variable.continuous and len(variable.states) < 2 and name not in ids
    ]
    listed = (
        name for name, found in surveys.items() if found.categories is not None or name in as_labels
    )
    seen = {name: found.categories or found.objects for name, found in surveys.items()}
    dtypes = chunks.dtypes()
    types = {name: ColumnType(dtypes.get(headers[name]), seen.get(name, ())) for name in variables}
    return Inferred(variables, tuple(ids), tuple(constants), tuple(listed), types)


def _named(lookup: Labels, names: Collection[str]) -> set[str]:
    return {lookup.labels[lookup.index(name, "The data", "column")] for name in as_names(names)}


def _cuts(lookup: Labels, bins: Bins) -> dict[str, int | Sequence[float]]:
    return {
        lookup.labels[lookup.index(name, "The data", "column")]: (
            list(cut) if is_list_like(cut) else _bin_count(f"bins of {name}", cut)  # type: ignore[arg-type]
        )
        for name, cut in (bins.items() if isinstance(bins, Mapping) else ())
    }


def _bin_count(what: str, count: Any) -> int:
    if not isinstance(count, Integral) or not 2 <= int(count) <= 1000:
        raise DataError(f"{what} must be a whole number from 2 to 1,000, not {count!r}")
    return int(count)


def _survey_frame(
    headers: dict[str, str],
    asks: dict[str, tuple[bool, bool, bool]],
    weights: Any,
    taken: Taken,
    frame: Chunk,
) -> dict[str, Survey]:
    positions = match_columns(frame.columns, headers.values())
    weights = None if weights is None else read_weights(frame, weights)

    def one(name: str, values: Any) -> Survey:
        labels, must_bin, may_bin = asks[name]
        if taken is not None:
            values = taken[positions[headers[name]]] = coded_text(values)
        bins = must_bin if pd.is_a(values, "Categorical") else may_bin
        return survey(values, frame.index, labels=labels, bins=bins, weights=weights)

    return map_columns(one, frame, {name: positions[headers[name]] for name in asks}, taken)


def _is_measurement(found: Survey) -> bool:
    """Tell whether a column's numbers are too many, or repeat too seldom, to be labels."""
    numbers = found.filled - found.texts
    if found.categories is not None or found.padded or not numbers:
        return False
    distinct = math.inf if found.repeats is None else len(found.repeats)
    if found.texts > max(1, found.filled / 20):
        words = math.inf if found.labels is None else [*map(to_number, found.labels)].count(None)
        if found.fractions and distinct > max(FEW_FRACTIONS, words / 3):
            return found.repeats is not None or words < MOST_CODES
        return distinct > FEW_INTEGERS and words <= 2
    if found.repeats is None:
        return True
    if found.fractions:
        # The share of rows whose number occurs once is the chance that the next row's is new.
        new = list(found.repeats.values()).count(1) > max(2, numbers / 10)
        return distinct > FEW_FRACTIONS or distinct > max(2, numbers / 2) or new
    if distinct > FEW_INTEGERS:
        return found.texts > 0 or not _are_codes(found.repeats, numbers)
    return distinct > max(4, numbers / 2) and max(found.repeats) - min(found.repeats) > 2 * distinct


def _are_codes(repeats: dict[float, int], rows: int) -> bool:
    """Tell whether whole numbers are far apart and each much repeated, as postcodes are.

    A quantity that was measured so often would have shown the values between them too.
    """
    rare = sum(count < OFTEN for count in repeats.values())
    if rows < 10 * len(repeats) or rare > len(repeats) / 10:
        return False
    if not 0 < min(repeats) <= max(repeats) < math.inf:
        return False
    tail = len(repeats) // 10  # a stand-in such as 999 must not make the rest look far apart
    middle = sorted(map(int, repeats))[tail:-tail]
    steps = [high - low for low, high in pairwise(middle)]
    squares = steps == sorted(steps)  # or another curve over evenly spaced values
    return not squares and sum(steps) > 4 * math.gcd(*steps) * len(middle)


def _measurement(variable: Variable, found: Survey, bins: int | None) -> Variable:
    if found.stray is not None:
        row, text = found.stray
        raise DataError(
            f"Row {row}, column {variable.name}: {text!r} is not a number, in a column of numbers."
            " Correct it, leave the cell empty, or name the column as categorical"
        )
    if len(found.units) > 1:
        units = listing(repr(unit) for unit in sorted(found.units))
        raise DataError(f"Column {variable.name} has numbers in the units {units}. Use one unit")
    if bins is None:
        return _with_states(variable, (), continuous=True)
    if found.histogram is None or not (edges := found.histogram.edges(bins)):
        return _category(variable, found)
    return binned(variable, edges)


def _category(variable: Variable, found: Survey, chosen: bool = False) -> Variable:
    if found.categories is not None:
        return _with_states(variable, tuple(dict.fromkeys(map(to_label, found.categories))))
    labels, fault = found.labels or frozenset(), ""
    if are_numbers(labels):  # Dask spells 1 as "1.0" where a partition has gaps
        labels = frozenset(re.sub(r"(?<=\d)\.0*$", "", label) for label in labels - DASHES)
    elif (dashes := labels & DASHES) and not chosen and _are_words(labels - NO_NUMBER):
        fault = (
            f"{min(dashes)!r} among its labels, which could be a gap or a state. For a gap, empty"
            " those cells or give a file's `gaps`. For a state, name the column as categorical"
        )
    elif clashes := near_twins(labels):
        fault = (
            f"{clashes}. Declare its states (in the model, or as a Categorical): once for one"
            " state, or each if they differ"
        )
    # Among very many labels, as among names, such likenesses are to be expected.
    if fault and len(labels) <= MOST_CODES and not _is_id(variable, found):
        raise DataError(f"Column {variable.name} has {fault}")
    return _with_states(variable, tuple(sorted(labels, key=_numbers_first)))


def _are_words(labels: Collection[str]) -> bool:
    """Tell whether there are labels, and none is a sign such as "+", beside which "-" is one."""
    return bool(labels) and all(any(map(str.isalnum, label)) for label in labels)


def _with_states(old: Variable, states: tuple[str, ...], continuous: bool = False) -> Variable:
    edges = _edges_of(states) if states and states[0].endswith("]") else None
    return Variable(old.name, states, continuous, edges, old.hidden, old.label, old.description)


def near_twins(labels: Collection[str]) -> str:
    """Describe the labels that may be one label typed in two ways, or return ""."""
    keys = [" ".join(normalize("NFKC", label).casefold().rstrip(".").split()) for label in labels]
    if len(set(keys)) == len(keys):
        return ""
    spellings: dict[str, list[str]] = {}
    for key, label in zip(keys, labels, strict=True):
        spellings.setdefault(key, []).append(label)
    groups = sorted(sorted(group) for group in spellings.values() if len(group) > 1)
    twins = listing(" and ".join(map(repr, group)) for group in groups)
    return f"labels that differ only in letter case, spacing or a final stop: {twins}"


def too_many_numbers(labels: Collection[str]) -> bool:
    """Tell whether labels hold so many numbers that no amount of repeats makes them categories."""
    numbers = [number for label in labels if (number := to_number(label)) is not None]
    return len(numbers) > (FEW_FRACTIONS if any(n % 1 for n in numbers) else FEW_INTEGERS)


def with_more_states(old: Variable, new: Variable) -> Variable:
    """Return `old` with the further states of `new`, placed as if they had been there at first."""
    more = tuple(state for state in new.states if old.find(state) is None)
    states = old.states + more
    if more and list(old.states) == sorted(old.states, key=_numbers_first):
        states = tuple(sorted(states, key=_numbers_first))
    return replace(old, states=states)


def _numbers_first(label: str) -> tuple[bool, float, str]:
    number = None if label[:1].isalpha() and label[0] not in "iI" else to_number(label)
    if number is None and (interval := to_interval(label)):
        number = interval.low
    return number is None, number or 0.0, label


def _edges_of(states: tuple[str, ...]) -> tuple[float, ...] | None:
    """Return the cut points of states that are intervals as `pandas.cut` makes them, or None."""
    parts = [part for state in states if state[-1:] == "]" and (part := to_interval(state))]
    if len(states) < 2 or [part.brackets for part in parts] != ["(]"] * len(states):
        return None
    touching = all(a.low < a.high == b.low for a, b in pairwise(parts))
    return tuple(part.high for part in parts[:-1]) if touching else None


def _is_id(variable: Variable, found: Survey) -> bool:
    if INDEX_NAME.fullmatch(variable.name):
        return True
    if found.filled <= FEW_INTEGERS:
        return False
    if variable.continuous or variable.edges is not None:
        span = found.high - found.low + 1
        in_turn = span == found.filled and found.total == span * (found.low + found.high) / 2
        # Measurements this close together would have repeated a value, by chance alone.
        never_repeats = found.filled <= span < found.unequal / _EXPECTED_REPEATS
        return not found.fractions and (in_turn or never_repeats)
    return found.labels is None or len(found.labels) > max(FEW_INTEGERS, found.filled / 2)


def require_states(variable: Variable, inferred: Inferred) -> None:
    """Raise `DataError` if a column that must be used gave its variable no states."""
    if not (variable.states or variable.continuous):
        raise DataError(
            f"Column {variable.name} has over {MOST_STATES:,} different labels, like an identifier."
            " Leave it out, or declare its states"
            if variable.name in inferred.ids
            else f"Column {variable.name} is empty, so its states are unknown. Declare them"
        )
