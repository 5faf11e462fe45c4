"""Writing output whole or not at all, and never over an input of the run."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import PathLike, read_as, real

_unfinished: set[Path] = set()


def check_writable(path: PathLike, what: str = "output") -> None:
    """Fails now rather than after a long scan. Only a report may replace the report that the run began with."""
    target = Path(path)
    if (used := read_as(target)) and not used == what == "report":
        raise InfrawiseError(f"The {what} would overwrite {path}, which this command also uses. Name another file.")
    try:
        is_folder = stat.S_ISDIR(target.stat().st_mode)
    except (FileNotFoundError, NotADirectoryError):
        is_folder, target = False, target.absolute().parent
        if not target.is_dir():
            raise InfrawiseError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.") from None
    except OSError as error:
        raise InfrawiseError(f"Cannot write {path}: {error.strerror}.") from None
    if is_folder:
        raise InfrawiseError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.access(target, os.W_OK) and _descriptor(target) is None:
        raise InfrawiseError(f"Cannot write {path}: permission denied.")


def write_atomically(path: PathLike, data: bytes | Iterable[bytes], what: str = "output") -> None:
    check_writable(path, what)
    target = Path(path)
    try:
        if (descriptor := _descriptor(target)) is not None:
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                _write(stream, data)
        elif target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            with target.open("wb") as stream:
                _write(stream, data)
        else:
            replace_file(target, data)
    except OSError as error:
        raise InfrawiseError(f"Cannot write {path}: {error.strerror}.") from None


def check_replaceable(path: PathLike) -> None:
    if not (os.access(path, os.W_OK) and os.access(real(path).parent, os.W_OK)):
        raise InfrawiseError(f"Cannot write {path}: permission denied. Nothing was written.")


def remove_unfinished() -> None:
    """For a signal that ends the process in the middle of a write."""
    for temporary in _unfinished:
        temporary.unlink(missing_ok=True)


def _descriptor(target: Path) -> int | None:
    """The open stream that a path such as /dev/stdout names. A log behind it is added to, not replaced."""
    numbered = [int(target.name)] if target.parent.name == "fd" and target.name.isdecimal() else []
    for descriptor in (*numbered, 1, 2):
        with suppress(OSError, OverflowError):
            if os.path.samestat(os.fstat(descriptor), target.stat()):
                return descriptor
    return None


def replace_file(path: PathLike, data: bytes | Iterable[bytes]) -> None:
    target = real(path)
    temporary = target.with_name(f".infrawise-{os.urandom(6).hex()}.tmp")
    _unfinished.add(temporary)
    try:
        with temporary.open("xb") as file:
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            _write(file, data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


def _write(stream: BinaryIO, data: bytes | Iterable[bytes]) -> None:
    stream.writelines([data] if isinstance(data, bytes) else data)
