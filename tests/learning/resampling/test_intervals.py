import json
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesgraph as bg
from bayesgraph.runtime import processes

ASIA = bg.example("asia").sample(1500, seed=0)


def heads(net):
    return net.probability({"Coin": "heads"})


def bronc(net):
    return net.probability({"bronc": "yes"}, given={"smoke": "yes"})


def ends(found):
    return found.low, found.high


def lines(size, seed=0):
    z, x, y = np.random.default_rng(seed).normal(size=(3, size))
    return pd.DataFrame({"Z": z, "X": z + x, "Y": 100 + 2 * (z + x) - z + y})


def test_a_share_has_its_beta_interval_from_rows_or_from_counts():
    counted = {"Coin": ["heads", "tails"], "n": [12, 48]}
    rows = {"Coin": ["heads"] * 12 + ["tails"] * 48}
    found = bg.interval("Coin", rows, heads, resamples=4000, prior=0, level=0.9)
    assert found.estimate == pytest.approx(0.2)
    assert_allclose(ends(found), stats.beta(12, 48).interval(0.9), atol=0.006)
    same = bg.interval("Coin", counted, heads, resamples=4000, prior=0, level=0.9, weights="n")
    assert ends(same) == ends(found)


def test_a_state_that_no_row_shows_has_jeffreys_interval_and_not_a_point():
    options = {"states": {"Coin": ["heads", "tails"]}, "prior": 0, "resamples": 4000}
    found = bg.interval("Coin", {"Coin": ["tails"] * 30}, heads, **options)
    assert found.high == pytest.approx(stats.beta(0.5, 30).ppf(0.975), rel=0.1)


def test_weights_that_are_no_counts_add_no_certainty():
    rows = {"Coin": ["heads", "tails"] * 50}
    found = bg.interval("Coin", rows, heads, weights=[1000.5] * 100, resamples=2000)
    assert_allclose(ends(found), stats.beta(50, 50).interval(0.95), atol=0.01)


@pytest.mark.parametrize("gaps", [False, True])
def test_a_slope_has_the_interval_of_least_squares(gaps):
    rows = lines(1000)[["X", "Y"]]
    if gaps:  # a leaf's, so the other rows say all
        rows.loc[:299, "Y"] = np.nan
    fit = stats.linregress(*rows.dropna().to_numpy().T)
    found = bg.interval("X -> Y", rows, lambda net: net.node("Y").cpd.weights[1], resamples=600)
    assert found.estimate == pytest.approx(fit.slope, abs=0.003)
    assert_allclose(ends(found), stats.norm(fit.slope, fit.stderr).interval(0.95), atol=0.012)


@pytest.mark.parametrize("layout", ["rows", "effects"])
def test_resamples_fitted_together_equal_least_squares_one_by_one(layout):
    from bayesgraph.data import encode

    rows = lines(90).assign(G=["a", "b", "b"] * 30)
    line = {"intercept": 0, "slopes": {"X": 1}, "sd": 1}
    form = {"a": line, "b": line} if layout == "rows" else line | {"effects": {"G": {"b": 1}}}
    nodes = {
        "G": {"states": ["a", "b"], "table": "unknown"},
        "X": {"gaussian": {"mean": 0, "sd": 1}},
    }
    net = bg.fit(nodes | {"Y": {"parents": ["G", "X"], "gaussian": form}}, rows, prior=0)
    problem, node = net.report.history.problem, net.node("Y")
    smoothing = problem.smoothings(net.report.history.sample.tally, {})["Y"]
    weights = np.random.default_rng(0).exponential(size=(90, 3))
    found = node.cpd.reweighted(encode(rows, problem.observed), node.family, weights, [smoothing])
    b = (rows["G"] == "b").to_numpy()
    design = np.array(
        [b, ~b, *([b * rows["X"], ~b * rows["X"]] if layout == "rows" else [rows["X"]])]
    ).T
    for own, root in zip(found, np.sqrt(weights.T), strict=True):
        best = np.linalg.lstsq(design * root[:, None], rows["Y"] * root)[0]
        assert_allclose(own.predict([b.astype(int), rows["X"].to_numpy()]), design @ best)


def test_an_interaction_that_bic_drops_is_still_in_doubt():
    rows = lines(100).assign(G=["a", "b"] * 50)
    net = bg.fit("G, X -> Y", rows)

    def apart(own):
        means = [own.query("Y", {"G": g, "X": x}).mean for g in "ab" for x in (0, 1)]
        return np.dot(means, [1, -1, -1, 1])

    found = bg.interval(net, rows, apart, resamples=60)
    errors = [stats.linregress(own["X"], own["Y"]).stderr for _, own in rows.groupby("G")]
    assert found.estimate == pytest.approx(0, abs=1e-9)
    assert found.draws.std() == pytest.approx(np.hypot(*errors), rel=0.3)


def test_a_fitted_network_stands_for_its_own_prior():
    rows = {"Coin": ["heads"] * 3 + ["tails"]}
    assert bg.interval(bg.fit("Coin", rows, prior=2), rows, heads).estimate == pytest.approx(5 / 8)


