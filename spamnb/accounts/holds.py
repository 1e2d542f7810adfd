"""Holds: what the user taught directly is not overruled by the folder that the mail lies in.

Say a spam lies read in the inbox, and the user runs `train --spam` on it. The next look must not
learn it as ham again. So it is *held*, until the user moves it and so says something new.

1. Each direct lesson is held, and so is a mail that the user forgot or whose label they undid.
2. A hold is *anchored* to the folder where the mail lay. If the lesson named none, that is where a
   look first finds the mail. When `sort` moves the mail, the anchor goes with it.
3. It ends when the user takes the mail away from there, and the folders then decide again.

`Hold.until` says how far is away:

    MOVED    to any other folder
    CROSSED  to another side, as into or out of junk. This is for a mail that was forgotten.
    UNSEEN   as CROSSED, since the anchor is only where the last look saw the mail: it may have
             moved before it was taught. Once a look has seen where it is, this becomes MOVED.
"""

from collections.abc import Collection, Mapping, Sequence

from spamnb.accounts.rules import USER, Facts, Word
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.lessons import DIRECT, MOVED, Hold, Standing


class Holds:
    """Those that one look knows, by the identity of each mail."""

    def __init__(
        self, store: Store, standings: Mapping[bytes, Standing], folders: Collection[str]
    ) -> None:
        """`folders` are the addresses of those in any account."""
        self.standings, self.folders = standings, folders
        self.all = lessons.holds(store)
        self.changed: dict[bytes, Hold] = {}

    def __contains__(self, identity: bytes) -> bool:
        """A direct lesson is held even before it has an anchor."""
        standing = self.standings.get(identity)
        return identity in self.all or (standing is not None and standing.origin == DIRECT)

    def anchor(self, identity: bytes, folder: str, until: str) -> Hold:
        """Unless it has an anchor in some account. `until` is for a lesson with no `Hold` yet."""
        hold = self.all.get(identity) or Hold("", until)
        if hold.folder not in self.folders:
            self.put(identity, hold._replace(folder=folder))
        return self.all[identity]

    def take_along(self, identity: bytes, folder: str) -> None:
        """spamnb is moving the mail there, and only the user's move ends a hold."""
        if hold := self.all.get(identity):
            self.put(identity, hold._replace(folder=folder))

    def put(self, identity: bytes, hold: Hold) -> None:
        self.all[identity] = self.changed[identity] = hold

    def rename(self, former: bytes, identity: bytes) -> None:
        for holds in (self.all, self.changed):
            if hold := holds.pop(former, None):
                holds.setdefault(identity, hold)


def has_ended(
    hold: Hold, side: str, copies: Sequence[tuple[str, Facts]], words: Collection[Word]
) -> bool:
    """`side` is the anchor's. Each copy comes with its folder. `words` are what the copies say."""
    if hold.label and words and all(word.label != hold.label for word in words):
        return True  # it held only against the label that was undone
    stayed = [
        copy
        for folder, copy in copies
        if (folder == hold.folder if hold.until == MOVED else copy.side == side)
    ]
    is_moved = any(copy.put_by == USER for _, copy in copies)
    # A sender must not prolong the hold by sending the mail there again.
    return is_moved and all(own.is_repeat and not (own.put_by or own.is_read) for own in stayed)
