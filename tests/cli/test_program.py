from unittest.mock import Mock

import pytest

import softcg as cg


def test_version(softcg):
    assert softcg("--version") == (0, f"softcg {cg.__version__}\n", "")


def test_no_arguments_give_the_help(softcg):
    assert softcg("") == softcg("--help")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("rendr wedge.obj", 2, "'render'"),
        ("turntable wedge.obj --secnds 2", 2, "'--seconds'"),
        ("convert wedge.obj -o a.stl --unit inch", 2, "Did you mean 'in'?"),
        ("explain wedge.obj --point 0,0,0 --node wedg", 1, "Did you mean 'wedge'?"),
        ("view wedge.obj -o a.png --hide wedg", 1, "Did you mean 'wedge'?"),
        ("batch wedge.obj -o out --outputs color,dept", 2, "Did you mean 'depth'?"),
        ("render", 2, "MODEL"),
        ("render wedge.obj --size", 2, "--size"),
        ("info 'two\nlines.obj'", 1, r"two\nlines.obj: "),
        ("info .", 1, "this is a folder"),
        ("sheet wedge.obj -o .", 2, "not a folder"),
    ],
)
def test_errors(softcg, line, status, words):
    result = softcg(line)
    assert (result.status, result.out) == (status, "")
    assert words in result.complaint


@pytest.mark.parametrize(("error", "words"), [(MemoryError(), "out of memory"), (KeyError("x"), "bug in softcg")])
def test_surprises_are_one_line(softcg, monkeypatch, error, words):
    monkeypatch.setattr("softcg.cli.models.load", Mock(side_effect=error))
    result = softcg("info wedge.obj")
    assert result.status == 1
    assert words in result.complaint
    monkeypatch.setenv("SOFTCG_TRACEBACK", "1")
    with pytest.raises(type(error)):
        softcg("info wedge.obj")
