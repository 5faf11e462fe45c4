"""Infrastructure code that lint meets and cannot read as it stands, and the way to have each kind read."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from infrawise_py.base.files import display_path
from infrawise_py.base.words import some
from infrawise_py.iac.pieces import Piece, unreadable

NAMED = 20


class Kind(NamedTuple):
    what: str
    way: str
    name: str  # A pattern of the file's name.
    content: str = ""  # A pattern that tells it from other files of that name.
    output: str | None = None  # A pattern of the paths, from its folder, of what it builds. None if it builds nothing.


_NO_WAY = "Lint cannot read it. Leave it out with --exclude."
KINDS = (
    Kind("a CDK app", "Run cdk synth there.", r"cdk\.json", '"app"', r"(.*/)?[^/]*\.template\.json"),
    Kind("a CDKTF app", "Run cdktf synth there.", r"cdktf\.json", "", r".*/cdk\.tf\.json"),
    Kind(
        "a Serverless Framework service",
        "Run serverless package there.",
        r"serverless\.(ya?ml|json|[cm]?[jt]s)",
        r"(?s)\A(?=.*\bservice\b)(?=.*\bprovider\b)",
        r".*cloudformation-template-update-stack\.json|\.serverless/.*",
    ),
    Kind("a Pulumi program", _NO_WAY, r"Pulumi\.ya?ml", "", "(?!)"),
    Kind("an SST app", _NO_WAY, r"sst\.config\.[jt]s", "", r"\.sst/.*"),
    Kind("Bicep", _NO_WAY, r".*\.bicep", "", "(?!)"),
    Kind(
        "Terraform state", "lint the JSON of a plan", r".*\.(tfstate|json)", r'\A\s*\{(?s:.{0,200})"terraform_version"'
    ),
    Kind("a binary Terraform plan", "save it with terraform show -json", r"(.*\.)?(tf)?plan(\.\w+)?", r"\APK"),
    Kind("Cloudflare Workers", "only AWS is read", r"wrangler\.(toml|jsonc?)"),
    Kind("Azure Functions", "only AWS is read", r"host\.json", '"version"'),
    Kind("an ARM template", "only AWS is read", r".*\.json", r"deploymentTemplate\.json"),
    Kind(
        "resources outside a template's Resources",
        "lint the template that is built from them",
        r"(?!serverless\.).*\.(ya?ml|json|template)",
        r"""(?m)^[ \t]*"?Type"?[ \t]*:[ \t]*["']?AWS::(SQS|Lambda|Serverless)::""",
    ),
)
_ANY_NAME = re.compile("|".join(f"(?:{kind.name})" for kind in KINDS))


def kind_of(file: Path, text: Callable[[], str]) -> Kind | None:
    named = (kind for kind in KINDS if re.fullmatch(kind.name, file.name)) if _ANY_NAME.fullmatch(file.name) else ()
    return next((kind for kind in named if not kind.content or re.search(kind.content, text())), None)


def unbuilt(met: dict[Path, Kind], read: Iterable[Path]) -> Iterator[Piece]:
    """The programs whose output is not among the files that were read."""
    paths = [path.absolute() for path in read]
    for file, kind in met.items():
        folder, shown = file.absolute().parent, display_path(file)
        inside = (path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder))
        if kind.output is not None and not any(re.fullmatch(kind.output, path) for path in inside):
            yield unreadable(shown, f"{shown} is {kind.what}, with no output that lint reads. {kind.way}")


def passed_over(met: dict[Path, Kind]) -> Iterator[str]:
    for kind in KINDS:
        if kind.output is None and (files := [display_path(file) for file, each in met.items() if each is kind]):
            yield f"{kind.what} in {some(files, NAMED)} ({kind.way})"
