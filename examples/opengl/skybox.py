"""A skybox: a sunset painted into a cube map, and a golden knot that mirrors it.

`softcg gl skybox.py` runs it, and so does `python skybox.py` with PyOpenGL and glfw. Escape leaves.
"""

import ctypes
import itertools

import numpy as np
from glfw.GLFW import *
from OpenGL.GL import *
from OpenGL.GL.shaders import compileProgram, compileShader

FACE_SIZE = 512
CUBE_CORNERS = list(itertools.product((-1, 1), repeat=3))
CUBE_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]

SKY_VERTEX = """#version 330 core
layout(location = 0) in vec3 position;
uniform mat4 projection, view;
out vec3 direction;

void main() {
    direction = position;
    gl_Position = (projection * mat4(mat3(view)) * vec4(position, 1.0)).xyww;  // on the far plane, around the eye
}
"""

SKY_FRAGMENT = """#version 330 core
in vec3 direction;
uniform samplerCube sky;
out vec4 pixel;
void main() { pixel = texture(sky, direction); }
"""

KNOT_VERTEX = """#version 330 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
uniform mat4 projection, view, model;
out vec3 fromEye, worldNormal;

void main() {
    vec4 world = model * vec4(position, 1.0);
    fromEye = world.xyz - inverse(view)[3].xyz;
    worldNormal = mat3(transpose(inverse(model))) * normal;
    gl_Position = projection * view * world;
}
"""

KNOT_FRAGMENT = """#version 330 core
in vec3 fromEye, worldNormal;
uniform samplerCube sky;
out vec4 pixel;
const vec3 GOLD = vec3(1.0, 0.86, 0.55);

void main() {
    vec3 ray = normalize(fromEye), normal = normalize(worldNormal);
    vec3 fresnel = mix(GOLD, vec3(1.0), pow(1.0 - min(abs(dot(ray, normal)), 1.0), 5.0));
    pixel = vec4(fresnel * (0.1 + 1.1 * texture(sky, reflect(ray, normal)).rgb), 1.0);
}
"""


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def blend(under, over, share):
    return under + (np.array(over) - under) * np.clip(share, 0, 1)[..., None]


def sunset(directions):
    """The colours of a sky, ranges of hills, and a lake that mirrors them."""
    x, y, z = np.moveaxis(directions, -1, 0)
    bearing, height = np.arctan2(x, z), np.abs(y)
    colour = blend(np.array([1.0, 0.72, 0.42]), (0.8, 0.45, 0.5), height * 4)
    colour = blend(colour, (0.2, 0.33, 0.65), height * 2.2 - 0.35)
    from_sun = np.linalg.norm(np.dstack([x, height, z]) - unit(np.array([-0.6, 0.2, -0.8])), axis=-1)
    colour = blend(colour, (1, 0.97, 0.8), 1.8 * np.exp(-12 * from_sun))
    for rank, tint in enumerate([(0.62, 0.4, 0.48), (0.38, 0.26, 0.42), (0.18, 0.15, 0.3)]):
        ridge = 0.11 - 0.035 * rank + sum(0.11 / n * np.sin(n * (bearing + rank) + n * n) for n in (5, 11, 23, 47))
        colour = blend(colour, tint, (ridge - height) * 300)
    return blend(colour, (0.06, 0.14, 0.26), (y < 0) * (0.25 + 0.7 * height))


def make_cube_map():
    centres = (np.arange(FACE_SIZE, dtype=np.float32) + 0.5) * 2 / FACE_SIZE - 1
    s, t = np.meshgrid(centres, centres)
    one = np.ones_like(s)
    faces = [(one, -t, -s), (-one, -t, s), (s, one, t), (s, -one, -t), (s, -t, one), (-s, -t, -one)]
    glBindTexture(GL_TEXTURE_CUBE_MAP, glGenTextures(1))
    for target, face in enumerate(faces, GL_TEXTURE_CUBE_MAP_POSITIVE_X):
        pixels = np.uint8(255 * sunset(unit(np.dstack(face))))
        glTexImage2D(target, 0, GL_RGB, FACE_SIZE, FACE_SIZE, 0, GL_RGB, GL_UNSIGNED_BYTE, pixels)
    glTexParameteri(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_MIN_FILTER, GL_LINEAR)
    glEnable(GL_TEXTURE_CUBE_MAP_SEAMLESS)


