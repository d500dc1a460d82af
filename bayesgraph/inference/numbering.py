"""A network's variables by number, which is how evidence and solvers know them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayesgraph.errors import BayesGraphError
from bayesgraph.nodes import Node
from bayesgraph.variables import Labels


class Numbering:
    """Variable `v` is `nodes[v]`."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = tuple(nodes)
        self.variables = tuple(node.variable for node in self.nodes)
        self.lookup = Labels.of(self.variables)

    @cached_property
    def unseen(self) -> frozenset[str]:
        """The variables whose numbers a fit found without ever seeing them."""
        return frozenset(variable.name for variable in self.variables if variable.fitted_unseen)

    @cached_property
    def identified(self) -> set[object]:
        """The questions about effects that those variables are known to leave identified."""
        return set()

    def numbers(self, names: Any) -> tuple[int, ...]:
        """Return the numbers of the variables that a name, or a collection of names, stands for."""
        if type(names) is str and names in self.lookup.exact:
            return (self.lookup.exact[names],)
        if isinstance(names, str) or not np.iterable(names):
            return (self.lookup.index(names),)
        if getattr(names, "ndim", 1) > 1:
            raise BayesGraphError(
                "Name the variables to ask about, not a table. For many cases, use predict_proba"
            )
        if isinstance(names, Mapping):
            raise BayesGraphError(
                "Name the variables to ask about, like ['Rain', 'Wet'], and pass evidence as given="
            )
        found = tuple(map(self.lookup.index, names))
        if isinstance(names, set | frozenset):  # whose own order differs from run to run
            found = tuple(sorted(found))
        if not found:
            raise BayesGraphError("Name at least one variable")
        if len(set(found)) < len(found):
            twice = next(v for v in found if found.count(v) > 1)
            raise BayesGraphError(f"{self.variables[twice].name} is named twice. Name it once")
        return found

    def require_discrete(self, targets: Sequence[int], use: str) -> None:
        """Refuse a measurement among the targets."""
        for v in targets:
            if self.variables[v].continuous:
                raise BayesGraphError(
                    f"{self.variables[v].name} is continuous, so it cannot be part of {use}."
                    " Query it by itself, or ask about its parents"
                )
