"""Write the same mail in each form that spamnb reads."""

import bz2
import csv
import gzip
import json
import lzma
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from spamnb import zstd
from spamnb.message import Message
from spamnb.sources.labelled import Source, Sources
from spamnb.sources.reader import Reader
from spamnb.text import reading
from spamnb.text.fields import visible_text
from spamnb.text.mime import Mail

SEPARATOR = b"From sender@example.com Mon Mar  2 10:15:00 2026\n"
PLIST = b'<?xml version="1.0"?>\n<plist><dict></dict></plist>\n'


def corpus_in(roots: list[Path]) -> dict[str, list[bytes]]:
    """From folders that each have an index, or spam/ and ham/."""
    reader, corpus = Reader(), {"spam": [], "ham": []}
    sources = [Source(str(root)) for root in roots]
    for message in Sources(reader, sources).read_all(sources):
        corpus[message.label].append(re.sub(rb"\AFrom .*\n", b"", message.data))
    return corpus


def multiplied(mails: list[bytes], times: int) -> Iterator[bytes]:
    """Distinct mails: in each copy, one word in twelve is new, so the vocabulary grows too."""
    yield from mails
    for copy in range(1, times):
        for mail in mails:
            words = mail.split(b" ")
            for at in range(copy, len(words), 12):
                words[at] += b"q%c" % (96 + copy) * words[at].isalnum()
            yield b"Message-ID: <%d@example.com>\n" % copy + b" ".join(words)


def files(folder: Path, name: str, mails: list[bytes]) -> Path:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for number, mail in enumerate(mails, 1):
        (folder / name.format(number)).write_bytes(mail)
    return folder


def maildir(folder: Path, mails: list[bytes], name: str = "cur/{:06}.host:2,S") -> Path:
    for subfolder in ("cur", "new", "tmp"):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    return files(folder, name, mails)


def mbox(path: Path, mails: list[bytes], pack: Callable[[bytes], bytes] = bytes) -> Path:
    quoted = (SEPARATOR + mail.replace(b"\nFrom ", b"\n>From ") + b"\n\n" for mail in mails)
    path.write_bytes(pack(b"".join(quoted)))
    return path


def mail_of(data: bytes) -> Mail:
    return reading.mail_of(Message("", data))


def texts_of(mails: list[bytes]) -> list[str]:
    return [" ".join(re.findall(r"\w+", visible_text(mail_of(mail)))[:40]) for mail in mails]


def text_table(path: Path, mails: list[bytes]) -> Path:
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps({"text": text}) + "\n" for text in texts_of(mails))
        else:
            csv.writer(file).writerows([["text"], *([text] for text in texts_of(mails))])
    return path


def number_table(path: Path, rows: int) -> Path:
    chance = random.Random(0)
    with path.open("w") as file:
        print(*(f"x{column}" for column in range(10)), "label", sep=",", file=file)
        for _ in range(rows):
            label = chance.randrange(2)
            print(*(f"{chance.gauss(label / 2):.4f}" for _ in range(10)), label, sep=",", file=file)
    return path


FORMS: dict[str, Callable[[Path, list[bytes]], Path]] = {
    "folder": lambda path, mails: files(path, "{:06}.eml", mails),
    "Maildir": maildir,
    "mbox": mbox,
    "MH": lambda path, mails: files(path, "{}", mails),
    "emlx": lambda path, mails: files(
        path, "{}.emlx", [b"%d\n" % len(m) + m + PLIST for m in mails]
    ),
    "Maildir, gzip": lambda path, mails: maildir(path, list(map(gzip.compress, mails))),
    "mbox, gzip": lambda path, mails: mbox(path, mails, lambda data: gzip.compress(data, 1)),
    "mbox, bzip2": lambda path, mails: mbox(path, mails, bz2.compress),
    "mbox, xz": lambda path, mails: mbox(path, mails, lambda data: lzma.compress(data, preset=0)),
    "mbox, zstd": lambda path, mails: mbox(
        path, mails, lambda data: zstd.ZstdCompressor().compress(data, 2)
    ),
    "CSV": lambda path, mails: text_table(path.with_suffix(".csv"), mails),
    "JSON Lines": lambda path, mails: text_table(path.with_suffix(".jsonl"), mails),
}
