import json
import os
import random
import re
import signal
import socket
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from spamnb.delivery import server, service, spamd, spool
from spamnb.delivery.listening import unix_listener
from spamnb.delivery.log import Log
from spamnb.delivery.models import Models
from spamnb.delivery.workers import Lane
from tests.delivery.clients import Served, request, serving, until
from tests.support import MEETING, PRIZE, SEPARATOR, mail, program

CHECK = b"CHECK SPAMC/1.5"
BLANK = b"\n" + (b" " * 70 + b"\n") * 4000  # enough to make a mail large


@pytest.fixture(scope="module")
def served(sample, tmp_path_factory):
    with serving(sample, tmp_path_factory.mktemp("s")) as served:
        yield served


def test_each_verb_through_spamc(served, sample):
    assert served.spamc("-K").returncode == 0
    assert [served.spamc("-c", stdin=message).returncode for message in (PRIZE, MEETING)] == [1, 0]
    assert served.spamc("-y", stdin=PRIZE).stdout == b"SPAMNB_SPAM"
    assert b"(bias)" in served.spamc("-R", stdin=MEETING).stdout
    assert b"(bias)" in served.spamc("-r", stdin=PRIZE).stdout
    assert served.spamc("-r", stdin=MEETING).stdout == b""
    for message in (SEPARATOR + PRIZE, b"X-Spamnb: ham\r\n" + PRIZE.replace(b"\n", b"\r\n")):
        expected = sample("classify", "--passthrough", stdin=message).stdout
        assert served.spamc(stdin=message).stdout == expected
        assert served.spamc("--headers", stdin=message).stdout == expected
    assert served.spamc("-L", "spam", stdin=PRIZE).returncode != 0


def test_exims_request(served):
    reply = served.ask(request(b"REPORT SPAMC/1.2", SEPARATOR + PRIZE, b"User: nobody\r\n"))
    found = re.match(
        rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; ([\d.]+) / 4.6\r\n\r\nspamnb: spam", reply
    )
    assert float(found[1]) >= 4.6


def test_numbers_agree_with_a_verdict_at_the_very_threshold(trained, tmp_path):
    chance = trained.json("classify", stdin=PRIZE)["probability"]
    with serving(trained, tmp_path) as served:
        for nudge, word in ((1e-9, b"False"), (-1e-9, b"True")):
            trained("train", "--spam-threshold", chance + nudge)
            reply = served.ask(request(CHECK, PRIZE))
            said, score, threshold = re.search(rb"Spam: (\w+) ; (\S+) / (\S+)", reply).groups()
            assert said == word == str(float(score) >= float(threshold)).encode()


