"""Seeded OpenGL programs, as lists of calls that any implementation can run."""

import numpy as np

from softcg.gl import GL

SIZE = (96, 80)

COMPARISONS = "NEVER LESS EQUAL LEQUAL GREATER NOTEQUAL GEQUAL ALWAYS"
FACES = "FRONT BACK FRONT_AND_BACK"
# Not GL_QUADS, which Mesa cuts along one diagonal or the other, by whether they are listed or clipped.
SURFACES = "TRIANGLES TRIANGLE_STRIP TRIANGLE_FAN QUAD_STRIP POLYGON"
STROKES = "POINTS LINES LINE_STRIP LINE_LOOP"
FACTORS = """ZERO ONE SRC_COLOR ONE_MINUS_SRC_COLOR DST_COLOR ONE_MINUS_DST_COLOR SRC_ALPHA ONE_MINUS_SRC_ALPHA
    DST_ALPHA ONE_MINUS_DST_ALPHA CONSTANT_COLOR ONE_MINUS_CONSTANT_COLOR CONSTANT_ALPHA ONE_MINUS_CONSTANT_ALPHA"""


def run(gl, calls):
    """What each call returned, or the code of its error."""
    results = []
    for name, *arguments in calls:
        try:
            results.append(getattr(gl, name)(*arguments))
        except gl.GLError as error:
            results.append(f"error {error.err}")
    return results


def read_buffers(gl):
    width, height = SIZE
    color = np.frombuffer(gl.glReadPixels(0, 0, *SIZE, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE), np.uint8)
    depth = gl.glReadPixels(0, 0, *SIZE, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT)
    stencil = np.frombuffer(gl.glReadPixels(0, 0, *SIZE, GL.GL_STENCIL_INDEX, GL.GL_UNSIGNED_BYTE), np.uint8)
    return color.reshape(height, width, 4), depth.reshape(height, width), stencil.reshape(height, width)


