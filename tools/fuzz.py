"""Feed spamnb's own parsers mutated input, and report what raises or is slow.

    python -m tools.fuzz [--seconds 60] [--seed 1] [TARGET ...]

An input is a seed with scraps of syntax put in. One in ten also has a few of its stretches
repeated many times over, which is what brings out a quadratic pattern or walk. Each finding is
saved under build/fuzz/.
"""

import argparse
import faulthandler
import io
import random
import signal
import sys
import tempfile
import time
import traceback
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from spamnb.delivery import spamd
from spamnb.errors import SpamnbError
from spamnb.sources.reader import Reader
from spamnb.store.records import pack_mail, unpack_mail
from spamnb.tables import ColumnChoice
from spamnb.tables.feature_rows import labelled_features
from spamnb.tables.rows import labelled_texts
from spamnb.tables.table import Table
from spamnb.text.identity import arrival_of
from spamnb.text.mime import PartReader, parse
from spamnb.text.reading import identify
from spamnb.text.sections import sections_of
from spamnb.text.spelling import spellings_of
from spamnb.text.tokens import Words

ROOT = Path(__file__).resolve().parent.parent
SLOW_SECONDS = 1.5
PUMPED_BYTES = 300_000

HEADERS = (
    "Return-Path: <a@example.com>\nReceived: from localhost by mx with SpamAssassin (version 4)\n"
    "Received: from x ([192.0.2.1]) by mx with ESMTPSA; Mon, 2 Mar 2026 10:00:00 +0000\n"
    'DKIM-Signature: d=example.com\nFrom: "=?koi8-r?b?1MXNwQ==?=" <a@example.com>\n'
    "To: b@example.com\nSubject: Re: [SPAM] =?utf-8?q?caf=C3=A9?=\nMessage-ID: <1.2@example.com>\n"
    "Date: 2 Mar 2026 10:00:00 +0000\n"
)
PARTS = (
    'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: text/plain; format=flowed;'
    " delsp=yes\n\nsee http://xn--caf-dma.example/ and \nwww.example.com\n--b\nContent-Type:"
    " message/rfc822; x-spam-type=original\n\nSubject: x\nContent-Type: multipart/alternative;"
    " boundary=c\n\n--c\nContent-Transfer-Encoding: base64\n\naGk=\n--c\nContent-Type: text/html\n"
    "\n<p>hi\n--c\nContent-Type: application/ics; name*=utf-8''a.ics\n\nSUMMARY:a\n b\n--c--\n--b--"
)
PAGE = (
    "<html><style>@media print{.a{display:block}} div .a,#b{display:none} p{color:#fff}</style>"
    '<body bgcolor=#000><div style="font-size:0"><p class=a id=b>one <b hidden>two</b></div>'
    '<a href="https://www.google.com/url?q=http%3A%2F%2Fa.example">x</a><img alt=y src=b.example/>'
    f'<table><td style="color:rgb(0,0,0);background:#000">{"three " * 30}</table><svg><style>'
    "</style></svg><bdo dir=rtl>four</bdo><!-- five --><noembed>six</noembed>"
)
AS_HTML = b"Subject: x\nContent-Type: text/html; charset=utf-8\n\n"
MAIL_SCRAPS = (
    "\0|\n|\n\n|\n |\r|=|=?|?=|--|\n--b\n|\n--c--|;|\"|'|*|%|(|)|[|]|<|>|@|.|:"
    "| |0|9999999999|\x1b$B"
    "|\ufeff|\u202e|\u0301|\ufdfa|а|字|name*0*=|name*=|charset=utf-7|charset=utf-16"
    "|=?utf-7?q?+2AA-?="
    "|X-Spamnb: ham\n|From |://|www.|xn--|Content-Type: message/rfc822\n\n|name=a.eml|[spam"
    "|Content-Transfer-Encoding: base64\n|Content-Transfer-Encoding: quoted-printable\n"
)
HTML_SCRAPS = (
    "<|>|/|\"|'|=| |\0|&#|&#x110000;|&#xd800;|<!--|-->|<![CDATA[|<a>|</a>|<b>|<p>|<div>|</div>"
    "|<br>|x"
    "|<table>|<td>|<svg>|<math>|<style>|</style>|<script>|<template>|<select>|<option>"
    "|<frameset>"
    "|<form>|<li>|<h1>|<title>|<iframe>|<p hidden>|<i style=display:none>|<font color=white>"
    "|<div class=a>|<div style=font-size:0>|<bdo dir=rtl>|<td bgcolor=#000>| style| href"
    "| xlink:href|&nGt;|&amp|<plaintext>|<textarea>|<selectedcontent>|<button>|<rt>"
)
CSS_SCRAPS = (
    "{|}|;|:|,|/*|*/|@|@media |@import |(|)|[|*| |.|#|-|0|.0|1e9|²|٣|%|em|!important|.a|div "
    "|>|\\|\n"
    "|display:none;|color:#fff;|color:hsl(|background:|font:|opacity:|left:-9999px;|height:0;"
    "|.a{display:none}|*{color:#fff}|div div .a{font-size:0}"
)


class Target(NamedTuple):
    read: Callable[[bytes], object]
    seeds: list[bytes]
    scraps: list[bytes]


class Finding(NamedTuple):
    problem: str
    data: bytes


