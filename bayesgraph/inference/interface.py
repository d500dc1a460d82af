"""What a solver answers. Queries, tables of cases, EM and the analyses know no more of one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from bayesgraph.data.rows import Rows
from bayesgraph.errors import BayesGraphError
from bayesgraph.inference.evidence import Evidence
from bayesgraph.inference.numbering import Numbering
from bayesgraph.inference.results import MostProbable
from bayesgraph.nodes import Node

if TYPE_CHECKING:
    from bayesgraph.inference.calculations import Working
    from bayesgraph.inference.estimates import Estimates

Targets = Sequence[int]


class Block(NamedTuple):
    """A table of parameters of variable `v`, over `parents`, that begins at `start`."""

    v: int
    role: str  # its node's kind, or the part that it plays there, such as `leak`
    parents: tuple[int, ...]
    start: int
    written: np.ndarray | bool = True  # by row: the others are no parameters


class Derivatives(NamedTuple):
    """When `values[i]` moves by d, `probability` moves by `slope[i] * d / (1 + bend[i] * d)`."""

    blocks: list[Block]
    values: np.ndarray
    probability: float
    slope: np.ndarray
    bend: np.ndarray


class Failures:
    """Some discrete `variables`, each with its `modes`: a flag for each state that is a failure.

    Arrays over them have all their states end to end, from `starts`. A solver may leave what it
    has prepared for them in `kept`.
    """

    def __init__(self, variables: Targets, modes: Sequence[tuple[bool, ...]]) -> None:
        self.variables, self.modes, self.kept = variables, modes, dict[Any, Any]()
        self.sizes = np.array(list(map(len, modes)))
        self.starts = self.sizes.cumsum() - self.sizes
        self.failed = np.fromiter(chain.from_iterable(modes), bool)
        # For each state, the place of its variable's first that is no failure.
        self.normal = (self.starts + [own.index(False) for own in modes]).repeat(self.sizes)

    def sides(self, values: np.ndarray) -> np.ndarray:
        """Return the sums (side, variable): over the failed states, and over the others."""
        return np.add.reduceat(values * [self.failed, ~self.failed], self.starts, axis=1)

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Return each state's share in its side. Those of a side of no weight are equal."""

        def of_side(values: np.ndarray) -> np.ndarray:
            both = self.sides(values).repeat(self.sizes, axis=1)
            return np.where(self.failed, both[0], both[1])

        weights = np.where(of_side(weights) > 0, weights, 1.0)
        return weights / of_side(weights)


class Leverage(NamedTuple):
    """A posterior is in proportion to `values` times `weights`, which no finding moves."""

    log_evidence: float
    weights: np.ndarray
    values: np.ndarray
    exact: bool = True


