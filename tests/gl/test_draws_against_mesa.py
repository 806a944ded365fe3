"""From vertex arrays to primitives: formats, instances, clipping, geometry shaders, queries and transform feedback."""

import ctypes

import numpy as np
import pytest
from two_gls import PASS, PLANE, TINT, TYPES, agree, on_softcg

MODES = ["POINTS", "LINES", "LINE_STRIP", "LINE_LOOP", "TRIANGLES", "TRIANGLE_STRIP", "TRIANGLE_FAN"]
ADJACENT = [f"{mode}_ADJACENCY" for mode in ("LINES", "LINE_STRIP", "TRIANGLES", "TRIANGLE_STRIP")]


def recorded(gl, mode, draw, words=2000, dtype="f4"):
    """The counts of primitives made and written, and then what transform feedback has written."""
    name, counts = gl.buffer("TRANSFORM_FEEDBACK_BUFFER", np.zeros(words, dtype)), []
    gl.BindBufferBase("TRANSFORM_FEEDBACK_BUFFER", 0, name)
    with gl.counting("PRIMITIVES_GENERATED", counts), gl.counting("TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN", counts):
        gl.BeginTransformFeedback({"P": "POINTS", "L": "LINES", "T": "TRIANGLES"}[mode[0]])
        draw()
        gl.EndTransformFeedback()
    return np.r_[counts, gl.contents("TRANSFORM_FEEDBACK_BUFFER", words, dtype)]


def points(gl, count, dtype="f4"):
    return recorded(gl, "POINTS", lambda: gl.DrawArrays("POINTS", 0, count), 4 * count, dtype)


def test_every_format_of_attribute():
    def scene(gl):
        gl.program(PASS, TINT, captured=["tint"])
        gl.attribute(0, np.zeros((5, 4)))
        gl.EnableVertexAttribArray(1)
        for dtype, type in TYPES.items():
            data = gl.random(60, low=-9, high=9).astype(dtype) if "f" in dtype else gl.rng.integers(0, 256, 240, "u1")
            gl.buffer("ARRAY_BUFFER", data)
            for size, is_normalized, gap in ((1, True, 0), (2, False, 5), (3, True, 7), (4, False, 0)):
                step = int(dtype[1])
                gl.VertexAttribPointer(1, size, type, is_normalized, gap * step, ctypes.c_void_p(3 * step))
                yield (type, size), np.arcsinh(points(gl, 5))
        for type in ("INT_2_10_10_10_REV", "UNSIGNED_INT_2_10_10_10_REV", "UNSIGNED_BYTE"):
            for size, is_normalized in ((4, False), (4, True), ("BGRA", True)):
                gl.VertexAttribPointer(1, size, type, is_normalized, 0, None)
                yield (type, size, is_normalized), points(gl, 5)
        gl.DisableVertexAttribArray(1)
        gl.VertexAttrib2f(1, 3, 4)
        yield "current", points(gl, 5)
        gl.program(PASS.replace("vec4 given", "ivec4 given").replace("out vec4", "flat out ivec4"), captured=["tint"])
        gl.VertexAttribI4i(1, -5, 2**31 - 1, 0x7F800001, 1)
        yield "current integers", points(gl, 5, "i4")
        gl.EnableVertexAttribArray(1)
        for size, dtype in enumerate(("i1", "u1", "i2", "u2", "i4", "u4")):
            gl.VertexAttribIPointer(1, size % 4 + 1, TYPES[dtype], 0, None)
            yield dtype, points(gl, 5, "i4")

    agree(scene, within=1e-4)


@pytest.mark.parametrize("mode", MODES)
def test_instances_restarts_and_base_vertices(mode):
    def scene(gl):
        source = PASS.replace("tint = given", "tint = vec4(gl_VertexID, gl_InstanceID, place.x, given.x)")
        gl.program(source, TINT, captured=["tint"])
        gl.scatter(300)
        gl.Enable("PRIMITIVE_RESTART")
        for divisor, dtype in enumerate(("u1", "u2", "u4")):
            indices = gl.rng.integers(0, (9, 280, 30)[divisor], 24).astype(dtype)
            indices[[0, 6, 7, 9, 17]] = restart = np.iinfo(dtype).max
            gl.PrimitiveRestartIndex(restart)
            gl.buffer("ELEMENT_ARRAY_BUFFER", indices)
            gl.VertexAttribDivisor(1, divisor)

            def draw(type=TYPES[dtype]):
                gl.DrawElementsInstancedBaseVertex(mode, 24, type, None, 5, 7)
                gl.DrawArraysInstanced(mode, 3, 7, 3)

            yield dtype, recorded(gl, mode, draw)
        yield "too little room", recorded(gl, mode, draw, 50)[np.r_[0, 2:52]]

    agree(scene, within=1e-6)


