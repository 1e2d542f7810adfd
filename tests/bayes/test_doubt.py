import numpy as np
import pytest

import spamnb as api
from spamnb.arrays import SUBJECT
from tests.bayes.made_up import fitted, in_group, tokens_of
from tests.bayes.test_default_model import LESSONS, TRIES, learn
from tests.support import mail

SURE = np.log(99)


def drawn(chance, labels):
    """Each label has 300 tokens, and shares a sixth of them with the next."""
    return [in_group(SUBJECT, 250 * own + chance.choice(300, 25, replace=False)) for own in labels]


def untidy(count, wrong):
    """Messages, their true labels, and the labels with the first few of them wrong."""
    truth = np.arange(150 * count) % count
    filed = np.append((truth[:wrong] + 1) % count, truth[wrong:])
    return drawn(np.random.default_rng(1), truth), truth, filed


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("wrong", [0, 24])
def test_wrong_labels_are_doubted_and_new_mail_stays_sure(kind, count, wrong):
    messages, truth, filed = untidy(count, wrong)
    scorer, is_doubted = fitted(messages, filed, is_spam_filter=count == 2, kind=kind)
    assert is_doubted[:wrong].sum() >= 0.8 * wrong
    assert not is_doubted[wrong:].any()
    odds = scorer.log_odds(tokens_of(drawn(np.random.default_rng(2), truth)))
    assert (odds.argmax(axis=1) == truth).all()
    assert (np.diff(np.sort(odds))[:, -1] > SURE).mean() > 0.95


def test_textbook_models_and_corrections_are_never_doubted():
    messages, _, filed = untidy(2, 24)
    assert not fitted(messages, filed, plain=True).is_doubted.any()
    is_doubted = fitted(messages, filed, corrections=range(4)).is_doubted
    assert np.flatnonzero(is_doubted).tolist() == list(range(4, 24))


@pytest.mark.parametrize("few", [1, 2, 3])
def test_a_label_with_few_messages_is_not_doubted_away(few):
    scorer, is_doubted = fitted(
        drawn(np.random.default_rng(3), [0] * 60), [1] * few + [0] * (60 - few)
    )
    assert not is_doubted.any()
    assert np.isfinite([*scorer.weights.ravel(), *scorer.bias, scorer.slope]).all()


@pytest.mark.parametrize("label", ["ham", "spam"])
def test_a_flood_of_notices_does_not_put_the_other_mail_in_doubt(tmp_path, label):
    notices = [api.Message("", mail(f"backup {n} done", "cron"), label) for n in range(400)]
    classifier = learn(tmp_path / "model", LESSONS + notices)
    verdicts = [result.verdict for result in classifier.classify_all(TRIES[:5])]
    assert verdicts == ["spam", "ham", "spam", "spam", "ham"]
