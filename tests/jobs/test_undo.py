import pytest

from tests.support import CORPORA, MEETING, PRIZE, files_in, folder, maildir, mails, saved

TRY = CORPORA / "try"


def test_a_mistaken_label_is_taken_back_exactly(trained, tmp_path):
    before = trained.scores(TRY)
    new = folder(tmp_path / "new", mails("ham", 3))
    trained("train", "--spam", CORPORA / "ham.mbox", new, "--alpha", 3)
    assert trained.labels() == {"spam": 123}
    said = trained("undo").out
    assert "Undid run 2" in said and "60 moved back to ham" in said and "3 spam unlearned" in said
    assert trained.scores(TRY) == before
    assert trained("undo", "--list").out.splitlines()[-1].endswith("(undone)")
    assert "already" in trained("undo", 2, status=64).err
    trained("undo", 9, status=66)


def test_later_lessons_are_kept_and_can_be_undone_in_any_order(trained, tmp_path):
    both = folder(tmp_path / "both", [PRIZE, MEETING])
    trained("train", "--spam", both, "--spam-threshold", 0.9)
    trained("train", "--ham", "-", "--spam-threshold", 0.8, stdin=MEETING)
    trained("undo", 2)
    assert trained.labels() == {"ham": 61, "spam": 60}
    assert trained.json("info")["settings"]["spam_threshold"] == 0.8
    trained("undo")
    assert trained.labels() == {"ham": 60, "spam": 60}


def test_the_first_run_and_a_table(spamnb):
    spamnb("train", "--kind", "mixed", CORPORA / "loans.csv")
    assert "60 rows unlearned" in spamnb("undo").out
    spamnb("undo", status=66)
    spamnb("train", CORPORA / "topics.csv")
    spamnb("undo")
    assert spamnb.labels() == {}


def test_what_was_forgotten_cannot_come_back(trained, tmp_path):
    secret = saved(tmp_path / "zanzibar.eml", PRIZE)
    trained("train", "--spam", secret)
    trained("train", "--forget", secret)
    assert "cannot come back" in trained("undo").out
    assert trained.labels() == {"ham": 60, "spam": 60}
    assert b"zanzibar" not in trained.store.read_bytes()


def test_an_undone_lesson_is_not_learned_again_until_the_mail_moves(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir", read=[MEETING])
    archive, _ = maildir(inbox / ".Archive"), maildir(inbox / ".Junk")
    trained("train", "--maildir", inbox)
    assert "(routine)" in trained("undo", "--list").out
    trained("undo", 2)
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 60}
    files_in(inbox)[0].rename(archive / "cur/1.host:2,S")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 61, "spam": 60}


def test_a_sort_goes_back_but_for_what_the_user_has_moved_since(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir", unread=[MEETING, PRIZE, PRIZE + b"again"])
    junk, archive = maildir(inbox / ".Junk", unread=mails("spam", 1)), maildir(inbox / ".Archive")
    trained("train", "--spam-threshold", 0, "--ham-threshold", 0)
    trained("sort", inbox)
    (moved_on,) = (path for path in files_in(junk) if path.read_bytes() == PRIZE)
    moved_on.rename(archive / "cur/1.host:2,")
    trained("train", "--maildir", inbox)
    labels = trained.labels()
    assert "2 moved back; 1 left in place" in trained("undo").out
    assert [len(files_in(own)) for own in (inbox, junk, archive)] == [2, 1, 1]
    assert trained("sort", inbox).out == ""
    trained("train", "--maildir", inbox)
    assert trained.labels() == labels == {"ham": 61, "spam": 61}
    assert trained.json("info")["track_record"]["sorted"] == 0


def test_only_the_label_that_was_taken_back_is_kept_out(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir")
    archive, _ = maildir(inbox / ".Archive", read=mails("ham", 2)), maildir(inbox / ".Junk")
    for expected, option in ((62, []), (60, ["--exclude", "Archive"])):
        trained("train", "--spam", archive)
        trained("undo")
        trained("train", "--maildir", inbox, *option)
        assert trained.labels() == {"ham": expected, "spam": 60}


def test_a_table_that_replaced_another_stays(spamnb, tmp_path):
    for rows in ("spam,win\nham,hi\n", "spam,win\nham,hi\nham,bye\n"):
        spamnb("train", saved(tmp_path / "t.csv", f"label,text\n{rows}"))
    assert "cannot come back" in spamnb("undo").out
    assert spamnb.labels() == {"ham": 2, "spam": 1}


def sorted_and_opened(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir", unread=[PRIZE])
    junk = maildir(inbox / ".Junk")
    trained("sort", inbox)
    (moved,) = files_in(junk)
    moved.rename(junk / f"cur/{moved.name}:2,S")
    return inbox, junk


@pytest.mark.parametrize("is_learned", [True, False])
def test_mail_that_was_opened_in_junk_teaches_nothing_once_put_back(trained, tmp_path, is_learned):
    before = trained.scores(TRY)
    inbox, junk = sorted_and_opened(trained, tmp_path)
    if is_learned:
        trained("train", "--maildir", inbox)
        assert trained.labels() == {"ham": 60, "spam": 61}
    assert ("1 spam unlearned" in trained("undo").out) == is_learned
    assert trained.scores(TRY) == before
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 60}
    files_in(inbox)[0].rename(junk / "cur/1.host:2,S")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_sorted_mail_that_the_user_confirmed_stays_learned(trained, tmp_path):
    inbox, junk = sorted_and_opened(trained, tmp_path)
    trained("train", "--spam", *files_in(junk))
    assert "1 moved back." in trained("undo", 2).out
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_after_scans_alone_it_says_how_to_undo_the_last(spamnb, tmp_path):
    inbox = maildir(tmp_path / "Maildir", read=[MEETING])
    maildir(inbox / ".Junk", read=[PRIZE])
    spamnb("train", "--maildir", inbox)
    assert "`spamnb undo 1`" in spamnb("undo", status=66).err
