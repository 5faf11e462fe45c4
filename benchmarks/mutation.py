"""Plants a seeded sample of small faults with Cosmic Ray, one at a time, and counts those that the tests catch.

    python -m benchmarks.mutation --seed 1 --size 150

It first runs the suite under coverage, unless that is done, so that each fault meets only the tests that reach it.
Those run quickest first, for `--seconds` at most. A fault that only a slower test would catch counts as missed.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from difflib import unified_diff
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from coverage import CoverageData

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "infrawise_py"
COVERAGE, DURATIONS = ROOT / ".mutation/coverage", ROOT / ".mutation/tests.jsonl"
FEWEST_IN_A_PACKAGE = 3
# Coverage does not follow these tests into the processes that they start.
IN_OTHER_PROCESSES = (
    "tests/platforms/test_seam.py",
    "tests/test_cli.py",
    "tests/test_mcp.py",
    "tests/test_sweep.py",
    "tests/test_lint_parallel.py",
)
BUILT_AT_IMPORT = "tests/rules/"  # Their cases run source code before any test starts.
OF_DEFINITIONS = "tests/test_design.py"
_CLASSES = {name: plugins.get_operator(name) for name in sorted(plugins.operator_names())}
OPERATORS = {name: kind() for name, kind in _CLASSES.items() if not kind.arguments() and "NoOp" not in name}


class Mutant(NamedTuple):
    path: Path
    line: int
    text: str
    felt_in: range | None  # The lines whose tests can show it. None stands for the whole file.


def package_of(path):
    parts = path.relative_to(SOURCE).parts
    if len(parts) == 1:
        return "scan"
    return "/".join(parts[:2]) if parts[0] == "providers" and len(parts) > 2 else parts[0]


def sample(seed, size, packages):
    """Draws from each package in proportion to its lines, and picks a line before an operator.

    Cosmic Ray has eleven ways to change a `+` and one to change an `and`, so drawing operators first would favour sums.
    """
    lines = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.py")):
        if not packages or path.relative_to(SOURCE).as_posix().startswith(tuple(packages)):
            lines[package_of(path)] += ((path, number) for number in range(1, path.read_text().count("\n") + 1))
    total, chance, mutants = sum(map(len, lines.values())), random.Random(seed), []
    for places in lines.values():
        wanted = len(mutants) + max(FEWEST_IN_A_PACKAGE, round(size * len(places) / total))
        for path, line in chance.sample(places, len(places)):
            if len(mutants) < wanted and (mutant := mutant_at(path, line, chance)):
                mutants.append(mutant)
    return mutants


@cache
def nodes_of(path):
    return list(ast_nodes(get_ast(path.read_text())))


def mutant_at(path, line, chance):
    choices = defaultdict(list)
    for node in nodes_of(path):
        if node.start_pos[0] <= line <= node.end_pos[0] and not is_a_type(node):
            for name, operator in OPERATORS.items():
                for index, (start, _) in enumerate(operator.mutation_positions(node)):
                    if start[0] == line:
                        choices[start].append((name, node, index))
    if not choices:
        return None
    name, node, index = chance.choice(choices[chance.choice(sorted(choices))])
    earlier = nodes_of(path)[: next(at for at, other in enumerate(nodes_of(path)) if other is node)]
    occurrence = index + sum(len(list(OPERATORS[name].mutation_positions(other))) for other in earlier)
    text = mutate_code(path.read_text(), OPERATORS[name], occurrence)
    return text and Mutant(path, line, text, felt_in(node, line))


def felt_in(node, line):
    """Returns a function's body for a fault in its signature, which runs at import, when no test is being measured."""
    function = node.search_ancestor("funcdef", "lambdef")
    if function is None:
        return None
    body = function.children[-1]
    if node.start_pos < body.start_pos:
        return range(body.start_pos[0], body.end_pos[0] + 1)
    return range(line, line + 1)


def is_a_type(node):
    """Tells whether a node is in an annotation, which no test can see."""
    while node.parent is not None:
        before = node.get_previous_sibling()
        if before == "->" or (before == ":" and node.parent.type in ("tfpdef", "annassign")):
            return True
        node = node.parent
    return False


