"""Sum a product of tables and weights over all but some variables, without normalising it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from math import log, prod
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.planning.planner import plan_for
from bayesgraph.engine.plans import Query, joint_window, weights_window
from bayesgraph.engine.run import run
from bayesgraph.runtime.progress import Progress
from bayesgraph.runtime.threads import row_blocks

_FAINT = 1e-280  # a smaller share of a sum may have lost digits
_BLOCK_ENTRIES = 1 << 22


class Potential(NamedTuple):
    """`values` has an axis for each variable in `scope`."""

    scope: tuple[int, ...]
    values: np.ndarray


class Sums(NamedTuple):
    """The numbers `values * exp(shift)`. The shift is one number, unless no one scale holds all."""

    values: np.ndarray
    shift: Any


class Summer:
    """Sums over variables with these state counts. Those of one shape share a plan."""

    def __init__(self, sizes: Mapping[int, int]) -> None:
        self._sizes, self._known = sizes, dict[Any, Factors]()

    def __call__(
        self, tables: Sequence[Potential], weights: Sequence[Potential], kept: Sequence[int]
    ) -> Sums:
        """Return an array with axes `kept`. A value of 0 is a true zero.

        `tables` are conditional on all but their last variable, and come parents first. A variable
        with none must be kept. `weights` are logs.
        """
        owners = [own.scope[-1] for own in tables]
        bare = [v for v in kept if v not in set(owners)]
        tables = [*(Potential((v,), np.ones(self._sizes[v])) for v in bare), *tables]
        peaks = [float(own.values.max()) for own in weights]
        shape = [self._sizes[v] for v in kept]
        if -np.inf in peaks or not tables:
            return Sums(np.full(shape, float(-np.inf not in peaks)), np.nan_to_num(sum(peaks)))
        number = {v: at for at, v in enumerate([*bare, *owners])}.__getitem__
        factors = self._factors([tuple(map(number, own.scope)) for own in tables], tables)
        pairs = [pair for pair in zip(weights, peaks, strict=True) if pair[0].scope]
        parts = [(own.values - peak).ravel() for own, peak in pairs]
        scopes = [[*map(number, own.scope)] for own, _ in pairs]
        bases = accumulate(map(len, parts), initial=0)
        windows = tuple(chain.from_iterable(map(weights_window, bases, scopes)))
        logs, open_ = np.concatenate([np.empty(0), *parts])[:, None], tuple(map(number, kept))
        query = Query(windows + joint_window(0, open_), whole=True, each=prod(shape))
        found = run(factors, plan_for(factors, query), np.empty((0, 1), np.int32), logs)
        (mass, shift), values = found.first, found.results
        least = log(2) * factors.floors.sum() - np.log(factors.card[: len(bare)]).sum()
        least += sum(own.min(where=own > -np.inf, initial=0.0) for own in parts)
        lost: Any = np.flatnonzero(values < _FAINT) if mass and least < log(_FAINT) else ()
        values *= mass
        shifts: Any = shift + sum(peaks) if mass else 0.0
        if len(lost):
            shifts = np.full(shape, shifts)
            exact = _each(factors, Query(windows, open_, whole=True), logs, lost) + sum(peaks)
            values[lost], shifts.flat[lost] = exact > -np.inf, np.where(exact > -np.inf, exact, 0)
        return Sums(values.reshape(shape), shifts)

    def _factors(self, families: list[tuple[int, ...]], tables: Sequence[Potential]) -> Factors:
        arrays = [own.values for own in tables]
        key = tuple(families), tuple(own.shape[-1] for own in arrays)
        if key in self._known:
            return self._known[key].with_tables(arrays)
        return self._known.setdefault(key, Factors(families, arrays, np.arange(len(arrays))))


def _each(factors: Factors, query: Query, logs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the log of the sum at some cells of the observed variables. It never underflows."""
    plan, found = plan_for(factors, query), np.empty(len(cells))
    shape = factors.card[list(query.observed)]
    with Progress("Computing", len(cells)) as bar:
        for block in row_blocks(len(cells), 1 + _BLOCK_ENTRIES // (len(logs) + len(shape))):
            codes = np.array(np.unravel_index(cells[block], shape), np.int32)
            found[block] = run(factors, plan, codes, logs.repeat(codes.shape[1], 1)).log_z
            bar.advance(codes.shape[1])
    return found
