"""Learning and sorting an account on a real Dovecot, and its folders as sources."""

import os
import random
import subprocess
import time
from datetime import datetime

import pytest

from spamnb import Classifier
from spamnb.accounts.account import Login
from spamnb.accounts.imap import downloads, listing
from spamnb.accounts.imap.connection import in_groups, uid_set, uids_in
from spamnb.accounts.opening import open_account
from spamnb.accounts.sorting import Sorting, sort_inbox
from spamnb.bayes.settings import NewSettings
from spamnb.errors import InputOutputError, TryAgainError
from spamnb.jobs import scanning, teaching
from spamnb.sources.reader import Reader
from spamnb.training.gathering import ignore
from tests.accounts.dovecot import until
from tests.support import MEETING, PRIZE, corrections_in, mail, mails, saved

SEEN = "\\Seen"
BODIES = b"BODY.PEEK"
SAMPLE = {"ham": 60, "spam": 60}


def train(model, url, reader=None, **options):
    """In this process, which is quicker and lets a test change the limits."""
    given = teaching.Given(imap=[url], **options)
    return teaching.train(str(model.model), given, NewSettings(), reader or Reader(), ignore).report


def sort(model, url):
    with open_account(url, Reader(), Login(), to_sort=True) as account:
        path = str(model.model)
        return sort_inbox(path, account, Classifier.open(path), Sorting(), ignore).moved


def fetched(proxy):
    """How many mails have been downloaded since the last call."""
    count = sum(len(uids_in(command.split()[3])) for command in proxy.sent(BODIES))
    assert proxy.harmful_commands() == []
    proxy.commands.clear()
    return count


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(scanning, "TRAIN", scanning.Pace("train", 10, 10, 1))


@pytest.mark.parametrize("kind", ["full", "bare"])
def test_an_account_is_learned_once_and_left_as_it_was(spamnb, dovecot, proxy, kind):
    box, (ham, unread, spam) = dovecot.account(kind), (mails("ham", 4), MEETING, mails("spam", 3))
    box.add("INBOX", ham, SEEN)
    box.add("INBOX", [unread])
    box.add("INBOX", mails("ham", 1, 10), "\\Seen \\Deleted")
    box.add("Junk", spam)
    box.add("Sent", mails("ham", 1, 20), SEEN)
    before, url = [box.contents(name) for name in ("INBOX", "Junk")], box.url_at(proxy.port)
    assert "3 spam and 4 ham" in spamnb("train", "--imap", url).out
    assert [box.contents(name) for name in ("INBOX", "Junk")] == before
    assert fetched(proxy) == 8
    files = spamnb.files()
    train(spamnb, url)
    assert fetched(proxy) == 0 and spamnb.files() == files

    box.flag(unread, "INBOX", SEEN)
    box.move(spam[0], "Junk", "INBOX")
    assert train(spamnb, url).labels == {"ham": 6, "spam": 2}
    assert fetched(proxy) == 2 and corrections_in(spamnb) == {"ham"}


def test_roles_come_from_special_use_and_then_from_names(spamnb, dovecot):
    box = dovecot.account()
    names = ["Oddments", "Oddments/Old", "Starred", "Papierkorb", "Spam", "2026", 'Büro/"a" & b']
    for number, name in enumerate(names):
        box.add(name, mails("ham", 1, number), SEEN)
    lines = spamnb("train", "--dry-run", "--imap", box.tls_url).out.splitlines()
    assert {line.split("  ")[0]: line.split("  ")[-1].strip() for line in lines[:-2]} == {
        **dict.fromkeys(["INBOX", "2026", 'Büro/"a" & b'], "ham, once read"),
        **dict.fromkeys(["Junk", "Spam"], "spam"),
        **dict.fromkeys(["Oddments", "Oddments/Old", "Papierkorb"], "left out (trash)"),
        "Starred": "left out (a view of other folders)",
    }
    assert not spamnb.model.parent.exists()


