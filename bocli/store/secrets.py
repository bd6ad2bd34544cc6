"""Keeps passwords and tokens out of the files that people share: histories, reports and saved configs."""

import os
import re
from collections.abc import Callable

HIDDEN = "***"
SHORTEST = 3
WHOLE = 6  # From so many characters on, it is a secret also as part of a word.
TELLING = 8  # So many characters of a secret are no coincidence.

_WORDS = r"TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|API[-_]?KEY|CREDENTIALS?"
_PARTS = r"(?:(?<![^_])|PRIVATE|ACCESS|LICEN[CS]E|SSH|APP|DB|PG)(?:KEY|PASS|AUTH|PAT|DSN|WEBHOOK|COOKIE)"
NAME = rf"(?i)(?:{_WORDS}|{_PARTS}|_PWD?|(?:DB|DATABASE)_UR[LI])(?P<plural>S)?(?![A-Z])"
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
    found = [(name, value.strip()) for name, value in os.environ.items() if _is_secret(name, value.strip())]
    return sorted(found, key=lambda secret: -len(secret[1]))


def _is_secret(name: str, value: str) -> bool:
    if len(value) < SHORTEST or value.lower() in ("true", "false", "none", "yes", "off") or name.startswith("BOCLI_"):
        return False
    named = re.search(NAME, name)
    is_count = named and value.isdigit() and (named["plural"] or len(value) == SHORTEST)  # MAX_TOKENS=1024
    return bool((named and not is_count and not re.fullmatch(POINTER, name)) or re.match(VALUE, value))


def _others(text: str) -> list[tuple[str, str]]:
    """The variables in a text that may be secrets, whatever their names."""
    found = [(name, value) for name, value in os.environ.items() if len(value) >= TELLING and value in text]
    return [(name, value) for name, value in found if not os.path.isabs(value)]


def _replaced(text: str, value: str, stand_in: str) -> str:
    """A short value counts only as a word of its own, or as in `-pVALUE`. In a command, its quotes may be escaped."""
    pattern = re.escape(value).replace("'", """(?:'"'"'|')""")
    if len(value) < WHOLE:
        pattern = rf"(?:(?<![^\W_])|(?<=\s-\w)){pattern}(?![^\W_])"
    return re.sub(pattern, lambda _: stand_in, text)
