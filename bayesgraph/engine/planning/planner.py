"""Planning a query: prune, search for an order, schedule, and slice until it fits in memory."""

from collections.abc import Sequence
from math import inf

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.opcodes import RANK, SIZE
from bayesgraph.engine.planning.drawing_up import Found, draw_up
from bayesgraph.engine.planning.ordering import LARGEST, RULES
from bayesgraph.engine.planning.prune import prune, request_for
from bayesgraph.engine.plans import Plan, Query
from bayesgraph.errors import TooLargeError
from bayesgraph.runtime.memory import over_budget
from bayesgraph.runtime.settings import format_bytes, limits

# Searching is metered in edges handled, never by the clock, so a plan is the same on every run.
_EDGES_PER_ENTRY = 0.001  # an edge costs as much as 200 to 300 clique entries
_WORTH_TRIES = 3000  # entries for each number in the windows
_MOST_EDGES = 2e6  # under half a second
_HARD = 2e9  # entries, past which the best order is annealed as well
_MOVES_PER_ENTRY, _MOST_MOVES = 0.001, 1e7  # a second or so
_MOST_GAIN = 1000  # more than chance and annealing gain on the plain rules
_WORK_PER_SECOND = 1e9  # a cautious speed, for refusing hopeless queries
_STEP_WORK = 100  # what any step costs, however small
PLANNING_WORK = 500  # about what planning costs for each step, in multiplications

_Tries = tuple[int, int, float, float, float]  # (first, last, bound, patience, most), for `search`
_FIRST_TRY = 0, 1, inf, 0.0, 0.0
_MORE_TRIES = (1, RULES, inf), (RULES, 1000, _MOST_EDGES)


def plan_for(factors: Factors, query: Query) -> Plan:
    """Return the plan for a query, from the cache if it has been asked before."""
    # Pruning reads which tables have zeros, and nothing else of the numbers.
    key = (query, limits.memory, limits.seconds, query.whole or factors.zeros)
    if (plan := factors.plans.get(key)) is None:
        try:
            return factors.plans.add(key, make_plan(factors, query))
        except TooLargeError as error:  # a caller with another way would search anew each time
            factors.plans.add(key, str(error))
            raise
    if isinstance(plan, str):
        raise TooLargeError(plan)
    return plan


def make_plan(factors: Factors, query: Query) -> Plan:
    """Plan a query, or raise `TooLargeError` without having taken the memory."""
    budget = limits.memory / 8 - query.each - query.total
    if budget < 0:
        remedy = "Ask about fewer variables, accept an estimate with net.approximate()"
        raise over_budget(8 * (query.each + query.total), "The answer alone", remedy)
    most_work = min(limits.seconds * _WORK_PER_SECOND, LARGEST)
    plan, found = _drawn(factors, query, _FIRST_TRY, most_work)
    order: Sequence[int] = ()
    if found[0] * query.effort > _WORTH_TRIES * found[3] or found[0] > _HARD:
        plan, found, order = _improved(factors, plan, found, most_work)
    cost, largest, best, _ = found
    if cost > most_work:
        raise _too_large(_table(largest))
    if plan.work + _STEP_WORK * plan.length > most_work:
        raise _too_large(f"{_table(largest)}, and {plan.work:.2g} multiplications")
    if plan.memory <= budget:
        return plan
    return _sliced(factors, plan, order or _order(factors, query, best), budget, most_work)


def _improved(
    factors: Factors, plan: Plan, found: Found, most_work: float
) -> tuple[Plan, Found, Sequence[int]]:
    """Try more orders for a quarter of the predicted run, which they tend to save.

    Return the best plan, and its order if that was annealed.
    """
    query, hopeless = plan.query, min(_MOST_GAIN * most_work, LARGEST)
    for first, last, most in _MORE_TRIES:
        cost, _, _, size = found
        if cost * query.effort <= _WORTH_TRIES * size or (first == RULES and cost > hopeless):
            break
        tries = first, last, cost, query.effort * _EDGES_PER_ENTRY, most
        other = _drawn(factors, query, tries, most_work)
        plan, found = other if other[1][0] < cost else (plan, found)
    cost, _, best, _ = found
    if _HARD < cost < hopeless and not (query.reducible and factors.has_zero.any()):
        order = _annealed(factors, query, best, cost)
        other = _drawn(factors, query, _FIRST_TRY, most_work, order)
        if other[1][0] < cost:
            return *other, order
    return plan, found, ()


