"""Structural EM (Friedman) for tables with gaps, with a Monte Carlo E-step.

Each round fills the gaps with draws from the current network, by blocked Gibbs sampling, and takes
the filled table's counts as the expected ones. It needs no exact inference, so any graph will do.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bayesgraph.data import Rows
from bayesgraph.data.counting import cell_numbers, count_each, estimate_table, shape_of
from bayesgraph.errors import TooLargeError
from bayesgraph.learning.structure.constraints import Constraints
from bayesgraph.learning.structure.pc import PC_PAIR_BYTES, data_tester, pc_stable
from bayesgraph.learning.structure.search_table import Families, Table, rng_for
from bayesgraph.runtime.memory import require_memory
from bayesgraph.runtime.progress import Progress
from bayesgraph.runtime.threads import row_blocks

Step = Callable[[Table, Families], Families]

_ROUNDS, _SWEEPS = 2, 4
_FILLED_ROWS, _MOST_COPIES, _MOST_WEIGHT = 100_000, 10, 1_000_000
Names = tuple[str, ...]
_TIGHT = 0.5  # Cramér's V, squared
_MOST_BLOCK_STATES = 128
_MOST_CELLS = 1 << 22


class Model(NamedTuple):
    """The log table of each (*parents, child), and the columns to draw together."""

    factors: dict[Names, np.ndarray]
    blocks: list[Names]


@dataclass(frozen=True)
class Chain:
    """Rows with their gaps filled in, and the rows in which each column had a gap."""

    rows: Rows
    gaps: dict[str, np.ndarray]


def structural_em(
    table: Table,
    allowed: Constraints,
    improve: Step,
    search: Step,
    rng: np.random.Generator,
    start: Families | None = None,
) -> tuple[Families, Table]:
    """Alternate between filling the gaps and changing the graph. Return it, and the filled rows.

    The quick `improve` serves while the draws settle. The thorough `search` runs after it, and
    once more if it changed the graph.
    """
    families = start or _first_graph(table, allowed)
    copies = min(max(_FILLED_ROWS // table.total, 1), _MOST_COPIES)
    chains = table.parts.map(partial(_chain, copies, min(copies, _MOST_WEIGHT / table.total)))

    def filled() -> Table:
        return Table(chains.map(attrgetter("rows")), table.variables, table.total, gaps=False)

    # The first draws come from each column's own counts, and the next from the rows that show a
    # whole family. After that, the tables are those of the filled rows.
    for model in (_model(table, [()] * table.size), *[_model(table, families)] * _SWEEPS):
        chains = chains.map(partial(gibbs_sweep, model, rng.integers(2**63))).keep()
    steps = [improve] * _ROUNDS + [search] * 2
    with Progress("Filling gaps", len(steps)) as bar:
        for step in steps:
            for _ in range(_SWEEPS):
                model = _model(filled(), families)
                chains = chains.map(partial(gibbs_sweep, model, rng.integers(2**63))).keep()
            before, families = families, step(filled(), families)
            bar.advance()
            if step is search and not table.dag(families).distance(table.dag(before)):
                break
    return families, filled()


def _first_graph(table: Table, allowed: Constraints) -> Families:
    """Gaps filled with no regard to an arc would hide it, so start from what a short PC finds."""
    most = min(allowed.max_parents, max(4, *map(len, allowed.required)))
    few = replace(allowed, max_parents=most)
    try:
        require_memory(PC_PAIR_BYTES * table.size**2, "PC", "Choose fewer columns")
        return pc_stable(data_tester(table, "g-test"), few, 0.001, 2, stopped=lambda _: None)
    except TooLargeError:  # a good start helps the first draws, but is not needed
        return allowed.required


def _chain(copies: float, copies_by_weight: float, rows: Rows) -> Chain:
    """Copy each row, and share its weight out, so that a gap is filled several ways."""
    if rows.weights is None:
        repeats = np.full(rows.size, int(copies))
        weights = None if copies == 1 else np.full(repeats.sum(), 1 / copies)
    else:
        repeats = np.ceil(rows.weights * copies_by_weight).astype(np.intp)
        weights = (rows.weights / repeats).repeat(repeats)
    columns = {name: column.repeat(repeats) for name, column in rows.columns.items()}
    gaps = {name: np.flatnonzero(column < 0) for name, column in columns.items()}
    copied = Rows(rows.variables, columns, weights, range(repeats.sum()))
    return Chain(copied, {name: where for name, where in gaps.items() if len(where)})


def _model(table: Table, families: Families) -> Model:
    """Estimate the tables. A small prior keeps every state within a chain's reach."""
    members = [table.family(parents, child) for child, parents in enumerate(families)]
    tables = table.parts.total(partial(count_each, families=members))
    counts = dict(zip(members, tables, strict=True))
    factors = {
        names: np.log(estimate_table(own, 1 / own.size)).astype(np.float32)
        for names, own in counts.items()
    }
    return Model(factors, tight_blocks(counts))


