"""The tensors of a plan: which variables each has, and how far apart its entries lie."""

from typing import NamedTuple

import numpy as np

from bayesgraph.engine.opcodes import IN_PLACE, OFFSET, OP, RANK, SIZE, SUM, WORK, A, B
from bayesgraph.runtime.jit import routine


class Tensors(NamedTuple):
    """Step t makes tensor t, C-ordered over `scopes[t, :rank]`. `card[v]` counts v's states."""

    steps: np.ndarray
    scopes: np.ndarray
    card: np.ndarray


@routine(_nrt=False, forceinline=True)
def stride(tensors: Tensors, t: int, v: int) -> int:
    """Return the stride of variable v in tensor t, or 0 if t lacks it."""
    step = 1
    for k in range(tensors.steps[t, RANK] - 1, -1, -1):
        if tensors.scopes[t, k] == v:
            return step
        step *= tensors.card[tensors.scopes[t, k]]
    return 0


@routine(_nrt=False)
def union_size(tensors: Tensors, a: int, b: int) -> int:
    """Return the entries of a table over the variables of both a and b."""
    size = tensors.steps[a, SIZE]
    for k in range(tensors.steps[b, RANK]):
        if not stride(tensors, a, tensors.scopes[b, k]):
            size *= tensors.card[tensors.scopes[b, k]]
    return size


@routine(_nrt=False)
def add_product(tensors: Tensors, wanted: np.ndarray, s: int, a: int, b: int) -> None:
    """Make step s the product of a and b, over the variables v with `wanted[v] == s`.

    A is the larger. The result's axes are (shared, B's own, A's own), so that its innermost run
    is one entry of B times many of A.
    """
    steps, scopes, card = tensors
    if steps[a, SIZE] < steps[b, SIZE]:
        a, b = b, a
    rank, size = 0, 1
    for group in range(3):
        t, other = (b, a) if group == 1 else (a, b)
        for k in range(steps[t, RANK]):
            v = scopes[t, k]
            if wanted[v] == s and (stride(tensors, other, v) > 0) == (group == 0):
                scopes[s, rank] = v
                rank, size = rank + 1, size * card[v]
    steps[s, OP], steps[s, A], steps[s, B], steps[s, RANK], steps[s, SIZE] = SUM, a, b, rank, size
    steps[s, WORK] = union_size(tensors, a, b)


@routine(_nrt=False)
def span(steps: np.ndarray, t: int, lanes: int) -> slice:
    """Return where tensor t lies: in theta if IN_PLACE, or else in the workspace, `lanes` wide."""
    width = 1 if steps[t, OP] == IN_PLACE else lanes
    return slice(steps[t, OFFSET] * width, (steps[t, OFFSET] + steps[t, SIZE]) * width)
