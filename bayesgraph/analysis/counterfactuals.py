"""What would have happened in one case, had some variables been set otherwise."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

from bayesgraph.analysis.counterfactual_bounds import Bounds, bounded, frechet
from bayesgraph.analysis.twin_network import TwinNetwork
from bayesgraph.errors import (
    BayesGraphError,
    ImpossibleEvidenceError,
    TooLargeError,
    UnidentifiedError,
    listing,
)
from bayesgraph.formats import open_model
from bayesgraph.graph import DAG
from bayesgraph.graph.id_algorithm import Projection, cut
from bayesgraph.graph.walk import reach
from bayesgraph.inference.conflict import impossible
from bayesgraph.inference.evidence import Evidence, Findings, items_of
from bayesgraph.inference.identifiable import shifts_are_identified, unidentified
from bayesgraph.inference.interventions import set_nodes
from bayesgraph.inference.questions import read_evidence
from bayesgraph.inference.results import Distribution, Mixture, Tabular
from bayesgraph.network import Network
from bayesgraph.variables import Variable


def counterfactual(
    net: Any,
    variables: Any,
    given: Findings = None,
    *,
    do: Findings,
    likelihood: Findings = None,
) -> Any:
    """Return the posterior that `variables` would have had under `do`, in a case with `given`.

    The findings are of the actual world, so they may contradict the intervention. Where a plain
    table or a logistic node leaves the answer open, it is `Bounds`, with `low` and `high`.

    >>> net = bg.Network({
    ...     "X": {"gaussian": {"mean": 0, "sd": 1}},
    ...     "Y": {"gaussian": {"intercept": 1, "slopes": {"X": 2}, "sd": 3}},
    ... })
    >>> round(bg.counterfactual(net, "Y", do={"X": 1}, given={"X": 0, "Y": 2.5}).mean, 9)
    4.5
    """
    net = open_model(net)
    settings, findings = _named(net, do, "do"), _named(net, given, "given")
    if not settings:
        raise BayesGraphError("A counterfactual needs do=, such as do={'Rain': 'no'}")
    targets = net.model.numbers(variables)
    if len(targets) > 1:
        net.model.require_discrete(targets, "a joint distribution")
    actual = Evidence.read(net.model, given, None, likelihood)
    setting = read_evidence(net.model, do=do, about=())
    names, asked = [net.variables[v] for v in targets], [net.model.variables[v] for v in targets]
    seen = {net.variables[v] for v in (*actual.plain, *(own.variable for own in actual.soft))}
    # To set a variable to the value that it had moves nothing.
    had, has = ({**own.hard, **own.measured} for own in (actual, setting))
    causes = settings.keys() - {net.variables[v] for v in has if had.get(v) == has[v]}
    if seen.isdisjoint(reach(causes, net.dag.children)):  # the findings hold in both worlds
        found = net.query(names, given, do={c: settings[c] for c in causes}, likelihood=likelihood)
        return _labelled(found, asked, ())
    after = cut(net.dag, into=settings.keys())
    above = reach(names, after.parents).keys()
    moved = above & reach(causes, after.children)
    changed = {node.name: node for node in set_nodes(setting) if node.name in moved}
    twin = TwinNetwork(net.dag, {node.name: node for node in net.nodes}, changed, seen)
    if net.model.unseen and moved:
        _require_identified(net, twin, above & settings, set(names), seen)
    model = Network.from_nodes(twin.above([*twin.other(names), *seen])).model
    held = {twin.twins[c]: settings[c] for c in causes & moved if net.lookup.exact[c] in has}
    evidence = Evidence.read(model, given, held, likelihood)
    targets = model.numbers(twin.other(names))
    try:
        if not twin.unsettled:
            return _labelled(model.query(evidence, targets), asked, twin.rescaled)
        return _labelled(bounded(twin, evidence, targets, tuple(asked)), asked, twin.rescaled)
    except ImpossibleEvidenceError:
        raise impossible(actual) from None
    except (TooLargeError, UnidentifiedError):
        # Without the findings below the open nodes there is a posterior, which gives wider bounds.
        below = reach((owner for _, owner in twin.unsettled), net.dag.children)
        event = {name: value for name, value in findings.items() if name in below}
        weighed = {net.variables[v] for v in actual.measured}.union(_named(net, likelihood, ""))
        if not event or asked[0].continuous or not weighed.isdisjoint(below):
            raise
        rest = {name: value for name, value in findings.items() if name not in below}
        if not (chance := net.probability(event, rest, likelihood=likelihood)):
            raise impossible(actual) from None
        other = counterfactual(net, names, rest, do=do, likelihood=likelihood)
        if (bounds := frechet(twin, other, chance, tuple(asked))) is None:
            raise
        return replace(bounds, assumes=other.assumes)


def _named(net: Network, findings: Findings, argument: str) -> dict[str, Any]:
    pairs = () if findings is None else items_of(findings, argument)
    return {net.node(name).name: value for name, value in pairs}


def _require_identified(
    net: Network, twin: TwinNetwork, causes: Set[str], effects: Set[str], seen: Set[str]
) -> None:
    """Each district of the twin network must lie in one world, and be identified as it is there."""
    hidden, nodes = net.model.unseen, {node.name: node for node in net.nodes}
    if named := sorted(hidden & {*causes, *effects, *seen}):
        reason = f"{listing(named)} was never seen, so its states or units are the fit's own"
        raise unidentified(causes, effects, reason, named, what="counterfactual effect")
    graph = Projection(net.dag, hidden)
    actual = {other: name for name, other in twin.twins.items()}
    parents = {name: node.parents for name, node in nodes.items()}
    for other, name in actual.items():
        parents[other] = () if name in causes else twin.other(parents[name])
        parents[other] += (name,) * (name in hidden)  # the two share their noise
    both = Projection(DAG.from_parents(parents), {*hidden, *twin.other(hidden)})
    needed = both.ancestors([*twin.other(effects), *seen], both.parents.keys())
    for other in (own for own in actual if own in needed and both.sources[own]):
        district = both.district(other, needed)
        read = district.union(*map(both.parents.__getitem__, district))
        wanted = frozenset(actual.get(name, name) for name in district)
        if (
            any(actual.get(name) in read for name in read)
            or graph.narrowing(wanted, frozenset(graph.parents)).last != wanted
        ) and not shifts_are_identified(nodes, graph, causes, effects):
            name, sources = actual[other], sorted(graph.sources[actual[other]])
            tied = [own for own in (*sorted(causes), *sorted(wanted)) if own != name]
            mates = [own for own in tied if graph.sources[own] & graph.sources[name]]
            reason = (
                f"{mates[0]} and {name} are confounded by the hidden {listing(sources)}"
                if mates
                else f"how {name} would have turned out rests on the hidden {listing(sources)}"
            )
            pair = (mates[0], name) if mates else ()
            raise unidentified(causes, effects, reason, sources, pair, "counterfactual effect")


class _Assuming(Tabular):
    """A posterior that shows what it `assumes`."""

    assumes = ""

    def _table(self) -> tuple[str, Sequence[object], Sequence[Sequence[object]]]:
        title, header, rows = super()._table()
        return ". ".join(filter(None, [title, self.assumes])), header, rows


class CounterfactualDistribution(_Assuming, Distribution):
    """The chances that some variables with states would have had."""


class CounterfactualMixture(_Assuming, Mixture):
    """The value that a measurement would have had."""

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | ({"assumes": self.assumes} if self.assumes else {})


def _labelled(found: Any, asked: Sequence[Variable], rescaled: Sequence[str]) -> Any:
    """Return an answer about twins under the names that were asked for."""
    assumes = f"The sd of {listing(rescaled)} changes, so the case is taken to keep its z-score"
    assumes *= bool(rescaled)
    if isinstance(found, Bounds):
        return replace(found, assumes=assumes)
    named: _Assuming
    if isinstance(found, Mixture):
        named = CounterfactualMixture(**vars(replace(found, variable=asked[0].name)))
    else:
        named = CounterfactualDistribution(tuple(asked), found.values.ravel())
    vars(named).update(assumes=assumes, error=found.error)
    return named
