"""Texture objects: their parameters, their levels, and which of them are bound."""

from softcg.gl import constants as c
from softcg.gl.state.kinds import REAL, Values, choice, clamped, flag, integer, real
from softcg.gl.state.objects import Names
from softcg.gl.state.record import State
from softcg.gl.state.samplers import Sampler, pack
from softcg.gl.state.texels import Level, smaller_levels
from softcg.gl.state.variables import CLEAR, COMPARISONS, GENERAL, UNIT_COUNT

LARGEST = 8192
MOST_LEVELS = LARGEST.bit_length()

BINDINGS = {c.GL_TEXTURE_2D: c.GL_TEXTURE_BINDING_2D, c.GL_TEXTURE_1D: c.GL_TEXTURE_BINDING_1D}  # by precedence

_WRAP = choice(c.GL_REPEAT, c.GL_CLAMP, c.GL_CLAMP_TO_EDGE, c.GL_CLAMP_TO_BORDER, c.GL_MIRRORED_REPEAT)
_MIPMAP_FILTERS = range(c.GL_NEAREST_MIPMAP_NEAREST, c.GL_LINEAR_MIPMAP_LINEAR + 1)
PARAMETERS = {
    c.GL_TEXTURE_WRAP_S: _WRAP,
    c.GL_TEXTURE_WRAP_T: _WRAP,
    c.GL_TEXTURE_WRAP_R: _WRAP,
    c.GL_TEXTURE_MIN_FILTER: choice(c.GL_NEAREST_MIPMAP_LINEAR, c.GL_NEAREST, c.GL_LINEAR, *_MIPMAP_FILTERS),
    c.GL_TEXTURE_MAG_FILTER: choice(c.GL_LINEAR, c.GL_NEAREST),
    c.GL_TEXTURE_BORDER_COLOR: clamped(*CLEAR),
    c.GL_TEXTURE_PRIORITY: clamped(1)._replace(form=REAL),
    c.GL_TEXTURE_MIN_LOD: real(-1000),
    c.GL_TEXTURE_MAX_LOD: real(1000),
    c.GL_TEXTURE_LOD_BIAS: real(),
    c.GL_TEXTURE_BASE_LEVEL: integer(0, low=0),
    c.GL_TEXTURE_MAX_LEVEL: integer(1000, low=0),
    c.GL_GENERATE_MIPMAP: flag(),
    c.GL_DEPTH_TEXTURE_MODE: choice(c.GL_LUMINANCE, c.GL_INTENSITY, c.GL_ALPHA),
    c.GL_TEXTURE_COMPARE_MODE: choice(c.GL_NONE, c.GL_COMPARE_R_TO_TEXTURE),
    c.GL_TEXTURE_COMPARE_FUNC: choice(c.GL_LEQUAL, *COMPARISONS),
}


class Texture:
    def __init__(self, target: int) -> None:
        self.target = target
        self.parameters: dict[int, Values] = {name: kind.initial for name, kind in PARAMETERS.items()}
        self.levels: dict[int, Level] = {}
        self._samplers: dict[tuple[Values, ...], Sampler | None] = {}

    def __getitem__(self, name: int) -> int:
        return int(self.parameters[name][0])

    def set_level(self, index: int, level: Level) -> None:
        self.levels[index] = level
        if self[c.GL_GENERATE_MIPMAP] and index == self[c.GL_TEXTURE_BASE_LEVEL] and all(level.size):
            self.levels.update(enumerate(smaller_levels(level, list(self._mipmap_sizes().values())[1:]), index + 1))
        self._samplers.clear()

    def sampler(self) -> Sampler | None:
        """None if the texture is incomplete. It is a copy, so what is queued outlives any change."""
        key = tuple(self.parameters.values())
        if key not in self._samplers:
            if len(self._samplers) > 3:  # some programs switch between a few filters in each frame
                self._samplers.clear()
            levels = self._complete_levels()
            self._samplers[key] = pack(self.target, self.parameters, levels) if levels else None
        return self._samplers[key]

    def _mipmap_sizes(self) -> dict[int, tuple[int, int]]:
        first = self[c.GL_TEXTURE_BASE_LEVEL]
        width, height = self.levels[first].size
        count = min(max(width, height).bit_length(), self[c.GL_TEXTURE_MAX_LEVEL] - first + 1)
        return {first + step: (max(width >> step, 1), max(height >> step, 1)) for step in range(count)}

    def _complete_levels(self) -> list[Level]:
        base = self.levels.get(self[c.GL_TEXTURE_BASE_LEVEL])
        if base is None or 0 in base.size:
            return []
        if self[c.GL_TEXTURE_MIN_FILTER] not in _MIPMAP_FILTERS:
            return [base]
        sizes = self._mipmap_sizes()
        if all(index in self.levels and self.levels[index][1:] == (*base[1:4], size) for index, size in sizes.items()):
            return [self.levels[index] for index in sizes]
        return []


class Textures:
    """A context's texture objects. The state has the names of those that are bound."""

    _SWITCHES = slice(GENERAL[c.GL_TEXTURE_1D].offset // 8, GENERAL[c.GL_TEXTURE_2D].offset // 8 + UNIT_COUNT)

    def __init__(self, state: State) -> None:
        self.named: Names[Texture] = Names()
        self.defaults = {target: Texture(target) for target in BINDINGS}
        self.proxies = {
            c.GL_PROXY_TEXTURE_1D: Texture(c.GL_TEXTURE_1D),
            c.GL_PROXY_TEXTURE_2D: Texture(c.GL_TEXTURE_2D),
        }
        self._state = state
        self._switches = state.numbers[self._SWITCHES]

    def bound(self, target: int, unit: int) -> Texture:
        return self.named.get(int(self._state.read(GENERAL[BINDINGS[target]], unit)[0])) or self.defaults[target]

    def samplers(self) -> list[Sampler | None]:
        """For each unit; or none at all, if none is enabled."""
        if not any(self._switches):
            return []
        return [self._sampler(unit) for unit in range(UNIT_COUNT)]

    def _sampler(self, unit: int) -> Sampler | None:
        for target in BINDINGS:
            if self._state.read(GENERAL[target], unit)[0] and (sampler := self.bound(target, unit).sampler()):
                return sampler
        return None
