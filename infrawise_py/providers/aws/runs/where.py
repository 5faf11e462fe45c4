"""Which accounts and regions a run covers, checked as a user gave them."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import PathLike
from infrawise_py.report.types import Shard


@dataclass(frozen=True, kw_only=True)
class Where:
    profile: str | None = None
    regions: Sequence[str] = ()
    all_regions: bool = False
    role: str | None = None
    external_id: str | None = None
    org: bool = False
    accounts: Sequence[str] = ()
    excluded: Sequence[str] = ()
    shard: Shard | None = None
    source: PathLike | None = None  # The code that declares what is there.
    workers: int | None = None

    def in_shard(self, account: str) -> bool:
        """By the id alone, so that shards agree even if an account is added between their starts."""
        return self.shard is None or zlib.crc32(account.encode()) % self.shard.count == self.shard.index - 1


def names(given: Sequence[str]) -> list[str]:
    """Repeated or separated by commas."""
    entries = [given] if isinstance(given, str) else given
    return [name.strip() for entry in entries for name in str(entry).split(",") if name.strip()]


def account_ids(given: Sequence[str]) -> list[str]:
    ids = [name.replace("-", "") for name in names(given)]
    for account in ids:
        if not re.fullmatch(r"[0-9]{12}", account):
            raise InfrawiseError(f'"{account}" is not an account id: those have 12 digits.')
    return ids


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InfrawiseError(f'--shard takes I/N with I from 1 to N, such as 2/4, not "{text}".')
    return Shard(index=int(match[1]), count=int(match[2]))
