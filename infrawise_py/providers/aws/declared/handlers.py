"""Adds what each consumer's handler does to an inventory."""

import dataclasses
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from infrawise_py.base.files import real
from infrawise_py.checking.config import Config, is_like
from infrawise_py.iac import marks
from infrawise_py.iac.declared import ABSENT, Declared, Value
from infrawise_py.iac.fence import Fence
from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.model.location import Location
from infrawise_py.providers.aws.declared.build import Built
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import HANDLER_FACTS, Mapping
from infrawise_py.providers.aws.triggers import BATCHED_KINDS

if TYPE_CHECKING:
    from infrawise_py.handlers.locating import Clues
    from infrawise_py.handlers.reader import HandlerReader

_NOT_DECLARED = Gap("its function is declared outside the linted code")


class Handlers:
    def __init__(self, fence: Fence, config: Config) -> None:
        self._fence, self._configured = fence, config.handlers

    @cached_property
    def _reader(self) -> "HandlerReader":
        from infrawise_py.handlers.reader import HandlerReader  # A lint with no consumer does not wait for it.

        return HandlerReader(self._fence)

    def added(
        self, inventory: AwsInventory, declaration: Callable[[str], tuple[Built, Declared] | None]
    ) -> AwsInventory:
        def with_conduct(mapping: Mapping) -> Mapping:
            if mapping.kind not in BATCHED_KINDS:
                return mapping
            found = declaration(mapping.function)
            answers = _NOT_DECLARED if found is None else self._reader.read(self._clues(*found), mapping.kind)
            if isinstance(answers, Gap):
                return replace(mapping, **dict.fromkeys(HANDLER_FACTS, Fact.unread(answers)))
            facts = {
                name: Fact.unread(seen)
                if isinstance(seen, Gap)
                else Fact(HANDLER_FACTS[name], seen.value, seen.at, mapping.function)
                for name, seen in answers.items()
            }
            return replace(mapping, **facts)

        return dataclasses.replace(
            inventory, mappings=Many(map(with_conduct, inventory.mappings.known()), inventory.mappings.gap)
        )

    def _clues(self, built: Built, function: Declared) -> "Clues":
        from infrawise_py.handlers.locating import Clues

        at, build = function.at, function.build() if function.build else ABSENT
        source = real(built.deployment.source)
        folder = Path(build.at("root").text or (source if source.is_dir() else source.parent))
        own = (at("CodeUri"), at("Code"), at("Filename"), build.at("aws:asset:path"), build.at("DockerContext"))
        written = [each.text for each in (*build.at("sources").each(), *own) if each.text]
        local = [text for text in written if "://" not in text and not marks.is_marked(text)]
        places = tuple(Path(os.path.normpath(folder / text)) for text in local)
        remote = [
            *(text for text in written if text not in local),
            *(each.text for each in (at("Code", "S3Key"), at("CodeUri", "Key"), build.at("s3_key"))),
        ]
        names = (
            _last_word(function.id),
            marks.literal(at("FunctionName").text),
            *(Path(marks.literal(each)).stem for each in remote),
        )
        base = next(iter(places), folder)
        is_image = (
            any(each.data for each in (at("ImageUri"), at("Code", "ImageUri"), build.at("image_uri")))
            or at("PackageType").text == "Image"
        )
        dockerfile = at("Dockerfile").text or build.at("Dockerfile").text or (is_image and places and "Dockerfile")
        command = next(iter(at("ImageConfig", "Command").each()), ABSENT)
        return Clues(
            folder,
            at("Handler").otherwise(build.at("handler")).otherwise(command).text,
            at("Runtime").text,
            places,
            tuple(base / each.text for each in build.at("BuildProperties", "EntryPoints").each()),
            names,
            is_image,
            base / dockerfile if isinstance(dockerfile, str) and dockerfile else None,
            _inline(at("InlineCode").otherwise(at("Code", "ZipFile"))),
            self._mapped(function),
        )

    def _mapped(self, function: Declared) -> Path | None:
        names = (function.id, _last_word(function.id), marks.shown(function.at("FunctionName").text))
        files = (file for pattern, file in self._configured.items() if any(is_like(name, pattern) for name in names))
        return next((real(file) for file in files), None)


def _last_word(id: str) -> str:
    """Of a Terraform address: its key, its label, or its module's if the label is the usual "this"."""
    words = [
        each for each in re.findall(r"[\w-]+", id) if not (each in ("this", "aws_lambda_function") or each.isdecimal())
    ]
    return words[-1] if words else id


def _inline(code: Value) -> tuple[str, Location] | None:
    if not code.text or marks.is_undecided(code.text):
        return None
    span = code.origin.span
    return marks.replaced(code.text, lambda _: "x"), replace(
        code.origin, line=code.origin.line + bool(span and span.end_line > span.line)
    )
