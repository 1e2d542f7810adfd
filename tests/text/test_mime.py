import base64
import email
import quopri
import re
import unicodedata
from email.errors import InvalidBase64LengthDefect
from email.header import Header

import pytest

from spamnb.charsets import decode
from spamnb.store.records import pack_mail
from spamnb.text.fields import visible_text
from tests.support import mail, mail_of, tokens

MIXED = 'Content-Type: multipart/mixed; boundary="b"\n'
ENCODINGS = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring, "8bit": bytes}


@pytest.mark.parametrize(
    ("text", "charsets"),
    [
        ("Größe café déjà vu", "iso-8859-1 windows-1252 cp850 utf-7"),
        ("Привет как ваши дела", "koi8-r windows-1251 cp866"),
        ("無料のお知らせです", "shift_jis euc-jp iso-2022-jp"),
        ("免费发票", "gb2312 gb18030"),
        ("무료 상담", "ks_c_5601-1987 euc-kr"),
    ],
)
def test_packing_does_not_change_tokens(text, charsets):
    expected = tokens(mail(text, text))
    for charset in ["utf-8", *charsets.split()]:
        word = f"=?{charset}?B?{base64.b64encode(text.encode(charset)).decode()}?="
        for name, encode in ENCODINGS.items():
            headers = f"Content-Type: text/plain; charset={charset}\n"
            headers += f"MIME-Version: 1.0\nContent-Transfer-Encoding: {name}\n"
            message = mail(encode(text.encode(charset)), word, headers)
            assert tokens(message) == expected, (charset, name)
            assert tokens(message.replace(b"\n", b"\r\n")) == expected
    decomposed = unicodedata.normalize("NFD", text)
    assert tokens(mail(decomposed, decomposed)) == expected
    assert tokens(mail(text.upper(), text.upper())) == expected


def test_subject_folded_over_several_encoded_words():
    subject = "очень длинная тема письма " * 6
    assert tokens(mail("x", Header(subject, "utf-8").encode())) == tokens(mail("x", subject))


@pytest.mark.parametrize(("charset", "text"), [("gbk", "免费"), ("cp1251", "да")])
def test_character_sets_named_with_an_x(charset, text):
    headers = f"Content-Type: text/plain; charset=x-{charset}\n"
    assert tokens(mail(text.encode(charset), headers=headers)) == tokens(mail(text))


@pytest.mark.parametrize(
    ("text", "charsets"),
    [
        ("Größere Übungen für Anfänger, déjà vu im Café.", "cp1252 utf-8 utf-8-sig"),
        ("Привет, как ваши дела? Встреча завтра в десять утра.", "koi8-r cp1251"),
        ("無料のお知らせです。今すぐご確認ください。", "shift_jis euc-jp iso-2022-jp"),
        ("我们公司可以免费为您提供各种发票，欢迎来电。", "gb2312"),
        ("我們公司可以免費為您提供各種發票，歡迎來電。", "big5"),
        ("무료 상담을 지금 바로 신청하세요. 감사합니다.", "euc-kr"),
    ],
)
def test_an_undeclared_character_set_is_detected(text, charsets):
    for charset in charsets.split():
        assert decode(text.encode(charset)).removeprefix("\ufeff") == text, charset


def test_raw_subject_in_the_bodys_character_set():
    message = mail("x", "тема", "Content-Type: text/plain; charset=koi8-r\n")
    assert "subject:тема" in tokens(message.decode().encode("koi8-r"))


