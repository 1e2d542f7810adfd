import os
import re
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from scipy.stats import binom, binomtest
from sklearn.metrics import roc_auc_score

from spamnb.bayes.settings import NewSettings, Settings
from spamnb.evaluation import metrics, protocols, thresholds
from spamnb.evaluation.datasets import Texts
from spamnb.message import Message
from spamnb.store.database import scratch_store
from spamnb.training.gathering import Learner
from spamnb.training.writing import write_run
from tests.support import CORPORA, MEETING, PRIZE, folder, maildir, mails, program, saved

SAMPLE = ("--spam", CORPORA / "spam.mbox", "--ham", CORPORA / "ham.mbox")


def test_held_out_agrees_with_classify_and_leaves_out_what_was_learned(trained, tmp_path):
    before = trained.files()
    spam = folder(tmp_path / "s", [PRIZE, *mails("spam", 9), MEETING])
    ham = folder(tmp_path / "h", [PRIZE + b"again", *mails("ham", 9)])
    figures = trained.json("evaluate", "--spam", spam, "--ham", ham, CORPORA / "ham.mbox")
    rows, truth = trained.rows("classify", spam, ham), np.arange(21) < 11
    called = np.array([row["verdict"] == "spam" for row in rows])
    assert (figures["messages"], figures["left_out"]) == (21, 60)
    assert figures["ham_lost"] == (called & ~truth).sum() == 1
    assert figures["spam_missed"] == (~called & truth).sum()
    assert figures["accuracy"] == pytest.approx((called == truth).mean())
    area = roc_auc_score(truth, [row["log_odds"] for row in rows])
    assert figures["misranked_percent"] == pytest.approx(100 * (1 - area))
    assert figures["mistakes"][0]["source"] == str(ham / "00000.eml")
    assert "--folds 5" in trained("evaluate", *SAMPLE, status=65).err
    assert trained.files() == before


def unnamed(figures):
    return figures | {"mistakes": [own | {"source": ""} for own in figures["mistakes"]]}


def test_the_store_and_its_sources_give_the_same_folds(sample, spamnb):
    figures = spamnb.json("evaluate", "--folds", 5, *SAMPLE)
    assert unnamed(figures) == unnamed(sample.json("evaluate", "--folds", 5))
    assert figures["messages"] == 120 and figures["misranked_percent"] < 5
    assert not spamnb.model.parent.exists()
    assert unnamed(sample.json("evaluate", "--folds", 5, "--plain")) == unnamed(
        spamnb.json("evaluate", "--folds", 5, "--plain", *SAMPLE)
    )


def test_the_default_replays_dated_mail_and_says_so(sample, spamnb):
    assert sample.json("evaluate") == sample.json("evaluate", "--replay")
    assert "(replay in order of arrival)" in sample("evaluate").out
    spamnb("train", CORPORA / "texts.csv")
    assert spamnb.json("evaluate")["protocol"] == "5-fold cross-validation"


def test_every_mistake_has_a_name_that_is_accepted_back(sample):
    figures = sample.json("evaluate", "--spam-threshold", 0.999999)
    names = [own["source"] for own in figures["mistakes"]]
    assert len(names) == figures["ham_lost"] + figures["spam_missed"] > 10
    subjects = [row["subject"] for row in sample.rows("classify", *names)]
    assert subjects == [own["subject"] for own in figures["mistakes"]]
    assert f"\n    {names[0]}\n" in sample("evaluate", "--spam-threshold", 0.999999).out


def test_an_account_just_after_training(spamnb, tmp_path):
    account = maildir(tmp_path / "account", read=mails("ham", 30))
    maildir(account / ".Junk", unread=mails("spam", 30))
    spamnb("train", "--maildir", account)
    before = spamnb.files()
    assert spamnb.json("evaluate", "--maildir", account)["messages"] == 60
    assert spamnb.files() == before


def test_replay_never_sees_the_future(spamnb, tmp_path):
    old = folder(tmp_path / "old", mails("ham", 90, date="1 Jan 2025"))
    new = folder(tmp_path / "new", mails("spam", 10))
    figures = spamnb.json("evaluate", "--replay", "--spam", new, "--ham", old)
    assert figures["messages"] == 80
    assert figures["confusion"]["spam"] == {"ham": 0, "spam": 0, "unsure": 10}


