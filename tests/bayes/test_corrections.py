import random

import numpy as np
import pytest

import spamnb as api
from spamnb.arrays import MARKUP
from tests.bayes.made_up import fitted, in_group, tokens_of
from tests.bayes.test_default_model import LESSONS, TRIES, learn, scores
from tests.bayes.test_doubt import drawn
from tests.support import mail

TEXTS = {
    "spam": "Congratulations, you have won a cash prize! Click here now to claim your free gift"
    " card before this limited offer expires. Verify your account today, dear",
    "ham": "Thanks for the notes from the meeting. I think we should look at the draft again on"
    " Tuesday, and then send the agenda to the rest of the team. See you then,",
}
OTHER = {"spam": "ham", "ham": "spam"}


def copy_of(text, number):
    return mail(f"{text} name{number}", "hello", f"Message-ID: <{number}@example.com>\n")


def corrected(path, lessons, corrections, **settings):
    with api.learning(path, **settings) as learner:
        learner.learn_all(lessons)
        for data, label in corrections:
            learner.learn(data, label)
    return api.Classifier.open(path)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
@pytest.mark.parametrize("label", ["spam", "ham"])
@pytest.mark.parametrize(("copies", "length"), [(0, 999), (200, 999), (200, 20)])
def test_a_correction_takes_against_all_else(tmp_path, kind, label, copies, length):
    text = TEXTS[OTHER[label]][:length]
    against = [api.Message("", copy_of(text, number), OTHER[label]) for number in range(copies)]
    correction = copy_of(text, 1000), label
    classifier = corrected(tmp_path / "m", LESSONS + against, [correction], kind=kind)
    assert [classifier.classify(copy_of(text, n)).verdict for n in (1000, 1001)] == [label] * 2
    assert [score > 0 for score in scores(classifier)[:5]] == [True, False, True, True, False]
    explanation = classifier.explain(correction[0])
    total = explanation.bias + sum(token.log_odds for token in explanation.tokens)
    assert total == pytest.approx(explanation.result.log_odds)


@pytest.mark.parametrize("text", ["prize", "cash prize", "meeting", "zzz"])
@pytest.mark.parametrize("label", ["spam", "ham"])
def test_a_correction_of_a_word_or_two_takes(tmp_path, text, label):
    assert corrected(tmp_path / "m", LESSONS, [(text, label)]).classify(text).verdict == label


def test_a_correction_takes_with_other_labels_and_with_a_strict_threshold(tmp_path):
    data = copy_of(TEXTS["ham"], 1)
    three = [*LESSONS[:90], *(own._replace(label="news") for own in LESSONS[90:])]
    assert corrected(tmp_path / "a", three, [(data, "spam")]).classify(data).verdict == "spam"
    strict = corrected(tmp_path / "b", LESSONS, [(data, "spam")], spam_threshold=0.999)
    assert strict.classify(data).verdict == "spam"


def test_reporting_a_phishing_mail_does_not_junk_the_mail_that_it_imitates(tmp_path):
    def notice(number, host):
        text = f"{TEXTS['ham']} http://{host}/{number}"
        head = f"From: Bank <notices@{host}>\nMessage-ID: <{number}@{host}>\nSubject: notice\n\n"
        return (head + text).encode()

    real = [api.Message("", notice(number, "bank.example"), "ham") for number in range(30)]
    classifier = corrected(tmp_path / "m", LESSONS + real, [(notice(99, "thief.test"), "spam")])
    assert classifier.classify(notice(100, "thief.test")).verdict == "spam"
    assert classifier.classify(notice(100, "bank.example")).verdict != "spam"


def test_one_slip_does_not_outweigh_corrections_of_near_copies(tmp_path):
    labels = ["spam", *["ham"] * 5]
    corrections = [(copy_of(TEXTS["ham"], number), own) for number, own in enumerate(labels)]
    classifier = corrected(tmp_path / "m", LESSONS, corrections)
    assert classifier.classify(copy_of(TEXTS["ham"], 9)).verdict == "ham"


@pytest.mark.parametrize("seed", range(3))
def test_only_the_set_of_lessons_and_corrections_matters(tmp_path, seed):
    chance = random.Random(seed)
    lessons = chance.sample(LESSONS, len(LESSONS))
    lessons[:8] = [own._replace(label=OTHER[own.label]) for own in lessons[:8]]
    corrections = [(own.data, own.label) for own in lessons[5:15]]
    folders = lessons[:5] + lessons[15:]
    expected = corrected(tmp_path / "whole", folders, corrections)
    assert scores(expected) != scores(learn(tmp_path / "no corrections", lessons))
    chance.shuffle(folders)
    chance.shuffle(corrections)
    cut = chance.randrange(10, 100)
    corrected(tmp_path / "split", folders[cut:], corrections[4:])
    split = corrected(tmp_path / "split", folders[:cut], corrections[:6])
    assert list(split.classify_all(TRIES)) == list(expected.classify_all(TRIES))


def test_reporting_a_blank_mail_does_not_junk_all_short_mail(tmp_path):
    blank = b"Message-ID: <1@blank.test>\n\n"
    classifier = corrected(tmp_path / "m", LESSONS, [(blank, "spam"), (b"Subject: qq\n\n", "spam")])
    assert classifier.classify(blank).verdict == "spam"
    for text in ("see you", "thanks", "zzz"):
        assert classifier.classify(f"Subject: hm\n\n{text}".encode()).verdict != "spam"


def test_a_token_that_most_mail_holds_is_not_pushed():
    chance, labels = np.random.default_rng(1), [0, 1] * 60
    everywhere = in_group(MARKUP, [1])
    messages = [np.append(own, everywhere) for own in drawn(chance, labels)]
    scorer = fitted([*messages, everywhere], [*labels, 1], corrections=[120]).scorer
    assert scorer.log_odds(tokens_of([everywhere]))[0, 1] < 2
