from typing import NamedTuple

import numpy as np

LEVELS = 8


class Agreement(NamedTuple):
    overall: float  # the share of all pixels that are within LEVELS
    drawn: float  # the same, of the pixels that either side drew

    @property
    def is_match(self):
        return self.overall >= 0.98 and self.drawn >= 0.9


def agreement(theirs, ours, slack=0):
    """slack: how many pixels away each side may find the other's colour."""
    if theirs.shape != ours.shape:
        return Agreement(0, 0)
    theirs, ours = theirs.astype(int), ours.astype(int)
    is_close = _is_found(theirs, ours, slack) & _is_found(ours, theirs, slack)
    codes = np.stack([theirs, ours]) @ (1 << 16, 1 << 8, 1)
    colors, counts = np.unique(codes[0], return_counts=True)
    is_drawn = (codes != colors[counts.argmax()]).any(axis=0)  # the commonest colour is taken for the background
    return Agreement(is_close.mean(), is_close[is_drawn].mean() if is_drawn.any() else 1)


def _is_found(picture, other, slack):
    shifts = range(-slack, slack + 1)
    near = [np.roll(other, (y, x), (0, 1)) for y in shifts for x in shifts]
    return np.any([np.abs(picture - each).max(axis=-1) <= LEVELS for each in near], axis=0)
