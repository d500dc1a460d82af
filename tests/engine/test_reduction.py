"""Answers on a network that its zeros have reduced, against enumeration and the plain engine."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesgraph as bg
from bayesgraph.inference.discrete.case import Case
from tests.support.enumeration import joint, posterior
from tests.support.hard_networks import certain_grid, parity_code, pedigree
from tests.support.networks import random_evidence, random_network
from tests.support.noisy import noisy_network


@pytest.fixture
def always(monkeypatch):
    def reduced(case, results=(), **options):
        return case.on(case.reduced(), results, options)

    monkeypatch.setattr(Case, "lightest", reduced)


def small(seed):
    if seed % 4 == 3:
        return certain_grid(3, 0.7, seed)[0]
    return random_network(seed, 8, states=(1, 3), zeros=(0.3, 0.6, 0.9)[seed % 4])


def test_every_answer_equals_enumeration(always):
    possible = 0
    for seed in range(160):
        net, rng = small(seed), np.random.default_rng(seed)
        evidence = random_evidence(net, rng)
        table, pair = joint(net, **evidence), list(rng.choice(net.variables, 2, replace=False))
        if not table.any():
            with pytest.raises(bg.ImpossibleEvidenceError):
                net.query(pair[0], **evidence)
            continue
        possible += 1
        for name, found in net.marginals(**evidence).items():
            assert_allclose(found.values, posterior(net, [name], **evidence), atol=1e-13)
        truth = posterior(net, pair, **evidence)
        assert_allclose(net.query(pair, **evidence).values, truth, atol=1e-13)
        assert net.most_probable(pair, **evidence).probability == pytest.approx(truth.max())
        best = [own.probability for own in net.most_probable(top=3, **evidence)]
        assert_allclose(best, np.sort(table[table > 0])[::-1][:3] / table.sum())
        event = {name: net.states(name)[0] for name in pair}
        assert net.probability(event, **evidence) == pytest.approx(truth[0, 0], abs=1e-13)
    assert possible > 50


@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_posterior(always, seed):
    net, given = certain_grid(4, 0.5, seed, observed=0.2)
    drawn, table = net.sample(20_000, given=given, seed=0), joint(net, given=given)
    cells = tuple(drawn[name].cat.codes for name in net.variables)
    assert table[cells].all()
    for name in net.variables:
        assert abs((drawn[name] == "1").mean() - posterior(net, [name], given=given)[1]) < 0.015


def test_measured_leaves_and_noisy_nodes_keep_their_meaning(request):
    cases = [(bg.example("basketball"), {"Height": 190})]
    for seed in range(6):
        net = noisy_network(3 + 2 * seed, seed)
        cases.append((net, net.sample(1, seed=0).iloc[0, -2:].to_dict()))
    plain = [net.marginals(given) for net, given in cases]
    request.getfixturevalue("always")
    for (net, given), truths in zip(cases, plain, strict=True):
        for name, found in net.marginals(given).items():
            key = "values" if net.states(name) else "weights"
            assert_allclose(getattr(found, key), getattr(truths[name], key), atol=1e-13)


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        (lambda: certain_grid(40, 0.9), lambda: certain_grid(12, 0.75)),
        (lambda: parity_code(256), lambda: parity_code(24)),
        (lambda: pedigree(40, 8, typed=0.9), lambda: pedigree(9, 2)),
    ],
    ids=["grid", "code", "pedigree"],
)
def test_a_network_too_wide_for_one_plan_is_answered_by_its_zeros(wide, narrow, request):
    net, given = wide()
    with pytest.raises(bg.TooLargeError):
        Case.read(net.model, given).prepare(whole=True)
    every, whole = net.marginals(given), net.log_probability(given)
    name = min(net.variables, key=lambda name: every[name].values.max())
    state = every[name].most_likely
    assert np.exp(net.log_probability(given | {name: state}) - whole) == pytest.approx(
        every[name][state]
    )
    net, given = narrow()
    truth = net.log_probability(given)
    request.getfixturevalue("always")
    assert net.log_probability(given) == pytest.approx(truth)
