"""What padding and lopsided training do to the verdicts."""

import random
import re
import string
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import spamnb
from spamnb.text.fields import visible_text
from spamnb.text.mime import Mail
from spamnb.text.tokens import Words
from tools.bench.stores import mail_of

LEARNED_SHARE = 0.6
PADDING_WORDS = 500
DRAWS = 5


def fitted(path: Path, corpus: dict[str, list[bytes]]) -> spamnb.Classifier:
    with spamnb.learning(path) as learner:
        learner.learn_all(
            spamnb.Message("", m, label) for label, own in corpus.items() for m in own
        )
    return spamnb.Classifier.open(path)


def called_spam(classifier: spamnb.Classifier, mails: list[Mail]) -> float:
    log_odds = classifier.log_odds(Words(mails, plain=False).tokens)
    return float((classifier.judge.verdicts(log_odds) == 1).mean())


def padded(mail: Mail, before: str = "", after: str = "") -> Mail:
    parts = [p._replace(text=f"{before} {p.text} {after}") if p.text else p for p in mail.parts]
    return mail._replace(parts=parts)


def padding(root: Path, corpus: dict[str, list[bytes]]) -> None:
    """Learn the earlier mail, then pad the later spam."""
    old = {label: own[: int(LEARNED_SHARE * len(own))] for label, own in corpus.items()}
    classifier, chance = fitted(root / "model", old), random.Random(0)
    spam = list(map(mail_of, corpus["spam"][len(old["spam"]) :]))
    seen = {
        label: Counter(
            word
            for mail in own
            for word in sorted(set(re.findall("[a-z]+", visible_text(mail_of(mail)).lower())))
        )
        for label, own in old.items()
    }
    pools = {
        "random letters": [
            "".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(9999)
        ],
        "random real words": sorted(seen["spam"] + seen["ham"]),
        "real words, with a full stop after one in ten": [
            word + "." * (at % 10 == 0)
            for at, word in enumerate(sorted(seen["spam"] + seen["ham"]))
        ],
        "the 500 commonest ham words": [word for word, _ in seen["ham"].most_common(500)],
    }
    places: dict[str, Callable[[Mail, str], Mail]] = {
        "headers": lambda mail, words: mail._replace(
            head=mail.head + re.sub(r"(\S+) ((?:\S+ ?){1,24})", r"\nX-\1: \2", words)
        ),
        "after": lambda mail, words: padded(mail, after=words),
        "before": lambda mail, words: padded(mail, before=words),
        "both": lambda mail, words: padded(mail, words, words),
    }
    print(f"\n| Caught, from {called_spam(classifier, spam):.0%} | {' | '.join(places)} |")
    print(f"|{' --- |' * (len(places) + 1)}")
    for name, pool in pools.items():
        shares = (
            called_spam(
                classifier, [pad(m, " ".join(chance.choices(pool, k=PADDING_WORDS))) for m in spam]
            )
            for pad in places.values()
        )
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |")


def lopsided(root: Path, corpus: dict[str, list[bytes]]) -> None:
    print("\n| Learned | Ham lost | Spam caught |\n| --- | --- | --- |")
    chance = random.Random(0)
    for sizes in ({"ham": 20, "spam": 500}, {"ham": 500, "spam": 20}):
        sizes = {label: min(size, len(corpus[label]) // 2) for label, size in sizes.items()}
        shares: Counter[str] = Counter()
        for draw in range(DRAWS):
            mixed = {label: chance.sample(own, len(own)) for label, own in corpus.items()}
            learned = {label: own[: sizes[label]] for label, own in mixed.items()}
            classifier = fitted(root / f"{sizes['ham']}-{draw}", learned)
            for label, own in mixed.items():
                shares[label] += (
                    called_spam(classifier, list(map(mail_of, own[sizes[label] :][:1000]))) / DRAWS
                )
        learned_text = f"{sizes['ham']} ham, {sizes['spam']} spam"
        print(f"| {learned_text} | {shares['ham']:.2%} | {shares['spam']:.0%} |")
