"""Importance measures and cut sets, against enumeration in exact fractions."""

import json
from fractions import Fraction
from itertools import product
from math import comb, inf, prod

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesgraph as bg
from tests.support.enumeration import joint
from tests.support.noisy import noisy_network

STATES, TOP = ["ok", "failed"], {"Top": "failed"}
MEASURES = ["birnbaum", "fussell_vesely", "raw", "rrw"]


def event(chance):
    return {"states": STATES, "table": [1 - chance, chance]}


def gate(at_least, parents, **keys):
    keys |= {"at_least": at_least, "active": "failed"}
    return {"states": STATES, "parents": list(parents), "gate": keys}


class Tree:
    """Eight events under six gates that share them. With `negation`, some inputs count when ok."""

    def __init__(self, seed, negation):
        rng = np.random.default_rng(seed)
        chances = 10 ** rng.uniform(-15 if seed % 2 else -4, -0.1, 8)
        self.chances, self.gates = {f"E{i}": p for i, p in enumerate(chances)}, {}
        for name in "G1", "G2", "G3", "G4", "G5", "Top":
            pool = [*self.chances, *self.gates]
            inputs = {*rng.choice(pool, rng.integers(2, 7)).tolist(), pool[-1]}
            counts = {n: not (negation and rng.random() < 0.2) for n in sorted(inputs)}
            self.gates[name] = int(rng.integers(1, len(counts) + 1)), counts
        nodes = {name: event(p) for name, p in self.chances.items()}
        for name, (needed, counts) in self.gates.items():
            nodes[name] = gate(needed, counts, inputs={n: STATES[on] for n, on in counts.items()})
        self.net = bg.Network(nodes)
        self.failing = [case for case in product([False, True], repeat=8) if self.fails(case)]

    def fails(self, case):
        down = dict(zip(self.chances, case, strict=True))
        for name, (needed, counts) in self.gates.items():
            down[name] = sum(down[n] == on for n, on in counts.items()) >= needed
        return down["Top"]

    def chance(self, **fixed):
        each = [Fraction(p) for p in (self.chances | fixed).values()]
        return sum(
            prod(p if down else 1 - p for p, down in zip(each, case, strict=True))
            for case in self.failing
        )

    def measures(self, name, **fixed):
        whole, high, low = (self.chance(**fixed | own) for own in ({}, {name: 1}, {name: 0}))
        found = high - low, (whole - low) / whole, high / whole, whole / low if low else inf
        return list(map(float, found))

    def cut_sets(self):
        sets = [frozenset(np.array(list(self.chances))[list(case)]) for case in self.failing]
        return {own for own in sets if not any(other < own for other in sets)}


@pytest.mark.parametrize("seed", range(12))
def test_random_trees_with_shared_events_equal_enumeration(seed):
    tree = Tree(seed, negation=seed > 7)
    assert_allclose(tree.net.probability(TOP), float(tree.chance()), rtol=1e-12)
    table = bg.importance(tree.net, TOP, failed="failed")
    assert sorted(table.index) == list(tree.chances)
    assert_allclose(table[MEASURES], list(map(tree.measures, table.index)), rtol=1e-9)
    assert (np.diff(table["fussell_vesely"].astype("float32")) <= 0).all()

    found, sets = bg.cut_sets(tree.net, TOP, failed="failed"), tree.cut_sets()
    assert len(found) == len(sets) and set(map(frozenset, found["events"])) == sets
    chances = [prod(map(tree.chances.get, own)) for own in found["events"]]
    assert_allclose(found["probability"], sorted(chances, reverse=True), rtol=1e-12)
    least = float(np.median(chances))
    few = bg.cut_sets(tree.net, TOP, order=3, cutoff=least, failed="failed")
    assert few.equals(found.query("order <= 3 and probability >= @least").reset_index(drop=True))


def test_a_component_that_is_out_is_fixed_by_a_finding_or_an_intervention():
    tree = Tree(3, negation=False)
    for evidence in {"given": {"E1": "failed"}}, {"do": {"E1": "failed"}}:
        table = bg.importance(tree.net, TOP, **evidence)
        assert_allclose(table[MEASURES], [tree.measures(n, E1=1) for n in table.index], rtol=1e-9)
        left = {own - {"E1"} for own in tree.cut_sets()}
        least = {own for own in left if not any(other < own for other in left)}
        assert set(map(frozenset, bg.cut_sets(tree.net, TOP, **evidence)["events"])) == least


