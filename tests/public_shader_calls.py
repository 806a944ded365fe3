"""`USES`, with a valid use of each call that came with shaders or after them, up to OpenGL 3.3."""

import numpy as np
from public_gl_calls import PIXELS, POINTS, SUFFIX, USES, buffers, enumerant, primitive, steps, use

__all__ = ["USES"]

MATRICES = ["2", "2x3", "2x4", "3x2", "3", "3x4", "4x2", "4x3", "4"]
# By the ending of the call that sets each, in the order of their locations.
UNIFORMS = {
    **dict(zip(["1f", "2f", "3f", "4f"], ["float", "vec2", "vec3", "vec4"], strict=True)),
    **dict(zip(["1i", "2i", "3i", "4i"], ["int", "ivec2", "ivec3", "bvec4"], strict=True)),
    **dict(zip(["1ui", "2ui", "3ui", "4ui"], ["uint", "uvec2", "uvec3", "uvec4"], strict=True)),
    **{f"Matrix{size}f": f"mat{size}" for size in MATRICES},
}
SAMPLER = len(UNIFORMS)
VERTEX = f"""#version 330
#extension GL_ARB_explicit_uniform_location : require
in vec4 place;
out vec4 tint;
layout(std140) uniform Block {{ vec4 shift; }};
{"".join(f"layout(location = {at}) uniform {type} u{at};" for at, type in enumerate(UNIFORMS.values()))}
void main() {{
    tint = vec4({" + ".join(f"float(u{at})" for at in range(SAMPLER))});
    gl_Position = place + shift;
}}"""
FRAGMENT = f"""#version 330
#extension GL_ARB_explicit_uniform_location : require
in vec4 tint;
out vec4 color;
layout(location = {SAMPLER}) uniform sampler2D image;
void main() {{ color = tint + texture(image, tint.xy); }}"""

# Shaders 1 and 2, in program 3. Shader 4 is spare.
ATTACHED = [
    *[("CreateShader", "VERTEX_SHADER"), ("ShaderSource", 1, VERTEX), ("CreateShader", "FRAGMENT_SHADER")],
    *[("ShaderSource", 2, FRAGMENT), ("CreateProgram",), ("AttachShader", 3, 1), ("AttachShader", 3, 2)],
    *[("CreateShader", "VERTEX_SHADER"), ("TransformFeedbackVaryings", 3, 1, ["tint"], "INTERLEAVED_ATTRIBS")],
]
LINK = [("CompileShader", 1), ("CompileShader", 2), ("LinkProgram", 3), ("UseProgram", 3)]
FEEDBACK = [
    ("BindBufferBase", "TRANSFORM_FEEDBACK_BUFFER", 0, 5),
    ("BufferData", "TRANSFORM_FEEDBACK_BUFFER", 99, None, "STATIC_DRAW"),
]
attached, linking, linked = steps(ATTACHED), steps(ATTACHED, LINK), steps(ATTACHED + LINK)


def out(count=1, dtype=np.int32):
    return np.zeros(count, dtype)


TEXT = 9, out(), out(9, np.uint8)  # C's size, length and buffer


def programs():
    use("CreateShader", "VERTEX_SHADER")
    use("CreateProgram")
    use("(?:Compile|Delete|Is)Shader|GetShader(?:InfoLog|Source)", 1, within=attached)
    use("(?:Link|Use|Validate|Delete|Is)Program|GetProgramInfoLog|GetAttachedShaders", 3, within=linked)
    use("ShaderSource", 4, ["void main()", "{}"], within=steps(ATTACHED, [("CompileShader", 4)]))
    use("ShaderSource", 4, 1, "void main() {}", np.array([14]), within=steps(ATTACHED, [("CompileShader", 4)]))
    use("AttachShader", 3, 4, within=attached)
    use("DetachShader", 3, 2, within=attached)
    use("GetShaderiv", 1, "SHADER_TYPE", out(), within=attached)
    use("GetProgramiv", 3, "LINK_STATUS", out(), within=attached)
    use("GetShader(?:InfoLog|Source)", 1, *TEXT, within=attached)
    use("GetAttachedShaders", 3, 2, out(), out(2, np.uint32), within=attached)
    use("Bind(?:Attrib|FragData)Location", 3, 1, "place", within=linking)
    use("BindFragDataLocationIndexed", 3, 0, 1, "color", within=linking)
    use("TransformFeedbackVaryings", 3, 1, ["gl_Position"], "SEPARATE_ATTRIBS", within=linking)
    use("Get(?:Attrib|FragData|Uniform)Location|Get(?:FragData|UniformBlock)Index", 3, "place", within=linked)
    described = "Get(?:ActiveAttrib|ActiveUniform|TransformFeedbackVarying)"
    use(described, 3, 0, 9, out(), out(), out(1, np.uint32), out(9, np.uint8), within=linked)
    use("GetActiveUniform(?:Block)?Name", 3, 0, *TEXT, within=linked)


