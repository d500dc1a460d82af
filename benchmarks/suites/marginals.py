"""All marginals and the most probable assignment, with a quarter of the leaves observed."""

import json
import sys
from dataclasses import replace
from functools import partial
from itertools import cycle
from math import inf
from subprocess import check_output

import numpy as np
import pyagrum as gum

import bayesgraph as bg
from benchmarks import inputs, peers
from benchmarks.harness import clock, rival, timed
from benchmarks.results import Result, overall

ENGINES = "LazyPropagation", "ShaferShenoyInference"
LARGE = """import json, sys, time
import bayesgraph as bg
from benchmarks.harness import peak_memory
bg.load(sys.argv[1]).marginals(json.loads(sys.argv[2]))
net, start = bg.load(sys.argv[1]), time.perf_counter()
net.marginals(json.loads(sys.argv[2]))
print(time.perf_counter() - start, peak_memory())
"""


def posteriors(engine, names, given):
    engine.updateEvidence(given)
    engine.makeInference()
    return [engine.posterior(name) for name in names]


def same_marginals(net, given):
    check = peers.close_to(np.concatenate([p.values for p in net.marginals(given).values()]))
    return lambda theirs: check(np.concatenate([p.toarray() for p in theirs]))


def new_values(name, job="All marginals, new values", target=8):
    """Each side keeps what it has planned, and is given new values of the same variables."""
    net, model = inputs.both(name)
    evidence, timings = inputs.leaf_evidence(net, 20), {}
    check = same_marginals(net, evidence[0])
    for setting, make in peers.pyagrum_settings(*ENGINES):
        ask, values = partial(posteriors, make(model), net.variables), cycle(evidence)
        timings[setting] = rival(lambda ask=ask, values=values: ask(next(values)), check, once=inf)
    values = cycle(evidence)
    return Result(job, name, timed(lambda: net.marginals(next(values))), timings, target)


def first_call(name):
    """We have a fresh copy of the network, with no plan yet, and pyAgrum makes a new engine."""
    net, model = inputs.both(name)
    given = inputs.leaf_evidence(net, 20)[0]
    check = same_marginals(net, given)
    copies = [bg.Network.from_nodes(net.nodes) for _ in range(3)]
    ours = np.median([clock(partial(copy.marginals, given)) for copy in copies])
    timings = peers.pyagrum(
        lambda make: posteriors(make(model), net.variables, given), check, ENGINES, once=0.5
    )
    return Result("All marginals, first call", name, ours, timings)


def most_probable(name):
    """pyAgrum's default engine mostly raises. It answers without its binary join tree."""
    net, model = inputs.both(name)
    evidence, timings = inputs.leaf_evidence(net, 20), {}
    same = peers.close_to(net.most_probable(given=evidence[0]).log_probability)

    def check(best):
        same(net.log_probability(best.todict(withLabels=True), evidence[0]))

    def ask(options, values):
        engine = gum.LazyPropagation(model, *options)
        engine.setEvidence(next(values))
        return engine.mpe()

    for setting, _ in peers.pyagrum_settings():
        for tree, options in {"default engine": (), "no binary join tree": (0, 0, False)}.items():
            call = partial(ask, options, cycle(evidence))
            timings[setting.replace("(", f"({tree}, ")] = rival(call, check, once=0.5)
    values = cycle(evidence)
    ours = timed(lambda: net.most_probable(given=next(values)))
    return Result("Most probable assignment", name, ours, timings, 5)


def large(name):
    given = inputs.leaf_evidence(bg.load(inputs.bif_path(name)), 1)[0]
    command = [sys.executable, "-c", LARGE, inputs.bif_path(name), json.dumps(given)]
    seconds, peak = map(float, check_output(command).split())
    note, title = f"{peak / 1e6:.0f} MB at peak", f"All marginals of {name}, first call"
    return Result("All marginals in under 2 GB", name, seconds, note=note, title=title)


def over_thirteen(job, title, target, note=""):
    results = list(map(job, inputs.THIRTEEN))
    return [*results, replace(overall(results, title, target), note=note)]


def headline():
    munin = inputs.both("munin")[0]  # large enough to load the kernels
    munin.marginals(), munin.most_probable()
    yield from over_thirteen(new_values, "All marginals, over the same networks", 25)


def run():
    yield from over_thirteen(first_call, "All marginals, first call, over the 13 networks", 2)
    title = "The most probable assignment, over the 13 networks"
    yield from over_thirteen(most_probable, title, 5, "pyAgrum mostly without its binary join tree")
    for name in inputs.GENERATED:
        yield new_values(name, "All marginals, other shapes", 2)
    yield from map(large, ["link", "munin1"])
