"""What is left of a segment as stretches of it are taken away.

The remains are the last rows of a table, from `first` to `used`: (the segment's index, from, to), in order.
"""

from softcg.geometry.vectors import FloatArray
from softcg.kernel.compiler import inline


@inline
def put(rows: FloatArray, row: int, index: float, start: float, end: float) -> None:
    rows[row, 0], rows[row, 1], rows[row, 2] = index, start, end


@inline
def take_away(rows: FloatArray, first: int, used: int, start: float, end: float, slack: float) -> int:
    """The new `used`, which is at most one more. A remainder shorter than `slack` goes too."""
    row = first
    while row < used and rows[row, 1] < end:
        index, low, high = rows[row, 0], rows[row, 1], rows[row, 2]
        keeps_low, keeps_high = start - low > slack, high - end > slack
        if high <= start:
            row += 1
        elif keeps_low and keeps_high:
            for later in range(used, row + 1, -1):
                put(rows, later, index, rows[later - 1, 1], rows[later - 1, 2])
            put(rows, row, index, low, start)
            put(rows, row + 1, index, end, high)
            return used + 1
        elif keeps_low or keeps_high:
            put(rows, row, index, low if keeps_low else end, start if keeps_low else high)
            row += 1
        else:
            used -= 1
            for later in range(row, used):
                put(rows, later, index, rows[later + 1, 1], rows[later + 1, 2])
    return used
