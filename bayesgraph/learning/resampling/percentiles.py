"""`interval`: ask a question of each resample's network, and read off the percentiles."""

import warnings
from collections.abc import Callable
from functools import partial
from math import ceil, isfinite
from numbers import Real
from typing import Any

import numpy as np

from bayesgraph.data.sequences import Timing
from bayesgraph.dynamic import DynamicNetwork
from bayesgraph.errors import BayesGraphError, listing, warn
from bayesgraph.inference.intervals import Intervals
from bayesgraph.learning.parameters.roles import opened_structure
from bayesgraph.learning.recipe import Recipe
from bayesgraph.learning.resampling.redrawing import Redrawer
from bayesgraph.learning.resampling.reweighting import Resampler
from bayesgraph.runtime.arguments import generator, number, whole
from bayesgraph.runtime.processes import map_tasks
from bayesgraph.runtime.threads import row_blocks

Question = Callable[[Any], Any]

_FEWEST, _IN_THE_TAILS = 200, 10  # resamples, by default


def interval(
    structure: Any,
    data: Any,
    question: Question,
    *,
    level: float = 0.95,
    resamples: int | None = None,
    seed: Any = 0,
    workers: int | None = None,
    **options: Any,
) -> Any:
    """Return the answer to a question, with the interval that the data's size leaves around it.

    `question` takes a fitted network and returns a number, for which the result has `.estimate`,
    `.low` and `.high`. For a mapping of numbers, or a posterior, it has one of those for each key.

    - `structure`: as in `fit`, or None to learn the arrows anew in each resample.
    - `resamples`: by default 200, and more for a `level` above 0.95.
    - `workers`: the number of processes. By default a long job uses every core. The same `seed`
      gives the same interval with any number.
    - `options`: those of `fit` and, with no structure, of `learn_structure`. With `by`, a
      dynamic network's sequences are resampled whole.

    >>> rows = bg.example("asia").sample(2000, seed=0)
    >>> ask = lambda net: net.probability({"bronc": "yes"}, given={"smoke": "yes"})
    >>> found = bg.interval("smoke -> bronc", rows, ask)
    >>> 0.55 < found.low < found.estimate < found.high < 0.65
    True
    """
    if not callable(question):
        raise BayesGraphError(
            "The question must be a function of a network, such as"
            f" lambda net: net.probability({{'Rain': 'yes'}}), not {type(question).__name__}"
        )
    plan = _OfAnyNetwork(structure, data, level, resamples, seed, workers, **options)
    return plan.around(question)


class Bootstrap:
    """`interval`'s arguments, checked, with the data read. `net` is learnt from all of it."""

    def __init__(
        self,
        structure: Any,
        data: Any,
        level: float = 0.95,
        resamples: int | None = None,
        seed: Any = 0,
        workers: int | None = None,
        **options: Any,
    ) -> None:
        if number("level", level) >= 1:
            raise BayesGraphError(f"level is a share below 1, such as 0.95, not {level!r}")
        usual = max(_FEWEST, ceil(round(_IN_THE_TAILS / (1 - level), 6)))
        count = whole("resamples", usual if resamples is None else resamples, 2, 10**7)
        if (reach := (count - 1) / (count + 1)) < level:
            warn(f"{count} resamples span only a {reach:.1%} interval. Use {usual:,}")
        self._level, self._workers = float(level), workers
        random = generator(seed)
        self._resampler = self._read(structure, data, options)
        self.net: Any = self._resampler.net
        sizes = [b.stop - b.start for b in row_blocks(count, self._resampler.batch)]
        self._tasks = list(zip(sizes, random.integers(2**63, size=len(sizes)), strict=True))

    def _read(self, structure: Any, data: Any, options: dict[str, Any]) -> Resampler | Redrawer:
        return Resampler.of(Recipe.of(structure, options), data)

    def around(self, question: Question) -> Any:
        """Return the interval of a number, or the `Intervals` of several."""
        estimates = _numbers(question(self.net))
        task = partial(_answers, self._resampler, question, list(estimates))
        draws = np.vstack(map_tasks(task, self._tasks, "Resampling", self._workers))
        found = {
            key: self._resampler.interval(estimate, own, self._level)
            for (key, estimate), own in zip(estimates.items(), draws.T, strict=True)
        }
        return found[None] if None in found else Intervals(found)


class _OfAnyNetwork(Bootstrap):
    """For a question of the caller's own, which may be about a dynamic network."""

    def _read(self, structure: Any, data: Any, options: dict[str, Any]) -> Resampler | Redrawer:
        timing = Timing(*(options.pop(key, None) for key in ("by", "time", "every")))
        opened = structure if structure is None else opened_structure(structure, data, timing)
        if isinstance(opened, DynamicNetwork) or timing != Timing():
            return Redrawer.of(opened, data, timing, options)
        return super()._read(opened, data, options)


def _answers(
    resampler: Resampler | Redrawer, question: Question, keys: list[Any], task: tuple[int, int]
) -> list[list[float]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the whole table has given them once
        networks = resampler.networks(task[0], np.random.default_rng(task[1]))
        answers = [_numbers(question(net)) for net in networks]
    if odd := {key for own in answers for key in own.keys() ^ keys}:
        raise BayesGraphError(f"The question must always return the same keys: {listing(odd)}")
    return [[own[key] for key in keys] for own in answers]


def _numbers(answer: Any) -> dict[Any, float]:
    """Return an answer's numbers by their keys. A lone number's is None."""
    answer = answer.headline() if hasattr(answer, "headline") else answer
    found = dict(answer.items()) if hasattr(answer, "items") else {None: answer}
    for value in found.values() or [found]:
        if not (isinstance(value, Real | np.bool_) and isfinite(value)):
            shown = value if isinstance(value, Real) else type(value).__name__
            raise BayesGraphError(
                f"The question must return a finite number, or a mapping of them, not {shown}"
            )
    return found
