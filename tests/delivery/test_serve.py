import re
import signal
import socket
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from spamnb.delivery import server as server_module
from spamnb.delivery.live_model import LiveModel
from tests.support import MEETING, PRIZE, SEPARATOR, program


class Served:
    def __init__(self, path):
        self.path = str(path)

    def spamc(self, *flags, stdin=b""):
        words = [program("spamc"), "-F", "/dev/null", "-x", "-U", self.path, *flags]
        return subprocess.run(words, input=stdin, capture_output=True, timeout=60)

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.connect(self.path)
        client.settimeout(60)
        return client

    def ask(self, data):
        with self.connect() as client:
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            return client.recv(1 << 16)


def request(verb, message, headers=b""):
    return b"%b\r\n%bContent-length: %d\r\n\r\n%b" % (verb, headers, len(message), message)


@contextmanager
def serving(spamnb, folder, *options):
    served = Served(folder / "s")
    words = spamnb.words("serve", "--socket", served.path, *options)
    with subprocess.Popen(words, stderr=subprocess.PIPE) as served.process:
        try:
            assert any(b"serving" in line for line in served.process.stderr)
            yield served
        finally:
            served.process.terminate()
    assert served.process.returncode == 0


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
            reply = served.ask(request(b"CHECK SPAMC/1.5", PRIZE))
            said, score, threshold = re.search(rb"Spam: (\w+) ; (\S+) / (\S+)", reply).groups()
            assert said == word == str(float(score) >= float(threshold)).encode()


@pytest.mark.parametrize(
    ("data", "reply"),
    [
        (
            request(b"CHECK SPAMC/1.5", zlib.compress(PRIZE), b"Compress: zlib\r\n"),
            b"1.1 0 EX_OK\r\nSpam: True",
        ),
        (b"CHECK SPAMC/1.0\r\n\r\n" + PRIZE, b"1.1 0 EX_OK\r\nSpam: True"),
        (b"GET / HTTP/1.0\r\n\r\n", b"1.0 76"),
        (request(b"PROCESS SPAMC/1.5", PRIZE)[:-5], b"1.0 76"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"1.0 76"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 200, b"1.0 76"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n", b"1.0 65"),
        (
            request(b"CHECK SPAMC/1.5", zlib.compress(bytes(70 << 20)), b"Compress: zlib\r\n"),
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
        replies = set(clients.map(served.ask, [request(b"CHECK SPAMC/1.5", PRIZE)] * 300))
    assert len(replies) == 1 and b"Spam: True" in replies.pop()


def test_tell_learns_and_the_new_model_is_picked_up(trained, tmp_path):
    with serving(trained, tmp_path, "--allow-learn") as served:
        before = served.spamc("-c", stdin=PRIZE).stdout
        assert b"successfully" in served.spamc("-L", "ham", stdin=PRIZE).stdout
        assert b"already" in served.spamc("-L", "ham", stdin=PRIZE).stdout
        deadline = time.monotonic() + 60
        while served.spamc("-c", stdin=PRIZE).stdout == before:
            assert time.monotonic() < deadline
        assert b"successfully" in served.spamc("-L", "forget", stdin=PRIZE).stdout
        assert b"successfully" in served.spamc("-L", "spam", stdin=MEETING).stdout
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_a_damaged_new_model_is_not_taken(trained, tmp_path):
    with serving(trained, tmp_path) as served:
        trained.model.write_bytes(b"noise")
        assert served.spamc("-c", stdin=PRIZE).returncode == 1


def test_sigterm_finishes_the_requests_in_hand(sample, tmp_path):
    data = request(b"CHECK SPAMC/1.5", PRIZE)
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


def test_limits_on_connections_and_idle_time(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(server_module, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(server_module, "IDLE_SECONDS", 1)
    server = server_module.Server(LiveModel(str(sample.model), print, print), False, print)
    served, (stop, stopper) = Served(tmp_path / "s"), socket.socketpair()
    with server_module.unix_listener(served.path, 0o600) as listener, stop:
        thread = threading.Thread(target=server.run, args=(listener, stop))
        thread.start()
        with stopper, served.connect() as idle, served.connect() as surplus:
            assert surplus.recv(99).startswith(b"SPAMD/1.0 75")
            assert idle.recv(99).startswith(b"SPAMD/1.0 79")
        thread.join()
