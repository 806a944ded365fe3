"""Programs for pyrender. Each takes the package, so that both draw them. Run this to save pyrender's results."""

import functools
import os
import pickle
import sys

import numpy as np
import trimesh
from PIL import Image

SIZE = 240, 180
SCRIPTS = {}


def real_pyrender():
    os.environ.update(PYOPENGL_PLATFORM="egl", EGL_PLATFORM="surfaceless")
    vars(np)["infty"] = np.inf  # which NumPy 2 dropped
    import pyrender

    return pyrender


def script(function):
    SCRIPTS[function.__name__] = function
    return function


def pose(position, degrees=0, axis=(1, 0, 0)):
    matrix = trimesh.transformations.rotation_matrix(np.radians(degrees), axis)
    matrix[:3, 3] = position
    return matrix


def lumpy(subdivisions=3):
    ball = trimesh.creation.icosphere(subdivisions)
    x, y, z = ball.vertices.T
    return trimesh.Trimesh(ball.vertices * (0.6 + 0.1 * np.sin(5 * x + 3 * y * z))[:, None], ball.faces, process=False)


def pattern(seed, channels=3):
    cells = np.random.default_rng(seed).integers(40, 256, (8, 8, channels), np.uint8)
    return cells.repeat(16, 0).repeat(16, 1)


def stage(p, camera=None, light=True, **options):
    scene = p.Scene(**{"bg_color": (0.2, 0.3, 0.4, 0.0), "ambient_light": (0.1, 0.1, 0.1)} | options)
    scene.add(camera or p.PerspectiveCamera(0.8), pose=pose((0.1, 1.5, 3), -28))
    if light:
        scene.add(p.DirectionalLight(intensity=3.0), pose=pose((0, 0, 0), -60, (1, -0.5, 0)))
    return scene


def table(p, **options):
    scene = stage(p, **options)
    wood = p.MetallicRoughnessMaterial(baseColorFactor=(0.8, 0.6, 0.3, 1.0), metallicFactor=0.0)
    scene.add(p.Mesh.from_trimesh(trimesh.creation.box((3, 0.1, 3)), wood, smooth=False), pose=pose((0, -0.7, 0)))
    scene.add(p.Mesh.from_trimesh(lumpy()), "lump")
    return scene


def draw(p, scene, flags=0, point_size=1.0, **options):
    renderer = p.OffscreenRenderer(*SIZE, point_size=point_size)
    result = renderer.render(scene, flags, **options)
    renderer.delete()
    return result if isinstance(result, tuple) else (None, result)


def with_flag(name, p):
    return draw(p, table(p), getattr(p.RenderFlags, name))


for flag in ("NONE", "RGBA", "FLAT", "DEPTH_ONLY", "ALL_WIREFRAME", "FLIP_WIREFRAME", "SHADOWS_DIRECTIONAL"):
    SCRIPTS[flag] = functools.partial(with_flag, flag)


@script
def a_body_over_a_photo(p):
    """As mesh recovery does it."""
    scene = p.Scene(bg_color=[0.0, 0.0, 0.0, 0.0], ambient_light=(0.3, 0.3, 0.3))
    skin = p.MetallicRoughnessMaterial(metallicFactor=0.0, alphaMode="OPAQUE", baseColorFactor=(1.0, 1.0, 0.9, 1.0))
    scene.add(p.Mesh.from_trimesh(lumpy(4), material=skin), "mesh")
    scene.add(p.IntrinsicsCamera(fx=5000.0, fy=4800.0, cx=101.3, cy=80.2, zfar=1e12), pose=pose((0.1, 0.2, 45)))
    for turn in (0, 120, 240):
        turned = pose((0, 0, 0), turn, (0, 0, 1)) @ pose((0, 0, 0), 30)
        scene.add_node(p.Node(light=p.DirectionalLight(color=np.ones(3), intensity=1.0), matrix=turned))
    return draw(p, scene, p.RenderFlags.RGBA)


