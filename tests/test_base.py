"""Tests the wording, errors, files and process settings that every command shares."""

import asyncio
import errno
import io
import os
import resource
import stat
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from infrawise_py.base import files, log, processes, words, workers, writing
from infrawise_py.base.errors import InfrawiseError, explaining_the_system, unknown_name
from infrawise_py.report.types import load_report


def error_of(function, *arguments):
    with pytest.raises(InfrawiseError) as raised:
        function(*arguments)
    return str(raised.value)


WORDINGS = [
    (words.count, (0, "queue"), "0 queues"),
    (words.count, (1, "queue"), "1 queue"),
    (words.count, (2, "retry", "retries"), "2 retries"),
    (words.count, (123456789012, "call"), "123456789012 calls"),
    (words.some, ("",), ""),
    (words.some, ("a",), "a"),
    (words.some, ("ab",), "a and b"),
    (words.some, ("abcd",), "a, b, c and d"),
    (words.some, ("abcde",), "a, b, c and 2 more"),
    (words.some, ("abc", 2), "a, b and c"),
    (words.some, ("abcdefg", 2), "a, b and 5 more"),
    (words.span, (59.94,), "59.9 s"),
    (words.span, (60,), "1 minute"),
    (words.span, (100,), "1.7 minutes"),
    (words.span, (3599,), "60 minutes"),
    (words.span, (3600,), "1 hour"),
    (words.span, (86_399,), "24 hours"),
    (words.span, (86_400,), "1 day"),
    (words.seconds, (3599,), "3599 s"),
    (words.seconds, (3600,), "3600 s (1 hour)"),
    (words.seconds, (5400,), "5400 s (1.5 hours)"),
    (words.encodable, ("é\ud800",), "é?"),
    (words.printable, ("é'\x1b\n\u202e",), "é'\\x1b\\n\\u202e"),
    (words.inert, ("a::b\n ::c ##[d] ## e",), "a::b\n \\u003a:c \\u0023#[d] ## e"),
]


@pytest.mark.parametrize(("function", "arguments", "text"), WORDINGS, ids=[ascii(text) for *_, text in WORDINGS])
def test_wording(function, arguments, text):
    assert function(*arguments) == text


def test_a_line_may_keep_its_colons():
    assert words.inert("::a", line_starts=False) == "::a"


LETTERS = "abcdefghijklmnopq"
MISTAKES = {
    "near": (("Prdo", ["prod", "dev"]), 'There is no stage "Prdo". Did you mean prod?'),
    "far": (("x", ["prod", "Dev"], "a.toml"), 'a.toml: there is no stage "x". Choose from: Dev, prod.'),
    "no choice": (("x", []), 'There is no stage "x".'),
    "long": (("x" * 201, []), f'There is no stage "{"x" * 200}".'),
    "16 choices": (("x", LETTERS[:16]), f'There is no stage "x". Choose from: {", ".join(LETTERS[:16])}.'),
    "17 choices": (("x", LETTERS), f'There is no stage "x". Choose from: {", ".join(LETTERS[:16])}, ...'),
}


