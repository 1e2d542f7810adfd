"""How a mail set out, by its lowest Received headers.

The higher ones are left alone. The user's own programs add them, so a mail has more when it is
learned from a folder than when it is judged on its way in.
"""

import re
from functools import lru_cache

from spamnb.text.sender import MAX_STEPS_READ, addresses_in, is_private, registered_domain

MAX_READ = 200
# from GREETING (NAME [ADDRESS]): what a host called itself, and what its address is known as.
GREETING_AND_NAME = r"\s*from\s+(\S+)\s+\((?:\S+@)?([\w.-]*)"


def names_of_first_host(steps: list[str], domain: str) -> str:
    """Whether the first public host is who it says, and belongs to From's domain."""
    for step in steps[: -MAX_STEPS_READ - 1 : -1]:
        if names := names_of_host(step[:MAX_READ].partition("by ")[0], domain):
            return names
    return "none"


@lru_cache(4096)
def names_of_host(origin: str, domain: str) -> str:
    """Empty for a private one. `origin` is the part of a Received header before "by"."""
    if all(map(is_private, addresses_in(origin))):
        return ""
    if not (found := re.match(GREETING_AND_NAME, origin)):
        return "not given"
    greeting, name = map(registered_domain, found.groups())
    owner = "the sender's" if name == domain else "another's" if "." in name else "nameless"
    if greeting == name:
        return f"{owner}, true greeting"
    return f"{owner}, {'greets as the sender' if greeting == domain else 'false greeting'}"
