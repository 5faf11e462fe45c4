"""The report as one page that fetches nothing."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from infrawise_py.base.words import printable
from infrawise_py.providers.aws import arns
from infrawise_py.providers.catalog import inventories
from infrawise_py.render import Style, coverage, drawing, outline
from infrawise_py.render.fix_code import with_code
from infrawise_py.report.types import Finding, Report

POOLS_IN_SIGHT = 4


def render(report: Report, style: Style) -> str:
    template, styles, script = (
        files(__package__).joinpath("page", name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    scopes = inventories(report)
    pictures = [picture for inventory in scopes for picture in drawing.pictures(inventory)]
    numbers = {(picture.function.scope, picture.function.id): number for number, picture in enumerate(pictures, 1)}
    pools = [drawing.pool(each) for each in scopes if each.live and (each.functions.known() or each.functions.gap)]
    names = {scope.account: scope.account_name for scope in report.scopes if scope.account}

    def picture_of(finding: Finding) -> int | None:
        concerned = () if finding.resource == finding.scope else (finding.resource, *finding.related)
        return next((numbers[key] for arn in concerned if (key := (finding.scope, arn)) in numbers), None)

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    return environment.from_string(template).render(
        report=with_code(report, style),
        outline=outline,
        coverage=coverage,
        drawing=drawing,
        short_name=arns.short_name,
        accounts=sorted(names.items()),
        pictures=pictures,
        picture_of=picture_of,
        pools=sorted(pools, key=lambda pool: -pool.demand / (pool.unreserved or 1)),
        pools_in_sight=POOLS_IN_SIGHT,
        styles=Markup(styles),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def _shown(value: object) -> object:
    if type(value) is str and not value.isprintable():
        return "\n".join(map(printable, value.split("\n")))
    return value
