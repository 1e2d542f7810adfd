import itertools
import re

import pytest

from spamnb.accounts import rules
from spamnb.accounts.headers import delivery_of
from tests.support import ROOT

SMTP = b"Received: from a.example (a.example [192.0.2.1])\n\tby mx (Postfix) with ESMTPS id 1\n"
LMTP = b"Return-Path: <a@example.com>\nReceived: from mx by mx with LMTP id 2\n"
OURS = b"X-Spamnb: spam probability=0.9990\n"


def test_the_manual_prints_the_table():
    def in_words(word):
        return (word.label or "nothing").capitalize() + ", as a correction" * word.is_correction

    section = (ROOT / "docs/training.md").read_text().partition("## A whole account")[2]
    rows = re.findall(r"(?m)^\| \d+ \| (.*) \| (.*) \|$", section)
    assert rows == [(rule.when, in_words(rule.word)) for rule in rules.RULES]


def test_nothing_that_a_sender_can_cause_teaches_ham():
    sides, marks = ("ham", "junk", "unsure"), ("", "spam", rules.PASSED)
    for side, mark, keyword, is_repeat, put_by in itertools.product(
        sides, marks, ("", "spam", "ham"), (False, True), ("", rules.SORT, rules.UNDO)
    ):
        facts = rules.Facts(side, put_by, mark=mark, keyword=keyword, is_repeat=is_repeat)
        assert rules.word_on(facts).label != "ham"


@pytest.mark.parametrize(
    ("header", "mark"),
    [
        (OURS + SMTP, "spam"),
        (b"x-spamnb: unsure probability=0.6\n" + LMTP + SMTP + OURS, rules.PASSED),
        (LMTP + OURS + SMTP, "spam"),
        ((LMTP + OURS + SMTP).replace(b"\n", b"\r\n"), "spam"),
        (SMTP + OURS, ""),
        (LMTP + SMTP + OURS + SMTP, ""),
        (LMTP + OURS, ""),
        (SMTP.replace(b"id 1", b'for <" with LMTP"@example.com>') + OURS + SMTP, ""),
        (SMTP.replace(b"from a.example", b"from x with LMTP") + OURS + SMTP, ""),
        (SMTP + b"\n" + OURS, ""),
    ],
)
def test_our_header_is_told_from_a_senders_by_its_place(header, mark):
    assert delivery_of(header + b"Subject: x\n\nbody")[1] == mark
