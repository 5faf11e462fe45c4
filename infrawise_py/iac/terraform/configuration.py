"""Folders of HCL, which need an extra to be read."""

import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.iac.pieces import Piece
from infrawise_py.iac.readers import Asked
from infrawise_py.iac.terraform.dialect import Dialect

FRAMES = 6000  # A value can lead through hundreds of locals, variables and outputs.


def read_configurations(folders: Sequence[Path], asked: Asked, dialect: Dialect) -> Iterator[Piece | str]:
    if not all(map(find_spec, ("re2", "tree_sitter", "tree_sitter_hcl"))):
        raise InfrawiseError(
            "Reading HCL needs the terraform extra: in Infrawise's folder, run pip install '.[terraform]'. "
            "The JSON of a plan needs nothing more."
        )
    from infrawise_py.iac.terraform.roots import Roots

    sys.setrecursionlimit(max(sys.getrecursionlimit(), FRAMES))
    return Roots(asked, dialect).pieces(folders)