@pytest.mark.parametrize("convention", ["FIRST", "LAST"])
def test_flat_varyings_and_primitive_ids(convention):
    def scene(gl):
        fragment = "flat in vec4 tint; out vec4 color; void main() { color = vec4(tint.rgb, gl_PrimitiveID / 16.0); }"
        gl.program(PASS.replace("out vec4", "flat out vec4"), fragment)
        gl.ProvokingVertex(f"{convention}_VERTEX_CONVENTION")
        for mode in MODES + ADJACENT:
            gl.scatter(12)
            gl.DrawArrays(mode, 0, 12)
            yield mode, gl.take()

    agree(scene, but=0.015)


def test_clip_distances_depth_clamp_and_interpolation():
    def scene(gl):
        distances = "gl_ClipDistance = float[6](given.x - 0.3, 1, -1, -1, -1, place.y + 0.5); linear = given.y;"
        vertex = "noperspective out float linear; out float gl_ClipDistance[6];" + PASS.replace("}", distances + "}")
        body = "void main() { color = vec4(tint.r, linear * share, gl_FragCoord.w, gl_FrontFacing); }"
        gl.program(vertex, f"uniform float share; in vec4 tint; noperspective in float linear; out vec4 color; {body}")
        gl.Enable("DEPTH_TEST")
        gl.Enable("CLIP_DISTANCE1")  # with none, Mesa takes them all
        gl.DepthFunc("LEQUAL")
        gl.DepthRange(0.2, 0.9)
        gl.clear()
        for trial in range(8):
            for bit, name in enumerate(("CLIP_DISTANCE0", "CLIP_DISTANCE5", "DEPTH_CLAMP")):
                gl.switch(name, trial >> bit & 1)
            gl.uniforms(share=float(trial == 0))  # Mesa 22 loses it in triangles that are cut
            gl.scatter(18, 1.7 if trial else 1)
            gl.DrawArrays("TRIANGLES", 0, 18)
            yield trial, np.dstack([gl.read("DEPTH_COMPONENT"), gl.take()])

    agree(scene, but=0.01)


def test_depth_clamp_keeps_triangles_that_pass_the_eye():
    def scene(gl):
        gl.program(PASS, TINT)
        gl.Enable("DEPTH_TEST")
        gl.Enable("DEPTH_CLAMP")
        gl.DepthFunc("LEQUAL")
        for trial in range(6):
            x, y, distance = gl.random(3, 12, low=-4, high=6)
            gl.attribute(0, np.c_[x - 1, y - 1, distance * 1.5 - 2.5, distance])  # from 1 to 5 is in view
            gl.attribute(1, gl.random(12, 4))
            gl.DrawArrays("TRIANGLES", 0, 12)
            yield trial, np.dstack([gl.read("DEPTH_COMPONENT"), gl.take()])

    agree(scene, but=0.01)


