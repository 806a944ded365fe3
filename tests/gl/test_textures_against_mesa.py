"""Lookups in every kind of texture, and every internal format on its ways in and out."""

import ctypes

import numpy as np
import pytest
from two_gls import PLANE, SIZE, TINT, TYPES, agree, on_softcg

# For each sampler: its target, the shape of its first level, the axes that shrink, and those of a coordinate.
KINDS = {
    "1D": ("TEXTURE_1D", (16,), 1, 1),
    "2D": ("TEXTURE_2D", (12, 16), 2, 2),
    "3D": ("TEXTURE_3D", (4, 8, 16), 3, 3),
    "Cube": ("TEXTURE_CUBE_MAP", (8, 8), 2, 3),
    "2DRect": ("TEXTURE_RECTANGLE", (5, 7), 0, 2),
    "1DArray": ("TEXTURE_1D_ARRAY", (3, 16), 1, 1),
    "2DArray": ("TEXTURE_2D_ARRAY", (3, 8, 16), 2, 2),
}
FILTERS = [f"{a}_MIPMAP_{b}" for b in ("LINEAR", "NEAREST") for a in ("LINEAR", "NEAREST")] + ["LINEAR", "NEAREST"]
WRAPS = "REPEAT MIRRORED_REPEAT CLAMP_TO_EDGE CLAMP_TO_BORDER"
PLACE = "vec3 c = (vec3(p, p.x * 0.6 + p.y * 0.3) - vec3(0.37, 0.41, 0.33)) * scale;"


def faces_of(gl, target):
    return [gl.TEXTURE_CUBE_MAP_POSITIVE_X + face for face in range(6)] if "CUBE" in target else [target]


def level_shapes(kind):
    _, shape, axes, _ = KINDS[kind]
    count = max(shape[-axes:]).bit_length() if axes else 1
    return [(*shape[: len(shape) - axes], *(max(n >> k, 1) for n in shape[len(shape) - axes :])) for k in range(count)]


def random_texture(gl, kind, internal="RGBA8", format="RGBA"):
    gl.texture(target := KINDS[kind][0])
    for level, shape in enumerate(level_shapes(kind)):
        for face in faces_of(gl, target):
            gl.image(face, level, internal, gl.random(*shape, 4 if format == "RGBA" else 1), format)
    return target


def lookups_of(kind, is_shadow=False):
    axes, is_array, has_levels = KINDS[kind][3], "Array" in kind, kind != "2DRect"
    plain = "c." + "xyz"[:axes] + " * 6" * (not has_levels)
    parts = [plain, *["p.y * 5 - 1.1"] * is_array, *["0"] * (is_shadow and kind == "1D"), *["p.x"] * is_shadow]
    size = axes + len(parts) - 1
    place, offset = f"vec{size}({', '.join(parts)})".replace("vec1", "float"), f"ivec3(2, -3, 1).{'xyz'[:axes]}"
    steps = ", ".join(f"{step}.{'xyz'[:axes]}" for step in ("vec3(0.17, 0, 0)", "vec3(0, 0.05, 0.02)"))
    calls = [f"texture(t, {place})"]
    if has_levels and size < 4:
        calls += [f"texture(t, {place}, 1.0)", f"textureLod(t, {place}, p.x * 6.1 - 1.03)"]
    if kind != "Cube":
        calls += [f"textureGrad(t, {place}, {steps})", f"textureGradOffset(t, {place}, {steps}, {offset})"]
        calls += [f"textureOffset(t, {place}, {offset})"] * (size < 4)
        calls += [f"textureProj(t, vec{size + 1}({place}, 1) * 1.7)"] * (not is_array)
    return [f"vec4({call})" for call in calls]


def choosing(gl, sampler, calls):
    cases = "".join(f"if (which == {index}) color = {call};" for index, call in enumerate(calls))
    head = f"uniform {sampler} t; uniform int which; uniform float scale; in vec2 p; out vec4 color;"
    gl.program(PLANE, f"{head} void main() {{ {PLACE} color = vec4(0); {cases} }}")


