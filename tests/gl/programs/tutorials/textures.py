"""Two mipmapped textures mixed on tumbling crates. GLSL 1.20, with the matrix stack and client arrays."""

import math

import common
import glfw
import numpy as np
from OpenGL.GL import *
from OpenGL.GL import shaders

VERTEX = """
#version 120
varying float shade;
void main()
{
    shade = 0.65 + 0.35 * normalize(gl_NormalMatrix * gl_Normal).z;
    gl_TexCoord[0] = gl_MultiTexCoord0;
    gl_FrontColor = gl_Color;
    gl_Position = gl_ModelViewProjectionMatrix * gl_Vertex;
}
"""

FRAGMENT = """
#version 120
uniform sampler2D wood, emblem;
uniform float amount;
varying float shade;
void main()
{
    vec4 under = texture2D(wood, gl_TexCoord[0].st), over = texture2D(emblem, gl_TexCoord[0].st) * gl_Color;
    gl_FragColor = vec4(shade * mix(under.rgb, over.rgb, amount * over.a), 1.0);
}
"""


def flower_image():
    u, v = common.grid(256)
    radius, angle = np.hypot(u - 0.5, v - 0.5), np.arctan2(v - 0.5, u - 0.5)
    petals = np.clip((0.28 + 0.08 * np.cos(6 * angle) - radius) * 90, 0, 1)
    return np.dstack([common.mix((0.2, 0.2, 0.1), (1, 1, 1), radius * 30 - 2), petals])


glfw.init()
window = glfw.create_window(800, 600, "Textures", None, None)
glfw.make_context_current(window)
program = shaders.compileProgram(
    shaders.compileShader(VERTEX, GL_VERTEX_SHADER), shaders.compileShader(FRAGMENT, GL_FRAGMENT_SHADER)
)
common.bind_textures(common.texture(common.crate_image()), common.texture(flower_image()))

vertices, indices = common.cube()
positions, normals, uvs, _ = (np.ascontiguousarray(part, "f") for part in np.hsplit(np.array(vertices), [3, 6, 8]))
for array in (GL_VERTEX_ARRAY, GL_NORMAL_ARRAY, GL_TEXTURE_COORD_ARRAY):
    glEnableClientState(array)
glVertexPointer(3, GL_FLOAT, 0, positions)
glNormalPointer(GL_FLOAT, 0, normals)
glTexCoordPointer(2, GL_FLOAT, 0, uvs)

glMatrixMode(GL_PROJECTION)
glFrustum(-0.4, 0.4, -0.3, 0.3, 0.7, 50)
glMatrixMode(GL_MODELVIEW)
glEnable(GL_DEPTH_TEST)
glClearColor(0.12, 0.17, 0.24, 1)

for time in common.frames(window):
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    with program:
        glUniform1i(glGetUniformLocation(program, "wood"), 0)
        glUniform1i(glGetUniformLocation(program, "emblem"), 1)
        glUniform1f(glGetUniformLocation(program, "amount"), 0.7 + 0.2 * math.sin(time))
        for n in range(12):
            glLoadIdentity()
            glTranslatef(1.2 * n**0.5 * math.cos(2.4 * n), 0.9 * n**0.5 * math.sin(2.4 * n), -3.4 - 0.55 * n)
            glRotatef(25 * time + 31 * n + 15, 0.6, 1, 0.2)
            glColor3f(*(0.6 + 0.4 * math.cos(n + phase) for phase in (0, 2, 4)))
            glDrawElements(GL_TRIANGLES, len(indices), GL_UNSIGNED_BYTE, np.uint8(indices))
