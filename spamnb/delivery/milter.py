"""The milter protocol, by which Postfix shows a filter each mail during SMTP.

A connection lasts for one SMTP session, which may bring several mails. Each packet is a four-byte
length, a letter and data, in which strings end with a zero byte. The two sides first agree which
steps are sent and which are answered. Only at the end of a mail may the filter change headers or
refuse it. Whatever goes wrong here, the answer is to accept.
"""

import io
import struct

from spamnb.delivery.server import Connection
from spamnb.delivery.service import Service
from spamnb.delivery.splice import HEADER_NAME, header_value
from spamnb.delivery.spool import Spool
from spamnb.errors import DataError, SpamnbError

VERSION = 6
MAX_PACKET_BYTES = 64 << 20
KEPT_PACKET_BYTES = 1 << 16  # a piece of a body fits; of a longer header the filter reads less
# The mail server says nothing while it takes a mail in, however slowly the sender sends it.
SESSION_IDLE_SECONDS = 2 * 3600
MAX_FORGERIES = 1000  # Postfix searches the headers anew for each that it removes
ROUTE = b"from %b (%b)\n\tby %b (Postfix) with ESMTP"  # its form is a token, so it is Postfix's own

# What the mail server sends.
NEGOTIATE, MACROS, CONNECT, HELO, MAIL, RECIPIENT, DATA = b"O", b"D", b"C", b"H", b"M", b"R", b"T"
HEADER, END_OF_HEADERS, BODY, END_OF_MAIL, UNKNOWN = b"L", b"N", b"B", b"E", b"U"
ABORT, QUIT, NEXT_SESSION = b"A", b"Q", b"K"
# What the filter sends.
CONTINUE, INSERT_HEADER, CHANGE_HEADER, SMTP_REPLY = b"c", b"i", b"m", b"y"
REFUSAL = b"550 5.7.1 This message was refused as spam\0"

# The bits of the negotiation, as libmilter's mfdef.h has them.
MAY_ADD_HEADERS, MAY_CHANGE_HEADERS = 0x1, 0x10
LEAVE_OUT = {RECIPIENT: 0x8, END_OF_HEADERS: 0x40, UNKNOWN: 0x100, DATA: 0x200}
EXPECT_NO_ANSWER = {
    HEADER: 0x80,
    CONNECT: 0x1000,
    HELO: 0x2000,
    MAIL: 0x4000,
    RECIPIENT: 0x8000,
    DATA: 0x10000,
    UNKNOWN: 0x20000,
    END_OF_HEADERS: 0x40000,
    BODY: 0x80000,
}


class Milter:
    busy_reply = b""  # there is none, so the mail server's default action applies

    def __init__(self, service: Service) -> None:
        self.service = service

    def attend(self, connection: Connection) -> None:
        Session(self.service, connection).run()


