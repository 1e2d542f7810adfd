"""A lifetime of mail, and models that are fitted to other lessons than all their own."""

import shutil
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


def tested(
    path: Path, old: list[api.Message], new: list[api.Message], base: Path | None = None
) -> str:
    with api.learning(path, base=base) as learner:
        learner.learn_all(old)
    called = {"ham": [], "spam": []}
    for message, result in zip(new, api.Classifier.open(path).classify_all(new), strict=True):
        called[message.label].append(result.verdict == "spam")
    lost, caught = (sum(own) / len(own) for own in called.values())
    return f"{lost:.2%} | {1 - caught:.1%}"


def room(root: Path, folders: list[Path]) -> None:
    """Learn the first nine tenths of each corpus, with room in the fit for only some of it."""
    corpora = list(map(in_order, folders))
    old = [message for own in corpora for message in own[: len(own) * 9 // 10]]
    new = [message for own in corpora for message in own[len(own) * 9 // 10 :]]
    print(f"\n| Fitted, of {len(old):,} | Ham lost | Spam missed |\n| --- | --- | --- |")
    for most in (len(old), len(old) // 2, len(old) // 5):
        with patch.object(choosing, "MOST_FITTED", most):
            print(f"| {most:,} | {tested(root / str(most), old, new)} |")


def base(root: Path, folders: list[Path]) -> None:
    """Each corpus in turn is a user with a few lessons, and the others are the base."""
    corpora = {folder.name: in_order(folder) for folder in folders}
    print("\n| User | Alone: ham lost | Spam missed | Over the base: ham lost | Spam missed |")
    print(f"|{' --- |' * 5}")
    for name, own in corpora.items() if len(corpora) > 1 else ():
        with api.learning(others := root / f"{name}-base", defer=True) as learner:
            learner.learn_all(m for other in corpora if other != name for m in corpora[other])
        old, new = own[:OWN_LESSONS], own[OWN_LESSONS:]
        alone, over = (
            tested(root / f"{name}-alone", old, new),
            tested(root / name, old, new, others),
        )
        print(f"| {name} | {alone} | {over} |")
