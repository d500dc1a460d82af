"""What is asked of the engine, the plan that answers it, and the windows that name its parts."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from bayesgraph.engine import opcodes
from bayesgraph.engine.opcodes import COLUMNS
from bayesgraph.runtime.jit import routine

Windows = tuple[int, ...]
"""Some windows, end to end. See `opcodes`."""

_MOST_PLANS = 512
_MOST_PLAN_BYTES = 64_000_000


def _window(kind: int) -> Callable[[int, Sequence[int]], Windows]:
    return lambda base, scope: (kind, base, len(scope), *scope)


# Each takes the window's base and its variables.
weights_window = _window(opcodes.LOG_WEIGHTS)
indicator_window = _window(opcodes.INDICATOR)
joint_window = _window(opcodes.JOINT)
marginal_window = _window(opcodes.MARGINAL)
family_window = _window(opcodes.FAMILY)
gradient_window = _window(opcodes.GRADIENT)
counts_window = _window(opcodes.COUNTS)


class Query(NamedTuple):
    """What to compute, without any values. It is the key of the plan cache."""

    windows: tuple[int, ...]  # findings and results, end to end
    observed: tuple[int, ...] = ()  # variables whose states are the first columns of `codes`
    columns: int = 0  # further columns of `codes`, for INDICATOR windows
    cut: tuple[int, ...] = ()  # those observed variables that are set by intervention
    maximised: tuple[int, ...] = ()
    whole: bool = False  # Z must be the probability of the evidence, not just zero or not
    keep: bool = False  # keep every tensor, for a traceback
    each: int = 0  # entries of result for each row
    total: int = 0  # entries of result summed over the rows
    effort: int = 1  # about how many forward passes the plan will be worth
    order: tuple[int, ...] = ()  # variables to sum out first, in turn; not with `maximised`
    reducible: bool = False  # if this plan is heavy, the zeros will be used to make another


class Plan(NamedTuple):
    """Plain data that `execute` runs. With `sliced`, it runs once for each of their states."""

    query: Query
    packed: np.ndarray  # see `unpack`. Each array that enters or leaves a kernel costs time
    length: int  # its steps
    memory: int  # entries of workspace for one row
    work: float  # multiplications for one row and one slice
    all_work: float  # the same, over all slices
    sliced: tuple[int, ...] = ()
    slices: int = 1

    @property
    def steps(self) -> np.ndarray:
        """A row for each step. `opcodes` names the columns."""
        return unpack(self.packed)[0]

    @property
    def scopes(self) -> np.ndarray:
        """The variables of each step's tensor."""
        return unpack(self.packed)[1]

    @property
    def column(self) -> np.ndarray:
        """Each observed or sliced variable's line of `codes`, or -1."""
        return unpack(self.packed)[2]


@routine()
def unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return views of a plan's steps, their scopes, each variable's column and the windows.

    They lie end to end, after the number of steps, the longest scope and the number of variables.
    """
    length, width = packed[0], packed[1]
    a = 3 + length * COLUMNS
    b = a + length * width
    c = b + packed[2]
    steps, scopes = packed[3:a].reshape((length, COLUMNS)), packed[a:b].reshape((length, width))
    return steps, scopes, packed[b:c], packed[c:]


Kept = TypeVar("Kept", Plan, str)


class PlanCache:
    """The latest plans and refusals, bounded in number and in bytes. Threads may share it."""

    def __init__(self) -> None:
        self._plans: dict[Hashable, Plan | str] = {}
        self._bytes = 0
        self._lock = threading.Lock()
        self.get = self._plans.get

    def add(self, key: Hashable, plan: Kept) -> Kept:
        """Keep a plan, forgetting the oldest to make room, and return it."""
        with self._lock:
            if self._plans.setdefault(key, plan) is plan:
                self._bytes += _bytes(plan)
            while len(self._plans) > 1 and (
                len(self._plans) > _MOST_PLANS or self._bytes > _MOST_PLAN_BYTES
            ):
                self._bytes -= _bytes(self._plans.pop(next(iter(self._plans))))
        return plan


def _bytes(plan: Plan | str) -> int:
    return len(plan) if isinstance(plan, str) else plan.packed.nbytes