@script
def a_camera_of_the_programs_own(p):
    class WeakPerspective(p.Camera):
        def get_projection_matrix(self, width=None, height=None):
            return np.array([(0.7, 0, 0, 0.2), (0, 0.9, 0, -0.1), (0, 0, -1, 0), (0, 0, 0, 1)])

    scene = p.Scene(ambient_light=(0.3, 0.3, 0.3))
    scene.add(p.Mesh.from_trimesh(lumpy()))
    scene.add(WeakPerspective(znear=0.05))
    scene.add(p.PointLight(intensity=5.0), pose=pose((0, 1, 2)))
    return draw(p, scene)


@script
def orthographic(p):
    return draw(p, table(p, camera=p.OrthographicCamera(1.5, 1.5, zfar=10.0)))


@script
def point_and_spot_lights(p):
    scene = table(p, light=False)
    scene.add(p.PointLight((1.0, 0.3, 0.2), 6.0), pose=pose((-1, 1, 1)))
    spot = p.SpotLight(intensity=25.0, innerConeAngle=0.2, outerConeAngle=0.6)
    scene.add(spot, pose=pose((0.5, 2.5, 0.5), -80))
    return draw(p, scene, p.RenderFlags.SHADOWS_SPOT)


@script
def metals_and_plastics(p):
    scene = stage(p)
    for metallic in range(3):
        for rough in range(4):
            look = p.MetallicRoughnessMaterial(
                baseColorFactor=(0.9, 0.5, 0.2, 1.0),
                metallicFactor=metallic / 2,
                roughnessFactor=0.15 + rough / 4,
                emissiveFactor=(0.0, 0.0, 0.2 * rough),
            )
            ball = p.Mesh.from_trimesh(trimesh.creation.icosphere(3, 0.33), look)
            scene.add(ball, pose=pose((0.7 * rough - 1, 0.7 * metallic - 0.7, 0)))
    return draw(p, scene)


def sheet(p, material, repeats=2.0):
    corners = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1)]) * 1.3
    uvs = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * repeats
    faces = [(0, 1, 2), (0, 2, 3)]
    return p.Mesh([p.Primitive(corners, [(0.0, 1.0, 0.0)] * 4, texcoord_0=uvs, indices=faces, material=material)])


@script
def every_map(p):
    scene, bumps = stage(p), pattern(1) // 3 + np.uint8((78, 78, 170))
    look = p.MetallicRoughnessMaterial(
        baseColorTexture=pattern(0),
        normalTexture=bumps,
        occlusionTexture=pattern(2),
        emissiveTexture=pattern(3),
        emissiveFactor=(0.5, 0.5, 0.5),
        metallicRoughnessTexture=pattern(4),
    )
    scene.add(sheet(p, look))
    return draw(p, scene)


@script
def a_sampler(p):
    scene = stage(p)
    sampler = p.Sampler(None, p.GLTF.NEAREST, p.GLTF.NEAREST, p.GLTF.MIRRORED_REPEAT, p.GLTF.CLAMP_TO_EDGE)
    texture = p.Texture(sampler=sampler, source=pattern(5), source_channels="RGB")
    scene.add(sheet(p, p.MetallicRoughnessMaterial(baseColorTexture=texture, metallicFactor=0.0)))
    return draw(p, scene)


@script
def colours_from_trimesh(p):
    scene, random = stage(p), np.random.default_rng(0)
    by_vertex, by_face, textured = lumpy(2), lumpy(1), lumpy()
    by_vertex.visual.vertex_colors = random.integers(0, 256, (len(by_vertex.vertices), 3), np.uint8)
    by_face.visual.face_colors = random.integers(0, 256, (len(by_face.faces), 3), np.uint8)
    textured.visual = trimesh.visual.TextureVisuals(textured.vertices[:, :2] + 0.5, image=Image.fromarray(pattern(6)))
    for x, mesh in enumerate((by_vertex, by_face, textured)):
        scene.add(p.Mesh.from_trimesh(mesh, smooth=mesh is not by_face), pose=pose((1.2 * x - 1.1, 0, 0)))
    return draw(p, scene)


