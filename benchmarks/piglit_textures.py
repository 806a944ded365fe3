"""The textures that piglit's shader tests ask for. The arguments are the words of a command."""

import numpy as np

RGBW = np.array([(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1), (1, 1, 1, 1)], np.float32)
TEXTURE_PARAMETERS = {
    "min": "GL_TEXTURE_MIN_FILTER",
    "mag": "GL_TEXTURE_MAG_FILTER",
    "compare_func": "GL_TEXTURE_COMPARE_FUNC",
    "depth_mode": "GL_DEPTH_TEXTURE_MODE",
}


def rgbw(GL, unit: str, width: str, height: str) -> None:
    """Red and green quarters below, blue and white above."""
    y, x = np.indices((int(height), int(width)))
    _new_texture(GL, unit, "2D", [RGBW[(x >= int(width) // 2) + 2 * (y >= int(height) // 2)]])


def rgbw_1d(GL, unit: str) -> None:
    _new_texture(GL, unit, "1D", [RGBW])


def rgbw_3d(GL, unit: str) -> None:
    """Behind those four colours are yellow, magenta, cyan and black."""
    behind = np.float32([(1, 1, 0, 1), (1, 0, 1, 1), (0, 1, 1, 1), (0, 0, 0, 1)])
    _new_texture(GL, unit, "3D", [np.stack([RGBW, behind]).reshape(2, 2, 2, 4)])


def miptree(GL, unit: str) -> None:
    """Four levels, each of one colour."""
    _new_texture(GL, unit, "2D", [np.tile(color, (8 >> n, 8 >> n, 1)) for n, color in enumerate(RGBW)])
    set_parameter(GL, "2D", "min", "nearest_mipmap_nearest")


def checkerboard(GL, unit: str, level: str, width: str, height: str, *colors: str) -> None:
    """Two squares each way, inside a red border."""
    y, x = np.indices((int(height), int(width)))
    image = np.array(colors, np.float32).reshape(2, 4)[(x // (int(width) // 2) + y // (int(height) // 2)) % 2]
    _new_texture(GL, unit, "2D", [image], first_level=int(level), wrap="GL_CLAMP_TO_BORDER")
    GL.glTexParameterfv(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_BORDER_COLOR, RGBW[0])


def shadow(GL, shape: str, unit: str, width: str, *height: str) -> None:
    """Depth rises from 0 in the first column to 1 in the last."""
    ramp = np.tile(np.linspace(0, 1, int(width), dtype=np.float32), (*map(int, height), 1))
    target = _new_texture(GL, unit, shape, [ramp[..., None]])
    GL.glTexParameteri(target, GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
    set_parameter(GL, shape, "compare_func", "greater")


def set_parameter(GL, shape: str, name: str, value: str) -> None:
    target = getattr(GL, f"GL_TEXTURE_{'RECTANGLE' if shape == 'Rect' else shape}")
    if name == "lod_bias":
        GL.glTexParameterf(target, GL.GL_TEXTURE_LOD_BIAS, float(value))
    else:
        GL.glTexParameteri(target, getattr(GL, TEXTURE_PARAMETERS[name]), getattr(GL, f"GL_{value.upper()}"))


def _new_texture(
    GL, unit: str, shape: str, levels: list[np.ndarray], first_level: int = 0, wrap: str = "GL_CLAMP_TO_EDGE"
) -> int:
    """Binds a texture of RGBA or, with one channel, of depths. Returns its target."""
    target = getattr(GL, f"GL_TEXTURE_{shape}")
    GL.glActiveTexture(GL.GL_TEXTURE0 + int(unit))
    GL.glBindTexture(target, GL.glGenTextures(1))
    for level, image in enumerate(levels, first_level):
        *sides, channels = image.shape
        layout = GL.GL_RGBA if channels == 4 else GL.GL_DEPTH_COMPONENT
        getattr(GL, f"glTexImage{len(sides)}D")(target, level, layout, *sides[::-1], 0, layout, GL.GL_FLOAT, image)
    for axis in "STR"[: len(sides)]:
        GL.glTexParameteri(target, getattr(GL, f"GL_TEXTURE_WRAP_{axis}"), getattr(GL, wrap))
    for name in ("min", "mag"):
        set_parameter(GL, shape, name, "nearest")
    return target
