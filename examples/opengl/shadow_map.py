"""Shadow mapping: a first pass draws depth as the sun sees it, and a second filters it into soft shadows (PCF).

`softcg gl shadow_map.py` runs it, and so does `python shadow_map.py` with PyOpenGL and glfw. Escape leaves.
"""

import ctypes

import glfw
import numpy as np
from OpenGL.GL import *
from OpenGL.GL.shaders import compileProgram, compileShader

MAP_SIZE = 1024

DEPTH_VERTEX = """#version 330 core
layout(location = 0) in vec3 position;
uniform mat4 sunFromWorld, worldFromModel;
void main() { gl_Position = sunFromWorld * worldFromModel * vec4(position, 1.0); }
"""

DEPTH_FRAGMENT = """#version 330 core
void main() {}
"""

LIT_VERTEX = """#version 330 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
uniform mat4 clipFromWorld, sunFromWorld, worldFromModel;
out Surface { vec3 position, normal, inMap; } surface;

void main() {
    vec4 world = worldFromModel * vec4(position, 1.0);
    surface.position = world.xyz;
    surface.normal = mat3(worldFromModel) * normal;
    surface.inMap = (sunFromWorld * world).xyz * 0.5 + 0.5;
    gl_Position = clipFromWorld * world;
}
"""

LIT_FRAGMENT = """#version 330 core
in Surface { vec3 position, normal, inMap; } surface;
uniform sampler2DShadow shadowMap;
uniform vec3 eye, sun, albedo;
out vec4 pixel;

float sunShare() {
    vec2 texel = 1.0 / vec2(textureSize(shadowMap, 0));
    float sum = 0.0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += texture(shadowMap, surface.inMap + vec3(vec2(x, y) * texel, -0.002));
    return sum / 9.0;
}

void main() {
    vec3 normal = normalize(surface.normal), toSun = normalize(sun), toEye = normalize(eye - surface.position);
    vec3 sunlight = vec3(1.1, 0.95, 0.75) * max(dot(normal, toSun), 0.0) * sunShare();
    vec3 skylight = mix(vec3(0.1, 0.08, 0.07), vec3(0.16, 0.21, 0.32), 0.5 + 0.5 * normal.y);
    float gloss = pow(max(dot(normal, normalize(toSun + toEye)), 0.0), 60.0);
    pixel = vec4(pow(albedo * (sunlight + skylight) + 0.4 * gloss * sunlight, vec3(1.0 / 2.2)), 1.0);
}
"""


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def look_at_origin(eye):
    back = unit(eye)
    right = unit(np.cross((0, 1, 0), back))
    view = np.eye(4)
    view[:3, :3] = right, np.cross(back, right), back
    return view @ moved(*-eye)


def perspective(degrees, aspect, near, far):
    zoom = 1 / np.tan(np.radians(degrees) / 2)
    depth = (0, 0, (far + near) / (near - far), 2 * far * near / (near - far))
    return np.array([(zoom / aspect, 0, 0, 0), (0, zoom, 0, 0), depth, (0, 0, -1, 0)])


def orthographic(reach, far):
    return moved(0, 0, -1) @ np.diag([1 / reach, 1 / reach, -2 / far, 1])


def moved(x, y, z):
    return np.array([(1, 0, 0, x), (0, 1, 0, y), (0, 0, 1, z), (0, 0, 0, 1)])


def turned(about_y, about_x=0.0):
    (cy, cx), (sy, sx) = np.cos([about_y, about_x]), np.sin([about_y, about_x])
    return np.array([(cy, sy * sx, sy * cx, 0), (0, cx, -sx, 0), (-sy, cy * sx, cy * cx, 0), (0, 0, 0, 1)])


def lathe(outline, steps=48):
    """Turns (radius, height) points about Y, and gives a vertex array and its count. A doubled point is a crease."""
    radius, height = np.transpose(outline)[..., None]
    outward, upward = np.gradient(height, axis=0), -np.gradient(radius, axis=0)
    angle = np.linspace(0, 2 * np.pi, steps + 1)
    x, z = np.sin(angle), np.cos(angle)
    vertices = np.dstack(np.broadcast_arrays(radius * x, height, radius * z, outward * x, upward, outward * z))
    vertices[..., 3:] = unit(vertices[..., 3:])
    corners = np.arange(len(outline) * (steps + 1)).reshape(len(outline), -1)[:-1, :-1]
    indices = corners.reshape(-1, 1) + np.array([0, 1, steps + 2, 0, steps + 2, steps + 1])

    array = glGenVertexArrays(1)
    glBindVertexArray(array)
    for target, data in ((GL_ARRAY_BUFFER, np.float32(vertices)), (GL_ELEMENT_ARRAY_BUFFER, np.uint32(indices))):
        glBindBuffer(target, glGenBuffers(1))
        glBufferData(target, data.nbytes, data, GL_STATIC_DRAW)
    for location in (0, 1):
        glEnableVertexAttribArray(location)
        glVertexAttribPointer(location, 3, GL_FLOAT, GL_FALSE, 24, ctypes.c_void_p(12 * location))
    return array, indices.size


