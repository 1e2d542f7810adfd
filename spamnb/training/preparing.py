"""What a worker makes of a batch of messages, so that they can be stored."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple
from zlib import crc32

from spamnb.charsets import encode
from spamnb.message import Message
from spamnb.store.records import pack_mail
from spamnb.text.identity import arrival_of
from spamnb.text.mime import Mail
from spamnb.text.reading import Identified, all_identified
from spamnb.training.token_cache import packed_tokens

IN_BRACKETS = re.compile(r"<([^<>]*)>")


class Prepared(NamedTuple):
    """Each list is by message. Plain lists pass between processes far sooner than objects do."""

    identities: list[bytes]
    formers: dict[bytes, bytes]  # from a mail's identity in format 1, to today's
    are_forwarding: list[bool]
    data: bytes  # the first message's record and tokens, then the second's, and so on
    record_sizes: list[int]
    tokens_sizes: list[int]
    ranks: list[int]
    arrivals: list[int | None]
    senders: list[int]


def prepare_labelled(
    batch: Sequence[Message], plain: bool, known: Container[bytes]
) -> tuple[list[str], list[str], Prepared]:
    """Also the messages' sources and labels."""
    prepared = prepare(all_identified(batch, unwrap=True), plain, known)
    return [own.source for own in batch], [own.label or "" for own in batch], prepared


def prepare(found: Sequence[Identified], plain: bool, known: Container[bytes] = ()) -> Prepared:
    """Mail that is `known` gets no tokens. If they are wanted after all, the refit makes them."""
    mails = [own.mail for own in found]
    records = list(map(pack_mail, mails))
    new = iter(packed_tokens([own.mail for own in found if own.identity not in known], plain))
    tokens = [b"" if own.identity in known else next(new) for own in found]
    return Prepared(
        identities=[own.identity for own in found],
        formers={former: own.identity for own in found for former in own.former},
        are_forwarding=[mail.is_forwarding for mail in mails],
        data=b"".join([piece for pair in zip(records, tokens, strict=True) for piece in pair]),
        record_sizes=list(map(len, records)),
        tokens_sizes=list(map(len, tokens)),
        ranks=list(map(rank_of, mails, records)),
        arrivals=list(map(arrival_of, mails)),
        senders=list(map(sender_of, mails)),
    )


def rank_of(mail: Mail, record: bytes) -> int:
    """The copy with the fewest added headers ranks first. The checksum only breaks a tie."""
    return len(mail.head) << 32 | crc32(record)


def sender_of(mail: Mail) -> int:
    """A number for the mailing list that the mail came through, or else for its From address."""
    named = (mail.header("list-id") or mail.header("from"))[-300:].lower()
    return crc32(encode([named, *IN_BRACKETS.findall(named)][-1]))


def identify(batch: Sequence[Message]) -> list[tuple[str, bytes, tuple[bytes, ...]]]:
    """Each message's source, identity and former identities."""
    found = all_identified(batch, unwrap=True)
    return [(m.source, own.identity, own.former) for m, own in zip(batch, found, strict=True)]
