"""Each operator, container and standard function is tested by a small program that ends in a true condition.

The program goes into a handler that extends a message's visibility if the condition holds, and opens a pool if not.
So a wrong model changes a definite verdict, and a model that only guesses shows both. Python and Node really run
their rows too. In a row, " => " parts the statements from the condition, and " ::: " ends what stands outside the
handler.
"""

from textwrap import indent

import pytest

from infrawise_py.handlers.invocation import trace_path
from infrawise_py.handlers.tracing.trace import BAD, FIRST, LAST, PathPlan, Trait
from tests.tables import cases
from tests.traced import event, project_with, run_in_node, traced

PYTHON = """
2 + 3 == 5 and 5 - 3 == 2 and 2 * 3 == 6 and 5 | 3 == 7 and 5 & 3 == 1 and "a" + "b" == "ab"
1 < 2 and not 2 < 2 and 2 <= 2 and not 3 <= 2 and 3 > 2 and not 2 > 2 and 2 >= 2 and not 1 >= 2 and 1 != 2
n = 5; n -= 2; n *= 3; n += 1 => n == 10
(0 or 3) == 3 and (2 or 3) == 2 and (0 and 3) == 0 and (2 and 3) == 3
not [] and not {} and not "" and [0] and {"a": 0} and bool([1]) == True and bool([]) == False
[] == [] and [1] != [] and [] != [1] and [] != 0
"b" in "abc" and "x" not in "abc" and 2 in [1, 2] and 3 not in [1, 2] and "a" in {"a": 1} and "b" not in {"a": 1}
a["messageId"] == a["messageId"] and a["messageId"] != b["messageId"] and "x" != a["messageId"]
str(a["messageId"]) in [b["messageId"], a["messageId"]] and c["messageId"] not in [a["messageId"]]
a["messageId"] and a["eventSource"] == "aws:sqs" and a.get("kinesis") is None
x = [1]; y = x + [2, 3] => len(x) == 1 and len(y) == 3 and y[2] == 3
x = [1]; y = x; x += [2] => len(y) == 2
len(set([1, 1, 2]) | set([2, 3])) == 3 and list(set([1, 2]) - set([1]))[0] == 2
x = {"a": 1}; y = x | {"a": 2, "b": 3} => x["a"] == 1 and y["a"] == 2 and len(y) == 2 and {**y, "c": 4}["b"] == 3
x = [4, 5, 6] => x[0] == 4 and x[2] == 6 and x[-1] == 6 and x[-3] == 4
x = [4, 5, 6] => x[1:][0] == 5 and len(x[:2]) == 2 and len(x[1:2]) == 1 and len("abc") == 3
x = [4, 5]; x[0] = 7; x[1] = 8 => x[0] == 7 and x[1] == 8 and len(x) == 2
x, (y, z), *rest = 1, (2, 3), 4, 5 => x == 1 and y == 2 and z == 3 and len(rest) == 2 and rest[0] == 4
x = [4, 5, 6] => x.pop() == 6 and x.pop(0) == 4 and len(x) == 1
x = [4, 5, 6]; x.remove(5); x.extend([7, 8]) => x.index(6) == 1 and x.index(4) == 0 and len(x) == 4
x = [4]; y = x.copy(); x.clear() => len(x) == 0 and len(y) == 1
x = {"a": 1} => x.get("a", 2) == 1 and x.get("b", 2) == 2 and x.get("b") is None
x = {"a": 1} => x.setdefault("a", 2) == 1 and x.setdefault("b", 3) == 3 and x["b"] == 3
x = {"a": 1, "b": 2}; y = x.copy() => x.pop("a") == 1 and len(x) == 1 and len(y) == 2
x = dict([("a", 1)], b=2); x.update({"c": 3}, d=4) => sum(x.values()) == 10 and list(x.keys())[-1] == "d"
[v for k, v in {"a": 1, "b": 2}.items() if k == "b"][0] == 2 and [k for k in {"a": 1}][0] == "a"
x = collections.defaultdict(lambda: [9]); x["a"].append(1); x["a"].append(2) => len(x["a"]) == 3
x = {a["body"]: 1} => x[a["body"]] == 1 and dict({"k": 5})["k"] == 5
sum(range(4)) == 6 and sum(range(2, 5)) == 9 and sum(range(1, 6, 2)) == 9 and len(range(6)) == 6 and range(50)[-1] == 49
list(enumerate([7, 8]))[1][0] == 1 and list(enumerate([7], 5))[0][0] == 5 and list(enumerate([7], start=2))[0][1] == 7
x = list(zip([1, 2, 3], [4, 5])) => len(x) == 2 and x[1][0] == 2 and x[1][1] == 5
x = iter([1, 2]) => next(x) == 1 and next(x) == 2 and next(x, 9) == 9 and next(n for n in [4, 5]) == 4
min(3, 2) == 2 and max(2, 3) == 3 and min([4, 5]) == 4 and max([4, 5]) == 5
all([1, 1]) and not all([1, 0]) and all([]) and any([0, 1]) and not any([0, 0])
sum(map(lambda n, k=10: n * k, [1, 2])) == 30 and sum(filter(lambda n: n > 1, [1, 2, 3])) == 5 and len(list(filter(None, [0, 1]))) == 1
isinstance([], list) and not isinstance([], dict) and isinstance({}, dict) and isinstance("", str) and not isinstance(None, int) and not isinstance(a["body"], Exception)
f = functools.partial(lambda x, y, z: x * 100 + y * 10 + z, 1, z=3) => f(2) == 123
f = lambda x, *rest, y=2, **more: x + len(rest) + y + len(more) => f(10) == 12 and f(10, 0, 0, y=5, z=0) == 18 and f(**{"x": 1}) == 3
typing.cast(int, 4) == 4 and copy.copy(5) == 5
class A:; ~x = 1; ~def f(self): return self.x; class B(A):; ~def f(self): return super().f() + 1 => B().f() == 2 and getattr(B(), "x", 5) == 1 and getattr(B(), "y", 5) == 5
class A:; ~@staticmethod; ~def s(n): return n; ~@classmethod; ~def c(cls, n): return cls.s(n); ~@property; ~def p(self): return 3 => A().s(1) == 1 and A.c(2) == 2 and A().p == 3
class A:; ~def __init__(self): self.x = self.y = 1; o = A(); o.x = 2; A.z = 3 => o.x == 2 and o.y == 1 and A.z == 3
@dataclasses.dataclass; class A:; ~x: int; ~y: int => A(1, y=2).x == 1 and A(1, y=2).y == 2 and A(1, 2).y == 2
n = 1; def f():; ~nonlocal n; ~n = 2; def g():; ~n = 3; f(); g() => n == 2
def f(rs):; ~return 1 + f(rs[1:]) if rs[1:] else 1 => f([a, b, c]) == 3
def f():; ~yield 1; ~yield from [2, 3]; ~return; ~yield 4 => sum(f()) == 6
n = 0; for k in [1, 2, 3, 4]:; ~if k == 1: continue; ~if k == 3: break; ~n += k; else:; ~n = 9 => n == 2
n = 0; while n < 11:; ~n += 1; else:; ~n += 100 => n == 111
n = 0; while True:; ~n += 1; ~if n == 2: break; else:; ~n = 9 => n == 2
n = 0; try:; ~try: raise ValueError(); ~finally: n += 1; except Exception: n += 10; else: n += 100; finally: n += 1000 => n == 1011
n = 0; try: x, y = [1, 2, 3]; except Exception: n = 1 => n == 1
async def f(): raise ValueError(); async def g(): return await asyncio.gather(f(), return_exceptions=True) => len(asyncio.run(g())) == 1
x = {"key": 1}; x["Key"] = 2 => len(x) == 2 and "KEY" not in x and x.get("k_ey") is None and {**x, "z": 3, **{"w": 4}}["w"] == 4
x = {"a": 1, "b": 2} => x.pop("a", "b") == 1 and "b" in x and "a" not in x and x.pop("z", 7) == 7
x = {a["body"].lower(): 1, b["body"].lower(): 2} => x[b["body"].lower()] == 2 and x[a["body"].lower()] == 1
x = {1: "a", 2: "b"} => x[2] == "b" and {n: n * 2 for n in [1, 2]}[2] == 4 and dict(zip([1], [5]))[1] == 5
[4, 5, 4].index(5, 0) == 1 and max([4, 5], default=9) == 5 and len([*[1, 2], *[3]]) == 3 and len([n for n in [1, 2] for m in [3, 4]]) == 4
len(range(0)) == 0 and sum(range(3, 0, -1)) == 6 and list(range(7))[4] == 4 and list(range(7))[-1] == 6
999999999 + 0 == 999999999 and 1_000 == 1000 and -2 + 5 == 3
n = 0; for k in []:; ~n = 1; else:; ~n = 2 => n == 2
n = 0; for k in [1, 2]:; ~n += k; else:; ~n += 10 => n == 13 and k == 2
n = 1; x = [n for n in [5]] => n == 1 and (m := 3) == 3 and m == 3
def f(x):; ~if x == 1: return "a"; ~elif x == 2: return "b"; ~elif x < 4: return "c"; ~else: return "d" => f(1) + f(2) + f(3) + f(4) == "abcd"
def f(x):; ~match x:; ~~case 1: return "a"; ~~case "k": return "b"; ~~case _: return "c" => f(1) + f("k") + f(2) == "abc"
def f(x):; ~match x:; ~~case 1: return 5; ~return 6 => f(1) == 5 and f(2) == 6
def f():; ~x = "yield"; ~return [n for n in [x]] => f()[0] == "yield"
def f():; ~yield 1; ~raise ValueError(); n = 0; try: list(f()); except Exception: n = 1 => n == 1
def f():; ~try: raise ValueError(); ~finally: return 4 => f() == 4
def f():; ~try: return 1; ~finally: return 2 => f() == 2
n = 0; try: raise [ValueError()][0]; except: n = 1 => n == 1
x = ValueError(); n = 0; try: raise x; except Exception as error: n = 1 if error is x else 2 => n == 1
class Box:; ~def __enter__(self): return self; ~def __exit__(self, *_): pass; ~size = 3; with Box() as box, Box(): n = box.size => n == 3
n = 0; with contextlib.suppress(Exception):; ~n = 1; ~raise ValueError(); ~n = 2 => n == 1
class A:; ~def __init__(self, n): self.n = n; class B(A):; ~def __init__(self): super().__init__(4); class C(B): pass => C().n == 4
class A:; ~def f(self): return 1; class B:; ~def f(self): return 2; ~def g(self): return 3; class C(A, B): pass => C().f() == 1 and C().g() == 3
class A:; ~def f(self): return 1; class B(A): pass; class C(B): pass; class D(C): pass; class E(D): pass; class F(E): pass; class G(F): pass; class H(G): pass => H().f() == 1
class A:; ~def __init__(self): self.f = lambda n: n + 1 => A().f(1) == 2
class A:; ~x = 1; ~x = 2; ~def get(self, key): return 7; ~def values(self): return 8 => A().x == 2 and A().get("x") == 7 and A().values() == 8
class A:; ~def __init__(self, r): seen.append(r); seen = []; A(a) => len(seen) == 1
class A:; ~def __init__(self): self.x = 1; o = A(); o.X = 2 => o.x == 1
count = 1; def bump():; ~global count; ~count += 1 ::: bump(); bump() => count == 3
table = {}; table["a"] = 1; table.update(b=2); other = 5 ::: len(table) == 2
if True:; ~n = 1; else:; ~n = 2; try: m = 3; except Exception: m = 4 ::: n == 1 and m == 3
import functools as tools; from functools import partial as bind ::: tools.partial(lambda n: n, 1)() == 1 and bind(lambda n: n, 2)() == 2
def twice(f): return lambda n: f(f(n)); def plus(f): return lambda n: f(n) + 1; @twice; @plus; def g(n): return n * 2 ::: g(1) == 7
def f(x, /, y, *, z=3): return x * 100 + y * 10 + z => f(1, 2) == 123 and f(1, z=5, y=4) == 145
copy.deepcopy(5, {}) == 5 and collections.OrderedDict(a=1)["a"] == 1 and len(collections.deque([1, 2])) == 2
import queue ::: q = queue.Queue(); q.put(4) => q.qsize() == 1 and q.get_nowait() == 4 and q.empty()
async def f(n): return n; async def g(): return await asyncio.gather(f(1), f(2)) => asyncio.run(g())[1] == 2
async def f(): return 1; async def g(): return f(); async def h(): return await (await g()) => asyncio.run(h()) == 1
"""
NODE = """
(null ?? 2) === 2 && (0 ?? 2) === 0 && (0 || 2) === 2 && !![] && !!{} && !!`${a.body}!`
let n = 1; n++; n += 3; n-- => n === 4
"k" in { k: 1 }
const { x, y = 2, z: [w] } = { x: 1, z: [3] } => x === 1 && y === 2 && w === 3
[1, 2][2] === undefined && "abc".length === 3 && [4, 5].at(-1) === 5 && [4, 5].at(0) === 4
[1, 2].every((n) => n > 0) && ![1, 2].every((n) => n > 1) && [1, 2].some((n) => n > 1) && ![1, 2].some((n) => n > 2)
[4, 5, 6].find((n) => n > 4) === 5 && [4, 5].findIndex((n) => n > 4) === 1 && [4].indexOf(5) === -1 && [4].includes(4)
[1, 2, 3].reduce((x, y) => x * 10 + y) === 123 && [1, 2].reduce((x, y, n) => x + y * n, 10) === 12
[[1, 2], 3].flat(1).length === 3 && [1, 2].flatMap((n) => [n, n]).length === 4 && [1].concat([2, 3], 4)[3] === 4
const x = [4, 5, 6, 7], y = x.splice(1, 2) => x.length === 2 && x[1] === 7 && y[0] === 5 && x.splice(1)[0] === 7
const x = [4, 5, 6] => x.slice(1, 2).length === 1 && x.slice(1)[0] === 5 && x.shift() === 4 && x.pop() === 6
const x = [4]; x[1] = 5; x.note = 6 => x.length === 2 && [...x.entries()][1][0] === 1 && [...x.entries()][1][1] === 5
const x = new Set([1, 1]); x.add(2); x.add(2); x.delete(1) => x.size === 1 && x.has(2) && !x.has(1)
const x = new Map([["a", 1]]); x.set("b", 2); x.delete("a") => x.size === 1 && x.get("b") === 2 && !x.has("a")
let n; const x = new Map([[1, 5]]); x.forEach((value, key) => { n = value - key; }); for (const [k, v] of x) n += k * v => n === 9
const x = { a: 1 }; Object.assign(x, { b: 2 }, { c: 3 }) => Object.keys(x).length === 3 && Object.values(x)[1] === 2 && Object.entries(x)[2][0] === "c"
Object.fromEntries([["a", 1]]).a === 1 && Object.keys([7, 8]).length === 2 && Array.isArray([]) && !Array.isArray({})
Array.from([1, 2], (n) => n * 2)[1] === 4 && Array.from(new Set([3]))[0] === 3 && Math.min(1, 2) === 1
function f(x, y) { return this.n + x * y; } const o = { n: 1 } => f.call(o, 2, 3) === 7 && f.apply(o, [2, 4]) === 9 && f.bind(o, 2)(5) === 11 && f.bind(o)(1, 1) === 2
const o = { n: 1, f() { return (() => this.n)(); } } => o.f() === 1
class A { static s = 1; x = 2; constructor(y) { this.y = y; } get z() { return 4; } } class B extends A { constructor() { super(3); } } const o = new B() => A.s === 1 && o.x === 2 && o.y === 3 && o.z === 4
let n = 1; { let n = 2; var m = 3; } => n === 1 && m === 3
let n = 0; switch (2) { case 1: n = 1; break; case 2: n = 2; break; default: n = 3; } => n === 2
let n = 0; function next() { n += 1; return n; } switch (9) { case next(): case next(): n = 10; break; } => n === 2
let n = 0; function next() { n += 1; return n; } switch (1) { case next(): case next(): n += 10; break; } => n === 11
await Promise.resolve(1).then((n) => n + 1).catch(() => 9) === 2 && await Promise.reject(1).then(() => 9).catch((n) => n + 2) === 3
let n = 0; const x = await Promise.reject(1).finally(() => { n = 5; }).then(() => 8, () => 9) => n === 5 && x === 9
await new Promise((resolve, reject) => { resolve(1); reject(2); }) === 1 && await new Promise((_, reject) => reject(2)).catch((n) => n + 1) === 3
(await Promise.all([1, Promise.resolve(2)]))[1] === 2 && await Promise.all([1, Promise.reject(2)]).catch(() => 3) === 3
const [x, y] = await Promise.allSettled([Promise.resolve(1), Promise.reject(2)]) => x.status === "fulfilled" && x.value === 1 && y.status === "rejected" && y.reason === 2
const x = {}; x.key = 1; x.Key = 2 => Object.keys(x).length === 2 && x.KEY === undefined && x[7] === undefined
const x = { ...{ a: 1 }, b: 2, ["c" + "d"]: 3, "e": 4, 5: 6 } => x.a === 1 && x.b === 2 && x.cd === 3 && x.e === 4 && x[5] === 6
const [, x, , y, ...rest] = [1, 2, 3, 4, 5], { k, ...more } = { k: 1, m: 2 } => x === 2 && y === 4 && rest[0] === 5 && more.m === 2
let s = ""; for (const key in { a: 1, b: 2 }) s += key; for (const n in [7]) s += "!" => s === "ab!"
let n = 0; do { n++; } while (false); do n += 10; while (n < 20) => n === 21
let n = 0; for (;;) { if (++n === 3) break; } => n === 3
let n = 5; for (let n = 0; n < 2; n++) { } => n === 5
let n = null; n ??= 2; n ||= 3; n &&= n + 2; n *= 2 => n === 8
function f(x) { switch (x) { case 1: case 2: case 3: return "a"; case 4: default: return "b"; case 5: return "c"; } } => f(1) + f(2) + f(3) + f(4) + f(5) + f(6) === "aaabcb"
function f(x) { let n = 0; switch (x) { default: case 7: n = 1; break; case 1: { n = 2; n += 1; break; } case 2: if (x) break; n = 9; } return n + 10; } => f(0) === 11 && f(1) === 13 && f(2) === 10
let n = 0; for (const k of [1, 2]) { switch (k) { case 1: continue; default: break; } n += k; } => n === 2
function* f() { yield 1; yield* [2, 3]; yield [4, 5]; } => [...f()].length === 4 && [...f()][2] === 3
const n = f(); function f() { return 2; } => n === 2
let n = 0; for await (const k of [Promise.resolve(1), 2]) n += k => n === 3
function f() { try { throw new Error(); } finally { return 4; } } => f() === 4
let n = 0; outer: for (const k of [1, 2]) { n += k; } => n === 3 && (1, 2) === 2
const f = (x = 2, ...rest) => x + rest.length, g = x => x + 1; ::: f() === 2 && f(5, 0, 0) === 7 && g(1) === 2
class A { n = 1; m = this.n + 1; f = () => this.m; static make() { return new this(); } set n2(v) { } } => A.make().f() === 2 && new A().n2 === undefined
class A { f() { return 1; } } class B extends A { f() { return super.f() + 1; } } class C extends B { f() { return super.f() * 5; } } => new C().f() === 10
const o = { n: 1, f: function () { return this.n; }, g: () => 7 }, p = { n: 2, f: o.f } => o.f() === 1 && p.f() === 2 && o.g() === 7
const f = Object.assign(() => 1, { k: 2 }) => f() === 1 && Object.assign({}, { a: 1 }).a === 1
[4, 5].indexOf(5, 0) === 1 && [4, 5, 6].slice(1, 2, 0)[0] === 5 && Boolean(1, 0) && Object.freeze([3], 0)[0] === 3
let n = 0; new Map([[1, 5]]).forEach((value) => { n = value; }, null) => n === 5
const x = [1, 2]; for (const n of x) { if (n === 1) x.push(3); } let sum = 0; x.forEach((n) => { sum += n; }) => sum === 6
await Promise.resolve(1).catch(() => 9).then((n) => n + 1) === 2 && await (async () => Promise.resolve(3))().then((n) => n + 1) === 4
(await Promise.all([])).length === 0 && (await Promise.all([Promise.resolve(5)]))[0] === 5
let count = 1; const bump = () => { count += 1; }; const table = { a: 1 }; table.b = 2; ::: bump() => count === 2 && table.b === 2
exports.n = 4; ::: exports.n === 4
let n = 1; { const n = 2; } { function n() { } } => n === 1
"""
TYPESCRIPT = """
enum Size { Small, Large } enum Kind { Mail = "mail" } ::: Size.Small === 0 && Size.Large === 1 && Kind.Mail === "mail"
class A { constructor(private x: number, readonly y: number, z: number) { } } ::: const o = new A(1, 2, 3) => o.x === 1 && o.y === 2 && o.z === undefined
function f(this: Thing, x: number, y: number = 2, z?: number) { return x * 10 + y; } ::: f(1) === 12 && f(1, 3) === 13
const f = async <T>(x: T) => x; interface Thing { } ::: await f<number>(3) === 3 && <number>4 === 4 && (5 as number)! === 5
"""
JAVA = """
var x = List.of(4, 5, 6) => x.size() == 3 && x.get(1) == 5 && x.contains(6) && !x.isEmpty() && x.subList(1, 2).size() == 1
new ArrayList<>(10).isEmpty() && new ArrayList<>(Config.SIZE).isEmpty() && new ArrayList<>(List.of(1)).size() == 1
var x = List.of(4, 5, 6) => x.stream().limit(2).count() == 2 && x.stream().skip(1).findFirst().get() == 5 && x.stream().findFirst().stream().count() == 1
List.of(1, 2).stream().reduce(10, (x, y) -> x + y) == 13 && List.of(1, 2).stream().collect(Collectors.toList()).size() == 2
Optional.ofNullable(1).isPresent() && !Optional.ofNullable(null).isPresent() && Optional.of(4).orElseThrow() == 4
var x = List.of(4).iterator() => x.hasNext() && x.next() == 4 && !x.hasNext()
var x = Map.of("a", 1, "b", 2) => x.get("b") == 2 && x.size() == 2 && !x.isEmpty() && x.containsKey("a") && "a".equals("a")
var x = new HashMap<>(); x.computeIfAbsent(2, k -> k * 3); var e = x.entrySet().iterator().next() => e.getKey() == 2 && e.getValue() == 6
var x = new ArrayList<>(); Map.of(1, 5).forEach((k, v) -> x.add(v - k)); Optional.of(7).ifPresent(x::add) => x.get(0) == 4 && x.size() == 2
Function<Integer, Integer> f = n -> n + 1 => f.apply(1) == 2 && Objects.isNull(null) && Objects.nonNull(f) && !(null instanceof Bean)
var x = new Bean(); x.setSize(4) => x.getSize() == 4 && x.withSize(5).getSize() == 5 && new Bean().getSize() == null
pick(1) == 1 && pick(1, 2) == 2 && List.of(3).stream().map(App::pick).toList().get(0) == 1
new Bean().bump(); new Bean().bump() => Bean.made == 2
CompletableFuture.supplyAsync(() -> 1).thenApply(n -> n + 1).join() == 2
int count; long total; boolean done; String name; ::: count == 0 && total == 0 && !done && name == null
static int f(int x) { switch (x) { case 1: case 2: return 10; case 3: return 20; default: return 30; } } ::: f(1) == 10 && f(2) == 10 && f(3) == 20 && f(4) == 30
enum Kind { MAIL, SMS } static int f(Kind k) { return switch (k) { case MAIL -> 1; case SMS -> 2; }; } ::: f(Kind.MAIL) == 1 && f(Kind.SMS) == 2
static int f(String s) { int n = 0; switch (s) { case "a", "b": n = 1; break; default: n = 2; } return n; } ::: f("b") == 1 && f("c") == 2
int[] x = {4, 5}; var y = new int[] {6, 7, 8}; x[0] = 9 => x[0] == 9 && x.length == 2 && y[2] == 8 && (int) y[0] == 6
static int f(int first, final int... rest) { return first + rest.length; } ::: f(10) == 10 && f(10, 0, 0) == 12
static class Outer { static class Inner { int n = 4; } } ::: new Outer.Inner().n == 4 && new App.Outer.Inner().n == 4
record Pair(int left, int right) { int sum() { return left + right; } } ::: var p = new Pair(1, 2) => p.left() == 1 && p.right() == 2 && p.sum() == 3
@AllArgsConstructor static class Job { static String all; String first; final int kept = 9; String second; } ::: var j = new Job("a", "b") => j.first == "a" && j.second == "b" && j.kept == 9
static class A { int n; A(int n) { this.n = n; } A() { this(7); } int f() { return n; } } static class B extends A { B() { super(3); } int f() { return super.f() + 1; } } ::: new A().f() == 7 && new B().f() == 4
static class A { int size = 2; int twice = size * 2; int size() { return 5; } int both() { return size + size(); } } ::: new A().both() == 7 && new A().twice == 4
static int f(int x) { return f(x, 1); } static int f(int x, int y) { return x + y; } static int g(int x, int y, int... z) { return 1; } static int g() { return 2; } ::: f(1) == 2 && g(1, 2) == 1 && g() == 2
static int f(int x) { return f("text") + 1; } static int f(String x) { return 5; } ::: f(1) == 6
var n = 0; try (var bean = new Bean()) { bean.setSize(3); n = bean.getSize(); } finally { n += 1; } => n == 4
var n = 0; try { throw new IllegalStateException(); } catch (RuntimeException e) { n = 1; } => n == 1
Object o = List.of(4); var n = 1; if (o instanceof List<Integer> found) { n = found.size(); } => n == 1
var s = new Supplier<Integer>() { public Integer get() { return 4; } } => s.get() == 4
static class Box { int n; Box(int n) { this.n = n; } int get() { return n; } } ::: List.of(4, 5).stream().map(Box::new).map(Box::get).toList().get(1) == 5
int twice(int n) { return n * 2; } ::: List.of(4).stream().map(this::twice).toList().get(0) == 8 && Stream.of(1, null).filter(Objects::nonNull).count() == 1
var n = 0; for (int k = 0; k < 3; k++) { n += k; } for (var k : List.of(10, 20)) { n += k; } do { n++; } while (false) => n == 34
var x = List.of(4, 5); var it = x.iterator(); it.next() => x.size() == 2 && it.next() == 5 && Optional.of(4).orElse("x") == 4
var x = new Bean(); x.setSize(4); x.size++ => x.getSize() == 5
"""
GO = """
x := append([]int{1}, 2, 3) => len(x) == 3 && x[2] == 3 && slices.Contains(x, 2) && !slices.Contains(x, 4)
n := 0; for i, v := range []int{4, 5} { n += i * v }; for k, v := range map[int]int{2: 3} { n += k * v }; for i := range 3 { n += i } => n == 14
x := make(chan int, 2); go func() { x <- 4; x <- 5 }(); n := 0; for v := range x { n += v } => n == 9
x := make(chan int); go func() { x <- 4 }() => <-x == 4
errors.Join(nil, nil) == nil && errors.New("x") != nil
f := func() (n int) { defer func() { n *= 2 }(); defer func() { n += 1 }(); return 3 } => f() == 8
f := func() (x int, y int) { return 1, 2 }; x, y := f() => x == 1 && y == 2
x := Outer{Inner: Inner{4}} => x.Width == 4 && x.Twice() == 8
var n int; var f float64; var s string; var ok bool; var err error; var p *Inner => n == 0 && f == 0 && s == "" && !ok && err == nil && p == nil
var x, y = 1, 2; var z = 3; const k = 4 => x == 1 && y == 2 && z == 3 && k == 4
x := make([]int, 2); y := make([]int, 0, 5); m := make(map[int]int, 9); p := new(Inner); x[1] = 7; p.Width = 3 => len(x) == 2 && x[1] == 7 && len(y) == 0 && len(m) == 0 && p.Twice() == 6
x := []int{4, 5, 6}; y := append(x[:1], x[2:]...) => len(y) == 2 && y[1] == 6 && len(x[1:2]) == 1
x := []Inner{{1}, {Width: 2}}; m := map[string]Inner{"a": {3}} => x[0].Twice() == 2 && x[1].Twice() == 4 && m["a"].Twice() == 6
type Pair struct { Left, Right int; Names []string; Table map[int]int } ::: x := Pair{1, 2}; y := &Pair{Right: 5} => x.Left == 1 && x.Right == 2 && y.Right == 5 && len(y.Names) == 0 && len(y.Table) == 0
x := Outer{Inner{4}} => x.Inner.Width == 4
m := map[string]int{"a": 1}; v, ok := m["a"]; _, other := m["b"] => v == 1 && ok && !other
x := make(chan int, 1); x <- 4; v, ok := <-x => v == 4 && ok
n := 1; if n := 2; n == 2 { n++ }; { n := 5; n-- } => n == 1
n := 0; for i := 0; i < 3; i++ { n += i }; for n < 5 { n++ }; for { n += 10; if n > 20 { break } } => n == 25
f := func(x int) int { switch x { case 1, 2: return 10; case 3: return 20; default: return 30 } } => f(1) == 10 && f(2) == 10 && f(3) == 20 && f(4) == 30
f := func(x int) int { switch { case x < 2: return 1; case x < 4: return 2 }; return 3 } => f(1) == 1 && f(3) == 2 && f(5) == 3
n := 1; m := 0; switch n := 2; n { case 1: m = 5; case 2: m = 6 } => n == 1 && m == 6
m := 0; switch 1 { case 1: case 2: m = 6 } => m == 0
type Count int ::: Count(4) == 4
f := func(first int, rest ...int) int { return first + len(rest) }; g := func(int, int) int { return 3 } => f(10, 0, 0) == 12 && g(1, 2) == 3
f := func() (n int, err error) { n = 4; return }; n, err := f() => n == 4 && err == nil
var limit int; func init() { n := 4; limit = n } ::: limit == 4
var n = 1; var other int; func init() { n := 4; other = n } ::: other == 4 && n == 1
x := make(chan int, 2); go func() { x <- 4 }(); go func() { x <- 5 }() => <-x + <-x == 9
n := 0; var group sync.WaitGroup; go func() { n = 1 }(); group.Wait() => n == 1
n := 0; f := func() { defer func(k int) { n += k }(n + 1); n = 10 }; f() => n == 11
"""
CSHARP = """
var x = new List<int> { 4, 5, 6 } => x.Count(n => n > 4) == 2 && x.Count == 3 && x.First() == 4 && x.Take(2).Count() == 2
var x = new Dictionary<int, int>(); x.Add(1, 5); var n = 0; foreach (var e in x) { n = e.Value - e.Key; } => n == 4 && x.Keys.First() == 1 && x.Values.First() == 5
var x = new List<int>(); Parallel.ForEach(new List<int> { 4, 5 }, options, n => x.Add(n)) => x.Count == 2 && Task.FromResult(3).Result == 3
int count; long total; bool done; string name; const int Size = 3; static int made = 4; ::: count == 0 && total == 0 && !done && name == null && App.Size == 3 && App.made == 4
var n = 1; n++; --n; n += 2; var ok = !false; int? m = n! => m == 3 && ok && -n == 0 - 3 && (int)n == 3
int[] x = [4, 5]; var y = new[] { 6, 7 }; var z = new int[] { 8 }; int[] all = [..x, 9]; x[0] = 1 => x[0] == 1 && y[1] == 7 && z.Length == 1 && all[2] == 9
var (x, y) = (1, 2); (int p, int q) = (3, 4) => x == 1 && y == 2 && p == 3 && q == 4
class Box { public int N { get; set; } = 4; public int Twice => N * 2; public T Same<T>(T x) => x; } ::: Box box = new(), none = null; var x = new List<int> { 7 } => box?.N == 4 && box.Twice == 8 && none?.N == null && x?[0] == 7 && box?.Same<int>(1) == 1 && box.Same<int>(2) == 2
class Box { public int N { get; set; } public Box Inner { get; set; } } ::: var box = new Box { N = 1, Inner = new Box { N = 2 } } => box.N == 1 && box.Inner.N == 2
class Box { public int N = 1; } ::: var box = new Box(); var m = 2; var x = new { First = 3, m, box.N, Last = 4 } => x.First == 3 && x.m == 2 && x.N == 1 && x.Last == 4
var x = new Dictionary<string, int> { { "a", 1 }, { "b", 2 } } => x["b"] == 2 && x.Count == 2 && x.ContainsKey("a")
string none = null; var some = "a" => none is null && some is not null && !(some is null) && !(none is not null) && !(none is string s) && (none ?? "b") == "b"
object o = new List<int> { 4 }; var n = 1; if (o is List<int> found) { n = found.Count; } => n == 1
IEnumerable<int> F() { yield return 1; yield return 2; yield break; yield return 3; } ::: F().Count() == 2 && F().First() == 1
int F(int x) { switch (x) { case 1: case 2: return 10; case 3: return 20; default: return 30; } } ::: F(1) == 10 && F(2) == 10 && F(3) == 20 && F(4) == 30
int F(string x) => x switch { "a" => 1, "b" => 2, _ => 3 }; ::: F("a") == 1 && F("b") == 2 && F("c") == 3
int F(int x, int y = 2, int z = 3) => x * 100 + y * 10 + z; int G(int x, params int[] rest) => x + rest.Length; ::: F(1) == 123 && F(1, z: 5) == 125 && G(10, 0, 0) == 12
class A { public int N; public A(int n) { N = n; } public A() : this(7) { } public virtual int F() => N; } class B : A, IThing { public B() : base(3) { } public override int F() => base.F() + 1; } ::: new A().F() == 7 && new B().F() == 4
class A { public static int Made = 1; public int N = 2; static A() { } public A() { N = 3; } public class Inner { public int M = 4; } } ::: new A().N == 3 && new A.Inner().M == 4
record Pair(int Left, int Right); enum Kind { Mail, Sms } ::: var p = new Pair(1, 2) => p.Left == 1 && p.Right == 2 && Kind.Mail != Kind.Sms && Kind.Mail == Kind.Mail && Kind.Mail != null
class A { public int N = 1; public Func<int> F() => () => this.N; } class B { public int N = 2; public Func<int> G; } ::: var b = new B { G = new A().F() } => b.G() == 1
var n = F(); int F() { return 2; } Func<int, int> g = (x => x + 1) => n == 2 && g(1) == 2 && g.Invoke(2) == 3
var n = 0; var error = new Exception(); try { throw error; } catch (Exception e) { n = e == error ? 1 : 2; } try { throw error; } catch { n += 10; } finally { n += 100; } => n == 111
var n = 0; for (var k = 0; k < 3; k++) { n += k; } while (n < 5) n++; lock (this) { n++; } => n == 6 && $"{n}" != null
async Task<int> F(int n) => n; ::: var all = await Task.WhenAll(F(1), F(2)) => all[1] == 2 && await F(3).ConfigureAwait(false) == 3 && F(4).GetAwaiter().GetResult() == 4
class Box { public class Inner { public static int N = 1; } } ::: Box.Inner.N = 2 => Box.Inner.N == 2
int n = 1; string s; ::: { var n = 2; } s += "a" => n == 1 && s == "a"
"""
# These conditions depend on a record's body, so the tracer must find both ways.
UNDECIDED = """
a["body"] == "x"
a["body"] == b["body"]
a["body"] in ["x", "y"]
"x" in a["body"]
len(a["body"]) > 0
[1, 2][a["body"]] == 1
{"x": 1}.get(a["body"])
a["body"] is None
a["body"] is True
a["body"][0] == 1
a["body"][b["body"]]
a["body"].get("k")
a["body"] in {"x": 1}
"k" in {"x": 1, **a["body"]}
{"x": 1, **a["body"]}[7]
{**{**a["body"]}}.get("k")
{**{**a["body"]}, **{"x": 1}}.get("k")
dict(a["body"]).get("k")
a["body"] in "abc"
a["body"] in 7
len({**a["body"]}) == 1
len(list(a["body"])) == 1
len(list(a["body"])[1:]) == 1
len([1, 2][: a["body"]]) == 2
len([1, 2][a["body"] :]) == 2
len(range(a["body"])) == 1
len([n for n in a["body"]]) > 0
sum([1, a["body"]]) == 1
max(1, a["body"]) == 1
next(a["body"])
[1, 2].index(a["body"]) == 0
a["body"][1:]
a["body"] > 1
0 < a["body"] < 2
isinstance(a["body"], dict)
getattr(context, a["body"])
x, y = a["body"] => y
@dataclasses.dataclass; class A:; ~x: int => A(**a["body"]).y
class A(Model): pass => A(a["body"]).y
class A(Model):; ~def __init__(self, r): super().__init__(r) => A(a["body"]).y
class A(Model):; ~def f(self, r): return super().f(r) => A().f(a["body"])
class Kind(enum.Enum):; ~A = 1 => Kind(a["body"]) == Kind.A
match a["body"]:; ~case {"k": 1}: n = 1; ~case _: n = 2 => n == 1
match a["body"]:; ~case [x]: n = 1; ~case other: n = 2 => n == 1
n = 999999999 + 1 => n + 1 == 1000000001
9999999999 == 9999999999 + 0
"""
# Whichever way a body is guessed, these hold.
CONSISTENT = """
x = a["body"] => (x and not x is None) or (not x and x == "")
n = len(a["body"]) => (n > 0 and n >= 1) or (n == 0 and n < 1 and n <= 0)
x = a["body"] => x == "k" or x != "k"
x = a["body"] => "k" in x or "k" not in x
"""
UNDECIDED_ELSEWHERE = {
    ".js": "a.body instanceof Error\na.body ?? false\na.body.items.some((item) => item.ok)\n`${a.body}` === 'x'",
    ".java": "event.getRecords().get(1).getBody() instanceof Bean",
    ".go": """
n := 0; switch v := event.Records[1].Body.(type) { case string: n = len(v) } => n == 0
_, ok := event.Records[1].Body.(string) => ok
var x []int; json.Unmarshal(event.Records[1].Body, &x) => len(x) == 1
x, _ := strconv.Atoi(event.Records[1].Body) => x == 1
""",
    ".cs": """
int.TryParse(input.Records[1].Body, out var n) => n == 1
var n = input.Records[1].Body switch { { Length: 3 } => 1, _ => 2 } => n == 1
var n = 0; try { throw new Exception(input.Records[1].Body); } catch (Exception e) when (e.Data == null) { n = 1; } catch { } => n == 1
""",
}
# Where a test cannot be decided, the first path goes the usual way. These conditions hold on it.
USUAL = """
n = 0; if a["body"]: n = 1 => n == 1
n = 0; if not a["body"]: n = 1 => n == 1
n = 0; if a["body"] and b["body"]: n = 1 => n == 1
n = 0; if not a["body"] or not b["body"]: n = 1 => n == 1 and not a["body"]
if not a["body"]: raise ValueError() => a["body"]
if a["body"] and not b["body"]: return => not a["body"]
if not a["body"] or not b["body"]: return => a["body"] and b["body"]
if not (a["body"] and b["body"]): return => a["body"] and b["body"]
def f():; ~if a["body"]: return 1; ~else: raise ValueError() => f() == 1
def f():; ~if a["body"]: raise ValueError(); ~else: return 1 => f() == 1
def f():; ~if a["body"]: return 1; ~else: return 2 => f() == 1
n = 0; while queue.more(): n += 1 => n == 1
n = 0; while True:; ~n += 1; ~if queue.done(): break => n == 5
n = 0; while True:; ~n += 1; ~if queue.more(): pass; ~else: break => n == 5
n = 0; while True:; ~n += 1; else:; ~n += 100 => n == 112
n = 0; while queue.more() or True:; ~n += 1; else:; ~n += 10 => n == 13
n = 0; while n < 6:; ~n += 1; if a["body"]: return => not a["body"]
n = 0; for item in a["body"]: n += 1 => n == 1
{"x": 1, "y": 2}.get(a["body"]) == 1 and {b["body"]: 1}.get(a["body"]) is None
{"x": 1, "y": 2}[a["body"]] == 1
x = a["body"] in [b["body"]] => not x
x = a["body"] in ["k"] => x
if not len([4, 5, 6][1 : a["body"]]): return => True
n = 0; for item in [4, 5, 6][a["body"] :]: n += item; for item in [40, 50][1 : a["body"]]: n += item => n == 65
n = 0; for start in range(0, 3, a["body"]): n += 1 => n == 1
n = 0; try: raise ValueError(); except KeyError: n = 1; except Exception: n = 2 => n == 1
a["eventSourceARN"] and a["awsRegion"]
x = [4, 5, 6]; x.splice(a["body"], 1) => x[0] == 5
x = a["body"] => x.get("k") is x["k"] and x["k"] is x.k
x = sdk.text => x[0] is x[0]
"""
HOLDS, FAILS = "sqs.changeMessageVisibility()", "db.setMaxOpenConns(1)"


