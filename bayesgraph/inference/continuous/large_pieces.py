"""A large piece that is all straight, solved as sparse equations under each combination."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import cast

import numpy as np

from bayesgraph.inference.continuous.integrals import Integral, Part, Ranges, given_values
from bayesgraph.inference.continuous.pieces import Layout, Piece
from bayesgraph.inference.continuous.sparse_equations import Equations, Solution
from bayesgraph.nodes.laws import Normal
from bayesgraph.runtime.memory import require_memory

LARGE = 200  # hidden measurements, up to which a dense covariance is as quick
_MOST_WORK = 3e8  # planning takes several seconds by then

_planned = lru_cache(maxsize=2)(Equations.of)  # a table's blocks, and EM's rounds, ask again


def is_large(layout: Layout, piece: Piece, ranges: Ranges) -> bool:
    """Tell whether a piece is one for `solve_large`."""
    if len(piece.hidden) <= LARGE or piece.partly:
        return False
    hidden = set(piece.hidden)
    for v in piece.factors:
        unknown = [at for at, parent in enumerate(layout.parents[v]) if parent in hidden]
        if (
            v in ranges
            or layout.nodes[v].form.slopes([0] * len(layout.parents[v]), unknown) is None
        ):
            return False
    return True


def solve_large(
    layout: Layout, piece: Piece, known: Mapping[int, np.ndarray], rows: int
) -> SparseIntegral | None:
    """Return None if the piece is too tangled, or its variables so tightly tied that digits go."""
    places = {v: at for at, v in enumerate(piece.hidden)}
    families = tuple(
        tuple(places[u] for u in (*layout.parents[v], v) if u in places) for v in piece.factors
    )
    equations = _planned(families, len(places), min(len(places) ** 3 / 30, _MOST_WORK))
    if equations is None or not places.keys().isdisjoint(known):
        return None
    count, (values, _) = layout.combinations(piece), given_values(layout, piece, known)
    weights = np.ones((len(equations.members), rows, count, 1))
    offsets, noise = np.empty((2, len(families), rows, count, 1))
    for e, (v, start) in enumerate(zip(piece.factors, equations.ends.tolist(), strict=False)):
        node, parents = layout.nodes[v], layout.parents[v]
        given = [values.get(parent, 0.0) for parent in parents]
        slopes = node.form.slopes(given, [at for at, u in enumerate(parents) if u in places])
        for at, slope in enumerate(slopes or (), start):
            weights[at] = -slope
        law = cast(Normal, node.form.given(node.variable, given))
        offsets[e], noise[e] = law.mean - values.get(v, 0.0), law.sd
    # Rows differ in more than their offsets only where they show different states.
    states = [own for v, own in known.items() if layout.sizes[v]]
    kinds = np.unique([np.zeros(rows), *states], axis=1, return_inverse=True)[1].ravel()
    means, variances = np.empty((2, len(places), rows, count, 1))
    logs, solutions = np.empty((rows, count)), {}
    for kind, c in np.ndindex(kinds.max() + 1, count):
        some = np.flatnonzero(kinds == kind)
        found = np.full((len(places), len(some)), np.nan)
        arrays = weights[:, some[0], c, 0], offsets[:, some, c, 0], noise[:, some[0], c, 0]
        if (own := equations.solve(*(array.copy() for array in arrays), found)) is None:  # type: ignore[call-arg]
            return None
        means[:, some, c, 0], variances[:, some, c, 0] = found, own.variances[:, None]
        logs[some, c], solutions[kind, c] = own.logs, own
    part = Part(layout, piece, (rows, count, 1), values, places)
    return SparseIntegral(
        part, logs, Normal(means, np.sqrt(variances)), equations, solutions, kinds
    )


class SparseIntegral(Integral):
    """An exact integral. `solutions` has one for each kind of row and each combination."""

    def __init__(
        self,
        part: Part,
        logs: np.ndarray,
        laws: Normal,
        equations: Equations,
        solutions: Mapping[tuple[int, int], Solution],
        kinds: np.ndarray,
    ) -> None:
        super().__init__(part)
        self.logs, self.weights = logs, np.ones(part.shape)
        self._all, self._equations, self._solutions, self._kinds = laws, equations, solutions, kinds

    def law(self, v: int) -> Normal:
        at = self.part.straight[v]
        return Normal(self._all.mean[at], self._all.sd[at])

    def rest(self, v: int) -> np.ndarray:
        return self._roots[
            self._kinds if len(self._roots) > 1 else [0], :, None, self.part.straight[v]
        ]

    @cached_property
    def _roots(self) -> np.ndarray:
        """Square roots of the covariances, with axes (kind, combination, variable, score)."""
        size, count = len(self.part.straight), self.part.shape[1]
        needed = 8 * size * size * (2 * len(self._solutions) + 4 * self.logs.size)
        require_memory(needed, f"EM with {size:,} gaps that are tied together", "Fill some in")
        roots = [self._equations.distances(own, np.eye(size)) for own in self._solutions.values()]
        return np.reshape(roots, (-1, count, size, size))

    def draws(self, combinations: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Draw the first row's measurements under each of `combinations`, as (variable, draw)."""
        found = self._all.mean[:, 0, combinations, 0]
        for c in np.unique(combinations):
            some = np.flatnonzero(combinations == c)
            scores = random.standard_normal((len(found), len(some)))
            found[:, some] += self._equations.distances(self._solutions[self._kinds[0], c], scores)
        return found
