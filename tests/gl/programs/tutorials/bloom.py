"""HDR bloom: two float targets at once, a Gaussian blur that goes to and fro, and tone mapping. GLSL 4.60."""

import common
from OpenGL.GL import *
from pyglm import glm

BLUR_PASSES = 6

SCENE = """#version 460 core
in vec3 vPosition;
in vec3 vNormal;
in vec2 vUV;
layout(binding = 0) uniform sampler2D albedo;
uniform vec3 lampPositions[4], lampColors[4], emission;
layout(location = 0) out vec4 radiance;
layout(location = 1) out vec4 bright;
void main() {
    vec3 N = normalize(vNormal), light = vec3(0.02);
    for (int i = 0; i < 4; i++) {
        vec3 L = lampPositions[i] - vPosition;
        light += 0.4 * lampColors[i] * max(dot(N, normalize(L)), 0.0) / dot(L, L);
    }
    radiance = vec4(emission + light * pow(texture(albedo, vUV).rgb, vec3(2.2)), 1.0);
    bright = vec4(radiance.rgb * smoothstep(0.8, 1.6, dot(radiance.rgb, vec3(0.3, 0.59, 0.11))), 1.0);
}
"""

BLUR = """#version 460 core
in vec2 vUV;
layout(binding = 0) uniform sampler2D source;
uniform bool horizontal;
out vec4 blurred;
const float WEIGHTS[] = {0.2042, 0.1802, 0.1238, 0.0663, 0.0276};
void main() {
    vec2 stride = (horizontal ? vec2(2, 0) : vec2(0, 2)) / textureSize(source, 0);
    vec3 sum = WEIGHTS[0] * texture(source, vUV).rgb;
    for (int i = 1; i < 5; i++)
        sum += WEIGHTS[i] * (texture(source, vUV + i * stride).rgb + texture(source, vUV - i * stride).rgb);
    blurred = vec4(sum, 1.0);
}
"""

TONE_MAP = """#version 460 core
in vec2 vUV;
layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D glow;
layout(location = 3) uniform float exposure;
out vec4 color;
void main() {
    vec3 hdr = texture(scene, vUV).rgb + 0.5 * texture(glow, vUV).rgb;
    color = vec4(pow(1.0 - exp(-exposure * hdr), vec3(1.0 / 2.2)), 1.0);
}
"""
COLORS = glm.array(glm.vec3(12, 1.5, 0.8), glm.vec3(1, 8, 2), glm.vec3(1.5, 3, 16), glm.vec3(10, 7, 2))


def draw(mesh, model, emission=(0, 0, 0)):
    glUniformMatrix4fv(scene["model"], 1, GL_FALSE, glm.value_ptr(model))
    glUniform3f(scene["emission"], *emission)
    mesh.draw()


window = common.open_window("Bloom", (4, 6))
scene = common.Shader(common.MESH_VERTEX.replace("330", "460"), SCENE)
blur, tone_map = (common.Shader(common.SCREEN_VERTEX.replace("330", "460"), source) for source in (BLUR, TONE_MAP))
cube, floor, screen = common.Mesh(*common.cube()), common.Mesh(*common.floor(9, 8)), common.Mesh(*common.quad())
crate, tiles = common.texture(common.crate_image()), common.texture(common.tiles_image())
hdr, (radiance, bright) = common.framebuffer(GL_RGBA16F, GL_RGBA16F)
ping_pong = [common.framebuffer(GL_RGBA16F, depth=False) for _ in range(2)]
projection = glm.perspective(glm.radians(45), 4 / 3, 0.1, 100)
view = glm.lookAt(glm.vec3(1, 3.5, 7), glm.vec3(0, 0.6, 0), glm.vec3(0, 1, 0))

for time in common.frames(window):
    lamps = glm.array([glm.rotateY(glm.vec3(2.6, 0.8 + 0.2 * n, 0), 0.5 * time + 1.57 * n) for n in range(4)])
    glBindFramebuffer(GL_FRAMEBUFFER, hdr)
    glEnable(GL_DEPTH_TEST)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    scene.use()
    glUniformMatrix4fv(scene["projection"], 1, GL_FALSE, glm.value_ptr(projection))
    glUniformMatrix4fv(scene["view"], 1, GL_FALSE, glm.value_ptr(view))
    glUniform3fv(scene["lampPositions"], 4, lamps.ptr)
    glUniform3fv(scene["lampColors"], 4, [list(color) for color in COLORS])
    common.bind_textures(tiles)
    draw(floor, glm.mat4())
    common.bind_textures(crate)
    for n, place in enumerate([(-0.65, 0.5, 0), (0.65, 0.5, 0), (0, 1.5, 0), (-3.5, 0.5, -2), (3.5, 0.5, -2.5)]):
        draw(cube, glm.translate(glm.vec3(place)) * glm.rotate(0.3 * n, glm.vec3(0, 1, 0)))
    for lamp, color in zip(lamps, COLORS, strict=True):
        draw(cube, glm.translate(lamp) * glm.rotate(time, glm.vec3(1, 1, 0)) * glm.scale(glm.vec3(0.3)), color)

    glDisable(GL_DEPTH_TEST)
    blur.use()
    glow = bright
    for n in range(BLUR_PASSES):
        fbo, (target,) = ping_pong[n % 2]
        glBindFramebuffer(GL_FRAMEBUFFER, fbo)
        glUniform1i(blur["horizontal"], n % 2 == 0)
        common.bind_textures(glow)
        screen.draw()
        glow = target

    glBindFramebuffer(GL_FRAMEBUFFER, 0)
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    tone_map.use()
    glUniform1f(3, 1.1)
    common.bind_textures(radiance, glow)
    screen.draw()
