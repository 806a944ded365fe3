"""Explanations as people read them: a few tables of text, for a terminal or a page."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Table(NamedTuple):
    """A cell may have several lines, as a matrix does."""

    caption: str
    columns: Sequence[str]  # empty for rows of a name and a value
    rows: Sequence[Sequence[str]]
    note: str = ""

    def lines(self) -> Iterator[str]:
        rows = [self.columns, *self.rows] if self.columns else self.rows
        lines = [line for row in rows for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        yield self.caption
        for line in lines:
            yield "  " + "   ".join(map(str.ljust, line, widths)).rstrip()
        if self.note:
            yield f"  {self.note}"


class Report(NamedTuple):
    title: str
    summary: str
    tables: Sequence[Table]

    def as_json(self) -> dict[str, Any]:
        """What `explanation` in viewer/shared/explanation.js shows."""
        return {"title": self.title, "summary": self.summary, "tables": [each._asdict() for each in self.tables]}


class Explanation(ABC):
    """Its attributes hold the numbers, and `print` shows them."""

    @abstractmethod
    def report(self) -> Report: ...

    def as_dict(self) -> dict[str, Any]:
        """The attributes in types that JSON has. What is not finite becomes None."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def __str__(self) -> str:
        title, summary, tables = self.report()
        return "\n\n".join([f"{title}: {summary}", *("\n".join(table.lines()) for table in tables)])


def number(value: float, digits: int = 4) -> str:
    """To so many decimals, without trailing zeros; or to so many digits, if it is very large."""
    if not abs(value) < 1e9:
        return f"{value:.{digits}g}"
    return f"{round(value, digits) + 0.0:.{digits}f}".rstrip("0").rstrip(".")


def vector(values: ArrayLike, digits: int = 4) -> str:
    return f"({', '.join(number(each, digits) for each in np.asarray(values, float).tolist())})"


def matrix(values: ArrayLike, digits: int = 3) -> str:
    cells = [[number(each, digits) for each in row] for row in np.asarray(values, float).tolist()]
    width = max(len(cell) for row in cells for cell in row)
    return "\n".join(" ".join(cell.rjust(width) for cell in row) for row in cells)


def hex_color(levels: Sequence[int]) -> str:
    """Alpha is left out where it is full."""
    return "#" + bytes(levels[:3] if len(levels) == 4 and levels[3] == 255 else levels).hex()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        return {name: _plain(each) for name, each in value._asdict().items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
