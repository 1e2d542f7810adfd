import re

import pytest

import spamnb as api
from spamnb import parallel
from tests.support import CORPORA, MEETING, PRIZE, ROOT, mails


def test_the_documented_example(trained, monkeypatch, capsys):
    monkeypatch.setenv("SPAMNB_MODEL", str(trained.model))
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/api.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("spam")
    assert trained.labels() == {"ham": 61, "spam": 61}


def test_it_agrees_with_the_command(sample):
    result = api.Classifier.open(sample.model).classify(PRIZE)
    assert [result.log_odds] == sample.scores(CORPORA / "try/prize.eml")


def test_the_last_word_holds_and_an_error_keeps_nothing(trained):
    with api.learning(trained.model) as learner:
        learner.learn(PRIZE, "ham")
        learner.learn(PRIZE, "spam")
    with pytest.raises(api.SpamnbError, match="another -m"), api.learning(trained.model) as learner:
        learner.learn(MEETING, "ham")
        learner.learn(MEETING, "news")
    trained("train")
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_workers_change_nothing_and_small_jobs_have_none(sample, monkeypatch):
    classifier = api.Classifier.open(sample.model)
    messages = [api.Message(str(n), data) for n, data in enumerate(mails("spam", 3000))]
    assert list(classifier.classify_all(messages)) == classifier.classify_batch(messages)
    monkeypatch.setattr(parallel, "in_workers", None)
    assert len(list(classifier.classify_all(messages[:100]))) == 100


def test_a_later_call_overrules_an_earlier_one(spamnb):
    with api.learning(path=spamnb.model) as learner:
        learner.learn(PRIZE, "ham")
        learner.learn_all([api.Message("", PRIZE, "spam"), api.Message("", MEETING, "spam")])
        learner.forget(MEETING)
    assert spamnb.labels() == {"spam": 1}
