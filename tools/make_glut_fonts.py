"""Write src/softcg/gl/toolkit/fonts/*.json.gz, from Debian's xfonts-base, xfonts-75dpi and hershey-fonts-data.

The stroke font's spacing is measured from freeglut, so this needs PyOpenGL and a display: xvfb-run python THIS_FILE.
"""

import codecs
import gzip
import json
from pathlib import Path

import numpy as np
from OpenGL import GL, GLUT
from PIL.PcfFontFile import PcfFontFile

OUT = Path(__file__).parents[1] / "src/softcg/gl/toolkit/fonts"
X11_FONTS = {
    "8_BY_13": "misc/8x13",
    "9_BY_15": "misc/9x15",
    "TIMES_ROMAN_10": "75dpi/timR10",
    "TIMES_ROMAN_24": "75dpi/timR24",
    "HELVETICA_10": "75dpi/helvR10",
    "HELVETICA_12": "75dpi/helvR12",
    "HELVETICA_18": "75dpi/helvR18",
}

# GLUT took Adobe's fonts when these three codes were curly quotes and a minus sign.
ADOBE = str.maketrans("'`-", "\u2019\u2018\u2212")
CODEC = codecs.CodecInfo(None, lambda data, *_: (bytes(data).decode("latin-1").translate(ADOBE), len(data)))
codecs.register(lambda name: CODEC if name == "adobe_latin" else None)


def bitmap_glyphs(name):
    """For each Latin-1 code: the advance, the left and bottom of the ink, its width, and its rows from the bottom."""
    with gzip.open(f"/usr/share/fonts/X11/{name}.pcf.gz") as file:
        font = PcfFontFile(file, "adobe_latin" if "75dpi" in name else "latin-1")
    glyphs = {}
    for code, glyph in enumerate(font.glyph):
        if glyph and code:
            (advance, _), (left, _, _, descent), _, image = glyph
            rows = np.packbits(np.asarray(image, bool).reshape(image.height, image.width)[::-1], axis=1)
            glyphs[code] = [advance, left, -descent, image.width, rows.tobytes().hex()]
    return glyphs


def stroke_glyphs():
    """For each ASCII code: GLUT's advance and left margin, and Hershey's strokes. Capitals are 21 units high."""
    glyphs = {}
    for code, line in enumerate(Path("/usr/share/hershey-fonts/rowmans.jhf").read_text().splitlines(), 32):
        strokes = [
            [(ord(x) - ord("R"), 9 - ord(y) + ord("R")) for x, y in zip(part[::2], part[1::2], strict=True)]
            for part in line[10:].split(" R")
            if part
        ]
        glyphs[code] = [*spacing(code), strokes]
    return glyphs


def spacing(code):
    GL.glLoadIdentity()
    GL.glOrtho(-512, 512, -512, 512, -1, 1)
    GL.glViewport(-512, -512, 1024, 1024)
    GL.glFeedbackBuffer(4096, GL.GL_2D)
    GL.glRenderMode(GL.GL_FEEDBACK)
    GLUT.glutStrokeCharacter(GLUT.GLUT_STROKE_ROMAN, code)
    left = min((float(end.vertex[0]) for _, *ends in GL.glRenderMode(GL.GL_RENDER) for end in ends), default=0)
    return round(float(GL.glGetFloatv(GL.GL_MODELVIEW_MATRIX)[3, 0]) * 512, 3), round(left, 2)


def save(name, content):
    (OUT / name).write_bytes(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), mtime=0))


GLUT.glutInit()
GLUT.glutCreateWindow(b"fonts")
save("bitmaps.json.gz", {name: bitmap_glyphs(file) for name, file in X11_FONTS.items()})
save("strokes.json.gz", stroke_glyphs())
