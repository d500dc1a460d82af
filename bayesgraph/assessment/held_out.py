"""What one learnt model makes of the rows that it has not seen."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesgraph.assessment.study import Study
from bayesgraph.data import Rows, encode
from bayesgraph.errors import DataError
from bayesgraph.inference.cases import impossible_row
from bayesgraph.learning.parameters.tally import counted, log_likelihood
from bayesgraph.network import Network
from bayesgraph.variables import Variable


class HeldOut(NamedTuple):
    """The target's posterior (row, state) or its mean, and each node's weighted log-likelihood."""

    predictions: Any
    by_node: dict[str, float]


def of_network(
    net: Network, study: Study, train: pd.DataFrame, test: pd.DataFrame, weights: np.ndarray
) -> HeldOut:
    """Score a network. A label that is not in `train` is no evidence about the target."""
    rows, target = _rows(net, test, weights), study.target
    if target is None:
        return HeldOut(None, _comparable(net, study, rows))
    seen, v = _rows(net, train, None), net.lookup.index(target.name)
    columns = {
        name: np.where(np.isin(own, seen.columns[name]), own, -1).astype(own.dtype)
        if rows.variables[name].states and seen.size
        else own
        for name, own in rows.columns.items()
        if name != target.name
    }
    known = Rows({name: rows.variables[name] for name in columns}, columns, None, rows.index)
    if target.continuous:
        means, possible = net.model.predictions(known, [v])
    else:
        posterior, possible = net.model.posteriors(known, v)
    if not possible.all():
        raise impossible_row(net.model, known, possible)
    found = (
        means[0]
        if target.continuous
        else _over(target, net.states(target.name), posterior, seen.size)
    )
    return HeldOut(found, _comparable(net, study, rows))


def of_estimator(
    estimator: Any, size: int, study: Study, test: np.ndarray, weights: np.ndarray
) -> HeldOut:
    """Score an estimator, which was fitted to `size` rows, on the rows at `test`."""
    features, target = study.split(test)[0], study.target
    if target and target.states:
        found = _over(target, estimator.classes_, estimator.predict_proba(features), size)
    else:
        found = np.asarray(estimator.predict(features), float).reshape(len(test))
    if (net := getattr(estimator, "network_", None)) is None:
        return HeldOut(found, {})
    return HeldOut(found, _comparable(net, study, _rows(net, study.frame.iloc[test], weights)))


def _comparable(net: Network, study: Study, rows: Rows) -> dict[str, float]:
    """The chance of a bin cannot stand beside a density, so a column read otherwise is left out."""

    def alike(name: str) -> bool:
        ours, theirs = rows.variables[name], study.variables.get(name)
        if theirs is None or ours.continuous != theirs.continuous:
            return False
        return name in study.bins or set(ours.states) <= set(theirs.states)

    return {name: total for name, total in by_node(net, rows).items() if alike(name)}


def _over(target: Variable, classes: Any, posterior: Any, size: int) -> np.ndarray:
    """Lay a posterior over the target's states. One that it lacks gets the default prior's due."""
    chance = 1 / (len(target.states) * (size + 1))
    found = np.full((len(posterior), len(target.states)), chance)
    left = 1 - chance * (len(target.states) - len(classes))
    found[:, [target.index(own) for own in np.asarray(classes).tolist()]] = left * posterior
    return found


def _rows(net: Network, frame: pd.DataFrame, weights: Any) -> Rows:
    shown = (node.variable for node in net.nodes if not node.variable.hidden)
    return encode(frame, shown, weights=weights, unknown="gap")


def by_node(net: Network, rows: Rows) -> dict[str, float]:
    """Share the rows' log-likelihood out among the nodes, by the chain rule.

    A node gets log P(its value | all that the row shows of the nodes before it), which is its own
    distribution's wherever the row shows its parents.
    """
    found: dict[str, float] = {}
    for name in filter(rows.columns.__contains__, net.dag.topological_order()):
        node = net.node(name)
        try:
            whole = [node] * (rows.columns.keys() >= set(node.family))
            total = log_likelihood(whole, counted(whole, rows))
        except DataError:  # a value that its kind cannot have, such as a count of 2.5
            total = -np.inf
        lacking = np.zeros(rows.size, bool)
        for parent in node.parents:
            lacking |= rows.gaps(parent) if parent in rows.columns else True
        if (lacking := lacking & ~rows.gaps(name)).any():
            some = rows.take(lacking)
            before, after = (
                net.model.log_likelihoods(some.select(own)) for own in ([*found], [*found, name])
            )
            possible = before > -np.inf
            total += np.asarray(some.weights)[possible] @ (after[possible] - before[possible])
        found[name] = float(total)
    return found