def each_lookup(gl, calls, label):
    for index, call in enumerate(calls):
        gl.uniforms(which=index)
        gl.fill()
        yield f"{label} {call}", gl.read()


@pytest.mark.parametrize("kind", KINDS)
def test_filters_and_wraps(kind):
    def scene(gl):
        gl.framebuffer("RGBA32F")
        choosing(gl, f"sampler{kind}", calls := lookups_of(kind))
        for index, filter in enumerate(FILTERS[4 if kind == "2DRect" else 0 :]):
            target = random_texture(gl, kind, ("RGBA8", "RGBA16F", "RGBA32F", "SRGB8_ALPHA8")[index % 4])
            wraps = {"2DRect": "CLAMP_TO_EDGE CLAMP_TO_BORDER", "Cube": "CLAMP_TO_EDGE"}.get(kind, WRAPS)
            settings = {f"wrap_{axis}": gl.one_of(wraps) for axis in "str"}
            settings |= {"min_filter": filter, "mag_filter": gl.one_of("LINEAR NEAREST")}
            if kind == "2DRect":  # Mesa scales its texels by its size too, and so takes the wrong filter
                settings["mag_filter"] = filter
            gl.parameters(target, **settings, border_color=gl.random(4))
            gl.switch("TEXTURE_CUBE_MAP_SEAMLESS", index in (0, 3))
            gl.uniforms(scale=(4.71, 1.63)[index % 2])
            yield from each_lookup(gl, calls, list(settings.values()))

    # Past a cube's corner, Mesa takes the mean of three texels and softcg one of them. That shows in the last level.
    agree(scene, within=0.05, but=0.1 if kind == "Cube" else 0.02)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "3D"])
def test_shadow_lookups(kind):
    def scene(gl):
        gl.framebuffer("RGBA32F")
        choosing(gl, f"sampler{kind}Shadow", calls := lookups_of(kind, is_shadow=True))
        target = random_texture(gl, kind, "DEPTH_COMPONENT24", "DEPTH_COMPONENT")
        gl.uniforms(scale=1.63)
        gl.parameters(target, compare_mode="COMPARE_REF_TO_TEXTURE", border_color=(0.5, 0, 0, 0))
        for filter, function, wrap in (("LINEAR", "LEQUAL", "EDGE"), ("NEAREST", "GREATER", "BORDER")):
            gl.parameters(target, min_filter=filter, mag_filter=filter, compare_func=function)
            gl.parameters(target, wrap_s=f"CLAMP_TO_{wrap}", wrap_t=f"CLAMP_TO_{wrap}")
            yield from each_lookup(gl, calls, filter)

    agree(scene, within=0.02, but=0.01)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "Cube"])
def test_fetches_and_sizes_count_from_the_base_level(kind):
    def scene(gl):
        size, lod = len(KINDS[kind][1]), "" if kind == "2DRect" else ", int(p.y * 2)"
        place, offset = f"ivec3(p * 2, p.x > 0.7).{'xyz'[:size]}", f"ivec3(1, 0, 0).{'xyz'[: KINDS[kind][3]]}"
        place = place.replace("p.x > 0.7", "0") if kind == "3D" else place
        calls = [f"texelFetch(t, {place}{lod})", f"texelFetchOffset(t, {place}{lod}, {offset})"]
        calls.append(f"vec4(textureSize(t{lod and ', which - 1'}){', 0' * (4 - size)})")
        gl.framebuffer("RGBA32F")
        choosing(gl, f"sampler{kind}", calls)
        target = random_texture(gl, kind)
        for base in range(2 if lod else 1):
            gl.parameters(target, base_level=base)
            yield from each_lookup(gl, calls, base)

    agree(scene)


