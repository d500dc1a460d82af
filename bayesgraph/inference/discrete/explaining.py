"""How a query was answered: the chain rule's numbers, or the steps of variable elimination."""

from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import replace
from math import exp
from typing import Any

import numpy as np

from bayesgraph.engine.readback import Readback
from bayesgraph.engine.run import run
from bayesgraph.errors import listing
from bayesgraph.inference.calculations import Calculation, Factor, Term, Working
from bayesgraph.inference.discrete import exact
from bayesgraph.inference.discrete.case import Case, Prepared
from bayesgraph.inference.notation import describe, question
from bayesgraph.inference.results import from_log
from bayesgraph.runtime.settings import limits

Order = tuple[int, ...]

_MOST_KEPT = 3e7  # entries in all of a plan's tensors, for the small ones to be shown


def of_query(case: Case, names: Any, order: Order, most: int) -> Working:
    """Return the working of a posterior."""
    model = case.model
    targets = model.numbers(names)
    answer = exact.query(case, targets)
    window, size = exact.left_open(model, targets)
    plan = Elimination(case, case.prepare(window, each=size, order=order, reducible=True), most)
    title = question(listing(model.variables[v].name for v in targets), describe(case))
    pruned = _pruned(case, plan.tables, set(case.ancestral(targets)))
    conclusion = f"Normalising {plan.factors[-1].name} gives {title}"
    if model.variables[targets[0]].continuous:
        pruned.pop(model.variables[targets[0]].name, None)
        conclusion = f"Normalising {plan.factors[-1].name} gives the weights of {title}"
    if any(not factor.variables for factor in plan.factors):
        plan.notes.append(
            "A factor over no variable is a constant, which normalising cancels. It is made only"
            " to check that the evidence is possible."
        )
    calculation = Calculation(title, pruned, factors=plan.factors, notes=tuple(plan.notes))
    return Working(title, answer, (calculation,), conclusion)


def of_event(case: Case, event: Mapping[Any, Any], order: Order, most: int) -> Working:
    """Return the working of an event's probability."""
    answer, log_answer = exact.probability(case, event)
    subject, both = Case(case.model), case.copy()
    subject.observe(event)
    both.observe(event)
    title = question(describe(subject), describe(case))
    if not case.observed:
        return Working(title, answer, (_of_findings(both, order, most),), "")
    parts = _of_findings(both, order, most), _of_findings(case, order, most)
    ratio = " / ".join(from_log(part.log_value or 0.0) for part in parts)
    return Working(title, answer, parts, f"{title} = {ratio} = {from_log(log_answer)}")


def _of_findings(case: Case, order: Order, most: int) -> Calculation:
    """The probability of some findings: a plain product, if they leave nothing to sum over."""
    model, cut = case.model, set(case.cut)
    seen = {v: state for v, state in case.hard.items() if v not in cut}
    setting = Case(model, {v: case.hard[v] for v in case.cut}, case.cut)
    title = question(describe(replace(case, hard=seen, cut=())), describe(setting))
    prepared = case.prepare(whole=True, order=order, reducible=True)
    log_value = float(run(*prepared).log_z[0]) + case.log_scale()
    needed = [v for v in case.ancestral(case.measured) if v < len(model.nodes)]
    pruned = _pruned(case, set(needed), set(needed))
    known = case.hard.keys() | case.measured
    if known.issuperset(needed) and not case.soft:
        terms = tuple(_look_up(case, v) for v in needed if v not in cut)
        return Calculation(title, pruned, terms, log_value=log_value)
    plan = Elimination(case, prepared, most)
    return Calculation(title, pruned, (), plan.factors, tuple(plan.notes), log_value)


def _pruned(case: Case, used: Container[int], relevant: Container[int]) -> dict[str, str]:
    """Return why each variable's table plays no part."""
    cut, pruned = set(case.cut), {}
    for v, variable in enumerate(case.model.variables):
        if v in cut:
            pruned[variable.name] = "intervened"
        elif v not in used and v not in case.measured:
            pruned[variable.name] = "separated" if v in relevant else "barren"
    return pruned


def _look_up(case: Case, v: int) -> Term:
    model, parents = case.model, case.model.families[v][:-1]
    states = [case.hard[parent] for parent in parents]
    text = question(case.text(v), *map(case.text, parents))
    if v in case.measured:
        logs = model.leaf(v).log_densities(np.array([case.measured[v]]))
        return Term(f"density {text}", exp(logs.reshape(model.leaf(v).mean.shape)[tuple(states)]))
    return Term(text, model.discrete(v).probability(model.variables[v], [*states, case.hard[v]]))


