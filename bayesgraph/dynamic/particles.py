"""Estimates where no exact answer is in reach: the bootstrap particle filter.

Smoothing reads a step from the particles' ancestors once `_MEMORY` more steps have weighed them,
which is Kitagawa's fixed-lag smoother. With no evidence to weigh, it is plain simulation.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from bayesgraph.dynamic.panel import NO_RULE, WEIGHED
from bayesgraph.dynamic.step_answers import Answers
from bayesgraph.dynamic.timeline import Slot
from bayesgraph.dynamic.two_passes import Belief, Part
from bayesgraph.errors import BayesGraphError
from bayesgraph.runtime.memory import require_memory
from bayesgraph.runtime.progress import Progress

_MEMORY = 24
_FEWEST, _MOST, _IN_ALL = 1 << 12, 1 << 17, 1 << 22  # by default: particles, and those times steps


class Cloud(NamedTuple):
    """A belief: equally likely `values` (slot, particle)."""

    slots: Sequence[Slot]
    values: list[np.ndarray]

    def draw(self, scores: Any) -> list[np.ndarray]:
        picks = (ndtr(scores()) * len(self.values[0])).astype(int)
        return [own[picks] for own in self.values]


def follow(
    part: Part,
    answers: Answers,
    smooth: bool,
    count: int | None,
    random: np.random.Generator,
    runs: int,
) -> list[Belief]:
    """Fill in the answers with so many particles, and return what is believed at the end.

    By default the particles are fewer if the job has many steps, or many such `runs`.
    """
    panel, line, roles = part.panel, part.panel.line, part.roles
    busy = (
        np.flatnonzero((roles[part.members, part.begin : part.end] >= WEIGHED).any(axis=0))
        + part.begin
    )
    count = count or int(np.clip(_IN_ALL // (len(busy) * runs + 1), _FEWEST, _MOST))
    arrays = len(part.members) * (_MEMORY + line.lags + 8)
    require_memory(8 * count * arrays, f"Following {count:,} particles", "Use fewer")
    even = ndtri((np.arange(count) + 0.5) / count)  # each draw has these scores, in a new order

    def scores() -> np.ndarray:
        return random.permutation(even)

    def resample() -> None:
        ends = np.exp(logs).cumsum()
        picks = ends[:-1].searchsorted((np.arange(count) + random.random()) / count * ends[-1])
        for held in cells, waiting:
            held.update({cell: own[picks] for cell, own in held.items()})
        logs[:] = -np.log(count)

    cells: dict[tuple[int, int], np.ndarray] = {}  # by variable and step: those that are live
    waiting: dict[tuple[int, int], np.ndarray] = {}  # and those whose answers are not yet written
    for belief in part.beliefs:
        cells |= zip(
            ((v, part.begin - lag) for v, lag in belief.slots), belief.draw(scores), strict=True
        )
    logs, fewest = np.full(count, -np.log(count)), float(count)
    orders = np.take(part.members, line.orders_of(part.members)).tolist()
    with Progress("Following particles", len(busy)) as bar:
        for t in busy.tolist():
            for v in orders[panel.ages[t]]:
                if roles[v, t] < WEIGHED or panel.rules[v, t] == NO_RULE:
                    continue
                rule = line.rules[panel.rules[v, t]]
                values = [
                    cells[u, t - lag] if (u, t - lag) in cells else panel.working(u, t - lag)
                    for u, lag in rule.family
                ]
                if roles[v, t] == WEIGHED:
                    logs, answers.weighed = logs + rule.log_densities(values), True
                    continue
                cells[v, t] = np.broadcast_to(rule.law(values[:-1]).at(scores()), count)
                if len(answers.wanted(v, np.array([t]))):
                    waiting[v, t] = cells[v, t]
            if (total := logsumexp(logs)) == -np.inf:
                raise BayesGraphError(
                    f"{panel.sequences.describe(t)} fits none of {count:,} particles, so it is"
                    " impossible or very unlikely. Correct it, or raise `particles`"
                )
            answers.weigh(np.array([t]), np.array([total]))
            weights = np.exp(logs := logs - total)
            fewest = min(fewest, effective := 1 / (weights @ weights))
            cells = {cell: own for cell, own in cells.items() if cell[1] + roles[cell] > t}
            for v, step in list(waiting):
                if not smooth or not cells or step + _MEMORY <= t or t == busy[-1]:
                    answers.drawn(v, step, waiting.pop((v, step)), weights)
            if effective < count / 2 or (effective < count - 0.5 and not cells):
                resample()
            bar.advance()
    answers.particles = min(answers.particles or count, fewest)
    if cells and np.ptp(logs):
        resample()
    slots = [(v, panel.size - step) for v, step in cells]
    return [Cloud(slots, list(cells.values()))] if cells else []
