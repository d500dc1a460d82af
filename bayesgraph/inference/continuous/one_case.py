"""One case of a mixed network: its pieces solved, and handed to the discrete engine as findings."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from math import log, prod
from typing import Any

import numpy as np

from bayesgraph.errors import BayesGraphError, ImpossibleEvidenceError
from bayesgraph.inference.conflict import impossible
from bayesgraph.inference.continuous.components import Components
from bayesgraph.inference.continuous.integrals import Integral
from bayesgraph.inference.continuous.pieces import Layout, Piece
from bayesgraph.inference.continuous.points import error_of
from bayesgraph.inference.continuous.refinement import (
    MEAN_ERROR,
    PROBABILITY_ERROR,
    RELATIVE_ERROR,
    ROUNDING,
    cells,
    integral,
    more,
)
from bayesgraph.inference.continuous.sobol import REPLICATES
from bayesgraph.inference.evidence import Evidence, Soft
from bayesgraph.inference.results import Distribution, Mixture
from bayesgraph.nodes import Node
from bayesgraph.nodes.laws import SAME
from bayesgraph.variables import Variable

_MOST_COMPARED = 4096  # joint states of the targets, past which their error is only bounded
_FEWEST_STAGED = 1024  # joint states of a formula's parents
_LEAST_ERROR = 1e-7
_FINE, _CHEAP = 0.005, 1 << 17  # a relative error worth having, while it takes so few scores
_POINTS = 4096  # enough for a smooth distribution function, at about a millisecond


def hidden_in(layout: Layout, evidence: Evidence) -> set[int]:
    """Return the variables that have no one value."""
    return layout.everything.difference(evidence.hard, evidence.measured)


def softened(evidence: Evidence) -> set[int]:
    """Return the variables whose states some finding weighs."""
    return {v for soft in evidence.soft for v in soft.scope}


def staged(
    layout: Layout, cases: Sequence[Evidence], factors: Collection[int], targets: Container[int]
) -> Layout:
    """Hand the discrete engine each wide formula of states that only its own finding reads.

    It gets three states, of which the finding is the middle one, and so an exact answer.
    """
    found = []
    for v in {u for own in cases for u in (*own.ranges, *own.measured)}.intersection(factors):
        ends = {own.ranges[v] for own in cases if v in own.ranges}
        for x in (own.measured[v] for own in cases if v in own.measured):
            ends.add((np.nextafter(x - SAME * abs(x), -np.inf), x + SAME * abs(x)))
        wide = prod(layout.sizes[u] for u in layout.parents[v]) > _FEWEST_STAGED
        if (
            wide
            and len(ends) == 1
            and v not in targets
            and set(layout.children[v]).isdisjoint(factors)
        ):
            found.append((v, ends.pop()))
    return _binned(layout, tuple(found)) if found else layout


@lru_cache(maxsize=4)
def _binned(layout: Layout, ranges: tuple[tuple[int, tuple[float, float]], ...]) -> Layout:
    nodes = list(layout.nodes)
    for v, ends in ranges:
        variable = Variable(nodes[v].name, ("below", "within", "above"), edges=ends)
        if form := nodes[v].form.binned(variable):
            nodes[v] = Node(variable, nodes[v].parents, form)
    return Layout(nodes, layout.dag)


def _as_states(layout: Layout, evidence: Evidence) -> Evidence:
    """Return the evidence with a state for each finding that was `staged`."""
    states = {v: 1 for v in (*evidence.ranges, *evidence.measured) if layout.sizes[v]}
    if not states:
        return evidence
    ranges = {v: ends for v, ends in evidence.ranges.items() if v not in states}
    measured = {v: x for v, x in evidence.measured.items() if v not in states}
    return replace(evidence, hard=evidence.hard | states, ranges=ranges, measured=measured)


def factors_for(
    layout: Layout, evidence: Evidence, targets: Sequence[int], whole: bool
) -> set[int]:
    """Return the nodes that bear on the targets, or with `whole` on the evidence too."""
    hidden = hidden_in(layout, evidence)
    wanted = {*targets, *evidence.ranges, *softened(evidence)}
    return layout.factors(
        hidden, wanted, evidence.cut, None if whole else [v for v in targets if v in hidden]
    )


class OneCase:
    """`findings` is what the `layout`'s discrete solver must be given in the evidence's place.

    Its log probability there, plus `log_scale`, is that of the evidence. `error` is the error that
    numerical integrals leave in the posterior of the discrete `targets`, or of each if there are
    other targets too. With none of those it is the relative one in the evidence's probability, and
    at most `tolerance`. The targets, or else those to `keep`, are never drawn. Given `points`, it
    can be sampled from.
    """

    def __init__(
        self,
        layout: Layout,
        evidence: Evidence,
        factors: Collection[int],
        targets: Sequence[int] = (),
        *,
        keep: Collection[int] | None = None,
        points: int | None = None,
        tolerance: float = RELATIVE_ERROR / 2,
    ) -> None:
        self._evidence, evidence = evidence, _as_states(layout, evidence)
        hidden = hidden_in(layout, evidence)
        kept = {*(targets if keep is None else keep), *softened(evidence)}
        self.layout = layout = layout.narrowed(factors, hidden, evidence.ranges, kept)
        self._tables, self._tolerance = layout.tables, tolerance
        variables = layout.variables
        known = {v: np.array([state]) for v, state in evidence.hard.items()}
        known |= {v: variables[v].working(np.array([x])) for v, x in evidence.measured.items()}
        ranges = {
            v: tuple(variables[v].working(np.array(ends))) for v, ends in evidence.ranges.items()
        }
        hard = {v: state for v, state in evidence.hard.items() if layout.sizes[v]}
        cut = tuple(v for v in evidence.cut if v in hard)
        self.findings = Evidence(layout.tables, hard, cut, [*evidence.soft])
        self.integrals: dict[int, Integral] = {}  # by hidden variable
        self.solved: dict[Piece, Integral] = {}
        self.error = self.log_scale = 0.0
        self._numerical: list[Integral] = []
        self._shares: dict[tuple[int, ...], np.ndarray] = {}
        for v, value in evidence.measured.items():
            low, high = evidence.ranges.get(v, (-np.inf, np.inf))
            if not (low < value <= high and np.isfinite(known[v][0])):
                if v in evidence.cut and v not in evidence.ranges:
                    raise BayesGraphError(
                        f"{evidence.text(v)} is outside the range of its transform"
                    )
                self.log_scale = -np.inf
                return
            if (transform := variables[v].transform) and v in factors:
                self.log_scale += float(transform.log_slope(value))
        pieces = layout.pieces(factors, hidden)
        # The engine has even chances in the place of a discrete factor.
        scale = self.log_scale + sum(
            log(layout.sizes[v] or 1) for own in pieces for v in own.factors
        )
        wanted, points = (None, points) if points else (targets, _POINTS)
        self.solve = partial(
            integral, known=known, rows=np.zeros(1, int), ranges=ranges, wanted=wanted
        )
        solved = self.solved
        again = {
            piece: max(points >> layout.combinations(piece).bit_length() // 2, 4 * REPLICATES)
            for piece in pieces
        }
        while again:
            for piece, count in again.items():
                cells(layout, piece, ranges, count, wanted)
                solved[piece] = self.solve(layout, piece, points=count)
                self.integrals |= dict.fromkeys(piece.hidden, solved[piece])
            weighed = [
                Soft(p.scope[0], p.scope, own.logs[0], "") for p, own in solved.items() if p.scope
            ]
            self.findings.soft[:], self._shares = [*evidence.soft, *weighed], {}
            self.log_scale = scale + sum(
                float(own.logs[0, 0]) for p, own in solved.items() if not p.scope
            )
            rough, excess = self._too_rough(solved.values(), targets)
            again = {own.part.piece: more(own, ranges, wanted, excess) for own in rough}

    def _too_rough(
        self, integrals: Iterable[Integral], targets: Sequence[int]
    ) -> tuple[list[Integral], float]:
        """Set `error`. Return the integrals that need more points, and its ratio to the most."""
        numerical = [own for own in integrals if own.dimensions]
        if missed := [own for own in numerical if own.missed]:
            return missed, 1.0
        if (
            not numerical
            or self.log_scale == -np.inf
            or self._tables.possible(self.findings) is False
        ):
            return [], 1.0
        errors = [
            float(error_of(self.shares(own.part.piece.scope) @ own.parts[0])) for own in numerical
        ]
        self._numerical = numerical
        self.error, most = sum(errors) + _LEAST_ERROR, self._tolerance
        if max(own.weights.size * own.dimensions for own in numerical) < _CHEAP:
            most = most if most == np.inf else min(most, _FINE)
        if labelled := [v for v in targets if self.layout.sizes[v]]:
            groups = [[v] for v in labelled] if len(labelled) < len(targets) else [labelled]
            errors = [max(self._scatter(own, group) for group in groups) for own in numerical]
            self.error, most = sum(errors) + _LEAST_ERROR, PROBABILITY_ERROR
        pairs = zip(numerical, errors, strict=True)
        rough = [
            own for own, error in pairs if self.error > most and error >= most / len(errors) / 2
        ]
        if rough:
            return rough, self.error / most
        excesses: dict[Integral, float] = {}
        for v in filter(self.integrals.__contains__, targets):
            if self.integrals[v] not in excesses and (excess := self._excess(v)) > 1:
                excesses[self.integrals[v]] = excess
        # The other pieces' errors reach one only through the discrete variables.
        tied = any(own.part.piece.scope for own in excesses)
        rough = [own for own in numerical if own in excesses or (tied and own.part.piece.scope)]
        return rough or numerical * bool(excesses), max(excesses.values(), default=1.0)

    def _excess(self, v: int) -> float:
        """Return the error in a hidden variable's posterior, over the most that is allowed."""
        if self.layout.variables[v].states:
            return self.distribution(v).error / PROBABILITY_ERROR
        found, own = self.mixture(v), self.integrals[v]
        if found.error > (most := MEAN_ERROR * found.sd + ROUNDING * abs(found.mean)):
            return found.error / (most or found.error / 2)
        if found.sd <= ROUNDING * abs(found.mean) or not own.dimensions:
            return 0.0
        places = self.layout.variables[v].working(found.mean + found.sd * np.array([-0.7, 0, 0.7]))
        return self._summed(own, own.below(v, places))[1] / (2 * PROBABILITY_ERROR)

    def _scatter(self, found: Integral, targets: list[int]) -> float:
        """Return the error that one integral leaves in the targets' probabilities."""
        scope, parts = found.part.piece.scope, found.parts[0]
        if not scope:
            return 0.0
        if prod(self.layout.sizes[v] for v in targets) > _MOST_COMPARED:
            return float(self.shares(scope) @ error_of(parts))
        answers = []
        for own in np.log(parts.T + 1e-300):
            soft = [*self.findings.soft, Soft(scope[0], scope, own, "")]
            answers.append(
                self._tables.query(replace(self.findings, soft=soft), targets).values / len(parts.T)
            )
        return float(error_of(np.stack(answers, axis=-1)).max())

    @property
    def log_evidence(self) -> float:
        """The log probability of the evidence, if the factors were all that bear on it."""
        return self.log_scale + self._tables.log_evidence(self.findings)

    def ask(self, question: Callable[..., Any], *arguments: Any) -> Any:
        """Return the discrete solver's answer, or raise in terms of the evidence as given."""
        if self.log_scale > -np.inf:
            try:
                return question(self.findings, *arguments)
            except ImpossibleEvidenceError:
                pass
        raise impossible(self._evidence)

    def shares(self, scope: tuple[int, ...]) -> np.ndarray:
        """Return the flat posterior of some discrete variables."""
        if scope not in self._shares:
            if scope:
                self._shares[scope] = self.ask(self._tables.query, scope).values.ravel()
            elif self.log_scale == -np.inf or (
                self.findings.observed and self._tables.possible(self.findings) is False
            ):
                raise impossible(self._evidence)
            else:
                self._shares[scope] = np.ones(1)
        return self._shares[scope]

    @property
    def closed(self) -> bool:
        """Whether `log_evidence` has a closed form."""
        return all(not own.dimensions or own.closed for own in self.integrals.values())

    def _others(self, found: Integral) -> float:
        """Return the error that the other pieces leave in the weights of one's combinations."""
        rest = (own for own in self._numerical if own is not found and own.part.piece.scope)
        return float(
            sum(self.shares(own.part.piece.scope) @ error_of(own.parts[0]) for own in rest)
        )

    def distribution(self, v: int) -> Distribution:
        """Return the posterior of one of the discrete targets."""
        if self.layout.sizes[v]:
            return self.ask(self._tables.query, [v]).within(self.error)
        chances, error = self._summed(self.integrals[v], self.integrals[v].chances(v)[:, 0])
        return Distribution((self.layout.variables[v],), chances).within(error)

    def _summed(self, found: Integral, each: np.ndarray) -> tuple[np.ndarray, float]:
        """Return probabilities and their error, from parts (event, combination, replicate)."""
        weights = self.shares(found.part.piece.scope)
        chances = (parts := weights @ each).sum(axis=-1)
        error = error_of(parts - chances[:, None] * (weights @ found.parts[0]))
        error += self._others(found) * np.abs(each.sum(axis=-1) - chances[:, None]) @ weights
        return chances, float(error.max()) + _LEAST_ERROR

    def mixture(self, v: int) -> Mixture:
        """Return a measurement's posterior."""
        variable = self.layout.variables[v]
        if v not in self.integrals:
            whole = self.shares(())
            return Mixture(
                variable.name, (), whole, np.array([self._evidence.measured[v]]), np.zeros(1)
            )
        found = self.integrals[v]
        scope, (means, variances, parts) = (
            found.part.piece.scope,
            (own[0] for own in found.moments(v)),
        )
        weights = self.shares(scope)
        apart, error = means - weights @ means, 0.0
        if self.error:  # its own points' error, and what the other pieces' does to the weights
            error = float(error_of(weights @ (parts + found.parts[0] * apart[:, None])))
            error += self._others(found) * (weights @ np.abs(apart))
            error += _LEAST_ERROR * (weights @ variances) ** 0.5 + 1e-14 * abs(weights @ means)
        parents = tuple(self.layout.variables[u] for u in scope)
        return Mixture(
            variable.name,
            parents,
            weights,
            means,
            variances,
            Components(found, v, variable),
            float(error),
        )
