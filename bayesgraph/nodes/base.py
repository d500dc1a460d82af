"""What every kind of node can do. A kind is a frozen dataclass under `Discrete` or `Leaf`.

In a network its arrays are C-ordered and read-only, and states are in their declared order.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayesgraph.data.counting import Cases
from bayesgraph.data.rows import Rows
from bayesgraph.errors import ModelError
from bayesgraph.nodes.laws import Categorical, Cut
from bayesgraph.nodes.mechanisms import Additive, Split
from bayesgraph.nodes.syntax.family import MOST_AXES, Family
from bayesgraph.nodes.syntax.faults import Place
from bayesgraph.nodes.syntax.number_checks import Checks, frozen
from bayesgraph.nodes.syntax.table_layouts import labelled
from bayesgraph.runtime.memory import over_budget
from bayesgraph.runtime.settings import limits
from bayesgraph.variables import Variable

Scope = tuple[int, ...]
"""A solver's numbers for some variables: the parents, and then the child."""

Orders = Sequence[Sequence[int] | None]
"""For each parent and then the child: the old position of each state, or None for no change."""


class Printed(NamedTuple):
    """A distribution as `total` rows. Each has labels under `heads`, and cells under `columns`."""

    heads: Sequence[str]
    columns: Sequence[str]
    rows: Iterable[tuple[Sequence[str], Sequence[Any]]]
    total: int

    @classmethod
    def by_parents(
        cls, parents: Sequence[Variable], columns: Sequence[str], cells: Iterable[Sequence[Any]]
    ) -> Printed:
        """Give each combination of the parents its `cells`."""
        states = [parent.states for parent in parents]
        rows = zip(product(*states), cells, strict=True)
        return cls([parent.name for parent in parents], columns, rows, prod(map(len, states)))


class Parameter(NamedTuple):
    """A table of numbers that a user wrote, over the parents at `axes` and then the child."""

    role: str
    axes: tuple[int, ...]
    values: np.ndarray
    written: np.ndarray | bool = True  # by row: the others are part of the form


