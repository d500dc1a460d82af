"""Gates and ranked nodes, which are chains of running totals when they are wide."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesgraph as bg
from bayesgraph.nodes.totals import Chain, Tally
from tests.support.enumeration import joint, posterior

STATES, LEVELS = ["ok", "failed"], ["low", "medium", "high"]


def vote(at_least, chances, states=STATES):
    nodes = {f"P{i}": {"states": STATES, "table": [1 - p, p]} for i, p in enumerate(chances)}
    gate = {"at_least": at_least, "active": "failed"}
    return bg.Network(nodes | {"Top": {"states": states, "parents": [*nodes][::-1], "gate": gate}})


def ratings(sizes, **ranked):
    rng = np.random.default_rng(0)
    nodes = {
        f"P{i}": {"states": list("abcde")[:size], "table": rng.dirichlet([2] * size)}
        for i, size in enumerate(sizes)
    }
    return bg.Network(nodes | {"Top": {"states": LEVELS, "parents": [*nodes], "ranked": ranked}})


def shares(centres, sd):
    at = np.asarray(centres)[..., None]
    return np.diff(stats.truncnorm(-at / sd, (1 - at) / sd, at, sd).cdf(np.arange(4) / 3))


@pytest.mark.parametrize("needed", [1, 12, 100, 200])
def test_a_vote_over_200_parts_is_the_binomial_tail_and_a_small_file(needed, tmp_path):
    net = vote(needed, [0.05] * 200)
    assert_allclose(net.query("Top")["failed"], stats.binom.sf(needed - 1, 200, 0.05), rtol=1e-10)
    if needed == 12:
        bg.save(net, path := tmp_path / "vote.yaml")
        assert path.stat().st_size < 60_000 and bg.load(path) == net
        best = net.most_probable(given={"Top": "failed"}).assignment
        assert list(best.values()).count("failed") == 12


@pytest.mark.parametrize("states", [STATES, STATES[::-1]])
@pytest.mark.parametrize(("at_least", "needed"), [("any", 1), (3, 3), (6, 6), ("all", 7)])
def test_a_wide_gate_counts(at_least, needed, states):
    net = vote(at_least, np.linspace(0.1, 0.8, 7), states)
    failed = np.indices([2] * 7).sum(axis=0) >= needed
    assert net.model.chains and (net.table("Top")[..., states.index("failed")] == failed).all()
    for state in states:
        assert_allclose(
            net.query("P2", {"Top": state}).values, posterior(net, ["P2"], given={"Top": state})
        )


@pytest.fixture(params=["gate", "ranked"])
def wide(request):
    if request.param == "gate":
        return vote(3, np.linspace(0.1, 0.8, 7)), {"Top": "failed"}
    weights = {f"P{i}": 1 + i % 2 for i in range(7)}
    return ratings([3, 2, 3, 3, 3, 3, 3], weights=weights, sd=0.1), {"Top": "high"}


def test_a_chain_works_in_every_verb(wide):
    net, given = wide
    truth, first = posterior(net, ["P1"], given=given), net.states("P1")[0]
    assert net.model.chains
    assert_allclose(net.marginals(given)["P1"].values, truth)
    assert_allclose(bg.steps(net, "P1", given).answer.values, truth)
    assert_allclose(net.predict_proba({"Top": [given["Top"]]}, "P1"), [truth])
    full = joint(net, given)
    best = np.sort(full.ravel())[::-1][:4] / full.sum()
    assert_allclose([own.probability for own in net.most_probable(given=given, top=4)], best)
    assert (net.sample(9000, given, seed=0)["P1"] == first).mean() == pytest.approx(
        truth[0], abs=0.02
    )
    for options in {"seed": 0, "samples": 30_000}, {"method": "loopy"}:
        assert_allclose(net.approximate("P1", given, **options)["P1"].values, truth, atol=0.03)

    plain = net.with_node("Top", table=net.table("Top"))
    slopes = [bg.sensitivity(own, given, every=True) for own in (net, plain)]
    assert_allclose(*(own.query("variable == 'P1'")["derivative"] for own in slopes))
    data = net.sample(300, seed=0)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.3)
    assert_allclose(net.log_likelihood(data), plain.log_likelihood(data))
    fitted = bg.fit(net, data, tol=1e-9), bg.fit(plain, data, tol=1e-9, fixed="Top")
    assert_allclose(*(own.table("P1") for own in fitted), atol=1e-4)


def test_a_counterfactual_runs_a_wide_gate_again():
    net = vote(2, [0.1] * 30)
    given = {"Top": "failed", "P0": "failed"}
    found = bg.counterfactual(net, "Top", do={"P0": "ok"}, given=given)
    assert_allclose(found["failed"], stats.binom.sf(1, 29, 0.1) / stats.binom.sf(0, 29, 0.1))


@pytest.mark.parametrize(("at_least", "chance"), [("any", 1 - 0.7**40), ("all", 0.3**40)])
def test_xdsl_holds_a_wide_gate_as_a_noisy_node(at_least, chance, tmp_path):
    bg.save(net := vote(at_least, [0.3] * 40), tmp_path / "tree.xdsl")
    assert_allclose(bg.load(tmp_path / "tree.xdsl").query("Top")["failed"], chance)
    with pytest.raises(bg.TooLargeError, match="above all Top"):
        bg.save(net, tmp_path / "tree.bif")


@pytest.mark.parametrize("function", ["mean", "min", "max"])
def test_a_ranked_node_is_a_truncated_normal_about_its_function(function):
    sizes, weights = [3, 2, 5, 4, 2], np.array([2.5, 1, 0.3, 2.5, 0])
    named = {f"P{i}": weight for i, weight in enumerate(weights)}
    net = ratings(sizes, weights=named, sd=0.2, function=function, reversed=["P2"])
    x = (np.array(list(product(*map(range, sizes)))) + 0.5) / sizes
    x[:, 2] = 1 - x[:, 2]
    x, weights = x[:, :4], weights[:4]
    each = (weights * x + x.sum(axis=1, keepdims=True) - x) / (weights + 3)
    centres = {"mean": x @ weights / weights.sum(), "min": each.min(1), "max": each.max(1)}
    assert_allclose(net.table("Top").reshape(-1, 3), shares(centres[function], 0.2), rtol=1e-9)
    assert_allclose(net.query("Top").values, posterior(net, ["Top"]))


def test_a_ranked_node_may_mix_its_least_parent_with_its_greatest(tmp_path):
    sizes, named = [3, 2, 5, 4], {"P0": 1, "P1": 1, "P2": 1, "P3": 0}
    net = ratings(sizes, weights=named, sd=0.2, function={"min": 3, "max": 1})
    x = ((np.array(list(product(*map(range, sizes)))) + 0.5) / sizes)[:, :3]
    centres = (3 * x.min(axis=1) + x.max(axis=1)) / 4
    assert_allclose(net.table("Top").reshape(-1, 3), shares(centres, 0.2), rtol=1e-9)
    assert_allclose(net.query("Top").values, posterior(net, ["Top"]))
    bg.save(net, tmp_path / "mix.yaml")
    assert bg.load(tmp_path / "mix.yaml") == net
    released = bg.load(Path(__file__).parents[1] / "formats/released/mix_1.yaml")
    assert_allclose(released.table("Top")[0, 2], shares(np.array([1 / 3]), 0.2)[0])


def test_forty_ratings_are_a_convolution():
    net = ratings([3] * 40, sd=0.05)
    counts = np.ones(1)
    for i in range(40):
        counts = np.convolve(counts, net.table(f"P{i}"))
    assert_allclose(net.query("Top").values, counts @ shares((np.arange(81) / 40 + 0.5) / 3, 0.05))


def test_very_many_totals_are_followed_by_their_remainders():
    weights = np.random.default_rng(0).integers(20, 99, 25)
    net = ratings([3] * 25, weights={f"P{i}": w / 100 for i, w in enumerate(weights)}, sd=0.05)
    counts = np.ones(1)
    for i, weight in enumerate(weights):
        counts = np.convolve(
            counts, np.kron(net.table(f"P{i}"), np.eye(weight)[0])[: 2 * weight + 1]
        )
    rows = shares((np.arange(len(counts)) / weights.sum() + 0.5) / 3, 0.05)
    assert_allclose(net.query("Top").values, counts @ rows, rtol=1e-9)
    case = {f"P{i}": "abc"[i % 3] for i in range(25)} | {"Top": "high"}
    chance = rows[weights @ (np.arange(25) % 3), 2] * np.prod(
        [net.table(f"P{i}")[i % 3] for i in range(25)]
    )
    assert_allclose(net.probability(case), chance, rtol=1e-9)
    assert_allclose(
        bg.steps(net, case).terms[-1].value, rows[weights @ (np.arange(25) % 3), 2], rtol=1e-9
    )
    with pytest.raises(bg.BayesGraphError, match="cannot follow the many totals of Top"):
        net.approximate(method="loopy")


def test_a_rating_keeps_its_far_tail_and_splits_a_tie():
    assert_allclose(ratings([3], sd=0.02).table("Top")[0, 2], stats.norm.sf(25), rtol=1e-9)
    assert ratings([3, 3], sd=0).table("Top")[0, 1].tolist() == [0.5, 0.5, 0]


def test_totals_that_differ_by_rounding_or_by_nothing_that_matters_share_a_state():
    tally = Tally.of_sum(
        [[0, 0.1], [0, 0.2], [0, 0.3], [0, 5]], lambda x: np.eye(2)[1 * (x == 0.3)]
    )
    chain = Chain(tally, range(4), "X")
    assert np.argwhere(chain.table()[..., 1]).tolist() == [[0, 0, 1, 0], [1, 1, 0, 0]]
    assert list(map(len, chain.moves)) == [1, 2, 3, 2]


def test_parameters_may_stand_in_both_and_edits_keep_them():
    net = bg.load(Path(__file__).parents[1] / "formats" / "released" / "gates_1.yaml")
    assert_allclose(net.query("Trip")["yes"], 3 * 0.1**2 * 0.9 + 0.1**3)
    assert_allclose(net.with_parameters(votes=3).query("Trip")["yes"], 0.1**3)
    assert_allclose(net.table("Quality")[0, 0], shares((2 / 6 + 5 / 6) / 3, 0.15))
    edited = net.renamed({"Staff": "Crew"}, states={"Trip": {"yes": "tripped"}})
    moved = edited.with_parameters(votes=1, weight=1)
    assert_allclose(moved.query("Trip")["tripped"], 1 - 0.9**3)
    assert_allclose(moved.table("Quality")[0, 0], shares(0.5, 0.15))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gate": {"at_least": 4, "active": "failed"}}, "at least 4 of its 3 inputs"),
        ({"gate": {"at_least": 0, "active": "failed"}}, "between 1 and their number"),
        ({"gate": {"at_least": 1.5, "active": "failed"}}, "a whole number, any or all"),
        ({"gate": {"at_least": "anny", "active": "failed"}}, "Did you mean 'any'"),
        ({"gate": {"at_least": 1}}, "needs `at_least` and `active`"),
        ({"gate": "or"}, "must be a mapping"),
        (
            {"states": ["up", "down"], "gate": {"at_least": 1, "active": "down"}},
            "inputs: {P0: failed}",
        ),
        ({"states": LEVELS, "gate": {"at_least": 1, "active": "low"}}, "a gate needs 2"),
        ({"ranked": {"weights": {"P0": 1}, "sd": 0.1}}, "leaves out P2, P1"),
        ({"ranked": {"weights": {"P0": -1, "P1": 1, "P2": 1}, "sd": 0.1}}, "under `reversed`"),
        ({"ranked": {"sd": -1}}, "the sd -1"),
        ({"ranked": {"function": "min"}}, "needs `sd`"),
        ({"ranked": {"sd": 0.1, "function": "median"}}, "mean, min or max"),
        ({"ranked": {"sd": 0.1, "function": {"min": 0}}}, "not both 0"),
        ({"ranked": {"sd": 0.1, "function": {"min": 1, "mean": 1}}}, "mean"),
        ({"ranked": {"sd": 0.1, "reversed": "P9"}}, "no parent 'P9'"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(bg.ModelError, match=message):
        vote(1, [0.1] * 3).with_node("Top", **keys)
