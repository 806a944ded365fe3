"""The built-in variables (chapter 7), as GLSL. A line is compiled only when a shader names what it declares."""

import re
from functools import cache

from softcg.glsl.abi import LEAST_TEXEL_OFFSET, LIMITS
from softcg.glsl.source import ALWAYS, NEVER, SINCE_130, STAGES, Dialect, Since

DIALECT = Dialect("", 460)  # which it is written in

_COLORS = ("gl_FrontColor", "gl_BackColor", "gl_FrontSecondaryColor", "gl_BackSecondaryColor")
_MATRICES = [
    f"uniform mat4 gl_{name}Matrix{form}{'[gl_MaxTextureCoords]' * (name == 'Texture')};"
    for name in ("ModelView", "Projection", "ModelViewProjection", "Texture")
    for form in ("", "Inverse", "Transpose", "InverseTranspose")
]
_FIXED_FUNCTION = Since(NEVER)  # stands for any version that has it


def _constants(pattern: str) -> str:
    return "\n".join(f"const int gl_Max{name} = {LIMITS[name]};" for name in LIMITS if re.fullmatch(pattern, name))


# The stages that have them, when they came, and the declarations.
_SECTIONS: list[tuple[str, Since, str]] = [
    ("", ALWAYS, _constants("VertexAttribs|DrawBuffers|(Vertex|Combined)?TextureImageUnits")),
    ("", Since(), _constants("(Vertex|Fragment)UniformComponents|VaryingFloats")),
    ("", Since(130), _constants("ClipDistances|VaryingComponents")),
    ("", Since(150), _constants("Geometry.*|VertexOutputComponents|FragmentInputComponents")),
    ("", Since(410, 100), _constants(".*Vectors")),
    ("", SINCE_130, _constants("ProgramTexelOffset") + f"\nconst int gl_MinProgramTexelOffset = {LEAST_TEXEL_OFFSET};"),
    ("", _FIXED_FUNCTION, _constants("Lights|ClipPlanes|TextureUnits|TextureCoords")),
    ("", ALWAYS, "struct gl_DepthRangeParameters { float near, far, diff; };"),
    ("", ALWAYS, "uniform gl_DepthRangeParameters gl_DepthRange;"),
    ("vertex geometry", ALWAYS, "out vec4 gl_Position; \n out float gl_PointSize;"),
    ("vertex geometry", Since(130), "out float gl_ClipDistance[];"),
    ("vertex", SINCE_130, "in int gl_VertexID;"),
    ("vertex", Since(140, 300, "GL_ARB_draw_instanced"), "in int gl_InstanceID;"),
    ("vertex", Since(NEVER, NEVER, "GL_ARB_draw_instanced"), "in int gl_InstanceIDARB;"),
    ("geometry", Since(150), "in int gl_PrimitiveIDIn; \n out int gl_PrimitiveID; \n out int gl_Layer;"),
    ("fragment", ALWAYS, "in vec4 gl_FragCoord; \n in bool gl_FrontFacing; \n in vec2 gl_PointCoord;"),
    ("fragment", Since(110, 300), "out float gl_FragDepth;"),
    # Drivers keep these two in the core profile, and programs count on that.
    ("fragment", ALWAYS, "out vec4 gl_FragColor; \n out vec4 gl_FragData[gl_MaxDrawBuffers];"),
    ("fragment", Since(130), "in float gl_ClipDistance[];"),
    ("fragment", Since(150), "flat in int gl_PrimitiveID;"),
    ("fragment", Since(430), "flat in int gl_Layer;"),
    ("vertex", _FIXED_FUNCTION, "\n".join(f"in vec4 gl_MultiTexCoord{n};" for n in range(LIMITS["TextureCoords"]))),
    ("vertex", _FIXED_FUNCTION, "in vec4 gl_Vertex; \n in vec3 gl_Normal; \n in float gl_FogCoord;"),
    ("vertex", _FIXED_FUNCTION, "vec4 ftransform() { return gl_ModelViewProjectionMatrix * gl_Vertex; }"),
    ("vertex fragment", _FIXED_FUNCTION, "in vec4 gl_Color; \n in vec4 gl_SecondaryColor;"),
    ("vertex geometry", _FIXED_FUNCTION, "\n".join(f"out vec4 {name};" for name in (*_COLORS, "gl_ClipVertex"))),
    ("vertex geometry", _FIXED_FUNCTION, "out vec4 gl_TexCoord[]; \n out float gl_FogFragCoord;"),
    ("fragment", _FIXED_FUNCTION, "in vec4 gl_TexCoord[]; \n in float gl_FogFragCoord;"),
    ("", _FIXED_FUNCTION, "\n".join(_MATRICES)),
    ("", _FIXED_FUNCTION, "\n".join(f"uniform vec4 gl_EyePlane{axis}[gl_MaxTextureCoords];" for axis in "STRQ")),
    ("", _FIXED_FUNCTION, "\n".join(f"uniform vec4 gl_ObjectPlane{axis}[gl_MaxTextureCoords];" for axis in "STRQ")),
    (
        "",
        _FIXED_FUNCTION,
        """uniform mat3 gl_NormalMatrix;
        uniform float gl_NormalScale;
        uniform vec4 gl_ClipPlane[gl_MaxClipPlanes];
        uniform vec4 gl_TextureEnvColor[gl_MaxTextureUnits];
        struct gl_PointParameters { float size, sizeMin, sizeMax, fadeThresholdSize, distanceConstantAttenuation, \
            distanceLinearAttenuation, distanceQuadraticAttenuation; };
        uniform gl_PointParameters gl_Point;
        struct gl_MaterialParameters { vec4 emission, ambient, diffuse, specular; float shininess; };
        uniform gl_MaterialParameters gl_FrontMaterial;
        uniform gl_MaterialParameters gl_BackMaterial;
        struct gl_LightSourceParameters { vec4 ambient, diffuse, specular, position, halfVector; vec3 spotDirection; \
            float spotExponent, spotCutoff, spotCosCutoff, constantAttenuation, linearAttenuation, \
            quadraticAttenuation; };
        uniform gl_LightSourceParameters gl_LightSource[gl_MaxLights];
        struct gl_LightModelParameters { vec4 ambient; };
        uniform gl_LightModelParameters gl_LightModel;
        struct gl_LightModelProducts { vec4 sceneColor; };
        uniform gl_LightModelProducts gl_FrontLightModelProduct;
        uniform gl_LightModelProducts gl_BackLightModelProduct;
        struct gl_LightProducts { vec4 ambient, diffuse, specular; };
        uniform gl_LightProducts gl_FrontLightProduct[gl_MaxLights];
        uniform gl_LightProducts gl_BackLightProduct[gl_MaxLights];
        struct gl_FogParameters { vec4 color; float density, start, end, scale; };
        uniform gl_FogParameters gl_Fog;""",
    ),
]

