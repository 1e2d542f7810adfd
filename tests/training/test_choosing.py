import random

import spamnb as api
from spamnb.store.database import open_store
from spamnb.training import choosing, writing
from tests.support import PRIZE, mails


def lessons(label, sender, count, start):
    return [
        api.Message("", mail.replace(b"a@example.com", sender.encode()), label)
        for day in range(count)
        for mail in mails(label, 1, start + day, date=f"{1 + day % 28} Mar {2000 + day // 28}")
    ]


def test_a_busy_sender_crowds_out_no_one_and_order_does_not_matter(tmp_path, monkeypatch):
    for module in (choosing, writing):
        monkeypatch.setattr(module, "MOST_FITTED", 40)
    busy, rare = (
        lessons("ham", "list@example.com", 200, 0),
        lessons("ham", "aunt@x.example", 2, 900),
    )
    everything = busy[1:] + rare + lessons("spam", "x@example.net", 10, 0)
    scores = set()
    for seed in range(3):
        path, mixed = tmp_path / str(seed), random.Random(seed).sample(everything, len(everything))
        for part in (mixed[:70], mixed[70:]):
            with api.learning(path) as learner:
                learner.learn_all(part)
                learner.learn(busy[0].data, "ham")
        classifier = api.Classifier.open(path)
        scores.add(classifier.classify(PRIZE).log_odds)
    assert len(scores) == 1 and classifier.model.labels == {"ham": 202, "spam": 10}

    def is_fitted(word):
        return any(token.token == word for token in classifier.explain(word).tokens)

    assert all(map(is_fitted, ["refham0", "refham199", "refham900", "refham901", "refspam9"]))
    assert not is_fitted("refham100")
    with open_store(str(path)) as store, store.reading():
        assert store.execute("SELECT count(*) FROM tokens").fetchone()[0] <= 42
