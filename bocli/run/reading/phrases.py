"""What the words around a metric's name say: whose value it is, and whether it is a value at all.

Each function takes a match of `mentions.Name`, which runs from the name to where its value would start.
"""

import re

from bocli.core.units import is_unit
from bocli.core.values import NUMBER
from bocli.run.reading.quantity import NO_NUMBER, VALUE, Quantity

BAR = "[|│┃║]"
NEAR = 80  # Characters.
WORDS_BEFORE = re.compile(r"(?<![^\s,;|│(\[{\"'])((?:[^\W\d][\w'@-]{0,30} ){1,2}|[^\W\d]\w{0,30}:)\Z")
# Words before a name that do not make it the name of something else.
ASIDES = re.compile(
    r"trace|debug|info|notice|warn|warning|error|critical|root|_*main_*|trainer|am|pm|utc|"
    r"the|my|our|its|and|with|at|of|to|for|is|was|has|had|got|gave|gives|now|then|so|"
    r"final|last|latest|current|new|result|results|resulting|metrics?|summary|"
    r"ok|success|done|finished|completed?|converged|reached|achieved|obtained|improved|stopped|"
    r"(?:epoch|step|iter|iteration|trial|run|round)[-_ ]?[0-9/]+",
    re.IGNORECASE,
)
STEP = re.compile(r"\b(?:epoch|step|iter|iteration|batch|fold|round|gen|generation)[-_ =:\[]*[0-9]", re.IGNORECASE)
SUMMARY = re.compile(r"(?:best|lowest|highest|mean|average|avg|overall|total) ", re.IGNORECASE)
# A number that belongs to a sentence: 3 times, 3rd, 3/10, a date.
COUNT = re.compile(r"[0-9]+(?:/[0-9]|[-:][0-9]+[-:][0-9]|(?:st|nd|rd|th)\b| ([^\W\d]++)(?![=:/]| +[-+.0-9]))")
SETTING = re.compile(rf"""['"](?!{NO_NUMBER})[^\W\d]\w*['"][,)]""")
# After a number, others that have as good a claim.
CHANGE = re.compile(rf" *(?:->|=>|→) *{VALUE}")
LIST = re.compile(rf",? +[-+]?[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?(?:,? +[-+]?\.?[0-9]|\s*$)|, *{NUMBER} *\)")
COLUMN = re.compile(r"(?:[ \t]+|[,;] ?)[-+]?\.?[0-9]")


def before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - NEAR, 0) : match.start()]


def qualified(match: re.Match[str], name: str) -> str:
    """The name with the words that may be part of it, as in `val loss` and `loss (val)`."""
    text = before(match)
    found = WORDS_BEFORE.search(text)
    words = re.findall(r"\S+ ?", found[1]) if found else []
    if found and re.search(r"\w ?= $", text[: found.start()]):
        del words[0]  # The value of another key.
    for word in reversed(words):
        is_article = word.lower() == "a " and not match["sign"]
        if is_article or ASIDES.fullmatch(word[:-1]) or (is_unit(word[:-1]) and re.search(rf"\d {word}", text)):
            break
        name = word + name
    if (note := match["note"]) and not is_unit(note) and not ASIDES.fullmatch(note):
        name += match.string[match.end("key") : match.end("note") + 1]
    return name


def sums_up(last: re.Match[str], earlier: re.Match[str]) -> bool:
    """As `Best loss` does after `epoch 9 loss`. Then it is the same metric."""
    name = qualified(last, "")
    return bool(SUMMARY.fullmatch(name) and STEP.search(before(earlier)) and not STEP.search(before(last)))


def is_no_value(match: re.Match[str]) -> bool:
    """As in `plotted the loss 3 times`, or `SGDRegressor(loss='huber')`."""
    text, after = before(match), match.string[match.end() : match.end() + NEAR]
    if match["sign"]:
        return match["sign"] == "=" and text.endswith(("(", ", ", "  ")) and bool(SETTING.match(after))
    if match["bar"]:
        return not re.search(BAR, text) and not re.match(VALUE, after)
    count = COUNT.match(after)
    return text.endswith("=") or bool(count and not is_unit(count[1] or ""))


def has_rivals(match: re.Match[str], quantity: Quantity, rest: str) -> bool:
    """Whether another number on the line has as good a claim to the name. `rest` follows the quantity."""
    if match["bar"]:
        return bool(re.match(rf" *{BAR} *{VALUE}", rest))
    if CHANGE.match(rest) or (not quantity.unit and (LIST if match["sign"] else COLUMN).match(rest)):
        return True
    # Names may follow their numbers, as in Go's `12 ns/op 56 B/op` and in `0.5 real 0.3 user`.
    if match["sign"] or not re.search(r"(?<!\S)[0-9.,]*[0-9]\s+$", before(match)):
        return False
    is_reversed = re.match(r"\s*[0-9.,]+\s", match.string) and re.search(r"\s[^\W\d]+\s*$", rest)
    return bool(is_reversed or (is_unit(match["key"]) and quantity.unit))


def heads_column(name: str, line: str, below: str) -> bool:
    titles = re.split(r"[,;\t]|  ", line)
    return name in (title.strip(' "') for title in titles) and bool(re.fullmatch(rf"\s*(?:{VALUE}\S*+\s*+)++", below))
