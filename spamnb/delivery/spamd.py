"""The spamd protocol, with no I/O: a request in, a reply out."""

import math
import re
import zlib
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.classifying.explanation import Explanation
from spamnb.delivery.splice import header_line, spliced
from spamnb.message import EMPTY_LINE, HAM, SPAM

MAX_REQUEST_BYTES = 64 << 20
REPORTED_TOKENS = 10
DATA_ERROR, UNAVAILABLE, SOFTWARE, TRY_AGAIN, PROTOCOL, TIMEOUT = 65, 69, 70, 75, 76, 79

REQUEST_LINE = re.compile(rb"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})\r?\n")
CHECKING_VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
OK = b"SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"

# Takes a message and its label, or None to forget it. Says whether that changed anything.
Teach = Callable[[bytes, str | None], bool]


class RefusedError(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.reply = f"SPAMD/1.0 {code} {' '.join(reason.split())}\r\n".encode("ascii", "replace")


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]

    @classmethod
    def opened_by(cls, line: bytes) -> "Request":
        found = REQUEST_LINE.fullmatch(line)
        if not found or found[1].decode() not in (*CHECKING_VERBS, "PING", "TELL", "SKIP"):
            raise RefusedError(PROTOCOL, "Bad request line")
        return cls(found[1].decode(), (int(found[2]), int(found[3])), {})

    @property
    def length(self) -> int | None:
        declared = self.headers.get("content-length")
        if declared is not None and not re.fullmatch(r"[0-9]{1,15}", declared):
            raise RefusedError(PROTOCOL, "Bad Content-length")
        return None if declared is None else within_limit(int(declared))

    def message(self, body: bytes) -> bytes:
        if self.length not in (None, within_limit(len(body))):
            raise RefusedError(PROTOCOL, "The message is shorter than its Content-length")
        if "compress" not in self.headers:
            return body
        stream = zlib.decompressobj()
        try:
            message = stream.decompress(body, MAX_REQUEST_BYTES + 1)
        except zlib.error:
            message = b""
        within_limit(len(message))
        if not stream.eof:
            raise RefusedError(DATA_ERROR, "The message is not one whole zlib stream")
        return message


def within_limit(size: int) -> int:
    if size > MAX_REQUEST_BYTES:
        raise RefusedError(DATA_ERROR, f"The message is over {MAX_REQUEST_BYTES >> 20} MiB")
    return size


def check(request: Request, message: bytes, classifier: Classifier) -> bytes:
    if request.verb.startswith("REPORT"):
        explanation = classifier.explain(message)
        result = explanation.result
        body = report(explanation) if request.verb == "REPORT" or result.verdict == SPAM else b""
    else:
        result = classifier.classify(message)
        body = body_for(request.verb, message, result)
    # Exim, which speaks 1.2, needs `Spam:` right after the status and shows the rest as the report.
    has_length = request.verb != "CHECK" and (
        request.version >= (1, 3) or "REPORT" not in request.verb
    )
    length = b"Content-length: %d\r\n" % len(body) if has_length else b""
    return b"".join([OK, length, spam_line(result, classifier), b"\r\n", body])


def body_for(verb: str, message: bytes, result: Result) -> bytes:
    if verb in ("CHECK", "SYMBOLS"):
        return f"SPAMNB_{result.verdict.upper()}".encode() if verb == "SYMBOLS" else b""
    if verb == "HEADERS":  # spamc adds the body, from after the first empty line
        end = re.search(rb"\r\n\r\n|\n\n", message) or EMPTY_LINE.search(message)
        message = message[: end.end()] if end else message
    return b"".join(spliced(header_line(result.verdict, result.probability), message, BytesIO()))


def spam_line(result: Result, classifier: Classifier) -> bytes:
    """In log odds. spamc reads the word and Exim compares the numbers, so they must agree."""
    chance = min(max(classifier.judge.settings.spam_threshold, 1e-15), 1 - 1e-15)
    threshold = round(10 * math.log(chance / (1 - chance)))
    score = round(10 * min(max(result.log_odds, -999), 999))
    is_spam = result.verdict == SPAM
    score = max(score, threshold) if is_spam else min(score, threshold - 1)
    return f"Spam: {is_spam} ; {score / 10:.1f} / {threshold / 10:.1f}\r\n".encode()


def report(explanation: Explanation) -> bytes:
    """In printable ASCII, since Exim may put it into a header."""
    result, shown = explanation.result, explanation.tokens[:REPORTED_TOKENS]
    rest = explanation.tokens[REPORTED_TOKENS:]
    lines = [
        f"spamnb: {result.verdict}, probability {result.probability:.4f}",
        *(f"{token.log_odds:+7.2f} {token.token[:60]}" for token in shown),
        f"{sum(token.log_odds for token in rest):+7.2f} ({len(rest)} other tokens)",
        f"{explanation.bias:+7.2f} (bias)",
    ]
    return b"".join(line.encode("unicode_escape") + b"\n" for line in lines)


def tell(request: Request, message: bytes, teach: Teach | None) -> bytes:
    if not teach:
        raise RefusedError(UNAVAILABLE, "TELL is off; start spamnb serve with --allow-learn")
    sets, removes = ("local" in request.headers.get(name, "") for name in ("set", "remove"))
    label = request.headers.get("message-class", "").lower()
    if (sets and removes) or (sets and label not in (SPAM, HAM)) or not message.strip():
        raise RefusedError(PROTOCOL, "TELL needs a message, and Set with a Message-class or Remove")
    if (sets or removes) and teach(message, label if sets else None):
        return OK + (b"DidSet" if sets else b"DidRemove") + b": local\r\n\r\n"
    return OK + b"\r\n"
