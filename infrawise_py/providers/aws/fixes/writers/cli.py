"""Changes as AWS CLI commands, quoted for a POSIX shell."""

import re
from collections.abc import Sequence
from functools import cache
from shlex import quote

from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws.fixes.api import ApiCall, api_calls, compact


def as_text(changes: Sequence[Change]) -> str:
    lines, updated = [], set()
    for call in api_calls(changes):
        if (mapping := call.params.get("UUID")) and mapping in updated:
            lines.append("# Wait until the mapping's State is Enabled again.")
        updated.add(mapping)
        lines.append(_command(call))
    return "\n".join(lines)


def _command(call: ApiCall) -> str:
    options = {name: _option(name, value) for name, value in call.params.items()}
    if call.operation == "PutTargets":
        # A target's input can hold a secret, so a scan does not keep it. The command carries it over itself.
        (target,) = call.params["Targets"]
        query = f"Targets[?Id==`{compact(target['Id'])}`].merge(@, `{compact(target)}`)"
        listing = call._replace(
            operation="ListTargetsByRule", params=call.params | {"Targets": None, "Output": "json", "Query": query}
        )
        options["Targets"] = '--targets "$({})"'.format(_command(listing).replace("\n", "\n  "))
    head = f"aws {call.service} {_kebab(call.operation)} {_option('Region', call.region)}"
    return " \\\n  ".join([head, *filter(None, options.values())])


def _option(name: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{_kebab(name)}"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return f"--{_kebab(name)} {' '.join(map(quote, value))}"
    text = value if isinstance(value, str) else compact(value)
    return f"--{_kebab(name)}{'=' if text.startswith('-') else ' '}{quote(text)}"


@cache
def _kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()
