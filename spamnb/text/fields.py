"""A mail, to the named fields of folded text that count as evidence.

docs/model.md lists the tokens, and the ideas that were left out.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from zlib import crc32

from spamnb.arrays import BODY, HEADERS, LINKS, MARKUP, SENDER, SUBJECT
from spamnb.charsets import encode
from spamnb.message import FIELD
from spamnb.text.folding import SEAM, fold
from spamnb.text.headers import without_verdict
from spamnb.text.html import Page, read_html
from spamnb.text.mime import Mail

MAX_HEADER_READ = 400
MAX_LINKS_READ = 2000
MAX_HOSTS = 5000
EVERY_WORD = 1 << 30
HTML = "text/html"


class Field:
    def __init__(
        self,
        name: str,
        group: int,
        head: int,
        tail: int = 0,
        pairs: bool = True,
        is_prose: bool = False,
    ) -> None:
        """`head` and `tail` words are read from each end. In prose, punctuation counts too."""
        self.name, self.is_prose = name, is_prose
        # The name's checksum tells this field's words from the same words elsewhere.
        self.row = struct.pack("5q", crc32(encode(name)), group, head, tail, pairs)


SUBJECT_TEXT = Field("subject", SUBJECT, 60, is_prose=True)
BODY_TEXT = Field("body", BODY, 200, 100, is_prose=True)
PLAIN_TEXT = Field("body", BODY, EVERY_WORD, pairs=False)
LINK_HOSTS = Field("link", LINKS, EVERY_WORD, pairs=False)
LINK_WORDS = Field("url", LINKS, 100)
PART_TYPES = Field("part", MARKUP, EVERY_WORD, pairs=False)
FILE_NAMES = Field("attachment", MARKUP, 40)
DISGUISES = Field("disguise", MARKUP, EVERY_WORD, pairs=False)
NOT_READ = Field("", HEADERS, 0)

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
    # ARC repeats other headers, among signatures that are noise.
    r"|^arc-"
    # A mailing list says who it is a dozen times. List-Id is enough.
    r"|^list-(?!id)|^errors-to|^x-beenthere|^x-mailman"
)
AUTHORITY = re.compile(r"://([^\s/?#<>\\\"]{1,500})")
BARE_HOST = re.compile(r"\.(?<=[wW]{3}\.)(?<!/[wW]{3}\.)([^\s/?#<>]{1,250})")
HOST = re.compile(r"[\w.\u0300-\u036f-]*")
# Folding leaves no full-width punctuation, so it is free to hold a host or a type in one word.
AS_ONE_WORD = {mark: chr(ord(mark) + 0xFEE0) for mark in ".-/+_"}


class Fields:
    """The fields of a batch of mails, and the text of each."""

    def __init__(self, mails: Iterable[Mail], plain: bool) -> None:
        self.kinds: list[Field] = []
        self.texts: list[str] = []
        self.heads: list[str] = []  # each mail's headers, to be cut into fields later
        self.ends: list[int] = []  # of each mail's fields
        for mail in mails:
            (self.add_plain if plain else self.add_mail)(mail)
            self.ends.append(len(self.kinds))

    def add(self, kind: Field, text: str) -> None:
        self.kinds.append(kind)
        self.texts.append(text)

    def add_plain(self, mail: Mail) -> None:
        """The textbook's bag of words: all of the subject and the body."""
        self.heads.append("")
        for text in (subject_of(mail), *(page.text for page in pages_of(mail))):
            self.add(PLAIN_TEXT, fold(text, set()))

    def add_mail(self, mail: Mail) -> None:
        disguises: set[str] = set()
        texts, links = [fold(subject_of(mail), disguises)], ""
        self.add(SUBJECT_TEXT, texts[0])
        for page in pages_of(mail):
            texts.append(fold(page.text, disguises))
            links += page.links
            if page.hides_text:
                disguises.add("hidden_text")
        self.kinds += [BODY_TEXT] * len(texts)
        self.texts += texts
        self.heads.append(fold(mail.head, disguises))
        if links:
            links = fold(links, set())
            self.add(LINK_WORDS, links[:MAX_LINKS_READ])
        if hosts := hosts_in(" ".join([*texts, links])):
            self.add(LINK_HOSTS, hosts)
        for media_type, file_name, _ in mail.parts:
            self.add(PART_TYPES, as_one_word(media_type))
            if file_name:
                self.add(FILE_NAMES, fold(file_name, disguises))
        for disguise in disguises:
            self.add(DISGUISES, as_one_word(disguise))


def visible_text(mail: Mail) -> str:
    return "\n".join(page.text.replace(SEAM, "") for page in pages_of(mail))


def subject_of(mail: Mail) -> str:
    return without_verdict(mail.header("subject")).strip()


def pages_of(mail: Mail) -> Iterator[Page]:
    html_size = 0
    for kind, _, text in mail.parts:
        if kind == HTML and text:
            html_size = html_size or sum(len(own) for kind, _, own in mail.parts if kind == HTML)
            yield read_html(text, len(text) / html_size)
        elif text:
            yield Page(text, "", False)


@lru_cache(4096)
def header_field(raw_name: bytes) -> Field:
    name = raw_name.decode(errors="replace").rstrip()
    if name == "subject" or not FIELD.fullmatch(raw_name + b":") or IGNORED_HEADER.search(name):
        return NOT_READ
    if name in SENDER_HEADERS:
        return Field(name, SENDER, 60)
    # A header opens with what tells most: a relay's name, before its date and its queue number.
    return Field(name, HEADERS, 60 if name == "authentication-results" else 14)


def hosts_in(text: str) -> str:
    found = AUTHORITY.findall(text) + [f"www.{rest}" for rest in BARE_HOST.findall(text)]
    return " ".join(map(host_and_domains, islice(dict.fromkeys(found), MAX_HOSTS)))


@lru_cache(4096)
def host_and_domains(authority: str) -> str:
    """What stands before an @ is a user's name, however much it looks like a bank's."""
    host = authority.rpartition("@")[2]
    if "%" in host:
        from urllib.parse import unquote  # slow to import, and seldom needed

        host = unquote(host)
    host = HOST.findall(host)[0].strip(".-")
    labels = host.split(".")
    return as_one_word(f"{host} {'.'.join(labels[-2:])} .{labels[-1]}") if host else ""


def as_one_word(text: str) -> str:
    for mark, full_width in AS_ONE_WORD.items():
        text = text.replace(mark, full_width)
    return text
