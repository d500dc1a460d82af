"""A network with decisions answers the questions that do not depend on one that is still open."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from bayesgraph.data.rows import Rows
from bayesgraph.errors import UndecidedError, listing
from bayesgraph.graph.walk import reach
from bayesgraph.inference.evidence import Evidence
from bayesgraph.inference.interface import Failures, Solver, Targets
from bayesgraph.inference.unfinished import Unfinished
from bayesgraph.nodes import Node


def _about(verb: str, subject: Callable[..., Targets]) -> Any:
    """Return a method that hands a question on, if its `subject` depends on no open decision."""

    def method(self: Undecided, evidence: Evidence, *rest: Any) -> Any:
        return getattr(self._filled, verb)(self._case(evidence, subject(self, *rest)), *rest)

    return method


def _everything(self: Solver, *rest: Any) -> Targets:
    return range(len(self.nodes))


def _named(self: Solver, target: Any, *rest: Any) -> Targets:
    """Return the variables of an event, or the targets, or else all."""
    target = Evidence.read(self, target) if isinstance(target, Mapping) else target
    if isinstance(target, Evidence):
        return [*target.plain, *(soft.variable for soft in target.soft)]
    return _everything(self) if target is None else np.ravel(target).tolist()


class Undecided(Unfinished):
    """A decision is a missing table, until the evidence or a row gives it a state.

    That state is a choice, and so says nothing of what was known in making it.
    """

    @staticmethod
    def lacks(node: Node) -> bool:
        return node.form.chosen

    def refusal(self, job: str) -> Exception:
        return self._needing([self.nodes[v].name for v in self._missing])

    def _needing(self, names: Iterable[str]) -> Exception:
        names = list(names)
        first = self.variables[self.lookup.exact[names[0]]]
        return UndecidedError(
            f"This depends on the decision{'s' * (len(names) > 1)} {listing(names)}, with no choice"
            f" or policy. Give a choice, such as {first.name}={first.states[-1]}, or ask the"
            " network that follows the best policy: bg.decide(net).network, or `decide -o FILE`"
        )

    def _arrows(self, cut: Collection[int]) -> dict[str, list[str]]:
        """A policy may also use whatever an earlier decision knew."""
        arrows, chosen = super()._arrows(cut), set(self._missing)
        for v, node in enumerate(self.nodes):
            parents = [self.lookup.exact[name] for name in node.parents]
            arrows[f"memory {v}"] = [f"memory {u}" for u in parents]
            arrows[f"memory {v}"] += map(str, parents if v in chosen else ())
            arrows[str(v)] += [f"memory {v}"] * (v in chosen and v not in cut)
        return arrows

    def _require(
        self,
        targets: Targets,
        seen: Collection[int],
        hinted: Iterable[int],
        cut: Collection[int] = (),
    ) -> None:
        if len(made := [v for v in self._missing if v in seen]) < len(self._missing):
            super()._require(targets, seen, hinted, {*cut, *made})

    def _case(self, evidence: Evidence, targets: Targets) -> Evidence:
        cut = {*evidence.cut, *filter(evidence.hard.__contains__, self._missing)}
        return super()._case(replace(evidence, cut=tuple(sorted(cut))), targets)

    marginals = _about("marginals", _everything)
    sample = _about("sample", _everything)
    log_evidence = _about("log_evidence", _everything)
    approximate = _about("approximate", _named)
    working = _about("working", _named)
    information = _about("information", lambda _, targets, prior, tests: [*targets, *tests])
    leverage = _about("leverage", _everything)

    def possible(self, evidence: Evidence) -> bool | None:
        return self._filled.possible(self._case(evidence, ()))

    def derivatives(self, evidence: Evidence, event: Evidence) -> Any:
        case = self._case(evidence, _named(self, event))
        found = self._filled.derivatives(case, replace(event, model=self._filled))
        return found._replace(blocks=[own for own in found.blocks if own.v not in self._missing])

    def fine_ratios(
        self, before: Evidence, after: Evidence, failures: Failures, digits: int
    ) -> Any:
        cases = (self._case(own, _everything(self)) for own in (before, after))
        return self._filled.fine_ratios(next(cases), next(cases), failures, digits)

    def _of_choices(self, rows: Rows) -> float:
        """Return the log probability that the stand-ins give to the choices in any one row."""
        names, shown = self.lookup.labels, [self.lookup.exact[name] for name in rows.columns]
        made = [v for v in self._missing if v in shown and not rows.has_gaps(names[v])]
        nodes, number = self._filled.nodes, self.lookup.exact.__getitem__
        above = reach(set(shown).difference(made), lambda v: map(number, nodes[v].parents))
        if lacking := [names[v] for v in self._missing if v in above and v not in made]:
            raise UndecidedError(
                f"These rows depend on the decision {listing(lacking)}. Give its choice in each row"
            )
        return -sum(log(len(self.variables[v].states)) for v in made)

    def log_likelihoods(self, rows: Rows) -> np.ndarray:
        return -self._of_choices(rows) + self._filled.log_likelihoods(rows)

    def expectation(self, rows: Rows, targets: Targets) -> tuple[np.ndarray, list[Any]]:
        choices = self._of_choices(rows)
        logs, statistics = self._filled.expectation(rows, targets)
        return logs - choices, statistics
