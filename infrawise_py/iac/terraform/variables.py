"""A root module's inputs: the environment, variable files, and what the command line gives."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from infrawise_py.base.errors import BadFile, InfrawiseError
from infrawise_py.base.files import display_path
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.terraform import terms
from infrawise_py.iac.terraform.constraints import is_primitive
from infrawise_py.iac.terraform.modules import Module
from infrawise_py.iac.terraform.syntax import Argument, parse_expression, parse_file
from infrawise_py.model.location import NOWHERE, Location

_PREFIX = "TF_VAR_"


def automatic_inputs(root: Module, fence: Fence) -> dict[str, Argument]:
    """What Terraform loads by itself, in its order: a later one wins."""
    inputs = given_inputs(root, {k.removeprefix(_PREFIX): v for k, v in os.environ.items() if k.startswith(_PREFIX)})
    automatic = sorted((*root.folder.glob("*.auto.tfvars"), *root.folder.glob("*.auto.tfvars.json")))
    for file in (root.folder / "terraform.tfvars", root.folder / "terraform.tfvars.json", *automatic):
        try:
            inputs |= file_inputs([fence.checked(file)] if os.path.lexists(file) else [])
        except InfrawiseError as error:
            raise BadFile(display_path(file), str(error)) from None
    return inputs


def file_inputs(files: Sequence[Path]) -> dict[str, Argument]:
    return {name: argument for file in files for name, argument in parse_file(file).arguments.items()}


def given_inputs(root: Module, given: Mapping[str, str]) -> dict[str, Argument]:
    """A list or a map is written as in a file. Anything else is text, which the variable's type converts."""
    inputs = {}
    for name, text in given.items():
        if (variable := root.blocks.get(f"variable.{name}")) is None:
            continue
        constraint = variable.arguments["type"].term if "type" in variable.arguments else None
        is_text = is_primitive(constraint) or not text.lstrip().startswith(("[", "{"))
        if (term := terms.Literal(text) if is_text else parse_expression(text, Location(name))) is None:
            raise InfrawiseError(f"The value that is given for {name} is not a valid list or map. Write it as JSON.")
        inputs[name] = Argument(NOWHERE, term)
    return inputs
