"""Time subdivision to 100,000 polygons and to a million. Linear time makes the ratio about 10.

python benchmarks/subdivision.py [--runs N]
"""

import argparse
import time
import timeit
from functools import partial

from softcg import modeling

COUNTS = (100_000, 1_000_000)
LEVELS = 3
# What one triangle becomes in the first level.
PIECES = {"catmull-clark": 3, "loop": 4}


def control_mesh(scheme, count, has_uvs):
    """A torus of triangles that becomes about `count` polygons. Its texture has two seams."""
    triangles = count / PIECES[scheme] / 4 ** (LEVELS - 1)
    torus = modeling.PolygonMesh.from_mesh(modeling.torus(segments=2 * round(triangles**0.5 / 2)))
    return torus if has_uvs else modeling.PolygonMesh(torus.vertices, torus.polygons)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5, help="the best of this many counts")
    runs = parser.parse_args().runs
    print(f"{'scheme':<15}{'uvs':<7}" + f"{'polygons':>11}{'CPU s':>8}" * 2 + f"{'ratio':>8}")
    for scheme in PIECES:
        for has_uvs in (False, True):
            row, seconds = f"{scheme:<15}{has_uvs!s:<7}", []
            for count in COUNTS:
                work = partial(modeling.subdivide, control_mesh(scheme, count, has_uvs), scheme, LEVELS)
                seconds.append(min(timeit.repeat(work, timer=time.process_time, repeat=runs, number=1)))
                row += f"{len(work().polygons):>11,}{seconds[-1]:>8.3f}"
            print(f"{row}{seconds[1] / seconds[0]:>8.1f}", flush=True)


if __name__ == "__main__":
    main()
