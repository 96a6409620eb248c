"""GeNIe's utility nodes, and the MAU nodes that add them up with weights."""

from collections.abc import Sequence

from howsure.io.networks.elements import Document, Element


def payoff_weights(document: Document, nodes: Sequence[Element]) -> dict[str, float]:
    """What each utility counts for in the total. SMILE lists parents first, so a MAU comes after all that it adds."""
    weights: dict[str, float] = {}
    for node in reversed([own for own in nodes if own.tag in ("utility", "mau")]):
        key = node.attributes.get("id", "")
        weight = weights.setdefault(key, 1.0)
        if node.tag != "mau":
            continue
        parents = [name for listed in node.all("parents") for name in listed.text.split()]
        factors = [number for listed in node.all("weights") for number in document.numbers(listed, key)]
        above = {own.attributes.get("id") for own in nodes if own.tag in ("utility", "mau") and own.at < node.at}
        if node.all("expression") or len(factors) != len(parents) or not above.issuperset(parents):
            message = "only a weighted sum of utilities above it can be read. In GeNIe, give it one weight for each."
            raise document.source.error(node.at, message, key)
        for parent, factor in zip(parents, factors, strict=True):
            weights[parent] = weights.get(parent, 0.0) + weight * factor
    return weights