def uniforms():
    for location, (ending, type) in enumerate(UNIFORMS.items()):
        if type.startswith("mat"):
            use(f"Uniform{ending}v", location, 1, True, np.ones(16, np.float32), within=linked)
        else:
            use(f"Uniform{ending}", location, *[1] * int(ending[0]), within=linked)
            use(f"Uniform{ending}v", location, 1, np.ones(4, np.float32), within=linked)
    use("Uniform1i", SAMPLER, 1, within=linked)
    use("GetUniform(?:f|u?i)v", 3, 3, None, within=linked)
    use("GetUniformIndices", 3, 2, ["u0", "shift"], out(2, np.uint32), within=linked)
    use("GetActiveUniformsiv", 3, 2, np.arange(2), "UNIFORM_OFFSET", out(2), within=linked)
    use("GetActiveUniformBlockiv", 3, 0, "UNIFORM_BLOCK_DATA_SIZE", out(), within=linked)
    use("UniformBlockBinding", 3, 0, 1, within=linked)
    filled = [("BindBuffer", "UNIFORM_BUFFER", 1), ("BufferData", "UNIFORM_BUFFER", POINTS, "STATIC_DRAW")]
    use("BindBufferBase", "UNIFORM_BUFFER", 0, 1, within=steps(ATTACHED + LINK + filled))
    use("BindBufferRange", "UNIFORM_BUFFER", 0, 1, 16, 16, within=steps(ATTACHED + LINK + filled))


def attributes():
    for size in (1, 2, 3, 4):
        use(f"VertexAttrib(?:I?{size}|{size}N){SUFFIX}", 1, *[1] * size, within=primitive)
        use(f"VertexAttrib(?:I?{size}|{size}N){SUFFIX}v", 0, np.ones(size), within=primitive)
    for ending, word in (("ui", 513), ("uiv", np.array([513]))):
        packed = "INT_2_10_10_10_REV"
        use(f"(?:Vertex|TexCoord|Normal|(?:Secondary)?Color)P.{ending}", packed, word, within=primitive)
        use(f"MultiTexCoordP.{ending}", "TEXTURE0", packed, word, within=primitive)
        use(f"VertexAttribP.{ending}", 0, packed, True, word, within=primitive)
    enabled = steps(
        [*ATTACHED, *LINK, ("EnableVertexAttribArray", 0), ("VertexAttribPointer", 0, 3, "FLOAT", 0, 0, POINTS)]
    )
    use("VertexAttribPointer", 0, 3, "FLOAT", False, 0, POINTS, within=enabled)
    use("VertexAttribPointer", 0, "BGRA", "UNSIGNED_BYTE", True, 4, 4, within=buffers)
    use("VertexAttribIPointer", 0, 3, "INT", 0, POINTS, within=enabled)
    use("VertexAttribDivisor", 0, 1, within=enabled)
    use("(?:En|Dis)ableVertexAttribArray|PrimitiveRestartIndex", 1)
    use(f"GetVertexAttribI?{SUFFIX}v", 1, "CURRENT_VERTEX_ATTRIB", None)
    use("GetVertexAttribPointerv", 1, "VERTEX_ATTRIB_ARRAY_POINTER")


