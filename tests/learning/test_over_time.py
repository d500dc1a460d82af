"""Fitting dynamic networks, and learning their arrows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bayesgraph as bg
from tests.support.dynamic_models import random_tables, with_gaps

KEYS = {"by": "sequence", "time": "step"}
LINES = {
    "Site": {"states": ["x", "y"], "table": [0.5, 0.5], "static": True},
    "A": {
        "gaussian": {"mean": 1, "slopes": {"A@t-1": 0.5, "A@t-2": 0.3}, "sd": 1},
        "first": {"gaussian": {"mean": 5, "sd": 2}},
    },
    "B": {
        "gaussian": {
            "mean": 0,
            "slopes": {"A@t-1": -0.8},
            "effects": {"Site": {"y": 2}},
            "sd": 0.5,
        },
        "first": {"gaussian": {"mean": 0, "sd": 1}},
    },
}


def test_counts_are_tied_across_steps_and_never_span_two_sequences_or_a_missing_step():
    rows = [
        ("p", 1, "a"),
        ("p", 2, "a"),
        ("p", 3, "b"),
        ("q", 7, "b"),
        ("q", 8, "a"),
        ("r", 0, "a"),
    ]
    frame = pd.DataFrame(rows, columns=["unit", "day", "X"])[::-1]
    dbn = bg.fit("X@t-1 -> X", frame, prior=0, by="unit", time="day")
    assert_allclose(dbn.table("X"), [[0.5, 0.5], [1, 0]])
    assert_allclose(dbn.table("X", step=0), [2 / 3, 1 / 3])
    assert dbn.report.method == "counting"
    assert dbn.report.log_likelihood == pytest.approx(np.log(0.25 * 4 / 27))
    frame.loc[2, "day"] = 4
    assert bg.fit("X@t-1 -> X", frame, by="unit", time="day").report.gaps == {"X": 1}


def test_an_autoregression_is_least_squares_and_its_first_step_is_no_spike():
    y = sm.datasets.sunspots.load_pandas().data.set_axis(["year", "Y"], axis=1)
    arrows, peer = "Y@t-1 -> Y; Y@t-2 -> Y", sm.tsa.AutoReg(y["Y"], 2).fit()
    found = bg.fit(arrows, y, prior=0, time="year").forecast(y, "Y", 4, time="year")
    theirs = peer.get_prediction(len(y), len(y) + 3)
    assert_allclose(found[["mean", "sd"]].T, [theirs.predicted_mean, theirs.se_mean])
    assert found.index.tolist() == [2009, 2010, 2011, 2012]
    first = bg.fit(arrows, y, time="year").unroll(1).query("Y@0")
    assert first.sd > y["Y"].std() / 2


@pytest.mark.parametrize("dbn", [random_tables(0), bg.DynamicNetwork(LINES)])
def test_em_with_gaps_climbs_to_a_point_where_the_likelihood_is_level(dbn):
    frame = dbn.sample(8, 60, seed=0)
    frame = with_gaps(frame, 0, 0.15, keep=[*KEYS.values(), "Site"])
    found = bg.fit(dbn, frame, prior=0, **KEYS, tol=1e-8)
    assert np.diff(found.report.objective).min() > -1e-9
    assert found.report.log_likelihood == pytest.approx(found.log_likelihood(frame, **KEYS))
    assert found.report.log_likelihood > dbn.log_likelihood(frame, **KEYS)
    for key in ("sd", "intercept") if "Site" in dbn else ():
        line = found.to_dict()["A"]["gaussian"]
        line["sd"] = line.get("sd") or line.pop("variance") ** 0.5
        for step in -0.003, 0.003:
            moved = found.with_node("A", gaussian=line | {key: line[key] + step})
            assert moved.log_likelihood(frame, **KEYS) < found.report.log_likelihood


@pytest.mark.filterwarnings("error")
def test_fixed_nodes_keep_their_numbers_and_a_parent_with_no_column_is_hidden(tmp_path):
    true = bg.example("machine_wear")
    frame = true.sample(60, 100, seed=0).drop(columns="Wear")
    found = bg.fit(true, frame, fixed=["Wear"], restarts=1, **KEYS)
    assert found.report.hidden == ("Wear",)
    assert_allclose(found.table("Wear", step=0), true.table("Wear", step=0))
    assert_allclose(found.node("Noise").cpd.mean, [60, 70], atol=0.3)
    bg.save(found, tmp_path / "found.yaml")
    assert bg.load(tmp_path / "found.yaml") == found


def test_gaps_that_have_no_exact_filling_leave_their_steps_out_and_a_switching_model_is_refused():
    arrows = "R@t-1 -> R -> Y; Y@t-1 -> Y"
    frame = pd.DataFrame({"t": range(80), "Y": np.random.default_rng(0).normal(size=80)})
    found = bg.fit(arrows, frame.drop(index=[9, 40]), hidden={"R": 2}, time="t", tol=1e-4)
    assert "A step was not used where a parent was a gap in: Y" in found.report.notes
    with pytest.raises(bg.ModelError, match="switching or nonlinear state-space model"):
        bg.fit("R -> X -> Y; X@t-1 -> X", frame, hidden={"R": 2, "X": "continuous"}, time="t")


@pytest.mark.parametrize("share", [0, 0.1])
def test_the_search_finds_lags_and_static_columns(share):
    true = bg.DynamicNetwork(LINES)
    frame = with_gaps(true.sample(30, 60, seed=0), 0, share, keep=KEYS.values())
    found = bg.learn_structure(frame, lags=2, **KEYS)
    assert (set(found.edges), found.static) == (set(true.edges), ("Site",))
    barred = bg.learn_structure(frame, forbidden="A@t-1 -> B", required="B@t-1 -> A", **KEYS)
    assert "A@t-1" not in barred.parents("B") and "B@t-1" in barred.parents("A")


def test_the_search_among_labels():
    true = bg.example("machine_wear")
    found = bg.learn_structure(true.sample(50, 400, seed=0), lags=1, **KEYS)
    assert set(found.edges) == set(true.edges)


@pytest.mark.parametrize("keys", [KEYS, {"by": "sequence"}, {}])
def test_dask_gives_the_same_though_sequences_span_partitions(keys):
    frame = bg.DynamicNetwork(LINES).sample(20, 9, seed=0).assign(step=lambda f: 5 * f["step"])
    frame = with_gaps(frame.sort_values("step"), 0, 0.05, keep=[*KEYS.values(), "Site"])
    frame = frame[[*keys.values(), "A", "B", "Site"]].reset_index(drop=True)
    lazy = dd.from_pandas(frame, npartitions=4)
    arrows = bg.learn_structure(frame, lags=1, **keys)
    assert bg.learn_structure(lazy, lags=1, **keys) == arrows
    ours, theirs = (bg.fit(arrows, own, max_iter=3, tol=0, **keys) for own in (frame, lazy))
    assert theirs.every == ours.every == "5" * ("time" in keys)
    assert_allclose(theirs.report.objective, ours.report.objective)


def test_a_forecast_of_real_panels_is_as_good_as_the_simple_ones():
    from causaldata import gapminder

    grunfeld = sm.datasets.grunfeld.load_pandas().data
    for frame, by, name in (
        (gapminder.load_pandas().data, "country", "lifeExp"),
        (grunfeld, "firm", "invest"),
    ):
        past, truth = (frame[(frame.year == frame.year.max()) == last] for last in (False, True))
        keys = {"by": by, "time": "year"}
        dbn = bg.fit(bg.learn_structure(past, lags=1, **keys), past, **keys)
        last, before = past.groupby(by)[name].last(), past.groupby(by)[name].shift()
        line = np.polyfit(before.dropna(), past[name][before.notna()], 1)
        ours = dbn.forecast(past, name, **keys)["mean"].droplevel("year")
        truth = truth.set_index(by)[name]
        errors = [
            np.sqrt(((own - truth) ** 2).mean()) for own in (ours, last, line[0] * last + line[1])
        ]
        assert errors[0] < 1.05 * min(errors[1:])


@pytest.mark.parametrize("seed", range(3))
def test_a_hidden_chain_keeps_the_meaning_that_its_author_gave_it(seed):
    wear = {"parents": ["Wear@t-1"], "table": [[0.95, 0.05], [0, 1]], "first": {"table": [1, 0]}}
    noise = {"low": {"mean": 60, "sd": 3}, "high": {"mean": 70, "sd": 5}}
    net = bg.DynamicNetwork(
        {"Wear": {"states": list(noise), **wear}, "Noise": {"parents": "Wear", "gaussian": noise}}
    )
    rows = net.sample(20, sequences=30, seed=seed).drop(columns="Wear")
    fitted = bg.fit(net, rows, by="sequence", time="step")
    assert fitted.node("Noise").cpd.mean == pytest.approx([60, 70], abs=1)


def growing(share: bool) -> pd.DataFrame:
    """Units of very different sizes, whose steps are a share of their size or else alike."""
    random = np.random.default_rng(0)
    sizes, moves = np.exp(random.normal(8, 1.5, (40, 1))), random.normal(0, 0.1, (40, 10))
    values = sizes * np.exp(moves.cumsum(1)) if share else sizes + 50 * moves.cumsum(1)
    steps = dict(zip(KEYS.values(), np.indices(values.shape).reshape(2, -1), strict=True))
    return pd.DataFrame(steps | {"Y": values.ravel()})


def test_a_measurement_that_moves_by_a_share_gets_intervals_in_proportion_to_its_size():
    frame = growing(share=True)
    last = frame.groupby("sequence")["Y"].last().to_numpy()
    found = (dbn := bg.fit("Y@t-1 -> Y", frame, **KEYS)).forecast(frame, "Y", **KEYS)
    assert_allclose(found["low"], last * np.exp(-1.96 * 0.1), rtol=0.08)
    assert_allclose(found["high"], last * np.exp(1.96 * 0.1), rtol=0.08)
    assert dbn.report.log_likelihood == pytest.approx(dbn.log_likelihood(frame, **KEYS))
    assert bg.fit("Y@t-1 -> Y", dd.from_pandas(frame, 3), **KEYS).node("Y").variable.transform
    assert not bg.fit("Y@t-1 -> Y", frame, forms="plain", **KEYS).node("Y").variable.transform


def test_skewed_measurements_keep_their_own_units_where_steps_or_relations_are_straight():
    assert not bg.fit("Y@t-1 -> Y", growing(share=False), **KEYS).node("Y").variable.transform
    frame = growing(share=True)
    frame["Z"] = 2 * frame["Y"] + np.random.default_rng(1).normal(size=len(frame))
    dbn = bg.fit("Y@t-1 -> Y -> Z", frame, **KEYS)
    assert dbn.forecast(frame[:10], "Z", given={"Y": 5000}, **KEYS)["sd"].item() < 1.5


def test_an_empty_partition_has_no_say_in_the_length_of_a_step():
    frame = pd.DataFrame({"day": ["2024-01-01", "2024-01-08"] * 2, "unit": [1, 1, 2, 2], "X": "a"})
    for parts in 3, 4:
        lazy = dd.from_pandas(frame, npartitions=parts)
        assert bg.fit("X@t-1 -> X", lazy, by="unit", time="day").every == "1 week"
