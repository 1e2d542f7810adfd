from email.utils import formatdate

import pytest

from spamnb.accounts import expiry, look
from spamnb.bayes.settings import NewSettings
from spamnb.jobs import teaching
from spamnb.sources.reader import Reader
from tests.support import corrections_in, files_in, maildir, mails, mbox, saved

SPAM, HAM = mails("spam", 6), mails("ham", 6)
MARKED = b"X-Spamnb: spam probability=0.9990\n"


class Account:
    """One read ham and one unread spam to start with."""

    def __init__(self, spamnb, root):
        self.spamnb, self.inbox = spamnb, maildir(root, read=HAM[:1])
        self.junk, self.archive = (
            maildir(root / ".Junk", unread=SPAM[:1]),
            maildir(root / ".Archive"),
        )

    def sync(self, *options):
        """The numbers of spam and ham."""
        self.spamnb("train", "-q", "--maildir", self.inbox, *options)
        labels = self.spamnb.labels()
        return labels.get("spam", 0), labels.get("ham", 0)

    def file(self, message):
        (path,) = (p for p in self.inbox.rglob("*.host*") if p.read_bytes().endswith(message))
        return path

    def move(self, message, to, flags=""):
        self.file(message).rename(to / f"cur/moved{hash(message)}.host:2,{flags}")


@pytest.fixture
def box(spamnb, tmp_path):
    return Account(spamnb, tmp_path / "Maildir")


def test_each_folders_role(box, spamnb):
    maildir(box.inbox, unread=HAM[1:2])
    maildir(box.inbox / ".&2D0-", read=HAM[2:3])  # a name that is half a character
    for name in (".Trash", ".Sent Items", ".Entw&APw-rfe", ".Trash.Old", ".Junk.Mistakes"):
        maildir(box.inbox / name, read=HAM[3:4])
    lines = [
        " ".join(line.split()) for line in spamnb("train", "--maildir", box.inbox).out.splitlines()
    ]
    assert {"INBOX 2 ham, once read", "Junk 1 spam", "Entwürfe 1 left out (drafts)"} <= set(lines)
    assert spamnb.labels() == {"ham": 2, "spam": 1}


def test_it_asks_for_the_junk_folder_in_a_nested_layout(spamnb, tmp_path):
    maildir(tmp_path / "a/Inbox", read=HAM[:2])
    maildir(tmp_path / "a/Lists/Rubbish", read=SPAM[:1])
    assert "--junk" in spamnb("train", "--maildir", tmp_path / "a", status=64).err
    assert "no folder" in spamnb("train", "--maildir", tmp_path / "a", "--junk", "x", status=64).err
    spamnb("train", "--maildir", tmp_path / "a", "--junk", "rubbish")
    assert spamnb.labels() == {"ham": 2, "spam": 1}


def test_options_correct_an_earlier_guess(box):
    maildir(box.inbox / ".Odd", read=SPAM[1:3])
    assert box.sync() == (1, 3)
    assert box.sync("--junk", "Odd") == (3, 1)
    assert box.sync("--exclude", "Odd") == (1, 1)


def test_a_run_without_the_options_relabels_nothing(box):
    maildir(box.inbox / ".Caught", read=SPAM[1:3])
    maildir(box.inbox / ".Samples", read=SPAM[3:4])
    maildir(box.inbox / "Acme Inc./Bills", read=HAM[1:2])
    assert box.sync("--junk", "Caught", "--exclude", "Samples") == (3, 2)
    maildir(box.inbox / ".Caught.New", read=SPAM[4:5])
    maildir(box.inbox / ".Samples.New", read=SPAM[5:6])
    assert box.sync() == box.sync() == (3, 2)
    assert box.sync("--junk", "Caught", "--junk", "Samples") == (4, 2)
    assert box.sync("--junk", "", "--exclude", "") == (1, 7)


def test_moves_correct_it_and_deleting_does_not(box):
    assert box.sync() == (1, 1)
    box.move(SPAM[0], box.inbox)
    assert box.sync() == box.sync() == (0, 2)
    box.move(HAM[0], box.junk)
    assert box.sync() == (1, 1)
    box.file(HAM[0]).unlink()
    box.move(SPAM[0], maildir(box.inbox / ".Trash"), "S")
    assert box.sync() == (1, 1)


def test_it_never_learns_its_own_word(box):
    maildir(box.junk, unread=[MARKED + SPAM[1], MARKED + HAM[1]])
    assert box.sync() == (1, 1)
    box.move(SPAM[1], box.junk, "S")
    box.move(HAM[1], box.archive)
    assert box.sync() == (2, 2)


