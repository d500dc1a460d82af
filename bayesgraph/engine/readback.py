"""A plan's forward pass, read back as the tables that it loads and the products that it makes."""

from typing import NamedTuple

import numpy as np

from bayesgraph.engine import assignments, opcodes
from bayesgraph.engine.factors import Factors
from bayesgraph.engine.opcodes import HEADER, OFFSET, ONE, OP, RANK, SIZE, WINDOW, A, B
from bayesgraph.engine.plans import Plan, unpack


class Product(NamedTuple):
    """Tensor `number` is its `operands` multiplied, with the `summed` summed or maximised out."""

    number: int
    operands: list[int]
    scope: list[int]
    summed: list[int]
    size: int


class Readback:
    """`tables` and `findings` give the variables of each loaded tensor, observed ones included."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._sizes = np.where(plan.steps[:, OP] == opcodes.IN_PLACE, 0, plan.steps[:, SIZE])
        self.entries = int(self._sizes.sum())  # in all of its tensors
        steps, padded, _, windows = (part.tolist() for part in unpack(plan.packed))
        scopes = [own[: step[RANK]] for own, step in zip(padded, steps, strict=True)]
        self._last = next(step[A] for step in steps if step[OP] == opcodes.FINISH)
        self.tables: dict[int, tuple[int, ...]] = {}
        self.findings: dict[int, tuple[int, ...]] = {}
        self.products: list[Product] = []
        for s, step in enumerate(steps[1 : self._last + 1], 1):
            if step[OP] in (opcodes.SUM, opcodes.MAX):
                operands = sorted(t for t in (step[A], step[B]) if t != ONE)
                used = dict.fromkeys(v for t in operands for v in scopes[t])
                summed = [v for v in used if v not in scopes[s]]
                self.products.append(Product(s, operands, scopes[s], summed, step[SIZE]))
            elif step[OP] in (opcodes.CPT, opcodes.IN_PLACE, opcodes.LOG_WEIGHTS):
                w = step[WINDOW]
                loaded = self.findings if step[OP] == opcodes.LOG_WEIGHTS else self.tables
                loaded[s] = tuple(windows[w + HEADER : w + HEADER + windows[w + 2]])

    def values(
        self, factors: Factors, codes: np.ndarray, logs: np.ndarray, wanted: list[int]
    ) -> tuple[dict[int, np.ndarray], bool]:
        """Run the steps on one row, keeping every tensor, and return those that are wanted.

        Also tell whether they are the true values. If not, each is off by a factor of its own.
        """
        sizes = self._sizes
        kept = self._plan._replace(packed=self._plan.packed.copy(), memory=self.entries)
        offsets = sizes.cumsum() - sizes
        kept.steps[sizes > 0, OFFSET] = offsets[sizes > 0]
        done = assignments.forward(factors, kept, codes, logs)
        values = {s: done.work[offsets[s] : offsets[s] + sizes[s]] for s in wanted}
        for s in values.keys() - {self._last} if done.in_logs else ():
            values[s] = np.exp(values[s] - np.nan_to_num(values[s].max(), neginf=0.0))
        return values, not (done.in_logs or done.outcome.first[1])
