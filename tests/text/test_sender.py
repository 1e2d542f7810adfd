import pytest

from tests.support import mail, tokens

OUTSIDE = "Received: from x ([203.0.113.9]) by mx.example.com with ESMTPS\n"
ENVELOPE = "Return-Path: <bounce@mail.example.com>\n"
SIGNED = "DKIM-Signature: v=1; d=example.com; s=a\n"
TO_SELF = "To: b@example.com\n"


@pytest.mark.parametrize(
    "headers",
    [
        "",
        OUTSIDE + ENVELOPE,
        OUTSIDE + "Message-ID: <1@example.com>\n",
        OUTSIDE + SIGNED,
        OUTSIDE + SIGNED + TO_SELF,
        OUTSIDE.replace("ESMTPS", "ESMTPSA") + TO_SELF,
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
        OUTSIDE + SIGNED + "Authentication-Results: mx; dkim=fail\n",
        OUTSIDE + ENVELOPE + "Authentication-Results: mx; dmarc=fail\n",
    ],
)
def test_a_forged_from_earns_nothing(headers):
    found = tokens(mail(headers=headers))
    assert "unconfirmed-from:example com" in found
    assert not {f"{name}:example com" for name in ("from", "return-path", "reply-to")} & found


def test_habits_are_shown_in_words():
    headers = (
        'From: "Example Shop" <news@example.com>\nReceived: by mx\nMessage-ID: <1042.ab7f0@x>\n'
        'To: b@example.org\nContent-Type: multipart/mixed; boundary="=_12"\n\n'
    )
    assert {
        "header order:from id to type",
        "message id shape:x4.x5",
        "boundary shape:=_x2",
        'from form:"x" <x@x>',
        "to form:x@x",
        "sender name:like the domain",
    } <= tokens(headers.encode())
