"""Gives a state machine's definition as data, with its `${name}` variables filled in, and finds its states' lines."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import MIB, read_text
from infrawise_py.iac.declared import Declared, FileText, Table, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.iac.eval.budget import Budget
from infrawise_py.iac.eval.unknowns import UnknownText, encode
from infrawise_py.model.facts import Gap
from infrawise_py.model.location import Location
from infrawise_py.providers.aws.reasoning.definitions import MALFORMED

_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_JSON_STRING_OR_WORD = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?:\$\{[^{}"]*\}|[^\s,:\[\]{}"])++')
# A key whose value is an object: in JSON, in JSON inside a string, or in HCL.
_KEY_OF_AN_OBJECT = re.compile(r'(?:"([^"\\]{1,80})\\?"|^\s*+([\w-]{1,80}))\s*+[:=]\s*+(?:\{|$)')
_MAX_BYTES = 16 * MIB


def with_variables_quoted(text: str) -> str:
    """Makes JSON parse that has a variable where a number goes. Other text is returned as it is."""

    def quoted(match: re.Match[str]) -> str:
        return json.dumps(match[0]) if "${" in match[0] and not match[0].startswith('"') else match[0]

    return _JSON_STRING_OR_WORD.sub(quoted, text) if "${" in text and text.lstrip().startswith("{") else text


def _written_definition(machine: Declared) -> Value:
    return machine.at("Definition").otherwise(machine.at("DefinitionString"))


def definition_of(machine: Declared) -> Value | Gap:
    """Returns the definition, or why it cannot be read."""
    written = _written_definition(machine)
    if written.data is None:
        path = machine.at("DefinitionUri").string
        if isinstance(path, str) and path and "://" not in path:
            return Gap(f"the definition of {machine.id}, {path}, is missing or cannot be read")
        return Gap(f"the definition of {machine.id} is not in a local file")
    filler = _Filler(machine.at("DefinitionSubstitutions"), Budget(f"The definition of {machine.id}"))
    try:
        data = filler.parsed(written) if isinstance(written.data, str) else written.data
        return written._replace(data=filler.filled(data))
    except (ValueError, RecursionError):
        return written.gap or MALFORMED


def places_of_states(machine: Declared) -> dict[str, Location]:
    """Finds the line of each state, where a definition is text, whose parts do not know where they are written."""
    written = _written_definition(machine)
    origin = written.origin if written.origin.file else machine.site  # A registry module's call stands for it.
    first_line, last_line = 1, None
    if isinstance(written.data, FileText):
        file = written.data.file
    elif isinstance(written.data, str) and (span := origin.span):
        file, first_line, last_line = origin.file, span.line, span.end_line
    else:
        return {}
    try:
        lines = read_text(Path(file), "file", _MAX_BYTES).splitlines()[first_line - 1 : last_line]
    except InfrawiseError:
        return {}
    places: dict[str, Location] = {}
    for number, line in enumerate(lines, first_line):
        for key in _KEY_OF_AN_OBJECT.finditer(line):
            places.setdefault(key[1] or key[2], Location(file, number))
    return places


class _Filler:
    """Fills in the variables of one definition."""

    def __init__(self, substitutions: Value, budget: Budget) -> None:
        self._values: dict[str, object] = {name: value.data for name, value in substitutions.entries()}
        self._budget = budget

    def parsed(self, text: Value) -> object:
        """Parses JSON text. An unknown part of it may stand outside a string, so each first becomes a variable."""

        def as_a_variable(part: UnknownText) -> str:
            name = f"#{len(self._values)}"
            self._values[name] = encode(part)
            return f"${{{name}}}"

        return json.loads(with_variables_quoted(encode(unknowns.replaced(text.string, as_a_variable))), strict=False)

    def filled(self, data: object) -> object:
        if isinstance(data, list):
            return list(map(self.filled, data))
        if isinstance(data, Mapping):
            entries = Value(data).entries()
            return Table((key, value._replace(data=self.filled(value.data))) for key, value in entries)
        return _VARIABLE.sub(self._value_of, data) if isinstance(data, str) else data

    def _value_of(self, variable: re.Match[str]) -> str:
        value = self._values.get(variable[1])
        if value is None or isinstance(value, dict | list):
            # It may be any text, even a secret, so the unknown does not take its name.
            return encode(unknowns.unknown("a variable in a state machine's definition", like=variable[1]))
        self._budget.spend_on_text(len(str(value)))
        return str(value)
