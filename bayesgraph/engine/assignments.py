"""Plans that end in a traceback: the most probable assignment, and exact samples."""

from __future__ import annotations  # or a query would wait for numpy.random

from typing import NamedTuple

import numpy as np

from bayesgraph.engine.factors import Factors
from bayesgraph.engine.kernels.traceback import trace_back
from bayesgraph.engine.opcodes import RANK
from bayesgraph.engine.plans import Plan
from bayesgraph.engine.run import Outcome, attempt, lanes_for, slices
from bayesgraph.runtime.threads import row_blocks

_DRAW_CELLS = 1 << 20  # states drawn at a time


class Forward(NamedTuple):
    """A finished forward pass, with every tensor still in `work`."""

    outcome: Outcome
    codes: np.ndarray
    work: np.ndarray
    in_logs: bool


def forward(factors: Factors, plan: Plan, codes: np.ndarray, logs: np.ndarray) -> Forward:
    """Run a plan made with `keep` on one chunk of rows."""
    lanes = codes.shape[1]
    work = np.empty(plan.memory * lanes)
    outcome, lost = attempt(factors, plan, codes, logs, None, work, lanes, False)
    if lost:
        outcome, _ = attempt(factors, plan, codes, logs, None, work, lanes, True)
    return Forward(outcome, codes, work, bool(lost))


def most_probable(
    factors: Factors, plan: Plan, codes: np.ndarray, logs: np.ndarray
) -> tuple[np.ndarray, Outcome]:
    """Return each row's best states, with axes (maximised variable, row), and the best Z."""
    variables = np.array(plan.query.maximised, np.int64)
    rows = codes.shape[1]
    best = np.zeros((len(variables), rows), np.int32)
    outcome = Outcome(rows)
    for block in row_blocks(rows, lanes_for(plan)):
        chunk, weights = codes[:, block].copy(), logs[:, block].copy()
        for part in slices(factors, plan, chunk) if plan.sliced else [chunk]:
            done = forward(factors, plan, part, weights)
            states = _trace(factors, plan, done, variables, np.empty((0, part.shape[1])))
            better = done.outcome.log_z > outcome.log_z[block] if plan.sliced else True
            np.copyto(best[:, block], states, where=better)
            np.copyto(outcome.z[:, block], done.outcome.z, where=better)
            del done  # free one slice's tensors before the next is made
    return best, outcome


def draw(
    factors: Factors,
    plan: Plan,
    codes: np.ndarray,
    logs: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> dict[int, np.ndarray] | None:
    """Draw the plan's variables from their posterior given one row. None if it is impossible."""
    parts = list(slices(factors, plan, codes))
    which = np.zeros(count, np.int64)
    if plan.sliced:
        log_z = np.array([forward(factors, plan, part, logs).outcome.log_z[0] for part in parts])
        if log_z.max() == -np.inf:
            return None
        chances = np.exp(log_z - log_z.max())
        which = random.choice(len(parts), count, p=chances / chances.sum())
    variables = _variables(plan)
    states = np.empty((len(variables), count), np.min_scalar_type(-factors.card.max()))
    for index in np.unique(which) if plan.sliced else [0]:
        done = forward(factors, plan, parts[index], logs)
        if not done.outcome.possible[0]:
            return None
        rows = np.flatnonzero(which == index)
        for block in row_blocks(len(rows), max(1, _DRAW_CELLS // (len(variables) + 1))):
            uniforms = random.random((len(variables), block.stop - block.start))
            states[:, rows[block]] = _trace(factors, plan, done, variables, uniforms)
        del done
    return dict(zip(variables.tolist(), states, strict=True))


def draw_each(
    factors: Factors,
    plan: Plan,
    codes: np.ndarray,
    logs: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Return the plan's variables, drawn given each row (row, draw), and the possible rows."""
    variables, rows = _variables(plan), codes.shape[1]
    states = np.zeros((len(variables), rows, count), np.int32)
    best = np.full((rows, count), -np.inf)
    for block in row_blocks(rows, lanes_for(plan)):
        chunk, weights = codes[:, block].copy(), logs[:, block].copy()
        for part in slices(factors, plan, chunk) if plan.sliced else [chunk]:
            done, lanes = forward(factors, plan, part, weights), chunk.shape[1]
            for turn in range(count):
                uniforms = random.random((len(variables), lanes))
                drawn = _trace(factors, plan, done, variables, uniforms)
                # With Gumbel's noise added, each slice is the greatest as often as it is true.
                key = done.outcome.log_z + random.gumbel(size=lanes)
                np.copyto(states[:, block, turn], drawn, where=key > best[block, turn])
                best[block, turn] = np.maximum(best[block, turn], key)
            del done
    return dict(zip(variables.tolist(), states, strict=True)), best[:, 0] > -np.inf


def _variables(plan: Plan) -> np.ndarray:
    free = plan.scopes[np.arange(plan.scopes.shape[1]) < plan.steps[:, RANK, None]]
    return np.union1d(free, np.flatnonzero(plan.column >= 0))


def _trace(
    factors: Factors, plan: Plan, done: Forward, variables: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """Return states with axes (variable, assignment), those of observed and sliced ones too."""
    place = np.empty(len(factors.card), np.int64)
    place[variables] = np.arange(len(variables))
    states = np.zeros((len(variables), uniforms.shape[1]), np.int32)
    columns, lanes = plan.column[variables], done.codes.shape[1]
    states[columns >= 0] = done.codes[columns[columns >= 0]]
    theta = factors.log_theta if done.in_logs else factors.theta
    trace_back.sized((50 + 20 * states.shape[1]) * plan.length)(
        plan.steps, plan.scopes, factors.card, theta, done.in_logs, done.work, lanes, place,
        uniforms, states,
    )  # fmt: skip
    return states
