"""One look at an account: the copies that its folders list now, beside those seen before.

A mail store does not say what the user did, so spamnb compares. A look loads what the store
remembers, lists folders, and notes which copies are new and which have gone. `reading.py` then
reads the new ones, and `descent.py` works out where they came from. `save` writes what has changed.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from spamnb.accounts import memory
from spamnb.accounts.account import Account, Folder
from spamnb.accounts.folders import SIDES, with_remembered_roles
from spamnb.accounts.holds import Holds
from spamnb.accounts.memory import Copy, KnownFolder
from spamnb.accounts.rules import Facts
from spamnb.message import HAM, SPAM
from spamnb.sources.roles import ALL
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.lessons import UNSEEN


class Look:
    def __init__(
        self,
        store: Store,
        account: Account,
        folders: Sequence[Folder],
        junk: Sequence[str] = (),
        excluded: Sequence[str] = (),
        earlier: "Look | None" = None,
    ) -> None:
        """The caller holds the lock on accounts, so that no other look is under way.

        `junk` and `excluded` are the names that the user gave. An `earlier` look hands over its
        copies, unless some other look has been saved since.
        """
        self.store, self.account, self.now = store, account, time.time()
        with store.reading():
            self.number = int(store.get("last look", 0)) + 1
            self.known = memory.known_folders(store)
            folders = with_remembered_roles(folders, self.known, junk, excluded)
            self.folders = {own.address: own for own in folders}
            self.standings = lessons.standings(store)
            self.holds = Holds(store, self.standings, {*self.known, *self.folders})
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
        self.claimed: list[str] = []  # the folders that `sort` has just taken for its purposes
        # What `save` will write.
        self.changed: set[Copy] = set()
        self.dropped: set[Copy] = set()
        self.ancestors: set[Copy] = set()  # gone, and dropped now that they have descendants
        self.new_folders: dict[str, KnownFolder] = {}
        self.formers: dict[bytes, bytes] = {}  # from a mail's identity in format 1, to today's
        for identity, copies in self.by_identity.items():
            if identity in self.holds:
                latest = max(copies, key=lambda copy: copy.appeared)
                self.holds.anchor(identity, latest.folder, UNSEEN)

    def all_copies(self) -> Iterable[Copy]:
        return (copy for copies in self.copies.values() for copy in copies.values())

    @cached_property
    def moved_elsewhere(self) -> dict[bytes | None, list[Copy]]:
        """By identity, the copies that spamnb has moved in other accounts."""
        found: dict[bytes | None, list[Copy]] = {}
        if self.known.keys() - self.copies.keys():
            with self.store.reading():
                for copy in memory.moved_by_spamnb(self.store):
                    if copy.folder not in self.copies:
                        found.setdefault(copy.identity, []).append(copy)
        return found

    def role_of(self, address: str) -> str:
        folder = self.folders.get(address) or self.known.get(address)
        return (folder.role if folder else "") or HAM

    def side_of(self, address: str) -> str:
        return SIDES.get(self.role_of(address), "")

    def note_folder(self, address: str, known: KnownFolder) -> None:
        if self.known.get(address) != known:
            self.known[address] = self.new_folders[address] = known

    def note_role(self, address: str) -> None:
        known = self.known.get(address, KnownFolder())
        self.note_folder(address, known._replace(role=self.role_of(address)))

    def list_folders(self, addresses: Iterable[str]) -> None:
        """Notice which copies are new and which have gone. Nothing is read yet."""
        for address in [own for own in addresses if own not in self.listed]:
            folder, copies = self.folders.get(address), self.copies[address]
            entries = self.account.entries(folder) if folder else []
            if address not in self.known:
                self.note_role(address)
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

    def rename(self, former: bytes, identity: bytes) -> None:
        """The store may have the mail under an identity of format 1."""
        if not (former in self.by_identity or former in self.standings or former in self.holds):
            return
        self.formers[former] = identity
        self.by_trace.pop(identity, None)
        for copy in self.by_identity.pop(former, []):
            copy.identity = identity
            self.by_identity[identity].append(copy)
        if standing := self.standings.pop(former, None):
            self.standings.setdefault(identity, standing)
        self.holds.rename(former, identity)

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
        lessons.anchor_holds(store, self.holds.changed)
        if self.has_news:
            store.set("last look", self.number)
            self.stored_as = store.get("id"), self.number

    @property
    def has_news(self) -> bool:
        return bool(self.changed or self.dropped or self.new_folders or self.holds.changed)

    def mark_saved(self) -> None:
        for unsaved in (self.changed, self.dropped, self.ancestors):
            unsaved.clear()
        self.new_folders, self.holds.changed, self.formers = {}, {}, {}

    def catch_up(self, identities: Collection[bytes]) -> None:
        """To go on after a save that decided on these mails. The user may have changed any hold."""
        with self.store.reading():
            self.standings |= lessons.standings(self.store, identities)
            self.holds.all = lessons.holds(self.store)
