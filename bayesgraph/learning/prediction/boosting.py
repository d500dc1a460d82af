"""Tables of what a linear predictor misses, by gradient boosting within given sets of features.

Each step adds a number to a box of cells in one set's table. So the steps of all the folds add up
to one table a set, and no tree is kept.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesgraph.learning.prediction.inputs import Input
from bayesgraph.learning.prediction.losses import Loss
from bayesgraph.nodes.base import Scope
from bayesgraph.runtime.jit import kernel, routine

_DEPTH = 6
_FEWEST_ROWS = 4  # in a box
_RIDGE = 15  # the rows that a box needs to get half of its step
_FEW_ROWS = 200  # which add to the ridge, so that they cannot make a class certain
_ROWS_OF_A_TREE, _ROWS_OF_A_BOX = 10_000, 300  # enough to choose a feature by
_TRIED = 0.7  # the share of the features that a tree may use
_LONGEST = 4.0  # Newton's step has no bound where the odds are sure and wrong
_ROUND = 0.01  # nats that a further round must gain


class Pace(NamedTuple):
    """The share of each step that is taken, the most rounds, and the most that gain nothing."""

    rate: float
    rounds: int
    patience: int


QUICK, CAREFUL = Pace(0.5, 20, 3), Pace(0.22, 150, 8)


class Steps(NamedTuple):
    """Boxes, each in the table of one of the scopes, its `home`, and the folds' `scores` with them.

    A box adds its `values` to its cells, and `gains` is what that did for the held-out rows.
    `sides` has axes (box, depth, 3): a feature or -1, its first state in the box, and its last + 1.
    """

    nats: float
    scores: np.ndarray
    homes: np.ndarray
    sides: np.ndarray
    values: np.ndarray
    gains: np.ndarray

    def tables(self, scopes: Sequence[Scope], sizes: np.ndarray) -> dict[Scope, np.ndarray]:
        """Return the sum of each scope's boxes, if it has any, with axes (*scope, output)."""
        used = ((self.homes == home, scopes[home]) for home in np.unique(self.homes))
        return {scope: self._table(own, scope, sizes[list(scope)]) for own, scope in used}

    def _table(self, own: np.ndarray, scope: Scope, shape: np.ndarray) -> np.ndarray:
        features, lows, highs = self.sides[own].T
        ends = [
            (np.where(features == v, lows, 0).max(0), np.where(features == v, highs, size).min(0))
            for v, size in zip(scope, shape, strict=True)
        ]
        # Mark each box's corners, and running sums then fill it.
        table = np.zeros((*(shape + 1), self.values.shape[1]))
        for corner in product((0, 1), repeat=len(scope)):
            cells = tuple(pair[side] for pair, side in zip(ends, corner, strict=True))
            np.add.at(table, cells, (-1) ** sum(corner) * self.values[own])
        for axis in range(len(scope)):
            table = table.cumsum(axis)
        return table[(slice(-1),) * len(scope)]

    def shares(self, features: int) -> np.ndarray:
        """Return each pair's share of the gain. The diagonal has each feature's own."""
        path, found = self.sides[..., 0], np.zeros((features + 1, features + 1))
        last = path[np.arange(len(path)), (path >= 0).sum(axis=1) - 1]
        for depth, earlier in enumerate(path.T):
            new = (path[:, :depth] != earlier[:, None]).all(axis=1)
            np.add.at(found, (last, earlier), self.gains * new)
        found = found[:-1, :-1] / max(self.gains.sum(), 1e-100)
        return np.maximum(found + found.T - np.diag(found.diagonal()), 0)


