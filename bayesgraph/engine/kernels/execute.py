"""The kernel that runs any plan, on any number of rows."""

import numpy as np

from bayesgraph.engine.kernels.axes import BLOCK, MOST_AXES, Scratch
from bayesgraph.engine.kernels.contract import contract
from bayesgraph.engine.kernels.scale import FLOOR, centre, leave_logs, make_room
from bayesgraph.engine.kernels.windows import Lanes, Outside, add_up, emit, load
from bayesgraph.engine.opcodes import (
    EMIT,
    FINISH,
    HEADER,
    IN_PLACE,
    INDICATOR,
    JOINT,
    LOG_WEIGHTS,
    OP,
    SUM,
    WINDOW,
    A,
)
from bayesgraph.engine.planning.tensors import Tensors, span
from bayesgraph.engine.plans import unpack
from bayesgraph.runtime.jit import kernel

# Rows of `z`. Z is MASS * exp(SHIFT); a MASS of NaN marks a row that must be run in logs.
MASS = 0
SHIFT = 1
# The last cells of `out`, which another thread may write and read while the kernel runs.
STOP = -2
DONE = -1


@kernel()
def execute(
    packed: np.ndarray,
    card: np.ndarray,
    theta: np.ndarray,
    floors: np.ndarray,
    in_logs: bool,
    codes: np.ndarray,
    logs: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    entries_each: int,
    work: np.ndarray,
    lanes: int,
) -> int:
    """Run a plan, `lanes` rows at a time. Return how many rows lost their range.

    In: `codes` (columns, rows), states or -1; `logs` (entries, rows); the rows' `weights`, or none;
    `floors[v]`, the binary exponent under the non-zero entries of v's CPT. With `in_logs`, theta
    holds logs. `out` starts at zero, and is `z` (2, rows), `each` (entries, rows) and `total`, end
    to end. A row that is impossible or lost adds nothing to the last two.

    The loop over the steps is not a routine, as numba would compile all that it calls once more.
    """
    (steps, scopes, column, windows), rows = unpack(packed), codes.shape[1]
    by_row = out[: (2 + entries_each) * rows].reshape((2 + entries_each, rows))
    z, each, total = by_row[:2], by_row[2:], out[(2 + entries_each) * rows :]
    longest = BLOCK
    for length in card:
        longest = max(longest, length)
    tables = np.empty((3, 3, longest), np.int64)
    scratch = Scratch(np.empty((MOST_AXES, 5), np.int64), tables, np.empty(BLOCK, np.float64))
    tensors = Tensors(steps, scopes, card)
    outside = Outside(windows, column, theta, codes, logs, each, total)
    bounds = np.zeros((len(steps), 2), np.int64)
    start, spare = np.empty(lanes, np.int64), np.empty((3, lanes), np.float64)
    lost = 0
    for row in range(0, rows, lanes):
        n = min(lanes, rows - row)
        shift, sums, weight = spare[0, :n], spare[1, :n], spare[2, :n]
        chunk, in_range = Lanes(row, start[:n], shift, sums, weight), True
        for lane in range(n):
            shift[lane], weight[lane] = 0.0, weights[row + lane] if len(weights) else 1.0
        for s in range(1, len(steps)):
            op, w = steps[s, OP], steps[s, WINDOW]
            t = steps[s, A] if op >= FINISH else s
            values = work[span(steps, t, n)]
            if out[STOP] or not in_range:
                break
            out[DONE] = s
            if op < SUM:
                child = windows[w + HEADER + windows[w + 2] - 1]
                bounds[s, 0], bounds[s, 1] = 0 if op == INDICATOR else floors[child], 0
                if op != IN_PLACE:
                    load(tensors, s, values, in_logs, outside, chunk, scratch)
                if op == LOG_WEIGHTS:
                    centre(values, shift, sums)
                    if not in_logs:
                        bounds[s, 0] = leave_logs(values)
                        in_range = bounds[s, 0] >= FLOOR
            elif op < FINISH:
                if in_range := in_logs or make_room(steps, s, work, bounds, shift):
                    contract(tensors, s, theta, work, n, in_logs, scratch)
                if in_logs:
                    centre(values, shift, sums)
            else:
                if in_logs and (op == FINISH or windows[w] != JOINT):  # FINISH has done the joint
                    leave_logs(values)
                add_up(values, sums)
                if op == EMIT:
                    emit(tensors, w, t, values, outside, chunk, scratch)
                    continue
                for lane in range(n):
                    z[MASS, row + lane], z[SHIFT, row + lane] = sums[lane], shift[lane]
                    weight[lane] = weight[lane] if sums[lane] > 0.0 else 0.0
        if not in_range:
            for lane in range(n):
                z[MASS, row + lane] = np.nan
            lost += n
    return lost
