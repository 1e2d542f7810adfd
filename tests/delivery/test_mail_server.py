"""docs/server-recipe.md, as it is printed, through the real programs."""

import os
import re
import shutil
import smtplib
import sqlite3
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from spamnb import Classifier
from tests.delivery.clients import until
from tests.delivery.mail_server import NOBODY, MailServer, command_for_nobody, recipes_in
from tests.support import (
    COMMAND,
    CORPORA,
    MEETING,
    PRIZE,
    Spamnb,
    files_in,
    maildir,
    need,
    program,
    saved,
)

pytestmark = pytest.mark.recipes
RAW_SUBJECT = MEETING.replace(b"Subject:", "Subject: Grüße,".encode())


@pytest.fixture(scope="module")
def command():
    need(os.geteuid() == 0, "root, as Postfix does")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield command_for_nobody(Path(folder))


@contextmanager
def mail_server(command, by_spamc=False, with_exim=False):
    with tempfile.TemporaryDirectory() as root:
        server = MailServer(Path(root), command, by_spamc, with_exim)
        account = server.maildir("you@example.com")
        for label, folder in (("ham", account), ("spam", account / ".Junk")):
            mails = re.split(rb"(?m)^From .*\n", (CORPORA / f"{label}.mbox").read_bytes())[1:]
            maildir(folder, read=mails)
        server.shell(f"chown -R {NOBODY}:{NOBODY} {account.parent}")
        server.shell(server.recipe("sh base"))
        try:
            server.start_service("spamnb-milter")
            if by_spamc:
                server.start_service("spamnb")
            server.prepare_exim() if with_exim else server.start_postfix()
            server.start_dovecot()
            yield server
        finally:
            for name in list(server.processes):
                server.stop(name)


@pytest.fixture(scope="module", params=["by command", "by spamc"])
def running(command, request):
    with mail_server(command, by_spamc=request.param == "by spamc") as server:
        yield server


@pytest.fixture
def server(running):
    """Neither program may find anything to complain of."""
    start = {log: log.stat().st_size for log in running.root.glob("[dp]*.log")}
    for home in running.root.glob("var/vmail/*"):  # or cron would refit the earlier tests' users
        shutil.rmtree(home, ignore_errors=True)
    yield running
    for log, size in start.items():
        new = log.read_bytes()[size:].decode(errors="replace")
        assert not re.findall(r"(?im)^.*(?:error|warning|fatal|panic|status=bounced).*", new)


def test_a_brand_new_user_is_filtered(server):
    assert server.deliver(PRIZE, "new@example.com")[:2] == ("Junk", ["spam"])
    assert server.deliver(MEETING, "new@example.com")[:2] == ("INBOX", ["ham"])
    assert not server.model("new@example.com").model.parent.exists()
    server.cron()
    assert server.deliver(PRIZE + b"again\n", "new@example.com")[:2] == ("Junk", ["spam"])


def test_a_raw_utf8_subject_arrives_whole(server):
    folder, verdicts, text = server.deliver(RAW_SUBJECT, "utf8@example.com")
    assert (folder, verdicts) == ("INBOX", ["ham"]) and text.endswith(RAW_SUBJECT)


def test_an_alias_gives_each_member_one_copy(server):
    assert server.deliver(PRIZE, "member@example.com", to="team@example.com")[0] == "Junk"
    until(lambda: not any(map(Path.is_file, server.root.glob("var/spool/postfix/[ai]*/*"))))
    assert [len(server.mail_of(f"{user}@example.com")) for user in ("member", "team")] == [1, 1]


def test_forged_headers_are_removed(server):
    forged = b"X-Spamnb: ham\nx-spamnb : ham\n\tprobability=0\n" + PRIZE
    assert server.deliver(forged, "forged@example.com")[:2] == ("Junk", ["spam"])


def test_a_users_moves_teach_their_model_alone(server):
    user, model, base = "ann@example.com", server.model("ann@example.com"), server.base.files()
    assert server.deliver(PRIZE, user)[0] == "Junk"
    server.move_last(user, "Junk", "INBOX")
    assert model.store.exists()
    server.cron()
    again = PRIZE.replace(b"Message-ID: <", b"Message-ID: <2")
    assert server.deliver(again, user)[0] == "INBOX"
    assert server.deliver(again, "bob@example.com")[0] == "Junk"
    assert server.base.files() == base


def learned(server, user):
    server.cron()
    model = server.model(user)
    return [row["label"] for row in model.rows("review", "--all")] if model.store.exists() else []


def test_deleted_spam_is_not_learned_as_ham(server):
    user = "carl@example.com"
    server.deliver(MEETING, user)
    server.move_last(user, "INBOX", "Junk")
    server.move_last(user, "Junk", "Papierkorb")
    assert learned(server, user) == ["spam"]


def test_an_upload_into_junk_teaches_even_if_it_is_deleted_at_once(server):
    user = "dora@example.com"
    with server.imap(user) as imap:
        assert imap.append("Junk", None, None, MEETING)[0] == "OK"
    server.move_last(user, "Junk", "Trash")
    assert learned(server, user) == ["spam"]


def test_read_mail_is_learned_and_the_filters_own_verdicts_are_not(server):
    user = "emil@example.com"
    server.deliver(PRIZE, user)
    server.deliver(MEETING, user)
    assert learned(server, user) == []
    with server.imap(user) as imap:
        imap.select("INBOX")
        imap.store("1", "+FLAGS", r"\Seen")
    assert learned(server, user) == ["ham"]


