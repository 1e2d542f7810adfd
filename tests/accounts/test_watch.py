"""`watch`, as a process, on a real Dovecot and on a Maildir."""

import fcntl
import os
import random
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import astuple

import pytest

from spamnb.accounts.look import Look
from spamnb.accounts.maildir import Maildir
from spamnb.accounts.sorting import Sorting
from spamnb.bayes.settings import NewSettings
from spamnb.jobs import teaching
from spamnb.jobs.refitting import Refitter
from spamnb.jobs.scanning import Scan
from spamnb.jobs.watching import Watch
from spamnb.sources.reader import Reader
from spamnb.store.database import open_store
from spamnb.store.model_file import model_header
from spamnb.training.gathering import ignore
from tests.accounts.dovecot import PASSWORD, until
from tests.support import MEETING, PRIZE, corrections_in, files_in, mail, maildir, mails

SEEN = "\\Seen"
# The real command, with its waits cut short, and with time for its last refit on a busy machine.
HURRIED = """
from spamnb.accounts import maildir
from spamnb.accounts.imap import connection
from spamnb.cli.entry import main
from spamnb.jobs import refitting, watching
connection.POLL_SECONDS = maildir.POLL_SECONDS = watching.FIRST_RETRY_SECONDS = 0.1
watching.CHECK_SECONDS = {check}
refitting.REST_FOR_EACH_SECOND, refitting.LAST_SECONDS = 0, 50
watching.PACE = watching.PACE._replace(fewest={batch}, most={batch})
main()
"""


class Watching:
    def __init__(self, process, log):
        self.process, self.log = process, log

    def lines(self, words):
        return [line for line in self.log.read_text().splitlines() if words in line]

    def says(self, words, times=1):
        until(lambda: len(self.lines(words)) >= times or self.process.poll() is not None)
        assert len(self.lines(words)) == times, self.log.read_text()
        return self.lines(words)[-1]


@contextmanager
def watching(spamnb, *arguments, check=0.3, batch=200, status=0):
    log = spamnb.model.parent.parent / f"{os.urandom(4).hex()}.log"
    script = HURRIED.format(check=check, batch=batch)
    with log.open("w") as file:
        words = [sys.executable, "-c", script, *spamnb.words("watch", *arguments)[1:]]
        process = subprocess.Popen(words, stderr=file)
    try:
        watch = Watching(process, log)
        watch.says("spamnb: watching")
        yield watch
    finally:
        process.terminate()
        assert process.wait(60) == status, log.read_text()


def test_from_an_empty_account_to_a_filtered_inbox(spamnb, dovecot, proxy):
    box, (early, late, missed) = dovecot.account(), mails("spam", 3, 100)
    with watching(spamnb, box.url_at(proxy.port)) as watch:
        watch.says("nothing is moved until it has learned 20 more spam and 20 more ham")
        box.add("INBOX", [early])
        box.add("INBOX", mails("ham", 20), SEEN)
        watch.says("until it has learned 20 more spam;")
        assert box.mails("Junk") == []
        box.add("Junk", mails("spam", 20))
        watch.says("has learned enough")
        watch.says("moved spam")
        box.add("INBOX", [late, *mails("ham", 1, 100)])
        watch.says("moved spam", 2)
        assert box.mails("Junk")[-2:] == [early, late]

        box.move(late, "Junk", "INBOX")
        assert "/INBOX:" in watch.says("learned as ham")
        box.add("INBOX", [missed], SEEN)
        until(lambda: model_header(str(spamnb.model)).labels["ham"] == 22)
        box.move(missed, "INBOX", "Junk")
        watch.says("learned as spam")
    assert late in box.mails("INBOX")
    assert spamnb.labels() == {"ham": 21, "spam": 21}


