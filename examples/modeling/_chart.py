"""A texture that shows which way it lies: red grows with u, and blue with v."""

import numpy as np


def chart(columns=16, rows=8, cell=32):
    v, u = (np.mgrid[: rows * cell, : columns * cell] + 0.5) / np.reshape([rows * cell, columns * cell], (2, 1, 1))
    is_dark = (np.floor(u * columns) + np.floor(v * rows)) % 2 == 1
    tint = np.stack([0.15 + 0.8 * u, np.full_like(u, 0.5), 0.15 + 0.8 * v], axis=-1)
    return np.where(is_dark[..., None], tint, 0.92)
