"""pyrender's numbers."""

__version__ = "0.1.45"  # the release whose interface this is

DEFAULT_Z_NEAR, DEFAULT_Z_FAR, DEFAULT_SCENE_SCALE = 0.05, 100.0, 2.0
MAX_N_LIGHTS = 4  # of each kind
SHADOW_TEX_SZ = 2048


class RenderFlags:
    """Bits, to be joined with `|`."""

    NONE = 0
    DEPTH_ONLY, OFFSCREEN, FLIP_WIREFRAME, ALL_WIREFRAME, ALL_SOLID = (1 << bit for bit in range(5))
    SHADOWS_DIRECTIONAL, SHADOWS_POINT, SHADOWS_SPOT = (1 << bit for bit in range(5, 8))
    SHADOWS_ALL = SHADOWS_DIRECTIONAL | SHADOWS_POINT | SHADOWS_SPOT
    VERTEX_NORMALS, FACE_NORMALS, SKIP_CULL_FACES, RGBA, FLAT, SEG = (1 << bit for bit in range(8, 14))


class TextAlign:
    CENTER, CENTER_LEFT, CENTER_RIGHT = range(3)
    BOTTOM_LEFT, BOTTOM_RIGHT, BOTTOM_CENTER = range(3, 6)
    TOP_LEFT, TOP_RIGHT, TOP_CENTER = range(6, 9)


class GLTF:
    """glTF's codes for filters, wrap modes and primitives."""

    NEAREST, LINEAR = 9728, 9729
    NEAREST_MIPMAP_NEAREST, LINEAR_MIPMAP_NEAREST, NEAREST_MIPMAP_LINEAR, LINEAR_MIPMAP_LINEAR = range(9984, 9988)
    CLAMP_TO_EDGE, MIRRORED_REPEAT, REPEAT = 33071, 33648, 10497
    POINTS, LINES, LINE_LOOP, LINE_STRIP, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = range(7)