def boost(
    inputs: Sequence[Input],
    scopes: Sequence[Scope],
    loss: Loss,
    scores: np.ndarray,
    pace: Pace,
    promise: Sequence[float] = (),
) -> Steps:
    """Improve on the folds' `scores` for as long as their held-out rows gain.

    Every other tree keeps to one scope, drawn by its `promise`, since a greedy first cut would
    pass over features that matter only together.
    """
    codes = np.array([own.codes for own in inputs], np.int32)
    sizes = np.array([own.size for own in inputs])
    members = np.full((len(scopes), max(map(len, scopes))), -1)
    for row, scope in zip(members, scopes, strict=True):
        row[: len(scope)] = scope
    scores, (outputs, folds, rows) = scores.copy(), scores.shape
    boxes = folds * 2 ** (_DEPTH + 1)
    rounds: list[list[np.ndarray]] = []
    best = np.inf, 0, scores
    while True:
        losses, slopes, bends = loss.terms(scores)
        if (nats := loss.nats(losses)) + _ROUND * (len(rounds) - best[1]) < best[0]:
            best = nats, len(rounds), scores.copy()
        homes, sides = np.empty(boxes, int), np.full((boxes, _DEPTH, 3), -1, np.int32)
        made = homes, sides, np.zeros((boxes, outputs)), np.zeros(boxes)
        if len(rounds) == min(best[1] + pace.patience, pace.rounds):
            break
        draws = loss.random.random((folds, len(inputs)))
        tried = draws <= np.maximum(_TRIED, draws.min(axis=1, keepdims=True))
        if len(rounds) % 2 and any(promise):
            drawn = loss.random.choice(members, folds, p=np.divide(promise, sum(promise)))
            tried = (drawn[..., None] == np.arange(len(inputs))).any(axis=1)
        grow = _grow.sized(_DEPTH * codes.size * outputs * folds)
        data = codes, sizes, members, tried, loss.training
        ridge = _RIDGE * bends.mean() + (_FEW_ROWS / rows) ** 2
        used = grow(*data, slopes, bends, pace.rate, ridge, scores, *made)
        rounds.append([own[:used] for own in made])
    kept = [own[:0] for own in made], *rounds[: best[1]]
    homes, sides, values, gains = map(np.concatenate, zip(*kept, strict=True))
    return Steps(best[0], best[2], homes, sides, values / folds, gains)


