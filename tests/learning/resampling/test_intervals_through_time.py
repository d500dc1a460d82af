import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import bayesgraph as bg

ARROWS, FEW = "Y@t-1 -> Y", {"resamples": 60, "level": 0.9, "workers": 1}


def slope(net):
    return net.node("Y").cpd.weights[1]


def test_a_panel_has_the_clustered_error_of_least_squares():
    random = np.random.default_rng(0)
    slopes, values = random.uniform(-0.9, 0.9, 40), random.normal(size=(30, 40))
    for step in range(1, 30):  # each unit has a slope of its own, so its rows hang together
        values[step] += slopes * values[step - 1]
    frame = pd.DataFrame(values).melt(var_name="unit", value_name="Y", ignore_index=False)
    frame = frame.rename_axis("day").reset_index().sample(frac=1, random_state=0)
    line = sm.OLS(values[1:].ravel(), sm.add_constant(values[:-1].ravel()))
    error = line.fit(cov_type="cluster", cov_kwds={"groups": np.tile(range(40), 29)}).bse[1]
    found = bg.interval(ARROWS, frame, slope, by="unit", time="day", **FEW)
    assert error > 2 * line.fit().bse[1]
    assert found.draws.std() == pytest.approx(error, rel=0.3)
    assert found.low < found.estimate < found.high


def test_one_sequence_has_the_error_of_an_autoregression_and_keeps_its_step():
    values = sm.tsa.ArmaProcess([1, -0.5]).generate_sample(
        300, distrvs=np.random.default_rng(0).normal
    )
    frame = pd.DataFrame({"year": range(0, 1500, 5), "Y": values})

    def ask(net):
        return {"slope": slope(net), "every": int(net.every)}

    found = bg.interval(ARROWS, frame, ask, time="year", **FEW)
    assert found["slope"].draws.std() == pytest.approx((0.75 / 300) ** 0.5, rel=0.25)
    assert set(found["every"].draws) == {5}


def test_a_search_through_time_is_refused_by_name():
    with pytest.raises(bg.BayesGraphError, match="takes the arrows as given"):
        bg.interval(None, {"unit": [1, 1], "Y": [0.5, 1.5]}, slope, by="unit")
