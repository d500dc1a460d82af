"""Keeping numbers in range, so that possible evidence never underflows and a zero is a true zero.

`bounds[t]` holds two binary exponents: a floor under the non-zero entries of tensor t, and a
ceiling over them. They add up along the plan, at no cost an entry. Only when a product might leave
the range of a float are its factors measured and rescaled, row by row, by exact powers of two.
`shift[row]` is the natural log of all that has been taken out.
"""

from math import frexp, ldexp, log

import numpy as np

from bayesgraph.engine.opcodes import IN_PLACE, OP, SIZE, WORK, A, B
from bayesgraph.engine.planning.tensors import span
from bayesgraph.runtime.jit import routine

FLOOR = -1000
_CEILING = 960  # leaves room for the sum of any tensor that fits in memory
_HEADROOM = 450  # a second try lifts both factors, to use the range above 1 as well


@routine(_nrt=False)
def make_room(
    steps: np.ndarray, s: int, work: np.ndarray, bounds: np.ndarray, shift: np.ndarray
) -> bool:
    """Make step s safe to run, and bound its result. Return False if no scale can hold it."""
    a, b = steps[s, A], steps[s, B]
    for attempt in range(3):
        terms = steps[s, WORK] // steps[s, SIZE]
        bounds[s, 0] = bounds[a, 0] + bounds[b, 0]
        bounds[s, 1] = bounds[a, 1] + bounds[b, 1] + (frexp(terms - 1.0)[1] if terms > 1 else 0)
        if bounds[s, 0] >= FLOOR and bounds[s, 1] <= _CEILING:
            return True
        for t in (a, b):
            if attempt < 2 and steps[t, OP] != IN_PLACE:
                values = work[span(steps, t, len(shift))]
                bounds[t, 0], bounds[t, 1] = _rescale(values, attempt * _HEADROOM, shift)
    return False


@routine(_nrt=False)
def _rescale(values: np.ndarray, exponent: int, shift: np.ndarray) -> tuple[int, int]:
    """Bring each row's largest entry near 2 ** exponent, losing none. Return the new bounds."""
    lanes = len(shift)
    floor, ceiling = exponent, 0
    for lane in range(lanes):
        low, high = np.inf, 0.0
        for i in range(lane, len(values), lanes):
            value = values[np.uint64(i)]
            low, high = min(low, value if value > 0.0 else np.inf), max(high, value)
        if high == 0.0:
            continue
        bottom, top = frexp(low)[1] - 1, frexp(high)[1]
        # Half the change, applied twice: the whole factor may not fit a float.
        half = max(exponent - top, FLOOR - bottom) // 2
        if half < 0 or half > 32:
            factor = ldexp(1.0, half)
            for i in range(lane, len(values), lanes):
                values[np.uint64(i)] = values[np.uint64(i)] * factor * factor
            bottom, top = bottom + 2 * half, top + 2 * half
            shift[lane] -= 2 * half * log(2.0)
        floor, ceiling = min(floor, bottom), max(ceiling, top)
    return floor, ceiling


@routine(_nrt=False)
def centre(logs: np.ndarray, shift: np.ndarray, high: np.ndarray) -> None:
    """Subtract each row's largest logarithm, which keeps the digits for the differences."""
    lanes = len(shift)
    for lane in range(lanes):
        high[lane] = -np.inf
    for start in range(0, len(logs), lanes):
        for lane in range(lanes):
            high[lane] = max(high[lane], logs[np.uint64(start + lane)])
    for lane in range(lanes):
        high[lane] = high[lane] if high[lane] > -np.inf else 0.0
        shift[lane] += high[lane]
    for start in range(0, len(logs), lanes):
        for lane in range(lanes):
            logs[np.uint64(start + lane)] -= high[lane]


@routine(_nrt=False)
def leave_logs(logs: np.ndarray) -> int:
    """Exponentiate centred logarithms in place, and return a floor for the non-zero results."""
    low = 0.0
    for i in range(len(logs)):
        low = min(low, logs[i] if logs[i] > -np.inf else 0.0)
        logs[i] = np.exp(logs[i])
    return int(max(low, 10.0 * FLOOR) / log(2.0)) - 1