def test_gaps_in_a_parent_widen_the_interval_as_em_says():
    rows = pd.DataFrame({"A": ["x", "y"] * 200, "B": ["u", "u", "v", "v"] * 100})
    rows.loc[100:, "A"] = None  # B tells nothing of A, so 100 rows are left
    found = bg.interval(
        "A -> B", rows, lambda net: net.probability({"A": "x"}), tol=1e-5, resamples=60
    )
    assert found.draws.std() == pytest.approx(0.05, rel=0.25)


def test_a_posterior_gets_an_interval_for_each_state():
    found = bg.interval("smoke -> bronc", ASIA, lambda net: net.query("bronc", {"smoke": "yes"}))
    assert ends(found["yes"]) == pytest.approx(ends(bg.interval("smoke -> bronc", ASIA, bronc)))
    assert found["no"].low == pytest.approx(1 - found["yes"].high)


def test_learning_anew_shows_the_doubt_about_an_arc():
    rows = {"A": list("xxyy"), "B": list("uvuv"), "n": [58, 42, 42, 58]}
    found = bg.interval(None, rows, lambda net: len(net.dag.edges), weights="n", resamples=40)
    assert ends(found) == (0, 1)


def test_the_seed_alone_decides(monkeypatch):
    def run(question=lambda net: bronc(net), **options):
        return bg.interval("smoke -> bronc", ASIA, question, resamples=80, **options).draws

    first, lock = run(workers=1), threading.Lock()
    assert np.array_equal(first, run(workers=2)) and not np.array_equal(first, run(seed=1))
    monkeypatch.setattr(processes, "_WORTH_SECONDS", -np.inf)
    with bg.settings(threads=2):
        assert np.array_equal(first, run(lambda net: lock and bronc(net)))  # which cannot be sent


def test_a_file_and_dask_give_the_interval_of_the_frame(tmp_path):
    import dask.dataframe as dd

    (rows := ASIA.astype(str)).to_csv(path := tmp_path / "asia.csv", index=False)
    sources = rows, path, dd.from_pandas(rows, npartitions=3)
    assert len({ends(bg.interval("smoke -> bronc", own, bronc)) for own in sources}) == 1


def test_a_held_node_keeps_its_parameters():
    nodes = {
        "Coin": {"states": ["heads", "tails"], "table": ["bias", "rest"]},
        "Other": {"states": ["a", "b"], "table": "unknown"},
    }
    net, rows = bg.Network(nodes, parameters={"bias": 0.5}), {"Coin": ["heads"], "Other": ["a"]}
    found = bg.interval(net, rows, lambda own: heads(own.with_parameters(bias=0.3)), fixed=["Coin"])
    assert ends(found) == pytest.approx((0.3, 0.3))


def test_an_effect_has_the_interval_of_the_adjusted_regression(run):
    rows = lines(1000)
    design = np.column_stack([rows["X"], rows["Z"], np.ones(1000)])
    slopes, (squares,), *_ = np.linalg.lstsq(design, rows["Y"])
    error = (squares / 997 * np.linalg.inv(design.T @ design)[0, 0]) ** 0.5
    effect = bg.causal_effect("Z -> X -> Y <- Z", "X", "Y", values=[0, 1], data=rows)
    found = effect.interval(1, 0)["mean"]
    assert found.estimate == effect.difference(1, 0)["mean"]
    assert_allclose(ends(found), stats.norm(slopes[0], error).interval(0.95), atol=0.02)
    assert "95% intervals" in repr(effect)
    rows.to_parquet("rows.parquet")
    typed = run("interval Z->X->Y<-Z rows.parquet Y --cause X --at 0 --at 1 --json")
    assert json.loads(typed)["differences"]["1.0"]["mean"] == pytest.approx(found.to_dict())


def test_the_commands(run):
    ASIA.to_csv("asia.csv", index=False)
    found = json.loads(run("interval asia asia.csv bronc=yes -g smoke=yes --json"))
    assert found == bg.interval("asia", ASIA, bronc).to_dict()
    assert "difference" in run("effect asia bronc dysp --data asia.csv")
    learnt = run("interval learn asia.csv bronc --columns smoke,bronc --resamples 20 --level 0.8")
    assert "0.8" in learnt
    assert "no search" in run("interval asia asia.csv bronc --method tabu", status=2)


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        ("bronc", {}, "must be a function"),
        (lambda net: "yes", {}, "not str"),
        (lambda net: np.nan, {}, "not nan"),
        (bronc, {"level": 95}, "below 1"),
        (bronc, {"priors": 1}, "Did you mean 'prior'"),
        (bronc, {"workers": 0}, "workers must be"),
    ],
)
def test_mistakes(question, options, message):
    with pytest.raises(bg.BayesGraphError, match=message):
        bg.interval("smoke -> bronc", ASIA, question, **options)


def test_too_few_resamples_are_said_to_be_so():
    with pytest.warns(UserWarning, match="span only a 80.0% interval"):
        bg.interval("smoke -> bronc", ASIA, bronc, resamples=9)


def test_a_mean_by_group_has_the_interval_of_its_standard_error():
    rows = lines(900).assign(G=["a", "b", "b"] * 300)
    found = bg.interval(
        "G -> Z", rows, lambda net: {g: net.query("Z", {"G": g}).mean for g in "ab"}, forms="plain"
    )
    for group, own in rows.groupby("G")["Z"]:
        assert found[group].draws.mean() == pytest.approx(own.mean(), abs=own.sem() / 4)
        assert found[group].draws.std() == pytest.approx(own.sem(), rel=0.15)
