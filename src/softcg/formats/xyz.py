"""XYZ point clouds: a row of numbers for each point. There is no standard, so the values show what a column holds."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import color_fractions
from softcg.formats.model_file import ModelFile
from softcg.formats.text import Lines, decode
from softcg.geometry.mesh import Mesh
from softcg.scene.scene import Scene

_MAX_HEADER_LINES = 2  # the names of the columns, and the number of points
_ROW = re.compile(r"[-+.\d]\S*[\s,]+\S")
_DECIMAL_COMMAS = re.compile(rb"\d,\d+ +[-+]?\d")


def read(file: ModelFile) -> Scene:
    lines = Lines.split(file, _with_spaces(decode(file.read_bytes())))
    head = list(lines[:_MAX_HEADER_LINES])
    lines = lines[next((row for row, line in enumerate(head) if _ROW.match(line)), len(head)) :]
    if not len(lines):
        raise file.error("there is nothing to draw: the file has no rows of x, y and z")
    rows = lines.numbers()
    width = int(rows.sizes[0])
    lines.require(rows.sizes >= 3, "a point needs x, y and z")
    lines.require(rows.sizes == width, f"every point needs {width} numbers, like the first")
    table = rows.columns(0, width)
    scene = Scene(up="z")
    scene.add(Mesh(table[:, :3], **_further_columns(file, table)), name=file.path.stem)
    return scene


def _with_spaces(text: bytes) -> bytes:
    """Spaces for the semicolons, tabs and commas that part numbers."""
    text = text.replace(b";", b" ").replace(b"\t", b" ")
    return text if b"." not in text and _DECIMAL_COMMAS.search(text) else text.replace(b",", b" ")


def _further_columns(file: ModelFile, table: NDArray[np.float64]) -> dict[str, Any]:
    found: dict[str, Any] = {"attributes": {}}
    column = 3
    while column < table.shape[1]:
        three = table[:, column : column + 3]
        if "normals" not in found and _are_normals(three):
            found["normals"] = three
        elif "colors" not in found and _are_colors(three):
            found["colors"] = color_fractions(three)
            if table.shape[1] - column in (4, 7) and _are_colors(table[:, column + 1 : column + 4]):
                file.warn(f"columns {column + 1} to {column + 3} are taken for the colour, but it could be one further")
        else:
            column += 1
            found["attributes"][f"column{column}"] = table[:, column - 1]
            continue
        column += 3
    return found


def _are_normals(values: NDArray[np.float64]) -> bool:
    """Scanners write zeros where they found no normal."""
    if values.shape[1] != 3 or not (np.abs(values) <= 1.01).all():
        return False
    squares = (values * values).sum(axis=1)
    return bool(squares.any() and ((np.abs(squares - 1) < 0.03) | (squares == 0)).all())


def _are_colors(values: NDArray[np.float64]) -> bool:
    """Fractions, or whole numbers up to 255."""
    if values.shape[1] != 3 or not ((values >= 0) & (values <= 255)).all():
        return False
    return bool(values.max() <= 1 or (values == np.floor(values)).all())