class CPD(ABC):
    """A variable's distribution given its parents."""

    continuous: ClassVar[bool]
    compact: ClassVar[bool] = False  # if so, its full table may be far too large to make
    either: ClassVar[bool] = False  # if so, a node of its kind that lists states is discrete
    takes_measurements: ClassVar[bool] = False  # as parents
    noiseless: ClassVar[bool] = False  # if so, its law has one value, and a `distance` from others
    chosen: ClassVar[bool] = False  # if so, it has no numbers until a policy gives it some
    valued: ClassVar[bool] = False  # if so, it is a term of what decisions are to maximise
    whole: ClassVar[bool] = False  # a measurement of whole numbers only

    @property
    def key(self) -> str:
        """The key that holds it in a definition."""
        return type(self).__name__.lower()

    @classmethod
    @abstractmethod
    def read(cls, family: Family, value: Any, place: Place) -> Self | None:
        """Read what stands under its key. Record each fault with `family.fault`."""

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        """Return the parents of a node that has this under its key, and lists none."""
        return ()

    @classmethod
    def mentions(cls, value: Any) -> tuple[str, ...]:
        """Return the names in its expressions. Those of nodes are implied parents too."""
        return ()

    @classmethod
    def kept(cls, family: Family, value: Any) -> Any:
        """Return what it has just read, with expressions in it, as its node is to keep it."""
        return labelled(family, value)

    @classmethod
    def cells(cls, family: Family, value: Any, rest: bool) -> np.ndarray | None:
        """Return the text of each entry (*parents, child), if what it read is a full table."""
        return None

    @abstractmethod
    def write(self, variable: Variable, parents: Sequence[Variable]) -> Any:
        """Return the plain data from which `read` makes the same bits."""

    @abstractmethod
    def checked(self, checks: Checks) -> CPD | None:
        """Return it as a network holds it. Record each fault with `checks.fault`."""

    @classmethod
    def sound(cls, shaped: Mapping[int, tuple[Any, tuple[int, ...]]]) -> dict[int, CPD]:
        """Check many at once, each with its family's state counts. The rest go to `checked`."""
        return {}

    @abstractmethod
    def free_parameters(self, sizes: Sequence[int]) -> int:
        """Return how many numbers specify it. `sizes` are the state counts of its family."""

    def with_parent(self, family: Family) -> Self:
        """Return the same distribution under one more parent: the last of the family's."""
        raise self._cannot("gain a parent")

    def without_parent(self, axis: int) -> Self | None:
        """Return the same distribution without a parent, or None if it depends on that one."""
        raise self._cannot("lose a parent")

    def reordered(self, orders: Orders) -> Self:
        """Return the same distribution, with states listed in another order."""
        raise self._cannot("have its states reordered")

    def _cannot(self, verb: str) -> ModelError:
        return ModelError(f"A {self.key} node cannot {verb} as it is. Give its `{self.key}` anew")

    @abstractmethod
    def table(self, variable: Variable) -> np.ndarray:
        """Return the full table, read-only, with axes (*parents, child)."""

    @abstractmethod
    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        """Return the engine's tables, the variable's own last.

        Any before it belong to helper variables, numbered from `spare` on, parents first. A
        helper has as many states as its table's last axis.
        """

    @classmethod
    def count_each(
        cls, rows: Rows, families: Sequence[Sequence[str]], forms: Sequence[Any]
    ) -> Sequence[Any]:
        """Return each family's sufficient statistics, which add, from the rows that show it."""
        return [Cases.of_rows(rows, family) for family in families]

    def summarise(self, rows: Any) -> Any:
        """Return the statistics of rows known by a full table of counts, or a leaf's `Moments`."""
        return rows

    def log_likelihood(self, variable: Variable, statistics: Any) -> float:
        """Return the log-likelihood of the rows that the statistics summarise."""
        raise NotImplementedError

    def given(self, variable: Variable, parents: Sequence[Any]) -> Any:
        """Return its `Law`, or its `Categorical`, for arrays of the parents' working values."""
        raise ModelError(
            f"{variable.name} is a {self.key} node, which can be measured, but cannot have"
            " children,"
            " a range or an intervention, nor stand beside nodes that take measurements as parents"
        )

    def slopes(self, parents: Sequence[Any], unknown: Sequence[int]) -> list[Any] | None:
        """Return its slopes by the parents at `unknown`, if it is normal and straight in them."""
        return None

    def split(
        self, variable: Variable, count: int, moved: Sequence[int]
    ) -> Split | Additive | None:
        """Return it as noise and a mechanism, or None if its numbers do not settle those.

        Of its `count` parents, those at `moved` may differ in the world that might have been.
        """
        return Split(self, tuple(range(count))) if self.noiseless else None

    def summands(self) -> list[tuple[Scope, Any]] | None:
        """Return its mean as a sum, if it is one of slopes and of tables over discrete parents.

        Each term has its parents' positions, and then a table with an axis for each, or a slope.
        """
        return None

    def causes(self, state: int | None) -> Sequence[Sequence[int]]:
        """If it is a gate: each parent's states that work towards one of its own, or its active."""
        return ()

    @property
    def rule(self) -> str:
        """What a picture says of it in a word or three, such as a gate's AND."""
        return ""

    def is_logical(self, variable: Variable, count: int) -> bool:
        """Tell whether it and its `count` parents have states, and theirs settle its own."""
        return False

    def binned(self, variable: Variable) -> CPD | None:
        """Return it as a discrete node over these `edges`, if its parents' states decide it."""
        return None

    def cut(self, parents: Sequence[Any], unknown: Sequence[int]) -> Cut | None:
        """Return it as ranges of one line in the parents at `unknown`, if its states are those."""
        return None

    def curved(self, unknown: Sequence[int]) -> Sequence[int]:
        """Return those of the `unknown` parents that it reads other than by its `gradients`."""
        return unknown

    def gradients(self, parents: Sequence[Any], unknown: Sequence[int]) -> list[list[Any]]:
        """Return the slopes, by the parents at `unknown`, of each predictor that has any."""
        return []

    @property
    def line(self) -> list[float] | None:
        """Its intercept, slopes and variance, if it is normal about one straight line."""
        return None

    @property
    def smooth(self) -> bool:
        """Whether it is a measurement with a density at every value that it can take."""
        return self.continuous and not (self.whole or self.sure)

    @property
    def sure(self) -> bool:
        """Whether it is a measurement that some values of its parents leave with no variance."""
        return False

    @abstractmethod
    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        """Return the labels and the values of an array with axes (*`row_variables`, label)."""

    def row_variables(self, variable: Variable, parents: Sequence[Variable]) -> Sequence[Variable]:
        """Return the variables whose states pick a row of its `numbers`."""
        return parents

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        """Return the rows to show: in a picture if `brief`, and else as text."""
        labels, values = self.numbers(variable, parents)
        heading = "" if brief or labels != variable.states else f"{variable.name}="
        cells = map(np.ndarray.tolist, values.reshape(-1, len(labels)))
        rows = self.row_variables(variable, parents)
        return Printed.by_parents(rows, [heading + label for label in labels], cells)


