"""The habits of the program that wrote a mail's headers, which outlast its words and addresses.

Each habit is one word, so that it is one token. A shape keeps the punctuation of a value and the
length of what stands between: "1042.ab7f@" has the shape "x4.x4@".
"""

import re
import string
from functools import lru_cache
from typing import NamedTuple

from spamnb.text.mime import Mail
from spamnb.text.sender import domain_in

MAX_READ = 100
AS_X = bytes(ord("x") if bytes([byte]).isalnum() else byte for byte in range(256))
# Full-width punctuation and the no-break space hold a word together, and are shown as usual.
IN_ONE_WORD = {ord(mark): ord(mark) + 0xFEE0 for mark in string.punctuation} | {ord(" "): 0xA0}
SHORT_NAMES = {name: name for name in ("from", "to", "date")} | {
    "subject": "subj",
    "message-id": "id",
    "reply-to": "reply",
    "mime-version": "mime",
    "content-type": "type",
    "x-mailer": "mailer",
}


class Habits(NamedTuple):
    header_order: str
    message_id_shape: str
    boundary_shape: str
    from_form: str
    to_form: str
    sender_name: str


def habits_of(mail: Mail) -> Habits:
    get = mail.named.get
    sender = get("from", "")[:MAX_READ]
    boundary = get("content-type", "").partition("boundary=")[2][:MAX_READ]
    return Habits(
        order_of(tuple(mail.named)),
        shape_of(get("message-id", "")[:MAX_READ].partition("@")[0]),
        shape_of(boundary.partition(";")[0]) if boundary else "",
        form_of(sender),
        form_of(get("to", "")[:MAX_READ]),
        name_against_address(sender),
    )


@lru_cache(1024)
def order_of(last_first: tuple[str, ...]) -> str:
    return "\xa0".join([SHORT_NAMES[name] for name in reversed(last_first) if name in SHORT_NAMES])


def shape_of(value: str) -> str:
    """Values differ from mail to mail, but are the same once they are in x's."""
    return shape_of_xs(value.encode("ascii", "ignore").translate(AS_X))


@lru_cache(4096)
def shape_of_xs(in_xs: bytes) -> str:
    bare = re.sub(r"[^!-~]", "", in_xs.decode()).strip('<"')
    return re.sub("x+", lambda run: f"x{len(run[0])}", bare).translate(IN_ONE_WORD)


@lru_cache(4096)
def form_of(addresses: str) -> str:
    """As in `"x" <x@x>`."""
    form = re.sub(r"[^\"<>@,;:()\s]+(?:\s+[^\"<>@,;:()\s]+)*", "x", addresses)
    return " ".join(form.split())[:12].translate(IN_ONE_WORD)


@lru_cache(4096)
def name_against_address(sender: str) -> str:
    name, _, address = sender.lower().rpartition("<")
    if not (words := re.findall(r"\w{3,}", name)):
        return "none"
    if any(word in domain_in(address) for word in words):
        return "like\xa0the\xa0domain"
    is_alike = any(word in address for word in words)
    return "like\xa0the\xa0address" if is_alike else "unlike\xa0the\xa0address"
