import numpy as np
import pytest

from softcg import FormatError
from softcg.formats.model_file import ModelFile
from softcg.formats.xml_tree import MAX_DEPTH, line_of, parse, rows_of


@pytest.fixture
def parsed(write):
    return lambda text, **options: parse(ModelFile(write("a.xml", text)), **options)


def test_elements_lose_their_prefixes_and_know_their_lines(parsed):
    (child,) = parsed('<a xmlns="urn:a">\n\n<m:b p:c="&lt;">text</m:b></a>')
    assert (child.tag, child.attrib, child.text, line_of(child)) == ("b", {"p:c": "<"}, "text", 3)


def test_blank_lines_above_the_declaration_are_forgiven(parsed):
    assert line_of(parsed('\n\n<?xml version="1.0"?>\n<a/>')) == 4


def test_rows_become_a_table(parsed):
    root = parsed('<a><v x="1" y="2"/> <b/> <v y="4"></v></a>', rows={"v": ("x", "y")})
    np.testing.assert_array_equal(rows_of(root, 2), [[1, 2], [np.nan, 4]])
    assert [child.tag for child in root] == ["b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [\n<!ENTITY x "ha"><!ENTITY y "&x;&x;">]><a>&y;</a>', "line 2: the XML entity 'x' is refused"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]><a>&x;</a>', "entity 'x' is refused"),
        ('<!DOCTYPE a [<!ATTLIST a b CDATA "long">]><a/>', "attribute list for <a> is refused"),
        ("<a>" * (MAX_DEPTH + 1), "nested more than"),
        ("<a>\n<b></a>", "line 2: this is not well-formed XML: mismatched tag"),
        ("", "no element found"),
        ('<a>\n<v x="one"/></a>', "line 2: <v> has a value that is not a number: 'one'"),
    ],
)
def test_refusals(parsed, text, message):
    with pytest.raises(FormatError, match=message):
        parsed(text, rows={"v": ("x",)})