def test_folders_below_the_inbox_with_dots(trained, dovecot):
    box = dovecot.account("dotted")
    box.add("INBOX", [PRIZE])
    assert "--junk" in trained("train", "--imap", box.url, status=64).err
    assert "create it" in trained("sort", box.url, status=66).err
    box.add("INBOX.Spam")
    assert f"{box.url}/INBOX/Spam:" in trained("sort", box.url).out
    assert box.mails("INBOX.Spam") == [PRIZE]


def test_all_mail_and_labels_count_each_mail_once(spamnb, dovecot, small_batches):
    box, (kept, archived, sent), spam = dovecot.account(), mails("ham", 3), mails("spam", 12)
    private = mails("ham", 1, 9)
    for name, own in (("INBOX", [kept]), ("Work", [kept]), ("Sent", [sent]), ("Junk", spam)):
        box.add(name, own, SEEN)
    box.add("Private", private, SEEN)
    box.add("Everything", [kept, archived, sent, *private, *spam], SEEN)
    report = train(spamnb, box.url, exclude=["Private"])
    assert report.labels == report.learned == {"ham": 2, "spam": 12}
    box.move(kept, "INBOX", "Junk")
    assert train(spamnb, box.url, exclude=["Private"]).labels == {"ham": 1, "spam": 13}
    assert train(spamnb, box.url).labels == {"ham": 1, "spam": 13}
    assert train(spamnb, box.url, exclude=[""]).labels == {"ham": 2, "spam": 13}
    assert train(spamnb, box.url, exclude=["Private"]).labels == {"ham": 1, "spam": 13}


def test_a_new_uidvalidity_relabels_nothing(trained, dovecot, small_batches):
    box, ham, spam = dovecot.account(), mails("ham", 12), mails("spam", 12)
    box.add("INBOX", ham, SEEN)
    box.add("Junk", spam)
    box.add("INBOX", [PRIZE])
    sort(trained, box.url)
    train(trained, box.url)
    box.move(spam[0], "Junk", "INBOX")
    before = train(trained, box.url).labels
    assert before == {"ham": 73, "spam": 71}
    for name in ("INBOX", "Junk"):
        box.renumber(name)
    report = train(trained, box.url)
    assert report.labels == before and not report.has_changed
    assert not sort(trained, box.url)
    assert "1 moved back" in trained("undo").out and PRIZE in box.mails("INBOX")


def test_a_mail_on_both_sides_is_not_relabelled_by_one_batch(spamnb, dovecot, small_batches):
    box, both = dovecot.account(), mails("ham", 1)
    box.add("Archive", both, SEEN)
    train(spamnb, box.url)
    box.add("Archive", mails("ham", 12, 1), SEEN)
    box.add("Junk", [b"Received: by example.com\n" + both[0]])
    assert train(spamnb, box.url).labels == {"ham": 13}
    for name in ("Archive", "Junk"):  # the copy in junk is now read a batch before the other
        box.renumber(name)
    assert not train(spamnb, box.url).has_changed


def test_unsure_mail_is_judged_again_only_by_a_new_model(trained, dovecot, proxy):
    box, odd = dovecot.account(), mail("zzz")
    box.add("INBOX", [odd])
    url = box.url_at(proxy.port)
    trained("train", "--ham-threshold", "0.000001")
    assert not sort(trained, url) and not sort(trained, url) and fetched(proxy) == 1
    trained("train", "--spam-threshold", "0.000002")
    assert sort(trained, url) and box.mails("Junk") == [odd]


def test_a_read_only_inbox_is_not_copied_from(trained, dovecot, proxy):
    box = dovecot.account("uidplus")
    box.add("INBOX", [PRIZE])
    proxy.replacements[rb"READ-WRITE"] = b"READ-ONLY"
    with pytest.raises(InputOutputError, match="read-only"):
        sort(trained, box.url_at(proxy.port))
    assert box.mails("Junk") == []