class Discrete(CPD):
    """A kind whose variable has states. `read`, `write` and `table` are all that it must define."""

    continuous = False
    compact = True
    chain_note = ""  # what its helper variables are, if it has any
    has_hits: ClassVar[bool] = False

    def checked(self, checks: Checks) -> CPD | None:
        checks.rows(self.table(checks.variable), checks.parents, checks.name)
        return self

    def free_parameters(self, sizes: Sequence[int]) -> int:
        return 0

    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        return [(family, self.table(variable))]

    def is_logical(self, variable: Variable, count: int) -> bool:
        factors = self.factors(variable, tuple(range(count + 1)), count + 1)
        return all(np.count_nonzero(own) * own.shape[-1] == own.size for _, own in factors)

    def helper_states(self, variable: Variable, sizes: Iterable[int]) -> dict[int, tuple[str, ...]]:
        """Return the labels of each helper variable's states, under the number in its name."""
        return {i: tuple(map(str, range(size))) for i, size in enumerate(sizes, 1)}

    @property
    def settling_state(self) -> int:
        """The state that each helper variable must also be in when the variable is, or -1."""
        return -1

    def hits(self, family: Scope) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return weights and chances, shaped like each of its `factors`, if it `has_hits`.

        With its helpers in its own state, its probability is the product of the weights, times the
        probability that any of the chances comes up.
        """
        raise NotImplementedError

    def parameters(self) -> list[Parameter]:
        """Return the numbers that its factors are made from; none, if it is its one factor."""
        return []

    def pull_back(self, family: Scope, gradients: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Turn the gradient of each of its `factors` into that of each of its `parameters`."""
        return []

    def summarise(self, rows: Any) -> Any:
        return Cases.of_table(rows)

    def expected(self, family: Scope, counts: Sequence[np.ndarray]) -> Any:
        """Return the statistics that go with the expected counts of each of its `factors`."""
        (own,) = counts
        return self.summarise(own)

    def log_probabilities(self, variable: Variable, states: np.ndarray) -> np.ndarray:
        """Return log P(child | parents) for `states`, with axes (*parents and child, case)."""
        with np.errstate(divide="ignore"):
            return np.log(self.table(variable)[tuple(states)])

    def given(self, variable: Variable, parents: Sequence[Any]) -> Categorical:
        shape = np.broadcast_shapes(*map(np.shape, parents))
        states = np.empty((len(parents) + 1, *shape, len(variable.states)), np.int32)
        for line, own in zip(states, parents, strict=False):
            line[...] = np.expand_dims(own, -1)
        states[-1] = np.arange(len(variable.states))
        logs = self.log_probabilities(variable, states.reshape(len(states), -1))
        return Categorical(logs.reshape(states.shape[1:]))

    def probability(self, variable: Variable, states: Sequence[int]) -> float:
        """Return one entry of the table."""
        return float(np.exp(self.log_probabilities(variable, np.array(states)[:, None]))[0])

    def log_likelihood(self, variable: Variable, statistics: Any) -> float:
        return float(statistics.weights @ self.log_probabilities(variable, statistics.states))

    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        return variable.states, self.table(variable)


