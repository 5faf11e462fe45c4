"""The methods of lists, sets, streams and maps, under their names in every language."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from infrawise_py.handlers.tracing import operators
from infrawise_py.handlers.tracing.operators import MISSING, as_seq, entries, equal, extend, find, items_of, store
from infrawise_py.handlers.tracing.run import Run
from infrawise_py.handlers.tracing.values import Called, Obj, Opaque, Seq, Value, blend, is_callable

T = TypeVar("T")
OF_LISTS: dict[str, Callable[[Run, Seq, Called], Value]] = {}
OF_MAPS: dict[str, Callable[[Run, Obj, Called], Value]] = {}


def named(table: dict[str, T], names: str) -> Callable[[T], T]:
    def enter(function: T) -> T:
        table.update(dict.fromkeys(names.split(), function))
        return function

    return enter


def _results(run: Run, whole: Seq, called: Called) -> Iterator[tuple[Value, Value]]:
    """Each item, with what the given function makes of it."""
    for position, item in enumerate(items_of(run, whole, called.site)):
        with run.at_item(item, called.site.at):
            result = run.call(called.argument(0), called.given(item, position)) if called.arguments else item
        yield item, result


def _passing(run: Run, whole: Seq, called: Called) -> Iterator[Value]:
    return (item for item, passes in _results(run, whole, called) if run.truth(passes, called.site))


@named(OF_LISTS, "map select convertall foreach")
def mapped(run: Run, whole: Seq, called: Called) -> Seq:
    return Seq([result for _, result in _results(run, whole, called)], is_vague=whole.is_vague)


@named(OF_LISTS, "flatmap selectmany flat flatten")
def _flattened(run: Run, whole: Seq, called: Called) -> Value:
    flat = Seq(is_vague=whole.is_vague)
    for each in mapped(run, whole, called if is_callable(called.argument(0)) else called.given()).items:
        extend(flat, each if isinstance(each, Seq | Opaque) else Seq([each]))
    return flat


@named(OF_LISTS, "filter where findall")
def filtered(run: Run, whole: Seq, called: Called) -> Value:
    return Seq(list(_passing(run, whole, called)), is_vague=whole.is_vague)


@named(OF_LISTS, "find first firstordefault single singleordefault getfirst")
def _first(run: Run, whole: Seq, called: Called) -> Value:
    found = next(_passing(run, whole, called), None)
    run.pick(found, called.site.at)
    return found


@named(OF_LISTS, "some any anymatch")
def any_passes(run: Run, whole: Seq, called: Called) -> Value:
    return next(_passing(run, whole, called), MISSING) is not MISSING


@named(OF_LISTS, "every all allmatch")
def all_pass(run: Run, whole: Seq, called: Called) -> Value:
    return all(run.truth(passes, called.site) for _, passes in _results(run, whole, called))


@named(OF_LISTS, "reduce aggregate")
def _reduced(run: Run, whole: Seq, called: Called) -> Value:
    step = next(filter(is_callable, called.arguments), None)
    start, *items = [*(each for each in called.arguments if each is not step), *whole.items] or [None]
    for position, item in enumerate(items):
        with run.at_item(item, called.site.at):
            start = run.call(step, called.given(start, item, position))
    return start


@named(OF_LISTS, "push append add enqueue offer put putnowait addlast tryadd unshift")
def _added(_: Run, whole: Seq, called: Called) -> Value:
    return extend(whole, Seq(called.arguments))


def _has(run: Run, whole: Value, called: Called) -> Value:
    return operators.contains(run, whole, called.argument(0), called.site)


@named(OF_LISTS, "indexof index findindex")
def _position(run: Run, whole: Seq, called: Called) -> Value:
    wanted = called.argument(0)
    answers = mapped(run, whole, called).items if is_callable(wanted) else [equal(each, wanted) for each in whole.items]
    is_sure = any(each is True for each in answers) or all(each is False for each in answers)
    return next((n for n, each in enumerate(answers) if each is True), -1) if is_sure else blend(whole, wanted)


@named(OF_LISTS, "get at elementat orelse orelsethrow")
def _item(run: Run, whole: Seq, called: Called) -> Value:
    key = called.argument(0)
    found = operators.item_at(whole, key if isinstance(key, int | Opaque) else 0)
    run.pick(found, called.site.at)
    return found


@named(OF_LISTS, "shift poll dequeue popleft next getnowait")
def taken(run: Run, whole: Seq, called: Called) -> Value:
    if not whole.items:
        run.let_goroutines_run()
    found = whole.items.pop(0) if whole.items else None
    run.pick(found, called.site.at)
    return found


@named(OF_LISTS, "splice")
def _spliced(_: Run, whole: Seq, called: Called) -> Value:
    start, count = (each if isinstance(each, int) else None for each in (called.argument(0), called.argument(1)))
    span = slice(start, None if count is None else (start or 0) + count)
    removed, whole.items[span] = whole.items[span], []
    return Seq(removed, is_vague=whole.is_vague)


@named(OF_LISTS, "remove delete discard")
def _removed(_: Run, whole: Seq, called: Called) -> Value:
    whole.items = [each for each in whole.items if equal(each, called.argument(0)) is not True]
    return blend(whole)


@named(OF_LISTS, "collect")
def _collected(_: Run, whole: Seq, called: Called) -> Value:
    is_a_list = getattr(called.argument(0), "name", "").endswith(("List()", "Set()", "Collection()"))
    return whole if is_a_list else blend(whole)


def by_name(rows: dict[str, T]) -> dict[str, T]:
    return {name: function for names, function in rows.items() for name in names.split()}


_LIST_ROWS: dict[str, Callable[[Run, Seq, Called], Value]] = {
    "includes contains has": _has,
    "getkey": lambda _, pair, __: operators.item_at(pair, 0),
    "getvalue": lambda _, pair, __: operators.item_at(pair, 1),
    "stream parallelstream asparallel sort reverse distinct values parallel boxed": lambda _, whole, __: whole,
    "tolist toarray tohashset copy sorted tosorted orderby keys": lambda _, whole, __: extend(Seq(), whole),
    "iterator": lambda _, whole, __: extend(Seq(is_drained=True), whole),
    "extend addall addrange update": lambda _, whole, called: extend(whole, called.argument(0)),
    "concat union": lambda run, whole, called: _flattened(run, Seq([whole, *called.arguments]), called.given()),
    "slice sublist skip": lambda _, whole, called: operators.sliced(whole, *called.arguments[:2]),
    "take limit": lambda _, whole, called: operators.sliced(whole, 0, called.argument(0)),
    "findfirst findany": lambda _, whole, __: operators.sliced(whole, 0, 1),
    "size length count qsize": lambda run, whole, called: operators.length(
        filtered(run, whole, called) if is_callable(called.argument(0)) else whole
    ),
    "isempty empty": lambda _, whole, __: not whole.items,
    "hasnext ispresent": lambda _, whole, __: bool(whole.items),
    "ifpresent peek": lambda run, whole, called: mapped(run, whole, called) and whole,
    "entries": lambda _, whole, __: Seq(
        [Seq([n, each]) for n, each in enumerate(whole.items)], is_vague=whole.is_vague
    ),
    "pop": lambda run, whole, called: (
        whole.items.pop() if whole.items and not called.arguments else taken(run, whole, called)
    ),
    "clear": lambda _, whole, __: whole.items.clear(),
}
OF_LISTS.update(by_name(_LIST_ROWS))


@named(OF_MAPS, "get getordefault getvalueordefault")
def looked_up(run: Run, table: Obj, called: Called) -> Value:
    found = find(run, table, called.argument(0), called.site)
    if found is MISSING and table.rest is not None:
        return table.rest.part(operators.key_of(called.argument(0)))
    return called.argument(1) if found is MISSING else found


@named(OF_MAPS, "setdefault computeifabsent putifabsent")
def _with_default(run: Run, table: Obj, called: Called) -> Value:
    key, found = called.argument(0), find(run, table, called.argument(0), called.site)
    if found is MISSING:
        default = called.argument(1)
        store(table, key, found := run.call(default, called.given(key)) if is_callable(default) else default)
    return found


@named(OF_MAPS, "set put add tryadd")
def _stored(_: Run, table: Obj, called: Called) -> Value:
    store(table, called.argument(0), called.argument(1))
    return table


@named(OF_MAPS, "pop remove delete")
def _dropped(run: Run, table: Obj, called: Called) -> Value:
    found = looked_up(run, table, called)
    table.fields.pop(operators.key_of(called.argument(0)), None)
    return found


@named(OF_MAPS, "foreach")
def _each_entry(run: Run, table: Obj, called: Called) -> Value:
    for key, value in entries(table):
        with run.at_item(value, called.site.at):
            run.call(called.argument(0), called.given(*((value, key) if run.language.has_promises else (key, value))))


_MAP_ROWS: dict[str, Callable[[Run, Obj, Called], Value]] = {
    "has containskey hasownproperty": _has,
    "keys keyset": lambda _, table, __: as_seq(table),
    "values": lambda _, table, __: Seq([value for _, value in entries(table)], is_vague=table.rest is not None),
    "items entries entryset": lambda _, table, __: Seq([Seq(list(pair)) for pair in entries(table)]),
    "update putall": lambda _, table, called: operators.merge(
        operators.merge(table, called.argument(0)), Obj({**called.keywords})
    ),
    "copy": lambda _, table, __: operators.merge(Obj(at=table.at), table),
    "size count": lambda _, table, __: operators.length(table),
    "isempty": lambda run, table, _: operators.negation(run, operators.length(table)),
}
OF_MAPS.update(by_name(_MAP_ROWS))