def rows(table):
    return table.strip().splitlines()


def parts(row):
    """Splits a row at the " => " that is outside all brackets."""
    for position in range(len(row)):
        before = row[:position]
        is_outside = sum(map(before.count, "([{")) == sum(map(before.count, ")]}"))
        if row.startswith(" => ", position) and is_outside:
            return before, row[position + 4 :]
    return "", row


def in_python(row):
    """Turns each "; " of a row into a new line, and each "~" into an indent."""
    outside, _, inside = row.replace("; ", "\n").replace("~", "    ").rpartition(" ::: ")
    statements, condition = parts(inside)
    body = f'a, b, c = event["Records"]\n{statements}\nif {condition}:\n    return {HOLDS}\nelse:\n    return {FAILS}'
    head = "import asyncio, collections, contextlib, copy, dataclasses, enum, functools, typing"
    return f"{head}\n{outside}\ndef handler(event, context):\n{indent(body, '    ')}"


def outside_of(row):
    return row.rpartition(" ::: ")[0]


def in_braces(row):
    statements, condition = parts(row.rpartition(" ::: ")[2])
    return f"{statements};\nif ({condition}) {{ {HOLDS}; }} else {{ {FAILS}; }}".removeprefix(";")


def in_node(row):
    handler = f"async (event) => {{ const [a, b, c] = event.Records; {in_braces(row)} }}"
    return f"{outside_of(row)}\nexports.handler = {handler};"