def read_mail(data: bytes) -> None:
    """Past the guards of reading.py, which would hide a failure."""
    sections = sections_of(data)
    mail = identify(parse(sections), sections, wrappers=3).mail
    PartReader(sections).attached_mails()
    arrival_of(mail)
    words = Words([unpack_mail(pack_mail(mail)), mail], plain=False)
    spellings_of(words, words.tokens.hashes[:100])


def read_css(css: bytes) -> None:
    style = css.replace(b'"', b"")
    read_mail(AS_HTML + b'<style>%b</style><div><div><p class=a style="%b">text' % (css, style))


def read_mbox(data: bytes) -> None:
    with tempfile.NamedTemporaryFile() as file, suppress(SpamnbError):
        file.write(data)
        file.flush()
        list(Reader().messages(file.name))


def read_table(data: bytes) -> None:
    for read in (labelled_texts, labelled_features):
        with suppress(SpamnbError):
            table = Table("table", data[:4096], io.BytesIO(data[4096:]))
            read(table, ColumnChoice(), None)


def read_request(data: bytes) -> None:
    client = io.BufferedReader(io.BytesIO(data))
    with suppress(spamd.RefusedError):
        headers = spamd.read_request(client).headers
        body = spamd.read_body(client, headers.get("content-length"))
        list(spamd.limited(spamd.inflated(body) if "compress" in headers else body))


def targets() -> dict[str, Target]:
    def scraps(*texts: str) -> list[bytes]:
        return [b"\xff", b"\xe9", *"|".join(texts).encode().split(b"|")]

    tables = [path.read_bytes()[:1500] for path in sorted(ROOT.glob("corpora/*.csv"))]
    tables += [b'[{"text": "a b", "label": "spam"}, {"text": "c", "label": 0}]', b'{"text": 1}\n']
    packed = zlib.compress(HEADERS.encode())
    requests = [
        b"CHECK SPAMC/1.5\r\nUser: a\r\nContent-length: 2\r\n\r\nhi",
        b"TELL SPAMC/1.5\r\nCompress: zlib\r\nContent-length: %d\r\n\r\n%b" % (len(packed), packed),
    ]
    mbox = (ROOT / "corpora/spam.mbox").read_bytes()[:3000]
    page = AS_HTML + PAGE.encode()
    style = b"color:#fff;background:#fff;font:0/0 a;position:absolute;left:-999px;opacity:0"
    return {
        "mime": Target(read_mail, [(HEADERS + PARTS).encode()], scraps(MAIL_SCRAPS)),
        "headers": Target(read_mail, [HEADERS.encode()], scraps(MAIL_SCRAPS)),
        "html": Target(read_mail, [page, page + b"<br>" * 40], scraps(HTML_SCRAPS, CSS_SCRAPS)),
        "css": Target(read_css, [style, b"div .a,p{%b}" % style], scraps(CSS_SCRAPS)),
        "mbox": Target(read_mbox, [mbox], scraps(MAIL_SCRAPS, "Content-Length: 9\n|\nFrom a ")),
        "tables": Target(read_table, tables, scraps(',|;|\t|"|\n|\r|\0|[|{|]|}|:|1e999|nan|-|.|9')),
        "spamd": Target(read_request, requests, scraps("\r\n|\n|:| |9|-|\0|Content-length: ")),
    }


def mutated(target: Target, chance: random.Random, pumped_bytes: int) -> bytes:
    data = bytearray(chance.choice(target.seeds))
    for _ in range(chance.randrange(1, 12)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 0, 1, 3, 20])] = chance.choice(target.scraps)
    pumps = chance.randrange(1, 4) if chance.random() < 0.1 else 0
    for at in sorted([chance.randrange(len(data) + 1) for _ in range(pumps)], reverse=True):
        scraps = b"".join(chance.choices(target.scraps, k=chance.randrange(1, 4)))
        stretch = chance.choice([scraps, bytes(data[at : at + chance.randrange(1, 60)])]) or b" "
        data[at:at] = stretch * (pumped_bytes // pumps // len(stretch))
    return bytes(data)


def findings(
    target: Target, seed: int, pumped_bytes: int = PUMPED_BYTES
) -> Iterator[Finding | None]:
    """For each input without end, what was wrong with it or None."""
    for number in count():
        data = mutated(target, random.Random(f"{seed} {number}"), pumped_bytes)
        start = time.process_time()
        try:
            target.read(data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            yield Finding(f"{type(error).__name__} at {place.filename}:{place.lineno}", data)
        else:
            seconds = time.process_time() - start
            yield Finding(f"slow: {seconds:.1f} s", data) if seconds > SLOW_SECONDS else None


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("targets", nargs="*", default=list(targets()))
    parser.add_argument("--seconds", type=float, default=60, help="of each target")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    (folder := ROOT / "build/fuzz").mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGPROF, give_up)
    faulthandler.enable()  # a crash in a library leaves only this and the seed to go by
    print(f"seed {options.seed}", flush=True)
    problems: set[str] = set()
    for name in options.targets:
        end, tried = time.process_time() + options.seconds, 0
        for tried, found in enumerate(findings(targets()[name], options.seed), 1):
            signal.setitimer(signal.ITIMER_PROF, 3 * SLOW_SECONDS)
            if found and found.problem not in problems:
                problems.add(found.problem)
                (path := folder / f"{name}-{options.seed}-{tried}").write_bytes(found.data)
                print(f"{path}: {found.problem}", flush=True)
            if time.process_time() > end:
                break
        print(f"{name}: {tried:,} inputs", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
