"""Spell tokens out again for `explain`, from the offsets that the tokenizer kept."""

import unicodedata
from typing import NamedTuple

import numpy as np

from spamnb.arrays import BODY, Floats, Hashes, Indices
from spamnb.text.fields import BODY_TEXT
from spamnb.text.hashing import MAX_WORD_BYTES
from spamnb.text.tokens import STEM_BYTES, Words


class Spelling(NamedTuple):
    token: str  # marked with its field, unless that is the body
    field: str


def spellings_of(words: Words, wanted: Hashes) -> dict[int, Spelling]:
    found: dict[int, Spelling] = {}
    wanted = np.sort(wanted)
    for kind, (hashes, at) in words.kinds.items() if len(wanted) else ():
        chosen = np.flatnonzero(wanted.take(wanted.searchsorted(hashes), mode="clip") == hashes)
        distinct, first = np.unique(hashes[chosen], return_index=True)
        places = np.arange(len(words.starts))[at][chosen[first]]
        fields = words.field_names(places)
        texts = spelled(words, kind, places)
        names = [
            text if f == BODY_TEXT.name else f"{f}:{text}"
            for f, text in zip(fields, texts, strict=True)
        ]
        found.update(zip(distinct.tolist(), map(Spelling, names, fields), strict=True))
    return found


def spelled(words: Words, kind: str, places: Indices) -> list[str]:
    """The tokens of one kind that start at these words."""
    starts, ends = words.starts[places], words.ends[places]
    if kind == "number":
        return [f"({length}-digit number)" for length in (ends - starts).tolist()]
    # No more than was hashed: the rest may be another mail's, in a word that gave the same token.
    ends = np.minimum(ends, starts + (STEM_BYTES if kind == "stem" else MAX_WORD_BYTES))
    data = b"\n".join(map(words.text.__getitem__, map(slice, starts.tolist(), ends.tolist())))
    texts = unicodedata.normalize("NFKC", data.decode(errors="ignore")).split("\n")[: len(places)]
    is_cut = (ends - starts == MAX_WORD_BYTES) | (kind == "stem")
    for at in np.flatnonzero(is_cut).tolist():
        texts[at] += "…"
    if kind == "pair":
        return list(map(" ".join, zip(texts, spelled(words, "word", places + 1), strict=True)))
    return texts


def passages_of(
    words: Words, mail: int, known: Hashes, shares: Floats
) -> list[list[tuple[str, float]]]:
    """Each text of one mail, word by word, with the shares of the tokens that the word is in."""
    totals = np.zeros(len(words.starts))
    for kind, (hashes, at) in words.kinds.items() if len(known) else ():
        rows = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        share = np.where(known[rows] == hashes, shares[rows], 0)
        totals[at] += share / 2 if kind == "pair" else share
        if kind == "pair":
            totals[1:][at] += share / 2
    own = np.flatnonzero((words.owners == mail) & (words.groups == BODY))
    passages: dict[int, list[tuple[str, float]]] = {}
    for word, text in zip(own.tolist(), spelled(words, "word", own), strict=True):
        passage = passages.setdefault(words.field_of[word], [])
        gap = words.text[words.ends[word - 1] : words.starts[word]] if passage else b""
        space = " … " if gap.strip(b"> \t\n") and not words.plain else " " if gap else ""
        passage.append((space + text, float(totals[word])))
    return list(passages.values())
