import pytest

from tests.support import MEETING, PRIZE, files_in, maildir, mails, saved


@pytest.fixture
def inbox(tmp_path):
    root = maildir(tmp_path / "Maildir", unread=[MEETING])
    maildir(root / ".Junk")
    return root


def contents(folder):
    return [path.read_bytes() for path in files_in(folder)]


def test_it_renames_unread_spam_only(trained, inbox):
    spam = saved(inbox / "cur/1.host,U=7,S=99:2,a", PRIZE)
    for flags in ("S", "F", "T"):
        saved(inbox / f"cur/2{flags}.host:2,{flags}", PRIZE + flags.encode())
    inode, before = spam.stat().st_ino, trained.files()
    assert str(spam) in trained("sort", "--dry-run", inbox).out
    assert spam.exists() and trained.files() == before
    trained("sort", inbox)
    (moved,) = files_in(inbox / ".Junk")
    assert moved.stat().st_ino == inode
    assert moved.name.endswith(",S=99:2,a") and "U=" not in moved.name
    assert len(files_in(inbox)) == 4


def test_its_move_is_not_learned_and_a_move_back_is_final(trained, inbox):
    maildir(inbox, unread=[PRIZE])
    trained("sort", inbox)
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 60}
    assert "no messages" in trained("evaluate", "--maildir", inbox, status=66).err
    files_in(inbox / ".Junk")[0].rename(inbox / "new/another-name")
    assert trained("sort", inbox).out == ""
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 61, "spam": 60}


def test_mail_taught_as_ham_stays(trained, inbox):
    maildir(inbox, unread=[PRIZE])
    trained("train", "--defer", "--ham", "-", stdin=PRIZE)
    trained("sort", inbox)
    assert contents(inbox / ".Junk") == []


def test_the_junk_folder_must_exist(trained, tmp_path):
    inbox = maildir(tmp_path / "account/INBOX", unread=[PRIZE])
    assert "--to" in trained("sort", inbox, status=66).err
    trained("sort", inbox, "--to", "Held", status=66)
    held = maildir(tmp_path / "account/Held")
    trained("sort", inbox.parent, "--to", "Held")
    assert (contents(inbox), contents(held)) == ([], [PRIZE])


def test_its_target_is_never_learned_as_ham(trained, tmp_path):
    lists, held = maildir(tmp_path / "a/Lists", unread=[PRIZE]), maildir(tmp_path / "a/Held")
    trained("sort", lists, "--to", held)
    trained("train", "--maildir", tmp_path / "a")
    assert trained.labels() == {"ham": 60, "spam": 60}
    files_in(held)[0].rename(held / "cur/1.host:2,S")
    trained("train", "--maildir", tmp_path / "a")
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_a_slip_of_the_target_relabels_nothing(trained, inbox):
    archive = maildir(inbox / ".Archive", read=mails("ham", 2))
    maildir(inbox, unread=[PRIZE])
    assert "--junk" in trained("sort", inbox, "--to", "Archive").err
    next((archive / "new").iterdir()).rename(archive / "cur/1.host:2,S")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 62, "spam": 60}


def test_sort_and_train_may_name_different_roots(trained, tmp_path):
    inbox = maildir(tmp_path / "Mail/work/INBOX", unread=[PRIZE])
    junk = maildir(tmp_path / "Mail/work/Junk", unread=[PRIZE + b"again"])
    trained("sort", tmp_path / "Mail/work")
    trained("train", "--maildir", tmp_path / "Mail")
    assert trained.labels() == {"ham": 60, "spam": 61}
    for path in files_in(junk):
        path.rename(inbox / "new" / path.name)
    assert trained("sort", tmp_path / "Mail/work").out == ""


def test_another_copy_of_a_sorted_mail_is_no_rescue(trained, inbox):
    maildir(inbox / ".Held", read=mails("ham", 1))
    for box in (inbox, inbox / ".Lists"):
        maildir(box, unread=[PRIZE])
    trained("train", "--maildir", inbox)
    trained("sort", inbox, "--to", "Held")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 61, "spam": 60}


def test_a_sorted_mail_that_is_copied_back_is_ham_once_read(trained, inbox):
    maildir(inbox, unread=[PRIZE])
    trained("sort", inbox)
    copy = saved(inbox / "new/1.host", PRIZE)
    trained("train", "--maildir", inbox)
    files_in(inbox / ".Junk")[0].unlink()
    copy.rename(inbox / "cur/1.host:2,S")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 61, "spam": 60}
