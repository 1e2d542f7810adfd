"""The habits of the programs that wrote and sent a mail, which outlast its words and addresses.

Each habit is one word, so that it is one token. A *form* keeps the punctuation of a value, and
has a letter for what stands between.
"""

import re
import string
from functools import lru_cache
from typing import NamedTuple

from spamnb.charsets import encode
from spamnb.text.mime import HTML, Mail
from spamnb.text.relays import form_of_first_step, names_of_first_host
from spamnb.text.sender import domain_in

MAX_READ = 100
AS_A_OR_9 = bytes.maketrans((string.ascii_letters + string.digits).encode(), b"a" * 52 + b"9" * 10)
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
    from_form: str
    to_form: str
    date_form: str
    sender_name: str
    first_relay_form: str
    first_host: str
    html_size: str


def habits_of(mail: Mail) -> Habits:
    get = mail.named.get
    sender = get("from", "")[:MAX_READ]
    html_size = sum([len(part.text) for part in mail.parts if part.media_type == HTML])
    return Habits(
        order_of(tuple(mail.named)),
        address_form(sender),
        address_form(get("to", "")[:MAX_READ]),
        date_form(get("date", "")[:MAX_READ].encode("ascii", "ignore").translate(AS_A_OR_9)),
        name_against_address(sender),
        in_one_word(form_of_first_step(mail.head)),
        in_one_word(names_of_first_host(mail.head, domain_in(sender))),
        size_range(html_size.bit_length()),
    )


@lru_cache(1024)
def in_one_word(text: str) -> str:
    return encode(text).decode().translate(IN_ONE_WORD)  # with no lone surrogate


@lru_cache(1024)
def order_of(last_first: tuple[str, ...]) -> str:
    names = [SHORT_NAMES[name] for name in reversed(last_first) if name in SHORT_NAMES]
    return in_one_word(" ".join(names))


@lru_cache(4096)
def address_form(addresses: str) -> str:
    """As in `"x" <x@x>`."""
    form = re.sub(r"[^\"<>@,;:()\s]+(?:\s+[^\"<>@,;:()\s]+)*", "x", addresses)
    return in_one_word(" ".join(form.split())[:12])


@lru_cache(256)
def date_form(in_as_and_9s: bytes) -> str:
    """As in `a, 9 a 9 9:9:9 +9`. Dates differ from mail to mail, but not in a's and 9's."""
    return in_one_word(re.sub(r"([a9])\1+", r"\1", in_as_and_9s.decode().strip()))


@lru_cache(4096)
def name_against_address(sender: str) -> str:
    name, _, address = sender.lower().rpartition("<")
    if not (words := re.findall(r"\w{3,}", name)):
        return "none"
    if any(word in domain_in(address) for word in words):
        return in_one_word("like the domain")
    is_alike = any(word in address for word in words)
    return in_one_word("like the address" if is_alike else "unlike the address")


@lru_cache(32)
def size_range(bits: int) -> str:
    """The sizes that have so many binary digits."""
    return in_one_word(f"{1 << bits - 1} to {(1 << bits) - 1} characters") if bits else "none"
