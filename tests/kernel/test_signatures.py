"""Kernels are compiled once, whatever they are given."""

import gc
import pickle

import numpy as np
from scenes import torus

import softcg as cg
from softcg.kernel.compiler import Kernel
from softcg.raster import pipeline


def test_each_kernel_has_one_signature():
    mesh = torus(6, 4)
    bare = cg.Mesh(mesh.vertices, mesh.faces, attributes={"height": mesh.vertices[:, 2]})
    cameras = [
        None,
        cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=3, near=0, far=10),
        cg.Camera.from_opencv(np.array([[20, 0, 8], [0, 20, 8], [0, 0, 1]]), cg.translation(0, 0, 5), size=16),
    ]
    for camera in [*cameras, *pickle.loads(pickle.dumps(cameras))]:
        for model in (mesh, pickle.loads(pickle.dumps(bare)), cg.Mesh(mesh.vertices[:1])):
            for outputs in ("color", "depth", ("color", "normal")):
                cg.render(model, camera, 16, outputs=outputs, wireframe="over", wire_width=1, background=1)
                cg.render(model, camera, 16, outputs=outputs, samples=1, wireframe=True, cull="none")
    cg.render(bare, size=16, outputs="height")
    cg.render_views(mesh, [cameras[2]] * 3, outputs=("color", "depth"))
    cg.render_views(mesh, [cameras[1]] * 3, 16, outputs="depth")
    pipeline.draw_nothing()  # what another process compiles ahead of the first frame is what that frame needs
    kernels = [each for each in gc.get_objects() if type(each) is Kernel and each.is_kept]
    assert len(kernels) > 4
    assert [each.__name__ for each in kernels if len(each.loaded) > 1] == []
