"""What to do: the best policy of a network with decisions and utilities."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from html import escape
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any

from bayesgraph.display.tables import cell_text, rough
from bayesgraph.errors import BayesGraphError, ModelError, listing
from bayesgraph.formats import open_model
from bayesgraph.inference.decisions.chronology import Chronology, members
from bayesgraph.inference.decisions.induction import Solution, solve
from bayesgraph.inference.decisions.lottery import lottery
from bayesgraph.inference.decisions.policies import Policy, amount
from bayesgraph.inference.decisions.tabulation import Tabulation
from bayesgraph.inference.evidence import Findings
from bayesgraph.inference.interventions import set_nodes
from bayesgraph.inference.questions import read_evidence
from bayesgraph.inference.results import Mixture
from bayesgraph.inference.solver import solver_for
from bayesgraph.network import Network
from bayesgraph.nodes.formula import total_node
from bayesgraph.variables import to_number

if TYPE_CHECKING:
    import pandas as pd

_MOST_PRINTED = 10


def decide(
    net: Any,
    given: Findings = None,
    *,
    do: Findings = None,
    likelihood: Findings = None,
    risk_tolerance: float | None = None,
) -> Plan:
    """Return the `Plan` with the highest expected utility, given what is known from the start.

    A decision that has a state in `given` or `do` is taken as made. With a `risk_tolerance` r, a
    total x is felt as -exp(-x / r), and each utility in the plan is a certainty equivalent.

    >>> plan = bg.decide(bg.example("oil_wildcatter"))
    >>> round(plan.expected_utility, 6), plan.policy["Test"]["choice"][0]
    (22.5, 'yes')
    """
    return Plan(Dilemma(net, given, do, likelihood, risk_tolerance))


class Dilemma:
    """A network with utilities, its evidence, and an attitude to risk."""

    def __init__(
        self, net: Any, given: Findings, do: Findings, likelihood: Findings, tolerance: Any
    ) -> None:
        self.net = net = open_model(net)
        net.require_tables()
        if not net.utilities:
            raise ModelError(
                "The network has no utility, so no choice is better than another. Add a node such"
                " as `Profit: {parents: [Drill], utility: {no: 0, yes: 20}}`"
            )
        self.tolerance = _read_tolerance(tolerance)
        found = read_evidence(net.model, given, do, likelihood, about=())
        made = (v for v in found.hard if net.nodes[v].form.chosen)
        self.evidence = replace(found, cut=tuple(sorted({*found.cut, *made})))
        self.times = Chronology(net.model, net.dag, [*self.evidence.cut, *found.drawn])
        self._require_sound()

    def _require_sound(self) -> None:
        evidence, names = self.evidence, self.net.variables
        for v in [*evidence.plain, *(soft.variable for soft in evidence.soft), *evidence.drawn]:
            form = self.net.nodes[v].form
            if form.valued:
                raise BayesGraphError(f"{names[v]} is a utility. Give evidence on its parents")
            if v in self.times.open:
                raise BayesGraphError(f"{names[v]} is a decision. Give it one choice, or none")
            if causes := [names[d] for d in members(self.times.causes[v])]:
                raise BayesGraphError(
                    f"{names[v]} comes after the decision {listing(causes)}, so it cannot be known"
                    " while that is open. Give the choice that was made, too"
                )

    def solved(self, more: Mapping[int, Sequence[int]] = {}) -> tuple[Tabulation, Solution]:
        """Return the best policies, where some decisions may see `more` than their parents."""
        times = self.times.seeing(more) if more else self.times
        self._require_states(times)
        tables = Tabulation(self.evidence, times, self.tolerance)
        return tables, solve(self.evidence, times, tables)

    def _require_states(self, times: Chronology) -> None:
        """Refuse a policy that would have a row for each value of a measurement."""
        nodes = self.net.nodes
        for e, seen in times.sees.items():
            for v in (v for v in seen if nodes[v].variable.continuous):
                users = (d for d in times.open if times.may_know(d) >> v & 1)
                if v not in self.evidence.measured and (d := next(users, None)) is not None:
                    name = nodes[v].name
                    raise BayesGraphError(
                        f"{nodes[d].name} would know the measurement {name}, and a policy needs"
                        f" states. Give {name} its value, or let {nodes[e].name} see a node that"
                        f" bins it: {{states: [low, high], edges: [10], formula: {name}}}"
                    )


def _read_tolerance(typed: Any) -> float:
    if typed is None:
        return inf
    if not (found := to_number(typed)):
        raise BayesGraphError(
            f"risk_tolerance is a number in units of utility, and not 0; unlike {typed!r}. The"
            " smaller it is, the more risk is shunned. A negative one seeks risk"
        )
    return inf if found == -inf else found


class Plan:
    """The best `policy` of each open decision, and the `expected_utility` of following them all.

    Where measurements leave no closed form, `error` says how far off that may be.
    """

    def __init__(self, dilemma: Dilemma) -> None:
        self._dilemma, nodes = dilemma, dilemma.net.nodes
        self._tables, (value, _, options) = dilemma.solved()
        self.expected_utility = value
        self.error, self._policies = self._tables.error, {}
        for d, own in options.items():
            if not (own.known or dilemma.times.causes[d]):  # nothing is past, so all is to come
                own = own._replace(utilities=own.utilities + (value - own.utilities.max()))
            known = tuple(nodes[v].variable for v in own.known)
            self._policies[d] = Policy(nodes[d], known, own, self._tables)
        self.policy = Policies(dilemma.net, self._policies)

    @property
    def exact(self) -> bool:
        """Whether it has a closed form, and so no `error`."""
        return not self.error

    @cached_property
    def network(self) -> Network:
        """The ordinary network that follows the policy. Ask it with the same observations."""
        net, nodes = self._dilemma.net, list(set_nodes(self._dilemma.evidence))
        for d, own in self._policies.items():
            nodes[d] = own.followed()
        return net.from_nodes(nodes, net.name, net.description, None, net.extras)

    @cached_property
    def outcome(self) -> Mixture:
        """The distribution of the total utility: `mean`, `sd`, `cdf(x)` and `quantile(q)`."""
        evidence, nodes = self._dilemma.evidence, self._dilemma.net.nodes
        valued = [v for v, node in enumerate(nodes) if node.form.valued]
        parents = (u for v in valued for u in self._dilemma.times.parents[v])
        if all(nodes[u].variable.states or u in evidence.measured for u in parents):
            found = lottery(self._tables, self._policies)
            return replace(found, error=self.error)
        nodes = self.network.nodes
        model = solver_for([*nodes, total_node([nodes[v] for v in valued], nodes)])
        return model.query(replace(evidence, model=model), [len(nodes)])

    def to_dict(self) -> dict[str, Any]:
        """Return the expected utility and every policy as plain data."""
        policy = {name: own.to_dict("records") for name, own in self.policy.items()}
        error = {"error": self.error} if self.error else {}
        return {"expected_utility": self.expected_utility, **error, "policy": policy}

    def _paragraphs(self) -> Iterator[Any]:
        tolerance, count = self._dilemma.tolerance, len(self._policies)
        risky = f"Certainty equivalent, at a risk tolerance of {cell_text(tolerance)}"
        title = "Expected utility" if tolerance == inf else risky
        title += f": {amount(self.expected_utility)}"
        yield title + f" (numerical, ± {rough(self.error)})" * (not self.exact)
        yield from islice(self._policies.values(), _MOST_PRINTED)
        if count > _MOST_PRINTED:
            yield f"... and {count - _MOST_PRINTED:,} more decisions, in `policy` or with --json"

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._paragraphs()))

    def _repr_html_(self) -> str:
        parts = self._paragraphs()
        return "".join(
            f"<p>{escape(p)}</p>" if isinstance(p, str) else p._repr_html_() for p in parts
        )


class Policies(Mapping[str, "pd.DataFrame"]):
    """A DataFrame for each open decision, the earliest first. Each is made when it is asked for."""

    def __init__(self, net: Network, policies: Mapping[int, Policy]) -> None:
        self._net, self._policies = net, policies

    def rules(self, name: object) -> Policy:
        """Return a decision's policy in the brief form in which it prints."""
        if (v := self._net.lookup.index(name)) not in self._policies:
            names = listing(self) or "none"
            raise BayesGraphError(f"{self._net.variables[v]} is no open decision. Those: {names}")
        return self._policies[v]

    def __getitem__(self, name: object) -> pd.DataFrame:
        return self.rules(name).to_pandas()

    def __contains__(self, name: object) -> bool:
        return self._net.lookup.find(name) in self._policies

    def get(self, name: object, default: Any = None) -> Any:
        return self.rules(name).to_pandas() if name in self else default

    def __iter__(self) -> Iterator[str]:
        return (self._net.variables[d] for d in self._policies)

    def __len__(self) -> int:
        return len(self._policies)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, islice(self._policies.values(), _MOST_PRINTED)))
