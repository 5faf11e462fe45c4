"""Calls of other people's code. Its names tell whether a call only logs, only computes, reads, or does work."""

import re
from functools import lru_cache
from typing import Literal

from infrawise_py.handlers.tracing import libraries, promises
from infrawise_py.handlers.tracing.run import BAD, LAST, Jumped, Run, Work
from infrawise_py.handlers.tracing.standard import STANDARD
from infrawise_py.handlers.tracing.values import (
    FAILURE,
    Builtin,
    Called,
    Native,
    Obj,
    Opaque,
    Promise,
    Seq,
    Value,
    contents,
    fold,
    is_callable,
    marks_of,
    records_in,
)

Effect = Literal["log", "pure", "read", "write"]
LOGGERS = re.compile(r"(?i)_?(log|logger|logging|console|metrics?|tracer|slog|statsd|sentry|sentry_sdk|span|mdc|klog)")
_LOGS = re.compile(
    r"(debug|info|warn|warning|error|exception|critical|trace|verbose|fatal|severe|fine)[fw]?|print\w*|pprint|fprint\w*"
    r"|log(?!in|out)\w*|writeline|(put|add|emit|publish|send|record)\w*metric\w*|capture(exception|message)|lambdametric"
)
_LOGGING = re.compile(
    r"logg(er|ing)|console|system\.(out|err)|std(out|err)|metric|trac(er|ing)|sentry|threadcontext|zap|logrus"
)
_WRITES = re.compile(
    r"(admin|batch|bulk|transact)?(put|send|publish|post|update|delete|exec|invoke|insert|save|start|upload|write|create"
    r"|store|index|copy|upsert|commit|enqueue|dispatch|emit|notify|submit|patch|remove|produce|bulk|urlopen|changemessage)"
)
_TELLS = re.compile(r"put|send|publish|post|notify|update|insert|invoke|start|fetch|delete|exec")
_ON_DATA = re.compile(
    r"update|remove|index\w*|write(string)?|copy|start(s?with)?|exec|create"
)  # Methods of plain values.
_READS = re.compile(
    r"(batch)?(get|list|describe|head|scan|read|load|find|select|download|receive|lookup|exists|decrypt)"
)
_COMPUTES = re.compile(
    r"(safe)?parse\w*|loads?|dumps?|\w*(de|en)code\w*|stringify|(un)?marshal\w*|(de)?serialize\w*|(read|write)(value|tree)\w*"
    r"|(from|to|is|has|with|set|new|as|must|model|validate|unquote|sprint|convert|check|require|assert|format)\w*"
    r"|builder|build|of\w*|valueof|str|string|int\d*|float\d*|number|repr|type|round|abs|hash|bytes|super|sleep|delay|now"
    r"|(de)?compress|g?unzip\w*|inflate\w*|random\w*|uuid\d?|v4|client|resource|session|cursor|close|add|done|wait|lock|unlock"
    r"|join|split|get(env|cause|message)|clear\w*|createhash|append\w*|search"
)
_OF_VALUES = re.compile(
    r"(node:)?(json|math|re|os|base64|datetime|time|uuid|hashlib|strings|strconv|bytes|errors|path|urllib\.parse|url|uri|object"
    r"|objects|buffer|crypto|zlib|gzip|date|decimal|string|lodash|zod|yup|joi|context|sort|collections|itertools|util)\b"
    r"|.*builder\(\)(?!.*build\(\))|io$|java\.(util|time|lang|net\.uri)|encoding/|net/url"
)
_FILLS = re.compile(r"unmarshal|decode|scan|process|load|parse|read|bind|copy")
# Libraries that call a function, or wrap it, and change nothing that matters here.
_TRANSPARENT = re.compile(
    r"powertools.(logg|trac|metric|utilities.(dataclasses|validation))|powertools\.(logger|tracer|metrics)|x-?ray|sentry"
    r"|datadog|dd-?trace|opentelemetry|otel|newrelic|lumigo|epsagon|functools|tenacity|backoff|retry|p-limit|p-map|memoize"
    r"|embedded.metrics|errgroup|sync\.|injectlambdacontext|capture(lambdahandler|method)|logmetrics|tracer\."
)
_WRAPS = re.compile(r"wrap|instrument|datadog|memoize|^trace$|capture(func|lambda|method)")
_POOLS = re.compile(r"pool|engine|knex|sequelize|datasource|setmaxopenconns")
_POOL_SIZES = ("max", "poolsize", "connectionlimit", "maxconn", "maxsize", "maxconnections", "maxpoolsize")


