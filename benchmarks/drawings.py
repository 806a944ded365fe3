"""Times hidden-line drawings of unwelded meshes, as an STL file holds them: `python benchmarks/drawings.py`."""

import time

import numpy as np

import softcg as cg
from softcg.modeling import Solid, torus


def unwelded(mesh):
    corners = mesh.vertices[mesh.faces].reshape(-1, 3).astype(np.float32)
    return cg.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def plate(holes):
    drill = Solid.cylinder(0.6, 2, segments=64)
    places = np.arange(1 - holes, holes, 2)
    blank = Solid.box((2 * holes, 1, 2 * holes))
    return blank.difference(*(drill.translated(x, 0, z) for x in places for z in places)).to_mesh()


def seconds(call, mesh):
    start = time.perf_counter()
    call(mesh, hidden="dashed").svg()
    return time.perf_counter() - start


def main():
    cg.draw(plate(1))  # loads the kernels
    meshes = {"torus": torus(segments=316), "plate": plate(14), "finer torus": torus(segments=1000)}
    for name, mesh in meshes.items():
        view, sheet = (seconds(call, unwelded(mesh)) for call in (cg.draw, cg.draw_sheet))
        print(f"{name}, {len(mesh.faces):,} triangles: one view {view:.1f} s, a sheet {sheet:.1f} s")


if __name__ == "__main__":
    main()
