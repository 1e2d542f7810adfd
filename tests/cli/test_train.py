import subprocess

import pytest

from tests.support import COMMAND, CORPORA, PRIZE, folder, mails, mbox, saved

SPAM, HAM = mails("spam", 3), mails("ham", 4)


@pytest.fixture
def paths(tmp_path):
    return [
        sorted(folder(tmp_path / name, own).iterdir()) for name, own in (("s", SPAM), ("h", HAM))
    ]


def test_a_shells_expansion_labels_every_file(spamnb, paths):
    spam, ham = paths
    done = spamnb("train", f"--spam={spam[0]}", *spam[1:], "--alpha", 1, "--ham", *ham)
    assert done.out.startswith("Learned 3 spam and 4 ham; alpha is 1.0.")
    assert "17 more spam" in done.err


@pytest.mark.parametrize(
    "order", [("--spam", "--files-from", "-"), ("--files-from", "-", "--spam")]
)
def test_files_from(spamnb, paths, order):
    spamnb("train", *order, stdin="".join(f"{path}\n" for path in paths[0]))
    assert spamnb.labels() == {"spam": 3}


def test_again_changes_nothing(trained):
    before = trained.files()
    assert "60 already known" in trained("train", "--spam", CORPORA / "spam.mbox").out
    assert trained.files() == before


def test_two_labels_in_one_run_leave_the_mail_as_it_was(spamnb, paths, tmp_path):
    spam, ham = paths
    spamnb("train", "--ham", ham[0])
    both = saved(tmp_path / "box", mbox([SPAM[0], HAM[0], HAM[1]]))
    done = spamnb("train", "--spam", *spam, ham[0], "--ham", both)
    assert done.err.count("given as spam and ham") == 2
    assert spamnb.labels() == {"ham": 2, "spam": 2}


def test_defer_dry_run_and_quiet(trained, spamnb):
    before = trained.files()
    assert (
        "A dry run: Learned 1 spam" in trained("train", "--dry-run", "--spam", "-", stdin=PRIZE).out
    )
    assert trained.files() == before
    done = trained("train", "-q", "--defer", "--spam", "-", stdin=PRIZE)
    assert (done.out, done.err, trained.files()[0]) == ("", "", before[0])
    assert "spamnb train" in trained.json("info")["advice"]
    trained("train")
    assert trained.labels()["spam"] == 61
    spamnb("train", "--dry-run", "--spam", "-", stdin=PRIZE)
    assert not spamnb.model.parent.exists()


def test_settings_stay(trained):
    trained("train", "--kind", "bernoulli", "--alpha", 0.5, "--spam-threshold", 0.9999999)
    trained("train", "--ham", "-", stdin="hello")
    settings = trained.json("info")["settings"]
    assert (settings["kind"], settings["alpha"]) == ("bernoulli", 0.5)
    assert trained.json("classify", stdin=PRIZE)["verdict"] == "unsure"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--label", "news", "-"], "another -m"),
        ([CORPORA / "topics.csv"], "another -m"),
        (["--kind", "gaussian", CORPORA / "purchases.csv"], "another -m"),
        (["--spam"], "needs a path"),
        (["--spam", "-", "--ham", "-"], "only once"),
        (["--alpha", "nan"], "from 0 up"),
        (["--alpha", 1, "--m-estimate", 1], "one of them"),
        (["--spam-threshold", 99], "between 0 and 1"),
        (["--ham-threshold", 0.999], "lower it"),
        (["-m", "new/"], "is a folder"),
        (["--expire", 3], "--maildir"),
        (["--spma", "x"], "--spam"),
    ],
)
def test_a_slip_changes_nothing(trained, arguments, advice):
    before = trained.files()
    (line,) = trained("train", *arguments, stdin=PRIZE, status=64).err.splitlines()
    assert advice in line
    assert trained.files() == before


def test_one_bad_path_among_many(spamnb, paths):
    done = spamnb("train", "--spam", "nowhere", *paths[0], status=66)
    assert "nowhere" in done.err
    assert spamnb.labels() == {"spam": 3}


def test_notes_on_years_and_swapped_folders(spamnb, tmp_path):
    old = folder(tmp_path / "Inbox", mails("ham", 2, date="1 Jan 2015"))
    notes = spamnb("train", "--spam", old, "--ham", folder(tmp_path / "Junk", SPAM)).err
    assert "swapped" in notes and "from 2015" in notes


def test_any_labels(spamnb):
    spamnb("train", CORPORA / "topics.csv", "--label", "Weather", "-", stdin="rain and wind")
    assert spamnb.labels() == {"Weather": 1, "business": 20, "science": 20, "sport": 20}
    row = spamnb.json("classify", stdin="The coach praised the team after the final match")
    assert row["verdict"] == "sport"
    assert row["probability"] == max(row["probabilities"].values())


def test_where_the_model_is(tmp_path, monkeypatch):
    command = [COMMAND, "train", "--spam", "-"]
    subprocess.run(command, input=PRIZE, check=True)
    assert (tmp_path / "data/spamnb/model.joblib").exists()
    monkeypatch.setenv("SPAMNB_MODEL", str(tmp_path / "other"))
    subprocess.run(command, input=PRIZE, check=True)
    assert (tmp_path / "other").exists()


def test_advice_fits_the_run_and_the_model(spamnb, tmp_path):
    notes = spamnb("train", "--dry-run", "--ham", folder(tmp_path / "Junk", SPAM)).err
    assert "swapped" in notes and "undo" not in notes
    spamnb("train", "--label", "Old news", "-", stdin="rain and wind")
    advice = spamnb("review", "--all").err
    assert "--label 'Old news' id:" in advice and "--ham" not in advice
