"""One message at a time, as the mail path sends them."""

import base64
import re
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from tools.bench.timing import SPAMNB, Cost, bogofilter, heading, row, spamnb, timed, typical

IMPORTS = "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import click, numpy"
REQUESTS, CLIENTS = 10_000, 16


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
    path = message.with_name("socket")
    with subprocess.Popen(
        [SPAMNB, "serve", "-m", model, "--socket", path], stderr=subprocess.PIPE
    ) as server:
        try:
            assert server.stderr and b"serving" in server.stderr.readline()
            if shutil.which("spamc"):
                ours = typical(
                    lambda: timed("spamc", "-F", "/dev/null", "-x", "-U", path, stdin=message), 99
                )
                row(
                    "spamc and `serve`",
                    ours,
                    typical(lambda: bogofilter(words, "-p", "-e", stdin=message), 99),
                )
            for title in ("", ", again", ", a third time"):
                row(
                    f"`serve`, {REQUESTS:,} requests from {CLIENTS} clients{title}",
                    load(path, mails, server.pid),
                )
        finally:
            server.terminate()


def load(path: Path, mails: list[bytes], pid: int) -> Cost:
    def check(mail: bytes) -> bool:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(path))
            client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(mail), mail))
            return client.recv(1000).startswith(b"SPAMD/1.1 0 EX_OK")

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        if not all(clients.map(check, islice(cycle(mails), REQUESTS))):
            sys.exit("a request failed")
    (resident,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return Cost(time.perf_counter() - start, int(resident) / 1024)
