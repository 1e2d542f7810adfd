"""Choose which words are read: the first and last of each field, once word salad is passed over.

Salad is padding that would dilute a spam, or push it out of the words that are read. A third of
prose is glue, by which we mean punctuation and words of a letter or two. Words that are made up
or drawn from a dictionary have hardly any.
"""

import numpy as np

from spamnb.arrays import Indices

SALAD_WORDS, SALAD_GLUE = 40, 3  # salad is more than so many words with less than so much glue
KEPT_AT_EACH_END = 10  # they may belong to the prose beside it


def without_salad(text: bytes, starts: Indices, ends: Indices, prose: Indices) -> Indices:
    """The numbers of the words to keep. A row of `prose` is a text's first word and its end."""
    # Words of other scripts are long in bytes, and their punctuation is no word, so they are glue.
    is_glue = (ends - starts <= 2) | (np.frombuffer(text, np.uint8).take(starts) > 127)
    is_glue = np.append(is_glue, True)
    is_glue[prose] = True
    glue = np.flatnonzero(is_glue)
    # From each piece of glue to the third after it is a stretch. A long one is salad.
    reach = np.append(glue, [len(starts)] * SALAD_GLUE)[SALAD_GLUE:]
    sparse = np.flatnonzero(reach - glue > SALAD_WORDS)
    firsts = glue[sparse]
    text_ends = np.append(0, prose[:, 1])[prose[:, 0].searchsorted(firsts, "right")]
    stretches = np.column_stack([firsts, np.minimum(reach[sparse], text_ends)])
    is_kept = np.ones(len(starts), bool)
    for first, end in stretches[stretches[:, 1] - firsts > SALAD_WORDS].tolist():
        is_kept[first + KEPT_AT_EACH_END : end - KEPT_AT_EACH_END] = False
    return np.flatnonzero(is_kept)


def words_to_read(bounds: Indices, heads: Indices, tails: Indices) -> tuple[Indices, Indices]:
    """The numbers of the words in each field's head and tail, and the field that each is in.

    With bounds [[0, 2], [2, 9]], heads [3, 2] and tails [0, 1], the words are [0, 1, 2, 3, 8]
    and their fields [0, 0, 1, 1, 1].
    """
    firsts, lasts = bounds.T
    heads = np.minimum(lasts - firsts, heads)
    tails = np.minimum(lasts - firsts - heads, tails)
    starts = np.column_stack([firsts, lasts - tails]).ravel()
    sizes = np.column_stack([heads, tails]).ravel()
    # Each stretch counts up from its start: a running number, less where the stretch begins in it.
    read = np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    read += np.arange(len(read))
    return read, np.repeat(np.arange(len(firsts)), heads + tails)
