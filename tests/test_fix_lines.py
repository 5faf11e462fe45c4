"""The exact patch for a change of text, the lines that it may show, and the comments that an edit must respect."""

# ruff: noqa: E501 (its tables hold one case a row)

from pathlib import Path

import pytest

from infrawise_py.fix.diff import FileDiff, split_lines, unified_diff
from infrawise_py.fix.disclosure import Disclosure, holds_values
from infrawise_py.fix.editors.editor import Splice
from infrawise_py.fix.writes import Uneditable
from infrawise_py.iac.syntax.hcl import hcl_tree
from infrawise_py.iac.syntax.toml import toml_tree
from infrawise_py.iac.syntax.yaml import yaml_tree
from infrawise_py.scan import fix
from tests.code import write
from tests.tables import cases
from tests.test_fix import PARAMETER, REDRIVE, changes, hcl, sam
from tests.test_fix_shared_values import only_visibility


def as_lines(words):
    return "".join(f"{word}\n" for word in words.split())


def file_diff(old, new, name="f"):
    """Each word is a line. One in capitals may not be shown, and one that ends in "?" only after a change."""
    lines = old.split()

    def may_end_a_hunk(number):
        return 0 <= number < len(lines) and not lines[number].isupper()

    def may_be_context(number):
        return may_end_a_hunk(number) and not lines[number].endswith("?")

    return FileDiff(Path(name).absolute(), as_lines(old), as_lines(new), may_be_context, may_end_a_hunk)


ZERO = "git apply --unidiff-zero"
PATCHES = {
    "three lines of context": ("a b c d x e f g h", "a b c d y e f g h", "@@ -2,7 +2,7 @@| b| c| d|-x|+y| e| f| g", None),
    "changes whose context meets": ("x a b c d e f z", "y a b c d e f w", "@@ -1,8 +1,8 @@|-x|+y| a| b| c| d| e| f|-z|+w", None),
    "changes that are further apart": ("x a b c d e f g z", "y a b c d e f g w", "@@ -1,4 +1,4 @@|-x|+y| a| b| c|@@ -6,4 +6,4 @@| e| f| g|-z|+w", None),
    "context stops at a secret": ("a S b x c T d", "a S b y c T d", "@@ -3,3 +3,3 @@| b|-x|+y| c", None),
    "a remark may end a hunk": ("a? x b? c", "a? y b? c", "@@ -2,2 +2,2 @@|-x|+y| b?", None),
    "a remark between two changes": ("x a? z", "y a? w", "@@ -1,3 +1,3 @@|-x|+y| a?|-z|+w", None),
    "no context at all": ("S x T", "S y T", "@@ -2 +2 @@|-x|+y", ZERO),
    "an addition between secrets": ("S T", "S y T", "@@ -1,0 +2 @@|+y", ZERO),
    "a removal between secrets": ("S x T", "S T", "@@ -2 +1,0 @@|-x", ZERO),
    "a first secret, which difflib would move": ("S a b", "a b S c", "@@ -0,0 +1,2 @@|+a|+b|@@ -2,2 +4 @@|-a|-b|+c", ZERO),
    "a number on a line that is no context": ("a S=1 b", "a c S=2 b", "@@ -1,3 +1,4 @@| a|+c|-S=1|+S=2| b", None),
    "two secrets that change places": ("S T", "T S", "@@ -0,0 +1 @@|+T|@@ -2 +2,0 @@|-T", ZERO),
}  # fmt: skip


@cases(("old", "new", "hunks", "command"), PATCHES)
def test_the_patch(old, new, hunks, command):
    patch = unified_diff([file_diff(old, new)], Path.cwd())
    assert (patch.text.splitlines(), patch.command) == (["--- a/f", "+++ b/f", *hunks.split("|")], command)


# The working folder, the file, whether they are in a work tree, and the patch's name for the file with its command.
NAMES = {
    "a name with a space": (".", "a b", False, "a b\t", None),
    "a file below the working folder": ("infra", "infra/a/f", True, "a/f", None),
    "a name that git would misread": ("infra", "infra/infra/f", True, "infra/infra/f", "git apply, in the folder ."),
    "a file elsewhere in the work tree": ("infra", "other/f", True, "other/f", "git apply, in the folder ."),
    "a file elsewhere, with no work tree": ("infra", "other/f", False, "f", "git apply, in the folder other"),
}


