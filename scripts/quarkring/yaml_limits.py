"""Refusing YAML whose aliases make it endless or huge, before anything walks through it."""

from pathlib import Path

import yaml

from quarkring.errors import UserError

MOST_VALUES = 1_000_000
MOST_LEVELS = 50


def compose_bounded(path: Path) -> yaml.Node | None:
    """The nodes of a file, in which an alias is still one shared node. May raise YAMLError."""
    too_deep = f"nests over {MOST_LEVELS} levels deep, or has an alias that refers to itself"
    try:
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except RecursionError:
        raise UserError(f"{path} {too_deep}; write its values out plainly.") from None
    sizes: dict[yaml.Node, int] = {}

    def expanded_size(node: yaml.Node, level: int) -> int:
        if node not in sizes:
            place = f"{path}, line {node.start_mark.line + 1}"
            if level > MOST_LEVELS:
                raise UserError(f"{place} {too_deep}; write its values out plainly.")
            sizes[node] = 1 + sum(expanded_size(child, level + 1) for child in children(node))
            if sizes[node] > MOST_VALUES:
                raise UserError(
                    f"{place} expands to over {MOST_VALUES:,} values; use fewer aliases."
                )
        return sizes[node]

    if root:
        expanded_size(root, 0)
    return root


def children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []
