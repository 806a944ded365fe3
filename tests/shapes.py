"""Small shapes, and the cameras and scenes that make their pictures easy to predict."""

import itertools

import numpy as np

import softcg as cg

DATA_OUTPUTS = ("depth", "normal", "position", "instance", "triangle", "barycentric", "uv", "albedo")
ALL_OUTPUTS = ("color", *DATA_OUTPUTS)
SAMPLE_COUNTS = (1, 4, 8, 16)
SHADINGS = ("unlit", "flat", "gouraud", "phong")

QUAD_FACES = [(0, 1, 2), (0, 2, 3)]
QUAD_UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])


def square(half=1.0, **options):
    """In the plane z = 0, facing +Z, with the image upright on it."""
    vertices = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * half
    return cg.Mesh(vertices, QUAD_FACES, **{"uvs": QUAD_UVS, **options})


def grid(cells, half=1.0, **options):
    """The same square, cut into cells x cells pairs of triangles."""
    x, y = np.meshgrid(*[np.linspace(-half, half, cells + 1)] * 2)
    vertices = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    return cg.Mesh(vertices, grid_faces(cells, cells), **options)


def grid_faces(columns, rows):
    first = np.arange((rows + 1) * (columns + 1)).reshape(rows + 1, -1)[:-1, :-1].reshape(-1, 1)
    return (first + np.array([0, 1, columns + 2, 0, columns + 2, columns + 1])).reshape(-1, 3)


def cube(half=1.0, **options):
    """Eight vertices and twelve triangles, which face outwards."""
    vertices = np.array(list(itertools.product((-half, half), repeat=3)))
    sides = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return cg.Mesh(vertices, sides[:, QUAD_FACES].reshape(-1, 3), **options)


def sphere(rings=12, with_normals=True, **options):
    """Of radius 1, facing outwards. Its seam and its poles repeat vertices, as they do in a textured model."""
    u, v = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, 2 * rings + 1), np.linspace(1, 0, rings + 1)))
    around, radius = 2 * np.pi * u, np.sin(np.pi * v)
    vertices = np.column_stack([radius * np.sin(around), np.cos(np.pi * v), radius * np.cos(around)]).round(14)
    normals = vertices if with_normals else None
    return cg.Mesh(vertices, grid_faces(2 * rings, rings), normals, np.column_stack([u, v]), **options)


def soup(seed, count, spread=1.0, reach=0.6):
    """Loose triangles that cut through each other, with random colours and uvs."""
    random = np.random.default_rng(seed)
    vertices = random.uniform(-spread, spread, (count, 1, 3)) + random.uniform(-reach, reach, (count, 3, 3))
    return cg.Mesh(
        vertices.reshape(-1, 3),
        np.arange(3 * count).reshape(-1, 3),
        uvs=random.random((3 * count, 2)),
        colors=random.random((3 * count, 3)),
    )


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def scene_of(mesh, material=None, transform=None, lights=()):
    scene = cg.Scene()
    scene.add(mesh, material, transform)
    for light in lights:
        scene.add(light)
    return scene


def still_life():
    """A little of everything: a texture, given and generated normals, colours, lines and points."""
    scene = cg.Scene()
    scene.add(sphere(), cg.Material(texture=noise(13, 7)), cg.translation(-1, 0, 0), name="ball")
    scene.add(cube(0.6), cg.Material("orange"), cg.translation(0.9, 0, 0) @ cg.rotation_y(20), name="box")
    scene.add(soup(1, 20), transform=cg.translation(0, 0.5, -1.5), name="shards")
    scene.add(cg.Mesh([(-2, -1, 1), (2, 1.3, 1), (1, -1, 1.5)], lines=[(0, 1)], points=[2]), name="marks")
    return scene


def front_camera(size=(64, 48), distance=4.0, **options):
    return cg.Camera.look_at((0, 0, distance), (0, 0, 0), size=size, **options)


def corner_camera(size=(96, 72), **options):
    return cg.Camera.look_at((2.5, 2, 5), (0, 0, 0), size=size, **options)


def pixel_camera(size, **options):
    """Orthographic, with one unit to a pixel. Place things for it with `at_pixels`."""
    x, y = (size[0] - 1) / 2, (1 - size[1]) / 2
    return cg.Camera.look_at((x, y, 0), (x, y, -1), ortho_height=size[1], size=size, **options)


def at_pixels(points, depth=5.0):
    """The world points that `pixel_camera` sees at (column, row)."""
    u, v = np.asarray(points, float).T
    return np.column_stack([u, -v, -np.broadcast_to(depth, u.shape)])


def rectangle(left, top, right, bottom, depth=5.0, **options):
    """For `pixel_camera`, which sees its front."""
    corners = at_pixels([(left, bottom), (right, bottom), (right, top), (left, top)], depth)
    return cg.Mesh(corners, QUAD_FACES, **{"uvs": QUAD_UVS, **options})


def assert_same_frames(one, other):
    assert one.outputs == other.outputs
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name, strict=True)


def levels_apart(one, other):
    """For each pixel, the largest difference in any channel."""
    return np.abs(np.asarray(one, float) - other).max(axis=-1)
