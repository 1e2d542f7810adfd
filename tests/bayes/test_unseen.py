import numpy as np
import pytest

from spamnb.arrays import SUBJECT, UNSEEN
from tests.bayes.made_up import fitted, in_group, tokens_of

LABELS = np.arange(80) % 2


def words(chance, group, label, count):
    """Ham draws from the numbers below 120, and spam from 80 to 200."""
    return in_group(group, 80 * label + chance.choice(120, count, replace=False))


def lessons(chance):
    return [
        np.append(words(chance, SUBJECT, label, 15), words(chance, UNSEEN, label, 30))
        for label in LABELS
    ]


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_unseen_text_never_helps_a_mail(kind):
    chance = np.random.default_rng(1)
    scorer = fitted(lessons(chance), LABELS, kind=kind).scorer
    seen = [words(chance, SUBJECT, count % 2, count) for count in range(1, 100)]
    bare = scorer.log_odds(tokens_of(seen))[:, 1]

    def gain(unseen):
        padded = [np.append(own, in_group(UNSEEN, unseen)) for own in seen]
        return scorer.log_odds(tokens_of(padded))[:, 1] - bare

    assert (gain(range(80)) == 0).all()
    assert (gain(range(400)) > -1e-9).all()
    assert gain(range(120, 200))[1::2].min() > 1


def test_unseen_text_counts_for_nothing_with_other_labels():
    scorer = fitted(lessons(np.random.default_rng(2)), LABELS, is_spam_filter=False).scorer
    odds = scorer.log_odds(tokens_of([in_group(UNSEEN, range(120, 200)), in_group(UNSEEN, [])]))
    assert (odds[0] == odds[1]).all()
