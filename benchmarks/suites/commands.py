"""Whole commands, start-up included, against the pyAgrum script that does the same job."""

import io
import json
import shutil
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import bayesgraph as bg
from benchmarks import inputs, peers
from benchmarks.harness import SCRATCH, clocked, rival, standard_bif, timed
from benchmarks.results import Result

START = "import csv, json, sys, pyagrum as gum\ngum.setNumberOfThreads({})\nEngine = gum.{}\n"
LOAD = "net = gum.loadBN(sys.argv[1])\n"
ENGINE = LOAD + "engine = Engine(net)\nengine.setEvidence(json.loads(sys.argv[2]))\n"
QUERY = ENGINE + "engine.addTarget(sys.argv[3])\nprint(engine.posterior(sys.argv[3]).tolist())"
MARGINALS = ENGINE + "print([engine.posterior(v).tolist() for v in sorted(net.nodes())])"
BEST = (  # with its binary join tree, it raises on most networks
    ENGINE.replace("(net)", "(net, 0, 0, False)") + "print(json.dumps(engine.mpe().todict(True)))"
)
CONVERT = LOAD + "gum.saveBN(net, sys.argv[2])"
FIT = (
    LOAD + "learner = gum.BNLearner(sys.argv[2], net)\nlearner.useSmoothingPrior(1)\n"
    "gum.saveBN(learner.learnParameters(net.dag()), sys.argv[3])"
)
LEARN = (
    "learner = gum.BNLearner(sys.argv[1])\n"
    "learner.useGreedyHillClimbing().useScoreBIC().useSmoothingPrior(1)\n"
    "gum.saveBN(learner.learnBN(), sys.argv[2])"
)
PREDICT = (
    LOAD + "engine = Engine(net)\nengine.addTarget(sys.argv[3])\n"
    "for row in csv.DictReader(open(sys.argv[2])):\n"
    "    engine.setEvidence({k: v for k, v in row.items() if v and k != sys.argv[3]})\n"
    "    print(*row.values(), *engine.posterior(sys.argv[3]).tolist(), sep=',')"
)


FOR_ONE, FOR_ALL = (
    ["LazyPropagation", "VariableElimination"],
    ["LazyPropagation", "ShaferShenoyInference"],
)


def python(*words):
    return subprocess.check_output([sys.executable, *map(str, words)])


def in_pyagrum(script, arguments, check, engines):
    timings = {}
    for (count, threads), engine in product(peers.THREADS.items(), engines or ["LazyPropagation"]):
        call = partial(python, "-c", START.format(count, engine) + script, *arguments)
        name = f"pyAgrum ({engine}, {threads})" if engines else f"pyAgrum ({threads})"
        timings[name] = rival(call, check, budget=0.3)
    return timings


def compare(job, case, ours, script, *arguments, target=None, check=None, engines=()):
    """`check` takes what the two sides print."""
    call = partial(python, "-m", "bayesgraph", *ours)
    theirs = in_pyagrum(script, arguments, check and partial(check, call()), engines)
    return Result(f"`bayesgraph {job}`", case, timed(call, budget=0.5), theirs, target)


def same_posteriors(ours, theirs):
    flat = [p for states in json.loads(ours).values() for p in states.values()]
    peers.close_to(flat)(np.hstack(json.loads(theirs)))


def same_predictions(ours, theirs):
    mine = pd.read_csv(io.BytesIO(ours)).select_dtypes("float").iloc[:, -2:]
    peers.close_to(mine)(pd.read_csv(io.BytesIO(theirs), header=None).iloc[:, -2:])


def queries(name):
    path = standard_bif(name)
    net = bg.load(path)
    given = inputs.leaf_evidence(net, 1)[0]
    target = net.dag.topological_order()[0]
    options = [f"--given={variable}={state}" for variable, state in given.items()] + ["--json"]
    found = (path, json.dumps(given))
    aim = 1 / 3 if name == "asia" else None
    one, every = ["query", path, target, *options], ["query", path, *options]
    query = partial(compare, "query", check=same_posteriors)
    yield query(name, one, QUERY, *found, target, target=aim, engines=FOR_ONE)
    yield query(f"{name}, every variable", every, MARGINALS, *found, engines=FOR_ALL)

    def as_probable(_, theirs):
        same = peers.close_to(net.most_probable(given=given).log_probability)
        same(net.log_probability(json.loads(theirs), given))

    if name != "munin":
        ours = ["most-probable", path, *options]
        yield compare("most-probable", name, ours, BEST, *found, check=as_probable)


def first_run():
    """Run a copy of the package that has no compiled kernel, and not even its bytecode."""
    site, path = Path(SCRATCH.name, "site"), standard_bif("asia")
    shutil.copytree(
        Path(bg.__file__).parent, site / "bayesgraph", ignore=lambda *_: ["__pycache__"]
    )
    ours = [sys.executable, "-m", "bayesgraph", "query", path, "lung", "--given=xray=yes"]
    start = partial(subprocess.check_output, [*ours, "--json"], cwd=site)
    seconds, printed = clocked(start)
    check = partial(same_posteriors, printed)
    theirs = in_pyagrum(QUERY, [path, '{"xray": "yes"}', "lung"], check, FOR_ONE)
    case = "asia, the first run after installing"
    return Result("`bayesgraph query`", case, seconds, theirs, 1 / 6)


def tables(rows):
    path, case = standard_bif("alarm"), f"alarm, {rows:,} rows"
    data, gappy, out = (Path(SCRATCH.name, name) for name in ("a.csv", "gaps.csv", "out.bif"))
    frame = bg.load(path).sample(rows, seed=0)
    frame.to_csv(data, index=False)
    some = frame.iloc[: rows // 10]
    some.mask(np.random.default_rng(0).random(some.shape) < 0.4).to_csv(gappy, index=False)
    aimed = partial(compare, target=1 / 1.5 if rows < 10_000 else None)
    yield aimed("fit", case, ["fit", path, data, "--prior=1", "-o", out], FIT, path, data, out)
    ours = ["learn", data, "--method=hill-climb", "--prior=1", "-o", out]
    yield aimed("learn", case, ours, LEARN, data, out)
    ours = ["predict", path, gappy, "LVFAILURE"]
    theirs, case = [PREDICT, path, gappy, "LVFAILURE"], f"alarm, {len(some):,} rows"
    yield aimed("predict", case, ours, *theirs, check=same_predictions, engines=FOR_ONE)


def run():
    yield first_run()
    for name in "asia", "alarm", "munin":
        yield from queries(name)
    for name in "alarm", "diabetes":
        path, out = standard_bif(name), Path(SCRATCH.name, "out.net")
        yield compare("convert", name, ["convert", path, out], CONVERT, path, out)
    for rows in 2000, 200_000:
        yield from tables(rows)
