"""A vertex and a fragment shader for the reader to edit."""

import time
from collections.abc import Iterator
from textwrap import dedent

from softcg.explain.report import Table, vector
from softcg.gl import GL
from softcg.viewer.lab.faults import TooSlow
from softcg.viewer.lab.lesson import Choice, Lesson, Orbit, Picture, Slider, Source, Variables

# A few triangles are drawn first, and then more. Half a second for a sixteenth of them is eight for the picture.
_TRIAL_STRIDES, _TRIAL_SECONDS = (509, 61, 17), 0.5


def _glsl(text: str) -> str:
    return "#version 330 core" + dedent(text)


_VERTEX = """
    in vec3 position, normal;  // of this vertex
    in vec2 uv;                // its place in the texture
    uniform mat4 clipFromWorld;
    uniform float amount;

    out vec3 vPosition, vNormal;  // to the fragment shader
    out vec2 vUv;

    void main() {{
        {}
        vUv = uv;
        gl_Position = clipFromWorld * vec4(vPosition, 1.0);
    }}
"""

_STILL = _glsl(
    _VERTEX.format("""vPosition = position;
        vNormal = normal;""")
)

_WAVY = _glsl(
    _VERTEX.format("""float height = 0.15 * amount, angle = 14.0 * position.x;
        vPosition = position + vec3(0.0, height * sin(angle), 0.0);
        // The normal must tilt with the wave's slope.
        float slope = 14.0 * height * cos(angle);
        vNormal = normal - vec3(slope * normal.y, 0.0, 0.0);""")
)

_PHONG = _glsl("""
    in vec3 vPosition, vNormal;
    in vec2 vUv;
    uniform vec3 eye, toLight;
    uniform float shininess, amount;
    uniform sampler2D image;
    out vec4 color;  // red, green, blue and alpha, from 0 to 1

    void main() {
        vec3 n = normalize(vNormal);
        vec3 toEye = normalize(eye - vPosition);
        float diffuse = max(dot(n, toLight), 0.0);
        float mirrored = max(dot(reflect(-toLight, n), toEye), 0.0);
        float specular = pow(mirrored, shininess);

        vec3 paint = texture(image, vUv).rgb;
        vec3 light = paint * (0.08 + diffuse) + amount * specular;
        color = vec4(pow(light, vec3(1.0 / 2.2)), 1.0);  // for a screen
    }
""")

_NORMALS = _glsl("""
    in vec3 vNormal;
    out vec4 color;  // red, green, blue and alpha, from 0 to 1

    void main() {
        // x, y and z, from -1 to 1, become red, green and blue.
        vec3 n = normalize(vNormal);
        color = vec4(0.5 + 0.5 * n, 1.0);
    }
""")

_TOON = _glsl("""
    in vec3 vPosition, vNormal;
    uniform vec3 eye, toLight;
    uniform float amount;
    out vec4 color;

    void main() {
        vec3 n = normalize(vNormal);
        float diffuse = max(dot(n, toLight), 0.0);
        float bands = 3.0;
        float stepped = ceil(diffuse * bands) / bands;
        vec3 paint = vec3(1.0, 0.6, 0.25) * (0.4 + 0.6 * stepped);

        // Ink, where the surface turns away from the eye.
        float facing = dot(n, normalize(eye - vPosition));
        if (facing < 0.6 * amount) paint = vec3(0.0);
        color = vec4(paint, 1.0);
    }
""")

_HOLES = _glsl("""
    in vec3 vNormal;
    in vec2 vUv;
    uniform vec3 toLight;
    uniform float amount;
    out vec4 color;

    void main() {
        // discard drops a fragment, so what is behind it shows.
        vec2 inCell = fract(vUv * vec2(20.0, 8.0)) - 0.5;
        if (length(inCell) < 0.7 * amount) discard;

        vec3 n = normalize(vNormal), paint = vec3(1.0, 0.6, 0.25);
        if (!gl_FrontFacing) {  // the inside
            n = -n;
            paint = vec3(0.3, 0.55, 1.0);
        }
        float diffuse = max(dot(n, toLight), 0.0);
        color = vec4(paint * (0.35 + 0.65 * diffuse), 1.0);
    }
""")


def _try_a_few_triangles(v: Variables) -> None:
    """`softcg.gl` stops a loop after a million rounds, but just fewer, at every pixel, would take many minutes."""

    def is_slow(stride: int) -> bool:
        start = time.perf_counter()
        v.draw(v.mesh.faces[::stride])
        return time.perf_counter() - start > _TRIAL_SECONDS

    for stride in _TRIAL_STRIDES:
        if is_slow(stride) and is_slow(stride):  # the first time may have waited for the compiler
            raise TooSlow("this picture would take too long to draw: give the loops fewer rounds")


