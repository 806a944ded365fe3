"""What a course hands out in its first week: a window, a shader class, some meshes and some textures."""

import ctypes

import glfw
import numpy as np
from OpenGL.GL import *

WIDTH, HEIGHT = 800, 600

MESH_VERTEX = """#version 330 core
layout (location = 0) in vec3 aPosition;
layout (location = 1) in vec3 aNormal;
layout (location = 2) in vec2 aUV;
uniform mat4 model, view, projection;
out vec3 vPosition;
out vec3 vNormal;
out vec2 vUV;
void main()
{
    vPosition = vec3(model * vec4(aPosition, 1.0));
    vNormal = mat3(transpose(inverse(model))) * aNormal;
    vUV = aUV;
    gl_Position = projection * view * vec4(vPosition, 1.0);
}
"""

SCREEN_VERTEX = """#version 330 core
layout (location = 0) in vec3 aPosition;
layout (location = 2) in vec2 aUV;
out vec2 vUV;
void main()
{
    vUV = aUV;
    gl_Position = vec4(aPosition, 1.0);
}
"""

FLAT_FRAGMENT = """#version 330 core
uniform vec3 color;
out vec4 fragColor;
void main() { fragColor = vec4(color, 1.0); }
"""


def open_window(title, version=(3, 3)):
    if not glfw.init():
        raise RuntimeError("glfw did not start")
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, version[0])
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, version[1])
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, GL_TRUE)
    glfw.window_hint(glfw.RESIZABLE, glfw.FALSE)
    window = glfw.create_window(WIDTH, HEIGHT, title, None, None)
    if not window:
        raise RuntimeError("no window")
    glfw.make_context_current(window)
    glfw.swap_interval(1)
    return window


def frames(window):
    """The time of each frame, until the window closes."""
    while not glfw.window_should_close(window):
        if glfw.get_key(window, glfw.KEY_ESCAPE) == glfw.PRESS:
            glfw.set_window_should_close(window, True)
        yield glfw.get_time()
        glfw.swap_buffers(window)
        glfw.poll_events()
    glfw.terminate()


class Shader:
    def __init__(self, vertex, fragment=None, geometry=None, captured=()):
        self.id = glCreateProgram()
        for kind, source in {
            GL_VERTEX_SHADER: vertex,
            GL_GEOMETRY_SHADER: geometry,
            GL_FRAGMENT_SHADER: fragment,
        }.items():
            if source:
                shader = glCreateShader(kind)
                glShaderSource(shader, source)
                glCompileShader(shader)
                if not glGetShaderiv(shader, GL_COMPILE_STATUS):
                    raise RuntimeError(glGetShaderInfoLog(shader).decode())
                glAttachShader(self.id, shader)
                glDeleteShader(shader)
        if captured:
            names = (ctypes.c_char_p * len(captured))(*captured)
            pointer = ctypes.cast(names, ctypes.POINTER(ctypes.POINTER(GLchar)))
            glTransformFeedbackVaryings(self.id, len(captured), pointer, GL_INTERLEAVED_ATTRIBS)
        glLinkProgram(self.id)
        if glGetProgramiv(self.id, GL_LINK_STATUS) != GL_TRUE:
            raise RuntimeError(glGetProgramInfoLog(self.id).decode())

    def use(self):
        glUseProgram(self.id)

    def __getitem__(self, name):
        return glGetUniformLocation(self.id, name)


class Mesh:
    """Attributes 0 to 3 are the position, normal, texture coordinates and tangent."""

    def __init__(self, vertices, indices):
        vertices, indices = np.array(vertices, dtype=np.float32), np.array(indices, dtype=np.uint32)
        self.count, self.vao = indices.size, glGenVertexArrays(1)
        vbo, ebo = glGenBuffers(2)
        glBindVertexArray(self.vao)
        glBindBuffer(GL_ARRAY_BUFFER, vbo)
        glBufferData(GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL_STATIC_DRAW)
        glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, ebo)
        glBufferData(GL_ELEMENT_ARRAY_BUFFER, indices, GL_STATIC_DRAW)
        for location, (size, offset) in enumerate([(3, 0), (3, 12), (2, 24), (3, 32)]):
            glVertexAttribPointer(location, size, GL_FLOAT, GL_FALSE, 44, ctypes.c_void_p(offset))
            glEnableVertexAttribArray(location)
        glBindVertexArray(0)

    def draw(self):
        glBindVertexArray(self.vao)
        glDrawElements(GL_TRIANGLES, self.count, GL_UNSIGNED_INT, None)


