"""A scene drawn into a texture, then shown through 3x3 kernels: blurred, sharpened and embossed, side by side."""

import common
import numpy as np
from glfw.GLFW import *
from OpenGL.GL import *
from pyrr import Matrix44

SCENE = """#version 330
in vec3 vNormal;
in vec2 vUV;
uniform sampler2D image;
out vec4 color;
void main() {
    color = texture(image, vUV);
    color.rgb *= 0.55 + 0.55 * max(dot(normalize(vNormal), vec3(0.48, 0.8, 0.36)), 0.0);
}
"""

EFFECT = """#version 330
in vec2 vUV;
uniform sampler2D scene;
uniform float kernels[27];
out vec4 color;
const vec2 TAPS[9] = vec2[9](vec2(-1, 1), vec2(0, 1), vec2(1, 1), vec2(-1, 0), vec2(0, 0), vec2(1, 0),
                             vec2(-1, -1), vec2(0, -1), vec2(1, -1));
void main() {
    int panel = int(vUV.x * 3.0);
    vec2 spacing = 1.5 / textureSize(scene, 0);
    vec3 sum = vec3(0);
    for (int i = 0; i < TAPS.length(); i++)
        sum += kernels[9 * panel + i] * texture(scene, vUV + TAPS[i] * spacing).rgb;
    switch (panel) {
        case 0: sum *= vec3(1.1, 1.0, 0.85); break;
        case 2: sum = vec3(dot(sum, vec3(0.2126, 0.7152, 0.0722))); break;
        default: break;
    }
    color = vec4(sum * (1.0 - dot(vUV - 0.5, vUV - 0.5)), 1);
}
"""
BLUR = np.outer([1, 2, 1], [1, 2, 1]) / 16
SHARPEN = [[0, -0.5, 0], [-0.5, 3, -0.5], [0, -0.5, 0]]
EMBOSS = [[-0.5, -0.5, 0], [-0.5, 1, 0.5], [0, 0.5, 0.5]]

window = common.open_window("Post-processing")
scene, effect = common.Shader(common.MESH_VERTEX, SCENE), common.Shader(common.SCREEN_VERTEX, EFFECT)
cube, floor, screen = common.Mesh(*common.cube()), common.Mesh(*common.floor(6, 5)), common.Mesh(*common.quad())
crate, tiles = common.texture(common.crate_image()), common.texture(common.tiles_image())
fbo, (picture,) = common.framebuffer(GL_RGB)
effect.use()
glUniform1fv(effect["kernels"], 27, np.array([BLUR, SHARPEN, EMBOSS], dtype=np.float32).ravel())
glClearColor(0.45, 0.62, 0.8, 1)

while not glfwWindowShouldClose(window):
    angle = 0.4 + 0.2 * glfwGetTime()
    glBindFramebuffer(GL_FRAMEBUFFER, fbo)
    glEnable(GL_DEPTH_TEST)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    scene.use()
    view = Matrix44.look_at((5 * np.sin(angle), 3, 5 * np.cos(angle)), (0, 0.6, 0), (0, 1, 0))
    glUniformMatrix4fv(scene["view"], 1, False, view.astype("f4"))
    glUniformMatrix4fv(scene["projection"], 1, False, Matrix44.perspective_projection(45, 4 / 3, 0.1, 50, dtype="f4"))
    glBindTexture(GL_TEXTURE_2D, crate)
    for n, place in enumerate([(-0.6, 0.5, 0), (0.6, 0.5, 0), (0, 1.5, 0), (-1.6, 0.5, 1.6), (2, 0.5, -0.9)]):
        glUniformMatrix4fv(scene["model"], 1, False, Matrix44.from_translation(place) * Matrix44.from_y_rotation(n / 5))
        cube.draw()
    glBindTexture(GL_TEXTURE_2D, tiles)
    glUniformMatrix4fv(scene["model"], 1, False, Matrix44.identity())
    floor.draw()

    glBindFramebuffer(GL_FRAMEBUFFER, 0)
    glDisable(GL_DEPTH_TEST)
    glClear(GL_COLOR_BUFFER_BIT)
    effect.use()
    glBindTexture(GL_TEXTURE_2D, picture)
    screen.draw()
    glfwSwapBuffers(window)
    glfwPollEvents()
glfwTerminate()