@pytest.mark.parametrize("stages", ["vertex", "fragment", "vertex fragment"])
def test_one_stage_may_be_fixed_function(stages):
    def scene(gl):
        sources = {
            "vertex": """void main() { gl_Position = ftransform(); gl_ClipVertex = gl_ModelViewMatrix * gl_Vertex;
                gl_FrontColor = gl_Color; gl_BackColor = gl_Color.gbra; gl_FogFragCoord = gl_Vertex.x + 1.0;
                gl_TexCoord[0] = gl_Vertex; }""",
            "fragment": """uniform sampler2D t;
                void main() { gl_FragColor = gl_Color * texture2D(t, gl_TexCoord[0].st); }""",
        }
        gl.program(*(sources[stage] * (stage in stages) for stage in sources), version=120)
        gl.texture(min_filter="LINEAR")
        gl.image("TEXTURE_2D", 0, "RGBA8", gl.random(2, 2, 4, low=0.4))
        gl.Rotatef(20, 0, 0, 1)
        gl.ClipPlane("CLIP_PLANE2", (1, 0.3, 0, 0.4))
        gl.AlphaFunc("GREATER", 0.3)
        gl.PointSize(5)
        gl.TexEnvi("POINT_SPRITE", "COORD_REPLACE", 1)
        switches = "TEXTURE_2D FOG CLIP_PLANE2 ALPHA_TEST VERTEX_PROGRAM_TWO_SIDE"
        for trial in range(12):
            chosen = [name for name in switches.split() if gl.random() < 0.6]
            for name in switches.split():
                gl.switch(name, name in chosen)
            gl.switch("POINT_SPRITE", trial % 6 == 2)  # in Mesa, it takes the coordinates of triangles too
            gl.ShadeModel(gl.one_of("SMOOTH FLAT"))
            gl.Begin(mode := ("TRIANGLES", "TRIANGLE_STRIP", "POINTS")[trial % 3])
            for _ in range(6):
                gl.Color4fv(gl.random(4))
                gl.TexCoord2fv(gl.random(2))
                gl.Vertex3fv(gl.random(3, low=-0.6, high=0.6))
            gl.End()
            yield (mode, chosen), gl.take()

    agree(scene, within=0.015, but=0.005, core=False)


def test_a_shader_may_discard_and_give_depths():
    def scene(gl):
        body = "if (tint.a < 0.4) discard; color = tint; gl_FragDepth = tint.b * 1.4 - 0.2;"
        gl.program(PASS, f"in vec4 tint; out vec4 color; void main() {{ {body} }}")
        gl.Enable("DEPTH_TEST")
        gl.clear()
        gl.scatter(24)
        gl.DrawArrays("TRIANGLES", 0, 24)
        yield "triangles", np.dstack([gl.read("DEPTH_COMPONENT"), gl.take()])

    agree(scene, but=0.01)


@pytest.mark.parametrize("is_offscreen", [False, True])
def test_point_sprites(is_offscreen):
    def scene(gl):
        fragment = "in vec4 tint; out vec4 color; void main() { color = vec4(gl_PointCoord, tint.ba); }"
        gl.program(PASS.replace("}", "gl_PointSize = 1 + given.x * 8; }"), fragment)
        if is_offscreen:
            gl.framebuffer("RGBA8")
        for size, origin in ((1, "UPPER"), (4, "UPPER"), (2.5, "LOWER"), (0, "UPPER"), (0, "LOWER")):
            gl.switch("PROGRAM_POINT_SIZE", not size)
            gl.PointSize(size or 1)
            gl.PointParameteri("POINT_SPRITE_COORD_ORIGIN", f"{origin}_LEFT")
            gl.scatter(20)
            gl.DrawArrays("POINTS", 0, 20)
            yield (size, origin), gl.take()

    agree(scene, but=0.01)


@pytest.mark.parametrize("samples", [0, 4])
def test_occlusion_queries_count_only_what_the_framebuffer_has(samples):
    def scene(gl):
        gl.program(PLANE, "uniform float edge; in vec2 p; void main() { if (p.x > edge) discard; }")
        gl.framebuffer("RGBA8", depth=True, samples=samples)
        gl.Viewport(-9, -9, 64, 64)
        gl.Enable("DEPTH_TEST")
        counts = []
        for target, edge in (("SAMPLES", 0.25), ("SAMPLES", 2.0), ("ANY_SAMPLES", 2.0)):
            gl.uniforms(edge=edge)
            with gl.counting(f"{target}_PASSED", counts):
                gl.fill()
        yield counts

    each = max(samples, 1) * 30
    assert on_softcg(scene) == [[7 * each, 31 * each, 0]]


