"""The derivative of log P(evidence) by every parameter, from one backward pass.

P(evidence) is linear in each table. So a gradient that is known only up to a factor becomes that
of the logarithm when it is divided by its sum against the table.
"""

from dataclasses import replace
from functools import reduce
from itertools import chain
from math import exp, inf, prod

import numpy as np

from bayesgraph.engine.plans import Windows, gradient_window
from bayesgraph.engine.run import run
from bayesgraph.errors import BayesGraphError, TooLargeError
from bayesgraph.inference.conflict import impossible
from bayesgraph.inference.discrete.case import Case
from bayesgraph.inference.discrete.model import Model
from bayesgraph.inference.evidence import Evidence, Soft
from bayesgraph.inference.interface import Block, Derivatives
from bayesgraph.inference.notation import allowed_states
from bayesgraph.runtime.jit import kernel
from bayesgraph.runtime.memory import over_budget, require_memory

ROUNDING = 1e-14  # terms that agree this closely, relatively, cancel exactly
_MOST_JOINT_STATES = 1 << 22
_PARAMETER_BYTES = 300  # its derivatives, and its row in a result with a share of a dict of states


def derivatives(evidence: Case, event: Evidence) -> Derivatives:
    """Differentiate P(event, evidence) / P(evidence), by way of the slopes of their logs."""
    parameters, both = _Parameters(evidence.model), _conjoin(evidence, event)
    factors, cut = evidence.model.factors, set(evidence.cut)
    tables = (v for v in both.ancestral(()) if v not in cut)
    each = (gradient_window(factors.starts[v], factors.families[v]) for v in tables)
    windows = tuple(chain.from_iterable(each))
    log_evidence, bend = parameters.log_slopes(evidence, windows)
    if log_evidence == -inf:
        raise impossible(evidence)
    log_both, slope = parameters.log_slopes(both, windows)
    probability = scale = min(exp(log_both - log_evidence + both.log_scale(evidence)), 1.0)
    if slope is None:  # zero has no logarithm, but then the complement is certain
        rest = replace(evidence, soft=[*evidence.soft, _complement(event)])
        slope, scale = parameters.log_slopes(rest, windows)[1], probability - 1
    if slope is None or bend is None:
        raise BayesGraphError(
            "A derivative is too large for a float: the evidence overwhelmingly favours a case"
            " that a zero in a table rules out. Replace such zeros by small numbers"
        )
    slope -= bend
    slope[np.abs(slope) <= ROUNDING * np.abs(bend)] = 0.0
    return Derivatives(parameters.blocks, parameters.values, probability, scale * slope + 0.0, bend)


def _conjoin(evidence: Case, event: Evidence) -> Case:
    clashes = [v for v, state in event.hard.items() if evidence.hard.get(v, state) != state]
    never = [Soft(v, (), np.array([-inf]), "") for v in clashes]
    return replace(
        evidence, hard=event.hard | evidence.hard, soft=[*evidence.soft, *event.soft, *never]
    )


def _complement(event: Evidence) -> Soft:
    """Return the finding that the event did not happen."""
    allowed = allowed_states(event)
    if prod(map(len, allowed.values())) > _MOST_JOINT_STATES:
        raise TooLargeError(
            "The event is impossible, and its derivatives need a table over all its variables:"
            f" more than {_MOST_JOINT_STATES:,} entries. Ask about fewer variables"
        )
    happened = reduce(np.kron, allowed.values())
    return Soft(next(iter(allowed)), tuple(allowed), np.where(happened, -inf, 0.0), "")


