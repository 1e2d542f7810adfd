"""The protocol's corners. test_mail_server.py has the real Postfix."""

import os
import random
import resource
import socket
import struct
from contextlib import suppress

import pytest

from spamnb.delivery.milter import ArrivingMail, Session
from spamnb.delivery.server import Connection
from spamnb.delivery.spool import Spool
from spamnb.text.habits import habits_of
from tests.delivery.clients import MilterClient, serving
from tests.support import MEETING, PRIZE, mail_of

ACCEPTED = (b"c", b"")
LARGE = b"\n" + (b" " * 70 + b"\n") * 10_000


def verdict_in(packets):
    (command, data), last = packets[-2:]
    assert (command, data[:13], last) == (b"i", b"\0\0\0\0X-Spamnb\0", ACCEPTED)
    return data[13:].split()[0].decode()


@pytest.fixture(scope="module")
def milter(sample, tmp_path_factory):
    with serving(sample, tmp_path_factory.mktemp("m"), "--milter") as served:
        yield served


@pytest.mark.parametrize(("version", "steps"), [(6, 0x1FFFFF), (6, 0), (2, 0x7F)])
def test_each_mail_of_a_session_gets_its_own_header(milter, sample, version, steps):
    with milter.connect() as client:
        server = MilterClient(client, version, steps)
        for message in (PRIZE, MEETING):
            server.begin(b"X-Spamnb: ham\n" + PRIZE)
            server.send(b"A")
            header = sample("classify", "--passthrough", stdin=message).stdout.split(b"\n")[0]
            inserted = b"\0\0\0\0%b\0" % header.replace(b": ", b"\0")
            assert server.offer(message) == [(b"i", inserted), ACCEPTED]


def test_mail_straight_from_its_sender_has_the_habits_that_it_will_have_when_delivered():
    with Spool() as spool, socket.socket(socket.AF_UNIX) as unused:
        session, mail = Session(None, Connection(unused)), ArrivingMail(spool)
        session.helo, session.client = b"a.example.com", b"b.example.net [203.0.113.9]"
        session.take_step(b"M", [b"<ann@example.com>"], mail)
        shown = spool.start()
    delivered = (
        b"Return-Path: <ann@example.com>\nReceived: from a.example.com (b.example.net"
        b" [203.0.113.9])\n\tby mx (Postfix) with ESMTPS id 4F\n\tfor <b@example.org>; Mon\n"
    )
    first, second = (
        habits_of(mail_of(own + b"From: ann@example.com\n\nHello")) for own in (shown, delivered)
    )
    assert first == second


def test_forgeries_are_removed_from_last_to_first(milter):
    with milter.connect() as client:
        packets = MilterClient(client).offer(b"X-Spamnb: ham\nx-SPAMNB: ham\n" + PRIZE)
    assert packets[:-2] == [(b"m", struct.pack("!I", n) + b"X-Spamnb\0\0") for n in (2, 1)]
    assert verdict_in(packets) == "spam"


def test_no_size_escapes_the_filter(milter):
    attached = b"Content-Type: multipart/mixed; boundary=b\n" + PRIZE.replace(
        b"\n\n", b"\n\n--b\n\n", 1
    )
    attached += b"\n--b\nContent-Type: application/pdf\n\n" + b"A" * (70 << 20)
    with milter.connect() as client:
        server = MilterClient(client)
        assert verdict_in(server.offer(attached)) == "spam"
        assert verdict_in(server.offer(b"X-Junk: " + b"a" * 200_000 + b"\n" + PRIZE)) == "spam"


def test_only_mail_from_the_threshold_up_is_refused(sample, tmp_path):
    with (
        serving(sample, tmp_path, "--milter", "--reject-threshold", 0.99) as served,
        served.connect() as client,
    ):
        server = MilterClient(client)
        ((command, reply),) = server.offer(PRIZE)
        assert command == b"y" and reply.startswith(b"550 5.7.1 ")
        assert verdict_in(server.offer(MEETING)) == "ham"
    assert served.log.read_text().count("refused=yes") == 1


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_model_that_knows_too_little_refuses_nothing(spamnb, tmp_path, is_trained):
    if is_trained:
        spamnb("train", "--spam", "-", stdin=PRIZE)
        spamnb("train", "--ham", "-", stdin=MEETING)
    with (
        serving(spamnb, tmp_path, "--milter", "--reject-threshold", 0.4) as served,
        served.connect() as client,
    ):
        assert verdict_in(MilterClient(client).offer(PRIZE)) == "unsure"


def test_with_a_full_disk_the_mail_is_accepted_without_its_forgeries(sample, tmp_path):
    with serving(sample, tmp_path, "--milter") as served, served.connect() as client:
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        server = MilterClient(client)
        packets = server.offer(b"X-Spamnb: ham\n" + PRIZE + LARGE)
        assert [command for command, _ in packets] == [b"m", b"c"]
        assert verdict_in(server.offer(PRIZE)) == "spam"
    assert "accepted a mail with no verdict" in served.log.read_text()


def test_packets_in_any_order_still_end_in_an_answer(milter):
    chance = random.Random(16)
    with milter.connect() as client:
        server = MilterClient(client)
        for _ in range(100):
            for command in chance.choices(b"DCHMRTLNBUAK?", k=6):
                server.send(
                    bytes([command]), bytes(chance.choices(b"\0\0\nj[:\xff", k=chance.randrange(9)))
                )
            assert verdict_in(server.offer(MEETING))


def test_a_client_of_another_protocol_is_named_in_the_log(milter):
    with suppress(ConnectionResetError):
        assert milter.ask(b"PING SPAMC/1.5\r\n\r\n") == b""
    assert "does not speak the milter protocol" in milter.log.read_text()


@pytest.mark.parametrize(
    "options",
    [
        "--milter --users /a/%u",
        "--milter --allow-learn",
        "--reject-threshold 0.99",
        "--milter --reject-threshold 15",
        "--milter --reject-threshold nan",
        "--users /a/model",
        "--users /a/%x/%u",
    ],
)
def test_options_that_make_no_sense(sample, tmp_path, options):
    sample("serve", "--socket", tmp_path / "s", *options.split(), status=64)
    assert not os.listdir(tmp_path)
