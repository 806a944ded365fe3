import json
import os
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest

import softcg as cg
from softcg.cli.program import run

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture
def softcg(capsys, wedges):
    wedges("models/a.obj")
    return lambda line: (run(["batch", *shlex.split(line)]), *capsys.readouterr())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [unquote(value) for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_command_makes_what_python_makes(softcg, contents):
    line = "--views 3 --layout random --elevation 0,60 --seed 5 --size 24x16 --outputs color,depth.png --unit-box"
    assert softcg(f"models -o out {line} --background 336699 --shadows --up -z --timeout none")[0] == 0
    options = {"views": 3, "layout": "random", "elevation": (0, 60), "seed": 5, "size": (24, 16), "unit_box": True}
    options |= {"outputs": ("color", "depth.png"), "background": "#336699", "shadows": True, "up": (0, 0, -1)}
    cg.render_batch("models", "python", **options)
    assert contents("out") == contents("python")


def test_a_failure_is_a_line_a_count_on_the_bar_and_the_exit_status(softcg):
    Path("models/bad.obj").write_text("f 1 2 3\n")
    status, out, err = softcg("models -o out --views 1 --size 8 --progress")
    assert (status, out) == (1, f"1 rendered, 0 kept, 1 failed; see {Path('out/index.html')}\n")
    assert err.startswith("softcg: error: bad.obj")
    assert re.search(r"2/2 [\d.]+ models/\w+ 0:00:00 left, 1 failed", err)
    ok, failed = map(json.loads, Path("out/manifest.jsonl").read_text().splitlines())
    assert {"format": 1, "model": "a.obj", "status": "ok", "warnings": [], "error": None}.items() <= ok.items()
    assert (failed["model"], failed["status"]) == ("bad.obj", "failed")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--views 0", "--views must be from 1"),
        ("--elevation 0,90", '--elevation must be one angle for a ring; a range needs --layout sphere or "random"'),
        ("--memory-limit lots", "--memory-limit must be like 4GB"),
        ("--outputs dpeth", "each of --outputs"),
        ("--bounces 2", "--bounces needs --method raytrace"),
        ("--size 9", "set --overwrite"),
    ],
)
def test_mistakes_name_the_flag(softcg, line, words):
    softcg("models -o out --views 1 --size 8")
    status, out, err = softcg(f"models -o out --views 1 --size 8 {line}")
    assert (status, out) == (2, "")
    assert words in err


@pytest.mark.skipif(os.name != "posix", reason="Windows allows no such names")
def test_the_index_shows_names_and_errors_as_text_and_every_link_works(softcg, wedges):
    wedges('models/<i>&"#?%20.obj', "models/javascript:x.obj")
    Path("models/<u>.obj").write_text("v <script> 0 0\n")
    softcg("models -o out --views 1 --size 8")
    page = Page("out/index.html")
    assert not {"i", "u", "script"} & set(page.tags)
    assert all(words in page.text for words in ('<i>&"#?%20.obj', "<u>.obj", "<script>", "3 rendered, 1 failed"))
    assert page.tags.count("img") == 3
    assert all(Path("out", link).exists() and not link.startswith("javascript") for link in page.links)


def test_a_long_index_is_cut_into_pages(softcg, wedges, monkeypatch):
    monkeypatch.setattr("softcg.batch.index.PER_PAGE", 2)
    wedges(*(f"models/{number}.obj" for number in range(4)))
    softcg("models -o out --views 1 --size 8")
    pages = [Page(f"out/{name}.html") for name in ("index", "index-2", "index-3")]
    assert [page.tags.count("img") for page in pages] == [2, 2, 1]
    assert {"index.html", "index-3.html"} <= set(pages[1].links)
    softcg("models/a.obj -o out --views 2 --size 8 --overwrite")
    assert [path.name for path in Path("out").glob("*.html")] == ["index.html"]
