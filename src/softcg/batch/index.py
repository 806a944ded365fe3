"""index.html: failures and thumbnails, as pages that need no server and run no script."""

import html
import itertools
import math
import os
import string
from pathlib import Path
from urllib.parse import quote

from softcg.batch.folder import SETTINGS, Folder
from softcg.batch.ledger import Ledger
from softcg.batch.records import MANIFEST, ManifestEntry
from softcg.batch.shards import THUMBNAIL, Shards
from softcg.batch.views import TRANSFORMS
from softcg.errors import warn
from softcg.saving import contents, may_replace, with_checksum

PER_PAGE = 500
_NEARBY_PAGES = 5

_STYLE = """
:root { color-scheme: light dark; --line: #8884; --bad: #d1453b; --odd: #b07400; }
body { font: 15px/1.45 system-ui, sans-serif; margin: 2rem auto; max-width: 90rem; padding: 0 1.5rem; }
h1 { margin: 0; font-size: 1.6rem; } h2 { font-size: 1.1rem; margin: 1.8rem 0 .6rem; }
header p { margin: .2rem 0; } nav { margin: 1rem 0; } nav > * { margin-right: .7rem; }
table { border-collapse: collapse; width: 100%; }
th, td { border-top: 1px solid var(--line); padding: .4rem 1.2rem .4rem 0; text-align: left; vertical-align: top; }
th { color: var(--bad); font-weight: 600; width: 25%; } th, td, figcaption { overflow-wrap: anywhere; }
main { display: grid; gap: 1.2rem 1rem; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); }
figure { margin: 0; font-size: .85rem; } figcaption { margin-top: .3rem; } small { opacity: .7; }
img { display: block; width: 100%; aspect-ratio: 1; object-fit: contain; background: #8882; border-radius: 6px; }
summary { color: var(--odd); cursor: pointer; } details p { margin: .3rem 0; }
"""

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<title>{title}</title>
<style>{style}</style>
<header>
<h1>{title}</h1>
<p>{ok:,} rendered, {failed:,} failed
&middot; <a href="{manifest}">manifest</a> &middot; <a href="{settings}">settings</a></p>
</header>
{links}
{body}
{links}
</html>
"""


def write_index(folder: Folder, ledger: Ledger, shards: Shards | None = None) -> None:
    """Failures come first. A browser could not show 100,000 models at once, so they are cut into pages."""
    counts = {status: ledger.count(status) for status in ("failed", "ok")}
    entries = itertools.chain.from_iterable(map(ledger.entries, counts))
    last = max(1, math.ceil(sum(counts.values()) / PER_PAGE))
    fixed = {"title": html.escape(folder.path.name), "style": _STYLE, "manifest": MANIFEST, "settings": SETTINGS}
    for number in range(1, last + 1):
        body = _body(list(itertools.islice(entries, PER_PAGE)), shards)
        page = _PAGE.format(**fixed, **counts, links=_links(number, last), body=body)
        if _may_replace(path := folder.path / _file_name(number)):
            folder.write(path.name, [with_checksum(page.encode(errors="backslashreplace"), ".html")])
        else:
            warn(f"{path} is left as it is: softcg did not write it, or it has changed since")
    for name in set(folder.pages()).difference(map(_file_name, range(1, last + 1))):
        if _may_replace(folder.path / name):
            (folder.path / name).unlink()


def _may_replace(path: Path) -> bool:
    """Also a page that a power cut has emptied, and one of 0.1.0, which has all this text and no checksum."""
    text = contents(path)
    parts = [literal.encode() for literal, *_ in string.Formatter().parse(_PAGE)]
    is_plain = bool(
        text and text.startswith(parts[0]) and text.endswith(parts[-1]) and all(each in text for each in parts)
    )
    return may_replace(path) or text == b"" or is_plain


def _file_name(number: int) -> str:
    return "index.html" if number == 1 else f"index-{number}.html"


def _links(number: int, last: int) -> str:
    shown = sorted({1, last, *range(max(1, number - _NEARBY_PAGES), min(last, number + _NEARBY_PAGES) + 1)})
    links = (f"<b>{each}</b>" if each == number else f'<a href="{_file_name(each)}">{each}</a>' for each in shown)
    return f"<nav><span>Page</span>{''.join(links)}</nav>" if last > 1 else ""


def _body(entries: list[ManifestEntry], shards: Shards | None) -> str:
    rows = "".join(_row(entry) for entry in entries if entry.status == "failed")
    figures = "".join(
        _figure(entry, shards.place_of(entry.model) if shards else None) for entry in entries if entry.status == "ok"
    )
    return (rows and f"<h2>Failed</h2>\n<table>\n{rows}</table>\n") + (
        figures and f"<h2>Rendered</h2>\n<main>\n{figures}</main>"
    )


def _row(entry: ManifestEntry) -> str:
    error = str(entry.error).removeprefix(f"{entry.model}: ")
    return f"<tr><th>{html.escape(entry.model)}</th><td>{html.escape(error)}</td></tr>\n"


def _figure(entry: ManifestEntry, in_shard: tuple[str, str] | None) -> str:
    link = "./" + quote(os.fsencode(entry.model))
    views, picture, cameras = f"{link}/", f"{link}/{THUMBNAIL}", f"{link}/{TRANSFORMS}"
    if in_shard:
        views, picture, cameras = in_shard[0], f"data:image/webp;base64,{html.escape(in_shard[1])}", in_shard[0]
    seconds = "" if entry.seconds is None else f" <small>{entry.seconds:.1f}&nbsp;s</small>"
    notes = "".join(f"<p>{html.escape(warning)}</p>" for warning in entry.warnings)
    if notes:
        count = len(entry.warnings)
        notes = f"<details><summary>{count} warning{'s' * (count > 1)}</summary>{notes}</details>"
    return (
        f'<figure><a href="{views}"><img src="{picture}" alt="" loading="lazy"></a><figcaption>'
        f'<a href="{cameras}">{html.escape(entry.model)}</a>{seconds}{notes}</figcaption></figure>\n'
    )
