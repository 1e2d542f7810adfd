"""From tokens back to text, by the offsets that the tokenizer kept."""

import unicodedata
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Hashes
from spamnb.text.fields import BODY_TEXT
from spamnb.text.tokens import MAX_WORD_BYTES, STEM_BYTES, Words


class Spelling(NamedTuple):
    field: str
    text: str

    @property
    def name(self) -> str:
        return self.text if self.field == BODY_TEXT.name else f"{self.field}:{self.text}"


def spellings_of(words: Words, wanted: Hashes) -> dict[int, Spelling]:
    found = {}
    for kind, (hashes, at) in words.kinds.items():
        chosen = np.flatnonzero(np.isin(hashes, wanted))
        distinct, first = np.unique(hashes[chosen], return_index=True)
        places = np.arange(len(words.starts))[at][chosen[first]]
        for token, word in zip(distinct.tolist(), places.tolist(), strict=True):
            field = words.fields[words.field_of[word]]
            found[token] = Spelling(field.name, spell(words, kind, word))
    return found


def spell(words: Words, kind: str, word: int) -> str:
    data = words.text[words.starts[word] : words.ends[word]]
    if kind == "number":
        return f"({len(data)}-digit number)"
    if kind == "stem":
        return data[:STEM_BYTES].decode() + "…"
    text = unicodedata.normalize("NFKC", data[: 2 * MAX_WORD_BYTES].decode(errors="ignore"))
    return f"{text} {spell(words, 'word', word + 1)}" if kind == "pair" else text


def passages_of(words: Words, known: Hashes, shares: Floats) -> list[list[tuple[str, float]]]:
    """Each text of one mail, word by word, with the shares of the tokens that the word is in."""
    totals = np.zeros(len(words.starts))
    for kind, (hashes, at) in words.kinds.items() if len(known) else ():
        rows = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        own = np.where(known[rows] == hashes, shares[rows], 0)
        totals[at] += own / 2 if kind == "pair" else own
        if kind == "pair":
            totals[1:][at] += own / 2
    passages: dict[int, list[tuple[str, float]]] = {}
    for word, (field, total) in enumerate(
        zip(words.field_of.tolist(), totals.tolist(), strict=True)
    ):
        if words.fields[field].name == BODY_TEXT.name:
            gap = (
                words.text[words.ends[word - 1] : words.starts[word]] if field in passages else b""
            )
            space = " … " if gap.strip(b"> \t\n") and not words.plain else " " if gap else ""
            passages.setdefault(field, []).append((space + spell(words, "word", word), total))
    return list(passages.values())
