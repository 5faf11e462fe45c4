"""The functions of the languages' standard libraries that decide where a record or a failure goes.

Each is found by the end of its name, in lower case and with no underscores. Those that start with $ are a language's
own syntax.
"""

from collections.abc import Callable
from functools import partial

from infrawise_py.handlers.tracing import containers, operators, promises
from infrawise_py.handlers.tracing.containers import OF_MAPS, named
from infrawise_py.handlers.tracing.operators import as_seq, extend, items_of, merge, store
from infrawise_py.handlers.tracing.run import Jumped, Run
from infrawise_py.handlers.tracing.values import (
    FAILURE,
    Builtin,
    Called,
    ClassValue,
    Native,
    Obj,
    Opaque,
    Promise,
    Seq,
    Value,
    blend,
    is_callable,
    marks_of,
)

STANDARD: dict[str, Builtin] = {}
MAX_RANGE = 6


@named(
    STANDARD,
    "list tuple sorted reversed arraylist linkedlist arraydeque deque vector copyonwritearraylist "
    "concurrentlinkedqueue "
    "concurrentbag concurrentqueue queue array list.copyof collections.synchronizedlist collections.unmodifiablelist "
    "collections.emptylist optional.empty enumerable.empty array.empty concurrenthashmap.newkeyset",
)
def _list(_: Run, called: Called) -> Value:
    given = called.argument(0)
    is_a_size = isinstance(given, int) or (isinstance(given, Opaque) and not given.marks and called.site.role == "new")
    return extend(Seq(), None if is_a_size else given)


@named(
    STANDARD,
    "dict map hashmap linkedhashmap concurrenthashmap dictionary concurrentdictionary ordereddict $table "
    "object.fromentries defaultdict counter",
)
def _table(run: Run, called: Called) -> Value:
    given = called.argument(0)
    if called.site.role != "new" and len(called.arguments) > 1:  # Python's map().
        return containers.mapped(run, as_seq(called.argument(1)), called.given(_of_one(given)))
    is_a_maker = is_callable(given) or (isinstance(given, Opaque) and not given.marks)
    table = Obj({**called.keywords}, called.site.at, fallback=given if is_a_maker else None)
    for pair in given.items if isinstance(given, Seq) else ():
        store(table, *(operators.item_at(as_seq(pair), each) for each in (0, 1)))
    return table if is_a_maker else merge(table, given)


def _of_one(function: Value) -> Value:
    return Native(lambda run, called: run.call(function, called.given(called.argument(0))))


@named(STANDARD, "map.of collections.singletonmap")
def _table_of(_: Run, called: Called) -> Value:
    table = Obj(at=called.site.at)
    for key, value in zip(called.arguments[::2], called.arguments[1::2], strict=False):
        store(table, key, value)
    return table


@named(STANDARD, "range intstream.range enumerable.range")
def _range(_: Run, called: Called) -> Value:
    start, stop, step = [*[0] * (len(called.arguments) == 1), *called.arguments, 1, 1, 1][:3]
    if not (isinstance(start, int) and isinstance(stop, int)):
        return Seq([blend(*called.arguments)], is_vague=True)
    numbers = range(start, stop, step if isinstance(step, int) and step else max(stop, 1))
    return Seq([*numbers] if len(numbers) <= MAX_RANGE else [*numbers[: MAX_RANGE - 1], numbers[-1]])


@named(STANDARD, "enumerate $pairs")
def _numbered(run: Run, called: Called) -> Value:
    given, start = called.argument(0), called.argument(1, "start")
    if isinstance(given, int):
        given = _range(run, called)
    if isinstance(given, Obj) and run.language.returns_errors and not given.of_class:
        return given
    items = list(items_of(run, given, called.site))
    is_channel = run.language.returns_errors and isinstance(given, Seq) and given.is_drained
    numbered = enumerate(items, start if isinstance(start, int) else 0)
    return Seq([Seq([item] if is_channel else [n, item]) for n, item in numbered], is_vague=as_seq(given).is_vague)


