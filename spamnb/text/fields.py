"""A mail, to the named fields of folded text that count as evidence.

docs/model.md says what each choice here was measured against.
"""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from spamnb.charsets import encode
from spamnb.groups import BODY, HEADERS, LINKS, MARKUP, SENDER, SUBJECT
from spamnb.text.folding import SEAM, fold
from spamnb.text.html import Page, read_html
from spamnb.text.mime import Mail

MAX_HEADER_READ = 400
MAX_HOSTS = 500
EVERY_WORD = 1 << 30


class Field(NamedTuple):
    name: str
    code: int  # tells this field's words from the same words elsewhere
    group: int
    head: int  # how many words are read from the start,
    tail: int  # and from the end
    pairs: bool
    is_prose: bool  # punctuation counts, as words of its own


def field(
    name: str, group: int, head: int, tail: int = 0, pairs: bool = True, is_prose: bool = False
) -> Field:
    return Field(name, crc32(encode(name)), group, head, tail, pairs, is_prose)


SUBJECT_TEXT = field("subject", SUBJECT, 60, is_prose=True)
BODY_TEXT = field("body", BODY, 200, 100, is_prose=True)
PLAIN_TEXT = field("body", BODY, EVERY_WORD, pairs=False)
LINK_HOSTS = field("link", LINKS, EVERY_WORD, pairs=False)
LINK_WORDS = field("url", LINKS, 100)
PART_TYPES = field("part", MARKUP, EVERY_WORD, pairs=False)
FILE_NAMES = field("attachment", MARKUP, 40)
DISGUISES = field("disguise", MARKUP, EVERY_WORD, pairs=False)

SENDER_HEADERS = {"from", "reply-to", "return-path", "sender"}
IGNORED_HEADER = re.compile(
    # Other filters' verdicts give away the label in training, and a sender can forge them.
    r"spam|junk|virus|scan|bogo|crm114|^x-(?:amavis|barracuda|proofpoint|forefront|pyzor|razor"
    r"|ms-exchange-organization|microsoft-|yahoofiltered|sieve|cmae|mimedefang|gm-|gmail-)"
    # So does what a mail client or a mail store notes.
    r"|^(?:x-)?(?:status|keywords|label|lines|folder|flags|tags|uidl?|tuid)$"
    r"|^x-(?:mozilla|imap|evolution|kmail-(?:enc|sig|mdn)|offlineimap|getmail|envelope-(?:from|to)$)"
    # How the text was packed does not change what it says.
    r"|^content-(?:length|transfer-encoding|type)|^mime-version|^x-mime-autoconverted"
    # A mailing list says who it is a dozen times. List-Id is enough.
    r"|^list-(?!id)|^errors-to|^x-beenthere|^x-mailman"
)
VERDICT_IN_SUBJECT = re.compile(
    r"^\s*(?:[\[{(*]{1,9} ?(?:possible )?(?:spam|junk)\b[^\]})*]{0,20}[\]})*]+)", re.I
)
AUTHORITY = re.compile(r"://([^\s/?#<>\\\"]{1,500})")
BARE_HOST = re.compile(r"\.(?<=[wW]{3}\.)(?<!/[wW]{3}\.)([^\s/?#<>]{1,250})")
HOST = re.compile(r"[\w.\u0300-\u036f-]*")
# Folding leaves no full-width punctuation, so it is free to hold a host or a type in one word.
AS_ONE_WORD = {ord(mark): ord(mark) + 0xFEE0 for mark in ".-/+_"}

Fields = list[tuple[Field, bytes]]


def fields_of(mail: Mail) -> Fields:
    disguises: set[str] = set()
    subject = fold(subject_of(mail), disguises)
    pages = pages_of(mail)
    texts = [subject, *[fold(page.text, disguises) for page in pages]]
    fields = [(SUBJECT_TEXT, subject), *[(BODY_TEXT, text) for text in texts]]
    for name, value in mail.headers:
        if header := header_field(name):
            text = value[:MAX_HEADER_READ]
            fields.append((header, text if text.isascii() else fold(text, disguises)))
    links = " ".join([page.links for page in pages])
    if links.strip():
        links = fold(links, set())
        fields.append((LINK_WORDS, links[:2000]))
    if hosts := hosts_in(" ".join([*texts, links])):
        fields.append((LINK_HOSTS, hosts))
    for part in mail.parts:
        fields.append((PART_TYPES, as_one_word(part.media_type)))
        if part.file_name:
            fields.append((FILE_NAMES, fold(part.file_name, disguises)))
    if any(page.hides_text for page in pages):
        disguises.add("hidden_text")
    if disguises:
        fields.append((DISGUISES, " ".join(map(as_one_word, disguises))))
    return [(kind, text.encode(errors="replace")) for kind, text in fields]


def plain_fields_of(mail: Mail) -> Fields:
    """The textbook's bag of words: all of the subject and the body."""
    texts = [subject_of(mail), *(page.text for page in pages_of(mail))]
    return [(PLAIN_TEXT, encode(fold(text, set()))) for text in texts]


def visible_text(mail: Mail) -> str:
    return "\n".join(page.text.replace(SEAM, "") for page in pages_of(mail))


def subject_of(mail: Mail) -> str:
    return VERDICT_IN_SUBJECT.sub("", mail.header("subject"))


def pages_of(mail: Mail) -> list[Page]:
    html_size = sum([len(part.text) for part in mail.parts if part.media_type == "text/html"])
    return [
        read_html(text, len(text) / html_size) if kind == "text/html" else Page(text, "", False)
        for kind, _, text in mail.parts
        if text
    ]


@lru_cache(4096)
def header_field(name: str) -> Field | None:
    if name == "subject" or len(name) > 100 or IGNORED_HEADER.search(name):
        return None
    return field(name, SENDER if name in SENDER_HEADERS else HEADERS, 60)


def hosts_in(text: str) -> str:
    found = AUTHORITY.findall(text) + [f"www.{rest}" for rest in BARE_HOST.findall(text)]
    return " ".join(map(host_and_domains, islice(dict.fromkeys(found), MAX_HOSTS)))


@lru_cache(4096)
def host_and_domains(authority: str) -> str:
    """What stands before an @ is a user's name, however much it looks like a bank's."""
    host = HOST.findall(authority.rpartition("@")[2])[0].strip(".-")
    labels = host.split(".")
    return f"{host} {'.'.join(labels[-2:])} .{labels[-1]}".translate(AS_ONE_WORD) if host else ""


@lru_cache(256)
def as_one_word(text: str) -> str:
    return text.translate(AS_ONE_WORD)
