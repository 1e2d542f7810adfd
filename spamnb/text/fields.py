"""Cut a mail into the named fields of text that count as evidence.

docs/text.md lists the tokens, and the ideas that were left out.
"""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

from spamnb.arrays import BODY, HEADERS, LINKS, MARKUP, SENDER, SUBJECT, UNSEEN
from spamnb.charsets import encode
from spamnb.message import FIELD
from spamnb.text.folding import SEAM, as_one_word, fold
from spamnb.text.habits import Habits, habits_of
from spamnb.text.headers import without_verdict
from spamnb.text.links import Links, host_and_domains, links_of
from spamnb.text.mime import Mail
from spamnb.text.pages import Page, pages_of
from spamnb.text.relays import before_delivery
from spamnb.text.sender import domain_in, is_from_borne_out

# In characters.
MAX_HEADER_READ = 400
MAX_HIDDEN_READ = 1000
EVERY_WORD = 1 << 30


class Field:
    """A kind of text, such as the subject, and how much of it is read."""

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
HIDDEN_TEXT = Field("hidden", UNSEEN, 100, pairs=False)
HABITS = [Field(name.replace("_", " "), MARKUP, 1, pairs=False) for name in Habits._fields]
NOT_READ = Field("", HEADERS, 0)

SENDER_HEADERS = ("from", "reply-to", "return-path", "sender")
UNCONFIRMED = "unconfirmed-"  # before one of those, if nothing bears it out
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

cached_as_one_word = lru_cache(256)(as_one_word)


class Fields:
    """The fields of a batch of mails, and the text of each."""

    def __init__(self, mails: Sequence[Mail], plain: bool) -> None:
        self.kinds: list[Field] = []
        self.texts: list[str] = []
        self.owners: list[int] = []  # the mail that each field is in
        self.heads: list[str] = []  # each mail's headers, to be cut into fields later
        (self.add_plain if plain else self.add_mails)(mails)

    def add(self, owner: int, kind: Field, text: str) -> None:
        self.owners.append(owner)
        self.kinds.append(kind)
        self.texts.append(text)

    def add_plain(self, mails: Sequence[Mail]) -> None:
        """The textbook's bag of words: all of the subject and the body."""
        for owner, (mail, pages) in enumerate(zip(mails, pages_of(mails), strict=True)):
            for text in (subject_of(mail), *(page.text for page in pages)):
                self.add(owner, PLAIN_TEXT, fold(text, set()))

    def add_mails(self, mails: Sequence[Mail]) -> None:
        """Each step takes all the mails, which keeps its code in the processor's caches."""
        mails = list(map(before_delivery, mails))
        disguises: list[set[str]] = [set() for _ in mails]
        pages = pages_of(mails)
        texts = list(map(folded_texts, mails, pages, disguises))
        addresses = map(addresses_in, pages)
        for owner, links in enumerate(list(map(links_of, texts, addresses))):
            self.add_texts(owner, links)
        for owner, mail in enumerate(mails):
            self.add_parts(owner, mail, pages[owner], disguises[owner])
        for owner, mail in enumerate(mails):
            if has_travelled(mail):
                self.owners += [owner] * len(HABITS)
                self.kinds += HABITS
                self.texts += habits_of(mail)
        self.heads = list(map(fold, list(map(head_of, mails)), disguises))
        for owner, own in enumerate(disguises):
            for disguise in own:
                self.add(owner, DISGUISES, cached_as_one_word(disguise))

    def add_texts(self, owner: int, links: Links) -> None:
        self.add(owner, SUBJECT_TEXT, links.texts[0])
        for text in links.texts:  # the subject counts as body too
            self.add(owner, BODY_TEXT, text)
        if links.addresses:
            self.add(owner, LINK_WORDS, links.addresses)
        if links.authorities:
            self.add(owner, LINK_HOSTS, " ".join(map(host_and_domains, links.authorities)))

    def add_parts(self, owner: int, mail: Mail, pages: list[Page], disguises: set[str]) -> None:
        for page in pages:
            if hidden := page.hidden.strip():
                disguises.add("hidden_text")
                self.add(owner, HIDDEN_TEXT, fold(hidden[:MAX_HIDDEN_READ], set()))
                break
        for part in mail.parts:
            self.add(owner, PART_TYPES, cached_as_one_word(part.media_type))
            if part.file_name:
                self.add(owner, FILE_NAMES, fold(part.file_name, disguises))


def folded_texts(mail: Mail, pages: list[Page], disguises: set[str]) -> list[str]:
    """The subject, and then the text of each page."""
    texts = [fold(subject_of(mail), disguises)]
    for page in pages:
        texts.append(fold(page.text, disguises))
    return texts


def addresses_in(pages: list[Page]) -> list[str]:
    addresses: list[str] = []
    for page in pages:
        addresses += page.links
    return addresses


def has_travelled(mail: Mail) -> bool:
    """One that has not, such as a draft or a sample, has no habits and no From to check."""
    return "return-path" in mail.named or "\nReceived:" in mail.head


def head_of(mail: Mail) -> str:
    if has_travelled(mail) and not is_from_borne_out(mail):
        return with_sender_unconfirmed(mail)
    return mail.head


def with_sender_unconfirmed(mail: Mail) -> str:
    """The headers, with a mark on From and on those that only repeat its claim."""
    domain = domain_in(mail.header("from"))
    names = [name for name in SENDER_HEADERS if domain_in(mail.header(name)) == domain]
    return re.sub(rf"\n(?=(?i:{'|'.join(names)})[ \t]*:)", f"\n{UNCONFIRMED}", mail.head)


def visible_text(mail: Mail) -> str:
    return "\n".join(page.text.replace(SEAM, "") for page in pages_of([mail])[0])


def subject_of(mail: Mail) -> str:
    return without_verdict(mail.header("subject")).strip()


@lru_cache(4096)
def header_field(raw_name: bytes) -> Field:
    name = raw_name.decode(errors="replace").rstrip()
    if name == "subject" or not FIELD.fullmatch(raw_name + b":") or IGNORED_HEADER.search(name):
        return NOT_READ
    if name in SENDER_HEADERS:
        return Field(name, SENDER, 60)
    if name.removeprefix(UNCONFIRMED) in SENDER_HEADERS:
        return Field(name, UNSEEN, 60)
    # A header opens with what tells most: a relay's name, before its date and its queue number.
    return Field(name, HEADERS, 60 if name == "authentication-results" else 14)