def square(right, up, out=0, repeats=1):
    right, up = np.array(right), np.array(up)
    normal = np.cross(right, up) / np.linalg.norm(np.cross(right, up))
    return [
        [*(out * normal + (2 * u - 1) * right + (2 * v - 1) * up), *normal, u * repeats, v * repeats, *right]
        for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))
    ], [0, 1, 2, 0, 2, 3]


def quad():
    return square((1, 0, 0), (0, 1, 0))


def floor(reach, repeats):
    return square((reach, 0, 0), (0, 0, -reach), repeats=repeats)


def cube():
    x, y, z = np.eye(3) / 2
    faces = [square(right, up, 0.5) for right, up in ((x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z))]
    return [v for vertices, _ in faces for v in vertices], [4 * n + i for n in range(6) for i in faces[n][1]]


def revolved(ring, tube, sweep, slices, stacks):
    u, v = np.meshgrid(np.linspace(0, 1, slices + 1), np.linspace(0, 1, stacks + 1))
    around, up = 2 * np.pi * u, sweep * (v - 0.5)
    outward = np.dstack([np.sin(around), 0 * u, np.cos(around)])
    normal = outward * np.cos(up)[..., None] + np.dstack([0 * u, np.sin(up), 0 * u])
    vertices = np.dstack([ring * outward + tube * normal, normal, u, v, np.cross((0, 1, 0), outward)])
    corners = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    return vertices.reshape(-1, 11), corners + np.array([0, 1, slices + 2, 0, slices + 2, slices + 1])


def sphere(slices=32, stacks=16):
    return revolved(0, 1, np.pi, slices, stacks)


def torus(slices=48, stacks=24):
    return revolved(0.7, 0.3, 2 * np.pi, slices, stacks)


def grid(size):
    return np.meshgrid(*[(np.arange(size) + 0.5) / size] * 2)


def mix(a, b, share):
    return np.array(a) + (np.array(b) - np.array(a)) * np.clip(share, 0, 1)[..., None]


def crate_image(size=512):
    u, v = grid(size)
    is_frame = np.maximum(abs(u - 0.5), abs(v - 0.5)) > 0.42
    grain = np.sin(170 * u + 4 * np.sin(9 * v + 5 * np.floor(u * 6)))
    wood = mix((0.62, 0.4, 0.2), (0.78, 0.56, 0.3), 0.5 + 0.4 * grain)
    return mix(mix((0.25, 0.14, 0.07), wood, 9 * abs(np.sin(6 * np.pi * u))), (0.42, 0.45, 0.5), 1.0 * is_frame)


def tiles_image(size=256):
    u, v = grid(size)
    waves = np.sin(2 * np.pi * u) * np.sin(2 * np.pi * v)
    return mix((0.35, 0.4, 0.47), (0.78, 0.77, 0.72), 0.5 + 20 * waves)


def texture(image):
    height, width, channels = image.shape
    layout = GL_RGBA if channels == 4 else GL_RGB
    name = glGenTextures(1)
    glBindTexture(GL_TEXTURE_2D, name)
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_REPEAT)
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_REPEAT)
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR)
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_LINEAR)
    glTexImage2D(GL_TEXTURE_2D, 0, layout, width, height, 0, layout, GL_UNSIGNED_BYTE, np.uint8(image * 255).tobytes())
    glGenerateMipmap(GL_TEXTURE_2D)
    return name


def bind_textures(*names):
    for unit, name in enumerate(names):
        glActiveTexture(GL_TEXTURE0 + unit)
        glBindTexture(GL_TEXTURE_2D, name)


def framebuffer(*formats, depth=True, filtering=GL_LINEAR):
    """A framebuffer of the window's size, and a texture for each format."""
    fbo, textures = glGenFramebuffers(1), [glGenTextures(1) for _ in formats]
    glBindFramebuffer(GL_FRAMEBUFFER, fbo)
    for index, (name, internal) in enumerate(zip(textures, formats, strict=True)):
        glBindTexture(GL_TEXTURE_2D, name)
        glTexImage2D(GL_TEXTURE_2D, 0, internal, WIDTH, HEIGHT, 0, GL_RGBA, GL_FLOAT, None)
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filtering)
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filtering)
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE)
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE)
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + index, GL_TEXTURE_2D, name, 0)
    glDrawBuffers(len(formats), [GL_COLOR_ATTACHMENT0 + index for index in range(len(formats))])
    if depth:
        rbo = glGenRenderbuffers(1)
        glBindRenderbuffer(GL_RENDERBUFFER, rbo)
        glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH24_STENCIL8, WIDTH, HEIGHT)
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, rbo)
    if glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE:
        raise RuntimeError("the framebuffer is not complete")
    glBindFramebuffer(GL_FRAMEBUFFER, 0)
    return fbo, textures