def test_idle_wakes_it_over_tls_and_no_lock_is_held(trained, dovecot):
    box = dovecot.account()
    box.add("INBOX", [MEETING], SEEN)
    with watching(trained, box.tls_url, check=600) as watch:
        watch.says("learned 1 ham")
        hostile = PRIZE.replace(b"Subject:", b"Subject: =?utf-8?q?=1B[2J=0Aspamnb:?=", 1)
        box.add("INBOX", [hostile])
        assert "\\x1b[2J" in watch.says("moved spam")
        with open(f"{trained.model}.accounts.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
        assert "watch: moved 1 to Junk" in trained("undo").out
        box.add("INBOX", [PRIZE])
        watch.says("moved spam", 2)
    assert box.mails("INBOX") == [MEETING, hostile] and not corrections_in(trained)


def test_older_mail_stays_through_restarts_and_renumbering(trained, dovecot):
    box, (old, meanwhile, new) = dovecot.account(), [PRIZE + b"%d\n" % own for own in range(3)]
    box.add("INBOX", [MEETING], SEEN)
    box.add("INBOX", [old])
    with watching(trained, box.url) as watch:
        assert f"spamnb sort --dry-run {box.url}" in watch.says("1 unread mail is older")
        watch.says("learned 1 ham")
    box.add("INBOX", [meanwhile])
    with watching(trained, box.url) as watch:
        watch.says("moved spam")
        box.renumber("INBOX")
        box.add("INBOX", [new])
        watch.says("moved spam", 2)
    assert box.mails("INBOX") == [MEETING, old]
    assert trained.labels() == {"ham": 61, "spam": 60}
    assert "/Junk:" in trained("sort", box.url).out


def test_it_reconnects_until_the_password_is_refused(trained, dovecot, proxy, tmp_path):
    box, token = dovecot.account("uidplus"), tmp_path / "token"
    token.write_text(PASSWORD)
    login = ["--oauth", "--password-command", f"cat {token}"]
    with watching(trained, box.url_at(proxy.port), *login, status=77) as watch:
        proxy.at(b"UID STORE")
        box.add("INBOX", [PRIZE])
        watch.says("moved spam")
        assert "lost the connection" in watch.says("trying again")
        assert box.mails("INBOX") == [] and set(box.mails("Junk")) == {PRIZE}
        token.write_text("")
        proxy.drop()
        watch.says("printed nothing; check that it prints the access token; trying again in 0.4 s")
        token.write_text("expired")
        watch.process.wait(60)
        watch.says("refused the access token")
    assert trained.labels() == {"ham": 60, "spam": 60}
    assert not proxy.sent(b"IDLE")
    proxy.commands = [own for own in proxy.commands if b" UID " in own]  # not those of XOAUTH2


def test_a_long_first_scan_gives_way_to_new_spam(trained, dovecot, proxy):
    box = dovecot.account()
    box.add("Archive", mails("ham", 12), SEEN)
    proxy.at(b"BODY.PEEK", lambda: box.add("INBOX", [PRIZE]))
    with watching(trained, box.url_at(proxy.port), batch=3) as watch:
        watch.says("learned 12 ham")
    log = watch.log.read_text()
    assert log.index("moved spam") < log.index("learned 12 ham")


def test_a_quiet_account_is_neither_listed_nor_written_to(trained, dovecot, proxy):
    box = dovecot.account()
    box.add("Archive", [MEETING], SEEN)
    with watching(trained, box.url_at(proxy.port), check=0.05) as watch:
        watch.says("learned 1 ham")
        until(lambda: len(proxy.sent(b'STATUS "Archive"')) > 3)
        proxy.commands.clear()
        before = trained.store.read_bytes()
        until(lambda: len(proxy.sent(b'STATUS "Archive"')) > 3)
        assert not proxy.sent(b'EXAMINE "') and trained.store.read_bytes() == before
        assert all(b"CHANGEDSINCE" in command for command in proxy.sent(b"FETCH"))


def test_a_server_that_chats_in_idle_is_not_asked_again_and_again(trained, dovecot, proxy):
    box = dovecot.account()
    proxy.replacements[rb"\+ idling\r\n"] = b"* OK Soon\r\n+ idling\r\n* OK Still here\r\n"
    with watching(trained, box.url_at(proxy.port), check=600) as watch:
        until(lambda: proxy.sent(b"IDLE"))
        box.add("INBOX", [PRIZE])
        watch.says("moved spam")
    assert len(proxy.sent(b"IDLE")) < 10


def test_sigterm_lets_a_move_end(trained, dovecot, proxy):
    box = dovecot.account("uidplus")
    with watching(trained, box.url_at(proxy.port)) as watch:
        proxy.at(b"UID COPY", watch.process.terminate)
        box.add("INBOX", [PRIZE])
        watch.process.wait(60)
    assert watch.lines("moved spam") and proxy.commands[-1].endswith(b"LOGOUT")
    assert (box.contents("INBOX"), box.mails("Junk")) == ({}, [PRIZE])


def test_what_cannot_work_is_refused_at_the_start(spamnb, dovecot):
    assert "UIDPLUS" in spamnb("watch", dovecot.account("bare").url, status=64).err
    assert "no junk folder" in spamnb("watch", dovecot.account("dotted").url, status=66).err
    assert not spamnb.model.parent.exists()


def test_a_maildir(trained, tmp_path):
    root = maildir(tmp_path / "Maildir", unread=[PRIZE + b"old"])
    held, unsure = maildir(root / ".Held"), maildir(root / ".Unsure")
    trained("train", "--ham-threshold", "0.000001")
    with watching(trained, root, "--to", "Held", "--unsure-to", "Unsure") as watch:
        for number, own in enumerate([PRIZE, mail("zzz")]):
            (root / f"tmp/{number}").write_bytes(own)
            (root / f"tmp/{number}").rename(root / f"new/{number}.host")
        assert watch.says("moved spam").split()[5] == f"{files_in(held)[0]},"
        watch.says("moved unsure")
        files_in(unsure)[0].rename(maildir(root / ".Made later") / "cur/1.host:2,")
        watch.says("learned as ham")
    assert len(files_in(root)) == 1 and trained.labels() == {"ham": 61, "spam": 60}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPAMNB_LIVES", 3))))
def test_what_it_keeps_between_turns_is_what_a_fresh_look_finds(
    trained, tmp_path, monkeypatch, seed
):
    chance, model, root = random.Random(seed), str(trained.model), tmp_path / "Maildir"
    folders = [maildir(root / name) for name in ("", ".Junk", ".Archive", ".Trash")]
    pool = [*mails("ham", 4), *(PRIZE + b"%d" % own for own in range(4))]
    monkeypatch.setattr(Refitter, "poll", lambda _: 1)
    sorting = Sorting(is_watching=True)
    watch = Watch(
        model, str(root), Scan(), sorting, ignore, nullcontext, lambda: nullcontext(ignore)
    )
    account = Maildir.around(str(root), Reader())
    watch.start(account)

    def train(**given):
        options = teaching.Given(**given), NewSettings(), Reader(), ignore
        return teaching.train(model, *options, defer=True).report

    def copies_of(look):
        return {astuple(copy)[:-1] for copy in look.all_copies()}

    for step in range(40):
        files = [file for folder in folders for file in files_in(folder)]
        act = chance.choice(["arrive", "arrive", "move", "read", "delete", "teach", "scan"])
        if act == "arrive" or not files:
            maildir(root, unread=[b"Received: by %d\n" % step + chance.choice(pool)])
        elif act == "move":
            chance.choice(files).rename(chance.choice(folders) / f"cur/{step}.host:2,")
        elif act == "read" and not (file := chance.choice(files)).name.endswith("S"):
            file.rename(file.parent.parent / f"cur/{file.name.partition(':')[0]}:2,S")
        elif act == "delete":
            chance.choice(files).unlink()
        elif act == "teach":
            train(**{chance.choice(["ham", "spam"]): [str(chance.choice(files))]})
        if act in ("teach", "scan"):
            train(maildir=[str(root)])
        if chance.random() < 0.7:
            watch.sort(account, None)
        if chance.random() < 0.5:
            assert watch.learn(account)
            with open_store(model) as store:
                assert copies_of(watch.look) == copies_of(Look(store, account, account.folders()))
            assert not train(maildir=[str(root)]).has_changed


def test_a_first_start_does_not_ask_for_mail_that_the_account_has(spamnb, tmp_path):
    inbox = maildir(tmp_path / "Maildir", read=mails("ham", 20))
    maildir(inbox / ".Junk", read=mails("spam", 20))
    with watching(spamnb, inbox, batch=10) as watch:
        maildir(inbox, unread=[PRIZE])
        watch.says("learned 20")
        maildir(inbox, unread=mails("spam", 1, 100))
        until(lambda: watch.lines("moved spam"))
    assert watch.lines("nothing is moved") == []


def test_it_remembers_which_folder_is_junk(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir")
    held = maildir(inbox / ".Held")
    trained("train", "--maildir", inbox, "--junk", "Held")
    with watching(trained, inbox) as watch:
        maildir(inbox, unread=[PRIZE])
        watch.says("moved spam")
    assert len(files_in(held)) == 1