def test_copies_share_a_fold():
    originals = [(data, label) for label in ("spam", "ham") for data in mails(label, 20)]
    copies = [
        Message(str(number), b"Message-ID: <%d>\n" % copy + data, label)
        for number, (data, label) in enumerate(originals)
        for copy in range(3)
    ]
    with scratch_store() as store, Learner("", None, NewSettings(), []) as learner:
        learner.learn_all(copies)
        with store.writing():
            write_run(store, learner)
        with ExitStack() as held:
            data = Texts(store, Settings(), held)
        sources = [data.describe(case)[0] for case in range(120)]
    folds = protocols.fold_numbers(data, 5)
    assert len(set(zip(sources, folds, strict=True))) == 40
    assert np.bincount(folds * 2 + data.labels).tolist() == [12] * 10


def test_the_statistics_agree_with_scipy():
    for count, total in ((0, 50), (3, 4000), (7, 7)):
        expected = binomtest(count, total).proportion_ci(method="wilson")
        assert metrics.interval(count, total) == pytest.approx(list(expected), abs=1e-7)
    for total, rate in ((3000, 0.001), (50_000, 0.001), (200, 0.1)):
        allowed = thresholds.losses_allowed(total, rate)
        assert binom.cdf(allowed, total, rate) <= 0.05 < binom.cdf(allowed + 1, total, rate)


def test_the_advised_threshold_does_what_it_says(sample):
    assert "too little ham" in sample("evaluate", "--folds", 5, "--max-ham-lost", "0.1%").out
    advice = sample.json("evaluate", "--folds", 5, "--max-ham-lost", "5%")["max_ham_lost"]
    figures = sample.json("evaluate", "--folds", 5, "--spam-threshold", advice["threshold"])
    assert (figures["ham_lost"], figures["spam_missed"]) == (0, advice["spam_missed"])


def test_fail_under(sample):
    sample("evaluate", "--fail-under", "precision=90%", "--fail-under", "roc_area=0.9")
    assert "recall" in sample("evaluate", "--fail-under", "recall=1", status=1).err
    sample("evaluate", "--fail-under", "luck=1", status=64)


@pytest.mark.parametrize(
    ("name", "kind"), [("topics", "multinomial"), ("purchases", "gaussian"), ("loans", "mixed")]
)
def test_other_kinds_have_figures_by_label(spamnb, tmp_path, name, kind):
    source = CORPORA / f"{name}.csv"
    spamnb("train", "--kind", kind, source)
    figures = spamnb.json("evaluate", "--report", tmp_path / "report.html")
    assert sum(own["messages"] for own in figures["labels"].values()) == 60
    assert figures["accuracy"] > 0.6
    assert "By label" in spamnb("evaluate", "--replay").out
    assert "--folds 5" in spamnb("evaluate", source, status=65).err


def test_the_report_in_a_browser(spamnb, tmp_path):
    attack = "<script>document.body.remove()</script><img src=x>"
    bad = saved(tmp_path / "bad.eml", PRIZE.replace(b"Subject: ", f"Subject: {attack}".encode()))
    report = tmp_path / "report.html"
    spamnb("evaluate", "--folds", 5, *SAMPLE, bad, "--report", report)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    words = [program("chromium"), *(f"--{flag}" for flag in flags.split())]
    words += [f"--user-data-dir={tmp_path}/profile", report.as_uri()]
    page = subprocess.run(words, capture_output=True, text=True, timeout=100).stdout
    assert page.count("<svg") == 4
    assert str(spamnb.model) in page and "spam threshold, 0.99" in page
    assert "&lt;script&gt;document.body.remove()" in page
    assert not re.search(r'<script|<img|<link|href="[^#]', page)


def test_sms(spamnb, corpus):
    figures = spamnb.json("evaluate", "--folds", 5, corpus("sms") / "SMSSpamCollection")
    assert figures["recall"] > 0.8 and figures["precision"] > 0.99


def test_the_report_overwrites_only_a_page(trained):
    before = trained.files()
    trained("evaluate", "--report", trained.model, status=64)
    assert trained.files() == before


def test_a_replay_says_what_it_did_not_test(sample):
    assert sample("evaluate").out.startswith(
        "Tested 96 messages (replay in order of arrival). The earliest fifth was only learned.\n"
    )


def test_a_report_with_no_folder_is_refused_before_any_work(spamnb, tmp_path):
    done = spamnb("evaluate", "--report", tmp_path / "nowhere/report.html", status=66)
    assert "no folder" in done.err
