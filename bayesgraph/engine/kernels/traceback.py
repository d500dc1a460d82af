"""Reading assignments off a finished forward pass: the best one, or exact random draws."""

from math import exp

import numpy as np

from bayesgraph.engine.kernels.axes import MOST_AXES, advance, put_axis
from bayesgraph.engine.opcodes import IN_PLACE, MAX, OP, RANK, SUM, A, B
from bayesgraph.engine.planning.tensors import Tensors, span, stride
from bayesgraph.runtime.jit import kernel, routine


@kernel()
def trace_back(
    steps: np.ndarray,
    scopes: np.ndarray,
    card: np.ndarray,
    theta: np.ndarray,
    in_logs: bool,
    work: np.ndarray,
    lanes: int,
    place: np.ndarray,
    uniforms: np.ndarray,
    states: np.ndarray,
) -> None:
    """Undo the eliminations, last first, choosing states for what each step dropped.

    `work` holds every tensor of the plan. `states[place[v], i]` receives the state of v in
    assignment i. With no `uniforms`, the MAX steps give the best assignment for each lane. With
    `uniforms` shaped like `states`, the SUM steps give a draw for each lane, or independent draws
    from the only one.
    """
    sampling, tensors = len(uniforms) > 0, Tensors(steps, scopes, card)
    axes = np.empty((MOST_AXES, 5), np.int64)
    dropped = np.empty(MOST_AXES, np.int64)
    known = np.empty((2, states.shape[1]), np.int64)
    for s in range(len(steps) - 1, 0, -1):
        if steps[s, OP] != (SUM if sampling else MAX):
            continue
        a, b = steps[s, A], steps[s, B]
        a_lanes = 1 if steps[a, OP] == IN_PLACE else lanes
        b_lanes = 1 if steps[b, OP] == IN_PLACE else lanes
        for i in range(states.shape[1]):
            known[0, i], known[1, i] = i * (a_lanes > 1), i * (b_lanes > 1)
        count, terms = 0, 1
        for t in (a, b):
            for v in scopes[t, : steps[t, RANK]]:
                in_a = stride(tensors, a, v) * a_lanes
                in_b = stride(tensors, b, v) * b_lanes
                if t == b and in_a:
                    continue
                if stride(tensors, s, v):
                    for i in range(states.shape[1]):
                        known[0, i] += in_a * states[place[v], i]
                        known[1, i] += in_b * states[place[v], i]
                else:
                    dropped[count] = v
                    count = put_axis(axes, count, card[v], in_a, in_b, terms)
                    terms *= card[v]
        if count == 0:
            continue
        x = (theta if steps[a, OP] == IN_PLACE else work)[span(steps, a, lanes)]
        y = (theta if steps[b, OP] == IN_PLACE else work)[span(steps, b, lanes)]
        weights = np.empty(terms, np.float64)
        for i in range(states.shape[1]):
            choice = _weigh(x, y, known[0, i], known[1, i], in_logs, axes, count, weights)
            if sampling:
                choice = _draw(weights, choice, in_logs, uniforms[place[dropped[0]], i])
            for v in dropped[:count]:
                states[place[v], i] = choice % card[v]
                choice //= card[v]


@routine(_nrt=False)
def _weigh(
    x: np.ndarray,
    y: np.ndarray,
    a: int,
    b: int,
    in_logs: bool,
    axes: np.ndarray,
    count: int,
    weights: np.ndarray,
) -> int:
    """Fill `weights` with the terms of one entry of a product, and return the first largest."""
    more, c, best = True, 0, 0
    while more:
        weights[c] = x[a] + y[b] if in_logs else x[a] * y[b]
        if weights[c] > weights[best]:
            best = c
        more, a, b, c = advance(axes, count, a, b, c)
    return best


@routine(_nrt=False)
def _draw(weights: np.ndarray, best: int, in_logs: bool, uniform: float) -> int:
    """Invert the cumulative weights. A weight of zero is never drawn."""
    peak, total = weights[best], 0.0
    for k in range(len(weights)):
        total += exp(weights[k] - peak) if in_logs else weights[k]
        weights[k] = total
    for k in range(len(weights)):
        if weights[k] > uniform * total:
            return k
    return best