@script
def blending(p):
    scene = table(p)
    glass = p.MetallicRoughnessMaterial(baseColorFactor=(0.2, 0.9, 0.3, 0.4), alphaMode="BLEND", metallicFactor=0.0)
    scene.add(p.Mesh.from_trimesh(trimesh.creation.icosphere(3, 0.5), glass), pose=pose((0.5, 0.4, 1)))
    return draw(p, scene)


@script
def points_lines_and_poses(p):
    scene, random = stage(p), np.random.default_rng(1)
    scene.add(p.Mesh.from_points(random.uniform(-1, 1, (200, 3)), random.random((200, 3))))
    poses = np.array([pose(each, 40, each) for each in random.uniform(-1, 1, (12, 3))])
    scene.add(p.Mesh.from_trimesh(trimesh.creation.box((0.3, 0.2, 0.1)), poses=poses, smooth=False))
    for mode in (p.GLTF.LINE_LOOP, p.GLTF.TRIANGLE_FAN, p.GLTF.TRIANGLE_STRIP):
        scene.add(p.Mesh([p.Primitive(random.uniform(-1, 1, (5, 3)), color_0=random.random((5, 3)), mode=mode)]))
    return draw(p, scene, point_size=4.0)


@script
def a_hierarchy_that_is_edited(p):
    scene, shape = stage(p), p.Mesh.from_trimesh(lumpy())
    child = p.Node(mesh=shape, translation=(1.5, 0, 0), scale=(0.5, 1.2, 0.5), rotation=(0, 0.6, 0, 0.8))
    scene.add_node(parent := p.Node(mesh=shape, children=[child]))
    gone = scene.add(shape, pose=pose((0, 0, 1)))
    renderer = p.OffscreenRenderer(*SIZE)
    renderer.render(scene)
    scene.remove_node(gone)
    scene.set_pose(parent, pose((-0.5, 0, 0), 20, (0, 0, 1)))
    shape.primitives[0].material.baseColorFactor = (200, 40, 40, 255)
    result = renderer.render(scene)
    renderer.delete()
    return result


@script
def a_material_that_is_used_again(p):
    scene, ball = table(p), lumpy()
    scene.mesh_nodes.clear()
    ball.visual = trimesh.visual.TextureVisuals(ball.vertices[:, :2] + 0.5)
    look = p.MetallicRoughnessMaterial(baseColorTexture=pattern(0), metallicFactor=0.0)
    for x in (-1, 1):
        look.baseColorTexture.source = pattern(x + 5)
        scene.add(p.Mesh.from_trimesh(ball, look), pose=pose((x * 0.7, 0, 0)))
    return draw(p, scene)


@script
def insides(p):
    scene = stage(p)
    scene.add_node(p.Node(mesh=p.Mesh.from_trimesh(lumpy()), translation=(-0.7, 0, 0), scale=(-1, 1, 1)))
    bowl = lumpy()
    bowl.update_faces(bowl.triangles_center[:, 1] < 0.1)
    scene.add(p.Mesh.from_trimesh(bowl), pose=pose((0.7, 0, 0)))
    return draw(p, scene, p.RenderFlags.SKIP_CULL_FACES)


@script
def segments(p):
    scene = table(p)
    colors = {node: (200, 10, 30) if node.name else (1, 2, 250) for node in scene.mesh_nodes}
    return draw(p, scene, p.RenderFlags.SEG, seg_node_map=colors)


def a_file(p, path):
    scene = p.Scene.from_trimesh_scene(trimesh.load(path, force="scene"), ambient_light=(0.2, 0.2, 0.2))
    eye = pose(scene.centroid + np.array([0.5, 0, 0.87]) * scene.scale, 30, (0, 1, 0))
    scene.add(p.PerspectiveCamera(0.9, znear=scene.scale / 10), pose=eye)
    scene.add(p.DirectionalLight(intensity=3.0), pose=eye)
    return draw(p, scene)


def run(p, name):
    return SCRIPTS[name](p) if name in SCRIPTS else a_file(p, name)


if __name__ == "__main__":
    package = real_pyrender()
    with open(sys.argv[1], "wb") as out:  # noqa: PTH123
        pickle.dump({name: run(package, name) for name in (*SCRIPTS, *sys.argv[2:])}, out)
