"""Compile every kernel ahead of time, by running a small job of each sort."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
import numpy as np

import bayesgraph as bg
from bayesgraph.cli.options import command
from bayesgraph.runtime.jit import compiled_at_once
from bayesgraph.runtime.processes import map_tasks
from bayesgraph.runtime.settings import limits

_TWO = ["no", "yes"]


def _grid(side: int, evenness: float) -> Any:
    rows = np.random.default_rng(0).dirichlet([evenness] * 4, (4, 4))
    grid: dict[str, Any] = {f"{i},{j}": {"table": rows[0, 0]} for i, j in np.ndindex(side, side)}
    for i, j in np.ndindex(side - 1, side - 1):
        grid[f"{i + 1},{j + 1}"] = {"parents": [f"{i},{j + 1}", f"{i + 1},{j}"], "table": rows}
    return bg.Network({name: own | {"states": range(4)} for name, own in grid.items()})


def _questions() -> None:
    net, given = bg.example("asia"), {"xray": "yes"}
    net.most_probable(given=given)
    net.sample(10, given=given, seed=0)
    net.approximate(given=given, samples=1000, seed=0)
    net.approximate(given=given, method="loopy")
    _grid(10, 0.05).most_probable()
    with bg.settings(seconds=0.1), suppress(bg.TooLargeError):
        _grid(14, 1.0).query("13,13")
    bg.sensitivity(net, {"lung": "yes"}, given=given)


def _experts() -> None:
    causes: dict[str, Any] = {f"C{i}": {"states": _TWO, "table": [0.9, 0.1]} for i in range(20)}
    chances = {"active": "yes", "causes": {name: {"yes": 0.5} for name in causes}}
    noisy = {"states": _TWO, "parents": list(causes), "noisy_or": chances}
    bg.Network(causes | {"E": noisy}).most_probable(given={"E": "yes"})
    rare = {"states": _TWO, "table": [1 - 1e-12, 1e-12]}
    both = {"states": _TWO, "parents": ["A", "B"], "gate": {"at_least": "all", "active": "yes"}}
    top = {"states": _TWO, "parents": ["G", "C0"], "gate": {"at_least": "any", "active": "yes"}}
    tree = bg.Network({"A": rare, "B": rare, "C0": causes["C0"], "G": both, "T": top})
    bg.importance(tree, {"T": "yes"})


def _searches(rows: Any) -> None:
    for method in "tabu", "boss", "pc":
        bg.learn_structure(rows, method=method)
    gappy = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    bg.fit(bg.learn_structure(gappy), gappy, max_iter=2).impute(gappy[:20])


def _labels() -> None:
    _searches(bg.example("asia").sample(200, seed=0).iloc[:, 2:6])


def _measurements() -> None:
    rows = bg.example("clinic").sample(100, seed=0)
    _searches(rows[["Sex", "Age", "Pressure", "Ill"]])
    _searches(rows[["Age", "Pressure"]])
    steps = {f"X{i}": {"mean": 0, "slopes": {f"X{i - 1}": 1} if i else {}} for i in range(300)}
    walk = bg.Network({name: {"gaussian": own | {"sd": 1}} for name, own in steps.items()})
    walk.sample(10, given={"X299": 1}, seed=0)
    bg.fit("Class -> Age", rows, hidden={"Class": 2}, max_iter=2)


def _classifiers() -> None:
    from scipy import sparse

    from bayesgraph import companion

    random = np.random.default_rng(0)
    x, y = random.normal(size=(200, 3)), random.integers(2, size=200)
    models = bg.GaussianNB(), bg.NetworkClassifier(), companion.DecisionTree()
    for model in *models, companion.Perceptron(), companion.LogisticRegression(solver="sgd"):
        model.fit(x, y).predict(x)
    companion.DecisionTree().fit(x, y).predict(np.where(x > 1, np.nan, x))
    counts = sparse.csr_array(([1.0] * 400, [1, 0] * 200, range(0, 401, 2)))
    for words in bg.MultinomialNB(), bg.BernoulliNB():
        words.fit(counts, y).predict(counts)


def _over_time() -> None:
    for net in bg.example("machine_wear"), bg.kalman_filter(1, 1, 1, 1):
        net.most_probable(rows := net.sample(5, seed=0).iloc[:, -1:])
        net.smooth(rows)


JOBS = _questions, _labels, _measurements, _classifiers, _experts, _over_time


def _run(job: Callable[[], None]) -> None:
    with compiled_at_once(), warnings.catch_warnings(action="ignore"):
        job()


@command
def compile() -> None:
    """Compile the fast code now, so that no later job waits for it.

    Run it once after installing, as when building a container.

    Examples:
      bayesgraph compile
    """
    map_tasks(_run, JOBS, "Compiling", min(limits.threads, 2))
    click.echo("Everything is compiled")
