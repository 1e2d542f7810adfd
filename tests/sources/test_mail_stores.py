import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from spamnb.errors import DataError
from spamnb.sources import mbox as mbox_module
from spamnb.sources.reader import Reader
from spamnb.store.records import compress as zstd
from tests.support import SEPARATOR, files_in, folder, identified, mail, maildir, mails, mbox, saved

TRICKY = mail("one\n\nFrom Russia with love\nYear: 1963\n\nFrom 9:00 on\nPlace: here\n")
MAILS = [*mails("spam", 2), TRICKY, *mails("ham", 2)]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(50)
PLIST = b'<?xml version="1.0"?>\n<plist><dict><key>flags</key><integer>%d</integer></dict></plist>'


def identities(messages):
    return [identified(message)[1] for message in messages]


def read(path, notes=None):
    reader = Reader(([] if notes is None else notes).append)
    return identities(message.data for message in reader.messages(str(path)))


def with_length(message):
    head, body = message.split(b"\n\n", 1)
    return head + b"\nContent-Length: %d\n\n" % len(body) + body


@pytest.mark.parametrize(
    "data",
    [
        mbox(MAILS),
        mbox(message.replace(b"\nFrom R", b"\n>From R") for message in MAILS),
        mbox(map(with_length, MAILS)),
        mbox(b"Content-Length: 7\n" + message for message in MAILS),
        mbox(MAILS).replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + mbox(MAILS),
        b"\n" + mbox(MAILS).rstrip(),
        mbox(b">" + SEPARATOR + message for message in MAILS),
        mbox(MAILS).replace(SEPARATOR, b"From \n"),
        b"".join(b"From - \r\n" + message for message in MAILS),
        mbox([mail("x", "FOLDER INTERNAL DATA", "X-IMAP: 1 2\n"), *MAILS]),
        mbox([*MAILS, mail(headers="X-Mozilla-Status: 0009\n")]),
        mbox([mail(headers="X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n"), *MAILS]),
        *(pack(mbox(MAILS)) for pack in (gzip.compress, bz2.compress, lzma.compress, zstd)),
    ],
    ids=lambda data: str(len(data)),
)
def test_mbox_forms(tmp_path, data):
    assert read(saved(tmp_path / "box", data)) == identities(MAILS)


def test_content_length_holds_a_whole_unquoted_mail(tmp_path):
    forwarded = mail(b"see this:\n\n" + mbox(MAILS[:1]))
    path = saved(tmp_path / "box", mbox(map(with_length, [forwarded, TRICKY])))
    assert read(path) == identities([forwarded, TRICKY])


def test_mbox_splits_alike_wherever_chunks_end(monkeypatch):
    chance = random.Random(2)
    monkeypatch.setattr(mbox_module, "LOOK_AHEAD", 200)
    for _ in range(200):
        monkeypatch.setattr(mbox_module, "CHUNK_BYTES", chance.randrange(1, 400))
        chosen = chance.choices(MAILS, k=6)
        data, cut = mbox(chosen), chance.randrange(10, 300)
        assert identities(mbox_module.Mbox(data[:cut], io.BytesIO(data[cut:]))) == identities(
            chosen
        )


def test_a_huge_message_does_not_hide_the_next(tmp_path):
    path = saved(tmp_path / "box", mbox([mail("x" * 25_000_000), TRICKY]))
    assert read(path)[1:] == identities([TRICKY])


def test_sources_are_numbered_only_among_several(sample, tmp_path):
    one = saved(tmp_path / "one", mbox(MAILS[:1]))
    rows = sample.rows("classify", one, "-", stdin=mbox(MAILS[:2]))
    assert [row["source"] for row in rows] == [str(one), "-:1", "-:2"]


def test_maildir_with_dovecots_files(tmp_path):
    box = maildir(tmp_path, read=[MAILS[0], gzip.compress(MAILS[1])], unread=[zstd(TRICKY)])
    maildir(box / ".Junk", read=MAILS[3:])
    for name in ("cur/1:2,ST", "tmp/2", "dovecot-uidlist", "dovecot.index"):
        saved(box / name, MAILS[4])
    assert sorted(read(box)) == sorted(identities(MAILS[:3]))


