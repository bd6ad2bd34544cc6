"""YAML as plain data, with the line of each key."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from bocli.config import commas, tags
from bocli.core.errors import BocliError
from bocli.core.files import NamedFile
from bocli.core.values import quoted, to_value

MAX_BYTES = 500_000
MAX_VALUES = 100_000  # With aliases expanded.
MAX_DEPTH = 20
TEXT_KEYS = {"command", "pattern", "result_file", "history", "label", "labels", "unit", "flag", "version"}
TEXT_KEYS |= {"features", "candidates"}

Location = tuple[str | int, ...]
Entries = dict[str, tuple[yaml.Node, yaml.Node]]  # A mapping's keys and values, by name.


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

    def file(self, name: Any, location: Location) -> NamedFile | None:
        """The sheet that a key names, from the config's folder."""
        if not isinstance(name, str | Path) or not Path(name).name or re.search(r"[\0\ud800-\udfff]", str(name)):
            self.fault(location, f"{quoted(name)} is not a file name. Write one such as {location[-1]}.csv.")
            return None
        folder = self.path.parent if self.path else Path()
        return NamedFile(str(name), str(location[-1]), folder / os.path.expanduser(name))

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
    try:
        root = yaml.compose(content, Loader=tags.Loader)
    except RecursionError:
        raise _too_deep(path) from None
    except tags.BadTag as error:
        raise BocliError(f"{path}:{error}") from None
    except yaml.MarkedYAMLError as error:
        raise BocliError(_syntax_message(path, error)) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise BocliError(f"{path} is not UTF-8 text, or holds a control character. Save it as UTF-8.") from None
    document = Document(None, path)
    document.data = _Converter(document).convert(root, ()) if root else {}
    return document


class _Converter:
    """Turns nodes into data, and notes their lines and faults in the document."""

    def __init__(self, document: Document):
        self._document, self._count = document, 0

    def convert(self, node: yaml.Node, location: Location) -> Any:
        self._keep_limits(len(location))
        self._document.lines.setdefault(location, node.start_mark.line + 1)
        is_text = _is_text(location)
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, is_text)
        if isinstance(node, yaml.SequenceNode):
            for item, fault in commas.cut_items(node.value, is_command=is_text) if node.flow_style else ():
                self._fault(item, fault)
            if not is_text:
                self._check_versions(node.value)
            return [self.convert(item, (*location, index)) for index, item in enumerate(node.value)]
        if is_text and len(node.value) == 1 and node.value[0][1].value == "":
            return f"{{{node.value[0][0].value}}}"  # YAML takes the placeholder in `[python, {x}]` for a mapping.
        mapping = {}
        for name, (key, value) in self._entries(node, len(location)).items():
            self._document.lines[(*location, name)] = key.start_mark.line + 1
            mapping[name] = self.convert(value, (*location, name))
        return mapping

    def _entries(self, mapping: yaml.Node, depth: int) -> Entries:
        """With those that `<<` merges in. The mapping's own keys win, and then the earlier of its sources."""
        own: Entries = {}
        before = mapping
        for key, value in mapping.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else "?"
            if fault := commas.cut_value(before, key, value):
                self._fault(key, fault)
            elif name in own:
                fix = "Write `<<: [*first, *second]`." if name == "<<" else "Keep one of the two."
                self._fault(key, f"'{name}' is repeated from line {own[name][0].start_mark.line + 1}. {fix}")
            else:
                own[name] = key, value
            before = value
        merged: Entries = {}
        if "<<" in own:
            key, value = own.pop("<<")
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(source, yaml.MappingNode):
                    self._keep_limits(depth + 1, values=1 + len(source.value))
                    for name, entry in self._entries(source, depth + 1).items():
                        merged.setdefault(name, entry)
                else:
                    self._fault(key, "`<<` merges keys with values. Write `<<: *name` or `<<: [*first, *second]`.")
        return merged | own

    def _check_versions(self, items: list[yaml.Node]) -> None:
        """Beside 3.9 or 3.11, 3.10 is more likely a version than the number 3.1."""
        plain = {n.value: n for n in items if isinstance(n, yaml.ScalarNode) and not n.style and not n.tag}
        for text, item in plain.items():
            if re.fullmatch(r"[1-9]\d*\.10", text) and any(text[:-2] + end in plain for end in ("8", "9", "11")):
                fix = f"Put versions in quotes, or write the number as {text[:-1]}."
                self._fault(item, f"{text} would become the number {text[:-1]}. {fix}")

    def _scalar(self, node: yaml.ScalarNode, is_text: bool) -> Any:
        if node.tag:
            return tags.value(node)
        if node.style:  # In quotes, or a block.
            return node.value
        if node.value in ("", "~"):
            return None
        return node.value if is_text else to_value(node.value)

    def _fault(self, node: yaml.Node, message: str) -> None:
        self._document.faults.append((node.start_mark.line + 1, message))

    def _keep_limits(self, depth: int, values: int = 1) -> None:
        path = self._document.path
        self._count += values
        if self._count > MAX_VALUES:
            raise BocliError(f"{path} expands to more than {MAX_VALUES:,} values. Use fewer aliases or choices.")
        if depth > MAX_DEPTH:
            raise _too_deep(path)


def _too_deep(path: Path | None) -> BocliError:
    return BocliError(f"{path} is nested more than {MAX_DEPTH} deep. A config needs five levels at most.")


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
