"""Times each command through the CLI, the Python API and MCP. To run one part: python -m benchmarks lint"""

import asyncio
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks import scaling
from benchmarks.estate import Estate
from examples.local_aws import Front, environment
from infrawise_py import scan as api
from infrawise_py.render import render
from infrawise_py.simulate.backlog import simulate
from infrawise_py.simulate.scenario import Scenario
from tests.mcp_client import ask, connected

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent
SEED = int(os.environ.get("SEED", 1))
SWEEP = ("sweep", "--org", "--role", "audit", "--all-regions")


def show(name, seconds, ratio=""):
    print(f"{name:<52}{seconds:>9.3f} s  {ratio}", flush=True)
    return seconds


def took(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def cli(*arguments, program=BIN / "infrawise", check=True):
    return took(subprocess.run, [program, *map(str, arguments)], check=check, capture_output=True)


@contextlib.contextmanager
def served(functions, **options):
    """A fresh account, whose quota is unspent."""
    estate = Estate(functions, **{"seed": SEED, "latency": 0.05, "quotas": True} | options)
    front = Front(estate.answer)
    os.environ.update(environment(front.url))
    yield estate
    front.close()


async def through_mcp(arguments, *questions, repeats=1):
    async with connected(arguments) as session:
        times = []
        for question in questions:
            samples = []
            for _ in range(repeats if times else 1):  # The first call also scans.
                started = time.perf_counter()
                assert isinstance(await ask(session, *question), dict), question
                samples.append(time.perf_counter() - started)
            times.append(statistics.median(samples))
        return times


def scans():
    ways = {
        "CLI": lambda: cli("scan", "-f", "json"),
        "CLI, --fast": lambda: cli("scan", "--fast", "-f", "json"),
        "Python API": lambda: took(api.scan),
        "MCP, first call": lambda: asyncio.run(through_mcp([], ("list_findings", {})))[0],
    }
    for size in (20, 500):
        with served(size):
            yardstick = show(f"boto3 script, {size} functions", cli(HERE / "boto3_script.py", program=sys.executable))
        for way, work in ways.items():
            with served(size) as estate:
                seconds = work()
            floor = f", {seconds / estate.floor():.2f} × floor, {estate.throttled} throttled" if size > 20 else ""
            show(f"scan, {size} functions, {way}", seconds, f"{seconds / yardstick:.2f} × boto3{floor}")


def sweeps():
    with served(100):
        one = cli("scan", "-f", "json")
    with served(100, accounts=25, regions=4):
        whole = cli(*SWEEP, "-o", "sweep.json", "--record", "recording.json")
    show("sweep, 100 scopes of 100 functions, CLI", whole, f"{100 * one / whole:.1f} × as fast as 100 scans")
    with served(100, accounts=25, regions=4):
        show("the same, Python API", took(api.sweep, org=True, role="audit", all_regions=True))
    for command in (
        "sweep --replay recording.json",
        "render sweep.json",
        "render sweep.json --plan",
        "render sweep.json -f html",
        "diff sweep.json sweep.json",
        "merge sweep.json",
        "graph --report sweep.json",
    ):
        show(f"{command}, CLI", seconds := cli(*command.split()), f"{seconds / whole:.2f} × the sweep")
    report = api.load_report("sweep.json")
    show("render html, Python API", took(render, report, "html"))
    show("diff, Python API", took(api.diff, report, report))


def lookups():
    with served(5000, latency=0, quotas=False) as estate:
        cli("scan", "--fast", "-o", "large.json")
    name = next(iter(estate.caps))
    questions = [
        ("refresh", {}),
        ("get_lambda_overview", {}),
        ("get_consumer_contract", {"function": name}),
        ("get_queue", {"queue": name}),
        ("list_findings", {"resource": name}),
        ("why", {"name": next(name for name in estate.queues if name.endswith("-dlq"))}),
        ("explain_rule", {"rule": "missing-dlq"}),
        ("check_change", {"resource": name, "setting": "Timeout", "value": 300}),
        ("simulate_backlog", {"function": name, "duration": 1}),
    ]
    times = asyncio.run(through_mcp(["--report", "large.json"], *questions, repeats=5))
    for (tool, _), seconds in zip(questions, times, strict=True):
        show(f"MCP {tool}, 5000 functions", seconds, f"{seconds / estate.floor():.5f} × the scan's floor")


def incidents():
    for size in (20, 5000):
        ways = {
            "CLI": lambda name: cli("why", name),
            "Python API": lambda name: took(api.why, name),
        }
        for way, work in ways.items():
            with served(size) as estate:
                seconds = work(next(name for name in estate.queues if name.endswith("-dlq")))
            show(
                f"why, {size} functions, {way}",
                seconds,
                f"{seconds / estate.floor():.3f} × the scan's floor" * (size > 20),
            )


def fixes():
    shop = HERE.parent / "examples/shop"
    for size in (1, 100):
        for name in ("template.yaml", "main.tf"):
            for number in range(size):
                (folder := Path(f"fix-{size}-{name}/{number}")).mkdir(parents=True)
                shutil.copy(shop / name, folder)
            plain, seconds = cli("lint", folder.parent), cli("lint", folder.parent, "--diff")
            show(f"lint --diff, {size} × {name}, CLI", seconds, f"{seconds / plain:.1f} × the lint")
            show("the same, Python API", took(api.fix, folder.parent))
            question = ("lint_path", {"path": str(folder.parent), "diff": True})
            show("the same, MCP", asyncio.run(through_mcp(["--demo"], question))[0])
        with served(100):
            plain = cli("scan")
        with served(100):
            seconds = cli("scan", "--source", folder.parent)
        show(f"scan --source, 100 functions and {size} roots, CLI", seconds, f"{seconds / plain:.2f} × the scan")
        with served(100):
            show("the same, Python API", took(api.scan, source=folder.parent))
        with served(100):
            show("the same, MCP", asyncio.run(through_mcp(["--source", str(folder.parent)], ("list_findings", {})))[0])


def start_up():
    with served(20):
        scan = cli("scan")
    shop = HERE.parent / "examples/shop"
    for command in (
        "--help",
        "explain missing-dlq",
        "rules",
        "policy",
        "schema",
        "scan --demo",
        "lint template.yaml",
        "lint main.tf",
    ):
        arguments = [shop / word if "." in word else word for word in command.split()]
        seconds = min(cli(*arguments) for _ in range(3))
        show(f"{command}, CLI", seconds, f"{seconds / scan:.2f} × a scan of 20 functions")


def lint():
    Path("stacks").mkdir()
    for number in range(25):
        shutil.copy(HERE.parent / "examples/shop/template.yaml", f"stacks/{number}.yaml")
    yardstick = show("cfn-lint, 25 templates", cli(*Path("stacks").iterdir(), program=BIN / "cfn-lint", check=False))
    show("lint, 25 templates, CLI", seconds := cli("lint", "stacks"), f"{yardstick / seconds:.1f} × as fast")
    show("the same, Python API", took(api.lint, "stacks"))
    show("the same, MCP", asyncio.run(through_mcp(["--demo"], ("lint_path", {"path": "stacks"})))[0])
    for number in range(100):
        Path(f"roots/{number}").mkdir(parents=True)
        shutil.copy(HERE.parent / "examples/shop/main.tf", f"roots/{number}")
    seconds, other = cli("lint", "roots"), os.environ.get("OTHER_INFRAWISE")
    show(
        "lint, 100 Terraform roots, CLI",
        seconds,
        (other and f"{cli('lint', 'roots', program=other) / seconds:.1f} × as fast") or "",
    )
    show("the same, Python API", took(api.lint, "roots"))
    for number in range(20):
        Path(f"roots/0/stage{number}.tfvars").write_text(f'role_arn = "{number}"')
    show("lint, one root with 20 deployments, CLI", cli("lint", "roots/0"))
    for size in (500, 5000):
        queues = {f"Q{n}": {"Type": "AWS::SQS::Queue"} for n in range(size)}
        events = {name: {"Jobs": {"Type": "SQS", "Properties": {"Queue": {"Ref": name}}}} for name in queues}
        readers = {
            f"F{n}": {"Type": "AWS::Serverless::Function", "Properties": {"Events": e}} for n, e in events.items()
        }
        Path("large.template").write_text(json.dumps({"Resources": queues | readers}, indent=1))
        show(f"lint, one template of {size} consumers, CLI", cli("lint", "large.template", "-f", "json"))


def services():
    def write(file, size):
        events = {f"f{n}": [{"sqs": f"arn:aws:sqs:us-east-1:111111111111:q{n}"}] for n in range(size)}
        readers = {name: {"handler": "a.b", "timeout": "${param:t}", "events": each} for name, each in events.items()}
        stages = {name: {"t": len(name)} for name in ("dev", "test", "staging", "production")}
        provider = {"name": "aws", "runtime": "nodejs22.x"}
        Path(file).write_text(
            yaml.dump({"service": "shop", "provider": provider, "params": stages, "functions": readers})
        )

    Path("service").mkdir()
    os.chdir("service")
    write("serverless.yml", 5)
    seconds, osls = min(cli("lint", "serverless.yml") for _ in range(3)), os.environ.get("OSLS")
    packaging = osls and min(cli("package", program=osls) for _ in range(3))
    show("lint, one serverless.yml, CLI", seconds, f"{packaging / seconds:.1f} × as fast as osls" if packaging else "")
    show("the same, Python API", took(api.lint, "serverless.yml"))
    show("the same, MCP", asyncio.run(through_mcp(["--demo"], ("lint_path", {"path": "serverless.yml"})))[0])
    write("serverless.yml", 500)
    show("lint, 500 functions in 4 stages, CLI", cli("lint", "serverless.yml", "-f", "json"))
    os.chdir("..")


def handlers():
    source = "def handler(event, _):\n  for record in event['Records']:\n    try: send(record)\n    except: pass\n"
    for size in (1, 200):
        folder = Path(f"handlers{size}")
        folder.mkdir()
        queue = "arn:aws:sqs:us-east-1:111111111111:jobs"
        shared = {
            "CodeUri": ".",
            "Runtime": "python3.13",
            "Events": {"J": {"Type": "SQS", "Properties": {"Queue": queue}}},
        }
        readers = {
            f"F{n}": {"Type": "AWS::Serverless::Function", "Properties": shared | {"Handler": f"f{n}.handler"}}
            for n in range(size)
        }
        (folder / "template.json").write_text(json.dumps({"Resources": readers}))
        without = min(cli("lint", folder) for _ in range(3))
        for n in range(size):
            (folder / f"f{n}.py").write_text("from outbox import send\n" + source)
        seconds = min(cli("lint", folder) for _ in range(3))
        show(f"lint, {size} handlers, CLI", seconds, f"{seconds / without:.2f} × without their source")
        show("the same, Python API", took(api.lint, folder))
        show("the same, MCP", asyncio.run(through_mcp(["--demo"], ("lint_path", {"path": str(folder)})))[0])


def simulations():
    for messages in (1000, 100_000):
        numbers = {"messages": messages, "duration": 5, "batch": 1}
        options = [word for name, value in numbers.items() for word in (f"--{name}", value)]
        show(f"simulate, {messages} messages, CLI", cli("simulate", *options))
        show("the same, Python API", took(simulate, Scenario(**numbers)))
        show("the same, MCP", asyncio.run(through_mcp(["--demo"], ("simulate_backlog", numbers)))[0])


def growth():
    for name, seconds, ratio in scaling.rows():
        show(f"{name}, 100000 functions", seconds, ratio)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for part in (start_up, scans, sweeps, lookups, incidents, fixes, lint, services, handlers, simulations, growth):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
