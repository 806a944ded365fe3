"""Eight things that softcg does, in the README's picture. Draws gallery.webp: `python gallery.py [SIDE]`."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import softcg as cg
from softcg import modeling
from softcg.gl import GL, GLU, GLUT, Context
from softcg.modeling import Solid

SIDE = int(sys.argv[1]) if len(sys.argv) > 1 else 420
PAPER = "#f3f4f6"
KNOT = cg.load(Path(__file__).with_name("knot.obj"))


def scene_of(shape, material, up="y"):
    scene = cg.Scene(up=up)
    scene.add(shape, material)
    return scene


def still_life():
    scene, ball = cg.Scene(), modeling.sphere(segments=96)
    squares = cg.Texture(np.indices((40, 40)).sum(axis=0) % 2 * 0.35 + 0.55, magnify="nearest")
    scene.add(modeling.plane(24), cg.Material(texture=squares, roughness=0.7), name="floor")
    scene.add(ball, cg.Material("#ffd98a", metallic=1, roughness=0.05), cg.translation(-0.6, 0.5, -0.45))
    scene.add(ball, cg.Material("#f4fffa", roughness=0, transmission=1), cg.translation(0.05, 0.5, 0.75))
    scene.add(modeling.box(0.9), cg.Material("#e4572e"), cg.translation(0.65, 0.45, -0.45) @ cg.rotation_y(25))
    return scene, cg.Camera.look_at((0.5, 3.2, 4.4), (0.05, 0.35, 0), fov_y=30, size=SIDE)


def bracket():
    body = Solid.box((80, 50, 10)).translated(0, 0, 5) | Solid.box((44, 24, 28)).translated(0, 13, 24)
    body |= Solid.cylinder(22, 24, axis="y").translated(0, 13, 38)
    holes = [Solid.cylinder(5, 30, axis="z").translated(x, -12, 0) for x in (-30, 30)]
    return body.difference(Solid.cylinder(13, 60, axis="y").translated(0, 0, 38), *holes)


def shaded():
    return cg.render(KNOT, size=SIDE, samples=8, ground=True, background=PAPER).color


def traced():
    return cg.render(*still_life(), method="raytrace", bounces=4, samples=SIDE // 3, aperture=0.1).color


def labelled():
    scene, _ = still_life()
    scene.remove("floor")
    frame = cg.render(scene, size=SIDE // 2, outputs=("color", "depth", "normal", "instance"))
    pictures = [frame.picture(output) for output in frame]
    quarters = Image.fromarray(np.vstack([np.hstack(pictures[:2]), np.hstack(pictures[2:])]))
    return np.asarray(Image.alpha_composite(Image.new("RGBA", quarters.size, "#8d99ae"), quarters))


def fisheye():
    K = [[SIDE / np.pi, 0, (SIDE - 1) / 2], [0, SIDE / np.pi, (SIDE - 1) / 2], [0, 0, 1]]
    pose = cg.Camera.look_at((-0.4, 1.3, 0.3), (-0.2, 0.2, 0.1)).opencv_from_world
    camera = cg.Camera.from_opencv(K, pose, SIDE, fisheye=True)
    return cg.render(still_life()[0], camera, method="raytrace", shadows=True, background=PAPER).color


def patches():
    teapot = modeling.teapot()
    scene = scene_of(teapot, cg.Material("#f2b134", roughness=0.3))
    scene.add(teapot.wireframe(), cg.Material("#5a3a10", line_width=1))
    camera = cg.Camera.fit(scene, SIDE, azimuth=30, elevation=28)
    return cg.render(scene, camera, samples=16, ground=True, background=PAPER).color


def solid():
    scene = scene_of(bracket(), cg.Material("#2e86ab", roughness=0.35), up="z")
    return cg.render(scene, size=SIDE, samples=8, ground=True, ambient_occlusion=True, background=PAPER).color


def hidden_lines():
    drawing, page = cg.draw(scene_of(bracket(), None, up="z"), size=SIDE, hidden="dashed"), cg.Scene()
    for polylines, z, color, width in [(drawing.hidden, 0, "#a9b4c2", 1.5), (drawing.visible, 1, "#1c2430", 2.5)]:
        for polyline in polylines:
            points, first = np.insert(polyline * (1, -1), 2, z, axis=1), np.arange(len(polyline) - 1)
            page.add(cg.Mesh(points, lines=np.column_stack([first, first + 1])), cg.Material(color, line_width=width))
    middle = (SIDE - 1) / 2
    camera = cg.Camera.look_at((middle, -middle, 9), (middle, -middle, 0), ortho_height=SIDE)
    return cg.render(page, camera, SIDE, samples=16, background=PAPER).color


def opengl():
    with Context(2 * SIDE) as context:
        GL.glClearColor(0.13, 0.15, 0.19, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        for feature in (GL.GL_DEPTH_TEST, GL.GL_LIGHTING, GL.GL_LIGHT0, GL.GL_COLOR_MATERIAL):
            GL.glEnable(feature)
        GL.glLightfv(GL.GL_LIGHT0, GL.GL_POSITION, (-1, 2, 3, 0))
        GL.glMaterialfv(GL.GL_FRONT, GL.GL_SPECULAR, (0.8, 0.8, 0.8, 1))
        GL.glMaterialf(GL.GL_FRONT, GL.GL_SHININESS, 60)
        GL.glMatrixMode(GL.GL_PROJECTION)
        GLU.gluPerspective(30, 1, 1, 20)
        GL.glMatrixMode(GL.GL_MODELVIEW)
        GLU.gluLookAt(4, 3.5, 5.5, 0, 0, 0, 0, 1, 0)
        for color, radius in [((0.9, 0.25, 0.15), 1.5), ((0.2, 0.75, 0.3), 1.15), ((0.25, 0.4, 1.0), 0.8)]:
            GL.glColor(color)
            GLUT.glutSolidTorus(0.15, radius, 32, 96)
            GL.glRotate(120, 1, 1, 1)
        GL.glColor(0.95, 0.75, 0.2)
        GLUT.glutSolidSphere(0.45, 48, 48)
        return np.asarray(Image.fromarray(context.image()).reduce(2))


PANELS = {
    "Z-buffer": shaded,
    "Path tracing": traced,
    "Depth, normals, masks": labelled,
    "Calibrated lenses": fisheye,
    "Curved surfaces": patches,
    "Solids": solid,
    "Hidden lines": hidden_lines,
    "Classic OpenGL": opengl,
}

gap, caption = SIDE // 40, SIDE // 8
sheet = Image.new("RGB", (4 * SIDE + 3 * gap, 2 * (SIDE + caption)), "white")
pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(caption // 2)
for index, (label, panel) in enumerate(PANELS.items()):
    left, top = index % 4 * (SIDE + gap), index // 4 * (SIDE + caption)
    sheet.paste(Image.fromarray(panel()[..., :3]), (left, top))
    pen.text((left + SIDE / 2, top + SIDE + caption / 2), label, "#333333", font, anchor="mm")
sheet.save("gallery.webp", quality=88)