@pytest.mark.parametrize("internal", ["RGBA8", "SRGB8_ALPHA8", "RGBA16F", "RGBA32F", "DEPTH_COMPONENT24"])
def test_passes_that_take_a_texel_for_each_pixel(internal):
    def scene(gl):
        gl.framebuffer("RGBA32F")
        choosing(gl, "sampler2D", calls := ["texture(t, (gl_FragCoord.xy + scale) / vec2(38, 30))"])
        gl.texture(wrap_t="CLAMP_TO_EDGE")
        format, channels = ("DEPTH_COMPONENT", 1) if "DEPTH" in internal else ("RGBA", 4)
        gl.image("TEXTURE_2D", 0, internal, gl.random(30, 38, channels), format)
        for filter in ("LINEAR", "NEAREST"):
            gl.parameters("TEXTURE_2D", min_filter=filter, mag_filter=filter)
            for shift in (0.0, 1.0, -2.0, 0.25, -1.375):
                gl.uniforms(scale=shift)
                yield from each_lookup(gl, calls, (filter, shift))

    agree(scene, within=0.012)


def test_cubes_across_their_seams():
    def scene(gl):
        gl.framebuffer("RGBA32F")
        around = "vec3(sin(p.x * 6.3), (p.y - 0.5) * 3, cos(p.x * 6.3))"
        calls = [f"textureLod(t, {around}, p.x * 2)", f"textureGrad(t, {around}, vec3(0), vec3(0))"]
        choosing(gl, "samplerCube", calls)
        target = random_texture(gl, "Cube")
        for is_seamless, wrap in ((True, "REPEAT"), (False, "CLAMP_TO_EDGE"), (True, "CLAMP_TO_BORDER")):
            gl.switch("TEXTURE_CUBE_MAP_SEAMLESS", is_seamless)
            for filter in ("LINEAR_MIPMAP_LINEAR", "LINEAR", "NEAREST"):
                gl.parameters(target, min_filter=filter, wrap_s=wrap, wrap_t=wrap)
                yield from each_lookup(gl, calls, (is_seamless, wrap, filter))

    agree(scene, within=0.05, but=0.015)


def test_parameters_and_sampler_objects():
    def scene(gl):
        gl.framebuffer("RGBA32F")
        choosing(gl, "sampler2D", calls := lookups_of("2D")[:3])
        gl.uniforms(scale=4.71)
        for settings in [
            {"base_level": 1},
            {"base_level": 1, "max_level": 2},
            {"base_level": 3, "max_level": 2},
            {"base_level": 9},
            {"min_lod": 1.5, "max_lod": 2.25},
            {"max_lod": -1, "mag_filter": "NEAREST"},
            {"lod_bias": -0.75},
            {"swizzle_r": "ALPHA", "swizzle_g": "ONE", "swizzle_b": "RED", "swizzle_a": "ZERO"},
        ]:
            gl.parameters(random_texture(gl, "2D"), min_filter="LINEAR_MIPMAP_LINEAR", **settings)
            yield from each_lookup(gl, calls, settings)
        for internal in ("R8", "RG16F", "RGB8_SNORM"):
            target = random_texture(gl, "2D", internal)
            gl.parameters(target, min_filter="LINEAR", wrap_s="CLAMP_TO_BORDER", border_color=(-0.5, 2, 0.25, 0.5))
            yield from each_lookup(gl, calls[:1], f"the border of {internal}")
        gl.BindSampler(0, sampler := int(np.ravel(gl.GenSamplers(1))[0]))
        for name, value in (("MAG_FILTER", "NEAREST"), ("WRAP_T", "MIRRORED_REPEAT"), ("MIN_FILTER", "NEAREST")):
            gl.SamplerParameteri(sampler, f"TEXTURE_{name}", value)
            yield from each_lookup(gl, calls, name)
        gl.DeleteSamplers(1, [sampler])
        yield from each_lookup(gl, calls, "deleted")

    agree(scene, within=0.05, but=0.02)


