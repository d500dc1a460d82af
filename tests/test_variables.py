import pandas as pd
import pytest

import bayesgraph as bg
from bayesgraph.data import match_columns, unmatched
from bayesgraph.variables import Labels, Variable


def network(parent):
    size = len(parent["states"])
    rows = [[(at + 1) / 10, 1 - (at + 1) / 10] for at in range(size)]
    return bg.Network(
        {
            "X": parent | {"table": [1 / size] * size},
            "Y": {"states": ["yes", "no"], "parents": ["X"], "table": rows},
        }
    )


def test_a_label_names_its_node_in_a_query_and_as_a_header():
    net = network({"states": ["a", "b"], "label": "Has a cough?"})
    assert net.query("Y", given={"has a cough?": "b"})["yes"] == pytest.approx(0.2)
    frame = pd.DataFrame({"Has a cough?": ["b", "a", "b"], "Y": ["no", "no", "yes"]})
    assert net.predict_proba(frame, "Y")["yes"].tolist() == pytest.approx([0.2, 0.1, 0.2])
    assert bg.fit(net, frame, prior=0).table("Y").tolist() == [[0, 1], [0.5, 0.5]]


def test_a_name_wins_over_a_label_and_a_shared_label_names_nothing():
    variables = [Variable("A", label="b"), Variable("B", label="Same"), Variable("C", label="Same")]
    assert [Labels.of(variables).find(text) for text in ("b", "Same", "")] == [1, None, None]
    assert match_columns(["Long", "A"], [Variable("A", label="Long")]) == {"A": 1}
    assert unmatched(["b", "Same"], variables) == (["A", "C"], ["Same"])


@pytest.mark.parametrize(
    ("value", "chance"), [(2, 0.2), (1, 0.1), (15, 0.2), (2.5, 0.1), (21, 0.3)]
)
def test_bins_named_by_numbers_have_one_rule_for_queries_frames_and_files(value, chance, tmp_path):
    net = network({"states": [1, 2, 3], "edges": [10, 20]})
    for spelt in value, float(value), str(value), str(float(value)):
        assert net.query("Y", given={"X": spelt})["yes"] == pytest.approx(chance)
        frame = pd.DataFrame({"X": [spelt]})
        frame.to_csv(tmp_path / "a.csv", index=False)
        for data in frame, frame.astype("category"), tmp_path / "a.csv":
            assert net.predict_proba(data, "Y")["yes"].tolist() == pytest.approx([chance])


def test_measurements_that_happen_to_name_bins_are_pointed_out():
    net = network({"states": [1, 2, 3], "edges": [10, 20]})
    with pytest.warns(UserWarning, match="but 3 were read as the states"):
        net.predict_proba(pd.DataFrame({"X": [1, 3, 17.5]}), "Y")


@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize("cuts", [[0, 5, 10, 20], [0.0, 5.0, 10.0, 20.5]])
@pytest.mark.parametrize("kind", ["category", "interval", str])
def test_a_column_from_cut_takes_intervals_and_raw_numbers(kind, cuts, right):
    column = pd.Series(pd.cut([15, 1, 2, 7], cuts, right=right))
    frame = pd.DataFrame(
        {"X": column.astype(column.cat.categories.dtype if kind == "interval" else kind)}
    )
    net = bg.fit("X -> Y", frame.assign(Y=["b", "a", "b", "b"]), prior=0)
    assert net.table("X").tolist() == [0.5, 0.25, 0.25]
    for value in pd.Interval(0, 5, "right" if right else "left"), column[1], 3, 5 if right else 0:
        assert net.query("Y", given={"X": value})["a"] == 0.5
        assert net.predict_proba(pd.DataFrame({"X": [value]}), "Y")["a"].tolist() == [0.5]


def test_an_interval_names_a_bin_only_if_it_lies_within_it():
    variable = Variable("X", ("low", "mid", "high"), edges=(5, 10))
    intervals = [
        (0, 5, "right"),
        (5, 10, "right"),
        (11, 12, "both"),
        (5, 9, "left"),
        (0, 7, "right"),
    ]
    assert [variable.find(pd.Interval(*ends)) for ends in intervals] == [0, 1, 2, None, None]


def test_a_number_names_the_state_that_single_precision_has_blurred():
    variable = Variable("Risk", ("0", "0.19999999", "0.60000002", "0.7000100", "12345678.5"))
    assert [variable.find(value) for value in (0.2, "0.2", 0.6, "0.60000002")] == [1, 1, 2, 2]
    assert [variable.find(value) for value in (0.7, 0.21, 12346000)] == [None] * 3
