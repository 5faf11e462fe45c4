"""What `lint --fix` did, and what it left."""

from collections.abc import Iterator

from infrawise_py.base.words import count, some
from infrawise_py.model.inventory import group
from infrawise_py.model.verdicts import Severity
from infrawise_py.queries.mending import Mending
from infrawise_py.render import outline


def account_of(mending: Mending, *, is_saved: bool) -> Iterator[str]:
    findings, still = outline.shown(mending.before), {each.id for each in mending.after.findings}
    cured = count(sum(each.id not in still for each in findings), "finding")
    if mending.texts:
        yield f"{'Fixed' if is_saved else 'This fixes'} {cured}, in {some(sorted(mending.texts))}."
    else:
        yield "No file was changed." if is_saved else "There is nothing to change."
    left = (each for each in findings if each.id in mending.left and each.id in still)
    for same in group(left, lambda each: f"{each.rule} {mending.left[each.id]}").values():
        yield f"Left {same[0].rule} on {outline.places(same, mending.before, 3)}: {mending.left[same[0].id]}."
    others = (each for each in outline.shown(mending.after) if each.id not in mending.left)
    if more := sum(bool(each.fix.changes) and each.severity is not Severity.VERIFY for each in others):
        yield f"--unsafe-fixes would try {more} more, which need your judgment."