@lru_cache(4096)
def _builtin(name: str) -> Builtin | None:
    steps = fold(name).replace("/", ".").split(".")
    is_a_class = name.rpartition(".")[2][:1].isupper() and name.startswith(
        ("java.", "System.", "queue.", "collections.")
    )
    is_bare = len(steps) == 1 or is_a_class or steps[0] == "collections" or steps[-1] == "rununtilcomplete"
    return STANDARD.get(".".join(steps[-2:])) or (STANDARD.get(steps[-1]) if is_bare else None) or libraries.known(name)


@lru_cache(4096)
def _effect(name: str, command: str, is_on_data: bool, is_go: bool) -> Effect:
    owner, _, last = name.rpartition(".")
    owner, verb = fold(owner), fold(command or last).removesuffix("()")
    if _LOGS.fullmatch(verb) or (
        not command and (_LOGGING.search(owner) or LOGGERS.fullmatch(owner.rpartition(".")[2]))
    ):
        return "log"
    is_a_class = last[:1].isupper() and not is_go
    if _OF_VALUES.match(owner) or is_a_class or not verb:
        return "pure"
    if _WRITES.match(verb) and not _COMPUTES.fullmatch(verb) and not (is_on_data and _ON_DATA.fullmatch(verb)):
        return "write"
    return "pure" if is_on_data or _COMPUTES.fullmatch(verb) else "read" if _READS.match(verb) else "write"


def call_outside(run: Run, name: str, owner: Value, called: Called) -> Value:
    if builtin := _builtin(name):
        return builtin(run, called)
    functions = [each for each in called.values if is_callable(each)]
    given = [*called.values, owner, *(value for each in functions for value in run.captured(each))]
    marks, folded = marks_of(*given), fold(name)
    # A client of AWS's for JavaScript sends a command, whose name says what is done.
    command = re.search(r"(\w+)Command\(\)$", getattr(called.argument(0), "name", ""))
    capitalizes = run.language.name in ("go", "csharp")
    effect = _effect(name, command[1] if command else "", bool(marks_of(owner)), capitalizes)
    effect = "pure" if called.site.role == "new" else effect
    result = Opaque(marks, f"{name}()", truth=True if called.site.role == "new" else None, made_from=called.argument(0))
    if effect != "log":
        run.used |= records_in(marks)
        _hand_over(run, folded, owner, called, result, effect)
    if functions and (effect != "write" or not _WRITES.match(folded.rpartition(".")[2]) or folded.endswith(".submit")):
        return _with_function(run, folded, functions[-1], called, result)
    if effect in ("read", "write"):
        return _work(run, effect, fold(command[1]) if command else folded, functions, called, result)
    result.is_plain = bool(re.search(r"(str|string|format|join|sprintf)$", folded)) or effect == "log"
    return result


def _hand_over(run: Run, name: str, owner: Value, called: Called, result: Opaque, effect: Effect) -> None:
    """What the call may do to the things that it is given."""
    verb = name.rpartition(".")[2]
    if run.promises:
        for each in (each for value in (owner, *called.values) for each in contents(value)):
            if isinstance(each, Promise):
                each.is_observed = True
    for each in called.values:
        if isinstance(each, Seq):
            each.is_lent = True
    if verb == "wait":
        run.let_goroutines_run()
    if verb.startswith(("check", "assert", "require")) and called.argument(0) is False:
        raise Jumped("raise", result)
    if (
        effect == "pure"
        and isinstance(owner, Opaque)
        and verb.startswith(("set", "add", "append", "push", "with", "write"))
    ):
        owner.marks |= result.marks
    for each in called.arguments if run.language.returns_errors and _FILLS.search(verb) else ():
        if isinstance(each, Obj):
            each.rest = Opaque(result.marks)
        elif isinstance(each, Seq) and not each.items:
            each.items, each.is_vague = [Opaque(result.marks)], True
    if _POOLS.search(name) and "thread" not in name and "process" not in name:
        _note_pool(run, verb, called)


