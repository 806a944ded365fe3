"""Phong lighting from a sun, four lamps and a torch, held in structs, with diffuse and specular maps."""

import common
import numpy as np
from OpenGL.GL import *
from pyglm import glm

FRAGMENT = """#version 330 core
#define LAMP_COUNT 4
struct Material { sampler2D diffuse; sampler2D specular; float shininess; };
struct Sun { vec3 direction; vec3 color; };
struct Lamp { vec3 position; vec3 color; float linear; float quadratic; };
struct Torch { Lamp lamp; vec3 direction; float inner; float outer; };

uniform Material material;
uniform Sun sun;
uniform Lamp lamps[LAMP_COUNT];
uniform Torch torch;
uniform vec3 eye;
in vec3 vPosition;
in vec3 vNormal;
in vec2 vUV;
out vec4 fragColor;

vec3 phong(vec3 L, vec3 N, vec3 V)
{
    vec3 diffuse = texture(material.diffuse, vUV).rgb * (0.05 + max(dot(N, L), 0.0));
    return diffuse + texture(material.specular, vUV).rgb * pow(max(dot(reflect(-L, N), V), 0.0), material.shininess);
}

vec3 shine(Lamp lamp, vec3 N, vec3 V)
{
    float d = distance(lamp.position, vPosition);
    return lamp.color * phong((lamp.position - vPosition) / d, N, V) / (1.0 + lamp.linear * d + lamp.quadratic * d * d);
}

void main()
{
    vec3 N = normalize(vNormal), V = normalize(eye - vPosition);
    vec3 total = sun.color * phong(normalize(-sun.direction), N, V);
    for (int i = 0; i < LAMP_COUNT; ++i)
        total += shine(lamps[i], N, V);
    float cosine = dot(normalize(vPosition - torch.lamp.position), normalize(torch.direction));
    total += smoothstep(torch.outer, torch.inner, cosine) * shine(torch.lamp, N, V);
    fragColor = vec4(total, 1.0);
}
"""
COLORS = [glm.vec3(1.6, 0.4, 0.3), glm.vec3(0.3, 1.4, 0.5), glm.vec3(0.4, 0.6, 1.8), glm.vec3(1.5, 1.2, 0.4)]


def set_lamp(name, position, color, linear, quadratic):
    glUniform3fv(lit[f"{name}.position"], 1, glm.value_ptr(position))
    glUniform3fv(lit[f"{name}.color"], 1, glm.value_ptr(color))
    glUniform1f(lit[f"{name}.linear"], linear)
    glUniform1f(lit[f"{name}.quadratic"], quadratic)


def use(shader):
    shader.use()
    glUniformMatrix4fv(shader["projection"], 1, GL_FALSE, glm.value_ptr(projection))
    glUniformMatrix4fv(shader["view"], 1, GL_FALSE, glm.value_ptr(view))


def draw(shader, mesh, model):
    glUniformMatrix4fv(shader["model"], 1, GL_FALSE, glm.value_ptr(model))
    mesh.draw()


window = common.open_window("Lights")
lit, flat = common.Shader(common.MESH_VERTEX, FRAGMENT), common.Shader(common.MESH_VERTEX, common.FLAT_FRAGMENT)
cube, ball, floor = common.Mesh(*common.cube()), common.Mesh(*common.sphere()), common.Mesh(*common.floor(9, 8))
image = common.crate_image()
crate, tiles = common.texture(image), common.texture(common.tiles_image())
metal = common.texture(common.mix((0.1,) * 3, np.ones(3), 1.0 * (image[..., 2] > 0.4)))
eye = glm.vec3(0, 4, 7)
projection = glm.perspective(glm.radians(45), 800 / 600, 0.1, 100)
view = glm.lookAt(eye, glm.vec3(0, 0.5, 0), glm.vec3(0, 1, 0))
glEnable(GL_DEPTH_TEST)
glClearColor(0.03, 0.04, 0.06, 1)

for time in common.frames(window):
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)
    places = [glm.rotateY(glm.vec3(3.4, 1.2, 0), 0.6 * time + n * glm.half_pi()) for n in range(4)]
    use(lit)
    glUniform1i(lit["material.diffuse"], 0)
    glUniform1i(lit["material.specular"], 1)
    glUniform1f(lit["material.shininess"], 32)
    glUniform3f(lit["eye"], *eye)
    glUniform3f(lit["sun.direction"], -0.3, -1, -0.5)
    glUniform3f(lit["sun.color"], 0.12, 0.12, 0.16)
    for n, place in enumerate(places):
        set_lamp(f"lamps[{n}]", place, COLORS[n], 0.2, 0.2)
    set_lamp("torch.lamp", eye, glm.vec3(1), 0.03, 0.005)
    glUniform3f(lit["torch.direction"], *-eye)
    glUniform1f(lit["torch.inner"], glm.cos(glm.radians(10)))
    glUniform1f(lit["torch.outer"], glm.cos(glm.radians(14)))
    common.bind_textures(crate, metal)
    for n in range(9):
        model = glm.translate(glm.mat4(1), glm.vec3(n % 3 * 1.8 - 1.8, 0.5, n // 3 * 1.8 - 1.8))
        draw(lit, cube, glm.rotate(model, n + 0.2 * time, glm.vec3(0, 1, 0)))
    common.bind_textures(tiles, tiles)
    draw(lit, floor, glm.mat4(1))
    use(flat)
    for place, color in zip(places, COLORS, strict=True):
        glUniform3f(flat["color"], *color)
        draw(flat, ball, glm.translate(place) * glm.scale(glm.vec3(0.1)))