class Solver(Numbering):
    """A network, ready for questions. Whatever a subclass leaves out is refused by name.

    A question about one case raises `ImpossibleEvidenceError` if its evidence cannot happen.
    """

    def refusal(self, job: str) -> Exception:
        """Return the error for a job that this solver cannot do."""
        return BayesGraphError(f"This kind of network has no {job}")

    def with_nodes(self, nodes: Iterable[Node], changed: Targets | None = None) -> Self:
        """Return the solver of nodes that differ only in their numbers: all, or those `changed`."""
        return type(self)(nodes)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.nodes,)  # plans and their locks stay behind

    def query(self, evidence: Evidence, targets: Targets) -> Any:
        """Return the joint posterior of the targets."""
        raise self.refusal("posterior")

    def marginals(self, evidence: Evidence) -> dict[str, Any]:
        """Return every variable's posterior, by name."""
        raise self.refusal("marginals")

    def probability(self, evidence: Evidence, event: Mapping[Any, Any]) -> tuple[float, float]:
        """Return P(event | evidence) and its log. Measurements in the event make it a density."""
        raise self.refusal("probability of an event")

    def log_evidence(self, evidence: Evidence) -> float:
        """Return log P(evidence), which is -inf if it cannot happen."""
        raise self.refusal("probability of evidence")

    def possible(self, evidence: Evidence) -> bool | None:
        """Tell whether the evidence can happen, or return None if that would take long."""
        return None

    def most_probable(
        self, evidence: Evidence, targets: Targets | None, top: int
    ) -> list[MostProbable]:
        """Return the `top` best states of the targets, or of all unobserved discrete variables."""
        raise self.refusal("most probable assignment")

    def sample(
        self, evidence: Evidence, count: int, random: np.random.Generator
    ) -> list[np.ndarray]:
        """Return each variable's states or values in so many independent rows."""
        raise self.refusal("samples")

    def approximate(
        self, evidence: Evidence, targets: Targets | None, method: str, options: dict[str, Any]
    ) -> Estimates:
        """Estimate the posterior of each target, or of every variable."""
        raise self.refusal("approximate method")

    def information(
        self, evidence: Evidence, targets: Targets, prior: np.ndarray, tests: Targets
    ) -> np.ndarray:
        """Return I(targets; X | evidence) in bits for each test X. `prior` is the targets' own."""
        raise self.refusal("ranking of tests")

    def derivatives(self, evidence: Evidence, event: Evidence) -> Derivatives:
        """Differentiate P(event | evidence) by every probability in the network."""
        raise self.refusal("sensitivity analysis")

    def nearby(self, evidence: Evidence, event: Evidence) -> Any:
        """Return a quick way to a numerical P(event | evidence) as one node changes, or None."""
        return None

    def swept(
        self, evidence: Evidence, target: Any, tables: Mapping[int, np.ndarray], rows: int
    ) -> np.ndarray | float:
        """Answer under many values of some full tables, each with axes (entry, row).

        Return an event's probability (row), or a variable's posterior (state, row). NaN marks
        a row that must be asked by itself.
        """
        return np.nan

    def leverage(self, evidence: Evidence, failures: Failures) -> Leverage:
        """Return the posteriors of many variables, and log P(evidence)."""
        every = self.marginals(evidence)
        found = [every[self.variables[v].name] for v in failures.variables]
        values, exact = (
            np.concatenate([own.values for own in found]),
            all(own.exact for own in found),
        )
        weights = failures.kept.get("priors", np.ones(len(values)))  # as in any earlier answer
        values = np.divide(values, weights, out=np.zeros(len(values)), where=weights > 0)
        return Leverage(self.log_evidence(evidence), weights, values, exact)

    def fine_ratios(
        self, before: Evidence, after: Evidence, failures: Failures, digits: int
    ) -> np.ndarray | None:
        """Return P(after | before, state) / P(after | before, normal state) - 1, for each state.

        The probabilities are to have so many `digits`. Return None if that is out of reach.
        """
        return None

    def working(self, evidence: Evidence, target: Any, order: Targets, most: int) -> Working:
        """Show how a query or an event is answered, with tables of up to `most` entries."""
        raise self.refusal("steps to show")

    def log_likelihoods(self, rows: Rows) -> np.ndarray:
        """Return the log probability of each row, with its gaps summed out."""
        raise self.refusal("likelihood of rows")

    def posteriors(self, rows: Rows, v: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a variable's posterior (row, state), and whether each row is possible."""
        raise self.refusal("posteriors for rows")

    def predictions(self, rows: Rows, targets: Targets) -> tuple[list[np.ndarray], np.ndarray]:
        """Return each target's value in each row, and whether each row is possible.

        Discrete targets take their best joint states, and measurements then their means.
        """
        raise self.refusal("predictions for rows")

    def draws(
        self, rows: Rows, targets: Targets, count: int, random: np.random.Generator
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Return each target's values (row, draw), and whether each row is possible.

        Each draw is from the targets' joint posterior, in the rows that lack them.
        """
        raise self.refusal("draws for rows")

    def expectation(self, rows: Rows, targets: Targets) -> tuple[np.ndarray, list[Any]]:
        """The E-step: return each row's log probability, and each target's expected statistics.

        An impossible row adds nothing to them.
        """
        raise self.refusal("expected statistics")