def _note_pool(run: Run, verb: str, called: Called) -> None:
    tables = [
        called.keywords,
        *(each.fields for value in called.values for each in contents(value) if isinstance(each, Obj)),
    ]
    sizes = [value for table in tables for key, value in table.items() if fold(key) in _POOL_SIZES]
    sizes += called.arguments[:1] if verb in ("setmaxopenconns", "setmaximumpoolsize") else ()
    sizes += called.arguments[1:2] if verb.endswith("connectionpool") else ()
    if sizes and type(sizes[0]) is int and sizes[0] > 0:
        run.note("pool", called.site.at, sizes[0])


def _with_function(run: Run, name: str, function: Value, called: Called, result: Opaque) -> Value:
    verb, is_transparent = name.rpartition(".")[2], _TRANSPARENT.search(name) is not None
    if verb == "submit":
        return promises.started(run, called)
    if is_transparent and (called.site.role == "decorator" or _WRAPS.search(verb)):
        return function
    if called.site.role == "decorator" or not (run.is_involved or is_transparent):
        result.wraps = True
        return result
    lists = [each for each in called.values if isinstance(each, Seq)]
    before, failed_before = len(run.work), run.has_failed
    if lists and "map" in verb + name.partition(".")[0]:
        each = Native(lambda _, one: run.settle(run.call(function, one)))
        return run.method(lists[0], "map", called.given(each))
    try:
        returned = run.call(
            function, called.given(*[Opaque(marks_of(*called.values, result.made_from) or result.marks, "given")] * 2)
        )
    finally:
        if not is_transparent and (len(run.work) > before or run.has_failed != failed_before):
            run.lost_track = "hands a record's work to code that was not read"
    if verb == "go" and isinstance(returned, Opaque) and returned.is_failure:
        run.lost_track = "hands a record's work to an error group"
    if isinstance(returned, Promise) and not is_transparent:
        returned.is_observed = True
    result.marks |= marks_of(returned)
    return returned if is_transparent else result


def _work(
    run: Run, kind: Literal["read", "write"], name: str, functions: list[Value], called: Called, result: Opaque
) -> Value:
    site, records = (run.trail, called.site), records_in(result.marks)
    if "changemessagevisibility" in name:
        run.note("extends", called.site.at)
    is_bookkeeping = "changemessagevisibility" in name or "deletemessage" in name
    is_news = (
        run.has_failed and run.focus != LAST and (FAILURE in result.marks or _TELLS.match(name.rpartition(".")[2]))
    )
    if is_bookkeeping or not (records or is_news):
        result.is_plain = is_bookkeeping
        return result
    result.work, result.is_plain = (
        len(run.work),
        not any(field == "messageId" for _, field in result.marks) or bool(_WRITES.match(name.rpartition(".")[2])),
    )
    run.work.append(Work(site, records, kind, run.picked_at, run.has_failed, FAILURE in result.marks))
    failure = run.failure(result) if BAD in records and run.fails(site) else None
    if functions and run.language.name == "javascript":  # Node's callbacks take the error first.
        return run.call(functions[-1], called.given(failure, result))
    if run.language.returns_errors:
        return failure or result
    is_async = "." not in name or name.endswith("async")  # A command, or fetch.
    if run.language.has_promises and (
        failure or (is_async and (name == "fetch" or name.endswith("async") or result.name.endswith("send()")))
    ):
        run.awaited.update([result.work] * is_async)
        run.promises.append(Promise(failure or result, failure is not None, range(result.work, result.work + 1)))
        return run.promises[-1]
    if failure:
        raise Jumped("raise", failure)
    return result
