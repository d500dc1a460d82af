"""What queries return: small read-only objects that print well."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from math import exp, inf, log, prod, sqrt
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bayesgraph.display.tables import cell_text, html_table, text_table
from bayesgraph.errors import BayesGraphError, listing, printable
from bayesgraph.variables import Variable

if TYPE_CHECKING:
    import pandas as pd

MOST_SHOWN = 60  # rows, in a printed result


class Tabular:
    """A result that shows itself as a table, in a terminal and in Jupyter."""

    __slots__ = ()

    def _table(self) -> tuple[str, Sequence[object], Sequence[Sequence[object]]]:
        """Return the title, the header and the rows."""
        raise NotImplementedError

    def __repr__(self) -> str:
        title, header, rows = self._table()
        return f"{printable(title)}\n{text_table(header, rows)}".lstrip("\n")

    def _repr_html_(self) -> str:
        title, header, rows = self._table()
        return html_table(header, rows, title)


class Probability(float):
    """A probability. Where it had to be found numerically, `error` says how far off it may be."""

    error = 0.0

    @property
    def exact(self) -> bool:
        """Whether it has a closed form, and so no `error`."""
        return not self.error


class Distribution(Tabular):
    """Probabilities over the states of one variable, or of several jointly.

    >>> p = bg.example("asia").query("lung", given={"smoke": "yes"})
    >>> p["yes"], p.most_likely
    (0.1, 'no')
    """

    __slots__ = ("_axes", "_flat", "_start")
    error = 0.0  # how far a probability may be off, where it had to be found numerically

    def __init__(self, axes: tuple[Variable, ...], flat: np.ndarray, start: int = 0) -> None:
        # All of a query's results share one array, so a thousand of them cost little to make.
        self._axes = axes
        self._flat = flat
        self._start = start

    @property
    def exact(self) -> bool:
        """Whether it has a closed form, and so no `error`."""
        return not self.error

    def within(self, error: float) -> Distribution:
        """Return the same probabilities, as known only to within an error."""
        found = _Numerical(self._axes, self._flat, self._start)
        found.error = error
        return found

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the axes."""
        return tuple(axis.name for axis in self._axes)

    @property
    def states(self) -> tuple[Any, ...]:
        """The states, in order. For several variables, each is a tuple."""
        return tuple(self)

    @property
    def values(self) -> np.ndarray:
        """The probabilities, read-only, with an axis for each variable."""
        if len(self._axes) == 1:
            values = self._flat[self._start : self._start + len(self._axes[0].states)]
        else:
            shape = [len(axis.states) for axis in self._axes]
            values = self._flat[self._start : self._start + prod(shape)].reshape(shape)
        values.setflags(write=False)
        return values

    @property
    def most_likely(self) -> Any:
        """The state of highest probability; the first of them, in a tie."""
        return next(islice(self, int(self.values.argmax()), None))

    def __getitem__(self, key: Any) -> float:
        labels = key if isinstance(key, tuple | list) else (key,)
        if len(labels) != len(self._axes):
            raise BayesGraphError(f"Give one state for each of: {listing(self.variables)}")
        at = 0
        for axis, label in zip(self._axes, labels, strict=True):
            at = at * len(axis.states) + axis.index(label)
        return float(self._flat[self._start + at])

    def __contains__(self, key: object) -> bool:
        try:
            return self[key] >= 0
        except BayesGraphError:
            return False

    def __iter__(self) -> Iterator[Any]:
        states = [axis.states for axis in self._axes]
        return iter(states[0]) if len(states) == 1 else product(*states)

    def __len__(self) -> int:
        return self.values.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution):
            return NotImplemented
        return self._axes == other._axes and np.array_equal(self.values, other.values)

    def keys(self) -> tuple[Any, ...]:
        """Return the states, so that `dict(p)` works."""
        return self.states

    def items(self) -> Iterator[tuple[Any, float]]:
        """Return the (state, probability) pairs."""
        return zip(self, self.values.ravel().tolist(), strict=True)

    def to_dict(self) -> dict[Any, float]:
        """Return `{state: probability}`."""
        return dict(self.items())

    headline = to_dict

    def to_pandas(self) -> pd.Series:
        """Return a Series, indexed by state, with a level for each variable."""
        import pandas as pd

        index = pd.MultiIndex.from_product([a.states for a in self._axes], names=self.variables)
        if len(self._axes) == 1:
            index = index.get_level_values(0)
        return pd.Series(self.values.flatten(), index, name="probability")

    def _table(self) -> tuple[str, Sequence[object], Sequence[Sequence[object]]]:
        states = product(*(axis.states for axis in self._axes))
        shown = zip(states, self.values.ravel()[:MOST_SHOWN].tolist(), strict=False)
        title = f"The first {MOST_SHOWN} of {len(self):,} rows" if len(self) > MOST_SHOWN else ""
        title = f"{title} (numerical, ± {self.error:.1g})".lstrip() if self.error else title
        return title, [*self.variables, "probability"], [[*labels, p] for labels, p in shown]


