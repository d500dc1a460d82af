"""An identified effect as a formula in the observed variables' distribution."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property

from bayesgraph.graph.id_algorithm import Narrowing, Nodes, Projection, cut
from bayesgraph.graph.walk import reach

_MOST_DOORS = 50  # single nodes to try: the ID algorithm finds whatever they miss


@dataclass(frozen=True)
class Chance:
    """P(`of` | `given`)."""

    of: Nodes
    given: Nodes

    @property
    def free(self) -> Nodes:
        """The variables that its value depends on."""
        return self.of | self.given


@dataclass(frozen=True)
class Sum:
    """The sum `over` some variables of a product of factors, each to a whole power."""

    over: Nodes
    factors: frozenset[tuple[Chance | Sum, int]]

    @cached_property
    def free(self) -> Nodes:
        """The variables that its value depends on."""
        return free_in(dict(self.factors)) - self.over


Product = Mapping[Chance | Sum, int]
"""Each factor with its power, so that equal ones above and below the line cancel."""


def estimand(graph: Projection, causes: Nodes, effects: Nodes, given: Nodes) -> tuple[str, Product]:
    """Return the plainest method that gives an identified effect, and its formula."""
    dag = graph.dag
    after = cut(dag, into=causes)
    if causes.isdisjoint(reach(effects | given, after.parents)):
        return "no effect", _chance(effects, given)
    if given.isdisjoint(reach(causes, dag.children)):
        behind = cut(dag, out_of=causes)
        for names in ((), *dag.adjustment_sets(causes, effects, graph.hidden)):
            held = frozenset(names) - given
            if behind.independent(causes, effects, held | given):
                terms = _times(_chance(effects, causes | held | given), _chance(held, given))
                return "back door", _summed(terms, held)
    for door in () if given else _front_doors(graph, causes, effects):
        beyond = _times(_chance(causes, ()), _chance(effects, causes | door))
        return "front door", _summed(_times(_chance(door, causes), _summed(beyond, causes)), door)
    moved = graph.exchanged(causes, effects, given)
    ways = list(graph.narrowings(causes | moved, effects | given - moved))
    everything = graph.ancestors(effects | given - moved, graph.parents.keys())
    spare = frozenset().union(*(way.wanted for way in ways)) - effects - given
    joint = _summed(_times(*(_factor(graph, way, everything) for way in ways)), spare)
    return "ID algorithm", _over(joint, _summed(joint, effects)) if given - moved else joint


def _front_doors(graph: Projection, causes: Nodes, effects: Nodes) -> Iterator[Nodes]:
    """Try the first nodes on the way, the last ones, and each one alone."""
    dag, up = graph.dag, graph.parents
    between = graph.ancestors(effects, up.keys()) & reach(causes, dag.children).keys()
    between -= causes | effects
    first = frozenset(v for v in between if up[v] & causes)
    last = frozenset(v for v in between if any(v in up[y] for y in effects))
    behind = cut(dag, out_of=causes)
    for door in filter(
        None, (first, last, *(frozenset([v]) for v in sorted(between)[:_MOST_DOORS]))
    ):
        shut = cut(dag, out_of=door)
        if (
            effects.isdisjoint(reach(causes, shut.children))
            and behind.independent(causes, door)
            and shut.independent(door, effects, causes)
        ):
            yield door


def _factor(graph: Projection, way: Narrowing, everything: Nodes) -> Product:
    """Return the wanted nodes' distribution when all others are set (Tian and Pearl, 2002)."""
    rank, terms = graph.rank, []
    for v in way.first:
        tied = graph.district(v, {u for u in everything if rank[u] <= rank[v]})
        terms.append(_chance([v], tied.union(*map(graph.parents.__getitem__, tied)) - {v}))
    found, within = _times(*terms), way.first
    for above, district in way.steps:
        found, terms = _summed(found, within - above), []
        for v in sorted(above, key=rank.__getitem__, reverse=True):
            before = _summed(found, {v})
            terms += [_over(found, before)] * (v in district)
            found = before
        found, within = _times(*terms), district
    return found


def _chance(of: Iterable[str], given: Iterable[str]) -> Product:
    return {Chance(frozenset(of), frozenset(given)): 1} if of else {}


def _times(*products: Product) -> Product:
    powers: Counter[Chance | Sum] = Counter()
    for product in products:
        powers.update(product)
    return {factor: power for factor, power in powers.items() if power}


def _over(top: Product, bottom: Product) -> Product:
    return _times(top, {factor: -power for factor, power in bottom.items()})


def _summed(product: Product, over: Set[str]) -> Product:
    """A chance that alone has a variable sums out, and a factor that has none stands outside."""
    inside = {factor: power for factor, power in product.items() if factor.free & over}
    outside = _over(product, inside)
    for v in sorted(over):
        (factor, power), *others = ((own, n) for own, n in inside.items() if v in own.free)
        if not others and power == 1 and isinstance(factor, Chance) and v in factor.of:
            rest = _times(_over(product, {factor: 1}), _chance(factor.of - {v}, factor.given))
            return _summed(rest, over - {v})
    for factor, power in inside.items():
        if isinstance(factor, Sum) and power == len(inside) == 1:  # a sum of a sum is one sum
            return _times(outside, _summed(dict(factor.factors), factor.over | over))
    return _times(outside, {Sum(frozenset(over), frozenset(inside.items())): 1} if over else {})


def free_in(product: Product) -> Nodes:
    """Return the variables that a product's value depends on."""
    return frozenset().union(*(factor.free for factor in product))


def written(product: Product, rank: Mapping[str, int], names: Mapping[str, str]) -> str:
    """Write a formula. `names` spells the variables in use: one that a sum uses again is primed."""

    def listed(nodes: Nodes, names: Mapping[str, str]) -> str:
        return ", ".join(names[v] for v in sorted(nodes, key=rank.__getitem__))

    def text(factor: Chance | Sum) -> tuple[float, str]:
        if isinstance(factor, Chance):
            given = f" | {listed(factor.given, names)}" * bool(factor.given)
            return max(map(rank.__getitem__, factor.of)), f"P({listed(factor.of, names)}{given})"
        inner = dict(names)
        for v in sorted(factor.over):
            inner[v] = v if v not in names else primed(names[v], {*rank, *inner.values()})
        body = written(dict(factor.factors), rank, inner)
        return len(rank), f"[sum over {listed(factor.over, inner)} of {body}]"

    texts = sorted((*text(factor), power) for factor, power in product.items())
    top = " × ".join(own for _, own, power in texts for _ in range(power))
    if [*product.values()] == [1]:
        return top[1:-1] if top[0] == "[" else top
    return (top or "1") + "".join(f" / {own}" * -power for _, own, power in texts)


def primed(name: str, taken: Set[str]) -> str:
    """Return the name with the fewest primes that is not taken."""
    while name in taken:
        name += "'"
    return name
