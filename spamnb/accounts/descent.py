"""Work out how each new copy came to lie where it does.

A new copy *descends* from an earlier copy of the same delivery, and takes over its history; if
their folders differ, someone moved it. With no such copy it is a new arrival.

Before spamnb moves a mail, it stores a *promise*: a copy in the target folder that is not there
yet. The real one descends from that, so even after a crash the move is not taken for the user's.

One mailbox may be known as two accounts: by another host name, or as a server and its mirror. A
move that spamnb made in one shows in the other too, and is not the user's there either.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.accounts.rules import SORT, UNDO, USER
from spamnb.message import HAM, SPAM
from spamnb.sources.roles import ALL, JUNK
from spamnb.store import lessons
from spamnb.store.lessons import MOVED

PROMISE = b"\0promise "
MOST_COMPARED = 100  # of one mail's copies, since a sender decides how many it has


class Reading(NamedTuple):
    """What reading a copy gave."""

    identity: bytes
    former: tuple[bytes, ...]
    trace: int
    mark: str
    arrived: int | None


def take_in(look: Look, copy: Copy, reading: Reading, dated: float) -> None:
    """Note what a new copy holds, and work out its history."""
    identity = reading.identity
    for former in reading.former:
        look.rename(former, identity)
    copy.identity, copy.trace, copy.dated = identity, reading.trace, dated
    copy.mark, copy.arrived = reading.mark, reading.arrived
    same = [
        own
        for own in look.with_trace(identity, reading.trace)
        if own.appeared < copy.appeared and is_same_delivery(own, copy)
    ]
    ancestor = None
    if same:
        look.list_folders({own.folder for own in same if look.side_of(own.folder)})  # which went?
        ancestor = max(same, key=lambda own: likelihood(look, own, copy))
        descend(look, copy, ancestor)
    elif any(own.appeared < copy.appeared for own in look.by_identity[identity][:MOST_COMPARED]):
        copy.is_repeat = True
    elif identity in look.holds:
        descend_from_hold(look, identity, copy)
    for other in look.moved_elsewhere.get(identity, [])[:MOST_COMPARED]:
        if is_same_move(look, other, copy, ancestor):
            copy.put_by, copy.came_from = other.put_by, ""
    look.add(copy)


def likelihood(look: Look, ancestor: Copy, copy: Copy) -> tuple[bool, bool, float, bool, int]:
    """A promise that fits comes first; then the copy that went last, from a real folder."""
    is_here = ancestor.folder == copy.folder
    return (
        is_here and ancestor.key.startswith(PROMISE),
        look.role_of(ancestor.folder) != ALL,
        ancestor.gone_since or 0,
        is_here,
        ancestor.appeared,
    )


def descend(look: Look, copy: Copy, ancestor: Copy) -> None:
    copy.is_repeat = bool(ancestor.is_repeat)
    if ancestor.folder == copy.folder:  # only its key is new
        copy.put_by, copy.came_from = ancestor.put_by, ancestor.came_from
        copy.verdict = ancestor.verdict
    elif look.account.is_remote and is_later_and_unread(copy, ancestor):
        copy.put_by = USER  # so it is not sorted, but neither is it a correction
        return
    else:
        side = look.side_of(ancestor.folder)
        if ancestor.put_by == SORT and side == HAM:  # that folder served as junk
            side = JUNK
        copy.is_repeat &= ancestor.put_by != UNDO  # the user has the last word again
        has_crossed = side != look.side_of(copy.folder)
        copy.put_by, copy.came_from = USER, side if has_crossed else ancestor.came_from
    if ancestor.gone_since:
        look.ancestors.add(ancestor)


def descend_from_hold(look: Look, identity: bytes, copy: Copy) -> None:
    """The user taught this mail before any look had seen it, perhaps in another folder."""
    folder = look.holds.anchor(identity, copy.folder, MOVED).folder
    if folder == copy.folder or folder not in look.folders or not copy.entry:
        return
    with look.store.reading():
        taught = lessons.stored(look.store, [identity]).get(identity)
    if not copy.entry.is_untouched and (not taught or taught.arrived == copy.arrived):
        descend(look, copy, Copy(folder, key=b"", appeared=0))


def is_same_move(look: Look, other: Copy, copy: Copy, ancestor: Copy | None) -> bool:
    """Whether this copy is the one that spamnb moved in another account.

    That account may be out of date, so what this one has seen the user do comes first.
    """
    if other.trace not in (None, copy.trace):
        return False
    side = look.side_of(copy.folder)
    if other.put_by == UNDO:
        return side == HAM and (not ancestor or ancestor.put_by == SORT)
    # Only the other account knows what `sort` took a folder for, so its name counts too.
    names = {re.split(r"[/.]", own.folder)[-1] for own in (other, copy)}
    is_there = len(names) == 1 or side == look.side_of(other.folder) == JUNK
    return is_there and not (ancestor and ancestor.put_by)


def promise(look: Look, copy: Copy, target: str, put_by: str) -> Copy:
    identity = copy.identity or b""
    key = PROMISE + identity + copy.key
    if stale := look.copies[target].get(key):
        look.drop(stale)
    promised = replace(copy, folder=target, key=key, appeared=look.number, entry=None)
    promised.gone_since, promised.put_by, promised.came_from = look.now, put_by, ""
    # Mail that is put back must not unlearn what it was learned as meanwhile.
    standing = look.standings.get(identity)
    promised.is_repeat |= standing is not None and standing.label == SPAM
    look.copies[target][key] = promised
    look.add(promised)
    look.holds.take_along(identity, target)
    if target not in look.known:
        look.note_role(target)
    return promised


def is_later_and_unread(copy: Copy, ancestor: Copy) -> bool:
    """A move on a server keeps the date. So this was uploaded by a sync tool, or came twice."""
    is_touched = copy.entry and (copy.entry.is_read or copy.entry.is_valued)
    return copy.dated > ancestor.dated > 0 and not is_touched


def is_same_delivery(old: Copy, new: Copy) -> bool:
    """Whether the new copy was made from the old, and was not sent anew.

    A move keeps the topmost Received, which a new delivery never repeats. It keeps the date too,
    unless a tool such as mbsync fetched the mail again.
    """
    is_touched = bool(new.entry and not new.entry.is_untouched)
    if old.trace is None:  # format 1 kept only the time in that header
        return new.dated <= old.dated or (
            is_touched and bool(old.arrived) and old.arrived == new.arrived
        )
    return old.trace == new.trace and (new.dated <= old.dated or (is_touched and bool(new.trace)))
