"""One row for each input format. Terraform's evaluation is loaded only when it is met."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from infrawise_py.base.files import MIB
from infrawise_py.iac.discovery import JSON_START
from infrawise_py.iac.pieces import Piece, single
from infrawise_py.iac.readers import Asked, Document, FileReader, FolderReader
from infrawise_py.providers.aws.declared.cloudformation.deployments import read_template
from infrawise_py.providers.aws.declared.cloudformation.template import is_template

MAX_TEMPLATE_BYTES = 16 * MIB
MAX_PLAN_BYTES = 256 * MIB
HCL_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json", "terragrunt.hcl")
_HAS_RESOURCES = re.compile(rf"""{JSON_START}(?s:.*?)"Resources"\s*:|(?m:^[ \t]*["']?Resources["']?[ \t]*:)""")
_IS_PLAN = re.compile(r'^\s*\{(?=(?s:.*?)"format_version"\s*:)(?=(?s:.*?)"(planned_values|terraform_version)"\s*:)')


def _template(document: Document, asked: Asked) -> Piece | None:
    return read_template(document, asked) if is_template(document.content) else None


def _plan(document: Document, _: Asked) -> Piece | None:
    if not (_IS_PLAN.match(document.text[:MIB]) and "planned_values" in document.content):
        return None
    from infrawise_py.iac.terraform.plan import read_plan
    from infrawise_py.providers.aws.declared.terraform.dialect import AwsDialect

    return single(document.file, lambda _: read_plan(document.content, document.file, AwsDialect()))


def _hcl(folders: Sequence[Path], asked: Asked) -> Iterable[Piece | str]:
    from infrawise_py.iac.terraform.configuration import read_configurations
    from infrawise_py.providers.aws.declared.terraform.dialect import AwsDialect

    return read_configurations(folders, asked, AwsDialect())


READERS = (
    FileReader("template", MAX_TEMPLATE_BYTES, lambda text: "AWS::" in text and _HAS_RESOURCES.search(text), _template),
    FileReader("plan", MAX_PLAN_BYTES, lambda text: _IS_PLAN.match(text[:MIB]), _plan, is_built=True),
    FolderReader(HCL_SUFFIXES, _hcl),
)
