"""Time `softcg.load` against trimesh's defaults, on a million triangles in each format.

python benchmarks/loading.py [--triangles N] [--runs N] [NAME ...]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

from softcg.formats.loading import load


def terrain(triangle_count):
    """A wavy square of about this many triangles."""
    side = round((triangle_count / 2) ** 0.5) + 1
    x, y = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j].reshape(2, -1)
    vertices = np.column_stack([x, y, 0.1 * np.sin(20 * x) * np.cos(20 * y)])
    cell = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return vertices, (cell + np.array([0, side, side + 1, 0, side + 1, 1])).reshape(-1, 3)


def rows(pattern, values):
    return (pattern * len(values) % tuple(values.ravel().tolist())).encode()


def obj(vertices, faces):
    return rows("v %.6f %.6f %.6f\n", vertices) + rows("f %d %d %d\n", faces + 1)


def obj_with_uvs_and_normals(vertices, faces):
    return (
        rows("v %.6f %.6f %.6f\n", vertices)
        + rows("vt %.6f %.6f\n", vertices[:, :2])
        + rows("vn %.4f %.4f 1.0000\n", vertices[:, :2])
        + rows("f %d/%d/%d %d/%d/%d %d/%d/%d\n", np.repeat(faces + 1, 3, axis=1))
    )


def off(vertices, faces):
    header = f"OFF\n{len(vertices)} {len(faces)} 0\n".encode()
    return header + rows("%.6f %.6f %.6f\n", vertices) + rows("3 %d %d %d\n", faces)


def exported(file_type, vertices, faces, **options):
    data = trimesh.Trimesh(vertices, faces, process=False).export(file_type=file_type, **options)
    return data.encode() if isinstance(data, str) else data


WRITERS = {
    "plain.obj": obj,
    "textured.obj": obj_with_uvs_and_normals,
    "binary.stl": partial(exported, "stl"),
    "ascii.stl": partial(exported, "stl_ascii"),
    "binary.ply": partial(exported, "ply"),
    "ascii.ply": partial(exported, "ply", encoding="ascii"),
    "plain.off": off,
    "plain.glb": partial(exported, "glb"),
    "normals.glb": partial(exported, "glb", include_normals=True),
}


def cpu_seconds(function, path):
    start = time.process_time()
    function(path)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=WRITERS, help=f"some of: {', '.join(WRITERS)}")
    parser.add_argument("--triangles", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3, help="the best of this many counts")
    options = parser.parse_args()
    vertices, faces = terrain(options.triangles)
    print(f"{len(faces):,} triangles, CPU seconds\n{'file':<14}{'MB':>6}{'softcg':>9}{'trimesh':>9}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            path = Path(folder, name)
            size = path.write_bytes(WRITERS[name](vertices, faces))
            np.testing.assert_allclose(load(path).triangles(), vertices[faces], atol=1e-6)
            runs = [[cpu_seconds(each, path) for each in (load, trimesh.load)] for _ in range(options.runs)]
            ours, theirs = np.min(runs, axis=0)
            print(f"{name:<14}{size / 1e6:>6.0f}{ours:>9.3f}{theirs:>9.3f}{theirs / ours:>7.1f}x", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
