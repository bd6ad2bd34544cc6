"""Keeps passwords and tokens out of the files that people share: histories, reports and saved configs."""

import os
import re
from collections.abc import Callable

HIDDEN = "***"
SHORTEST = 4
TELLING = 8  # So many characters of a secret are no coincidence.

_WORDS = r"TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|API[-_]?KEY|CREDENTIALS?"
NAME = rf"(?i)(?:{_WORDS}|(?<![^_])(?:KEY|PASS|AUTH|PAT|DSN|WEBHOOK|COOKIE)|_PWD?|(?:DB|DATABASE)_UR[LI])(?![A-Z])"
POINTER = r"(?i).*_(?:FILE|PATH|DIR|SOCK)"  # Says where a secret is.
VALUE = r".*://[^/\s]*:[^/\s]+@|(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[bp]-|hf_|AKIA|eyJ)[\w.-]{16}"
VALUE += r"|(?=.*[a-z])(?=.*[A-Z])(?=(?:\D*\d){3})[A-Za-z\d+=]{20,}\Z"  # Or one that was plainly drawn at random.
# What gives away a variable of any name, as in `--key X` and `Authorization: token X`.
CUE = r"""(?i)((?:key|auth|token|secret|pass|cred|login)[\w-]*['"]?[=: ]+['"]?(?:\w+[ :])?)"""
# What a command line itself shows to be a secret, as in `--token X`, `PASSWORD=X`, `Bearer X` and `://user:X@`.
ARGUMENT = (
    rf"(?i)((?<![\w-])(?:--?(?:(?:api|auth|access|client|db|hf)[-_]?)?(?:{_WORDS})[= ]|\w*(?:{_WORDS})=|Bearer )['\"]?"
    r"""|://[^/\s:@]*:(?=[^/\s@]+@))"""
    r"(?![-{$*]|\d{1,6}\b)"  # Not an option, a placeholder, a variable or a count.
    r"""((?<=')[^']{4,}(?=')|(?<=")[^"$]{4,}(?=")|[^\s'"@;&|<>(){}$`]{4,})"""
)


def hidden(text: str, stand_in: Callable[[str | None], str] = lambda name: HIDDEN) -> str:
    """A command, or what a user typed. `stand_in` is given the name of the variable that holds the secret, if any."""
    for name, value in _secrets():
        text = _replaced(text, value, stand_in(name))
    for name, value in _others(text):
        text = re.sub(CUE + re.escape(value), lambda match: match[1] + stand_in(name), text)  # noqa: B023
    names = {value: name for name, value in os.environ.items()}
    return re.sub(ARGUMENT, lambda match: match[1] + stand_in(names.get(match[2])), text)


def hidden_in_output(text: str) -> str:
    """Text that quotes a program, and so may have cut a secret short. Here a false alarm costs nothing."""
    is_secret = [False] * len(text)
    for _, value in _secrets():
        for start in range(len(text) - TELLING + 1):
            if text[start : start + TELLING] in value:
                is_secret[start : start + TELLING] = [True] * TELLING
    text = re.sub("\0+", HIDDEN, "".join("\0" if hide else letter for letter, hide in zip(text, is_secret)))
    for _, value in _others(text):
        text = text.replace(value, HIDDEN)
    return hidden(text)


def _secrets() -> list[tuple[str, str]]:
    """Names and values, the longest first, since one may hold another."""
    found = [
        (name, value.strip())
        for name, value in os.environ.items()
        if len(value.strip()) >= SHORTEST
        and value.lower() not in ("true", "false", "none")
        and not name.startswith("BOCLI_")
        and ((re.search(NAME, name) and not re.fullmatch(POINTER, name)) or re.match(VALUE, value))
    ]
    return sorted(found, key=lambda secret: -len(secret[1]))


def _others(text: str) -> list[tuple[str, str]]:
    """The variables in a text that may be secrets, whatever their names."""
    found = [(name, value) for name, value in os.environ.items() if len(value) >= TELLING and value in text]
    return [(name, value) for name, value in found if not os.path.isabs(value)]


def _replaced(text: str, value: str, stand_in: str) -> str:
    """A short value counts only as a word of its own. In a command, a quote in the value may be escaped."""
    pattern = re.escape(value).replace("'", """(?:'"'"'|')""")
    return re.sub(pattern if len(value) >= TELLING else rf"(?<![^\W_]){pattern}(?![^\W_])", lambda _: stand_in, text)
