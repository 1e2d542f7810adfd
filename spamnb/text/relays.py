"""How a mail set out, by its lowest Received headers.

The higher ones make no habit. The user's own programs add them, so a mail has more when it is
learned from a folder than when it is judged on its way in.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from spamnb.text.headers import RECEIVED
from spamnb.text.mime import Mail
from spamnb.text.sender import MAX_STEPS_READ, has_public_address, protocol_of, registered_domain

MAX_READ = 200
FORM_WORDS, FORM_CHARACTERS = 12, 28
OTHER_WORD = re.compile(r"(?<![\w.-])(?!(?:from|by|with|for|via|id)\s)[\w.-]+")
BY = re.compile(r"\sby\s")
# How servers write what a host called itself, and the name that its address has.
ORIGINS = [
    re.compile(pattern)
    for pattern in (
        r"from\s+(?P<name>\S+)\s+\((?:\S+\s+)?(?i:helo)[= ](?P<greeting>\S+)",  # Exim and qmail
        r"from\s+(?P<greeting>\S+)\s+\((?:[^\s@]++@)?(?P<name>[\w.-]*)",  # Postfix and Sendmail
    )
]


def before_delivery(mail: Mail) -> Mail:
    """Without the Received headers of LMTP, by which the user's own server files a mail.

    A milter never sees one. And Dovecot's has a session's number that a whole burst of mail
    shares, which would count for whatever label the burst had.
    """

    def unless_lmtp(step: re.Match[str]) -> str:
        return "" if "LMTP" in step[1] and "LMTP" in protocol_of(step[1]) else step[0]

    return mail._replace(head=RECEIVED.sub(unless_lmtp, mail.head)) if "LMTP" in mail.head else mail


def steps_from_sender(head: str) -> Iterator[str]:
    """The start of each Received header, from the bottom up."""
    at = len(head)
    for _ in range(MAX_STEPS_READ):
        if (at := head.rfind("\nReceived:", 0, at)) < 0:
            return
        if step := RECEIVED.match(head, at, at + MAX_READ):
            yield step[1]


def form_of_first_step(head: str) -> str:
    """As in `from x (x [x]) by x with x`."""
    form = OTHER_WORD.sub("x", next(steps_from_sender(head), ""), FORM_WORDS)
    return " ".join(form.split(None, FORM_WORDS))[:FORM_CHARACTERS].rstrip()


def names_of_first_host(head: str, domain: str) -> str:
    """Whether the first public host is who it says, and belongs to From's domain."""
    for step in steps_from_sender(head):
        if names := names_of_host(BY.split(step, 1)[0].lstrip(), domain):
            return names
    return "none"


@lru_cache(4096)
def names_of_host(origin: str, domain: str) -> str:
    """Empty for a private one. `origin` is the part of a Received header before "by"."""
    if not has_public_address(origin):
        return ""
    if not (found := next(filter(None, (own.match(origin) for own in ORIGINS)), None)):
        return "not given"
    greeting, name = map(registered_domain, found.group("greeting", "name"))
    owner = "nameless" if "." not in name else "the sender's" if name == domain else "another's"
    if greeting == name and "." in name:
        return f"{owner}, true greeting"
    is_posing = greeting == domain and "." in domain
    return f"{owner}, {'greets as the sender' if is_posing else 'false greeting'}"
