import math
import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

from tests.support import CORPORA, saved

LABELS = ["blue", "green", "red"]


def table(path, header, rows):
    return saved(path, "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def assert_agrees(spamnb, source, theirs, features):
    rows = spamnb.rows("explain", source)
    logs = theirs.predict_log_proba(features)
    for row, expected in zip(rows, logs, strict=True):
        if "probabilities" in row:
            assert list(row["probabilities"].values()) == pytest.approx(np.exp(expected), abs=1e-6)
            expected = np.sort(expected)[-2:]
        assert row["log_odds"] == pytest.approx(expected[1] - expected[0], abs=1e-6)
        total = row["bias"] + sum(token["log_odds"] for token in row["tokens"])
        assert total == pytest.approx(row["log_odds"], abs=1e-9)
    assert [row["verdict"] for row in rows] == list(theirs.predict(features))


@pytest.mark.parametrize("labels", [["ham", "spam"], LABELS])
@pytest.mark.parametrize(
    ("kind", "peer"), [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB)]
)
@pytest.mark.parametrize("alpha", [None, 0.3])
def test_text_agrees_with_scikit_learn(spamnb, tmp_path, labels, kind, peer, alpha):
    chance = random.Random(5)
    words = ["".join(chance.choices("abcdefgh", k=chance.randrange(2, 14))) for _ in range(300)]
    texts = [" ".join(chance.choices(words[:250], k=chance.randrange(1, 600))) for _ in range(50)]
    truth = chance.choices(labels, k=50)
    new = [" ".join(chance.choices(words, k=20)) for _ in range(15)]
    options = ["--alpha", alpha] if alpha else []
    source = table(tmp_path / "old.csv", "label,text", zip(truth, texts, strict=True))
    spamnb("train", "--plain", "--kind", kind, *options, source)
    counter = CountVectorizer()
    theirs = peer(alpha=alpha or 1).fit(counter.fit_transform(texts), truth)
    assert_agrees(
        spamnb, table(tmp_path / "new.csv", "text", zip(new)), theirs, counter.transform(new)
    )


@pytest.mark.parametrize("kind", ["gaussian", "categorical"])
def test_features_agree_with_scikit_learn(spamnb, tmp_path, kind):
    chance = np.random.default_rng(6)
    truth = chance.choice(LABELS, 120)
    if kind == "gaussian":
        values, theirs = chance.normal([0, 50, 9e4], [1, 9, 2e4], (120, 3)), GaussianNB()
    else:
        values, theirs = chance.integers(0, [2, 3, 5], (120, 3)), CategoricalNB()
    rows = [[*row, label] for row, label in zip(values.tolist(), truth, strict=True)]
    spamnb("train", "--kind", kind, table(tmp_path / "old.csv", "a,b,c,colour", rows))
    reordered = table(tmp_path / "new.csv", "C,a,b", values[:20, [2, 0, 1]].tolist())
    assert_agrees(spamnb, reordered, theirs.fit(values, truth), values[:20])


def test_hooray(spamnb, tmp_path):
    counts = {"spam": (8, (10, 6, 5, 9)), "ham": (4, (2, 4, 8, 6))}
    words = ["hooray", "congratulations", "giftcard", "money"]
    rows = []
    for label, (messages, times) in counts.items():
        bag = np.repeat(words, times)
        rows += [(label, " ".join(bag[number::messages])) for number in range(messages)]
    spamnb("train", "--plain", "--alpha", 0, table(tmp_path / "t.csv", "label,text", rows))
    assert spamnb("classify", stdin=" ".join(words)).out == "spam\t0.7353\t-\n"


def test_weather(spamnb):
    spamnb("train", "--kind", "categorical", "--alpha", 0, CORPORA / "weather.csv")
    header = "outlook,temperature,humidity,windy\n"
    rows = spamnb.rows("classify", stdin=f"{header}Sunny,cool,high,true\novercast,cool,high,true\n")
    assert (rows[0]["verdict"], round(rows[0]["probability"], 4)) == ("no", 0.7954)
    assert math.isfinite(rows[1]["log_odds"])
    spamnb("train", "--m-estimate", 6)
    empty, unseen = spamnb.rows("classify", stdin=f"{header}sunny,,,\nsunny,foggy,,\n")
    odds_of_yes = 9 / 5 * ((2 + 6 / 3) / (9 + 6)) / ((3 + 6 / 3) / (5 + 6))
    assert empty["probabilities"]["yes"] == pytest.approx(odds_of_yes / (1 + odds_of_yes))
    assert unseen["probabilities"] == empty["probabilities"]


def test_mixed_shows_its_choice_and_each_columns_share(spamnb):
    done = spamnb("train", "--kind", "mixed", CORPORA / "loans.csv")
    assert "age (gaussian)" in done.out and "housing (categorical)" in done.out
    row = spamnb.json("explain", stdin="age;income;housing;employment\n41,5;;own;student\n")
    assert {own["token"] for own in row["tokens"]} == {
        "age=41.5",
        "housing=own",
        "employment=student",
    }


def test_a_constant_column_does_no_harm(spamnb, tmp_path):
    rows = [(n, 0.1, "low" if n < 4 else "high") for n in range(10)]
    spamnb("train", "--kind", "gaussian", table(tmp_path / "t.csv", "x,same,class", rows))
    first, second = spamnb.scores(table(tmp_path / "new.csv", "x,same", [(3, 0.1), (3, 900)]))
    assert first == second > 0


def test_a_word_among_numbers_is_named_and_nothing_is_kept(spamnb, tmp_path):
    spamnb("train", "--kind", "gaussian", CORPORA / "purchases.csv")
    before = spamnb.files()
    bad = table(tmp_path / "t.csv", "age,salary,purchased", [(30, 1, "no"), (40, "lots", "yes")])
    for command in ("train", "classify", "evaluate"):
        assert "row 3, column 'salary': 'lots'" in spamnb(command, bad, status=65).err
    assert "salary" in spamnb("classify", stdin="age,x\n3,4\n", status=65).err
    assert spamnb.files() == before
