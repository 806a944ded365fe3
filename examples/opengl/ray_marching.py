"""Ray marching: the whole picture comes from one fragment shader, which walks each ray through a distance field.

`softcg gl ray_marching.py` runs it, and so does `python ray_marching.py` with PyOpenGL and glfw. Escape leaves.
"""

import glfw
from OpenGL.GL import *
from OpenGL.GL.shaders import compileProgram, compileShader

VERTEX = """#version 330 core
void main() {  // one triangle that covers the window
    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}
"""

FRAGMENT = """#version 330 core
#define STEPS 80
#define FAR 25.0

uniform vec2 resolution;
uniform float time;
out vec4 pixel;

const vec3 SUN = normalize(vec3(-0.6, 0.7, 0.45));
const vec3 PAINTS[4] = vec3[](vec3(0.5, 0.47, 0.42), vec3(0.8, 0.1, 0.06), vec3(0.9, 0.55, 0.1), vec3(0.04, 0.3, 0.5));

mat2 turn(float angle) { return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)); }
float sphere(vec3 p, float radius) { return length(p) - radius; }
float torus(vec3 p, float ring, float tube) { return length(vec2(length(p.xz) - ring, p.y)) - tube; }
float box(vec3 p, float reach) { return length(max(abs(p) - reach, 0.0)); }
vec2 nearer(vec2 a, vec2 b) { return a.x < b.x ? a : b; }

float melt(float a, float b, float width) {
    float overlap = max(width - abs(a - b), 0.0) / width;
    return min(a, b) - overlap * overlap * width / 4.0;
}

// The distance to the nearest surface, and the number of its paint.
vec2 scene(vec3 p) {
    float drop = sphere(p - vec3(0.0, 1.45 + 0.3 * sin(1.5 * time), 0.0), 0.35);
    float blob = melt(sphere(p - vec3(0.0, 0.65, 0.0), 0.65), drop, 0.5);

    vec3 q = p - vec3(1.8, 0.75, 0.0);
    q.xz *= turn(0.6 * time);
    float ring = torus(q.xzy, 0.55, 0.2);

    q = p - vec3(-1.8, 0.6, 0.0);
    q.xz *= turn(0.5 - 0.3 * time);
    float cage = max(box(q, 0.52) - 0.08, -sphere(q, 0.73));

    return nearer(nearer(vec2(p.y, 0), vec2(blob, 1)), nearer(vec2(ring, 2), vec2(cage, 3)));
}

bool march(vec3 origin, vec3 ray, out float along, out int paint) {
    along = 0.0;
    for (int i = 0; i < STEPS && along < FAR; i++) {
        vec2 nearest = scene(origin + along * ray);
        paint = int(nearest.y);
        if (nearest.x < 0.001 * along) break;
        along += nearest.x;
    }
    return along < FAR;
}

vec3 normalAt(vec3 p) {
    const vec2 e = vec2(0.002, 0.0);
    return normalize(vec3(scene(p + e.xyy).x - scene(p - e.xyy).x,
                          scene(p + e.yxy).x - scene(p - e.yxy).x,
                          scene(p + e.yyx).x - scene(p - e.yyx).x));
}

// The closer a ray to the sun passes to something, the deeper the penumbra.
float softShadow(vec3 p) {
    float light = 1.0, along = 0.05;
    for (int i = 0; i < 32 && along < 5.0; i++) {
        float gap = scene(p + along * SUN).x;
        light = min(light, 10.0 * gap / along);
        if (light < 0.005) return 0.0;
        along += clamp(gap, 0.03, 0.4);
    }
    return smoothstep(0.0, 1.0, light);
}

float ambientOcclusion(vec3 p, vec3 normal) {
    float hidden = 0.0;
    for (int i = 1; i <= 4; i++) {
        float height = 0.1 * float(i);
        hidden += (height - scene(p + height * normal).x) / float(i);
    }
    return clamp(1.0 - 2.0 * hidden, 0.0, 1.0);
}

vec3 sky(vec3 ray) { return mix(vec3(0.75, 0.78, 0.82), vec3(0.15, 0.35, 0.8), clamp(3.0 * ray.y, 0.0, 1.0)); }

void main() {
    vec2 screen = (2.0 * gl_FragCoord.xy - resolution) / resolution.y;
    vec3 eye = vec3(5.2 * sin(0.2 * time), 2.2, 5.2 * cos(0.2 * time));
    vec3 ahead = normalize(vec3(0.0, 0.7, 0.0) - eye), right = normalize(cross(ahead, vec3(0, 1, 0)));
    vec3 ray = mat3(right, cross(right, ahead), ahead) * normalize(vec3(screen, 2.3));

    vec3 colour = sky(ray);
    float along;
    int paint;
    if (march(eye, ray, along, paint)) {
        vec3 p = eye + along * ray, normal = normalAt(p), albedo = PAINTS[paint];
        if (paint == 0) albedo *= 0.7 + 0.3 * smoothstep(-0.03, 0.03, sin(3.0 * p.x) * sin(3.0 * p.z));
        vec3 sunlight = vec3(1.2, 1.05, 0.85) * max(dot(normal, SUN), 0.0) * softShadow(p + 0.01 * normal);
        vec3 skylight = vec3(0.2, 0.26, 0.36) * (0.8 + 0.4 * normal.y) * ambientOcclusion(p, normal);
        float gloss = pow(max(dot(normal, normalize(SUN - ray)), 0.0), 64.0);
        colour = mix(albedo * (sunlight + skylight) + 0.6 * gloss * sunlight, colour, smoothstep(6.0, FAR, along));
    }
    pixel = vec4(pow(colour, vec3(1.0 / 2.2)), 1.0);
}
"""

glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(800, 600, "Ray marching", None, None)
glfw.make_context_current(window)

glBindVertexArray(glGenVertexArrays(1))  # the core profile wants one, even with no attributes
program = compileProgram(compileShader(VERTEX, GL_VERTEX_SHADER), compileShader(FRAGMENT, GL_FRAGMENT_SHADER))
glUseProgram(program)

while not glfw.window_should_close(window) and glfw.get_key(window, glfw.KEY_ESCAPE) != glfw.PRESS:
    size = glfw.get_framebuffer_size(window)
    glViewport(0, 0, *size)
    glUniform2f(glGetUniformLocation(program, "resolution"), *size)
    glUniform1f(glGetUniformLocation(program, "time"), glfw.get_time())
    glDrawArrays(GL_TRIANGLES, 0, 3)
    glfw.swap_buffers(window)
    glfw.poll_events()
glfw.terminate()
