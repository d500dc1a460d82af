"""The Kalman filter and smoother, in square roots and with no inverse, so a variance may be 0.

Each slot's value is `row[-1] + row[:-1] @ e`, where e is a vector of independent standard normals.
A finding, and the end of a step, each change the meaning of e by a *move*:

    e = shift * a + (I - gain * outer(a, a)) @ new e

A finding's move is Potter's update. Those at the end of a step are Householder reflections, which
leave the carried slots with only the first entries of e. The smoother undoes the moves on the mean
and the covariance of e, which are all of the order of 1, whatever the units of the data.
"""

from math import log, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u  # unsigned indices spare the test for a negative one

from bayesgraph.dynamic.panel import WEIGHED
from bayesgraph.runtime.jit import kernel, routine

_FAST = {"fastmath": {"reassoc", "contract"}}
_SAME = 1e-9  # values this close, relatively, are equal to one with no variance


class Lines(NamedTuple):
    """At step t, member j is `centres[j, t]`, plus its slopes times their slots, plus noise.

    Its slopes are `slopes[starts[j] : starts[j + 1], t]`, and `parents` holds their slots. If it is
    weighed, its centre is less its value. `own[j]` is its slot, and its noise's entry of e.
    """

    orders: np.ndarray
    ages: np.ndarray
    roles: np.ndarray
    centres: np.ndarray
    sds: np.ndarray
    sizes: np.ndarray  # of the values that are weighed, for a sense of their rounding
    starts: np.ndarray
    parents: np.ndarray
    slopes: np.ndarray
    own: np.ndarray


@kernel(_nrt=False, **_FAST)
def filter_steps(
    lines: Lines, rows: np.ndarray, carried: np.ndarray, shown: np.ndarray, moves: np.ndarray,
    seen: np.ndarray, logs: np.ndarray, spare: np.ndarray,
) -> None:  # fmt: skip
    """Take `rows` (slot, e + 1) through the steps. Slot i becomes what `carried[i]` was.

    Out: `moves` (step, move, e + 2), each `a` and then its gain and shift, which start as zeros;
    `seen` (step, shown slot, e + 1); and `logs` (step). `spare` has room for a number a slot.
    """
    orders, ages, roles, centres, sds, sizes, starts, parents, slopes, own = lines
    n, members = rows.shape[1] - 1, len(own)
    for t in range(len(ages)):
        logs[t], findings = 0.0, 0
        for turn in range(members):
            j = orders[ages[t], turn]
            role, sd = roles[j, t], sds[j, t]
            if own[j] >= 0:
                for i in range(n + 1):
                    rows[own[j], i] = 0.0
            if role < 0 and role != WEIGHED:
                continue
            line = rows[own[j]] if role >= 0 else moves[t, findings]
            line[n] = centres[j, t]
            for link in range(starts[j], starts[j + 1]):
                _add(line, slopes[link, t], rows[parents[link]], 0, n + 1)
            if role >= 0:
                line[own[j]] = sd
                continue
            a, findings = line, findings + 1
            miss, total = -a[n], sqrt(_dot(a, a, 0, n) + sd * sd)
            if sd == 0 and total <= 1e-3 * _SAME * sizes[j, t]:
                logs[t], a[n] = logs[t] if abs(miss) <= _SAME * sizes[j, t] else -np.inf, 0.0
                continue
            a[n], a[n + 1] = 1 / (total * (total + sd)), miss / total / total
            logs[t] -= 0.5 * (miss * a[n + 1] + log(2 * pi)) + log(total)
            _move_rows(rows, 0, len(rows), a, 0, n, spare)
        for at in range(len(shown)):
            for i in range(n + 1):
                seen[t, at, i] = rows[shown[at], i]
        for at in range(len(carried)):
            for i in range(n + 1):
                rows[at, i] = rows[carried[at], i]
        for at in range(len(carried)):
            a, end = moves[t, moves.shape[1] - len(carried) + at], n
            while end > at + 1 and rows[at, end - 1] == 0.0:
                end -= 1
            length = sqrt(_dot(rows[at], rows[at], at, end))
            if end > at + 1 and length > 1e-150:
                for i in range(at, end):
                    a[i], rows[at, i] = rows[at, i] / length, 0.0
                rows[at, at] = -length if a[at] > 0 else length
                a[at] += 1.0 if a[at] > 0 else -1.0
                a[n] = 1 / abs(a[at])
                _move_rows(rows, at + 1, len(carried), a, at, end, spare)
            for i in range(at + 1, end):
                rows[at, i] = 0.0
        for at in range(len(carried), len(rows)):
            for i in range(n + 1):
                rows[at, i] = 0.0


