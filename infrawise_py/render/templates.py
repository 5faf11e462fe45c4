"""Loads the templates, styles and script in `page/`. What a template prints is escaped."""

from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined, Template

from infrawise_py.base.words import printable, span
from infrawise_py.model.symptoms import moment_in_words
from infrawise_py.providers.naming import short_name
from infrawise_py.render import charts


def page_file(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


def template(name: str) -> Template:
    environment = Environment(
        loader=FunctionLoader(page_file),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_value,
    )
    environment.globals.update(charts=charts, moment_in_words=moment_in_words, short_name=short_name, span=span)
    return environment.get_template(name)


def _printable_value(value: object) -> object:
    """Spells out control characters in each value that a template prints. Markup is our own, and stays."""
    if type(value) is str and not value.isprintable():
        return "\n".join(map(printable, value.split("\n")))
    return value
