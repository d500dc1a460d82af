"""Names for the states that another tool's file leaves without one."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np


def name_blanks(states: list[str], values: Sequence[str] = ()) -> list[str]:
    """Name the states that have no label by their values, or else by their positions.

    One blank among labelled states is a name like any other.
    """
    if states.count("") < 2:
        return states
    spare = values if len(values) == len(states) else map(str, range(len(states)))
    return [state or value for state, value in zip(states, spare, strict=True)]


def interval_names(ends: Sequence[float] | np.ndarray) -> list[str]:
    """Name the intervals between some ends, as in `0 to 10`."""
    pairs = pairwise(f"{end:.15g}" for end in ends)
    return [low if low == high else f"{low} to {high}" for low, high in pairs]
