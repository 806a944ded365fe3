"""Stencil outlines and blended panes of glass, in a framebuffer with four samples that a blit resolves."""

import common
from OpenGL.GL import *
from pyglm import glm

VERTEX = """#version 150
in vec3 position;
in vec3 normal;
in vec2 uv;
uniform mat4 camera, model;
uniform float swell;
out vec3 worldNormal;
out vec2 texCoord;
void main() {
    worldNormal = mat3(model) * normal;
    texCoord = uv;
    gl_Position = camera * model * vec4(position + swell * normal, 1.0);
}
"""

FRAGMENT = """#version 150
in vec3 worldNormal;
in vec2 texCoord;
uniform sampler2D image;
uniform vec4 tint;
uniform bool plain;
out vec4 outColor;
void main() {
    outColor = tint;
    if (plain) return;
    outColor *= texture(image, texCoord);
    if (outColor.a < 0.05) discard;
    outColor.rgb *= 0.65 + 0.4 * dot(normalize(worldNormal), vec3(0.36, 0.8, 0.48));
}
"""
PANES = [(-2, 2.0, (1, 0.3, 0.3, 1)), (-0.4, 2.6, (0.3, 1, 0.5, 1)), (1.5, 1.8, (0.3, 0.6, 1, 1))]


def pane_image():
    u, v = common.grid(256)
    reach = ((2 * u - 1) ** 8 + (2 * v - 1) ** 8) ** (1 / 8)
    return common.mix(common.mix((1, 1, 1, 0.4), (1, 1, 1, 1), (reach - 0.85) * 60), (1, 1, 1, 0), (reach - 0.96) * 60)


def draw(mesh, model, tint, swell=0):
    glUniformMatrix4fv(shader["model"], 1, GL_FALSE, glm.value_ptr(model))
    glUniform4fv(shader["tint"], 1, tint)
    glUniform1f(shader["swell"], swell)
    glUniform1i(shader["plain"], swell > 0)
    mesh.draw()


window = common.open_window("Outlines", (3, 2))
shader = common.Shader(VERTEX, FRAGMENT)
for location, name in enumerate(["position", "normal", "uv"]):
    glBindAttribLocation(shader.id, location, name)
glBindFragDataLocation(shader.id, 0, "outColor")
glLinkProgram(shader.id)
shader.use()
ball, ring = common.Mesh(*common.sphere()), common.Mesh(*common.torus())
floor, pane = common.Mesh(*common.floor(5, 4)), common.Mesh(*common.quad())
tiles, glass = common.texture(common.tiles_image()), common.texture(pane_image())

multisampled, color, depth = glGenFramebuffers(1), glGenTextures(1), glGenRenderbuffers(1)
glBindFramebuffer(GL_FRAMEBUFFER, multisampled)
glBindTexture(GL_TEXTURE_2D_MULTISAMPLE, color)
glTexImage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RGBA8, 800, 600, GL_TRUE)
glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D_MULTISAMPLE, color, 0)
glBindRenderbuffer(GL_RENDERBUFFER, depth)
glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_DEPTH24_STENCIL8, 800, 600)
glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, depth)
assert glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE

eye = glm.vec3(0.8, 3.6, 7.5)
camera = glm.perspective(glm.radians(42), 4 / 3, 0.1, 50) * glm.lookAt(eye, glm.vec3(0, 0.7, 0), glm.vec3(0, 1, 0))
glUniformMatrix4fv(shader["camera"], 1, GL_FALSE, glm.value_ptr(camera))
for capability in (GL_MULTISAMPLE, GL_DEPTH_TEST, GL_BLEND):
    glEnable(capability)
glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA)
glStencilOp(GL_KEEP, GL_KEEP, GL_REPLACE)
glClearColor(0.14, 0.16, 0.22, 1)

for time in common.frames(window):
    glBindFramebuffer(GL_FRAMEBUFFER, multisampled)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT)
    glBindTexture(GL_TEXTURE_2D, tiles)
    draw(floor, glm.mat4(), (1, 1, 1, 1))

    things = [
        (mesh, glm.translate(glm.vec3(x, 1.1, -0.5)) * glm.rotate(0.6 * time + x, glm.vec3(1, 0.4, 0.2)), tint)
        for mesh, x, tint in [
            (ring, -2.3, (1.3, 0.6, 1, 1)),
            (ball, 0, (1.3, 1.3, 1.3, 1)),
            (ring, 2.3, (0.5, 1.3, 1.2, 1)),
        ]
    ]
    glEnable(GL_STENCIL_TEST)
    glStencilFunc(GL_ALWAYS, 1, 0xFF)
    for thing in things:
        draw(*thing)
    glStencilFunc(GL_NOTEQUAL, 1, 0xFF)
    glStencilMask(0x00)
    for mesh, model, _ in things:
        draw(mesh, model, (1, 0.7, 0.1, 1), swell=0.06)
    glStencilMask(0xFF)
    glDisable(GL_STENCIL_TEST)

    glBindTexture(GL_TEXTURE_2D, glass)
    for x, z, tint in sorted(PANES, key=lambda each: each[1]):
        draw(pane, glm.translate(glm.vec3(x, 0.85, z)) * glm.scale(glm.vec3(0.85)), tint)

    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0)
    glBlitFramebuffer(0, 0, 800, 600, 0, 0, 800, 600, GL_COLOR_BUFFER_BIT, GL_NEAREST)
