"""Deferred shading: a G-buffer, 32 lamps in a uniform block, and a depth blit so that the lamps can be drawn after."""

import colorsys

import common
import numpy as np
from OpenGL.GL import *
from pyglm import glm

LAMPS = 32

GEOMETRY = """#version 330 core
in vec3 vPosition;
in vec3 vNormal;
in vec2 vUV;
uniform sampler2D image;
uniform float gloss;
layout (location = 0) out vec3 gPosition;
layout (location = 1) out vec3 gNormal;
layout (location = 2) out vec4 gAlbedoGloss;
void main()
{
    gPosition = vPosition;
    gNormal = normalize(vNormal);
    gAlbedoGloss = vec4(texture(image, vUV).rgb, gloss);
}
"""

LIGHTING = """#version 330 core
const int LAMPS = 32;
struct Lamp { vec3 position; float radius; vec3 color; };
layout (std140) uniform Lamps { Lamp lamps[LAMPS]; };
uniform sampler2D gPosition, gNormal, gAlbedoGloss;
uniform vec3 eye;
in vec2 vUV;
out vec4 fragColor;
void main()
{
    vec3 P = texture(gPosition, vUV).xyz, N = texture(gNormal, vUV).xyz, V = normalize(eye - P);
    vec4 surface = texture(gAlbedoGloss, vUV);
    vec3 total = 0.08 * surface.rgb;
    for (int i = 0; i < LAMPS; ++i) {
        float d = length(lamps[i].position - P);
        if (d > lamps[i].radius)
            continue;
        vec3 L = (lamps[i].position - P) / d;
        float fade = 1.0 - d / lamps[i].radius, shine = pow(max(dot(N, normalize(L + V)), 0.0), 32.0);
        total += lamps[i].color * fade * fade * (max(dot(N, L), 0.0) * surface.rgb + shine * surface.a);
    }
    fragColor = vec4(total, 1.0);
}
"""


def use(shader):
    shader.use()
    glUniformMatrix4fv(shader["projection"], 1, GL_FALSE, projection.to_list())
    glUniformMatrix4fv(shader["view"], 1, GL_FALSE, view.to_list())


def draw(shader, mesh, model):
    glUniformMatrix4fv(shader["model"], 1, GL_TRUE, np.array(model))
    mesh.draw()


window = common.open_window("Deferred shading")
geometry, flat = (common.Shader(common.MESH_VERTEX, source) for source in (GEOMETRY, common.FLAT_FRAGMENT))
lighting = common.Shader(common.SCREEN_VERTEX, LIGHTING)
ball, ring, cube = common.Mesh(*common.sphere()), common.Mesh(*common.torus()), common.Mesh(*common.cube())
floor, screen = common.Mesh(*common.floor(8, 7)), common.Mesh(*common.quad())
tiles, china = common.texture(common.tiles_image()), common.texture(np.full((4, 4, 3), 0.9))
g_buffer, g_textures = common.framebuffer(GL_RGBA16F, GL_RGBA16F, GL_RGBA8, filtering=GL_NEAREST)
eye = glm.vec3(0, 6, 9)
projection, view = glm.perspective(glm.radians(45), 4 / 3, 0.1, 100), glm.lookAt(eye, glm.vec3(), glm.vec3(0, 1, 0))

lamps = np.zeros((LAMPS, 8), np.float32)
lamps[:, 3] = 3.4
lamps[:, 4:7] = [colorsys.hsv_to_rgb(n * 0.382 % 1, 0.8, 1.7) for n in range(LAMPS)]
ubo = glGenBuffers(1)
glBindBuffer(GL_UNIFORM_BUFFER, ubo)
glBufferData(GL_UNIFORM_BUFFER, lamps.nbytes, None, GL_DYNAMIC_DRAW)
glBindBufferBase(GL_UNIFORM_BUFFER, 1, ubo)
glUniformBlockBinding(lighting.id, glGetUniformBlockIndex(lighting.id, "Lamps"), 1)
lighting.use()
glUniform3fv(lighting["eye"], 1, tuple(eye))
for unit, name in enumerate(["gPosition", "gNormal", "gAlbedoGloss"]):
    glUniform1i(lighting[name], unit)
glEnable(GL_DEPTH_TEST)

for time in common.frames(window):
    n = np.arange(LAMPS)
    angle, reach = 2.4 * n + 0.3 * time, np.sqrt(n + 1)
    lamps[:, :3] = np.column_stack([reach * np.cos(angle), 1.3 + 0.4 * np.sin(n + time), reach * np.sin(angle)])
    glBufferSubData(GL_UNIFORM_BUFFER, 0, lamps.nbytes, lamps)

    glBindFramebuffer(GL_FRAMEBUFFER, g_buffer)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    use(geometry)
    common.bind_textures(china)
    glUniform1f(geometry["gloss"], 0.9)
    for n in range(16):
        place = glm.translate(glm.vec3(n % 4 * 2.2 - 3.3, 0.7, n // 4 * 2.2 - 3.3))
        model = place * glm.rotate(n + 0.5 * time, glm.vec3(1, 0.3, 0)) * glm.scale(glm.vec3(0.7))
        draw(geometry, ring if (n + n // 4) % 2 else ball, model)
    common.bind_textures(tiles)
    glUniform1f(geometry["gloss"], 0.2)
    draw(geometry, floor, glm.mat4())

    glBindFramebuffer(GL_FRAMEBUFFER, 0)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    lighting.use()
    common.bind_textures(*g_textures)
    screen.draw()

    glBindFramebuffer(GL_READ_FRAMEBUFFER, g_buffer)
    glBlitFramebuffer(0, 0, 800, 600, 0, 0, 800, 600, GL_DEPTH_BUFFER_BIT, GL_NEAREST)
    glBindFramebuffer(GL_FRAMEBUFFER, 0)
    use(flat)
    for lamp in lamps:
        glUniform3fv(flat["color"], 1, lamp[4:7])
        draw(flat, cube, glm.translate(glm.vec3(*lamp[:3])) * glm.scale(glm.vec3(0.1)))
