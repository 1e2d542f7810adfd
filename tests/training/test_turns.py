"""Learners take turns at the store, and none holds it for long."""

import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import spamnb as api
from spamnb.training import refit
from tests.support import MEETING, PRIZE, corrections_in, maildir


@contextmanager
def busy(spamnb):
    with closing(sqlite3.connect(spamnb.store, isolation_level=None)) as store:
        store.execute("BEGIN EXCLUSIVE")
        yield


def test_a_learner_that_waits_for_input_holds_up_no_other(trained):
    with subprocess.Popen(trained.words("train", "-q", "--ham", "-"), stdin=subprocess.PIPE) as run:
        run.stdin.write(b"Subject: slow\n\n" + b"x " * 200_000)  # returns once it is reading
        trained("train", "--spam", "-", stdin=PRIZE)
        assert run.poll() is None
    assert trained.labels() == {"ham": 61, "spam": 61}


def test_the_store_is_free_during_a_fit_and_what_comes_meanwhile_is_kept(trained, monkeypatch):
    def fit_while_another_learns(*arguments):
        assert "Learned 1" in trained("train", "--defer", "--spam", "-", stdin=PRIZE).out
        return real_fit(*arguments)

    real_fit = refit.fit_examples
    monkeypatch.setattr(refit, "fit_examples", fit_while_another_learns)
    with api.learning(trained.model) as learner:
        learner.learn(MEETING, "ham")
    trained("train")
    assert trained.labels() == {"ham": 61, "spam": 61}


def test_deferred_lessons_wait_beside_a_busy_store_and_keep_their_order(trained, sample, tmp_path):
    with busy(trained):
        for label, message in (("--ham", PRIZE), ("--spam", PRIZE), ("--ham", MEETING)):
            assert "beside" in trained("train", "--defer", label, "-", stdin=message).out
    files = sorted(trained.model.parent.glob("*.waiting-*"))
    assert [path.stat().st_mode & 0o777 for path in files] == [0o600] * 3
    assert "spamnb train" in trained.json("info")["advice"]
    left_by_a_crash = files[0].read_bytes()
    trained("train", "--forget", "-", stdin=MEETING)
    files[0].write_bytes(left_by_a_crash)
    trained("train")
    direct = sample.copied_to(tmp_path / "direct")
    direct("train", "--spam", "-", stdin=PRIZE)
    assert (trained.labels(), corrections_in(trained)) == ({"ham": 60, "spam": 61}, {"spam"})
    assert trained.json("classify", stdin=MEETING) == direct.json("classify", stdin=MEETING)
    assert not list(trained.model.parent.glob("*.waiting-*"))


def test_sort_heeds_a_lesson_that_is_waiting(trained, tmp_path):
    junk = maildir(maildir(tmp_path / "Maildir", unread=[PRIZE]) / ".Junk")
    with busy(trained):
        trained("train", "--defer", "--ham", "-", stdin=PRIZE)
    assert trained("sort", junk.parent).out == ""


def test_a_busy_base_does_not_hold_up_a_deferred_lesson(trained, spamnb):
    with busy(trained):
        done = spamnb("train", "--defer", "--base", trained.model, "--spam", "-", stdin=PRIZE)
    assert "61 spam and 60 ham" in done.out


def test_ctrl_c_ends_the_wait(trained):
    words = trained.words("train", "--ham", "/dev/stdin", "--spam", "Inbox")
    with busy(trained), subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as run:
        assert "swapped" in run.stderr.readline()  # the last thing before it opens the store
        try:
            run.wait(0.5)
        except subprocess.TimeoutExpired:
            run.send_signal(signal.SIGINT)
        assert run.wait(30) == 130
