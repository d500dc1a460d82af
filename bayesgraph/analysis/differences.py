"""The derivative of a function that can only be called, by finite differences."""

from collections.abc import Callable
from math import inf, isfinite, log2, nan, ulp

ROUNDING = 1e-15
_ROUNDS = 10
_FACTOR = 32
_TINY = 1e-7


def derivative(function: Callable[[float], float], at: float, now: float, size: float) -> float:
    """Return the slope at `at`, where the function is `now`; or NaN if it has none.

    The function gives NaN outside its domain. The step starts as a share of `size`. It shrinks
    while the function bends, and grows while rounding hides the slope, as for a very rare cause
    beside a common one.
    """
    step = max(2.0 ** (round(log2(size)) - 12), ulp(at))
    best, least, first, way = nan, inf, nan, 0
    for _ in range(_ROUNDS):
        if step < ulp(at):
            return nan
        slope, bend, blur = _one_sided(function, at, now, step)
        if not isfinite(slope):
            slope, bend, blur = _one_sided(function, at, now, -step)
        if way > 0 and not bend + blur < least:
            return best
        best, least = 0.0 if abs(slope) <= blur else slope, bend + blur
        first = first if isfinite(first) else least
        turn = 1 if bend <= blur else -1
        far = turn > 0 and step * _FACTOR > max(abs(at), 1) / 4
        if least <= ROUNDING**0.5 * abs(slope) or turn == -way or far:
            return best
        step, way = step * _FACTOR**turn, turn
    return best if way > 0 else 0.0 if least < ROUNDING * first else nan


def secant(
    function: Callable[[float], float], at: float, now: float, size: float, error: float
) -> float:
    """The same for a function that is only within `error`, which small steps would magnify."""
    step = size / 10
    for _ in range(_ROUNDS):
        found = [(x, y) for x in (at - step, at + step) if isfinite(y := function(x))]
        if not found:
            return nan
        (left, low), (right, high) = [*found, (at, now)][:2]
        if abs(high - low) <= max(60 * error, abs(now) / 10):
            break
        step /= 2
    return (high - low) / (right - left)


def tangent(function: Callable[[float], float], at: float, now: float, size: float) -> float:
    """The same from one tiny step each way, or NaN if they disagree, as where it jumps."""
    left, right = ((function(x) - now) / (x - at) for x in (at - size * _TINY, at + size * _TINY))
    return (left + right) / 2 if abs(left - right) <= abs(right) / 20 + 1e-4 * now / size else nan


def _one_sided(
    function: Callable[[float], float], at: float, now: float, step: float
) -> tuple[float, float, float]:
    """Return the slope of the cubic through four points, its bend, and its share of rounding."""
    values = []
    for multiple in 1, 2, 3:
        values.append(function(at + multiple * step))
        if not isfinite(values[-1]):
            return nan, nan, nan
    a, b, c = (value - now for value in values)
    level = 8 * ROUNDING * max(map(abs, (now, *values)))
    return (3 * a - 1.5 * b + c / 3) / step, abs((c - 3 * b + 3 * a) / step), level / abs(step)
