"""As `public_calls.py`, for the packages that stand in for MuJoCo's renderer, pyrender, nvdiffrast and GLFW."""

import inspect

import numpy as np
import pytest
from public_calls import POINTS, POSE, method, setters
from shapes import noise

import softcg as cg

MJCF = """<mujoco><asset><texture name="t" type="2d" builtin="checker" width="4" height="4"/>
<material name="m" texture="t"/><mesh name="a" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/><hfield name="h" nrow="2" ncol="2"
size="1 1 1 1"/></asset><worldbody><light pos="0 0 3"/><camera pos="0 0 5"/><geom size="1" material="m"/>
<geom type="mesh" mesh="a"/><geom type="hfield" hfield="h"/></worldbody></mujoco>"""


def mujoco_calls():
    mujoco = pytest.importorskip("mujoco")
    from softcg.mujoco import BatchRenderer, Renderer, context

    model = mujoco.MjModel.from_xml_string(MJCF)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    single, batch, own = Renderer(model, 4, 4, 20), BatchRenderer(model, 4, 4, 20), context.MjrContext(model)
    single.update_scene(data)
    place, pixels, depths = mujoco.MjrRect(0, 0, 4, 4), np.zeros((4, 4, 3), np.uint8), np.zeros((4, 4), np.float32)

    def read(_):
        context.mjr_readPixels(pixels, depths, place, own)

    return [
        (Renderer, [model, 4, 4, 20], lambda made: (made.update_scene(data), made.render())),
        (BatchRenderer, [model, 4, 4, 20], lambda made: made.render([data])),
        (single.update_scene, [data], lambda _: single.render()),
        (single.render, [], None),
        (batch.render, [[data]], None),
        (context.MjrContext, [model], None),
        (context.mjr_render, [place, single.scene, own], read),
        (context.mjr_readPixels, [None, None, place, own], None),
        (context.mjr_setBuffer, [1, own], None),
        (context.mjr_resizeOffscreen, [4, 4, own], lambda _: context.mjr_maxViewport(own)),
        (context.mjr_maxViewport, [own], None),
        *[(getattr(context, f"mjr_upload{each}"), [model, own, 0], None) for each in ("Texture", "Mesh", "HField")],
    ]


def pyrender_calls():
    import trimesh

    import softcg.pyrender as pr

    faces, image, flags = np.array([(0, 1, 2)]), noise(2, 2), pr.RenderFlags.SHADOWS_ALL

    def primitive(material=None):
        return pr.Primitive(POINTS, POINTS + 1, None, POINTS[:, :2], indices=faces, material=material)

    def stage():
        scene = pr.Scene()
        scene.add(pr.Mesh([primitive()]))
        scene.add(pr.PerspectiveCamera(1.0), pose=POSE)
        scene.add(pr.DirectionalLight())
        return scene

    def drawn(made):
        """Whatever it is, it goes into a scene, which is drawn and measured."""
        if isinstance(made, pr.Sampler):
            made = pr.Texture(sampler=made, source=image, source_channels="RGB")
        if isinstance(made, pr.Texture):
            made = pr.MetallicRoughnessMaterial(baseColorTexture=made, normalTexture=made)
        if isinstance(made, pr.Material):
            made = primitive(made)
        if isinstance(made, pr.Primitive):
            made = pr.Mesh([made])
        scene = made if isinstance(made, pr.Scene) else stage()
        if isinstance(made, pr.Camera):
            scene.main_camera_node = scene.add(made, pose=POSE)
        elif isinstance(made, pr.Mesh | pr.Light):
            scene.add(made)
        elif isinstance(made, pr.Node):
            scene.add_node(made)
        if not scene.cameras:
            scene.add(pr.PerspectiveCamera(1.0))
        (made if isinstance(made, pr.OffscreenRenderer) else pr.OffscreenRenderer(4, 4)).render(scene, flags)
        return scene.scale

    arrays = [POINTS, POINTS + 1, np.ones((4, 4)), POINTS[:, :2], POINTS[:, :2], POINTS / 2, None, None, faces]
    made = [
        (pr.OffscreenRenderer, [4, 4]),
        (pr.PerspectiveCamera, [1.0]),
        (pr.OrthographicCamera, [1.0, 1.0]),
        (pr.IntrinsicsCamera, [4.0, 4.0, 2.0, 2.0]),
        *[(each, [np.ones(3)]) for each in (pr.DirectionalLight, pr.PointLight, pr.SpotLight)],
        (pr.Sampler, []),
        (pr.Texture, [None, None, image / 255, "RGB"]),
        (pr.MetallicRoughnessMaterial, [None, image, image, image, np.ones(3)]),
        (pr.Primitive, [*arrays, None, None, None, POSE[None]]),
        (pr.Mesh, [[primitive()]]),
        (pr.Node, [None, None, None, None, None, pr.Mesh([primitive()]), (0.0, 0, 0, 1), np.ones(3), np.ones(3)]),
        (pr.Scene, [None, np.ones(4), np.ones(3)]),
    ]
    scene, box = stage(), trimesh.creation.box()
    (node,), related = scene.mesh_nodes, (pr.OrthographicCamera, pr.IntrinsicsCamera, pr.Primitive, pr.Node)
    return [
        *[(*each, drawn) for each in made],
        # Constructors go through the setters. These classes also have attributes that must agree with each other.
        *[each for kind, given in made if kind in related for each in setters(kind, given, drawn)],
        (pr.Mesh.from_points, [POINTS, POINTS / 2, POINTS + 1], drawn),
        (pr.Mesh.from_trimesh, [box], drawn),
        (pr.Scene.from_trimesh_scene, [trimesh.Scene(box)], drawn),
        (pr.OffscreenRenderer(4, 4).render, [scene], None),
        (pr.OffscreenRenderer(4, 4).render, [scene, pr.RenderFlags.SEG, {node: (1, 2, 3)}], None),
        (lambda color: pr.OffscreenRenderer(4, 4).render(scene, pr.RenderFlags.SEG, {node: color}), [(1, 2, 3)], None),
        *[(kind(*given).get_projection_matrix, [4, 4], None) for kind, given in made[1:4]],
        (method(stage, "add"), [pr.PointLight(), None, POSE], drawn),
        (method(stage, "add_node"), [pr.Node()], drawn),
        (scene.set_pose, [node, POSE], lambda _: drawn(scene)),
        *[(each, [node], None) for each in (scene.get_pose, scene.get_nodes, scene.has_node, scene.remove_node)],
    ]


