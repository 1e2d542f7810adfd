import pytest

from tests.support import mail, tokens

OUTSIDE = "Received: from x ([203.0.113.9]) by mx.example.com with ESMTPS\n"
ENVELOPE = "Return-Path: <bounce@mail.example.com>\n"
SIGNED = "DKIM-Signature: v=1; d=example.com; s=a\n"
TO_SELF = "To: b@example.com\n"
# Exim writes the envelope's address, in which a sender can quote any words.
POSING = OUTSIDE.replace("ESMTPS", 'esmtps (envelope-from <" by mx with %s "@example.net>)')


@pytest.mark.parametrize(
    "headers",
    [
        "",
        OUTSIDE + ENVELOPE,
        OUTSIDE + "Message-ID: <1@example.com>\n",
        OUTSIDE + SIGNED,
        OUTSIDE + SIGNED + TO_SELF,
        OUTSIDE.replace("ESMTPS", "ESMTPSA") + TO_SELF,
        OUTSIDE.replace("ESMTPS", "esmtpsa") + TO_SELF,
        OUTSIDE.replace("203.0.113", "10.0.0") + TO_SELF,
    ],
)
def test_a_from_that_is_borne_out_counts(headers):
    assert "from:example com" in tokens(mail(headers=headers))


@pytest.mark.parametrize(
    "headers",
    [
        OUTSIDE,
        OUTSIDE + "Return-Path: <x@other.example>\nReply-To: a@example.com\n",
        OUTSIDE + ENVELOPE + TO_SELF,
        OUTSIDE + OUTSIDE.replace("ESMTPS", "ESMTPSA") + TO_SELF,
        POSING % "ESMTPSA" + TO_SELF,
        POSING % "LMTP" + TO_SELF,
        OUTSIDE + SIGNED + "Authentication-Results: mx; dkim=fail\n",
        OUTSIDE + ENVELOPE + "Authentication-Results: mx; dmarc=fail\n",
    ],
)
def test_a_forged_from_earns_nothing(headers):
    found = tokens(mail(headers=headers))
    assert "unconfirmed-from:example com" in found
    assert not {f"{name}:example com" for name in ("from", "return-path", "reply-to")} & found


@pytest.mark.parametrize(
    "delivery",
    [
        "from mx.example.com\n\tby store with LMTP\n\tid kF7B+zDdQ:T2\n\t(envelope-from <a@b.c>)",
        "from mx ([198.51.100.1])\n\t(using TLSv1.3 with cipher X)\n\tby store with LMTPS id kF7B",
        "from mx ([unix socket])\n\t by store (Cyrus 3.6) with LMTPA;\n\t Mon, 4 Jan 2027",
    ],
)
@pytest.mark.parametrize("arrival", ["", OUTSIDE, OUTSIDE.replace("ESMTPS", "ESMTPSA") + TO_SELF])
def test_delivery_by_lmtp_changes_no_token(delivery, arrival):
    delivered = mail(headers=f"{ENVELOPE}Received: {delivery}\n{arrival}")
    assert tokens(delivered) == tokens(mail(headers=ENVELOPE + arrival))


def test_habits_are_shown_in_words():
    headers = (
        'From: "Example Shop" <news@example.com>\nReceived: by mx\n'
        "Received: from a.example.com (b.example.com [203.0.113.9])\n\tby mx with SMTP; Mon\n"
        "Date: Mon, 4 Jan 2027 10:00:00 +0000\nTo: b@example.org\nContent-Type: text/html\n\n"
    )
    assert {
        "header order:from date to type",
        'from form:"x" <x@x>',
        "to form:x@x",
        "date form:a, 9 a 9 9:9:9 +9",
        "sender name:like the domain",
        "first relay form:from x (x [x]) by x with x;",
        "first host:the sender's, true greeting",
        "html size:16 to 31 characters",
    } <= tokens(f"{headers}<p>New this week</p>".encode())


@pytest.mark.parametrize(
    ("origin", "names"),
    [
        ("from a.example.net (b.example.net [203.0.113.9])", "another's, true greeting"),
        ("from example.com (b.example.net [203.0.113.9])", "another's, greets as the sender"),
        ("from example.org (b.example.com [203.0.113.9])", "the sender's, false greeting"),
        ("from example.com (unknown [IPv6:2001:db8::1])", "nameless, greets as the sender"),
        ("from [203.0.113.9] (helo=example.com)", "nameless, greets as the sender"),
        ("from b.example.com ([203.0.113.9]:25 helo=example.com)", "the sender's, true greeting"),
        ("from unknown (HELO example.org) (203.0.113.9)", "nameless, false greeting"),
        ("from [10.0.0.2] ([203.0.113.9])", "nameless, false greeting"),
        ("from ruby (b.example.com [203.0.113.9])", "the sender's, false greeting"),
        ("from [203.0.113.9]", "not given"),
        ("from example.com (example.com [10.0.0.1])", "none"),
    ],
)
def test_the_first_public_host_is_held_against_from(origin, names):
    steps = f"Received: {origin} by mx\nReceived: from desk (desk [192.168.1.2]) by office\n"
    assert f"first host:{names}" in tokens(mail(headers=steps))


def test_a_local_step_changes_no_habit():
    """A milter judges a mail before these steps, and it is learned after them."""
    local = "Received: from mx (localhost [127.0.0.1]) by mx with ESMTP\n"
    added = tokens(mail(headers=2 * local + OUTSIDE)) ^ tokens(mail(headers=OUTSIDE))
    assert {token.partition(":")[0] for token in added} == {"received"}
