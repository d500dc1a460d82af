"""A query never asked before: a new target and up to 10 observed variables, planning included.

We meet each peer in turn, on a fresh copy of the network, and the two sides take turns on each
question. So neither runs in a loop that keeps its code and its tables in the processor's cache.
pyAgrum's time for a question is that of its faster engine. It keeps its engines from one question
to the next, which is quicker than making new ones.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pyagrum as gum
from pgmpy.inference import VariableElimination

import bayesgraph as bg
from benchmarks import inputs, peers
from benchmarks.harness import attempt, clocked
from benchmarks.results import Result, overall

JOB = "A new query"
QUESTIONS, PATIENCE = 40, 10


def questions(net, count, seed):
    rng = np.random.default_rng(seed)
    for case in inputs.cases(net, count, seed):
        target, *seen = rng.choice(net.variables, 1 + rng.integers(1, 11), replace=False).tolist()
        yield target, {name: case[name] for name in seen}


def ask_ours(net, target, given):
    return net.query(target, given).values


def ask_pyagrum(engine, target, given):
    engine.eraseAllTargets()
    engine.setEvidence(given)
    engine.addTarget(target)
    return engine.posterior(target).toarray()


def ask_pgmpy(engine, target, given):
    return engine.query([target], given, show_progress=False).values


def take_turns(sides, asked):
    """Return the seconds and the answers, each with a row a question and a column a side."""
    seconds, answers = (
        np.zeros((len(asked), len(sides))),
        np.empty((len(asked), len(sides)), object),
    )
    for row, question in enumerate(asked):
        for side in np.roll(range(len(sides)), row):
            seconds[row, side], answers[row, side] = clocked(partial(sides[side], *question))
        if seconds.sum(axis=0).max() > PATIENCE:
            raise TimeoutError
    return seconds, answers


def duel(name, *theirs):
    """Return a peer's timing. Its answer is our seconds and its own, a question each."""
    net = bg.load(inputs.bif_path(name))
    warm_up, asked = list(questions(net, 5, 1)), list(questions(net, QUESTIONS, 2))
    ours = partial(ask_ours, net)
    for question in warm_up:
        ours(*question)

    def measure():
        take_turns(theirs, warm_up[:1])
        seconds, answers = take_turns([ours, *theirs], asked)
        best = seconds[:, 1:].min(axis=1)
        return float(np.median(best)), (seconds[:, 0], best, answers)

    def check(found):
        for mine, *others in found[-1]:
            for other in others:
                peers.close_to(mine)(other)

    return attempt(measure, check)


def compare(name, job=JOB, target=4.0):
    """Return the result, and the ratio on each question against the hardest peer."""
    net, model = inputs.both(name)
    timings = {}
    for setting, _ in peers.pyagrum_settings():
        engines = gum.VariableElimination(model), gum.LazyPropagation(model)
        timings[setting] = duel(name, *(partial(ask_pyagrum, engine) for engine in engines))
    if name in inputs.THIRTEEN:
        timings["pgmpy"] = duel(name, partial(ask_pgmpy, VariableElimination(bg.to_pgmpy(net))))
    pairs = [timing.answer[:2] for timing in timings.values() if not timing.failure]
    ours, theirs = min(pairs, key=lambda pair: np.median(pair[1] / pair[0]))
    ratios = theirs / ours
    return Result(job, name, np.median(ours), timings, target, paired=np.median(ratios)), ratios


def warm_up():
    """Do enough work to load every kernel: a small job alone runs as plain Python."""
    net = bg.load(inputs.bif_path("munin"))
    for question in questions(net, 500, 0):
        net.query(*question)


def headline():
    warm_up()
    results, ratios = zip(*map(compare, inputs.THIRTEEN), strict=True)
    yield from results
    summary = overall(results, "A query never asked before: median over 13 standard networks", 8)
    note = "the times are geometric means of each network's median"
    yield replace(summary, case="median of all the questions", paired=np.median(ratios), note=note)


def run():
    for name in inputs.GENERATED:
        yield compare(name, f"{JOB}, other shapes", 2)[0]
