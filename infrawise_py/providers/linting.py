"""Reads code, and judges each scope of it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from infrawise_py.base.files import PathLike
from infrawise_py.checking.config import Config
from infrawise_py.checking.variants import Judgment
from infrawise_py.iac.discovery import read_code
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.readers import Asked
from infrawise_py.iac.search import Search
from infrawise_py.providers.aws.declared.deployed import Deployed, scopes
from infrawise_py.providers.aws.declared.formats import READERS
from infrawise_py.providers.aws.provider import AWS


class Request(NamedTuple):
    paths: Sequence[PathLike]
    fence: Fence
    config: Config
    parameters: Mapping[str, str] = {}
    var_files: Sequence[PathLike] = ()
    exclude: Sequence[str] = ()
    stage: str | None = None


def deployments(request: Request) -> Iterator[list[Deployed]]:
    """Of each scope."""
    fence, config = request.fence, request.config
    search = Search(fence, [*config.lint.exclude, *request.exclude])
    asked = Asked(request.parameters, [Path(file) for file in request.var_files], request.stage, fence, search.excludes)
    return scopes(*read_code(request.paths, search, asked, READERS), config, fence)


def judgments(request: Request) -> Iterator[Judgment]:
    return (Judgment(each, AWS) for each in deployments(request))
