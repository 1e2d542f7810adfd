"""The way into this package: a message, to its mail, its identity and its words."""

from collections.abc import Sequence
from typing import NamedTuple

from spamnb.charsets import encode
from spamnb.message import Message
from spamnb.text.identity import identity_of
from spamnb.text.mime import Mail, parse
from spamnb.text.tokens import Words


class Identified(NamedTuple):
    mail: Mail
    identity: bytes


def mail_of(message: Message) -> Mail:
    data = message.data
    return Mail.of_text(data) if isinstance(data, str) else parse(data)[0]


def identified(message: Message) -> Identified:
    data = message.data
    mail, body = (Mail.of_text(data), encode(data)) if isinstance(data, str) else parse(data)
    return Identified(mail, identity_of(mail, body))


def words_of(mails: Sequence[Mail], plain: bool) -> Words:
    return Words(mails, plain)
