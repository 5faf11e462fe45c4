"""The owners that a report knows of."""

from infrawise_py.report.types import Finding, Report

Labelled = dict[tuple[str, str], dict[str, str]]


def labelled(report: Report) -> Labelled:
    """The stored resources that have an owner or a logical id, by scope and ARN."""
    return {
        (saved.scope, item["arn"]): item
        for saved in report.inventory
        for listing in saved.listings.values()
        for item in (*listing.items, *listing.borrowed)
        if "owner" in item or "logicalId" in item
    }


def owners_of(finding: Finding, items: Labelled) -> list[str]:
    """Its own, and those of what else it concerns: a shared database is every client's business."""
    found = (items.get((finding.scope, arn), {}).get("owner") for arn in (finding.resource, *finding.related))
    return list(dict.fromkeys(filter(None, (finding.owner, *found))))