def in_java(row):
    return f"""class App {{
        static class Bean {{ Integer size; static int made = 0; void bump() {{ this.made = made + 1; }} }}
        static int pick(int x, int y) {{ return 2; }}
        static int pick(int x) {{ return 1; }}
        {outside_of(row)}
        public void run(SQSEvent event) {{ {in_braces(row)} }} }}"""


def in_go(row):
    return f"""package main
        import ("errors"; "slices"; "github.com/aws/aws-lambda-go/lambda")
        type Inner struct {{ Width int }}
        type Outer struct {{ Inner }}
        func (i Inner) Twice() int {{ return i.Width * 2 }}
        {outside_of(row)}
        func handle(event Event) {{ {in_braces(row)} }}
        func main() {{ lambda.Start(handle) }}"""


def in_csharp(row):
    return f"class App {{ {outside_of(row)} public void Run(SQSEvent input) {{ {in_braces(row)} }} }}"


def ways_found(suffix, source, others=None):
    facts = traced(suffix, source, others=others)
    return {"holds": facts["extends_visibility"], "fails": facts["pool_size"] == 1}


TABLES = {
    ".py": (PYTHON + CONSISTENT.lstrip(), in_python),
    ".js": (NODE, in_node),
    ".ts": (TYPESCRIPT, in_node),
    ".java": (JAVA, in_java),
    ".go": (GO, in_go),
    ".cs": (CSHARP, in_csharp),
}


