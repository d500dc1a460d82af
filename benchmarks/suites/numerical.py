"""Questions with no closed form: curves, formulas, tails and the analyses of them."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import bayesgraph as bg
from benchmarks.harness import timed
from benchmarks.results import Result


def register(risks):
    """Each risk may occur, and then has a lognormal cost. The numbers are made up."""
    random, nodes = np.random.default_rng(0), {}
    for i in range(risks):
        nodes[f"R{i}"] = {"states": ["no", "yes"], "table": ["rest", random.uniform(0.02, 0.3)]}
        spread = {"median": random.uniform(20, 200), "error_factor": random.uniform(1.5, 4)}
        nodes[f"C{i}"] = {"lognormal": spread}
    total = " + ".join(f"R{i} * C{i}" for i in range(risks))
    return bg.Network(nodes | {"Total": {"formula": total}})


def run():
    bridge, risks, far = bg.example("bridge_cost"), register(20), {"Total": ">2000"}
    whole = load_breast_cancer(as_frame=True).data
    rows = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.15)
    graph = bg.learn_structure(rows)
    fitted, one = bg.fit(graph, rows), whole.iloc[0, ::10].to_dict()
    jobs = [
        ("next_test", "bridge_cost", lambda: bg.next_test(bridge, "Cost")),
        ("The chance of a far total", "20 risks", lambda: risks.probability(far)),
        ("A risk, given a far total", "20 risks", lambda: risks.query("R3", far)),
        ("fit with gaps", "breast cancer", lambda: bg.fit(graph, rows)),
        ("impute", "breast cancer", lambda: fitted.impute(rows)),
        ("marginals", "breast cancer", lambda: fitted.marginals(one)),
    ]
    for job, case, function in jobs:
        yield Result(job, case, timed(function))
