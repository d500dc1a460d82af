"""Resamples for a dynamic network, whose rows hang together and so cannot be reweighted.

A panel's sequences are drawn whole, with replacement. Where they are too few for that, each is
simulated anew from the fitted network, with its own length and its own gaps.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesgraph.data import match_columns
from bayesgraph.data.chunks import in_memory
from bayesgraph.data.sequences import Sequences, Timing
from bayesgraph.dynamic import DynamicNetwork
from bayesgraph.errors import BayesGraphError
from bayesgraph.inference.intervals import IntervalEstimate
from bayesgraph.learning.parameters.fitting import fit
from bayesgraph.learning.recipe import Recipe

_FEWEST_SEQUENCES = 20
_AGAIN = "prior", "fixed", "max_iter", "tol"  # the fitted network holds what other options settle
_BY = "@sequence"


@dataclass(frozen=True, eq=False)
class Redrawer:
    """`steps` has a row a step, and sequence i has those from `starts[i]` to `starts[i + 1]`."""

    net: DynamicNetwork
    steps: Any
    starts: np.ndarray
    options: dict[str, Any]
    batch = 10

    @classmethod
    def of(cls, structure: Any, data: Any, timing: Timing, options: Mapping[str, Any]) -> Self:
        """Read the data, and fit the structure to all of it."""
        if (
            structure is None
            or "lags" in options
            or len(Recipe.of(None, options).fitting) < len(options)
        ):
            raise BayesGraphError(
                "An interval through time takes the arrows as given. Pass those that"
                " learn_structure finds, and leave its options out"
            )
        frame = in_memory(data, [node.variable for node in structure.nodes], timing.by_position)
        net = fit(structure, frame, by=timing.by, time=timing.time, every=timing.every, **options)
        sequences = Sequences.of(frame, timing._replace(usual=net.every))
        shown = (node.variable for node in net.nodes if node.name not in net.report.hidden)
        places = match_columns(frame.columns, shown)
        steps = frame.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        steps = steps.set_axis(sequences.by_row(np.arange(sequences.size)))
        again = {key: options[key] for key in _AGAIN if key in options}
        return cls(net, steps.reindex(range(sequences.size)), sequences.starts, again)

    def networks(self, count: int, random: np.random.Generator) -> Iterator[DynamicNetwork]:
        """Yield the networks of so many resamples. EM starts from the whole table's numbers."""
        net = self.net
        for _ in range(count):
            found = fit(net, self._table(random), by=_BY, restarts=1, **self.options)
            yield DynamicNetwork.from_sheet(found.sheet, net.variables, net.static, net.every)

    def interval(self, estimate: float, draws: np.ndarray, level: float) -> IntervalEstimate:
        """Take Efron's bias-corrected percentiles, widened as Student's t is for few sequences.

        A fitted chain forgets faster than the true one, and its resamples do so twice over.
        """
        from scipy.special import ndtr, ndtri, stdtrit

        below = (np.sum(draws < estimate) + np.sum(draws <= estimate) + 1) / (2 * len(draws) + 2)
        reach, count = ndtri((1 + level) / 2), len(self.starts) - 1
        if count >= _FEWEST_SEQUENCES:
            reach = stdtrit(count - 1, (1 + level) / 2) * (count / (count - 1)) ** 0.5
        shares = ndtr(2 * ndtri(below) + np.array([-reach, reach]))
        low, high = np.quantile(draws, shares, method="weibull").tolist()
        return IntervalEstimate(float(estimate), low, high, level, draws)

    def _table(self, random: np.random.Generator) -> Any:
        firsts, lengths = self.starts[:-1], np.diff(self.starts)
        if enough := (count := len(lengths)) >= _FEWEST_SEQUENCES:
            picks = random.integers(count, size=count)
            source, firsts, lengths = self.steps, firsts[picks], lengths[picks]
        else:
            source = self.net.sample(longest := int(lengths.max()), count, seed=random)
            source, firsts = source[self.steps.columns], longest * np.arange(count)
        rows = (firsts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())
        table = source.iloc[rows].reset_index(drop=True)
        table = table if enough else table.mask(self.steps.isna())
        return table.assign(**{_BY: np.arange(count).repeat(lengths)})
