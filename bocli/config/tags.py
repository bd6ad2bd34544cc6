"""YAML's tags, such as the one in `!!str 3.10`."""

from collections.abc import Callable
from typing import Any

import yaml

from bocli.core.values import Value, quoted, to_number

STANDARD = "tag:yaml.org,2002:"
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Each raises ValueError or KeyError for text that is not of its type.
SCALARS: dict[str, Callable[[str], Value]] = {
    "!!str": str,
    "!!int": lambda text: int(text, 0),  # Not 010, which is 8 or 10 by the version of YAML.
    "!!float": lambda text: float(to_number(text)),
    "!!bool": lambda text: TRUTHS[text.lower()],
    "!!null": lambda text: {"": None, "~": None, "null": None}[text.lower()],
}
COLLECTIONS = {"!!seq": yaml.SequenceNode, "!!map": yaml.MappingNode}


class BadTag(Exception):
    """Its message starts with the line."""


class Loader(yaml.BaseLoader):
    """A node has the tag that was written, once that is known to fit it, and otherwise none."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node: Any = super().compose_node(parent, index)
        if not isinstance(event, yaml.AliasEvent):
            node.tag = (event.tag or "").replace(STANDARD, "!!")
            if node.tag and (fault := _fault(node)):
                raise BadTag(f"{node.start_mark.line + 1}: {fault}")
        return node


def value(node: yaml.ScalarNode) -> Value:
    return SCALARS[node.tag](node.value)


def _fault(node: yaml.Node) -> str | None:
    if node.tag not in SCALARS and node.tag not in COLLECTIONS:
        return (
            f"YAML takes {quoted(node.tag)} for a tag, and bocli knows only {', '.join([*SCALARS, *COLLECTIONS])}. "
            "Remove it, or put text that starts with ! in quotes."
        )
    misfit = f"{quoted(node.value) if isinstance(node.value, str) else 'this'} does not fit the tag {node.tag}."
    if not isinstance(node, COLLECTIONS.get(node.tag, yaml.ScalarNode)):
        return f"{misfit} Remove the tag."
    if isinstance(node, yaml.ScalarNode):
        try:
            value(node)
        except (ValueError, KeyError):
            return f"{misfit} Correct the value, or remove the tag."
    return None