def arc(centre, radius, degrees):
    angles = np.radians(np.linspace(-degrees, degrees, 25))
    return np.column_stack([centre + radius * np.cos(angles), radius * np.sin(angles)])


def drum(radius, bottom, top):
    return [(0, bottom), *[(radius, bottom)] * 2, *[(radius, top)] * 2, (0, top)]


def make_shadow_map():
    """A framebuffer with only a depth texture, which stays bound to unit 0."""
    texture, framebuffer = glGenTextures(1), glGenFramebuffers(1)
    glBindTexture(GL_TEXTURE_2D, texture)
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, MAP_SIZE, MAP_SIZE, 0, GL_DEPTH_COMPONENT, GL_FLOAT, None)
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR)
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE)
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer)
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, texture, 0)
    glDrawBuffer(GL_NONE)
    glReadBuffer(GL_NONE)
    return framebuffer


def link(vertex, fragment):
    return compileProgram(compileShader(vertex, GL_VERTEX_SHADER), compileShader(fragment, GL_FRAGMENT_SHADER))


def set_uniforms(program, **values):
    for name, value in values.items():
        if np.ndim(value) == 2:
            glUniformMatrix4fv(glGetUniformLocation(program, name), 1, GL_TRUE, np.float32(value))
        else:
            glUniform3f(glGetUniformLocation(program, name), *value)


def things_at(time):
    """Each thing's mesh, place and colour."""
    yield floor, np.eye(4), (0.5, 0.42, 0.33)
    yield ring, moved(0, 1.7, 0) @ turned(0.7 * time, 1.1), (0.9, 0.5, 0.08)
    yield ball, moved(0, 1.7, 0), (0.75, 0.08, 0.06)
    for step in range(7):
        foot = turned(step * 2 * np.pi / 7) @ moved(3.2, 0, 0)
        yield pillar, foot, (0.8, 0.8, 0.78)
        yield ball, foot @ moved(0, 1.7 + 0.5 * abs(np.sin(1.5 * time + step)), 0), (0.06, 0.3 + 0.04 * step, 0.6)


def draw_things(program, time, **uniforms):
    glUseProgram(program)
    set_uniforms(program, **uniforms)
    for (array, count), place, colour in things_at(time):
        set_uniforms(program, worldFromModel=place, albedo=colour)
        glBindVertexArray(array)
        glDrawElements(GL_TRIANGLES, count, GL_UNSIGNED_INT, None)


glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(800, 600, "Shadow map", None, None)
glfw.make_context_current(window)

floor, pillar = lathe(drum(5.5, -0.3, 0), steps=96), lathe(drum(0.3, 0, 1.25))
ring, ball = lathe(arc(1.2, 0.25, 180)), lathe(arc(0, 0.45, 90))
depth_program, lit_program = link(DEPTH_VERTEX, DEPTH_FRAGMENT), link(LIT_VERTEX, LIT_FRAGMENT)
shadow_map = make_shadow_map()
glEnable(GL_DEPTH_TEST)
glEnable(GL_CULL_FACE)
glPolygonOffset(2, 2)
glClearColor(0.13, 0.15, 0.19, 1)

while not glfw.window_should_close(window) and glfw.get_key(window, glfw.KEY_ESCAPE) != glfw.PRESS:
    time, (width, height) = glfw.get_time(), glfw.get_framebuffer_size(window)
    eye, sun = np.array([0, 6.5, 10]), np.array([-7 * np.cos(0.3 * time), 6, 7 * np.sin(0.3 * time)])
    sun_from_world = orthographic(6, 18) @ look_at_origin(sun)
    clip_from_world = perspective(42, width / max(height, 1), 1, 30) @ look_at_origin(eye)

    glBindFramebuffer(GL_FRAMEBUFFER, shadow_map)
    glViewport(0, 0, MAP_SIZE, MAP_SIZE)
    glClear(GL_DEPTH_BUFFER_BIT)
    glEnable(GL_POLYGON_OFFSET_FILL)  # so that a slanted surface does not shadow itself
    draw_things(depth_program, time, sunFromWorld=sun_from_world)
    glDisable(GL_POLYGON_OFFSET_FILL)

    glBindFramebuffer(GL_FRAMEBUFFER, 0)
    glViewport(0, 0, width, height)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    draw_things(lit_program, time, sunFromWorld=sun_from_world, clipFromWorld=clip_from_world, eye=eye, sun=sun)
    glfw.swap_buffers(window)
    glfw.poll_events()
glfw.terminate()
