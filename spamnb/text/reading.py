"""The way into this package: a message's mail, its identity and its words.

Senders write every byte of a mail, so no mail may stop a run. If reading one fails in a way that
nobody foresaw, it is named on standard error and read again more crudely, and the others of its
batch are read as usual. So a batch is read together, which is quicker, and if that fails, one
mail at a time. Only a broken installation raises.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple, TypeVar

from spamnb.message import Message
from spamnb.notes import note
from spamnb.text.fields import visible_text
from spamnb.text.identity import identities_of, identity_of_text
from spamnb.text.mime import Mail, Part, PartReader, parse, parse_all, parse_crudely
from spamnb.text.pages import bare_text
from spamnb.text.sections import Sections, sections_of
from spamnb.text.tokens import Words
from spamnb.text.wrappers import original_in

MAX_WRAPPERS = 3  # a mail may have passed more than one SpamAssassin
Result = TypeVar("Result")


class Identified(NamedTuple):
    mail: Mail
    identity: bytes
    former: tuple[bytes, ...] = ()  # what a store of format 1 knows it by, if that differs


class Parsed(NamedTuple):
    mails: list[Mail]
    sections: list[Sections]


def mails_of(messages: Sequence[Message]) -> list[Mail]:
    """The mails as they are judged. A wrapper is read whole, so imitating one gains nothing."""
    parsed = attempt(None, lambda: parsed_together(messages))
    return parsed.mails if parsed else list(map(mail_of, messages))


def all_identified(messages: Sequence[Message], unwrap: bool = False) -> list[Identified]:
    """With `unwrap`, SpamAssassin's wrapper around a spam stands for that spam."""

    def together() -> list[Identified] | None:
        parsed = parsed_together(messages)
        return parsed and list(map(identify, *parsed, repeat(unwrap * MAX_WRAPPERS)))

    return attempt(None, together) or [identified(message, unwrap) for message in messages]


def parsed_together(messages: Sequence[Message]) -> Parsed | None:
    """None if there is bare text among them, which needs no parsing."""
    sections = [sections_of(own.data) for own in messages if isinstance(own.data, bytes)]
    if len(sections) < len(messages):
        return None
    return Parsed(parse_all(sections, [own.source for own in messages]), sections)


def mail_of(message: Message) -> Mail:
    data, source = message.data, message.source
    if isinstance(data, str):
        return Mail.of_text(data, source)
    mail = attempt(source, lambda: parse(sections_of(data), source))
    return mail or parse_crudely(data, source)


def identified(message: Message, unwrap: bool = False) -> Identified:
    data, source = message.data, message.source
    if isinstance(data, str):
        return Identified(Mail.of_text(data, source), identity_of_text(data))

    def read() -> Identified:
        sections = sections_of(data)
        return identify(parse(sections, source), sections, unwrap * MAX_WRAPPERS)

    if found := attempt(source, read):
        return found
    mail = parse_crudely(data, source)
    # The header is left out, since other programs add to it.
    return Identified(mail, identity_of_text(mail.header("message-id") + mail.parts[0].text))


def identify(mail: Mail, sections: Sections, wrappers: int) -> Identified:
    identity, former = identities_of(mail, sections)
    if wrappers and (original := original_in(mail, sections)):
        inner = identify(parse(original, mail.source), original, wrappers - 1)
        return inner._replace(former=(former, *inner.former))
    return Identified(mail, identity, () if former == identity else (former,))


def attached_mails(data: bytes, source: str = "") -> list[bytes]:
    """The mails that this one forwards as attachments, each as its sender wrote it."""
    return attempt(source, lambda: PartReader(sections_of(data)).attached_mails()) or []


def words_of(mails: Sequence[Mail], plain: bool) -> Words:
    """`plain` is for the textbook models: just the words of the subject and the body."""
    words = attempt(None, lambda: Words(mails, plain))
    return words or Words([readable(mail, plain) for mail in mails], plain)


def readable(mail: Mail, plain: bool) -> Mail:
    """The mail if it gives words; else its bare text, its headers alone, or nothing."""
    if attempt(mail.source, lambda: Words([mail], plain)):
        return mail
    for parts in ([Part("text/plain", "", bare_text(mail.parts))], []):
        less = mail._replace(parts=parts)
        if attempt(None, partial(Words, [less], plain)):
            return less
    return Mail.of_text("", mail.source)


def text_of(mail: Mail) -> str:
    """What a reader sees of the body."""
    return attempt(None, lambda: visible_text(mail)) or ""


def attempt(source: str | None, read: Callable[[], Result]) -> Result | None:
    """What `read` returns, or None if it fails. The failure is noted unless `source` is None."""
    try:
        return read()
    except (ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        if source is not None:
            cause = f"{type(error).__name__}: {error}"[:200]
            note(f"{source or 'a message'}: only part of it could be read ({cause})")
        return None
