import pytest

from spamnb import Classifier
from spamnb.accounts.maildir import Maildir
from spamnb.accounts.sorting import Sorting, sort_inbox
from spamnb.sources.reader import Reader
from tests.support import MEETING, PRIZE, corrections_in, files_in, maildir, mails, saved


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


def test_it_prints_where_each_mail_now_is(trained, inbox):
    maildir(inbox, unread=[PRIZE])
    (line,) = trained("sort", inbox).out.splitlines()
    assert line.split("\t")[::2] == ["spam", str(files_in(inbox / ".Junk")[0])]


def test_only_our_own_mark_keeps_a_mail_in_the_inbox(trained, inbox):
    marked = b"X-Spamnb: spam probability=0.9990\n"
    forged = PRIZE.replace(b"\nFrom:", b"\n" + marked + b"From:") + b"forged"
    maildir(inbox, unread=[marked + PRIZE, forged])
    trained("sort", inbox)
    assert contents(inbox / ".Junk") == [forged]


def test_the_same_spam_is_sorted_each_time_it_comes(trained, inbox):
    maildir(inbox / ".Junk", unread=[PRIZE])
    trained("train", "--maildir", inbox)
    files_in(inbox / ".Junk")[0].unlink()
    maildir(inbox, unread=[PRIZE])
    trained("sort", inbox)
    assert contents(inbox / ".Junk") == [PRIZE]


def test_keywords_are_heeded_and_keep_their_meaning(trained, inbox):
    saved(inbox / "dovecot-keywords", "0 $NotJunk\n1 work\n2 later\n")
    saved(inbox / ".Junk/dovecot-keywords", "0 work\n1 $NotJunk\n")
    saved(inbox / "cur/1.host:2,a", PRIZE + b"wanted")
    saved(inbox / "cur/2.host:2,Pbc", PRIZE)
    trained("sort", inbox)
    assert [path.name.partition(":")[2] for path in files_in(inbox / ".Junk")] == ["2,Pac"]
    assert (inbox / ".Junk/dovecot-keywords").read_text() == "0 work\n1 $NotJunk\n2 later\n"


def test_dovecot_still_shows_the_keywords_of_moved_mail(trained, dovecot):
    box = dovecot.account()
    box.add("Junk", mails("spam", 1), "old")
    box.add("INBOX", [PRIZE], "work")
    with box.client() as client:  # it has read the folder's list before the move
        client.select_folder("Junk")
        trained("sort", box.maildir)
        client.noop()
        assert b"work" in client.get_flags([2])[2]
    trained("undo")
    assert list(box.contents("INBOX").values()) == [(PRIZE, {b"work"})]


def test_mail_waits_while_its_keyword_cannot_be_added(trained, inbox):
    saved(inbox / "dovecot-keywords", "0 work\n")
    lock, spam = inbox / ".Junk/dovecot-uidlist.lock", saved(inbox / "cur/1.host:2,a", PRIZE)
    lock.touch()
    assert "locked" in trained("sort", inbox, status=75).err
    assert spam.exists() and lock.exists()


def test_the_unsure_get_a_folder_that_teaches_only_when_mail_leaves_it(trained, inbox):
    unsure = maildir(inbox / ".Maybe")
    maildir(inbox, unread=[PRIZE + word for word in (b"one", b"two", b"three")])
    trained("train", "--spam-threshold", 1)
    assert len(trained("classify", "--only", "UNSURE", inbox).out.splitlines()) == 3
    trained("sort", inbox, "--unsure-to", "Maybe")
    to_junk, to_inbox, stays = files_in(unsure)
    stays.rename(unsure / "cur/1.host:2,S")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 60}
    to_junk.rename(inbox / ".Junk/new/2.host")
    to_inbox.rename(inbox / "new/3.host")
    assert trained("sort", inbox, "--unsure-to", "Maybe").out == ""
    trained("train", "--maildir", inbox)
    assert (trained.labels(), corrections_in(trained)) == ({"ham": 61, "spam": 61}, {"ham", "spam"})


def test_a_folder_with_learned_mail_is_not_taken_for_the_unsure(trained, inbox):
    trained("train", "--ham", maildir(inbox / ".Archive", read=mails("ham", 2)))
    for name in ("Archive", "Junk", "INBOX"):
        assert "new folder" in trained("sort", inbox, "--unsure-to", name, status=64).err


def test_nothing_goes_to_the_unsure_while_verdicts_are_held_back(spamnb, inbox):
    spamnb("train", "--spam", "-", stdin=PRIZE)
    maildir(inbox / ".Maybe")
    assert spamnb("sort", inbox, "--unsure-to", "Maybe").out == ""


