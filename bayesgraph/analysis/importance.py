"""The importance measures of reliability engineering, for every basic event at once."""

from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bayesgraph.analysis.basic_events import failure_modes
from bayesgraph.errors import BayesGraphError, ImpossibleEvidenceError, warn
from bayesgraph.formats import open_model
from bayesgraph.graph.walk import reach
from bayesgraph.inference.evidence import Evidence, Findings
from bayesgraph.inference.interface import Failures, Leverage, Solver
from bayesgraph.inference.notation import describe, read_event
from bayesgraph.inference.questions import read_evidence
from bayesgraph.inference.unfinished import stand_in
from bayesgraph.network import Network

_ROUNDING = 1e-15  # of a probability that the engine has worked out in floats
_WANTED = 1e10  # a difference is to be so many times its rounding

# Each solver's latest question, with its basic events and their labels. Their plans go with them.
_LATEST: WeakKeyDictionary[Solver, tuple[Any, Failures, pd.Index, Any]] = WeakKeyDictionary()


def importance(
    net: Any,
    event: Any,
    given: Findings = None,
    *,
    do: Findings = None,
    likelihood: Findings = None,
    variables: Any = None,
    failed: Any = None,
) -> pd.DataFrame:
    """Rank the basic events by their part in a top `event`, largest Fussell-Vesely first.

    With P its probability, and P1 and P0 that given the basic event and given its absence:
    `birnbaum` is P1 - P0, `fussell_vesely` is (P - P0) / P, `raw` is P1 / P, and `rrw` is P / P0.

    The basic events are the `variables`: by default the unobserved discrete roots, and any other
    chance node that is a gate's input. `state` tells what counts as each one's failure, and
    `probability` how likely that is. `failed` names other states: one label, or some by variable.

    >>> table = bg.importance(bg.example("cooling"), {"Cooling": "failed"})
    >>> table["fussell_vesely"].head(2).round(3).to_dict()
    {'PumpC': 0.61, 'PumpA': 0.585}
    """
    net = open_model(net)
    top = read_event(net.model, event)
    evidence = read_evidence(net.model, given, do, likelihood, about=event)
    names = None if variables is None else [net.variables[v] for v in net.model.numbers(variables)]
    if evidence.drawn or net.decisions or not all(own.states for own in net.model.variables):
        net = _needed(net, evidence.joined(top), names or [])
        top = read_event(net.model, event)
        fixed = {name: own for name, own in (do or {}).items() if not hasattr(own, "items")}
        evidence = Evidence.read(net.model, given, fixed, likelihood)
    model, question = net.model, (describe(top), set(evidence.hard), names, repr(failed))
    if (latest := _LATEST.get(model)) is None or latest[0] != question:
        latest = _LATEST[model] = question, *_basic_events(net, top, evidence, names, failed)
    _, failures, index, states = latest

    before, both = model.leverage(evidence, failures), evidence.joined(top)
    try:
        after = model.leverage(both, failures)
    except ImpossibleEvidenceError:
        message = f"{describe(top)} cannot happen, so nothing has a share in it"
        raise BayesGraphError(message) from None
    if not (before.exact and after.exact):
        warn("These measures are ratios of numerical answers, so those of rare events are rough")
    whole = np.exp(after.log_evidence - before.log_evidence)
    with np.errstate(divide="ignore", invalid="ignore"):
        raw, lowered = _lift(after, failures) / _lift(before, failures)
        change = _difference(raw, lowered, before, failures, (evidence, both))
        sides = failures.sides(before.weights * before.values)
        chance = sides[0] / sides.sum(axis=0)
        columns = {
            "birnbaum": change * whole,
            "fussell_vesely": chance * change + 0.0,
            "raw": raw,
            "rrw": 1 / lowered,
            "probability": chance,
            "state": states,
        }
    with np.errstate(over="ignore"):  # in single precision, like events keep their declared order
        order = np.argsort(-columns["fussell_vesely"].astype(np.float32), kind="stable")
    return pd.DataFrame({key: own[order] for key, own in columns.items()}, index[order], copy=False)


def _lift(found: Leverage, failures: Failures) -> np.ndarray:
    """Return each side's mean value over that of all states, with axes (side, variable)."""
    whole = failures.sides(found.weights * found.values).sum(axis=0)
    return failures.sides(failures.shares(found.weights) * found.values) / whole


def _difference(
    raw: np.ndarray,
    lowered: np.ndarray,
    before: Leverage,
    failures: Failures,
    cases: tuple[Evidence, Evidence],
) -> np.ndarray:
    """Subtract, with more digits wherever an event matters so little that too few are left."""
    shares = failures.shares(before.weights * before.values)
    change, rounding = raw - lowered, np.full(len(raw), _ROUNDING)
    for digits in () if cases[1].ranges else (30, 320):
        doubtful = np.abs(change) < _WANTED * rounding * raw
        if (
            not doubtful.any()
            or (fine := cases[0].model.fine_ratios(*cases, failures, digits)) is None
        ):
            break
        high, low = failures.sides(np.where(shares > 0, shares * fine, 0.0))
        known = doubtful & np.isfinite(high - low)
        change[known] = ((high - low) / (1 + low) * lowered)[known]
        rounding = np.where(known, 10.0 ** (1 - digits), rounding)
    change[np.abs(change) < 10 * rounding * raw] = 0.0
    return change


def _needed(net: Network, findings: Evidence[Solver], names: list[str]) -> Network:
    """Leave out the measurements that lie below, so that what is discrete is answered as such.

    So too the decisions that do not matter. A choice that is made says nothing of what was known.
    """
    nodes = {
        node.name: stand_in(node) if node.form.chosen and v in findings.hard else node
        for v, node in enumerate(findings.model.nodes)
    }
    seen = [net.variables[v] for v in (*findings.plain, *(own.variable for own in findings.soft))]
    labelled = [name for name, node in nodes.items() if node.variable.states and not node.parents]
    kept = reach(
        [*seen, *names, *set(labelled).difference(net.decisions)], lambda name: nodes[name].parents
    )
    return net.from_nodes([nodes[name] for name in nodes if name in kept], extras=net.extras)


def _basic_events(
    net: Network, top: Evidence, evidence: Evidence, names: list[str] | None, failed: Any
) -> tuple[Failures, pd.Index, Any]:
    model = net.model
    if names is None:
        gates = {node.name: node for node in model.nodes if node.parents and node.form.causes(None)}
        inputs = {parent for node in gates.values() for parent in node.parents} - gates.keys()
        found = [
            v
            for v, node in enumerate(model.nodes)
            if node.variable.states
            and (
                not node.parents
                or (
                    node.name in inputs
                    and not node.form.is_logical(node.variable, len(node.parents))
                )
            )
        ]
    else:
        model.require_discrete(found := list(model.numbers(names)), "an importance")
    found = [v for v in found if v not in evidence.hard and len(model.variables[v].states) > 1]
    if not found:
        raise BayesGraphError(
            "There is no basic event left to rank. Name some unobserved variables"
        )
    modes = failure_modes(net, top, found, failed)
    own = [model.variables[v] for v in found]
    states = [" or ".join(compress(v.states, mode)) for v, mode in zip(own, modes, strict=True)]
    index = pd.Index([variable.name for variable in own], name="variable")
    return Failures(found, modes), index, pd.Index(states).array