def _drawn(
    factors: Factors,
    query: Query,
    tries: _Tries,
    most_cost: float,
    order: Sequence[int] = (),
    sliced: tuple[int, ...] = (),
) -> tuple[Plan, Found]:
    """Return the plan of the best of some tries, each of which begins with `order`."""
    position, request = factors.position, request_for(query, sliced)
    if order := order or query.order:
        position = position.copy()
        position[list(order)] = range(-len(order), 0)
    card, cpts, where, zeros = factors.card, factors.cpts, factors.where, factors.has_zero
    if (kernel := draw_up.loaded) is None:
        size = len(prune(card, cpts, where, zeros, request)[0])
        edges = min(tries[2] * tries[3], _MOST_EDGES) if tries[3] else 0
        kernel = draw_up.sized(len(cpts) + 150 * size + 50 * edges)
    packed, length, memory, work, found = kernel(
        card, cpts, where, zeros, position, request, tries, most_cost, query.keep, bool(query.order)
    )
    return Plan(query, packed, length, memory, work, work, sliced), found


def _order(factors: Factors, query: Query, attempt: int) -> list[int]:
    return _drawn(factors, query, (attempt, attempt + 1, inf, 0.0, 0.0), 0.0)[0].packed.tolist()


def _annealed(factors: Factors, query: Query, attempt: int, cost: float) -> list[int]:
    """Return a try's order, annealed unless a user or a mixture of sums and maxima binds it."""
    from bayesgraph.engine.planning.annealing import annealed

    tables = factors.card, factors.cpts, factors.where, factors.has_zero
    windows, fate, _, _ = prune(*tables, request_for(query))
    order = _order(factors, query, attempt)
    if query.order or len(set(fate[order].tolist())) != 1:
        return order
    return annealed(windows, factors.card, fate, order, min(cost * _MOVES_PER_ENTRY, _MOST_MOVES))


def _sliced(
    factors: Factors, plan: Plan, order: Sequence[int], budget: float, most_work: float
) -> Plan:
    """Slice a plan, which has that order, until its workspace fits the budget."""
    query, card, unsliced = plan.query, factors.card, plan.memory
    # A sum may not move outside a max, so only the outermost kind of variable can be sliced.
    allowed = np.isin(np.arange(len(card)), query.maximised) | (not query.maximised)
    while (v := _heaviest(plan.steps, plan.scopes, card, allowed)) is not None:
        smaller = _drawn(factors, query, _FIRST_TRY, most_work, order, (*plan.sliced, v))[0]
        slices = plan.slices * int(card[v])
        plan = smaller._replace(slices=slices, all_work=smaller.work * slices)
        if (plan.work + _STEP_WORK * plan.length) * slices > most_work:
            break
        if plan.memory <= budget:
            return plan
    remedy = "Observe more variables, accept an estimate with net.approximate() or --approximate"
    raise over_budget(8 * unsliced, "This query is too large to answer exactly: it", remedy)


def rough_cost(factors: Factors) -> float:
    """Return the entries that one quick order would go through, to take out every variable."""
    every = Query((), maximised=tuple(range(len(factors.card))), whole=True)
    return _drawn(factors, every, _FIRST_TRY, 0.0)[1][0]


def _table(entries: float) -> str:
    more = " or more" if entries > LARGEST else ""
    return f"it needs a table of {entries:.3g} entries ({format_bytes(8 * entries)}){more}"


def _heaviest(
    steps: np.ndarray, scopes: np.ndarray, card: np.ndarray, allowed: np.ndarray
) -> int | None:
    """Return the allowed variable whose slicing shrinks the largest tensors most, if any."""
    axes = np.arange(scopes.shape[1]) < steps[:, RANK, None]
    sizes = np.broadcast_to(steps[:, SIZE, None], scopes.shape)[axes]
    weight = np.bincount(scopes[axes], sizes, len(card)) * allowed
    saving = weight * (1 - 1 / card) / np.log2(card + 1)
    return int(saving.argmax()) if saving.any() else None


def _too_large(cause: str) -> TooLargeError:
    return TooLargeError(
        f"This query is too large to answer exactly: {cause}. The limit is {limits.seconds:g} s."
        " Ask about fewer variables, observe more of them, raise the limit with"
        " bg.settings(seconds=3600), or accept an estimate with net.approximate(). The query"
        " command has --seconds and --approximate"
    )
