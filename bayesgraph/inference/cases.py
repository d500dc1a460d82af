"""Questions about every row of a table: a DataFrame, a file or a Dask DataFrame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from bayesgraph.data import (
    Chunks,
    ColumnType,
    Rows,
    deferred_pandas as pd,
    encode,
    match_columns,
    unmatched,
)
from bayesgraph.data.columns.decoding import fill_states
from bayesgraph.data.columns.names import INDEX_NAME, refuse_near_misses, weights_column
from bayesgraph.data.rows import row_label
from bayesgraph.errors import (
    BayesGraphError,
    DataError,
    ImpossibleEvidenceError,
    listing,
    warn,
)
from bayesgraph.inference.conflict import impossible
from bayesgraph.inference.evidence import Evidence
from bayesgraph.inference.interface import Solver
from bayesgraph.runtime.memory import require_memory
from bayesgraph.variables import Variable, to_label


@dataclass(frozen=True)
class Cases:
    """A solver, and what it is to make of a label that is no state: an `"error"` or a `"gap"`."""

    model: Solver
    unknown: Any

    def predict_proba(self, data: Any, target: object) -> Any:
        """Return the target's posterior for each row. The target's own column is not evidence."""
        v = _target(self.model, target)
        variable = self.model.variables[v]
        if variable.continuous:
            raise BayesGraphError(
                f"{variable.name} is continuous. Use predict for its expected value"
            )

        def one(frame: pd.DataFrame) -> pd.DataFrame:
            return pd.DataFrame(
                self._numbers(frame, v), frame.index, list(variable.states), copy=False
            )

        return self._open(data, variable.name).join(one)

    def numbers(self, chunk: Any, target: object) -> np.ndarray:
        """Return one chunk's posteriors, or a measurement's means, as a bare array."""
        v = _target(self.model, target)
        self._open(chunk, self.model.variables[v].name)
        return self._numbers(chunk, v)

    def _numbers(self, chunk: Any, v: int) -> np.ndarray:
        rows = self._rows(chunk, self.model.variables[v].name)
        if self.model.variables[v].continuous:
            return self._if_possible(rows, *self.model.predictions(rows, [v]))[0]
        return self._if_possible(rows, *self.model.posteriors(rows, v))

    def predict(self, data: Any, target: object, fitted: Mapping[str, ColumnType]) -> Any:
        """Return the target's most probable state for each row, or a measurement's mean.

        States take the type of the target's column in the data, or else of the `fitted` one.
        """
        v = _target(self.model, target)
        variable = self.model.variables[v]
        chunks = self._open(data, variable.name)
        place = match_columns(chunks.columns, self.model.variables).get(variable.name)
        own = None if place is None else _column_type(chunks, place, variable)
        kind = own or fitted.get(variable.name) or ColumnType.saved(variable)

        def one(frame: pd.DataFrame) -> pd.Series:
            rows = self._rows(frame, variable.name)
            (values,) = self._if_possible(rows, *self.model.predictions(rows, [v]))
            return pd.Series(kind.column(variable, values), frame.index, name=variable.name)

        return chunks.join(one)

    def log_likelihood(self, data: Any, by_row: bool, weights: Any) -> Any:
        """Return the log-likelihood of each row, or their sum."""

        def one(frame: pd.DataFrame) -> Any:
            rows = self._rows(frame, weights=weights)
            logs = self.model.log_likelihoods(rows)
            if rows.weights is not None:
                logs = np.where(rows.weights > 0, logs, 0) * rows.weights
            if by_row:
                return pd.Series(logs, frame.index, name="log_likelihood")
            if (total := float(logs.sum())) == -np.inf:
                cause = impossible_row(self.model, rows, logs > -np.inf)
                warn(f"The log-likelihood is -inf. {cause}", RuntimeWarning)
            return total

        chunks = self._open(data, weights=weights)
        return chunks.join(one) if by_row else chunks.total(one)

    def impute(self, data: Any) -> Any:
        """Return the table with its gaps filled."""
        return self._open(data).join(lambda frame: self._impute(frame, 1, None)[0])

    def imputations(self, data: Any, count: int, random: np.random.Generator) -> list[Any]:
        """Return so many copies of the table, with their gaps drawn from the posterior."""
        chunks, seeds = self._open(data), random.integers(2**63, size=count).tolist()
        if chunks.in_memory:
            return next(chunks.results(lambda frame: self._impute(frame, count, seeds[0])))
        each = (lambda frame, seed=seed: self._impute(frame, 1, seed)[0] for seed in seeds)
        return list(map(chunks.join, each))

    def _impute(self, frame: pd.DataFrame, count: int, seed: int | None) -> list[pd.DataFrame]:
        """Fill the gaps with their best values or, given a seed, with `count` draws."""
        if count > 1:
            cells = count * len(frame) * (frame.shape[1] + len(self.model.nodes))
            require_memory(8 * cells, f"Filling {len(frame):,} rows {count:,} times", "Draw fewer")
        # A table of floats alone is read and filled as one matrix, which spares a Series a column.
        floats = set(frame.dtypes.tolist()) == {np.dtype(float)}
        matrix = frame.to_numpy(copy=True) if floats else np.empty((0, 0))
        every = self._rows(frame, taken=dict(enumerate(matrix.T)))
        gaps = {name: every.gaps(name) for name in filter(every.has_gaps, every.columns)}
        if not gaps:
            return [frame.copy() for _ in range(count)]
        lacking = np.logical_or.reduce(list(gaps.values()))
        lacking = slice(None) if lacking.all() else lacking
        rows, targets = every.take(lacking), [self.model.lookup.exact[name] for name in gaps]
        if seed is None:
            found = self._if_possible(rows, *self.model.predictions(rows, targets))
            found = [own[:, None] for own in found]
        else:
            drawn = self.model.draws(rows, targets, count, _own_generator(seed, rows))
            found = self._if_possible(rows, *drawn)
        places = match_columns(frame.columns, self.model.variables)

        def one(turn: int) -> pd.DataFrame:
            guesses = {name: own[:, turn] for name, own in zip(gaps, found, strict=True)}
            if floats and all(rows.variables[name].continuous for name in gaps):
                cells = matrix if turn == count - 1 else matrix.copy()
                for name, own in guesses.items():
                    _fill(cells[:, places[name]], gaps[name], own, lacking)
                filled = pd.DataFrame(cells, frame.index, copy=False)
            else:
                columns = dict(enumerate(column for _, column in frame.items()))
                for name, own in guesses.items():
                    column, mask = columns[places[name]], gaps[name]
                    if rows.variables[name].continuous:
                        _fill(numbers := every.columns[name].copy(), mask, own, lacking)
                        dtype = column.dtype if column.dtype.kind == "f" else float
                        values = numbers if dtype == np.float64 else pd.array(numbers, dtype=dtype)
                    else:
                        values = fill_states(column, mask, rows.variables[name], own[mask[lacking]])
                    columns[places[name]] = pd.Series(values, frame.index, values.dtype, copy=False)
                filled = pd.DataFrame(columns, frame.index)
            filled.columns, filled.attrs = frame.columns, frame.attrs
            return filled

        return list(map(one, range(count)))

    def _open(self, data: Any, target: str = "", weights: Any = None) -> Chunks:
        """Open the data. A misnamed column would not count as evidence, so look out for one."""
        variables = self.model.variables
        chunks = Chunks.of(data, variables, every_row=True)
        absent, spare = unmatched(chunks.columns, variables)
        if spare and len(absent) == len(variables):
            raise DataError(
                f"No column of the data names a variable. Its columns: {listing(spare)}."
                f" The network's variables: {listing(absent)}"
            )
        unseen = {target, *(variable.name for variable in variables if variable.hidden)}
        absent = [name for name in absent if name not in unseen]
        spare = [c for c in spare if c != weights_column(weights) and not INDEX_NAME.fullmatch(c)]
        if absent and spare:
            refuse_near_misses(spare, absent)
            warn(
                f"No column was found for {listing(absent)}, and no variable for the columns"
                f" {listing(map(repr, spare))}. If any are the same, rename the column"
            )
        return chunks

    def _rows(self, frame: pd.DataFrame, target: str = "", **options: Any) -> Rows:
        """Encode the columns that are evidence for the target: all but its own."""
        # Match every name first, or one that differs only in case could claim the target's column.
        places = match_columns(frame.columns, self.model.variables)
        shown = [v for v in self.model.variables if v.name in places and v.name != target]
        return encode(frame, shown, unknown=self.unknown, **options)

    def _if_possible(self, rows: Rows, answer: Any, possible: np.ndarray) -> Any:
        if not possible.all():
            raise impossible_row(self.model, rows, possible)
        return answer


def _fill(numbers: np.ndarray, gaps: np.ndarray, guesses: np.ndarray, lacking: Any) -> None:
    """Put into a column's gaps the guesses for its `lacking` rows."""
    if isinstance(lacking, slice):
        np.copyto(numbers, guesses, where=gaps)
    else:
        numbers[gaps] = guesses[gaps[lacking]]


