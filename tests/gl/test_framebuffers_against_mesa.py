"""Framebuffer objects, what is done to fragments on their way there, blits and multisampling."""

import numpy as np
import pytest
from two_gls import PASS, PLANE, SIZE, TINT, agree, on_softcg

FACTORS = "ZERO ONE SRC_COLOR ONE_MINUS_DST_COLOR SRC_ALPHA ONE_MINUS_SRC_ALPHA DST_ALPHA CONSTANT_COLOR"
EQUATIONS = "FUNC_ADD FUNC_ADD FUNC_SUBTRACT FUNC_REVERSE_SUBTRACT MIN MAX"
WHOLE = (0, 0, *SIZE)


def triangles(gl, count=4):
    gl.scatter(3 * count)
    gl.DrawArrays("TRIANGLES", 0, 3 * count)


def each_target(gl, count, label):
    for index in range(count):
        gl.ReadBuffer(f"COLOR_ATTACHMENT{index}")
        yield f"{label}, target {index}", gl.read()


def test_completeness():
    def scene(gl):
        def verdict():
            return gl.CheckFramebufferStatus("FRAMEBUFFER"), gl.error_of("Clear", gl.COLOR_BUFFER_BIT)

        color, depth = "COLOR_ATTACHMENT0", "DEPTH_ATTACHMENT"
        for attachments in [
            [],
            [(color, "RGBA8", 0, (0, 4))],
            [(color, "DEPTH_COMPONENT24")],
            [(depth, "RGBA8")],
            [(depth, "DEPTH_COMPONENT32F")],
            [("STENCIL_ATTACHMENT", "DEPTH_COMPONENT16")],
            [("STENCIL_ATTACHMENT", "STENCIL_INDEX8")],
            [(color, "RGBA8", 4), (depth, "DEPTH_COMPONENT24")],
            [(color, "RGBA8", 0, (5, 9)), (depth, "DEPTH_COMPONENT24"), ("COLOR_ATTACHMENT7", "R32UI")],
        ]:
            gl.framebuffer()
            for each in attachments:
                gl.renderbuffer(*each)
            yield attachments, verdict()
        gl.framebuffer()
        name = gl.texture("TEXTURE_2D_ARRAY")
        gl.image("TEXTURE_2D_ARRAY", 0, "RGBA8", gl.random(2, 4, 4, 4))
        for level, layer in ((0, 1), (0, 2), (1, 0)):
            gl.FramebufferTextureLayer("FRAMEBUFFER", color, name, level, layer)
            yield (level, layer), verdict()
        gl.FramebufferTexture("FRAMEBUFFER", color, name, 0)
        gl.renderbuffer(depth, "DEPTH_COMPONENT24")
        yield "partly layered", verdict()
        gl.framebuffer()
        name = gl.texture("TEXTURE_CUBE_MAP")
        gl.image("TEXTURE_CUBE_MAP_POSITIVE_X", 0, "RGBA8", gl.random(4, 4, 4))
        gl.FramebufferTexture2D("FRAMEBUFFER", color, "TEXTURE_CUBE_MAP_NEGATIVE_Z", name, 0)
        yield "a face that was not given", verdict()

    agree(scene)


