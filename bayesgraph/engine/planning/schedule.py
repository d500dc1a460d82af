"""From an elimination order to a flat list of pairwise contractions, with their places.

The forward pass is bucket elimination, and the backward pass the chain rule. A tensor's gradient
is its consumer's gradient times its partner, so nothing is ever divided. A tensor times its own
gradient is the posterior of its variables, up to a factor.
"""

from typing import NamedTuple

import numpy as np

from bayesgraph.engine.opcodes import (
    COLUMNS,
    CPT,
    EMIT,
    FINISH,
    FIXED,
    GRADIENT,
    HEADER,
    IN_PLACE,
    JOINT,
    MARGINAL,
    MAX,
    MAXIMISED,
    OFFSET,
    ONE,
    OP,
    RANK,
    SIZE,
    SUM,
    WINDOW,
    WORK,
    A,
    B,
)
from bayesgraph.engine.planning.tensors import Tensors, add_product, union_size
from bayesgraph.runtime.jit import routine

POOL = 12  # tensors of one bucket that compete to be multiplied next
ITEM, NEXT = range(2)  # columns of `Draft.lists`

# Columns of `links`, by tensor: the step that consumes it, whether its gradient is needed, that
# gradient, and the list of the result windows that are read from it.
_CONSUMER, _NEEDED, _GRADIENT, _RESULTS = range(4)
LINKS = 4

HOLES = 48  # the gaps (start, size) that are remembered; a bound keeps allocation linear


class Draft(NamedTuple):
    """A plan in the making. The arrays after `windows` are by variable, but for `lists`."""

    tensors: Tensors
    windows: np.ndarray
    fate: np.ndarray
    column: np.ndarray
    wanted: np.ndarray  # the step whose result keeps the variable
    table: np.ndarray  # the tensor that holds its CPT
    lists: np.ndarray  # cells (ITEM, NEXT) of linked lists; cell 0 ends one, and counts the cells


