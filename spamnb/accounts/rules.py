"""What a mail's place in an account says about it. These are pure decisions.

A mail may have several *copies* in an account, one for each file or IMAP UID. Folders lie on one
of three *sides*: ham, junk, or the folder for unsure mail. `descent.py` works out each copy's
history, which comes here as `Facts`. For each copy, the first of `RULES` that fits gives a `Word`.

Only the user's acts teach: reading, flagging and moving. A sender can make a mail arrive, with any
header, any number of times, and none of that gives the word "ham". docs/training.md prints this
table, and a test keeps the two alike.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from spamnb.message import HAM, SPAM
from spamnb.sources.roles import JUNK

UNSURE = "unsure"  # the third side
PASSED = "passed"  # spamnb's header called the mail ham or unsure
USER, SORT, UNDO = "user", "sort", "undo"


class Facts(NamedTuple):
    """What is known of one copy."""

    side: str
    put_by: str = ""  # USER, SORT or UNDO; empty if it lies where it was delivered
    came_from: str = ""  # the side that the user last took it from
    mark: str = ""  # SPAM or PASSED, if spamnb's own header is on it
    keyword: str = ""
    is_read: bool = False
    is_valued: bool = False
    is_repeat: bool = False  # a new delivery of a mail that is learned as spam, or was corrected


class Word(NamedTuple):
    label: str | None
    is_correction: bool = False


class Rule(NamedTuple):
    when: str
    word: Word
    fits: Callable[[Facts], bool]


NOTHING = Word(None)
RULES = (
    Rule("It is in the folder for unsure mail", NOTHING, lambda copy: copy.side == UNSURE),
    Rule(
        "You moved it into junk",
        Word(SPAM, is_correction=True),
        lambda copy: copy.side == JUNK and copy.came_from in (HAM, UNSURE),
    ),
    Rule(
        "You moved it from junk, or from the unsure, to a ham folder",
        Word(HAM, is_correction=True),
        lambda copy: copy.side == HAM and copy.came_from in (JUNK, UNSURE),
    ),
    Rule(
        "It is flagged or answered in a ham folder, though it was marked as spam or came again",
        Word(HAM, is_correction=True),
        lambda copy: copy.side == HAM and copy.is_valued and (copy.mark == SPAM or copy.is_repeat),
    ),
    Rule(
        "It came again, after it was learned as spam or corrected",
        NOTHING,
        lambda copy: copy.is_repeat,
    ),
    Rule(
        "Its keyword disagrees with its folder: `$Junk` among ham, or `$NotJunk` in junk",
        NOTHING,
        lambda copy: (copy.side, copy.keyword) in ((HAM, SPAM), (JUNK, HAM)),
    ),
    Rule(
        "`sort` put it in a ham folder",
        NOTHING,
        lambda copy: copy.side == HAM and copy.put_by == SORT,
    ),
    Rule(
        "It is unread in junk, and spamnb marked it as spam or moved it there",
        NOTHING,
        lambda copy: (
            copy.side == JUNK and not copy.is_read and (copy.mark == SPAM or copy.put_by == SORT)
        ),
    ),
    Rule(
        "It is in junk, though spamnb had let it pass",
        Word(SPAM, is_correction=True),
        lambda copy: copy.side == JUNK and copy.mark == PASSED and copy.put_by != SORT,
    ),
    Rule("It is in junk", Word(SPAM), lambda copy: copy.side == JUNK),
    Rule(
        "It is read, flagged or answered in a ham folder",
        Word(HAM),
        lambda copy: copy.is_read or copy.is_valued,
    ),
    Rule("It is unread in a ham folder", NOTHING, lambda _: True),
)


@cache
def word_on(copy: Facts) -> Word:
    return next(rule.word for rule in RULES if rule.fits(copy))


def strongest(words: Iterable[Word]) -> set[Word]:
    """Of the words on a mail's copies. If two are left, they disagree, and neither is learned."""
    said = {word for word in words if word.label}
    return {word for word in said if word.is_correction} or said


def may_sort(copy: Facts, all_copies: Iterable[Facts], label: str | None) -> bool:
    """`label` is what the mail is learned as.

    Mail with spamnb's spam mark was for the delivery agent to file. If it is in the inbox, the
    user may have moved it back.
    """
    is_as_delivered = not (copy.put_by or copy.is_read or copy.is_valued)
    is_wanted = label == HAM or copy.keyword == HAM
    was_moved_back = any(own.side == HAM and own.came_from for own in all_copies)
    return is_as_delivered and not (is_wanted or was_moved_back or copy.mark == SPAM)