def draws():
    indices = np.array([0, 2, 1], np.uint32)
    elements = "TRIANGLES", 3, "UNSIGNED_INT", indices
    use("DrawArraysInstanced", "TRIANGLES", 0, 3, 2)
    use("DrawElements(?:BaseVertex|Instanced)", *elements, 1)
    use("DrawElementsInstancedBaseVertex", *elements, 2, 1)
    use("DrawRangeElementsBaseVertex", "TRIANGLES", 0, 3, *elements[1:], 1)
    use("MultiDrawElementsBaseVertex", "LINES", indices, "UNSIGNED_INT", np.tile(indices, (3, 1)), 3, indices // 2)
    use("CopyBufferSubData", "ARRAY_BUFFER", "ELEMENT_ARRAY_BUFFER", 0, 1, 2, within=buffers)
    use("MapBufferRange", "ARRAY_BUFFER", 4, 8, "MAP_WRITE_BIT", within=buffers)
    mapped = [("BindBuffer", "ARRAY_BUFFER", 1), ("BufferData", "ARRAY_BUFFER", POINTS, "STATIC_DRAW")]
    mapped += [("MapBufferRange", "ARRAY_BUFFER", 4, 8, 0x12)]
    use("FlushMappedBufferRange", "ARRAY_BUFFER", 1, 2, within=steps(mapped))
    use("GetBufferParameteri64v", "ARRAY_BUFFER", "BUFFER_SIZE", None, within=buffers)


def objects():
    kinds = ["Framebuffers", "Renderbuffers", "Queries", "Samplers", "VertexArrays"]
    named = steps([(f"Gen{kind}", 1) for kind in kinds])
    use(f"(?:Gen|Delete)(?:{'|'.join(kinds)})", 1, np.ones(1, np.uint32), within=named)
    use("Is(?:Framebuffer|Renderbuffer|Query|Sampler|VertexArray)|BindVertexArray", 1, within=named)
    use("BindFramebuffer", "FRAMEBUFFER", 1, within=named)
    use("BindRenderbuffer", "RENDERBUFFER", 1, within=named)
    use("BindSampler", 0, 1, within=named)
    sampling = steps([("GenSamplers", 1), ("BindSampler", 0, 1)])
    use("SamplerParameter.+", 1, "TEXTURE_MIN_LOD", 1, within=sampling)
    use("GetSamplerParameter.+", 1, "TEXTURE_MIN_LOD", None, within=sampling)

    begun, ended = [("BeginQuery", "SAMPLES_PASSED", 1)], [("EndQuery", "SAMPLES_PASSED")]
    use("BeginQuery", "SAMPLES_PASSED", 1)
    use("EndQuery", "SAMPLES_PASSED", within=steps(begun))
    use("QueryCounter", 1, "TIMESTAMP")
    use("GetQueryiv", "SAMPLES_PASSED", "CURRENT_QUERY", out())
    use("GetQueryObject.+", 1, "QUERY_RESULT", None, within=steps(begun + ended))
    use("BeginConditionalRender", 1, "QUERY_WAIT", within=steps(begun + ended))
    use("EndConditionalRender", within=steps([*begun, *ended, ("BeginConditionalRender", 1, "QUERY_WAIT")]))
    use("BeginTransformFeedback", "TRIANGLES", within=steps(ATTACHED + LINK + FEEDBACK))
    use("EndTransformFeedback", within=steps([*ATTACHED, *LINK, *FEEDBACK, ("BeginTransformFeedback", "POINTS")]))

    fenced = steps([("FenceSync", "SYNC_GPU_COMMANDS_COMPLETE", 0)])
    use("FenceSync", "SYNC_GPU_COMMANDS_COMPLETE", 0)
    use("(?:Client)?WaitSync", 1, 0, "TIMEOUT_IGNORED", within=fenced)
    use("(?:Is|Delete)Sync", 1, within=fenced)
    use("GetSynciv", 1, "SYNC_STATUS", 1, out(), out(), within=fenced)


def settings():
    use("ClearColor|ColorMask", 1, 0, 1, 1, within=steps(after=[("Clear", "COLOR_BUFFER_BIT")]))
    use("ColorMaski", 0, 1, 0, 1, 1)
    use("BlendEquation", "MIN")
    for stem, *arguments in [("Func", "LESS", 1, 7), ("Op", "KEEP", "ZERO", "INCR"), ("Mask", 7)]:
        use(f"Stencil{stem}", *arguments)
        use(f"Stencil{stem}Separate", "BACK", *arguments)
    use("(?:En|Dis)ablei|IsEnabledi", "BLEND", 1)
    use("SampleMaski", 0, 5)
    use("Get.+i_v", "UNIFORM_BUFFER_START", 1, None)
    use("GetInteger64v", "VIEWPORT", out(4, np.int64))
    use("GetStringi", "EXTENSIONS", 1)


def framebuffers():
    textures = [("BindTexture", "TEXTURE_3D", 3), ("TexStorage3D", "TEXTURE_3D", 1, "RGBA8", 4, 4, 4)]
    textures += [("BindTexture", "TEXTURE_1D", 4), ("TexStorage1D", "TEXTURE_1D", 1, "RGBA8", 4)]
    bound = [("GenFramebuffers", 1), ("BindFramebuffer", "FRAMEBUFFER", 1), ("GenRenderbuffers", 1)]
    bound += [("BindRenderbuffer", "RENDERBUFFER", 1)]
    bound += [("RenderbufferStorageMultisample", "RENDERBUFFER", 4, "RGBA8", 4, 4)]
    first = "FRAMEBUFFER", "COLOR_ATTACHMENT0"
    complete = steps([*textures, *bound, ("FramebufferRenderbuffer", *first, "RENDERBUFFER", 1)])
    for pattern, *arguments in [
        ("RenderbufferStorage", "RENDERBUFFER", "RGBA16F", 5, 4),
        ("RenderbufferStorageMultisample", "RENDERBUFFER", 4, "RGBA8", 5, 4),
        ("GetRenderbufferParameteriv", "RENDERBUFFER", "RENDERBUFFER_WIDTH", out()),
        ("FramebufferRenderbuffer", *first, "RENDERBUFFER", 1),
        ("FramebufferTexture", *first, 3, 0),
        ("FramebufferTexture1D", *first, "TEXTURE_1D", 4, 0),
        ("FramebufferTexture2D", *first, "TEXTURE_2D", 1, 1),
        ("FramebufferTexture3D", *first, "TEXTURE_3D", 3, 0, 1),
        ("FramebufferTextureLayer", *first, 3, 0, 1),
        ("GetFramebufferAttachmentParameteriv", *first, "FRAMEBUFFER_ATTACHMENT_RED_SIZE", out()),
        ("CheckFramebufferStatus", "FRAMEBUFFER"),
        ("DrawBuffers", 1, np.array([enumerant("COLOR_ATTACHMENT0")])),
        ("GetMultisamplefv", "SAMPLE_POSITION", 1, out(2, np.float32)),
    ]:
        use(pattern, *arguments, within=complete)
    for filter in ("NEAREST", "LINEAR"):
        use("BlitFramebuffer", 0, 0, 4, 4, 8, 8, 20, 14, "COLOR_BUFFER_BIT", filter)
    use("ClearBuffer(?:f|u?i)v", "COLOR", 0, np.ones(4))
    use("ClearBufferfi", "DEPTH_STENCIL", 0, 0.5, 1)


def texture_images():
    volume = steps([("TexImage3D", "TEXTURE_3D", 0, "RGB", 4, 4, 4, 0, "RED", "UNSIGNED_BYTE", PIXELS)])
    use("TexImage3D", "TEXTURE_3D", 0, "RGB", 4, 2, 2, 0, "RGBA", "UNSIGNED_BYTE", PIXELS)
    use("TexSubImage3D", "TEXTURE_3D", 0, 0, 1, 1, 4, 2, 2, "RGBA", "UNSIGNED_BYTE", PIXELS, within=volume)
    use("CopyTexSubImage3D", "TEXTURE_3D", 0, 1, 1, 1, 0, 0, 2, 2, within=volume)
    use("CompressedTexImage2D", "TEXTURE_2D", 0, 0x83F0, 4, 4, 0, 8, PIXELS)
    layers = ("CompressedTexImage3D", "TEXTURE_2D_ARRAY", 0, 0x83F0, 4, 4, 2, 0, 16, PIXELS)
    picture = ("CompressedTexImage2D", "TEXTURE_2D", 0, 0x83F0, 8, 4, 0, 16, PIXELS)
    use(*layers)
    use("CompressedTexSubImage2D", "TEXTURE_2D", 0, 4, 0, 4, 4, 0x83F0, 8, PIXELS, within=steps([picture]))
    use("CompressedTexSubImage3D", "TEXTURE_2D_ARRAY", 0, 0, 0, 1, 4, 4, 1, 0x83F0, 8, PIXELS, within=steps([layers]))
    use("GenerateMipmap", "TEXTURE_2D")
    use("TexBuffer", "TEXTURE_BUFFER", "R32F", 1, within=buffers)
    use("TexImage2DMultisample", "TEXTURE_2D_MULTISAMPLE", 4, "RGBA8", 4, 4, True)
    use("TexImage3DMultisample", "TEXTURE_2D_MULTISAMPLE_ARRAY", 4, "RGBA8", 4, 4, 2, True)
    for rank in (1, 2, 3):
        target = f"TEXTURE_{rank}D"
        use(f"TexStorage{rank}D", target, 2, "RGBA8", *[4] * rank, within=steps([("BindTexture", target, 2)]))
    use("TexParameterIu?iv", "TEXTURE_2D", "TEXTURE_BORDER_COLOR", np.ones(4))
    use("GetTexParameterIu?iv", "TEXTURE_2D", "TEXTURE_BORDER_COLOR", None)


for chapter in (programs, uniforms, attributes, draws, objects, settings, framebuffers, texture_images):
    chapter()