def test_a_file_renamed_while_the_maildir_is_read(tmp_path):
    box = maildir(tmp_path, unread=MAILS[:3])
    messages = Reader().messages(str(box))
    first = next(messages)
    _, renamed, deleted = files_in(box)
    expected = [first.data, renamed.read_bytes()]
    renamed.rename(box / f"cur/{renamed.name}:2,S")
    deleted.unlink()
    assert [first.data, *(message.data for message in messages)] == expected


def test_mh(tmp_path):
    for name, data in zip(("2", "10", ",3", "notes", ".mh_sequences"), MAILS, strict=True):
        saved(tmp_path / name, data)
    assert read(tmp_path) == identities(MAILS[:2])


def test_emlx(tmp_path):
    for number, flags in enumerate((1, 3)):
        data = b"%d  \n" % len(MAILS[number]) + MAILS[number] + PLIST % flags
        saved(tmp_path / f"{number}.emlx", data)
    assert read(tmp_path) == identities(MAILS[:1])


def test_what_is_not_mail_is_skipped_and_counted(tmp_path):
    folder(tmp_path, MAILS)
    strays = {"a.png": PNG, ".DS_Store": b"\0", "Inbox.msf": "// x", "index": "spam 0.eml", "e": ""}
    for name, data in strays.items():
        saved(tmp_path / name, data)
    (tmp_path / "loop").symlink_to(tmp_path)
    notes = []
    assert read(tmp_path, notes) == identities(MAILS)
    assert notes == [f"{tmp_path}: skipped 5 not mail"]


def archive(kind):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as files:
            files.writestr("a.eml", TRICKY)
    else:
        with tarfile.open(fileobj=data, mode=kind) as files:
            files.addfile(tarfile.TarInfo("a.eml"))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (PNG, "not mail"),
        (archive("zip"), "unzip"),
        (archive("w"), "tar xf"),
        (archive("w:gz"), "tar xf"),
        (b"!BDN" + bytes(600), "readpst"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "msgconvert"),
        (gzip.compress(mbox(MAILS))[:-9], "cut short"),
        (zstd(SEPARATOR + TRICKY + bytes(100_000_000)), "expands"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_when_named(tmp_path, data, advice):
    with pytest.raises(DataError, match=advice):
        next(Reader().messages(str(saved(tmp_path / "file", data))))


def test_an_empty_source_is_said_to_be(sample, tmp_path):
    done = sample("classify", saved(tmp_path / "box", ""), maildir(tmp_path / "dir"))
    assert (done.out, done.err.count("is empty")) == ("", 2)


def test_damaged_stores_never_crash_the_reader(tmp_path):
    chance = random.Random(3)
    seeds = [mbox(map(with_length, MAILS)), b"9\n" + TRICKY + PLIST % 1, gzip.compress(mbox(MAILS))]
    outcomes = set()
    for _ in range(600):
        data = bytearray(chance.choice(seeds))
        for _ in range(4):
            at = chance.randrange(min(len(data), chance.choice([9, 9999])))
            data[at : at + chance.randrange(9)] = chance.choice(
                [b"\n", b"\nFrom ", b"9", b"\0", b""]
            )
        try:
            outcomes.add(bool(read(saved(tmp_path / "file", bytes(data)))))
        except DataError:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes


def test_real_samples(corpus):
    root = corpus("formats")
    for name, count in (("content-length", 29), ("simple", 3), ("unmunged", 2)):
        assert len(read(root / f"mimekit-mbox/{name}.mbox.txt")) == count
    apple = root / "apple-emlx"
    assert read(apple / "input/Messages/114862.emlx") == read(apple / "expected_results/114862.eml")
    assert len(read(apple / "input")) == 10
    assert len(read(root / "mikel-mail")) == 74


@pytest.mark.parametrize(
    "name", ["spamassassin", "modern", "modern-spam", "enron1", "enron2", "enron3"]
)
def test_every_shared_message_gets_a_verdict(sample, corpus, name):
    expected = sorted(map(str, (corpus(name) / "mail").iterdir()))
    assert [row["source"] for row in sample.rows("classify", corpus(name) / "mail")] == expected
