"""Annealing finds narrower plans than the greedy rules, and changes no answer."""

import numpy as np
import pytest
from pytest import approx

import bayesgraph as bg
from bayesgraph.engine.opcodes import SIZE
from bayesgraph.engine.planning import planner
from bayesgraph.inference.discrete.case import Case
from tests.support.enumeration import posterior
from tests.support.hard_networks import certain_grid
from tests.support.networks import grid, random_network


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(planner, "_HARD", 0)
    monkeypatch.setattr(planner, "_MOVES_PER_ENTRY", 2.0)


def corner_by_rows(net, side):
    """Carry the joint of the latest variable of each column down the grid."""
    joint, columns = np.ones([1] * side), list(range(side))
    for i, j in np.ndindex(side, side):
        parents = [j] * (i > 0) + [j - 1] * (j > 0)
        after = [side if k == j else k for k in columns]
        joint = np.einsum(joint, columns, net.table(f"V{i}_{j}"), [*parents, side], after)
    return joint.reshape(-1, 2).sum(axis=0)


def test_a_grid_gets_a_plan_no_wider_than_its_side(monkeypatch):
    monkeypatch.setattr(planner, "_HARD", 1e4)
    monkeypatch.setattr(planner, "_MOVES_PER_ENTRY", 0.5)
    net = grid(14)
    expected = corner_by_rows(net, 14)
    assert net.query("V13_13").values == approx(expected, rel=1e-10)
    plan = Case.read(net.model, {"V13_13": "s0"}).prepare(whole=True).plan
    assert plan.steps[:, SIZE].max() <= 2**14
    with bg.settings(memory=2 * plan.memory):
        assert net.query("V13_13").values == approx(expected, rel=1e-10)


def test_a_grid_with_findings_takes_a_tenth_of_the_greedy_rules_work(monkeypatch):
    def work():
        net, given = certain_grid(30, 0.0, seed=3)
        return Case.read(net.model, given).lightest(whole=True).plan.all_work

    annealed = work()
    monkeypatch.setattr(planner, "_HARD", np.inf)
    assert annealed < work() / 10


@pytest.mark.usefixtures("always")
@pytest.mark.parametrize("seed", range(20))
def test_any_order_that_it_gives_is_whole(seed):
    net = random_network(seed, 9, zeros=0)
    first, second, *_, last = net.variables
    given = {last: net.states(last)[0]}
    expected = posterior(net, [second, first], given=given)
    assert net.query([second, first], given).values == approx(expected)
    assert net.marginals(given)[first].values == approx(expected.sum(axis=0))
