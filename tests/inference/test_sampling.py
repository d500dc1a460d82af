import numpy as np
import pytest
from scipy.stats import binom, kstest

import bayesgraph as bg
from bayesgraph.engine.assignments import draw
from bayesgraph.engine.kernels import forward_sampling
from bayesgraph.inference.discrete.case import Case
from bayesgraph.runtime.jit import Kernel
from tests.support.enumeration import joint
from tests.support.networks import chain, grid, random_evidence, random_network
from tests.support.noisy import noisy_network


def assert_drawn_from(frame, table):
    """Every cell of the joint is within its binomial range, so a zero is never drawn."""
    cells = np.ravel_multi_index([frame[name].cat.codes for name in frame], table.shape)
    counts = np.bincount(cells, minlength=table.size)
    low, high = binom.interval(1 - 1e-9, len(frame), (table / table.sum()).ravel())
    assert ((low <= counts) & (counts <= high)).all()


@pytest.mark.parametrize("seed", range(40))
def test_rows_follow_the_joint_posterior_under_every_kind_of_evidence(seed):
    net = random_network(seed, nodes=5)
    evidence = random_evidence(net, np.random.default_rng(seed)) if seed % 4 else {}
    table = joint(net, **evidence)
    if table.any():
        assert_drawn_from(net.sample(30_000, **evidence, seed=seed), table)
    else:
        with pytest.raises(bg.ImpossibleEvidenceError):
            net.sample(10, **evidence)


@pytest.mark.parametrize(
    "evidence", [{}, {"given": {"Y": "off"}}, {"given": {"Z": "b"}}, {"do": {"Y": "high"}}]
)
def test_a_noisy_chain_is_sampled_like_its_full_table(evidence):
    net = noisy_network(causes=5)
    assert net.model.chains
    assert_drawn_from(net.sample(50_000, **evidence, seed=1), joint(net, **evidence))


def test_a_sliced_plan_is_sampled_exactly():
    net, given = grid(3, states=2), {"V2_2": "s1"}
    with bg.settings(memory=200):
        evidence = Case.read(net.model, given)
        prepared = evidence.prepare(whole=True, keep=True)
        assert prepared.plan.sliced
        drawn = draw(*prepared, 40_000, np.random.default_rng(0))
    exact = net.marginals(given)
    for v, states in drawn.items():
        assert states.mean() == pytest.approx(exact[net.variables[v]]["s1"], abs=0.012)


@pytest.mark.parametrize("given", [None, {"V3": "s0"}])
def test_a_seed_gives_the_same_rows_on_any_number_of_threads(given):
    net = chain(6)
    with bg.settings(threads=1):
        serial = net.sample(50_000, given, seed=7)
    with bg.settings(threads=3):
        assert net.sample(50_000, given, seed=7).equals(serial)
    assert not net.sample(50_000, given, seed=8).equals(serial)


@pytest.mark.filterwarnings("error")
def test_a_seed_gives_the_same_rows_compiled_and_uncompiled(monkeypatch):
    net, frames = random_network(3, zeros=0), []
    for way in ("compiled", "python"):
        monkeypatch.setattr(Kernel, "sized", lambda kernel, work, way=way: getattr(kernel, way))
        frames.append(net.sample(300, {"V2": "s0"}, seed=5))
    assert frames[0].equals(frames[1])


def test_the_generator_is_splitmix64():
    with np.errstate(over="ignore"):
        assert forward_sampling._mix(forward_sampling._GOLDEN) == 0xE220A8397B1DCDAF


def test_rounding_leaves_no_room_for_an_impossible_last_state(both_ways):
    net = bg.Network({"X": {"states": list("abcdefghijkl"), "table": [0] + [0.1] * 10 + [0]}})
    factors, bounds = net.model.factors, net.model.factors.theta.copy()
    cumulate = forward_sampling.cumulate.sized(1)
    cumulate(net.model.order, factors.cpts, factors.where, factors.card, bounds)
    assert bounds.view(np.int64)[[1, -2, -1]].tolist() == [0, 2**53, 2**53]


@pytest.mark.parametrize("states", [126, 127, 128, 129, 300])
def test_columns_keep_the_declared_states_however_many(states):
    labels = [f"s{i}" for i in range(states)][::-1]
    net = bg.Network({"X": {"states": labels, "table": np.eye(states)[-1]}})
    for given in (None, {"X": labels[-2:]}):
        column = net.sample(5, given)["X"]
        assert list(column.cat.categories) == labels
        assert column.tolist() == ["s0"] * 5


def test_a_gaussian_leaf_follows_its_mixture_and_a_measured_one_is_constant():
    net, given = bg.example("basketball"), {"Height": 185}
    frame = net.sample(5000, given, seed=0)
    assert (frame["Height"] == 185).all()
    assert kstest(frame["Marks"], np.vectorize(net.query("Marks", given).cdf)).pvalue > 1e-3
    plays = net.query("Basketball", given)["yes"]
    assert (frame["Basketball"] == "yes").mean() == pytest.approx(plays, abs=0.03)


def test_no_rows_still_give_every_column():
    net = bg.example("basketball")
    assert net.sample(0).shape == net.sample(0, {"Height": 180}).shape == (0, 3)


def test_a_long_chain_needs_no_recursion():
    assert chain(3000).sample(10, {"V2999": "s1"}, seed=0).shape == (10, 3000)


@pytest.mark.parametrize("count", [10**10, 1e300])
def test_too_many_rows_are_refused_before_memory_is_taken(count):
    with pytest.raises(bg.TooLargeError, match="at a time"):
        bg.example("asia").sample(count)


@pytest.mark.parametrize("options", [{"count": -1}, {"count": 2.5}, {"count": 1, "seed": "x"}])
def test_a_bad_count_or_seed_is_named(options):
    with pytest.raises(bg.BayesGraphError, match=f"{list(options)[-1]} must be"):
        bg.example("asia").sample(**options)
