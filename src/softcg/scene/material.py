"""What a surface is made of."""

from softcg import arguments
from softcg.images.colors import Color, parse_color
from softcg.scene.editable import Editable, Field, optional
from softcg.scene.texture import Texture

MAX_LINE_WIDTH = 256.0


def check_width(name: str, value: object) -> float:
    """The width of a line or the side of a point, in pixels."""
    return arguments.positive(name, value, MAX_LINE_WIDTH)


def _texture(name: str, value: object) -> Texture:
    return value if isinstance(value, Texture) else Texture(value)


class Material(Editable):
    """The look of a surface. Every field can be set later.

    color: multiplies the texture and the mesh's colours. None leaves those as they are, and
        gives a plain mesh a neutral colour that shows on light and dark pages.
    texture: a Texture, or an image for one: an array, a Pillow image or a path.
    double_sided: False hides the faces that are seen from behind.
    specular, shininess: the colour of Phong's highlight, and its exponent.
    emissive: light that the surface gives off.
    unlit: show the colour as it is, whatever the lights and the shading model.
    line_width, point_size: in pixels. Points of no given size grow as a cloud gets sparser.
    """

    color = Field(optional(parse_color))
    texture = Field(optional(_texture))
    double_sided = Field(arguments.flag)
    specular = Field(parse_color)
    shininess = Field(lambda name, value: arguments.number(name, value, 0, 1e5))
    emissive = Field(parse_color)
    unlit = Field(arguments.flag)
    line_width = Field(check_width)
    point_size = Field(optional(check_width))
    name = Field(optional(lambda _, value: str(value)))

    def __init__(
        self,
        color: Color | None = None,
        texture: object = None,
        double_sided: bool = True,
        *,
        specular: Color = 0.3,
        shininess: float = 24.0,
        emissive: Color = 0.0,
        unlit: bool = False,
        line_width: float = 1.5,
        point_size: float | None = None,
        name: str | None = None,
    ) -> None:
        self.color = color
        self.texture = texture
        self.double_sided = double_sided
        self.specular = specular
        self.shininess = shininess
        self.emissive = emissive
        self.unlit = unlit
        self.line_width = line_width
        self.point_size = point_size
        self.name = name