@pytest.mark.parametrize("by_path", [True, False])
def test_a_direct_word_holds_until_the_mail_moves(box, spamnb, by_path):
    box.sync()
    spamnb("train", "--spam", box.file(HAM[0]) if by_path else "-", stdin=HAM[0])
    box.move(HAM[0], box.inbox, "FS")
    assert box.sync() == box.sync() == (2, 0)
    box.move(HAM[0], box.archive, "S")
    assert box.sync() == (1, 1)


@pytest.mark.parametrize("by_path", [True, False])
def test_a_forgotten_mail_stays_so_until_it_crosses_into_junk(box, spamnb, by_path):
    box.sync()
    spamnb("train", "--forget", box.file(HAM[0]) if by_path else "-", stdin=HAM[0])
    box.move(HAM[0], box.archive, "S")
    assert box.sync() == box.sync() == (1, 0)
    box.move(HAM[0], box.junk)
    assert box.sync() == (2, 0)


@pytest.mark.parametrize("by_path", [True, False])
def test_a_direct_word_after_an_unseen_move_holds(box, spamnb, by_path):
    box.sync()
    box.move(HAM[0], box.archive, "S")
    spamnb("train", "--spam", box.file(HAM[0]) if by_path else "-", stdin=HAM[0])
    assert box.sync() == box.sync() == (2, 0)


def test_a_mail_in_both_places_is_left_out(box):
    maildir(box.archive, read=SPAM[:1])
    assert box.sync() == (0, 1)


def test_accounts_that_disagree_leave_the_mail_out(box, tmp_path):
    other = maildir(tmp_path / "other", read=SPAM[:1])
    maildir(other / ".Junk")
    assert box.sync("--maildir", other) == box.sync("--maildir", other) == (0, 1)


def test_a_folder_inside_a_named_junk_folder_is_no_guide(box):
    maildir(box.inbox / ".Junk.False positives", read=HAM[1:])
    assert box.sync("--junk", "Junk") == (1, 1)


def test_since(box):
    maildir(box.inbox, read=mails("ham", 2, 10, date="1 Jan 2020"))
    assert box.sync("--since", "2025-01-01") == (1, 1)
    assert box.sync() == (1, 3)


def sync(box, expire=None):
    given = teaching.Given(maildir=[str(box.inbox)])
    teaching.train(str(box.spamnb.model), given, NewSettings(), Reader(), id, expire_days=expire)


def test_nothing_new_means_nothing_read_or_written(box, monkeypatch):
    box.sync()
    before = box.spamnb.files()
    seen = box.file(SPAM[0])
    seen.rename(box.junk / f"cur/{seen.name}:2,S")
    monkeypatch.setattr(Reader, "file", None)
    sync(box)
    assert box.spamnb.files() == before


def test_expiry_keeps_enough(box, monkeypatch):
    monkeypatch.setattr(expiry, "KEPT_OF_EACH_LABEL", 2)
    maildir(box.inbox, read=HAM[1:])
    sync(box)
    for path in files_in(box.inbox) + files_in(box.junk):
        path.unlink()
    sync(box, expire=30)
    assert box.spamnb.labels() == {"ham": 6, "spam": 1}
    later = look.time.time() + 31 * 86400
    monkeypatch.setattr(look.time, "time", lambda: later)
    sync(box, expire=30)
    assert box.spamnb.labels() == {"ham": 2, "spam": 1}


def delivered(message, number):
    return b"Received: from a by mx with ESMTP id %d\n" % number + message


@pytest.mark.parametrize("again", [SPAM[0], delivered(SPAM[0], 2)], ids=["as it was", "anew"])
def test_a_new_arrival_is_no_rescue(box, again):
    box.sync()
    box.file(SPAM[0]).unlink()
    maildir(box.inbox, unread=[again])
    assert box.sync() == (1, 1)
    box.move(SPAM[0], box.inbox, "S")
    assert box.sync() == (1, 1)
    box.move(SPAM[0], box.inbox, "RS")
    assert box.sync() == (0, 2)


def test_a_move_that_mbsync_fetched_again_is_a_move(box):
    maildir(box.junk, unread=[delivered(SPAM[1], 1)])
    box.sync()
    box.file(SPAM[1]).unlink()
    saved(box.inbox / "new/9.host,U=7:2,", b"X-TUID: abc\n" + delivered(SPAM[1], 1))
    assert box.sync() == (1, 2)