@pytest.mark.parametrize(
    ("data", "reply"),
    [
        (
            request(CHECK, zlib.compress(PRIZE), b"Compress: zlib\r\n"),
            b"1.1 0 EX_OK\r\nSpam: True",
        ),
        (b"CHECK SPAMC/1.0\r\n\r\n" + PRIZE, b"1.1 0 EX_OK\r\nSpam: True"),
        (b"GET / HTTP/1.0\r\n\r\n", b"1.0 76"),
        (request(b"PROCESS SPAMC/1.5", PRIZE)[:-5], b"1.0 76"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"1.0 76"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 200, b"1.0 76"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n", b"1.0 65"),
        (
            request(CHECK, zlib.compress(bytes(70 << 20)), b"Compress: zlib\r\n"),
            b"1.0 65",
        ),
    ],
    ids=lambda data: repr(data[:30]),
)
def test_other_requests(served, data, reply):
    assert served.ask(data).startswith(b"SPAMD/" + reply)


def test_slow_clients_hold_up_no_one(served):
    with ExitStack() as slow, ThreadPoolExecutor(16) as clients:
        for _ in range(20):
            slow.enter_context(served.connect()).sendall(b"CHECK SPAMC/1.5\r\n")
        replies = set(clients.map(served.ask, [request(CHECK, PRIZE)] * 300))
    assert len(replies) == 1 and b"Spam: True" in replies.pop()


def test_tell_learns_and_the_new_model_is_picked_up(trained, tmp_path):
    with serving(trained, tmp_path, "--allow-learn") as served:
        before = served.spamc("-c", stdin=PRIZE).stdout
        assert b"successfully" in served.spamc("-L", "ham", stdin=PRIZE).stdout
        assert b"already" in served.spamc("-L", "ham", stdin=PRIZE).stdout
        until(lambda: served.spamc("-c", stdin=PRIZE).stdout != before)
        assert b"successfully" in served.spamc("-L", "forget", stdin=PRIZE).stdout
        assert b"successfully" in served.spamc("-L", "spam", stdin=MEETING + BLANK).stdout
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_a_damaged_new_model_is_not_taken(trained, tmp_path):
    with serving(trained, tmp_path) as served:
        trained.model.write_bytes(b"noise")
        assert served.spamc("-c", stdin=PRIZE).returncode == 1


def test_sigterm_finishes_the_requests_in_hand(sample, tmp_path):
    data = request(CHECK, PRIZE)
    with serving(sample, tmp_path) as served, served.connect() as client:
        assert (tmp_path / "s").stat().st_mode & 0o777 == 0o600
        assert "in use" in sample("serve", "--socket", served.path, status=75).err
        client.sendall(data[:50])
        served.process.send_signal(signal.SIGTERM)
        time.sleep(0.2)
        client.sendall(data[50:])
        assert b"Spam: True" in client.recv(1000)
    assert not (tmp_path / "s").exists()


def test_tcp_is_on_loopback(sample):
    with subprocess.Popen(sample.words("serve", "--port", 0), stderr=subprocess.PIPE) as process:
        try:
            *_, host, _, port = process.stderr.readline().decode().split()
            assert host == "127.0.0.1"
            words = [program("spamc"), "-F", "/dev/null", "-x", "-c", "-d", host, "-p", port]
            assert subprocess.run(words, input=PRIZE).returncode == 1
        finally:
            process.terminate()


def test_large_mail_gets_the_same_answers(served, sample):
    long_header = b"X-Spamnb: ham\n" + b"X-Junk: a\n" * 20_000
    for message in (PRIZE + BLANK * 40, long_header + MEETING):
        expected = sample("classify", "--passthrough", stdin=message).stdout
        assert served.spamc(stdin=message).stdout == expected
        assert served.spamc("--headers", stdin=message).stdout == expected
        packed = request(CHECK, zlib.compress(message), b"Compress: zlib\r\n")
        assert served.ask(packed) == served.ask(request(CHECK, message))
    assert b"(bias)" in served.spamc("-R", stdin=PRIZE + BLANK).stdout


def test_inflating_does_not_depend_on_where_the_pieces_end(monkeypatch):
    chance = random.Random(10)
    monkeypatch.setattr(spamd, "PIECE_BYTES", 50)
    for _ in range(200):
        message = PRIZE[: chance.randrange(200)] + bytes(chance.randrange(3000))
        packed, step = zlib.compress(message), chance.randrange(1, 60)
        pieces = [packed[at : at + step] for at in range(0, len(packed), step)]
        assert b"".join(spamd.inflated(pieces)) == message
        with pytest.raises(spamd.RefusedError):
            list(spamd.inflated(pieces[:-1]))


def children_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for path in lists for pid in path.read_text().split()]


def has_ended(pid):
    try:
        return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_stuck_large_mail_holds_up_no_small_one_and_its_process_is_replaced(sample, tmp_path):
    large = request(CHECK, PRIZE + BLANK)
    with serving(sample, tmp_path) as served, served.connect() as stuck:
        assert b"Spam: True" in served.ask(large)
        (first,) = children_of(served.process)
        os.kill(first, signal.SIGSTOP)
        stuck.sendall(large)
        assert b"Spam: True" in served.ask(request(CHECK, PRIZE))
        os.kill(first, signal.SIGKILL)
        assert stuck.recv(99).startswith(b"SPAMD/")
        assert b"Spam: True" in served.ask(large)
        (second,) = children_of(served.process)
    assert has_ended(second)


def test_a_lane_takes_the_smallest_and_the_oldest_by_turns():
    lane, order, started, gate = Lane(), [], threading.Event(), threading.Event()
    with ThreadPoolExecutor(6) as clients:
        clients.submit(lane.run, lambda: (started.set(), gate.wait()), 0)
        started.wait()
        for count, size in enumerate([9, 8, 7, 2, 1], 1):
            clients.submit(lane.run, lambda size=size: order.append(size), size)
            until(lambda count=count: len(lane.waiting) == count)
        gate.set()
    assert order == [9, 1, 8, 2, 7]


