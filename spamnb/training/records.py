"""Messages, to what the training store keeps of them. These run in the workers."""

from collections.abc import Sequence

from spamnb.bayes.settings import Settings
from spamnb.message import Message
from spamnb.store.records import pack_mail
from spamnb.store.training import Record
from spamnb.text.identity import arrival_of
from spamnb.text.mime import Mail
from spamnb.text.reading import identified, words_of
from spamnb.text.tokens import TOKENIZER_VERSION


def records_of(batch: Sequence[Message], plain: bool) -> list[Record]:
    mails = [identified(message) for message in batch]
    tokens = packed_tokens([mail for mail, *_ in mails], plain)
    return [
        Record(
            identity, message.label or "", message.source, arrival_of(mail), *pack_mail(mail), own
        )
        for message, (mail, identity, _), own in zip(batch, mails, tokens, strict=True)
    ]


def packed_tokens(mails: list[Mail], plain: bool) -> list[bytes]:
    return words_of(mails, plain).tokens.packed(repeats=plain)


def tokenizer_of(settings: Settings) -> str:
    return f"{TOKENIZER_VERSION}{' plain' if settings.plain else ''}"
