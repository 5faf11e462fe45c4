"""Paths whose weights multiply to a threshold."""

from itertools import count

from infrawise_py.model.facts import Gap, Unknown


class PathSearch:
    """A path visits no node twice."""

    MAX_LENGTH = 24
    MAX_STEPS = 200

    def __init__(self, weights: dict[tuple[str, str], int], threshold: int) -> None:
        onward: dict[str, list[str]] = {node: [] for step in weights for node in step}
        feeders: dict[str, list[str]] = {node: [] for node in onward}
        for source, target in weights:
            onward[source].append(target)
            feeders[target].append(source)
        self._weights = weights
        self._threshold = threshold
        # An upper bound on the product into each node, which keeps the search from trying hopeless branches.
        self._bound = bound = dict.fromkeys(onward, 1)
        changed = set(onward)
        while changed:
            node = changed.pop()
            for following in onward[node]:
                if (product := min(threshold, bound[node] * weights[node, following])) > bound[following]:
                    bound[following] = product
                    changed.add(following)
        self._feeders = {
            node: [before for _, before in sorted((-bound[b] * weights[b, node], b) for b in feeders[node])]
            for node in onward
        }

    def path_into(self, end: str) -> list[str] | None:
        """A path that reaches the threshold and whose last step adds to it."""
        steps = count()

        def extend(path: list[str], product: int) -> list[str] | None:
            for before in self._feeders.get(path[0], ()) if len(path) < self.MAX_LENGTH else ():
                weight = self._weights[before, path[0]]
                if product * weight * self._bound[before] < self._threshold:
                    break
                if next(steps) > self.MAX_STEPS:
                    raise Unknown(Gap("the paths that lead to it are too tangled to follow"))
                if before not in path and product * weight > 1 and (found := extend([before, *path], product * weight)):
                    return found
            return path if product >= self._threshold else None

        return extend([end], 1)
