"""A config from options alone, for `bocli run -p x=0:1 --minimize y -- COMMAND`."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from bocli.cli.options import read_pairs
from bocli.config import build_config
from bocli.config.document import Document
from bocli.errors import BocliError
from bocli.values import NUMBER, to_value


def quick_config(params: list[str], objective: dict[str, Any]) -> Path:
    """Saves it under a name made from its content, so that the same line resumes and another starts afresh."""
    data = {
        "space": {name: _parameter(name, text) for name, text in read_pairs(params).items()},
        "objective": {key: value for key, value in objective.items() if value},
    }
    build_config(Document(data))
    if not objective["command"]:
        raise BocliError("There is no command to run. Give it after `--`.")
    text = "".join(
        f"{section}:\n" + "".join(f"  {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
        for section, keys in data.items()
    )
    path = Path(f"bocli-{hashlib.sha256(text.encode()).hexdigest()[:6]}.yaml")
    if not path.exists():
        path.write_text(text, encoding="utf-8")
    return path


def _parameter(name: str, text: str) -> dict[str, Any]:
    if "," in text:
        return {"choices": [to_value(choice.strip()) for choice in text.split(",")]}
    if not re.fullmatch(rf"{NUMBER}:{NUMBER}(:(int|log|{NUMBER}))*", text):
        raise BocliError(
            f"Cannot read -p {name}={text}. Write LOW:HIGH, then perhaps :int, :log or :STEP; "
            "or choices, such as a,b,c."
        )
    low, high, *options = text.split(":")
    keys: dict[str, Any] = {"low": to_value(low), "high": to_value(high)}
    for option in options:
        keys |= {"type": "int"} if option == "int" else {"log": True} if option == "log" else {"step": to_value(option)}
    return keys