@pytest.mark.parametrize(("suffix", "row"), [(suffix, row) for suffix in TABLES for row in rows(TABLES[suffix][0])])
def test_the_tracer_knows_that_it_holds(suffix, row):
    _, in_handler = TABLES[suffix]
    assert ways_found(suffix, in_handler(row)) == {"holds": True, "fails": False}


@pytest.mark.parametrize("row", rows(UNDECIDED))
def test_the_tracer_finds_both_ways(row):
    source = in_python(row).replace("a, b, c =", "c, a, b =")  # Only the middle record's branches are varied.
    assert ways_found(".py", source) == {"holds": True, "fails": True}


@pytest.mark.parametrize(
    ("suffix", "row"), [(suffix, row) for suffix, table in UNDECIDED_ELSEWHERE.items() for row in rows(table)]
)
def test_the_tracer_finds_both_ways_in_other_languages(suffix, row):
    _, in_handler = TABLES[suffix]
    assert ways_found(suffix, in_handler(row).replace("[a, b, c]", "[c, a, b]")) == {"holds": True, "fails": True}


@pytest.mark.parametrize("row", rows(USUAL))
def test_the_first_path_goes_the_usual_way(row):
    path = trace_path(*project_with(".py", in_python(row)), "sqs", PathPlan(), (FIRST, BAD, LAST))
    assert list(path.trace.traits) == [Trait.EXTENDS_VISIBILITY]


