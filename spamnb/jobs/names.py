"""`id:HEX`, the name of a learned message whose file may be gone."""

import re

from spamnb.errors import MissingError, UsageError
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.records import unpack_mail
from spamnb.text.identity import IDENTITY_BYTES
from spamnb.text.mime import Mail

SHOWN_BYTES = 8


def name_of(identity: bytes) -> str:
    return f"id:{identity[:SHOWN_BYTES].hex()}"


def identities_named(store: Store, name: str) -> list[bytes]:
    """One, or the equal rows of tables. It runs inside the caller's transaction."""
    digits = name.removeprefix("id:").lower()
    if not re.fullmatch(r"[0-9a-f]{8,32}", digits):
        raise UsageError(f"{name} is no whole id; copy it from `spamnb review --all`")
    starting = lessons.starting_with(store, bytes.fromhex(digits[: len(digits) // 2 * 2]))
    found = [identity for identity in starting if identity.hex().startswith(digits)]
    if not found:
        raise MissingError(f"{name} is not a learned message; `spamnb review --all` lists them")
    if len({identity[:IDENTITY_BYTES] for identity in found}) > 1:
        raise UsageError(f"{name} fits more than one message; give more of its digits")
    return found


def stored_mail(store: Store, name: str) -> Mail:
    with store.reading():
        identity = identities_named(store, name)[0]
        (record,) = lessons.records(
            store, [lessons.stored(store, [identity])[identity].id]
        ).values()
    return unpack_mail(record, name)
