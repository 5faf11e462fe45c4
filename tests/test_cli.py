"""The command, as a shell sees it. Only what concerns streams, signals, limits or imports starts a process."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import sys
from datetime import timedelta, timezone
from pathlib import Path

import pytest

from benchmarks.estate import Estate
from infrawise_py.base.version import __version__
from infrawise_py.providers.catalog import every_inventory
from infrawise_py.render import render
from infrawise_py.report.types import json_schema
from infrawise_py.scan import DEMO, load_report, lost_account, scan
from tests.build import consumer, queue, report_of
from tests.conftest import INFRAWISE, ROOT, call_main, found, invoke, run


def test_exit_statuses():
    invoke("scan", "--demo")
    invoke("scan", "--demo", "--fail-on", "HIGH", status=1)
    assert "cannot fail a build" in invoke("scan", "--demo", "--fail-on", "verify", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan --demo --format jsn", "Did you mean json"),
        ("scan --demo --skip snss", "Did you mean sns"),
        ("scan --demo --output no/such/folder.json", "does not exist"),
        ("scan --replay absent.json", "No such file"),
        ("scan --replay a.json --output a.json", "would overwrite"),
        ("explain mising-dlq", "Did you mean missing-dlq"),
        ("graph --demo --around ordrs", "Did you mean orders"),
        ("lint .", "Nothing to lint"),
        ("scan --demo --fail-on hihg", "Did you mean high"),
        ("scan --replay absent.json --min-severity hihg", "Did you mean high"),
        ("scan --replay absent.json --rule mising-dlq", "Did you mean missing-dlq"),
        ("scan --demo -o report.pdf", "extensions: .txt, .json, .ndjson, .csv, .prom, .html, .md, .sarif"),
        ("scan --demo --config own.json -o own.json", "would overwrite"),
        ("scan --demo -f json -o infrawise.toml", "would overwrite"),
        ("scan --demo --baseline old.json -o old.json -f text", "would overwrite"),
        ("scan --demo --baseline old.json -o old.json --owner billing", "would overwrite"),
        ("diff old.json new.json -o old.json", "would overwrite"),
        ("merge a.json b.json -o b.json", "would overwrite"),
        ("graph --report a.json --region eu-west-1", "cannot go with the options of a scan"),
        ("lint . --diff --fix", "--diff prints only a patch"),
        ("lint . --diff --format json", "--diff prints only a patch"),
        ("lint . --diff --plan", "--diff prints only a patch"),
        ("lint . --diff -o fixes.json", "extensions: .patch"),
        ("lint . --unsafe-fixes", "goes with --fix or --diff"),
        ("lint . --var-file a.json -o a.json", "would overwrite"),
        ("lint . --parameter A=1 --parameter B", "number 2 is not written so"),
        ("lint . --parameter =1", "number 1 is not written so"),
        ("serve --report absent.json", "absent.json does not exist"),
        ("simulate --demo", "give both a function and"),
        ("simulate worker", "give both a function and"),
        ("simulate --duration 1", "Give --messages and --duration"),
        ("simulate --max-receives few", '--max-receives takes a whole number or none, not "few"'),
    ],
)
def test_bad_usage_gets_one_line(arguments, message):
    (line,) = invoke(*arguments.split(), status=2).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"recordingVersion": 2}', "newer release"),
        (DEMO.read_text()[:900], "damaged"),
        ("{}", "not an Infrawise recording"),
    ],
)
def test_a_recording_that_cannot_be_opened(text, message):
    Path("scan.json").write_text(text)
    assert message in invoke("scan", "--replay", "scan.json", status=2).stderr


def test_format_1_files_keep_opening():
    report, replayed = (
        load_report(ROOT / "recordings/v1-report.json"),
        scan(replay=ROOT / "recordings/v1-recording.json"),
    )
    saved = json.loads((ROOT / "recordings/v1-report.json").read_text())
    assert json.loads(render(report, "json"))["findings"] == saved["findings"]
    assert len(report.findings) == 12
    assert set(found(report)) <= set(found(replayed))
    assert len(every_inventory(report)[0].functions.known()) == 8


def test_a_report_that_another_tool_rewrote_reads_the_same(demo):
    document = json.loads(render(demo, "json"))
    document["readAt"] = demo.read_at.astimezone(timezone(timedelta(hours=5.5))).isoformat()
    Path("report.json").write_text(json.dumps(document, sort_keys=True), "utf-16")
    again = load_report("report.json")
    assert found(again) == found(demo)
    assert render(again).splitlines()[:2] == render(demo).splitlines()[:2]


def test_the_extension_picks_the_format():
    invoke("scan", "--demo", "-o", "report.json")
    invoke("render", "report.json", "-o", "report.md")
    assert Path("report.md").read_text().startswith("## Infrawise")
    assert invoke("render", "report.json").stdout == invoke("scan", "--demo").stdout


@pytest.fixture
def saved():
    """Writes a report with one high, and one of an account that could not be read."""
    Path("high.json").write_text(render(report_of(consumer(queue(visibility=5))), "json"))
    Path("lost.json").write_text(render(lost_account("222222222222"), "json"))


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        ("render high.json -f json", 0, ""),
        ("render high.json --fail-on low", 1, ""),
        ("render high.json --rule missing-dlq --fail-on low", 0, ""),
        ("render high.json --rule missing-dlq -f CSV", 0, "Filtered to rule missing-dlq."),
        ("render high.json -o high.json", 0, "Wrote high.json."),
        ("render high.json -o notes.out", 0, "Wrote notes.out."),
        ("render high.json --baseline high.json --fail-on high", 0, ""),
        ("diff lost.json high.json --fail-on high", 1, ""),
        ("render lost.json", 3, ""),
        ("render lost.json --allow-incomplete", 0, ""),
        ("render lost.json -f json", 3, "Nothing could be checked."),
        ("merge high.json lost.json -f text --fail-on high", 1, ""),
        ("merge high.json lost.json -f text --fail-on high --baseline high.json", 3, ""),
        ("graph --report high.json", 0, ""),
        ("graph --report lost.json", 3, "Edges may be missing."),
        ("graph --report lost.json --allow-incomplete", 0, "Edges may be missing."),
    ],
)
def test_the_status_and_the_first_sentence_on_stderr(arguments, status, told):
    assert invoke(*arguments.split(), status=status).stderr.partition(". ")[0] == told.removesuffix(".")


@pytest.mark.usefixtures("saved")
def test_merge_writes_json_unless_told_otherwise():
    assert len(json.loads(invoke("merge", "high.json", "lost.json", status=3).stdout)["scopes"]) == 2


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize(
    ("terminal", "environment", "is_coloured"),
    [(True, {}, True), (False, {}, False), (True, {"NO_COLOR": "1"}, False), (True, {"TERM": "dumb"}, False)],
    ids=["a terminal", "a pipe", "NO_COLOR", "a dumb terminal"],
)
def test_colour(monkeypatch, terminal, environment, is_coloured):
    for name, value in ({"TERM": "xterm", "NO_COLOR": ""} | environment).items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in invoke("render", "high.json", terminal=terminal).stdout) == is_coloured
    invoke("render", "high.json", "-o", "report.txt", terminal=terminal)
    assert "\x1b" not in Path("report.txt").read_text()


@pytest.mark.parametrize(("columns", "width"), [(10, 40), (73, 73), (300, 110)])
def test_lines_are_as_wide_as_the_terminal_within_reason(monkeypatch, columns, width):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", str(columns))
    prose = [line for line in invoke("explain", "missing-dlq", terminal=True).stdout.splitlines() if " " in line]
    assert max(map(len, prose)) in range(width - 2, width + 1)


TEMPLATE = """\
Parameters:
  Timeout: {Type: Number}
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 5
  Worker:
    Type: AWS::Lambda::Function
    Properties:
      Timeout: 10
  Polls:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt Jobs.Arn
      FunctionName: !Ref Worker
