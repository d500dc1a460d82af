"""Carry a change into a file that someone else laid out: a three-way merge of trees of parts.

`mine` is the user's file. `base` and `new` are what we would write before and after the change.
Only where those two differ is `mine` touched, so whatever we do not write stays as it is.
"""

import re
from collections import Counter
from collections.abc import Sequence
from copy import copy
from difflib import SequenceMatcher
from itertools import pairwise

from bayesgraph.formats.rewriting.text_parts import Edit, Key, Part, edited

NOTE = object()  # in the key of a comment of our own, which goes by its key even in a renaming
_SPACES = re.compile(r"[ \t]*")


class Merge:
    """Collects the edits of one merge. A subclass says how its format spells a part.

    In a `renaming`, keys change but places do not, and nothing is added but notes.
    """

    comment = "(?!)"  # the pattern of one

    def __init__(self, renaming: bool = False) -> None:
        self.renaming = renaming
        self.edits: list[Edit] = []
        self._line_end = re.compile(rf"[ \t]*,?[ \t]*(?:{self.comment})?[ \t\r]*(?=\n|\Z)")
        self._comma = re.compile(rf"(?:\s|{self.comment})*+,")

    def merged(self, mine: Part, base: Part, new: Part) -> str:
        """Return the text of `mine`, with the change from `base` to `new`."""
        self.merge(mine, base, new, mine)
        return edited(mine.text, self.edits)

    def merge(self, mine: Part, base: Part, new: Part, within: Part) -> None:
        """Collect the edits to one part."""
        if base.head != new.head:
            self.change_head(mine, base, new)
        if base.value == new.value:
            return
        if None in (mine.parts, base.parts, new.parts) or not (
            mine.is_list == base.is_list == new.is_list
        ):
            self.change_value(mine, base, new, within)
        else:
            self.merge_parts(mine, base, new)

    def change_head(self, mine: Part, base: Part, new: Part) -> None:
        """Give a part its new name."""
        raise NotImplementedError

    def change_value(self, mine: Part, base: Part, new: Part, within: Part) -> None:
        """Give a part a new value."""
        raise NotImplementedError

    def spelt(self, new: Part, within: Part, indent: str) -> str:
        """Return the text of a new part, for a place in the user's file."""
        return self.reindented(new.whole, new, indent)

    def reindented(self, text: str, new: Part, indent: str) -> str:
        """Return some of the text of a new part, for a part with another indent."""
        return text.replace("\n" + new.indent, "\n" + indent)

    def keeps_order(self, part: Part) -> bool:
        """Tell whether the order of a part's parts means something."""
        return True

    def outdated(self, mine: Part, base: Part, new: Part) -> list[Part]:
        """Return parts of `mine` that say in another spelling what has now changed."""
        return []

    def removing(self, part: Part, within: Part) -> None:
        """Save what is to be saved of a part that goes."""

    def on_lines(self, part: Part, within: Part) -> bool:
        """Tell whether a part's siblings are to have lines of their own."""
        return part.starts_line and self.line_end(part) is not None

    def line_end(self, part: Part) -> int | None:
        """Return the end of a part's last line, unless another part follows on that line."""
        found = self._line_end.match(part.text, part.end)
        return found and found.end()

    def merge_parts(self, mine: Part, base: Part, new: Part) -> None:
        """Add, remove, move and change the parts of one part."""
        own = _paired(base, mine, in_order=False)
        before = _paired(new, base, in_order=self.renaming)
        outdated = self.outdated(mine, base, new)
        kept, stale = set(before.values()), set(outdated)
        own = {old: part for old, part in own.items() if part not in stale}
        gone = stale | {own[old] for old in own if old not in kept}
        moved = _moved(base, before) if self.keeps_order(mine) else set()
        ranks = {part: rank for rank, part in enumerate(mine.parts or ())}
        added: dict[int, list[Part]] = {}  # by the rank of the part that they follow
        # Such as an empty title, which reads as none, and which we would therefore not write.
        idle = {} if mine.is_list else _paired(new, mine, in_order=False)
        taken = {*own.values(), *stale}
        rank, least = -1, -1
        for part in new.parts or ():
            old = before.get(part)
            if old in own and part not in moved:
                rank = rank if own[old].enclosed else ranks[own[old]]
                self.merge(own[old], old, part, mine)
            elif old is None and part in idle and idle[part] not in taken:
                rank = ranks[idle[part]]
                self.change_value(idle[part], idle[part], part, mine)
            elif old in own or self.is_added(part, old, outdated):
                least = max(rank, least)  # what is added may use what was added before it
                added.setdefault(least, []).append(part)
        carried = {part: (own[old], old) for part in moved if (old := before[part]) in own}
        self.rearrange(mine, gone, added, carried)

    def is_added(self, part: Part, old: Part | None, outdated: Sequence[Part]) -> bool:
        """Tell whether to add a new part that the user's file lacks."""
        if self.renaming and old is not None and NOTE not in part.key:
            return False
        return old is None or old.whole != part.whole

    def rearrange(
        self,
        mine: Part,
        gone: set[Part],
        added: dict[int, list[Part]],
        carried: dict[Part, tuple[Part, Part]],
    ) -> None:
        """Remove and insert parts. One that is `carried` is a part of `mine` in a new place."""
        parts = mine.parts or []
        for part in filter(gone.__contains__, parts):
            self.removing(part, mine)
        gone = gone | {own for own, _ in carried.values()}
        if not (gone or added):
            return
        final = [*added.get(-1, ())]
        for rank, part in enumerate(parts):
            final += [part] * (part not in gone) + added.get(rank, [])
        last = final[-1] if final else None

        def insert(rank: int, beside: Part | None) -> None:
            for part in added.get(rank, ()):
                indent = beside.indent if beside else mine.indent + "  "
                if part in carried:
                    own, old = carried[part]
                    inner = copy(self)
                    inner.edits = []
                    inner.merge(own, old, part, mine)
                    text = edited(own.text, inner.edits, own.start, own.end)
                else:
                    text = self.spelt(part, mine, indent)
                text += "," * (mine.commas and part is not last)
                self._insert(text, mine, beside, rank >= 0, NOTE in part.key)

        insert(-1, parts[0] if parts else None)
        follows = -1 in added and self.on_lines(parts[0], mine) if parts else False
        for rank, part in enumerate(parts):
            comma = self._comma.match(part.text, part.end) if mine.commas else None
            if part in gone:
                self._remove(part, comma, follows)
            elif mine.commas and not comma and part is not last:
                self.edits.append((part.end, part.end, ","))
            elif comma and part is last and part is not parts[-1]:
                self.edits.append((comma.end() - 1, comma.end(), ""))
            insert(rank, part)
            follows = follows or part not in gone or rank in added

    def _insert(self, text: str, within: Part, beside: Part | None, after: bool, own: bool) -> None:
        """Insert a part's text after or before another part. A note has a line of its `own`."""
        if beside is None:
            at, text = within.inner, f"\n{within.indent}  {text}"
        elif own or self.on_lines(beside, within):
            spaced = "\n" in text and beside.text.endswith(("\n", "\n\r"), 0, beside.break_before)
            at = (self.line_end(beside) or beside.end) if after else beside.break_before
            text = f"\n{text}" if own else "\n" * (1 + spaced) + beside.indent + text
            if not after and not beside.starts_line:  # as after the dash of a list
                at, text = beside.start, f"{text.lstrip()}\n{beside.indent}"
        elif after:
            comma = self._comma.match(beside.text, beside.end) if within.commas else None
            at, text = comma.end() if comma else beside.end, f" {text}"
        else:
            at, text = beside.start, f"{text} "
        self.edits.append((at, at, text))

    def _remove(self, part: Part, comma: re.Match[str] | None, follows: bool) -> None:
        text, start, end = part.text, part.start, comma.end() if comma else part.end
        if part.starts_line and (line_end := self.line_end(part)) is not None:
            start, end = part.break_before, max(end, line_end)
            if start and text[start - 1] == "\n" and text[end : end + 2] in ("\n\n", "\n"):
                start -= 1  # one of the two blank lines around it
        elif follows and not part.starts_line:
            while text[start - 1] in " \t":
                start -= 1
        else:
            end = _SPACES.match(text, end).end()  # type: ignore[union-attr]
        self.edits.append((start, end, ""))


