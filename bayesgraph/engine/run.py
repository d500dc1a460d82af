"""Running a plan: in floats if they hold, in logs if not, and slice by slice if it must be."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.kernels.execute import DONE, MASS, SHIFT, STOP, execute
from bayesgraph.engine.opcodes import WORK
from bayesgraph.engine.planning.planner import plan_for
from bayesgraph.engine.plans import Plan, Query
from bayesgraph.runtime.jit import compiled_at_once
from bayesgraph.runtime.progress import Progress
from bayesgraph.runtime.settings import limits

_VECTOR = 32  # the compiled loops take this many numbers at a stride
_MOST_LANES = 256
_LANE_ENTRIES = 1 << 22  # a chunk of rows should stay in cache
LONG_WORK = 3e8  # a run of this many multiplications is watched, for progress and Ctrl-C
_MOST_SPARE = 1 << 24  # entries of workspace that are kept between runs
_spare: list[np.ndarray] = []
_UNWEIGHTED = np.empty(0)


class Outcome:
    """What a run gives, in the one array that `execute` fills."""

    __slots__ = ("_each", "_rows", "flat")

    def __init__(self, rows: int, each: int = 0, total: int = 0) -> None:
        self.flat, self._rows, self._each = np.zeros((2 + each) * rows + total + 2), rows, each

    @property
    def z(self) -> np.ndarray:
        """Each row's Z, as a MASS and a SHIFT."""
        return self.flat[: 2 * self._rows].reshape(2, self._rows)

    @property
    def results(self) -> np.ndarray:
        """`each`, flat."""
        return self.flat[2 * self._rows : (2 + self._each) * self._rows]

    @property
    def each(self) -> np.ndarray:
        """The results with axes (entry, row). An impossible row is all zeros."""
        return self.results.reshape(self._each, self._rows)

    @property
    def total(self) -> np.ndarray:
        """The results that are summed over the rows."""
        return self.flat[(2 + self._each) * self._rows : STOP]

    @property
    def possible(self) -> np.ndarray:
        """Whether each row's evidence can happen."""
        return self.z[MASS] > 0

    @property
    def first(self) -> tuple[float, float]:
        """The first row's Z, as a mass and the log of the scale that was taken out of it."""
        return self.flat.item(0), self.flat.item(self._rows)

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
        weights = None if weights is None else weights[again]
        redone, _ = attempt(factors, plan, codes, logs, weights, work, lanes, True)
        outcome.z[:, again], outcome.each[:, again] = redone.z, redone.each
        outcome.total[:] += redone.total
    if len(work) <= _MOST_SPARE and len(_spare) < limits.threads:
        _spare.append(work)
    return outcome


def _take_workspace(size: int) -> np.ndarray:
    """Reuse a workspace if one is large enough: touching fresh pages costs more than most steps."""
    try:
        if len(work := _spare.pop()) >= size:
            return work
        del work
    except IndexError:
        pass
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
    rows, query = codes.shape[1], plan.query
    outcome = Outcome(rows, query.each, query.total)
    arguments = (
        plan.packed, factors.card,
        factors.log_theta if in_logs else factors.theta, factors.floors, in_logs, codes, logs,
        _UNWEIGHTED if weights is None else np.array(weights, np.float64),
        outcome.flat, query.each, work, lanes,
    )  # fmt: skip
    if (kernel := execute.loaded) is None:
        setting_up = (plan.work + 100 * plan.length) * -(-rows // lanes)  # once for all lanes
        kernel = execute.sized((plan.work * rows + setting_up) * plan.slices)
    if plan.work * (20 if in_logs else 1) < LONG_WORK:
        return outcome, kernel(*arguments)
    return outcome, _watch(lambda: kernel(*arguments), plan, outcome.flat)


def rehearse() -> None:
    """Have `execute` compiled, by running it on a network of one variable."""
    factors = Factors([(0,)], [np.ones(1)], np.zeros(1, np.int64))
    plan = plan_for(factors, Query(()))
    with compiled_at_once():
        run(factors, plan, np.empty((0, 1), np.int32), np.empty((0, 1)))


def _watch(call: Callable[[], Any], plan: Plan, control: np.ndarray) -> Any:
    """Run compiled code on another thread, since only Python code can hear Ctrl-C."""
    from concurrent.futures import ThreadPoolExecutor, wait

    done = np.cumsum(plan.steps[:, WORK])
    with ThreadPoolExecutor(1) as pool, Progress("Computing", plan.work) as bar:
        try:
            future = pool.submit(call)
            while not wait([future], timeout=0.1).done:
                bar.advance(done[step - 1] - bar.done if (step := int(control[DONE])) else 0)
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
    outcome, one_slice = Outcome(rows, plan.query.each, plan.query.total), plan._replace(sliced=())
    z, each, total = outcome.z, outcome.each, outcome.total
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
    return outcome
