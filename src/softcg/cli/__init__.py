"""The `softcg` command: arguments, messages and exit codes."""

from softcg.cli.process import main

__all__ = ["main"]
