"""Declares the lookup in CloudTrail's event history, and redacts its events."""

import json
from datetime import UTC, datetime

from infrawise_py.providers.aws.history import TrailEvent
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.replies import Context, Page, Raw
from infrawise_py.providers.aws.live.trail_events import event_from


class Events(Page, frozen=True):
    """Holds one page of a lookup, which goes from the newest event to the oldest."""

    changes: tuple[TrailEvent, ...] = ()
    oldest: datetime | None = None  # Of all its events, whether or not they were kept.
    has_malformed: bool = False


def _redact_events(raw: Raw, context: Context) -> Raw:
    events, changes, has_malformed = raw.get("Events", []), [], False
    for event in events:
        try:
            changes.append(event_from(json.loads(event["CloudTrailEvent"]), context))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            has_malformed = True  # CloudTrail leaves out a request that is too large, for one.
    oldest = min((event["EventTime"].astimezone(UTC) for event in events if "EventTime" in event), default=None)
    return {"Changes": list(filter(None, changes)), "Oldest": oldest, "HasMalformed": has_malformed}


# Everyone in the account shares the two calls a second, so a lookup that is kept waiting is given up early.
_cloudtrail = Service("cloudtrail", 2, time_limit=10)
LOOKUP_EVENTS = _cloudtrail("LookupEvents", Events, _redact_events, root=True, since=3)
