import math
import random
import re

import numpy as np
import pytest

import spamnb as api
from spamnb.arrays import Tokens
from spamnb.bayes import token_fit
from spamnb.bayes.token_model import TokenModel
from spamnb.sources.reader import Reader
from tests.support import CORPORA, PRIZE, mail

LESSONS = [
    message
    for label in ("spam", "ham")
    for message in Reader().messages(f"{CORPORA}/{label}.mbox", label)
]
TRIES = [*Reader().messages(f"{CORPORA}/try"), api.Message("", b""), api.Message("", "zzz")]
SETTINGS = [
    {},
    {"kind": "bernoulli"},
    {"plain": True},
    {"plain": True, "kind": "bernoulli"},
    {"alpha": 0},
]


def learn(path, lessons, **settings):
    with api.learning(path, **settings) as learner:
        learner.learn_all(lessons)
    return api.Classifier.open(path)


def scores(classifier):
    return [result.log_odds for result in classifier.classify_all(TRIES)]


@pytest.mark.parametrize("settings", SETTINGS)
def test_order_splits_repeats_and_corrections_do_not_matter(tmp_path, settings):
    expected = scores(learn(tmp_path / "whole", LESSONS, **settings))
    chance = random.Random(7)
    for trial in range(3):
        path, lessons = tmp_path / str(trial), chance.sample(LESSONS, len(LESSONS))
        learn(path, [own._replace(label="ham") for own in lessons[:30]])
        learn(
            path, [own._replace(data=b"X-Added: by a relay\n" + own.data) for own in lessons[90:]]
        )
        cut = chance.randrange(10, 110)
        learn(path, lessons[cut - 5 :], **settings)
        assert scores(learn(path, lessons[:cut])) == expected


@pytest.mark.parametrize("settings", SETTINGS)
def test_learning_then_forgetting_changes_nothing(tmp_path, settings):
    path = tmp_path / "model"
    expected = scores(learn(path, LESSONS, **settings))
    assert scores(learn(path, [api.Message("", PRIZE, "ham")])) != expected
    with api.learning(path) as learner:
        learner.forget(PRIZE)
    assert scores(api.Classifier.open(path)) == expected


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("labels", [2, 3])
def test_explanations_add_up_and_batches_change_nothing(tmp_path, settings, labels):
    lessons = (
        LESSONS
        if labels == 2
        else [*LESSONS[:90], *(m._replace(label="news") for m in LESSONS[90:])]
    )
    classifier = learn(tmp_path / "model", lessons, **settings)
    for message, in_batch in zip(TRIES, classifier.classify_all(TRIES), strict=True):
        explanation = classifier.explain(message.data, message.source)
        assert explanation.result == in_batch
        assert math.isfinite(in_batch.log_odds)
        total = explanation.bias + sum(token.log_odds for token in explanation.tokens)
        assert total == pytest.approx(in_batch.log_odds, abs=1e-9)


@pytest.mark.parametrize("plain", [False, True])
def test_an_explanation_is_the_same_in_a_batch(tmp_path, plain):
    long = [api.Message("", mail(f"{'x' * 48}{end} free free"), "spam") for end in ("a", "b")]
    classifier, batch = learn(tmp_path / "m", LESSONS + long, plain=plain), LESSONS[::9] + long
    for message, together in zip(batch, classifier.explain_batch(batch), strict=True):
        alone = classifier.explain(message.data, message.source)
        assert (alone.tokens, alone.passages()) == (together.tokens, together.passages())


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_it_tells_the_samples_apart(tmp_path, kind):
    found = scores(learn(tmp_path / "model", LESSONS, kind=kind))
    assert [score > 0 for score in found[:5]] == [True, False, True, True, False]


def test_unknown_words_do_not_dilute(sample):
    classifier, chance = api.Classifier.open(sample.model), random.Random(8)
    noise = ["".join(chance.choices("qxzjkv", k=9)) for _ in range(2000)]
    headers = "".join(f"X-{word}: {' '.join(noise[:40])}\n" for word in noise[:30]).encode()
    padded = headers + PRIZE + " ".join(noise).encode()
    assert classifier.classify(padded).log_odds == pytest.approx(
        classifier.classify(PRIZE).log_odds
    )


def test_shuffled_ham_words_take_under_half_of_the_log_odds(sample):
    classifier, ham = api.Classifier.open(sample.model), (CORPORA / "ham.mbox").read_text("latin-1")
    words = sorted(set(re.findall("[a-z]+", ham)))
    padding = ", ".join(random.Random(1).sample(words, 150))
    padded, bare = (classifier.classify(PRIZE + more).log_odds for more in (padding.encode(), b""))
    assert padded > bare / 2 > 0


def test_tokens_say_who_held_them(tmp_path):
    lessons = [("spam", "rare rare"), ("spam", "rare one"), ("ham", "rare two")]
    messages = [api.Message("", mail(text), label) for label, text in lessons]
    for plain in (False, True):
        (token,) = (
            t
            for t in learn(tmp_path / "m", messages, plain=plain).explain("rare").tokens
            if t.token == "rare"
        )
        assert token.held_by == {"ham": 1, "spam": 2}


def test_a_model_at_its_size_limit_keeps_the_best_tokens(tmp_path, monkeypatch):
    monkeypatch.setattr(token_fit, "MAX_MODEL_BYTES", 20_000)
    classifier = learn(tmp_path / "model", LESSONS)
    assert (tmp_path / "model").stat().st_size < 32_000
    assert [score > 0 for score in scores(classifier)[:5]] == [True, False, True, True, False]


def test_lookup_is_exact():
    chance = np.random.default_rng(9)
    for size in (1, 2, 7, 300, 5000):
        hashes = np.unique(chance.integers(0, 1 << chance.integers(20, 43), size, np.uint64))
        model = TokenModel.empty()._replace(hashes=hashes, weights=np.zeros((len(hashes), 1)))
        asked = np.concatenate([hashes, hashes + 1, np.array([0, (1 << 42) - 1], np.uint64)])
        found = model.shares(Tokens(asked, np.arange(len(asked), dtype=np.uint64), len(asked)))
        assert sorted(found.messages) == np.flatnonzero(np.isin(asked, hashes)).tolist()
        assert (hashes[found.rows] == asked[found.messages]).all()