class _Numerical(Distribution):
    __slots__ = ("error",)


class Components(Protocol):
    """The parts of a mixture. Each method gives an array with axes (component, value)."""

    def log_densities(self, values: np.ndarray) -> np.ndarray: ...

    def cdf(self, values: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Tabular):
    """A continuous variable's posterior: one component for each state of some discrete variables.

    >>> height = bg.example("basketball").query("Height")
    >>> round(height.cdf(height.mean + 10 * height.sd), 6)
    1.0
    """

    variable: str
    parents: tuple[Variable, ...]
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    components: Components | None = None  # None if the variable is observed
    error: float = 0.0  # how far the mean may be off, where it had to be found numerically

    @property
    def exact(self) -> bool:
        """Whether it has a closed form, and so no `error`."""
        return not self.error

    @property
    def mean(self) -> float:
        """The expected value."""
        return float(self.weights @ self.means)

    @property
    def variance(self) -> float:
        """The spread within the components plus that between them."""
        return float(self.weights @ (self.variances + (self.means - self.mean) ** 2))

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return sqrt(self.variance)

    def pdf(self, x: Any) -> Any:
        """Return the density at a number, or at each of an array of them."""
        if (components := self.components) is None:
            raise BayesGraphError(f"{self.variable} is observed, so it has no density")
        return self._mix(x, lambda values: np.exp(components.log_densities(values)))

    def cdf(self, x: Any) -> Any:
        """Return the probability of a value of at most x, or of each of an array of them."""
        if self.components is None:
            return self._mix(x, lambda values: values >= self.means[:, None])
        return self._mix(x, self.components.cdf)

    def quantile(self, q: Any) -> Any:
        """Return the least value with a `cdf` of at least q, which may be an array."""
        shares = np.asarray(q, float)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise BayesGraphError(f"A quantile lies between 0 and 1, unlike {q!r}")
        shares = shares.clip(1e-15, 1 - 1e-15)
        # Cantelli's inequality brackets it.
        low = self.mean - self.sd * (1 + np.sqrt(1 / shares))
        high = self.mean + self.sd * (1 + np.sqrt(1 / (1 - shares)))
        low, high = _narrowed(self.cdf, shares, low, high, self.sd)
        whole = np.round(high)  # a count, or a pile at 0
        high = np.where((low < whole) & (whole < high), whole, high) + 0.0
        return high if high.ndim else high.item()

    def _mix(self, x: Any, by_component: Callable[[np.ndarray], np.ndarray]) -> Any:
        try:
            values = np.asarray(x, float)
        except (TypeError, ValueError):
            raise BayesGraphError(
                f"{self.variable} is continuous: give a number or an array of them, not {x!r}"
            ) from None
        mixed = (self.weights @ by_component(values.ravel())).reshape(values.shape)
        return mixed if mixed.ndim else mixed.item()

    def headline(self) -> dict[str, float]:
        """Return the numbers that stand for it in a table: its mean."""
        return {"mean": self.mean}

    def to_dict(self) -> dict[str, Any]:
        """Return the mean, the variance and the components, as plain data."""
        names = [parent.name for parent in self.parents]
        components = [
            {"given": dict(zip(names, states, strict=True)), "weight": w, "mean": m, "variance": v}
            for *states, w, m, v in self._rows()
        ]
        error = {"error": self.error} if self.error else {}
        return {"mean": self.mean, "variance": self.variance, **error, "components": components}

    def to_pandas(self) -> pd.DataFrame:
        """Return a row for each component."""
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=self._header())

    def _header(self) -> list[str]:
        return [*(parent.name for parent in self.parents), "weight", "mean", "variance"]

    def _rows(self) -> list[list[Any]]:
        numbers = np.column_stack([self.weights, self.means, self.variances]).tolist()
        states = product(*(parent.states for parent in self.parents))
        return [[*labels, *row] for labels, row in zip(states, numbers, strict=True)]

    def _table(self) -> tuple[str, Sequence[object], Sequence[Sequence[object]]]:
        title = f"{self.variable}: mean {self.mean:.6g}, variance {self.variance:.6g}"
        title += f" (numerical, mean ± {self.error:.1g})" * (not self.exact)
        if len(self.weights) > MOST_SHOWN:
            title += f". The first {MOST_SHOWN} of {len(self.weights):,} components"
        return title, self._header(), self._rows()[:MOST_SHOWN]