def cover():
    COVERAGE.parent.mkdir(exist_ok=True)
    options = ["--cov=infrawise_py", "--cov-context=test", "--cov-report=", f"--report-log={DURATIONS}"]
    environment = os.environ | {"COVERAGE_FILE": str(COVERAGE)}
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-n", "auto", *options], cwd=ROOT, env=environment, check=False
    )


@cache
def durations():
    """Gives the seconds that each test took. One that failed is left out, since it would seem to catch everything."""
    seconds, failed = Counter(), set()
    for event in map(json.loads, DURATIONS.read_text().splitlines()):
        if event["$report_type"] == "TestReport":
            seconds[event["nodeid"]] += event["duration"] if event["when"] == "call" else 0
            if event["outcome"] == "failed":
                failed.add(event["nodeid"])
    return {test: taken for test, taken in seconds.items() if test not in failed}


def tests_for(mutant, seconds):
    data = CoverageData(str(COVERAGE))
    data.read()
    by_line = data.contexts_by_lineno(str(mutant.path))
    contexts = [tests for line, tests in by_line.items() if mutant.felt_in is None or line in mutant.felt_in]
    if not contexts:  # A statement can span lines, and counts under its first.
        contexts = [by_line[line] for line in range(mutant.line, mutant.line - 4, -1) if line in by_line][:1]
    reaching = {context.rpartition("|")[0] for listed in contexts for context in listed} & durations().keys()
    if mutant.felt_in is not None and any("" in listed for listed in contexts):
        reaching |= {test for test in durations() if test.startswith(BUILT_AT_IMPORT)}
    others = [test for test in durations() if test.startswith(IN_OTHER_PROCESSES) and test not in reaching]
    # These look at what is built at import, so coverage ties them to no line.
    chosen = [test for test in durations() if test.startswith(OF_DEFINITIONS) and mutant.felt_in is None]
    for test in (*sorted(reaching, key=lambda test: (durations()[test], test)), *(others if len(reaching) < 5 else ())):
        if (seconds := seconds - durations()[test]) < 0 and chosen:
            break
        chosen.append(test)
    return chosen


def is_caught(mutant, seconds):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(ROOT, Path(folder, "copy"), ignore=hidden))
        (copy / mutant.path.relative_to(ROOT)).write_text(mutant.text)
        (copy / "chosen").write_text("\n".join(tests_for(mutant, seconds)))
        command = [sys.executable, "-m", "pytest", "-qx", "--tb=no", f"--basetemp={folder}/tmp", "@chosen"]
        environment = os.environ | {"PYTHONPATH": str(copy)}
        try:
            done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, timeout=60 + 5 * seconds)
        except subprocess.TimeoutExpired:
            return True
    if b"not found:" in done.stderr and b"error" not in done.stdout:
        raise SystemExit("The tests have changed. Run it again with --cover.")
    return done.returncode != 0


def hidden(folder, names):
    return [name for name in names if Path(folder) == ROOT and name.startswith(".") and name[:4] not in (".ci", ".pre")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", help="paths under infrawise_py/; all of it by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=150)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--cover", action="store_true", help="measure the coverage again")
    options = parser.parse_args()
    if options.cover or not COVERAGE.exists():
        cover()
    mutants, caught, planted = sample(options.seed, options.size, options.packages), Counter(), Counter()
    with ThreadPoolExecutor(options.workers) as pool:
        verdicts = pool.map(lambda mutant: is_caught(mutant, options.seconds), mutants)
        for mutant, verdict in zip(mutants, verdicts, strict=True):
            planted[package_of(mutant.path)] += 1
            caught[package_of(mutant.path)] += verdict
            if not verdict:
                changed = list(unified_diff(mutant.path.read_text().splitlines(), mutant.text.splitlines(), n=0))[3:]
                print(f"Missed at {mutant.path.relative_to(ROOT)}:{mutant.line}", *changed, sep="\n", flush=True)
    for package, count in planted.items():
        print(f"{package:24}{caught[package]:4} of {count}")
    print(f"{f'seed {options.seed}':24}{caught.total():4} of {planted.total()}")


if __name__ == "__main__":
    main()