@routine(_nrt=False, forceinline=True, **_FAST)
def _dot(first: np.ndarray, second: np.ndarray, start: int, end: int) -> float:
    total = 0.0
    for i in range(start, end):
        total += first[u(i)] * second[u(i)]
    return total


@routine(_nrt=False, forceinline=True, **_FAST)
def _dots(
    to: np.ndarray, rows: np.ndarray, first: int, last: int, a: np.ndarray, start: int, end: int
) -> None:
    """Multiply some rows by a vector. Four go at a time, as a short loop is mostly its set-up."""
    for at in range(first, last, 4):
        top = last - 1
        i, j, k, m = u(at), u(min(at + 1, top)), u(min(at + 2, top)), u(min(at + 3, top))
        one, two, three, four = 0.0, 0.0, 0.0, 0.0
        for c in range(start, end):
            own = a[u(c)]
            one, two = one + own * rows[i, u(c)], two + own * rows[j, u(c)]
            three, four = three + own * rows[k, u(c)], four + own * rows[m, u(c)]
        to[i], to[j], to[k], to[m] = one, two, three, four


@routine(_nrt=False, forceinline=True, **_FAST)
def _add(to: np.ndarray, times: float, line: np.ndarray, start: int, end: int) -> None:
    for i in range(start, end if times else start):
        to[u(i)] += times * line[u(i)]


@routine(_nrt=False, forceinline=True, **_FAST)
def _move_rows(
    rows: np.ndarray, first: int, last: int, a: np.ndarray, start: int, end: int, along: np.ndarray
) -> None:
    n = u(rows.shape[1] - 1)
    gain, shift = a[n], a[-1]
    _dots(along, rows, first, last, a, start, end)
    for at in range(first, last):
        row = rows[u(at)]
        row[n] += shift * along[u(at)]
        _add(row, -gain * along[u(at)], a, start, end)


@kernel(_nrt=False, **_FAST)
def smooth_steps(
    moves: np.ndarray, seen: np.ndarray, findings: int, state: np.ndarray, means: np.ndarray,
    covariances: np.ndarray,
) -> None:  # fmt: skip
    """Undo the moves. `state` (e + 2, e) holds e's covariance, its mean, and a spare line.

    Out: the `means` (step, shown slot) and `covariances` (step, shown slot, shown slot).
    """
    n = state.shape[1]
    carried, mean, spare = moves.shape[1] - findings, state[n], state[n + 1]
    for t in range(len(moves) - 1, -1, -1):
        for i in range(carried, n):
            for j in range(n):
                state[i, j] = state[j, i] = 0.0
            state[i, i], mean[i] = 1.0, 0.0
        for move in range(moves.shape[1] - 1, findings - 1, -1):
            _undo(moves[t, move], state)
        for at in range(seen.shape[1]):
            means[t, at] = seen[t, at, n] + _dot(seen[t, at], mean, 0, n)
            _dots(spare, state, 0, n, seen[t, at], 0, n)
            _dots(covariances[t, at], seen[t], 0, at + 1, spare, 0, n)
            for other in range(at):
                covariances[t, other, at] = covariances[t, at, other]
        for move in range(findings - 1, -1, -1):
            _undo(moves[t, move], state)


@routine(_nrt=False, forceinline=True, **_FAST)
def _undo(a: np.ndarray, state: np.ndarray) -> None:
    """With H = I - gain * outer(a, a), the covariance C becomes C - gain (a w' + w a')."""
    n = state.shape[1]
    gain, mean, w, start, end = a[n], state[n], state[n + 1], 0, n
    if gain == 0.0:
        return
    while start < end and a[start] == 0.0:
        start += 1
    while start < end and a[end - 1] == 0.0:
        end -= 1
    along = a[n + 1] - gain * _dot(a, mean, start, end)
    _add(mean, along, a, start, end)
    _dots(w, state, 0, n, a, start, end)
    _add(w, -gain * _dot(a, w, start, end) / 2, a, start, end)
    for i in range(n):
        row, first, second = state[u(i)], gain * a[u(i)], gain * w[u(i)]
        for j in range(n):
            row[u(j)] -= first * w[u(j)] + second * a[u(j)]
