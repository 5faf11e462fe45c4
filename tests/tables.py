"""Runs a test on each row of a table whose keys name the cases."""

import re
from pathlib import Path

import pytest


def cases(names, table):
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def sections(name):
    """Returns the texts of a file beside the tests, each by the name in the line of `====` above it."""
    _, *parts = re.split(r"(?m)^==== (.*)\n", Path(__file__).with_name(name).read_text())
    return {name: text.removesuffix("\n") for name, text in zip(parts[::2], parts[1::2], strict=True)}
