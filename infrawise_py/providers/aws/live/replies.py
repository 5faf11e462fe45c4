"""What every service's replies share. A reply's struct names the fields that are kept, and the rest is dropped.

A part that can hold a secret is first reduced by the call's redaction, which returns fields to lay over the raw reply.
So a secret is lost by default, and not by remembering to remove it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct


class Reply(Struct, frozen=True, rename="pascal", omit_defaults=True, kw_only=True):
    pass


class Page(Reply, frozen=True):
    """One page of a listing. The gateway moves each service's own token into `next`."""

    next: str | None = None


class Withheld:
    """A part of a reply that must not be kept, such as a policy. A recording holds only the answers that it gave."""

    def __init__(self, content: Any = None, answers: dict[str, Any] | None = None) -> None:
        self._content, self.answers = content, answers or {}

    def ask(self, question: str, judge: Callable[[Any], Any]) -> Any:
        """None if it cannot be told."""
        if question not in self.answers and self._content is not None:
            self.answers[question] = judge(self._content)
        return self.answers.get(question)


class Pointer(Reply, frozen=True):
    arn: str | None = None
    target_arn: str | None = None
    destination: str | None = None


Raw = dict[str, Any]


class Context(NamedTuple):
    account: str
    region: str
    tag_keys: tuple[str, ...] = ()
    owner_keys: tuple[str, ...] = ()


Redaction = Callable[[Raw, Context], Raw]
