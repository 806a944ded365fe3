"""A fountain of 10,000 sparks: transform feedback moves them, and a geometry shader makes each a glowing square."""

import ctypes

import common
import numpy as np
import pyrr
from OpenGL.GL import *

COUNT, LIFE = 10_000, 2.5

UPDATE = """#version 330 core
layout (location = 0) in vec4 state;  // position and age
layout (location = 1) in vec3 launch;
uniform float elapsed, life;
out vec4 nextState;
out vec3 nextLaunch;
const vec3 GRAVITY = vec3(0.0, -4.0, 0.0);
void main()
{
    vec3 position = state.xyz;
    float age = state.w, dt = elapsed;
    if (age + dt >= life) {
        dt = mod(age + dt, life);
        age = 0.0;
        position = vec3(0.0);
    }
    nextState = vec4(position + (launch + GRAVITY * (age + 0.5 * dt)) * dt, age + dt);
    nextLaunch = launch;
}
"""

VERTEX = """#version 330 core
layout (location = 0) in vec4 state;
uniform mat4 view;
uniform float life;
out Spark { float spent; } spark;
void main()
{
    spark.spent = state.w / life;
    gl_Position = view * vec4(state.xyz, 1.0);
}
"""

GEOMETRY = """#version 330 core
layout (points) in;
layout (triangle_strip, max_vertices = 4) out;
in Spark { float spent; } sparks[];
uniform mat4 projection;
out vec2 corner;
out vec4 tint;
void main()
{
    float spent = sparks[0].spent;
    for (int i = 0; i < 4; i++) {
        corner = vec2(i & 1, i >> 1) * 2.0 - 1.0;
        tint = vec4(mix(vec3(1.0, 0.45, 0.1), vec3(0.2, 0.35, 1.0), spent), 0.55 * (1.0 - spent * spent));
        gl_Position = projection * (gl_in[0].gl_Position + vec4(corner * (0.04 + 0.06 * spent), 0.0, 0.0));
        EmitVertex();
    }
    EndPrimitive();
}
"""

FRAGMENT = """#version 330 core
in vec2 corner;
in vec4 tint;
out vec4 fragColor;
void main()
{
    float falloff = 1.0 - dot(corner, corner);
    if (falloff < 0.0)
        discard;
    fragColor = vec4(tint.rgb, tint.a * falloff * falloff);
}
"""


def first_sparks():
    rng = np.random.default_rng(3)
    angle, spread = rng.uniform(0, 2 * np.pi, COUNT), 1.9 * np.sqrt(rng.random(COUNT))
    launch = np.column_stack([spread * np.cos(angle), rng.uniform(4, 6, COUNT), spread * np.sin(angle)])
    age = rng.uniform(0, LIFE, (COUNT, 1))
    return np.hstack([launch * age + age**2 * (0, -2, 0), age, launch]).astype(np.float32)


window = common.open_window("Particles")
update = common.Shader(UPDATE, captured=[b"nextState", b"nextLaunch"])
render = common.Shader(VERTEX, FRAGMENT, GEOMETRY)
sparks, arrays, buffers = first_sparks(), glGenVertexArrays(2), glGenBuffers(2)
for array, buffer in zip(arrays, buffers, strict=True):
    glBindVertexArray(array)
    glBindBuffer(GL_ARRAY_BUFFER, buffer)
    glBufferData(GL_ARRAY_BUFFER, sparks, GL_DYNAMIC_COPY)
    for location, size, offset in ((0, 4, 0), (1, 3, 16)):
        glEnableVertexAttribArray(location)
        glVertexAttribPointer(location, size, GL_FLOAT, False, sparks.strides[0], ctypes.c_void_p(offset))
projection = pyrr.matrix44.create_perspective_projection_matrix(45, 4 / 3, 0.1, 50, dtype=np.float32)
glEnable(GL_BLEND)
glBlendFunc(GL_SRC_ALPHA, GL_ONE)
glClearColor(0.02, 0.02, 0.05, 1)

current, before = 0, 0.0
for time in common.frames(window):
    update.use()
    glUniform1f(update["elapsed"], time - before)
    glUniform1f(update["life"], LIFE)
    glEnable(GL_RASTERIZER_DISCARD)
    glBindVertexArray(arrays[current])
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffers[1 - current])
    glBeginTransformFeedback(GL_POINTS)
    glDrawArrays(GL_POINTS, 0, COUNT)
    glEndTransformFeedback()
    glDisable(GL_RASTERIZER_DISCARD)
    current, before = 1 - current, time

    glClear(GL_COLOR_BUFFER_BIT)
    render.use()
    view = pyrr.matrix44.create_look_at((8 * np.sin(0.2 * time), 3, 8 * np.cos(0.2 * time)), (0, 2, 0), (0, 1, 0))
    glUniformMatrix4fv(render["view"], 1, GL_FALSE, view)
    glUniformMatrix4fv(render["projection"], 1, GL_FALSE, projection)
    glUniform1f(render["life"], LIFE)
    glBindVertexArray(arrays[current])
    glDrawArrays(GL_POINTS, 0, COUNT)