def test_conditional_rendering_skips_draws_clears_blits_and_counts():
    def scene(gl):
        gl.program(PASS, TINT, captured=["tint"])
        gl.ClearColor(1, 0, 0, 1)
        source = gl.framebuffer("RGBA8")
        gl.ClearColor(0, 0, 1, 1)
        target = gl.framebuffer("RGBA8")
        gl.scatter(6)
        for count in (0, 3):
            with gl.counting("SAMPLES_PASSED", []) as query:
                gl.DrawArrays("TRIANGLES", 0, count)
            gl.BeginConditionalRender(query, "QUERY_WAIT")
            gl.ClearBufferfv("COLOR", 0, gl.random(4))
            yield f"records after {count}", recorded(gl, "TRIANGLES", lambda: gl.DrawArrays("TRIANGLES", 3, 3), 12)
            gl.BindFramebuffer("READ_FRAMEBUFFER", source)
            gl.BlitFramebuffer(0, 0, 9, 9, 0, 0, 9, 9, gl.COLOR_BUFFER_BIT, "NEAREST")
            gl.BindFramebuffer("READ_FRAMEBUFFER", target)
            gl.EndConditionalRender()
            yield f"pixels after {count}", gl.take()

    agree(scene, but=0.003)


def test_transform_feedback_into_separate_ranges_feeds_the_next_draw():
    def scene(gl):
        source = PASS.replace("tint = given", "tint = given * 0.5 + place")
        gl.program(source, captured=["gl_Position", "tint"], mode="SEPARATE_ATTRIBS")
        gl.Enable("RASTERIZER_DISCARD")
        old, new = gl.scatter(40), gl.scatter(40)
        for _ in range(3):
            for index in range(2):
                gl.BindBuffer("ARRAY_BUFFER", old[index])
                gl.VertexAttribPointer(index, 4, "FLOAT", False, 0, None)
                gl.BindBufferRange("TRANSFORM_FEEDBACK_BUFFER", index, new[index], 16 * index, 16 * 30)
            gl.BeginTransformFeedback("POINTS")
            gl.DrawArrays("POINTS", 0, 20)
            gl.DrawArrays("POINTS", 20, 20)
            gl.EndTransformFeedback()
            old, new = new, old
        yield "values", gl.contents("TRANSFORM_FEEDBACK_BUFFER", 160)
        yield "pixels", gl.read()

    agree(scene, within=1e-5)


@pytest.mark.parametrize(
    ("kind", "modes"),
    [
        ("lines", MODES[1:4]),
        ("triangles", MODES[4:]),
        ("lines_adjacency", ADJACENT[:2]),
        ("triangles_adjacency", ADJACENT[2:]),
    ],
)
def test_a_geometry_shader_is_given_its_vertices_in_order(kind, modes):
    def scene(gl):
        geometry = f"""layout({kind}) in; layout(points, max_vertices = 6) out; in int id[]; out vec2 seen;
        void main() {{ for (int k = 0; k < id.length(); k++) {{
            seen = vec2(id[k], gl_PrimitiveIDIn); EmitVertex(); }} }}"""
        gl.program("out int id; void main() { id = gl_VertexID; }", None, geometry, ["seen"])
        gl.Enable("RASTERIZER_DISCARD")
        for mode in modes:
            for count in (1, 6, 9, 14):
                yield (mode, count), recorded(gl, "POINTS", lambda: gl.DrawArrays(mode, 2, count), 150)  # noqa: B023

    agree(scene)


@pytest.mark.parametrize("shape", ["line_strip", "triangle_strip"])
def test_a_geometry_shader_makes_strips(shape):
    def scene(gl):
        geometry = f"""layout(points) in; layout({shape}, max_vertices = 9) out; in vec4 own[]; flat out vec4 tint;
        void main() {{ for (int k = 0; k < int(own[0].a * 10); k++) {{
            gl_Position = gl_in[0].gl_Position + vec4(k / 2, k % 2, 0, 0) * 0.37; tint = own[0] * k / 8; EmitVertex();
            if (k == int(own[0].r * 9)) EndPrimitive(); }} }}"""
        gl.program(PASS.replace("tint", "own"), "flat " + TINT, geometry, ["tint"])
        gl.scatter(19, 0.7)
        gl.Enable("CULL_FACE")
        gl.CullFace("FRONT")
        yield "records", recorded(gl, shape.upper(), lambda: gl.DrawArrays("POINTS", 0, 19))
        yield "pixels", gl.take()
        gl.ProvokingVertex("FIRST_VERTEX_CONVENTION")
        gl.DrawArrays("POINTS", 0, 19)
        yield "from the first vertex", gl.take()

    agree(scene, but=0.015)