@named(STANDARD, "zip")
def _zipped(_: Run, called: Called) -> Value:
    lists = [as_seq(each) for each in called.arguments]
    count = min((len(each.items) for each in lists if not each.is_vague), default=1)
    return Seq([Seq([operators.item_at(each, n) for each in lists]) for n in range(count)])


@named(STANDARD, "next $next")
def _next(run: Run, called: Called) -> Value:
    given = called.argument(0)
    if not isinstance(given, Seq):
        return blend(given)
    found = containers.taken(run, given if given.is_drained else Seq(given.items[:1]), called)
    return called.argument(1) if found is None else found


@named(STANDARD, "sum")
def _sum(_: Run, called: Called) -> Value:
    items = as_seq(called.argument(0)).items
    return sum(items) if all(isinstance(each, int) for each in items) else blend(*items, is_plain=True)


def _extreme(choose: Callable[[list[int]], int], _: Run, called: Called) -> Value:
    given = called.arguments if len(called.arguments) > 1 else as_seq(called.argument(0)).items
    return choose(given) if given and all(type(each) is int for each in given) else blend(*given)


@named(STANDARD, "isinstance array.isarray")
def _is_instance(_: Run, called: Called) -> Value:
    value, kind = called.argument(0), getattr(called.argument(1), "name", "list")
    if kind in ("Exception", "BaseException"):
        return isinstance(value, Opaque) and FAILURE in value.marks
    if kind in ("list", "dict", "str") and not isinstance(value, Opaque):
        return isinstance(value, {"list": Seq, "dict": Obj, "str": str}[kind])
    return value is not None and blend(value, is_plain=True)


@named(STANDARD, "getattr")
def _attribute(run: Run, called: Called) -> Value:
    owner, name = called.argument(0), called.argument(1)
    found = run.member(owner, name) if isinstance(name, str) else blend(owner, name)
    return called.argument(2) if found is None else found


@named(STANDARD, "functools.partial")
def _partial(_: Run, first: Called) -> Value:
    def call(run: Run, called: Called) -> Value:
        joined = Called(called.site, first.arguments[1:] + called.arguments, first.keywords | called.keywords)
        return run.call(first.argument(0), joined)

    return Native(call)


@named(STANDARD, "object.assign")
def _assigned(_: Run, called: Called) -> Value:
    first = called.argument(0)
    whole = first if isinstance(first, Obj) else merge(Obj(at=called.site.at), first)
    for each in called.arguments[1:]:
        merge(whole, each)
    if isinstance(first, Opaque):
        first.parts |= whole.fields
    return first if is_callable(first) else whole


@named(
    STANDARD,
    "errors.new fmt.errorf errors.errorf errors.wrap errors.wrapf errors.join multierr.append multierror.append",
)
def _error(run: Run, called: Called) -> Value:
    if not any(run.truth(each, called.site, False) for each in called.arguments):
        return None
    is_failure = FAILURE in marks_of(*called.arguments)
    return Opaque(marks_of(*called.arguments), truth=True, is_failure=is_failure, is_plain=True)


@named(
    STANDARD,
    "panic exit sys.exit os.exit process.exit system.exit environment.exit log.fatal log.fatalf "
    "log.fatalln log.panic log.panicf",
)
def _ended(run: Run, called: Called) -> Value:
    raise Jumped("raise", blend(*called.arguments))


@named(STANDARD, "$reference")
def _reference(_: Run, made: Called) -> Value:
    """Java's `Type::method`, which is called on its first argument unless it is static."""
    owner, name = made.arguments

    def call(run: Run, called: Called) -> Value:
        if name == "new":
            return run.call(owner, called._replace(arguments=called.arguments[:1]))
        first, *rest = called.arguments or [None]
        is_a_type = isinstance(owner, Opaque) and owner.name.rpartition(".")[2].istitle() and "()" not in owner.name
        is_a_type |= isinstance(owner, Opaque) and name.startswith(("get", "is", "to"))
        is_of_instances = isinstance(owner, ClassValue) and f"{name}()" not in owner.declared.statics
        if is_of_instances or (is_a_type and not owner.name.endswith("Objects")):
            return run.method(first, name, called.given())
        return run.method(owner, name, called.given(first, *(each for each in rest if not isinstance(each, int))))

    return Native(call)


