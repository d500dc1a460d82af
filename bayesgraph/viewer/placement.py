"""Where the cards go: as the model places them, or in Graphviz's layers, or else on a grid."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np

from bayesgraph.display.picture import opened

Sizes = tuple[tuple[int, int], ...]
Links = tuple[tuple[int, int], ...]

MOST_LINES = 12  # states with a line each. More have a column each
_WIDTH, _WIDE = 184, 260
_FRAME, _LINE, _LINE_OVER_TIME, _COLUMNS, _MEASUREMENT, _CAPTION = 38, 27, 48, 86, 117, 24
_GAP = 24
_WINDOW = np.array([1.5, 1.0])  # the shape that a layout should fill
_MOST_ROOM = 1_400  # pixels of height, past which a fitted layout is hard to read
_MOST_IN_LAYERS, _MOST_ROUTED, _MOST_SPREAD = 150, 130, 2_500
_SWAPS, _PIVOTS, _ROUNDS = 60_000, 50, 12


class Placed(NamedTuple):
    """Each card's centre, each link's SVG path or None, and the pixels to a unit of the model's."""

    centres: list[list[float]]
    paths: list[str | None]
    scale: float = 1.0


def card_size(states: int, role: str, timed: bool) -> tuple[int, int]:
    """Return a card's width and height, as `page.css` fills them."""
    line = _LINE_OVER_TIME if timed else _LINE
    body = _COLUMNS if states > MOST_LINES else states * line or _MEASUREMENT
    width = _WIDE if timed or role == "decision" else _WIDTH  # for steps, or options' utilities
    return width, _FRAME + (_CAPTION if role == "utility" else body)


@lru_cache(16)  # a file is read again at each edit, and its shape seldom changes
def arranged(sizes: Sizes, links: Links) -> Placed:
    """Lay out cards. Layers show causes above effects, but may leave the cards too small."""
    if len(sizes) > _MOST_IN_LAYERS or len(links) > 4 * _MOST_IN_LAYERS:
        cells = _near_their_links(_grid(sizes, 1.25), len(sizes), links)
        return Placed(_stacked(sizes, cells).tolist(), [None] * len(links))

    def room(placed: Placed) -> float:
        return max(1000, *((np.ptp(placed.centres, axis=0) + np.max(sizes, axis=0)) / _WINDOW))

    down, across = (
        _drawn(_dot(sizes, links, f"rankdir={way} nodesep=0.36 ranksep=0.62 nslimit=20"), "dot")
        for way in ("TB", "LR")
    )
    best = across if room(across) < 0.85 * room(down) else down
    if room(best) <= _MOST_ROOM:
        return best
    centres = _stacked(sizes, _untangled(_dealt(_grid(sizes, 1.15), np.array(down.centres)), links))
    packed = Placed(centres.tolist(), [None] * len(links))
    if room(packed) > 0.75 * room(best):
        return best
    return _routed(sizes, links, centres)


def _routed(sizes: Sizes, links: Links, centres: np.ndarray) -> Placed:
    """Lead the arrows around cards that have their places."""
    if len(links) > _MOST_ROUTED:
        return Placed(centres.tolist(), [None] * len(links))
    source = _dot(sizes, links, 'splines=true esep="+5" sep="+5" notranslate=true', centres)
    return Placed(centres.tolist(), _drawn(source, "nop").paths)


def _dot(sizes: Sizes, links: Links, attributes: str, centres: Any = ()) -> str:
    boxes = (f"{v} [width={w / 72:.3f} height={h / 72:.3f}]" for v, (w, h) in enumerate(sizes))
    places = (f'{v} [pos="{x},{-y}"]' for v, (x, y) in enumerate(centres))
    arrows = (f"{tail} -> {head} [id={at}]" for at, (tail, head) in enumerate(links))
    lines = [attributes, 'node [shape=box fixedsize=true label=""]', *boxes, *places, *arrows]
    return "digraph {" + "\n".join(lines) + "}"


def _drawn(source: str, program: str) -> Placed:
    def point(text: str) -> list[float]:
        x, y = map(float, text.split(","))
        return [round(x, 1), round(top - y, 1)]

    def path(spline: str) -> str | None:
        points = ["{} {}".format(*point(own)) for own in spline.split() if own[0] != "e"]
        return f"M{points[0]}C{' '.join(points[1:])}" if points else None

    with opened(source) as graph:
        graph.layout(program)
        top = 0.0 if program == "nop" else float(graph.graph_attr["bb"].split(",")[3])
        centres = [point(graph.get_node(v).attr["pos"]) for v in range(len(graph))]
        edges = sorted(graph.edges(), key=lambda edge: int(edge.attr["id"]))
        return Placed(centres, [path(edge.attr["pos"] or "") for edge in edges])


def _cell(sizes: Sizes) -> np.ndarray:
    return np.array([np.max(sizes, axis=0)[0], np.mean(sizes, axis=0)[1]]) + 2 * _GAP


def _grid(sizes: Sizes, spare: float) -> np.ndarray:
    """Return the (column, row)s of a grid that has the window's shape, and some cells to spare."""
    count, (wide, high) = len(sizes), _cell(sizes)
    across = max(1, round(np.sqrt(spare * count * _WINDOW[0] * high / wide)))
    down = int(np.ceil(spare * count / across))
    return np.stack(np.divmod(np.arange(across * down), across)[::-1], axis=1)