@cases(("folder", "file", "has_git", "name", "command"), NAMES)
def test_how_a_patch_names_its_file(folder, file, has_git, name, command):
    write({file: "", ".git/HEAD" if has_git else "notes": ""})
    patch = unified_diff([file_diff("x", "y", file)], Path(folder).absolute())
    assert (patch.text.split("\n")[0], patch.command) == (f"--- a/{name}", command)


def tree_of(file, text):
    return {".tf": hcl_tree, ".tfvars": hcl_tree, ".toml": toml_tree}.get(Path(file).suffix, yaml_tree)(text)


# The file, whether it is private, and its lines. " " marks context, "?" one that may only end a hunk, and "!" neither.
LINES = {
    "a template": ("t.yaml", False, " Jobs:| |   Timeout: 3|!  Note: words|?  Size: 3 # In words.|!  Wait: 3 # The password is x|?  Description: Some words"),
    "a private file": ("t.yaml", True, " Jobs:|!  Timeout: 3|!# Words.|!x-1:|   inner:|!    a: 1"),
    "a comment inside a reference": ("t.yaml", False, " Arn: !GetAtt|!  - Jobs # hunter2x9|   - Arn"),
    "names with their values": ("t.yaml", False, " list:|   - name: Wait|!    value: text|!  - name: x9y8|     value: 3|   - name: x9y8"),
    "a secure parameter": ("t.yaml", False, " a:|!  type: secureString|!  default: 3| b:|   type: int|   default: 3"),
    "a parameter that is not echoed": ("t.yaml", False, " a:|!  NoEcho: true|!  Default: 3"),
    "TOML's headers": ("t.toml", False, " [queues.consumers]| max_retries = 3|!note = 'words'"),
}  # fmt: skip


@cases(("file", "is_private", "marked"), LINES)
def test_which_lines_a_patch_may_show(file, is_private, marked):
    rows = marked.split("|")
    disclosure = Disclosure(file, tree_of(file, "".join(f"{row[1:]}\n" for row in rows)), is_private=is_private)
    for number, row in enumerate(rows):
        shown = disclosure.may_be_context(number), disclosure.may_end_a_hunk(number)
        assert shown == {" ": (True, True), "?": (False, True), "!": (False, False)}[row[0]], row


SECRET = "also holds text that may be a secret, which a patch would show"
# The text, the part that is replaced and with what, and the refusal.
EDITS = {
    "a number beside a setting": ("a: 1\nb: {Timeout: 30, Size: 1}\nc: 1\n", "30", "360", None),
    "a number beside text": ("a: 1\nb: {Timeout: 30, Note: x}\nc: 1\n", "30", "360", f"t.yaml:2 {SECRET}. Change 30 to 360 by hand, at column 14"),
    "text after a remark": ("a: 1\nb: [&x 30, x]\nc: 1\n", "30", "360", f"t.yaml:2 {SECRET}. Change 30 to 360 by hand, at column 8"),
    "a number that becomes code": ("b: {Timeout: 30, Note: x}\n", "30", "!Ref A", f"t.yaml:1 {SECRET}. Make the edit by hand"),
    "a reference that is replaced": ("a: 1\nb: !Ref Wait\nc: 1\n", "!Ref Wait", "360", None),
    "text that is replaced": ("a: 1\nb: some words\nc: 1\n", "some words", "360", f"t.yaml:2 {SECRET}. Make the edit by hand"),
}  # fmt: skip


@cases(("text", "old", "new", "refusal"), EDITS)
def test_which_edits_a_patch_can_carry(text, old, new, refusal):
    disclosure = Disclosure("t.yaml", yaml_tree(text), is_private=False)
    splices = [Splice(text.index(old), text.index(old) + len(old), new)]
    if refusal is None:
        disclosure.check(splices)
    else:
        with pytest.raises(Uneditable) as raised:
            disclosure.check(splices)
        assert str(raised.value) == refusal


FILES = {
    "Terraform": ("main.tf", "a = 1", False),
    "its variables": ("dev.tfvars", "a = 1", True),
    "an ARM template": ("t.json", '{"$schema": "", "resources": []}', False),
    "its parameters": ("p.json", '{"$schema": "", "parameters": {}}', True),
    "a manifest": ("t.yaml", "apiVersion: 1\nkind: Service", False),
    "an included function": ("f.yml", "work:\n  events: [a]", False),
    "any other file": ("f.yml", "work:\n  events: 3", True),
}


