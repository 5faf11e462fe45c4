"""The whole report, as its JSON Schema describes it."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import fields, replace

from infrawise_py.render import Style
from infrawise_py.render.fix_code import Coder
from infrawise_py.report.types import Report

_AT_ONCE = 200


def _formatted(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=1).decode()


def parts(report: Report, style: Style) -> Iterator[str]:
    """A large report's text is several times its size in memory, so each list is written a little at a time."""
    coder = Coder(report, style)
    lists = {each.name: each.encode_name for each in fields(report) if isinstance(getattr(report, each.name), list)}
    lists = {name: key for name, key in lists.items() if getattr(report, name)}
    rest = _formatted(replace(report, **dict.fromkeys(lists, (0,))))
    for name, key in lists.items():
        start = f'\n "{key}": ['
        before, _, rest = rest.partition(f"{start}\n  0")
        items = getattr(report, name)
        yield before + start
        for at in range(0, len(items), _AT_ONCE):
            some = [coder.added_to(each) for each in items[at : at + _AT_ONCE]]
            yield "," * bool(at) + _formatted([some]).removeprefix("[\n [").removesuffix("\n ]\n]")
    yield rest + "\n"
