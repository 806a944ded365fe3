"""Mesa's llvmpipe, drawing a softcg scene of one mesh, one ambient light and one directional light."""

import moderngl
import numpy as np

import softcg as cg

VERTEX_SHADER = """#version 330
uniform mat4 clip_from_world;
uniform vec3 eye;
in vec3 position;
in vec3 normal;
in vec2 uv;
out vec3 to_eye;
out vec3 smooth_normal;
out vec2 smooth_uv;

void main() {
    gl_Position = clip_from_world * vec4(position, 1);
    to_eye = eye - position;
    smooth_normal = normal;
    smooth_uv = uv;
}
"""

FRAGMENT_SHADER = """#version 330
uniform sampler2D image;
uniform vec3 color, specular, ambient, sunlight, to_light;
uniform float shininess;
in vec3 to_eye;
in vec3 smooth_normal;
in vec2 smooth_uv;
out vec4 pixel;

void main() {
    vec3 n = normalize(smooth_normal);
    float cosine = max(dot(n, to_light), 0);
    float highlight = pow(max(dot(reflect(-to_light, n), normalize(to_eye)), 0), shininess);
    pixel = vec4(ALBEDO * (ambient + sunlight * cosine) + specular * sunlight * (cosine > 0 ? highlight : 0), 1);
}
"""

GL_SRGB8_ALPHA8, GL_FRAMEBUFFER_SRGB = 0x8C43, 0x8DB9


def open_context() -> moderngl.Context:
    context = moderngl.create_standalone_context(backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
    if "llvmpipe" not in context.info["GL_RENDERER"]:
        raise RuntimeError(f"OpenGL is served by {context.info['GL_RENDERER']}, not by llvmpipe")
    return context


def linear(color) -> np.ndarray:
    srgb = np.array(color[:3])
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


class Llvmpipe:
    """All buffers are static, and a frame is one draw call. Back faces are culled."""

    def __init__(self, context: moderngl.Context, scene: cg.Scene, size: tuple[int, int]) -> None:
        (node,) = (node for node in scene if node.mesh)
        ambient, sun = (node.light for node in scene if node.light)
        mesh, material = node.mesh, node.material
        albedo = "color" if material.texture is None else "color * texture(image, smooth_uv).rgb"
        self.program = context.program(VERTEX_SHADER, FRAGMENT_SHADER.replace("ALBEDO", albedo))
        self.program["color"] = linear(material.color)
        self.program["specular"] = linear(material.specular)
        self.program["shininess"] = material.shininess
        self.program["ambient"] = linear(ambient.color) * ambient.intensity
        self.program["sunlight"] = linear(sun.color) * sun.intensity
        self.program["to_light"] = -np.array(sun.direction) / np.linalg.norm(sun.direction)
        if material.texture is not None:
            image = material.texture.image
            texture = context.texture(image.shape[1::-1], 4, image.tobytes(), internal_format=GL_SRGB8_ALPHA8)
            texture.build_mipmaps()
            texture.use()

        vertices = context.buffer(np.hstack([mesh.vertices, mesh.normals, mesh.uvs], dtype="f4"))
        layout = [(vertices, "3f 3f 2f", "position", "normal", "uv")]
        self.triangles = context.vertex_array(self.program, layout, context.buffer(mesh.faces), skip_errors=True)
        color = context.texture(size, 4, internal_format=GL_SRGB8_ALPHA8)
        self.target = context.framebuffer(color, context.depth_renderbuffer(size))
        self.context, self.size = context, size
        context.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        context.enable_direct(GL_FRAMEBUFFER_SRGB)

    def render(self, camera: cg.Camera) -> np.ndarray:
        clip_from_world = camera.projection(self.size) @ camera.camera_from_world
        self.program["clip_from_world"].write(clip_from_world.T.astype("f4").tobytes())
        self.program["eye"] = camera.position
        self.target.use()
        self.target.clear()
        self.triangles.render()
        pixels = np.empty((self.size[1], self.size[0], 4), np.uint8)
        self.target.read_into(pixels, components=4)
        return pixels[::-1]