def test_a_crash_just_after_the_move_teaches_nothing(trained, inbox, monkeypatch):
    def move_and_crash(*arguments):
        real_move(*arguments)
        raise KeyboardInterrupt

    real_move = Maildir.move
    monkeypatch.setattr(Maildir, "move", move_and_crash)
    maildir(inbox, unread=[PRIZE])
    account, classifier = Maildir.around(str(inbox), Reader()), Classifier.open(trained.model)
    with pytest.raises(KeyboardInterrupt):
        sort_inbox(str(trained.model), account, classifier, Sorting(), print)
    trained("train", "--maildir", inbox)
    assert (contents(inbox / ".Junk"), trained.labels()) == ([PRIZE], {"ham": 60, "spam": 60})
    trained("undo")
    assert contents(inbox / ".Junk") == []


@pytest.mark.parametrize("spam", [[], [PRIZE]], ids=["nothing to move", "spam"])
def test_a_slip_of_the_target_does_not_make_spam_of_unread_mail(trained, inbox, spam):
    maildir(maildir(inbox, unread=spam) / ".Lists", unread=mails("ham", 2))
    trained("sort", inbox, "--to", "Lists")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 60}


@pytest.mark.parametrize("option", ["--to", "--unsure-to"])
def test_undo_gives_a_folder_back(trained, inbox, option):
    archive = maildir(maildir(inbox, unread=[PRIZE] * (option == "--to")) / ".Archive")
    trained("sort", inbox, option, "Archive")
    assert "1 folder counts as ham again" in trained("undo").out
    maildir(archive, read=mails("ham", 2))
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 62, "spam": 60}


def test_a_forgotten_mail_that_is_sorted_and_rescued_is_learned(trained, inbox):
    maildir(inbox, unread=[PRIZE])
    trained("train", "--maildir", inbox)
    trained("train", "--forget", "-", stdin=PRIZE)
    trained("sort", inbox)
    files_in(inbox / ".Junk")[0].rename(inbox / "cur/1.host:2,")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 61, "spam": 60}


@pytest.mark.parametrize("was_seen", [False, True])
def test_its_moves_teach_nothing_under_another_address(trained, dovecot, was_seen):
    box = dovecot.account()
    box.add("Junk")
    box.contents("Junk")  # Dovecot creates it only now
    box.add("INBOX", [PRIZE])
    if was_seen:
        trained("train", "--imap", box.url)
    trained("sort", box.maildir)
    trained("train", "--imap", box.url)
    assert trained.labels() == {"ham": 60, "spam": 60}
    trained("undo")
    trained("train", "--imap", box.url)
    assert trained.labels() == {"ham": 60, "spam": 60}
    assert trained("sort", box.tls_url).out == ""
    box.move(PRIZE, "INBOX", "Junk")
    trained("train", "--imap", box.url)
    assert corrections_in(trained) == {"spam"}


def test_a_renamed_account_learns_the_users_moves_only(trained, inbox):
    maildir(inbox / ".Maybe")
    maildir(inbox, unread=[PRIZE])
    trained("sort", inbox)
    maildir(inbox, unread=[PRIZE + b"unsure"])
    trained("train", "--spam-threshold", 1)
    trained("sort", inbox, "--unsure-to", "Maybe")
    files_in(inbox / ".Maybe")[0].rename(inbox / ".Maybe/cur/1.host:2,S")
    inbox = inbox.rename(inbox.with_name("Mail"))
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 60}
    rescued = files_in(inbox / ".Junk")[0].rename(inbox / "new/2.host")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 61, "spam": 60}
    rescued.rename(inbox / ".Junk/new/3.host")
    trained("train", "--maildir", inbox)
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_it_uses_the_junk_folder_that_train_was_given(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir", unread=[PRIZE])
    held = maildir(inbox / ".Held")
    trained("train", "--maildir", inbox, "--junk", "Held")
    trained("sort", inbox)
    assert contents(held) == [PRIZE]


def test_a_folder_that_it_took_is_given_back_though_no_move_succeeded(trained, inbox, monkeypatch):
    maildir(inbox / ".Held")
    maildir(inbox, unread=[PRIZE])
    monkeypatch.setattr(Maildir, "move", lambda *_: {})
    path, account = str(trained.model), Maildir.around(str(inbox), Reader())
    sort_inbox(path, account, Classifier.open(path), Sorting(to="Held"), print)
    assert "1 folder counts as ham again" in trained("undo").out
