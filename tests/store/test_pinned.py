"""Values that users' files already hold. If one of these changes, their models go wrong."""

from pathlib import Path

import numpy as np
import pytest

import spamnb as api
from spamnb.text.spelling import spellings_of
from spamnb.text.tokens import Words
from tests.support import Spamnb, identified, mail, mail_of

VERSION_1 = Path(__file__).with_name("version1")
PAGE = mail(
    '<p>Guaranteed 12345 café <a href="http://shop.example.com/x">x</a>',
    "cash prize",
    "Message-ID: <1@example.com>\nContent-Type: text/html; charset=utf-8\n",
)
HASHES = {
    "subject:prize": 0x4017D1FDEB,
    "subject:cash prize": 0x2CFC10759B,
    "from:example": 0xB33B5CBF03,
    "message-id:example com": 0x166B29CD565,
    "guaranteed": 0x1A6CFD2F7E1,
    "café": 0x1ABE8080C8B,
    "guara…": 0x1CF2BB8AD9A,
    "(5-digit number)": 0x19E7F4711D6,
    "guaranteed 12345": 0x225B7F42AFD,
    "link:shop.example.com": 0x29F16D38832,
    "url:shop example": 0x2C64ED80A6A,
    "part:text/html": 0x33AF7C616F9,
}


def test_each_kind_of_token_keeps_its_hash():
    words = Words([mail_of(PAGE)], plain=False)
    spellings = spellings_of(words, np.unique(words.tokens.hashes))
    found = {spelling[0]: token for token, spelling in spellings.items()}
    assert {name: found[name] for name in HASHES} == HASHES


@pytest.mark.parametrize(
    ("message", "identity"),
    [
        (PAGE, "04bf5f3742e25c60387ac7334ae2fb77"),
        (mail("one\nFrom here\n", "=?iso-8859-1?q?caf=E9?="), "5504de9b71b948c05ea7057120fce3ef"),
        (mail("x", "тема"), "311809326c1e257766cd3d616f6ea1f2"),
        ("Lunch at noon?", "914ff4e77e7b13500b58b378c5ba6890"),
    ],
    ids=["html", "encoded subject", "raw subject", "text"],
)
def test_a_message_keeps_its_identity(message, identity):
    assert identified(message)[1].hex() == identity


@pytest.mark.parametrize(
    ("message", "log_odds"),
    [
        ("meeting agenda", -1.5707566948782048),
        ("cash prize", 1.210615053829232),
        (mail("claim the urgent offer today", "winner"), 3.0104672247693958),
    ],
)
def test_a_model_of_format_1_keeps_its_scores(message, log_odds):
    classifier = api.Classifier.open(VERSION_1 / "mail.joblib")
    assert classifier.classify(message).log_odds == pytest.approx(log_odds, abs=1e-9)


def test_a_model_of_features_of_format_1_keeps_its_scores():
    row = "outlook,temperature,humidity,windy\nsunny,cool,high,true\n"
    result = Spamnb(VERSION_1 / "table.joblib").json("classify", stdin=row)
    assert (result["verdict"], result["log_odds"]) == ("no", pytest.approx(0.9447922420063692))


@pytest.mark.parametrize(
    ("text", "log_odds"),
    [("meeting agenda", -2.442555961407204), ("cash prize", 1.4888957446302342)],
)
def test_a_model_of_format_2_keeps_its_scores(text, log_odds):
    classifier = api.Classifier.open(VERSION_1.with_name("version2") / "mail.joblib")
    assert classifier.classify(text).log_odds == pytest.approx(log_odds, abs=1e-9)
