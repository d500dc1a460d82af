"""The kernel that draws up a plan: prune, search for an order, and schedule it."""

import numpy as np

from bayesgraph.engine.opcodes import FIXED
from bayesgraph.engine.planning.ordering import search
from bayesgraph.engine.planning.prune import prune
from bayesgraph.engine.planning.schedule import schedule
from bayesgraph.runtime.jit import kernel

Found = tuple[float, float, int, int]  # the cost, the largest table, the try, the windows' length


@kernel(beside="bayesgraph.engine.run:rehearse")
def draw_up(
    card: np.ndarray,
    cpts: np.ndarray,
    where: np.ndarray,
    has_zero: np.ndarray,
    position: np.ndarray,
    request: np.ndarray,
    tries: tuple[int, int, float, float, float],
    most_cost: float,
    keep: bool,
    in_turn: bool,
) -> tuple[np.ndarray, int, int, float, Found]:
    """Return a `Plan`'s (packed, length, memory, work), and what the search found.

    `request` is for `prune`, and `tries` for `search`. An order that costs over `most_cost` is not
    scheduled, and takes the place of `packed`. With `in_turn`, no variable whose `position` is
    negative goes before its turn. Slicing a variable changes neither what is pruned nor the order.
    """
    windows, fate, column, sliced = prune(card, cpts, where, has_zero, request)
    first, last, bound, patience, most = tries
    order, cost, largest, width, best = search(
        windows, card, fate, position, first, last, bound, patience, most
    )
    found = cost, largest, best, len(windows)
    if cost > most_cost:
        return order, 0, 0, 0.0, found
    # The schedule sums out early all of one fate. So one that must wait gets its own.
    for v in order:
        if in_turn and position[v] < 0:
            fate[v] = FIXED - position[v]
    for v in sliced:
        fate[v] = FIXED
    steps, scopes, memory, work = schedule(windows, card, column, fate, order, width, keep)
    packed = np.empty(3 + steps.size + scopes.size + len(column) + len(windows), np.int64)
    packed[0], packed[1], packed[2] = len(steps), width, len(column)
    end = 3
    for part in (steps.ravel(), scopes.ravel(), column, windows):
        for i in range(len(part)):
            packed[end + i] = part[i]
        end += len(part)
    return packed, len(steps), memory, work, found
