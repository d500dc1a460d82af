"""Lay out rows of labels and numbers as aligned text or as HTML. Users' text stays text."""

from collections.abc import Iterable, Sequence
from math import floor, log10
from numbers import Integral, Real

from bayesgraph.errors import printable


def cell_text(value: object) -> str:
    """Write a number to four significant digits, and show a control character as its escape."""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        text = f"{number:.0f}" if 9999 <= abs(number) < 1e15 else f"{number:.4g}"
        if text == "1" and 1 - number > 1e-12:  # near certainty must not read as certainty
            return f"{number:.{1 - floor(log10(1 - number))}f}".rstrip("0")
        return text
    return "" if value is None else printable(str(value))


def rough(error: float, digits: int = 1) -> str:
    """Write an error to so few digits, with no exponent where it is large.

    >>> rough(68.2), rough(0.00123), rough(1234, 2)
    ('70', '0.001', '1200')
    """
    return cell_text(float(f"{error:.{digits}g}"))


def text_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Align rows under a header. No cell is ever cut short.

    >>> print(text_table(["Rain", "P"], [["no", 0.75], ["yes", 0.25]]))
    Rain  P
    ----  ----
    no    0.75
    yes   0.25
    """
    cells = [[cell_text(value) for value in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    padded = (
        [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    )
    return "\n".join("  ".join(row).rstrip() for row in padded)


def html_table(header: Sequence[object], rows: Iterable[Sequence[object]], title: str = "") -> str:
    """Return the same table for a notebook."""
    from html import escape

    def line(tag: str, row: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell_text(value))}</{tag}>' for value in row)}</tr>"

    # A <caption> would be squeezed to the width of a narrow table.
    caption = f"<p>{escape(title)}</p>" if title else ""
    body = "".join(line("td", row) for row in rows)
    # The classes keep MathJax from reading a pair of dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{caption}<table>'
        f"<thead>{line('th', header)}</thead><tbody>{body}</tbody></table></div>"
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
