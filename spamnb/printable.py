"""Text from mail and from file names, made safe to show."""


def printable(text: str) -> str:
    """Control characters, direction overrides and undecodable bytes become visible escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else ascii(c)[1:-1] for c in text)
