"""One valid use of each public call that computes something, as its positional arguments."""

import inspect

import numpy as np
from shapes import cube, noise, scene_of, square

import softcg as cg
from softcg import modeling, vision

POSE, POINTS = cg.translation(0, 0, 5), np.array([(0.0, 0, 0), (1, 0, 0), (1, 1, 0), (2, 1, 1)])
K, QUATERNION = np.array([[9.0, 0, 4], [0, 9, 4], [0, 0, 1]]), np.array([0.0, 0, 0, 1])
NET = np.dstack([*np.indices((4, 4)), np.eye(4)])
SPLATS = [POINTS, POINTS + 1, np.ones((4, 4)), np.ones(4), POINTS / 2]
SCENES = []  # that of the last node that was made
PROFILE = np.array([(1.0, 0), (2, 1), (1, 2)])


def seen(content, material=None, transform=None):
    """What is made must also be fit to draw."""
    cg.render(scene_of(content, material, transform), size=8, samples=1)


def lit(light):
    cg.render(scene_of(cube(), lights=[light]), size=8, shadows=True)


def through(camera):
    cg.render(cube(), camera, 8, outputs=("color", "depth"))


def under(environment):
    scene = scene_of(cube())
    scene.environment = environment
    cg.render(scene, size=8)


def method(make, name):
    """A method of a new object each time, which it returns. So one call that it takes cannot spoil the next."""

    def call(*given, **keywords):
        getattr(made := make(), name)(*given, **keywords)
        return made

    call.__signature__, call.__qualname__ = inspect.signature(getattr(make(), name)), name
    return call


def setter(make, name, use):
    def assign(value):
        setattr(made := make(), name, value)
        return made

    assign.__qualname__ = f"{type(make()).__name__}.{name}="
    return assign, [getattr(make(), name)], use


def setters(kind, given, use):
    """Of the attributes that are named like its arguments."""
    return [
        setter(lambda: kind(*given), name, use)
        for name in inspect.signature(kind).parameters
        if not isinstance(getattr(kind, name, None), property) or getattr(kind, name).fset
    ]


def field():
    SCENES[:] = [cg.Scene()]
    return SCENES[0].add_instances(square(), np.array([POSE, np.eye(4)]), colors=POINTS[:2])


def splat_node():
    SCENES[:] = [cg.Scene()]
    return SCENES[0].add(cg.Splats(*SPLATS))


def with_its_scene(_):
    cg.render(SCENES[0], size=8)


def glass(thickness, attenuation_color, attenuation_distance, dispersion):
    """These fields have no effect without `transmission`."""
    return cg.Material(**locals(), transmission=1)


def film(
    anisotropy_strength,
    anisotropy_rotation,
    iridescence_ior,
    iridescence_thickness_minimum,
    iridescence_thickness_maximum,
):
    return cg.Material(**locals(), iridescence=1, iridescence_thickness_texture=[[0.5]])


class Returning:
    """A shader of the reference pipeline."""

    def __init__(self, positions, varyings, colors):
        self.vertex, self.fragment = lambda _: (positions, varyings), lambda given: given if colors is None else colors