def _through(name: str, run: Run, called: Called) -> Value:
    """A function that does what a method of its first argument does."""
    first = called.argument(0)
    is_a_map = isinstance(first, Obj) and name in OF_MAPS
    return run.method(first if is_a_map else as_seq(first), name, called._replace(arguments=called.arguments[1:]))


def _from(run: Run, called: Called) -> Value:
    whole = Seq(list(items_of(run, called.argument(0), called.site)), is_vague=as_seq(called.argument(0)).is_vague)
    return containers.mapped(run, whole, called.given(*called.arguments[1:]))


_ROWS: dict[str, Builtin] = {
    "len": lambda _, called: operators.length(called.argument(0)),
    "set hashset linkedhashset frozenset": lambda run, called: extend(Seq(is_set=True), _list(run, called)),
    "list.of set.of stream.of arrays.aslist collections.singletonlist array.of optional.of": lambda _, called: Seq(
        called.arguments
    ),
    "optional.ofnullable": lambda _, called: Seq([each for each in called.arguments if each is not None]),
    "iter $iterator": lambda _, called: extend(Seq(is_drained=True), called.argument(0)),
    "$blanks": lambda run, called: Seq([None for _ in _range(run, called).items]),
    "append": lambda _, called: extend(extend(Seq(), called.argument(0)), Seq(called.arguments[1:])),
    "array.from": _from,
    "min math.min": partial(_extreme, min),
    "max math.max": partial(_extreme, max),
    "filter": lambda run, called: containers.filtered(
        run, as_seq(called.argument(1)), called.given(*map(_of_one, filter(None, called.arguments[:1])))
    ),
    "any": partial(_through, "some"),
    "all": partial(_through, "every"),
    "slices.contains": partial(_through, "contains"),
    "object.keys $keys": lambda _, called: (
        Seq([*range(len(given.items))]) if isinstance(given := called.argument(0), Seq) else as_seq(given)
    ),
    "object.values": partial(_through, "values"),
    "object.entries": partial(_through, "entries"),
    "parallel.foreach parallel.foreachasync": lambda run, called: _through(
        "foreach", run, called.given(called.argument(0), called.arguments[-1])
    ),
    "bool boolean objects.nonnull": lambda run, called: operators.apply(run, "!!", called.arguments[:1], called.site),
    "objects.isnull": lambda run, called: operators.negation(run, called.argument(0)),
    "object.freeze objects.requirenonnull structuredclone copy.copy copy.deepcopy aws.string aws.tostring "
    "asyncio.createtask "
    "asyncio.ensurefuture futures.ascompleted asyncio.ascompleted": lambda _, called: called.argument(0),
    "functools.wraps": lambda *_: Native(lambda _, called: called.argument(0)),
    "typing.cast": lambda _, called: called.argument(1),
    "recover close": lambda _, __: None,
    "$await asyncio.run rununtilcomplete asyncio.waitfor": lambda run, called: run.settle(called.argument(0)),
    "$all promise.all asyncio.gather task.whenall completablefuture.allof": promises.all_of,
    "task.waitall": lambda run, called: run.settle(promises.all_of(run, called)),
    "promise.allsettled": promises.all_settled,
    "promise": promises.made,
    "promise.resolve task.fromresult completablefuture.completedfuture": lambda _, called: Promise(called.argument(0)),
    "promise.reject": lambda _, called: Promise(called.argument(0), is_rejected=True),
    "asyncio.tothread task.run completablefuture.runasync completablefuture.supplyasync": promises.started,
}
STANDARD.update(containers.by_name(_ROWS))
