"""Twelve things that softcg does, in the README's picture. Draws gallery.webp: `python gallery.py [SIDE]`.

It needs the extras denoise, mujoco and torch.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

import softcg as cg
import softcg.torch as dr
from softcg import modeling
from softcg.gl import GL, Context
from softcg.modeling import Solid
from softcg.mujoco import Renderer

SIDE = int(sys.argv[1]) if len(sys.argv) > 1 else 320
PAPER = "#f3f4f6"
KNOT = cg.load(Path(__file__).with_name("knot.obj"))


def scene_of(shape, material, up="y"):
    scene = cg.Scene(up=up)
    scene.add(shape, material)
    return scene


def quartered(pictures):
    return np.vstack([np.hstack(pictures[:2]), np.hstack(pictures[2:])])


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
    quarters = Image.fromarray(quartered([frame.picture(output) for output in frame]))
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


def denoised():
    room, wall = cg.Scene(), modeling.box((0.02, 2, 2))
    room.environment = None
    for color, degrees in [("#d1352b", 0), ("#e8e4dc", -90), ("#3a9d4f", 180)]:
        room.add(wall, cg.Material(color, roughness=1), cg.rotation_y(degrees) @ cg.translation(-1, 0, 0))
    for y in (-1, 1):
        room.add(wall, cg.Material("#e8e4dc", roughness=1), cg.translation(0, y, 0) @ cg.rotation_z(90))
    lamp = cg.Material(emissive="#fff1dc", emissive_strength=7)
    room.add(modeling.box((0.7, 0.02, 0.7)), lamp, cg.translation(0, 0.98, 0.2))
    pose = cg.translation(0, -1, 0) @ cg.scaling(0.28)
    room.add(modeling.teapot(), cg.Material("#2e86ab", roughness=0.25), pose)
    camera = cg.Camera.look_at((0, 0, 3.7), (0, 0, 0), size=SIDE)
    noisy, clean = (
        cg.render(room, camera, method="raytrace", bounces=4, samples=4, denoise=on) for on in (False, True)
    )
    return np.hstack([noisy.color[:, : SIDE // 2], clean.color[:, SIDE // 2 :]])


def splats():
    """A tree whose leaves are splats, with a trunk and a pot that are meshes."""
    rng, count = np.random.default_rng(3), 6000
    outward = rng.normal(size=(count, 3))
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    boughs = rng.uniform(-1, 1, (14, 3)) * (0.75, 0.4, 0.6) + (0, 1.8, 0)
    means = boughs[rng.integers(14, size=count)] + outward * rng.uniform(0.15, 0.42, (count, 1))
    sunlit = np.clip(0.5 + 0.45 * outward @ (-0.3, 0.9, 0.3) + rng.normal(0, 0.1, count), 0, 1)[:, None]
    colors = (1 - sunlit) * (0.5, 0.08, 0.25) + sunlit * (1, 0.72, 0.78)
    scales = rng.lognormal(0, 0.4, (count, 1)) * (0.045, 0.018, 0.008)
    scene = scene_of(cg.Splats(means, scales, rng.normal(size=(count, 4)), np.full(count, 0.8), colors), None)
    scene.add(modeling.cone(0.1, 1.5, top_radius=0.05), cg.Material("#5a3a22"), cg.translation(0, 0.9, 0))
    scene.add(modeling.cone(0.3, 0.4, top_radius=0.45), cg.Material("#2e86ab"), cg.translation(0, 0.2, 0))
    camera = cg.Camera.look_at((0, 2.2, 6), (0, 1.25, 0), fov_y=30, size=SIDE)
    return cg.render(scene, camera, samples=8, ground=True, background=PAPER).color


WALKER = """<mujoco>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".4 .6 .8" rgb2="0 0 0" width="64"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".2 .3 .4" rgb2=".1 .2 .3" width="64" height="64"/>
    <material name="floor" texture="tiles" texrepeat="8 8" reflectance=".25"/>
  </asset>
  <default><geom rgba=".9 .6 .3 1" size=".07"/><joint stiffness="150" damping="10"/></default>
  <worldbody>
    <light diffuse="1 1 1" cutoff="70" pos="1 -1 4" dir="-.25 .25 -1"/>
    <camera name="side" pos="1 -2.4 1.5" xyaxes="2.4 1 0 -.18 .43 1"/>
    <geom type="plane" size="6 6 1" material="floor" rgba="1 1 1 1"/>
    <body pos="0 0 .7"><freejoint/><geom size=".22"/>
      <replicate count="6" euler="0 0 60">
        <body><joint axis="0 1 0"/><geom type="capsule" fromto=".2 0 0 .5 0 .15"/>
          <body pos=".5 0 .15"><joint axis="0 1 0"/><geom type="capsule" fromto="0 0 0 .25 0 -.6"/></body>
        </body>
      </replicate>
    </body>
  </worldbody>
