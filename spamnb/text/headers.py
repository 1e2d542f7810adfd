"""Decode a block of headers, look a few up by name, and take filters' tags off a subject."""

import re

from spamnb.charsets import decode, decode_words, is_plain_ascii
from spamnb.message import FIELD_NAME

MAX_FIELD_CHARACTERS = 32 << 10
MAX_HEADER_CHARACTERS = 256 << 10

VALUE = r"[ \t]*:(.*+(?:\n[ \t].*+){0,1000})"
LOOKED_UP = re.compile(
    r"\n(?=[CcDdFfLlMmRrSsTtXx][AaEeIiOoRrUu-][^Cc])(?i:(subject|from|to|date|message-id|list-id"
    rf"|reply-to|return-path|sender|mime-version|content-type|x-mailer|x-spamnb)){VALUE}",
    re.ASCII,
)
RECEIVED = re.compile(rf"\n(?i:received){VALUE}", re.ASCII)  # apart, since a mail has so many
PART_END = re.compile(rb"\n(?![ \t]|%b)" % FIELD_NAME)
# A broken line or two amid a message's headers does not end them, as mail clients see it.
MESSAGE_END = re.compile(rb"\n(?![\w-]{1,100}+: |[ \t]|(?:[^\n]{1,1000}\n){0,2}?%b)" % FIELD_NAME)
# What a provider's filter puts in a subject: [SPAM], ***Suspected spam***, {Spam?}, SPAM-HIGH:
SUSPICION = r"(?:(?:possibl[ey]|probabl[ey]|potential|likely|suspected|suspect|maybe)[ _-])?"
VERDICT = (
    rf"[\[{{(*<]{{1,9}} ?{SUSPICION}(?:spam|junk|bulk(?= ?[\]*])|phish(?:ing)?(?=\?? ?[\]*]))\b"
    rf"(?:[^\]}})*>]{{0,20}}|\([\d./ ]{{1,12}}\))[\]}})*>]{{1,9}}:?"
    rf"|(?-i:(?i:{SUSPICION})SPAM)(?:-[a-z]{{3,6}})?:"
)
PREFIX = r"\w{1,4}(?:\[\d{1,3}\])? ?:|\[[^\]]{1,40}\]|\*{1,9}\w{1,20}\*{1,9}"  # Re:, [a list]
VERDICT_OR_PREFIX = rf"(?i)\s*(?:({VERDICT})|{PREFIX})"


def read_head(block: bytes, limit: int = MAX_HEADER_CHARACTERS) -> str:
    """The headers as text, each after a line feed, up to `limit` characters in all."""
    if is_plain_ascii(block):
        text = block.decode()
    else:
        declared = re.search(rb'(?i)charset="?((?!utf-?(?:7|16|32))[\w-]+)', block)
        text = decode(block, declared[1].decode() if declared and not is_utf8(block) else "")
    head = "\n" + text
    if len(head) > min(limit, MAX_FIELD_CHARACTERS):
        fields = re.split(r"\n(?![ \t])", head, maxsplit=limit // 2)
        head = "\n".join([field[:MAX_FIELD_CHARACTERS] for field in fields])[:limit]
    return decode_words(head) if "?" in head and "=?" in head else head  # one is quicker to find


def named_in(head: str) -> dict[str, str]:
    """The first value of each header that spamnb looks up by name, from the last header up."""
    return {name.lower(): value for name, value in reversed(LOOKED_UP.findall(head))}


def without_verdict(subject: str) -> str:
    """The subject without other filters' tags, wherever they stand among its prefixes."""
    lowered = subject[:400].lower()
    if not ("spam" in lowered or "junk" in lowered or "bulk" in lowered or "phish" in lowered):
        return subject
    kept, at = "", 0
    while at < 400 and (found := re.compile(VERDICT_OR_PREFIX).match(subject, at)):
        kept += "" if found[1] else found[0]
        at = found.end()
    return kept + subject[at:]


def is_utf8(data: bytes) -> bool:
    """Raw headers are UTF-8 (RFC 6532) whatever the body is, or else in the body's set."""
    return "\ufffd" not in data.decode(errors="replace")
