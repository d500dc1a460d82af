"""Fit a dynamic network: pose its sheet as an ordinary problem, whose statistics span the steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from bayesgraph.data import Chunks, Rows, unmatched
from bayesgraph.data.columns.names import as_names, refuse_near_misses
from bayesgraph.data.sequences import Timing
from bayesgraph.dynamic import DynamicNetwork
from bayesgraph.dynamic.step_answers import statistics_of
from bayesgraph.dynamic.timeline import Timeline
from bayesgraph.errors import ModelError, listing
from bayesgraph.learning.over_time.growth_scales import with_scales
from bayesgraph.learning.over_time.long_table import Stretch, gap_in, opened, stretches
from bayesgraph.learning.over_time.tied_statistics import Counted, columns_to_drop, e_step
from bayesgraph.learning.parameters.counted_data import Sample
from bayesgraph.learning.parameters.em import Schedule
from bayesgraph.learning.parameters.forms import with_forms
from bayesgraph.learning.parameters.maximising import History, solve
from bayesgraph.learning.parameters.priors import Prior
from bayesgraph.learning.parameters.problem import Problem
from bayesgraph.learning.parameters.roles import pose
from bayesgraph.learning.parameters.tally import Statistics
from bayesgraph.network import Network
from bayesgraph.nodes import Node

_VAGUE = 10.0  # the sd at which a bare hidden measurement starts, in units of a step's noise


class TiedFit:
    """A dynamic network and its table. `bases` gives the variable of each lag and each `first`."""

    def __init__(self, net: DynamicNetwork, data: Any, timing: Timing, prior: Prior, forms: str):
        self.net, self.prior, self.forms = net, prior, forms
        self.data = opened(data, timing, [node.variable for node in net.nodes])
        self.timing = timing._replace(usual=net.every)
        self.firsts = {n.name: name for name, own in net.stages.items() for _, n in own[1:]}
        present = {*net.variables, *self.firsts}
        self.lags = {name: net.link(name) for name in net.sheet.variables if name not in present}
        self.bases = self.firsts | {name: base for name, (base, _) in self.lags.items()}

    def fitted(
        self, hidden: Any, schedule: Schedule, notes: Sequence[str], fixed: Any, **options: Any
    ) -> DynamicNetwork:
        """Return the fitted network. `options` go to `pose`."""
        net, sheet = self.net, self.net.sheet
        if options["weights"] is not None:
            raise ModelError("A dynamic network takes no weights, as its rows hang together")
        hidden = hidden if isinstance(hidden, Mapping) else dict.fromkeys(as_names(hidden))
        roles = {"hidden": self._unseen() | {**hidden}, "fixed": self._with_firsts(fixed)}
        posed = pose(sheet.nodes, self.data, self.prior, **roles, **options, aliases=self.bases)
        problem = replace(posed.problem, held={*posed.problem.held, *self.lags}, e_step=e_step)
        schedule.require_start(n for n in problem.nodes if n.name not in self.lags)
        parts, every = stretches(self.data, problem.observed, self.timing)
        problem, chosen = self._with_forms(problem, parts)
        line = self._timeline(problem)
        counted = parts.map(partial(Counted, line, ())).keep()
        live, too_wide = counted.total(Counted.unknowns)
        if dropped := columns_to_drop(line, live, too_wide):
            counted = parts.map(partial(Counted, line, dropped)).keep()
            names = listing(line.variables[v].name for v in sorted(dropped))
            notes = (*notes, f"A step was not used where a parent was a gap in: {names}")
        tally = counted.total(Counted.tally)
        tally = replace(tally, gaps=self._shared(tally.gaps), steps=self._shared(tally.steps))
        sample = Sample(tally, tally.statistics)
        if tally.open_parents:
            glance = counted.total(Counted.glance)
            glance = replace(glance, margins=self._shared(glance.margins))
            sample = Sample(tally, tally.statistics, (counted,), glance)
        problem = replace(
            problem,
            leanings=self._leanings(problem, line),
            typical=self._typical(problem, line, counted, tally.rows),
        )
        about = net.name, net.description, posed.inferred, (*posed.notes, *chosen, *notes)
        written = [node for node in sheet.nodes if node.source], sheet.extras
        found = solve(History(problem, schedule, *about, posed.types, written=written), sample)
        return DynamicNetwork.from_sheet(found, net.variables, net.static, every)

    def _shared(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Give each lag and each `first` the entry of its variable."""
        return {
            **values,
            **{name: values[own] for name, own in self.bases.items() if own in values},
        }

    def _unseen(self) -> dict[str, None]:
        """Return the hidden parents: they have states or are measurements, but have no column."""
        absent, spare = unmatched(self.data.columns, [node.variable for node in self.net.nodes])
        refuse_near_misses([own for own in spare if own not in self.timing.columns], absent)
        parents = {self.bases.get(p, p) for node in self.net.sheet.nodes for p in node.parents}
        variables = (self.net.node(name).variable for name in absent if name in parents)
        return dict.fromkeys(own.name for own in variables if own.states or own.continuous)

    def _with_firsts(self, fixed: Any) -> Any:
        """To fix a variable is also to fix each of its `first` nodes that has numbers."""
        if isinstance(fixed, Mapping):
            return fixed
        sheet = self.net.sheet
        names = [sheet.node(name).name for name in as_names(fixed)]
        return names + [n for n, own in self.firsts.items() if own in names and sheet.node(n).cpd]

    def _timeline(self, problem: Problem) -> Timeline:
        bare = Network.from_nodes(Node(node.variable, node.parents) for node in problem.nodes)
        net = DynamicNetwork.from_sheet(bare, self.net.variables, self.net.static)
        return net.timeline.with_nodes(problem.nodes)

    def _with_forms(self, problem: Problem, parts: Chunks) -> tuple[Problem, list[str]]:
        """Whatever a later step reads stays straight and normal, on one scale.

        A curve or a count's exponential, fed its own output, can run away; and gaps and forecasts
        stay exact. A node that nothing lagged depends on may take any form.
        """
        net = self.net
        lagged = {base for base, _ in self.lags.values()}
        straight = {
            *lagged,
            *net.sheet.dag.ancestors(lagged),
            *self.firsts,
            *self.firsts.values(),
            *net.static,
        }
        windows = parts.map(partial(_windows, problem.variables, self.lags, self.firsts))
        if self.forms == "auto":
            problem = with_scales(problem, windows, self.lags)
        return with_forms(problem, windows, self.forms, straight=straight)

    def _typical(self, problem: Problem, line: Timeline, counted: Chunks, rows: int) -> Statistics:
        """A `first` has one row a sequence. So the default prior adds one that is like any step.

        For a hidden measurement it is like the start, or EM would shrink its variance to nothing.
        """
        if not self.prior.rows or not rows:
            return {}
        names = self.firsts.keys() - problem.held
        free = [rule for rule in line.rules if rule.node.name in names]
        shown = {r.node.name for r in free if not any(n in problem.hidden for n in r.node.family)}
        found = counted.total(methodcaller("typical", shown, 1 / rows)) if shown else {}
        for rule in free:
            node = rule.node
            if node.name in problem.hidden and node.variable.continuous and not node.parents:
                sides = np.array([-1.0, 1.0])
                values = rule.law([]).at(sides) if problem.has_numbers(node) else _VAGUE * sides
                found[node.name] = statistics_of(rule, line, [values], np.full(2, 0.5))
        return found

    def _leanings(self, problem: Problem, line: Timeline) -> Statistics:
        """Return rows in which each hidden chain tends to stay as it was, for EM to start from."""
        found, random = {}, np.random.default_rng(0)
        for rule in line.rules:
            if rule.node.name in problem.hidden and (rule.v, 1) in rule.family:
                variables = (line.variables[u] for u, _ in rule.family)
                values = [
                    random.integers(len(own.states), size=4096)
                    if own.states
                    else random.normal(0, 2, 4096)
                    for own in variables
                ]
                before = values[rule.family.index((rule.v, 1))]
                values[-1] = (
                    before if line.variables[rule.v].states else 0.85 * before + values[-1] / 2
                )
                found[rule.node.name] = statistics_of(rule, line, values, np.full(4096, 1 / 64))
        return found


def _windows(variables: Any, lags: Any, firsts: Any, stretch: Stretch) -> Rows:
    """Return a row a step, with a column for each node of the sheet that the data shows."""
    columns = dict(stretch.columns)
    columns |= {name: stretch.lagged(*link) for name, link in lags.items() if link[0] in columns}
    for name, base in firsts.items():
        if base in columns:
            columns[name] = np.full_like(columns[base], gap_in(columns[base]))
            at = stretch.sequences.starts[:-1]
            columns[name][at] = columns[base][at]
    return stretch.rows(variables, columns)
