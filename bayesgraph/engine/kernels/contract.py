"""One step of a plan: multiply two tensors, and sum or maximise out what the result lacks."""

from math import exp, log1p
from typing import NamedTuple

import numpy as np

from bayesgraph.engine.kernels.axes import BLOCK, LENGTH, Scratch, advance, is_in, put_axis, unroll
from bayesgraph.engine.opcodes import IN_PLACE, MAX, OP, RANK, WORK, A, B
from bayesgraph.engine.planning.tensors import Tensors, span, stride
from bayesgraph.runtime.jit import routine

_VECTOR = 12  # the shortest run that repays packing
# Sets of axes, for `is_in`.
OWN_TO_A = 1 << 5
OWN_TO_B = 1 << 6
KEPT = 0b11110000
DROPPED = 0b00001110


class Product(NamedTuple):
    """z takes x times y. An operand's lanes are 1 if it has the row axis, and 0 if not."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    x_lanes: int
    y_lanes: int
    maximise: bool


@routine(_nrt=False)
def contract(
    tensors: Tensors,
    s: int,
    theta: np.ndarray,
    work: np.ndarray,
    lanes: int,
    in_logs: bool,
    scratch: Scratch,
) -> None:
    """Run step s by the loop that suits its shape."""
    steps = tensors.steps
    a, b = steps[s, A], steps[s, B]
    if lanes > 1 and steps[a, OP] == IN_PLACE:
        a, b = b, a
    x_lanes, y_lanes = int(steps[a, OP] != IN_PLACE), int(steps[b, OP] != IN_PLACE)
    x = (work if x_lanes else theta)[span(steps, a, lanes)]
    y = (work if y_lanes else theta)[span(steps, b, lanes)]
    z = work[span(steps, s, lanes)]
    nothing = -np.inf if in_logs else 0.0
    for i in range(len(z)):
        z[i] = nothing
    product = Product(x, y, z, x_lanes, y_lanes, steps[s, OP] == MAX)
    count = _list_axes(tensors, s, a, b, scratch.axes)
    if in_logs:
        _in_logs(product, lanes, scratch.axes, count)
    elif lanes > 1:
        _by_lanes(product, lanes, scratch, count)
    elif steps[s, WORK] > 128 and _VECTOR <= _run_length(scratch.axes, count, OWN_TO_A) <= BLOCK:
        _by_panels(product, scratch, count)
    else:
        _by_entries(product, scratch, count)


@routine(_nrt=False)
def _list_axes(tensors: Tensors, s: int, a: int, b: int, axes: np.ndarray) -> int:
    """List B's own axes and then A's, each fastest first, so that A is read once, in order."""
    count = 0
    for t in (b, a):
        for k in range(tensors.steps[t, RANK] - 1, -1, -1):
            v = tensors.scopes[t, k]
            in_a = stride(tensors, a, v)
            if t == a or in_a == 0:
                in_b, in_c = stride(tensors, b, v), stride(tensors, s, v)
                count = put_axis(axes, count, tensors.card[v], in_a, in_b, in_c)
    return count


@routine(_nrt=False)
def _run_length(axes: np.ndarray, count: int, kinds: int) -> int:
    """Return how many entries `unroll` would take from a set of axes."""
    size = 1
    for i in range(count):
        if is_in(axes, i, kinds):
            if size > 1 and size * axes[i, LENGTH] > BLOCK:
                break
            size *= axes[i, LENGTH]
    return size


@routine(_nrt=False)
def _by_entries(product: Product, scratch: Scratch, count: int) -> None:
    """The plain loop, for small steps and for those with no long run."""
    (x, y, z, _, _, maximise), (axes, tables, _) = product, scratch
    kept, dropped = tables[0], tables[1]
    n_kept = unroll(axes, count, KEPT, BLOCK, kept)
    n_dropped = unroll(axes, count, DROPPED, BLOCK, dropped)
    more, a, b, c = True, 0, 0, 0
    while more:
        if maximise or n_dropped < min(n_kept, 4):
            for k in range(n_dropped):
                at_a, at_b = a + dropped[0, k], b + dropped[1, k]
                for j in range(n_kept):
                    at_c, term = np.uint64(c + kept[2, j]), _term(x, y, at_a, at_b, kept, j)
                    z[at_c] = max(z[at_c], term) if maximise else z[at_c] + term
        else:
            for j in range(n_kept):
                z[c + kept[2, j]] += _dot(x, y, a + kept[0, j], b + kept[1, j], dropped, n_dropped)
        more, a, b, c = advance(axes, count, a, b, c)


@routine(_nrt=False, forceinline=True)
def _term(x: np.ndarray, y: np.ndarray, a: int, b: int, table: np.ndarray, k: int) -> float:
    """Unsigned indices spare the test for a negative one."""
    entry = np.uint64(k)
    return x[np.uint64(a + table[0, entry])] * y[np.uint64(b + table[1, entry])]


@routine(_nrt=False, forceinline=True)
def _dot(x: np.ndarray, y: np.ndarray, a: int, b: int, table: np.ndarray, size: int) -> float:
    """Two running sums, so that an addition need not wait for the one before."""
    even, odd = _term(x, y, a, b, table, size - 1) if size & 1 else 0.0, 0.0
    for k in range(size >> 1):
        even += _term(x, y, a, b, table, 2 * k)
        odd += _term(x, y, a, b, table, 2 * k + 1)
    return even + odd


@routine(_nrt=False)
def _by_panels(product: Product, scratch: Scratch, count: int) -> None:
    """A matrix product that skips B's zeros: pack a run of A, and add multiples of it.

    The run is over A's own axes, which are the innermost of the result.
    """
    (x, y, z, _, _, maximise), (axes, tables, panel) = product, scratch
    run, across, dropped = tables[0], tables[1], tables[2]
    n_run = unroll(axes, count, OWN_TO_A, BLOCK, run)
    n_across = unroll(axes, count, OWN_TO_B, BLOCK, across)
    n_dropped = unroll(axes, count, DROPPED, BLOCK, dropped)
    contiguous = run[0, n_run - 1] == n_run - 1
    more, a, b, c = True, 0, 0, 0
    while more:
        for k in range(n_dropped):
            at_a, at_b = a + dropped[0, k], b + dropped[1, k]
            packed = x[at_a : at_a + n_run] if contiguous else panel[:n_run]
            ready = contiguous
            for j in range(n_across):
                factor = y[np.uint64(at_b + across[1, j])]
                if factor == 0.0:
                    continue
                if not ready:
                    for i in range(n_run):
                        packed[i] = x[np.uint64(at_a + run[0, i])]
                    ready = True
                _add_multiple(z[c + across[2, j] :], packed, factor, maximise)
        more, a, b, c = advance(axes, count, a, b, c)


@routine(_nrt=False, forceinline=True)
def _add_multiple(target: np.ndarray, source: np.ndarray, factor: float, maximise: bool) -> None:
    if maximise:
        for i in range(len(source)):
            target[i] = max(target[i], factor * source[i])
    else:
        for i in range(len(source)):
            target[i] += factor * source[i]


@routine(_nrt=False)
def _by_lanes(product: Product, lanes: int, scratch: Scratch, count: int) -> None:
    """Many rows at once. If only one operand has lanes, it is x."""
    (x, y, z, x_lanes, y_lanes, maximise), (axes, tables, _) = product, scratch
    kept, dropped = tables[0], tables[1]
    n_kept = unroll(axes, count, KEPT, BLOCK, kept)
    n_dropped = unroll(axes, count, DROPPED, BLOCK, dropped)
    more, a, b, c = True, 0, 0, 0
    while more:
        for j in range(n_kept):
            target = z[(c + kept[2, j]) * lanes :]
            for k in range(n_dropped):
                at_a, at_b = a + kept[0, j] + dropped[0, k], b + kept[1, j] + dropped[1, k]
                if y_lanes:
                    left, right = x[at_a * lanes :], y[at_b * lanes :]
                    for i in range(lanes):
                        term = left[i] * right[i]
                        target[i] = max(target[i], term) if maximise else target[i] + term
                elif not x_lanes:
                    term = x[at_a] * y[at_b]
                    for i in range(lanes):
                        target[i] = max(target[i], term) if maximise else target[i] + term
                elif y[at_b] != 0.0:
                    _add_multiple(target, x[at_a * lanes : (at_a + 1) * lanes], y[at_b], maximise)
        more, a, b, c = advance(axes, count, a, b, c)


@routine(_nrt=False)
def _in_logs(product: Product, lanes: int, axes: np.ndarray, count: int) -> None:
    """The same step on logarithms, for numbers too far apart to share a scale."""
    x, y, z, x_lanes, y_lanes, maximise = product
    x_step, y_step = lanes if x_lanes else 1, lanes if y_lanes else 1
    more, a, b, c = True, 0, 0, 0
    while more:
        for i in range(lanes):
            term = x[a * x_step + i * x_lanes] + y[b * y_step + i * y_lanes]
            high, low = max(term, z[c * lanes + i]), min(term, z[c * lanes + i])
            # Below exp(-40) a term is under the rounding of the sum that it joins.
            if not maximise and low > high - 40.0:
                high += log1p(exp(low - high))
            z[c * lanes + i] = high
        more, a, b, c = advance(axes, count, a, b, c)