@pytest.mark.parametrize("formats", ["RGBA8 RGBA16F RG8 RGBA32F", "SRGB8_ALPHA8 R16F RGB8 RGBA16", "RGB32F RG16 R8"])
def test_several_targets_with_their_own_masks_and_blending(formats):
    def scene(gl):
        outputs = "color[0] = tint; color[1] = tint.gbar * 1.5 - 0.2; color[2] = 1 - tint; color[3] = tint * tint;"
        gl.program(PASS, f"in vec4 tint; out vec4 color[4]; void main() {{ {outputs} }}")
        gl.framebuffer(*formats.split())
        count = len(formats.split())
        for trial in range(6):
            gl.switch("FRAMEBUFFER_SRGB", trial % 2)
            gl.ColorMask(True, True, True, True)
            gl.DrawBuffers(count, (gl.COLOR_ATTACHMENT0 + gl.rng.permutation(count)).tolist())
            for index in range(count):
                gl.ClearBufferfv("COLOR", index, gl.random(4))
                gl.ColorMaski(index, *(gl.random(4) < 0.85).tolist())
                gl.ClearBufferfv("COLOR", index, gl.random(4))
                (gl.Enablei if gl.random() < 0.7 else gl.Disablei)("BLEND", index)
            gl.BlendColor(*gl.random(4))
            gl.BlendFuncSeparate(*(gl.one_of(FACTORS) for _ in range(4)))
            gl.BlendEquationSeparate(gl.one_of(EQUATIONS), gl.one_of(EQUATIONS))
            triangles(gl)
            yield from each_target(gl, count, trial)

    agree(scene, within=0.025, but=0.01)


def test_signed_and_float_targets_and_what_is_clamped():
    def scene(gl):
        gl.program(PASS, TINT.replace("= tint", "= tint * 5 - 2"))
        gl.ClearColor(-0.5, 3, 0.25, -2)
        gl.BlendFunc("ONE", "SRC_ALPHA")
        for internal in ("RGBA16_SNORM", "RGBA32F", "R11F_G11F_B10F", "RGBA16"):
            gl.framebuffer(internal)
            for is_blended, read in ((False, "FALSE"), (True, "FALSE"), (False, "TRUE"), (False, "FIXED_ONLY")):
                gl.switch("BLEND", is_blended)
                gl.ClampColor("CLAMP_READ_COLOR", read)
                triangles(gl, 1)
                yield (internal, is_blended, read), np.arcsinh(gl.take())

    agree(scene, within=0.04, but=0.005)


def test_dual_source_blending():
    def scene(gl):
        outputs = "layout(location = 0, index = 0) out vec4 color; layout(location = 0, index = 1) out vec4 other;"
        gl.program(PASS, f"in vec4 tint; {outputs} void main() {{ color = tint; other = tint.abgr * 1.4; }}")
        gl.Enable("BLEND")
        gl.ClearColor(0.2, 0.9, 0.5, 0.7)
        for internal in ("RGBA8", "RGBA16F"):
            gl.framebuffer(internal)
            for factors in (("SRC1_COLOR", "ONE_MINUS_SRC1_ALPHA"), ("SRC1_ALPHA", "ONE_MINUS_SRC1_COLOR")):
                gl.BlendFunc(*factors)
                triangles(gl)
                yield (internal, factors), gl.take()

    agree(scene, within=0.015, but=0.01)


def test_integer_targets_take_masks_and_logic_but_no_blending():
    def scene(gl):
        body = "a = ivec4(ivec2(gl_FragCoord.xy) * -77777, 5, -1); b = uvec4(gl_FragCoord.xyxy) * 4u;"
        gl.program(PLANE, f"layout(location = 0) out ivec4 a; layout(location = 1) out uvec4 b; void main() {{{body}}}")
        gl.framebuffer("RGBA32I", "RG8UI")
        gl.Enable("BLEND")
        gl.BlendFunc("ONE", "ONE")
        gl.LogicOp("XOR")
        for is_logical in (False, True):
            gl.ColorMask(True, True, True, True)
            gl.ClearBufferiv("COLOR", 0, np.int32([-(2**31), 2**31 - 1, 16777217, 4]))
            gl.ClearBufferuiv("COLOR", 1, np.uint32([200, 1, 2, 3]))
            gl.ColorMaski(0, True, False, True, True)
            gl.switch("COLOR_LOGIC_OP", is_logical)
            gl.fill()
            for index, dtype in enumerate(("i4", "u4")):
                gl.ReadBuffer(f"COLOR_ATTACHMENT{index}")
                yield (is_logical, dtype), gl.read("RGBA_INTEGER", dtype)

    agree(scene, within=0)


