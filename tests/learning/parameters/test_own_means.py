"""A node on a working scale keeps the data's means, though its errors there are not normal."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bayesgraph as bg
from bayesgraph.learning.parameters import counted_data


def earnings(rows, zeros=0.0):
    """The logs of the pay are skewed in one arm, so a normal for them misses that arm's mean."""
    random = np.random.default_rng(3)
    arm, site, age = (
        random.integers(2, size=rows),
        random.integers(3, size=rows),
        random.random(rows),
    )
    noise = np.where(arm, 1 - random.exponential(size=rows), random.normal(size=rows))
    pay = np.exp(5 + 0.5 * arm - 0.2 * site + age + noise) * (random.random(rows) >= zeros)
    return pd.DataFrame({"Arm": arm, "Site": site, "Age": age, "Pay": pay})


def logged(parents):
    nodes = {"Arm": {}, "Site": {}, "Age": {}, "Pay": {"parents": parents}}
    nodes["Pay"] |= {"continuous": True, "transform": "log"}
    return bg.Network({name: nodes[name] for name in (*parents, "Pay")})


@pytest.mark.parametrize("zeros", [0, 0.3])
@pytest.mark.parametrize("parents", ["Arm", "Arm, Site, Age"])
def test_the_mean_in_each_state_of_a_parent_is_the_datas(parents, zeros):
    data = earnings(2000, zeros)
    fitted = data.assign(Pay=bg.fit(f"{parents} -> Pay", data).predict(data, "Pay"))
    for parent in {*parents.split(", ")} - {"Age"}:
        means = [own.groupby(parent)["Pay"].mean() for own in (fitted, data)]
        np.testing.assert_allclose(*means, rtol=2e-3)


def test_no_prior_is_still_maximum_likelihood():
    data = earnings(500)
    logs = np.log(data["Pay"])
    mean = bg.fit(logged([]), data, prior=0).query("Pay").mean
    assert mean == pytest.approx(np.exp(logs.mean() + logs.var(ddof=0) / 2))
    assert bg.fit(logged([]), data).query("Pay").mean == pytest.approx(data["Pay"].mean(), 1e-3)


def test_one_wild_value_does_not_drag_the_bulk():
    data = earnings(500)
    data.loc[0, "Pay"] = 1e9
    logs, median = np.log(data["Pay"]), bg.fit(logged([]), data).query("Pay").quantile(0.5)
    assert np.log(median) == pytest.approx(logs.mean() + logs.std() / 3, abs=0.01)


def test_an_update_and_a_file_give_what_one_frame_gives(tmp_path):
    data, given = earnings(600), logged(["Arm", "Site"])
    data = data.sort_values("Site")  # so that the update brings a new state
    data.to_csv(tmp_path / "pay.csv", index=False)
    whole = bg.fit(logged(["Arm"]), data).predict(data, "Pay")
    parts = bg.update(bg.fit(logged(["Arm"]), data[:300]), data[300:])
    for net in parts, bg.fit(logged(["Arm"]), tmp_path / "pay.csv"):
        np.testing.assert_allclose(net.predict(data, "Pay"), whole, rtol=1e-9)
    assert bg.update(bg.fit(given, data[:300]), data[300:]).states("Site") == ("0", "1", "2")


def test_updates_keep_the_means_though_only_some_of_the_rows_are_kept(monkeypatch):
    monkeypatch.setattr(counted_data, "MOST_KEPT_BYTES", 300_000)
    data = earnings(60_000)
    data.loc[30_000:, "Pay"] **= 0.8  # so that early and late rows must count alike
    net = bg.fit(logged(["Arm"]), data[:30_000])
    for start in range(30_000, 60_000, 10_000):
        net = bg.update(net, data[start : start + 10_000])
    means = [net.query("Pay", given={"Arm": arm}).mean for arm in (0, 1)]
    np.testing.assert_allclose(means, data.groupby("Arm")["Pay"].mean(), rtol=0.03)
    assert len(pickle.dumps(net)) < 400_000


@pytest.mark.parametrize("zeros", [0, 0.3])
def test_weights_that_sum_to_one_leave_the_effects_whole(zeros):
    data = earnings(2000, zeros)
    counts = bg.fit("Arm, Site, Age -> Pay", data)
    shares = bg.fit(counts, data, weights=np.full(2000, 1 / 2000))
    np.testing.assert_allclose(shares.predict(data, "Pay"), counts.predict(data, "Pay"), rtol=1e-6)


def test_rows_that_lack_a_parent_where_pay_is_high_do_not_pull_the_mean_down():
    random = np.random.default_rng(0)
    arm = random.integers(2, size=4000)
    pay = np.exp(arm + 0.5 * random.normal(size=4000))
    hidden = (pay > 2) & (random.random(4000) < 0.7)
    net = bg.fit(logged(["Arm"]), pd.DataFrame({"Arm": np.where(hidden, np.nan, arm), "Pay": pay}))
    assert net.query("Pay", given={"Arm": 1}).mean == pytest.approx(np.exp(1.125), rel=0.03)