def torch_calls():
    torch = pytest.importorskip("torch")
    import softcg.torch as dr

    mesh, camera = cg.modeling.box(), cg.Camera.look_at((2, 3, 5), (0, 0, 0), size=4)
    pos, tri = dr.to_clip_space(mesh, camera)
    context, tex, uvs = dr.RasterizeContext(), torch.ones(1, 4, 4, 3), torch.tensor(mesh.uvs)
    rast, rast_db = dr.rasterize(context, pos, tri, (4, 4))
    uv, uv_da = dr.interpolate(uvs, rast, tri, rast_db, "all")
    for each in (pos, tex, uvs, rast, rast_db, uv, uv_da):
        each.requires_grad_()

    def backward(result):
        for each in result if isinstance(result, tuple) else [result]:
            if each.requires_grad:
                each.sum().backward(retain_graph=True)

    def peeled(peeler):
        with peeler:
            backward(peeler.rasterize_next_layer())

    return [
        (dr.RasterizeContext, [], lambda made: dr.rasterize(made, pos, tri, (4, 4))),
        (dr.to_clip_space, [mesh, camera, (4, 4), torch.tensor(mesh.vertices, requires_grad=True)], backward),
        (dr.rasterize, [context, pos, tri, (4, 4)], backward),
        (dr.rasterize, [context, pos[0], tri, (4, 4), torch.tensor([[1, 9]], dtype=torch.int32)], backward),
        (dr.DepthPeeler, [context, pos, tri, (4, 4)], peeled),
        (dr.interpolate, [uvs, rast, tri, rast_db, (0, 1)], backward),
        (dr.texture, [tex, uv, uv_da, torch.ones(1, 4, 4)], backward),
        (dr.texture, [torch.ones(1, 6, 2, 2, 3), rast[..., :3], None, None, None, "linear", "cube"], backward),
        (dr.texture_construct_mip, [tex], lambda mip: backward(dr.texture(tex, uv, uv_da, mip=mip))),
        (dr.antialias, [uv, rast, pos, tri], backward),
        (dr.antialias_construct_topology_hash, [tri], lambda made: dr.antialias(uv, rast, pos, tri, made)),
        (dr.set_log_level, [1], lambda _: dr.set_log_level(1)),
    ]


def glfw_calls():
    """Each gets a new window. Those that wait would do so for as long as they are told."""
    from softcg.gl.glfw import names, state

    glfw, picture = names.python_names(), [1, 1, [[(0, 0, 0, 255)]]]
    for name, function in glfw.items():
        if inspect.isfunction(function) and not name.startswith("wait_events"):
            glfw["init"]()
            glfw["make_context_current"](window := glfw["create_window"](8, 8, "", None, None))
            valid = {state.Window: window, state.Monitor: state.library.monitor, state.Cursor: state.Cursor()}
            valid |= {int: 1, float: 1.0, str: "a", "image": picture, "images": [picture]}
            parameters = inspect.signature(function).parameters.values()
            try:
                yield function, [valid.get(each.name, valid.get(each.annotation)) for each in parameters], None
            finally:
                glfw["terminate"]()
