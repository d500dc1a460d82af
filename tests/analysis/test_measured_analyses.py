"""The analyses of measurements, against closed forms. Z -> X -> Y <- Z is linear and Gaussian."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesgraph as bg

LINES = bg.Network(
    {
        "Z": {"gaussian": {"mean": 1, "sd": 2}},
        "X": {"gaussian": {"intercept": 0, "slopes": {"Z": 0.5}, "sd": 1}},
        "Y": {"gaussian": {"intercept": 3, "slopes": {"X": 2, "Z": -3}, "sd": 1.5}},
    }
)
MEAN, VARIANCE = 1, 16 + 4 + 2.25  # of Y, which is 3 - 2 Z + 2 noise + 1.5 noise
BALL = bg.example("basketball")


def kl(mean, variance, other_mean, other_variance):
    ratio = variance / other_variance
    return (ratio - 1 - np.log(ratio) + (mean - other_mean) ** 2 / other_variance) / np.log(4)


def test_the_share_of_a_measured_target_is_the_squared_correlation():
    found = bg.next_test(LINES, "Y")
    squares = np.array([8**2 / 4, 2**2 / 2]) / VARIANCE
    assert found["variable"].tolist() == ["Z", "X"]
    assert_allclose(found["bits"], -np.log2(1 - squares) / 2, rtol=2e-3)
    assert_allclose(found["share"], squares, rtol=2e-3)
    with pytest.raises(bg.BayesGraphError, match="Y is the target"):
        bg.next_test(LINES, "Y", {"Y": 0})


def test_a_nearly_perfect_test_keeps_its_bits():
    net = LINES.with_node("T", gaussian={"mean": 0, "slopes": {"Z": 1}, "sd": 2e-3})
    assert_allclose(bg.next_test(net, "Z", candidates="T")["bits"], np.log2(1000), rtol=2e-3)


def test_a_perfect_test_tells_all():
    net = LINES.with_node("T", gaussian={"mean": 1, "slopes": {"Z": 3}, "sd": 0})
    assert bg.next_test(net, "Z", candidates="T").iloc[0].tolist() == ["T", np.inf, 1]
    rows = {"no": {"mean": 0, "sd": 0}, "yes": {"mean": 0.1, "sd": 0}}
    net = BALL.with_node("T", parents=["Basketball"], gaussian=rows)
    assert_allclose(bg.next_test(net, "Basketball", candidates="T")["share"], 1)


def test_a_pile_at_zero_tells_as_much_as_its_odds():
    zero = {"effects": {"Basketball": {"yes": 2}}}
    net = BALL.with_node("T", hurdle={"zero": zero, "amount": {"mean": 0, "sd": 1}})
    twin = BALL.with_node("T", states=["some", "none"], logistic={"none": zero})
    chance = stats.logistic.cdf(2)
    joint = np.array([[0.4, 0.4], [0.2 * chance, 0.2 * (1 - chance)]])
    bits = stats.entropy(joint.ravel(), np.outer(joint.sum(1), joint.sum(0)).ravel(), base=2)
    for own in net, twin:
        assert_allclose(bg.next_test(own, "T", candidates="Basketball")["bits"], bits, rtol=1e-6)


def test_a_count_and_its_rate_tell_as_much_of_each_other():
    net = LINES.with_node("N", count={"slopes": {"Z": 0.3}})
    z = np.linspace(-11, 13, 4001)[:, None]
    joint = stats.norm.pdf(z, 1, 2) * stats.poisson.pmf(np.arange(150), np.exp(0.3 * z))
    parts = [stats.entropy(own.ravel(), base=2) for own in (joint.sum(0), joint.sum(1), joint)]
    for target, test in "ZN", "NZ":
        found = bg.next_test(net, target, candidates=test)["bits"]
        assert_allclose(found, parts[0] + parts[1] - parts[2], rtol=0.01)


def test_a_mixture_and_its_class_tell_as_much_of_each_other():
    forth = bg.next_test(BALL, "Basketball", candidates="Height")["bits"]
    assert_allclose(bg.next_test(BALL, "Height", candidates="Basketball")["bits"], forth, rtol=2e-3)


@pytest.mark.parametrize("z", [4, 40, -40, 400])
def test_the_impact_on_a_measurement_is_the_divergence_of_two_normals(z):
    (row,) = bg.finding_impact(LINES, "Y", {"Z": z}).itertuples()
    assert_allclose([row.without, row.mean, row.change], [MEAN, 3 - 2 * z, 2 - 2 * z])
    assert_allclose(row.bits, kl(3 - 2 * z, 6.25, MEAN, VARIANCE), rtol=5e-3)


@pytest.mark.parametrize("end", [5, -40])
def test_the_impact_on_a_range(end):
    (row,) = bg.finding_impact(LINES, {"Y": f">{end}"}, {"Z": 2}).itertuples()
    now, before = stats.norm(-1, 2.5), stats.norm(MEAN, VARIANCE**0.5)
    assert row.event == f"Y>{end}"
    assert_allclose([row.probability, row.without], [now.sf(end), before.sf(end)])
    bits = stats.entropy([now.sf(end), now.cdf(end)], [before.sf(end), before.cdf(end)], base=2)
    assert_allclose(row.bits, bits, atol=1e-12)


def test_an_event_of_a_state_and_a_range_needs_both():
    found = bg.finding_impact(BALL, {"Basketball": "yes", "Height": ">190"}, {"Marks": "<=50"})
    assert found["finding"][0] == "Marks<=50"
    assert_allclose(found["without"], 0.2 * stats.norm.sf(190, 188, 7))


def test_a_measured_cause_has_its_slope_as_its_effect():
    found = bg.causal_effect(LINES, "X", "Y", values=[0, 1.5])
    assert_allclose(found.difference(1.5, 0)["mean"], 2 * 1.5)
    assert_allclose(found.seeing[1.5].mean - found.seeing[0].mean, -1.5)  # cov(X, Y) / var(X)
    assert found.adjustment_sets == (("Z",),) and found.to_pandas()["X"].tolist() == [0, 1.5]
    with pytest.raises(bg.BayesGraphError, match=r"not 7\. Name it in values="):
        found[7]
    usual = stats.norm.ppf([0.1, 0.5, 0.9], 0.5, 2**0.5)
    assert_allclose(bg.causal_effect(LINES, "X", "Y").values, usual, atol=0.005)
    with pytest.raises(bg.BayesGraphError, match="X is the cause"):
        bg.causal_effect(LINES, "X", "Y", {"X": ">0"})


def test_the_derivatives_of_a_range_by_weights():
    table = bg.sensitivity(LINES, {"Y": ">5"}).set_index(["variable", "state"])["derivative"]
    by_mean = stats.norm.pdf(5, MEAN, VARIANCE**0.5)
    by_variance = by_mean * (5 - MEAN) / VARIANCE / 2
    expected = {
        ("Y", "intercept"): by_mean,
        ("Y", "sd"): 3 * by_variance,
        ("Y", "slope of Z"): by_mean - 16 * by_variance,
        ("Y", "slope of X"): 0.5 * by_mean - 4 * by_variance,
        ("X", "intercept"): 2 * by_mean,
        ("X", "sd"): 8 * by_variance,
        ("X", "slope of Z"): 2 * by_mean - 32 * by_variance,
        ("Z", "mean"): -2 * by_mean,
        ("Z", "sd"): 16 * by_variance,
    }
    assert table.to_dict() == pytest.approx(expected, rel=1e-6)
    assert table.abs().is_monotonic_decreasing
    assert bg.sensitivity(LINES, {"Y": ">5"}, weights=False).empty
    with pytest.raises(bg.BayesGraphError, match="tables, and this network has none"):
        bg.tornado(LINES, {"Y": ">5"})


def test_the_derivatives_of_a_range_by_a_table():
    table = bg.sensitivity(BALL, {"Height": ">190"}, {"Marks": 50}).query("state == 'yes'")
    tall, marks = stats.norm.sf(190, [170, 188], [9, 7]), stats.norm.pdf(50, [68, 63], [12, 14])
    slope = (tall[1] - tall[0]) * marks.prod() / ([0.8, 0.2] @ marks) ** 2
    assert_allclose(table["derivative"], slope)


def test_the_derivative_of_a_numerical_answer():
    net = LINES.with_node("Ill", states=[0, 1], logistic={1: {"slopes": {"Z": 0.7}}})
    table = bg.sensitivity(net, {"Ill": 1}).set_index(["variable", "state"])["derivative"]
    expected = stats.norm(1, 2).expect(lambda z: z * stats.logistic.pdf(0.7 * z))
    assert_allclose(table["Ill", "slope of Z"], expected, rtol=2e-3)
    assert table["Y", "sd"] == 0


def test_sensitivity_passes_over_a_mean_that_is_an_expression():
    faults = {"poisson": {"mean": '3 if Old == "yes" else 1'}}
    net = bg.Network({"Old": {"states": ["no", "yes"], "table": [0.8, 0.2]}, "Faults": faults})
    found = bg.sensitivity(net, {"Faults": "<1"})
    assert_allclose(found["derivative"], [np.exp(-3) - np.exp(-1)])


@pytest.mark.parametrize("given", [{}, {"Sign": "yes"}])
def test_information_with_no_closed_form_is_counted_in_a_sample(given):
    """The logs are normal. Sign says nothing of them, but its points are drawn again and again."""
    parts = {"A": 1.0, "B": 0.5, "C": 0.2}
    nodes = {name: {"lognormal": {"mu": 0, "sigma": sd}} for name, sd in parts.items()}
    nodes |= {"Product": {"formula": "A * B * C"}, "Apart": {"uniform": {"min": 0, "max": 1}}}
    nodes["Sign"] = {"states": ["no", "yes"], "logistic": {"yes": {"slopes": {"B": 0, "C": 0}}}}
    found = bg.next_test(bg.Network(nodes), "Product", given, candidates=[*parts, "Apart"])
    bits = -np.log2(1 - np.square([*parts.values(), 0]) / 1.29) / 2
    assert_allclose(found["bits"], bits, rtol=0.01, atol=0.003)
    assert found["bits"].iloc[-1] == 0


@pytest.mark.parametrize("counted", [False, True])
def test_the_derivatives_of_a_numerical_answer_given_evidence(counted):
    """A count's values jump as its rate moves, so tiny steps would see none of its effect."""
    middle = {"count": {"slopes": {"Z": 0.3}}} if counted else {"formula": "exp(0.3 * Z)"}
    odds = {1: {"intercept": -1, "slopes": {"N": 0.4}}}
    sign = {"states": [0, 1], "logistic": {1: {"slopes": {"Z": -0.5}}}}
    nodes = {"Z": {"gaussian": {"mean": 1, "sd": 2}}, "N": middle, "Sign": sign}
    net = bg.Network(nodes | {"Ill": {"states": [0, 1], "logistic": odds}})
    z, n = np.linspace(-11, 13, 2001), np.arange(120)[:, None]

    def chance(mean):
        weights, rate = stats.norm.pdf(z, mean, 2) * stats.logistic.cdf(-0.5 * z), np.exp(0.3 * z)
        summed = (stats.poisson.pmf(n, rate) * stats.logistic.cdf(0.4 * n - 1)).sum(axis=0)
        return np.average(
            summed if counted else stats.logistic.cdf(0.4 * rate - 1), weights=weights
        )

    table = bg.sensitivity(net, {"Ill": 1}, {"Sign": 1}).set_index(["variable", "state"])
    expected = (chance(1.001) - chance(0.999)) / 0.002
    assert_allclose(table["derivative"]["Z", "mean"], expected, rtol=0.05 if counted else 0.005)
