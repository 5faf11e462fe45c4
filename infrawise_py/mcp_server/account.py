"""Keeps the scan that the tools answer from. It is made on first use, and shared by calls that arrive together."""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from infrawise_py.api.window import minutes_in
from infrawise_py.mcp_server.answers import Provenance, provenance
from infrawise_py.providers.aws.queries.lookup import Lookup
from infrawise_py.providers.aws.queries.past import Background
from infrawise_py.providers.aws.queries.why import diagnose
from infrawise_py.providers.aws.reasoning.dead_letters import dead_letter_queues
from infrawise_py.report.diagnosis import Diagnosis
from infrawise_py.report.types import Finding, Report

Explain = Callable[..., tuple[Report, Diagnosis]]  # The API's `explained`, with the server's options.


class Scanned:
    """Holds a report with indexes, so that a look-up takes no longer in a large account."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.lookup = Lookup(report)
        self.provenance = provenance(report)
        for inventory in self.lookup.inventories:
            dead_letter_queues(inventory)  # Builds the joins now, and not during the first look-up.
        self.functions = sorted(report.functions, key=lambda function: (not function.triggers, function.name))
        self.findings_on: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in report.open_findings:
            for arn in (finding.resource, *finding.related):
                self.findings_on[finding.scope, arn].append(finding)


class Account:
    """Reads the account when a tool needs it. `explain` reads afresh for `why`, and is None for a saved report."""

    def __init__(self, read: Callable[[], Report], explain: Explain | None) -> None:
        self._read, self._explain = read, explain
        self._kept: Scanned | None = None
        self._reading: asyncio.Future[Scanned] | None = None

    async def scanned(self) -> Scanned:
        """Returns the kept scan, which it makes first if there is none."""
        return await self.refreshed() if self._kept is None else self._kept

    async def explained(self, name: str, since: str | None) -> tuple[Provenance, Diagnosis]:
        """Answers `why`. An incident may be newer than the kept scan, so that serves only as the baseline."""
        if self._explain is None:
            scanned = await self.scanned()
            background = Background(minutes=None if since is None else minutes_in(since))
            diagnosis = await asyncio.to_thread(diagnose, scanned.report, scanned.lookup, name, background)
            return scanned.provenance, diagnosis
        baseline = self._kept.report if self._kept else None
        report, diagnosis = await asyncio.to_thread(self._explain, name, since=since, baseline=baseline)
        return provenance(report), diagnosis

    async def refreshed(self) -> Scanned:
        """Scans again, or joins a scan that is running. A failure leaves the last good scan in place."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.ensure_future(asyncio.to_thread(self._scan))
        # One caller's cancellation must not end the scan that the others wait for.
        return await asyncio.shield(self._reading)

    def _scan(self) -> Scanned:
        self._kept = Scanned(self._read())
        return self._kept
