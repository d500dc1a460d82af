"""Mutual information that has no closed form, counted for all the tests in one large sample."""

from collections.abc import Sequence
from math import inf

import numpy as np
from scipy.special import ndtr, xlogy

from bayesgraph.inference.continuous.mixed_sampling import Sampler
from bayesgraph.inference.continuous.pieces import Layout
from bayesgraph.inference.evidence import Evidence
from bayesgraph.runtime.interruption import checkpoint

_ROWS, _BLOCK_CELLS = 1 << 19, 1 << 22
_SHARES = ndtr(np.linspace(-4, 4, 65))  # at whose quantiles a measurement is cut into cells
_LEAST_ENTROPY = 0.05  # bits: a surer variable has too few rows in its other states
_STRONG = 0.3  # of the lesser entropy: the cells would blur a closer tie


def sampled_bits(
    layout: Layout, evidence: Evidence, targets: Sequence[int], tests: Sequence[int]
) -> np.ndarray:
    """Return I(targets; X | evidence) for each test X, or NaN where a sample cannot tell it.

    Chance alone gives a sample some information, and twice as much to each half. So the halves
    show how much to take off.
    """
    sampler, random = Sampler(layout, evidence, _ROWS, [*targets, *tests]), np.random.default_rng(0)
    block = min(_ROWS // 8, 1 << max(_BLOCK_CELLS // len(layout.nodes), 1024).bit_length())
    edges: dict[int, np.ndarray] = {}
    sizes = {v: len(layout.variables[v].states) or len(_SHARES) + 1 for v in (*targets, *tests)}
    shape = [sizes[v] for v in targets]
    tables = [np.zeros((2, np.prod(shape), sizes[v])) for v in tests]
    for turn in range(_ROWS // block):
        checkpoint()
        columns = sampler.draw(block, random, half=turn % 2)
        for v in sizes:
            if layout.variables[v].continuous:
                if v not in edges:
                    edges[v] = np.quantile(columns[v], _SHARES, method="lower")
                columns[v] = edges[v].searchsorted(columns[v])
        cells = np.ravel_multi_index([columns[v] for v in targets], shape)
        for v, table in zip(tests, tables, strict=True):
            own = table[turn % 2]
            own += np.bincount(cells * sizes[v] + columns[v], None, own.size).reshape(own.shape)
    found = np.empty(len(tests))
    for at, (v, table) in enumerate(zip(tests, tables, strict=True)):
        whole = table.sum(axis=0)
        found[at] = max(2 * _bits(whole) - (_bits(table[0]) + _bits(table[1])) / 2, 0.0)
        least = min(_entropy(whole.sum(axis=0)), _entropy(whole.sum(axis=1)))
        most = _STRONG * least if edges.keys() & {v, *targets} else inf
        if least < _LEAST_ENTROPY or found[at] > most:
            found[at] = np.nan
    return found


def _entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-xlogy(shares, shares).sum() / np.log(2))


def _bits(counts: np.ndarray) -> float:
    return _entropy(counts.sum(axis=0)) + _entropy(counts.sum(axis=1)) - _entropy(counts)
