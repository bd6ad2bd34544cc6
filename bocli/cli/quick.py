"""A config from options alone, for `bocli run -p x=0:1 --minimize y -- COMMAND`."""

import hashlib
import json
import re
import shlex
from pathlib import Path
from typing import Any

from bocli.cli.options import read_pairs
from bocli.config import build_config
from bocli.config.document import Document
from bocli.core.errors import BocliError
from bocli.core.values import NUMBER, to_value
from bocli.run.command.template import command_faults
from bocli.store.secrets import hidden


def quick_config(
    params: list[str], minimize: list[str] | None, maximize: list[str] | None, command: str | list[str] | None
) -> Path:
    """Saves it under a name made from its content, so that the same line resumes and another starts afresh."""
    if not minimize and not maximize:
        raise BocliError("There is no direction. Add --minimize METRIC or --maximize METRIC.")
    if not command:
        raise BocliError("There is no command to run. Give it after `--`.")
    objective = {"minimize": minimize, "maximize": maximize, "command": command}
    data: dict[str, dict[str, Any]] = {
        "space": {name: _parameter(name, text) for name, text in read_pairs(params).items()},
        "objective": {key: value for key, value in objective.items() if value},
    }
    build_config(Document(data), command_faults)  # So that a faulty line leaves no file behind.
    data["objective"]["command"] = _without_secrets(command)
    text = ""
    for section, keys in data.items():
        text += f"{section}:\n"
        text += "".join(f"  {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
    try:
        content = text.encode()
    except UnicodeEncodeError:
        raise BocliError("An argument is not UTF-8, so it cannot be saved. Put the command in a script.") from None
    path = Path(f"bocli-{hashlib.sha256(content).hexdigest()[:6]}.yaml")
    if not path.exists():
        path.write_bytes(content)
    return path


def _without_secrets(command: str | list[str]) -> str | list[str]:
    """With the variable that holds each in its place. Only a line of shell can have those."""
    line = command if isinstance(command, str) else " ".join(w if w == "{args}" else shlex.quote(w) for w in command)
    if line == (line := hidden(line, lambda name: f"$\0{name or 'SECRET'}\0")):
        return command
    quote = ""

    def replacement(token: re.Match[str]) -> str:
        nonlocal quote
        if token[1]:
            return f"${{{token[1]}:?}}" if quote == '"' else f'{quote}"${{{token[1]}:?}}"{quote}'
        if token[0] in ("'", '"') and quote in ("", token[0]):
            quote = "" if quote else token[0]
        return token[0]

    return re.sub(r"""\$\0([^\0]*)\0|\\"|['"]""", replacement, line).replace("''\"$", '"$').replace(":?}\"''", ':?}"')


def _parameter(name: str, text: str) -> dict[str, Any]:
    if "," in text:
        choices = [choice.strip() for choice in text.split(",")]
        if not all(choices):
            raise BocliError(f"-p {name}={text} has an empty choice. Remove the extra comma.")
        return {"choices": [to_value(choice) for choice in choices]}
    if not re.fullmatch(rf"{NUMBER}:{NUMBER}(:(int|log|{NUMBER}))*", text):
        raise BocliError(
            f"Cannot read -p {name}={text}. Write LOW:HIGH, then perhaps :int, :log or :STEP; "
            "or choices, such as a,b,c."
        )
    low, high, *options = text.split(":")
    keys: dict[str, Any] = {"low": to_value(low), "high": to_value(high)}
    for option in options:
        if option == "int":
            keys["type"] = "int"
        elif option == "log":
            keys["log"] = True
        else:
            keys["step"] = to_value(option)
    return keys
