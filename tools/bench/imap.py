"""An account on a real Dovecot, behind a proxy that adds 50 ms to each round trip."""

import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from spamnb import Classifier
from tests.accounts.dovecot import OWNER, PASSWORD, Mailbox, running_dovecot, until
from tests.accounts.proxy import Proxy
from tools.bench import stores
from tools.bench.timing import SPAMNB, Cost, heading, row, spamnb, timed, typical

Corpus = dict[str, list[bytes]]

DELAY = 0.05
HAM_FOLDERS = ["INBOX"] * 12 + ["Archive"] * 6 + ["Lists", "Receipts"]
SINGLE_ARRIVALS, ARRIVALS, AT_ONCE = 20, 1000, 10
QUIET_SECONDS = 45
ONLY_FETCH = """
import os, sys, imapclient
with imapclient.IMAPClient("127.0.0.1", int(sys.argv[1]), ssl=False) as server:
    server.login(sys.argv[2], os.environ["SPAMNB_PASSWORD"])
    for folder in sys.argv[3:]:
        server.select_folder(folder, readonly=True)
        uids = server.search()
        for at in range(0, len(uids), 1000):
            server.fetch(uids[at : at + 1000], ["FLAGS", "INTERNALDATE", "BODY.PEEK[]"])
"""
# The least that fetching can cost: one command for each folder, and nothing parsed.
BARE_FETCH = """
import imaplib, os, sys
server = imaplib.IMAP4("127.0.0.1", int(sys.argv[1]))
server.login(sys.argv[2], os.environ["SPAMNB_PASSWORD"])
for folder in sys.argv[3:]:
    server.select(folder, readonly=True)
    assert server.uid("FETCH", "1:*", "(FLAGS BODY.PEEK[])")[0] == "OK"
server.logout()
"""


def imap(root: Path, corpus: Corpus, size: int = 10_000) -> None:
    heading(f"IMAP, {size:,} mails, {1000 * DELAY:.0f} ms away", "fetching them with IMAPClient")
    os.environ["SPAMNB_PASSWORD"] = PASSWORD
    with running_dovecot() as dovecot, Proxy(dovecot.port, DELAY) as proxy:
        box = dovecot.account()
        folders, url, model = fill(box, corpus, size), box.url_at(proxy.port), root / "model"

        def fetch(script: str = ONLY_FETCH) -> Cost:
            return timed(sys.executable, "-c", script, proxy.port, box.user, *folders)

        fetch(BARE_FETCH)  # Dovecot builds its index
        first = spamnb("train", model, "--imap", url)
        row("`train --imap`, the first run", first, typical(fetch, 3))
        row("The same, beside imaplib with no parsing", first, fetch(BARE_FETCH))
        row(
            "The same mail from the disk", spamnb("train", root / "local", "--maildir", box.maildir)
        )
        row(
            "`train --imap`, nothing new", typical(lambda: spamnb("train", model, "--imap", url), 3)
        )
        row("`sort`, nothing new", typical(lambda: spamnb("sort", model, url), 3))
        watch_arrivals(box, url, model, corpus, ARRIVALS if size <= 10_000 else 0)


def large_imap(root: Path, corpus: Corpus) -> None:
    """Each mail is cut short, so that all of them fit in one day's downloads."""
    imap(root, {label: [own[:3500] for own in mails] for label, mails in corpus.items()}, 100_000)


def fill(box: Mailbox, corpus: Corpus, size: int) -> list[str]:
    """Through the server's own files, which is much quicker than APPEND."""
    total = sum(map(len, corpus.values()))
    spam_count = size * len(corpus["spam"]) // total
    spam, ham = (
        list(islice(stores.multiplied(corpus[label], size // total + 2), count))
        for label, count in (("spam", spam_count), ("ham", size - spam_count))
    )
    by_folder = {"Junk": spam}
    for folder, mail in zip(cycle(HAM_FOLDERS), ham):
        by_folder.setdefault(folder, []).append(mail)
    for folder, mails in by_folder.items():
        place = stores.maildir(box.maildir / ("" if folder == "INBOX" else f".{folder}"), [])
        for number, mail in enumerate(mails):  # named as a delivery agent does, with both sizes
            on_wire = len(mail) + mail.count(b"\n") - mail.count(b"\r\n")
            (place / f"cur/{number}.{folder},S={len(mail)},W={on_wire}:2,S").write_bytes(mail)
    subprocess.run(
        ["chown", "-R", f"{OWNER.pw_uid}:{OWNER.pw_gid}", box.maildir.parent], check=True
    )
    os.sync()
    return list(by_folder)


def watch_arrivals(box: Mailbox, url: str, model: Path, corpus: Corpus, arrivals: int) -> None:
    classifier, chance = Classifier.open(model), random.Random(1)
    sure = [own for own in corpus["spam"][:300] if classifier.classify(own).probability > 0.9999]

    def fresh(mails: list[bytes]) -> bytes:
        return chance.choice(mails) + b"\n%d\n" % chance.getrandbits(60)

    with box.client() as client, watching(model, url) as pid:

        def seconds_to_move(spam: int, ham: int = 0) -> float:
            """The ham comes as read, so it is learned, and the model is refitted."""
            mails = [{"msg": fresh(corpus["ham"]), "flags": [b"\\Seen"]} for _ in range(ham)]
            junk = client.folder_status("Junk", ["MESSAGES"])[b"MESSAGES"] + spam
            client.multiappend("INBOX", mails + [{"msg": fresh(sure)} for _ in range(spam)])
            start = time.perf_counter()
            until(lambda: client.folder_status("Junk", ["MESSAGES"])[b"MESSAGES"] >= junk)
            return time.perf_counter() - start

        time.sleep(10)  # its first scan
        before = processor_seconds(pid)
        time.sleep(QUIET_SECONDS)
        spent = (processor_seconds(pid) - before) * 60 / QUIET_SECONDS
        row("`watch`, processor time in a quiet minute", Cost(spent, megabytes(pid)))
        delays = []
        for _ in range(SINGLE_ARRIVALS):
            time.sleep(chance.uniform(0.5, 5))
            delays.append(seconds_to_move(1))
        for title, figure in (("median", median), ("slowest", max)):
            job = f"`watch`, a new spam moved: {title} of {SINGLE_ARRIVALS}"
            row(job, Cost(figure(delays), megabytes(pid)))
        start = time.perf_counter()
        for count in range(AT_ONCE, arrivals + 1, AT_ONCE):
            seconds_to_move(AT_ONCE // 2, AT_ONCE // 2)
            if count % (arrivals // 4) == 0:
                job = f"`watch`, after {count:,} arrivals, {AT_ONCE} at a time"
                row(job, Cost(time.perf_counter() - start, megabytes(pid)))


@contextmanager
def watching(model: Path, url: str) -> Iterator[int]:
    log = model.with_name("log")
    with log.open("w") as file:
        process = subprocess.Popen([SPAMNB, "watch", "-m", model, url], stderr=file)
    try:
        until(lambda: "watching" in log.read_text())
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def processor_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock_getcpuclockid, which Python lacks
