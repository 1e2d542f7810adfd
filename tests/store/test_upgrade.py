"""What an earlier release stored still counts."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import MEETING, PRIZE, Spamnb, corrections_in, identified, maildir, mails, saved

VERSION_1 = Path(__file__).with_name("version1")
SPAM, HAM = mails("spam", 3), mails("ham", 3)  # what the fixture learned


@pytest.fixture
def old(tmp_path):
    return Spamnb(VERSION_1 / "mail.joblib").copied_to(tmp_path / "model.joblib")


def in_format_1(old, statement, *values):
    with closing(sqlite3.connect(old.store)) as store, store:
        store.execute(statement, values)


def test_it_is_read_without_being_changed(old):
    before = old.files()
    assert len(old.rows("review", "--all")) == 6
    assert old.json("evaluate", "--folds", 2)["messages"] == 6
    assert old.json("info")["format_version"] == 1
    assert "Learned 1 spam" in old("train", "--dry-run", "--spam", "-", stdin=PRIZE).out
    Spamnb(old.model.with_name("user"))("train", "--base", old.model)
    assert old.files() == before


def test_the_next_train_gives_the_model_of_a_fresh_start(old, spamnb, tmp_path):
    in_format_1(old, "UPDATE tokens SET hashes = x''")  # the old tokens must play no part
    old("train")
    account = maildir(tmp_path / "account", read=HAM)
    maildir(account / ".Junk", read=SPAM)
    spamnb("train", "--maildir", account)
    assert old.json("info")["format_version"] == 2
    assert old.json("explain", stdin=PRIZE) == spamnb.json("explain", stdin=PRIZE)
    assert corrections_in(old) == set()


def test_a_deferred_lesson_leaves_the_upgrade_to_the_next_train(old):
    before = old.files()
    old("train", "--defer", "--spam", "-", stdin=PRIZE)
    assert old.files() == before
    old("train")
    assert old.labels() == {"ham": 3, "spam": 4}


def test_an_accounts_memory_is_kept(old, tmp_path):
    inbox = maildir(tmp_path / "account", unread=[SPAM[0]], read=[MEETING])
    junk = os.fsencode(maildir(inbox / ".Held", unread=[PRIZE]))
    rescued, sorted_, forgotten, piped = (
        identified(mail).identity for mail in (SPAM[0], PRIZE, MEETING, SPAM[1])
    )
    in_format_1(old, "UPDATE messages SET origin = 'maildir' WHERE identity = ?", rescued)
    in_format_1(old, "INSERT INTO places VALUES (?, ?, x'', NULL)", rescued, junk)
    in_format_1(old, "INSERT INTO places VALUES (?1, ?2, ?2, NULL)", sorted_, junk)
    in_format_1(old, "INSERT INTO sort_targets VALUES (?)", junk)
    in_format_1(old, "INSERT INTO forgotten VALUES (?)", forgotten)
    in_format_1(old, "INSERT INTO taught_in VALUES (?, x'', 1)", piped)
    old("train", "--maildir", inbox)
    assert (old.labels(), corrections_in(old)) == ({"ham": 4, "spam": 2}, {"ham", "spam"})


@pytest.mark.parametrize(
    ("ham_sources", "spam_source", "corrections"),
    [
        (b"inbox/%d.eml", b"inbox/x\xff.eml", {"spam"}),
        (b"M/cur/%d:2,S", b"M/new/x", {"spam"}),
        (b"inbox/%d.eml", b"junk/x.eml", set()),
        (b"texts.csv:%d", b"texts.csv:99", set()),
    ],
)
def test_a_file_that_was_taught_against_its_folder_is_a_correction(
    old, ham_sources, spam_source, corrections
):
    rows = [(number, "ham", ham_sources % number) for number in range(100, 112)]
    for id_, label, source in [*rows, (200, "spam", spam_source)]:
        values = id_, bytes([id_]) * 16, label, source
        in_format_1(old, "INSERT INTO messages VALUES (?, ?, ?, 'direct', ?, NULL, 9)", *values)
        in_format_1(old, "INSERT INTO contents SELECT ?, min(record) FROM contents", id_)
        if source.startswith(b"M/"):
            in_format_1(old, "INSERT INTO taught_in VALUES (?, ?, 1)", values[1], b"/M")
    old("train")
    assert corrections_in(old) == corrections


@pytest.mark.parametrize("through_account", [False, True])
def test_mail_is_recognised_by_the_identity_that_it_had(old, tmp_path, through_account):
    learned, forgotten = (mail.replace(b"Subject: ", b"Subject: [SPAM] ") for mail in SPAM[:2])
    for mail, tagged in zip(SPAM, (learned, forgotten), strict=False):
        (former,), identity = identified(tagged).former, identified(mail).identity
        in_format_1(old, "UPDATE messages SET identity = ? WHERE identity = ?", former, identity)
    in_format_1(old, "INSERT INTO forgotten VALUES (?)", former)
    in_format_1(old, "DELETE FROM messages WHERE identity = ?", former)
    if through_account:
        maildir(maildir(tmp_path / "account") / ".Junk", read=[learned, forgotten])
        old("train", "--maildir", tmp_path / "account")
        assert old.labels() == {"ham": 3, "spam": 2}
    else:
        assert "1 moved to ham" in old("train", "--ham", saved(tmp_path / "a", learned)).out
        assert old.labels() == {"ham": 4, "spam": 1}


def test_a_new_arrival_after_the_upgrade_is_no_rescue(old, tmp_path):
    inbox, identity = maildir(tmp_path / "account"), identified(SPAM[0]).identity
    junk = os.fsencode(maildir(inbox / ".Junk"))
    in_format_1(old, "UPDATE messages SET origin = 'maildir' WHERE identity = ?", identity)
    in_format_1(old, "INSERT INTO places VALUES (?, ?, x'', NULL)", identity, junk)
    os.utime(old.store, (0, old.store.stat().st_mtime - 60))
    maildir(inbox, unread=[SPAM[0]])
    old("train", "--maildir", inbox)
    assert old.labels() == {"ham": 3, "spam": 3}


@pytest.mark.parametrize(
    ("name", "labels", "corrections"),
    [("mail", {"ham": 4, "spam": 3}, {"ham"}), ("table", {"no": 5, "yes": 9}, set())],
)
def test_format_2_opens_whole(tmp_path, name, labels, corrections):
    old = Spamnb(VERSION_1.with_name("version2") / f"{name}.joblib").copied_to(tmp_path / "model")
    assert old.labels() == labels
    old.model.unlink()
    old("train")
    assert (old.labels(), corrections_in(old)) == (labels, corrections)
