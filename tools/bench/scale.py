"""A lifetime of mail, and models that are fitted to other lessons than all their own."""

import shutil
from collections import Counter
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import spamnb as api
from spamnb.sources.labelled import Source, Sources
from spamnb.sources.reader import Reader
from spamnb.training import choosing
from tools.bench import serving, stores
from tools.bench.timing import heading, row, spamnb

SIZES = (20_000, 100_000)
OWN_LESSONS = 100


def growth(root: Path, corpus: dict[str, list[bytes]]) -> None:
    total = sum(map(len, corpus.values()))
    for size in SIZES:
        heading(f"An account of {size:,} mails", "Python importing click and numpy")
        account, model, message = root / "account", root / f"{size}/model", root / "message"
        for label, folder in (("ham", account), ("spam", account / ".Junk")):
            grown = stores.multiplied(corpus[label], size // total + 1)
            stores.maildir(folder, list(islice(grown, size * len(corpus[label]) // total)))
        message.write_bytes(b"Message-ID: <new@example.com>\n" + corpus["ham"][0])
        training = spamnb("train", model, "--maildir", account)
        kilobytes = Path(f"{model}.sqlite").stat().st_size / size / 1000
        row(f"`train --maildir`; the store has {kilobytes:.1f} KB a mail", training)
        row("`train --maildir`, nothing new", spamnb("train", model, "--maildir", account))
        row("`train`, one correction", spamnb("train", model, "--ham", message))
        row("`classify --passthrough`", *serving.cold_delivery(model, message))
        for words in (["sort", account], ["review", "--all"], ["evaluate"], ["undo"]):
            row(
                f"`{' '.join(w for w in words if w != account)}`",
                spamnb(words[0], model, *words[1:]),
            )
        shutil.rmtree(account)


def in_order(folder: Path) -> list[api.Message]:
    sources = [Source(str(folder))]
    return list(Sources(Reader(), sources).read_all(sources))


def mistakes(
    path: Path, old: list[api.Message], new: list[api.Message], base: Path | None = None
) -> Counter[str]:
    """By label, the new messages that are wrongly called spam, or wrongly not."""
    with api.learning(path, base=base) as learner:
        learner.learn_all(old)
    results = zip(new, api.Classifier.open(path).classify_all(new), strict=True)
    return Counter(
        own.label for own, result in results if (result.verdict == "spam") != (own.label == "spam")
    )


def as_shares(wrong: Counter[str], tested: list[api.Message]) -> str:
    total = Counter(own.label for own in tested)
    return f"{wrong['ham'] / total['ham']:.2%} | {wrong['spam'] / total['spam']:.1%}"


def room(root: Path, folders: list[Path]) -> None:
    """Test each of the last five tenths, with room in the fit for only some of the mail before."""
    corpora = list(map(in_order, folders))

    def tenths(first: int, end: int) -> list[api.Message]:
        return [m for own in corpora for m in own[len(own) * first // 10 : len(own) * end // 10]]

    print("\n| Fitted | Ham lost | Spam missed |\n| --- | --- | --- |")
    for part in (1, 2, 5):
        wrong: Counter[str] = Counter()
        for cut in range(5, 10):
            old = tenths(0, cut)
            with patch.object(choosing, "MOST_FITTED", len(old) // part):
                wrong += mistakes(root / f"{part}-{cut}", old, tenths(cut, cut + 1))
        print(f"| 1/{part} | {as_shares(wrong, tenths(5, 10))} |")


def base(root: Path, folders: list[Path]) -> None:
    """Each corpus in turn is a user with a few lessons, and the others are the base."""
    corpora = {folder.name: in_order(folder) for folder in folders}
    print("\n| User | Alone: ham lost | Spam missed | Over the base: ham lost | Spam missed |")
    print(f"|{' --- |' * 5}")
    for name, own in corpora.items() if len(corpora) > 1 else ():
        with api.learning(others := root / f"{name}-base", defer=True) as learner:
            learner.learn_all(m for other in corpora if other != name for m in corpora[other])
        old, new = own[:OWN_LESSONS], own[OWN_LESSONS:]
        alone = as_shares(mistakes(root / f"{name}-alone", old, new), new)
        over = as_shares(mistakes(root / name, old, new, others), new)
        print(f"| {name} | {alone} | {over} |")