def test_the_newest_come_first_and_a_cut_scan_resumes(spamnb, dovecot, proxy, small_batches):
    box, ham = dovecot.account(), mails("ham", 15)
    box.add("INBOX", ham, SEEN)
    box.add("Junk", mails("spam", 15))
    proxy.at(BODIES, skip=2)
    with pytest.raises(TryAgainError, match="lost the connection"):
        train(spamnb, box.url_at(proxy.port))
    sources = [row["source"] for row in spamnb.rows("review", "--all")]
    assert len(sources) == 10 and proxy.sent(BODIES)[0].split()[3] == b"11:15"
    fetched(proxy)
    assert train(spamnb, box.url_at(proxy.port)).labels == {"ham": 15, "spam": 15}
    assert fetched(proxy) == 20


def test_the_limit_holds_across_runs_and_spares_new_mail(spamnb, dovecot, proxy, monkeypatch):
    box, notes = dovecot.account(), []
    box.add("INBOX", [mail(f"{number:03} " + "x" * 900) for number in range(30)], SEEN)
    size, url = len(box.mails("INBOX")[0].replace(b"\n", b"\r\n")), box.url_at(proxy.port)
    monkeypatch.setattr(downloads, "DAILY_BYTES", 20 * size)
    monkeypatch.setattr(downloads, "RESERVE_BYTES", 2 * size)
    monkeypatch.setattr(listing, "NEWEST", 5)
    assert train(spamnb, url, Reader(notes.append)).labels == {"ham": 20}
    assert "limit for one day" in notes[0] and fetched(proxy) == 20
    assert not train(spamnb, url).has_changed and fetched(proxy) == 0
    box.add("INBOX", [mail(f"{number:03} " + "y" * 900) for number in range(3)], SEEN)
    assert train(spamnb, url).labels == {"ham": 22}
    monkeypatch.setattr(downloads, "this_hour", lambda: int(time.time() // 3600) + 25)
    assert train(spamnb, url).labels == {"ham": 33}


def test_since_spares_the_download(spamnb, dovecot, proxy):
    box = dovecot.account()
    box.add("INBOX", mails("ham", 5, date="1 Jan 2020"), SEEN, datetime(2020, 1, 1))
    box.add("INBOX", mails("ham", 2, 10), SEEN)
    assert train(spamnb, box.url_at(proxy.port), since=datetime(2025, 1, 1)).labels == {"ham": 2}
    assert fetched(proxy) == 2
    assert train(spamnb, box.url_at(proxy.port)).labels == {"ham": 7}


def test_a_large_mail_is_cut_and_keeps_its_identity(spamnb, dovecot, proxy, tmp_path):
    large = mail(b"".join(b"%076d\n" % line for line in range(170_000)), "large")
    box = dovecot.account()
    box.add("INBOX", [large], SEEN)
    train(spamnb, box.url_at(proxy.port))
    assert proxy.received < 10.6e6 < len(large)
    assert "1 confirmed as ham" in spamnb("train", "--ham", saved(tmp_path / "large", large)).out


def test_workers_leave_the_connection_alone(spamnb, dovecot):
    box = dovecot.account()
    box.add("INBOX", mails("ham", 1400), SEEN)
    box.add("Junk", mails("spam", 30))
    assert "30 spam and 1,400 ham" in spamnb("train", "--imap", box.tls_url).out


def test_printed_addresses_are_accepted_back(trained, dovecot, proxy):
    box = dovecot.account()
    box.add("Büro/a b:1", [PRIZE, MEETING])
    url = box.url_at(proxy.port)
    prize, meeting = trained.rows("classify", f"{url}/Büro/a b:1")
    assert (prize["verdict"], meeting["verdict"]) == ("spam", "ham")
    assert prize["source"].startswith(f"{url}/Büro/a%20b%3A1:")
    proxy.commands.clear()
    assert trained.rows("classify", meeting["source"], prize["source"]) == [meeting, prize]
    assert len(proxy.sent(b"LOGIN")) == 1
    assert trained.json("explain", prize["source"])["log_odds"] == prize["log_odds"]
    given = ["--spam", prize["source"], "--ham", meeting["source"]]
    assert trained.json("evaluate", *given)["accuracy"] == 1
    trained("train", *given)
    assert corrections_in(trained) == {"ham", "spam"}
    done = trained("classify", f"{url}/Nowhere", prize["source"] + "9", prize["source"], status=66)
    assert "has no folder" in done.err and "moved or deleted" in done.err and done.out
    assert "/INBOX" in trained("classify", url, status=64).err


def test_evaluate_takes_an_account(spamnb, dovecot):
    box = dovecot.account()
    box.add("INBOX", mails("ham", 30), SEEN)
    box.add("Junk", mails("spam", 30))
    assert spamnb.json("evaluate", "--folds", 3, "--imap", box.url)["messages"] == 60
    assert not spamnb.model.parent.exists()


@pytest.mark.parametrize("kind", ["full", "uidplus"])
def test_sort_moves_unread_spam_and_undo_puts_it_back(trained, dovecot, proxy, kind):
    box, deleted, read = dovecot.account(kind), PRIZE + b"deleted\n", PRIZE + b"read\n"
    box.add("Spam")
    box.add("INBOX", [PRIZE, MEETING], "$Label1")
    box.add("INBOX", [deleted], "\\Deleted")
    box.add("INBOX", [read], SEEN)
    url, before = box.url_at(proxy.port), box.contents("INBOX")
    source = trained("sort", url).out.split()[-1]
    assert list(box.contents("Junk").values()) == [before.pop(1)]
    assert box.contents("INBOX") == before
    assert trained.json("classify", source)["verdict"] == "spam"
    fetched(proxy)
    assert not sort(trained, url) and fetched(proxy) == 0
    trained("undo")
    assert box.mails("Junk") == [] and PRIZE in box.mails("INBOX")
    assert not sort(trained, url)
    assert train(trained, url).labels == {"ham": 61, "spam": 60} and not corrections_in(trained)


@pytest.mark.parametrize(("flags", "ham"), [("", 60), (SEEN, 61)])
def test_a_second_upload_of_a_sorted_mail_corrects_only_if_read(trained, dovecot, flags, ham):
    box, spam = dovecot.account(), b"Received: by example.com\n" + PRIZE
    box.add("INBOX", [spam], date=datetime(2026, 3, 2))
    assert sort(trained, box.url)
    box.add("INBOX", [spam], flags)
    assert not sort(trained, box.url)
    assert train(trained, box.url).labels == {"ham": ham, "spam": 60}


def test_without_move_or_uidplus_it_refuses_to_sort(trained, dovecot, proxy):
    box = dovecot.account("bare")
    box.add("INBOX", [PRIZE])
    assert "/INBOX:" in trained("sort", "--dry-run", box.url_at(proxy.port)).out
    assert "UIDPLUS" in trained("sort", box.url_at(proxy.port), status=64).err
    assert box.mails("INBOX") == [PRIZE] and not proxy.sent(b"SELECT")


def test_a_full_quota_is_named_and_moves_nothing(trained, dovecot):
    box = dovecot.account("quota")
    box.add("INBOX", [PRIZE, MEETING])
    assert "over its quota" in trained("sort", box.url, status=74).err
    assert box.mails("INBOX") == [PRIZE, MEETING]
    assert "sort" not in trained("undo", "--list").out


def test_a_mail_that_is_read_at_the_last_moment_stays(trained, dovecot, proxy):
    box = dovecot.account()
    box.add("INBOX", [PRIZE])
    proxy.at(b"SELECT", lambda: box.flag(PRIZE, "INBOX", SEEN))
    assert not sort(trained, box.url_at(proxy.port))
    assert box.mails("INBOX") == [PRIZE]


def test_a_server_that_gives_no_new_uids(trained, dovecot, proxy):
    box = dovecot.account("uidplus")
    box.add("INBOX", [PRIZE])
    proxy.replacements[rb"\[COPYUID [^]]*\] "] = b""
    assert sort(trained, box.url_at(proxy.port))[0].source.endswith("/Junk")
    assert (box.mails("INBOX"), box.mails("Junk")) == ([], [PRIZE])


STEPS = [("full", b"UID MOVE"), *(("uidplus", b"UID " + own) for own in (b"COPY", b"STORE"))]


@pytest.mark.parametrize("is_killed", [False, True], ids=["dropped", "killed"])
@pytest.mark.parametrize("is_carried_out", [False, True], ids=["before", "after"])
@pytest.mark.parametrize(("kind", "step"), [*STEPS, ("uidplus", b"UID EXPUNGE")])
def test_a_cut_move_loses_nothing_and_teaches_nothing(
    trained, dovecot, proxy, kind, step, is_carried_out, is_killed
):
    box = dovecot.account(kind)
    box.add("INBOX", [PRIZE])
    url, processes = box.url_at(proxy.port), []

    def cut():
        if is_killed:
            until(lambda: processes)[0].kill()
        proxy.drop()

    proxy.at(step, cut, is_carried_out)
    if is_killed:
        processes.append(subprocess.Popen(trained.words("sort", url)))
        assert processes[0].wait() == -9
    else:
        with pytest.raises(TryAgainError):
            sort(trained, url)
    assert PRIZE in box.mails("INBOX") + box.mails("Junk")
    if is_killed:  # either command may be the next to see what was left
        assert train(trained, url).labels == SAMPLE
    sort(trained, url)
    assert (box.mails("INBOX"), box.mails("Junk")) == ([], [PRIZE])
    assert train(trained, url).labels == SAMPLE


def test_a_cut_undo_leaves_no_second_copy(trained, dovecot, proxy):
    box = dovecot.account("uidplus")
    box.add("INBOX", [PRIZE])
    sort(trained, box.url_at(proxy.port))
    proxy.at(b"UID COPY", is_carried_out=True)
    trained("undo", status=75)
    assert "1 moved back" in trained("undo").out
    assert (box.mails("INBOX"), box.mails("Junk")) == ([PRIZE], [])


def test_mail_that_only_resembles_one_in_junk_is_copied(trained, dovecot):
    box, day = dovecot.account("uidplus"), datetime(2026, 3, 2)
    mine, other = (b"X-Queue: %d\n" % number + PRIZE for number in (1, 2))
    box.add("Junk", [other], date=day)
    box.add("Junk", [mine], date=datetime(2026, 3, 1))
    box.add("INBOX", [mine], date=day)
    assert len(sort(trained, box.url)) == 1
    assert (box.mails("INBOX"), box.mails("Junk")) == ([], [other, mine, mine])


@pytest.mark.parametrize("kind", ["full", "bare"])
def test_a_kept_listing_is_always_that_of_a_fresh_one(dovecot, kind):
    box, chance = dovecot.account(kind), random.Random(kind)
    for name in ("INBOX", "Junk"):
        box.add(name, mails("ham", 4))
    with open_account(box.url, Reader(), Login()) as kept, box.client() as client:
        for _ in range(25):
            name = chance.choice(["INBOX", "Junk"])
            client.select_folder(name)
            for uid in chance.sample(client.search(), 2):
                if chance.random() < 0.5:
                    client.add_flags(uid, [chance.choice([SEEN, "\\Flagged", "\\Deleted"])])
                client.append(name, os.urandom(4).hex())
            client.expunge() if chance.random() < 0.5 else client.noop()
            with open_account(box.url, Reader(), Login()) as fresh:
                for folder in kept.folders():
                    assert kept.entries(folder) == fresh.entries(folder)


def test_uid_sets_are_exact_and_short_enough():
    chance = random.Random(1)
    for spread in (1, 2, 10**6):
        uids = sorted(chance.sample(range(1, 3000 * spread + 1), 3000))
        sets = [uid_set(group) for group in in_groups(uids)]
        assert [uid for own in sets for uid in uids_in(own)] == uids
        assert max(map(len, sets)) < 8000