class Session:
    def __init__(self, service: Service, connection: Connection) -> None:
        self.service, self.connection = service, connection
        self.packets = io.BufferedReader(connection)
        self.actions = self.steps = 0  # the bits that were agreed
        self.client = self.helo = self.host = b"unknown"

    def run(self) -> None:
        command, data = self.read_packet()
        if command != QUIT:
            self.negotiate(command, data)
        while command != QUIT:
            with Spool() as spool:
                command = self.take_mail(ArrivingMail(spool))

    def negotiate(self, command: bytes, offer: bytes) -> None:
        if command != NEGOTIATE or len(offer) < 12:
            raise DataError("the client does not speak the milter protocol")
        version, actions, steps = struct.unpack_from("!III", offer)
        self.actions = actions & (MAY_ADD_HEADERS | MAY_CHANGE_HEADERS)
        self.steps = steps & (sum(LEAVE_OUT.values()) | sum(EXPECT_NO_ANSWER.values()))
        agreed = struct.pack("!III", min(version, VERSION), self.actions, self.steps)
        self.connection.send([packet(NEGOTIATE, agreed)])

    def take_mail(self, mail: "ArrivingMail") -> bytes:
        """Until the mail has its answer or is given up. Returns the last command."""
        while True:
            self.connection.allow(SESSION_IDLE_SECONDS, SESSION_IDLE_SECONDS)
            command, data = self.read_packet()
            if command in (ABORT, QUIT, NEXT_SESSION):
                return command
            if command in (BODY, END_OF_MAIL):
                mail.add_body(data)
            else:
                self.take_step(command, data.split(b"\0"), mail)
            if command == END_OF_MAIL:
                self.connection.send([self.answer(mail)])
                return command
            if command in EXPECT_NO_ANSWER and not self.steps & EXPECT_NO_ANSWER[command]:
                self.connection.send([packet(CONTINUE)])

    def take_step(self, command: bytes, strings: list[bytes], mail: "ArrivingMail") -> None:
        first, second = (*strings, b"")[:2]
        if command == HEADER:
            mail.add_header(first, second)
        elif command == MAIL:
            # A model learns from delivered mail, which has these two. The filter is shown neither.
            mail.add_header(b"Return-Path", first)
            mail.add_header(b"Received", ROUTE % (self.helo, self.client, self.host))
        elif command == HELO:
            self.helo = first
        elif command == CONNECT:  # a name, a letter for the family, two bytes of port, an address
            address = b"\0".join(strings[1:])[3:].rstrip(b"\0")
            self.client = b"%b [%b]" % (b"unknown" if first.startswith(b"[") else first, address)
        elif command == MACROS:  # the step's letter, then names and values
            macros = dict(zip([first[1:], *strings[2::2]], strings[1::2], strict=False))
            self.host = macros.get(b"j", self.host)

    def answer(self, mail: "ArrivingMail") -> bytes:
        changes = []
        if self.actions & MAY_CHANGE_HEADERS:  # last first, since each removal renumbers the rest
            numbers = range(min(mail.forgeries, MAX_FORGERIES), 0, -1)
            changes = [header_packet(CHANGE_HEADER, number, b"") for number in numbers]
        try:
            if mail.failure:
                raise mail.failure
            finding = self.service.check(mail.spool)
        except (SpamnbError, OSError) as error:
            self.service.log.note(f"accepted a mail with no verdict: {error}")
        else:
            if finding.is_refused:
                return packet(SMTP_REPLY, REFUSAL)
            if self.actions & MAY_ADD_HEADERS:
                value = header_value(finding.result.verdict, finding.result.probability)
                changes.append(header_packet(INSERT_HEADER, 0, value))
        return b"".join([*changes, packet(CONTINUE)])

    def read_packet(self) -> tuple[bytes, bytes]:
        """The command and its data. The end of the connection counts as QUIT."""
        start = self.packets.read(5)
        if len(start) < 5:
            return QUIT, b""
        left = int.from_bytes(start[:4]) - 1
        if not 0 <= left <= MAX_PACKET_BYTES:
            raise DataError("the client does not speak the milter protocol")
        data = piece = self.packets.read(min(left, KEPT_PACKET_BYTES))
        while (left := left - len(piece)) and piece:
            piece = self.packets.read(min(left, KEPT_PACKET_BYTES))
        return (QUIT, b"") if left else (start[4:], data)


class ArrivingMail:
    """A mail put together again from its packets."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.forgeries = 0
        self.has_body = False
        self.failure: SpamnbError | OSError | None = None

    def add_header(self, name: bytes, value: bytes) -> None:
        if name.strip().lower() == HEADER_NAME.lower():
            self.forgeries += 1
        else:
            self.write(b"%b: %b\r\n" % (name, value))

    def add_body(self, piece: bytes) -> None:
        self.write(piece if self.has_body else b"\r\n" + piece)
        self.has_body = True

    def write(self, piece: bytes) -> None:
        """If the disk is full the rest must still be read, for the mail to be accepted."""
        try:
            if not self.failure:
                self.spool.write(piece)
        except (SpamnbError, OSError) as error:
            self.failure = error


def packet(command: bytes, data: bytes = b"") -> bytes:
    return struct.pack("!I", len(data) + 1) + command + data


def header_packet(command: bytes, number: int, value: bytes) -> bytes:
    return packet(command, struct.pack("!I", number) + HEADER_NAME + b"\0" + value + b"\0")