def test_the_nearest_texel_starts_at_its_edge_whatever_the_other_filter_is():
    def scene(gl):
        gl.framebuffer("RGBA32F")
        choosing(gl, "sampler2D", calls := ["textureLod(t, floor(p * 8 - 2) / 4, 1.0)"])
        gl.texture(min_filter="NEAREST", mag_filter="LINEAR")
        gl.image("TEXTURE_2D", 0, "RGBA8", texels := gl.random(4, 4, 4))
        x, y = (np.floor((np.arange(side) + 0.5) / side * 8 - 2).astype(int) for side in SIZE)
        for wrap, mode in (("REPEAT", "wrap"), ("CLAMP", "clip"), ("CLAMP_TO_EDGE", "clip")):
            gl.parameters("TEXTURE_2D", wrap_s=wrap, wrap_t=wrap)
            [(_, found)] = each_lookup(gl, calls, wrap)
            yield np.abs(found - texels.take(y, 0, mode=mode).take(x, 1, mode=mode)).max()

    assert max(on_softcg(scene)) < 0.003


def test_anisotropy_keeps_stripes_that_run_along_the_footprint():
    def scene(gl):
        choosing(gl, "sampler2D", ["texture(t, gl_FragCoord.xy / vec2(32, 4))"])
        gl.texture(min_filter="LINEAR_MIPMAP_LINEAR")
        gl.image("TEXTURE_2D", 0, "RGBA8", np.tile(np.float32([[0], [1]]), (32, 16, 4)))
        gl.GenerateMipmap("TEXTURE_2D")
        for most in (1, 8):
            gl.parameters("TEXTURE_2D", max_anisotropy=most)
            gl.fill()
            yield gl.read()[..., 0]

    blurred, sharp = on_softcg(scene)
    assert np.allclose(blurred, 0.5, atol=0.01)
    assert np.allclose(sharp, np.arange(SIZE[0]) % 2, atol=0.02)


def test_lookups_in_a_vertex_shader():
    def scene(gl):
        gl.program(
            """uniform sampler2D flat_one; uniform sampler3D volume; uniform samplerCube cube; out vec4 tint;
            void main() {
                vec2 p = (vec2(gl_VertexID % 38, gl_VertexID / 38) + 0.5) / vec2(38, 30);
                gl_Position = vec4(p * 2 - 1, 0, 1);
                tint = vec4(texture(flat_one, p).r, textureLod(flat_one, p, p.x * 4).g,
                            textureLod(volume, p.xyx, 1.5).b, texture(cube, vec3(p - vec2(0.5, 0.4871), 0.2137)).a);
            }""",
            TINT,
        )
        for unit, kind in enumerate(("2D", "3D", "Cube")):
            gl.ActiveTexture(gl.TEXTURE0 + 5 * unit)
            wraps = dict.fromkeys(("wrap_s", "wrap_t"), "CLAMP_TO_EDGE")
            gl.parameters(random_texture(gl, kind), min_filter="LINEAR_MIPMAP_LINEAR", **wraps)
        gl.uniforms(volume=5, cube=10)
        gl.DrawArrays("POINTS", 0, 38 * 30)
        yield "points", gl.read()

    agree(scene, within=0.02)


@pytest.mark.parametrize("kind", ["1D", "3D", "Cube", "2DRect"])
def test_fixed_function(kind):
    def scene(gl):
        gl.Enable(target := random_texture(gl, kind))
        gl.parameters(target, **dict.fromkeys(("wrap_s", "wrap_t"), "CLAMP_TO_EDGE"))
        for filter in FILTERS[4:] if kind == "2DRect" else FILTERS[::4]:
            gl.parameters(target, min_filter=filter)
            gl.Begin("TRIANGLES")
            for x, y in ((-1, -1), (3, -1), (-1, 3)):
                gl.TexCoord4f(x * 2.1 + 0.3, y * (90 if kind == "1D" else 1.7), 0.9 + x * 0.2, 1.3)
                gl.Vertex2f(x, y)
            gl.End()
            yield filter, gl.read()

    agree(scene, within=0.05, but=0.05 if kind == "Cube" else 0, core=False)


