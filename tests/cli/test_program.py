import shlex
from unittest.mock import Mock

import pytest

import softcg as cg
from softcg.cli import program


def test_version(softcg):
    assert softcg("--version") == (0, f"softcg {cg.__version__}\n", "")


def test_no_arguments_give_the_help(softcg):
    assert softcg("") == softcg("--help")


@pytest.mark.parametrize("command", ["", *program.softcg.commands])
def test_help_shows_examples_that_parse(softcg, command):
    examples = softcg(f"{command} --help").out.partition("Examples:")[2].strip().splitlines()
    assert examples
    for example in examples:
        name, *arguments = shlex.split(example.partition("softcg ")[2].partition("|")[0])
        if "--help" not in arguments:
            program.softcg.commands[name].make_context(name, arguments)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("rendr wedge.obj", 2, "'render'"),
        ("render", 2, "MODEL"),
        ("render wedge.obj --size", 2, "--size"),
        ("info 'two\nlines.obj'", 1, r"two\nlines.obj: there is no such file"),
        ("render .", 1, "this is a folder"),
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
