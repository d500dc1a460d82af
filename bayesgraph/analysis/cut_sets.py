"""The minimal cut sets of a fault tree: the least sets of failures that cause its top event."""

from collections.abc import Mapping, Sequence
from itertools import islice
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from bayesgraph.analysis.basic_events import failure_modes
from bayesgraph.analysis.boolean_functions import Diagrams
from bayesgraph.errors import BayesGraphError, TooLargeError
from bayesgraph.formats import open_model
from bayesgraph.inference.evidence import Evidence, Findings
from bayesgraph.inference.interface import Solver
from bayesgraph.inference.notation import allowed_states, read_event
from bayesgraph.inference.questions import read_evidence
from bayesgraph.runtime.arguments import number, whole

MOST_SETS = 200_000
MOST_DEPENDENT_SETS = 5_000  # each is a query of its own


def cut_sets(
    net: Any,
    event: Any,
    given: Findings = None,
    *,
    do: Findings = None,
    order: int | None = None,
    cutoff: float = 0.0,
    failed: Any = None,
) -> pd.DataFrame:
    """List the minimal cut sets of a top `event`, most probable first.

    A row has the basic `events` of one set, their number as its `order`, and the `probability`
    that they all happen. Only sets of at most `order` events, and of at least `cutoff`, are listed.
    The basic events are the nearest chance nodes above the gates. `given` fixes some of them, `do`
    fixes any node, and `failed` is as for `importance`.

    >>> bg.cut_sets(bg.example("cooling"), {"Cooling": "failed"}, order=1)
              events  order  probability
    0  (Tank=empty,)      1      0.00002
    """
    net = open_model(net)
    model, cutoff = net.model, number("cutoff", cutoff, zero=True, most=1)
    top, evidence = read_event(model, event), read_evidence(model, given, do, about=event)
    if evidence.drawn:
        net = net.from_nodes(evidence.model.nodes, extras=net.extras)
        model = net.model
    logic = _Logic(model, top, evidence)
    variables, diagrams = model.variables, Diagrams()
    events: list[tuple[int, int]] = []  # a Boolean variable for each state but the normal one
    functions = {
        v: [int(s == at) for s in range(len(variables[v].states))]
        for v, at in evidence.hard.items()
    }
    for v, mode in zip(logic.basic, failure_modes(net, top, logic.basic, failed), strict=True):
        normal, none = mode.index(False), 1
        functions[v] = [0] * len(mode)
        for state in range(len(mode)):
            if state != normal:
                functions[v][state] = diagrams.node(len(events), 0, none)
                none = diagrams.node(len(events), none, 0)
                events.append((v, state))
        functions[v][normal] = none
    family = diagrams.minimal(logic.function(diagrams, functions))

    dependent = {v for v in logic.basic if model.nodes[v].parents}
    weights = [1.0 if v in dependent else float(model.nodes[v].table()[s]) for v, s in events]
    largest = len(events) if order is None else whole("order", order)
    limit, least = MOST_DEPENDENT_SETS if dependent else MOST_SETS, cutoff * (1 - 1e-12)
    count = diagrams.fold(family, (0, 1), lambda _, off, on: off + on)[family]
    hopeless = count > limit and order is None and not cutoff
    found = (
        [] if hopeless else list(islice(diagrams.sets(family, weights, least, largest), limit + 1))
    )
    if hopeless or len(found) > limit:
        many = f"{count:,}" if count < 10**15 else f"over 1e{len(str(count)) - 1}"
        raise TooLargeError(
            f"There are {many} minimal cut sets, and at most {limit:,} can be listed. Keep fewer"
            " with a lower `order` or a higher `cutoff`, as in order=2 or cutoff=1e-9"
        )
    labels = [
        own.name if len(own.states) == 2 else f"{own.name}={own.states[state]}"
        for v, state in events
        for own in [variables[v]]
    ]
    rows = []
    for own in sorted(
        (sorted(own, key=events.__getitem__) for own in found),
        key=lambda own: [len(own), *map(events.__getitem__, own)],
    ):
        chance = prod(map(weights.__getitem__, own))
        if dependent and own:
            states = {
                variables[v].name: variables[v].states[s] for v, s in map(events.__getitem__, own)
            }
            # The events outside the set may follow those in it, and so keep the top event off.
            chance = float(net.probability({**event, **states}, given, do=do))
        if chance >= least:
            rows.append((tuple(map(labels.__getitem__, own)), len(own), chance))
    table = pd.DataFrame(rows, columns=["events", "order", "probability"])
    table = table.astype({"order": int, "probability": float})
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