@pytest.mark.parametrize(("arguments", "text"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistyped_name(arguments, text):
    assert str(unknown_name("stage", *arguments)) == text


@explaining_the_system("Use less.")
def fail_with(error):
    raise error


NO_MEMORY = "Infrawise ran out of memory. Use less."
TOO_FEW_FILES = "The process may open too few files. Raise the limit: ulimit -n 1024"
REFUSALS = {
    "memory": (MemoryError(), NO_MEMORY),
    "ENOMEM": (OSError(errno.ENOMEM, "No"), NO_MEMORY),
    "thread": (RuntimeError("can't start new thread"), NO_MEMORY),
    "module": (ImportError("a.so: failed to map segment"), NO_MEMORY),
    "EMFILE": (OSError(errno.EMFILE, "No"), TOO_FEW_FILES),
    "ENFILE": (OSError(errno.ENFILE, "No"), TOO_FEW_FILES),
    "file": (OSError(errno.EACCES, "Denied", "a.tf"), "Cannot use a.tf: Denied."),
    "other": (OSError(errno.EIO, "Broken"), "The system refused a request: Broken."),
}


@pytest.mark.parametrize(("error", "text"), REFUSALS.values(), ids=REFUSALS)
def test_what_the_system_refuses_is_explained(error, text):
    assert error_of(fail_with, error) == text


@pytest.mark.parametrize("error", [ValueError("a"), RuntimeError("a"), OSError("no errno")], ids=repr)
def test_any_other_error_is_left_as_it_is(error):
    with pytest.raises(type(error)):
        fail_with(error)


def test_a_path_is_shown_from_the_working_folder_unless_it_is_unrelated(tmp_path, monkeypatch):
    shown = [files.display_path(path) for path in (tmp_path / "a/../b", tmp_path.parent / "c", "/elsewhere/d")]
    assert shown == ["b", "../c", "/elsewhere/d"]
    monkeypatch.chdir(Path(*tmp_path.parts[:2]))
    assert [files.display_path(path) for path in ("e", "/elsewhere/d")] == ["e", "/elsewhere/d"]
    monkeypatch.chdir("/")
    assert files.display_path("/elsewhere/d") == "elsewhere/d"


@pytest.fixture(params=["file", "pipe"])
def four_bytes(request):
    if request.param == "file":
        Path("a").write_text("abcd")
        yield "a"
        return
    reading, writing_end = os.pipe()
    os.write(writing_end, b"abcd")
    os.close(writing_end)
    yield f"/dev/fd/{reading}"
    os.close(reading)


@pytest.mark.parametrize("limit", [4, 5, 1000])
def test_input_within_the_limit_is_read_whole(four_bytes, limit):
    assert files.read_text(four_bytes, "plan", limit) == "abcd"


@pytest.mark.parametrize("limit", [2, 3])
def test_input_over_the_limit_is_refused(four_bytes, limit):
    assert error_of(files.read_text, four_bytes, "plan", limit).endswith("is larger than the limit of 0 MiB.")


def test_a_bad_byte_is_reported_with_its_line():
    Path("a").write_bytes(b"\nbb\nc\xff\n\n")
    assert error_of(files.read_text, "a", "plan", 99) == "a:3: the plan is not UTF-8 text. Save it as UTF-8."


BAD_REPORTS = {
    "no version": ("{}", "r is not an Infrawise report."),
    "newer": ('{"schemaVersion": 2}', "r is a report of format 2, from a newer release."),
    "incomplete": ('{"schemaVersion": 1}', "The report r is damaged (Object missing"),
    "deep": ('{"a":' * 50_000, "The report r is damaged (it is nested too deeply)."),
}


@pytest.mark.parametrize(("text", "start"), BAD_REPORTS.values(), ids=BAD_REPORTS)
def test_a_bad_report(text, start):
    Path("r").write_text(text)
    assert error_of(load_report, "r").startswith(start)


def test_a_draft_stands_in_for_its_own_file_alone():
    for name in "ab":
        Path(name).write_text(name)
    with files.as_if_saved({"./a": "draft"}):
        assert [files.read_text(name, "file", 9) for name in "ab"] == ["draft", "b"]
    assert files.read_text("a", "file", 9) == "a"


@pytest.mark.parametrize("read_as", ["report", "plan", "template"])
@pytest.mark.parametrize("written_as", ["report", "plan", "template"])
def test_only_a_report_may_replace_an_input_and_only_a_report(read_as, written_as):
    Path("a").write_text("old")
    os.link("a", "alias")
    with files.remembering_inputs():
        files.read_text("a", read_as, 9)
        if read_as == written_as == "report":
            writing.write_atomically("alias", b"new", written_as)
            assert Path("alias").read_text() == "new"
        else:
            assert "would overwrite alias" in error_of(writing.write_atomically, "alias", b"new", written_as)


def test_inputs_pass_from_a_worker_to_the_main_process_once():
    Path("a").touch()
    with files.remembering_inputs():
        files.note_input("a", "template")
        sent = files.inputs_read()
        assert files.inputs_read() == []
    files.note_inputs(sent)
    assert files.read_as("a") is None
    with files.remembering_inputs():
        files.note_inputs(sent)
        assert (files.read_as("a"), files.read_as("b")) == ("template", None)


UNWRITABLE = {
    ".": "it is a folder. Name a file.",
    "none/a": "the folder none does not exist.",
    "file/a": "the folder file does not exist.",
    "loop": "Too many levels of symbolic links.",
}


@pytest.mark.parametrize(("path", "reason"), UNWRITABLE.items(), ids=UNWRITABLE)
def test_a_path_that_cannot_be_written(path, reason):
    Path("file").touch()
    Path("loop").symlink_to("loop")
    assert error_of(writing.check_writable, path) == f"Cannot write {path}: {reason}"


def test_a_file_that_may_not_be_written(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert error_of(writing.check_writable, "a") == "Cannot write a: permission denied."


def test_a_file_is_replaced_whole_or_not_at_all_and_keeps_its_mode():
    def parts_until_the_disk_is_full():
        yield b"half"
        writing.remove_unfinished()
        assert list(Path().iterdir()) == [Path("a")]
        raise OSError(errno.ENOSPC, "Full")

    Path("a").write_text("old")
    Path("a").chmod(0o640)
    assert error_of(writing.write_atomically, "a", parts_until_the_disk_is_full()) == "Cannot write a: Full."
    assert Path("a").read_text() == "old"
    writing.write_atomically("a", [b"n", b"ew"])
    assert (Path("a").read_text(), stat.S_IMODE(Path("a").stat().st_mode)) == ("new", 0o640)


def test_an_open_stream_is_added_to_and_stays_open(capfd):
    with Path("log").open("ab", buffering=0) as stream:
        stream.write(b"1")
        writing.write_atomically(f"/dev/fd/{stream.fileno()}", b"2")
        stream.write(b"3")
    writing.write_atomically("/dev/stdout", b"out")
    writing.write_atomically("/dev/stderr", b"err")
    assert (Path("log").read_text(), *capfd.readouterr()) == ("123", "out", "err")


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reading = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    writing.write_atomically("pipe", b"text")
    assert os.read(reading, 9) == b"text"
    os.close(reading)


ENDLESS = resource.RLIM_INFINITY
FILE_LIMITS = {
    "enough": ((200, 300), 100, (200, 300)),
    "endless": ((ENDLESS, ENDLESS), 100, (ENDLESS, ENDLESS)),
    "raised": ((99, 300), 100, (100, 300)),
    "raised with no ceiling": ((99, ENDLESS), 100, (100, ENDLESS)),
    "raised to the ceiling": ((50, 80), 80, (80, 80)),
}


@pytest.mark.parametrize(("before", "granted", "after"), FILE_LIMITS.values(), ids=FILE_LIMITS)
def test_the_limit_on_open_files_is_raised_as_far_as_needed(before, granted, after, monkeypatch):
    limits = {resource.RLIMIT_NOFILE: before}
    monkeypatch.setattr(resource, "getrlimit", limits.get)
    monkeypatch.setattr(resource, "setrlimit", limits.__setitem__)
    assert (processes.open_files(100), limits[resource.RLIMIT_NOFILE]) == (granted, after)


def test_a_coroutine_runs_with_or_without_a_loop_around_it():
    async def inside_a_loop():
        return processes.run_to_the_end(asyncio.sleep(0, "result"))

    assert processes.run_to_the_end(inside_a_loop()) == "result"


def test_nothing_is_logged_until_that_is_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(log, "_logger", None)
    log.debug("early")
    assert not log.enabled()
    log.enable()
    log.debug("call", status=200)
    assert log.enabled()
    assert capsys.readouterr().err.split()[1:] == ["event=call", "status=200"]


ECHO = """
import os, sys
def prepare(): pass
def work(job, answer):
    answer(job.strip().upper())
    os.write(1, b"half a line")
"""


@pytest.mark.parametrize("ready", [0, 1])
def test_a_worker_answers_in_whole_lines(ready, tmp_path, monkeypatch):
    Path("echo.py").write_text(ECHO)
    monkeypatch.syspath_prepend(tmp_path)
    with workers.Workers("echo", ready) as pool:
        assert list(pool.answers(b"job")) == [b"JOB\n"]


def work(job, answer):
    """Makes this module a worker, for the next test."""
    if job == b"refused\n":
        raise InfrawiseError("No\x1b.")
    answer(str(1 // int(job)).encode())


def prepare():
    print("ready", flush=True)


JOBS = {
    "done": (b"1\n", "ready\n1\n", ""),
    "cut off": (b"1", "ready\n", ""),
    "refused": (b"refused\n", "ready\n", "A worker stopped: No\\x1b.\n"),
    "crashed": (b"0\n", "ready\n", "A worker stopped: ZeroDivisionError\n"),
}


@pytest.mark.parametrize(("job", "out", "err"), JOBS.values(), ids=JOBS)
def test_a_worker_does_one_job_and_names_only_the_kind_of_a_crash(job, out, err, monkeypatch, capfd):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(workers, "own_this_process", Mock())
        patch.setattr(workers, "signal", Mock())
        patch.setattr(workers, "threading", Mock())
        patch.setattr(os, "_exit", sys.exit)
        patch.setattr(sys, "argv", ["-c", __name__])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(job)))
        workers.main()
    assert (ended.value.code, *capfd.readouterr()) == (0, out, err)


def test_the_standard_streams_are_replaced_and_left_open(monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.StringIO())
        patch.setattr(sys, "stderr", io.StringIO())
        processes.prepare_streams()
        buffered = sys.stdout
        processes.prepare_streams()
        assert sys.stdout is buffered
        print("out")
        print("err \ud800", file=sys.stderr)
        assert capfd.readouterr() == ("", "err \\ud800\n")
        sys.stdout.close()
        sys.stderr.close()
    os.write(1, b"1")
    os.write(2, b"2")
    assert capfd.readouterr() == ("out\n1", "2")


def test_a_file_system_without_extended_attributes_keeps_the_rest(monkeypatch):
    original = Path("original")
    original.touch(0o640)
    with Path("copy").open("wb") as copy:
        monkeypatch.setattr(os, "listxattr", Mock(side_effect=OSError(errno.ENOTSUP, "")), raising=False)
        writing.copy_attributes(original, copy.fileno())
        assert Path("copy").stat().st_mode == original.stat().st_mode
        if sys.platform == "linux":
            monkeypatch.setattr(os, "listxattr", Mock(side_effect=OSError(errno.EIO, "")))
            with pytest.raises(OSError, match=f"Errno {errno.EIO}"):
                writing.copy_attributes(original, copy.fileno())


@pytest.mark.parametrize(("wanted", "made"), [(0o600, 0o644), (0o644, 0o600)], ids=["wider", "narrower"])
def test_a_file_system_that_ignores_a_new_mode_is_found_out(monkeypatch, wanted, made):
    for name, mode in (("original", wanted), ("copy", made)):
        Path(name).touch()
        Path(name).chmod(mode)
    monkeypatch.setattr(os, "fchmod", lambda *_: None)
    with Path("copy").open("wb") as copy, pytest.raises(OSError, match="does not keep them"):
        writing.copy_attributes(Path("original"), copy.fileno())
