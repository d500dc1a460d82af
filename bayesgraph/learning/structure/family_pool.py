"""The families that an order search chooses from, and how that stock grows."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from bayesgraph.learning.structure.score_cache import ScoreCache, as_matrix, toggled

RUINOUS = -1e200
_IDLE_ROUNDS = 6
_MOST_OFFSPRING = 1 << 16  # of one family for each node, or a wide table's pool would be quadratic


class Entries(NamedTuple):
    """A pool as arrays, sorted by child and then from the best score down.

    Child c has the entries `starts[c]:starts[c + 1]`, of which the last has no parents. A row of
    `parents` is padded with the number of nodes. `uses[use_starts[p]:use_starts[p + 1]]` are the
    entries that have p as a parent, rising.
    """

    starts: np.ndarray
    child: np.ndarray
    score: np.ndarray
    parents: np.ndarray
    use_starts: np.ndarray
    uses: np.ndarray


class Pool:
    """Scored families. One is kept only if no subset of its parents is known to beat it."""

    def __init__(self, scores: ScoreCache) -> None:
        self._scores, self._size = scores, scores.table.size
        roots = as_matrix(scores.allowed.required)
        self._roots, self._root_keys = scores.around(roots), scores.keys(roots)
        self._required = (roots[:, :-1] < self._size).sum(axis=1)
        self.families, self._keys = roots[:0].astype(np.uint16), self._root_keys[:0]
        self._score, self._idle = np.zeros(0), np.zeros(0)
        # An order that breaks a required arc leaves a child with no parents, at a ruinous score.
        orphans = as_matrix([()] * self._size), np.full(self._size, RUINOUS)
        self._restock((roots, self._roots.diagonal()), orphans, self._offspring(roots))

    def grow(self, regret: np.ndarray, most: int) -> None:
        """Score the neighbours of the `most` entries that came nearest to being chosen.

        `regret` is infinite for an entry that no order had a use for. Those are dropped in time,
        since the search's speed depends on the pool's size.
        """
        wanted = np.flatnonzero(regret < np.inf)
        self._idle += 1
        self._idle[wanted] = np.minimum(self._idle[wanted], 0)
        wanted = wanted[self._score[wanted] > RUINOUS]
        wanted = wanted[np.argsort(regret[wanted].round(6), kind="stable")]
        keyed = zip(wanted.tolist(), self._keys[wanted].tolist(), strict=True)
        known = self._scores.known
        if fresh := list(islice((entry for entry, key in keyed if key not in known), most)):
            self._restock(self._offspring(self.families[fresh]))

    def explore_pairs(self) -> None:
        """Score every pair of parents, which finds two that tell nothing alone, as in XOR."""
        children, columns = np.nonzero(self._roots > -np.inf)
        apart, roots = children != columns, as_matrix(self._scores.allowed.required)
        singles = toggled(roots[children[apart]], columns[apart], self._size)
        self._restock(self._offspring(singles))

    def _offspring(self, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the families, one parent away from these, that are worth keeping, and scores."""
        scores, each, child = self._scores, np.arange(len(families)), families[:, -1]
        near, keys = scores.around(families), scores.keys(families)
        alone = self._roots[child, child][:, None]
        bar = np.maximum(near[each, child][:, None], alone)
        for subset in (self._root_keys[child], *(keys ^ scores.codes[families[:, :-1].T])):
            bar = np.maximum(bar, scores.recall(np.where(subset == keys, 0, subset)))
        bar[each[:, None], families], bar[each, child] = alone, np.inf
        worthy = near > bar + scores.tie
        if (most := max(_MOST_OFFSPRING // self._size, 16)) < self._size:
            worthy &= near >= np.partition(near, -most)[:, [-most]]
        which, columns = np.nonzero(worthy)
        return toggled(families[which], columns, self._size), near[which, columns]

    def _restock(self, *offers: tuple[np.ndarray, np.ndarray]) -> None:
        """Drop the idle entries, and add the offered families that are new."""
        size, held = self._size, len(self.families)
        blocks = [self.families, *(families for families, _ in offers)]
        shape = sum(map(len, blocks)), max(block.shape[1] for block in blocks)
        families, start = np.full(shape, size, np.uint16), 0
        for block in blocks:
            rows = families[start : start + len(block)]
            rows[:, : block.shape[1] - 1], rows[:, -1] = block[:, :-1], block[:, -1]
            start += len(block)
        new, child = families[held:], families[:, -1]
        # A family of at most one free parent stays for good, so that every order has a fallback.
        lasting = (new[:, :-1] < size).sum(axis=1) <= self._required[new[:, -1]] + 1
        idle = np.concatenate((self._idle, np.where(lasting, -np.inf, 0)))
        keys = np.concatenate((self._keys, self._scores.keys(new)))
        score = np.concatenate((self._score, *(scores for _, scores in offers)))
        kept = np.flatnonzero(idle <= _IDLE_ROUNDS)
        kept = kept[np.sort(np.unique(keys[kept], return_index=True)[1])]
        kept = kept[np.lexsort((-score[kept], child[kept]))]
        self.families, self._keys = families.take(kept, axis=0), keys[kept]
        self._score, self._idle = score[kept], idle[kept]
        self.entries = _indexed(size, self.families, self._score)


def _indexed(size: int, families: np.ndarray, score: np.ndarray) -> Entries:
    child, parents = families[:, -1].astype(np.uint32), families[:, :-1].copy()
    slots = np.flatnonzero(parents < size)
    used, users = parents.ravel()[slots], (slots // parents.shape[1]).astype(np.uint32)
    ranks, nodes = np.argsort(used, kind="stable"), np.arange(size + 1)
    starts, use_starts = np.searchsorted(child, nodes), np.searchsorted(used[ranks], nodes)
    return Entries(starts, child, score, parents, use_starts, users[ranks])