class Elimination:
    """The `factors` that a prepared query makes, the `tables` that it uses, and `notes` on them."""

    def __init__(self, case: Case, prepared: Prepared, most_entries: int) -> None:
        self._case, self._prepared, self._steps = case, prepared, Readback(prepared.plan)
        observed = prepared.plan.query.observed
        self._known = dict(zip(observed, prepared.codes[:, 0].tolist(), strict=True))
        self._names = [variable.name for variable in case.model.variables]
        self._states = [variable.states for variable in case.model.variables]
        card = case.model.factors.card
        for v, helpers in case.model.chains.items():
            named = case.model.discrete(v).helper_states(case.model.variables[v], card[helpers])
            self._names += [f"{self._names[v]}#{i}" for i in named]
            self._states += named.values()
        self.notes: list[str] = []
        self.tables = {scope[-1] for scope in self._steps.tables.values()}
        self.factors = self._read_products(self._values(most_entries))
        if (plan := prepared.plan).sliced:
            self.notes.append(
                f"To fit in memory, these steps run {plan.slices:,} times, once for each state of"
                f" {listing(self._names[v] for v in plan.sliced)}, and the results are added."
                " So no tables are shown."
            )
        chained: dict[str, list[str]] = {}
        for v in filter(self.tables.__contains__, case.model.chains):
            chained.setdefault(case.model.discrete(v).chain_note, []).append(self._names[v])
        self.notes += [n.format(names=listing(own), name=own[0]) for n, own in chained.items() if n]

    def _term(self, v: int) -> str:
        state = self._known.get(v)
        return self._names[v] if state is None else f"{self._names[v]}={self._states[v][state]}"

    def _inputs(self) -> dict[int, str]:
        """Return the text of each table and each finding, by its tensor's number."""
        case, texts = self._case, {}  # type: ignore[var-annotated]
        for v in case.measured:
            scope = case.model.parents(v)
            texts.setdefault(scope, []).append(question(case.text(v), *map(self._term, scope)))
        for soft in case.soft:
            texts.setdefault(soft.scope, []).append(f"[{soft.text}]")
        return {s: " × ".join(texts[scope]) for s, scope in self._steps.findings.items()} | {
            s: question(self._term(v), *map(self._term, parents))
            for s, (*parents, v) in self._steps.tables.items()
        }

    def _values(self, most_entries: int) -> dict[int, np.ndarray]:
        """Return the small products."""
        steps, (_, plan, codes, logs) = self._steps, self._prepared
        small = [product.number for product in steps.products if product.size <= most_entries]
        if not small or plan.sliced:
            return {}
        if steps.entries > min(_MOST_KEPT, limits.memory / 8):
            self.notes.append("No tables are shown: keeping them all would take too much memory.")
            return {}
        values, true = steps.values(self._case.model.factors, codes, logs, small)

        # Each finding's largest weight was scaled to 1, which can be undone here.
        by_scope = {part.scope: sum(part.scales) for part in self._case.weights()}
        scales = {s: by_scope[scope] for s, scope in steps.findings.items()}
        for product in steps.products:
            scales[product.number] = sum(scales.get(t, 0.0) for t in product.operands)
        if true:
            with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
                return {s: values[s] * np.exp(scales[s]) for s in small}
        self.notes.append(
            "The numbers could leave the range of a float, so each table is shown divided by its"
            " largest entry."
        )
        return {s: own / (own.max() or 1.0) for s, own in values.items()}

    def _read_products(self, values: dict[int, np.ndarray]) -> tuple[Factor, ...]:
        factors: list[Factor] = []
        texts = self._inputs()
        for s, operands, scope, summed, _ in self._steps.products:
            states = tuple(self._states[v] for v in scope)
            factor = Factor(
                f"f{len(factors) + 1}",
                tuple(self._names[v] for v in scope),
                states,
                tuple(texts[t] for t in operands),
                tuple(self._names[v] for v in summed),
                values[s].reshape(list(map(len, states))) if s in values else None,
            )
            factors.append(factor)
            texts[s] = f"{factor.name}({', '.join(factor.variables)})"
        return tuple(factors)
