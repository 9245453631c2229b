"""Compare two outputs: words and whole numbers exactly, and trained figures within a tolerance."""

import re

NUMBER = re.compile(r"([-+−]?\d[\d,]*\.\d+%?|[-+−]?\d+%)")


def text_of(outputs):
    """Everything that the reader sees, as plain text."""
    texts = [
        output.get("text") or output.get("data", output).get("text/plain", "")
        for output in outputs
        if output.get("name", output.get("stream")) != "stderr"
    ]
    return " ".join(" ".join(texts).split())


def close(one, other):
    a, b = (float(text.replace("−", "-").replace(",", "").rstrip("%")) for text in (one, other))
    last_digit = 10.0 ** -len(one.rstrip("%").partition(".")[2])
    allowed = 0.02 * abs(a)
    if abs(a) <= 1:  # It may be a score, and claims turn on 0.005 of one.
        allowed = min(allowed, 0.002)
    return abs(a - b) <= max(allowed, last_digit) * (1 + 1e-9)


def difference(expected, found):
    """The first place where `found` departs from `expected`, or None."""
    before, after = NUMBER.split(expected), NUMBER.split(found)
    for place, (one, other) in enumerate(zip(before, after, strict=False)):
        if not (close(one, other) if place % 2 else one == other):
            return f"After {''.join(before[:place])[-60:]!r}: expected {one!r}, found {other!r}"
    return None if len(before) == len(after) else f"Expected {expected!r}, found {found!r}"