class _Parameters:
    """A model's `values`: `theta`, and after it the numbers that some factors are made from."""

    def __init__(self, model: Model) -> None:
        self.model, factors = model, model.factors
        count = factors.starts[len(model.nodes)]  # the tables of helper variables get no rows
        job = f"A row for each of {count:,} parameters"
        require_memory(
            count * _PARAMETER_BYTES + 40 * len(factors.theta), job, "Analyse a smaller network"
        )
        self.blocks: list[Block] = []
        self._derived, extra, starts = [], [], [*factors.starts]
        for v in sorted(set(range(len(model.nodes))).difference(model.continuous)):
            cpd, family = model.discrete(v), model.families[v]
            for role, axes, values, written in (own := cpd.parameters()):
                self.blocks.append(
                    Block(v, role, tuple(family[a] for a in axes), starts[-1], written)
                )
                extra.append(values)
                starts.append(starts[-1] + values.size)
            if own:
                self._derived.append(v)
            elif v not in model.chains:
                self.blocks.append(Block(v, cpd.key, family[:-1], starts[v]))
        self.values = np.concatenate([factors.theta, *extra], axis=None) if extra else factors.theta
        self._starts = np.array(starts, np.int64)
        self._card = np.array([*factors.card.tolist(), *(t.shape[-1] for t in extra)], np.int64)

    def log_slopes(self, evidence: Case, windows: Windows) -> tuple[float, np.ndarray | None]:
        """Return the engine's log Z, and its slope by each parameter as its row gives way.

        Tables outside `windows` get zeros. There are no slopes if the evidence is impossible, or
        if one of them is beyond the range of a float.
        """
        model, factors = self.model, self.model.factors
        prepared = evidence.prepare(windows, each=len(factors.theta), whole=True, effort=6)
        if prepared.plan.sliced:
            needed = 8 * prepared.plan.memory * prepared.plan.slices
            raise over_budget(needed, "Differentiating this query", "Observe more variables")
        outcome = run(*prepared)
        slopes, inner = outcome.results, []
        for v in self._derived:
            gradients = [factors.part(slopes, u) for u in model.links(v)]
            inner += model.discrete(v).pull_back(model.families[v], gradients)
        slopes = np.concatenate([slopes, *inner], axis=None) if inner else slopes
        finite = covary.sized(6 * len(slopes))(self.values, self._starts, self._card, slopes)
        log_z = float(outcome.log_z[0])
        return log_z, slopes if finite and log_z > -np.inf else None


@kernel()
def covary(values: np.ndarray, starts: np.ndarray, card: np.ndarray, slopes: np.ndarray) -> bool:
    """Proportional covariation: turn gradients, each table's up to a factor, into log slopes.

    Table t is `values[starts[t] : starts[t + 1]]`, in rows of `card[t]`. An entry's slope is its
    gradient less the weighted mean of the others' in its row; beside an entry of 1 they share
    equally. The others are summed from both sides, since subtracting from a total loses digits.
    Return False if a slope is beyond the range of a float.
    """
    after = np.zeros((2, card.max() + 1))
    for t in range(len(card)):
        k, mass, plain = card[t], 0.0, 0.0
        for i in range(starts[t], starts[t + 1]):
            mass, plain = mass + values[i] * slopes[i], plain + slopes[i]
        if plain == 0.0:
            continue
        if mass < 1e-300 * plain:
            return False
        for row in range(starts[t], starts[t + 1], k):
            after[0, k], after[1, k], plain = 0.0, 0.0, 0.0
            for x in range(k - 1, -1, -1):
                value, slope = values[row + x], slopes[row + x]
                after[0, x], after[1, x] = after[0, x + 1] + value, after[1, x + 1] + value * slope
                plain += slope if value == 0.0 else 0.0
            before, weighted = 0.0, 0.0
            for x in range(k):
                value, slope = values[row + x], slopes[row + x]
                rest = before + after[0, x + 1]
                mean = (weighted + after[1, x + 1]) / rest if rest > 0.0 else plain / max(k - 1, 1)
                differs = k > 1 and abs(slope - mean) > ROUNDING * (slope + mean)
                slopes[row + x] = (slope - mean) / mass if differs else 0.0
                before, weighted = before + value, weighted + value * slope
    return True
