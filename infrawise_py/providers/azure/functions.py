"""Finds a function app's triggers: in function.json, and in Python, JavaScript, TypeScript, C# and Java."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import display_path, real
from infrawise_py.handlers.files import BUILT, NO_EXTRA, SCRIPTS, Files, files_around
from infrawise_py.iac import marks
from infrawise_py.iac.configurations import items, load_configuration
from infrawise_py.iac.declared import ABSENT, Value, table
from infrawise_py.iac.index import name_in_words
from infrawise_py.iac.readers import Asked
from infrawise_py.model.facts import Gap, Unknown, attempt
from infrawise_py.model.location import Location
from infrawise_py.providers.azure.provider import BUS, HTTP, OTHER, STORAGE

if TYPE_CHECKING:
    from infrawise_py.handlers.annotations import Annotation, Argument

# By a binding's name in any language: in lower case, with no underscore and no "trigger".
_KINDS = {
    **dict.fromkeys(("servicebus", "servicebusqueue", "servicebustopic"), BUS),
    **dict.fromkeys(("queue", "storagequeue"), STORAGE),
    **dict.fromkeys(("http", "route", "get", "put", "post", "patch", "deleterequest"), HTTP),
}
_NO_TRIGGER = re.compile(r"setup|hook|use|set|on|listen|engine")  # Other methods of a JavaScript app.
_SOURCES = (".py", ".cs", ".java", *SCRIPTS)
_DECLARES = re.compile(
    r"""azure[. ]+(import )?(durable_)?functions|_trigger\(|["'](@azure/|durable-)functions["']|Trigger\b"""
)
_DURABLE = re.compile(r"(?i)durable_?client|orchestration_?(trigger|client)|app\.(client|orchestration)\b")
_RENEWS = re.compile(r"(?i)renew_?(message|session)?_?lock|AutoLockRenewer")
_STREAMS = re.compile(r"enableHttpStream\W*:\s*true|azurefunctions\.extensions\.http")
_WHOLE_APP = re.compile(r"\b[AW]sgiFunctionApp\(")
_CONSTANT = r"""(?m)(?:^|\b(?:const|final)\s+(?:\w+\s+)?)NAME\s*(?::\s*\w+\s*)?=\s*["']([^"'\n]*)["']\s*(?:[;#\r]|$)"""
_SETTING = re.compile(r"""(?:process\.env|os\.environ(?:\.get)?|os\.getenv)[.\[(]["']?(\w+)["']?[\])]?!?""")


class Triggered(NamedTuple):
    name: str
    kind: str
    binding: Value  # With function.json's keys.
    site: Location
    disabled: Value = ABSENT
    is_durable: bool = False
    renews_its_lock: bool = False


@dataclass
class AppCode:
    found: list[Triggered] = dataclasses.field(default_factory=list)
    gap: Gap | None = None
    unread: dict[str, str] = dataclasses.field(default_factory=dict)
    streams_http: bool = False


def _kind(name: str) -> str:
    return _KINDS.get(name.lower().replace("_", "").removesuffix("trigger"), OTHER)


def configured(name: str, config: Value, *, renews_its_lock: bool = False) -> Iterator[Triggered]:
    """From what a function.json holds."""
    bindings = items(config.at("bindings"))
    is_durable = any(_DURABLE.search(each.at("type").text) for each in bindings)
    for each in [each for each in bindings if each.at("type").text.lower().endswith("trigger")][:1]:
        disabled = config.at("disabled").otherwise(each.at("disabled"))
        yield Triggered(name, _kind(each.at("type").text), each, each.origin, disabled, is_durable, renews_its_lock)


def functions_in(folder: Path, asked: Asked) -> AppCode:
    own, top = AppCode(), real(folder)
    files = files_around(asked.fence, top)
    sources = [
        path
        for path in Files(asked.fence, top).where(lambda name: name.endswith(_SOURCES))
        if not asked.excludes(path) and not any(_is_foreign(each) for each in takewhile(top.__ne__, path.parents))
    ]
    for path in sorted(top.glob("*/function.json")):
        if not BUILT.fullmatch(path.parent.name) and not asked.excludes(path):
            _read_config(own, files, path, sources)
    for path in sources:
        try:
            own.streams_http |= bool(_STREAMS.search(text := files.text(path)))
            own.found += _in_source(files, path, sources) if _DECLARES.search(text) else ()
        except Unknown as unknown:
            own.gap = own.gap or unknown.gap
    own.found = list({each.name: each for each in reversed(own.found)}.values())[::-1]
    if not own.found:
        own.gap = own.gap or Gap(f"no trigger was found beside {display_path(folder / 'host.json')}")
    return own


def _is_foreign(folder: Path) -> bool:
    """Another app's, or installed packages'."""
    return folder.name == ".python_packages" or (folder / "host.json").is_file() or (folder / "pyvenv.cfg").is_file()


def _read_config(own: AppCode, files: Files, path: Path, sources: list[Path]) -> None:
    shown = display_path(path)
    try:
        config = Value(load_configuration(files.text(path), shown), Location(shown))
    except (InfrawiseError, Unknown) as fault:
        own.unread[shown] = f"{fault.gap.reason}." if isinstance(fault, Unknown) else str(fault)
        own.gap = Gap(f"{shown} could not be read")
        return
    script = Path(config.at("scriptFile").text.replace("\\", "/")).stem
    code = (
        each
        for each in sources
        if path.parent in each.parents or (each.stem == script and script not in ("index", "__init__"))
    )
    own.found += configured(
        path.parent.name, config, renews_its_lock=any(files.mentions(each, _RENEWS.pattern) for each in code)
    )


def _in_source(files: Files, path: Path, sources: list[Path]) -> Iterator[Triggered]:
    shown, text = display_path(path), files.text(path)
    try:
        from infrawise_py.handlers.annotations import annotated
    except ImportError:
        raise Unknown(NO_EXTRA) from None
    is_script = path.suffix in SCRIPTS
    if is_script and not re.search("@azure/functions|durable-functions", text):
        return
    if whole := _WHOLE_APP.search(text):
        yield Triggered("http_app_func", HTTP, ABSENT, Location(shown, text.count("\n", 0, whole.start()) + 1))
    for marked in annotated(text, path, Location(shown)):
        by_name = {each.name.lower().replace("_", ""): each for each in marked.annotations}
        triggers = [
            each
            for name, each in by_name.items()
            if (
                not _NO_TRIGGER.fullmatch(name)
                if is_script
                else name.endswith("trigger") or name in ("route", "schedule")
            )
        ]
        for trigger in triggers[:1]:
            value = partial(_value, files, sources, place := Location(shown, trigger.line))
            naming = by_name.get("function") or by_name.get("functionname")
            names = [*naming.positional, *naming.keywords.values()] if naming else []
            name = next(map(name_in_words, map(value, names)), marked.name)
            binding = _binding(trigger, value, place, is_csharp=path.suffix == ".cs")
            kind = _kind(binding.at("type").text or trigger.name)
            if trigger.name == "generic":
                raise Unknown(Gap(f"the generic trigger at {place} is not read"))
            off = by_name.get("disable")
            disabled = ABSENT if off is None else next(map(value, off.positional), Value("true", place))
            yield Triggered(
                name, kind, binding, place, disabled, bool(_DURABLE.search(marked.text)), bool(_RENEWS.search(text))
            )


def _binding(trigger: "Annotation", value: Callable[["Argument"], Value], place: Location, *, is_csharp: bool) -> Value:
    given = {key.replace("_", "").lower(): each for key, each in trigger.keywords.items()}
    positional = (
        trigger.positional if is_csharp else trigger.positional[1:] if trigger.name.endswith("_trigger") else []
    )
    order = ["topicname", "subscriptionname"] if len(positional) > 1 or "subscriptionname" in given else ["queuename"]
    if not is_csharp:  # As the decorators take them.
        order = {
            "service_bus_queue_trigger": ["connection", "queuename"],
            "service_bus_topic_trigger": ["connection", "topicname", "subscriptionname"],
        }.get(trigger.name, ["queuename", "connection"])
    given = dict(zip(order, positional, strict=False)) | given
    wanted = (
        "type",
        "queuename",
        "topicname",
        "subscriptionname",
        "connection",
        "autocomplete",
        "autocompletemessages",
        "maxmessagebatchsize",
    )
    parts = {key: value(given[key]) for key in wanted if key in given}
    said = " ".join(given[key].text.lower() for key in ("cardinality", "isbatched") if key in given)
    if re.search(r"many|true", said) or (
        is_csharp and trigger.on_type.endswith("[]") and not trigger.on_type.lower().startswith("byte[]")
    ):
        parts["cardinality"] = Value("many", place)
    return table(place, **parts)


def _value(files: Files, sources: list[Path], place: Location, argument: "Argument") -> Value:
    """A constant is followed if the app's source gives its name one value."""
    if argument.is_literal:
        return Value(argument.text, place)
    if found := _SETTING.fullmatch(argument.text):
        return Value(f"%{found[1]}%", place)
    if found := re.fullmatch(r"nameof\((?:\w+\.)*(\w+)\)", argument.text):
        return Value(found[1], place)
    if not (found := re.fullmatch(r"(?:\w+\.)*(\w+)", argument.text)):
        return Value(marks.hole(f"the expression at {place}", like=argument.text), place)
    pattern = _CONSTANT.replace("NAME", found[1])
    own = real(place.file)
    owner = argument.text.split(".")[-2:][0]  # A class or a module, whose file may be in another project.
    for where in (files.ending(owner + own.suffix) if "." in argument.text else [own], sources):
        texts = (attempt(files.text, each).value or "" for each in where)
        if len(values := {each for text in texts if found[1] in text for each in re.findall(pattern, text)}) == 1:
            return Value(values.pop(), place)
    return Value(marks.named(argument.text), place)
