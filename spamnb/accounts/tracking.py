"""Follow each mail from one look at an account to the next.

A mail store does not say what the user did. A *look* lists its folders, and reads the copies that
are new. A new copy then *descends* from an earlier copy of the same delivery, and takes over its
history; if their folders differ, someone moved it. With no such copy it is a new arrival.

Before spamnb moves a mail, it stores a *promise*: a copy in the target folder that is not there
yet. The real one descends from that, so even after a crash the move is not taken for the user's.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from spamnb.accounts import memory
from spamnb.accounts.account import Account, Folder
from spamnb.accounts.memory import Copy, KnownFolder
from spamnb.accounts.rules import SORT, UNDO, UNSURE, USER, Facts
from spamnb.message import HAM, SPAM
from spamnb.sources.roles import ALL, JUNK
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.lessons import DIRECT, MOVED, UNSEEN, Hold

PROMISE = b"\0promise "
FEW = 100
SIDES = {HAM: HAM, ALL: HAM, JUNK: JUNK, UNSURE: UNSURE}  # other folders are on no side


class Reading(NamedTuple):
    """What reading a copy gave."""

    identity: bytes
    former: tuple[bytes, ...]
    trace: int
    mark: str
    arrived: int | None


class Look:
    def __init__(
        self,
        store: Store,
        account: Account,
        folders: Sequence[Folder],
        earlier: "Look | None" = None,
    ) -> None:
        """The caller holds the lock on accounts, so that no other look is under way.

        An `earlier` look hands over its copies, unless some other look has been saved since.
        """
        self.store, self.account, self.now = store, account, time.time()
        with store.reading():
            self.number = int(store.get("last look", 0)) + 1
            self.known = memory.known_folders(store)
            self.standings, self.holds = lessons.standings(store), lessons.holds(store)
            self.folders = {own.address: self.with_purpose(own) for own in folders}
            below = [own for own in self.known if f"{own}/".startswith(f"{account.address}/")]
            self.stored_as: tuple[str, int] = store.get("id"), self.number - 1
            is_current = earlier and earlier.stored_as == self.stored_as and not earlier.has_news
            self.follows_earlier = bool(is_current)
            kept = earlier.copies if earlier and is_current else {}
            self.copies: dict[str, dict[bytes, Copy]] = {
                address: kept.get(address)
                or {copy.key: copy for copy in memory.copies_in(store, address)}
                for address in dict.fromkeys([*self.folders, *below])
            }
        self.by_identity: dict[bytes, list[Copy]] = defaultdict(list)
        for copy in self.all_copies():
            copy.entry = None
            if copy.identity:
                self.by_identity[copy.identity].append(copy)
        self.listed: dict[str, list[Copy]] = {}  # by folder, in the order of its listing
        self.by_trace: dict[bytes, dict[int | None, list[Copy]]] = {}  # made when it is needed
        self.ancestors: set[Copy] = set()
        self.claimed: list[str] = []  # the folders that `sort` has just taken for its purposes
        # What `save` will write.
        self.changed: set[Copy] = set()
        self.dropped: set[Copy] = set()
        self.new_folders: dict[str, KnownFolder] = {}
        self.new_holds: dict[bytes, Hold] = {}
        self.formers: dict[bytes, bytes] = {}
        for identity, copies in self.by_identity.items():
            if self.is_held(identity):
                self.anchor(identity, max(copies, key=lambda copy: copy.appeared), UNSEEN)

    def with_purpose(self, folder: Folder) -> Folder:
        """Whatever its name, a folder that `sort` fills is no ham folder."""
        purpose = self.known.get(folder.address, KnownFolder()).purpose
        return folder._replace(role=purpose) if purpose and folder.role == HAM else folder

    def all_copies(self) -> Iterable[Copy]:
        return (copy for copies in self.copies.values() for copy in copies.values())

    def role_of(self, address: str) -> str:
        folder = self.folders.get(address) or self.known.get(address)
        return (folder.role if folder else "") or HAM

    def side_of(self, address: str) -> str:
        return SIDES.get(self.role_of(address), "")

    def note_folder(self, address: str, known: KnownFolder) -> None:
        if self.known.get(address) != known:
            self.known[address] = self.new_folders[address] = known

    def list_folders(self, addresses: Iterable[str]) -> None:
        """Notice which copies are new and which have gone. Nothing is read yet."""
        for address in [own for own in addresses if own not in self.listed]:
            folder, copies = self.folders.get(address), self.copies[address]
            entries = self.account.entries(folder) if folder else []
            if address not in self.known:
                self.note_folder(address, KnownFolder(self.role_of(address)))
            for entry in entries:
                copy = copies.get(entry.key)
                if not copy or copy.gone_since:
                    copy = copies[entry.key] = copy or Copy(address, entry.key, self.number)
                    copy.gone_since = None
                    self.changed.add(copy)
                copy.entry = entry
            self.listed[address] = [copies[entry.key] for entry in entries]
            self.note_gone([copy for copy in copies.values() if not copy.entry])

    def note_gone(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            if not copy.identity:
                self.drop(copy)
            elif not copy.gone_since:
                copy.gone_since = self.now
                self.changed.add(copy)

    def drop(self, copy: Copy) -> None:
        if self.copies[copy.folder].get(copy.key) is copy:
            del self.copies[copy.folder][copy.key]
            if copy.identity:
                self.by_identity[copy.identity].remove(copy)
                self.by_trace.pop(copy.identity, None)
            self.changed.discard(copy)
            self.dropped.add(copy)

    def unparsed_in(self, address: str) -> list[Copy]:
        """The copies that no look has parsed yet, the newest first."""
        return [copy for copy in reversed(self.listed.get(address, [])) if not copy.identity]

    def take_in(self, copy: Copy, reading: Reading, dated: float) -> None:
        """Note what a new copy holds, and work out its history."""
        identity = reading.identity
        for former in reading.former:
            self.rename(former, identity)
        copy.identity, copy.trace, copy.dated = identity, reading.trace, dated
        copy.mark, copy.arrived = reading.mark, reading.arrived
        same = [
            own
            for own in self.with_trace(identity, reading.trace)
            if own.appeared < copy.appeared and is_same_delivery(own, copy)
        ]
        self.list_folders({own.folder for own in same if self.side_of(own.folder)})
        if same:
            self.descend(copy, max(same, key=lambda own: self.likelihood(own, copy)))
        elif any(own.appeared < copy.appeared for own in self.by_identity[identity][:FEW]):
            copy.is_repeat = True
        elif self.is_held(identity):
            self.follow_hold(identity, copy)
        self.add(copy)

    def with_trace(self, identity: bytes, trace: int) -> list[Copy]:
        """The mail's copies with this trace or with none. A sender decides how many it has."""
        copies = self.by_identity[identity]
        if copies and identity not in self.by_trace:
            self.by_trace[identity] = defaultdict(list)
            for copy in copies:
                self.by_trace[identity][copy.trace].append(copy)
        known = self.by_trace.get(identity, {})
        return [*known.get(trace, ()), *known.get(None, ())]

    def add(self, copy: Copy) -> None:
        identity = copy.identity or b""
        self.by_identity[identity].append(copy)
        if identity in self.by_trace:
            self.by_trace[identity][copy.trace].append(copy)
        self.changed.add(copy)

    def likelihood(self, ancestor: Copy, copy: Copy) -> tuple[bool, bool, float, bool, int]:
        """A promise that fits comes first; then the copy that went last, from a real folder."""
        is_here = ancestor.folder == copy.folder
        return (
            is_here and ancestor.key.startswith(PROMISE),
            self.role_of(ancestor.folder) != ALL,
            ancestor.gone_since or 0,
            is_here,
            ancestor.appeared,
        )

    def descend(self, copy: Copy, ancestor: Copy) -> None:
        copy.is_repeat = bool(ancestor.is_repeat)
        if ancestor.folder == copy.folder:  # only its key is new
            copy.put_by, copy.came_from = ancestor.put_by, ancestor.came_from
            copy.verdict = ancestor.verdict
        elif self.account.is_remote and is_later_and_unread(copy, ancestor):
            copy.put_by = USER  # so it is not sorted, but neither is it a correction
            return
        else:
            side = self.side_of(ancestor.folder)
            side = JUNK if ancestor.put_by == SORT and side == HAM else side
            copy.is_repeat &= ancestor.put_by != UNDO  # the user has the last word again
            has_crossed = side != self.side_of(copy.folder)
            copy.put_by, copy.came_from = USER, side if has_crossed else ancestor.came_from
        if ancestor.gone_since:
            self.ancestors.add(ancestor)

    def follow_hold(self, identity: bytes, copy: Copy) -> None:
        """The user taught this mail before any look had seen it, perhaps in another folder."""
        self.anchor(identity, copy, MOVED)
        folder = self.holds[identity].folder
        if folder == copy.folder or folder not in self.folders or not copy.entry:
            return
        with self.store.reading():
            taught = lessons.stored(self.store, [identity]).get(identity)
        if not copy.entry.is_untouched and (not taught or taught.arrived == copy.arrived):
            self.descend(copy, Copy(folder, b"", 0))

    def is_held(self, identity: bytes) -> bool:
        standing = self.standings.get(identity)
        return identity in self.holds or (standing is not None and standing.origin == DIRECT)

    def anchor(self, identity: bytes, copy: Copy, until: str) -> None:
        """Give a hold its folder, if it has none in any account."""
        hold = self.holds.get(identity)
        if not hold or (hold.folder not in self.known and hold.folder not in self.folders):
            self.set_hold(identity, (hold or Hold("", until))._replace(folder=copy.folder))

    def set_hold(self, identity: bytes, hold: Hold) -> None:
        self.holds[identity] = self.new_holds[identity] = hold

    def rename(self, former: bytes, identity: bytes) -> None:
        self.formers[former] = identity
        if former in self.by_identity:
            self.by_trace.pop(identity, None)
        for copy in self.by_identity.pop(former, []):
            copy.identity = identity
            self.by_identity[identity].append(copy)
        if standing := self.standings.pop(former, None):
            self.standings.setdefault(identity, standing)
        if hold := self.holds.pop(former, None):
            self.holds.setdefault(identity, hold)
        if hold := self.new_holds.pop(former, None):
            self.new_holds.setdefault(identity, hold)

    def promise(self, copy: Copy, target: str, put_by: str) -> Copy:
        key = PROMISE + (copy.identity or b"") + copy.key
        if stale := self.copies[target].get(key):
            self.drop(stale)
        promised = replace(copy, folder=target, key=key, appeared=self.number, entry=None)
        promised.gone_since, promised.put_by, promised.came_from = self.now, put_by, ""
        self.copies[target][key] = promised
        self.add(promised)
        if hold := self.holds.get(copy.identity or b""):  # it ends with the user's move, not ours
            self.set_hold(copy.identity or b"", hold._replace(folder=target))
        if target not in self.known:
            self.note_folder(target, KnownFolder(self.role_of(target)))
        return promised

    def present(self, identity: bytes) -> list[Copy]:
        """The mail's copies that count. One in All Mail counts only if there is no other."""
        copies = [copy for copy in self.by_identity[identity] if not copy.gone_since]
        if len(copies) > 1:
            copies = [copy for copy in copies if self.role_of(copy.folder) != ALL] or copies
        return [copy for copy in copies if self.side_of(copy.folder)]

    def facts(self, copy: Copy) -> Facts:
        standing = self.standings.get(copy.identity or b"") if copy.is_repeat else None
        is_repeat = standing is not None and (standing.label == SPAM or standing.is_correction)
        side, entry = self.side_of(copy.folder), copy.entry
        flags = (entry.keyword, entry.is_read, entry.is_valued) if entry else ("", False, False)
        return Facts(side, copy.put_by, copy.came_from, copy.mark, *flags, bool(is_repeat))

    def save(self, store: Store) -> None:
        """Inside the caller's transaction. A look that saw nothing new writes nothing."""
        for ancestor in self.ancestors:
            self.drop(ancestor)
        lessons.rename(store, self.formers)
        memory.save_copies(store, self.changed, self.dropped)
        for address, folder in self.new_folders.items():
            memory.save_folder(store, address, folder)
        lessons.anchor_holds(store, self.new_holds)
        if self.has_news:
            store.set("last look", self.number)
            self.stored_as = store.get("id"), self.number

    @property
    def has_news(self) -> bool:
        return bool(self.changed or self.dropped or self.new_folders or self.new_holds)

    def mark_saved(self) -> None:
        for unsaved in (self.changed, self.dropped, self.ancestors):
            unsaved.clear()
        self.new_folders, self.new_holds, self.formers = {}, {}, {}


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