def _dealt(cells: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return a cell for each point, and then the empty ones. Both are halved until they pair up."""
    taken = np.empty(len(points), int)
    waiting = [(np.arange(len(points)), np.arange(len(cells)))]
    while waiting:
        own, free = waiting.pop()
        if len(own) == 1:
            taken[own] = free[0]
            continue
        axis = np.ptp(cells[free], axis=0).argmax()
        own = own[np.argsort(points[own, axis], kind="stable")]
        free = free[np.lexsort((cells[free, 1 - axis], cells[free, axis]))]
        cut = len(free) * (half := len(own) // 2) // len(own)
        waiting += (own[:half], free[:cut]), (own[half:], free[cut:])
    return np.concatenate([cells[taken], np.delete(cells, taken, axis=0)])


def _near_their_links(cells: np.ndarray, count: int, links: Links) -> np.ndarray:
    """Start from Brandes and Pich's pivot MDS. Then draw linked cards together, and deal again."""
    from scipy.sparse import coo_array, csgraph

    linked = coo_array((np.ones(len(links)), np.array(links, int).reshape(-1, 2).T), (count, count))
    linked = (linked + linked.T).tocsr()
    pivots = np.linspace(0, count - 1, _PIVOTS).astype(int)
    apart = csgraph.shortest_path(linked, unweighted=True, indices=pivots)
    squares = np.minimum(apart, apart[np.isfinite(apart)].max() + 1) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    cells = _dealt(cells, np.linalg.svd(squares, full_matrices=False)[2][:2].T)
    weights = 1 + linked.sum(axis=1)[:, None]
    for left in range(_ROUNDS, 0, -1):
        points = cells[:count]
        for _ in range(3 * left):
            points = (points + linked @ points) / weights
        cells = _dealt(cells, points)
    return cells


def _untangled(cells: np.ndarray, links: Links) -> np.ndarray:
    """Swap cells by simulated annealing, so that arrows are short and few point upwards."""
    at, random = cells.tolist(), Random(0)
    ends: list[list[tuple[int, int]]] = [[] for _ in at]
    for link in links:
        for end in link:
            ends[end].append(link)

    def cost(touched: list[tuple[int, int]]) -> float:
        total = 0.0
        for tail, head in touched:
            dx, dy = at[head][0] - at[tail][0], at[head][1] - at[tail][1]
            total += (1.3 * dx * dx + dy * dy) ** 0.75 + 2.5 * (dy < 0) + 0.8 * (dy == 0)
        return total

    for heat in np.geomspace(1.5, 0.1, _SWAPS).tolist():
        a, b = random.randrange(len(at)), random.randrange(len(at))
        before = cost(touched := ends[a] + ends[b])
        at[a], at[b] = at[b], at[a]
        if cost(touched) - before > heat * random.expovariate(1):
            at[a], at[b] = at[b], at[a]
    return np.array(at)


def _stacked(sizes: Sizes, cells: np.ndarray) -> np.ndarray:
    """Return the centres. A card that is taller than its cell pushes down those below it."""
    centres, floors = cells[: len(sizes)] * _cell(sizes), dict[int, float]()
    for v in np.argsort(centres[:, 1], kind="stable"):
        column, half = cells[v, 0], sizes[v][1] / 2
        centres[v, 1] = max(centres[v, 1], floors.get(column, -np.inf) + half)
        floors[column] = centres[v, 1] + half + 1.6 * _GAP
    return centres.round()


def as_placed(sizes: Sizes, links: Links, positions: Sequence[Sequence[float]]) -> Placed:
    """Spread a model's own positions, which may be meant for small icons, until the cards fit."""
    centres, boxes = np.array(positions, float), np.array(sizes, float)
    if not 1 < len(sizes) <= _MOST_SPREAD:
        return Placed(centres.tolist(), [None] * len(links))
    needed = (boxes[:, None] + boxes) / 2 + _GAP / 2
    with np.errstate(divide="ignore"):
        factors = (needed / np.abs(centres[:, None] - centres)).min(axis=2)
    factors[np.isinf(factors)] = 0
    crowded = float(np.quantile(factors.max(axis=1), 0.7, method="lower"))
    scale = 1.0 if crowded <= 1.15 else round(1.2 * crowded, 1)
    centres *= scale
    order = np.argsort(centres[:, 1], kind="stable")
    for at, v in enumerate(order):  # any that still overlap give way downwards
        above = order[:at]
        while (hit := above[(abs(centres[above] - centres[v]) < needed[v, above]).all(1)]).size:
            centres[v, 1] = (centres[hit, 1] + needed[v, hit, 1]).max() + _GAP
    return _routed(sizes, links, centres.round(1))._replace(scale=scale)


def layout(
    cards: Sequence[Mapping[str, Any]],
    arrows: Sequence[Mapping[str, Any]],
    positions: Mapping[str, Sequence[float]] | None = None,
) -> dict[str, Any]:
    """Return the cards' `places`, each with its count of links to others, and their `arrows`."""
    number = {card["name"]: v for v, card in enumerate(cards)}
    inside, lost = [], dict.fromkeys(number, 0)
    for arrow in arrows:
        ends = [end for end in (arrow["tail"], arrow["head"]) if end in number]
        if len(ends) == 2:
            inside.append(arrow)
        elif ends:
            lost[ends[0]] += 1
    sizes = tuple((card["width"], card["height"]) for card in cards)
    links = tuple((number[own["tail"]], number[own["head"]]) for own in inside)
    if positions:
        placed = as_placed(sizes, links, [positions[name] for name in number])
    else:
        placed = arranged(sizes, links)
    return {
        "places": [[name, *placed.centres[v], lost[name]] for name, v in number.items()],
        "arrows": [{**own, "path": path} for own, path in zip(inside, placed.paths, strict=True)],
        "scale": placed.scale,
    }