_PER_VERTEX = "vec4 gl_Position; float gl_PointSize, gl_ClipDistance[gl_MaxClipDistances];"
_MORE_PER_VERTEX = f"vec4 gl_ClipVertex, {', '.join(_COLORS)}, gl_TexCoord[gl_MaxTextureCoords]; float gl_FogFragCoord;"
PER_VERTEX_NAMES = frozenset(re.findall(r"gl_(?!Max)\w+", _PER_VERTEX + _MORE_PER_VERTEX))
INTERPOLATED_COLORS = frozenset({*_COLORS, "gl_Color", "gl_SecondaryColor"})


@cache
def _by_name(stage: str) -> dict[str, tuple[Since, str]]:
    return {
        re.findall(r"ftransform|gl_(?!\w+(?:Parameters|Products) gl_)\w+", line)[0]: (since, line)
        for stages, since, text in _SECTIONS
        if stage in stages or not stages
        for line in text.splitlines()
    }


def declaration_of(name: str, dialect: Dialect) -> str | None:
    has_fixed_function = dialect.has_fixed_function or "GL_ARB_compatibility" in dialect.extensions
    if name == "gl_in" and dialect.stage == "geometry":
        return f"in gl_PerVertex {{ {_PER_VERTEX} {_MORE_PER_VERTEX * has_fixed_function} }} gl_in[];"
    since, text = _by_name(dialect.stage).get(name, (Since(NEVER), None))
    if name in ("gl_FragColor", "gl_FragData") and dialect.version == 300:
        return None
    return text if (has_fixed_function if since is _FIXED_FUNCTION else dialect.has(since)) else None


def where_to_find(name: str, stage: str) -> str:
    """Of a built-in that a shader of this stage has named in vain; or nothing, if there is no more to say."""
    if name in _by_name(stage):
        return "the compatibility profile, and before GLSL 1.40" * (_by_name(stage)[name][0] is _FIXED_FUNCTION)
    stages = [each for each in STAGES if name in _by_name(each)]
    return f"{' and '.join(stages)} shaders" if stages else ""