def _own_generator(seed: int, rows: Rows) -> np.random.Generator:
    """Return a chunk's own random numbers, so that no two chunks draw alike."""
    parts = pd.util.hash_pandas_object(rows.index).to_numpy(), *rows.columns.values()
    return np.random.default_rng([seed, *(crc32(own.tobytes()) for own in parts)])


def _column_type(chunks: Chunks, place: int, variable: Variable) -> ColumnType | None:
    """Return the type of a column, unless it is an empty one that only waits for the answers."""
    if not chunks.in_memory:
        own = ColumnType(chunks.dtypes()[to_label(chunks.columns[place])]).lasting
        return None if variable.type and not own.name else own
    column = next(chunks.results(lambda frame: frame.iloc[:, place]))
    plain = column.dtype in (float, object, "str")
    empty = plain and all(variable.find(value) is None for value in column.dropna().head(100))
    return None if empty else ColumnType.of(column)


def impossible_row(model: Solver, rows: Rows, possible: np.ndarray) -> ImpossibleEvidenceError:
    """Return the error that names the first impossible row, and the columns that clash in it."""
    row, count = int(possible.argmin()), int((~possible).sum())
    given = {
        name: column[row] if column.dtype.kind == "f" else rows.variables[name].states[column[row]]
        for name, column in rows.columns.items()
        if not rows.gaps(name)[row]
    }
    others = f" (the first of {count:,})" if count > 1 else ""
    label = row_label(rows.index, row)
    return impossible(Evidence.read(model, given), f"Row {label}{others}: ")


def _target(model: Solver, target: object) -> int:
    if np.iterable(target) and model.lookup.find(target) is None and not isinstance(target, str):
        raise BayesGraphError(
            "Give the data and then one variable's name, as in predict_proba(frame, 'Rain')."
            " For several variables, call it once for each, or fill them jointly with impute"
        )
    return model.lookup.index(target)
