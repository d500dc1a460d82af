"""Improve an elimination order by simulated annealing on its tree of products.

Greedy orders stall well short of the best on wide networks. A move turns (a b) c into (a c) b,
which changes two products and one tensor, and so is judged from those alone (Kalachev, Panteleev
and Yung, 2021). The moves are counted and seeded, so the result is the same on every run.
"""

from collections import Counter
from math import prod

import numpy as np

from bayesgraph.engine.opcodes import FIXED, HEADER, JOINT, OPEN
from bayesgraph.runtime.jit import kernel, routine

_WIDEST = 64  # variables in a tensor
_WARM, _COLD = (
    4.0,
    30.0,
)  # a move that multiplies its products' cost by r has a chance of r ** -this


def annealed(
    windows: np.ndarray, card: np.ndarray, fate: np.ndarray, order: list[int], moves: float
) -> list[int]:
    """Return another order of the same variables, after about so many moves."""
    tensors, factors = _tree(windows.tolist(), fate.tolist(), order)
    first, sizes = len(tensors) - len(factors), card.astype(np.float64)
    scopes, ranks = np.zeros((len(tensors), _WIDEST), np.int32), np.array([*map(len, tensors)])
    for t, own in enumerate(tensors):
        scopes[t, : len(own)] = sorted(own)
    pairs = np.array([(0, 0)] * first + factors, np.int64)
    costs = [0.0] * first + [prod(sizes[[*tensors[a] | tensors[b]]], start=1.0) for a, b in factors]
    sweeps = int(moves / len(tensors)) + 1
    _anneal.sized(30 * moves)(scopes, ranks, pairs, np.array(costs), first, sizes, sweeps)

    # A variable goes at the product that drops it, and a product comes after its factors.
    kept = [set(own[:rank]) for own, rank in zip(scopes.tolist(), ranks.tolist(), strict=True)]
    downwards, backwards = [len(tensors) - 1], []
    while downwards:
        if (t := downwards.pop()) >= first:
            a, b = pairs[t].tolist()
            backwards += sorted((kept[a] | kept[b]) - kept[t])
            downwards += a, b
    return list(dict.fromkeys(backwards[::-1] + order))


def _tree(
    windows: list[int], fate: list[int], order: list[int]
) -> tuple[list[set[int]], list[tuple[int, int]]]:
    """Return bucket elimination's tensors, the inputs first, and the factors of each product."""
    tensors, w = [], 0
    while w < len(windows):
        end = w + HEADER + windows[w + 2]
        if windows[w] < JOINT and (
            own := {v for v in windows[w + HEADER : end] if fate[v] != FIXED}
        ):
            tensors.append(own)
        w = end
    users = Counter(v for own in tensors for v in own)
    turns, factors = {v: turn for turn, v in enumerate(order)}, []
    buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]

    def put(t: int, after: int) -> None:
        later = (turns[v] for v in tensors[t] if turns.get(v, -1) > after)
        buckets[min(later, default=len(order))].append(t)

    for t in range(len(tensors)):
        put(t, -1)
    for turn, bucket in enumerate(buckets):
        if bucket:
            t, *others = sorted(bucket, key=lambda own: len(tensors[own]))
            for other in others:
                users.subtract(tensors[t] & tensors[other])
                both = tensors[t] | tensors[other]
                tensors.append({v for v in both if users[v] > 1 or fate[v] == OPEN})
                factors.append((t, other))
                t = len(tensors) - 1
            put(t, turn)
    return tensors, factors


@kernel()
def _anneal(
    scopes: np.ndarray,
    ranks: np.ndarray,
    pairs: np.ndarray,
    costs: np.ndarray,
    first: int,
    sizes: np.ndarray,
    sweeps: int,
) -> None:
    """Offer each product one move a sweep, in place. The last tensor stays the root.

    Tensor t is over `scopes[t, : ranks[t]]`. From `first` on, it is the product of `pairs[t]`, and
    takes `costs[t]` multiplications.
    """
    marks, scope = np.zeros(len(sizes), np.int64), np.empty(2 * _WIDEST, np.int32)
    stamp, random = 0, 1
    for sweep in range(sweeps):
        coldness = _WARM * (_COLD / _WARM) ** (sweep / sweeps)
        for top in range(first, len(pairs)):
            random = random * 48271 % 2147483647
            i, j = random & 1, random >> 1 & 1
            i ^= pairs[top, i] < first  # an input cannot be taken apart
            inner = pairs[top, i]
            if inner < first:
                continue
            a, b, c = pairs[inner, j], pairs[inner, 1 - j], pairs[top, 1 - i]
            stamp += 2
            lower, upper, rank = _regrouped(scopes, ranks, sizes, a, c, b, top, marks, stamp, scope)
            saving = (costs[top] + costs[inner]) / (lower + upper)
            if rank <= _WIDEST and (saving >= 1.0 or saving**coldness * 2147483647 > random):
                pairs[inner, 1 - j], pairs[top, 1 - i] = c, b
                costs[inner], costs[top], ranks[inner] = lower, upper, rank
                for k in range(rank):
                    scopes[inner, k] = scope[k]


@routine(_nrt=False)
def _regrouped(
    scopes: np.ndarray,
    ranks: np.ndarray,
    sizes: np.ndarray,
    a: int,
    c: int,
    b: int,
    top: int,
    marks: np.ndarray,
    stamp: int,
    scope: np.ndarray,
) -> tuple[float, float, int]:
    """Return the costs of the two products in (a c) b, and the rank of (a c), put in `scope`.

    It keeps what b or `top` has. No variable's mark may have reached `stamp`.
    """
    for t in (b, top):
        for k in range(ranks[t]):
            marks[scopes[t, k]] = stamp
    lower, upper, rank = 1.0, 1.0, 0
    for t in (a, c):
        for k in range(ranks[t]):
            v = scopes[t, k]
            if marks[v] <= stamp:
                lower *= sizes[v]
            if marks[v] == stamp:
                scope[rank], rank, upper = v, rank + 1, upper * sizes[v]
            marks[v] = stamp + 1
    for k in range(ranks[b]):
        if marks[scopes[b, k]] == stamp:
            upper *= sizes[scopes[b, k]]
    return lower, upper, rank