"""


def test_lint_offers_its_edits_as_a_patch_and_in_sarif_and_then_makes_them():
    Path("template.yaml").write_text(TEMPLATE)
    only = ("lint", "template.yaml", "--rule", "visibility-timeout", "--fail-on", "high")
    patch = invoke(*only, "--diff", status=1)
    assert "-      VisibilityTimeout: 5\n+      VisibilityTimeout: 60\n" in patch.stdout
    assert patch.stderr.startswith("This fixes 1 finding, in template.yaml.\n")
    assert invoke(*only, "--diff", status=1, terminal=True).stdout == patch.stdout
    (result,) = json.loads(invoke(*only, "-f", "sarif", status=1).stdout)["runs"][0]["results"]
    (change,) = result["fixes"][0]["artifactChanges"]
    assert [edit["deletedRegion"]["startLine"] for edit in change["replacements"]] == [7]
    assert Path("template.yaml").read_text() == TEMPLATE
    assert invoke(*only, "--fix").stderr.startswith("Fixed 1 finding, in template.yaml.\n")
    assert Path("template.yaml").read_text() == TEMPLATE.replace("Timeout: 5", "Timeout: 60")
    assert invoke(*only, "--fix").stderr.startswith("No file was changed.\n")
    nothing = invoke(*only, "--diff")
    assert (nothing.stdout, nothing.stderr.splitlines()[0]) == ("", "There is nothing to change.")


def test_only_a_strict_lint_fails_on_a_blocked_check():
    Path("template.yaml").write_text(TEMPLATE.replace("Timeout: 10", "Timeout: !Ref Timeout"))
    assert "blocked, of visibility-timeout" in invoke("lint", ".").stdout
    invoke("lint", ".", "--strict", status=3)
    invoke("lint", ".", "--parameter", " Timeout =10", "--fail-on", "high", status=1)


def test_a_fault_of_its_own_tells_only_its_type(monkeypatch):
    monkeypatch.setattr("infrawise_py.report.types.json_schema", lambda: {}["a secret"])
    done = call_main(["schema"])
    assert done.returncode == 2
    assert done.stderr == "Error: Infrawise met a fault of its own (KeyError). Run again with -v to see where.\n"


def test_the_commands_that_describe_infrawise():
    assert invoke("--version").stdout == f"infrawise {__version__}\n"
    assert invoke("schema").stdout == json.dumps(json_schema(), indent=2) + "\n"
    rules = {rule["id"]: rule for rule in json.loads(invoke("rules", "-f", "JSON").stdout)}
    assert sorted(rules["missing-dlq"]["platforms"]) == ["AWS", "Cloudflare", "Google Cloud"]
    assert (rules["missing-dlq"]["needs"], rules["throttled"]["needs"]) == (None, "needs --metrics")


@pytest.mark.parametrize(
    ("option", "action"),
    [
        ("--fast", "lambda:GetFunction"),
        ("--metrics", "cloudwatch:ListMetrics"),
        ("--org", "organizations:ListAccounts"),
        ("--role=audit", "sts:AssumeRole"),
    ],
)
def test_an_option_adds_its_action_to_the_policy(option, action):
    assert f'"{action}"' in invoke("policy", option).stdout
    assert f'"{action}"' not in invoke("policy").stdout


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    with subprocess.Popen([INFRAWISE, *arguments], stdout=theirs, stderr=theirs, env=os.environ | environment):
        os.close(theirs)
        output = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65_536):
                output += chunk
    os.close(ours)
    return output.decode()


def test_progress_only_on_a_terminal(serve):
    serve(Estate(3, latency=0.1).answer)
    assert "Reading" in on_a_terminal("scan", TERM="xterm", NO_COLOR="")
    assert invoke("scan").stderr == ""


def test_a_closed_pipe_keeps_the_exit_status():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([INFRAWISE, "scan", "--demo", "--fail-on", "high"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_full_disk_leaves_the_old_file(tmp_path):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    Path("report.json").write_text("last night")
    assert "Cannot write report.json" in run("scan", "--demo", "-o", "report.json", status=2, preexec_fn=fill).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.json", "last night")]


def shell(command):
    return subprocess.run(["sh", "-c", command, INFRAWISE], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ('ulimit -f 8; PYTHONUNBUFFERED=1 exec "$0" scan --demo -f json > cut.json', 2, "Cannot write the output"),
        ('"$0" scan --demo >&-', 2, "Cannot write the output"),
        ('"$0" scan --demo -o report.json >&-', 0, "Wrote"),
        ('"$0" scan --demo -o report.json 2>&-', 0, ""),
        ('"$0" scan --demo -o report.json 2>/dev/full', 0, ""),
        ('"$0" scan --demo --skip nothing 2>/dev/full', 2, ""),
        ('"$0" scan --no-such-option 2>/dev/full', 2, ""),
        ('ulimit -n 5; exec "$0" scan --demo', 2, "ulimit -n"),
    ],
)
def test_streams_and_limits_keep_the_exit_status_true(command, status, said):
    done = shell(command)
    assert (done.returncode, done.stdout) == (status, "")
    assert said in done.stderr


def test_few_descriptors_make_a_scan_slower_and_no_less_complete(serve):
    serve(Estate(100, regions=2, latency=0.02).answer)
    done = shell('ulimit -n 32; exec "$0" scan --fast --all-regions')
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("target", ["/dev/stdout", "/dev/fd/3"])
def test_output_to_an_open_stream_is_added_to_it(target):
    shell(f'{{ echo EARLIER; "$0" scan --demo -o {target}; echo LATER; }} > log 3>&1')
    assert Path("log").read_text() == f"EARLIER\n{invoke('scan', '--demo').stdout}LATER\n"


def test_a_termination_during_a_write_leaves_only_the_old_file(tmp_path):
    Path("report.json").write_text("last night")
    program = "import os; from infrawise_py.cli import main; os.fsync = lambda _: os.kill(os.getpid(), 15); main()"
    done = subprocess.run([sys.executable, "-c", program, "scan", "--demo", "-o", "report.json"])
    assert done.returncode == -signal.SIGTERM
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.json", "last night")]


def test_a_kill_during_a_write_leaves_the_old_file():
    Path("report.json").write_text("last night")
    program = "import os; from infrawise_py.cli import main; os.fsync = lambda _: os.kill(os.getpid(), 9); main()"
    done = subprocess.run([sys.executable, "-c", program, "scan", "--demo", "-o", "report.json"])
    assert (done.returncode, Path("report.json").read_text()) == (-signal.SIGKILL, "last night")


@pytest.mark.parametrize(
    ("words", "offered"), [("sw", "sweep"), ("explain sqs-", "sqs-overpull"), ("scan --format mark", "markdown")]
)
def test_shell_completion(words, offered):
    asking = {
        "_INFRAWISE_COMPLETE": "complete_bash",
        "COMP_WORDS": f"infrawise {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert run(env=os.environ | asking).stdout.split() == [offered]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"msgspec", "rich", "asyncio"}),
        (["explain", "missing-dlq"], {"networkx", "yaml"}),
        (["scan", "--demo"], {"simpy", "jinja2"}),
        (["lint", ROOT / "examples/shop/template.yaml"], {"simpy", "jinja2", "tree_sitter"}),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, unwanted):
    log = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & (unwanted | {"botocore", "mcp", "re2"})


def test_no_report_of_a_cloudflare_lint_loads_aws():
    Path("wrangler.toml").write_text('name = "worker"\n[[queues.consumers]]\nqueue = "jobs"\nmax_retries = 0\n')
    program = """
import sys
from infrawise_py.cli.app import app
for format in ("text", "json", "markdown", "sarif", "html", "csv"):
    app(["lint", ".", "--plan", "--resource", "*", "-f", format, "-o", "report.out"], standalone_mode=False)
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "infrawise_py.providers.cloudflare.provider" in loaded
    # Lint needs every platform's recognizers, to tell whose each file is.
    of_aws = [name for name in loaded if name.startswith("infrawise_py.providers.aws.")]
    assert of_aws == ["infrawise_py.providers.aws.recognizers"]


def test_with_no_arguments_it_lists_the_commands():
    assert "Commands:" in invoke(status=2).stderr