def test_buffer_textures():
    def scene(gl):
        gl.framebuffer("RGBA32F")
        for prefix, formats in {
            "": {"R8": "u1", "RG16": "u2", "RGBA16F": "f2", "RGB32F": "f4", "LUMINANCE8_ALPHA8": "u1", "ALPHA8": "u1"},
            "i": {"R8I": "i1", "RGBA32I": "i4"},
            "u": {"RG16UI": "u2"},
        }.items():
            calls = ["vec4(texelFetch(t, int(p.x * 19.7)))", "vec4(textureSize(t))"]
            choosing(gl, f"{prefix}samplerBuffer", calls)
            for internal, dtype in formats.items():
                gl.texture("TEXTURE_BUFFER")
                data = gl.rng.integers(-100, 100, (2, 96)).astype(dtype)
                gl.TexBuffer("TEXTURE_BUFFER", internal, gl.buffer("TEXTURE_BUFFER", data[0]))
                yield from each_lookup(gl, calls, internal)
                gl.BufferSubData("TEXTURE_BUFFER", 0, data[1].nbytes, data[1].view(np.uint8))
                yield from each_lookup(gl, calls[:1], f"{internal} changed")

    agree(scene, core=False)


def test_integer_textures():
    def scene(gl):
        for prefix, suffix, dtype in (("i", "I", "i4"), ("u", "UI", "u4")):
            head = f"uniform {prefix}sampler2D t; in vec2 p; out {prefix}vec4 color;"
            gl.program(PLANE, head + "void main() { color = textureLod(t, p * 1.43 - 0.2, p.y * 1.1); }")
            gl.framebuffer(f"RGBA32{suffix}")
            for internal in ("R8", "RG16", "RGB32", "RGBA32"):
                gl.texture(min_filter="NEAREST_MIPMAP_NEAREST", mag_filter="NEAREST", wrap_s="CLAMP_TO_BORDER")
                getattr(gl, f"TexParameterI{suffix.lower()}v")(
                    "TEXTURE_2D", "TEXTURE_BORDER_COLOR", np.array([7, 100, 3, 9], dtype)
                )
                for level in range(2):
                    values = gl.rng.integers(0, 2**32, (2 - level, 2 - level, 4)).astype(dtype)
                    values >>= gl.rng.integers(0, 32, values.shape).astype(dtype)
                    gl.image("TEXTURE_2D", level, internal + suffix, values, "RGBA_INTEGER")
                gl.fill()
                yield internal + suffix, gl.read("RGBA_INTEGER", dtype)
                for narrow in ("i1", "u2"):
                    yield (
                        f"{internal}{suffix} as {narrow}",
                        gl.texels("TEXTURE_2D", 0, (2, 2, 4), "RGBA_INTEGER", narrow),
                    )

    agree(scene, within=0)


# Formats

COLORS = """R8 RG8 RGB8 RGBA8 R16 RG16 RGBA16 R16F RG16F RGB16F RGBA16F R32F RG32F RGB32F RGBA32F R8_SNORM RGBA8_SNORM
RG16_SNORM SRGB8 SRGB8_ALPHA8 RGB10 R11F_G11F_B10F RGB9_E5 ALPHA16 LUMINANCE16 LUMINANCE8_ALPHA8 INTENSITY8"""


def test_internal_formats_on_every_way_in_and_out():
    def scene(gl):
        choosing(gl, "sampler2D", calls := ["texture(t, p + 0.003)"])
        for internal in COLORS.split():
            gl.texture(min_filter="NEAREST", mag_filter="NEAREST")
            gl.framebuffer("RGBA32F")
            gl.image("TEXTURE_2D", 0, internal, gl.random(4, 8, 4, low=-1.2, high=1.2))
            for x, (dtype, type) in enumerate(item for item in TYPES.items() if item[0] != "f8"):
                values = (gl.random(2, 1, 3) * (1 if "f" in dtype else np.iinfo(dtype).max)).astype(dtype)
                gl.rawTexSubImage2D("TEXTURE_2D", 0, x, 1, 1, 2, "BGR", type, values)
            yield internal, gl.texels("TEXTURE_2D", 0, (4, 8, 4))
            yield f"{internal} as shorts", gl.texels("TEXTURE_2D", 0, (4, 8, 2), "RG", "i2") / 2**15
            yield from each_lookup(gl, calls, internal)
            if internal != "RGB9_E5":
                gl.CopyTexSubImage2D("TEXTURE_2D", 0, 1, 1, 12, 6, 5, 3)
                yield f"{internal} copied", gl.texels("TEXTURE_2D", 0, (4, 8, 4))
            gl.GenerateMipmap("TEXTURE_2D")
            yield f"{internal} shrunk", gl.texels("TEXTURE_2D", 1, (2, 4, 4))

    agree(scene, within=0.035, core=False)


