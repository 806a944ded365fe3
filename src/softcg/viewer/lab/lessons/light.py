"""The terms of Phong's model, where they are evaluated, and shadow maps."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from softcg.explain.pixel import PixelExplanation, explain_pixel
from softcg.explain.report import Report, Table, number, vector
from softcg.images.colors import linear_from_srgb
from softcg.rendering.render import render
from softcg.viewer.lab.guides import RED, add_path
from softcg.viewer.lab.lesson import IN_A_ROW, Choice, Label, Lesson, Orbit, Picture, Slider, Variables

_PROBED = (-0.3, 0.3, 0.82**0.5)  # on the unit ball
_LAMP = Slider("lamp", "Lamp, left to right", -40, -120, 120, unit="°")
_SHININESS = Slider("shininess", "Shininess", 30, 1, 300, 0.02, is_logarithmic=True)


def _terms(v: Variables) -> Iterator[Table]:
    pixel = np.rint(v.camera.project(_PROBED, v.size)[:2]).astype(int).tolist()
    found = explain_pixel(v.both, pixel, v.camera, v.size, shading="phong")
    assert found.winner
    normal, to_eye = found.winner.normal, v.camera.world_from_camera[:3, 2]
    cosine = normal @ v.to_lamp
    alignment = (2 * cosine * normal - v.to_lamp) @ to_eye
    highlight = max(alignment, 0) ** v.shininess if cosine > 0 else 0
    paint = linear_from_srgb(found.winner.albedo)
    rows = [
        ("paint, as linear RGB", vector(paint, 3)),
        ("times the ambient light", vector(paint * v.ambient, 3)),
        ("normal, n", vector(normal, 3)),
        ("to the lamp, l", vector(v.to_lamp, 3)),
        ("n · l", number(cosine, 3)),
        ("times the paint", vector(paint * max(cosine, 0), 3)),
        ("r · v", number(alignment, 3)),
        ("to the power of the shininess", number(highlight, 3)),
        ("times the strength", number(highlight * v.gloss, 3)),
    ]
    yield Table("In the red ring", (), rows, "A cosine below 0 gives no light.")
    *_, light = found.report().tables
    yield Table(
        "Its light", ("term", *light.columns[2:]), [(kind or source, *rest) for source, kind, *rest in light.rows]
    )


def _probe(v: Variables) -> list[Label]:
    """A ring, so that a click in it meets the ball."""
    turns = np.linspace(0, 2 * np.pi, 25)
    add_path(v.both, 0.07 * np.column_stack([np.cos(turns), np.sin(turns), 1 + 0 * turns]) + _PROBED, RED, name="ring")
    return []


TERMS = Lesson(
    name="terms",
    title="Diffuse and specular",
    text="""
    A matte surface scatters light equally in all directions, so its brightness depends only on how squarely it
    faces the lamp: `n · l`, the cosine between its normal and the way to the light. That is the *diffuse* term, and
    it has the colour of the paint.

    A glossy one also sends light near the mirror direction, `r`. Phong's *specular* term is the cosine between that
    and the way to the eye, `r · v`, raised to a power: the higher, the tighter the highlight. It has the colour of
    the lamp. A constant *ambient* term stands in for all the light that has bounced. The terms add up as amounts of
    light, which is called *linear*. A screen counts in *sRGB* instead, in which 0.5 of the light is written 0.735.
    """,
    exercise="Move the lamp until r · v is 0.9 in the red ring. How much highlight is left at each shininess?",
    controls=[
        _LAMP,
        _SHININESS,
        Slider("gloss", "Strength of the highlight", 0.7, 0, 1, 0.05),
        Slider("ambient", "Ambient light", 0.05, 0, 0.4, 0.01),
    ],
    listing="""
    to_lamp = cg.rotation_y(lamp)[:3, :3] @ (0, 0.6, 0.8)

    def ball(color, specular):
        scene = cg.Scene()
        paint = cg.Material(color, specular=specular, shininess=shininess)
        scene.add(modeling.sphere(1), paint, name="ball")
        scene.add(cg.AmbientLight(intensity=ambient), name="room")
        scene.add(cg.DirectionalLight(-to_lamp), name="lamp")
        return scene

    # The strength is a share of the light, and a Material takes sRGB.
    grey = 1.055 * gloss ** (1 / 2.4) - 0.055 if gloss > 0.00313 else 12.92 * gloss
    matte, glossy = ball("#3c78d8", 0.0), ball("black", grey)
    both = ball("#3c78d8", grey)
    camera = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=2.4)
    """,
    pictures=[
        Picture(caption, f'{scene}, camera, shading="phong"')
        for caption, scene in (("Ambient and diffuse", "matte"), ("Specular", "glossy"), ("Their sum", "both"))
    ],
    size=IN_A_ROW,
    numbers=_terms,
    guides=_probe,
)


def _costs(v: Variables) -> Iterator[Table]:
    shadings: tuple[Literal["flat", "gouraud", "phong"], ...] = ("flat", "gouraud", "phong")
    frames = [render(v.scene, v.camera, v.size, shading=each, outputs=("color", "triangle")) for each in shadings]
    covered = frames[-1].triangle >= 0
    faces = np.unique(frames[-1].triangle[covered])
    corners = np.unique(v.ball.vertices[v.ball.faces[faces]].reshape(-1, 3).round(9), axis=0)
    places = (f"{len(faces):,} faces", f"{len(corners):,} vertices", f"{covered.sum():,} pixels")
    colors = [frame.color[covered][:, :3].astype(int) for frame in frames]
    rows = [
        (shading, place, f"{color.min(axis=1).max()}", f"{np.abs(color - colors[-1]).mean():.1f}")
        for shading, place, color in zip(shadings, places, colors, strict=True)
    ]
    note = "The last two are in levels from 0 to 255; the peak is that of the weakest channel."
    yield Table("What is seen", ("shading", "lit at", "highlight's peak", "mean gap to Phong"), rows, note)


SHADINGS = Lesson(
    name="shadings",
    title="Flat, Gouraud and Phong",
    text="""
    All three use the same formula on the same triangles, and differ in how often. *Flat* shading lights each face
    once. *Gouraud* shading lights each vertex, with the normal of the smooth shape that the mesh stands for, and
    blends the colours across the face. *Phong* shading blends the normals instead, and lights every pixel.

    Gouraud's way hides the facets cheaply, but it knows nothing of what happens between vertices, and a tight
    highlight can fall between them. No shading can mend the outline.
    """,
    exercise="Sweep the lamp, and watch Gouraud's highlight jump from vertex to vertex. How many segments cure it?",
    controls=[Slider("segments", "Segments", 16, 6, 128), _LAMP, _SHININESS],
    listing="""
    ball = modeling.sphere(1, segments)
    scene = cg.Scene()
    scene.add(ball, cg.Material("#e8683c", specular=0.9, shininess=shininess))
    scene.add(cg.AmbientLight(intensity=0.08))
    scene.add(cg.DirectionalLight((0, -0.6, -0.8)), transform=cg.rotation_y(lamp))
    camera = cg.Camera.orbit((0, 0, 0), 4.6, 0, 12, fov_y=30)
    """,
    pictures=[Picture(name, f'scene, camera, shading="{name.lower()}"') for name in ("Flat", "Gouraud", "Phong")],
    size=IN_A_ROW,
    numbers=_costs,
)


def _map_errors(v: Variables) -> Iterator[Table]:
    texel, slope = 5.6 / v.texels, np.tan(np.radians(90 - v.height))
    rows = [
        ("texels", f"{v.texels**2:,}"),
        ("width of one", number(texel)),
        ("the floor's depth varies within one by", f"±{number(texel * slope / 2)}"),
        ("bias", number(v.bias)),
        ("so the floor", "is clean" if v.bias >= texel * slope / 2 else "shadows itself"),
        ("and shadows start late by", number(v.bias * np.cos(np.radians(v.height)))),
    ]
    yield Table("The map, in the scene's units", (), rows)


def _lookup(v: Variables, picture: int, found: PixelExplanation) -> Report:
    """Says whether the point is in shadow, and for `by_hand`, the numbers that it compared."""
    report = found.report()
    if not found.winner:
        return report
    faces_lamp = found.winner.normal @ v.to_sun > 0
    if found.winner.light_terms:
        _, _, shadow = found.winner.light_terms[-1].source.partition(", ")
        tables = report.tables
    else:
        [column], [row], [depth], [nearest], [is_lit] = v.look_up([found.winner.position])
        shadow = "" if is_lit else "in shadow"
        rows = [
            ("texel", f"({column}, {row})"),
            ("the point's depth from the lamp", number(depth)),
            ("the texel's", number(nearest) if nearest else "none: the lamp saw nothing there"),
        ]
        if nearest:
            rows.append(("so the point is farther by", number(depth - nearest)))
            rows.append((f"against the bias of {v.bias:g}", "no more: lit" if is_lit else "more: in shadow"))
        tables = [*report.tables, Table("In the shadow map", (), rows)]
    state = (shadow or "lit") if faces_lamp else "dark, because it faces away from the lamp"
    return Report(report.title, f"{report.summary}. It is {state}.", tables)


SHADOWS = Lesson(
    name="shadows",
    title="Shadow maps",
    text="""
    A point is in shadow if the lamp cannot see it, and the z-buffer already knows how to find what can be seen. So
    draw the scene from the lamp, and keep only the depths: a *shadow map*. To shade a point, look it up there. If
    the map holds something nearer, that is in the way.

    Each cell of the map is a *texel*, as each cell of the picture is a pixel. It has one depth for a whole sloping
    patch, so half of the patch seems to be behind itself: *shadow acne*. Allowing a little more depth, a *bias*, cures
    that, and too much parts the shadows from their owners. softcg's own maps, in the last picture, are fitted to the
    view and blend several texels, and have no bias to set.
    """,
    exercise="""
    Take the bias to 0, and then to its end. With a low lamp and few texels, is any value right?

    In "Looked up by hand", click a lit pixel, one in a shadow and one in the acne, and compare their depths.
    """,
    controls=[
        Choice("texels", "Texels across the map", 128, (32, 64, 128, 256, 1024)),
        Slider("bias", "Bias", 0.06, 0, 0.6, 0.005),
        Slider("lamp", "Lamp, round the scene", -60, -180, 180, unit="°"),
        Slider("height", "Lamp, above the floor", 42, 15, 85, unit="°"),
        Orbit((20, 32), lowest=5),
    ],
    listing="""
    scene = cg.Scene()
    for name, shape, color, place in [
        ("floor", modeling.cylinder(2.5, 0.1), "#d9dde4", (0, -0.05, 0)),
        ("ring", modeling.torus(0.6, 0.2, axis="z"), "#f08a3c", (-0.7, 0.8, 0.5)),
        ("slab", modeling.box((0.3, 1.3, 0.8)), "#3c78d8", (0.7, 0.65, -0.6)),
    ]:
        paint = cg.Material(color, specular=0.0)
        scene.add(shape, paint, cg.translation(place), name)
    camera = cg.Camera.orbit((0, 0.1, 0), 10.3, *view, fov_y=30)

    sun = cg.Camera.orbit((0, 0, 0), 6, lamp, height, ortho_height=5.6, size=texels)
    shadow_map = cg.render(scene, sun, outputs="depth")
    to_sun = sun.position / 6

    def look_up(points):
        x, y, depth = sun.project(points).T
        column, row = np.rint([x, y]).astype(int).clip(0, texels - 1)
        nearest = shadow_map.depth[row, column]  # 0 where the sun saw nothing
        is_lit = (nearest == 0) | (depth <= nearest + bias)
        return column, row, depth, nearest, is_lit

    def by_hand(fragments):
        *_, is_lit = look_up(fragments.position)
        light = 0.2 + 0.8 * is_lit * (fragments.normal @ to_sun).clip(0)
        return fragments.albedo * light[:, None] ** (1 / 2.2)  # nearly sRGB

    scene.add(cg.AmbientLight(intensity=0.2), name="room")
    scene.add(cg.DirectionalLight(-to_sun, intensity=0.8), name="lamp")
    """,
    pictures=[
        Picture("The map: depth from the lamp", 'shadow_map.picture("depth")', is_rendered=False),
        Picture("Looked up by hand", "scene, camera, shading=by_hand"),
        Picture("With shadows=True", 'scene, camera, shading="phong", shadows=True'),
    ],
    size=IN_A_ROW,
    numbers=_map_errors,
    report=_lookup,
)