@kernel()
def _grow(
    codes: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    tried: np.ndarray,
    training: np.ndarray,
    slopes: np.ndarray,
    bends: np.ndarray,
    rate: float,
    ridge: float,
    scores: np.ndarray,
    homes: np.ndarray,
    sides: np.ndarray,
    values: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Grow a tree for each fold, add it to `scores`, write its boxes and return their number.

    `codes` has axes (feature, row), `members` (scope, place) with -1 for none, and `tried` (fold,
    feature). The features on any path lie in one scope. A box's value is what it adds to its
    parent's, shrunk by the `ridge`. A row that lacks the feature gets the two boxes' mean value,
    as it will when its gap is summed out. So that mean is the step of all three parts together.
    """
    outputs, folds, rows = scores.shape
    depths, used = sides.shape[1], 0
    sums = np.empty((sizes.max() + 2, 2 * outputs + 1))
    terms, below = np.empty((rows, 2 * outputs + 1)), np.empty((3, 2 * outputs + 1))
    hosts, chosen = np.empty(len(sizes), np.int64), below.copy()
    order, spare = np.arange(rows), np.arange(rows)
    moves, shifts = np.empty((3, outputs)), np.empty(outputs)
    for fold in range(folds):
        for row in range(rows):
            order[row], terms[row, -1] = row, training[fold, row]
            for k in range(outputs):
                terms[row, k] = slopes[k, fold, row] * terms[row, -1]
                terms[row, outputs + k] = bends[k, fold, row] * terms[row, -1]
        stack = [(-1, 0, 0, rows)]
        while stack:
            box, depth, start, stop = stack.pop()
            _open_features(members, sides[box], depth, hosts)
            best, feature, cut = 1e-12, -1, 0
            stride = max(min(rows // _ROWS_OF_A_TREE, (stop - start) // _ROWS_OF_A_BOX), 1)
            some = order[start + used % stride : stop : stride]
            for v in range(len(sizes)):
                if hosts[v] >= 0 and tried[fold, v]:
                    gain, at = _best_cut(codes[v], sizes[v], some, terms, ridge, sums, below)
                    if gain > best:
                        best, feature, cut = gain, v, at
                        chosen, below = below, chosen
            if feature >= 0 and stride > 1:
                own, some = codes[feature], order[start:stop:1]
                cut = _best_cut(own, sizes[feature], some, terms, ridge, sums, chosen)[1]
            if not cut:
                continue
            for at in range(start, stop):
                spare[at] = order[at]
            _steps(chosen, ridge, moves, shifts)
            end = start
            for side in range(3):
                low, high = ((0, cut), (cut, sizes[feature]), (-1, 0))[side]
                begin, gain = end, 0.0
                for row in spare[start:stop]:
                    if low <= codes[feature, row] < high:
                        order[end] = row
                        end += 1
                for k in range(outputs):
                    value = rate * (moves[side, k] + shifts[k])
                    for row in order[begin:end]:
                        scores[k, fold, row] += value
                        terms[row, k] += moves[side, k] * terms[row, outputs + k]
                        if not training[fold, row]:
                            change = value * bends[k, fold, row]
                            gain -= value * (slopes[k, fold, row] + change / 2)
                            slopes[k, fold, row] += change
                if side == 2:  # the gaps have no box
                    gains[used - 1] += gain
                    break
                homes[used], gains[used] = hosts[feature], gain
                for k in range(outputs):
                    values[used, k] = rate * (moves[side, k] + shifts[k])
                for step in range(depth):
                    for part in range(3):
                        sides[used, step, part] = sides[box, step, part]
                last = sides[used, depth]
                last[0], last[1], last[2] = feature, low, high
                if depth + 1 < depths and chosen[side, -1] >= 2 * _FEWEST_ROWS:
                    stack.append((used, depth + 1, begin, end))
                used += 1
    return used


@routine()
def _steps(parts: np.ndarray, ridge: float, moves: np.ndarray, shifts: np.ndarray) -> None:
    """Set Newton's `moves` (part, output) for two boxes, and their mean for the gaps.

    With the `shifts` added, that mean is the move of all the rows.
    """
    outputs, upper = len(shifts), parts[1, -1] / (parts[0, -1] + parts[1, -1])
    for k in range(outputs):
        slope = bend = 0.0
        for side in range(3):
            slope, bend = slope + parts[side, k], bend + parts[side, outputs + k]
            move = -parts[side, k] / (parts[side, outputs + k] + ridge)
            moves[side, k] = min(max(move, -_LONGEST), _LONGEST)
        moves[2, k] = (1 - upper) * moves[0, k] + upper * moves[1, k]
        whole = min(max(-slope / (bend + ridge), -_LONGEST), _LONGEST)
        shifts[k] = whole - moves[2, k] if parts[2, -1] else 0.0


@routine()
def _open_features(members: np.ndarray, path: np.ndarray, depth: int, hosts: np.ndarray) -> None:
    """Set each feature's host: the first scope that holds both it and the path, or else -1."""
    hosts[:] = -1
    for scope in range(len(members) - 1, -1, -1):
        held = 0
        for step in range(depth):
            for v in members[scope]:
                held += v == path[step, 0]
        if held == depth:
            for v in members[scope]:
                if v >= 0:
                    hosts[v] = scope


@routine()
def _best_cut(
    codes: np.ndarray,
    size: int,
    rows: np.ndarray,
    terms: np.ndarray,
    ridge: float,
    sums: np.ndarray,
    halves: np.ndarray,
) -> tuple[float, int]:
    """Return the best gain and the first state above its cut. `halves` gets the sums of each
    side, and then of the gaps.

    A row's `terms` are its slopes, its bends, and 1 if it is a training row.
    """
    width = terms.shape[1]
    outputs, best, cut = width // 2, 0.0, 0
    sums[: size + 1] = 0.0
    for row in rows:
        state = codes[row] + 1
        if outputs == 1:  # unrolled, it is twice as fast
            sums[state, 0] += terms[row, 0]
            sums[state, 1] += terms[row, 1]
            sums[state, 2] += terms[row, 2]
        else:
            for k in range(width):
                sums[state, k] += terms[row, k]
    for state in range(2, size + 1):
        for k in range(width):
            sums[state, k] += sums[state - 1, k]
    shared = 0.0  # what the rows gain just by having a value, which no table can hold
    for k in range(outputs * (sums[0, -1] > 0)):
        slope, bend = sums[size, k], sums[size, outputs + k] + ridge
        shared += slope**2 / bend - (slope + sums[0, k]) ** 2 / (bend + sums[0, outputs + k])
    for state in range(1, size):
        if _FEWEST_ROWS <= sums[state, -1] <= sums[size, -1] - _FEWEST_ROWS:
            gain = -shared
            for k in range(outputs):
                slope, bend = sums[state, k], sums[state, outputs + k]
                gain += slope * slope / (bend + ridge)
                slope, bend = sums[size, k] - slope, sums[size, outputs + k] - bend
                gain += slope * slope / (bend + ridge)
            if gain > best:
                best, cut = gain, state
    for k in range(width):
        halves[0, k], halves[1, k] = sums[cut, k], sums[size, k] - sums[cut, k]
        halves[2, k] = sums[0, k]
    return best, cut