def test_clears_of_depth_and_stencil_and_stencils_with_two_sides():
    def scene(gl):
        operations = "KEEP ZERO REPLACE INCR DECR INVERT INCR_WRAP DECR_WRAP"
        gl.program(PASS, TINT)
        gl.framebuffer("RGBA8", depth=True)
        gl.Enable("DEPTH_TEST")
        gl.Enable("STENCIL_TEST")
        gl.Scissor(3, 5, 22, 17)
        for trial in range(5):
            gl.ClearBufferfi("DEPTH_STENCIL", 0, 0.75, 3 + trial)
            gl.Enable("SCISSOR_TEST")
            gl.ClearBufferfv("DEPTH", 0, np.float32([0.4]))
            gl.ClearBufferiv("STENCIL", 0, np.int32([0x1F2]))
            gl.Disable("SCISSOR_TEST")
            for side in ("FRONT", "BACK"):
                gl.StencilFuncSeparate(side, gl.one_of("ALWAYS LESS GEQUAL NOTEQUAL"), int(gl.rng.integers(8)), 0x3F)
                gl.StencilOpSeparate(side, *(gl.one_of(operations) for _ in range(3)))
                gl.StencilMaskSeparate(side, int(gl.rng.integers(256)) | 0x11)
            triangles(gl, 8)
            yield trial, np.dstack([gl.read(), gl.read("DEPTH_COMPONENT"), gl.read("STENCIL_INDEX", "u1")])

    agree(scene, but=0.01)


@pytest.mark.parametrize("target", ["TEXTURE_2D_ARRAY", "TEXTURE_3D", "TEXTURE_CUBE_MAP"])
def test_layers_one_by_one_and_all_at_once(target):
    def scene(gl):
        faces = [gl.TEXTURE_CUBE_MAP_POSITIVE_X + face for face in range(6)] if "CUBE" in target else [target]
        shape = (6,) * (len(faces) == 1) + (10, 10, 4)
        name = gl.texture(target)
        getattr(gl, f"TexStorage{len(shape) - 1}D")(
            target, 2, "RGBA8", 20, 20, *[6 << ("3D" in target)] * (len(faces) == 1)
        )
        gl.framebuffer(size=(10, 10))
        gl.FramebufferTexture("FRAMEBUFFER", "COLOR_ATTACHMENT0", name, 1)
        if "3D" not in target:
            depths = gl.texture(target)
            getattr(gl, f"TexStorage{len(shape) - 1}D")(target, 1, "DEPTH_COMPONENT24", *shape[-2::-1])
            gl.FramebufferTexture("FRAMEBUFFER", "DEPTH_ATTACHMENT", depths, 0)
            gl.BindTexture(target, name)
        gl.Enable("DEPTH_TEST")
        gl.ClearColor(0.2, 0.4, 0.6, 0.8)
        gl.clear()
        geometry = """layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; in vec4 own[]; out vec4 tint;
        void main() { for (int k = 0; k < 3; k++) {
            gl_Layer = gl_PrimitiveIDIn % 6; gl_Position = gl_in[k].gl_Position; tint = own[k]; EmitVertex(); } }"""
        gl.program(PASS.replace("tint", "own"), TINT, geometry)
        triangles(gl, 24)
        yield "at once", [gl.texels(face, 1, shape) for face in faces]
        gl.framebuffer(size=(10, 10))
        for layer in (4, 1):
            if "CUBE" in target:
                gl.FramebufferTexture2D("FRAMEBUFFER", "COLOR_ATTACHMENT0", faces[layer], name, 1)
            else:
                gl.FramebufferTextureLayer("FRAMEBUFFER", "COLOR_ATTACHMENT0", name, 1, layer)
            gl.clear()
            triangles(gl, 1)
        yield "one by one", [gl.texels(face, 1, shape) for face in faces]

    agree(scene, but=0.005)


