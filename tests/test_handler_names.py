"""What a name in source code is found to stand for, and which file an import is found to mean."""

from pathlib import Path

from infrawise_py.handlers.constants import text_of
from infrawise_py.handlers.files import Files, nearest, parse
from infrawise_py.handlers.imports import resolve
from infrawise_py.handlers.names import Expression, Names
from infrawise_py.iac.declared import Value
from infrawise_py.iac.fence import Fence
from infrawise_py.model.location import Location
from tests.code import write
from tests.tables import cases


def project(files):
    write(files)
    return Files(Fence(["."], None), Path.cwd())


def argument_of_use(root):
    pending = [root]
    while not (pending[-1].text.startswith(b"use(") and pending[-1].child_by_field_name("arguments")):
        pending += pending.pop().named_children
    argument = pending[-1].child_by_field_name("arguments").named_children[0]
    return argument.named_children[0] if argument.type == "argument" else argument


def chain(length):
    return "const n0 = 'jobs';\n" + "".join(f"const n{n + 1} = n{n};\n" for n in range(length)) + f"use(n{length})"


def csharp(expression, members="", head=""):
    return f"{head}\nclass App {{ {members} void Run() {{ use({expression}); }} }}"


def queues(value, namespace="Shop"):
    return f'namespace {namespace};\nclass Queues {{ public const string Jobs = "{value}"; }}'


