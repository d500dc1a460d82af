"""A ranked node (Fenton, Neil and Caballero 2007): a rating that follows its parents' ratings.

Each variable's states cut [0, 1] into equal parts, in their declared order. A parent stands at the
middle of its part. The child is normal about a weighted function of those, cut off at 0 and 1.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import compress, pairwise
from math import erf, erfc, inf, lcm, prod, sqrt
from typing import Any

import numpy as np

from bayesgraph.errors import listing
from bayesgraph.nodes.base import Printed
from bayesgraph.nodes.syntax.family import Family
from bayesgraph.nodes.syntax.faults import Place, shown
from bayesgraph.nodes.syntax.number_checks import Checks
from bayesgraph.nodes.syntax.values import is_scalar
from bayesgraph.nodes.totals import Tally, Totalled, fraction
from bayesgraph.variables import Labels, Variable, to_label

_KEYS = Labels(["weights", "sd", "function", "reversed"])
_FUNCTIONS = ("mean", "min", "max")
_MIX = Labels(["min", "max"])
_MOST_PRINTED = 64  # rows of the full table, past which the weights are printed instead


@dataclass(frozen=True, eq=False)
class Ranked(Totalled):
    """Each parent has a size, a weight, and a flag for a scale that runs against the child's.

    A parent of weight 0 plays no part. A `function` that is a pair weighs the least of the parents
    and the greatest.
    """

    sizes: tuple[int, ...]
    weights: tuple[float, ...]
    reverse: tuple[bool, ...]
    sd: float
    function: str | tuple[float, ...] = "mean"

    @classmethod
    def read(cls, family: Family, value: Any, place: Place) -> Ranked | None:
        reader, name, before = family.reader, family.name, len(family.reader.faults)
        fields = reader.fields(value, _KEYS, place, f"`ranked` of {name}")
        if len(reader.faults) > before:
            return None
        if not family.parents:
            family.fault(place, f"The ranked node {name} has no parents. List them")
            return None
        if "sd" not in fields:
            family.fault(place, f"`ranked` of {name} needs `sd`, on a scale from 0 to 1: say 0.15")
        sd = reader.number(fields.get("sd", 1), (*place, "sd"), f"The sd of {name}")
        names, here = Labels(parent.name for parent in family.parents), (*place, "weights")
        typed = fields.get("weights", dict.fromkeys(names.labels, 1))
        before, named = (
            len(reader.faults),
            reader.fields(typed, names, here, f"`weights` of {name}"),
        )
        if len(reader.faults) == before and (
            missing := [n for n in names.labels if n not in named]
        ):
            family.fault(here, f"`weights` of {name} leaves out {listing(missing)}. Give each one")
        weights = [
            reader.number(named.get(n, 1), (*here, n), f"The weight of {n} in {name}") or 0.0
            for n in names.labels
        ]
        typed, here = fields.get("reversed", ()), (*place, "reversed")
        turned = reader.labels(
            [typed] if is_scalar(typed) else typed, here, f"`reversed` of {name}"
        )
        for parent in turned or ():
            if names.find(parent) is None:
                family.fault(here, names.complaint(parent, name, "parent"))
        against = set(map(names.find, turned or ()))
        reverse = tuple(at in against for at in range(len(weights)))
        function: Any = fields.get("function")
        if isinstance(function, Mapping):
            mix = reader.fields(
                function, _MIX, here := (*place, "function"), f"`function` of {name}"
            )
            function = tuple(
                reader.number(mix.get(key, 0), (*here, key), f"The {key} of {name}") or 0.0
                for key in _MIX.labels
            )
        else:
            function = reader.text(fields, "function", place, name).lower() or "mean"
        return cls(family.shape, tuple(weights), reverse, sd or 0.0, function)

    @classmethod
    def implied_parents(cls, value: Any) -> tuple[str, ...]:
        weights = value.get("weights") if isinstance(value, Mapping) else None
        return tuple(map(to_label, weights)) if isinstance(weights, Mapping) else ()

    def write(self, variable: Variable, parents: Sequence[Variable]) -> dict[str, Any]:
        names = [parent.name for parent in parents]
        keys: dict[str, Any] = {"weights": dict(zip(names, self.weights, strict=True))}
        if any(self.reverse):
            keys["reversed"] = list(compress(names, self.reverse))
        if isinstance(self.function, tuple):
            keys["function"] = dict(zip(_MIX.labels, self.function, strict=True))
        elif self.function != "mean":
            keys["function"] = self.function
        return keys | {"sd": self.sd}

    def checked(self, checks: Checks) -> Ranked:
        name = checks.name
        if self.sizes != checks.shape:
            checks.fault(f"`ranked` of {name} does not fit its parents' states")
        if not (any(self.weights) and all(0 <= weight < inf for weight in self.weights)):
            checks.fault(
                f"The weights of {name} must be finite, 0 or more, and not all 0. List a parent"
                " that works the other way under `reversed`"
            )
        if not 0 <= self.sd < inf:
            checks.fault(f"{name} has the sd {self.sd:g}, which must be finite, and 0 or more")
        if isinstance(self.function, tuple):
            if not (min(self.function) >= 0 and 0 < sum(self.function) < inf):
                checks.fault(f"The min and max of {name} must be finite, 0 or more, and not both 0")
            if len(set(filter(None, self.weights))) > 1:
                checks.fault(f"{name} mixes min and max, so its parents' weights must be equal")
        elif self.function not in _FUNCTIONS:
            checks.fault(f"The function of {name} is mean, min or max, not {shown(self.function)}")
        return self

    def tally(self, variable: Variable) -> Tally:
        weights, unit = list(map(fraction, self.weights)), 2 * lcm(*self.sizes)
        middles = [
            [(2 * state + 1) * unit // (2 * size) for state in range(size)][:: -1 if turn else 1]
            for size, turn in zip(self.sizes, self.reverse, strict=True)
        ]

        def rule(centres: Any) -> np.ndarray:
            return np.array([_shares(x, self.sd, len(variable.states)) for x in centres])

        if isinstance(self.function, tuple):
            return _mixed(middles, weights, unit, self.function, rule)
        if self.function != "mean":
            return _extreme(middles, weights, unit, 1 if self.function == "min" else -1, rule)
        whole = unit * sum(weights)
        pairs = zip(weights, middles, strict=True)
        return Tally.of_sum([[weight * x / whole for x in own] for weight, own in pairs], rule)

    def with_parent(self, family: Family) -> Ranked:
        weights, reverse = (*self.weights, 0.0), (*self.reverse, False)
        return replace(self, sizes=family.shape, weights=weights, reverse=reverse)

    def without_parent(self, axis: int) -> Ranked | None:
        each = {key: vars(self)[key] for key in ("sizes", "weights", "reverse")}
        rest = {key: own[:axis] + own[axis + 1 :] for key, own in each.items()}
        return None if self.weights[axis] else replace(self, **rest)

    def printed(self, variable: Variable, parents: Sequence[Variable], brief: bool) -> Printed:
        if not brief and prod(self.sizes) <= _MOST_PRINTED:
            return super().printed(variable, parents, brief)
        each = zip(parents, self.weights, self.reverse, strict=True)
        rows = [([own.name + " (reversed)" * turn], [f"{weight:g}"]) for own, weight, turn in each]
        own = self.function
        title = "min and max as {:g} to {:g}".format(*own) if isinstance(own, tuple) else own
        return Printed([f"{title}, with sd {self.sd:g}, of"], ["weight"], rows, len(rows))


def _extreme(
    middles: list[list[int]], weights: list[Fraction], unit: int, sign: int, rule: Any
) -> Tally:
    """The least, or with a `sign` of -1 the greatest, of (w x + the other parents) / (w + n - 1).

    That is (sum + (w - 1) x) / (w + n - 1). So a total is the plain sum, and for each different
    weight the most extreme x that has it.
    """
    others = sum(map(bool, weights)) - 1
    leans = {w: sign * ((w > 1) - (w < 1)) for w in weights if w}
    idle = (0, *[unit] * len(leans))
    parts = [
        [(x, *(lean * x if w == own else unit for w, lean in leans.items())) for x in states]
        if own
        else [idle] * len(states)
        for own, states in zip(weights, middles, strict=True)
    ]
    terms = [(float(w - 1) * lean, float(w + others) * unit) for w, lean in leans.items()]

    def centre(total: tuple[int, ...]) -> float:
        each = zip(total[1:], terms, strict=True)
        return sign * min(sign * (total[0] + more * x) / whole for x, (more, whole) in each)

    return Tally(
        parts,
        lambda totals: rule(map(centre, totals)),
        lambda total, part: (total[0] + part[0], *map(min, total[1:], part[1:])),
        idle,
    )


def _mixed(
    middles: list[list[int]], weights: list[Fraction], unit: int, mix: Sequence[float], rule: Any
) -> Tally:
    """A weighted mean of the least parent and the greatest, which are all that a total holds."""
    idle, whole = (unit, 0), unit * sum(mix)
    pairs = zip(weights, middles, strict=True)
    return Tally(
        [[(x, x) if weight else idle for x in states] for weight, states in pairs],
        lambda totals: rule((mix[0] * low + mix[1] * high) / whole for low, high in totals),
        lambda total, part: (min(total[0], part[0]), max(total[1], part[1])),
        idle,
    )


def _shares(centre: float, sd: float, count: int) -> list[float]:
    """Return a normal's mass in each of `count` equal parts of [0, 1], out of its mass in all."""
    scale = sqrt(2) * min(max(sd, 1e-300), 1e100)
    ends = [(edge / count - float(centre)) / scale for edge in range(count + 1)]
    masses = [  # each from the side on which the difference keeps its digits
        erfc(a) - erfc(b) if a > 0.5 else erfc(-b) - erfc(-a) if b < -0.5 else erf(b) - erf(a)
        for a, b in pairwise(ends)
    ]
    total = sum(masses)
    return [mass / total for mass in masses]
