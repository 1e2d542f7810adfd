import os
import pickle
import shutil
import sqlite3
from pathlib import Path

import joblib
import pytest

from spamnb import zstd
from tests.support import CORPORA, MEETING, PRIZE, Spamnb, mail, maildir, need

VERSION_1 = Path(__file__).with_name("version1")


def test_joblib_opens_the_model_and_files_are_private(sample):
    data = joblib.load(sample.model)
    assert (data["format_version"], data["labels"]) == (2, {"ham": 60, "spam": 60})
    assert data["top_tokens"][0]["token"]
    assert {path.stat().st_mode & 0o777 for path in sample.model.parent.iterdir()} == {0o600}


class Runs:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: flipped(data, len(data) // 2), "damaged"),
        (lambda data: flipped(data, data.index(b"spam_threshold") + 18), "damaged"),
        (lambda data: pickle.dumps([1]), "damaged"),
        (lambda data: pickle.dumps(Runs()), "names Python code"),
        (lambda data: pickle.dumps(pickle.loads(data) | {"format_version": 3}), "newer"),
    ],
)
def test_a_bad_model_is_refused_and_kept(trained, tmp_path, damage, cause):
    trained.model.write_bytes(damage(trained.model.read_bytes()))
    before = trained.files()
    for command in (["classify"], ["train", "--spam", "-"]):
        assert cause in trained(*command, stdin=PRIZE, status=65, cwd=tmp_path).err
    assert trained.files() == before
    assert not (tmp_path / "ran").exists()


def test_a_lost_model_is_rebuilt_from_its_store(trained):
    expected = trained.scores(CORPORA / "try")
    trained.model.unlink()
    trained("train")
    assert trained.scores(CORPORA / "try") == expected


@pytest.mark.parametrize(
    ("damage", "cause"), [("noise", "damaged"), ("cut", "damaged"), ("newer", "newer")]
)
def test_a_bad_store_is_refused_and_kept(trained, damage, cause):
    if damage == "newer":
        sqlite3.connect(trained.store).execute("PRAGMA user_version = 3")
    else:
        trained.store.write_bytes(
            b"noise" * 999 if damage == "noise" else trained.files()[1][:50_000]
        )
    before = trained.files()
    assert cause in trained("train", "--spam", "-", stdin=PRIZE, status=65).err
    assert trained.files() == before


def test_a_model_without_its_own_store_classifies_but_does_not_learn(trained, spamnb):
    spamnb("train", "--ham", "-", stdin=MEETING)
    trained.store.unlink()
    for _ in ("no store", "another's store"):
        assert trained.json("classify", stdin=PRIZE)["verdict"] == "spam"
        assert "wipe" in trained("train", "--spam", "-", stdin=PRIZE, status=65).err
        shutil.copy(spamnb.store, trained.store)
    assert trained.labels() == {"ham": 60, "spam": 60}


def test_a_forgotten_message_leaves_no_text(trained, tmp_path):
    secret = tmp_path / "zanzibarquux.eml"
    secret.write_bytes(mail("zanzibarquux " + os.urandom(9000).hex()))
    trained("train", "--ham", secret)
    query = "SELECT record FROM contents ORDER BY id DESC"
    (record,) = sqlite3.connect(trained.store).execute(query).fetchone()
    assert b"zanzibarquux" in zstd.decompress(record)
    trained("train", "--forget", secret)
    left = b"".join(path.read_bytes() for path in trained.model.parent.iterdir())
    assert b"zanzibarquux" not in left
    assert not any(record[at : at + 32] in left for at in range(32, len(record) - 32, 500))


def test_a_refit_keeps_the_models_mode(trained):
    trained.model.chmod(0o640)
    trained("train", "--spam", "-", stdin=PRIZE)
    assert trained.model.stat().st_mode & 0o777 == 0o640


def test_roots_cron_leaves_files_with_their_owner(tmp_path):
    need(os.geteuid() == 0, "root")
    home = tmp_path / "home"
    home.mkdir()
    os.chown(home, 4242, 4243)
    for message in (PRIZE, MEETING):
        Spamnb(home / "share/spamnb/model.joblib")("train", "--ham", "-", stdin=message)
        assert {(path.stat().st_uid, path.stat().st_gid) for path in home.rglob("*")} == {
            (4242, 4243)
        }


@pytest.mark.parametrize(
    ("name", "labels"), [("mail", {"ham": 3, "spam": 3}), ("table", {"no": 5, "yes": 9})]
)
def test_format_version_1_opens_whole(tmp_path, name, labels):
    old = Spamnb(VERSION_1 / f"{name}.joblib").copied_to(tmp_path / "model.joblib")
    assert old.labels() == labels
    old.model.unlink()
    old("train")
    assert old.labels() == labels


def test_format_version_1_goes_on_learning(tmp_path):
    old = Spamnb(VERSION_1 / "mail.joblib").copied_to(tmp_path / "model.joblib")
    maildir(tmp_path / "account/.Junk", read=[PRIZE])
    old("train", "--maildir", maildir(tmp_path / "account", read=[MEETING]))
    assert old.labels() == {"ham": 4, "spam": 4}
