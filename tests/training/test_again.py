import spamnb as api
from spamnb.training import preparing
from tests.support import PRIZE, mails

LESSONS = [api.Message("", data, label) for label in ("spam", "ham") for data in mails(label, 150)]


def score_after(path, *runs):
    for lessons in runs:
        with api.learning(path) as learner:
            learner.learn_all(lessons)
    return api.Classifier.open(path).classify(PRIZE).log_odds


def test_known_mail_is_not_tokenized_again(tmp_path, monkeypatch):
    expected = score_after(tmp_path / "whole", LESSONS)
    score_after(tmp_path / "m", LESSONS[1:])
    tokenized, real = [], preparing.packed_tokens
    monkeypatch.setattr(
        preparing, "packed_tokens", lambda own, plain: tokenized.extend(own) or real(own, plain)
    )
    assert score_after(tmp_path / "m", LESSONS) == expected
    assert len(tokenized) == 1


def test_a_better_copy_of_known_mail_still_gets_its_tokens(tmp_path):
    marked = [own._replace(data=b"X-Note: %b\n" % own.label.encode() + own.data) for own in LESSONS]
    assert score_after(tmp_path / "m", marked, LESSONS) == score_after(tmp_path / "whole", LESSONS)


def test_known_mail_that_is_forgotten_meanwhile_is_learned_whole(tmp_path):
    expected = score_after(tmp_path / "m", LESSONS)
    with api.learning(tmp_path / "m") as slow:
        slow.learn_all(LESSONS)
        with api.learning(tmp_path / "m") as quick:
            quick.forget(LESSONS[0].data)
    assert api.Classifier.open(tmp_path / "m").classify(PRIZE).log_odds == expected


def test_evaluating_much_mail_needs_no_store(sample, many, tmp_path):
    alone = sample.copied_to(tmp_path / "alone/model")
    alone.store.unlink()
    assert alone.json("evaluate", many) == sample.json("evaluate", many)
