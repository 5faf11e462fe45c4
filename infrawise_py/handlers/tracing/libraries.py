"""Lambda's runtimes and response types, Powertools and middy."""

import re
from functools import partial

from infrawise_py.handlers.tracing.operators import as_seq, extend
from infrawise_py.handlers.tracing.run import Jumped, Run, Started
from infrawise_py.handlers.tracing.values import (
    Builtin,
    Called,
    Native,
    Obj,
    Opaque,
    Seq,
    Value,
    blend,
    contents,
    fold,
    is_callable,
)
from infrawise_py.model.facts import Gap, Unknown
from infrawise_py.model.location import Location

LIST_KEY, ITEM_KEY = "batchItemFailures", "itemIdentifier"
_REPORTING = re.compile(r"@middy/(sqs-partial-batch-failure|event-batch-response)")
# Middleware that changes neither the batch nor what becomes of a failure.
_HARMLESS = re.compile(
    r"@middy/(input-output-logger|error-logger|ssm|secrets-manager|sts|appconfig|s3|dynamodb|do-not-wait|warmup|rds-signer"
    r"|cloudwatch-metrics|validator|event-normalizer|sqs-json-body-parser)|injectLambdaContext|captureLambdaHandler|logMetrics"
)


def _identifier(record: Value) -> Value:
    marked = (each for each in contents(record) if isinstance(each, Opaque) and len(each.marks) == 1)
    return next((each for each in marked if min(each.marks)[1] in ("messageId", "sequenceNumber")), blend(record))


def _response(failed: list[Value], at: Location) -> Obj:
    return Obj({LIST_KEY: Seq([Obj({ITEM_KEY: _identifier(each)}, at) for each in failed])}, at, is_typed=True)


def _typed(key: str, run: Run, called: Called) -> Value:
    run.has_listed |= key == ITEM_KEY
    return Obj({key: next(iter(called.values), None)}, called.site.at, is_typed=True)


class _Processor:
    """Powertools' batch processor. It raises if every record fails, unless it is told not to."""

    def __init__(self, made: Called, name: str) -> None:
        self.stops = "fifo" in name
        self.raises = made.keywords.get("raise_on_entire_batch_failure") is not False
        self.records, self.handler, self.failed, self.at = Seq(), None, list[Value](), made.site.at
        members: dict[str, Builtin] = {
            "register": self.register,
            "process": self.process,
            "async_process": self.process,
            "processSync": self.process,
            "response": lambda *_: _response(self.failed, self.at),
        }
        self.value = Native(self.register, {name: Native(call) for name, call in members.items()} | {"": self})

    def register(self, _: Run, called: Called) -> Value:
        self.records, self.handler = as_seq(called.argument(0, "records")), called.argument(1, "handler")
        options = called.argument(2)
        self.raises &= not isinstance(options, Obj) or options.fields.get("throwOnFullBatchFailure") is not False
        return self.value

    def process(self, run: Run, called: Called) -> Value:
        self.failed, self.at = [], called.site.at
        for record in self.records.items:
            if self.failed and self.stops:
                self.failed.append(record)
                continue
            with run.at_item(record, self.at):
                try:
                    run.settle(run.call(self.handler, called.given(record, Opaque())))
                    run.may_fail(called.site)
                except Jumped as jump:
                    run.note_catch(jump.value, self.at)
                    self.failed.append(record)
        if self.raises and self.failed and len(self.failed) == len(self.records.items):
            raise Jumped("raise", run.failure())
        return blend(self.records)


def _processed(run: Run, called: Called) -> Value:
    given = called.argument(2, "processor")
    if not (isinstance(given, Native) and isinstance(processor := given.members.get(""), _Processor)):
        raise Unknown(Gap("its handler uses a batch processor of its own"))
    records = run.member(called.argument(0, "event"), "Records")
    processor.register(run, called.given(records, called.argument(1, "record_handler"), called.argument(3)))
    processor.process(run, called)
    return _response(processor.failed, called.site.at)


def _batch_decorator(_: Run, made: Called) -> Value:
    def wrapped(handler: Value, run: Run, called: Called) -> Value:
        _processed(run, Called(made.site, [called.argument(0)], made.keywords))
        return run.call(handler, called)

    return Native(lambda _, decorating: Native(partial(wrapped, decorating.argument(0))))


def _java_batch_handler(_: Run, made: Called) -> Value:
    """It stops on a FIFO queue by itself, and never raises."""

    def process(run: Run, called: Called) -> Value:
        processor = _Processor(made, "fifo")
        processor.raises = False
        return _processed(run, called.given(called.argument(0), made.argument(0), processor.value))

    return Native(process, dict.fromkeys(("processBatch", "processBatchInParallel"), Native(process)))


