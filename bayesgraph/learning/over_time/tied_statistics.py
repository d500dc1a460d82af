"""Count each node over all the steps at which it holds, and take EM's expectations over them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesgraph.data.rounding import rounding
from bayesgraph.dynamic.following import Following, impossible_step
from bayesgraph.dynamic.panel import KNOWN, NO_RULE, WEIGHED, Panel
from bayesgraph.dynamic.step_answers import Answers, statistics_of
from bayesgraph.dynamic.timeline import Rule, Timeline
from bayesgraph.errors import ModelError, listing
from bayesgraph.learning.over_time.long_table import Stretch
from bayesgraph.learning.parameters.em_starts import Glance
from bayesgraph.learning.parameters.tally import Statistics, Tally
from bayesgraph.nodes import Node

_MOST_STATES = 1 << 14  # of the gaps that one step passes on, past which EM would crawl


class Counted:
    """A chunk's panel, which EM keeps from round to round.

    A cell is left out if one of its parents is a gap in a column that is `dropped`.
    """

    def __init__(self, line: Timeline, dropped: Collection[int], stretch: Stretch) -> None:
        columns = {line.lookup.exact[name]: own for name, own in stretch.columns.items()}
        self.stretch, self.panel = stretch, Panel(line, stretch.sequences, columns)
        for r, rule in enumerate(line.rules):
            for u, lag in (slot for slot in rule.family[:-1] if slot[0] in dropped):
                steps = np.flatnonzero(self.panel.rules[rule.v] == r)
                self.panel.rules[rule.v, steps[~self.panel.known(u, steps - lag)]] = NO_RULE
        self.following = Following(self.panel)

    @cached_property
    def _rules(self) -> list[tuple[int, Rule]]:
        """Those that are a sheet's nodes, and no static variable's copy."""
        line = self.panel.line
        return [
            (r, own)
            for r, own in enumerate(line.rules)
            if own.v not in line.static or r == line.schedule[own.v, 0]
        ]

    def statistics(self, rule: Rule, steps: np.ndarray, weight: float | None = None) -> Any:
        """Return a rule's statistics from some steps that show its family."""
        columns = [self.panel.columns[u][steps - lag] for u, lag in rule.family]
        weights = weight and np.full(len(steps), weight)
        return statistics_of(rule, self.panel.line, columns, weights, working=False)

    def tally(self) -> Tally:
        """Count the cells whose families are known."""
        panel, roles, variables = self.panel, self.following.roles, self.panel.line.variables
        found = {
            rule.node.name: self.statistics(
                rule, np.flatnonzero((panel.rules[rule.v] == r) & (roles[rule.v] == KNOWN))
            )
            for r, rule in self._rules
        }
        shown = {name: panel.line.lookup.exact[name] for name in self.stretch.columns}
        gaps = {
            name: panel.size - int(np.count_nonzero(panel.known(v))) for name, v in shown.items()
        }
        plain = (
            name
            for name, v in shown.items()
            if variables[v].continuous and not variables[v].transform
        )
        steps = {name: rounding(panel.columns[shown[name]]) for name in plain}
        return Tally(
            found, gaps, panel.size, panel.size, panel.size, len(self.following.parts), steps
        )

    def glance(self) -> Glance:
        """Summarise each column by itself."""
        variables = {own.name: own for own in self.panel.line.variables}
        return Glance.of(self.stretch.rows(variables, self.stretch.columns))

    def typical(self, names: Collection[str], weight: float) -> Statistics:
        """Return some `first` nodes' statistics from every step, each of which has this weight."""
        found, panel = {}, self.panel
        for _, rule in (own for own in self._rules if own[1].node.name in names):
            steps = np.flatnonzero(panel.ages >= max(lag for _, lag in rule.family))
            shown = np.all([panel.known(u, steps - lag) for u, lag in rule.family], axis=0)
            found[rule.node.name] = self.statistics(rule, steps[shown], weight)
        return found

    def unknowns(self) -> tuple[np.ndarray, int]:
        """Return whether each variable is ever live, and 1 if a step passes on too many states."""
        roles, sizes = self.following.roles, [own or 1 for own in self.panel.line.sizes]
        if np.log2(sizes).sum() <= np.log2(_MOST_STATES):
            return roles.max(axis=1, initial=-1) >= 0, 0
        bits = sum(np.log2(size) * (own > 0) for size, own in zip(sizes, roles, strict=True))
        return roles.max(axis=1, initial=-1) >= 0, int(
            np.max(bits, initial=0) > np.log2(_MOST_STATES)
        )

    def expect(self, nodes: Sequence[Node], names: Sequence[str]) -> tuple[float, Statistics]:
        """The E-step: return the log-likelihood of the cells that `tally` left, and statistics."""
        panel, following = self.panel, self.following
        panel.line = panel.line.with_nodes(nodes)
        answers = Answers(panel, counted=set(names))
        following.weigh_slopes(answers, WEIGHED)
        for part in following.parts:
            if following.exactly(part, answers, True) is None:
                raise unsolvable([panel.line.variables[v].name for v in part.live])
        if error := impossible_step(answers):
            raise error
        rules, none = {rule.node.name: rule for rule in panel.line.rules}, np.zeros(0, int)
        found = answers.statistics
        return answers.log_likelihood, {
            n: found[n] if n in found else self.statistics(rules[n], none) for n in names
        }


def e_step(nodes: Sequence[Node], names: Sequence[str]) -> Any:
    """Return the E-step at some numbers, as a function of a chunk."""
    return partial(Counted.expect, nodes=nodes, names=names)


def columns_to_drop(line: Timeline, live: np.ndarray, too_wide: bool) -> set[int]:
    """Return the fewest kinds of column whose gaps must not be filled, if EM is to be exact."""
    unknown = set(np.flatnonzero(live).tolist())
    gappy = {v for v in unknown if not line.variables[v].hidden}
    measured = {v for v in gappy if line.variables[v].continuous}
    choices = [gappy, set(), measured] if too_wide else [set(), measured, gappy]
    for dropped in choices:
        if all(_is_exact(line, rule, unknown - dropped, dropped) for rule in line.rules):
            return dropped
    raise unsolvable([line.variables[v].name for v in sorted(unknown)])


def _is_exact(line: Timeline, rule: Rule, live: set[int], dropped: set[int]) -> bool:
    *parents, _ = family = [u for u, _ in rule.family]
    if rule.v in live and not dropped.isdisjoint(parents):
        return False
    if all(line.variables[u].states for u in live.intersection(family)):
        return True
    zeros = [np.zeros((), float if line.variables[u].continuous else int) for u in parents]
    unknown = [at for at, u in enumerate(parents) if u in live]
    labelled = any(line.variables[u].states for u in live.intersection(family))
    return not labelled and rule.node.form.slopes(zeros, unknown) is not None


def unsolvable(names: Sequence[str]) -> ModelError:
    """Return the refusal of a model for which EM has no exact E-step."""
    return ModelError(
        f"EM cannot fit a switching or nonlinear state-space model, in which {listing(names)} are"
        " unknown together. Give the hidden measurements states, keep the model straight and"
        " normal, or fill the gaps in its inputs"
    )
