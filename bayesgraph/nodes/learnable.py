"""What a kind of node must add for its numbers to be learnt. `fit` keeps any other as it is."""

from __future__ import annotations  # or a query would wait for numpy.random

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bayesgraph.data.moments import estimate_gaussian
from bayesgraph.data.rows import Rows
from bayesgraph.nodes.base import CPD


class Belief(NamedTuple):
    """A prior, as one node sees it."""

    cell: Callable[[int], float]  # the pseudo-count of each cell, in a table of so many
    row: float = 0.0  # the weight of one imagined row that backs off to the node's own column
    wary: bool = False  # without that row, whether a group of equal values still gets one
    margin: Any = None  # that column's counts or moments; None if its statistics hold every row
    rounding: float = 0.0  # the step to which that column is rounded


class Growth(NamedTuple):
    """A family's new numbers of states, and by axis where the old states of those that grew go."""

    sizes: tuple[int, ...]
    moves: Mapping[int, list[int]]

    def spread(self, array: np.ndarray, axes: Sequence[int] | None = None) -> np.ndarray:
        """Make room in an array whose first axes are the family's, or else these of them."""
        for at, axis in enumerate(range(len(self.sizes)) if axes is None else axes):
            if axis in self.moves:
                grown = np.zeros((*array.shape[:at], self.sizes[axis], *array.shape[at + 1 :]))
                grown.swapaxes(0, at)[self.moves[axis]] = array.swapaxes(0, at)
                array = grown
        return array


class Guess(NamedTuple):
    """What there is to make one of EM's starts from."""

    statistics: Any  # from the rows that show the family
    margin: Any  # the column's own counts or moments; None if it is hidden
    unit: float  # the weight of a row
    random: np.random.Generator
    shaken: bool  # whether chance should count for as much as the statistics
    evenness: float  # the shape of the gamma noise that tells latent states apart; 0 for none
    rounding: float  # the step to which its column is rounded
    centres: np.ndarray | float  # where a measurement's clusters lie, in standard units
    share: float  # the share of its variance that is left about them
    unseen: tuple[int, ...] = ()  # the axes of its parents that are hidden measurements

    @property
    def spread(self) -> tuple[Any, Any]:
        """A measurement's mean and variance. A hidden one has no units but its own."""
        return (0.0, 1.0) if self.margin is None else estimate_gaussian(self.margin)


def blend(arrays: Sequence[Any], shares: np.ndarray, positive: bool = False) -> np.ndarray:
    """Return a weighted mean. A `positive` one is geometric, and stays near the last array."""
    own = np.array(arrays)
    if not positive:
        return np.asarray(own[-1] + np.tensordot(shares, own - own[-1], 1))
    return np.asarray(own[-1] * np.exp(np.tensordot(shares, np.log(own / own[-1]), 1).clip(-2, 2)))


class Learnable(CPD):
    """A kind with an M-step. A `smoothing` is whatever it makes of a `Belief`."""

    @property
    def learns(self) -> bool:
        """Whether this one's numbers can be learnt. If not, `fit` keeps them."""
        return True

    @abstractmethod
    def smoothing(self, statistics: Any, belief: Belief) -> Any:
        """Return what the prior adds to these statistics."""

    def margin(self, statistics: Any) -> Any:
        """Return the counts or moments of its own column, if its prior or its start reads them."""
        return None

    def resmoothed(self, statistics: Any, smoothing: Any) -> Any:
        """Return the smoothing for EM's next round. It must not lower `log_prior`."""
        return smoothing

    def resampled(
        self, statistics: Any, smoothing: Any, unit: float, count: int, random: np.random.Generator
    ) -> Any:
        """Return a smoothing for each of so many bootstrap samples. A row weighs `unit`."""
        return [smoothing] * count

    def reweighted(
        self, rows: Rows, family: Sequence[str], weights: np.ndarray, smoothings: Any
    ) -> Sequence[Self] | None:
        """Return its `estimate` under each of the `weights` (row, sample), if one pass can."""
        return None

    @abstractmethod
    def estimate(self, statistics: Any, smoothing: Any, rounds: int) -> Self:
        """Return the numbers that fit best, or those after `rounds` of a search from its own."""

    def likeness(self, statistics: Any) -> Hashable:
        """Return what nodes of its kind must have in common to be learnt in one batch."""
        return None

    @classmethod
    def smoothing_each(
        cls, forms: Sequence[Self], statistics: Sequence[Any], beliefs: Sequence[Belief]
    ) -> list[Any]:
        """Return the `smoothing` of each node of a batch."""
        return list(map(cls.smoothing, forms, statistics, beliefs))

    @classmethod
    def resmoothed_each(
        cls, forms: Sequence[Self], statistics: Sequence[Any], smoothings: Sequence[Any]
    ) -> list[Any]:
        """Return each node of a batch `resmoothed`."""
        return list(map(cls.resmoothed, forms, statistics, smoothings))

    @classmethod
    def estimate_each(
        cls,
        forms: Sequence[Self],
        statistics: Sequence[Any],
        smoothings: Sequence[Any],
        rounds: int,
    ) -> list[Self]:
        """Return the `estimate` of each node of a batch."""
        each = zip(forms, statistics, smoothings, strict=True)
        return [form.estimate(own, smoothing, rounds) for form, own, smoothing in each]

    @abstractmethod
    def log_prior(self, smoothing: Any) -> float:
        """Return the log density of its numbers, but for a constant."""

    def loosened(self) -> Self:
        """Return numbers near its own from which `estimate` can reach any others."""
        return self

    def start(self, guess: Guess) -> Self:
        """Return a start for EM, with no zero among the numbers to learn."""
        return self

    def unstuck(self, fresh: Any, latent: Sequence[int]) -> Self:
        """Return its own numbers as a start, moved towards `fresh` where EM could never leave them.

        `latent` are the axes of the parents whose states no row tells apart.
        """
        return self

    def pinned(self, units: Any) -> Self:
        """Return a hidden measurement's numbers in another form's `units`, or standard ones."""
        return self

    def blended(self, forms: Sequence[Self], shares: np.ndarray) -> Self:
        """Return a mean of forms like itself, whose `shares` sum to 1 but may have any sign."""
        return self

    def floored(self, statistics: Any, smoothing: Any) -> Self:
        """Return it with no variance below the least that `estimate` would give."""
        return self

    def support(self, statistics: Any) -> np.ndarray | None:
        """Return the weight of the rows under each parent combination, if it has its numbers."""
        return None

    def forgetting(self, statistics: Any, combinations: np.ndarray) -> Any:
        """Return the statistics without what EM has left under some flat parent combinations."""
        return statistics

    def grown(self, growth: Growth) -> Self:
        """Return this blank form with room for new states."""
        return self

    def widened(self, statistics: Any, growth: Growth) -> Any:
        """Return the statistics with room for new states."""
        return statistics

    def collapsed(self, statistics: Any) -> bool:
        """Tell whether it has shrunk onto one value, which makes its likelihood meaningless."""
        return False

    def remark(self, statistics: Any) -> str:
        """Return what a fit's report should say of it, to be followed by its name."""
        return ""
