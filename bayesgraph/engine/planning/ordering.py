"""The search for an elimination order: greedy min-fill and its kin, tried many times.

A node's fill is the weight of the edges that its elimination would add. Mending it locally makes
a whole elimination near linear in the size of the triangulated graph, hubs included.
"""

from math import log2
from typing import NamedTuple

import numpy as np

from bayesgraph.engine.opcodes import FIXED, HEADER, JOINT, OPEN
from bayesgraph.runtime.jit import routine

LARGEST = 2.0**60  # a clique past this ends a try: no machine could hold it

# The rules that tries take in turn. The first round is plain; later ones are randomised.
_WEIGHTED_FILL, _MEAN_FILL, _MIN_SIZE, _MIN_FILL, _SWEEP = range(5)
RULES = 5

# Columns of `node`. A ring is a node's neighbours; BITS is log2 of its clique, in fixed point.
VARIABLE, FATE, WEIGHT, OWN_BITS, NOISE = range(5)
HEAD, DEGREE, RING_WEIGHT, BITS, FILL, GONE, STALE = range(5, 12)
UNIT = 1 << 20


class Graph(NamedTuple):
    """An undirected graph that keeps each node's fill up to date as edges come and nodes go."""

    node: np.ndarray
    link: np.ndarray  # cells (neighbour, next) of linked lists; 0 ends one, and is the next free
    seen: np.ndarray  # a hash set of the edges
    stale: np.ndarray  # a count, and then the nodes whose score has changed


@routine()
def search(
    windows: np.ndarray,
    card: np.ndarray,
    fate: np.ndarray,
    position: np.ndarray,
    first: int,
    last: int,
    bound: float,
    patience: float,
    most: float,
) -> tuple[np.ndarray, float, float, int, int]:
    """Return the best order of tries `first` to `last`: (order, cost, largest clique, rank, try).

    The cost is the sum of the clique sizes; it is infinite if no try beat `bound`. Trying stops
    once the edges handled pass `most`, or `patience` times the best cost. `position` is each
    variable's topological rank. Those with a negative one go first, lowest first.
    """
    local = np.zeros(len(card), np.int64)
    node = np.empty((min(len(card), len(windows)), STALE + 1), np.int64)
    count, room = _number_nodes(windows, card, fate, local, node)
    node, stale = node[:count], np.empty(count + 1, np.int64)
    graph = Graph(node, np.empty((room, 2), np.int64), np.empty(2 * room, np.int64), stale)
    tree, score = np.empty(2 * count + 2, np.int64), np.empty(count, np.float64)
    order, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    best = (order[:0], np.inf, np.inf, count, first)
    spent, attempt = 0, first
    while attempt == first or (attempt < last and spent < min(most, patience * bound)):
        rule = attempt if attempt <= _SWEEP else attempt % _SWEEP
        _weigh_nodes(node, card, position, rule, attempt)
        moralise(graph, windows, fate, local)
        done, cost, largest, rank = _greedy(graph, tree, score, order, rule, bound)
        spent += graph.link[0, 0] + count
        if is_full(graph):  # repeat the try, with more room for its fill
            room *= 4
            graph = Graph(node, np.empty((room, 2), np.int64), np.empty(2 * room, np.int64), stale)
            continue
        if cost < bound:
            best, bound = (order[:done], cost, largest, rank, attempt), cost
            order, spare = spare, order
        attempt += 1
    return best


@routine(_nrt=False)
def _number_nodes(
    windows: np.ndarray, card: np.ndarray, fate: np.ndarray, local: np.ndarray, node: np.ndarray
) -> tuple[int, int]:
    """Give each free variable a node. Return their number, and a power of two for the links."""
    count, pairs, room, w = 0, 0, 64, 0
    while w < len(windows):
        for i in range(w + HEADER, w + HEADER + windows[w + 2]):
            v = windows[i]
            if fate[v] != FIXED and local[v] == 0:
                node[count, VARIABLE], node[count, FATE] = v, fate[v]
                node[count, OWN_BITS] = int(log2(card[v]) * UNIT)
                count += 1
                local[v] = count
            pairs += windows[w + 2] - 1
        w += HEADER + windows[w + 2]
    while room < 2 * pairs:
        room *= 2
    return count, room


