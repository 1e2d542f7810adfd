"""The protocol of SpamAssassin's spamd, which spamc and Exim speak: one request a connection.

CHECK SPAMC/1.5           SPAMD/1.1 0 EX_OK
User: ann                 Spam: True ; 9.2 / 4.6
Content-length: 1234

(the mail)
"""

import io
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from spamnb.delivery.server import Connection
from spamnb.delivery.service import Finding, Service
from spamnb.delivery.splice import PIECE_BYTES, header_end_in, header_line, spliced
from spamnb.delivery.spool import Spool
from spamnb.errors import SpamnbError, TryAgainError
from spamnb.message import HAM, SPAM

MAX_REQUEST_BYTES = 64 << 20
MAX_HEADER_LINES, MAX_LINE_BYTES = 100, 4096
DATA_ERROR, UNAVAILABLE, SOFTWARE, TRY_AGAIN, PROTOCOL, TIMEOUT = 65, 69, 70, 75, 76, 79

REQUEST_LINE = re.compile(rb"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})\r?\n")
VERBS = "PING SKIP CHECK SYMBOLS REPORT REPORT_IFSPAM PROCESS HEADERS TELL".split()
SENDING_MAIL_BACK = ("PROCESS", "HEADERS")
KNOWN_HEADERS = ("content-length", "compress", "user", "message-class", "set", "remove")
OK = b"SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"


