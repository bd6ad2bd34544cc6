"""Columns' titles as people write them: a name, and perhaps a unit or a word for an error bar."""

import re
import unicodedata
from collections.abc import Sequence

from bocli.core.units import is_unit, seconds_in
from bocli.core.values import composed

BRACKETED = re.compile(r"(?s)(.*?)[\s_]*(?:\(([^()]*(?:\([^()]*\)[^()]*)?)\)|\[([^\[\]]*)\])")
GAP = r"\s*[/,]\s*|\sin\s|[\s_]+|(?=[%°])"
SPREAD = r"(?:sd|se|sem|std|st(?:d|andard)?[\s._]*(?:dev(?:iation)?|err(?:or)?)\.?|uncertainty|±|\+/?-)"
SYNONYMS = {
    "%": "pct|percent",
    "wt%": r"%wt|%?\(?w/w\)?%?|weight%|mass%",
    "mol%": "%mol",
    "c": "celsius|centigrade",
    "k": "kelvin",
    "eq": "equiv(?:alent)?s?",
    "g": "grams?",
    "l": "lit(?:re|er)s?",
    "Mega": "mol/l|molar",
    "mm": "mmol/l",
}
BENCH_UNITS = r"[cfk]|eq|(?:wt|mol|vol)%|[mμ]?l|cp|psi|atm|phr|pa·?s|mpa·?s"
MAX_LENGTH = 200


def folded(title: str) -> str:
    return re.sub(r"[\s_]+", "_", composed(title.lstrip("' ")).casefold())


def split_unit(title: str, known_units: Sequence[str] = ()) -> tuple[str, str]:
    """`temp (°C)`, `temp / °C`, `temp_C` or `% yield` as a name and a unit. Outside brackets, it must be a unit."""
    if len(title) > MAX_LENGTH:
        return title, ""
    if (match := BRACKETED.fullmatch(title.replace("（", "(").replace("）", ")"))) and match[1]:
        return match[1], (match[2] or match[3] or "").strip()
    for gap in re.finditer(GAP, title):
        unit = title[gap.end() :]
        if gap.start() and (looks_like_unit(unit) or any(is_same_unit(unit, known) for known in known_units)):
            return title[: gap.start()], unit
    return (title[1:].strip(), "%") if title.startswith("%") and title[1:] else (title, "")


def spread_of(title: str) -> tuple[str, str] | None:
    """For `yield sd (%)` and the like, the name and the unit. A bare `SD` has no name."""
    match = re.search(rf"(?i)[(\[]?(?<![^\W_]){SPREAD}(?![^\W_])(?:[)\]]| of )?", title[:MAX_LENGTH])
    if not match:
        return None
    name, unit = split_unit((title[: match.start()] + title[match.end() :]).strip(" _,-"))
    if bare := re.fullmatch(r"\((.*)\)", name):
        return ("", bare[1]) if looks_like_unit(bare[1]) else (bare[1], unit)
    return name, unit


def unit_in(cell: str) -> str:
    """Of a cell in a row of units."""
    return "" if re.fullmatch(r"[-–—/\s]*", unit := re.sub(r"^[(\[](.*)[)\]]$|^(?:in |/)(.*)", r"\1\2", cell)) else unit


def looks_like_unit(text: str) -> bool:
    """Hardly a lone letter, as in `resin A` or `part x`."""
    if re.fullmatch(r"[^CFKMLghs%]", text):
        return False
    return bool(is_unit(text) or re.fullmatch(BENCH_UNITS, _plain(text)))


def is_same_unit(first: str, second: str) -> bool:
    a, b = _plain(first), _plain(second)
    return a == b or (min(a, b, key=len) == "%" and "%" in a and "%" in b)


def without_unit(cell: str, unit: str) -> str:
    """`70 °C` as 70, in a column that has that unit."""
    match = unit and not cell[-1:].isdigit() and re.fullmatch(r"(.*?\d)\s*([^\d\s.,].*)", cell[:MAX_LENGTH])
    return match[1] if match and is_same_unit(match[2], unit) else cell


def _plain(unit: str) -> str:
    """One spelling of each. Letter case counts only where it tells mega and molar from milli."""
    text = unicodedata.normalize("NFKC", unit.replace("º", "°"))
    text = re.sub(r"(?i)^(?:°|deg(?:rees?)?|o)[\s._]*(?=[cfk])|[\s._·*^]", "", text)
    if text != "m" and (seconds := seconds_in(text.lower() if text != "M" else text)):
        return f"{seconds}s"
    text = re.sub(r"^M(?!(?i:ol|l\b|g\b|mol))", "Mega", text[:1] + text[1:].lower())
    text = re.sub(r"^u(?=[a-z])", "μ", text if text.startswith("Mega") else text.lower())
    return next((name for name, others in SYNONYMS.items() if re.fullmatch(others, text)), text)
