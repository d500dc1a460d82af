"""How a column of text spells its numbers and its gaps."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesgraph.data.columns.buffers import arrow_texts, to_numpy
from bayesgraph.variables import CURRENCIES

GAP_MARKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
)
"""Text that stands for a gap, unless a variable declares it as a state."""

DASHES = frozenset({"-", "--", "\u2013", "\u2014", ".", ".."})
"""Text that stands for a gap among numbers, and may be a label elsewhere."""

NO_NUMBER = GAP_MARKS | DASHES
PADDED = re.compile(r"0\d+", re.ASCII).fullmatch
FEW_TEXTS = 200

_SIGN, _SPACE = "[+\u2212-]", "[ \u00a0\u202f]"
_GROUPING = {".": ", '\u2019\u00a0\u202f", ",": ". '\u2019\u00a0\u202f"}  # by decimal mark
_FRACTION = {".": r"(\.\d*)?|\.\d+", ",": r"(,\d+)?"}
_MONEY = f"[A-Z]{{0,2}}[{CURRENCIES}]"
_UNIT = re.compile(
    rf"{_MONEY}|(%|°[CF]?|(?<=[\d\s])[a-zµ][A-Za-z/²³]{{0,5}}|(?<=\s)[A-Z][A-Za-z]{{0,3}})$"
).search
_LIKE_A_NUMBER = re.compile(rf"[(+\u2212-]?({_MONEY}.?.?)?\.?\d").match
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII).fullmatch


@lru_cache(maxsize=64)
def number_pattern(decimal: str, unit: str = "") -> re.Pattern[str]:
    """Return the pattern of a number with this decimal mark, grouped or not, and unit, if any."""
    group = f"[{_GROUPING[decimal]}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    body = rf"(({whole}){_FRACTION[decimal]})([eE][+-]?\d+)?"
    if not unit:
        return re.compile(f"^{_SIGN}?{body}$", re.ASCII)
    before, after = f"{re.escape(unit)}{_SPACE}?", f"{_SPACE}?{re.escape(unit)}"
    amount = f"({before}{body}|{body}{after})"
    debt = rf"|\({amount}\)" if unit[-1] in CURRENCIES else ""  # as accountants write it
    return re.compile(f"^({_SIGN}?{amount}|{before}{_SIGN}{body}{debt}|0)$", re.ASCII)


def is_number(text: str) -> bool:
    """Tell whether a text is a number under either decimal mark."""
    return any(number_pattern(mark).match(text) for mark in ".,")


def are_numbers(labels: Collection[str]) -> bool:
    """Tell whether there are labels and all are plain numbers, among which a dash is a gap."""
    others = [label for label in labels if label not in NO_NUMBER]
    return bool(others) and all(map(_PLAIN, others))


def samples(texts: pa.Array) -> list[str]:
    """Return distinct texts if they are few, or else a few that show every way they are spelt.

    Every digit but a leading zero becomes 9, which leaves a million numbers with a few dozen
    shapes. Of very many words, only some are kept.
    """
    if len(texts) <= FEW_TEXTS:
        return texts.to_pylist()
    _, offsets, data = (texts := pa.concat_arrays([texts.cast(pa.string())])).buffers()
    characters = np.frombuffer(data, np.uint8)
    digits = characters - np.uint8(ord("0")) < 10
    follows = np.append(False, digits)
    follows[np.frombuffer(offsets, np.int32, len(texts))] = False
    nines = digits & (follows[:-1] | (characters != ord("0")))
    blurred = characters + nines * (np.uint8(ord("9")) - characters)
    shapes = pa.StringArray.from_buffers(len(texts), offsets, pa.py_buffer(blurred)).unique()
    if len(shapes) > 50 * FEW_TEXTS:
        shapes = pa.concat_arrays([shapes[::50], shapes.filter(among(shapes, NO_NUMBER))])
    return shapes.to_pylist()


def among(texts: pa.Array, chosen: Collection[str]) -> pa.Array:
    """Return the mask of the texts that are among the chosen ones."""
    return pc.is_in(texts, arrow_texts(chosen))


@dataclass(frozen=True)
class Spelling:
    """A column's `samples`, less its gaps, sorted into `numerals` and `words`.

    All the numerals have the one `unit`, which may be "", and are numbers under each of the
    decimal `marks`. They are `plain` if Python reads them as they are.
    """

    numerals: list[str]
    words: list[str]
    unit: str = ""
    marks: str = ".,"
    plain: bool = True

    @classmethod
    def of(cls, texts: Collection[str]) -> Self:
        """Sort the texts that do not stand for gaps."""
        likely = list(filter(_LIKE_A_NUMBER, texts))
        if not likely:
            return cls([], list(texts))
        if all(map(str.isdigit, texts)) and "".join(texts).isascii():  # the usual codes and counts
            return cls(sorted(texts), [])
        units = {found[0] if (found := _UNIT(text)) else "" for text in likely if text != "0"}
        unit = units.pop() if len(units) == 1 else ""
        fitting = {mark: set(filter(number_pattern(mark, unit).match, likely)) for mark in ".,"}
        numerals = fitting["."] | fitting[","]
        marks = "".join(mark for mark in ".," if fitting[mark] == numerals)
        if marks == ".," and unit in ("$", "£"):
            marks = "."
        words = [text for text in texts if text not in numerals]
        return cls(sorted(numerals), words, unit, marks, all(map(_PLAIN, numerals)))

    @property
    def marked(self) -> bool:
        """Whether some numeral has a point or a comma."""
        return any("." in text or "," in text for text in self.numerals)

    def only(self, texts: pa.Array, decimal: str) -> pa.Array:
        """Return the texts that are numbers under a decimal mark, and nulls for the rest."""
        fits = pc.match_substring_regex(texts, number_pattern(decimal, self.unit).pattern)
        return pc.if_else(fits, texts, pa.NA)

    def respelt(self, texts: pa.Array, decimal: str) -> pa.Array:
        """Return numbers as Python writes them."""
        if self.plain and decimal == ".":
            return texts
        texts = pc.replace_substring(texts, self.unit, "") if self.unit else texts
        texts = pc.replace_substring_regex(texts, f"[{_GROUPING[decimal]})]", "")
        return pc.replace_substring(pc.replace_substring_regex(texts, "^[(\u2212]", "-"), ",", ".")


def read_numbers(texts: pa.Array) -> tuple[np.ndarray, Spelling]:
    """Return the number that each of a frame's texts spells, or NaN. Its decimal mark is '.'."""
    found = Spelling.of([text for text in samples(texts) if text not in NO_NUMBER])
    if not found.numerals:
        return np.full(len(texts), np.nan), found
    if found.marks != ".":  # nothing shows that its commas group thousands
        texts = pc.if_else(pc.match_substring(texts, ","), pa.NA, texts)
    numbers = found.respelt(found.only(texts, "."), ".").cast(pa.float64())
    return to_numpy(numbers), found
