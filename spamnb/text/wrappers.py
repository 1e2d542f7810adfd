"""Find the spam inside the report that SpamAssassin's `report_safe` wraps around it.

The wrapper's label goes to the mail inside. A sender who could imitate a wrapper could so relabel
a mail that the user already has, or teach text that the user never saw. So a wrapper must have
SpamAssassin's two parts, repeat the original's headers, and have been made on this side of the
network: the sender cannot leave out the Received line that the user's own server adds.
"""

import re

from spamnb.text.headers import RECEIVED, named_in, read_head
from spamnb.text.mime import PLAIN, Mail, PartReader
from spamnb.text.packing import packing_of
from spamnb.text.sections import Sections, sections_of
from spamnb.text.sender import addresses_in, is_private, protocol_of

# Compiled on first use, since few mails get this far.
MADE_BY_SPAMASSASSIN = r"\s*from localhost by \S+\s+with SpamAssassin \(version"
FROM_NO_HOST = r"(?i)\s*(?!from\b)\S"

HANDING_OVER = ("LMTP", "POP3", "IMAP", "LOCAL")  # protocols by which no sender comes in


def original_in(mail: Mail, sections: Sections) -> Sections | None:
    """The mail inside, if this is a wrapper."""
    if len(mail.parts) < 2 or "with SpamAssassin" not in mail.head or not is_made_here(mail):
        return None
    parts = PartReader(sections).outermost_parts()
    if len(parts) != 2 or packing_of(parts[0].header).media_type != PLAIN:
        return None
    if b"x-spam-type=original" not in parts[1].header:
        return None
    original = sections_of(parts[1].content)
    return original if repeats_headers(mail, named_in(read_head(original.header))) else None


def is_made_here(mail: Mail) -> bool:
    """Whether SpamAssassin's Received line has only local steps above it."""
    for step in RECEIVED.findall(mail.head)[:10]:
        if re.match(MADE_BY_SPAMASSASSIN, step):
            return True
        is_local = (addresses := addresses_in(step)) and all(map(is_private, addresses))
        is_handed_over = protocol_of(step).startswith(HANDING_OVER)
        if not (is_local or is_handed_over or re.match(FROM_NO_HOST, step[:1000])):
            break
    return False


def repeats_headers(wrapper: Mail, original: dict[str, str]) -> bool:
    """SpamAssassin copies these, and may put a tag before the subject or after the sender."""

    def both(name: str) -> tuple[str, str]:
        return "".join(wrapper.header(name).split()), "".join(original.get(name, "").split())

    return (
        str.startswith(*both("from"))
        and str.endswith(*both("subject"))
        and all(outer == inner for outer, inner in map(both, ("date", "message-id")))
    )
