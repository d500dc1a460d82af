"""How sure each arc is: learn again from rows drawn with replacement (Friedman's bootstrap)."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesgraph.data import Rows, deferred_pandas as pd
from bayesgraph.learning.structure.methods import Job
from bayesgraph.learning.structure.search_table import Table, rng_for
from bayesgraph.runtime.arguments import whole
from bayesgraph.runtime.progress import Progress

RESAMPLES = 100


def arc_confidence(data: Any, resamples: int = RESAMPLES, **options: Any) -> pd.DataFrame:
    """Return how often each pair of columns is joined, over `resamples` bootstrap samples.

    `options` are those of `learn_structure`. There is a row for each pair that was ever joined,
    surest first. `confidence` is the share of samples that join the pair. `direction` is the share
    of those that point from `parent` to `child`, where an edge that the sample cannot direct counts
    half: so 0.5 is undecided, and 1 is sure.

    >>> data = {"Rain": ["no", "no", "yes"] * 30, "Wet": ["dry", "damp", "wet"] * 30}
    >>> bg.arc_confidence(data, resamples=10)
      parent child  confidence  direction
    0   Rain   Wet         1.0        0.5
    """
    return resample(Job.of(data, **options), resamples)


def resample(job: Job, resamples: int) -> pd.DataFrame:
    """Return `arc_confidence` for data that is already read."""
    resamples = whole("resamples", resamples)
    table, rng = job.table, np.random.default_rng(job.seed)
    halves: Counter[tuple[str, str]] = Counter()
    with Progress("Resampling", resamples) as bar:
        for _ in range(resamples):
            parts = table.parts.map(partial(_resampled, rng.integers(2**63)))
            sample = Table(parts, table.variables, table.total, table.gaps)
            found = job.cpdag(job.learn(sample, rng))
            halves.update(found.directed * 2 + found.undirected)
            halves.update(pair[::-1] for pair in found.undirected)
            bar.advance()
    rows = [
        (a, b, (count + halves[b, a]) / (2 * resamples), count / (count + halves[b, a]))
        for (a, b), count in halves.items()
        if (count, b) > (halves[b, a], a)
    ]
    rows.sort(key=lambda row: (-row[2], -row[3], row[:2]))
    found = pd.DataFrame(rows, columns=["parent", "child", "confidence", "direction"])
    measured = [name for name, variable in table.variables.items() if variable.continuous]
    found.attrs = {"nodes": list(table.variables), "measured": measured}  # for `consensus`
    return found


def _resampled(seed: np.integer, rows: Rows) -> Rows:
    """Draw as many rows as there are. A weight stands for so many rows."""
    rng = rng_for(seed, rows)
    if rows.weights is None or not rows.size:
        return rows.take(np.sort(rng.integers(rows.size or 1, size=rows.size)))
    draws = max(round(rows.total), 1)
    counts = rng.multinomial(draws, rows.weights / rows.total)
    return replace(rows, weights=counts * (rows.total / draws)).take(counts > 0)
