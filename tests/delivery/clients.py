"""Run `spamnb serve`, and talk to it as its clients do."""

import socket
import struct
import subprocess
import time
from contextlib import contextmanager

from tests.support import program

PATIENCE = 60


def until(condition, what=str):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, what()
        time.sleep(0.02)
    return outcome


def request(verb, message, headers=b""):
    return b"%b\r\n%bContent-length: %d\r\n\r\n%b" % (verb, headers, len(message), message)


class Served:
    def __init__(self, folder):
        self.path, self.log = str(folder / "s"), folder / "log"

    def spamc(self, *flags, stdin=b""):
        words = [program("spamc"), "-F", "/dev/null", "-x", "-s", "99000000", "-U", self.path]
        return subprocess.run([*words, *flags], input=stdin, capture_output=True, timeout=PATIENCE)

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.connect(self.path)
        client.settimeout(PATIENCE)
        return client

    def is_up(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.path) == 0

    def ask(self, data):
        with self.connect() as client:
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            return client.recv(1 << 16)


@contextmanager
def serving(spamnb, folder, *options):
    served = Served(folder)
    words = spamnb.words("serve", "--socket", served.path, *options)
    with (
        served.log.open("wb") as log,
        subprocess.Popen(words, stderr=log) as served.process,
    ):
        try:
            until(served.is_up, served.log.read_text)
            yield served
        finally:
            served.process.terminate()
    assert served.process.returncode == 0


class MilterClient:
    """The other side of the milter protocol. `steps` are the short cuts that it offers."""

    def __init__(self, client, version=6, steps=0x1FFFFF):
        self.client = client
        self.send(b"O", struct.pack("!III", version, 0x1FF, steps))
        command, data = self.receive()
        self.version, _, self.steps = struct.unpack("!III", data)
        assert command == b"O" and self.version <= version and not self.steps & ~steps

    def send(self, command, data=b""):
        self.client.sendall(struct.pack("!I", len(data) + 1) + command + data)

    def receive(self):
        data = self.client.recv(int.from_bytes(self.client.recv(4)))
        return data[:1], data[1:]

    def step(self, command, data, no_answer):
        self.send(command, data)
        assert self.steps & no_answer or self.receive() == (b"c", b"")

    def begin(self, message):
        head, _, body = message.partition(b"\n\n")
        for line in head.replace(b"\n ", b"\0").split(b"\n"):
            name, _, value = line.replace(b"\0", b"\n ").partition(b": ")
            self.step(b"L", b"%b\0%b\0" % (name, value), 0x80)
        body = body.replace(b"\n", b"\r\n")
        for start in range(0, len(body), 65535):
            self.step(b"B", body[start : start + 65535], 0x80000)

    def offer(self, message):
        """The packets that answer the mail."""
        self.begin(message)
        self.send(b"E")
        packets = [self.receive()]
        while packets[-1][0] in (b"i", b"m"):
            packets.append(self.receive())
        return packets
