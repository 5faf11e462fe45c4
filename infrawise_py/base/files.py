"""Reading input within a limit."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.words import encodable

T = TypeVar("T")
PathLike = str | os.PathLike[str]

DEFAULT_CONFIG = "infrawise.toml"
MIB = 2**20
MAX_JSON_BYTES = 1024 * MIB

_inputs: ContextVar[dict[tuple[int, int], str] | None] = ContextVar("inputs", default=None)


_drafts: ContextVar[Mapping[Path, str] | None] = ContextVar("drafts", default=None)


def real(path: PathLike) -> Path:
    """With its links followed. Unlike `Path.resolve`, it leaves a link that loops for `open` to refuse."""
    return Path(os.path.realpath(path))


def display_path(path: PathLike) -> str:
    """Relative to the working folder, so that a finding keeps its id in another checkout."""
    absolute = Path(os.path.normpath(Path(path).absolute()))
    unrelated = len(Path.cwd().parts) > 1 and absolute.parts[:2] != Path.cwd().parts[:2]
    return encodable((absolute if unrelated else Path(os.path.relpath(absolute))).as_posix())


@contextmanager
def remembering_inputs() -> Iterator[None]:
    """Notes each file that is read meanwhile, so that no output replaces one."""
    token = _inputs.set({})
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def as_if_saved(texts: Mapping[str, str]) -> Iterator[None]:
    """These files read as these texts meanwhile."""
    token = _drafts.set({real(file): text for file, text in texts.items()})
    try:
        yield
    finally:
        _drafts.reset(token)


def note_input(path: PathLike, what: str) -> None:
    if (inputs := _inputs.get()) is not None and (identity := _identity(path)):
        inputs[identity] = what


def read_as(path: PathLike) -> str | None:
    """What this run has read the file as, under any of its names."""
    identity = _identity(path)
    return identity and (_inputs.get() or {}).get(identity)


def _identity(path: PathLike) -> tuple[int, int] | None:
    with suppress(OSError):
        if Path(path).is_file():
            status = Path(path).stat()
            return status.st_dev, status.st_ino
    return None


def read_text(path: PathLike, what: str, limit: int) -> str:
    too_large = InfrawiseError(f"The {what} {path} is larger than the limit of {limit // MIB} MiB.")
    note_input(path, what)
    if (drafts := _drafts.get()) and real(path) in drafts:
        return drafts[real(path)]
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit or len(data := file.read(size + 1 if size else limit + 1)) > limit:
                raise too_large
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InfrawiseError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InfrawiseError(f"{path}:{line}: the {what} is not UTF-8 text. Save it as UTF-8.") from None


def read_versioned(path: PathLike, kind: type[T], what: str, version_key: str, newest: int, made_by: str) -> T:
    """Decodes one of Infrawise's own JSON files."""
    import msgspec

    text = read_text(path, what, MAX_JSON_BYTES)
    header = msgspec.defstruct("Header", [("version", int | None, msgspec.field(default=None, name=version_key))])
    try:
        version = getattr(msgspec.json.decode(text, type=header), "version", None)
        if version is None:
            raise InfrawiseError(f"{path} is not an Infrawise {what}. Make one with {made_by}.")
        if version > newest:
            raise InfrawiseError(f"{path} is a {what} of format {version}, from a newer release. Upgrade Infrawise.")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InfrawiseError(f"The {what} {path} is damaged ({cause}). Make it again with {made_by}.") from None


def inputs_read() -> list[tuple[tuple[int, int], str]]:
    """Since it was last asked. It is how a worker tells the command, which calls `note_inputs`."""
    inputs = _inputs.get() or {}
    return [inputs.popitem() for _ in range(len(inputs))]


def note_inputs(read: Iterable[tuple[tuple[int, int], str]]) -> None:
    if (inputs := _inputs.get()) is not None:
        inputs.update(read)
