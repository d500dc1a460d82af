"""Memory is checked before it is taken, plans stay small, and long runs can be stopped."""

import _thread
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

import bayesgraph as bg
from bayesgraph.engine import plans, run
from bayesgraph.engine.opcodes import JOINT, SIZE
from bayesgraph.engine.planning import planner
from bayesgraph.inference.discrete import exact
from bayesgraph.inference.discrete.case import Case
from bayesgraph.inference.discrete.exact import plan_marginals
from tests.support.enumeration import posterior
from tests.support.networks import chain, grid, random_network, standard, star, with_random_tables


def marginals_plan(net, given=None):
    (part,) = plan_marginals(Case.read(net.model, given))
    return part.plan


def flat(answers):
    return np.concatenate([p.values for p in answers.values()])


def test_a_plan_over_the_budget_is_sliced_and_stays_exact():
    net, given = grid(12), {"V11_11": "s0", "V5_6": "s1"}
    whole, best = flat(net.marginals(given)), net.most_probable(given=given)
    with bg.settings(memory="400KB"):
        sliced = marginals_plan(net, given)
        assert sliced.slices > 1 and 8 * sliced.memory <= 400_000
        assert flat(net.marginals(given)) == approx(whole, rel=1e-10)
        assert net.most_probable(given=given).assignment == best.assignment


def test_marginal_map_survives_a_budget_that_its_sums_exceed():
    net, given = grid(12), {"V11_11": "s0"}
    joint = net.query(["V0_0", "V11_10"], given)
    with bg.settings(memory="20KB"):
        best = net.most_probable(["V0_0", "V11_10"], given)
    assert tuple(best.assignment.values()) == joint.most_likely
    assert best.probability == approx(joint.values.max())


@pytest.mark.parametrize(
    "ask",
    [
        lambda: grid(45).query("V44_44"),
        lambda: grid(70).marginals({"V69_69": "s0"}),
        lambda: grid(45).most_probable(),
        lambda: chain(40).query([f"V{i}" for i in range(40)]),
    ],
)
def test_a_hopeless_query_is_refused_with_its_size_and_takes_no_memory(ask):
    chain(3).most_probable()
    tracemalloc.start()
    with pytest.raises(bg.TooLargeError, match=r"\d [GTPE]B.*approximate"):
        ask()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


def test_unobserved_leaves_do_not_make_marginals_too_large():
    roots = [f"R{i}" for i in range(45)]
    parents = dict.fromkeys(roots, ()) | {a + b: [a, b] for a in roots for b in roots if a < b}
    net = with_random_tables(parents, dict.fromkeys(parents, 3), np.random.default_rng(0))
    found = net.marginals()
    for name in ["R0R1", "R17R30"]:
        tables = map(net.table, [*net.parents(name), name])
        assert found[name].values == approx(np.einsum("a,b,abc", *tables))
    assert found["R3"].values == approx(net.table("R3"))


@pytest.mark.parametrize("seed", range(10))
def test_heavy_parts_are_merged_and_write_each_posterior_once(seed, monkeypatch):
    monkeypatch.setattr(exact, "_HEAVY", 0)
    monkeypatch.setattr(exact, "PLANNING_WORK", -1e9)  # so that parts always seem to pay
    net = random_network(seed, 9, zeros=0)
    given = {net.variables[3]: net.states(net.variables[3])[0]}
    for name, found in net.marginals(given).items():
        assert found.values == approx(posterior(net, [name], given=given))


@pytest.mark.parametrize("make", [chain, star, lambda n: random_network(0, n, window=5)])
def test_plans_grow_in_proportion_at_bounded_width(make):
    small, large = marginals_plan(make(300)), marginals_plan(make(3000))
    assert large.work < 20 * small.work
    assert large.memory < 20 * small.memory


def test_a_grid_is_swept_at_its_true_width():
    assert marginals_plan(grid(18)).steps[:, SIZE].max() <= 2**20


def test_only_requisite_tables_are_used():
    prepared = Case.read(chain(500).model, {"V497": "s0"}).prepare((JOINT, 0, 1, 499), each=3)
    assert prepared.plan.work < 50


def test_the_plan_cache_is_bounded_and_blind_to_values(monkeypatch):
    monkeypatch.setattr(plans, "_MOST_PLANS", 5)
    net = chain(30)
    for name in net.variables:
        net.query(name)
    assert len(net.model.factors.plans._plans) == 5
    one = marginals_plan(net, {"V3": "s0", "V9": "s1"})
    assert marginals_plan(net, {"V9": "s2", "V3": "s1"}) is one


def test_a_refusal_is_remembered_until_a_limit_changes(monkeypatch):
    net = grid(12)
    with bg.settings(seconds=1e-6):
        with pytest.raises(bg.TooLargeError) as first:
            net.query("V11_11")
        with monkeypatch.context() as patch, pytest.raises(bg.TooLargeError) as again:
            patch.delattr(planner, "make_plan")
            net.query("V11_11")
    assert str(again.value) == str(first.value)
    assert net.query("V11_11").states == ("s0", "s1")


def test_eight_threads_get_the_serial_answers():
    net = standard("insurance")
    cases = [row.iloc[i % 20 :: 6].to_dict() for i, row in net.sample(300, seed=0).iterrows()]
    serial = [net.marginals(given) for given in cases]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bg.Network.from_nodes(net.nodes).marginals, cases)) == serial


def test_ctrl_c_stops_a_long_run_between_steps(monkeypatch):
    net, given = grid(21), {"V20_20": "s0"}
    steps = len(marginals_plan(net, given).steps)
    controls, watch = [], run._watch

    def interrupted(call, plan, control):
        controls.append(control)
        threading.Timer(0.01, _thread.interrupt_main).start()
        return watch(call, plan, control)

    chain(3).marginals()
    monkeypatch.setattr(run, "_watch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        net.marginals(given)
    assert controls[0][1] < steps - 1