class RefusedError(Exception):
    """A request that gets an error line, on which clients keep or defer the mail."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.reply = f"SPAMD/1.0 {code} {reason}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]

    @property
    def user(self) -> str:
        return self.headers.get("user", "")


class Spamd:
    busy_reply = RefusedError(TRY_AGAIN, "Too many connections").reply

    def __init__(self, service: Service, allow_learn: bool) -> None:
        self.service, self.allow_learn = service, allow_learn

    def attend(self, connection: Connection) -> None:
        client: io.BufferedReader = io.BufferedReader(connection)
        with Spool() as mail:
            try:
                reply = self.answer(client, mail)
            except ConnectionError:
                return
            except Exception as error:
                refusal = refusal_for(error)
                cause = error if isinstance(error, SpamnbError | RefusedError) else repr(error)
                self.service.log.note(f"a request failed: {cause}")
                reply = [refusal.reply]
            connection.send(reply)

    def answer(self, client: io.BufferedReader, mail: Spool) -> Iterable[bytes]:
        if not client.peek(1):  # a monitor that only tries the socket
            return []
        request = read_request(client)
        if request.verb in ("PING", "SKIP"):
            return [PONG] if request.verb == "PING" else []
        mail.keeps_all = request.verb in SENDING_MAIL_BACK
        pieces = limited(read_body(client, request.headers.get("content-length")))
        for piece in limited(inflated(pieces)) if "compress" in request.headers else pieces:
            mail.write(piece)
        if request.verb == "TELL":
            return [self.tell(request, mail)]
        finding = self.service.check(mail, request.user, with_reasons="REPORT" in request.verb)
        return reply_to_check(request, mail, finding)

    def tell(self, request: Request, mail: Spool) -> bytes:
        if not self.allow_learn:
            raise RefusedError(UNAVAILABLE, "TELL is off; start spamnb serve with --allow-learn")
        sets, removes = ("local" in request.headers.get(name, "") for name in ("set", "remove"))
        label = request.headers.get("message-class", "").lower()
        is_empty = mail.size <= PIECE_BYTES and not mail.start().strip()
        if (sets and removes) or (sets and label not in (SPAM, HAM)) or is_empty:
            raise RefusedError(
                PROTOCOL, "TELL needs a message, and Set with a Message-class or Remove"
            )
        if (sets or removes) and self.service.teach(mail, request.user, label if sets else None):
            return OK + (b"DidSet" if sets else b"DidRemove") + b": local\r\n\r\n"
        return OK + b"\r\n"


def refusal_for(error: Exception) -> RefusedError:
    if isinstance(error, RefusedError):
        return error
    if isinstance(error, TimeoutError):
        return RefusedError(TIMEOUT, "Timeout")
    code = TRY_AGAIN if isinstance(error, TryAgainError | OSError) else SOFTWARE
    return RefusedError(code, "The request failed; see the server's log")


def read_request(client: io.BufferedReader) -> Request:
    """All that comes before the mail."""
    found = REQUEST_LINE.fullmatch(client.readline(MAX_LINE_BYTES))
    if not found or found[1].decode() not in VERBS:
        raise RefusedError(PROTOCOL, "Bad request line")
    request = Request(found[1].decode(), (int(found[2]), int(found[3])), {})
    if request.verb in ("PING", "SKIP"):
        return request
    for _ in range(MAX_HEADER_LINES):
        line = client.readline(MAX_LINE_BYTES).decode(errors="surrogateescape")
        if line in ("\r\n", "\n"):
            return request
        name, colon, value = line.partition(":")
        if not colon or not line.endswith("\n"):
            break
        if name.lower() in KNOWN_HEADERS:
            request.headers[name.lower()] = value.strip()
    raise RefusedError(PROTOCOL, "Bad header line")


def read_body(client: io.BufferedReader, length: str | None) -> Iterator[bytes]:
    """With no length, the body ends when the client stops sending."""
    if length is None:
        yield from iter(lambda: client.read(PIECE_BYTES), b"")
        return
    if not re.fullmatch(r"[0-9]{1,15}", length):
        raise RefusedError(PROTOCOL, "Bad Content-length")
    left = within_limit(int(length))
    while left:
        if not (piece := client.read(min(left, PIECE_BYTES))):
            raise RefusedError(PROTOCOL, "The message is shorter than its Content-length")
        left -= len(piece)
        yield piece


def inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    try:
        for packed in pieces:
            while not stream.eof and (piece := stream.decompress(packed, PIECE_BYTES)):
                yield piece
                packed = stream.unconsumed_tail
    except zlib.error:
        pass
    if not stream.eof:
        raise RefusedError(DATA_ERROR, "The message is not one whole zlib stream")


def limited(pieces: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size = within_limit(size + len(piece))
        yield piece


def within_limit(size: int) -> int:
    if size > MAX_REQUEST_BYTES:
        raise RefusedError(DATA_ERROR, f"The message is over {MAX_REQUEST_BYTES >> 20} MiB")
    return size


def reply_to_check(request: Request, mail: Spool, finding: Finding) -> Iterable[bytes]:
    verb, result = request.verb, finding.result
    if verb in SENDING_MAIL_BACK:
        if verb == "HEADERS":
            cut_off_body(mail)
        # The length comes first, and the mail may be too large to hold, so it is spliced twice.
        length = sum(map(len, with_header(mail, finding)))
        return chain([reply_head(finding, length)], with_header(mail, finding))
    body = f"SPAMNB_{result.verdict.upper()}".encode() if verb == "SYMBOLS" else b""
    if verb == "REPORT" or (verb == "REPORT_IFSPAM" and result.verdict == SPAM):
        body = report(finding)
    # Exim, which speaks 1.2, needs `Spam:` right after the status and shows the rest as the report.
    has_length = verb == "SYMBOLS" or ("REPORT" in verb and request.version >= (1, 3))
    return [reply_head(finding, len(body) if has_length else None) + body]


def cut_off_body(mail: Spool) -> None:
    """After HEADERS, spamc adds the body itself, from after the first empty line."""
    mail.file.seek(0)
    before = b""
    while piece := mail.file.read(PIECE_BYTES):
        if (end := header_end_in(piece, before)) is not None:
            mail.file.truncate(mail.file.tell() - len(piece) + end)
            return
        before = piece[-3:]


def with_header(mail: Spool, finding: Finding) -> Iterator[bytes]:
    header = header_line(finding.result.verdict, finding.result.probability)
    return spliced(header, mail.start(PIECE_BYTES), mail.file)


def reply_head(finding: Finding, length: int | None) -> bytes:
    """In log odds. spamc reads the word and Exim compares the numbers, so they must agree."""
    chance = min(max(finding.spam_threshold, 1e-15), 1 - 1e-15)
    threshold = round(10 * math.log(chance / (1 - chance)))
    score = round(10 * min(max(finding.result.log_odds, -999), 999))
    is_spam = finding.result.verdict == SPAM
    score = max(score, threshold) if is_spam else min(score, threshold - 1)
    lines = "" if length is None else f"Content-length: {length}\r\n"
    return OK + f"{lines}Spam: {is_spam} ; {score / 10:.1f} / {threshold / 10:.1f}\r\n\r\n".encode()


def report(finding: Finding) -> bytes:
    """In printable ASCII, since Exim may put it into a header."""
    lines = [
        f"spamnb: {finding.result.verdict}, probability {finding.result.probability:.4f}",
        *(f"{log_odds:+7.2f} {name[:60]}" for name, log_odds in finding.reasons),
    ]
    return b"".join(line.encode("unicode_escape") + b"\n" for line in lines)