@pytest.mark.parametrize(
    ("internal", "format", "type", "words"),
    [
        ("RGBA16", "BGRA", "UNSIGNED_INT_2_10_10_10_REV", 1),
        ("RGB10_A2UI", "RGBA_INTEGER", "UNSIGNED_INT_2_10_10_10_REV", 1),
        ("R11F_G11F_B10F", "RGB", "UNSIGNED_INT_10F_11F_11F_REV", 1),
        ("RGB9_E5", "RGB", "UNSIGNED_INT_5_9_9_9_REV", 1),
        ("DEPTH24_STENCIL8", "DEPTH_STENCIL", "UNSIGNED_INT_24_8", 1),
        ("DEPTH32F_STENCIL8", "DEPTH_STENCIL", "FLOAT_32_UNSIGNED_INT_24_8_REV", 2),
    ],
)
def test_packed_types_through_pixel_buffers(internal, format, type, words):
    def scene(gl):
        data = gl.rng.integers(0, 2**32, (13, words)).astype(np.uint32)
        if words == 2:
            data[:, 0], data[:, 1] = (
                (gl.rng.integers(0, 3, 13) / np.float32(2)).astype("f4").view("u4"),
                data[:, 1] & 255,
            )
        elif format == "RGB":  # neither denormal nor infinite, and with no two ways to write a value
            data = data & 0xBFDFFBFF | 0x28020140
        gl.texture()
        gl.buffer("PIXEL_UNPACK_BUFFER", data)
        gl.rawTexImage2D("TEXTURE_2D", 0, internal, 4, 3, 0, format, type, ctypes.c_void_p(4 * words))
        plain = "DEPTH_COMPONENT" if "DEPTH" in format else format
        shape = 3, 4, {"DEPTH_COMPONENT": 1, "RGB": 3}.get(plain, 4)
        yield "values", gl.texels("TEXTURE_2D", 0, shape, plain, "u4" if "INTEGER" in format else "f4")
        gl.buffer("PIXEL_PACK_BUFFER", np.zeros_like(data))
        gl.rawGetTexImage("TEXTURE_2D", 0, format, type, ctypes.c_void_p(4 * words))
        back = gl.contents("PIXEL_PACK_BUFFER", data.size, "u4").reshape(data.shape)
        yield "words", back[1:] if words == 1 else np.c_[back[1:, 0].view("f4"), back[1:, 1] & 255]

    agree(scene, within=1e-4)


def test_new_depths_leave_the_stencil_values_of_a_texture():
    def scene(gl):
        gl.texture()
        words = np.full((2, 2), 0x12345678, np.uint32)
        gl.rawTexImage2D("TEXTURE_2D", 0, "DEPTH24_STENCIL8", 2, 2, 0, "DEPTH_STENCIL", "UNSIGNED_INT_24_8", words)
        gl.TexSubImage2D("TEXTURE_2D", 0, 0, 0, 2, 1, "DEPTH_COMPONENT", "FLOAT", np.float32([0, 1]))
        gl.GetTexImage("TEXTURE_2D", 0, "DEPTH_STENCIL", "UNSIGNED_INT_24_8", words)
        yield from words.ravel()

    assert on_softcg(scene) == [0x78, 0xFFFFFF78, 0x12345678, 0x12345678]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "2DRect"])
