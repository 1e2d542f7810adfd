"""What a reader sees of a mail's parts is read, and what a reader does not see is not."""

import base64
import random

import pytest

from spamnb.store.records import compress, pack_mail, unpack_mail
from tests.support import mail_of, tokens

EVENT = "BEGIN:VCALENDAR\r\nUID:7\r\nDESCRIPTION:a\\nnee\r\n dle\\, b\r\nEND:VCALENDAR\r\n"
JUNK = random.Random(1).randbytes(3000)


def part(kind, content):
    data = content if isinstance(content, bytes) else content.encode()
    head = f"Content-Type: {kind}\nContent-Transfer-Encoding: base64\n\n"
    return head + base64.encodebytes(data).decode()


def several(kind, *parts):
    body = "".join(f"\n--{kind}\n{one}" for one in parts)
    return f"Content-Type: multipart/{kind}; boundary={kind}\n{body}\n--{kind}--\n"


def whole(entity):
    return f"Subject: x\n{entity}".encode()


NEEDLE, PROSE = part("text/html", "<p>needle"), part("text/plain", "meeting")


@pytest.mark.parametrize(
    "entity",
    [
        part("application/octet-stream; name=a.HTM", "<p>nee<b>dle"),
        part("image/svg+xml", "<svg><text>needle</text></svg>"),
        part('application/octet-stream; name="=?utf-8?q?a=2Eeml?="', whole(NEEDLE)),
        part("application/ics", EVENT),
        part("application/octet-stream; name=a.ics", EVENT),
        part("text/calendar", EVENT),
        part("text/plain; format=flowed; delsp=yes", "nee \r\ndle"),
        part("text/plain", "%PDF-1.4 needle"),
        part("text/plain", JUNK + b"A needle, in a line of text. " * 4),
        part("text/plain", "needle".encode("utf-16")),
        part("text/plain; charset=iso-2022-jp-2", "\x1b.J\x1bNA needle"),
        part("(a comment) text/plain", "needle"),
        several("digest", "\n" + whole(NEEDLE).decode()),
        several("mixed", *[""] * 20_000, NEEDLE, *[""] * 20_000),
        several("mixed", *["Content-Type: image/png\n\nx"] * 1100, NEEDLE),
        several("mixed", *[part("text/html", "<br>")] * 300, NEEDLE),
        several("mixed", part("text/plain", "needle"), part("text/html", "x")),
        several("alternative", part("text/plain", "needle"), part("text/html", " ")),
        several("alternative", NEEDLE, PROSE),
        NEEDLE.replace("\n\n", "\n\n" + "=" * 5000),
        "Content-Transfer-Encoding: base64\n\n" + "IA==" * 5000 + "bmVlZGxl",
        "Content-Transfer-Encoding: 7bit (not base64)\n\nneedle",
        "Content-Type: =?utf-8?q?image/png?=\n\nneedle",
        "X: y\n" * 100_000 + NEEDLE,
    ],
    ids=lambda entity: f"{entity[14:50]!r} {len(entity)}",
)
def test_what_shows_is_read(entity):
    assert "needle" in tokens(whole(entity))


@pytest.mark.parametrize(
    "entity",
    [
        several("alternative", PROSE, NEEDLE),
        several("alternative", part("text/html", "meeting"), NEEDLE),
        several("alternative", PROSE, several("related", NEEDLE, part("image/png", "x"))),
    ],
    ids=["plain", "earlier HTML", "related"],
)
def test_an_alternative_that_is_not_shown_is_not_read(entity):
    assert {"needle", "meeting"} & tokens(whole(entity)) == {"needle"}


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("text/plain; name=a.pdf", b"%PDF-1.4\n1 0 obj\n"),
        ("text/plain; name=a.dat", JUNK),
        ("text/plain", JUNK),
    ],
    ids=["PDF", "attached", "inline"],
)
def test_binary_data_gives_no_words(kind, content):
    assert tokens(whole(part(kind, content))) == tokens(whole(part(kind, "")))


def test_a_record_holds_the_whole_mail():
    found = mail_of(whole(several("alternative", PROSE, NEEDLE)))
    assert unpack_mail(pack_mail(found)) == found


def test_a_record_of_version_1():
    pieces = [b"\nSubject: x\n", b"text/plain", b"", b"meeting", b"text/html", b"", b"<p>needle"]
    found = unpack_mail(compress(b"\xff".join(pieces)))
    assert found.header("subject") == "x"
    assert found.parts == mail_of(whole(several("alternative", PROSE, NEEDLE))).parts
    assert unpack_mail(compress(b"\xfftext/plain\xff\xffhi")) == mail_of("hi")
