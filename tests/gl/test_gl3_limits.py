"""Threads, endless loops, and values that no program means. With NUMBA_BOUNDSCHECK, a stray access is an error."""

import ctypes

import numpy as np
import pytest
from shader_runs import first_row
from two_gls import PASS, PLANE, TINT, on_softcg

from softcg.gl import GL

ODD = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 1e9, 1e-40, 0, 0, 1, 1, -1, 0.5, -0.3])
RELAY = """layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; in vec4 own[]; out vec4 tint;
void main() { for (int k = 0; k < 3; k++) { gl_Position = gl_in[k].gl_Position; tint = own[k]; EmitVertex(); } }"""


@pytest.mark.parametrize("samples", [0, 4])
def test_one_thread_and_two_give_the_same_bytes(samples):
    def scene(gl):
        gl.program(PASS, "uniform sampler2D t;" + TINT.replace("= tint", "= texture(t, tint.xy * 9) * tint"))
        gl.texture(min_filter="LINEAR_MIPMAP_LINEAR", max_anisotropy=4)
        gl.image("TEXTURE_2D", 0, "RGBA16F", gl.random(32, 32, 4))
        gl.GenerateMipmap("TEXTURE_2D")
        sampled = gl.framebuffer("RGBA32F", depth=True, samples=samples, size=(200, 150))
        gl.Enable("BLEND")
        gl.Enable("DEPTH_TEST")
        gl.BlendFunc("SRC_ALPHA", "ONE_MINUS_SRC_ALPHA")
        gl.attribute(0, (gl.random(9000, 1, 3, low=-1) + gl.random(9000, 3, 3) * 0.1).reshape(-1, 3))
        gl.attribute(1, gl.random(27000, 4))
        with gl.counting("SAMPLES_PASSED", counts := []):
            gl.DrawArrays("TRIANGLES", 0, 27000)
        plain = gl.framebuffer("RGBA32F", size=gl.size)
        gl.BindFramebuffer("READ_FRAMEBUFFER", sampled)
        gl.BlitFramebuffer(0, 0, *gl.size, 0, 0, *gl.size, gl.COLOR_BUFFER_BIT, "NEAREST")
        gl.BindFramebuffer("READ_FRAMEBUFFER", plain)
        yield counts, gl.read().tobytes()

    assert on_softcg(scene, threads=1) == on_softcg(scene, threads=2)


@pytest.mark.parametrize("stage", ["vertex", "geometry", "fragment"])
def test_an_endless_loop_is_an_error_that_the_context_outlives(stage):
    def scene(gl):
        sources = {"vertex": PASS.replace("tint", "own"), "fragment": TINT, "geometry": RELAY}
        loop = "void main() {\nfloat x = 1; while (x > limit) x = fract(x * 1.7) + 1;"
        sources[stage] = "uniform float limit;" + sources[stage].replace("void main() {", loop)
        sources[stage] = sources[stage].replace("= given", "= given * x").replace("= tint", "= tint * x")
        sources[stage] = sources[stage].replace("= own[k]", "= own[k] * x")
        gl.program(**sources)
        gl.scatter(30)
        for limit in (2.0, 0.0, 2.0):
            gl.uniforms(limit=limit)
            gl.clear()
            gl.DrawArrays("TRIANGLES", 0, 30)
            if limit:
                yield gl.read()
            else:
                with pytest.raises(GL.GLError, match=rf"loop at line \d of the {stage} shader"):
                    gl.Finish()

    before, after = on_softcg(scene, threads=2)
    assert before.any()
    assert np.array_equal(before, after)


@pytest.mark.parametrize("kind", ["1D", "2D", "3D", "Cube", "2DRect", "1DArray", "2DArray"])
def test_any_lookup_gives_a_texel_or_the_border(kind):
    def scene(gl):
        target = {"Cube": "CUBE_MAP", "2DRect": "RECTANGLE"}.get(kind, kind.replace("Array", "_ARRAY"))
        target, axes = f"TEXTURE_{target}", 3 if kind == "Cube" else int(kind[0])
        rank, own = axes + ("Array" in kind), "xyz"[:axes]
        place, lod = "xyz"[:rank], "" if kind == "2DRect" else ", floatBitsToInt(v.w) % 3"
        calls = [f"texture(t, v.{place})", f"textureGrad(t, v.{place}, v.wzy.{own}, v.ywx.{own})"]
        calls += [f"texture(t, v.{place}, v.w)", f"textureLod(t, v.{place}, v.w)"] * bool(lod)
        fetch = f"texelFetch(t, ivec4(v).{place}{lod}).g + textureOffset(t, v.{place}, ivec3(-8, 7, 7).{own}).g"
        body = f"color = vec4(({' + '.join(calls)}).r / {len(calls)}, {0 if kind == 'Cube' else fetch}, 0, 0);"
        head = f"uniform sampler{kind} t; uniform sampler2DRect odd; out vec4 color;"
        gl.program(PLANE, f"{head} void main() {{ vec4 v = texelFetch(odd, ivec2(gl_FragCoord.xy)); {body} }}")
        gl.uniforms(odd=1)
        gl.ActiveTexture("TEXTURE1")
        gl.texture("TEXTURE_RECTANGLE")
        gl.image("TEXTURE_RECTANGLE", 0, "RGBA32F", gl.rng.choice(ODD, (30, 38, 4)))
        gl.ActiveTexture("TEXTURE0")
        gl.framebuffer("RGBA32F")
        faces = [gl.TEXTURE_CUBE_MAP_POSITIVE_X + face for face in range(6)] if kind == "Cube" else [target]
        for trial in range(40):
            side, internal = trial % 5, gl.one_of("RGBA8 RGBA16F RGBA32F SRGB8")
            gl.texture(target, mag_filter=gl.one_of("LINEAR NEAREST"), border_color=(1, 1, 1, 1))
            for face in faces:
                gl.image(face, 0, internal, np.ones((side,) * (rank - (kind == "Cube")) + (4,), np.float32))
            if lod:
                gl.GenerateMipmap(target)
                wraps = "REPEAT MIRRORED_REPEAT CLAMP CLAMP_TO_EDGE CLAMP_TO_BORDER"
                gl.parameters(target, **{f"wrap_{axis}": gl.one_of(wraps) for axis in "str"})
                gl.parameters(target, min_filter=gl.one_of("LINEAR NEAREST_MIPMAP_NEAREST LINEAR_MIPMAP_LINEAR"))
                gl.parameters(target, **{gl.one_of("min_lod max_lod lod_bias"): gl.rng.choice(ODD)})
                gl.parameters(target, max_anisotropy=(1, 16, 1e30)[trial % 3])
            gl.switch("TEXTURE_CUBE_MAP_SEAMLESS", trial % 2)
            gl.fill()
            assert np.allclose(gl.read()[..., 0], side > 0, atol=0.01), trial
        yield

    on_softcg(scene)


