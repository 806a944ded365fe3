import numpy as np
import pytest

import softcg as cg
from softcg.errors import SoftcgWarning
from softcg.gl import GL, GLU, Context


@pytest.fixture(autouse=True)
def context():
    with Context(64) as context:
        yield context


@pytest.mark.parametrize(("format", "count"), [(GL.GL_LUMINANCE_ALPHA, 2), (GL.GL_BGRA, 4), (GL.GL_ALPHA, 1)])
def test_scaling_by_any_ratio_averages_the_area_under_each_pixel(format, count):
    image, scaled = np.random.default_rng(1).integers(0, 256, (6, 12, count), np.uint8), np.zeros((4, 5, count), "f")
    assert GLU.gluScaleImage(format, 12, 6, GL.GL_UNSIGNED_BYTE, image, 5, 4, GL.GL_FLOAT, scaled) == 0
    assert scaled * 255 == pytest.approx(
        image.repeat(4, 0).repeat(5, 1).reshape(4, 6, 5, 12, -1).mean((1, 3)), abs=1e-3
    )


def test_a_1d_mipmap_ends_in_the_mean_and_obeys_the_unpacking_modes():
    GL.glPixelStorei(GL.GL_UNPACK_SKIP_PIXELS, 1)
    GLU.gluBuild1DMipmaps(GL.GL_TEXTURE_1D, 1, 4, GL.GL_LUMINANCE, GL.GL_UNSIGNED_BYTE, bytes([255, 0, 40, 80, 200]))
    assert GL.glGetIntegerv(GL.GL_UNPACK_SKIP_PIXELS) == 1
    assert list(GL.glGetTexImage(GL.GL_TEXTURE_1D, 2, GL.GL_RED, GL.GL_UNSIGNED_BYTE)) == [80]


def test_only_the_levels_asked_for_are_loaded():
    image = GL.GL_TEXTURE_2D, GL.GL_RGBA, 8, 8, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE
    GLU.gluBuild2DMipmapLevels(*image, 1, 2, 3, bytes(256))
    widths = [GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_2D, level, GL.GL_TEXTURE_WIDTH) for level in range(5)]
    assert widths == [0, 0, 4, 2, 0]
    with pytest.raises(GLU.GLUError, match="no levels 2 to 5"):
        GLU.gluBuild2DMipmapLevels(*image, 1, 2, 5, bytes(256))
    with pytest.raises(cg.Error, match="take 256 bytes"):
        GLU.gluBuild2DMipmaps(*image, bytes(255))


def test_unproject_takes_a_depth_as_glreadpixels_returns_it():
    GL.glClearDepth(0.75)
    GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
    depth = GL.glReadPixels(16, 32, 1, 1, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT)
    for z in (depth, depth[0], GL.GLfloat(0.75)):
        assert GLU.gluUnProject(16, 32, z) == pytest.approx((-0.5, 0, 0.5))
        assert GLU.gluProject(0, 0, z) == pytest.approx((32, 32, 0.875))
    with pytest.raises(cg.Error, match="gluUnProject"):
        GLU.gluUnProject(16, 32, np.zeros(2))


def test_unproject_undoes_project_and_a_pick_matrix_finds_what_is_there():
    GL.glMatrixMode(GL.GL_PROJECTION)
    GLU.gluPerspective(40, 1, 1, 10)
    GLU.gluLookAt(1, 2, 5, 0, 0, 0, 0, 1, 0)
    x, y, depth = GLU.gluProject(0.5, 0.3, -0.2)
    assert GLU.gluUnProject(x, y, depth) == pytest.approx((0.5, 0.3, -0.2))

    camera = GL.glGetDoublev(GL.GL_PROJECTION_MATRIX)
    GL.glLoadIdentity()
    GLU.gluPickMatrix(x, y, 2, 2)
    GL.glMultMatrixd(camera)
    assert GLU.gluProject(0.5, 0.3, -0.2)[:2] == pytest.approx((32, 32), abs=1e-3)


def test_flat_normals_give_each_facet_one_colour(context):
    GL.glEnable(GL.GL_LIGHTING)
    GL.glEnable(GL.GL_LIGHT0)
    GL.glLightfv(GL.GL_LIGHT0, GL.GL_POSITION, (0.4, 0.25, -1, 0))
    GL.glRotatef(180, 1, 0, 0)
    quadric = GLU.gluNewQuadric()
    GLU.gluQuadricNormals(quadric, GLU.GLU_FLAT)
    GLU.gluCylinder(quadric, 0.9, 0, 0.5, 5, 2)
    assert len(np.unique(context.image()[..., 0])) == 5 + 1


def test_views_that_cannot_be_made_say_so():
    with pytest.warns(SoftcgWarning, match="gluPerspective did nothing"):
        GLU.gluPerspective(45, 0, 1, 10)
    with pytest.warns(SoftcgWarning, match="up vector"):
        GLU.gluLookAt(0, 5, 0, 0, 0, 0, 0, 1, 0)
    with pytest.raises(ValueError, match="no inverse"):
        GLU.gluUnProject(1, 1, 1)
