"""A brick wall and a ring, with a normal map in tangent space. GLSL 4.10, as on a Mac, and pyrr's matrices."""

import math

import common
import numpy as np
import pyrr
from OpenGL.GL import *
from OpenGL.GL.shaders import compileProgram, compileShader

VERTEX = """#version 410 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec3 tangent;
uniform mat4 model, view, projection;
uniform vec2 repeats;
out VS_OUT { vec3 position; vec2 uv; mat3 TBN; } vs_out;
void main() {
    vec3 N = normalize(mat3(model) * normal), T = mat3(model) * tangent;
    T = normalize(T - dot(T, N) * N);
    vs_out.TBN = mat3(T, cross(N, T), N);
    vs_out.uv = uv * repeats;
    vs_out.position = (model * vec4(position, 1.0f)).xyz;
    gl_Position = projection * view * vec4(vs_out.position, 1.0f);
}
"""

FRAGMENT = """#version 410 core
in VS_OUT { vec3 position; vec2 uv; mat3 TBN; } fs_in;
uniform sampler2D colorMap, normalMap;
uniform vec3 light, eye;
uniform float shininess = 40.0f;
layout(location = 0) out vec4 color;
void main() {
    vec3 N = normalize(fs_in.TBN * (2.0f * texture(normalMap, fs_in.uv).xyz - 1.0f));
    vec3 L = light - fs_in.position;
    float strength = 1.7f / (1.0f + 0.08f * dot(L, L));
    L = normalize(L);
    vec3 H = normalize(L + normalize(eye - fs_in.position));
    color.rgb = texture(colorMap, fs_in.uv).rgb * (0.15f + strength * max(dot(N, L), 0.0f));
    color.rgb += 0.25f * strength * pow(max(dot(N, H), 0.0f), shininess);
    color.a = 1.0f;
}
"""


def bricks():
    u, v = common.grid(512)
    row = np.floor(v * 8)
    column, across = np.divmod((u * 4 + row / 2) % 4, 1)
    edge = np.minimum(2 * (0.5 - abs(across - 0.5)), 0.5 - abs(v * 8 % 1 - 0.5))
    height = np.sin(np.clip(edge * 6 - 0.25, 0, 1) * np.pi / 2)
    clay = common.mix((0.55, 0.22, 0.15), (0.78, 0.42, 0.26), 0.5 + 0.5 * np.sin(5 * row + 2 * column))
    rise_v, rise_u = np.gradient(5 * height + 0.5 * np.sin(np.pi * 40 * u + 3 * np.sin(np.pi * 22 * v)))
    normals = np.dstack([-rise_u, -rise_v, np.ones_like(u)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    return common.mix((0.5, 0.48, 0.45), clay, height * 4), normals / 2 + 0.5


window = common.open_window("Normal mapping", (4, 1))
wall, ring = common.Mesh(*common.quad()), common.Mesh(*common.torus())
program = compileProgram(compileShader(VERTEX, GL_VERTEX_SHADER), compileShader(FRAGMENT, GL_FRAGMENT_SHADER))
glUseProgram(program)
names = ["model", "view", "projection", "repeats", "colorMap", "normalMap", "light", "eye"]
at = {name: glGetUniformLocation(program, name) for name in names}
common.bind_textures(*map(common.texture, bricks()))
glUniform1i(at["colorMap"], 0)
glUniform1i(at["normalMap"], 1)
eye = pyrr.Vector3([1.2, 0.4, 4.5])
glUniform3fv(at["eye"], 1, eye)
glUniformMatrix4fv(at["view"], 1, GL_FALSE, pyrr.Matrix44.look_at(eye, (0, 0, 0), (0, 1, 0)))
glUniformMatrix4fv(at["projection"], 1, GL_FALSE, pyrr.matrix44.create_perspective_projection(45, 4 / 3, 0.1, 100))
glEnable(GL_DEPTH_TEST)

for time in common.frames(window):
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    glUniform3f(at["light"], 2 * math.cos(time), 1.5 * math.sin(time), 2.2)
    glUniform2f(at["repeats"], 3, 3)
    glUniformMatrix4fv(at["model"], 1, GL_FALSE, pyrr.Matrix44.from_scale([4, 4, 4]))
    wall.draw()
    turn = pyrr.matrix44.create_from_eulers([1.0, 0.2, 0.5 * time])
    glUniform2f(at["repeats"], 3, 1)
    glUniformMatrix4fv(at["model"], 1, GL_FALSE, turn @ pyrr.matrix44.create_from_translation([0.3, 0.1, 1.1]))
    ring.draw()
