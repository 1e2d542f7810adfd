"""Tell a table from prose when no name does, as on a pipe. Prose must never pass."""

import io
import re
from itertools import islice

from spamnb.charsets import decode
from spamnb.message import Message
from spamnb.sources.files import HEAD_BYTES, holds_mail


def is_unnamed_table(message: Message) -> bool:
    """Whether what was read as one message is a table."""
    head = message.data[:HEAD_BYTES]
    return isinstance(head, bytes) and not holds_mail(head) and looks_like_table(head)


def looks_like_table(head: bytes) -> bool:
    # Imported late, since mail never gets here.
    import csv

    from spamnb.tables.delimited import likely_separator
    from spamnb.tables.header import SPAM_WORDS, TEXT_NAMES, find_header, is_sentence, key_of
    from spamnb.tables.json_rows import JSON_START

    text = decode(head[:20_000]).removeprefix("\ufeff")
    # An object alone, with no text in it, may be some program's message.
    if JSON_START.match(text):
        return bool(re.search(r'\A\s*\[|\[\s*\{|\}\s*\{|"text"\s*:', text))
    separator = likely_separator(io.StringIO(text, newline=""))
    try:
        cut = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows = list(islice((cells for cells in cut if any(map(str.strip, cells))), 20))
    except csv.Error:
        return False
    if len(rows) < 2:
        return False
    header, first_data = find_header(rows, ())
    names, data = [] if header is None else rows[header], rows[first_data:]
    if len(data) > 1 and min(map(len, data)) > 1:
        for end in (0, -1):
            if all(key_of(cells[end]) in SPAM_WORDS for cells in data[:-1]):
                return True
    if len(names) < 2:
        return names == ["text"] and header == 0
    # In prose, a space follows each comma, and lines differ in how many they have.
    if any(is_sentence(name) or name.endswith((".", "!", "?")) for name in names):
        return False
    is_even = bool(data) and all(len(cells) == len(names) for cells in data[:-1] or data)
    is_terse = all(re.fullmatch(r"[^\W\d](?:.*\S)?", name) for name in names[1:])
    has_text = any(key_of(name) in TEXT_NAMES for name in names)
    return (has_text and (is_even or is_terse)) or (is_even and is_terse and len(data) > 1)
