"""Shadow mapping with fixed-function OpenGL (Williams, 1978). Writes shadow_map.png.

The scene's depth is drawn from the lamp and copied into a texture. From the camera, each fragment is then projected
into that texture, and is lit only if nothing was nearer to the lamp.
"""

from PIL import Image

import softcg as cg
from softcg import modeling
from softcg.gl import GL, Context

SIZE, MAP_SIZE = (800, 600), 1024
LAMP = (4, 8, 3)
SHAPES = [
    (modeling.box((9, 0.2, 9)), (0, -0.1, 0), (0.85, 0.85, 0.85)),
    (modeling.torus(1.2, 0.25), (-0.6, 2, 0), (0.9, 0.35, 0.15)),
    (modeling.sphere(0.8), (-1.6, 0.8, -0.2), (0.2, 0.5, 0.9)),
    (modeling.box((1, 1.6, 1)), (1.9, 0.8, 0.6), (0.3, 0.7, 0.3)),
]


def look_from(camera, size):
    """OpenGL reads matrices column by column, so NumPy's are transposed."""
    GL.glViewport(0, 0, *size)
    GL.glMatrixMode(GL.GL_PROJECTION)
    GL.glLoadMatrixd(camera.projection(size).T)
    GL.glMatrixMode(GL.GL_MODELVIEW)
    GL.glLoadMatrixd(camera.camera_from_world.T)


def draw_scene():
    for mesh, position, color in SHAPES:
        GL.glPushMatrix()
        GL.glTranslate(*position)
        GL.glColor(color)
        GL.glVertexPointerd(mesh.vertices)
        GL.glNormalPointerd(mesh.normals)
        GL.glDrawElementsui(GL.GL_TRIANGLES, mesh.faces)
        GL.glPopMatrix()


def make_shadow_map(lamp):
    look_from(lamp, (MAP_SIZE, MAP_SIZE))
    GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
    GL.glEnable(GL.GL_POLYGON_OFFSET_FILL)
    GL.glPolygonOffset(2.5, 4)  # or surfaces would shadow themselves
    draw_scene()
    GL.glDisable(GL.GL_POLYGON_OFFSET_FILL)
    GL.glCopyTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_DEPTH_COMPONENT, 0, 0, MAP_SIZE, MAP_SIZE, 0)
    for name, value in (
        (GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR),
        (GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_EDGE),
        (GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE),
        (GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_R_TO_TEXTURE),
    ):
        GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)


def project_shadow_map(lamp):
    """Eye planes are given in world space, while the modelview matrix is the camera's."""
    map_from_clip = cg.translation(0.5, 0.5, 0.5) @ cg.scaling(0.5)
    map_from_world = map_from_clip @ lamp.projection((MAP_SIZE, MAP_SIZE)) @ lamp.camera_from_world
    for axis, plane in enumerate(map_from_world):
        GL.glTexGendv(GL.GL_S + axis, GL.GL_EYE_PLANE, plane)
        GL.glEnable(GL.GL_TEXTURE_GEN_S + axis)
    GL.glEnable(GL.GL_TEXTURE_2D)


with Context(MAP_SIZE, alpha=False) as context:
    GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
    GL.glEnableClientState(GL.GL_NORMAL_ARRAY)
    for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE, GL.GL_LIGHTING, GL.GL_COLOR_MATERIAL):
        GL.glEnable(capability)
    lamp = cg.Camera.look_at(LAMP, (0, 0, 0), fov_y=70, near=3, far=20)
    make_shadow_map(lamp)

    context.resize(SIZE)
    look_from(cg.Camera.look_at((-2, 6, 9), (0, 0.3, 0), fov_y=40, near=1, far=30), SIZE)
    GL.glClearColor(0.08, 0.1, 0.15, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    GL.glLightModelfv(GL.GL_LIGHT_MODEL_AMBIENT, (0.35, 0.35, 0.38, 1))
    draw_scene()

    # The second pass adds the lamp's light, times the result of the comparison.
    GL.glLightModelfv(GL.GL_LIGHT_MODEL_AMBIENT, (0, 0, 0, 1))
    GL.glLightfv(GL.GL_LIGHT0, GL.GL_POSITION, (*LAMP, 1))
    GL.glLightfv(GL.GL_LIGHT0, GL.GL_DIFFUSE, (0.75, 0.75, 0.7, 1))
    GL.glEnable(GL.GL_LIGHT0)
    GL.glEnable(GL.GL_BLEND)
    GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
    GL.glDepthFunc(GL.GL_EQUAL)
    project_shadow_map(lamp)
    draw_scene()
    Image.fromarray(context.image()).save("shadow_map.png")
