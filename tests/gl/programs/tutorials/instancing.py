"""A planet and a belt of 4,000 rocks in one instanced draw, with a matrix and a tint for each."""

import ctypes
import math
import random

import common
import numpy as np
from OpenGL.GL import *
from pyglm import glm

ROCKS = 4000

ROCK_VERTEX = """#version 330 core
layout (location = 0) in vec3 aPosition;
layout (location = 1) in vec3 aNormal;
layout (location = 2) in vec2 aUV;
layout (location = 4) in mat4 aModel;
layout (location = 8) in vec3 aTint;
uniform mat4 viewProjection;
uniform float time;
out vec3 vNormal;
out vec2 vUV;
flat out vec3 vTint;
void main()
{
    float angle = time * 2.0 / (1.0 + length(aModel[3].xz));
    mat3 orbit = mat3(cos(angle), 0, -sin(angle), 0, 1, 0, sin(angle), 0, cos(angle));
    vNormal = orbit * mat3(aModel) * aNormal;
    vUV = aUV;
    vTint = aTint * (0.8 + 0.1 * float(gl_InstanceID % 3));
    gl_Position = viewProjection * vec4(orbit * (aModel * vec4(aPosition, 1.0)).xyz, 1.0);
}
"""

FRAGMENT = """#version 330 core
uniform sampler2D surface;
in vec3 vNormal;
in vec2 vUV;
flat in vec3 vTint;
out vec4 fragColor;
void main()
{
    float light = 0.12 + 1.2 * max(dot(normalize(vNormal), normalize(vec3(-1.0, 0.6, 0.7))), 0.0);
    fragColor = vec4(light * vTint * texture(surface, vUV).rgb, 1.0);
}
"""


def add_instances(mesh, matrices, tints):
    glBindVertexArray(mesh.vao)
    glBindBuffer(GL_ARRAY_BUFFER, glGenBuffers(1))
    glBufferData(GL_ARRAY_BUFFER, matrices.nbytes, matrices.ptr, GL_STATIC_DRAW)
    for column in range(4):
        offset = ctypes.c_void_p(column * glm.sizeof(glm.vec4))
        glEnableVertexAttribArray(4 + column)
        glVertexAttribPointer(4 + column, 4, GL_FLOAT, GL_FALSE, glm.sizeof(glm.mat4), offset)
        glVertexAttribDivisor(4 + column, 1)
    glBindBuffer(GL_ARRAY_BUFFER, glGenBuffers(1))
    glBufferData(GL_ARRAY_BUFFER, tints.nbytes, tints.ptr, GL_STATIC_DRAW)
    glEnableVertexAttribArray(8)
    glVertexAttribPointer(8, 3, GL_FLOAT, GL_FALSE, 0, None)
    glVertexAttribDivisor(8, 1)


def random_rock():
    place = glm.rotateY(glm.vec3(random.gauss(10, 1.3), random.gauss(0, 0.2), 0), random.uniform(0, math.tau))
    size = glm.vec3(1, 0.6, 0.8) * random.uniform(0.05, 0.19)
    return glm.translate(place) * glm.rotate(random.uniform(0, math.tau), glm.vec3(1, 2, 3)) * glm.scale(size)


random.seed(7)
window = common.open_window("Instancing")
shader = common.Shader(ROCK_VERTEX, FRAGMENT)
rock, planet = common.Mesh(*common.sphere(7, 4)), common.Mesh(*common.sphere(64, 32))
tints = [glm.mix(glm.vec3(1, 0.8, 0.6), glm.vec3(0.6, 0.75, 1), random.random()) for _ in range(ROCKS)]
add_instances(rock, glm.array([random_rock() for _ in range(ROCKS)]), glm.array(tints))
add_instances(planet, glm.array(glm.scale(glm.vec3(4.5))), glm.array(glm.vec3(1)))
u, v = common.grid(256)
stone = common.texture(common.mix((0.65,) * 3, (0.8,) * 3, 0.5 + 0.5 * np.sin(math.tau * 2 * u) * np.sin(9 * v)))
swirl = np.sin(45 * v + 2 * np.sin(17 * v) + 0.5 * np.sin(math.tau * 5 * u))
bands = common.texture(common.mix((0.8, 0.45, 0.25), (0.98, 0.87, 0.68), 0.5 + 0.5 * swirl))
projection = glm.perspective(glm.radians(45), 4 / 3, 0.5, 100)
camera = projection * glm.lookAt(glm.vec3(0, 6, 21), glm.vec3(0, -1, 0), glm.vec3(0.25, 1, 0))
glEnable(GL_DEPTH_TEST)
glEnable(GL_CULL_FACE)
glClearColor(0.02, 0.02, 0.06, 1)

for time in common.frames(window):
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    shader.use()
    glUniformMatrix4fv(shader["viewProjection"], 1, GL_FALSE, glm.value_ptr(camera))
    glUniform1f(shader["time"], time)
    glBindTexture(GL_TEXTURE_2D, bands)
    planet.draw()
    glBindTexture(GL_TEXTURE_2D, stone)
    glBindVertexArray(rock.vao)
    glDrawElementsInstanced(GL_TRIANGLES, rock.count, GL_UNSIGNED_INT, None, ROCKS)
