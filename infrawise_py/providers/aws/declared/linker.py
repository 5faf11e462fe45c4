"""Joins the resources of a stack, and keeps track of those that something unseen may use."""

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declarations, Value
from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws.declared.stack import Identity, Stack
from infrawise_py.providers.aws.triggers import UNRESOLVED


class Linker(Stack):
    def __init__(self, declarations: Declarations) -> None:
        super().__init__(declarations)
        self.handed_out: dict[str, Gap] = {}
        self._first_places: dict[str, str] = {}
        for gap, value in declarations.unexpanded:
            self.hand_out(value, gap)

    def link(self, setting: Value, place: str, service: str = UNRESOLVED) -> Identity:
        """What `identify` finds, as an end of a join. Equal texts with no name are called by the first one's place."""
        found = self.identify(setting, place, service)
        if found.doubt:
            self.hand_out(*found.doubt)
        if found.nameless is None:
            return found
        return found._replace(id=self._first_places.setdefault(found.nameless, found.id))

    def target(self, setting: Value, name: str, resource: str) -> Fact[str | None]:
        """A setting that names another resource, or none."""
        if setting.gap and marks.is_undecided(setting.data):
            self.hand_out(setting.data, setting.gap)
            return Fact.unread(setting.gap)
        named = self.link(setting, f"{resource}.{name}").id if setting.text else None
        return Fact(name, named, setting.origin, resource)

    def hand_out(self, value: object, gap: Gap) -> None:
        """Notes that something which cannot be seen may use the resources that a value mentions."""
        named = (self._by_name.get(("Lambda::Function", text)) for text in marks.texts(value))
        owners = (text.link for text in marks.texts(value) if hasattr(text, "link"))
        mentioned = marks.links([value, list(owners)])
        for id in (*(id for id, _ in mentioned), *(found.id for found in named if found is not None)):
            is_new = id not in self.handed_out
            self.handed_out.setdefault(id, gap)
            if is_new and (alias := self.get(id, "Lambda::Alias", "Lambda::Version")) is not None:
                self.handed_out.setdefault(self.link(alias.at("FunctionName"), f"{id}.FunctionName", "lambda").id, gap)
