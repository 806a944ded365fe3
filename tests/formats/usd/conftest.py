import os
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from formats.usd.stages import usda

import softcg as cg
from softcg.formats import isolation


@pytest.fixture
def in_process(monkeypatch, tmp_path_factory):
    """Spares a test the second that the child takes to start. Those of real files and of limits keep it."""

    def convert(file, library, function, data):
        with chdir(tmp_path_factory.mktemp("child")):
            Path("model").write_bytes(data)
            return function(Path("model")), ""

    monkeypatch.setattr(isolation, "convert", convert)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "setrecursionlimit", lambda _: None)


@pytest.fixture
def stage(write, in_process):
    """The scene in a layer with this body and metadata."""
    return lambda body, metadata="": cg.load(write("a.usda", usda(body, metadata)))
