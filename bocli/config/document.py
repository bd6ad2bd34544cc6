"""YAML as plain data, with the line of each key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from bocli.core.errors import BocliError
from bocli.core.values import to_value

MAX_BYTES = 500_000
MAX_VALUES = 100_000  # With aliases expanded.
MAX_DEPTH = 20
TEXT_KEYS = {"command", "pattern", "result_file", "history", "label", "labels", "unit", "flag", "version"}

Location = tuple[str | int, ...]


@dataclass
class Document:
    data: Any
    path: Path | None = None
    lines: dict[Location, int] = field(default_factory=dict)
    faults: list[tuple[int, str]] = field(default_factory=list)

    def fault(self, location: Location, message: str) -> None:
        known = (location[:length] for length in range(len(location), -1, -1))
        line = next((self.lines[start] for start in known if start in self.lines), 1)
        key = ".".join(part for part in location if isinstance(part, str))
        self.faults.append((line, f"{key}: {message}" if key else message))

    def raise_faults(self) -> None:
        if self.faults:
            ordered = sorted(dict.fromkeys(self.faults), key=lambda fault: fault[0])
            raise BocliError("\n".join(f"{self.path}:{n}: {text}" if self.path else text for n, text in ordered))


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise BocliError(f"{path} does not exist. Write one with `bocli init`, or name another with -c.") from None
    if len(content) > MAX_BYTES:
        raise BocliError(f"{path} is larger than {MAX_BYTES:,} bytes. Check that it is the config.")
    too_deep = BocliError(f"{path} is nested more than {MAX_DEPTH} deep. A config needs five levels at most.")
    document = Document(None, path)
    count = 0

    def convert(node: yaml.Node, location: Location) -> Any:
        nonlocal count
        count += 1
        if count > MAX_VALUES:
            raise BocliError(f"{path} expands to more than {MAX_VALUES:,} values. Use fewer aliases or choices.")
        if len(location) > MAX_DEPTH:
            raise too_deep
        document.lines.setdefault(location, node.start_mark.line + 1)
        is_text = _is_text(location)
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node, is_text)
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*location, index)) for index, item in enumerate(node.value)]
        if is_text and len(node.value) == 1 and node.value[0][1].value == "":
            return f"{{{node.value[0][0].value}}}"  # YAML takes the placeholder in `[python, {x}]` for a mapping.
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            name, line = key.value if isinstance(key, yaml.ScalarNode) else "?", key.start_mark.line + 1
            if name in mapping:
                first = document.lines[(*location, name)]
                document.faults.append((line, f"'{name}' is repeated from line {first}. Keep one of the two."))
                continue
            document.lines[(*location, name)] = line
            converted = convert(value, (*location, name))
            if name == "<<" and isinstance(converted, dict):
                merged |= converted
            else:
                mapping[name] = converted
        return merged | mapping

    try:
        root = yaml.compose(content, Loader=yaml.BaseLoader)
    except RecursionError:
        raise too_deep from None
    except yaml.MarkedYAMLError as error:
        raise BocliError(_syntax_message(path, error)) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise BocliError(f"{path} is not UTF-8 text, or holds a control character. Save it as UTF-8.") from None
    document.data = convert(root, ()) if root else {}
    return document


def _scalar(node: yaml.ScalarNode, is_text: bool) -> Any:
    if node.style:  # In quotes, or a block.
        return node.value
    if node.value in ("", "~"):
        return None
    return node.value if is_text else to_value(node.value)


def _is_text(location: Location) -> bool:
    """Whether a key takes its value as written, so that the argument `1.10` does not become 1.1."""
    match location:
        case ("space", _, key, *_) | ("objective", key, *_) | (key,):
            return key in TEXT_KEYS
    return False


def _syntax_message(path: Path, error: yaml.MarkedYAMLError) -> str:
    unclosed = "flow" in (error.context or "") or "quoted" in (error.context or "")
    mark = error.context_mark if unclosed else error.problem_mark
    if "'\\t'" in (error.problem or ""):
        fix = "Use spaces in place of tabs."
    else:
        fix = "Check the indentation and brackets, and put text that holds ': ' or starts with a bracket in quotes."
    return f"{path}:{mark.line + 1 if mark else 1}: this is not valid YAML ({error.problem}). {fix}"