@cases(("file", "text", "expected"), FILES)
def test_which_files_hold_values(file, text, expected):
    assert holds_values(file, tree_of(file, text + "\n")) is expected


def stale(place):
    return [f"a comment or description at {place} might no longer be true"]


def visibility(line, above="", **more):
    return {"t.yaml": sam(f"{above}\n      {line}".strip(), **more)}


def receives(comment, head=""):
    redrive = f"{comment}\n      {REDRIVE}".strip().replace("Count: 5", "Count: 2")
    return {"t.yaml": sam("VisibilityTimeout: 360", head, redrive=redrive)}


LONGER = ["VisibilityTimeout: 360"]
COMMENTS = {
    "the old number in a word": (visibility("VisibilityTimeout: 3 # We chose three."), stale("t.yaml:8")),
    "the next number in a word": (visibility("VisibilityTimeout: 3 # We chose four."), ["VisibilityTimeout: 360 # We chose four."]),
    "the old number above": (visibility("VisibilityTimeout: 30", "# We chose 30."), stale("t.yaml:9")),
    "the old number above a value on its next line": (visibility("VisibilityTimeout:\n        30", "# We chose 30."), stale("t.yaml:9")),
    "another number above": (visibility("VisibilityTimeout: 30", "# We chose 31."), LONGER),
    "a time that is rewritten": (visibility("VisibilityTimeout: 60 # (a minute)"), ["VisibilityTimeout: 360 # (6 minutes)"]),
    "an hour": (visibility("VisibilityTimeout: 3600 # an hour", timeout=900), ["VisibilityTimeout: 5400 # 90 minutes"]),
    "the old time at the block's end": (visibility("VisibilityTimeout: 300\n      # It hides for 5 minutes."), stale("t.yaml:9")),
    "the old time in another block": (visibility("VisibilityTimeout: 300", more="\n\n# It hides for 5 minutes.\n"), LONGER),
    "the old time above the block": ({"t.yaml": sam().replace("  Jobs:", "  # Hides for 30 s.\n  Jobs:")}, stale("t.yaml:4")),
    "a comment where a parameter is used": (visibility("VisibilityTimeout: !Ref Wait # 30 seconds", head=PARAMETER), stale("t.yaml:12")),
    "a comment on a parameter's default": (visibility("VisibilityTimeout: !Ref Wait", head=PARAMETER.replace("30", "30 # 30 seconds")), ["Default: 360 # 360 seconds"]),
    "a parameter's description": (visibility("VisibilityTimeout: !Ref Wait", head=PARAMETER + "    Description: Usually 30\n"), stale("t.yaml:4")),
}  # fmt: skip


@cases(("files", "expected"), COMMENTS)
def test_what_a_comment_does_to_an_edit(files, expected):
    assert changes(files, only=only_visibility) == expected


RETRIES = {
    "no comment": (receives(""), None),
    "a ban in the block": (receives("# Never retry."), "t.yaml:7"),
    "a ban elsewhere": (receives("", "# Never retry."), None),
    "other words in the block": (receives("# Orders."), None),
    "a count anywhere": (receives("", "# After 2 failed attempts."), "t.yaml:1"),
}


@cases(("files", "place"), RETRIES)
def test_what_a_comment_does_to_more_retries(files, place):
    write(files)
    assert list(fix(".").left.values()) == (stale(place) if place else [])


PADDING = {
    "room to spare": ("30    # Hidden.", "360   # Hidden."),
    "just enough": ("30  # Hidden.", "360 # Hidden."),
    "no room": ("30 # Hidden.", "360 # Hidden."),
    "too little room": ("3  # Hidden.", "360 # Hidden."),
    "the same width": ("100   # Hidden.", "360   # Hidden."),
}


@cases(("old", "new"), PADDING)
def test_a_comment_in_hcl_stays_in_its_column(old, new):
    assert changes({"main.tf": hcl(old)}, only=only_visibility) == [f"visibility_timeout_seconds = {new}"]


def test_an_edit_gives_its_place_by_line_and_column():
    write({"t.yaml": sam()})
    (finding,) = only_visibility(fix(".").before).findings
    (edit,) = finding.fix.edits
    assert (edit.line, edit.end_line, edit.text) == (8, 8, "360")
    assert split_lines(sam())[7][edit.column - 1 : edit.end_column - 1] == "30"
