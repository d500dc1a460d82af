"""Scenarios side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any

from bayesgraph.analysis.deciding import Plan, decide
from bayesgraph.errors import BayesGraphError
from bayesgraph.formats import open_any
from bayesgraph.formats.scenario_reading import EVIDENCE, in_scenario, ordinary, posed
from bayesgraph.inference.evidence import Findings, items_of
from bayesgraph.inference.notation import describe, read_event
from bayesgraph.inference.results import Mixture
from bayesgraph.network import Network
from bayesgraph.variables import Labels, unused_name

if TYPE_CHECKING:
    import pandas as pd

UTILITY = "expected utility", ""
_MOST_ASKED_ALONE = 12


class Situation:
    """A network and some findings. Decisions that those leave open follow the best policy."""

    def __init__(self, net: Network, findings: Mapping[str, Any]) -> None:
        self.net = net
        self.findings: dict[str, Any] = {key: dict(own) for key, own in findings.items() if own}
        for name in [own for own in self.findings.get("given", ()) if net.node(own).form.chosen]:
            self.findings.setdefault("do", {})[name] = self.findings["given"].pop(name)

    @property
    def plain_findings(self) -> dict[str, Any]:
        """The findings, for a verb that has no use for Jeffrey's rule."""
        if "jeffrey" in self.findings:
            raise BayesGraphError("This takes soft evidence as a `likelihood`, and not `jeffrey`")
        return self.findings

    @cached_property
    def plan(self) -> Plan | None:
        """The best policy, if there are utilities and all the tables."""
        deciding = self.net.utilities and not self.net.missing_tables
        return decide(self.net, **self.plain_findings) if deciding else None

    @cached_property
    def network(self) -> Network:
        """The network to ask, with the same `findings`."""
        return self.plan.network if self.net.decisions and self.plan else self.net

    def posteriors(self, names: Iterable[str]) -> dict[str, Any]:
        """Return each variable's. A few may be in reach where all the marginals are not."""
        if len(names := list(names)) < min(_MOST_ASKED_ALONE, len(self.net)):
            return {name: self.network.query(name, **self.findings) for name in names}
        found = self.network.marginals(**self.findings)
        return {name: found[name] for name in names}

    def numbers(self, targets: Iterable[Any]) -> tuple[dict[tuple[str, str], float], float]:
        """Return a column of `compare`, and the largest error of any of its answers."""
        column, errors, net = {}, [0.0], self.net
        if self.net.decisions and self.plan:
            column[UTILITY] = self.plan.expected_utility
            errors.append(self.plan.error / (abs(self.plan.expected_utility) or 1))
        found = self.posteriors(own for own in targets if isinstance(own, str))
        for target in targets:
            if not isinstance(target, str):
                chance = self.network.probability(target, **self.findings)
                column[describe(read_event(net.model, target)), "probability"] = chance
                errors.append(getattr(chance, "error", 0.0))
            elif isinstance(own := found[target], Mixture):
                column |= {(target, "mean"): own.mean, (target, "sd"): own.sd}
                errors.append(own.error / (own.sd or 1))
            else:
                column |= {(target, state): chance for state, chance in own.items()}
                errors.append(own.error)
        return column, max(errors)


def situation(net: Network, keys: Mapping[str, Any], shared: Mapping[str, Any] = {}) -> Situation:
    """Return a scenario. The `shared` findings hold for the variables that it says nothing of."""
    net, findings = posed(net, keys)
    named = {net.node(name).name for own in findings.values() for name in own}
    for key in EVIDENCE:
        pairs = items_of({} if shared.get(key) is None else shared[key], key)
        kept = {name: value for name, value in pairs if net.node(name).name not in named}
        findings[key] = kept | dict(findings.get(key, {}))
    return Situation(net, findings)


def read_targets(net: Network, targets: Any) -> list[Any]:
    """Return variables' names and events. With none, they are all the variables."""
    if targets is None:
        return list(net.variables)
    found: list[Any] = []
    for own in listed(targets):
        if isinstance(own, Mapping):
            found.append(own)
        elif own not in net and f"{own}@0" in net:  # at every step
            found += takewhile(net.__contains__, (f"{own}@{step}" for step in count()))
        else:
            found.append(net.node(own).name)
    return found


def listed(targets: Any) -> list[Any]:
    """Return one target or several as a list."""
    several = isinstance(targets, Iterable) and not isinstance(targets, str | Mapping)
    return list(targets) if several else [targets]


def baseline_name(scenarios: Iterable[str]) -> str:
    """Return the heading of the model as it stands."""
    return unused_name("Baseline", scenarios)


def compare(
    net: Any,
    targets: Any = None,
    scenarios: Any = None,
    *,
    baseline: bool = False,
    given: Findings = None,
    do: Findings = None,
    likelihood: Findings = None,
    steps: int | None = None,
) -> pd.DataFrame:
    """Set scenarios side by side: a column for each, and a row for each variable and state.

    A target is a variable or an event. A measurement has its `mean` and `sd`. `scenarios` are some
    of the model's by name, or a mapping of new ones; by default, all the model's. `baseline` puts
    the model as it stands first. Any evidence holds in every column, unless a scenario has its own
    on that variable. Open decisions follow each scenario's best policy. A dynamic network is
    unrolled for `steps`.

    >>> cases = {"Smoker": {"given": {"smoke": "yes"}}, "Ban": {"do": {"smoke": "no"}}}
    >>> bg.compare(bg.example("asia"), "lung", cases, baseline=True)
    scenario        Baseline  Smoker   Ban
    variable state
    lung     yes       0.055     0.1  0.01
             no        0.945     0.9  0.99
    """
    import pandas as pd

    model, targets = open_any(net), None if targets is None else listed(targets)
    model = model.with_scenarios(scenarios) if isinstance(scenarios, Mapping) else model
    net = ordinary(model, steps, [targets, given, do, likelihood])
    if scenarios is None or isinstance(scenarios, Mapping):
        chosen = net.scenarios
    else:
        saved, typed = net.scenarios, listed(scenarios)
        names = Labels(saved)
        picked = (names.labels[names.index(own, "The model", "scenario")] for own in typed)
        chosen = {name: saved[name] for name in picked}
    if not chosen:
        raise BayesGraphError(
            "There is no scenario to compare. Add some to the model, as in"
            " `scenarios: {Wet: {given: {Rain: yes}}}`, or save them from `bayesgraph view`"
        )
    chosen = {baseline_name(chosen): {}, **chosen} if baseline else chosen
    shared = {"given": given, "do": do, "likelihood": likelihood}
    wanted, columns, errors = read_targets(net, targets), {}, {}
    for name, keys in chosen.items():
        with in_scenario(name):
            columns[name], errors[name] = situation(net, keys, shared).numbers(wanted)
    rows = list(dict.fromkeys(row for column in columns.values() for row in column))
    index = pd.MultiIndex.from_tuples(rows, names=["variable", "state"])
    numbers = {name: [own.get(row) for row in rows] for name, own in columns.items()}
    table = pd.DataFrame(numbers, index, dtype=float).rename_axis(columns="scenario")
    table.attrs.update(exact=not any(errors.values()), error=max(errors.values()))
    return table