# The language, a row, and the other files of its project.
ACROSS_FILES = {
    "a Python module": (".py", "import tools ::: tools.n == 1", {"tools.py": "n = 1"}),
    "all of Python modules": (".py", "from a1 import *; from a2 import * ::: n == 1 and m == 2 and n + m == 3", {"a1.py": "from a2 import *\nn = 1", "a2.py": "from a1 import *\nm = 2"}),
    "a package's modules": (".py", "from kit import one, two, n ::: one.n == 1 and two.n == 2 and n == 3", {"kit/__init__.py": "n = 3", "kit/one.py": "n = 1", "kit/two/__init__.py": "n = 2"}),
    "a namespace package": (".py", "import kit.deep.one ::: kit.deep.one.n == 1 and kit.two.n == 2", {"kit/deep/one.py": "n = 1", "kit/two.py": "n = 2"}),
    "a module by another name": (".py", "import kit.one as one ::: one.n == 1", {"kit/__init__.py": "n = 3", "kit/one.py": "n = 1"}),
    "a module that fails to start": (".py", "import tools ::: tools.m == 2 and (tools.n or True)", {"tools.py": "def f(): raise ValueError()\nn = f()\nm = 2"}),
    "CommonJS exports": (".js", "const kit = require('./kit'); ::: kit.n === 1 && kit.m === 2", {"kit.js": "exports.n = 1; module.exports.m = 2;"}),
    "a CommonJS function": (".js", "const f = require('./kit'); ::: f() === 1", {"kit.js": "module.exports = () => 1;"}),
    "a name of a CommonJS object": (".js", "import { n } from './kit'; ::: n === 1", {"kit.js": "module.exports = { n: 1 };"}),
    "CommonJS as a default": (".js", "import kit from './kit'; ::: kit.n === 1", {"kit.js": "exports.n = 1;"}),
    "a whole module that has a default": (".js", "import * as kit from './kit'; ::: kit.n === 1 && kit.default === 2", {"kit.js": "export const n = 1; export default 2;"}),
    "renamed exports": (".js", "import { n as k, m } from './kit'; ::: k === 1 && m === 2", {"kit.js": "const x = 1; export { x as n }; export { y as m } from './more';", "more.js": "export const y = 2;"}),
    "exports that are passed on": (".js", "import { n, more } from './kit'; ::: n === 1 && more.m === 2", {"kit.js": "export * from './one'; export * as more from './two';", "one.js": "export const n = 1;", "two.js": "export const m = 2;"}),
    "a default function": (".js", "import f from './kit'; ::: f() === 1", {"kit.js": "export default function named() { return 1; }"}),
    "JSX": (".js", "import { n } from './kit'; ::: n === 1", {"kit.jsx": "const page = <p>text</p>; export const n = 1;"}),
    "TypeScript's require": (".ts", "import f = require('./kit'); ::: f.n === 1", {"kit.ts": "export const n = 1;"}),
    "a Go package's other files": (".go", "limit == 1 && twice(2) == 4", {"a_test.go": "package main\nvar limit = 9", "b.go": "package main\nvar limit = 1", "c.go": "package main\nfunc twice(n int) int { return n * 2 }"}),
    "a Go neighbour's import": (".go", "kit == 1", {"a.go": 'package main\nimport (\n\tkit "other"\n)', "b.go": "package main\nvar kit = 1"}),
    "another Go package": (".go", 'import "shop/kit" ::: kit.Limit == 1', {"go.mod": "module shop", "kit/a.go": "package kit\nfunc f() {\n\tLimit++\n}", "kit/b.go": "package kit\nvar Limit = 1"}),
    "a Java neighbour": (".java", "new Kit().n == 1", {"Kit.java": "class Kit { int n = 1; }"}),
    "a C# project's other file": (".cs", "new Kit().N == 1 && new Far().N == 2", {"App.csproj": '<ProjectReference Include="lib\\Lib.csproj" />', "a/B.cs": "namespace Shop { class Kit { public int N = 1; } }", "lib/Lib.csproj": "", "lib/C.cs": "namespace Lib;\nclass Far { public int N = 2; }"}),
}  # fmt: skip