def _idempotent(_: Run, made: Called) -> Value:
    def wrapped(function: Value, run: Run, called: Called) -> Value:
        run.note("idempotent", made.site.at)
        return run.call(function, called)

    if is_callable(made.argument(0)):
        return Native(partial(wrapped, made.argument(0)))
    return Native(lambda _, decorating: Native(partial(wrapped, decorating.argument(0))))


class _Middy:
    def __init__(self, made: Called) -> None:
        self.handler = made.argument(0)
        self.middleware: list[tuple[Value, Location]] = []
        self.value = Native(self.invoke)
        self.value.members = {
            name: Native(partial(self.add, name)) for name in ("use", "handler", "before", "after", "onError")
        }

    def add(self, name: str, _: Run, called: Called) -> Value:
        given = called.argument(0)
        if name == "handler":
            self.handler = given
        else:
            added = given.items if isinstance(given, Seq) else [given if name == "use" else Obj({name: given})]
            self.middleware += [(each, called.site.at) for each in added]
        return self.value

    def invoke(self, run: Run, called: Called) -> Value:
        request = Obj({"event": called.argument(0), "context": called.argument(1), "internal": Obj()})

        def follow() -> Value:
            try:
                self._pass(run, "before", request, called)
                request.fields["response"] = run.settle(
                    run.call(self.handler, called.given(request.fields["event"], called.argument(1)))
                )
                self._pass(run, "after", request, called)
            except Jumped as jump:
                request.fields |= {"error": jump.value, "response": None}
                self._pass(run, "onError", request, called)
                if request.fields["response"] is None:
                    raise
            return request.fields["response"]

        return run.promise(follow)

    def _pass(self, run: Run, stage: str, request: Obj, called: Called) -> None:
        for each, at in self.middleware if stage == "before" else reversed(self.middleware):
            name = getattr(each, "name", "")
            if isinstance(each, Obj):
                if is_callable(step := run.member(each, stage)):
                    early = run.settle(run.call(step, called.given(request)))
                    request.fields |= {} if early is None or stage == "before" else {"response": early}
            elif "makeHandlerIdempotent" in name:
                run.note("idempotent", at)
            elif _REPORTING.match(name):
                self._report(run, stage, request, at)
            elif not (each is None or _HARMLESS.search(name)):
                raise Unknown(Gap("its handler uses middleware that was not read"))

    def _report(self, run: Run, stage: str, request: Obj, at: Location) -> None:
        records = as_seq(run.member(request.fields["event"], "Records")).items
        outcomes = [run.member(each, "status") for each in as_seq(request.fields.get("response")).items]
        if stage != "before":
            failed = [record for n, record in enumerate(records) if outcomes[n : n + 1] != ["fulfilled"]]
            request.fields["response"] = _response(failed, at)


def _start(_: Run, called: Called) -> Value:
    raise Started(next((each for each in called.arguments if is_callable(each)), called.argument(0)))


def _data_class(_: Run, called: Called) -> Value:
    given = called.argument(0, "data")
    return given if isinstance(given, Obj) else blend(given)


def _chunks(_: Run, called: Called) -> Value:
    return Seq([extend(Seq(), called.argument(0))])


# Patterns over the whole name of what is called, in lower case and with no underscores.
_KNOWN: dict[str, Builtin] = {
    r"(batchresponse|streamseventresponse)(\.builder)?$": partial(_typed, LIST_KEY),
    r"batchitemfailure(\.builder)?$": partial(_typed, ITEM_KEY),
    r"processpartialresponse(sync)?$": _processed,
    r"powertools\.utilities\.batch\.(decorators\.)?(async)?batchprocessor\.decorator$": _batch_decorator,
    r"buildwith(raw)?messagehandler$": _java_batch_handler,
    r"powertools.*\.(idempotent(function)?|makeidempotent)(\.decorator)?$": _idempotent,
    r"powertools.*dataclasses.*\.\w+(event|record)$": _data_class,
    r"captureaws\w*$": lambda _, called: called.argument(0),
    r"^@middy/core(\.default)?$": lambda _, called: _Middy(called).value,
    r"aws-lambda-go/lambda\.start\w*$|lambdabootstrapbuilder\.create$": _start,
    r"(lodash\S*|itertools|lists)[./](chunk|batched|partition)(\.default)?$": _chunks,
}
_PATTERNS = [(re.compile(pattern), function) for pattern, function in _KNOWN.items()]


def is_processor(name: str) -> bool:
    return re.search(r"powertools.*\.(async)?(batch|sqsfifopartial)processor\w*$", fold(name)) is not None


def known(name: str) -> Builtin | None:
    if name.endswith("batch_processor"):  # The decorator, whose name folds to that of the class.
        name += ".decorator"
    folded = fold(name)
    if is_processor(name):
        return lambda _, called: _Processor(called, folded).value
    return next((function for pattern, function in _PATTERNS if pattern.search(folded)), None)