def calls():
    """(function, arguments, what to do with the result)."""
    box, camera = scene_of(cube()), cg.Camera.look_at((2, 3, 5), (0, 0, 0), size=8)
    curve, surface = modeling.NurbsCurve(POINTS, 2), modeling.NurbsSurface(NET)
    cage, solid, ring = modeling.PolygonMesh.box(), modeling.Solid.box(), modeling.circle()
    quad = square()
    frames, corners = (
        cg.render_worlds(box, [camera] * 2, outputs=("depth", "radiance")),
        quad.vertices[quad.faces.ravel()],
    )

    def varied(nodes, transforms, colors):
        scene = cg.Scene()
        scene.add(quad, name="part")
        cg.render_worlds(scene, camera, nodes=nodes, transforms=transforms, colors=colors)

    def filtered(denoise, regularize):
        cg.render(box, camera, method="raytrace", bounces=1, samples=1, denoise=denoise, regularize=regularize)

    plain = [
        *[(each, [POINTS]) for each in (cg.from_cylindrical, cg.from_spherical, cg.to_cylindrical, cg.to_spherical)],
        *[(each, [POSE]) for each in (cg.rigid_inverse, cg.to_quaternion)],
        *[(each, [POSE, POINTS]) for each in (cg.transform_points, cg.transform_directions)],
        *[(each, [-1, 1, -1, 1, 1, 9]) for each in (cg.frustum, cg.orthographic)],
        *[(each, [30]) for each in (cg.rotation_x, cg.rotation_y, cg.rotation_z)],
        *[(each, [1, 2, 3]) for each in (cg.scaling, cg.translation)],
        (cg.rotation, [30, (1, 2, 3)]),
        (cg.from_euler, [(1, 2, 3), "xyz"]),
        (cg.to_euler, [POSE, "xyz"]),
        (cg.from_quaternion, [QUATERNION]),
        (cg.quaternion_product, [QUATERNION, QUATERNION]),
        (cg.slerp, [QUATERNION, QUATERNION[::-1], 0.5]),
        (cg.look_at, [(1, 2, 3), (0, 0, 0), (0, 1, 0)]),
        (cg.perspective, [40, 1, 1, 9]),
        (cg.viewport, [0, 0, 8, 8]),
        (cg.render, [box, camera, 8]),
        (cg.render_views, [box, [camera], 8]),
        (cg.render_worlds, [box, [camera, camera], 8]),
        (varied, [["part"], np.array([[POSE], [np.eye(4)]]), np.ones((2, 1, 4))]),
        (frames.__getitem__, [1]),
        (frames[0].save, ["depth.png", "depth"]),
        (frames[0].save, ["light.exr", "radiance"]),
        (frames[0].picture, ["radiance"]),
        (filtered, [True, False]),
        (cg.reference.render, [quad, camera]),
        (cg.reference.visibility, [POINTS[None, :3], camera]),
        (cg.reference.visibility(POINTS[None, :3], camera).blend, [POINTS[None, :3]]),
        (lambda a, b: cg.reference.render(quad, camera, shader=Returning(a, b, None)), [corners, corners]),
        (lambda colors: cg.reference.render(quad, camera, shader=Returning(corners, corners, colors)), [None]),
        (cg.raycast, [box, POINTS, POINTS + 1]),
        (cg.draw, [box, camera, 8]),
        (cg.explain_pixel, [box, (4, 4), camera]),
        (cg.explain_point, [box, (0, 0, 0), camera]),
        (cg.save, [box, "box.glb"]),
        (cg.load, ["box.glb"]),
        (camera.project, [POINTS]),
        (camera.unproject, [POINTS]),
        (camera.projection, [8, 1, 9]),
        (cg.Scene().add, [quad, cg.Material(), POSE]),
        (vision.annotate, [box, camera]),
        (vision.optical_flow, [box, camera, camera]),
        (vision.point_cloud, [np.ones((8, 8)), camera]),
        (vision.project_keypoints, [box, camera, POINTS]),
        (curve, [np.linspace(0, 1, 3)]),
        (curve.derivative, [0.5]),
        (curve.length, []),
        (curve.split, [0.3]),
        (surface.normal, [0.5, 0.5]),
        (solid.contains, [POINTS]),
        (solid.section, [(0, 0, 1), (0, 0, 0)]),
        (modeling.check_mesh, [quad]),
    ]
    shapes = [
        *[
            (getattr(modeling, name), [])
            for name in (
                "arc",
                "axes",
                "box",
                "capsule",
                "circle",
                "cone",
                "cylinder",
                "grid",
                "plane",
                "sphere",
                "torus",
            )
        ],
        *[(each, [POINTS]) for each in (modeling.BezierCurve, modeling.interpolate, modeling.polyline)],
        (cg.Mesh, [quad.vertices, quad.faces, quad.vertices + 2, quad.uvs, np.ones((4, 3))]),
        (cg.Splats, SPLATS),
        (cg.Splats, [*SPLATS[:4], None, np.ones((4, 4, 3))]),
        (quad.with_vertices, [POINTS]),
        (modeling.NurbsCurve, [POINTS, 2, np.array([0, 0, 0, 0.5, 1, 1, 1]), np.ones(4)]),
        (modeling.FergusonCurve, [POINTS, POINTS]),
        (modeling.NurbsSurface, [NET]),
        (modeling.extrude, [ring, (0, 1, 0)]),
        (modeling.revolve, [modeling.polyline(PROFILE)]),
        (modeling.PolygonMesh, [POINTS, [(0, 1, 2, 3)]]),
        (modeling.subdivide, [cage]),
        (modeling.project_uvs, [quad, "spherical"]),
        (modeling.Solid, [cube()]),
        (solid.transformed, [POSE]),
        (curve.to_mesh, []),
        (surface.to_mesh, []),
    ]
    cameras = [
        (cg.Camera.look_at, [(2, 3, 5), (0, 0, 0)]),
        (cg.Camera.orbit, [(0, 0, 0), 5]),
        (cg.Camera.fit, [POINTS]),
        (cg.Camera.from_pose, [POSE]),
        (cg.Camera.from_opencv, [K, POSE, 8, np.array([0.1, 0, 0, 0])]),
        (cg.Camera.from_opengl, [cg.perspective(40, 1, 1, 9), cg.rigid_inverse(POSE), 8]),
        (cg.Camera.from_blender, [POSE, 8]),
        (cg.Camera.from_pytorch3d, [np.eye(3), (0, 0, 5), 8, 2.0]),
        (cg.Camera.panorama, [(0, 0, 0), (0, 0, -1)]),
    ]
    return [
        *[(*each, None) for each in plain],
        *[(*each, seen) for each in shapes],
        *[(*each, through) for each in cameras],
        *[(each, [], lit) for each in (cg.AmbientLight, cg.DirectionalLight, cg.PointLight, cg.SpotLight)],
        (cg.Material, [], lambda material: seen(quad, material)),
        *setters(cg.Material, [], lambda material: seen(quad, material)),
        (glass, [0.1, "red", 1.0, 0.5], lambda material: seen(cube(), material)),
        (film, [0.5, 30.0, 1.5, 100.0, 400.0], lambda material: seen(cube(), material)),
        (lambda point_extent: cg.Material(point_extent=point_extent), [0.1], lambda each: seen(cg.Mesh(POINTS), each)),
        (
            method(cg.Scene, "add_instances"),
            [quad, POSE[None], None, POINTS[:1]],
            lambda scene: cg.render(scene, size=8),
        ),
        *[setter(field, name, with_its_scene) for name in ("transforms", "colors", "prototype", "material", "label")],
        *[setter(splat_node, name, with_its_scene) for name in ("splats", "material", "transform")],
        (cg.Texture, [noise(3, 2) / 255], lambda texture: seen(quad, cg.Material(texture=texture))),
        (cg.translation, [1, 2, 3], lambda pose: seen(quad, None, pose)),
        (cg.scaling, [1, 2, 3], lambda pose: seen(quad, None, pose)),
        (cg.Environment, [np.ones((2, 4, 3))], under),
    ]
