"""Bring every spelling of a word to one form, and notice when it was disguised."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

SEAM = "\x01"  # stands where something invisible was: a tag, a soft hyphen, a zero-width space
REVERSAL, END_OF_REVERSAL = "\u202e", "\u202c"  # the text between shows from right to left
# Folding leaves no full-width punctuation, so it is free to hold a host or a type in one word.
AS_ONE_WORD = {mark: chr(ord(mark) + 0xFEE0) for mark in ".-/+_"}

REVERSED = rf"{REVERSAL}([^{END_OF_REVERSAL}\n\f]*)"
RIGHT_TO_LEFT = "[\u0590-\u08ff]"  # scripts that are written that way
SEAM_IN_WORD = re.compile(rf"{SEAM}(?<=[A-Za-z]{SEAM}){SEAM}*[A-Za-z]")
# Thai and Lao, Myanmar, Khmer, kana and Han. Each character is a word, so pairs are bigrams.
UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x30FF),
    (0x3400, 0x9FFF),
    (0x20000, 0x323AF),
)
# Letters and marks by category, but nothing on the screen: fillers, joiners, variation selectors.
BLANKS = ((0x034F, 0x034F), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F))
SELECTORS = ((0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
# Full-width, circled, squared and mathematical letters.
STYLED = re.compile("[\uff21-\uff5a\u24b6-\u24e9\U0001f130-\U0001f149\U0001d400-\U0001d7ff]")
# Cyrillic and Greek letters that pass for Latin ones in either case.
LOOK_ALIKES = "авеіјкмнорстухѕԁԛԝһӏαβεζηικνορτυχ"
AS_LATIN = str.maketrans(LOOK_ALIKES, "abeijkmhopctyxsdqwhlabezhikvoptux")
LOOK_ALIKE = re.compile(f"[{LOOK_ALIKES}]")
GREEK_CAPITAL = r"[ΥΝΜ](?:(?=[A-Za-z])|(?<=[A-Za-z].))"  # whose small forms look like other letters
LATIN = "A-Za-z0-9\u0300-\u036f"
# A whole word of Latin letters and look-alikes, with at least one of each.
MIXED_WORD = (
    rf"(?<![^\W_])(?=[{LATIN}]{{0,40}}[{LOOK_ALIKES}])(?=[{LOOK_ALIKES}]{{0,40}}[A-Za-z])"
    rf"[{LATIN}{LOOK_ALIKES}]{{2,40}}(?![^\W_])"
)


class Characters(dict[int, str]):
    """What each decomposed character becomes, worked out on first sight."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or is_in(code, BLANKS + SELECTORS):
            result = SEAM
        elif code < 128 or category[0] == "M":
            result = character
        elif category[0] in "LN":
            result = f" {character}" if is_in(code, UNSPACED) else character
        elif category in ("Sc", "So") and character != "\ufffd":
            result = f" {character} "  # currency signs and emoji are words
        else:
            result = "'" if character in "‘’" else " "
        if len(self) < 1 << 16:
            self[code] = result
        return result


CHARACTERS = Characters()


def is_in(code: int, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= code <= last for first, last in ranges)


def fold(text: str, disguises: set[str]) -> str:
    """The text with words in their one form, but for ASCII case. Adds to `disguises`."""
    has_look_alikes = False
    if not text.isascii():
        text = text.replace("\xa0", " ")  # often all that is not ASCII
    if not text.isascii():
        if REVERSAL in text:
            text = re.sub(REVERSED, as_shown, text)
            disguises.add("reversed_text")
        if "Υ" in text or "Ν" in text or "Μ" in text:
            text, count = re.subn(GREEK_CAPITAL, lambda found: "YNM"["ΥΝΜ".index(found[0])], text)
            disguises.update(["look_alike_letters"] if count else [])
        pieces = ascii_and_other(text.encode(errors="surrogatepass"))
        runs = [short_run(run) if len(run) < 90 else folded_run(run) for run in pieces[1::2]]
        pieces[1::2], look_alikes, styled = zip(*runs, strict=True) if runs else ((), (), ())
        text, has_look_alikes = b"".join(pieces).decode(), any(look_alikes)
        if any(styled):
            disguises.add("styled_letters")
    if SEAM in text:
        if SEAM_IN_WORD.search(text):
            disguises.add("split_word")
        text = text.replace(SEAM, "")
    if has_look_alikes:
        text, count = re.subn(MIXED_WORD, lambda word: word[0].translate(AS_LATIN), text)
        if count:
            disguises.add("look_alike_letters")
    return text


def as_shown(reversal: re.Match[str]) -> str:
    return reversal[1] if re.search(RIGHT_TO_LEFT, reversal[1]) else reversal[1][::-1]


def as_one_word(text: str) -> str:
    for mark, full_width in AS_ONE_WORD.items():
        text = text.replace(mark, full_width)
    return text


def ascii_and_other(data: bytes) -> list[bytes]:
    """Runs of each by turns, from ASCII. A regular expression takes several times as long."""
    is_other = np.frombuffer(b" " + data, np.int8) < 0
    edges = (is_other[1:] != is_other[:-1]).nonzero()[0].tolist()
    return [data[start:end] for start, end in pairwise([0, *edges, len(data)])]


class Run(NamedTuple):
    folded: bytes
    has_look_alikes: bool
    is_styled: bool


def folded_run(data: bytes) -> Run:
    """Decomposed, because only then does a run's form not depend on the ASCII before it."""
    run = data.decode(errors="surrogatepass")
    # Normalising is quadratic in a row of combining marks, so long runs go in slices.
    slices = (run[at : at + 256].replace("™", " ") for at in range(0, len(run), 256))
    # One character can decompose into eighteen; real text never grows more than threefold.
    decomposed = "".join(unicodedata.normalize("NFKD", own)[: 3 * len(own) + 9] for own in slices)
    # Turkish has two letters i, whose capitals are I and İ. All four become one.
    lowered = decomposed.casefold().replace("ı", "i").replace("\u0307", "")
    folded = lowered.translate(CHARACTERS)
    if folded and is_in(ord(folded[-1]), UNSPACED):
        folded += " "
    return Run(folded.encode(), bool(LOOK_ALIKE.search(folded)), bool(STYLED.search(run)))


short_run = lru_cache(1 << 14)(folded_run)