@cases(("suffix", "row", "others"), ACROSS_FILES)
def test_names_are_followed_into_other_files(suffix, row, others):
    _, in_handler = TABLES[suffix]
    assert ways_found(suffix, in_handler(row), others) == {"holds": True, "fails": False}


JAVA_IMPORTS = {
    "a class": ("import shop.Kit;", "Kit.one() == 1"),
    "a package": ("import shop.*;", "Kit.one() == 1"),
    "a static method": ("import static shop.Kit.one;", "one() == 1"),
    "all that is static": ("import static shop.Kit.*;", "one() == 1 && TWO == 2"),
    "an inner class": ("import shop.Kit.Inner;", "new Inner().n == 3"),
}


@cases(("statement", "row"), JAVA_IMPORTS)
def test_names_are_followed_through_javas_imports(statement, row):
    kit = "package shop; class Kit { static int TWO = 2; static int one() { return 1; } class Inner { int n = 3; } }"
    assert ways_found(".java", statement + in_java(row), {"shop/Kit.java": kit}) == {"holds": True, "fails": False}


def test_the_rows_hold_in_python():
    for row in rows(PYTHON):
        module = {}
        exec(in_python(row).replace(HOLDS, "True").replace(FAILS, "False"), module)
        batch = {"Records": [record | {"eventSource": "aws:sqs"} for record in event("a", "b", "c")["Records"]]}
        assert module["handler"](batch, None), row


def test_the_rows_hold_in_node():
    sources = [in_node(row).replace(HOLDS, "return true").replace(FAILS, "return false") for row in rows(NODE)]
    script = """
        const run = (source) => { const made = {}; new Function("exports", source)(made); return made.handler(data.event); };
        Promise.all(data.sources.map(run)).then((results) => console.log(JSON.stringify(results)));
    """
    results = run_in_node(script, {"sources": sources, "event": event("a", "b", "c")})
    assert dict(zip(rows(NODE), results, strict=True)) == dict.fromkeys(rows(NODE), True)
