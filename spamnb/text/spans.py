"""Put all the text of a batch in one buffer, and say where each field lies in it.

The fields that Python cut out come first, with a space before each. Then come the headers of all
the mails, which numpy cuts into fields. Each costs time in proportion to its bytes, and no more.
For one mail with the texts "Hi" and "Buy now!", and the header "To: Ann":

    text       " hi buy now! ¶to: ann¶:"    ¶ is a line feed
    classes    "01101110111!00110011100"    a word is a run of one class, other than 0
    begins     [1, 4, 16]                   a header's value begins at its colon
    ends       [4, 13, 21]
    rows       [0, 1, 2]                    of `kinds`: subject, body, and the field "to"
    owners     [0, 0, 0]
"""

import string

import numpy as np

from spamnb.arrays import Indices
from spamnb.text.fields import MAX_HEADER_READ, Fields, header_field
from spamnb.text.hashing import PADDING, hash_words

LETTERS = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
# Not ">": mbox files add it before "From ", and that must not change a message.
PUNCTUATION = string.punctuation.replace(">", "").encode()
# A word is a run of bytes of one class. Class 0 is the space between words.
# In prose each mark of punctuation is a class of its own, and so a word.
TERSE_CLASSES = bytes(byte in LETTERS for byte in range(256))
PROSE_CLASSES = bytes(byte if byte in PUNCTUATION else byte in LETTERS for byte in range(256))


class Spans:
    """Each span has a beginning and an end in `text`, a row of `kinds`, and a mail that owns it."""

    def __init__(self, fields: Fields) -> None:
        texts = list(map(str.encode, fields.texts))  # folding has removed any lone surrogate
        heads = list(map(str.encode, fields.heads))
        headers = b"".join([*heads, b"\n:", PADDING])
        self.text = b" ".join([b"", *texts, headers]).lower()
        tables = [PROSE_CLASSES if kind.is_prose else TERSE_CLASSES for kind in fields.kinds]
        classes = [b"", *map(bytes.translate, texts, tables), headers.translate(TERSE_CLASSES)]
        self.classes = np.frombuffer(b"\0".join(classes), np.uint8)
        self.kinds = list(fields.kinds)

        edges = np.cumsum(np.array([0, *map(len, texts)]) + 1)
        begins, ends, rows = self.header_values(int(edges[-1]))
        self.begins = np.concatenate([edges[:-1], begins])
        self.ends = np.concatenate([edges[1:], ends])
        self.rows = np.concatenate([np.arange(len(texts)), rows])
        own = np.array(fields.owners, np.intp)
        head_ends = np.cumsum([edges[-1], *map(len, heads)])[1:]
        self.owners = np.concatenate([own, head_ends.searchsorted(begins)]).astype(np.uint64)

    def header_values(self, offset: int) -> tuple[Indices, Indices, Indices]:
        """The begins, ends and rows of the headers, which lie in the text from `offset` on.

        Headers are half of all fields, so Python sees each distinct name once, and no value.
        """
        data = np.frombuffer(self.text, np.uint8, offset=offset)
        lines = np.flatnonzero(data == ord("\n")) + 1
        lines = lines[data[lines] > ord(" ")]  # but for folded ones; the last is the closing ":"
        names, line_ends = lines[:-1], lines[1:] - 1
        colons = np.flatnonzero(data == ord(":"))
        name_ends = np.minimum(colons[colons.searchsorted(names)], line_ends)
        hashes, _ = hash_words(self.text, names + offset, name_ends - names)
        _, firsts, rows = np.unique(hashes, return_index=True, return_inverse=True)
        rows += len(self.kinds)
        spans = zip(
            (names[firsts] + offset).tolist(), (name_ends[firsts] + offset).tolist(), strict=True
        )
        self.kinds += [
            header_field(self.text[start : min(end, start + 101)]) for start, end in spans
        ]
        return name_ends + offset, np.minimum(line_ends, name_ends + MAX_HEADER_READ) + offset, rows

    def words(self) -> tuple[Indices, Indices]:
        """Where each word of the text starts and ends."""
        edges = np.flatnonzero(self.classes[1:] != self.classes[:-1]) + 1
        opening = np.flatnonzero(self.classes.take(edges) != 0)
        return edges.take(opening), edges.take(opening + 1)