@routine()
def schedule(
    windows: np.ndarray,
    card: np.ndarray,
    column: np.ndarray,
    fate: np.ndarray,
    order: np.ndarray,
    width: int,
    keep: bool,
) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Return (steps, scopes, workspace entries, multiplications). `keep` frees no tensor.

    `width` bounds the rank of a tensor. A JOINT result may not come with other results.
    """
    inputs, results, w = 0, 0, 0
    while w < len(windows):
        inputs += windows[w] < JOINT
        results += windows[w] > JOINT
        w += HEADER + windows[w + 2]
    products = inputs + len(order) + 1
    most = 4 + inputs + products * (3 if results else 1) + 2 * results
    steps, scopes = np.zeros((most, COLUMNS), np.int64), np.empty((most, width), np.int64)
    steps[ONE, OP], steps[ONE, SIZE], steps[ONE, WINDOW] = IN_PLACE, 1, -1
    own = np.zeros((6, len(card)), np.int64)
    wanted, table, turns, users, source, prices = own[0], own[1], own[2], own[3], own[4], own[5]
    lists = np.zeros((products + results + 4, 2), np.int64)
    draft = Draft(Tensors(steps, scopes, card), windows, fate, column, wanted, table, lists)

    heads = np.zeros(len(order) + 1, np.int64)
    fill_buckets(draft, order, turns, users, heads)
    count = empty_buckets(draft, order, turns, users, heads, np.zeros(POOL, np.int64))
    links, first = np.zeros((count, LINKS), np.int64), lists[0, ITEM] + 1
    choose_sources(draft, count, links, source, prices)
    count = add_results(draft, count, links, first)
    steps = steps[:count]
    memory = allocate(steps, np.zeros(count, np.int64), np.zeros((HOLES + 1, 2), np.int64), keep)
    work = 0.0
    for s in range(count):
        work += steps[s, WORK]
    return steps, scopes[:count], memory, work


@routine(_nrt=False)
def push(lists: np.ndarray, head: int, item: int) -> int:
    """Put an item before the linked list at `head`, and return the new head."""
    lists[0, ITEM] += 1
    cell = lists[0, ITEM]
    lists[cell, ITEM], lists[cell, NEXT] = item, head
    return cell


@routine(_nrt=False)
def fill_buckets(
    draft: Draft, order: np.ndarray, turns: np.ndarray, users: np.ndarray, heads: np.ndarray
) -> None:
    """Put each input window w, as the item ~w, in the bucket of its first variable to go.

    `turns[v]` becomes v's bucket, and `users[v]` the number of tensors that hold it. The last
    bucket takes what is left: scalars, and tensors over open variables.
    """
    windows = draft.windows
    for v in range(len(turns)):
        turns[v] = len(order)
    for turn in range(len(order)):
        turns[order[turn]] = turn
    w = 0
    while w < len(windows):
        if windows[w] < JOINT:
            turn = len(order)
            for i in range(w + HEADER, w + HEADER + windows[w + 2]):
                if draft.fate[windows[i]] != FIXED:
                    users[windows[i]] += 1
                    turn = min(turn, turns[windows[i]])
            heads[turn] = push(draft.lists, heads[turn], ~w)
        w += HEADER + windows[w + 2]


@routine(_nrt=False)
def empty_buckets(
    draft: Draft,
    order: np.ndarray,
    turns: np.ndarray,
    users: np.ndarray,
    heads: np.ndarray,
    pool: np.ndarray,
) -> int:
    """Multiply each bucket down to one tensor, and pass it on. Return the number of steps."""
    steps, scopes, _ = draft.tensors
    s = 1
    for turn in range(len(order) + 1):
        going = draft.fate[order[turn]] if turn < len(order) else -1
        if heads[turn] == 0 and going >= 0:
            continue
        cell, held = heads[turn] or push(draft.lists, 0, ONE), 0
        while cell or held > 1:
            if cell and held < POOL:
                pool[held], cell = draft.lists[cell, ITEM], draft.lists[cell, NEXT]
                if pool[held] < 0:
                    _load(draft, ~pool[held], s)
                    pool[held], s = s, s + 1
                held += 1
                if cell or held > 1 or (going < 0 and steps[pool[0], OP] >= SUM):
                    continue
                # A lone tensor still has its variable to lose, and a plan ends in a product.
                pool[1], held = ONE, 2
            i, j = _cheapest_pair(draft, pool, held)
            _eliminate(draft, users, s, pool[i], pool[j], going)
            pool[min(i, j)] = s
            pool[max(i, j)] = pool[held - 1]
            held, s = held - 1, s + 1
        later = len(order)
        for k in range(steps[pool[0], RANK]):
            later = min(later, turns[scopes[pool[0], k]])
        heads[later] = push(draft.lists, heads[later], pool[0])
    steps[s, OP], steps[s, A] = FINISH, pool[0]
    return s + 1


@routine(_nrt=False)
def _load(draft: Draft, w: int, s: int) -> None:
    """Make step s bring in the free part of input window w."""
    (steps, scopes, card), windows = draft.tensors, draft.windows
    rank, size, sliced = 0, 1, False
    end = w + HEADER + windows[w + 2]
    for i in range(w + HEADER, end):
        v = windows[i]
        sliced |= draft.column[v] >= 0
        if draft.fate[v] != FIXED:
            scopes[s, rank] = v
            rank, size = rank + 1, size * card[v]
    steps[s, OP], steps[s, WINDOW], steps[s, RANK], steps[s, SIZE] = windows[w], w, rank, size
    if windows[w] == CPT:
        draft.table[windows[end - 1]] = s
    if windows[w] == CPT and not sliced:
        steps[s, OP], steps[s, OFFSET] = IN_PLACE, windows[w + 1]
    else:
        steps[s, WORK] = size


@routine(_nrt=False)
def _cheapest_pair(draft: Draft, pool: np.ndarray, held: int) -> tuple[int, int]:
    """Return the places of the smallest tensor, and of the partner that it enlarges least."""
    tensors, i = draft.tensors, 0
    for k in range(held):
        if tensors.steps[pool[k], SIZE] < tensors.steps[pool[i], SIZE]:
            i = k
    j, least = -1, 0
    for k in range(held):
        if k != i:
            size = union_size(tensors, pool[k], pool[i])
            if j < 0 or size < least:
                j, least = k, size
    return i, j


@routine(_nrt=False)
def _eliminate(draft: Draft, users: np.ndarray, s: int, a: int, b: int, going: int) -> None:
    """Make step s multiply a and b, and drop each variable of fate `going` that no one else has."""
    steps, scopes, _ = draft.tensors
    for t in (a, b):
        for k in range(steps[t, RANK]):
            v = scopes[t, k]
            users[v] -= 1
            draft.wanted[v] = s if users[v] or draft.fate[v] != going else 0
    add_product(draft.tensors, draft.wanted, s, a, b)
    if going == MAXIMISED:
        steps[s, OP] = MAX
    for k in range(steps[s, RANK]):
        users[scopes[s, k]] += 1


@routine(_nrt=False)
def choose_sources(
    draft: Draft, count: int, links: np.ndarray, source: np.ndarray, prices: np.ndarray
) -> None:
    """List each result under the tensor that it is read from, and mark the gradients needed.

    `source[v]` becomes the tensor that gives v's marginal most cheaply, at `prices[v]`.
    """
    (steps, scopes, _), windows = draft.tensors, draft.windows
    for s in range(1, count - 1):
        if steps[s, OP] >= SUM:
            for t in (steps[s, A], steps[s, B]):
                links[t, _CONSUMER] = s
                # A product's gradient is made anyway, on the way to its factors. An input's is not.
                price = steps[t, SIZE] + (steps[s, WORK] if steps[t, OP] < SUM else 0)
                for k in range(steps[t, RANK]):
                    v = scopes[t, k]
                    if source[v] == ONE or price <= prices[v]:
                        source[v], prices[v] = t, price
    w = 0
    while w < len(windows):
        end = w + HEADER + windows[w + 2]
        if windows[w] == JOINT:
            t = steps[count - 1, A]
            links[t, _RESULTS] = push(draft.lists, links[t, _RESULTS], w)
        elif windows[w] > JOINT:
            v = windows[end - 1]
            t = source[v] if windows[w] == MARGINAL else draft.table[v]
            t = t if steps[t, RANK] else ONE
            links[t, _RESULTS] = push(draft.lists, links[t, _RESULTS], w)
            # Results are normalised, so the gradient of a scalar may be taken as 1.
            while steps[t, RANK] and not links[t, _NEEDED]:
                links[t, _NEEDED] = 1
                t = links[t, _CONSUMER]
        w = end


@routine(_nrt=False)
def add_results(draft: Draft, count: int, links: np.ndarray, first: int) -> int:
    """Add the gradients and results to `count` steps, and return the new number of steps.

    The cells of `lists` from `first` on are the results. They are written last, so that a run
    which loses its range has written nothing.
    """
    (steps, scopes, _), windows, lists = draft.tensors, draft.windows, draft.lists
    s = count
    for t in range(count - 2, -1, -1):
        consumer = links[t, _CONSUMER]
        if links[t, _NEEDED]:
            partner = steps[consumer, A] + steps[consumer, B] - t
            links[t, _GRADIENT] = links[consumer, _GRADIENT]
            if partner != ONE:
                for k in range(steps[t, RANK]):
                    draft.wanted[scopes[t, k]] = s
                add_product(draft.tensors, draft.wanted, s, links[consumer, _GRADIENT], partner)
                links[t, _GRADIENT], s = s, s + 1
        cell = links[t, _RESULTS]
        while cell:
            w, later = lists[cell, ITEM], lists[cell, NEXT]
            lists[cell, NEXT] = t  # the list is spent, so the cell now names the tensor to write
            if windows[w] != JOINT:
                for i in range(w + HEADER, w + HEADER + windows[w + 2]):
                    draft.wanted[windows[i]] = s
                factor = ONE if windows[w] == GRADIENT else t
                add_product(draft.tensors, draft.wanted, s, factor, links[t, _GRADIENT])
                lists[cell, NEXT], s = s, s + 1
            cell = later
    for cell in range(first, lists[0, ITEM] + 1):
        steps[s, OP], steps[s, WINDOW], steps[s, A] = EMIT, lists[cell, ITEM], lists[cell, NEXT]
        steps[s, WORK] = steps[lists[cell, NEXT], SIZE]
        s += 1
    return s


@routine(_nrt=False)
def allocate(steps: np.ndarray, last_use: np.ndarray, holes: np.ndarray, keep: bool) -> int:
    """Put each tensor in the room of those no longer needed, by best fit. Return the entries."""
    for s in range(len(steps)):
        last_use[steps[s, A]] = last_use[steps[s, B]] = s
    end, count, peak = 0, 0, 1
    for s in range(len(steps)):
        size = steps[s, SIZE]
        if size and steps[s, OP] != IN_PLACE:
            fit = -1
            for h in range(count):
                if holes[h, 1] >= size and (fit < 0 or holes[h, 1] < holes[fit, 1]):
                    fit = h
            if fit < 0:
                steps[s, OFFSET], end = end, end + size
                peak = max(peak, end)
            else:
                steps[s, OFFSET] = holes[fit, 0]
                holes[fit, 0], holes[fit, 1] = holes[fit, 0] + size, holes[fit, 1] - size
        for t in (steps[s, A], steps[s, B]):
            if not keep and last_use[t] == s and steps[t, OP] != IN_PLACE:
                count, end = _release(holes, count, end, steps[t, OFFSET], steps[t, SIZE])
    return peak


@routine(_nrt=False)
def _release(holes: np.ndarray, count: int, end: int, start: int, size: int) -> tuple[int, int]:
    """Add a hole (start, size), merged with its neighbours. Return the new (count, end)."""
    kept, smallest = 0, 0
    for h in range(count):
        if holes[h, 0] + holes[h, 1] == start or holes[h, 0] == start + size:
            start, size = min(start, holes[h, 0]), size + holes[h, 1]
        elif holes[h, 1]:
            holes[kept, 0], holes[kept, 1] = holes[h, 0], holes[h, 1]
            if holes[kept, 1] < holes[smallest, 1]:
                smallest = kept
            kept += 1
    if start + size == end:
        return kept, start
    place = kept if kept < HOLES else smallest
    if place == kept or holes[place, 1] < size:
        holes[place, 0], holes[place, 1] = start, size
    return max(kept, place + 1), end
