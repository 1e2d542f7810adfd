"""Model-written mail, and ways to run the real command on it."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from spamnb.message import Message
from spamnb.store.model_file import read_model
from spamnb.text import reading
from spamnb.text.spelling import spellings_of
from spamnb.text.tokens import Words

ROOT = Path(__file__).resolve().parent.parent
CORPORA = ROOT / "corpora"
SHARED = ROOT.parent / "shared"
COMMAND = str(Path(sys.executable).with_name("spamnb"))
PRIZE = (CORPORA / "try/prize.eml").read_bytes()
MEETING = (CORPORA / "try/meeting.eml").read_bytes()
SEPARATOR = b"From sender@example.com Mon Mar  2 10:15:00 2026\n"
VOCABULARY = {
    "spam": "prize winner cash claim urgent offer cheap pills casino bonus lottery free".split(),
    "ham": "meeting agenda report lunch review patch draft budget thanks notes plan".split(),
}


def need(is_there, what):
    """Skip without it, but never in CI."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    need(shutil.which(name), name)
    return shutil.which(name)


def mail(body="hello", subject="note", headers="", date="2 Mar 2026"):
    head = f"From: a@example.com\nDate: {date} 10:00:00 +0000\nSubject: {subject}\n{headers}\n"
    return head.encode() + (body if isinstance(body, bytes) else body.encode()) + b"\n"


def html(body):
    return mail(body, headers="Content-Type: text/html; charset=utf-8\n")


def mails(label, count, start=0, **options):
    """Distinct mails in the label's vocabulary, the same on every run."""
    made = []
    for number in range(start, start + count):
        chance = random.Random(f"{label}{number}")
        words = chance.choices([*VOCABULARY[label], "the", "for", "you", "today"], k=40)
        made.append(mail(f"{' '.join(words)} ref{label}{number}", " ".join(words[:3]), **options))
    return made


def folder(path, messages):
    path.mkdir(parents=True, exist_ok=True)
    for number, message in enumerate(messages):
        (path / f"{number:05}.eml").write_bytes(message)
    return path


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def mbox(messages):
    return b"".join(SEPARATOR + message + b"\n" for message in messages)


def maildir(path, read=(), unread=()):
    for name in ("cur", "new", "tmp"):
        (path / name).mkdir(parents=True, exist_ok=True)
    for pattern, messages in (("cur/{}.host:2,S", read), ("new/{}.host", unread)):
        for message in messages:
            (path / pattern.format(os.urandom(6).hex())).write_bytes(message)
    return path


def files_in(path):
    return sorted(file for name in ("cur", "new") for file in (path / name).glob("*"))


def mail_of(data):
    return reading.mail_of(Message("", data))


def identified(data):
    return reading.identified(Message("", data))


def tokens(message):
    """As `explain` spells them."""
    words = Words([mail_of(message)], plain=False)
    return {name for name, _ in spellings_of(words, np.unique(words.tokens.hashes)).values()}


class Spamnb:
    """The installed command, on one model."""

    def __init__(self, model):
        self.model, self.store = Path(model), Path(f"{model}.sqlite")

    def words(self, command, *arguments):
        return [COMMAND, command, "-m", str(self.model), *map(str, arguments)]

    def __call__(self, *arguments, stdin=b"", status=0, **options):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        words = self.words(*arguments)
        done = subprocess.run(words, input=data, capture_output=True, timeout=100, **options)
        done.out, done.err = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        assert done.returncode == status, done.err
        assert "Traceback" not in done.err
        return done

    def rows(self, command, *arguments, **options):
        return list(
            map(json.loads, self(command, "--json", *arguments, **options).out.splitlines())
        )

    def json(self, *arguments, **options):
        (row,) = self.rows(*arguments, **options)
        return row

    def labels(self):
        """As `info` gives them. Tests ask so often that a process each time would be felt."""
        return read_model(str(self.model)).labels

    def scores(self, *sources):
        return [row["log_odds"] for row in self.rows("classify", *sources)]

    def files(self):
        return self.model.read_bytes(), self.store.read_bytes()

    def copied_to(self, model):
        other = Spamnb(model)
        other.model.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.model, other.model)
        shutil.copy(self.store, other.store)
        return other


def corrections_in(spamnb):
    """The labels that have one."""
    with closing(sqlite3.connect(spamnb.store)) as store:
        return {
            label for (label,) in store.execute("SELECT label FROM lessons WHERE is_correction")
        }
