"""Seeded random lives of a Maildir account, held to plain invariants."""

import os
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import spamnb as api
from spamnb.accounts.account import Login
from spamnb.accounts.maildir import Maildir
from spamnb.accounts.sorting import Sorting, sort_inbox
from spamnb.bayes.settings import NewSettings
from spamnb.errors import MissingError
from spamnb.jobs import teaching, undoing
from spamnb.sources.reader import Reader
from spamnb.store import lessons
from spamnb.store.database import open_store
from tests.support import MEETING, PRIZE, identified, maildir, saved

FOLDERS = {"inbox": "", "archive": ".Archive", "junk": ".Junk", "trash": ".Trash"}
MAILS = [base + b"number %d\n" % n for n in range(2) for base in (PRIZE, MEETING)]


@dataclass
class Story:
    """What really happened to one mail."""

    is_touched: bool = False  # by the user
    came_unmarked_to_junk: bool = False
    expected: tuple | None = None  # the label and is_correction that the next cron must leave


class Life:
    def __init__(self, root, classifier, seed):
        self.root, self.classifier, self.chance = root, classifier, random.Random(seed)
        self.model, self.top = str(root / "model"), root / "Maildir"
        for name in FOLDERS.values():
            maildir(self.top / name)
        self.stories = {mail: Story() for mail in MAILS}
        self.deliveries, self.log = 0, []
        self.seen = {}  # where the last cron saw each file, by its inode
        self.moved_back = set()
        self.kept = []  # open files, so that no inode is used twice
        self.train(spam=[str(saved(root / "first.eml", b"Subject: first\n\nx"))])
        self.cron()

    def train(self, forget=(), **given):
        given = teaching.Given(**given)
        teaching.train(self.model, given, NewSettings(), Reader(), id, forget, defer=True)

    def files(self, *folders):
        return [
            (name, path)
            for name in folders or FOLDERS
            for part in ("new", "cur")
            for path in sorted((self.top / FOLDERS[name] / part).iterdir(), key=Path.read_bytes)
        ]

    def mail_in(self, path):
        return next(mail for mail in MAILS if path.read_bytes().endswith(mail))

    def copies_of(self, mail):
        return [name for name, path in self.files() if self.mail_in(path) == mail]

    def pick(self, *folders):
        files = self.files(*folders)
        return self.chance.choice(files) if files else (None, None)

    def standing(self, mail):
        with open_store(self.model) as store, store.reading():
            found = lessons.standings(store).get(identified(mail).identity)
        return found and (found.label, bool(found.is_correction))

    def arrive(self):
        """Also again, with a forged header, or through a delivery agent that marks and files it."""
        mail, self.deliveries = self.chance.choice(MAILS), self.deliveries + 1
        forged = self.chance.choice([b"", b"X-Spamnb: ham\n", b"X-Spamnb: spam\n"])
        data = b"Received: from x by mx with ESMTP id %d\n" % self.deliveries + forged + mail
        folder = self.chance.choice(["inbox", "inbox", "inbox", "junk"])
        if folder == "junk" and self.chance.random() < 0.7:
            data = b"X-Spamnb: spam probability=0.9990\n" + data
        elif folder == "junk":
            self.stories[mail].came_unmarked_to_junk = True
        path = saved(self.top / FOLDERS[folder] / f"new/{self.deliveries}.host", data)
        self.kept.append(path.open())
        story = self.stories[mail]
        if story.expected and not story.expected[1]:  # but no arrival undoes a correction
            story.expected = None
        return folder

    def read(self):
        folder, path = self.pick()
        if path:
            mail = self.mail_in(path)
            path.rename(path.parent.with_name("cur") / f"{path.name.partition(':')[0]}:2,S")
            self.stories[mail].is_touched = True
            if len(self.copies_of(mail)) > 1:
                self.stories[mail].expected = None
        return folder

    def move(self):
        folder, path = self.pick()
        target = self.chance.choice([name for name in FOLDERS if name != folder])
        if not path:
            return None
        mail, inode = self.mail_in(path), path.stat().st_ino
        story, was = self.stories[mail], self.seen.get(inode)
        is_marked = path.read_bytes().startswith(b"X-Spamnb: spam")
        name = f"{self.chance.random()}.host:2,{path.name.partition(':2,')[2]}"
        path.rename(self.top / FOLDERS[target] / "cur" / name)
        story.is_touched, story.expected = True, None
        is_crossing = "junk" in (folder, target) and "trash" not in (folder, target)
        if is_crossing and was == folder and self.copies_of(mail) == [target]:
            story.expected = ("spam" if target == "junk" else "ham", True)
        if target == "inbox" and folder == "junk" and (was == "junk" or is_marked):
            self.moved_back.add(inode)
        return folder, target

    def copy(self):
        folder, path = self.pick("inbox")
        if path:
            data, status = path.read_bytes(), path.stat()
            copy = saved(self.top / f".Archive/cur/{self.chance.random()}.host:2,", data)
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
            self.kept.append(copy.open())
            story = self.stories[self.mail_in(path)]
            story.is_touched, story.expected = True, None
        return folder

    def delete(self):
        folder, path = self.pick()
        if path:
            story = self.stories[self.mail_in(path)]
            if story.expected != self.standing(self.mail_in(path)):
                story.expected = None  # no cron has seen the move
            path.unlink()
        return folder

    def teach(self):
        folder, path = self.pick("inbox", "archive", "junk")
        if not path:
            return None
        mail, label = self.mail_in(path), self.chance.choice(["spam", "ham"])
        elsewhere = saved(self.root / "piped", path.read_bytes())
        self.train(**{label: [str(self.chance.choice([path, elsewhere]))]})
        story = self.stories[mail]
        story.is_touched = True
        story.expected = (label, True) if len(self.copies_of(mail)) == 1 else None
        return folder, label

    def sort(self):
        before = {path.stat().st_ino: name for name, path in self.files()}
        sort_inbox(
            self.model, Maildir.around(str(self.top), Reader()), self.classifier, Sorting(), id
        )
        after = {path.stat().st_ino: name for name, path in self.files()}
        assert before.keys() == after.keys(), "no mail is lost"
        for inode in (inode for inode in before if before[inode] != after[inode]):
            assert (before[inode], after[inode]) == ("inbox", "junk")
            assert inode not in self.moved_back, "what the user moved back is never moved again"
            self.seen[inode] = "junk"

    def undo_sort(self):
        runs = [run for run in undoing.recent_runs(self.model) if run.command == "sort"]
        if runs and not runs[-1].is_undone:
            before = {path.stat().st_ino: name for name, path in self.files()}
            undoing.undo(self.model, runs[-1].number, Login(), Reader())
            after = {path.stat().st_ino: name for name, path in self.files()}
            assert Counter(before.keys()) == Counter(after.keys())
            for inode in (inode for inode in before if before[inode] != after[inode]):
                self.seen[inode] = after[inode]
                self.moved_back.add(inode)

    def cron(self):
        self.train(maildir=[str(self.top)])
        self.seen = {path.stat().st_ino: name for name, path in self.files()}
        standings = {mail: self.standing(mail) for mail in MAILS}
        for mail, story in self.stories.items():
            if not story.is_touched:
                allowed = (None, ("spam", False)) if story.came_unmarked_to_junk else (None,)
                assert standings[mail] in allowed, "no act of a sender or of spamnb teaches"
            if story.expected:
                assert standings[mail] == story.expected, "the user's last word holds"
        if self.chance.random() < 0.3:
            stored = Path(f"{self.model}.sqlite").read_bytes()
            self.train(maildir=[str(self.top)])
            assert Path(f"{self.model}.sqlite").read_bytes() == stored, "a second run is idle"

    def live(self, steps):
        acts = "arrive arrive read move move move copy delete teach sort sort undo_sort cron cron"
        for act in [*self.chance.choices(acts.split(), k=steps), "cron"]:
            self.log.append(act)
            try:
                self.log[-1] = (act, getattr(self, act)())
            except (AssertionError, MissingError) as error:
                error.add_note(str(self.log))
                raise


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPAMNB_LIVES", 12))))
def test_a_life(sample, tmp_path, seed):
    life = Life(tmp_path, api.Classifier.open(sample.model), seed)
    life.live(steps=45)
    life.kept.clear()