def test_a_senders_own_header_does_not_keep_spam_from_being_learned(box):
    maildir(box.junk, unread=[delivered(MARKED + SPAM[1], 1)])
    assert box.sync() == (2, 1)


@pytest.mark.parametrize(("flags", "is_correction"), [("S", False), ("FS", True), ("R", True)])
def test_tagged_spam_in_the_inbox(box, spamnb, flags, is_correction):
    saved(box.inbox / f"cur/9.host:2,{flags}", MARKED + SPAM[1])
    assert box.sync() == (1, 2)
    assert corrections_in(spamnb) == ({"ham"} if is_correction else set())


def test_junk_that_was_let_pass_is_a_correction_and_counts_in_the_record(box, spamnb):
    today = formatdate().encode()
    passed = b"X-Spamnb: ham probability=0.1\nReceived: by mx; %b\n" % today + SPAM[1]
    maildir(box.junk, unread=[passed, MARKED + b"Received: by mx; %b\n" % today + HAM[1]])
    box.sync()
    box.move(HAM[1], box.inbox)
    box.sync()
    assert corrections_in(spamnb) == {"spam", "ham"}
    assert spamnb.json("info")["track_record"] == {
        "days": 30,
        "sorted": 1,
        "rescued": 1,
        "junked": 1,
    }
    assert "1 sorted as spam; you rescued 1 and had to junk 1" in spamnb("info").out


def test_a_piped_lesson_on_unseen_mail_ends_with_a_later_move(box, spamnb):
    box.sync()
    maildir(box.junk, unread=[SPAM[1]])
    spamnb("train", "--spam", "-", stdin=SPAM[1])
    box.move(SPAM[1], box.inbox)
    assert box.sync() == (1, 2)


def test_a_lesson_from_before_the_first_scan_ends_with_a_move(box, spamnb):
    spamnb("train", "--spam", box.junk, "--ham", box.inbox)
    box.move(SPAM[0], box.archive)
    assert box.sync() == (0, 2)


def test_keywords(box):
    saved(box.inbox / "dovecot-keywords", "0 $Junk\n")
    saved(box.junk / "dovecot-keywords", "0 $Label1\n1 $NotJunk\n")
    saved(box.inbox / "cur/1.host:2,Sa", SPAM[1])
    saved(box.junk / "cur/2.host:2,Sa", SPAM[2])
    saved(box.junk / "cur/3.host:2,Sb", HAM[1])
    assert box.sync() == (2, 1)


def test_offlineimaps_folders_and_all_mail(spamnb, tmp_path):
    for name, read in {
        "INBOX": HAM[:1],
        "INBOX.Junk": SPAM[:1],
        "INBOX.Trash": SPAM[1:2],
        "[Gmail].Sent Mail": HAM[1:2],
        "[Gmail].All Mail": HAM[:3] + SPAM[:2],
    }.items():
        maildir(tmp_path / "a" / name, read=read)
    spamnb("train", "--maildir", tmp_path / "a")
    assert spamnb.labels() == {"ham": 2, "spam": 1}


def test_an_account_that_teaches_nothing_leaves_no_file(spamnb, tmp_path):
    maildir(maildir(tmp_path / "a", unread=HAM) / ".Junk")
    spamnb("train", "--maildir", tmp_path / "a", status=66)
    assert not spamnb.model.parent.exists()


def test_a_move_that_sieve_has_piped_counts_in_the_record(box, spamnb):
    box.sync()
    box.move(HAM[0], box.junk, "S")
    spamnb("train", "--defer", "--spam", "-", stdin=HAM[0])
    assert box.sync() == (2, 0)
    assert spamnb.json("info")["track_record"]["junked"] == 1


def test_a_lesson_from_an_mbox_ends_with_a_move_once_the_mail_has_been_seen(box, spamnb):
    box.sync()
    spamnb("train", "--spam", "-", stdin=mbox([HAM[0], *mails("spam", 21, 50)]))
    assert box.sync() == (23, 0)
    box.move(HAM[0], box.archive, "S")
    assert box.sync() == (22, 1)


def test_a_direct_word_on_a_mail_that_came_again_holds(box, spamnb):
    box.sync()
    box.file(SPAM[0]).unlink()
    maildir(box.inbox, unread=[delivered(SPAM[0], 2)])
    box.sync()
    box.move(SPAM[0], box.junk)
    box.sync()
    spamnb("train", "--ham", box.file(SPAM[0]))
    assert box.sync() == (0, 2)
