"""Running a plan with each number as the sum of two (Dekker 1971), for results that are subtracted.

Two floats hold about 30 digits. The same code runs on two Decimals, uncompiled, for any number.
Nothing is rescaled, so it suits only evidence whose probability is well within a float's range.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.opcodes import (
    CPT,
    EMIT,
    HEADER,
    IN_PLACE,
    LOG_WEIGHTS,
    OFFSET,
    OP,
    RANK,
    SIZE,
    SUM,
    WINDOW,
    A,
    B,
)
from bayesgraph.engine.planning.tensors import Tensors, stride
from bayesgraph.engine.plans import Plan, unpack
from bayesgraph.runtime.jit import kernel, routine
from bayesgraph.runtime.memory import require_memory


def run_in_pairs(
    factors: Factors,
    plan: Plan,
    known: Mapping[int, int],
    logs: np.ndarray,
    convert: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Return one row's results (entry, 2), each up to a factor. Each is over a single variable.

    `convert` turns floats into the numbers to work in. The plan must not be sliced.
    """
    steps, scopes, _, windows = unpack(plan.packed.copy())
    parts, end = [factors.theta], len(factors.theta)
    for s in np.flatnonzero(np.isin(steps[:, OP], (CPT, LOG_WEIGHTS))).tolist():
        kind, base, rank = windows[(w := steps[s, WINDOW]) : w + HEADER]
        scope = windows[w + HEADER : w + HEADER + rank]
        shape = factors.card[scope]
        flat = (factors.theta if kind == CPT else np.exp(logs.ravel()))[base : base + shape.prod()]
        parts.append(flat.reshape(shape)[tuple(known.get(v, slice(None)) for v in scope)].ravel())
        steps[s, OP], steps[s, OFFSET], end = IN_PLACE, end, end + len(parts[-1])
    steps[steps[:, OP] == SUM, OFFSET] += end
    largest = int(steps[:, SIZE].max())
    needed = 16 * (end + plan.memory) + 32 * largest
    require_memory(needed, "Keeping the digits of these differences", "Observe more variables")
    given = convert(np.concatenate(parts))
    store = np.zeros((end + plan.memory, 2), given.dtype)
    store[:end, 0] = given
    run = contract_pairs.python if given.dtype == object else contract_pairs.sized(10 * plan.work)
    run(steps, scopes, factors.card, store, np.empty((2, largest, 2), np.int64))

    results = steps[steps[:, OP] == EMIT]
    results = results[np.argsort(windows[results[:, WINDOW] + 1])]
    sizes, sources = factors.card[windows[results[:, WINDOW] + HEADER]], steps[results[:, A]]
    within = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    return store[sources[:, OFFSET].repeat(sizes) + within * sources[:, RANK].repeat(sizes)]


@routine()
def times(a: Any, a_low: Any, b: Any, b_low: Any) -> tuple[Any, Any]:
    """Return the product of two pairs. Halves of 26 bits multiply without rounding."""
    x, y, product = a * 134217729, b * 134217729, a * b
    x, y = x - (x - a), y - (y - b)
    error = ((x * y - product) + x * (b - y) + (a - x) * y) + (a - x) * (b - y)
    return product, error + (a * b_low + a_low * b)


@kernel()
def contract_pairs(
    steps: np.ndarray, scopes: np.ndarray, card: np.ndarray, store: np.ndarray, places: np.ndarray
) -> None:
    """Run the SUM steps. Every tensor lies in `store` (entry, 2), at its step's offset.

    `places` (2, the largest tensor's size, 2) is scratch. No entry is negative, so the low parts
    stay small without being renormalised.
    """
    tensors, outer, inner = Tensors(steps, scopes, card), places[0], places[1]
    for s in range(len(steps)):
        if steps[s, OP] != SUM:
            continue
        a, b = steps[s, A], steps[s, B]
        if steps[b, SIZE] < steps[a, SIZE]:
            a, b = b, a
        for i in range(steps[s, OFFSET], steps[s, OFFSET] + steps[s, SIZE]):
            store[i, 0], store[i, 1] = 0, 0
        _spread(tensors, a, -1, b, s, outer)
        count = _spread(tensors, b, a, b, s, inner)
        for i in range(steps[a, SIZE]):
            x, x_low = store[steps[a, OFFSET] + i, 0], store[steps[a, OFFSET] + i, 1]
            if x == 0:
                continue
            plain = x == 1 and x_low == 0
            in_b, in_s = steps[b, OFFSET] + outer[i, 0], steps[s, OFFSET] + outer[i, 1]
            for j in range(count):
                source, target = np.uint64(in_b + inner[j, 0]), np.uint64(in_s + inner[j, 1])
                y, low = store[source, 0], store[source, 1]
                if not plain:
                    y, low = times(x, x_low, y, low)
                before = store[target, 0]
                store[target, 0] = total = before + y
                taken = total - before
                store[target, 1] += (before - (total - taken)) + (y - taken) + low


@routine(_nrt=False)
def _spread(tensors: Tensors, t: int, but: int, b: int, s: int, places: np.ndarray) -> int:
    """List the offsets in tensors b and s of each state of t's variables, less those of `but`."""
    places[0, 0], places[0, 1], count = 0, 0, 1
    for k in range(tensors.steps[t, RANK] - 1, -1, -1):
        v = tensors.scopes[t, k]
        if but < 0 or not stride(tensors, but, v):
            in_b, in_s = stride(tensors, b, v), stride(tensors, s, v)
            for i in range(count, count * tensors.card[v]):
                places[i, 0], places[i, 1] = (
                    places[i - count, 0] + in_b,
                    places[i - count, 1] + in_s,
                )
            count *= tensors.card[v]
    return count
