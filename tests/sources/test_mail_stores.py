import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from spamnb.errors import DataError, MissingError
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
        mbox(MAILS).decode().encode("utf-16"),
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


@pytest.mark.parametrize(
    "forged",
    [
        b"X-Mozilla-Status: 0009\n",
        b"X-Mozilla-Status2: 00200000\n",
        b"X-IMAP: 1 2\nSubject: FOLDER INTERNAL DATA\n",
    ],
)
def test_a_sender_cannot_mark_a_mail_as_the_stores_own(tmp_path, forged):
    delivered = b"Received: by us\n" + forged + TRICKY
    assert len(read(saved(tmp_path / "box", mbox([delivered] * 2)))) == 2


@pytest.mark.parametrize("before", [[], [mail("long " * 300)]], ids=["first", "later"])
def test_a_forged_length_does_not_swallow_the_next_mail(tmp_path, before):
    head, body = TRICKY.split(b"\n\n", 1)
    length = len(body + b"\n" + mbox(MAILS[:1]))
    greedy = head + b"\nContent-Length: %d\n\n" % length + body
    sent = [*before, greedy, MAILS[0], with_length(MAILS[1]) if before else MAILS[1]]
    assert read(saved(tmp_path / "box", mbox(sent))) == identities(sent)


def test_an_odd_mail_does_not_hide_in_the_one_before(tmp_path):
    long_sender = SEPARATOR.replace(b"sender", b'"a b' + b"c" * 900 + b'"')
    data = mbox([TRICKY, b"X-Only: this\n\nbody\n"]) + long_sender + MAILS[0]
    assert len(read(saved(tmp_path / "box", data))) == 3


@pytest.mark.parametrize(
    "start",
    [b"\x1f\x8b\x08\n", b"BZh91AY&SY\n", b"PK\x03\x04\0\n", b"%PDF-\n", b"3\n", mbox(MAILS)],
    ids=["gzip", "bzip2", "zip", "pdf", "emlx", "mbox"],
)
def test_a_file_in_a_maildir_is_one_mail_whatever_it_looks_like(tmp_path, start):
    data = start + TRICKY + PLIST % 3
    (message,) = Reader().messages(str(maildir(tmp_path, unread=[data])))
    assert message.data == data


def test_a_mail_that_compresses_well_is_no_bomb(tmp_path):
    box = maildir(tmp_path, [zstd(TRICKY + bytes(100_000_000))])
    assert next(Reader().messages(str(box))).data.startswith(TRICKY)


def test_a_huge_emlx_is_not_deleted_by_its_own_body(tmp_path):
    message = TRICKY + PLIST % 3 + b"x" * 11_000_000
    path = saved(tmp_path / "1.emlx", b"%d\n" % len(message) + message + PLIST % 1)
    assert next(Reader().messages(str(path))).data.startswith(TRICKY)


def test_a_printed_source_is_accepted_back(sample, tmp_path):
    deleted = mail(headers="X-Mozilla-Status: 0008\n")
    paths = [
        saved(tmp_path / "box.gz", gzip.compress(mbox([MAILS[0], deleted, MAILS[3]]))),
        saved(tmp_path / "a\tb\udce9\u202e", mbox(MAILS[1:3])),
        saved(tmp_path / "box.gz:2", MAILS[4]),
    ]
    printed = sample("classify", *paths).out.splitlines()
    sources = [line.split("\t")[2] for line in printed]
    assert len(sources) == 5
    assert sample("classify", *sources[::-1]).out.splitlines() == printed[::-1]


def test_a_number_that_names_nothing(tmp_path):
    path = saved(tmp_path / "box", mbox([TRICKY, mail(headers="X-Mozilla-Status: 0008\n")]))
    for number, cause in [(0, "from 1"), (2, "deleted"), (3, "holds 2")]:
        with pytest.raises(MissingError, match=cause):
            read(f"{path}:{number}")


def test_a_printed_line_is_accepted_back(sample, tmp_path):
    path = saved(tmp_path / "texts", "lunch at noon\n\nclaim your prize\n")
    last = sample.rows("classify", "--lines", path)[-1]
    assert sample.json("classify", "--lines", last["source"]) == last
    assert sample.json("classify", last["source"]) == last


def test_an_empty_message_on_standard_input_is_an_error(trained):
    for command in (["classify"], ["train", "--spam", "-"]):
        assert "standard input is empty" in trained(*command, stdin="\n", status=65).err
    assert not trained("classify", "--files-from", "-").out


def test_evolutions_cache_and_cyrus(tmp_path):
    for name, data in zip(("cur/00/7", "cur/3f/12"), MAILS, strict=False):
        saved(tmp_path / "evolution" / name, data)
    assert sorted(read(tmp_path / "evolution")) == sorted(identities(MAILS[:2]))
    cyrus = {"9.": MAILS[0], "10.": MAILS[1], "cyrus.header": b"\xa1\x02\x8b\rCyrus mailbox"}
    for name, data in cyrus.items():
        saved(tmp_path / "cyrus" / name, data)
    assert read(tmp_path / "cyrus") == identities(MAILS[:2])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("u.1", b"2 M1e C6b390e11\n\x01\x02N   00000000000000AA\n" + TRICKY, "dbox"),
        ("dump", (b"text:\n" + TRICKY) * 2, "doveadm fetch"),
        ("dump", b"\f\n".join([b"uid: 1\ntext:\n" + TRICKY] * 2), "doveadm fetch"),
        ("box", b"\1\1\1\1\n" + TRICKY, "MMDF"),
        ("In.mbx", mbox(MAILS).replace(b"\n", b"\r"), "line ends"),
        ("RMAIL", b"BABYL OPTIONS:\nVersion: 5\n", "unrmail"),
        ("a.msg", b"\xd0\xcf\x11\xe0" + bytes(600), "msgconvert"),
        ("a.pst", b"!BDN" + bytes(600), "readpst"),
        ("cur/1:2,S", random.Random(1).randbytes(900), "damaged or encrypted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_store_that_cannot_be_read_is_refused_in_a_folder_too(tmp_path, name, data, cause):
    saved(tmp_path / name, data)
    with pytest.raises(DataError, match=f"{name} .*{cause}"):
        read(tmp_path)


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