def _narrowed(cdf: Callable[[Any], Any], shares: Any, a: Any, b: Any, sd: float) -> tuple[Any, Any]:
    """Close in on where a cdf reaches its shares, by Chandrupatla's method, to nearly every digit.

    `a` is the latest point, `b` the other end, and `c` the end that was dropped. It interpolates
    where those lie on a smooth curve, and else halves, so a step or a level stretch does no harm.
    """
    fa, fb, t = -shares, 1 - shares, np.array(0.5)
    while ((width := np.abs(b - a)) > (close := 1e-13 * (sd + np.abs(a)))).any():
        least = np.minimum(close / 2 / np.maximum(width, close), 0.5)
        x = a + np.clip(t, least, 1 - least) * (b - a)
        same = ((fx := cdf(x) - shares) >= 0) == (fa >= 0)
        c, fc, b, fb = np.where(same, [a, fa, b, fb], [b, fb, a, fa])
        a, fa = x, fx
        with np.errstate(all="ignore"):
            along, up = (a - b) / (c - b), (fa - fb) / (fc - fb)
            t = fa / (fb - fc) * (fc / (fb - fa) - (c - a) / (b - a) * fb / (fc - fa))
            t = np.where((up**2 < along) & ((1 - up) ** 2 < 1 - along), t, 0.5)
    return np.minimum(a, b), np.maximum(a, b)


@dataclass(frozen=True, repr=False)
class MostProbable(Tabular):
    """The best `assignment`, and its probability given the evidence."""

    assignment: dict[str, str]
    _logarithm: float | Callable[[], float] = field(compare=False)

    @cached_property
    def log_probability(self) -> float:
        """The natural log of `probability`. On a wide network it is worked out on first use."""
        return min(self._logarithm() if callable(self._logarithm) else self._logarithm, 0.0)

    def __reduce__(self) -> tuple[Any, ...]:
        return MostProbable, (self.assignment, self.log_probability)

    @property
    def probability(self) -> float:
        """For thousands of variables this may round to 0; `log_probability` never does."""
        return exp(self.log_probability)

    def _table(self) -> tuple[str, Sequence[object], Sequence[Sequence[object]]]:
        title = f"Probability {from_log(self.log_probability)}"
        return title, ["variable", "state"], list(self.assignment.items())


def from_log(logarithm: float, digits: int = 4) -> str:
    """Write the number that has this natural log. Past a float's range it has so many `digits`."""
    if logarithm == -inf or abs(logarithm) < 690:
        return cell_text(exp(logarithm))
    power, fraction = divmod(logarithm / log(10), 1)
    return f"{10**fraction:.{digits}g}e{power:+.0f}"
