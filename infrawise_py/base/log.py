"""The log of calls, for -v. It holds names and outcomes, never a request's or a reply's body."""

import sys
from typing import Any

_logger: Any = None


def enable() -> None:
    import structlog

    global _logger
    processors: list[Any] = [
        structlog.processors.TimeStamper("%H:%M:%S"),
        structlog.processors.LogfmtRenderer(key_order=["timestamp", "event"]),
    ]
    _logger = structlog.wrap_logger(structlog.PrintLogger(sys.stderr), processors=processors)


def enabled() -> bool:
    return _logger is not None


def debug(event: str, **fields: object) -> None:
    if _logger is not None:
        _logger.debug(event, **fields)
