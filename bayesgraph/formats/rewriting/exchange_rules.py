"""What the parts of each of other tools' formats say, those that we do not write among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bayesgraph.formats.exchange.table_orders import Order
from bayesgraph.formats.rewriting.exchange_parts import brace_parts, uai_parts, xml_parts
from bayesgraph.formats.rewriting.text_parts import Part, edited


@dataclass(frozen=True)
class Rules:
    """The tuples hold the first words of parts' keys.

    Within `states`, and within `numbers`, one thing has several spellings: where the file's is not
    ours, a change replaces them all. A table's `run` of numbers is in one of the `orders`.
    """

    outline: Callable[[str, Sequence[str]], Part]
    comment: str
    states: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    run: str = ""
    overruling: tuple[str, ...] = ()  # what the tool or our reader prefers to the run
    orders: tuple[Order, ...] = ("usual",)
    position: str = ""
    down: int = 0  # the sign of y, if our writer gives every node a position
    by_rows: tuple[str, ...] = ()  # they have an entry for each row of the node's table
    by_links: tuple[str, ...] = ()  # they hold for as long as its parents and its states do
    mentions: tuple[str, ...] = ()  # expressions and lists in which nodes and states are named
    adapted: Callable[[str, str], str] = lambda ours, theirs: ours
    is_xml: bool = False


def _braces(module: Any, is_bif: bool = False) -> Callable[[str, Sequence[str]], Part]:
    return lambda text, names: brace_parts(text, module.COMMENT, module.STRING, set(names), is_bif)


def _in_their_version(ours: str, theirs: str) -> str:
    """XMLBIF 0.2 has other tags than 0.3."""
    if re.search(r"<PROBABILITY>", theirs, re.I):
        ours = ours.replace("DEFINITION>", "PROBABILITY>")
    if not re.search(r"<(\w+:)?OUTCOME>", theirs, re.I):
        ours = ours.replace("OUTCOME>", "VALUE>")
        ours = re.sub(r' TYPE="nature">(\s*+<NAME>.*)', r">\1\n  <TYPE>discrete</TYPE>", ours)
    return ours


def _in_their_view(ours: str, theirs: str) -> str:
    found = re.search(r"^\s*+(visual \w++)", theirs, re.M)
    return ours.replace("\tvisual V1 {", f"\t{found[1]} {{") if found else ours


def _in_their_scopes(ours: str, theirs: str) -> str:
    """Some UAI files name the child first."""
    scopes = (part for part in uai_parts(theirs).parts or () if part.key[0] == "scope")
    if all(part.whole.split()[-1] == part.key[1] for part in scopes):
        return ours
    edits = []
    for part in uai_parts(ours).parts or ():
        size, *parents, child = part.whole.split() if part.key[0] == "scope" else ("", "")
        edits += [(part.start, part.end, " ".join([size, child, *parents]))] if size else []
    return edited(ours, edits)


_XML_COMMENT = r"<!--(?s:.*?)-->"
RULES: dict[str, Callable[[Any], Rules]] = {
    "bif": lambda bif: Rules(
        _braces(bif, is_bif=True),
        bif.COMMENT,
        states=("type",),
        numbers=("row", "table", "default", "property function"),
        run="table",
        overruling=("row",),
        orders=("child slowest",),
        position="property position",
    ),
    "hugin": lambda hugin: Rules(
        _braces(hugin),
        hugin.COMMENT,
        states=("states", "state_values", "subtype"),
        numbers=("data", "model_nodes", "model_data", "samples_per_interval"),
        run="data",
        overruling=("model_data",),
        orders=("usual", "parents reversed"),
        position="position",
        down=-1,
        by_rows=("experience", "fading"),
        mentions=("model_nodes", "model_data", "hr_linkmode", "inputs", "outputs"),
    ),
    "netica": lambda netica: Rules(
        _braces(netica),
        netica.COMMENT,
        states=(
            *("states", "statetitles", "statecomments", "numstates", "levels", "discrete"),
            *("belief", "evidence", "likelihood"),
        ),
        numbers=("chance", "probs", "functable"),
        run="probs",
        position="center",
        down=1,
        by_rows=("numcases", "fading"),
        by_links=("equation", "eqndirty", "inputs", "link"),
        mentions=("equation", "inputs", "evidence", "nodes", "elimorder"),
        adapted=_in_their_view,
    ),
    "xdsl": lambda _: Rules(
        lambda text, _: xml_parts(text),
        _XML_COMMENT,
        states=("state", "discretization"),
        numbers=(
            "probabilities",
            "resultingstates",
            "strengths",
            "parameters",
            "utilities",
            "definition",
            "weights",
            "expression",
        ),
        run="probabilities",
        orders=("usual", "parents reversed"),
        position="position",
        down=1,
        mentions=("definition", "expression"),
        is_xml=True,
    ),
    "xmlbif": lambda _: Rules(
        lambda text, _: xml_parts(text),
        _XML_COMMENT,
        states=("outcome", "value"),
        numbers=("table", "entry", "default"),
        run="table",
        overruling=("entry",),
        orders=("usual", "child slowest"),
        position="property position",
        adapted=_in_their_version,
        is_xml=True,
    ),
    "uai": lambda _: Rules(
        uai_parts,
        r"#[^\n]*+",
        orders=("usual", "parents reversed", "child slowest"),
        adapted=_in_their_scopes,
    ),
}
"""By the name of a format's module, which each is given. So only that one need be imported."""
