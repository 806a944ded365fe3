"""Small model files, and ways to measure what was read from them."""

import io
import struct

import numpy as np
from PIL import Image

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
OBJ_SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
PLY_FORMATS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
PLY_XYZ = "property float x\nproperty float y\nproperty float z\n"


def area(scene):
    a, b, c = scene.triangles().swapaxes(0, 1)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def png(color):
    buffer = io.BytesIO()
    Image.new("RGB", (2, 2), color).save(buffer, "PNG")
    return buffer.getvalue()


def ply(file_format, declarations, *records):
    """Each record is its `struct` codes, then its values."""
    header = f"ply\nformat {file_format} 1.0\n{declarations}end_header\n".encode()
    if file_format == "ascii":
        return header + "".join(" ".join(map(str, values)) + "\n" for _, *values in records).encode()
    order = PLY_FORMATS[file_format]
    return header + b"".join(struct.pack(order + codes, *values) for codes, *values in records)


def binary_stl(triangles, words=None, comment=b"", count=None):
    facets = (
        struct.pack("<12fH", 9, 9, 9, *np.ravel(corners), word)
        for corners, word in zip(triangles, words or [0] * len(triangles), strict=True)
    )
    return comment.ljust(80) + struct.pack("<I", count or len(triangles)) + b"".join(facets)


def stl_solid(name, *polygons):
    loops = ("".join(f"      vertex {x} {y} {z}\n" for x, y, z in corners) for corners in polygons)
    facets = "".join(f"  facet normal 0 0 1\n    outer loop\n{loop}    endloop\n  endfacet\n" for loop in loops)
    return f"solid {name}\n{facets}endsolid {name}\n"