def test_a_geometry_shader_may_make_more_than_one_table_holds():
    def scene(gl):
        geometry = """layout(points) in; layout(points, max_vertices = 100) out; flat out int n;
        void main() { for (int k = 0; k < 100; k++) {
            n = gl_PrimitiveIDIn * 100 + k; gl_Position = vec4(0, 0, 0, 1); EmitVertex(); } }"""
        gl.program("void main() {}", "out vec4 color; void main() { color = vec4(1); }", geometry, ["n"])
        gl.framebuffer("R32F")
        gl.Enable("BLEND")
        gl.BlendFunc("ONE", "ONE")
        yield recorded(gl, "POINTS", lambda: gl.DrawArrays("POINTS", 0, 2000), 200_000, "i4")
        yield gl.read()[..., 0].sum()

    records, total = on_softcg(scene)
    assert np.array_equal(records, np.r_[200_000, 200_000, :200_000])
    assert total == 200_000


def test_each_draw_sees_the_buffers_and_textures_as_they_were():
    def scene(gl):
        head = (
            "uniform sampler2D t; uniform samplerBuffer b; uniform Block { vec4 more; }; in vec4 tint; out vec4 color;"
        )
        gl.program(PASS, head + "void main() { color = (tint + more + texture(t, tint.xy) + texelFetch(b, 1)) / 4; }")
        gl.uniforms(b=1)
        gl.BindBufferBase("UNIFORM_BUFFER", 0, gl.buffer("UNIFORM_BUFFER", gl.random(4)))
        gl.ActiveTexture("TEXTURE1")
        gl.texture("TEXTURE_BUFFER")
        gl.TexBuffer("TEXTURE_BUFFER", "RGBA32F", gl.buffer("TEXTURE_BUFFER", gl.random(8)))
        gl.ActiveTexture("TEXTURE0")
        name = gl.texture(min_filter="LINEAR")
        gl.image("TEXTURE_2D", 0, "RGBA8", gl.random(2, 2, 4))
        gl.scatter(4, 1.3)
        gl.buffer("ELEMENT_ARRAY_BUFFER", np.uint8([0, 1, 2, 3, 1, 0]))

        def write_through_a_map(target):
            ctypes.memmove(gl.MapBuffer(target, "WRITE_ONLY"), gl.random(4).tobytes(), 16)
            gl.UnmapBuffer(target)

        changes = [
            *[lambda t=t: gl.BufferSubData(f"{t}_BUFFER", 0, 16, gl.random(4)) for t in ("ARRAY", "UNIFORM")],
            *[lambda t=t: gl.BufferData(f"{t}_BUFFER", 64, gl.random(16), "STREAM_DRAW") for t in ("ARRAY", "TEXTURE")],
            *[lambda t=t: write_through_a_map(f"{t}_BUFFER") for t in ("ARRAY", "UNIFORM")],
            lambda: gl.CopyBufferSubData("ARRAY_BUFFER", "TEXTURE_BUFFER", 0, 16, 16),
            lambda: gl.BufferSubData("ELEMENT_ARRAY_BUFFER", 0, 3, np.uint8([3, 2, 0])),
            lambda: gl.TexSubImage2D("TEXTURE_2D", 0, 0, 0, 2, 2, "RGBA", "FLOAT", gl.random(2, 2, 4)),
            lambda: gl.image("TEXTURE_2D", 0, "RGBA16F", gl.random(3, 3, 4)),
            lambda: gl.parameters("TEXTURE_2D", swizzle_r="ONE"),
            lambda: gl.DeleteTextures([name]),
            lambda: None,
        ]
        for index, change in enumerate(changes):
            gl.Viewport(index % 4 * 9, index // 4 * 7, 9, 7)
            gl.DrawElements("TRIANGLES", 6, "UNSIGNED_BYTE", None)
            change()
        yield "tiles", gl.read()

    agree(scene, but=0.003)
