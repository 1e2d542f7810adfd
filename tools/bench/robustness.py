"""What padding, wrong labels, and small or lopsided training do to the verdicts."""

import random
import re
import string
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

import spamnb
from spamnb.arrays import Indices, Mask, Tokens
from spamnb.bayes.calibration import SURE
from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_fit import fit_tokens
from spamnb.text.fields import visible_text
from spamnb.text.mime import Mail
from spamnb.text.tokens import Words
from tools.bench.stores import mail_of

LEARNED_SHARE = 0.6
PADDING_WORDS = 500
DRAWS = 5
SMALL_SIZES, SMALL_DRAWS = (30, 60), 100
MISFILED = {"ham": 0.01, "spam": 0.05}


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


class Tokenized:
    """A corpus that is read once, to be fitted to many times."""

    def __init__(self, corpus: dict[str, list[bytes]]) -> None:
        mails = list(map(mail_of, corpus["ham"] + corpus["spam"]))
        batches = (Words(mails[at : at + 256], plain=False) for at in range(0, len(mails), 256))
        self.packed = [own for words in batches for own in words.tokens.packed(repeats=False)]
        self.truth = np.repeat([0, 1], [len(corpus["ham"]), len(corpus["spam"])])

    def trial(self, learned: Indices, filed: Indices, tested: Indices) -> tuple[Mask, list[float]]:
        """Which learned messages are doubted, and the shares of ham and spam called spam."""
        index = Index(enumerate(self.packed[row] for row in learned), filed, 2)
        fit = fit_tokens(index, Settings(), np.zeros(len(learned), bool), is_spam_filter=True)
        log_odds = fit.scorer.log_odds(Tokens.unpacked([self.packed[row] for row in tested]))
        is_spam = log_odds[:, 1] >= SURE
        return fit.is_doubted, [is_spam[self.truth[tested] == label].mean() for label in (0, 1)]


def small(_: Path, corpus: dict[str, list[bytes]]) -> None:
    print("\n| Learned of each label | Ham lost | Spam caught |\n| --- | --- | --- |")
    mail, chance = Tokenized(corpus), np.random.default_rng(0)
    for size in SMALL_SIZES:
        shares = []
        for _draw in range(SMALL_DRAWS):
            ham, spam = (chance.permutation(np.flatnonzero(mail.truth == own)) for own in (0, 1))
            learned = np.append(ham[:size], spam[:size])
            tested = np.append(ham[size:][:700], spam[size:][:150])
            shares.append(mail.trial(learned, mail.truth[learned], tested)[1])
        lost, caught = np.mean(shares, axis=0)
        print(f"| {size} | {lost:.2%} | {caught:.0%} |")


def doubt(_: Path, corpus: dict[str, list[bytes]]) -> None:
    print("\n| Misfiled spam, ham | Of those, doubted | Of the doubted, misfiled", end="")
    print(f" | Ham lost | Spam caught |\n|{' --- |' * 5}")
    mail, chance = Tokenized(corpus), np.random.default_rng(0)
    for times in (0, 1, 2):
        rates = times * np.array([MISFILED["ham"], MISFILED["spam"]])
        counts, shares = np.zeros(3), []
        for _draw in range(DRAWS):
            rows = chance.permutation(len(mail.truth))
            learned, tested = np.split(rows, [int(LEARNED_SHARE * len(rows))])
            is_wrong = chance.random(len(learned)) < rates[mail.truth[learned]]
            is_doubted, own = mail.trial(learned, mail.truth[learned] ^ is_wrong, tested)
            counts += [(is_wrong & is_doubted).sum(), is_wrong.sum(), is_doubted.sum()]
            shares.append(own)
        (both, wrong, doubted), (lost, caught) = counts, np.mean(shares, axis=0)
        print(
            f"| {rates[1]:.0%}, {rates[0]:.0%} | {both:.0f} of {wrong:.0f}"
            f" | {both:.0f} of {doubted:.0f} | {lost:.2%} | {caught:.0%} |"
        )