@pytest.mark.parametrize(
    "formats", ["RGBA8 RGBA8", "RGBA16F RGB8", "RG8 RGBA32F", "SRGB8_ALPHA8 RGBA16", "RGB8 SRGB8_ALPHA8"]
)
def test_blits_that_scale_and_flip(formats):
    def scene(gl):
        gl.program(PASS, TINT)
        source = gl.framebuffer(formats.split()[0], depth=True)
        gl.Enable("DEPTH_TEST")
        gl.Enable("STENCIL_TEST")
        gl.StencilOp("KEEP", "INCR", "INCR")
        triangles(gl, 12)
        target = gl.framebuffer(formats.split()[1], depth=True)
        gl.Scissor(5, 3, 25, 20)
        boxes = [
            (*WHOLE, *WHOLE),
            (2, 3, 13, 12, 35, 1, 2, 28),
            (1, 28, 34, 1, 4, 4, 15, 13),
            (-5, -3, 20, 20, 9, 9, 34, 32),
        ]
        for index, box in enumerate([*boxes, (4, 4, 20, 20, -9, -9, 39, 39), (5, 5, 5, 9, *WHOLE)]):
            for filter, mask in (("NEAREST", 0x4500), ("LINEAR", 0x4000)):
                gl.switch("FRAMEBUFFER_SRGB", index % 2)
                gl.switch("SCISSOR_TEST", index in (0, 2))
                gl.BindFramebuffer("READ_FRAMEBUFFER", source)
                gl.BlitFramebuffer(*box, mask, filter)
                gl.BindFramebuffer("READ_FRAMEBUFFER", target)
                gl.Disable("SCISSOR_TEST")
                yield (box, filter), np.dstack([gl.read("DEPTH_COMPONENT"), gl.read("STENCIL_INDEX", "u1"), gl.take()])

    agree(scene, within=0.015, but=0.005)


def test_blits_that_are_refused_or_have_nothing_to_copy():
    def scene(gl):
        buffers = {"bytes": gl.framebuffer("RGBA8", depth=True), "signed": gl.framebuffer("R8I")}
        buffers |= {"unsigned": gl.framebuffer("R8UI"), "sampled": gl.framebuffer("RGBA8", samples=4)}
        buffers["depths"] = gl.framebuffer(depth=True)
        gl.DrawBuffer("NONE")
        for source in buffers:
            for target in buffers:
                gl.BindFramebuffer("READ_FRAMEBUFFER", buffers[source])
                gl.BindFramebuffer("DRAW_FRAMEBUFFER", buffers[target])
                ways = [(WHOLE, 0x4100, "NEAREST"), (WHOLE, 0x4000, "LINEAR"), (WHOLE, 0x100, "LINEAR")]
                ways.append(((0, 0, 9, 9), 0x4000, "NEAREST"))
                yield (source, target), [gl.error_of("BlitFramebuffer", *WHOLE, *box, *rest) for box, *rest in ways]

    agree(scene)


def test_what_is_attached_may_be_redefined_or_deleted_while_draws_wait():
    def scene(gl):
        gl.program(PASS, TINT)
        first, name = gl.framebuffer(), gl.texture()
        gl.image("TEXTURE_2D", 0, "RGBA8", gl.random(*SIZE[::-1], 4))
        gl.FramebufferTexture2D("FRAMEBUFFER", "COLOR_ATTACHMENT0", "TEXTURE_2D", name, 0)
        triangles(gl)
        gl.TexSubImage2D("TEXTURE_2D", 0, 9, 9, 12, 12, "RGBA", "FLOAT", gl.random(12, 12, 4))
        triangles(gl, 1)
        gl.GenerateMipmap("TEXTURE_2D")
        yield "in part", gl.read()
        yield "shrunk", gl.texels("TEXTURE_2D", 1, (15, 19, 4))
        triangles(gl)
        gl.image("TEXTURE_2D", 0, "RGBA16F", gl.random(70, 90, 4))
        gl.Viewport(0, 0, 90, 70)
        triangles(gl)
        yield "larger", gl.texels("TEXTURE_2D", 0, (70, 90, 4))
        triangles(gl)
        gl.framebuffer("RGBA8")
        gl.DeleteTextures([name])
        gl.BindFramebuffer("FRAMEBUFFER", first)
        triangles(gl)
        yield "deleted, but still attached", gl.read()
        depths = gl.renderbuffer("DEPTH_ATTACHMENT", "DEPTH_COMPONENT24")
        gl.Enable("DEPTH_TEST")
        gl.clear()
        triangles(gl)
        gl.DeleteRenderbuffers(1, [depths])
        triangles(gl)
        yield "without its depths", gl.read()
        triangles(gl)
        gl.DeleteFramebuffers(1, [first])
        gl.clear()
        triangles(gl)
        yield "the window again", gl.read()

    agree(scene, but=0.01)


