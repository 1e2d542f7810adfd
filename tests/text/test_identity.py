import base64
import sys

import pytest

from spamnb.message import Message
from spamnb.text import reading
from spamnb.text.identity import arrival_of
from tests.support import SEPARATOR, identified, mail, mail_of

ORIGINAL = mail("one\nFrom here on\ntwo", "cash", "Message-ID: <1@example.com>\n")
OWN_HEADER = b"X-Spamnb: ham probability=0.1000\n"
SPAMASSASSIN = b"Received: from localhost by mx.example.com\n\twith SpamAssassin (version 4.0.1);\n"


def in_parts(head, *parts):
    body = b"".join(b"\n--edge\nContent-Type: " + part for part in parts)
    return head + b"\nContent-Type: multipart/mixed; boundary=edge\n" + body + b"\n--edge--\n"


def wrapped(original, kind=b"message/rfc822", more=()):
    head = SPAMASSASSIN + original.partition(b"\n\n")[0].replace(b"ct: ", b"ct: [FILTERED] ")
    inner = kind + b"; x-spam-type=original\n\n" + original
    return in_parts(head, b"text/plain\n\nA report.\n", inner, *more)


def unwrapped(data):
    return reading.identified(Message("", data), unwrap=True)


def test_copies_are_the_same_mail():
    copies = [
        ORIGINAL.replace(b"\n", b"\r\n"),
        SEPARATOR + ORIGINAL.replace(b"\nFrom here", b"\n>From here") + b"\n",
        OWN_HEADER + b"Received: by relay\n" + ORIGINAL,
    ]
    assert {identified(copy)[1:] for copy in copies} == {(identified(ORIGINAL).identity, ())}
    assert identified(ORIGINAL.replace(b"two", b"six"))[1] != identified(ORIGINAL)[1]


@pytest.mark.parametrize(
    "message",
    [
        b"\xef\xbb\xbf" + ORIGINAL,
        b"\xef\xbb\xbf" + SEPARATOR + ORIGINAL,
        b"\n\n" + ORIGINAL,
        ORIGINAL.decode().encode("utf-16"),
        b"Lunch at noon?\n",
    ],
    ids=["BOM", "BOM and envelope", "blank lines", "UTF-16", "bare text"],
)
@pytest.mark.parametrize("above", [b"", SEPARATOR + b"Return-Path: <a@b>\nReceived: by\n\tx\n"])
def test_a_delivery_does_not_change_what_opens_oddly(message, above):
    delivered = identified(above + OWN_HEADER + message)
    assert delivered.identity == identified(message).identity
    assert delivered.mail.header("x-spamnb").startswith("ham")


@pytest.mark.parametrize("charset", ["utf-8", "koi8-r", "iso-2022-jp"])
def test_no_added_header_changes_how_the_subject_counts(charset):
    message = mail("x", "тема письма").decode().encode(charset)
    added = [b"", b"X-Note: caf\xe9 d\xe9j\xe0\n", "X-Note: 件名\n".encode(), b"X: charset=big5\n"]
    assert len({identified(header + message).identity for header in added}) == 1


@pytest.mark.parametrize(
    ("message", "former"),
    [
        (b"X-Note: caf\xe9\n" + mail("x", "тема"), "9af93d5b0d3a8741a8e89f457da51063"),
        (mail("x", "[SPAM] hi"), "f7cbfa7596b9664958bd013d0a466a1b"),
        (OWN_HEADER + b"\xef\xbb\xbf" + ORIGINAL, "446969a59976e220c473b43c4d6a4854"),
    ],
    ids=["guessed", "tagged", "BOM"],
)
def test_the_identity_of_format_1_is_still_known(message, former):
    if b"X-Note" in message and sys.version_info >= (3, 15):
        pytest.skip("format 1 guessed with a detector that this Python lacks")
    assert [identity.hex() for identity in identified(message).former] == [former]


@pytest.mark.parametrize(
    "above",
    [
        b"",
        b"Received: by mx.example.com (Postfix, from userid 110)\n",
        b"Received: from mx.example.com ([198.51.100.2])\n\tby store with LMTP id 1; now\n",
        b"Received: from localhost (localhost [127.0.0.1]) by mx with ESMTP\n",
        b"Received: from pop.example.com [198.51.100.2]\n\tby desk with POP3 (fetchmail-6.4)\n",
        b"Received: from mail by mx with local (Exim 4.96)\n",
    ],
)
@pytest.mark.parametrize("kind", [b"message/rfc822", b"text/plain"])
def test_a_wrapper_is_learned_as_its_original(above, kind):
    wrapper = above + wrapped(ORIGINAL, kind)
    whole = identified(wrapper)
    assert unwrapped(wrapper) == (mail_of(ORIGINAL), identified(ORIGINAL).identity, (whole[1],))
    assert whole.mail == mail_of(wrapper) != mail_of(ORIGINAL)


@pytest.mark.parametrize(
    "imitation",
    [
        b"Received: from x ([203.0.113.9]) by mx with ESMTP\n" + wrapped(ORIGINAL),
        b"Received: from [127.0.0.1] (x [203.0.113.9]) by mx with ESMTP\n" + wrapped(ORIGINAL),
        b'Received: from x ([203.0.113.9]) by mx with esmtp (envelope-from <" with LMTP"@x>)\n'
        + wrapped(ORIGINAL),
        wrapped(ORIGINAL, more=[b"text/html\n\nBuy pills"]),
        wrapped(ORIGINAL).replace(b"<1@", b"<2@", 1),
        wrapped(ORIGINAL).replace(b"From: a@", b"From: b@", 1),
        wrapped(ORIGINAL).replace(b"cash", b"pills", 1),
        wrapped(ORIGINAL).replace(SPAMASSASSIN, b""),
        wrapped(ORIGINAL).replace(b"; x-spam-type=original", b""),
    ],
    ids=range(9),
)
def test_an_imitation_is_a_mail_of_its_own(imitation):
    assert unwrapped(imitation) == identified(imitation)


def test_attached_mails_keep_their_identities():
    forward = in_parts(b"Subject: inner", b"message/rfc822\n\n" + mail("deeper"))
    forward = forward.replace(b"edge", b"other")
    message = in_parts(
        b"Subject: Fwd: these got through",
        b"text/plain\n\nSee below.",
        b"message/rfc822\n\n" + ORIGINAL,
        b"application/octet-stream; name=a.EML\nContent-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(mail("second").replace(b"\n", b"\r\n")),
        b"message/rfc822\n\n" + forward,
    )
    found = [identified(one).identity for one in reading.attached_mails(message)]
    assert found == [identified(one).identity for one in (ORIGINAL, mail("second"), forward)]
    assert mail_of(message).is_forwarding
    assert not mail_of(ORIGINAL).is_forwarding
    assert reading.attached_mails(ORIGINAL) == []


@pytest.mark.parametrize("time", ["9" * 20 + ":00:00 +0000", "10:00:00 -" + "9" * 20])
def test_an_impossible_date_is_no_date(time):
    assert arrival_of(mail_of(f"Date: 1 Jan 2020 {time}\n\nx".encode())) is None


def test_the_list_is_looked_up():
    assert mail_of(mail(headers="List-ID: <a.example>\n")).header("list-id") == "<a.example>"
