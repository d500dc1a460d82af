"""Running a plan: in floats if they hold, in logs if not, and slice by slice if it must be."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.kernels.execute import DONE, MASS, SHIFT, STOP, WEIGHT, execute
from bayesgraph.engine.opcodes import WORK
from bayesgraph.engine.plans import Plan
from bayesgraph.runtime.progress import Progress
from bayesgraph.runtime.settings import limits

_VECTOR = 32  # the compiled loops take this many numbers at a stride
_MOST_LANES = 256
_LANE_ENTRIES = 1 << 22  # a chunk of rows should stay in cache
LONG_WORK = 3e8  # a run of this many multiplications is watched, for progress and Ctrl-C
_MOST_SPARE = 1 << 24  # entries of workspace that are kept between runs
_spare: list[np.ndarray] = []


class Outcome(NamedTuple):
    """What a run gives. `each` has axes (entry, row); an impossible row is all zeros there."""

    z: np.ndarray
    each: np.ndarray
    total: np.ndarray

    @property
    def possible(self) -> np.ndarray:
        """Whether each row's evidence can happen."""
        return self.z[MASS] > 0

    @property
    def first(self) -> tuple[float, float]:
        """The first row's Z, as a mass and the log of the scale that was taken out of it."""
        return self.z.item(MASS, 0), self.z.item(SHIFT, 0)

    @property
    def log_z(self) -> np.ndarray:
        """The natural log of each row's Z."""
        with np.errstate(divide="ignore"):
            return np.log(self.z[MASS]) + self.z[SHIFT]


def lanes_for(plan: Plan) -> int:
    """Return how many rows to run at once. A large plan has long runs of its own, and takes one."""
    lanes = min(_MOST_LANES, min(_LANE_ENTRIES, int(limits.memory) // 8) // plan.memory)
    return lanes // _VECTOR * _VECTOR or 1


def run(
    factors: Factors,
    plan: Plan,
    codes: np.ndarray,
    logs: np.ndarray,
    weights: np.ndarray | None = None,
) -> Outcome:
    """Run a plan on `codes` (columns, rows; int32) and `logs` (entries, rows; float64)."""
    if plan.sliced:
        return _run_sliced(factors, plan, codes, logs, weights)
    rows = codes.shape[1]
    lanes = 1 if rows < 4 else min(rows, lanes_for(plan))
    work = _take_workspace(plan.memory * lanes)
    outcome, lost = attempt(factors, plan, codes, logs, weights, work, lanes, False)
    if lost:
        again = np.isnan(outcome.z[MASS])
        codes, logs = codes.compress(again, 1), logs.compress(again, 1)
        redone, _ = attempt(factors, plan, codes, logs, outcome.z[WEIGHT, again], work, lanes, True)
        outcome.z[:, again], outcome.each[:, again] = redone.z, redone.each
        outcome.total[:] += redone.total
    if len(work) <= _MOST_SPARE and len(_spare) < limits.threads:
        _spare.append(work)
    return outcome


def _take_workspace(size: int) -> np.ndarray:
    """Reuse a workspace if one is large enough: touching fresh pages costs more than most steps."""
    with suppress(IndexError):
        if len(work := _spare.pop()) >= size:
            return work
        del work
    work = np.empty(size + 8)
    return work[-work.ctypes.data % 64 // 8 :]  # on a cache line, vector loads are a quarter faster


def attempt(
    factors: Factors,
    plan: Plan,
    codes: np.ndarray,
    logs: np.ndarray,
    weights: np.ndarray | None,
    work: np.ndarray,
    lanes: int,
    in_logs: bool,
) -> tuple[Outcome, int]:
    """Run the kernel once, in floats or in logs. Also return how many rows lost their range."""
    rows = codes.shape[1]
    z = np.empty((3, rows))
    z[WEIGHT] = 1.0 if weights is None else weights
    each, total = np.zeros((plan.query.each, rows)), np.zeros(plan.query.total)
    control = np.zeros(2, np.int64)
    theta = factors.log_theta if in_logs else factors.theta
    arguments = (
        plan.steps, plan.scopes, plan.windows, plan.column, factors.card, theta, factors.floors,
        in_logs, codes, logs, z, each, total, work, lanes, control,
    )  # fmt: skip
    setting_up = (plan.work + 100 * len(plan.steps)) * -(-rows // lanes)  # once for all lanes
    kernel = execute.sized((plan.work * rows + setting_up) * plan.slices)
    if plan.work * (20 if in_logs else 1) < LONG_WORK:
        lost = kernel(*arguments)
    else:
        lost = _watch(lambda: kernel(*arguments), plan, control)
    return Outcome(z, each, total), lost


def _watch(call: Callable[[], Any], plan: Plan, control: np.ndarray) -> Any:
    """Run compiled code on another thread, since only Python code can hear Ctrl-C."""
    from concurrent.futures import ThreadPoolExecutor, wait

    done = np.cumsum(plan.steps[:, WORK])
    with ThreadPoolExecutor(1) as pool, Progress("Computing", plan.work) as bar:
        try:
            future = pool.submit(call)
            while not wait([future], timeout=0.1).done:
                bar.advance(done[control[DONE] - 1] - bar.done if control[DONE] else 0)
        finally:
            control[STOP] = 1
    return future.result()


def slices(factors: Factors, plan: Plan, codes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `codes` with a column more for each sliced variable, once for each of their states."""
    with Progress("Computing", plan.slices) as bar:
        for states in product(*(range(factors.card[v]) for v in plan.sliced)):
            extra = np.array(states, np.int32).reshape(-1, 1).repeat(codes.shape[1], 1)
            yield np.concatenate([codes, extra])
            bar.advance()


def _run_sliced(
    factors: Factors, plan: Plan, codes: np.ndarray, logs: np.ndarray, weights: np.ndarray | None
) -> Outcome:
    """Each row's results are its slices' results, averaged with their Z as the weight."""
    rows = codes.shape[1]
    z, each = np.zeros((3, rows)), np.zeros((plan.query.each, rows))
    total, one_slice = np.zeros(plan.query.total), plan._replace(sliced=())
    for row in range(rows):
        here = slice(row, row + 1)
        log_z, counts = -np.inf, np.zeros(plan.query.total)
        for part_codes in slices(factors, plan, codes[:, here]):
            part = run(factors, one_slice, part_codes, logs[:, here].copy())
            if part.possible[0]:
                before, log_z = log_z, np.logaddexp(log_z, part.log_z[0])
                old, new = np.exp(before - log_z), np.exp(part.log_z[0] - log_z)
                each[:, here] = old * each[:, here] + new * part.each
                counts = old * counts + new * part.total
                z[MASS, row], z[SHIFT, row] = 1.0, log_z
        total += counts * (1.0 if weights is None else weights[row])
    return Outcome(z, each, total)