def _paired(one: Part, other: Part, in_order: bool) -> dict[Part, Part]:
    """Return the counterpart in `other` of each part of `one` that has one."""
    sides, pairs = [one.parts or [], other.parts or []], {}
    placed = [[part for part in side if NOTE not in part.key] for side in sides]
    if (in_order or one.is_list) and len(placed[0]) == len(placed[1]):
        pairs = dict(zip(*placed, strict=True))
        sides = [[part for part in side if NOTE in part.key] for side in sides]
    # A table's rows are known by the parents that both sides have.
    sizes = (len(part.key) for side in sides for part in side if part.key)
    size = min(sizes, default=0) if one.is_list else None
    for fold in (False, True):  # a reader takes keys in any letter case
        if not all(sides):
            break
        first, second = (_keyed(side, size, fold) for side in sides)
        pairs |= {part: second[key] for key, part in first.items() if key in second}
        taken = {*pairs, *pairs.values()}
        sides = [[part for part in side if part not in taken] for side in sides]
    return pairs


def _keyed(parts: Sequence[Part], size: int | None, fold: bool) -> dict[tuple[Key, int], Part]:
    seen: Counter[Key] = Counter()
    found = {}
    for part in parts:
        key = (str(part.key[:size]).casefold(),) if fold else part.key[:size]
        seen[key] += 1
        found[key, seen[key]] = part
    return found


def _moved(base: Part, before: dict[Part, Part]) -> set[Part]:
    """Return a few new parts, without which the rest are in their old order."""
    ranks = {part: rank for rank, part in enumerate(base.parts or ())}
    parts = sorted(before, key=lambda part: part.start)
    order = [ranks[before[part]] for part in parts]
    if all(a < b for a, b in pairwise(order)):
        return set()
    runs = SequenceMatcher(None, order, sorted(order), autojunk=False).get_matching_blocks()
    return set(parts).difference(*(parts[at : at + size] for at, _, size in runs))
