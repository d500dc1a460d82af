"""Walk any graph that a function describes: up to the ancestors, for one."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def reach(starts: Iterable[T], beside: Callable[[T], Iterable[T]]) -> dict[T, T]:
    """Return each node in reach, nearest first, with the one before it. A start is its own."""
    before = {v: v for v in starts}
    for v in (queue := list(before)):
        for u in beside(v):
            if u not in before:
                before[u] = v
                queue.append(u)
    return before