def _inputs(v: Variables) -> Iterator[Table]:
    with v.context:
        count = GL.glGetProgramiv(v.program, GL.GL_ACTIVE_UNIFORMS)
        used = {GL.glGetActiveUniform(v.program, index)[0].decode() for index in range(count)}
    rows = [
        ("float amount", f"{v.amount:g}"),
        ("float shininess", f"{v.shininess:g}"),
        ("vec3 toLight", vector(v.to_light, 2)),
        ("vec3 eye", vector(v.camera.position, 2)),
        ("mat4 clipFromWorld", "the camera"),
        ("sampler2D image", "the texture"),
    ]
    marked = [(name, value, "yes" if name.split()[1] in used else "no") for name, value in rows]
    note = "Either shader may declare any of these. A slider does nothing until a shader uses its uniform."
    yield Table("Uniforms", ("type and name", "value", "used"), marked, note)
    counts = {"vertices": len(v.mesh.vertices), "triangles": len(v.mesh.faces)}
    note = "Each vertex comes with vec3 position, vec3 normal and vec2 uv."
    yield Table("The model", (), [(name, f"{count:,}") for name, count in counts.items()], note)


SHADERS = Lesson(
    name="shaders",
    title="Write your own shaders",
    text="""
    Two steps of the pipeline are small programs, called *shaders*, that you can write yourself. The *vertex shader*
    runs for each vertex of the model, and sets `gl_Position`: where the camera sees it. Each triangle is then cut
    into *fragments*, one for each pixel that it touches, and the *fragment shader* runs for each to give it a colour.

    Their language, *GLSL*, is like C with vectors: a `vec3` is three numbers, a `mat4` is a matrix, and a `sampler2D`
    is a texture. A shader reads what it marks `in`, and writes what it marks `out`. Each `out` of the vertex shader
    is blended across the triangle, and arrives as the fragment shader's `in` of the same name. A *uniform* is the
    same for the whole picture: here, the sliders and the camera set them.
    """,
    exercise="""
    In Phong's fragment shader, make `paint` a plain `vec3(1.0, 0.1, 0.1)`. Then try `vec3(vUv, 0.0)`.

    In the vertex shader, set `vPosition` to `position + 0.2 * amount * normal`, and move the slider.

    Delete a semicolon, and read the error. Click the error to go to its line.

    Give the toon more bands. In the wave, set `slope` to `0.0`: the shape stays, so what goes wrong?
    """,
    controls=[
        Slider("amount", "amount", 0.5, 0, 1, 0.01),
        Slider("shininess", "shininess", 30, 1, 200),
        Slider("light", "Turn toLight", -20, -180, 180, unit="°"),
        Choice("shape", "Shape", "torus", ("torus", "sphere")),
        Orbit((20, 35)),
        Source("vertex", "Vertex shader", _STILL),
        Source("fragment", "Fragment shader", _PHONG),
    ],
    presets={
        "Phong": {},
        "Normals": {"fragment": _NORMALS},
        "Wave": {"vertex": _WAVY},
        "Toon": {"fragment": _TOON},
        "Holes": {"fragment": _HOLES},
    },
    listing="""
    make = modeling.sphere if shape == "sphere" else modeling.torus
    mesh = make(segments=96)
    camera = cg.Camera.orbit((0, 0, 0), 2.3, *view, fov_y=30)
    camera_from_world = np.diag([1, -1, -1, 1]) @ camera.opencv_from_world
    clip_from_world = cg.perspective(30, size[0] / size[1], 0.1, 10) @ camera_from_world
    to_light = cg.transform_points(cg.rotation_y(light), (0, 0.6, 0.8))
    is_blue = np.indices((128, 256)) // 16 % 2
    texels = np.uint8([(235, 225, 205), (12, 50, 180)])[is_blue[0] ^ is_blue[1]]

    context = gl.Context(size, samples=4, alpha=False)
    with context:
        program = shaders.compileProgram(
            shaders.compileShader(vertex, GL.GL_VERTEX_SHADER),
            shaders.compileShader(fragment, GL.GL_FRAGMENT_SHADER),
        )
        GL.glUseProgram(program)

        inputs = {"position": mesh.vertices, "normal": mesh.normals, "uv": mesh.uvs}
        for name, rows in inputs.items():
            place = GL.glGetAttribLocation(program, name)
            if place >= 0:  # or else the shader does not read it
                GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
                GL.glBufferData(GL.GL_ARRAY_BUFFER, np.float32(rows), GL.GL_STATIC_DRAW)
                GL.glVertexAttribPointer(place, rows.shape[1], GL.GL_FLOAT, False, 0, None)
                GL.glEnableVertexAttribArray(place)

        def uniform(name):
            return GL.glGetUniformLocation(program, name)

        GL.glUniform1f(uniform("amount"), amount)
        GL.glUniform1f(uniform("shininess"), shininess)
        GL.glUniform3f(uniform("toLight"), *to_light)
        GL.glUniform3f(uniform("eye"), *camera.position)
        GL.glUniformMatrix4fv(uniform("clipFromWorld"), 1, True, clip_from_world)

        flat, rgb = GL.GL_TEXTURE_2D, GL.GL_RGB
        GL.glTexImage2D(flat, 0, rgb, 256, 128, 0, rgb, GL.GL_UNSIGNED_BYTE, texels)
        GL.glGenerateMipmap(flat)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glClearColor(0.2, 0.22, 0.27, 1)

    def draw(faces):
        with context:
            GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
            indices = np.uint32(faces)
            GL.glDrawElements(GL.GL_TRIANGLES, indices.size, GL.GL_UNSIGNED_INT, indices)
            return context.image()
    """,
    pictures=[Picture("", "draw(mesh.faces)", is_rendered=False)],
    size=(640, 480),
    numbers=_inputs,
    trial=_try_a_few_triangles,
)
