"""Loads botocore's descriptions of services, with only the operations that Infrawise calls."""

import gzip
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from botocore.loaders import JSONFileLoader, Loader
from msgspec import Struct

from infrawise_py.providers.aws.live.allowlist import allowlist


class _Model(Struct):
    metadata: dict[str, Any]
    operations: dict[str, msgspec.Raw]
    shapes: dict[str, msgspec.Raw]
    client_context_params: dict[str, Any] = msgspec.field(name="clientContextParams", default_factory=dict)


class _Shapes(dict[str, Any]):
    """EC2 has thousands, of which a scan needs a few."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(shape := super().__getitem__(name), msgspec.Raw):
            shape = self[name] = msgspec.json.decode(shape)
        return shape


class _Files(JSONFileLoader):  # type: ignore[misc]  # botocore has no type hints.
    @staticmethod
    @cache
    def load_file(file_path: str) -> Any:
        plain, packed = Path(f"{file_path}.json"), Path(f"{file_path}.json.gz")
        if not (plain.is_file() or packed.is_file()):
            return None
        data = plain.read_bytes() if plain.is_file() else gzip.decompress(packed.read_bytes())
        if plain.name != "service-2.json":
            return msgspec.json.decode(data)
        model, client = msgspec.json.decode(data, type=_Model), plain.parent.parent.name
        called = {
            name: msgspec.json.decode(each)
            for name, each in model.operations.items()
            if f"{client}:{name}" in allowlist()
        }
        parts = {"metadata": model.metadata, "clientContextParams": model.client_context_params}
        return parts | {"operations": called, "shapes": _Shapes(model.shapes)}


class Models(Loader):  # type: ignore[misc]
    FILE_LOADER_CLASS = _Files

    def list_available_services(self, _type_name: str) -> list[str]:
        """botocore would look into 400 folders."""
        return [call.client for call in allowlist().values()]


def load_the_usual() -> None:
    """For a process that has time on its hands."""
    models = Models()
    models.load_data("endpoints")
    for client in ("sts", "ec2", "lambda", "sqs", "sns", "events", "s3"):
        for part in ("service-2", "endpoint-rule-set-1"):
            models.load_service_model(client, part)
