"""Works out what wraps a payload on its way to a function."""

from infrawise_py.model.facts import Many, read
from infrawise_py.model.graph import Edge
from infrawise_py.model.inventory import remembered
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import edges_into, whole_graph
from infrawise_py.providers.aws.resources import PushTrigger, Queue


def senders_to(inventory: AwsInventory, arn: str) -> Many[Edge]:
    """Returns the edges into a queue or a topic: those of settings, and of functions whose environment names it."""
    edges = edges_into(inventory, whole_graph(inventory), arn)
    return edges.doubting(inventory.all_tasks, Many([], inventory.handed(arn, "pushing")))


@remembered
def wrapping_topics(inventory: AwsInventory, queue: Queue) -> list[str]:
    """Returns the topics that send to a queue, if all that is known to send there is such a topic, not raw."""

    def sends_it_bare(edge: Edge) -> bool:
        via = inventory.resources.get(edge.via or "")
        return edge.kind != "sns" or not isinstance(via, PushTrigger) or read(via.raw)

    edges = senders_to(inventory, queue.arn)
    if edges.first(sends_it_bare):
        return []
    return list(dict.fromkeys(edge.source for edge in edges.known()))
