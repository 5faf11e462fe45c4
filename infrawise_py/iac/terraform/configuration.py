"""Folders of HCL. A folder that another uses as a module is read as part of that one."""

import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from infrawise_py.base.errors import BadFile, InfrawiseError
from infrawise_py.base.files import display_path, real
from infrawise_py.iac.declared import Declarations, unreadable
from infrawise_py.iac.readers import Asked
from infrawise_py.iac.terraform.dialect import Dialect

if TYPE_CHECKING:
    from infrawise_py.iac.terraform.modules import Modules

FRAMES = 6000  # A value can lead through hundreds of locals, variables and outputs.


def read_configurations(folders: Sequence[Path], asked: Asked, dialect: Dialect) -> Iterator[Declarations]:
    """One for each root module."""
    if not all(map(find_spec, ("re2", "tree_sitter", "tree_sitter_hcl"))):
        raise InfrawiseError(
            "Reading HCL needs the terraform extra: in Infrawise's folder, run pip install '.[terraform]'. "
            "The JSON of a plan needs nothing more."
        )
    from infrawise_py.iac.terraform import values
    from infrawise_py.iac.terraform.instances import Root
    from infrawise_py.iac.terraform.modules import Modules
    from infrawise_py.iac.terraform.root import read_root
    from infrawise_py.iac.terraform.variables import automatic_inputs, file_inputs, given_inputs

    sys.setrecursionlimit(max(sys.getrecursionlimit(), FRAMES))
    modules, named = Modules(asked.fence), file_inputs(asked.var_files)
    for folder in _roots(folders, modules):
        module, source = modules[folder], display_path(folder)
        given = given_inputs(module, asked.parameters)
        try:
            if module.fault:
                raise module.fault
            if module.of_kind("resource", "module"):
                yield read_root(
                    Root(module, modules, automatic_inputs(module, asked.fence) | named | given, dialect), source
                )
        except BadFile as fault:
            yield unreadable(source, str(fault), fault.path)
        except (values.TooMuchWork, RecursionError):
            limit = f"the limit of {values.MAX_STEPS} steps, or refers on and on"
            yield unreadable(source, f"Evaluating {source} passes {limit}. Lint the JSON of a plan instead.")


def _roots(folders: Sequence[Path], modules: "Modules") -> list[Path]:
    under = {real(folder): modules.called_by(folder) for folder in folders}
    # Modules that call each other are roots, so that the fault is reported.
    called = {child for key, children in under.items() for child in children if key not in under.get(child, ())}
    return [folder for folder in folders if real(folder) not in called]