@pytest.mark.parametrize("samples", [0, 4])
def test_any_vertices_sizes_distances_and_layers_are_drawn_within_the_framebuffer(samples):
    def scene(gl):
        outputs = (
            "gl_PointSize = given.x; for (int k = 0; k < 8; k++) gl_ClipDistance[k] = given[k % 4] - place[k / 2];"
        )
        gl.program("out float gl_ClipDistance[8];" + PASS.replace("}", outputs + "}"), TINT)
        programs = [gl.used]
        gl.program(PASS.replace("tint", "own"), TINT, RELAY.replace("Emit", "gl_Layer = int(own[0].y); Emit"))
        programs.append(gl.used)
        target = "TEXTURE_2D_MULTISAMPLE_ARRAY" if samples else "TEXTURE_2D_ARRAY"
        for trial in range(60):
            name, size = gl.texture(target), [(1, 1), (67, 3), (38, 30)][trial % 3]
            if samples:
                gl.TexImage3DMultisample(target, samples, "RGBA16F", *size, 2, True)
            else:
                gl.TexStorage3D(target, 1, "RGBA32F", *size, 2)
            gl.framebuffer(size=size)
            gl.FramebufferTexture("FRAMEBUFFER", "COLOR_ATTACHMENT0", name, 0)
            gl.Viewport(*[(0, 0, *size), (-9000, -9000, 2**30, 2**30), (0, 0, 0, 0), (-5, -5, 80, 80)][trial % 4])
            for switch in ("DEPTH_CLAMP", "PROGRAM_POINT_SIZE", *(f"CLIP_DISTANCE{k}" for k in range(8))):
                gl.switch(switch, gl.random() < 0.4)
            gl.PolygonMode("FRONT_AND_BACK", gl.one_of("FILL FILL LINE POINT"))
            for index in range(2):
                gl.attribute(index, np.where(gl.random(300, 4) < 0.5, gl.rng.choice(ODD, (300, 4)), gl.random(300, 4)))
            for program, mode in ((0, "POINTS"), (0, "LINE_STRIP"), (0, "TRIANGLE_STRIP"), (1, "TRIANGLES")):
                gl.UseProgram(programs[program])
                gl.DrawArrays(mode, 0, 300)
        yield gl.Finish()

    on_softcg(scene, core=True)


def test_what_lies_beyond_a_buffer_is_zero():
    def scene(gl):
        head = "uniform samplerBuffer b; uniform Block { vec4 more[9]; };"
        sum = "given + texelFetch(b, gl_VertexID) * vec4(1, 1, 1, 0) + more[gl_VertexID]"
        gl.program(head + PASS.replace("= given", f"= {sum}").replace("= place", "= vec4(0, 0, 0, 1)"), TINT)
        gl.texture("TEXTURE_BUFFER")
        gl.EnableVertexAttribArray(1)
        gl.buffer("ELEMENT_ARRAY_BUFFER", np.uint32([0, 1, 5, 2**31 - 1, 2**31, 2**32 - 1]))
        for size in (0, 1, 15, 16, 40):
            name = gl.buffer("ARRAY_BUFFER", np.zeros(size, np.uint8))
            gl.TexBuffer("TEXTURE_BUFFER", "RGBA32F", name)
            gl.BindBufferRange("UNIFORM_BUFFER", 0, name, 32, 4096)
            for count, stride, offset in ((4, 0, 0), (3, 2**31 - 4, 4), (1, 0, 2**40), ("BGRA", 0, 0)):
                gl.error_of("VertexAttribPointer", 1, count, "FLOAT", True, stride, ctypes.c_void_p(offset))
                gl.DrawArraysInstanced("POINTS", 0, 50, 2)
                gl.DrawArrays("POINTS", 2**31 - 5, 20)
                for base in (0, -3, 2**31 - 1, -(2**31)):
                    gl.DrawElementsBaseVertex("POINTS", 99, "UNSIGNED_INT", None, base)
                yield gl.read()[..., :3].any()

    assert not any(on_softcg(scene, core=True))


@pytest.mark.parametrize("loop", ["while (true) {}", "for (;;) {}", "int i = 0; do { i++; } while (i >= x * 0);"])
def test_an_endless_loop_is_an_error_though_it_has_no_result(loop):
    with pytest.raises(GL.GLError, match="the loop at line 4 of the fragment shader did not end"):
        first_row(loop)