EXPORTED = "export const q = 'jobs';\nexport default 'usual';"
# The first file calls `use`. None stands for a text that only the running code knows.
TEXTS = {
    "a sum": ({"a.ts": "const q = 'jobs'; use(q + '-' + 2)"}, "jobs-2"),
    "a difference": ({"a.ts": "use(3 - 2)"}, None),
    "a template": ({"a.ts": "const q = 'jobs'; use(`${q}-${process.env.STAGE}`)"}, "jobs-%STAGE%"),
    "a cast": ({"a.ts": "use(('jobs' as string)!)"}, "jobs"),
    "a variable that can change": ({"a.ts": "let q = 'jobs'; use(q)"}, None),
    "an inner constant": ({"a.ts": "const q = 'outer'; function f() { const q = 'inner'; use(q) }"}, "inner"),
    "a constant of another function": ({"a.ts": "const q = 'outer'; function f() { const q = 'inner' }\nuse(q)"}, "outer"),
    "a parameter": ({"a.ts": "const q = 'outer'; function f(q) { use(q) }"}, None),
    "a loop's variable": ({"a.ts": "const q = 'outer'; for (const q of all) { use(q) }"}, None),
    "names in a circle": ({"a.ts": "const a = b, b = a; use(a)"}, None),
    "a long chain of names": ({"a.ts": chain(49)}, "jobs"),
    "too long a chain": ({"a.ts": chain(51)}, None),
    "as many parts as are followed": ({"a.py": f"use({' + '.join('1' * 32)})"}, "1" * 32),
    "more parts than that": ({"a.py": f"use({' + '.join('1' * 33)})"}, None),
    "a frozen object": ({"a.ts": "const o = Object.freeze({ a: 'x', q: 'jobs' }); use(o['q'])"}, "jobs"),
    "another call": ({"a.ts": "const o = make({ q: 'jobs' }); use(o.q)"}, None),
    "a computed key": ({"a.ts": "const o = { q: 'jobs' }; use(o[q])"}, None),
    "a shorthand property": ({"a.ts": "const q = 'jobs', o = { q }; use(o.q)"}, "jobs"),
    "a later spread": ({"a.ts": "const p = { q: 'late' }, o = { q: 'early', ...p }; use(o.q)"}, "late"),
    "a spread without it": ({"a.ts": "const p = { a: 'x' }, o = { q: 'early', ...p }; use(o.q)"}, "early"),
    "an unknown spread": ({"a.ts": "const o = { q: 'early', ...more() }; use(o.q)"}, None),
    "destructuring": ({"a.ts": "const { q } = { q: 'jobs' }; use(q)"}, "jobs"),
    "an enum": ({"a.ts": "enum Q { Mail = 'mail', Jobs = 'jobs' }\nuse(Q.Jobs)"}, "jobs"),
    "an import": ({"a.ts": "import { q as name } from './b'; use(name)", "b.ts": EXPORTED}, "jobs"),
    "a default import": ({"a.ts": "import q from './b'; use(q)", "b.ts": EXPORTED}, "usual"),
    "a whole module": ({"a.ts": "import * as b from './b'; use(b.q)", "b.ts": EXPORTED}, "jobs"),
    "a renamed export": ({"a.ts": "import { q } from './b'; use(q)", "b.ts": "const a = 'x', z = 'jobs'; export { a, z as q }"}, "jobs"),
    "an export from another module": ({"a.ts": "import { z } from './b'; use(z)", "b.ts": "export { q as z } from './c'", "c.ts": EXPORTED}, "jobs"),
    "all exports of another module": ({"a.ts": "import { q } from './b'; use(q)", "b.ts": "export * from './c'", "c.ts": EXPORTED}, "jobs"),
    "CommonJS": ({"a.js": "use(require('./b').q)", "b.js": "other = { q: 'x' }; module.exports = { q: 'jobs' }"}, "jobs"),
    "a minified module": ({"a.ts": "import { q } from './b'; use(q)", "b.ts": "export const q = 'jobs';" + "f();" * 600}, None),
    "an f-string": ({"a.py": "q = 'jobs'\nuse(f'{q}-' 'dead')"}, "jobs-dead"),
    "the environment": ({"a.py": "use(os.environ['A'] + os.getenv('B'))"}, "%A%%B%"),
    "a name with two values": ({"a.py": "q = 'jobs'\nq = 'mail'\nuse(q)"}, None),
    "a name that is added to": ({"a.py": "q += 'jobs'\nuse(q)"}, None),
    "a name that a loop sets too": ({"a.py": "q = 'jobs'\nfor q in names:\n  pass\nuse(q)"}, None),
    "a name that is set in a loop": ({"a.py": "for n in names:\n  q = 'jobs'\nuse(q)"}, "jobs"),
    "a class attribute": ({"a.py": "class Q:\n  JOBS = 'jobs'\nuse(Q.JOBS)"}, "jobs"),
    "a Python module": ({"a.py": "import b as c\nuse(c.q)", "b.py": "q = 'jobs'"}, "jobs"),
    "a name from a Python module": ({"a.py": "from b import q\nuse(q)", "b.py": "q = 'jobs'"}, "jobs"),
    "a sibling module": ({"p/a.py": "from . import b\nuse(b.q)", "p/b.py": "q = 'jobs'"}, "jobs"),
    "a verbatim string": ({"A.cs": csharp('@"jobs"')}, "jobs"),
    "nameof": ({"A.cs": csharp("nameof(Shop.Jobs)")}, "Jobs"),
    "a type in another file": ({"A.cs": csharp("Queues.Jobs"), "B.cs": queues("jobs")}, "jobs"),
    "two types of one name": ({"A.cs": csharp("Queues.Jobs"), "B.cs": queues("jobs"), "C.cs": queues("mail", "Post")}, None),
    "a type by its namespace": ({"A.cs": csharp("Post.Queues.Jobs"), "B.cs": queues("jobs"), "C.cs": queues("mail", "Post")}, "mail"),
    "a static import": ({"A.cs": csharp("Jobs", head="using static Shop.Queues;"), "B.cs": queues("jobs")}, "jobs"),
    "a type beside another": ({"A.cs": csharp("Queues.Jobs"), "B.cs": queues("jobs") + ' class Other { const string Jobs = "mail"; }'}, "jobs"),
    "a member of a call": ({"A.cs": csharp("Make().Jobs"), "B.cs": queues("jobs")}, None),
    "a destructured parameter": ({"a.ts": "function f({ q }) { use(q) }"}, None),
}  # fmt: skip


@cases(("files", "expected"), TEXTS)
def test_the_text_of_an_expression(files, expected):
    names, path = Names(project(files)), Path(next(iter(files))).absolute()
    text = Value(text_of(names, Expression(argument_of_use(names.root(path)), path))).string
    assert (text if isinstance(text, str) else None) == expected


def package(name, folder="packages/kit"):
    return {f"{folder}/package.json": f'{{"name": "{name}"}}'}


