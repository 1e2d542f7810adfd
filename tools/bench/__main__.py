import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tools.bench import serving, stores
from tools.bench.imap import imap, large_imap
from tools.bench.robustness import doubt, lopsided, padding, small
from tools.bench.scale import base, growth, room
from tools.bench.timing import Cost, bogofilter, heading, row, spamnb, timed, together, typical

Corpus = dict[str, list[bytes]]

SCIKIT_LEARN = """
import sys, numpy, sklearn.naive_bayes
table = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
sklearn.naive_bayes.GaussianNB().fit(table[:, :-1], table[:, -1])
"""


def trained(root: Path, corpus: Corpus, form: str = "folder") -> tuple[Path, Path, Cost]:
    spam, ham = (stores.FORMS[form](root / label, corpus[label]) for label in ("spam", "ham"))
    os.sync()
    return spam, ham, spamnb("train", root / "model", "--spam", spam, "--ham", ham)


def peer_trained(root: Path, spam: Path, ham: Path) -> Cost | None:
    return together(
        *(bogofilter(root / "words", flag, "-B", own) for flag, own in (("-s", spam), ("-n", ham)))
    )


def typical_message(root: Path, corpus: Corpus) -> Path:
    mails = sorted(corpus["spam"] + corpus["ham"], key=len)
    (root / "message").write_bytes(b"Message-ID: <new@example.com>\n" + mails[len(mails) // 2])
    return root / "message"


def forms(root: Path, corpus: Corpus) -> None:
    """Three times the corpus, in each form."""
    corpus = {label: list(stores.multiplied(mails, 3)) for label, mails in corpus.items()}
    heading(f"{sum(map(len, corpus.values())):,} messages")
    for form in stores.FORMS:
        (place := root / "form").mkdir()
        spam, ham, training = trained(place, corpus, form)
        has_peer = form in ("folder", "Maildir", "mbox", "MH")
        row(f"`train`, {form}", training, peer_trained(place, spam, ham) if has_peer else None)
        peer = (
            bogofilter(place / "words", "-TT", *["-M"] * (form == "mbox"), "-B", spam, ham)
            if has_peer
            else None
        )
        row(f"`classify`, {form}", spamnb("classify", place / "model", spam, ham), peer)
        if form == "mbox":
            peer = bogofilter(place / "words", "-TT", "-M", stdin=ham)
            row(
                "`classify`, the ham on standard input",
                spamnb("classify", place / "model", stdin=ham),
                peer,
            )
        if form == "CSV":
            row("`classify --lines`", spamnb("classify", place / "model", "--lines", spam, ham))
        shutil.rmtree(place)
    labelled = [
        b"X-Gmail-Labels: %b\n" % name.encode() + m for name, own in corpus.items() for m in own
    ]
    row(
        "`train`, Takeout", spamnb("train", root / "model", stores.mbox(root / "takeout", labelled))
    )


def commands(root: Path, corpus: Corpus) -> None:
    heading(f"{sum(map(len, corpus.values())):,} messages")
    model, message = root / "model", typical_message(root, corpus)
    spam, ham, training = trained(root, corpus)
    row("`train`", training, peer_trained(root, spam, ham))
    row("`train`, the same again", spamnb("train", model, "--spam", spam, "--ham", ham))
    row("`train`, one correction", spamnb("train", model, "--ham", message))
    row("`train --defer`, one correction", spamnb("train", model, "--defer", "--spam", message))
    row("`train --forget`, one", spamnb("train", model, "--forget", message))
    row(
        "`evaluate --folds 5`",
        spamnb("evaluate", model, "--folds", 5, "--spam", spam, "--ham", ham),
    )
    row("`evaluate`, from the store", spamnb("evaluate", model))
    row("`evaluate --replay`, from the store", spamnb("evaluate", model, "--replay"))
    row("`evaluate --report`, from the store", spamnb("evaluate", model, "--report", root / "page"))
    peer = bogofilter(root / "words", "-vvv", "-B", spam, ham)
    row("`explain --json`", spamnb("explain", model, "--json", spam, ham), peer)
    row("`explain`", spamnb("explain", model, spam, ham), peer)
    account = stores.maildir(root / "account", corpus["ham"])
    stores.maildir(account / ".Junk", corpus["spam"])
    for title in ("the first run", "nothing new"):
        row(f"`train --maildir`, {title}", spamnb("train", root / "other", "--maildir", account))
    inbox = stores.maildir(root / "inbox", corpus["spam"] + corpus["ham"], "new/{}.host")
    stores.maildir(inbox / ".Junk", [])
    row("`sort`, all unread", spamnb("sort", model, inbox))
    serving.one_message(model, root / "words", message, corpus["spam"] + corpus["ham"])


def server(root: Path, corpus: Corpus) -> None:
    trained(root, corpus)
    serving.milter_beside_spamd(root / "model", corpus["spam"] + corpus["ham"])
    serving.heavy_loads(root / "model", corpus["spam"] + corpus["ham"])


def tables(root: Path, _: Corpus) -> None:
    heading("Ten numbers a row", "numpy's `loadtxt` and scikit-learn")
    for rows in (100_000, 1_000_000):
        table, model = stores.number_table(root / f"{rows}.csv", rows), root / str(rows)
        peer = typical(lambda path=table: timed(sys.executable, "-c", SCIKIT_LEARN, path), 2)
        row(f"`train`, {rows:,} rows", spamnb("train", model, "--kind", "gaussian", table), peer)
        row(f"`classify`, {rows:,} rows", spamnb("classify", model, table))


SECTIONS = {
    own.__name__: own
    for own in (
        commands,
        server,
        imap,
        large_imap,
        forms,
        growth,
        tables,
        padding,
        lopsided,
        small,
        doubt,
        room,
        base,
    )
}

parser = argparse.ArgumentParser(description="Time spamnb, and print Markdown tables.")
parser.add_argument("corpora", type=Path, nargs="*", default=[Path("corpora/spamassassin")])
parser.add_argument("--only", choices=SECTIONS, action="append")
arguments = parser.parse_args()
for name in arguments.only or SECTIONS:
    with tempfile.TemporaryDirectory() as scratch:
        keeps_apart = SECTIONS[name] in (room, base)
        given = arguments.corpora if keeps_apart else stores.corpus_in(arguments.corpora)
        SECTIONS[name](Path(scratch), given)
