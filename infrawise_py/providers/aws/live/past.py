"""Reads the recent past of the resource that `why` is asked about, beside the rest of a crawl."""

import asyncio
from datetime import datetime

from infrawise_py.providers.aws.history import FunctionLog, History, window_start
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.focus import resources_named
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.services.logs import read_logs
from infrawise_py.providers.aws.live.trail import TrailReader
from infrawise_py.providers.aws.reasoning.paths import MessagePath


class PastReader:
    """Reads the changes and the logs of one path. What needs no path starts as soon as this is made."""

    def __init__(self, gateway: Gateway, read_at: datetime, name: str) -> None:
        self._gateway, self._read_at, self.name = gateway, read_at, name
        self._since = window_start(read_at, gateway.options.recent_minutes)
        self._trail = TrailReader(gateway, read_at)

    async def read(self, inventory: AwsInventory) -> History | None:
        """Returns None if nothing in the inventory has the name."""
        named = resources_named(inventory, self.name)
        if not named:
            return None
        path = MessagePath(inventory, named[-1])  # A queue that is named after its function leads to that as well.
        trail, logs = await asyncio.gather(self._trail.read(inventory, path), self._read_logs(path))
        return History(scope=inventory.scope.key, resource=path.resource.arn, since=self._since, trail=trail, logs=logs)

    async def _read_logs(self, path: MessagePath) -> list[FunctionLog]:
        if not self._gateway.options.logs:
            return []
        return await read_logs(self._gateway, path.functions, self._since, self._read_at)
