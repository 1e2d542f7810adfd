import os
import resource
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from spamnb import Classifier
from tests.support import CORPORA, PRIZE, folder, mails

TRY = CORPORA / "try"


def test_killed_at_any_moment(sample, many, tmp_path):
    def scores(spamnb):
        classifier = Classifier.open(spamnb.model)
        return [classifier.classify(path.read_bytes()) for path in sorted(TRY.iterdir())]

    whole = sample.copied_to(tmp_path / "whole/model")
    before, start = scores(whole), time.monotonic()
    whole("train", many)
    duration, after = time.monotonic() - start, scores(whole)
    assert before != after
    for step in range(3, 11):
        cut = sample.copied_to(tmp_path / f"{step}/model")
        with subprocess.Popen(cut.words("train", many), stdout=subprocess.PIPE) as run:
            time.sleep(duration * step / 10)
            run.kill()
            run.stdout.read()  # ends only when the workers have gone too
        assert scores(cut) in (before, after)
        cut("train", many)
        assert scores(cut) == after


@pytest.mark.parametrize("deferred", [False, True])
def test_a_full_disk(trained, many, deferred):
    """The store's write fails, or else the model's."""
    before = trained.scores(TRY)
    if deferred:
        trained("train", "--defer", many)
    limit = 100_000 if deferred else trained.store.stat().st_size
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
    trained("train", *([] if deferred else [many]), status=74, preexec_fn=no_room)
    assert trained.scores(TRY) == before
    assert not list(trained.model.parent.glob("*.new"))
    trained("train", many)
    assert trained.labels() == {"ham": 960, "spam": 960}


def test_twenty_learners_at_once_all_count(spamnb, tmp_path):
    paths = sorted(folder(tmp_path / "spam", mails("spam", 20)).iterdir())
    runs = [subprocess.Popen(spamnb.words("train", "-q", "--spam", path)) for path in paths]
    assert [run.wait() for run in runs] == [0] * 20
    assert spamnb.labels() == {"spam": 20}


def test_classifying_does_not_wait_for_a_learner(trained):
    with subprocess.Popen(trained.words("train", "-q", "--ham", "-"), stdin=subprocess.PIPE) as run:
        run.stdin.write(b"Subject: slow\n\n" + b"x " * 200_000)  # returns once it is reading
        assert trained.json("classify", stdin=PRIZE)["verdict"] == "spam"
        assert run.poll() is None
    assert trained.labels()["ham"] == 61


def test_a_dead_worker_is_an_error_and_no_hang(sample):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one core starts no workers")
    batch = b"".join(b"From a\n" + message for message in mails("ham", 1500))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(sample.words("classify"), **pipes) as run:
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
        while len(children.read_text().split()) < 2:
            run.stdin.write(batch)
        for worker in children.read_text().split():
            os.kill(int(worker), signal.SIGKILL)
        assert b"worker died" in run.communicate(batch * 3, timeout=60)[1]
    assert run.returncode == 75
