import json

import numpy as np
import pandas as pd
import pytest

import bayesgraph as bg
from tests.support.enumeration import joint
from tests.support.networks import random_network, star


def with_gaps(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def enumerated_round(net, data, prior):
    """Return the log-likelihood, and the tables after one round of EM."""
    tables = [joint(net, dict(row.dropna())) for _, row in data.iterrows()]
    expected, after = sum(table / table.sum() for table in tables), {}
    for name in net.variables:
        axes = [net.variables.index(n) for n in (*net.parents(name), name)]
        counts = np.einsum(expected, range(expected.ndim), axes) + prior
        after[name] = counts / counts.sum(axis=-1, keepdims=True)
    return sum(np.log(table.sum()) for table in tables), after


def never_falls(objective):
    return (np.diff(objective) >= -1e-11 * np.abs(objective[1:])).all()


@pytest.mark.parametrize("hidden", [[], ["V1"]])
@pytest.mark.parametrize("seed", range(4))
def test_one_round_equals_enumeration(seed, hidden):
    net, prior = random_network(seed, nodes=5, states=(2, 4), zeros=0), 0.5 * (seed % 2)
    data = with_gaps(net.sample(150, seed=seed).drop(columns=hidden), 0.25)
    before, after = enumerated_round(net, data, prior)
    fitted = bg.fit(net, data, prior, hidden, max_iter=1, init="network")
    for name in net.variables:
        same = np.isclose(fitted.table(name), after[name], atol=1e-12).all(axis=-1)
        assert (~same).sum() <= len(fitted.report.unseen.get(name, ()))
    assert np.isclose(fitted.report.log_likelihood, enumerated_round(fitted, data, prior)[0])
    assert prior or np.isclose(fitted.report.objective[0], before)


@pytest.mark.parametrize("prior", [0, 2, bg.BDeu(5)])
def test_the_objective_never_falls_and_tol_zero_runs_every_round(prior):
    net = random_network(1, states=(2, 3))
    data = with_gaps(net.sample(300, seed=0).drop(columns="V0"), 0.3)
    data["X"] = np.random.default_rng(0).normal(size=300)
    structure = bg.DAG([*net.dag.edges, ("V0", "X")], net.variables)
    report = bg.fit(structure, data, prior, {"V0": 2}, max_iter=40, tol=0, restarts=2).report
    assert (report.rounds, len(report.starts)) == (40, 2) and never_falls(report.objective)


def test_rows_with_gaps_are_used():
    # With A missing in some rows, P(B) comes from every row and P(A | B) from the whole ones.
    data = {"A": [*"xxyxyy", *[None] * 4], "B": [*"uuuvvv", *"uuuu"]}
    net = bg.fit("A -> B", data, tol=1e-14, prior=0)
    assert np.allclose(
        net.query(["B", "A"]).values, [[0.7 * 2 / 3, 0.7 / 3], [0.1, 0.2]], atol=1e-6
    )
    assert (net.report.method, net.report.converged, net.report.rows) == ("EM", True, 10)
    assert json.loads(json.dumps(net.report.to_dict()))["converged"] is True


def test_a_table_in_which_every_row_has_a_gap_is_fitted():
    net = star(3, states=2, seed=4)
    data = net.sample(20_000, seed=0)
    fitted = bg.fit(net.dag, data.mask(np.arange(20_000)[:, None] % 4 == np.arange(4)))
    assert np.abs(joint(fitted) - joint(net)).max() < 0.01


def test_gaps_in_leaves_alone_need_no_em_and_give_its_answer():
    data = with_gaps(star(4).sample(300, seed=0), 0.3).dropna(subset="V0")
    counted, climbed = (bg.fit(star(4), data, 1, tol=tol, max_iter=60) for tol in (1e-8, 0))
    assert (counted.report.method, climbed.report.method) == ("counting", "EM")
    assert np.allclose(joint(counted), joint(climbed))


def test_a_combination_that_em_never_reaches_is_uniform_and_reported():
    data = {"A": [*"xxxyy", None], "B": [*"uvuuv", "u"], "C": [*"pqqp", None, "q"]}
    net = bg.fit(
        "A -> B; A, B -> C", data | {"A": [*"xxxyy", "x"], "D": [*"abab", "a", None]}, prior=0
    )
    assert net.report.unseen == {"C": [("y", "v")]}
    net = bg.fit(
        "D -> A -> B; A, B -> C", data | {"A": [*"xxxyy", "x"], "D": [*"ababa", None]}, prior=0
    )
    assert net.report.method == "EM" and net.report.unseen == {"C": [("y", "v")]}
    assert net.table("C")[1, 1].tolist() == [0.5, 0.5]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_latent_class_ends_no_lower_than_pgmpy_or_the_truth():
    from pgmpy.estimators import ExpectationMaximization
    from pgmpy.models import DiscreteBayesianNetwork

    truth = star(4, states=2, seed=2)
    data = truth.sample(1000, seed=0).drop(columns="V0")
    model = DiscreteBayesianNetwork(truth.dag.edges, latents={"V0"})
    estimator = ExpectationMaximization(model, data.astype(object))
    model.add_cpds(*estimator.get_parameters({"V0": 2}, max_iter=15, seed=0, show_progress=False))
    ours = bg.fit(truth.dag, data, hidden={"V0": 2}).log_likelihood(data)
    assert ours >= max(bg.from_pgmpy(model).log_likelihood(data), truth.log_likelihood(data))


def test_a_seed_decides_the_result():
    data = star(4).sample(200, seed=0).drop(columns="V0")
    fits = [bg.fit(star(4).dag, data, hidden={"V0": 3}, max_iter=5, seed=s) for s in (1, 1, 2)]
    assert fits[0] == fits[1] != fits[2]


@pytest.mark.parametrize("row", [[0.5, 0.5], [1, 0]])
def test_even_tables_and_zeros_in_a_given_network_do_not_trap_em(row):
    leaf = {"states": ["a", "b"], "parents": ["Z"], "table": np.array([row, row])}
    net = bg.Network(
        {"Z": {"states": ["p", "q"], "hidden": True, "table": row}, "X": leaf, "Y": leaf}
    )
    data = {"X": list("aaab") * 10, "Y": list("aaab") * 10}
    best = 30 * np.log(0.75) + 10 * np.log(0.25)
    assert np.isclose(bg.fit(net, data, restarts=1, prior=0).report.log_likelihood, best, atol=1e-3)


def test_hidden_states_keep_the_meaning_that_the_network_gave_them():
    net = star(6, seed=5)
    fitted = bg.fit(net, net.sample(20_000, seed=0), hidden=["V0"])
    assert np.abs(fitted.table("V3") - net.table("V3")).max() < 0.15
    assert "not read: V0" in str(fitted.report)


def blobs(centres, size, seed=0):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(len(centres), size=size)
    return pd.DataFrame(
        np.array(centres)[kinds] + rng.normal(size=(size, 2)), columns=["X", "Y"]
    ), kinds


@pytest.mark.filterwarnings("ignore:Best performing initialization")
@pytest.mark.parametrize("rounds", [1, 25])
def test_a_mixture_equals_scikit_learns_from_the_same_start(rounds):
    from sklearn.mixture import GaussianMixture

    data, _ = blobs([[0, 0], [3, 1], [1, 4]], 500)
    weights, means = [0.5, 0.3, 0.2], np.array([[-1, 0.0], [2, 2], [0, 3]])
    variances = np.array([[1, 2.0], [3, 1], [2, 2]])
    nodes = {"Z": {"states": list("abc"), "hidden": True, "table": weights}}
    for axis, name in enumerate("XY"):
        parts = zip("abc", means[:, axis], variances[:, axis], strict=True)
        nodes[name] = {
            "parents": ["Z"],
            "gaussian": {s: {"mean": m, "variance": v} for s, m, v in parts},
        }
    net = bg.fit(bg.Network(nodes), data, max_iter=rounds, tol=0, init="network", prior=0)
    start = {"weights_init": weights, "means_init": means, "precisions_init": 1 / variances}
    theirs = GaussianMixture(
        3, covariance_type="diag", reg_covar=0, max_iter=rounds, tol=0, **start
    )
    theirs.fit(data)
    assert np.allclose(net.table("Z"), theirs.weights_, atol=1e-10)
    assert np.allclose([net.node(name).cpd.mean for name in "XY"], theirs.means_.T, atol=1e-10)
    assert np.allclose([net.node(n).cpd.variance for n in "XY"], theirs.covariances_.T, atol=1e-10)
    assert np.isclose(net.report.log_likelihood, 500 * theirs.score(data))


def test_default_starts_find_every_one_of_many_clusters():
    data, kinds = blobs([[12 * i, 12 * j] for i in range(3) for j in range(3)], 900)
    net = bg.fit("Z -> X, Y", with_gaps(data, 0.02), hidden={"Z": 9})
    assert len(set(zip(net.predict(data, "Z"), kinds, strict=True))) == 9


def test_a_few_labels_name_the_classes_of_many_rows():
    data, kinds = blobs([[0, 0], [6, 6]], 400)
    labels = pd.Series(np.array(["lo", "hi"])[kinds])
    net = bg.fit("C -> X, Y", data.assign(C=labels.groupby(labels).head(1)))
    assert (net.predict(data, "C") == labels).all()
    assert np.allclose(net.node("X").cpd.variance, 1, atol=0.3)


def test_a_row_that_fixed_tables_rule_out_is_named():
    copy = {"states": ["a", "b"], "parents": ["Z"], "table": np.eye(2)}
    net = bg.Network({"Z": {"states": ["p", "q"], "table": [0.5, 0.5]}, "X": copy, "Y": copy})
    data = pd.DataFrame({"X": list("aab"), "Y": list("abb")}, index=[10, 20, 30])
    with pytest.raises(bg.ImpossibleEvidenceError, match="Row 20"):
        bg.fit(net, data, hidden=["Z"], fixed=["X", "Y"])


def test_a_parent_that_is_nearly_all_gaps_does_not_make_em_crawl():
    """With gaps in A alone, the maximum is P(B) from all the rows and P(A | B) from the rest."""
    counts = {("a", "x"): 7, ("a", "y"): 2, ("b", "x"): 3, ("b", "y"): 8}
    counts |= {(None, "x"): 14_000, (None, "y"): 6_000}
    data = pd.DataFrame([(*cell, n) for cell, n in counts.items()], columns=["A", "B", "N"])
    net = bg.fit("A -> B", data, prior=0, weights="N", tol=1e-14)
    assert net.report.converged and net.report.rounds < 150  # plain rounds shrink by 0.999
    assert min(np.diff(net.report.objective)) > -1e-9
    share = 14_010 / 20_020
    assert net.table("A")[0] == pytest.approx(0.7 * share + 0.2 * (1 - share), abs=1e-3)


@pytest.mark.parametrize("arrows", ["H -> x, y", "H, x -> y"])
def test_no_leap_takes_a_variance_below_the_rounding_and_so_falls_back(arrows):
    random = np.random.default_rng(1)
    group = random.integers(3, size=300)
    values = np.round(group + random.normal(size=(2, 300)) * np.array([0.2, 0.6, 1.5])[group])
    data = pd.DataFrame(values.T, columns=["x", "y"])
    net = bg.fit(arrows, data, hidden={"H": 3}, continuous=["x", "y"], forms="plain", restarts=1)
    assert np.diff(net.report.objective).min() > -1e-9