def test_a_tiny_share_keeps_its_digits_beside_a_likely_cause_and_a_zero_has_one():
    nodes = {"Big": event(0.3), "A": event(1e-15), "B": event(2e-15), "Never": event(0.0)}
    nodes["All"] = gate("all", ["A", "B", "Never"])
    nodes["Both"] = gate("all", "AB")
    noisy = {"active": "failed", "causes": {n: {"failed": 0.5} for n in ("Big", "Both", "All")}}
    table = bg.importance(bg.Network(nodes | {"Top": {"states": STATES, "noisy_or": noisy}}), TOP)
    assert_allclose(table["birnbaum"][["A", "Never"]], [0.85 * 1e-15, 0.85 * 5e-31], rtol=1e-12)


def test_any_network_has_measures_by_conditioning():
    net, given = noisy_network(5), {"Z": "a"}
    table = bg.importance(net, {"Y": "high"}, given, failed={"C1": ["b", "c"]})
    assert table["state"]["C1"] == "b or c" and len(table) == 5
    for name, row in table.iterrows():
        down = row["state"].split(" or ")
        up = [state for state in net.states(name) if state not in down]
        whole, high, low = (
            joint(net, given | own | {"Y": "high"}).sum() / joint(net, given | own).sum()
            for own in ({}, {name: down}, {name: up})
        )
        assert_allclose([*row[MEASURES]], [high - low, 1 - low / whole, high / whole, whole / low])


def test_events_with_a_common_cause_are_basic_events_too():
    pump = {"states": STATES, "parents": ["Flood"], "table": [[0.99, 0.01], [0.5, 0.5]]}
    net = bg.Network({"Flood": event(0.1), "A": pump, "B": pump, "Top": gate("all", "AB")})
    both, one = 0.9 * 0.01**2 + 0.1 * 0.25, 0.9 * 0.01 + 0.1 * 0.5
    table = bg.importance(net, TOP)["birnbaum"]
    assert_allclose(table[["Flood", "A"]], [0.25 - 0.01**2, both / one])
    assert bg.cut_sets(net, TOP).values.tolist() == [[("A", "B"), 2, pytest.approx(both)]]


@pytest.mark.filterwarnings("ignore:These measures are ratios of numerical answers")
def test_a_measurement_below_the_gates_may_be_left_out_or_be_the_event():
    nodes = {"A": event(1e-9), "B": event(0.2), "Top": gate("any", "AB")}
    nodes["Cost"] = {
        "parents": ["Top"],
        "gaussian": {"intercept": 0, "effects": {"Top": {"failed": 50}}, "sd": 1},
    }
    for subject in TOP, {"Cost": ">25"}:
        assert_allclose(
            bg.importance(bg.Network(nodes), subject)["birnbaum"], [1 - 1e-9, 0.8], rtol=1e-6
        )


def test_a_gate_written_row_by_row_has_cut_sets_and_a_table_of_chances_has_none():
    assert list(bg.cut_sets(bg.example("asia"), {"either": "yes"})["events"]) == [
        ("lung",),
        ("tub",),
    ]
    with pytest.raises(bg.BayesGraphError, match="xray is a matter of chance"):
        bg.cut_sets(bg.example("asia"), {"xray": "yes"})
    with pytest.raises(bg.BayesGraphError, match="Set Bus1 to one state with `do`"):
        bg.cut_sets(bg.example("cooling"), {"Cooling": "failed"}, {"Bus1": "ok"})


def test_a_formula_is_a_gate_too():
    parts = {f"P{i}": event(0.1) for i in range(30)}
    count = " + ".join(f'({name} == "failed")' for name in parts)
    top = {"states": STATES, "parents": [*parts], "formula": f'"failed" if {count} > 1 else "ok"'}
    assert list(bg.cut_sets(bg.Network(parts | {"Top": top}), TOP)["order"]) == [2] * comb(30, 2)


