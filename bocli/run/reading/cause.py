"""Why a program failed, which a backtrace has often pushed out of the last lines."""

import re

CAUSE = re.compile(
    r"^(?:Caused by: |Exception in thread \S+ )?[\w.$:]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)"  # Python, Java, Node
    r"|^panic: |^fatal error: |panicked at |what\(\): |Assertion .* failed|ERROR: \w+Sanitizer|^Error in |^ERROR: "
)
DIAGNOSTIC = re.compile(
    r"(?i)\b(?:error|fatal)(?:\[\w+\])?[:!] ?\S"
)  # Of a compiler, whose first error causes the rest.


def cause(text: str) -> str:
    """The line that gives it, if any does. A line that ends in a colon goes on in the next."""
    lines = [line for line in text.split("\n") if line.strip()]
    places = [place for place, line in enumerate(lines) if CAUSE.search(line[:500])][-1:]
    places = places or [place for place, line in enumerate(lines) if DIAGNOSTIC.search(line[:500])][:1]
    if not places:
        return ""
    first, *rest = (line.strip() for line in lines[places[0] : places[0] + 2])
    return " ".join([first, *rest]) if first.endswith(":") else first