def tight_blocks(counts: dict[Names, np.ndarray]) -> list[Names]:
    """Group the columns whose arcs leave little to chance, from the counts of each family.

    Drawn one at a time, two such gaps would hold each other at their first values for ever.
    """
    arcs, sizes = [], {family[-1]: table.shape[-1] for family, table in counts.items()}
    for family, table in counts.items():
        for axis, parent in enumerate(family[:-1]):
            pair = table.sum(axis=tuple(set(range(table.ndim - 1)) - {axis}))
            margins = np.outer(pair.sum(axis=1), pair.sum(axis=0)).clip(1e-300)
            if (bond := ((pair**2 / margins).sum() - 1) / max(min(pair.shape) - 1, 1)) > _TIGHT:
                arcs.append((-round(bond, 9), parent, family[-1]))
    blocks: dict[str, Names] = {name: (name,) for name in sizes}
    for _, parent, child in sorted(arcs):
        joined = tuple(sorted({*blocks[parent], *blocks[child]}))
        if len(joined) == 2 or prod(sizes[name] for name in joined) <= _MOST_BLOCK_STATES:
            blocks |= dict.fromkeys(joined, joined)
    return sorted({block for block in blocks.values() if len(block) > 1})


def gibbs_sweep(model: Model, seed: np.integer, chain: Chain) -> Chain:
    """Draw each gap again given the rest of its row, and then each block's gaps together."""
    rng, gaps = rng_for(seed, chain.rows), chain.gaps
    copies = {name: chain.rows.columns[name].copy() for name in gaps}
    rows = replace(chain.rows, columns=chain.rows.columns | copies)
    blankets: dict[str, list[Names]] = {name: [] for name in rows.columns}
    for family in model.factors:
        for name in family:
            blankets[name].append(family)
    for members in [*((name,) for name in gaps), *model.blocks]:
        block = tuple(name for name in members if name in gaps)
        if len(members) == 1:
            where, free = gaps[block[0]], None
        elif len(block) > 1:
            free = np.zeros((len(block), rows.size), bool)
            for marks, name in zip(free, block, strict=True):
                marks[gaps[name]] = True
            where = np.flatnonzero(free.sum(axis=0) > 1)
        else:
            continue
        factors = {family: model.factors[family] for name in block for family in blankets[name]}
        for some in row_blocks(len(where), max(_MOST_CELLS // prod(shape_of(rows, block)), 1)):
            logs = _joint_logs(rows, where[some], block, factors)
            if free is not None:
                _hold_the_known(logs, rows, where[some], block, free)
            drawn = _draw(logs.reshape(-1, logs.shape[-1]), rng)
            each = [drawn] if free is None else np.unravel_index(drawn, logs.shape[:-1])
            for name, states in zip(block, each, strict=True):
                rows.columns[name][where[some]] = states
    return replace(chain, rows=rows)


def _joint_logs(
    rows: Rows, where: np.ndarray, block: Names, factors: dict[Names, np.ndarray]
) -> np.ndarray:
    """Return the log weight of the block's states in some rows, with axes (*block, row)."""
    near = {name: rows.columns[name][where] for name in set().union(*factors).difference(block)}
    rest, shape = Rows(rows.variables, near, None, range(len(where))), shape_of(rows, block)
    logs = np.zeros((*shape, len(where)), np.float32)
    for family, factor in factors.items():
        inside = [family.index(name) for name in block if name in family]
        outside = [axis for axis in range(len(family)) if axis not in inside]
        spread = [size if name in family else 1 for name, size in zip(block, shape, strict=True)]
        cells = cell_numbers(rest, [family[axis] for axis in outside])
        logs += factor.transpose(inside + outside).reshape(*spread, -1).take(cells, axis=-1)
    return logs


def _hold_the_known(
    logs: np.ndarray, rows: Rows, where: np.ndarray, block: Names, free: np.ndarray
) -> None:
    """Rule out every state but the one seen, in each cell that `free` (column, row) leaves out."""
    for axis, name in enumerate(block):
        other = np.arange(logs.shape[axis])[:, None] != rows.columns[name][where]
        np.moveaxis(logs, axis, -2)[..., other & ~free[axis, where]] = -np.inf


def _draw(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a state for each row, from log weights with axes (state, row)."""
    below = np.exp(logs - logs.max(axis=0))
    for state in range(1, len(below)):  # several times quicker than cumsum along this axis
        below[state] += below[state - 1]
    draws = (1 - rng.random(logs.shape[1], np.float32)) * below[-1]
    return (below < draws).sum(axis=0)
