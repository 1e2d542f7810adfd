import pytest

from spamnb.sources import maildir as maildirs
from spamnb.sources import roles
from spamnb.sources.reader import Reader
from tests.support import SEPARATOR, mail, maildir, saved


def roles_in(account):
    found = maildirs.folders(str(account)).items()
    return {path.removeprefix(str(account)): roles.role_of(name) for name, path in found}


def test_folders_of_one_name_are_all_kept(tmp_path):
    for name in ("", ".Junk", "Junk", "INBOX", ".a.b", "a/b", "a/new", "a.b"):
        maildir(tmp_path / name)
    found = roles_in(tmp_path)
    assert len(found) == 8
    assert found["/.Junk"] == found["/Junk"] == roles.JUNK


def test_a_linked_folder_is_listed_once_by_its_telling_name(tmp_path):
    account = maildir(tmp_path / "account")
    maildir(tmp_path / "neighbour")
    links = {
        ".Archive": maildir(tmp_path / "disk/old"),
        ".Alias": maildir(account / ".Work"),
        ".Junk": maildir(account / ".Caught"),
        ".Bin": account,
        ".Work/loop": account / ".Work",
        "up": tmp_path,
        "broken": tmp_path / "nothing",
        "self": account / "self",
    }
    for name, target in links.items():
        (account / name).symlink_to(target)
    assert roles_in(account) == {"": None, "/.Archive": None, "/.Junk": roles.JUNK, "/.Work": None}


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("INBOX.Junk", roles.JUNK),
        ("INBOX.Trash", roles.TRASH),
        ("INBOX.Lists.python", None),
        ("Trash.2025", roles.TRASH),
        ("Trash.sbd/Old", roles.TRASH),
        ("[Gmail].Sent Mail", roles.SENT),
        ("[Gmail].All Mail", roles.ALL),
        ("[Gmail]/Todos", roles.ALL),
        ("Todos", None),
        ("[Google Mail].Entw&APw-rfe", roles.DRAFTS),
        ("me/[Gmail].Spam", roles.JUNK),
    ],
)
def test_the_names_that_sync_programs_give(tmp_path, name, role):
    maildir(tmp_path / name)
    assert roles_in(tmp_path) == {f"/{name}": role}


def test_keywords(tmp_path):
    assert maildirs.keywords(str(tmp_path)) == {}
    saved(tmp_path / "dovecot-keywords", "0 $Junk\r\n2 NonJunk\n26 late\nnonsense\n")
    assert maildirs.keywords(str(tmp_path)) == {"a": "$Junk", "c": "NonJunk"}


def test_thunderbirds_flags(tmp_path):
    tops = [b"X-Mozilla-Status: %b\n" % bits for bits in (b"0000", b"0007", b"0009")]
    for number, top in enumerate([*tops, b"Received: by us\n" + tops[2]]):
        saved(tmp_path / f"cur/{number}.eml", SEPARATOR + top + mail())
    assert [entry.flags for entry in maildirs.entries(str(tmp_path))] == ["", "FRS", "ST", "S"]


@pytest.mark.parametrize(
    ("start", "cause"),
    [(b"CRYPTED\x03\x07\x02", "encrypted"), (b"Dovecot-LZ4\x0d\x2a\x9b\xc5", "lz4")],
    ids=["encrypted", "lz4"],
)
def test_a_closed_store_fails_once_for_a_folder(tmp_path, start, cause):
    closed = [start + bytes(99)] * 2
    failures = []
    reader = Reader(fail=failures.append)
    for entry in maildirs.entries(str(maildir(tmp_path, closed, closed))):
        assert not list(reader.file(entry.path, None, is_named=False))
    (failure,) = map(str, failures)
    assert str(tmp_path) in failure and cause in failure and "--imap" in failure
