"""Which tables a query needs: barren nodes and d-separated parts are left out."""

import numpy as np

from bayesgraph.engine.opcodes import FIXED, HEADER, JOINT, MAXIMISED, OPEN, SUMMED
from bayesgraph.engine.plans import Query
from bayesgraph.runtime.jit import routine


def request_for(query: Query, sliced: tuple[int, ...] = ()) -> np.ndarray:
    """Return a query as one array: two numbers, the ends of four lists, and then five lists."""
    asked, observed, columns, cut, maximised, whole = query[:6]
    a = 6 + len(asked)
    b = a + len(observed)
    c = b + len(cut)
    head = whole, columns, a, b, c, c + len(maximised)
    return np.array(head + asked + observed + cut + maximised + sliced, np.int64)


@routine()
def prune(
    card: np.ndarray, cpts: np.ndarray, where: np.ndarray, has_zero: np.ndarray, request: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the windows that matter, each variable's fate and column, and the sliced variables.

    `cpts[where[v] : where[v + 1]]` is the window of v's CPT. A `cut` variable is an observed one
    that has lost its CPT. With `whole`, Z is the probability of the evidence. Without it, the
    results are right, and Z is zero exactly when the evidence is impossible.
    """
    whole, columns, count = request[0], request[1], len(card)
    asked, observed = request[6 : request[2]], request[request[2] : request[3]]
    cut, maximised = request[request[3] : request[4]], request[request[4] : request[5]]
    sliced = request[request[5] :]
    fate = np.empty(count, np.int64)
    column = np.empty(count, np.int64)
    keep = np.zeros(count, np.int64)
    stack = np.empty(len(asked) + len(observed) + len(maximised) + len(cpts), np.int64)
    for v in range(count):
        fate[v] = SUMMED if card[v] > 1 else FIXED
        column[v] = -1
    top = 0
    for v in maximised:
        fate[v] = MAXIMISED if card[v] > 1 else FIXED
        stack[top] = v
        top += 1
    for i in range(len(observed)):
        fate[observed[i]] = FIXED
        column[observed[i]] = i
        stack[top] = observed[i]
        top += 1
    for i in range(len(sliced)):
        column[sliced[i]] = len(observed) + columns + i
    for v in cut:
        keep[v] = -1
    w = 0
    while w < len(asked):
        for v in asked[w + HEADER : w + HEADER + asked[w + 2]]:
            if asked[w] == JOINT and fate[v] != FIXED:
                fate[v] = OPEN
            stack[top] = v
            top += 1
        w += HEADER + asked[w + 2]

    seeds = np.empty(top, np.int64)
    for i in range(top):
        seeds[i] = stack[i]
    _climb(cpts, where, stack, top, keep, has_zero, 0)
    if not whole:
        _drop_separated(cpts, where, asked, fate, keep, np.empty(count + 1, np.int64))
        # What was dropped must still be possible, and only tables with zeros can deny that.
        for i in range(top):
            stack[i] = seeds[i]
        _climb(cpts, where, stack, top, keep, has_zero, 2)

    windows = np.empty(len(asked) + len(cpts), np.int64)
    end = 0
    for v in range(count):
        if keep[v] == 1:
            for i in range(where[v], where[v + 1]):
                windows[end] = cpts[i]
                end += 1
    for i in range(len(asked)):
        windows[end + i] = asked[i]
    return windows[: end + len(asked)], fate, column, sliced


@routine(_nrt=False)
def _climb(
    cpts: np.ndarray,
    where: np.ndarray,
    stack: np.ndarray,
    top: int,
    keep: np.ndarray,
    has_zero: np.ndarray,
    mark: int,
) -> None:
    """Keep the stacked variables and their ancestors, passing through those marked `mark`.

    Mark 0 is unvisited. Mark 2 is d-separated, and is passed only where its table has zeros.
    """
    while top:
        top -= 1
        v = stack[top]
        if keep[v] == mark and (mark == 0 or has_zero[v]):
            keep[v] = 1
            for i in range(where[v] + HEADER, where[v + 1] - 1):
                stack[top] = cpts[i]
                top += 1


@routine(_nrt=False)
def _drop_separated(
    cpts: np.ndarray,
    where: np.ndarray,
    asked: np.ndarray,
    fate: np.ndarray,
    keep: np.ndarray,
    leader: np.ndarray,
) -> None:
    """Mark with 2 each kept CPT that no chain of shared free variables ties to a result."""
    results = len(keep)
    for v in range(results + 1):
        leader[v] = v
    for v in range(results):
        if fate[v] == MAXIMISED:
            leader[v] = results
    w = 0
    while w < len(asked):
        _unite(asked, w, fate, leader, results if asked[w] >= JOINT else -1)
        w += HEADER + asked[w + 2]
    for v in range(results):
        if keep[v] == 1:
            _unite(cpts, where[v], fate, leader, -1)
    for v in range(results):
        if keep[v] == 1 and _unite(cpts, where[v], fate, leader, -1) != results:
            keep[v] = 2


@routine(_nrt=False)
def _unite(windows: np.ndarray, w: int, fate: np.ndarray, leader: np.ndarray, root: int) -> int:
    """Union-find: join `root` and a window's free variables. The highest member leads."""
    for i in range(w + HEADER, w + HEADER + windows[w + 2]):
        v = windows[i]
        if fate[v] != FIXED:
            while leader[v] != v:
                leader[v] = leader[leader[v]]
                v = leader[v]
            if root >= 0:
                leader[min(root, v)] = max(root, v)
            root = max(root, v)
    return root