class Leaf(CPD):
    """A measurement with no children: a *component* for each combination of discrete parents.

    To the engine it is a variable of one state. It weighs nothing until it is measured, and then
    its densities weigh its parents.
    """

    continuous = True
    mean: np.ndarray  # of each component, with axes (*parents)
    variance: np.ndarray

    @abstractmethod
    def log_densities(self, values: np.ndarray) -> np.ndarray:
        """Return the log densities, with axes (component, value)."""

    def scaled_log_densities(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log densities less a scale for each value, and those scales."""
        return self.log_densities(values), np.zeros(len(values))

    @classmethod
    def joint_log_densities(
        cls, leaves: Sequence[Self], columns: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add up `scaled_log_densities` over leaves with the same parents. A gap adds nothing."""
        logs, scales = np.zeros((leaves[0].mean.size, len(columns[0]))), np.zeros(len(columns[0]))
        for leaf, column in zip(leaves, columns, strict=True):
            densities, scale = leaf.scaled_log_densities(column)
            if (gaps := np.isnan(column)).any():
                densities[:, gaps] = 0
            logs += densities
            scales += scale
        return logs, scales

    @abstractmethod
    def cdf(self, values: np.ndarray) -> np.ndarray:
        """Return the probability of at most each value, with axes (component, value)."""

    @abstractmethod
    def draw(self, parents: tuple[np.ndarray, ...], count: int, random: Any) -> np.ndarray:
        """Draw a value for each of `count` rows, given each parent's states in them."""

    def expected(self, values: np.ndarray, shares: np.ndarray, weights: np.ndarray | None) -> Any:
        """Return the statistics of values that belong to the components by shares (component, row).

        Only a kind that is `Learnable` is asked.
        """
        raise NotImplementedError

    def log_likelihood(self, variable: Variable, statistics: Any) -> float:
        *parents, values = statistics.states
        logs = self.log_densities(values).reshape(*self.mean.shape, len(values))
        return float(statistics.weights @ logs[(*np.array(parents, int), np.arange(len(values)))])

    def table(self, variable: Variable) -> np.ndarray:
        raise ModelError(
            f"{variable.name} is {type(self).__name__}, so it has no table of probabilities."
            f" net.cpt({variable.name!r}) gives its means and variances"
        )

    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        return [(family, np.ones((*self.mean.shape, 1)))]

    def numbers(
        self, variable: Variable, parents: Sequence[Variable]
    ) -> tuple[tuple[str, ...], np.ndarray]:
        return ("mean", "variance"), frozen(np.stack([self.mean, self.variance], axis=-1))


class Untabled(CPD):
    """A kind that the discrete engine never sees. It answers through `given`."""

    compact = takes_measurements = True

    def table(self, variable: Variable) -> np.ndarray:
        raise ModelError(
            f"{variable.name} is a {self.key} node, so it has no table of probabilities."
            f" net.cpt({variable.name!r}) gives its numbers"
        )

    def factors(
        self, variable: Variable, family: Scope, spare: int
    ) -> list[tuple[Scope, np.ndarray]]:
        return [(family, self.table(variable))]


class ByParents(CPD):
    """The edits of a kind whose fields are all arrays that begin with the axes (*parents)."""

    def with_parent(self, family: Family) -> Self:
        family.reserve(len(family.variable.states) or 2, (family.name,))
        family.reader.faults.raise_any()
        axis, size = len(family.shape) - 1, family.shape[-1]
        return type(self)(*(np.expand_dims(a, axis).repeat(size, axis) for a in self._arrays()))

    def without_parent(self, axis: int) -> Self | None:
        unused = all((array == array.take([0], axis)).all() for array in self._arrays())
        return type(self)(*(array.take(0, axis) for array in self._arrays())) if unused else None

    def reordered(self, orders: Orders) -> Self:
        return type(self)(*(reorder(array, orders) for array in self._arrays()))

    def repeats(self, axis: int) -> bool:
        """Tell whether two states of a parent give the same distribution."""
        numbers = np.stack(self._arrays(), axis=-1)
        return np.unique(numbers, axis=axis).shape != numbers.shape

    def _arrays(self) -> list[np.ndarray]:
        return list(vars(self).values())


def reorder(values: np.ndarray, orders: Orders) -> np.ndarray:
    """Put the states along each axis of an array in their new order."""
    for axis, order in enumerate(orders[: values.ndim]):
        values = values if order is None else values.take(order, axis)
    return values


def require_room(shape: Sequence[int], owner: str) -> None:
    """Refuse to make a compact node's full table if it would not fit, with its working copies."""
    needed = 24 * prod(shape)
    if needed > limits.memory or len(shape) > MOST_AXES:
        job = f"The full table of {owner}, over {len(shape) - 1} parents,"
        remedy = "Keep the node in its compact form, which queries, YAML and JSON use"
        raise over_budget(needed, job, remedy)
