"""The one exception that callers see."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InfrawiseError(Exception):
    """Bad usage, configuration, credentials or input. The text names the cause and the way out."""


class BadFile(InfrawiseError):
    """One piece of the linted code cannot be read. The others may be."""

    def __init__(self, path: str, message: str) -> None:
        super().__init__(message)
        self.path = path


@contextmanager
def explaining_the_system() -> Iterator[None]:
    """Turns what the operating system refuses into an error that names the cause."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE):
            raise InfrawiseError("The process may open too few files. Raise the limit: ulimit -n 1024") from None
        if error.strerror is None:
            raise
        what = f"Cannot use {error.filename}" if error.filename else "The system refused a request"
        raise InfrawiseError(f"{what}: {error.strerror}.") from None


def unknown_name(kind: str, name: str, valid: Iterable[str], where: object = "") -> InfrawiseError:
    """The error for a mistyped name, with the nearest valid ones."""
    import difflib

    names = {candidate.casefold(): candidate for candidate in valid}
    nearest = [names[match] for match in difflib.get_close_matches(name.casefold()[:200], names, n=3, cutoff=0.6)]
    if nearest:
        hint = f" Did you mean {' or '.join(nearest)}?"
    else:
        more = ", ..." if len(names) > 16 else "."
        hint = f" Choose from: {', '.join(sorted(names.values())[:16])}{more}" if names else ""
    return InfrawiseError(f'{where}{": there" if where else "There"} is no {kind} "{name[:200]}".{hint}')
