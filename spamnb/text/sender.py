"""Who a mail says that it is from, and whether its other headers bear that out.

Anyone can write any From, and a friend's or the owner's own is strong evidence for ham. So From
counts in a mail's favour only if the envelope, the Message-ID or a DKIM signature names the same
domain. Those can be forged too, and usually are when a spam poses as its recipient: mail from the
recipient's own domain must be signed, or have been handed in by one of its users.
"""

import re
from functools import lru_cache

from spamnb.text.headers import RECEIVED
from spamnb.text.mime import Mail

SIGNER = re.compile(r"=(?<=[\s;.]d=)([\w.-]{1,250})")  # in DKIM-Signature or Authentication-Results
ADDRESS = re.compile(
    r"[\[(](?:IPv6:)?(?:::ffff:)?(\d{1,3}(?:\.\d{1,3}){3}|[\da-fA-F]{0,4}:[\da-fA-F:]+)[\])]"
)
PRIVATE_ADDRESS = re.compile(r"127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|::1$|f[cde]..:")
PROTOCOL = re.compile(r"\sby\s[^;]{0,300}?\swith\s+(\w+)")
AUTHENTICATED = ("ESMTPA", "ESMTPSA", "UTF8SMTPA", "UTF8SMTPSA")  # RFC 3848 and 6531
HOST = re.compile(r"[\w.-]*")
MAX_STEPS_READ = 20


def is_from_borne_out(mail: Mail) -> bool:
    named, head = mail.named, mail.head
    domain = domain_in(named.get("from", ""))
    if "dmarc=fail" in head:
        return False
    if domain == domain_in(named.get("to", "")):
        return is_signed_by(domain, head) or is_from_within(head)
    for name in ("return-path", "message-id", "sender"):
        if domain == domain_in(named.get(name, "")):
            return True
    return is_signed_by(domain, head)


def is_signed_by(domain: str, head: str) -> bool:
    if "dkim=" in head and "dkim=pass" not in head:
        return False
    return domain in map(registered_domain, SIGNER.findall(head))


def is_from_within(head: str) -> bool:
    """Whether the first step that came from a public address, if any did, was a user's login."""
    for step in RECEIVED.findall(head)[:MAX_STEPS_READ]:
        if has_public_address(step):
            return protocol_of(step) in AUTHENTICATED
    return True


def protocol_of(step: str) -> str:
    """Only the first that is named, since the sender can write words of what follows."""
    return found[1].upper() if (found := PROTOCOL.search(step, 0, 1000)) else ""


def has_public_address(step: str) -> bool:
    return not all(map(is_private, addresses_in(step)))


def addresses_in(step: str) -> list[str]:
    """The IP addresses in a Received header."""
    return ADDRESS.findall(step[:1000])


def is_private(address: str) -> bool:
    return bool(PRIVATE_ADDRESS.match(address))


def domain_in(value: str) -> str:
    """Of the last address, since a display name can hold one too."""
    _, at, rest = value.rpartition("@")
    return registered_domain(rest[:250]) if at else ""


@lru_cache(4096)
def registered_domain(host: str) -> str:
    """Both mail.example.com and example.com give the latter, and example.co.uk stays whole."""
    labels = HOST.findall(host.lower())[0].split(".")
    is_under_country = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if is_under_country else -2 :])
