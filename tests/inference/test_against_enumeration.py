"""Exact queries equal enumeration, on random networks with zeros and every kind of evidence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesgraph as bg
from bayesgraph.data import encode
from bayesgraph.engine import assignments, run
from bayesgraph.engine.opcodes import RANK
from tests.support.enumeration import joint, posterior
from tests.support.networks import random_evidence, random_network


@pytest.fixture(params=["floats", "logs", "sliced"])
def cases(request, both_ways, monkeypatch):
    """Yield (network, generator) pairs, under each of the three ways that a plan can run."""
    if request.param == "logs":
        attempt = run.attempt

        def lose_the_range(*arguments):
            outcome, lost = attempt(*arguments)
            if not arguments[-1]:
                outcome.z[0], outcome.total[:] = np.nan, 0
            return outcome, lost or not arguments[-1]

        monkeypatch.setattr(run, "attempt", lose_the_range)
        monkeypatch.setattr(assignments, "attempt", lose_the_range)
    if request.param == "sliced":
        from bayesgraph.engine.planning import planner

        drawn = planner._drawn

        def cramped(factors, query, *rest):
            """Claim that a plan overflows memory until two variables have been sliced."""
            plan, found = drawn(factors, query, *rest)
            if not plan.length:
                return plan, found
            free = {
                v
                for own, step in zip(plan.scopes, plan.steps, strict=True)
                for v in own[: step[RANK]]
            }
            full = len(plan.sliced) < 2 and free.intersection(query.maximised or free)
            return plan._replace(memory=10**12) if full else plan, found

        monkeypatch.setattr(planner, "_drawn", cramped)
    count = 150 if both_ways == "compiled" else 6
    return [(random_network(seed), np.random.default_rng(seed)) for seed in range(count)]


def some(net, rng, most=3):
    return [str(name) for name in rng.choice(net.variables, rng.integers(1, most + 1), False)]


def test_query_and_marginals(cases):
    for net, rng in cases:
        evidence, targets = random_evidence(net, rng), some(net, rng)
        expected = posterior(net, targets, **evidence)
        if expected is None:
            with pytest.raises(bg.ImpossibleEvidenceError):
                net.query(targets, **evidence)
            with pytest.raises(bg.ImpossibleEvidenceError):
                net.marginals(**evidence)
            continue
        assert_allclose(net.query(targets, **evidence).values, expected, rtol=1e-11)
        for name, answer in net.marginals(**evidence).items():
            assert_allclose(answer.values, posterior(net, [name], **evidence), rtol=1e-11)


def test_probability(cases):
    for net, rng in cases:
        evidence, targets = random_evidence(net, rng), some(net, rng, 7)
        states = [rng.integers(len(net.states(name))) for name in targets]
        event = {name: net.states(name)[i] for name, i in zip(targets, states, strict=True)}
        expected = posterior(net, targets, **evidence)
        if expected is None:
            with pytest.raises(bg.ImpossibleEvidenceError):
                net.probability(event, **evidence)
            continue
        assert_allclose(net.probability(event, **evidence), expected[tuple(states)], rtol=1e-11)
        assert_allclose(np.exp(net.log_probability(event, **evidence)), expected[tuple(states)])


@pytest.mark.parametrize("marginal", [False, True])
def test_most_probable(cases, marginal):
    for net, rng in cases:
        evidence, targets = random_evidence(net, rng), some(net, rng) if marginal else None
        if not joint(net, **evidence).any():
            with pytest.raises(bg.ImpossibleEvidenceError):
                net.most_probable(targets, **evidence)
            continue
        best = net.most_probable(targets, **evidence)
        table = posterior(net, targets or net.variables, **evidence)
        assert_allclose(best.probability, table.max(), rtol=1e-11)
        assert_allclose(net.probability(best.assignment, **evidence), table.max(), rtol=1e-11)


def gappy_rows(net, rng, count):
    """Return possible rows: some columns full, some with gaps, and one missing."""
    table = joint(net)
    cells = np.unravel_index(rng.choice(table.size, count, p=table.ravel()), table.shape)
    frame = pd.DataFrame(
        {
            name: np.take(net.states(name), cell)
            for name, cell in zip(net.variables, cells, strict=True)
        }
    )
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.5], frame.shape[1]))
    return frame.iloc[:, 1:], [row.dropna().to_dict() for _, row in frame.iloc[:, 1:].iterrows()]


def test_rows_with_gaps(cases):
    for net, rng in cases[:25]:
        frame, findings = gappy_rows(net, rng, 6)
        target = some(net, rng)[0]
        others = [{k: v for k, v in given.items() if k != target} for given in findings]
        expected = [posterior(net, [target], given=given) for given in others]
        assert_allclose(net.predict_proba(frame, target), expected, rtol=1e-11)
        chances = [joint(net, given).sum() for given in findings]
        assert_allclose(np.exp(net.log_likelihood(frame, by_row=True)), chances, rtol=1e-11)
        for given, (_, row) in zip(findings, net.impute(frame).iterrows(), strict=True):
            best = posterior(net, list(frame), given=given).max()
            assert_allclose(net.probability(row, given), best, rtol=1e-11)


def test_expected_counts(cases):
    for net, rng in cases[:25]:
        frame, findings = gappy_rows(net, rng, 6)
        weights = rng.random(len(frame))
        rows = encode(frame, net.model.variables, weights=weights)
        _, found = net.model.expectation(rows, range(len(net)))
        for name, counts in zip(net, found, strict=True):
            family = [*net.parents(name), name]
            each = [posterior(net, family, given=given) for given in findings]
            assert_allclose(counts, np.tensordot(weights, each, 1), rtol=1e-11)
