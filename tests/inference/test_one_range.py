"""One range among linked Gaussians has a closed form. Expected values are by quadrature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import ndtr

import bayesgraph as bg


def chain(sd, transform=None):
    line = {"intercept": 0.5, "slopes": {"X": -0.3}, "sd": sd}
    return bg.Network(
        {
            "G": {"states": ["a", "b"], "table": [0.3, 0.7]},
            "X": {
                "parents": ["G"],
                "gaussian": {"a": {"mean": 0, "sd": 1}, "b": {"mean": 1, "sd": 2}},
            },
            "Y": {"gaussian": line} | ({"transform": transform} if transform else {}),
        }
    )


def density(x):
    return (0.3 * np.exp(-x * x / 2) + 0.35 * np.exp(-((x - 1) ** 2) / 8)) / np.sqrt(2 * np.pi)


@pytest.mark.parametrize(("low", "high"), [(-1, 0.5), (2, np.inf), (31, np.inf)])
@pytest.mark.parametrize(("sd", "transform"), [(0.4, None), (0.01, "log")])
def test_a_line_under_a_range_of_its_parent_is_exact(low, high, sd, transform):
    def summed(of, end=high):
        end = min(end, low + 20)
        return integrate.quad(lambda x: of(x) * density(x), low, end, epsabs=0, epsrel=1e-11)[0]

    net, given = chain(sd, transform), {"X": pd.Interval(low, high)}
    x, y, g = (net.query(name, given=given) for name in "XYG")
    total, middle = summed(lambda _: 1), np.log(y.mean) if transform else y.mean
    assert x.exact and y.exact and g.exact
    assert_allclose(g["a"], 0.3 * (stats.norm.sf(low) - stats.norm.sf(high)) / total, rtol=1e-8)
    assert_allclose(x.mean, summed(lambda x: x) / total, rtol=1e-9)
    assert_allclose(x.variance, summed(lambda own: (own - x.mean) ** 2) / total, rtol=1e-8)
    assert_allclose(summed(lambda _: 1, x.quantile(0.3)) / total, 0.3, rtol=1e-8)
    assert_allclose(x.pdf([low - 1, x.mean]), [0, density(x.mean) / total], rtol=1e-8)
    grow = (lambda m: np.exp(m + sd * sd / 2)) if transform else (lambda m: m)
    assert_allclose(y.mean, summed(lambda x: grow(0.5 - 0.3 * x)) / total, rtol=1e-8)
    below = summed(lambda x: ndtr((middle - 0.5 + 0.3 * x) / sd))
    assert_allclose(y.cdf(y.mean), below / total, rtol=1e-8)
    assert_allclose(y.cdf([-np.inf, np.inf]), [0, 1], atol=1e-12)


def test_a_parent_under_a_range_of_its_child_has_bayes_density():
    net, places = chain(0.4), np.array([-3.0, 0.0, 2.0])
    likelihood = stats.norm.sf(1, 0.5 - 0.3 * places, 0.4)
    expected = density(places) * likelihood / net.probability({"Y": ">1"})
    assert_allclose(net.query("X", given={"Y": ">1"}).pdf(places), expected, rtol=1e-9)


PAIR = {
    "G": {"states": ["a", "b"], "table": [0.7, 0.3]},
    "X": {"gaussian": {"intercept": 1, "effects": {"G": {"b": 2}}, "sd": 3}},
    "Y": {"gaussian": {"mean": 0, "sd": 2}},
}


@pytest.mark.parametrize("limit", [4, 90])
@pytest.mark.parametrize("formula", ["X > {} + 2 * Y", "2 * Y + {} <= X"])
def test_a_threshold_on_a_line_is_exact(formula, limit):
    net = bg.Network(PAIR | {"T": {"states": ["yes", "no"], "formula": formula.format(limit)}})
    scores = (limit - np.array([1, 3])) / 5  # X - 2 Y has an sd of 5
    chances = stats.norm.sf(scores) * [0.7, 0.3]
    found, given = net.query("T"), net.marginals({"T": "yes"})
    assert found.exact and net.probability({"T": "yes"}).exact
    assert_allclose(found["yes"], chances.sum(), rtol=1e-9)
    assert given["G"].exact and given["Y"].exact
    assert_allclose(given["G"].values, chances / chances.sum(), rtol=1e-9)
    mean = -1.6 * stats.norm.pdf(scores) @ [0.7, 0.3] / chances.sum()
    assert_allclose(given["Y"].mean, mean, rtol=1e-9)
    rows = pd.DataFrame({"T": ["yes", "no"], "X": np.nan, "Y": np.nan})
    assert_allclose(net.predict(rows, "Y")[0], mean, rtol=1e-9)
    for drawn in net.impute(rows, draws=3, seed=0):
        assert (drawn["X"] - 2 * drawn["Y"] > limit).tolist() == [True, False]


def test_bins_of_a_line_are_exact_and_a_tie_falls_on_its_own_side():
    bins = {"states": ["low", "middle", "high"], "edges": [-1, 3], "formula": "2 * Y + 1"}
    found = bg.Network(PAIR | {"T": bins}).query("T")
    assert found.exact
    assert_allclose(found.values, np.diff(stats.norm.cdf([-np.inf, -1, 3, np.inf], 1, 4)))
    sure = {"Y": {"gaussian": {"mean": 2, "sd": 0}}}
    for sign, chance in (">", 0), (">=", 1), ("<", 0), ("<=", 1):
        net = bg.Network(sure | {"T": {"states": ["no", "yes"], "formula": f"Y {sign} 2"}})
        assert net.query("T")["yes"] == chance


def test_em_learns_from_a_threshold_where_its_parent_is_a_gap():
    net = bg.Network({"Y": PAIR["Y"], "T": {"states": ["no", "yes"], "formula": "Y > 1"}})
    rows = pd.DataFrame({"T": ["yes"] * 300 + ["no"] * 100, "Y": [2.0] + [np.nan] * 399})
    assert_allclose(bg.fit(net, rows, prior=0).query("T")["yes"], 0.75, atol=0.03)