def test_each_request_is_one_line_in_which_mail_stays_text(sample, tmp_path):
    hostile = '<a" verdict=ham \x1b[2J\u2028\u202e%s@example.com>'
    with serving(sample, tmp_path) as served:
        for headers in (f"Message-Id:\n {hostile}\n", ""):
            served.spamc(
                "-c", "-u", "ann", stdin=mail("Message-ID: <in the body>", headers=headers)
            )
    form = r'spamnb: user="ann" message-id=(".*") verdict=\w+ probability=[\d.]+ time=[\d.]+ms'
    lines = served.log.read_text("ascii").splitlines()[1:]
    assert [json.loads(re.fullmatch(form, line)[1]) for line in lines] == [hostile, ""]


def test_quiet_logs_only_what_is_wrong(sample, tmp_path):
    with serving(sample, tmp_path, "-q") as served:
        served.ask(request(CHECK, PRIZE))
        served.ask(b"nonsense\r\n")
    assert served.log.read_text() == "spamnb: a request failed: Bad request line\n"


def test_a_log_that_nobody_reads_holds_up_no_mail(sample, tmp_path):
    served = Served(tmp_path)
    words = sample.words("serve", "--socket", served.path)
    data = request(CHECK, mail(headers=f"Message-ID: {'é' * 200}\n"))
    with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
        try:
            assert b"serving" in process.stderr.readline()
            assert all(b"EX_OK" in served.ask(data) for _ in range(150))
        finally:
            process.kill()


@contextmanager
def serving_here(spamnb, folder):
    """In this process, so that a test can lower the limits."""
    log, served, (stop, stopper) = Log(print, True), Served(folder), socket.socketpair()
    speaker = spamd.Spamd(service.Service(Models(str(spamnb.model), None, print), log), True)
    running = server.Server(speaker, print)
    with unix_listener(served.path, 0o600) as listener, stop:
        thread = threading.Thread(target=running.run, args=(listener, stop))
        thread.start()
        with stopper:
            yield served
        thread.join()
    running.finish()
    speaker.service.finish()


def test_limits_on_connections_and_idle_time(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(server, "IDLE_SECONDS", 1)
    with serving_here(sample, tmp_path) as served, served.connect() as idle:
        with served.connect() as surplus:
            assert surplus.recv(99).startswith(b"SPAMD/1.0 75")
        assert idle.recv(99).startswith(b"SPAMD/1.0 79")


def test_a_mail_that_stopping_cut_short_is_never_sent_back(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "STOPPING_SECONDS", 0)
    with serving_here(sample, tmp_path) as served:
        client = served.connect()
        client.sendall(b"PROCESS SPAMC/1.0\r\n\r\n" + PRIZE[:-9])
    with client:
        assert client.recv(99).startswith(b"SPAMD/1.0 79")


def test_a_full_spool_turns_away_only_large_mail(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MAX_SPOOLED_BYTES", 0)
    with serving_here(sample, tmp_path) as served:
        large = request(CHECK, zlib.compress(PRIZE + BLANK), b"Compress: zlib\r\n")
        assert served.ask(large).startswith(b"SPAMD/1.0 75")
        assert b"Spam: True" in served.ask(request(CHECK, PRIZE))
    assert spool.Spool.total == 0


def test_waiting_lessons_leave_connections_for_checks(sample, tmp_path, monkeypatch):
    store_is_free = threading.Event()
    monkeypatch.setattr(service, "learn", lambda *_: not store_is_free.wait(60))
    monkeypatch.setattr(service, "MAX_WAITING_LESSONS", 2)
    lesson = request(b"TELL SPAMC/1.5", PRIZE, b"Message-class: spam\r\nSet: local\r\n")
    with serving_here(sample, tmp_path) as served, ThreadPoolExecutor(5) as clients:
        lessons = [clients.submit(served.ask, lesson) for _ in range(5)]
        until(lambda: sum(own.done() for own in lessons) == 3)
        assert b"Spam: True" in served.ask(request(CHECK, PRIZE))
        store_is_free.set()
    assert sorted(own.result().split()[1] for own in lessons) == [b"0"] * 2 + [b"75"] * 3


def test_a_failure_in_one_request_ends_only_that_one(sample, tmp_path, monkeypatch):
    def panic(*_):
        raise BaseException("panic")

    with serving_here(sample, tmp_path) as served:
        with monkeypatch.context() as patch:
            patch.setattr(service, "finding_for", panic)
            assert served.ask(request(CHECK, PRIZE)).startswith(b"SPAMD/1.0 70")
        assert b"Spam: True" in served.ask(request(CHECK, PRIZE))