def test_pixel_rectangles_of_depth_and_stencil():
    def scene(gl):
        gl.framebuffer("RGBA8", depth=True)
        gl.WindowPos2i(3, 4)
        gl.Enable("DEPTH_TEST")
        gl.rawDrawPixels(9, 7, "DEPTH_STENCIL", "UNSIGNED_INT_24_8", gl.rng.integers(0, 2**32, (7, 9), np.uint32))
        yield "drawn", np.dstack([gl.read("DEPTH_COMPONENT"), gl.read("STENCIL_INDEX", "u1")])
        gl.texture()
        gl.CopyTexImage2D("TEXTURE_2D", 0, "DEPTH_COMPONENT24", 2, 2, 8, 8, 0)
        yield "copied", gl.texels("TEXTURE_2D", 0, (8, 8, 1), "DEPTH_COMPONENT")

    agree(scene, within=1e-6, core=False)


# Multisampling


def resolved(gl, sampled, internal):
    gl.framebuffer(internal)
    gl.BindFramebuffer("READ_FRAMEBUFFER", sampled)
    gl.BlitFramebuffer(*WHOLE, *WHOLE, gl.COLOR_BUFFER_BIT, "NEAREST")
    gl.BindFramebuffer("READ_FRAMEBUFFER", gl.GetIntegerv("DRAW_FRAMEBUFFER_BINDING"))
    colors = gl.read()
    gl.BindFramebuffer("FRAMEBUFFER", sampled)
    gl.clear()
    return colors


@pytest.mark.parametrize("internal", ["RGBA8", "RGBA16F", "SRGB8_ALPHA8"])
def test_multisampled_primitives(internal):
    def scene(gl):
        gl.program(PASS, TINT)
        sampled = gl.framebuffer(internal, depth=True, samples=4)
        gl.Enable("DEPTH_TEST")
        gl.Enable("FRAMEBUFFER_SRGB")
        gl.PointSize(3.4)
        gl.BlendFunc("SRC_ALPHA", "ONE_MINUS_SRC_ALPHA")
        for mode, switch in [
            ("TRIANGLES", "BLEND"),
            ("TRIANGLES", "MULTISAMPLE"),
            ("LINES", "BLEND"),
            ("POINTS", "BLEND"),
        ]:
            for is_on in (False, True):
                gl.switch(switch, is_on)
                gl.scatter(12, 0.9)
                gl.DrawArrays(mode, 0, 12)
                yield (mode, switch, is_on), resolved(gl, sampled, internal)

    agree(scene, within=0.03, but=0.02)