def trefoil(steps=240, sides=32):
    """A tube around a knot: the position and normal of each vertex, and the corners of each quad."""
    along = np.linspace(0, 2 * np.pi, steps, endpoint=False)
    radius = 1 + 0.45 * np.cos(3 * along)
    path = np.column_stack([radius * np.sin(2 * along), radius * np.cos(2 * along), 0.5 * np.sin(3 * along)])
    tangent = unit(np.roll(path, -1, axis=0) - np.roll(path, 1, axis=0))
    across = unit(np.cross(tangent, (0, 0, 1)))
    around = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None, None]
    normals = np.cos(around) * across + np.sin(around) * np.cross(tangent, across)
    grid = np.arange(sides * steps).reshape(sides, steps)
    quads = np.dstack([np.roll(grid, shift, axis=(0, 1)) for shift in ((0, 0), (1, 0), (1, 1), (0, 1))])
    return np.dstack([path + 0.3 * normals, normals]), quads


def upload(vertices, quads):
    """A vertex array and its count of indices. Every three numbers of a vertex are one attribute."""
    vertices, indices = np.float32(vertices), np.uint16(quads).take([0, 1, 2, 0, 2, 3], axis=-1)
    array = glGenVertexArrays(1)
    glBindVertexArray(array)
    for target, data in ((GL_ARRAY_BUFFER, vertices), (GL_ELEMENT_ARRAY_BUFFER, indices)):
        glBindBuffer(target, glGenBuffers(1))
        glBufferData(target, data.nbytes, data, GL_STATIC_DRAW)
    for location in range(vertices.shape[-1] // 3):
        glEnableVertexAttribArray(location)
        glVertexAttribPointer(location, 3, GL_FLOAT, GL_FALSE, 4 * vertices.shape[-1], ctypes.c_void_p(12 * location))
    return array, indices.size


def perspective(degrees, aspect, near, far):
    zoom = 1 / np.tan(np.radians(degrees) / 2)
    depth = (0, 0, (far + near) / (near - far), 2 * far * near / (near - far))
    return np.array([(zoom / aspect, 0, 0, 0), (0, zoom, 0, 0), depth, (0, 0, -1, 0)])


def turned(angle, then_back=0):
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([(cos, 0, sin, 0), (0, 1, 0, 0), (-sin, 0, cos, -then_back), (0, 0, 0, 1)])


def link(vertex, fragment):
    return compileProgram(compileShader(vertex, GL_VERTEX_SHADER), compileShader(fragment, GL_FRAGMENT_SHADER))


def draw(program, mesh, **matrices):
    glUseProgram(program)
    for name, matrix in matrices.items():
        glUniformMatrix4fv(glGetUniformLocation(program, name), 1, GL_TRUE, np.float32(matrix))
    array, count = mesh
    glBindVertexArray(array)
    glDrawElements(GL_TRIANGLES, count, GL_UNSIGNED_SHORT, None)


def on_key(window, key, scancode, action, modifiers):
    if key == GLFW_KEY_ESCAPE:
        glfwSetWindowShouldClose(window, GLFW_TRUE)


glfwInit()
glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3)
glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3)
glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE)
window = glfwCreateWindow(800, 600, "Skybox", None, None)
glfwMakeContextCurrent(window)
glfwSetKeyCallback(window, on_key)

make_cube_map()
knot, cube = upload(*trefoil()), upload(CUBE_CORNERS, CUBE_FACES)
knot_program, sky_program = link(KNOT_VERTEX, KNOT_FRAGMENT), link(SKY_VERTEX, SKY_FRAGMENT)
glEnable(GL_DEPTH_TEST)
glDepthFunc(GL_LEQUAL)  # the sky is exactly as far as the cleared depth

while not glfwWindowShouldClose(window):
    time, (width, height) = glfwGetTime(), glfwGetFramebufferSize(window)
    camera = {"projection": perspective(58, width / max(height, 1), 0.1, 50), "view": turned(-0.1 * time, then_back=5)}
    glViewport(0, 0, width, height)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    draw(knot_program, knot, **camera, model=turned(0.5 * time))
    draw(sky_program, cube, **camera)  # last, so that it is shaded only where it shows
    glfwSwapBuffers(window)
    glfwPollEvents()
glfwTerminate()