def test_storage_is_complete_with_any_number_of_levels_and_gets_mipmaps(kind):
    def scene(gl):
        (target, shape, _, _), shapes = KINDS[kind], level_shapes(kind)
        choosing(gl, f"sampler{kind}", calls := lookups_of(kind)[2:3])
        gl.uniforms(scale=1.63)
        gl.texture(target, min_filter="LINEAR_MIPMAP_LINEAR", wrap_s="CLAMP_TO_EDGE", wrap_t="CLAMP_TO_EDGE")
        getattr(gl, f"TexStorage{len(shape)}D")(target, 3, "RGBA8", *shape[::-1])
        for face in faces_of(gl, target):
            replace = getattr(gl, f"TexSubImage{len(shape)}D")
            replace(face, 0, *[0] * len(shape), *shape[::-1], "RGBA", "FLOAT", gl.random(*shape, 4))
        gl.GenerateMipmap(target)
        yield "the last level", gl.texels(face, 2, (*shapes[2], 4))
        yield "the next", gl.GetTexLevelParameteriv(face, 3, "TEXTURE_WIDTH")
        yield from each_lookup(gl, calls, "all levels")
        gl.parameters(target, base_level=7)
        yield from each_lookup(gl, calls, "a base level past the last")

    agree(scene, within=0.02, but=0.01)


def test_volumes_take_the_modes_of_pixel_storage_and_copies():
    def scene(gl):
        gl.texture("TEXTURE_3D")
        gl.image("TEXTURE_3D", 0, "RGBA8", gl.random(3, 5, 6, 4))
        for name, value in {"ROW_LENGTH": 7, "IMAGE_HEIGHT": 4, "SKIP_IMAGES": 1, "SKIP_ROWS": 1}.items():
            gl.PixelStorei(f"UNPACK_{name}", value)
        gl.TexSubImage3D("TEXTURE_3D", 0, 1, 2, 1, 3, 2, 2, "RGBA", "FLOAT", gl.random(4, 4, 7, 4))
        gl.ClearColor(0.2, 0.4, 0.6, 0.8)
        gl.clear()
        gl.CopyTexSubImage3D("TEXTURE_3D", 0, 2, 0, 2, 0, 0, 4, 2)
        yield "texels", gl.texels("TEXTURE_3D", 0, (3, 5, 6, 4))
        gl.GenerateMipmap("TEXTURE_3D")
        yield "an odd size, shrunk", gl.texels("TEXTURE_3D", 1, (1, 2, 3, 4))

    agree(scene)


def test_compressed_images():
    def scene(gl):
        formats = {0x83F0: 8, 0x83F1: 8, 0x83F2: 16, 0x83F3: 16, 0x8C4C: 8, 0x8C4D: 8, 0x8C4E: 16, 0x8C4F: 16}
        for internal, size in (formats | {0x8DBB: 8, 0x8DBC: 8, 0x8DBD: 16, 0x8DBE: 16}).items():
            gl.texture()
            gl.CompressedTexImage2D("TEXTURE_2D", 0, internal, 10, 7, 0, gl.rng.integers(0, 256, 6 * size, np.uint8))
            yield hex(internal), gl.texels("TEXTURE_2D", 0, (7, 10, 4))
            blocks = gl.rng.integers(0, 256, 2 * size, np.uint8)
            gl.CompressedTexSubImage2D("TEXTURE_2D", 0, 4, 4, 6, 3, internal, blocks)
            yield f"{internal:#x} in part", gl.texels("TEXTURE_2D", 0, (7, 10, 4))
        gl.texture("TEXTURE_2D_ARRAY")
        gl.CompressedTexImage3D("TEXTURE_2D_ARRAY", 0, 0x83F3, 5, 6, 3, 0, gl.rng.integers(0, 256, 192, np.uint8))
        gl.CompressedTexSubImage3D("TEXTURE_2D_ARRAY", 0, 0, 0, 1, 4, 4, 2, 0x83F3, blocks)
        yield "layers", gl.texels("TEXTURE_2D_ARRAY", 0, (3, 6, 5, 4))

    agree(scene, within=0.02)