def test_each_sample_has_its_place_its_mask_and_its_copy():
    def scene(gl):
        target, names, buffers = "TEXTURE_2D_MULTISAMPLE", [], []
        for _ in range(2):
            buffers.append(gl.framebuffer())
            names.append(gl.texture(target))
            gl.TexImage2DMultisample(target, 4, "RGBA8", *SIZE, True)
            gl.FramebufferTexture2D("FRAMEBUFFER", "COLOR_ATTACHMENT0", target, names[-1], 0)
            gl.clear()
        gl.program(PASS, TINT)
        triangles(gl)
        gl.Enable("SAMPLE_MASK")
        gl.SampleMaski(0, 0b0110)
        triangles(gl)
        gl.Disable("SAMPLE_MASK")
        gl.BindFramebuffer("DRAW_FRAMEBUFFER", buffers[0])
        gl.BlitFramebuffer(*WHOLE, *WHOLE, gl.COLOR_BUFFER_BIT, "NEAREST")
        gl.framebuffer("RGBA8")
        head = "uniform sampler2DMS t; uniform int which; in vec2 p; out vec4 color;"
        gl.program(PLANE, head + "void main() { color = texelFetch(t, ivec2(p * textureSize(t)), which); }")
        for index, name in enumerate(names):
            gl.BindTexture(target, name)
            for sample in range(4):
                gl.uniforms(which=sample)
                gl.fill()
                yield (index, sample), gl.read()

    agree(scene, but=0.01)


def test_multisampled_layers_of_depth_are_fetched_and_resolved():
    def scene(gl):
        name, sampled = gl.texture(target := "TEXTURE_2D_MULTISAMPLE_ARRAY"), gl.framebuffer()
        gl.TexImage3DMultisample(target, 4, "DEPTH24_STENCIL8", *SIZE, 3, True)
        gl.program(PASS, TINT)
        gl.Enable("DEPTH_TEST")
        for layer in range(3):
            gl.FramebufferTextureLayer("FRAMEBUFFER", "DEPTH_STENCIL_ATTACHMENT", name, 0, layer)
            gl.clear()
            triangles(gl)
        plain = gl.framebuffer("RGBA32F", depth=True)
        gl.BindFramebuffer("READ_FRAMEBUFFER", sampled)
        gl.BlitFramebuffer(*WHOLE, *WHOLE, gl.DEPTH_BUFFER_BIT, "NEAREST")
        gl.BindFramebuffer("READ_FRAMEBUFFER", plain)
        yield "resolved", gl.read("DEPTH_COMPONENT")
        gl.Disable("DEPTH_TEST")
        body = "for (int k = 0; k < 4; k++) color[k] = texelFetch(t, ivec3(gl_FragCoord.xy, k % 3), k).r;"
        gl.program(PLANE, f"uniform sampler2DMSArray t; out vec4 color; void main() {{ {body} }}")
        gl.fill()
        yield "fetched", gl.read()

    agree(scene, within=0.002, but=0.01)


def test_a_multisampled_window_turns_alpha_and_values_into_coverage():
    def scene(gl):
        gl.program(PLANE, "uniform float alpha; out vec4 color; void main() { color = vec4(1, 1, 1, alpha); }")
        gl.Enable("SAMPLE_ALPHA_TO_COVERAGE")
        for alpha in (0.0, 0.25, 0.5, 1.0):
            gl.uniforms(alpha=alpha)
            gl.fill()
            yield gl.take()[..., 0].mean()
        gl.Enable("SAMPLE_COVERAGE")
        for is_inverted in (False, True):
            gl.SampleCoverage(0.25, is_inverted)
            gl.fill()
            yield gl.read()[..., 0].mean()

    assert on_softcg(scene, samples=4) == pytest.approx([0, 0.25, 0.5, 1, 0.25, 1], abs=0.003)


def test_a_centroid_lies_inside_its_triangle():
    def scene(gl, qualifier):
        body = "void main() { color = vec4(any(lessThan(tint.xyz, vec3(-0.002))), 1, 0, 1); }"
        gl.program(
            PASS.replace("out", f"{qualifier} out").replace(f"lay{qualifier} ", "lay"),
            f"{qualifier} in vec4 tint; out vec4 color; {body}",
        )
        gl.scatter(30)
        gl.attribute(1, np.tile(np.eye(3), (10, 1)))
        gl.DrawArrays("TRIANGLES", 0, 30)
        yield gl.read()[..., 0].any()

    assert [on_softcg(scene, each, samples=4) for each in ("smooth", "centroid")] == [[True], [False]]
