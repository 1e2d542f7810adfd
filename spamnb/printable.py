"""Words for people to read: text from mail made safe to show, and counts in a sentence."""

from collections.abc import Mapping


def printable(text: str) -> str:
    """Control characters, direction overrides and undecodable bytes become visible escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else ascii(c)[1:-1] for c in text)


def listed(counts: Mapping[str, int]) -> str:
    """As in "120 spam and 300 ham"."""
    *first, last = [f"{count:,} {name}" for name, count in counts.items()] or ["nothing"]
    return f"{', '.join(first)} and {last}" if first else last