@pytest.mark.parametrize(
    "message",
    [
        mail("needle", headers=MIXED),
        mail("needle", headers="Content-Type: multipart/mixed\n"),
        mail("--other\nContent-Transfer-Encoding: base64\n\nbmVlZGxl\n--other--", headers=MIXED),
        mail("--b\nContent-Type: text/plain\nneedle\n--b--", headers=MIXED),
        mail("--b\nneedle", headers=MIXED),
        mail("--b\nContent-Type: image/png\n\n" + "--bx\n" * 2000 + "--b\n\nneedle", headers=MIXED),
        mail("--b\nContent-Type: image/png\n\n" * 2000 + "--b\n\nneedle", headers=MIXED),
        mail(f"--b\n\n{' ' * 1_100_000}\n" * 3 + "--b\n\nneedle", headers=MIXED),
        mail("needle", headers='Content-Type: text/plain; x="charset=utf-16"; charset=utf-8\n'),
        mail("--b\n\nx\n--bb\nneedle\n--b--", headers=MIXED),
        mail("--b\nContent-Type: message/rfc822\n\nSubject: x\n\nneedle\n--b--", headers=MIXED),
        mail("bmV*lZG!xl I", headers="Content-Transfer-Encoding: base64\n"),
        mail("eCA=\nbmVlZGxl", headers="Content-Transfer-Encoding: BASE64\n"),
        mail("bmVlZGxl", headers="broken line\nContent-Transfer-Encoding: base64\n"),
        mail("bmVlZGxl", headers=f"X: {'y ' * 200_000}\nContent-Transfer-Encoding: base64\n"),
        mail("=ZZ nee=\ndle é", headers="Content-Transfer-Encoding: quoted-printable\n"),
        mail("needle", headers="Content-Type: nonsense\n"),
        *(
            mail("needle", headers=f"Content-Type: text/plain; charset={name}\n")
            for name in ("unheard-of", "zlib", "idna", "undefined", "a\0b")
        ),
        mail(b"\0\xff\xfe needle"),
        mail("needle").replace(b"\n", b"\r"),
        mail("needle").decode().encode("utf-16"),
        b"URGENT: needle",
        b"From the needle onwards",
    ],
    ids=lambda message: repr(message[-60:]),
)
def test_text_is_recovered(message):
    assert "needle" in tokens(message)


def test_text_after_a_large_attachment():
    filling = base64.encodebytes(bytes(5_000_000)).decode()
    body = (
        "--b\nContent-Type: application/pdf; name*=utf-8''r%C3%A9sum%C3%A9.pdf\n"
        f"Content-Transfer-Encoding: base64\n\n{filling}--b\n\nneedle\n--b--"
    )
    message = mail(body, headers=MIXED)
    assert {"needle", "part:application/pdf", "attachment:résumé"} <= tokens(message)
    assert len(pack_mail(mail_of(message))) < 500


def test_both_ends_of_an_overlong_part_are_read():
    text = b"first " + b"filler " * 1_000_001 + b"last"
    found = tokens(mail(base64.encodebytes(text), headers="Content-Transfer-Encoding: base64\n"))
    assert {"first filler", "filler last"} <= found


def words_in(texts):
    return set(re.findall(r"[^\W_]+", " ".join(texts).lower()))


def nested(depth):
    return "".join(
        f"Content-Type: multipart/mixed; boundary=b{n}x\n\n--b{n}x\n" for n in range(depth)
    )


@pytest.mark.parametrize(
    "rest",
    [
        nested(20_000),
        "Content-Type: message/rfc822\n\n" * 20_000,
        MIXED + "\n" + "--b\n\nx\n" * 100_000,
        "X: " + "=?" * 300_000 + "\n",
        "X: y\n" * 500_000,
        "Content-Type: text/html\n\n" + "<div>" * 200_000,
        "Content-Type: text/html\n\n" + "".join(f"<p><b x={n}>y</p>" for n in range(9000)),
        "Content-Type: text/html\n\n<a " + " ".join(f"a{n}" for n in range(120_000)) + ">",
        "\n" + "a\u0301\u0316" * 200_000,
    ],
    ids=lambda rest: repr(rest[:45]),
)
def test_past_a_limit_the_rest_is_still_read(rest):
    found = tokens(f"Subject: hello\n{rest}\n\n needle".encode())
    assert {"subject:hello", "needle"} <= found


def test_known_answers(corpus):
    for name, text in (("japanese_iso_2022", "すみません。"), ("ks_c_5601-1987", "스티해")):
        raw = (corpus("formats") / f"mikel-mail/multi_charset/{name}.eml").read_bytes()
        assert visible_text(mail_of(raw)).strip() == text


@pytest.mark.parametrize(
    "name", ["formats", "spamassassin", "modern", "modern-spam", "enron1", "enron2", "enron3"]
)
def test_no_word_is_lost_that_pythons_email_finds(corpus, name):
    losses = {}
    for path in corpus(name).rglob("*.eml"):
        raw = path.read_bytes()
        parsed = mail_of(raw)
        ours = [part.text for part in parsed.parts] + [parsed.head]
        theirs = [
            decode(part.get_payload(decode=True), part.get_content_charset() or "")
            for part in email.message_from_bytes(raw).walk()
            if part.get_content_maintype() == "text"
            and part.get_payload(decode=True)
            # With this defect `email` gives the base64 itself, where we give its text.
            and InvalidBase64LengthDefect not in map(type, part.defects)
        ]
        if lost := words_in(theirs) - words_in(ours):
            losses[path.name] = sorted(lost)[:5]
    assert not losses
