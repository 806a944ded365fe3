"""Laying an image on a shape, and reading it back at another scale."""

from collections.abc import Iterator

import numpy as np

from softcg.explain.pixel import explain_pixel
from softcg.explain.report import Table, number, vector
from softcg.rendering.render import render
from softcg.viewer.lab.lesson import IN_A_ROW, Choice, Lesson, Orbit, Picture, Slider, Variables

_KINDS = ("planar", "cylindrical", "spherical")
_FILTERS = ("nearest", "bilinear", "trilinear")


def _coordinates(v: Variables) -> Iterator[Table]:
    rows = []
    for kind, origin in zip(_KINDS, ("x, y", "angle, y", "angle, angle"), strict=True):
        mesh = v.scenes[kind][1].mesh
        a, b, c = mesh.vertices[mesh.faces.T]
        p, q, r = np.pad(mesh.uvs, ((0, 0), (0, 1)))[mesh.faces.T]
        area, painted = (np.linalg.norm(np.cross(*edges), axis=1) for edges in ((b - a, c - a), (q - p, r - p)))
        is_smeared = painted / painted.sum() < 0.25 * area / area.sum()
        uv = render(mesh, v.camera, 1, outputs="uv").uv[0, 0]
        rows.append((kind, origin, vector(uv, 2), f"{area[is_smeared].sum() / area.sum():.0%}"))
    note = "Smeared is the share of the surface that gets under a quarter of its fair share of texels."
    yield Table("Texture coordinates", ("projection", "u, v from", "mid-picture", "smeared"), rows, note)


MAPPING = Lesson(
    name="mapping",
    title="Three texture projections",
    text="""
    An image that a shape wears is a *texture*, and its cells are texels. Each vertex needs a place in it: its *texture
    coordinates*, u and v, or *uv*. The simplest way to find them is to pretend that the shape is something simpler. A
    *planar* projection shines the image through it like a slide. A *cylindrical* one wraps it like a label, with u
    the angle round the axis. A *spherical* one uses longitude and latitude.

    Each fits where the surface faces the projector, and smears where it runs along the rays. The round ones also
    have a *seam*, where u wraps from 1 to 0, and pinch at their poles.
    """,
    exercise="Look at each from above, and from behind. Which projection suits which shape?",
    controls=[
        Choice("shape", "Shape", "box", ("ball", "box", "can")),
        Slider("tilt", "Tilt the projector", 0, -90, 90, unit="°"),
        Orbit((35, 28)),
    ],
    listing="""
    v, u = np.mgrid[:256, :256] / 256  # red grows with u, and blue with v
    tint = np.dstack([0.15 + 0.8 * u, np.full_like(u, 0.5), 0.15 + 0.8 * v])
    is_dark = (np.floor(u * 12) + np.floor(v * 8)) % 2 == 1
    paint = cg.Material(texture=np.where(is_dark[..., None], tint, 0.95))

    if shape == "ball":
        mesh = modeling.sphere(0.65, 48)
    else:  # in small faces, because a projection is exact only at vertices
        can = modeling.cylinder(segments=24)
        whole = can if shape == "can" else modeling.box(0.9)
        mesh = modeling.split(whole, "loop", levels=3)

    def textured(kind):
        scene, projector = cg.Scene(), cg.rotation_z(tilt) @ cg.scaling(1.3)
        if kind == "planar":  # it shines down its own y
            projector = projector @ cg.rotation_x(90)
        mapped = modeling.project_uvs(mesh, kind, model_from_projector=projector)
        scene.add(mapped, paint)
        return scene

    kinds = ("planar", "cylindrical", "spherical")
    scenes = {kind: textured(kind) for kind in kinds}
    camera = cg.Camera.orbit((0, 0, 0), 3.1, *view, fov_y=30)
    """,
    pictures=[Picture(kind.title(), f'scenes["{kind}"], camera') for kind in _KINDS],
    size=IN_A_ROW,
    numbers=_coordinates,
)


def _footprints(v: Variables) -> Iterator[Table]:
    rows = []
    for row in (v.size[1] - 1, v.size[1] // 2, v.size[1] // 4, v.size[1] // 6):
        winner = explain_pixel(v.floor("trilinear"), (v.size[0] // 2, row), v.camera, v.size, **v.style).winner
        if winner and winner.texel:
            across, down = winner.texel.footprint
            level = np.clip(np.log2(max(across, down)), 0, np.log2(max(winner.texel.image_size)))
            rows.append((f"{row}", number(winner.depth, 1), number(across, 2), number(down, 2), number(level, 1)))
    note = "The level is that of one lookup: the base-2 logarithm of the longer side, as far as there are levels."
    yield Table("Texels under one pixel", ("row", "depth", "across", "down", "mipmap level"), rows, note)


FILTERING = Lesson(
    name="filtering",
    title="Filtering",
    text="""
    Pixels and texels never line up. Close by, one texel spans many pixels: taking the *nearest* shows blocks, and a
    *bilinear* blend of four shows a blur. Far off, one pixel spans many texels. Any one of them is a matter of luck,
    and the luck forms false patterns that swim as you move. That is *aliasing*.

    A *mipmap* holds the image averaged down to a half, a quarter and so on, and *trilinear* filtering reads the two
    levels whose texels are nearest a pixel in size. On a floor, though, a pixel's footprint is long and thin, and
    that blurs its width to match its length. *Anisotropic* filtering takes several sharper lookups along it.
    """,
    exercise="Walk forwards slowly, and watch the distance in each. These pictures are enlarged, to show their pixels.",
    controls=[
        Slider("walk", "Walk forwards", 0.0, 0, 2, 0.01),
        Slider("height", "Height of the eye", 1.0, 0.2, 3, 0.05),
        Choice("lookups", "Most anisotropic lookups", 16, (2, 4, 8, 16)),
    ],
    listing="""
    squares = np.kron([[0.15, 0.95], [0.95, 0.15]], np.ones((8, 8)))
    ground = modeling.plane(400)
    ground = cg.Mesh(ground.vertices, ground.faces, uvs=ground.uvs * 300)

    def floor(filter):
        scene = cg.Scene()
        scene.add(ground, cg.Material(texture=cg.Texture(squares, filter=filter)))
        return scene

    pose = cg.rotation_y(20) @ cg.translation(0, height, -walk) @ cg.rotation_x(-17)
    camera = cg.Camera.from_pose(pose, fov_y=40)
    style = {"shading": "unlit", "samples": 1}
    """,
    pictures=[
        *(Picture(name.title(), f'floor("{name}"), camera, **style') for name in _FILTERS),
        Picture("Anisotropic", 'floor("trilinear"), camera, anisotropy=lookups, **style'),
    ],
    size=(240, 110),
    numbers=_footprints,
)
