"""Root works on users' files. Every folder here lies in pytest's, which only root may enter."""

import os
import subprocess
import sys
import threading

import pytest

from spamnb import rights
from tests.support import MEETING, PRIZE, Spamnb, files_in, folder, maildir, need, saved

ANN, BOB, STAFF = 4242, 4343, 4444


@pytest.fixture(autouse=True)
def as_root():
    need(os.geteuid() == 0, "root")


def given(path, uid, gid=None):
    for inner in (path, *path.rglob("*")):
        os.lchown(inner, uid, gid or uid)
    return path


def home(path, uid):
    path.mkdir(parents=True, exist_ok=True)
    return given(path, uid)


def owners(path):
    return {inner.lstat().st_uid for inner in path.rglob("*")}


@pytest.fixture
def secret(tmp_path):
    """A mail that only root may read, in a Maildir that all may list."""
    (path,) = files_in(maildir(tmp_path / "roots", read=[MEETING]))
    path.chmod(0o600)
    return path


@pytest.mark.parametrize("name", ["cur/1:2,S", "cur", ".Archive"])
def test_a_link_brings_no_file_of_roots_into_a_store(tmp_path, secret, name):
    account = maildir(tmp_path / "ann/Maildir")
    maildir(account / ".Junk", read=[PRIZE])
    if name == "cur":
        (account / name).rmdir()
    target = {"cur": secret.parent, ".Archive": secret.parent.parent}.get(name, secret)
    (account / name).symlink_to(target)
    spamnb = Spamnb(given(tmp_path / "ann", ANN) / "model")
    assert "Permission denied" in spamnb("train", "--maildir", account, status=77).err
    assert not spamnb.store.exists() or "ham" not in spamnb.labels()


@pytest.mark.parametrize("how", ["link", "hard link", "account", "index", "list"])
def test_no_source_of_a_users_leads_to_a_file_of_roots(tmp_path, secret, how):
    ann = home(tmp_path / "ann", ANN)
    source = ann / "source"
    arguments = ["--ham", source]
    if how == "link":
        source.symlink_to(secret)
    elif how == "hard link":
        source.mkdir()
        (source / "1").hardlink_to(secret)
    elif how == "account":
        maildir(secret.parent.parent / ".Junk")
        source.symlink_to(secret.parent.parent)
        arguments = ["--maildir", source]
    elif how == "index":
        arguments = [saved(source, f"ham {secret}\n")]
    else:
        arguments = ["--ham", "--files-from", saved(source, f"{secret}\n")]
    spamnb = Spamnb(ann / "model")
    spamnb("train", *arguments, status=77)
    assert not spamnb.store.exists() or not spamnb.labels()


def test_a_users_own_list_and_links_are_followed(tmp_path):
    ann = tmp_path / "ann"
    folder(ann / "mail", [PRIZE, MEETING])
    (ann / "link").symlink_to("mail/00000.eml")
    index = saved(ann / "lists/index", "spam ../link\nham ../mail/00001.eml\n")
    spamnb = Spamnb(given(ann, ANN) / "deep/down/model")
    spamnb("train", index)
    assert spamnb.labels() == {"ham": 1, "spam": 1}
    assert owners(ann) == {ANN}


@pytest.mark.parametrize("victim", [0, BOB])
@pytest.mark.parametrize("link", ["share", "share/model", "share/model.sqlite"])
def test_a_link_does_not_train_someone_elses_model(sample, tmp_path, victim, link):
    other = sample.copied_to(tmp_path / "other/share/model")
    given(tmp_path / "other", victim)
    path = tmp_path / "ann" / link
    path.parent.mkdir(parents=True)
    path.symlink_to(tmp_path / "other" / link)
    spamnb, before = Spamnb(given(tmp_path / "ann", ANN) / "share/model"), other.files()
    done = spamnb("train", "--ham", "-", stdin=PRIZE, status=77)
    assert "someone else's model" in done.err and other.files() == before


def test_sort_puts_no_file_where_the_user_could_not(trained, tmp_path):
    account = maildir(tmp_path / "ann/Maildir", unread=[PRIZE])
    roots = maildir(tmp_path / "roots")
    (account / ".Junk").symlink_to(roots)
    given(tmp_path / "ann", ANN)
    trained("sort", account, status=77)
    assert (len(files_in(account)), files_in(roots)) == (1, [])
    (account / ".Junk").unlink()
    given(maildir(account / ".Junk"), ANN)
    trained("sort", account)
    assert len(files_in(account / ".Junk")) == 1 and owners(account) == {ANN}


def test_root_trains_a_services_model_from_its_own_mail(tmp_path, secret):
    spamnb = Spamnb(home(tmp_path / "service", BOB) / "model")
    spamnb("train", "--ham", secret.parent.parent)
    assert spamnb.labels() == {"ham": 1} and owners(tmp_path / "service") == {BOB}


@pytest.mark.parametrize("owner", [0, ANN])
def test_a_groups_model_stays_the_groups_with_its_lock(trained, owner):
    given(trained.model.parent, owner, STAFF)
    for path in (trained.model, trained.store):
        path.chmod(0o660)
    trained("train", "--spam", "-", stdin=PRIZE)
    made = {path.name: path.stat() for path in trained.model.parent.iterdir() if path.is_file()}
    assert "model.joblib.lock" in made
    assert {(s.st_uid, s.st_gid, s.st_mode & 0o777) for s in made.values()} == {
        (owner, STAFF, 0o660)
    }


def test_rights_nest_and_belong_to_one_thread(tmp_path, secret):
    ann, bob, seen = home(tmp_path / "ann", ANN), home(tmp_path / "bob", BOB), []
    is_acting = threading.Event()

    def look():
        is_acting.wait()
        with rights.rights_along(str(secret)):
            seen.append(os.geteuid())

    thread = threading.Thread(target=look)
    thread.start()
    with rights.rights_for_model(str(ann / "model")):
        is_acting.set()
        with rights.rights_along(str(bob / "mail")):
            assert (os.geteuid(), os.getegid(), os.getgroups()) == (BOB, BOB, [])
        os.close(rights.open_as_owner(str(secret)))
        assert os.geteuid() == ANN
    thread.join()
    assert seen == [0] and os.geteuid() == 0


@pytest.mark.parametrize("per_thread", [True, False])
def test_imports_and_workers_work_while_acting(per_thread):
    script = f"""
import os, threading
from spamnb import acting
if not {per_thread}:
    acting.CALLS, acting.TURN = None, threading.RLock()
with acting.acting_as(acting.User({ANN}, {ANN}, ())):
    import decimal
    if not os.fork():
        os._exit("я".encode("koi8-r") != b"\\xd1" or os.geteuid() != {ANN})
    assert os.wait()[1] == 0
assert os.geteuid() == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