</mujoco>"""


def simulated():
    model = mujoco.MjModel.from_xml_string(WALKER)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, nstep=500)
    with Renderer(model, SIDE, SIDE) as renderer:
        renderer.update_scene(data, "side")
        return renderer.render()


def fitted():
    """Gradient descent moves and recolours loose triangles until they look like the knot."""
    side, count, steps = SIDE // 2, 400, SIDE // 2
    target = torch.tensor(cg.render(KNOT, size=side, background=PAPER).color[..., :3] / 255).float()
    torch.manual_seed(0)
    corners = (1.5 * torch.rand(count, 1, 2) - 0.75 + 0.06 * torch.randn(count, 3, 2)).requires_grad_()
    colors = torch.rand(count, 3, requires_grad=True)
    z_and_w = torch.stack([torch.linspace(-0.9, 0.9, count), torch.ones(count)], 1).repeat_interleave(3, 0)
    triangles, context = torch.arange(3 * count, dtype=torch.int32).reshape(-1, 3), dr.RasterizeContext()
    optimizer = torch.optim.Adam([{"params": corners, "lr": 0.004}, {"params": colors, "lr": 0.03}])
    pictures = []
    for step in range(steps + 1):
        positions = torch.cat([corners.reshape(-1, 2), z_and_w], 1)[None]
        rast, _ = dr.rasterize(context, positions, triangles, (side, side))
        palette = torch.cat([target[0, :1], colors])  # the paper, and then a colour for each triangle
        picture = dr.antialias(palette[rast[..., 3].long()], rast, positions, triangles)[0]
        if step in (0, steps // 10, steps):
            pictures.append(picture.detach())
        optimizer.zero_grad()
        (picture - target).square().mean().backward()
        optimizer.step()
    return quartered([(each.clamp(0, 1) * 255).round().byte().numpy() for each in (*pictures, target)])


VERTEX = """#version 330 core
out vec2 uv;
void main() {
    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    gl_Position = vec4(uv, 0, 1);
}"""
FRAGMENT = """#version 330 core
in vec2 uv;
out vec4 color;
float gyroid(vec3 p) {  // the distance to a ball that is cut from a gyroid's wall
    return max(length(p) - 1.0, (abs(dot(sin(7.0 * p), cos(7.0 * p.yzx))) - 0.3) / 12.0);
}
void main() {
    vec3 p = vec3(1.8, 1.8, 3.0), ahead = -normalize(p), right = normalize(cross(ahead, vec3(0, 1, 0)));
    vec3 ray = mat3(right, cross(right, ahead), ahead) * normalize(vec3(uv, 3.3));
    for (int i = 0; i < 120 && length(p) < 4.0; i++) p += ray * gyroid(p);
    vec2 e = vec2(0.004, 0);
    vec3 normal = normalize(vec3(gyroid(p + e.xyy), gyroid(p + e.yxy), gyroid(p + e.yyx)) - gyroid(p));
    vec3 paint = 0.6 + 0.4 * cos(2.5 * p.y + vec3(0, 1.6, 3.2));
    float light = (0.65 + 0.45 * dot(normal, vec3(0, 0.8, 0.6))) * pow(length(p), 3.0);
    color = vec4(length(p) < 1.1 ? paint * light : vec3(0.13, 0.15, 0.19), 1);
}"""


def shader():
    with Context(2 * SIDE, core=True) as context:
        program = GL.glCreateProgram()
        for stage, source in [(GL.GL_VERTEX_SHADER, VERTEX), (GL.GL_FRAGMENT_SHADER, FRAGMENT)]:
            compiled = GL.glCreateShader(stage)
            GL.glShaderSource(compiled, source)
            GL.glCompileShader(compiled)
            GL.glAttachShader(program, compiled)
        GL.glLinkProgram(program)
        GL.glUseProgram(program)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        return np.asarray(Image.fromarray(context.image()).reduce(2))


PANELS = {
    "Z-buffer": shaded,
    "Path tracing": traced,
    "Denoising, from 4 samples": denoised,
    "Gaussian splats": splats,
    "Depth, normals, masks": labelled,
    "Calibrated lenses": fisheye,
    "MuJoCo": simulated,
    "Gradients for PyTorch": fitted,
    "Curved surfaces": patches,
    "Solids": solid,
    "Hidden lines": hidden_lines,
    "OpenGL and GLSL": shader,
}

gap, caption = SIDE // 40, SIDE // 8
sheet = Image.new("RGB", (4 * SIDE + 3 * gap, 3 * (SIDE + caption)), "white")
pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(caption // 2)
for index, (label, panel) in enumerate(PANELS.items()):
    left, top = index % 4 * (SIDE + gap), index // 4 * (SIDE + caption)
    sheet.paste(Image.fromarray(panel()[..., :3]), (left, top))
    pen.text((left + SIDE / 2, top + SIDE + caption / 2), label, "#333333", font, anchor="mm")
sheet.save("gallery.webp", quality=80)
