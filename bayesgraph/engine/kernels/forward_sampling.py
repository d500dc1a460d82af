"""Forward (ancestral) sampling, and the weighing of its samples, a block of rows at a time.

The uniform number for variable v in row i is output i of v's own SplitMix64 stream. It is computed
from (key, v, i) alone, so no split into blocks or threads can change a sample.
"""

import numpy as np

from bayesgraph.engine.opcodes import HEADER
from bayesgraph.runtime.jit import kernel, routine

LANES = 4  # rows take turns at an entry's sums, so that one need not wait for the last
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@kernel()
def cumulate(
    order: np.ndarray, cpts: np.ndarray, where: np.ndarray, card: np.ndarray, bounds: np.ndarray
) -> None:
    """Turn each row of the tables of `order` into running shares of its total, in place.

    They are int64, in units of 2 ** -53, so that the draws need not be made floats.
    A state of weight zero gets an empty interval, and the last possible state's bound is exactly
    1, so rounding can never draw an impossible state.
    """
    whole = bounds.view(np.int64)
    for v in order:
        start, size = cpts[where[v] + 1], 1
        for i in range(where[v] + HEADER, where[v + 1]):
            size *= card[cpts[i]]
        for row in range(start, start + size, card[v]):
            for i in range(row + 1, row + card[v]):
                bounds[i] += bounds[i - 1]
            total = bounds[row + card[v] - 1]
            for i in range(row, row + card[v]):
                whole[i] = np.ceil((bounds[i] / total if total > 0 else 1.0) * 2.0**53)


@kernel()
def forward_sample(
    order: np.ndarray,
    cpts: np.ndarray,
    where: np.ndarray,
    card: np.ndarray,
    bounds: np.ndarray,
    key: np.uint64,
    first: int,
    states: np.ndarray,
) -> None:
    """Draw the variables of `order` for rows `first` onwards. `states` has axes (variable, row).

    When a variable's turn comes, each of its parents is drawn already or was filled in before.
    """
    rows = states.shape[1]
    at, uniforms = np.empty(rows, np.uint32), np.empty(rows, np.int64)
    for v in order:
        drawn, table = states[v], bounds[cpts[where[v] + 1] :].view(np.int64)
        stream = _mix(key + np.uint64(v) * _GOLDEN) + np.uint64(first) * _GOLDEN
        for i in range(rows):
            stream += _GOLDEN
            uniforms[i] = np.int64(_mix(stream) >> np.uint64(11))
        _locate(cpts, where[v], 1, card, states, at)
        for i in range(rows):
            drawn[i] = at[i]
        # A binary search with no branch, each halving for all the rows at once.
        left = card[v]
        while left > 1:
            half = left >> 1
            below = table[half - 1 :]
            for i in range(rows):
                at[i] += half * (below[at[i]] <= uniforms[i])
            left -= half
        for i in range(rows):
            drawn[i] = at[i] - drawn[i]


@kernel()
def weigh(
    findings: np.ndarray,
    logs: np.ndarray,
    results: np.ndarray,
    card: np.ndarray,
    states: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Weigh each row of `states` by the `findings` windows, and tally it in the `results` windows.

    `sums` is flat, over (entry, lane, 2): the sum of the weights, and of their squares. Weights are
    relative to the heaviest row, whose log weight is returned; -inf means that no row has any.
    """
    rows = states.shape[1]
    at = np.empty(rows, np.uint32)
    weights = np.zeros(rows, np.float64)
    w = 0
    while w < len(findings):
        own, w = logs[findings[w + 1] :], _locate(findings, w, 0, card, states, at)
        for i in range(rows):
            weights[i] += own[at[i]]
    peak = -np.inf
    for i in range(rows):
        peak = max(peak, weights[i])
    if peak == -np.inf:
        return peak
    for i in range(rows):
        weights[i] = np.exp(weights[i] - peak)
    w = 0
    while w < len(results):
        own, w = sums[2 * LANES * results[w + 1] :], _locate(results, w, 0, card, states, at)
        for i in range(rows):
            entry, weight = np.uint64(2 * (LANES * at[i] + (i & (LANES - 1)))), weights[i]
            own[entry] += weight
            own[entry + np.uint64(1)] += weight * weight
    return peak


@routine(_nrt=False)
def _locate(
    windows: np.ndarray, w: int, left: int, card: np.ndarray, states: np.ndarray, at: np.ndarray
) -> int:
    """Set `at` to each row's entry within the window at w, and return where the next one starts.

    Its last variable is taken to be in its first state if `left` is 1.
    """
    end = w + HEADER + windows[w + 2]
    stride = card[windows[end - 1]] if left else 1
    for i in range(len(at)):
        at[i] = 0
    for k in range(end - 1 - left, w + HEADER - 1, -1):
        column, step = states[windows[k]], np.int32(stride)
        for i in range(len(at)):
            at[i] += step * column[i]
        stride *= card[windows[k]]
    return end


@routine(_nrt=False)
def _mix(z: np.uint64) -> np.uint64:
    """SplitMix64's output function. Its products wrap around on purpose."""
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))
