"""Send commands to a server that has been logged in to, and read its replies.

IMAPClient connects, logs in, and parses whatever may hold names. The commands on mail go over its
socket directly, for what it cannot do: send several in one round trip, hand over mail while more
is arriving, give the new UIDs after a move, and list a large folder in a fifth of the time.
"""

import re
import select
import socket
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from imapclient import IMAPClient

from spamnb.errors import TryAgainError

LONGEST_LINE = 1 << 26  # a SEARCH gives all of its UIDs on one line
UIDS_AT_ONCE = 700  # servers may refuse a command of more than 8,192 bytes
COMMANDS_AT_ONCE = 50
LOGOUT_SECONDS = 1
POLL_SECONDS = 5  # for a server without IDLE
LITERAL = re.compile(rb"\{(\d+)\}\r\n")


class Line(NamedTuple):
    """One response. Strings that were sent by length are cut out of its text, leaving `{123}`."""

    text: bytes
    literals: tuple[bytes, ...] = ()


class Reply(NamedTuple):
    lines: list[Line]  # the last says how the command ended

    @property
    def is_ok(self) -> bool:
        return self.lines[-1].text.partition(b" ")[2][:2].upper() == b"OK"

    @property
    def words(self) -> str:
        """What the server said of it, for people."""
        return self.lines[-1].text.split(b" ", 2)[-1][:200].decode(errors="replace")

    def find(self, pattern: bytes) -> list[re.Match[bytes]]:
        """In the lines that start with it."""
        match = re.compile(pattern, re.IGNORECASE).match
        return [found for line in self.lines if (found := match(line.text))]

    def code(self, name: bytes) -> list[bytes]:
        """The values in each `OK [NAME value]`."""
        return [found[1] for found in self.find(rb"\S+ OK \[%b\b ?([^]]*)\]" % name)]

    def number(self, name: bytes) -> int:
        """The value of such a code, or 0 if there is none or the command failed."""
        values = self.code(name)
        return int(values[-1]) if values and self.is_ok else 0


class Connection:
    def __init__(self, client: IMAPClient, host: str) -> None:
        self.client, self.host = client, host
        self.capabilities: tuple[bytes, ...] = client.capabilities()
        self.socket: socket.socket = client.socket()
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.file = self.socket.makefile("rb", 1 << 16)
        self.sent = self.answered = 0  # commands; each one's tag is its number
        self.has_news = False  # mail has come to the open folder since it was opened
        self.last_count = b""

    def ask(self, *commands: bytes) -> list[Reply]:
        """In one round trip, unless there are very many."""
        replies = []
        for at in range(0, len(commands), COMMANDS_AT_ONCE):
            some = commands[at : at + COMMANDS_AT_ONCE]
            self.send(some)
            for command in some:
                replies.append(Reply(list(self.lines_of_reply())))
                self.has_news &= not command.startswith((b"EXAMINE", b"SELECT"))
        return replies

    def stream(self, command: bytes) -> Iterator[Line]:
        self.send([command])
        return self.lines_of_reply()

    def wait(self, seconds: float) -> None:
        """Until the open folder may have changed, or the time is up."""
        if b"IDLE" not in self.capabilities:
            time.sleep(min(seconds, POLL_SECONDS))
        elif not self.has_news:
            self.idle(seconds)

    def idle(self, seconds: float) -> None:
        self.send([b"IDLE"])
        lines, deadline = self.lines_of_reply(), time.monotonic() + seconds
        is_idling = any(line.text.startswith(b"+") for line in lines)
        if not is_idling:  # it was refused
            time.sleep(min(seconds, POLL_SECONDS))
        with self.noticing_loss():
            while is_idling and not self.has_news and self.says_something_by(deadline):
                is_idling = next(lines).text.startswith(b"* OK")  # such as "Still here"
            if self.answered < self.sent:
                self.socket.sendall(b"DONE\r\n")
        list(lines)

    def says_something_by(self, deadline: float) -> bool:
        seconds = max(deadline - time.monotonic(), 0)
        return self.has_unread_bytes() or bool(select.select([self.socket], [], [], seconds)[0])

    def has_unread_bytes(self) -> bool:
        """`select` does not know of those that are in a buffer already."""
        timeout = self.socket.gettimeout()
        self.socket.setblocking(False)
        try:
            return bool(self.file.peek(1))
        except ssl.SSLWantReadError:
            return False
        finally:
            self.socket.settimeout(timeout)

    def send(self, commands: Iterable[bytes]) -> None:
        while self.answered < self.sent:  # a stream that was not read to its end
            for _ in self.lines_of_reply():
                pass
        lines = [b"s%d %b\r\n" % pair for pair in enumerate(commands, self.sent + 1)]
        self.sent += len(lines)
        with self.noticing_loss():
            self.socket.sendall(b"".join(lines))

    def lines_of_reply(self) -> Iterator[Line]:
        """Up to the end of the oldest command that is still open."""
        tag = b"s%d " % (self.answered + 1)
        with self.noticing_loss():
            while not (line := self.read_line()).text.startswith(tag):
                if line.text.startswith(b"* BYE"):
                    raise ConnectionError(line.text[6:200].decode(errors="replace"))
                if not line.text.startswith((b"*", b"+")):
                    raise ConnectionError("it answered out of turn")
                if line.text.endswith(b" EXISTS") and line.text != self.last_count:
                    self.has_news, self.last_count = True, line.text
                yield line
        self.answered += 1
        yield line

    def read_line(self) -> Line:
        text = piece = self.file.readline(LONGEST_LINE)
        literals: tuple[bytes, ...] = ()
        while piece.endswith(b"}\r\n") and (size := LITERAL.fullmatch(piece, piece.rfind(b"{"))):
            literals += (self.file.read(int(size[1])),)
            piece = self.file.readline(LONGEST_LINE)
            text = text[:-2] + piece
        if not piece.endswith(b"\n"):
            raise ConnectionError("it was closed")
        return Line(text.rstrip(), literals)

    @contextmanager
    def noticing_loss(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TryAgainError(
                f"lost the connection to {self.host} ({error.strerror or error});"
                " try again, and it goes on from where it was"
            ) from None

    def close(self) -> None:
        """LOGOUT, unlike CLOSE, expunges nothing."""
        with suppress(OSError, TryAgainError):
            if self.answered == self.sent:
                self.socket.settimeout(LOGOUT_SECONDS)
                self.ask(b"LOGOUT")
        self.file.close()
        with suppress(OSError):
            self.client.shutdown()


def uid_set(uids: Iterable[int]) -> bytes:
    """5, 1, 2 and 3 are `1:3,5`."""
    runs: list[list[int]] = []
    for uid in sorted(uids):
        if runs and runs[-1][1] + 1 == uid:
            runs[-1][1] = uid
        else:
            runs.append([uid, uid])
    return b",".join(b"%d" % low if low == high else b"%d:%d" % (low, high) for low, high in runs)


def uids_in(text: bytes) -> list[int]:
    """The reverse of `uid_set`. A range may be written either way round."""
    runs = [sorted(map(int, run.split(b":"))) for run in text.split(b",")]
    return [uid for run in runs for uid in range(run[0], run[-1] + 1)]


def in_groups(uids: list[int]) -> list[list[int]]:
    """Each is short enough for one command."""
    if len(uid_set(uids)) < 11 * UIDS_AT_ONCE:
        return [uids] if uids else []
    return [uids[at : at + UIDS_AT_ONCE] for at in range(0, len(uids), UIDS_AT_ONCE)]
