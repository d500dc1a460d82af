"""A model as the page first needs it: its cards, its arrows and its sliders."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bayesgraph.display.tables import cell_text
from bayesgraph.dynamic import DynamicNetwork
from bayesgraph.nodes import Node
from bayesgraph.viewer.placement import MOST_LINES, card_size

_TAIL_SCORES = -2.5, 2.5  # a slider covers nearly all of a parameter's distribution


def cards(model: Any) -> list[dict[str, Any]]:
    """Return what is fixed of each node."""
    return [_card(model, node) for node in model.nodes]


def top_event(node: Node) -> str | None:
    """Return the state that a gate's inputs bring about, or None if it is no gate."""
    causes, states = node.form.causes, node.variable.states
    active = (own for at, own in enumerate(states) if causes(at) == causes(None))
    return next(active, None) if node.parents and causes(None) else None


def _card(model: Any, node: Node) -> dict[str, Any]:
    variable, form = node.variable, node.form
    dynamic = isinstance(model, DynamicNetwork)
    timed = dynamic and node.name not in model.static
    role = "decision" if form.chosen else "utility" if form.valued else "chance"
    width, height = card_size(len(variable.states), role, timed)
    facts = (node.kind or "no table yet").replace("_", " "), form.rule, "hidden" * variable.hidden
    parents = (_link(model, parent)[0] for parent in node.parents)
    return {
        "name": node.name,
        "label": variable.label * (variable.label != node.name),
        "description": variable.description,
        "kind": ", ".join(filter(None, [*facts, "static" * (dynamic and not timed)])),
        "role": role,
        "states": variable.states,
        "parents": list(dict.fromkeys(parents)),
        "rule": form.rule,
        "event": top_event(node),
        "hidden": variable.hidden,
        "binned": variable.edges is not None,
        "columns": len(variable.states) > MOST_LINES,
        "timed": timed,
        "width": width,
        "height": height,
    }


def arrows(model: Any) -> list[dict[str, Any]]:
    """Return each arrow's ends and its look. One from the past stands for all that pair's lags."""
    lags: dict[tuple[str, str, str], list[str]] = {}
    for node in model.nodes:
        for tail, lag in (_link(model, parent) for parent in node.parents):
            look = "lagged" if lag else "informs" if node.form.chosen else "plain"
            lags.setdefault((tail, node.name, look), []).extend([f"t−{lag}"] * bool(lag))
    return [
        {"tail": tail, "head": head, "look": look, "lag": ", ".join(own)}
        for (tail, head, look), own in lags.items()
    ]


def _link(model: Any, parent: str) -> tuple[str, int]:
    return model.link(parent) if isinstance(model, DynamicNetwork) else (parent, 0)


def sliders(model: Any) -> Iterator[dict[str, Any]]:
    """Yield each parameter with its ends. One that others define has none."""
    for name, value in model.parameters.items():
        own = model.parameters.stated[name]
        if own.expression is not None:
            low = high = value
        elif own.range or own.law:
            low, high = own.range or (float(f"{own.law.at(z):.3g}") for z in _TAIL_SCORES)
        elif 0.05 <= value < 1:
            low, high = 0, 1
        else:
            low, high = sorted((0, 2 * value or 1))
        low, high = min(low, value), max(high, value)
        yield {
            "name": name,
            "value": value,
            "low": low,
            "high": high,
            "ends": [cell_text(float(end)) for end in (low, high)],
            "log": low > 0 and high > 20 * low,
            "whole": high - low >= 4 and all(x % 1 == 0 for x in (low, value, high)),
            "description": own.keys.get("description", ""),
            "formula": own.keys["value"] if own.expression else "",
        }
