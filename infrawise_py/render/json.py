"""The whole report, as its JSON Schema describes it."""

import msgspec

from infrawise_py.render import Style
from infrawise_py.render.fix_code import with_code
from infrawise_py.report.types import Report


def render(report: Report, style: Style) -> str:
    return msgspec.json.format(msgspec.json.encode(with_code(report, style)), indent=1).decode() + "\n"
