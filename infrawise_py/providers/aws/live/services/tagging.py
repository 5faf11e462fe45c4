"""Tags, of which only those that the configuration names are kept."""

from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw


class Tagged(Page, frozen=True):
    tags: dict[str, dict[str, str]] = {}


def _redact_tags(raw: Raw, context: Context) -> Raw:
    def wanted(item: Raw) -> dict[str, str]:
        return {tag["Key"]: tag["Value"] for tag in item.get("Tags", []) if tag["Key"] in context.tag_keys}

    found = ((item["ResourceARN"], wanted(item)) for item in raw.get("ResourceTagMappingList", []))
    return {"Tags": {arn: kept for arn, kept in found if kept}}


_tagging = Service("resourcegroupstaggingapi", 15, ("PaginationToken", "PaginationToken"), iam="tag")
GET_TAGS = _tagging("GetResources", Tagged, _redact_tags, root=True, when="tags")


async def read_tags(gateway: Gateway) -> dict[str, dict[str, str]] | None:
    """None unless they were read whole: a resource that a broken listing lacks may still have the tag."""
    kinds = ["lambda:function", "sqs", "sns", "kinesis:stream", "rds:db", "rds:cluster", "events:rule"]
    listing = await gateway.pages(GET_TAGS, ResourceTypeFilters=kinds, ResourcesPerPage=100)
    return None if listing.gap else {arn: tags for page in listing.pages for arn, tags in page.tags.items()}
