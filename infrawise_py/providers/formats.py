"""One row for each input format. Each reader but the first is loaded only when its format is met."""

import re
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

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
_IS_PULUMI = re.compile(r'\s*\{(?s:.*?)"(steps|deployment|latest)"\s*:')
_SERVICE_KEYS = re.compile(r"""(?m)(?:^|\r)["']?(service|provider|functions|resources|constructs)["']?[ \t]*:""")


def _is_template(_: Path, text: str) -> object:
    return "AWS::" in text and _HAS_RESOURCES.search(text)


def _template(document: Document, asked: Asked) -> Piece | None:
    return read_template(document, asked) if is_template(document.content) else None


def _is_service(file: Path, text: str) -> bool:
    is_named = "serverless" in file.name.lower() and file.name != "serverless-state.json"
    if file.suffix.lower() == ".json":
        return is_named and '"service"' in text and '"provider"' in text
    keys = set(_SERVICE_KEYS.findall(text)) if file.suffix.lower() in (".yml", ".yaml") else set()
    return {"service", "provider"} <= keys and (is_named or len(keys) > 2)


def _service(document: Document, asked: Asked) -> Piece | str | None:
    if not (isinstance(document.content, dict) and {"service", "provider"} <= document.content.keys()):
        return None
    from infrawise_py.providers.aws.declared.serverless.service import read_service

    return read_service(document, asked)


def _plan(document: Document, _: Asked) -> Piece | None:
    if not (_IS_PLAN.match(document.text[:MIB]) and {"planned_values", "values"} & document.content.keys()):
        return None
    from infrawise_py.iac.terraform.plan import read_plan
    from infrawise_py.providers.dialect import EveryDialect

    return single(document.file, lambda _: read_plan(document.content, document.file, EveryDialect()))


def _is_pulumi(file: Path, text: str) -> bool:
    is_a_copy = file.suffix == ".bak" or re.search(r"\.pulumi/(backups|history)/", file.as_posix())
    return '"urn:pulumi:' in text and not is_a_copy and _IS_PULUMI.match(text) is not None


def _pulumi(document: Document, asked: Asked) -> Piece | None:
    if '"urn:pulumi:' not in document.text:
        return None
    from infrawise_py.iac.pulumi.stack import read_stack
    from infrawise_py.providers.dialect import EveryDialect

    return read_stack(document, asked.fence, EveryDialect())


def _hcl(folders: Sequence[Path], asked: Asked) -> Iterable[Piece | str]:
    from infrawise_py.iac.terraform.configuration import read_configurations
    from infrawise_py.providers.dialect import EveryDialect

    return read_configurations(folders, asked, EveryDialect())


def _lazily(path: str) -> Callable[..., Any]:
    module, _, name = path.rpartition(".")
    return lambda *arguments: getattr(import_module(f"infrawise_py.{module}"), name)(*arguments)


def _of_another(
    platform: str, noun: str, name: str, content: str, reader: str, load: str = "iac.configurations.load_configuration"
) -> FileReader:
    is_named, holds = re.compile(name, re.IGNORECASE).fullmatch, re.compile(content).search
    read = _lazily(f"providers.{platform}.{reader}")
    return FileReader(
        noun,
        MAX_TEMPLATE_BYTES,
        lambda file, text: is_named(file.name) and holds(text),
        read,
        platform=platform,
        load=_lazily(load),
    )


TEMPLATE = FileReader("template", MAX_TEMPLATE_BYTES, _is_template, _template)
READERS = (
    TEMPLATE,
    FileReader("service", MAX_TEMPLATE_BYTES, _is_service, _service),
    FileReader("plan", MAX_PLAN_BYTES, lambda _, text: _IS_PLAN.match(text[:MIB]), _plan, is_built=True),
    FileReader("stack", MAX_PLAN_BYTES, _is_pulumi, _pulumi, is_built=True),
    _of_another("cloudflare", "wrangler file", r"wrangler([._-].*)?\.(toml|jsonc?)", "", "wrangler.read_wrangler"),
    _of_another(
        "azure",
        "host.json",
        r"host\.json",
        r'(?i)"(version|functionTimeout|extension\w+|queues|serviceBus)"|\A\W*\Z',
        "host.read_host",
    ),
    _of_another(
        "azure",
        "ARM template",
        r".*\.jsonc?",
        r'\A(?s:.{0,2000})"\$schema"\s*:\s*"[^"]*[dD]eploymentTemplate\.json',
        "arm.read_arm",
    ),
    _of_another(
        "google",
        "service",
        r".*\.ya?ml",
        r"""(?m)^apiVersion:\s*["']?serving\.knative\.dev/v1""",
        "knative.read_knative",
        "providers.google.knative.load_services",
    ),
    FolderReader(HCL_SUFFIXES, _hcl),
)
