"""The mail path: one message at a time, and the server under load."""

import base64
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from spamnb.delivery.milter import packet
from tools.bench.timing import SPAMNB, Cost, bogofilter, heading, row, spamnb, timed, typical

IMPORTS = "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import click, numpy"
REQUESTS, CLIENTS = 10_000, 16
USERS = 200
STALLED = 200  # clients that stop halfway through a mail, beside each heavy load


def cold_delivery(model: Path, message: Path) -> tuple[Cost | None, Cost | None]:
    ours = typical(lambda: spamnb("classify", model, "--passthrough", stdin=message))
    return ours, typical(lambda: timed(sys.executable, "-c", IMPORTS))


def one_message(model: Path, words: Path, message: Path, mails: list[bytes]) -> None:
    heading("One message", "bogofilter, or Python importing click and numpy")
    row("`classify --passthrough`, beside the imports", *cold_delivery(model, message))
    for command in ("classify", "explain"):
        row(f"`{command}`", typical(lambda name=command: spamnb(name, model, message)))
    row("`info`", typical(lambda: spamnb("info", model)))
    huge = message.with_name("huge")
    head = b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
    huge.write_bytes(head + base64.encodebytes(bytes(100_000_000)).replace(b"\n", b"\r\n"))
    row(
        "`classify --passthrough`, 100 MB attached",
        spamnb("classify", model, "--passthrough", stdin=huge),
    )
    with served(model) as server:
        if shutil.which("spamc"):
            spamc = ("spamc", "-F", "/dev/null", "-x", "-U", server.path)
            row(
                "spamc and `serve`",
                typical(lambda: timed(*spamc, stdin=message), 99),
                typical(lambda: bogofilter(words, "-p", "-e", stdin=message), 99),
            )
        requests = [check(mail) for mail in mails]
        for title in ("", ", again", ", a third time"):
            job = f"`serve`, {REQUESTS:,} requests from {CLIENTS} clients{title}"
            row(job, server.load(islice(cycle(requests), REQUESTS)))


class Server(NamedTuple):
    path: Path
    pid: int

    def connect(self) -> socket.socket:
        client = socket.socket(socket.AF_UNIX)
        client.connect(str(self.path))
        return client

    def ask(self, request: bytes) -> bool:
        """Whether it got a verdict."""
        with self.connect() as client, suppress(ConnectionError):
            client.sendall(request)
            reply = client.recv(1000)
            while client.recv(1 << 16):
                pass
            return reply.startswith(b"SPAMD/1.1 0 EX_OK")
        return False

    def offer(self, session: bytes) -> bool:
        with self.connect() as client:
            client.sendall(packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF)))
            client.recv(1000)
            client.sendall(session)
            reply = client.recv(1 << 16)
            client.sendall(packet(b"A") + packet(b"Q"))
            return b"probability=" in reply

    def megabytes(self) -> float:
        """The peaks of the server and of its second process, added."""
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        pids = [self.pid, *(pid for path in lists for pid in path.read_text().split())]
        text = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", text))) / 1024

    def load(self, requests: Iterable[bytes]) -> Cost:
        start = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as clients:
            if not all(clients.map(self.ask, requests)):
                sys.exit("a request failed")
        return Cost(time.perf_counter() - start, self.megabytes())