class Program:
    """Each theme is a method that makes a few calls. Draws come between them."""

    def __init__(self, seed, themes, primitives=SURFACES, draws=6):
        self.random, self.calls, self.primitives = np.random.default_rng(seed), [], primitives
        self.call("ClearColor", *self.color())
        self.call("Clear", GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT | GL.GL_STENCIL_BUFFER_BIT)
        self.call("MatrixMode", GL.GL_PROJECTION)
        self.call(*self.one_of(("Frustum", -1, 1, -1, 1, 2.6, 9), ("Ortho", -1.6, 1.6, -1.5, 1.5, 2.6, 9)))
        self.call("MatrixMode", GL.GL_MODELVIEW)
        self.call("Translatef", 0, 0, -4)
        for _ in range(draws):
            for theme in self.random.permutation(themes)[:4]:
                getattr(self, theme)()
            self.draw()

    def call(self, name, *arguments):
        self.calls.append((f"gl{name}", *arguments))

    def one_of(self, *options):
        return options[self.random.integers(len(options))]

    def pick(self, names):
        return getattr(GL, "GL_" + self.one_of(*names.split()))

    def chance(self, share=0.5):
        return bool(self.random.random() < share)

    def whole(self, low, high):
        return int(self.random.integers(low, high + 1))

    def reals(self, count, low=-1.0, high=1.0):
        return self.random.uniform(low, high, count).astype(np.float32).tolist()

    def color(self):
        return self.reals(4, 0, 1)

    def switch(self, names, share=0.7):
        for name in names.split():
            self.call("Enable" if self.chance(share) else "Disable", self.pick(name))

    def bytes(self, *shape):
        return self.random.integers(0, 256, shape, np.uint8)

    def draw(self):
        mode, count = self.pick(self.primitives), self.whole(4, 9)
        vertices = np.array(self.reals((count, 3), -1.7, 1.7), np.float32)
        if mode in (GL.GL_POLYGON, GL.GL_QUAD_STRIP):  # these must be flat and convex
            step = np.arange(count)
            angles = 2 * np.pi * (step / count if mode == GL.GL_POLYGON else (step + 1) // 2 * (-1) ** step / -10)
            vertices = np.stack([np.cos(angles), np.sin(angles), np.full(count, 0.3)], 1) @ vertices[:3]
        arrays = {
            "Color": self.reals((count, 4), 0, 1),
            "Normal": self.reals((count, 3)),
            "TexCoord": self.reals((count, 2), -0.4, 1.4),
            "Vertex": vertices.tolist(),
        }
        arrays = {name: rows for name, rows in arrays.items() if name == "Vertex" or self.chance(0.85)}
        is_listed = self.chance(0.3)
        if is_listed:
            self.call("NewList", 1, GL.GL_COMPILE)
        self.one_of(self.draw_immediately, self.draw_arrays)(mode, arrays, count)
        if is_listed:
            self.call("EndList")
            self.call("CallList", 1)

    def draw_immediately(self, mode, arrays, count):
        self.call("Begin", mode)
        for index in range(count):
            self.call("MultiTexCoord2f", GL.GL_TEXTURE1, *self.reals(2, 0, 1))
            if mode in (GL.GL_TRIANGLES, GL.GL_POLYGON):  # Mesa wrongly heeds the flags of strips and fans too
                self.call("EdgeFlag", self.chance(0.8))
            for name, rows in arrays.items():
                self.call(f"{name}{len(rows[index])}fv", rows[index])
        self.call("End")
        self.call("EdgeFlag", True)

    def draw_arrays(self, mode, arrays, count):
        self.call("PushClientAttrib", GL.GL_CLIENT_VERTEX_ARRAY_BIT)
        for name, rows in arrays.items():
            self.call("EnableClientState", self.pick(f"{name}_ARRAY".upper().replace("TEXC", "TEXTURE_C")))
            self.call(f"{name}Pointerf", np.array(rows, np.float32))
        self.call(*self.one_of(("DrawArrays", mode, 0, count), ("DrawElementsus", mode, list(range(count)))))
        self.call("PopClientAttrib")
        # The specification leaves these undefined after a draw from arrays.
        self.call("Color4fv", self.color())
        self.call("Normal3fv", self.reals(3))
        self.call("TexCoord2fv", self.reals(2))

    def transforms(self):
        self.call("LoadIdentity")
        self.call("Translatef", *self.reals(2, -0.4, 0.4), -4.5)
        self.call("Rotatef", *self.reals(1, -180, 180), *self.reals(3))
        self.call("Scalef", *self.reals(3, 0.6, 1.1))
        if self.chance(0.3):
            self.call("Viewport", self.whole(-20, 30), self.whole(-20, 30), self.whole(40, 120), self.whole(40, 120))
            self.call("DepthRange", *self.reals(2, -0.2, 1.2))

    def clipping(self):
        plane = self.one_of("CLIP_PLANE0", "CLIP_PLANE5")
        self.call("ClipPlane", self.pick(plane), [*self.reals(3), 0.4])
        self.switch(plane)
        self.switch("SCISSOR_TEST", 0.4)
        self.call("Scissor", self.whole(-9, 40), self.whole(-9, 40), self.whole(20, 90), self.whole(20, 90))

    def faces(self):
        self.switch("CULL_FACE POLYGON_STIPPLE", 0.3)
        self.call("CullFace", self.pick("FRONT BACK BACK FRONT " + FACES))
        self.call("FrontFace", self.pick("CW CCW"))
        self.call("ShadeModel", self.pick("FLAT SMOOTH"))
        self.call("PolygonStipple", np.tile(self.bytes(16, 4), (2, 1)))  # Mesa counts rows from a window's top

    def outlines(self):
        self.call("PolygonMode", self.pick(FACES), self.pick("POINT LINE LINE FILL"))

    def widths(self):
        self.call("LineWidth", self.whole(1, 5))
        self.call("PointSize", self.whole(1, 9))

    def depth(self):
        self.switch("DEPTH_TEST POLYGON_OFFSET_FILL", 0.8)
        self.call("DepthFunc", self.pick("LESS LEQUAL LESS " + COMPARISONS))
        self.call("DepthMask", self.chance(0.8))
        self.call("PolygonOffset", *self.reals(1, -2, 2), *self.reals(1, -9, 9))

    def stencil(self):
        operations = "KEEP ZERO REPLACE INCR DECR INVERT INCR_WRAP DECR_WRAP"
        self.switch("STENCIL_TEST", 0.9)
        self.call("StencilFunc", self.pick("ALWAYS " + COMPARISONS), self.whole(0, 3), self.one_of(255, 2, 1))
        self.call("StencilOp", *(self.pick(operations) for _ in range(3)))
        self.call("StencilMask", self.one_of(255, 255, 0x35))

    def blending(self):
        self.switch("BLEND")
        self.switch("ALPHA_TEST", 0.3)
        self.call("AlphaFunc", self.pick("LESS LEQUAL GREATER GEQUAL ALWAYS"), *self.reals(1, 0.2, 0.8))
        self.call("BlendColor", *self.color())
        self.call("BlendFunc", self.pick(FACTORS + " SRC_ALPHA_SATURATE"), self.pick(FACTORS))
        if self.chance(0.3):
            self.call("BlendFuncSeparate", *(self.pick(FACTORS) for _ in range(4)))
        self.call("BlendEquation", self.pick("FUNC_ADD FUNC_ADD FUNC_ADD FUNC_SUBTRACT FUNC_REVERSE_SUBTRACT MIN MAX"))

    def masks(self):
        self.call("ColorMask", *(self.chance(0.8) for _ in range(4)))
        self.switch("COLOR_LOGIC_OP", 0.3)
        self.call("LogicOp", self.pick("CLEAR SET COPY COPY_INVERTED NOOP INVERT"))  # the rest magnify rounding
        if self.chance(0.2):
            self.call("ClearColor", *self.color())
            self.call("ClearDepth", *self.reals(1, 0.3, 1))
            self.call("ClearStencil", self.whole(0, 3))
            self.call("Clear", self.pick("COLOR_BUFFER_BIT DEPTH_BUFFER_BIT STENCIL_BUFFER_BIT"))

    def lighting(self):
        name = self.one_of("LIGHT0", "LIGHT1", "LIGHT7")
        light = self.pick(name)
        self.switch(f"LIGHTING {name}", 0.9)
        self.switch("NORMALIZE RESCALE_NORMAL", 0.4)
        self.call("Lightfv", light, GL.GL_POSITION, [*self.reals(3, -3, 3), self.one_of(0, 1, 2)])
        for kind in ("DIFFUSE", "SPECULAR", "AMBIENT"):
            self.call("Lightfv", light, self.pick(kind), self.color())
        self.call("Lightf", light, self.pick("LINEAR_ATTENUATION QUADRATIC_ATTENUATION"), *self.reals(1, 0, 0.3))
        self.call("Lightf", light, GL.GL_SPOT_CUTOFF, self.one_of(180, 180, 70, 90))
        self.call("Lightf", light, GL.GL_SPOT_EXPONENT, self.whole(0, 4))
        self.call("Lightfv", light, GL.GL_SPOT_DIRECTION, self.reals(3))
        self.call("LightModeli", self.pick("LIGHT_MODEL_TWO_SIDE LIGHT_MODEL_LOCAL_VIEWER"), self.chance(0.7))
        self.call("LightModeli", GL.GL_LIGHT_MODEL_COLOR_CONTROL, self.pick("SINGLE_COLOR SEPARATE_SPECULAR_COLOR"))
        self.call("LightModelfv", GL.GL_LIGHT_MODEL_AMBIENT, self.color())
        properties = "AMBIENT DIFFUSE SPECULAR EMISSION AMBIENT_AND_DIFFUSE"
        # Mesa's tracked colour lags behind unless it is asked for, and materials set beside it get lost.
        self.call("GetMaterialfv", GL.GL_FRONT, GL.GL_AMBIENT)
        self.call("Disable", GL.GL_COLOR_MATERIAL)
        self.call("Materialfv", self.pick(FACES), self.pick(properties), self.color())
        self.call("Materialfv", self.pick(FACES), GL.GL_SPECULAR, self.color())
        self.call("Materialf", GL.GL_FRONT_AND_BACK, GL.GL_SHININESS, self.whole(1, 20))
        self.call("ColorMaterial", self.pick(FACES), self.pick(properties))
        self.switch("COLOR_MATERIAL", 0.4)

    def fog(self):
        self.switch("FOG")
        self.call("Fogi", GL.GL_FOG_MODE, self.pick("LINEAR EXP EXP2"))
        self.call("Fogfv", GL.GL_FOG_COLOR, self.color())
        for name, low, high in (("FOG_DENSITY", 0, 0.4), ("FOG_START", 1, 4), ("FOG_END", 5, 8)):
            self.call("Fogf", self.pick(name), *self.reals(1, low, high))

    def later_fog(self):
        """What came with OpenGL 1.4, and Mesa's glPopAttrib forgets."""
        self.fog()
        self.switch("COLOR_SUM", 0.3)
        self.call("SecondaryColor3fv", self.reals(3, 0, 0.5))
        self.call("Fogi", GL.GL_FOG_COORD_SRC, self.pick("FRAGMENT_DEPTH FRAGMENT_DEPTH FOG_COORD"))
        self.call("FogCoordf", *self.reals(1, 0, 6))

    def textures(self):
        self.call("ActiveTexture", self.pick("TEXTURE0 TEXTURE0 TEXTURE1"))
        name = self.one_of("TEXTURE_2D", "TEXTURE_2D", "TEXTURE_1D")
        target, internal = self.pick(name), self.pick("ALPHA LUMINANCE LUMINANCE_ALPHA INTENSITY RGB RGBA RGBA")
        self.call("BindTexture", target, self.whole(1, 3) + 3 * (name == "TEXTURE_1D"))
        size = (self.one_of(4, 8, 5), self.one_of(4, 8, 3))[: int(name[-2])]
        for level in range(max(size).bit_length()):
            sides = [max(side >> level, 1) for side in size]
            pixels = self.bytes(*sides[::-1], 4)
            self.call(
                f"TexImage{name[-2:]}", target, level, internal, *sides, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels
            )
        linear = self.one_of("LINEAR", "NEAREST")
        self.call("TexParameteri", target, GL.GL_TEXTURE_MAG_FILTER, self.pick(linear))
        filters = f"{linear} {linear}_MIPMAP_NEAREST {linear}_MIPMAP_LINEAR"
        self.call("TexParameteri", target, GL.GL_TEXTURE_MIN_FILTER, self.pick(filters))
        for axis in ("TEXTURE_WRAP_S", "TEXTURE_WRAP_T"):
            wrap = self.pick("REPEAT CLAMP CLAMP_TO_EDGE CLAMP_TO_BORDER MIRRORED_REPEAT")
            self.call("TexParameteri", target, self.pick(axis), wrap)
        self.call("TexParameterfv", target, GL.GL_TEXTURE_BORDER_COLOR, self.color())
        self.switch("TEXTURE_2D", 0.2)
        self.switch(name, 0.9)
        self.call("TexEnvi", GL.GL_TEXTURE_ENV, GL.GL_TEXTURE_ENV_MODE, self.pick("MODULATE REPLACE DECAL BLEND ADD"))
        self.call("TexEnvfv", GL.GL_TEXTURE_ENV, GL.GL_TEXTURE_ENV_COLOR, self.color())

    def combiners(self):
        self.textures()
        functions, operands = "REPLACE MODULATE ADD ADD_SIGNED INTERPOLATE SUBTRACT", "SRC_ALPHA ONE_MINUS_SRC_ALPHA"
        settings = {"TEXTURE_ENV_MODE": "COMBINE", "COMBINE_ALPHA": functions}
        settings["COMBINE_RGB"] = functions + " DOT3_RGB DOT3_RGBA"
        for index in range(3):
            settings |= {f"SRC{index}_{part}": "TEXTURE CONSTANT PRIMARY_COLOR PREVIOUS" for part in ("RGB", "ALPHA")}
            settings[f"OPERAND{index}_RGB"] = operands + " SRC_COLOR ONE_MINUS_SRC_COLOR"
            settings[f"OPERAND{index}_ALPHA"] = operands
        for name, options in settings.items():
            self.call("TexEnvi", GL.GL_TEXTURE_ENV, self.pick(name), self.pick(options))
        self.call("TexEnvf", GL.GL_TEXTURE_ENV, self.pick("RGB_SCALE ALPHA_SCALE"), self.one_of(1, 1, 2))

    def generation(self):
        self.textures()
        for axis in "ST":
            self.switch(f"TEXTURE_GEN_{axis}")
            mode = self.pick("OBJECT_LINEAR EYE_LINEAR SPHERE_MAP NORMAL_MAP REFLECTION_MAP")
            self.call("TexGeni", self.pick(axis), GL.GL_TEXTURE_GEN_MODE, mode)
            self.call("TexGenfv", self.pick(axis), self.pick("OBJECT_PLANE EYE_PLANE"), self.reals(4))
        self.call("MatrixMode", GL.GL_TEXTURE)
        self.call("LoadMatrixf", np.eye(4) + self.reals((4, 4), -0.1, 0.1))
        self.call("MatrixMode", GL.GL_MODELVIEW)

    def images(self):
        width, height = self.whole(1, 40), self.whole(1, 30)
        self.call("Disable", GL.GL_FOG)  # Mesa does not fog images by their distance
        self.call("Color4fv", self.color())
        self.call(
            *self.one_of(("RasterPos3f", *self.reals(3)), ("WindowPos2i", self.whole(-9, 80), self.whole(-9, 70)))
        )
        self.call("PixelZoom", self.one_of(1, 1, 2, -1), self.one_of(1, 1, 3, -2))
        self.call("PixelTransferf", self.pick("RED_SCALE GREEN_BIAS ALPHA_SCALE"), *self.reals(1, 0, 1))
        format, pixels = self.pick("RGB RGBA BGRA LUMINANCE LUMINANCE_ALPHA GREEN"), self.bytes(height, width + 4, 4)
        self.call("Bitmap", width, height, *self.reals(2, 0, 4), self.whole(-9, 9), self.whole(-9, 9), self.bytes(240))
        self.call("DrawPixels", width, height, format, GL.GL_UNSIGNED_BYTE, pixels)
        self.call("PixelZoom", 1, 1)
        self.call("WindowPos2i", self.whole(45, 80), self.whole(0, 60))
        self.call("CopyPixels", self.whole(0, 4), self.whole(0, 40), width, height, GL.GL_COLOR)
        for name, value in ((GL.GL_RED_SCALE, 1), (GL.GL_GREEN_BIAS, 0), (GL.GL_ALPHA_SCALE, 1)):
            self.call("PixelTransferf", name, value)

    def evaluators(self):
        order = (self.whole(2, 4), self.whole(2, 4))
        grid = np.stack([*np.meshgrid(*(np.linspace(-1, 1, count) for count in order[::-1])), np.zeros(order)], axis=2)
        self.call("Map2f", GL.GL_MAP2_VERTEX_3, 0, 1, 2, 4, grid + self.reals((*order, 3), -0.5, 0.5))
        self.call("Map2f", GL.GL_MAP2_COLOR_4, 0, 1, 2, 4, self.reals((2, 3, 4), 0, 1))
        self.switch("MAP2_VERTEX_3 MAP2_COLOR_4 AUTO_NORMAL", 0.8)
        self.call("Color4fv", self.color())
        self.call("Disable", GL.GL_COLOR_MATERIAL)  # which Mesa mixes up with evaluated colours
        self.call("MapGrid2f", 4, 0, 1, 3, 2, 4)
        self.call("EvalMesh2", GL.GL_FILL, 0, 4, 0, 3)
        self.call("Normal3fv", self.reals(3))  # Mesa may leave an evaluated one current

    def attributes(self):
        self.call("PushAttrib", self.whole(0, 0xFFFFF))
        for _ in range(3):
            self.one_of(self.depth, self.blending, self.faces, self.lighting, self.fog, self.clipping, self.stencil)()
        self.call("GetMaterialfv", GL.GL_FRONT, GL.GL_AMBIENT)  # or Mesa applies the latest materials after the pop
        self.call("PopAttrib")