class _Logic:
    """The tables of zeros and ones between the top event and the `basic` events.

    Those come in an order that keeps the diagrams small: depth first, as they were declared,
    but for a branch that holds nearly all of its gate, which goes first so that it is never copied.
    """

    def __init__(self, model: Solver, top: Evidence, evidence: Evidence) -> None:
        self._allowed, nodes = allowed_states(top), model.nodes
        self._tables: dict[int, tuple[tuple[int, ...], np.ndarray]] = {}
        spare, waiting, seen = len(nodes), [*self._allowed], {*evidence.hard}
        model.require_discrete([*top.plain, *evidence.plain], "a cut set")
        while waiting:
            if (v := waiting.pop()) in seen:
                continue
            seen.add(v)
            node = nodes[v]
            if node.cpd is None:
                raise node.no_table()
            if node.parents and node.cpd.is_logical(node.variable, len(node.parents)):
                family = tuple(map(model.lookup.exact.__getitem__, node.family))
                own = node.cpd.factors(node.variable, family, spare)
                self._tables |= {scope[-1]: (scope[:-1], table) for scope, table in own}
                spare += len(own)
                waiting += family[:-1]
            elif node.parents and v in self._allowed:
                raise BayesGraphError(
                    f"{node.name} is a matter of chance even when its parents are known, so it has"
                    " no cut sets. Ask about a gate, or list its likeliest causes with"
                    " most_probable(top=5)"
                )
        observed = [own.variable for own in evidence.soft]
        observed += [
            v
            for v in evidence.hard
            if v not in evidence.cut and nodes[v].parents and not nodes[v].form.chosen
        ]
        for v in observed:
            raise BayesGraphError(
                f"`given` can only fix a root in one state, for cut sets. Set {nodes[v].name} to"
                " one state with `do`"
            )
        sizes: dict[int, int] = {}
        for v in self._depth_first({}):
            sizes[v] = sum(map(sizes.__getitem__, self._parents(v))) or 1
        self._order = self._depth_first(sizes)
        self.basic = [v for v in self._order if v not in self._tables and v not in evidence.hard]
        self._single = [v for v in self.basic if len(nodes[v].variable.states) == 1]
        self.basic = [v for v in self.basic if v not in self._single]

    def _parents(self, v: int) -> tuple[int, ...]:
        return self._tables[v][0] if v in self._tables else ()

    def _depth_first(self, sizes: Mapping[int, int]) -> list[int]:
        """Return the variables, each after its parents."""
        order, seen, stack = [], set(), [*self._allowed]
        while stack:
            if (v := stack.pop()) < 0:
                order.append(~v)
            elif v not in seen:
                seen.add(v)
                rest = self._parents(v)[::-1]
                stack += ~v, *sorted(rest, key=lambda u: 8 * sizes.get(u, 0) > 7 * sizes.get(v, 1))
        return order

    def function(self, diagrams: Diagrams, functions: dict[int, list[int]]) -> int:
        """Return the event's diagram. `functions` has that of each state of each basic event."""
        functions |= {v: [1] for v in self._single}

        def any_of(variables: Sequence[int], cells: list[list[int]]) -> int:
            """Return the function that is true for these joint states, by the last one first."""
            if not (variables and cells):
                return int(bool(cells))
            groups: dict[int, list[list[int]]] = {}
            for *others, state in cells:
                groups.setdefault(state, []).append(others)
            own = functions[variables[-1]]
            branches = {state: any_of(variables[:-1], rest) for state, rest in groups.items()}
            if len(own) == 2:
                return diagrams.choose(own[1], branches.get(1, 0), branches.get(0, 0))
            found = 0
            for state, branch in branches.items():
                found = diagrams.choose(own[state], branch, found)
            return found

        for v in filter(self._tables.__contains__, self._order):
            parents, table = self._tables[v]
            functions[v] = [0] * (size := table.shape[-1])
            for state in range(size == 2, size):  # of two states, only the second is ever read
                functions[v][state] = any_of(parents, np.argwhere(table[..., state]).tolist())
        found = 1
        for v, mask in self._allowed.items():
            found = diagrams.choose(any_of([v], np.argwhere(mask).tolist()), found, 0)
        return found
