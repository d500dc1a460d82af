"""A linear predictor: an intercept, and a term for each parent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.variables import Variable


class Terms(NamedTuple):
    """How each parent enters a predictor, whose weights lie along the last axis of an array.

    A measurement, of `size` 0, has a slope; or if it has `knots`, a curve with a weight for its
    height at each. A discrete parent has a weight for the effect of each state, unless it is one
    of the `axes` that pick a row of weights.
    """

    sizes: tuple[int, ...]
    knots: tuple[tuple[float, ...], ...]
    axes: tuple[int, ...] = ()

    @classmethod
    def straight(cls, parents: Sequence[Variable], by_rows: bool = False) -> Terms:
        """Return slopes for the measurements, and for the rest either effects or rows."""
        sizes = tuple(len(parent.states) for parent in parents)
        axes = tuple(at for at, size in enumerate(sizes) if size and by_rows)
        return cls(sizes, ((),) * len(sizes), axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes of the rows."""
        return tuple(self.sizes[at] for at in self.axes)

    @property
    def spans(self) -> list[slice]:
        """Where each parent's weights lie."""
        return _spans(self)

    @property
    def width(self) -> int:
        """The number of weights in a row."""
        return self.spans[-1].stop if self.sizes else 1

    @property
    def free(self) -> np.ndarray:
        """The mask of the weights that data can tell. The intercept stands for each first one."""
        return _free(self)

    def scales(self, variances: np.ndarray) -> np.ndarray:
        """Return the variance by which a prior measures each `free` weight's line of the design.

        A slope's is that in `variances`. An effect's or a height's is not less for being rare.
        """
        return np.where(_sloped(self), variances, 0.25)

    def row(self, parents: Sequence[Any]) -> tuple[Any, ...]:
        """Return the index of the row that some parents' values pick."""
        return tuple(parents[at] for at in self.axes)

    def predict(self, weights: np.ndarray, parents: Sequence[Any]) -> np.ndarray:
        """Return the predictor for arrays of the parents' values, which broadcast together."""
        row = self.row(parents)
        total = weights[(*row, 0)]
        for at, (values, span) in enumerate(zip(parents, self.spans, strict=True)):
            if self.knots[at]:
                total = total + _height(self.knots[at], weights[..., span], row, values)
            elif not self.sizes[at]:
                total = total + weights[(*row, span.start)] * values
            elif at not in self.axes:
                total = total + weights[(*row, np.add(span.start, values, dtype=np.intp))]
        return total

    def design(self, parents: Sequence[np.ndarray], rows: int, *more: np.ndarray) -> np.ndarray:
        """Return what the `free` weights multiply, with axes (weight, row). The first is 1.

        Any `more` lines follow them.
        """
        lines: list[Any] = [np.broadcast_to(1.0, rows)]
        for at, values in enumerate(parents):
            if self.knots[at]:
                heights = np.eye(len(self.knots[at]))[1:]
                lines += list(_height(self.knots[at], heights, (slice(None),), values))
            elif not self.sizes[at]:
                lines.append(values)
            elif at not in self.axes:
                lines += [values == state for state in range(1, self.sizes[at])]
        return np.array([*lines, *more], float)

    def labels(self, parents: Sequence[Variable]) -> Iterator[str]:
        """Yield the name of each weight."""
        yield "intercept"
        for at, parent in enumerate(parents):
            if self.knots[at]:
                yield from (f"{parent.name} at {knot:g}" for knot in self.knots[at])
            elif not parent.states:
                yield f"{parent.transform}({parent.name})" if parent.transform else parent.name
            elif at not in self.axes:
                yield from (f"{parent.name}={state}" for state in parent.states)

    def without(self, at: int) -> Terms:
        """Return the terms of the other parents."""
        axes = tuple(axis - (axis > at) for axis in self.axes if axis != at)
        return Terms(
            self.sizes[:at] + self.sizes[at + 1 :], self.knots[:at] + self.knots[at + 1 :], axes
        )


@lru_cache(maxsize=4096)
def _spans(terms: Terms) -> list[slice]:
    widths = [
        0 if at in terms.axes else size or len(knots) or 1
        for at, (size, knots) in enumerate(zip(terms.sizes, terms.knots, strict=True))
    ]
    starts = accumulate(widths, initial=1)
    return [slice(start, start + width) for start, width in zip(starts, widths, strict=False)]


@lru_cache(maxsize=4096)
def _free(terms: Terms) -> np.ndarray:
    mask = np.ones(terms.width, bool)
    for size, knots, span in zip(terms.sizes, terms.knots, terms.spans, strict=True):
        mask[span][:1] = not (size or knots)
    mask.flags.writeable = False
    return mask


@lru_cache(maxsize=4096)
def _sloped(terms: Terms) -> np.ndarray:
    """Return the mask of the slopes among the free weights."""
    mask = np.zeros(terms.width, bool)
    for size, knots, span in zip(terms.sizes, terms.knots, terms.spans, strict=True):
        mask[span] = not (size or knots)
    return mask[terms.free]


def _height(
    knots: tuple[float, ...], heights: np.ndarray, row: tuple[Any, ...], values: Any
) -> np.ndarray:
    """Return a curve's height at some values. `heights[row]` are those at its knots.

    It is the cubic spline through the knots, and goes on straight beyond the outer ones.
    """
    starts, cubics = _cubics(knots)
    stretch = np.zeros(np.shape(values), np.min_scalar_type(len(knots)))
    for knot in knots:  # they are few, and this is several times as quick as a search
        stretch += values > knot
    places = stretch.astype(np.intp)
    along, total = values - starts.take(places), 0.0
    for cubic in cubics:  # Horner's rule
        own = heights @ cubic
        total = total * along + (own[(*row, places)] if row else own.take(places))
    return np.asarray(total)


@lru_cache(maxsize=1024)
def _cubics(knots: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return each stretch's origin, and coefficients with axes (falling power, knot, stretch)."""
    from scipy.interpolate import CubicSpline

    unit = knots[-1] - knots[0]  # in which the equations are well conditioned
    spline = CubicSpline(places := np.subtract(knots, knots[0]) / unit, np.eye(len(knots)))
    first, last = (
        np.array([0 * spline(end), 0 * spline(end), spline(end, 1), spline(end)])
        for end in (places[0], places[-1])
    )
    cubics = np.concatenate([first[:, None], spline.c, last[:, None]], axis=1)
    cubics /= unit ** np.arange(3.0, -1, -1)[:, None, None]
    return np.array([knots[0], *knots]), cubics.swapaxes(1, 2).copy()
