"""GLU and GLUT against PyOpenGL with Mesa's GLU and freeglut. questions.py is the program that both sides run."""

import numpy as np
import pytest
from gl.programs.comparing import agreement


@pytest.mark.parametrize(
    ("subject", "slack", "least"),
    # Mesa's GLU cuts straight across a long side of a trimming loop, and freeglut has older versions of some letters.
    [
        ("solids", 0, 0.99),
        ("extrusions", 0, 0.99),
        ("wires", 1, 0.99),
        ("nurbs", 0, 0.95),
        ("lettering", 0, 0.92),
        ("strokes", 1, 0.99),
    ],
)
def test_pictures_agree(answers, subject, slack, least):
    assert all(theirs.any() for _, theirs, _ in answers(subject))
    shares = {case: agreement(theirs, ours, slack).drawn for case, theirs, ours in answers(subject)}
    assert {case: share for case, share in shares.items() if share < least} == {}


@pytest.mark.parametrize("subject", ["numbers", "areas", "errors"])
def test_values_agree(answers, subject):
    for case, theirs, ours in answers(subject):
        assert np.shape(ours) == np.shape(theirs), case
        assert np.allclose(ours, theirs, rtol=1e-5, atol=1e-5), case


def test_mipmaps_have_the_same_sizes_and_texels(answers):
    for case, theirs, ours in answers("mipmaps"):
        assert ours.shape == theirs.shape, case
        assert np.abs(ours.astype(int) - theirs).max(initial=0) <= 2, case


def test_every_name_is_there_with_the_same_value(answers):
    # PyOpenGL has these wrong (freeglut's header is the judge), or they are its own or Apple's.
    excused = ("GLUT_KEY_NUM_LOCK", "GLUT_KEY_BEGIN", "GLUT_KEY_DELETE", "GLUT_FULL_SCREEN", "GLUT_DIRECT_RENDERING")
    excused += ("GLUT_GUARD_CALLBACKS", "GLUT_3_2_CORE_PROFILE", "GLUT_NO_RECOVERY", "glunurbs", "glustruct")
    for _, theirs, ours in answers("names"):
        assert {name for name, value in theirs.items() if ours.get(name, "") != value} <= set(excused)