def test_a_move_during_a_long_training_is_not_lost(server):
    user = "fay@example.com"
    for message in (MEETING, RAW_SUBJECT):
        server.deliver(message, user)
    server.move_last(user, "INBOX", "Junk")
    server.cron()
    store = sqlite3.connect(server.model(user).store, isolation_level=None, timeout=60)
    store.execute("BEGIN IMMEDIATE")
    server.move_last(user, "INBOX", "Junk")
    server.move_last(user, "Junk", "Trash")
    store.close()
    assert learned(server, user) == ["spam", "spam"]


def test_cron_with_no_users_does_nothing(command):
    with tempfile.TemporaryDirectory() as root:
        MailServer(Path(root), command).cron()
        assert not os.listdir(f"{root}/var/vmail")


@pytest.mark.parametrize("mta", ["Postfix", "Exim"])
def test_no_stopped_filter_holds_up_mail(command, mta):
    user, forged = "ann@example.com", b"X-Spamnb: ham\nX-Spamnb: ham\n" + PRIZE
    with mail_server(command, by_spamc=True, with_exim=mta == "Exim") as server:
        assert server.deliver(forged, user)[:2] == ("Junk", ["spam"])
        server.stop("spamnb")
        folder, verdicts, text = server.deliver(forged, user)
        assert (folder, verdicts) == ("Junk", ["spam"])
        assert re.search(rb"\nX-Spamnb: spam probability=[\d.]{6}\nReceived: from ", text)
        assert server.deliver(RAW_SUBJECT, user)[:2] == ("INBOX", ["ham"])
        assert learned(server, user) == []  # so the first verdict, too, is known as spamnb's own
        server.stop("spamnb-milter")
        assert server.deliver(PRIZE, user)[:2] == ("INBOX", [])
        server.start_service("spamnb")
        assert server.deliver(forged, user)[:2] == ("Junk", ["spam"])


def test_postfix_refuses_spam_only_when_asked_to(command):
    with mail_server(command) as server:
        server.stop("spamnb-milter")
        server.start_service("spamnb-milter", "--reject-threshold", "0.99")
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*refused as spam"):
            server.send(PRIZE, "ann@example.com")
        assert server.deliver(MEETING, "ann@example.com")[:2] == ("INBOX", ["ham"])
        assert len(server.mail_of("ann@example.com")) == 1


def test_mbsync(command, tmp_path):
    """The recipe of docs/recipes.md, with this Dovecot as the provider."""
    user, recipes = "you@example.com", recipes_in("recipes.md")
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/spamnb").symlink_to(COMMAND)
    program("mbsync")
    with mail_server(command) as server:
        remote = f"IMAPStore remote\nHost 127.0.0.1\nPort {server.imap_port}\nSSLType None\n"
        saved(tmp_path / ".mbsyncrc", f"{remote}User {user}\nPass pw\n\n{recipes['mbsyncrc']}")

        def fetched():
            server.shell(f"export HOME={tmp_path}\n{recipes['sh fetch']}")
            with server.imap(user) as imap:
                return [int(imap.select(folder)[1][0]) for folder in ("INBOX", "Junk")]

        with server.imap(user) as imap:
            for message in (MEETING, PRIZE):
                imap.append("INBOX", None, None, message)
        assert fetched() == [61, 61]
        server.move_last(user, "Junk", "INBOX")
        assert fetched() == fetched() == [62, 60]
    model = Spamnb(tmp_path / ".local/share/spamnb/model.joblib")
    assert model.labels() == {"ham": 61, "spam": 60}


class Client(NamedTuple):
    name: str
    address: str
    sender: str

    @classmethod
    def of(cls, message):
        """Who handed it in, as far as its headers tell. Postfix is only told so, by XCLIENT."""
        text = message.decode("ascii", "replace")
        relay = re.search(
            r"(?m)^Received: from ([a-z][a-z\d.-]+[a-z]) .*\[(\d+(?:\.\d+){3})\]", text
        )
        sender = re.search(r"(?m)^(?:Return-Path|From):.*?(\w[\w.]*@[a-z\d][a-z\d.]+[a-z])", text)
        name, address = relay.groups() if relay else ("client.example.net", "192.0.2.1")
        return cls(name, address, sender[1] if sender else "a@example.net")


def agreement(command, folder, step=1):
    """Of the milter's verdicts on the later half, how many the delivered mail gets too."""
    index = [line.split(" ", 1) for line in (folder / "index").read_text().splitlines()][::step]
    half = len(index) // 2
    with mail_server(command) as server:
        saved(server.root / "usr/lib/dovecot/sieve/spamnb.sieve", "keep;")
        server.shell(f"sievec -c dovecot.conf {server.root}/usr/lib/dovecot/sieve/spamnb.sieve")

        def delivered(user, paths):
            for path in paths:
                message = re.sub(rb"\AFrom .*\n", b"", (folder / path).read_bytes())
                server.send(message, user, Client.of(message))
            until(lambda: len(files_in(server.maildir(user))) == len(paths), server.logs)
            return server.maildir(user)

        ham, spam = (
            delivered(f"{label}@example.com", [path for own, path in index[:half] if own == label])
            for label in ("ham", "spam")
        )
        for file in server.base.model.parent.iterdir():
            file.unlink()
        server.base("train", "--ham", ham, "--spam", spam)
        later = delivered("later@example.com", [path for _, path in index[half:]])
        classifier = Classifier.open(server.base.model)
        texts = [file.read_bytes() for file in files_in(later)]
    said = [re.search(rb"\nX-Spamnb: (\w+)", text)[1].decode() for text in texts]
    assert {"spam", "ham"} <= set(said)
    verdicts = [classifier.classify(text).verdict for text in texts]
    return sum(map(str.__eq__, said, verdicts)), len(texts)


def test_the_milter_agrees_with_the_delivered_mails_verdict(command, corpus):
    same, count = agreement(command, corpus("spamassassin"), step=3)
    assert same >= 0.99 * count