GO_MODULE = {"go.mod": "module example.com/shop\n", "lib/b.go": ""}
# The importer, what it imports, the other files, and the one that is meant.
IMPORTS = {
    "the nearest module": ("p/a.py", "b", {"b.py": "", "p/b.py": ""}, "p/b.py"),
    "a module above": ("p/a.py", "b", {"b.py": ""}, "b.py"),
    "one dot": ("p/a.py", ".b", {"b.py": ""}, None),
    "two dots": ("p/q/a.py", "..b", {"b.py": "", "p/b.py": "", "p/q/b.py": ""}, "p/b.py"),
    "a package": ("a.py", "b.c", {"b/c/__init__.py": ""}, "b/c/__init__.py"),
    "a namespace package": ("a.py", "b", {"b/c.py": ""}, "b"),
    "a folder without Python": ("a.py", "b", {"b/c.txt": ""}, None),
    "the standard library": ("a.py", "json", {"json.py": ""}, None),
    "a sibling of that name": ("a.py", ".json", {"json.py": ""}, "json.py"),
    "an installed package": ("a.py", "b", {"b/__init__.py": "", "b-1.0.dist-info/RECORD": ""}, None),
    "a layer": ("src/a.py", "b", {"layer/b.py": ""}, "layer/b.py"),
    "two layers": ("src/a.py", "b", {"layer/b.py": "", "shared/b.py": ""}, None),
    "one word, in no layer": ("src/a.py", "b", {"lib/b.py": ""}, None),
    "two words, in no layer": ("src/a.py", "b.c", {"lib/b/c.py": ""}, "lib/b/c.py"),
    "TypeScript by its built name": ("a.ts", "./b.js", {"b.ts": "", "b.js": ""}, "b.ts"),
    "a folder's index": ("a.ts", "./b", {"b/index.js": ""}, "b/index.js"),
    "a Node layer": ("src/a.js", "/opt/nodejs/b.js", {"layer/nodejs/b.js": ""}, "layer/nodejs/b.js"),
    "a base URL": ("a.ts", "b", {"tsconfig.json": '{"compilerOptions": {"baseUrl": "lib"}}', "lib/b.ts": ""}, "lib/b.ts"),
    "no base URL": ("a.ts", "b", {"tsconfig.json": "{}", "b.ts": ""}, None),
    "an extended configuration": (
        "a.ts", "~/b", {"tsconfig.json": '{"extends": "./base"}', "base.json": '{"compilerOptions": {"paths": {"~/*": ["lib/*"]}}}', "lib/b.ts": ""}, "lib/b.ts"),
    "a configuration that extends itself": ("a.ts", "b", {"tsconfig.json": '{"extends": "./tsconfig.json"}'}, None),
    "a workspace's package": ("a.ts", "kit/b", package("kit") | {"packages/kit/src/b.ts": ""}, "packages/kit/src/b.ts"),
    "a scoped package": ("a.ts", "@shop/kit/b", package("@shop/kit") | {"packages/kit/b.ts": ""}, "packages/kit/b.ts"),
    "a package of another name": ("a.ts", "kat/b", package("kit") | {"packages/kit/b.ts": ""}, None),
    "a public package of that name": (
        "a.ts", "kit/b", package("kit") | {"packages/kit/b.ts": "", "package.json": '{"dependencies": {"kit": "^1.0"}}'}, None),
    "a Go package": ("a.go", "example.com/shop/lib", GO_MODULE, "lib"),
    "a Go package that is not there": ("a.go", "example.com/shop/other", GO_MODULE, None),
    "another Go module": ("a.go", "example.com/shop2lib", GO_MODULE, None),
    "a Java class": ("A.java", "shop.B", {"src/shop/B.java": "", "src/post/B.java": ""}, "src/shop/B.java"),
    "Java's own class": ("A.java", "java.B", {"src/java/B.java": ""}, None),
    "a layer in a folder of any name": ("src/a.py", "b", {"tools/layer/b.py": ""}, "tools/layer/b.py"),
    "one word, in another project's layer": ("src/a.py", "b", {"search/layer/b.py": "", "search/cdk.json": ""}, None),
    "two words, in another project": ("src/a.py", "b.c", {"search/b/c.py": "", "search/cdk.json": ""}, "search/b/c.py"),
}  # fmt: skip


@cases(("importer", "source", "files", "expected"), IMPORTS)
def test_the_file_that_an_import_means(importer, source, files, expected):
    module = parse("", Path(importer).absolute(), Location(importer))
    assert resolve(project(files), module, source) == (Path(expected).absolute() if expected else None)


NEAREST = {
    "none": ([], None),
    "one": (["/x/f"], "/x/f"),
    "one that shares more": (["/a/f", "/a/b/f", "/x/f"], "/a/b/f"),
    "two that share as much": (["/a/b/f", "/a/b/g", "/x/f"], None),
    "two that share less": (["/a/b/f", "/a/f", "/a/g"], "/a/b/f"),
}


@cases(("paths", "expected"), NEAREST)
def test_the_nearest_path_must_be_the_only_one(paths, expected):
    assert nearest(map(Path, paths), Path("/a/b/c")) == (Path(expected) if expected else None)