@routine(_nrt=False)
def _weigh_nodes(
    node: np.ndarray, card: np.ndarray, position: np.ndarray, rule: int, attempt: int
) -> None:
    """Give each node its weight, and its seeded noise, for this try."""
    random = 48271 * (attempt + 1) * 7919 % 2147483647
    spread = 0 if attempt <= _SWEEP else UNIT >> (attempt // _SWEEP % 3)
    for i in range(len(node)):
        v = node[i, VARIABLE]
        random = random * 48271 % 2147483647
        node[i, NOISE] = position[v] if rule == _SWEEP or position[v] < 0 else random * spread >> 31
        node[i, WEIGHT] = 1 if rule == _MIN_FILL else card[v]


@routine(_nrt=False)
def _greedy(
    graph: Graph, tree: np.ndarray, score: np.ndarray, order: np.ndarray, rule: int, bound: float
) -> tuple[int, float, float, int]:
    """Eliminate the best-scoring node until none is left. `tree` is a tournament of scores."""
    node, stale = graph.node, graph.stale
    count = len(node)
    done, rank = 0, 1
    cost, largest = 1.0, 1.0
    for fate in range(OPEN + 1):
        left = 0
        for i in range(count):
            left += node[i, FATE] == fate
        if left == 0:
            continue
        for i in range(count):
            score[i] = _score(node, i, rule, fate)
            tree[count + i] = i
            node[i, STALE] = 0
        for i in range(count - 1, 0, -1):
            _play(tree, score, i)
        for _ in range(left):
            stale[0] = 0
            v = tree[1]
            size = 2.0 ** min(node[v, BITS] / UNIT, 1000.0)
            cost, largest, rank = cost + size, max(largest, size), max(rank, node[v, DEGREE] + 1)
            if cost >= bound or size > LARGEST or is_full(graph):
                return done, cost, largest, rank
            if fate != OPEN:
                order[done] = node[v, VARIABLE]
                done += 1
            eliminate(graph, v)
            for k in range(1, stale[0] + 1):
                u = stale[k]
                node[u, STALE] = 0
                score[u] = _score(node, u, rule, fate)
                i = (count + u) >> 1
                while i:
                    _play(tree, score, i)
                    i >>= 1
    return done, cost, largest, rank


@routine(_nrt=False)
def _play(tree: np.ndarray, score: np.ndarray, i: int) -> None:
    left, right = tree[2 * i], tree[2 * i + 1]
    tree[i] = left if score[left] <= score[right] else right


@routine(_nrt=False)
def _score(node: np.ndarray, i: int, rule: int, fate: int) -> float:
    """Lower goes first. A simplicial node adds no edge, so it is always safe to take."""
    if node[i, GONE] or node[i, FATE] != fate:
        return np.inf
    bits, noise = node[i, BITS] / UNIT, node[i, NOISE] / UNIT
    if noise < 0.0:
        return noise - 2.0
    if node[i, FILL] == 0:
        return -1.0 / bits
    if rule == _SWEEP:
        return noise
    if rule == _MIN_SIZE:
        return bits + 3.0 * noise
    fill = node[i, FILL] * (1.0 + noise)
    if rule == _MEAN_FILL:
        fill /= node[i, WEIGHT] * node[i, RING_WEIGHT]
    return fill * (1.0 + 1e-4 * bits)


@routine(_nrt=False)
def moralise(graph: Graph, windows: np.ndarray, fate: np.ndarray, local: np.ndarray) -> None:
    """Start afresh, with a clique for each input's free variables, and one for the open ones.

    `local[v] - 1` is the node of variable v.
    """
    node, link, seen, stale = graph
    for i in range(len(node)):
        for field in range(HEAD, STALE + 1):
            node[i, field] = 0
        node[i, BITS] = node[i, OWN_BITS]
    for i in range(len(seen)):
        seen[i] = 0
    link[0, 0], stale[0] = 1, 0
    w = 0
    while w < len(windows):
        end = w + HEADER + windows[w + 2]
        if windows[w] <= JOINT:
            for i in range(w + HEADER, end):
                for j in range(i + 1, end):
                    u, v = windows[i], windows[j]
                    if fate[u] != FIXED and fate[v] != FIXED:
                        _connect(graph, local[u] - 1, local[v] - 1)
        w = end


@routine(_nrt=False)
def is_full(graph: Graph) -> bool:
    """Whether the pool of links has run out, which spoils the graph."""
    return graph.link[0, 0] >= len(graph.link) - 2


@routine(_nrt=False)
def eliminate(graph: Graph, v: int) -> None:
    """Make v's ring a clique, and take v out of the graph."""
    node, link, _, stale = graph
    e = _live_links(node, link, v)
    while e and node[v, FILL]:
        f = link[e, 1]
        while f:
            _connect(graph, link[e, 0], link[f, 0])
            f = link[f, 1]
        e = link[e, 1]
    e = node[v, HEAD]
    while e:
        u = link[e, 0]
        node[u, RING_WEIGHT] -= node[v, WEIGHT]
        strangers = node[u, RING_WEIGHT] - (node[v, RING_WEIGHT] - node[u, WEIGHT])
        node[u, FILL] -= node[v, WEIGHT] * strangers
        node[u, BITS] -= node[v, OWN_BITS]
        node[u, DEGREE] -= 1
        _touch(node, stale, u)
        e = link[e, 1]
    node[v, GONE] = 1
    _touch(node, stale, v)


@routine(_nrt=False)
def _connect(graph: Graph, a: int, b: int) -> None:
    """Add the edge a-b if it is new, and mend the fill of a, b and their common neighbours."""
    node, link, seen, stale = graph
    slot = _slot(seen, a, b)
    if seen[slot] or is_full(graph):
        return
    seen[slot] = (min(a, b) << 31) + max(a, b)
    if node[a, DEGREE] > node[b, DEGREE]:
        a, b = b, a
    common = 0
    e = _live_links(node, link, a)
    while e:
        c = link[e, 0]
        if seen[_slot(seen, b, c)]:
            common += node[c, WEIGHT]
            node[c, FILL] -= node[a, WEIGHT] * node[b, WEIGHT]
            _touch(node, stale, c)
        e = link[e, 1]
    for _ in range(2):
        node[a, FILL] += node[b, WEIGHT] * (node[a, RING_WEIGHT] - common)
        node[a, RING_WEIGHT] += node[b, WEIGHT]
        node[a, BITS] += node[b, OWN_BITS]
        node[a, DEGREE] += 1
        e = link[0, 0]
        link[e, 0], link[e, 1] = b, node[a, HEAD]
        node[a, HEAD], link[0, 0] = e, e + 1
        a, b = b, a


@routine(_nrt=False)
def _live_links(node: np.ndarray, link: np.ndarray, v: int) -> int:
    """Drop eliminated nodes from v's list, and return its head. Doing so late keeps hubs cheap."""
    link[0, 1] = node[v, HEAD]
    e = 0
    while link[e, 1]:
        if node[link[link[e, 1], 0], GONE]:
            link[e, 1] = link[link[e, 1], 1]
        else:
            e = link[e, 1]
    node[v, HEAD] = link[0, 1]
    return link[0, 1]


@routine(_nrt=False)
def _slot(seen: np.ndarray, a: int, b: int) -> int:
    """Return where the open-addressed set of edges holds a-b, or would."""
    low, high = min(a, b), max(a, b)
    slot = ((low * 2654435761 + high * 2246822519) >> 11) & (len(seen) - 1)
    while seen[slot] and seen[slot] != (low << 31) + high:
        slot = (slot + 1) & (len(seen) - 1)
    return slot


@routine(_nrt=False)
def _touch(node: np.ndarray, stale: np.ndarray, v: int) -> None:
    if not node[v, STALE]:
        node[v, STALE] = 1
        stale[0] += 1
        stale[stale[0]] = v
