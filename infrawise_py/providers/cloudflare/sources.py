"""Has each Worker's source read once, and only if a batch needs it."""

from pathlib import Path

from infrawise_py.base.files import real
from infrawise_py.iac.declared import Declared
from infrawise_py.iac.fence import Fence
from infrawise_py.model.facts import NOT_ASKED, Fact, Gap, Outcome, attempt
from infrawise_py.model.location import Location


class WorkerSources:
    def __init__(self, fence: Fence) -> None:
        self._fence = fence
        self._answers: dict[Path, Outcome[tuple[bool, Location]]] = {}

    def settles_each(self, script: Declared | None, id: str) -> Fact[bool]:
        main = script and script.at("main").otherwise(script.shared.at("main")).text
        if not (script and main) or "\0" in main:
            return Fact.unread(Gap("no wrangler file names the Worker's source"))
        from infrawise_py.handlers.files import files_around  # A lint with no batch to judge does not wait for these.
        from infrawise_py.providers.cloudflare.settling import settles_each

        folder = real(Path(script.site.file).parent)
        if (path := real(folder / main)) not in self._answers:
            self._answers[path] = attempt(settles_each, files_around(self._fence, folder), path)
        if (answer := self._answers[path]).value is None:
            return Fact.unread(answer.gap or NOT_ASKED)
        return Fact("calls ack or retry on a message", *answer.value, id)
