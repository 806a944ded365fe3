import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from softcg.viewer.server import serving

PATIENCE_MS = 300_000  # a first picture may have to compile its kernels


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while Playwright runs, its thread can start no other event loop."""
    program = os.environ.get("SOFTCG_CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("Chromium is absent: install it, or set SOFTCG_CHROMIUM to the program")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def serve():
    """serve(app) gives the address of an app from `create_app`, until the test ends."""
    with ExitStack() as stack:
        yield lambda app: stack.enter_context(serving(app))


@pytest.fixture
def visit(chromium, serve):
    """visit(app, **options of a browser context) gives a page. An error in its console fails the test."""
    errors, contexts = [], []

    def open_page(app, **options):
        contexts.append(chromium.new_context(**{"viewport": {"width": 1000, "height": 640}} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(serve(app))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
