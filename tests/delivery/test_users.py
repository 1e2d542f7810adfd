import os
import sqlite3
from contextlib import closing

import pytest

from spamnb.delivery import models
from spamnb.delivery.models import Models, UserPattern
from tests.delivery.clients import request, serving, until
from tests.support import MEETING, PRIZE, Spamnb, saved


def score(served, user, message=PRIZE):
    return float(served.spamc("-c", "-u", user, stdin=message).stdout.split(b"/")[0])


def test_a_lesson_changes_only_that_users_verdicts(trained, tmp_path):
    before = trained.files()
    pattern = tmp_path / "users/%d/%n/model.joblib"
    with serving(trained, tmp_path, "--allow-learn", "--users", pattern) as served:
        shared = score(served, "zoë@example.com")
        assert shared > 4.6 and not (tmp_path / "users").exists()
        assert (
            b"already" in served.spamc("-u", "bob@example.com", "-L", "forget", stdin=PRIZE).stdout
        )
        told = served.spamc("-u", "zoë@example.com", "-L", "ham", stdin=PRIZE)
        assert b"successfully" in told.stdout
        until(lambda: score(served, "zoë@example.com") < 4.6)
        assert score(served, "zoë@example.com", MEETING) < 0  # which only the base can know
        assert score(served, "bob@example.com") == shared
    assert Spamnb(tmp_path / "users/example.com/zoë/model.joblib").store.exists()
    assert trained.files() == before


def test_a_busy_store_holds_up_no_lesson_and_loses_none(trained, tmp_path):
    ann = trained.copied_to(tmp_path / "users/ann")
    with (
        serving(trained, tmp_path, "--allow-learn", "--users", tmp_path / "users/%u") as served,
        closing(sqlite3.connect(ann.store, isolation_level=None)) as store,
    ):
        store.execute("BEGIN EXCLUSIVE")
        assert b"successfully" in served.spamc("-u", "ann", "-L", "ham", stdin=PRIZE).stdout
        assert score(served, "ann") > 4.6
    assert ann.labels() == {"ham": 61, "spam": 60}


def test_a_name_with_no_model_of_its_own_is_served_but_teaches_nothing(trained):
    folder, before = trained.model.parent, trained.files()
    with serving(
        trained, folder.parent, "--allow-learn", "--users", folder / "%u.joblib"
    ) as served:
        for user in (b"User: ../out\r\n", b"User: model\r\n", b"User: a\0b\r\n", b""):
            assert b"Spam: True" in served.ask(request(b"CHECK SPAMC/1.5", PRIZE, user))
            lesson = user + b"Message-class: ham\r\nSet: local\r\n"
            assert served.ask(request(b"TELL SPAMC/1.5", PRIZE, lesson)).startswith(b"SPAMD/1.0 70")
    assert trained.files() == before
    assert list(folder.parent.rglob("*.sqlite")) == [trained.store]


@pytest.mark.parametrize(
    ("pattern", "user", "path"),
    [
        ("%u/model", "Ann+x@example.new", "Ann+x@example.new/model"),
        ("%d/%n.joblib", "ann@example.com", "example.com/ann.joblib"),
        ("100%%/%n", "%u", "100%/%u"),
        ("%u/model", "..", None),
        ("%u/model", "/etc", None),
        ("%u/model", "a/../b", None),
        ("%u/model", "a\nb", None),
        ("%u/model", "é" * 200, None),
        ("%u/model", "link", None),
        ("%d/%n/model", "ann", None),
        ("%d/%n/model", "ann@..", None),
        ("%d/%n/model", "@example.com", None),
        ("%u", "ann.sqlite", None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_where_a_name_leads(tmp_path, pattern, user, path):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    assert UserPattern(f"{tmp_path}/{pattern}").path_for(user) == (path and f"{tmp_path}/{path}")


def test_the_cache_drops_the_model_used_longest_ago(sample, tmp_path, monkeypatch):
    size = max(sample.model.stat().st_size, models.LEAST_BYTES)
    monkeypatch.setattr(models, "CACHE_BYTES", 2 * size)
    for user in "abc":
        saved(tmp_path / user, sample.model.read_bytes())
    served = Models(str(sample.model), UserPattern(f"{tmp_path}/%u"), print)
    a, b, again, _ = map(served.classifier_for, "abac")
    assert a is again is served.classifier_for("a") and b is not served.classifier_for("b")


def test_a_damaged_model_gives_way_to_the_last_good_one_or_the_shared_one(sample, tmp_path):
    notes = []
    served = Models(str(sample.model), UserPattern(f"{tmp_path}/%u"), notes.append)
    saved(tmp_path / "ann", sample.model.read_bytes())
    good = served.classifier_for("ann")
    for user in ("ann", "bob"):
        saved(tmp_path / user, b"damaged")
    for _ in range(2):
        assert served.classifier_for("ann") is good
        assert served.classifier_for("bob") is served.classifier_for("") is not good
    assert len(notes) == 2
    os.unlink(tmp_path / "ann")
    os.mkfifo(tmp_path / "ann")
    assert served.classifier_for("ann") is served.classifier_for("")