@contextmanager
def served(model: Path, *options: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        path = Path(folder, "socket")
        words = [SPAMNB, "serve", "-m", model, "--socket", path, *options]
        with subprocess.Popen(list(map(str, words)), stderr=log) as process:
            try:
                while process.poll() is None and "serving" not in Path(log.name).read_text():
                    time.sleep(0.05)
                yield Server(path, process.pid)
            finally:
                process.terminate()


def check(mail: bytes, headers: bytes = b"", verb: bytes = b"CHECK") -> bytes:
    return b"%b SPAMC/1.5\r\n%bContent-length: %d\r\n\r\n%b" % (verb, headers, len(mail), mail)


def session(mail: bytes) -> bytes:
    """What Postfix sends a milter for one mail, once they have negotiated."""
    head, _, body = mail.replace(b"\r\n", b"\n").partition(b"\n\n")
    body = body.replace(b"\n", b"\r\n")
    headers = re.findall(rb"(?m)^([!-9;-~]+): ?(.*(?:\n[ \t].*)*)", head)
    steps = [
        (b"C", b"client.example.com\x004\x10\x10192.0.2.1\0"),
        (b"H", b"client.example.com\0"),
        (b"M", b"<sender@example.com>\0"),
        *((b"L", b"%b\0%b\0" % header) for header in headers),
        *((b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)),
        (b"E", b""),
    ]
    # Postfix repeats its macros before each step.
    return b"".join(
        packet(b"D", step + b"i\0A1B2C3\0") + packet(step, data) for step, data in steps
    )


def milter_beside_spamd(model: Path, mails: list[bytes]) -> None:
    heading("A request, by the mean", "the same mails by spamd's CHECK")
    sample = mails[:: max(len(mails) // 2000, 1)]
    seconds = [0.0, 0.0]
    with served(model, "--milter") as milter, served(model) as spamd:
        for mail in sample:
            for turn, (ask, data) in enumerate(
                [(milter.offer, session(mail)), (spamd.ask, check(mail))]
            ):
                start = time.perf_counter()
                if not ask(data):
                    sys.exit("a request failed")
                seconds[turn] += (time.perf_counter() - start) / len(sample)
        row(
            "`serve --milter`, one session",
            Cost(seconds[0], milter.megabytes()),
            Cost(seconds[1], 0),
        )


def costly_mail(size: int) -> bytes:
    """Markup and words that are all new, which is what takes longest to read."""
    chance = random.Random(size)
    form = b'<p style="color:#%06x"><a href="http://%x.example">%x</a>\n'
    lines = (form % tuple(chance.getrandbits(24) for _ in "abc") for _ in range(size // 64))
    return b"From: a@example.com\nContent-Type: text/html\n\n" + b"".join(lines)


def heavy_loads(model: Path, mails: list[bytes]) -> None:
    print("\n| Load | Time | Memory | Verdicts | A small CHECK meanwhile: median | worst |")
    print(f"|{' --- |' * 6}")
    small = check(sorted(mails, key=len)[len(mails) // 2])
    huge = b"Content-Type: application/pdf\n\n".ljust(64 << 20, b"A")
    packed = check(zlib.compress(huge), b"Compress: zlib\r\n")
    folder = model.with_name("users")
    folder.mkdir()
    for user in range(USERS):
        os.link(model, folder / str(user))  # the server loads each as a model of its own
    by_user = [
        check(mail, b"User: %d\r\n" % (number % USERS))
        for number, mail in enumerate(islice(cycle(mails), 10 * USERS))
    ]
    costly, middling = check(costly_mail(10 << 20)), check(costly_mail(100 << 10))
    loads = {
        f"{USERS} users with {model.stat().st_size / 1e6:.0f} MB each, by turns": (
            by_user,
            CLIENTS,
        ),
        "24 clients of 64 MiB, sent back": ([check(huge, verb=b"PROCESS")] * 24, 24),
        "256 clients of 64 MiB": ([check(huge)] * 256, 256),
        "256 clients of 64 MiB, compressed": ([packed] * 256, 256),
        "24 costly mails of 10 MiB": ([costly] * 24, 24),
        "256 costly mails of 100 KiB": ([middling] * 256, 256),
        "Users, large and costly mail together": (
            [check(huge), packed, costly, middling] * 16 + by_user,
            200,
        ),
    }
    for title, (requests, clients) in loads.items():
        with served(model, "--users", folder / "%u") as server, ExitStack() as stalled:
            for _ in range(STALLED):
                stalled.enter_context(server.connect()).sendall(middling[:60_000])
            print(f"| {title} | {under_load(server, requests, clients, small)} |", flush=True)


def under_load(server: Server, requests: list[bytes], clients: int, small: bytes) -> str:
    start, waits = time.perf_counter(), []
    with ThreadPoolExecutor(clients) as threads:
        answers = [threads.submit(server.ask, request) for request in requests]
        while not waits or wait(answers, 0.05).not_done:
            asked = time.perf_counter()
            if not server.ask(small):
                sys.exit("a small request failed")
            waits.append(time.perf_counter() - asked)
    return (
        f"{time.perf_counter() - start:.1f} s | {server.megabytes():.0f} MB"
        f" | {sum(answer.result() for answer in answers):,} of {len(answers):,}"
        f" | {Cost(median(waits), 0)} | {Cost(max(waits), 0)}"
    )
