"""Programs that use, between them, every kind of declaration and of operation. Each is its stages' sources."""

MODERN = {
    "vertex": """#version 330 core
#extension GL_ARB_shading_language_420pack : enable
#define SCALE(v, k) ((v) * k)
#define GLUE(a, b) a##b
#if defined(SCALE) && __VERSION__ >= 330
layout(location = 0) in vec3 position;
#else
#error no
#endif
in ivec2 bones; in mat2 turn;
layout(std140, row_major) uniform Camera { mat4 view; vec4 tints[3]; bool on; } camera;
uniform mat4 poses[4];
out Data { vec2 uv; flat int id; noperspective float w[2]; } data;
out float gl_ClipDistance[2];
invariant gl_Position;
void main() {
    vec4 GLUE(p, 0) = poses[bones.x] * vec4(SCALE(position, 2), 1.0);
    float w[2] = {1.0, 2.0};
    data.uv = turn * p0.xy + camera.tints[gl_InstanceID].xy; data.id = gl_VertexID / bones.y; data.w = w;
    gl_ClipDistance[1] = p0.z;
    gl_Position = camera.on ? inverse(camera.view) * p0 : p0;
}""",
    "geometry": """#version 330 core
layout(triangles) in;
layout(triangle_strip, max_vertices = 4) out;
in Data { vec2 uv; flat int id; noperspective float w[2]; } data[];
centroid out vec2 uv; flat out int id;
void main() {
    for (int i = 0; i < data.length(); ++i) {
        uv = data[i].uv * data[i].w[data[0].id]; id = data[i].id + gl_PrimitiveIDIn;
        gl_Position = gl_in[i].gl_Position; gl_Layer = 0;
        EmitVertex();
    }
    EndPrimitive();
}""",
    "fragment": """#version 330 core
struct Light { vec3 at; float power[2]; };
struct Maps { sampler2D color[2]; float gain; };
uniform Light lights[2]; uniform Maps maps; uniform sampler2DShadow shadow; uniform usampler3D cells;
uniform int count = 2;
const float WEIGHTS[] = float[](.1, .2, .4, .2, 1e-1);
layout(origin_upper_left) in vec4 gl_FragCoord;
centroid in vec2 uv; flat in int id;
layout(location = 0) out vec4 color; out uvec2 extra;
float shade(const in Light light, inout vec3 sum, out int n) {
    n = int(light.power[id]) % 3;
    if (n < 0 || !gl_FrontFacing) discard;
    sum += normalize(light.at - gl_FragCoord.xyz);
    return pow(abs(sum.x), 2.2);
}
void main() {
    vec3 sum = vec3(0); float seen[4]; int n, i = 0;
    do { seen[id + i] = shade(lights[i], sum, n); if (n == 2) continue; } while (++i < count);
    switch (n) { case 0: sum.zx = -sum.xy; case 1: break; default: return; }
    while (bool more = sum.x > 9.0) sum /= 2.0;
    color = texture(maps.color[count], uv) * WEIGHTS[n] + textureProjOffset(shadow, vec4(sum, 1), ivec2(1, -1));
    color.x += fwidth(seen[n]) + ceil(uv.x) + trunc(uv.y) + sin(maps.gain) + float(uint(uv.x) >> 1u);
    extra = texelFetch(cells, textureSize(cells, 0) / 2, 0).xy ^ uvec2(max(id, n) << 2, min(uint(id), 0x7u) / uint(n));
    gl_FragDepth = modf(color.x, color.y);
}""",
}
OLD = {
    "vertex": """#version 120
attribute float size; varying vec3 normal; uniform vec4 open[];
void main() {
    normal = gl_NormalMatrix * gl_Normal + open[2].xyz;
    gl_TexCoord[1] = gl_TextureMatrix[0] * gl_MultiTexCoord0;
    gl_FrontColor = gl_Color * gl_LightSource[int(size)].diffuse;
    gl_PointSize = size; gl_Position = ftransform();
}""",
    "fragment": """varying vec3 normal; uniform samplerCube sky; float unsized[];
float twice(float);
void main(void) {
    unsized[1] = twice(gl_PointCoord.x);
    gl_FragData[0] = textureCube(sky, normal, unsized[1]) * gl_Color + gl_TexCoord[1] + noise4(1.0);
}
float twice(float x) { return x * 2.0; }""",
}
ES = {
    "vertex": "#version 300 es\nin highp vec4 at; out vec2 v; void main() { v = at.xy; gl_Position = at; }",
    "fragment": """#version 300 es
precision mediump float;
in vec2 v; out vec4 color;
void main() { color = vec4(unpackHalf2x16(packSnorm2x16(v)), mat2(v, v) == mat2(1.0), v.yx[1]); }""",
}
PROGRAMS = [MODERN, OLD, ES]