def test_too_many_cut_sets_are_counted_and_a_cutoff_lists_the_rest():
    parts = {f"P{i}": event(0.5 if i < 11 else 1e-3) for i in range(60)}
    net = bg.Network(parts | {"Top": gate(10, parts)})
    with pytest.raises(bg.TooLargeError, match=f"There are {comb(60, 10):,} minimal cut sets"):
        bg.cut_sets(net, TOP)
    assert len(bg.cut_sets(net, TOP, cutoff=0.5**10)) == 11 and bg.cut_sets(net, TOP, order=9).empty


def test_a_large_tree_keeps_differences_that_a_float_would_lose():
    nodes = {f"E{i}": event(1e-8 * (1 + i / 2000)) for i in range(1500)} | {"Big": event(0.3)}
    votes = {f"G{i}": gate("all", [f"E{3 * i + j}" for j in range(3)]) for i in range(500)}
    net = bg.Network(
        nodes | votes | {"Top": gate("any", ["Big", *votes]), "Seen": gate("any", ["Big"])}
    )
    found = bg.importance(net, TOP, likelihood={"Seen": {"ok": 0.9, "failed": 0.1}})["birnbaum"]
    assert_allclose(found["E0"], 0.63 / 0.66 * 1e-16 * 1.0005 * 1.001, rtol=1e-10)


def test_a_deep_tree_is_within_reach():
    nodes = {f"E{i}": event(1e-3) for i in range(1201)} | {"G0": gate("any", ["E0"])}
    nodes |= {f"G{i}": gate("any", [f"E{i}", f"G{i - 1}"]) for i in range(1, 1200)}
    net = bg.Network(nodes | {"Top": gate("all", ["G1199", "E1200"])})
    assert list(bg.cut_sets(net, TOP)["order"]) == [2] * 1200


def test_an_event_that_cannot_happen_is_refused():
    net = bg.Network({"A": event(0.0), "Top": gate("any", "A")})
    with pytest.raises(bg.BayesGraphError, match="Top=failed cannot happen"):
        bg.importance(net, TOP)


def test_the_commands(run):
    rows = json.loads(run("importance cooling Cooling=failed --json"))
    tank = next(row for row in rows if row["variable"] == "Tank")
    whole = bg.example("cooling").probability({"Cooling": "failed"})
    assert tank["state"] == "empty" and tank["raw"] == pytest.approx(1 / whole)
    sets = json.loads(run("cut-sets cooling Cooling=failed --order 1 --given PumpA=failed --json"))
    singles = {"PumpB", "PumpC", "Breaker2", "Tank=empty"}
    assert {name for row in sets for name in row["events"]} == singles
    assert "PumpA, PumpB" in run("cut-sets cooling Cooling=failed --cutoff 1e-4")


def test_cut_sets_take_an_intervention_that_is_a_distribution():
    net = bg.Network({"A": event(0.1), "B": event(0.2), "Top": gate("all", "AB")})
    found = bg.cut_sets(net, TOP, do={"A": {"ok": 0.5, "failed": 0.5}})
    assert_allclose(found.probability, [0.5 * 0.2])


def test_a_choice_that_is_made_is_like_a_root_and_a_policy_may_head_off_a_cut_set():
    event = {"states": ["ok", "failed"]}
    net = bg.Network(
        {
            "Grid": event | {"table": [0.8, 0.2]},
            "Fuel": event | {"table": [0.99, 0.01]},
            "Hire": {"states": ["no", "yes"], "decision": True},
            "Test": event | {"parents": ["Fuel"], "table": [[0.95, 0.05], [0.1, 0.9]]},
            "Renew": {"states": ["no", "yes"], "decision": True, "parents": ["Hire", "Test"]},
            "Dark": {
                "states": ["no", "yes"],
                "formula": 'Grid == "failed" and Fuel == "failed" and Renew == "no"',
            },
            "Cost": {"utility": "-1000 * Dark - 5 * Renew - Hire"},
        }
    )
    top, choice = {"Dark": "yes"}, {"Renew": "no"}
    assert_allclose(bg.importance(net, top, choice)["birnbaum"][["Grid", "Fuel"]], [0.01, 0.2])
    assert_allclose(bg.cut_sets(net, top, choice)["probability"], [0.002])
    assert_allclose(bg.cut_sets(bg.decide(net).network, top)["probability"], [0.002 * 0.1])
